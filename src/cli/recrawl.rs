//! `trackhound recrawl`

use std::path::PathBuf;

use anyhow::Result;
use trackhound::crawl::CrawlerOptions;
use trackhound::pipeline::{self, AnalyseOptions, ListOptions, RecrawlOptions, Remembered};
use trackhound::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `crawl` or `import` filled
    #[arg(default_value = "output")]
    dir: PathBuf,
    #[command(flatten)]
    scope: RecrawlOptions,
    #[command(flatten)]
    list: ListOptions,
    #[command(flatten)]
    crawler: CrawlerOptions,
}

pub fn run(Args { dir, scope, list, crawler }: Args) -> Result<()> {
    let (store, crawler) = (Store::open(&dir)?, crawler.start()?);
    list.read()?.over_remembered(&store)?.remember(&store)?;
    let analysis = pipeline::analyse(&store, &AnalyseOptions::default())?;
    pipeline::recrawl(&store, &analysis, crawler, scope.recrawl)?;
    super::classify::print(&pipeline::publish(&store, &analysis, &dir)?, &dir)
}
