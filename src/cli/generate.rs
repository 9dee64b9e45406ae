//! `trackhound generate`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use trackhound::blocklist::List;
use trackhound::pipeline::{self, AnalyseOptions, ListOptions, Previous, Remembered};
use trackhound::report;

#[derive(clap::Args)]
pub struct Args {
    /// The last run's folder: say what changed, keep its rules for four weeks, and fail if far less is seen
    #[arg(long, value_name = "DIR")]
    previous: Option<PathBuf>,
    #[command(flatten)]
    crawl: super::crawl::Args,
    #[command(flatten)]
    analyse: AnalyseOptions,
    #[command(flatten)]
    scope: super::recrawl::Scope,
    #[command(flatten)]
    list: ListOptions,
}

pub fn run(Args { previous, crawl, analyse, scope, list }: Args) -> Result<()> {
    ensure!(
        previous
            .as_ref()
            .and_then(|dir| dir.canonicalize().ok())
            .is_none_or(|dir| Some(dir) != crawl.out.canonicalize().ok()),
        "--previous and --out are the same folder\nhint: each crawl needs a folder of its own, such as --out week-2"
    );
    // Whatever can be refused is refused before the hours of crawling.
    let (previous, choices) = (Previous(previous.as_deref().map(List::read).transpose()?), list.read()?);
    analyse.check()?;

    let began = Timestamp::now();
    let (crawler, store, sites) = crawl.crawl()?;
    if sites.ended() < began.as_second() {
        eprintln!(
            "warning: this is no new crawl: {:?} already held every site, as visited on {}; for a new one, \
             give another --out, with this folder as --previous",
            crawl.out,
            report::age(sites.started(), began)
        );
    }
    choices.remember(&store)?;
    previous.remember(&store)?;
    scope.finish(&store, &pipeline::classify(&store, &analyse)?, crawler, &crawl.out)
}
