//! `trackhound traffic extract`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use trackhound::traffic::features::{Cumul, Features, Table};
use trackhound::traffic::read::{write_maybenot, write_wang};
use trackhound::traffic::report::{write_features, write_libsvm};
use trackhound::traffic::{Scenario, Set};

use super::{Traces, say_notes};
use crate::cli::output::{emit, format_of, wrong_usage};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// Features, with a row for each trace
    #[default]
    Csv,
    /// Features; pages are numbered from 0, and the background is -1
    Libsvm,
    /// The traces, as a folder of Wang's files
    Wang,
    /// The traces, as a folder of Maybenot's files
    Maybenot,
}

#[derive(clap::Args)]
pub struct Args {
    /// [default: as --out ends, or else csv]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// File for the features, in place of standard output; or a new folder for the traces
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value = "cumul")]
    features: Features,
    /// Hide what this observer would not see; also by its number
    #[arg(long, value_enum, ignore_case = true)]
    scenario: Option<Scenario>,
    #[command(flatten)]
    cumul: Cumul,
    #[command(flatten)]
    traces: Traces,
}

pub fn run(Args { format, out, features, scenario, cumul, traces }: Args) -> Result<()> {
    let format = format_of(format, out.as_deref());
    let is_traces = matches!(format, Format::Wang | Format::Maybenot);
    if is_traces && out.is_none() {
        wrong_usage("traces are written a file each, so give --out a folder");
    }
    let set = traces.read(&traces.paths, scenario.is_some())?;
    say_notes(&set);
    if let Some(dir) = out.as_deref().filter(|_| is_traces) {
        return write_traces(dir, &set, scenario, format).with_context(|| format!("cannot write to {dir:?}"));
    }
    let table = Table::of(&set, scenario, features, cumul)?;
    for level in &table.unavailable {
        eprintln!("The catalogue's {level} level is unavailable: its fields are not seen.");
    }
    let write = if format == Format::Csv { write_features } else { write_libsvm };
    emit(out.as_deref(), |out| Ok(write(out, &set, &table)?))
}

/// Pages are numbered, as the tools that read these files expect; standard output says which is which.
fn write_traces(dir: &Path, set: &Set, scenario: Option<Scenario>, format: Format) -> Result<()> {
    set.known_in(scenario)?;
    std::fs::create_dir_all(dir)?;
    ensure!(std::fs::read_dir(dir)?.next().is_none(), "it is not empty");
    let write = if format == Format::Wang { write_wang } else { write_maybenot };
    for loads in set.samples.chunk_by(|a, b| a.page == b.page) {
        for (instance, load) in loads.iter().enumerate() {
            let name = load.page.map_or(instance.to_string(), |page| format!("{page}-{instance}"));
            let seen = scenario.map(|scenario| scenario.apply(load.trace.clone()));
            let mut bytes = Vec::new();
            write(&mut bytes, seen.as_ref().unwrap_or(&load.trace))?;
            std::fs::write(dir.join(name), bytes)?;
        }
    }
    let pages = set.pages.iter().enumerate().map(|(number, page)| [number.into(), (&page.name).into()]);
    emit(None, |out| Ok(trackhound::render::write_csv(out, &["number", "page"], pages)?))
}
