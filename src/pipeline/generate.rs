//! Every stage in turn, from sites to a checked list.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{
    AnalyseOptions, CrawlOptions, ListOptions, Previous, Published, RecrawlOptions, Remembered, classify,
    crawl, publish, recrawl,
};
use crate::blocklist::List;
use crate::crawl::{CrawlerOptions, site_list};
use crate::report;

/// The options of `trackhound generate`, with the same defaults.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "generate-options")]
#[non_exhaustive]
pub struct Options {
    /// The last run's folder: say what changed, keep its rules for four weeks, and fail if far less is seen
    #[arg(long, value_name = "DIR")]
    pub previous: Option<PathBuf>,
    /// What each first visit does
    #[command(flatten)]
    pub crawl: CrawlOptions,
    /// The browser or the cluster that makes the visits
    #[command(flatten)]
    pub crawler: CrawlerOptions,
    /// How trackers are told
    #[command(flatten)]
    pub analyse: AnalyseOptions,
    /// How the list is checked
    #[command(flatten)]
    pub recrawl: RecrawlOptions,
    /// The list's title and exceptions
    #[command(flatten)]
    pub list: ListOptions,
}

/// Crawls `sites`, which are domains or URLs, and makes a blocklist of their trackers that is checked
/// for breakage. The crawl, the list and the report are written to `dir`; a run that was cut off
/// goes on from what is there.
///
/// It blocks until the list is written and runs its own Tokio runtime, so async code calls it through
/// `spawn_blocking`. Progress and failed sites are reported on standard error.
///
/// # Errors
///
/// A site that fails is no error. These are: text in `sites` that is no site, a `dir` that holds
/// another crawl or is in use, a browser that cannot start, a network that is down, and a crawl in
/// which no site loads.
pub fn generate(sites: &[impl AsRef<str>], dir: impl AsRef<Path>, options: &Options) -> Result<Published> {
    let (dir, entries) = (dir.as_ref(), site_list::entries(sites)?);
    let previous = options.previous.as_deref();
    ensure!(
        previous
            .and_then(|old| old.canonicalize().ok())
            .is_none_or(|old| Some(old) != dir.canonicalize().ok()),
        "--previous and --out are the same folder\nhint: each crawl needs a folder of its own, such as --out week-2"
    );
    // Whatever can be refused is refused before the hours of crawling.
    let (previous, choices) = (Previous(previous.map(List::read).transpose()?), options.list.read()?);
    options.analyse.check()?;

    let began = Timestamp::now();
    let mut crawler = options.crawler.start()?;
    let (store, sites) = crawl(dir, &mut crawler, &entries, &options.crawl)?;
    if sites.ended() < began.as_second() {
        eprintln!(
            "warning: this is no new crawl: {dir:?} already held every site, as visited on {}; for a new one, \
             give another --out, with this folder as --previous",
            report::age(sites.started(), began)
        );
    }
    choices.remember(&store)?;
    previous.remember(&store)?;
    let analysis = classify(&store, &options.analyse)?;
    recrawl(&store, &analysis, crawler, options.recrawl.recrawl)?;
    publish(&store, &analysis, dir)
}
