//! `trackhound export`

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use trackhound::blocklist::{Format, LeftOut, export};
use trackhound::filters::FilterList;
use trackhound::pipeline::{self, ListOptions};
use trackhound::render::counted;
use trackhound::report;
use trackhound::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `generate`, `crawl` or `import` filled
    #[arg(default_value = "output")]
    dir: PathBuf,
    /// The blocker or syntax to write for
    #[arg(long, short, value_enum, default_value_t, ignore_case = true, value_name = "NAME")]
    format: Format,
    /// Only the rules that stop something which these lists do not
    #[arg(long, value_name = "LIST", num_args = 1..)]
    missing_from: Vec<PathBuf>,
    /// Only the N most useful rules [default: as many as the format's target loads]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    list: ListOptions,
}

pub fn run(Args { dir, format, missing_from, limit, list }: Args) -> Result<()> {
    let store = Store::open(&dir)?;
    let others = FilterList::read_all(&missing_from, &[])?;
    let mut list = pipeline::current_list(&store, &dir, list.read()?)?;
    if !others.is_empty() {
        list = pipeline::missing_from(&store, list, &others)?;
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    let LeftOut { unfit_for_dns, over_limit } = export(&list, format, limit, &mut out)?;
    out.flush()?;
    let written = counted(list.rules.len() - unfit_for_dns - over_limit, "rule");
    let checked = if list.revisited == 0 { ", not checked for breakage" } else { "" };
    eprintln!("{written} from the crawl of {}{checked}", report::age(list.crawled, Timestamp::now()));
    if unfit_for_dns > 0 {
        let rules = counted(unfit_for_dns, "rule");
        eprintln!("left out: {rules} for hosts that people visit, or that may do more than track");
    }
    if over_limit > 0 {
        eprintln!(
            "left out: the {} seen on the fewest sites, to stay within the limit",
            counted(over_limit, "rule")
        );
    }
    Ok(())
}
