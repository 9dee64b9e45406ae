//! `trackhound classify`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use trackhound::pipeline::{self, AnalyseOptions, ListOptions, Published, Remembered};
use trackhound::report;
use trackhound::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `crawl` or `import` filled
    #[arg(default_value = "output")]
    dir: PathBuf,
    #[command(flatten)]
    analyse: AnalyseOptions,
    #[command(flatten)]
    list: ListOptions,
}

pub fn run(Args { dir, analyse, list }: Args) -> Result<()> {
    let (choices, store) = (list.read()?, Store::open(&dir)?);
    let analysis = pipeline::classify(&store, &analyse)?;
    choices.over_remembered(&store)?.remember(&store)?;
    let published = pipeline::publish(&store, &analysis, &dir)?;
    // The process is about to end, and freeing millions of scripts one by one takes seconds.
    std::mem::forget(analysis);
    print(&published, &dir)
}

/// Says what the files in `dir` hold.
pub(super) fn print(Published { list, sites, warnings, changes, .. }: &Published, dir: &Path) -> Result<()> {
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    Ok(write!(
        std::io::stdout(),
        "{}",
        report::summary(list, sites, changes.as_ref(), dir, Timestamp::now())
    )?)
}
