//! The first pass: every listed site, with nothing blocked.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{folder, write_sites};
use crate::crawl::Crawler;
use crate::report::Sites;
use crate::store::Store;
use crate::visit::{Consent, Job, fingerprint};

/// What each first visit does.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct CrawlOptions {
    /// How to answer consent dialogs
    #[arg(long, value_enum, default_value_t)]
    pub consent: Consent,
    /// Further pages to load on each site, after the first
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=i64::from(Job::MOST_FURTHER_PAGES)))]
    pub pages: u32,
    /// Store the source of each script, for reviewing labels
    #[arg(long)]
    pub keep_scripts: bool,
}

/// Visits the entries that the crawl in `dir` lacks, and writes `sites.csv`.
///
/// Fails if `dir` holds a crawl of other entries or with other options, or if no site loads.
pub fn crawl(
    dir: &Path,
    crawler: &mut Crawler,
    entries: &[String],
    options: &CrawlOptions,
) -> Result<(Store, Sites)> {
    let &CrawlOptions { consent, pages: further_pages, keep_scripts } = options;

    let mut sorted = entries.to_vec();
    sorted.sort_unstable();
    let asked = serde_json::to_vec(&(sorted, consent, further_pages, keep_scripts))?;
    let store = folder::claim(dir, &format!("crawl {}", fingerprint(asked)))?;

    let job = Job { consent, further_pages, keep_scripts, ..Job::default() };
    let jobs = entries.iter().map(|entry| Job { entry: entry.clone(), ..job.clone() });
    let crawled = crawler.run(&store, jobs.collect(), "crawl");
    let sites = write_sites(&store, dir);
    let sites = crawled.and(sites)?;
    ensure!(sites.loaded() > 0, "no site loaded; {:?} has the reasons", dir.join("sites.csv"));
    Ok((store, sites))
}
