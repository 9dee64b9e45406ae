//! `trackhound traffic record`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use trackhound::crawl::site_list;
use trackhound::filters::FilterList;
use trackhound::render::counted;
use trackhound::traffic::record::{Plan, Recorded, record};
use trackhound::visit::Consent;

#[derive(clap::Args)]
#[command(mut_arg("jobs", |jobs| jobs.help("Visits at a time; more than the cores disturb each other's timing [default: 1 for each core]")))]
pub struct Args {
    /// A file of the pages to monitor, as URLs or domains; `-` for standard input
    #[arg(value_name = "SITES")]
    sites: PathBuf,
    /// The folder for the captures
    #[arg(long, value_name = "DIR", default_value = "traces")]
    out: PathBuf,
    /// Loads of each page
    #[arg(long, alias = "instances", value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    loads: u32,
    /// Further pages to find on each site, and to monitor too
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    pages: u32,
    /// A file of other pages to load once each, for the open world
    #[arg(long, value_name = "SITES")]
    background: Option<PathBuf>,
    /// Load the pages with this list on: Adblock Plus rules, hosts or domains
    #[arg(long, alias = "block", value_name = "LIST")]
    blocklist: Option<PathBuf>,
    /// How to answer consent dialogs
    #[arg(long, value_enum, default_value_t)]
    consent: Consent,
    #[command(flatten)]
    browser: trackhound::browser::Options,
}

pub fn run(mut args: Args) -> Result<()> {
    let entries = |file: &Path| {
        let list = site_list::read(file)?;
        list.skipped.iter().for_each(|line| eprintln!("warning: skipped {line}"));
        anyhow::Ok(list.entries)
    };
    let plan = Plan {
        monitored: entries(&args.sites)?,
        background: args.background.as_deref().map_or(Ok(Vec::new()), entries)?,
        loads: args.loads,
        further_pages: args.pages,
        consent: args.consent,
        block: args.blocklist.as_deref().map_or(Ok(Vec::new()), FilterList::read_rules)?,
    };
    args.browser.jobs = args.browser.jobs.or(std::thread::available_parallelism().ok());
    let Recorded { monitored_pages, traces, failed } = record(&args.out, &plan, args.browser)?;
    let (traces, pages) = (counted(traces, "trace"), counted(monitored_pages, "monitored page"));
    writeln!(std::io::stdout(), "{:?} holds {traces}, with {pages}.", args.out)?;
    if failed > 0 {
        eprintln!("warning: {} failed; the same command tries them again", counted(failed, "load"));
    }
    Ok(())
}
