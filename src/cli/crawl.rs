//! `trackhound crawl`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use trackhound::crawl::{Crawler, site_list};
use trackhound::pipeline::{self, CrawlOptions};
use trackhound::render::counted;
use trackhound::report::Sites;
use trackhound::store::Store;

#[derive(clap::Args)]
#[group(id = "crawl-args")]
pub struct Args {
    /// A file of URLs or domains, as text or a spreadsheet's export; `-` for standard input
    #[arg(value_name = "SITES")]
    sites: PathBuf,
    /// The folder for the crawl and what is made from it
    #[arg(long, value_name = "DIR", default_value = "output")]
    pub out: PathBuf,
    #[command(flatten)]
    options: CrawlOptions,
    #[command(flatten)]
    browser: trackhound::browser::Options,
}

impl Args {
    /// Makes the first visits. The crawler keeps its browser for the passes that follow.
    pub fn crawl(&self) -> Result<(Crawler, Store, Sites)> {
        let list = site_list::read(&self.sites)?;
        for line in &list.skipped {
            eprintln!("warning: skipped {line}");
        }
        let mut crawler = Crawler::new(self.browser.clone())?;
        let (store, sites) = pipeline::crawl(&self.out, &mut crawler, &list.entries, &self.options)?;
        Ok((crawler, store, sites))
    }
}

pub fn run(args: Args) -> Result<()> {
    let (.., sites) = args.crawl()?;
    let failed = sites.failed().values().sum::<usize>();
    let all = counted(sites.loaded() + failed, "site");
    writeln!(
        std::io::stdout(),
        "Crawled {all} into {:?}: {} loaded, {failed} failed.",
        args.out,
        sites.loaded()
    )?;
    Ok(())
}
