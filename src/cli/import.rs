//! `trackhound import`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use trackhound::pipeline::{self, Imported};

#[derive(clap::Args)]
pub struct Args {
    /// HAR files, files of tracker-radar-collector or OpenWPM's databases; also compressed, in archives or in folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder for crawl.db and sites.csv
    #[arg(long, value_name = "DIR", default_value = "output")]
    out: PathBuf,
}

pub fn run(Args { paths, out }: Args) -> Result<()> {
    let Imported { visits, good, blind_spots } = pipeline::import(&paths, &out, |file, cause| {
        eprintln!("warning: skipped {file:?}: {}", trackhound::render::terminal_text(&format!("{cause:#}")));
    })?;
    ensure!(good > 0, "no page loaded in any of the {visits} visits; sites.csv in {out:?} has the reasons");
    for (spot, count) in blind_spots {
        eprintln!("note: {} cannot show {spot}", trackhound::render::counted(count, "visit"));
    }
    let failed = visits - good;
    writeln!(std::io::stdout(), "Imported {visits} visits into {out:?}: {good} loaded, {failed} failed.")?;
    Ok(())
}
