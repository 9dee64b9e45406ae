//! `trackhound traffic`, and the options that its commands share.

mod evaluate;
mod extract;
mod plot;
mod record;
mod select;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use trackhound::crawl::progress::{bar, say};
use trackhound::render::{counted, thousands};
use trackhound::traffic::read::{self, Layer};
use trackhound::traffic::{Progress, Set};

use super::output::count;

/// Skipped files that are named on standard error; JSON and HTML have them all.
const NAMED_FILES: usize = 50;
/// How often progress is written where there is no terminal to draw a bar on.
const LOG_EVERY: Duration = Duration::from_secs(10);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Load pages again and again, and keep a capture of each load
    Record(record::Args),
    /// Write the traces' features, or the traces themselves, for other tools
    Extract(extract::Args),
    /// Draw each page's fingerprint
    Plot(plot::Args),
    /// Score how well pages can be recognised from their traffic
    Evaluate(evaluate::Args),
    /// Rank the features that give pages away, for each kind of observer
    Select(select::Args),
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Record(args) => record::run(args),
        Command::Extract(args) => extract::run(args),
        Command::Plot(args) => plot::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Select(args) => select::run(args),
    }
}

#[derive(clap::Args)]
struct Traces {
    /// Captures (pcap, pcapng) and cell files, or folders and archives of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: read::Options,
    /// Use only this page; may be given again
    #[arg(long, value_name = "NAME")]
    page: Vec<String>,
    /// Use only the first so many pages
    #[arg(long, value_name = "N", value_parser = count())]
    pages: Option<usize>,
    /// Use only the first so many loads of each page
    #[arg(long, value_name = "N", value_parser = count())]
    instances: Option<usize>,
    /// Use only the first so many background traces
    #[arg(long, value_name = "N")]
    background: Option<usize>,
    /// Drop the loads whose incoming bytes are far from their page's usual
    #[arg(long)]
    remove_outliers: bool,
}

impl Traces {
    /// A scenario's sizes are those of whole IP packets.
    fn read(&self, paths: &[PathBuf], in_scenario: bool) -> Result<Set> {
        let layer = self.reading.layer.or(in_scenario.then_some(Layer::Ip));
        let start = Instant::now();
        let mut set = read::read(paths, &read::Options { layer, ..self.reading })?;
        for (file, why) in set.skipped.iter().take(NAMED_FILES) {
            say(&format!("warning: skipped {file:?}: {why}"));
        }
        if set.skipped.len() > NAMED_FILES {
            say(&format!("warning: skipped {} more", thousands(set.skipped.len() - NAMED_FILES)));
        }
        let (traces, pages) =
            (counted(set.samples.len(), "trace"), counted(set.pages.len(), "monitored page"));
        say(&format!("Read {traces}, with {pages}, in {:.1} s.", start.elapsed().as_secs_f64()));

        for name in &self.page {
            let example = set.pages.first().map_or_default(|page| format!("; the first is {:?}", page.name));
            ensure!(set.pages.iter().any(|page| page.name == *name), "there is no page {name:?}{example}");
        }
        set.keep_pages(|_, page| self.page.is_empty() || self.page.contains(&page.name));
        set.keep_pages(|at, _| self.pages.is_none_or(|pages| at < pages));
        if self.remove_outliers {
            set.remove_outliers();
        }
        set.keep_first(self.instances.unwrap_or(usize::MAX), self.background.unwrap_or(usize::MAX));
        Ok(set)
    }
}

/// For the commands whose output has no place for them.
fn say_notes(set: &Set) {
    set.notes.iter().for_each(|note| say(note));
}

/// Progress on standard error, which is cleared when this is dropped.
struct Meter {
    bar: ProgressBar,
    logged: Mutex<Instant>,
}

impl Meter {
    fn new() -> Self {
        Self { bar: bar("training", 0), logged: Instant::now().into() }
    }
}

impl Progress for Meter {
    fn plan(&self, fits: usize) {
        self.bar.inc_length(fits as u64);
    }

    fn step(&self) {
        self.bar.inc(1);
        let mut logged = self.logged.lock().unwrap();
        if !std::io::stderr().is_terminal() && logged.elapsed() > LOG_EVERY {
            *logged = Instant::now();
            say(&format!("training: {}/{}", self.bar.position(), self.bar.length().unwrap_or(0)));
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
