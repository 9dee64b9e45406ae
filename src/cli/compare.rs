//! `trackhound compare`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use trackhound::filters::FilterList;
use trackhound::pipeline::{self, ListChoices};
use trackhound::report::comparison;
use trackhound::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `generate`, `crawl` or `import` filled
    #[arg(default_value = "output")]
    dir: PathBuf,
    /// Adblock Plus lists, hosts files, domain lists, or Ghostery's, Disconnect's or DuckDuckGo's list
    #[arg(long, required = true, value_name = "LIST", num_args = 1..)]
    against: Vec<PathBuf>,
    /// The categories of Ghostery's or Disconnect's list that count [default: advertising and analytics]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    category: Vec<String>,
    /// How to print the comparison
    #[arg(long, short, value_enum, default_value_t, ignore_case = true, value_name = "NAME")]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Table,
    Json,
    Csv,
    Html,
}

pub fn run(Args { dir, against, category, format }: Args) -> Result<()> {
    let store = Store::open(&dir)?;
    let others = FilterList::read_all(&against, &category)?;
    let ours = pipeline::current_list(&store, &dir, ListChoices::default())?;
    let compared = pipeline::compare(&store, &ours, &others)?;
    let output = match format {
        Format::Table => comparison::text(&compared),
        Format::Json => serde_json::to_string_pretty(&compared)? + "\n",
        Format::Csv => comparison::csv(&compared),
        Format::Html => comparison::html(&compared),
    };
    Ok(std::io::stdout().write_all(output.as_bytes())?)
}
