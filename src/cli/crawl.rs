//! `trackhound crawl`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use trackhound::crawl::{CrawlerOptions, site_list};
use trackhound::pipeline::{self, CrawlOptions};
use trackhound::render::counted;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    options: CrawlOptions,
    #[command(flatten)]
    crawler: CrawlerOptions,
}

#[derive(clap::Args)]
pub(super) struct Places {
    /// A file of URLs or domains, as text or a spreadsheet's export; `-` for standard input
    #[arg(value_name = "SITES")]
    sites: PathBuf,
    /// The folder for the crawl and what is made from it
    #[arg(long, value_name = "DIR", default_value = "output")]
    pub out: PathBuf,
}

impl Places {
    pub fn entries(&self) -> Result<Vec<String>> {
        let list = site_list::read(&self.sites)?;
        for line in &list.skipped {
            eprintln!("warning: skipped {line}");
        }
        Ok(list.entries)
    }
}

pub fn run(Args { places, options, crawler }: Args) -> Result<()> {
    let entries = places.entries()?;
    let (_, sites) = pipeline::crawl(&places.out, &mut crawler.start()?, &entries, &options)?;
    let failed = sites.failed().values().sum::<usize>();
    let all = counted(sites.loaded() + failed, "site");
    writeln!(
        std::io::stdout(),
        "Crawled {all} into {:?}: {} loaded, {failed} failed.",
        places.out,
        sites.loaded()
    )?;
    Ok(())
}
