//! `trackhound recrawl`

use std::path::{Path, PathBuf};

use anyhow::Result;
use trackhound::crawl::Crawler;
use trackhound::pipeline::{self, AnalyseOptions, Analysis, ListOptions, Recrawl, Remembered};
use trackhound::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `crawl` or `import` filled
    #[arg(default_value = "output")]
    dir: PathBuf,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    list: ListOptions,
    #[command(flatten)]
    browser: trackhound::browser::Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "List")]
pub(super) struct Scope {
    /// Which sites to load again with the list on
    #[arg(long, value_enum, default_value_t, value_name = "SITES")]
    recrawl: Recrawl,
}

impl Scope {
    /// Recrawls, and writes the checked list.
    pub fn finish(&self, store: &Store, analysis: &Analysis, crawler: Crawler, dir: &Path) -> Result<()> {
        pipeline::recrawl(store, analysis, crawler, self.recrawl)?;
        super::classify::publish(store, analysis, dir)
    }
}

pub fn run(Args { dir, scope, list, browser }: Args) -> Result<()> {
    let (store, crawler) = (Store::open(&dir)?, Crawler::new(browser)?);
    list.read()?.over_remembered(&store)?.remember(&store)?;
    scope.finish(&store, &pipeline::analyse(&store, &AnalyseOptions::default())?, crawler, &dir)
}
