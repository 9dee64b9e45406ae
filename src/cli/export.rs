//! `trackhound export`

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::PossibleValue;
use jiff::Timestamp;
use trackhound::blocklist::{Format, LeftOut, export};
use trackhound::filters::FilterList;
use trackhound::pipeline::{self, AnalyseOptions, ListOptions};
use trackhound::render::counted;
use trackhound::report;
use trackhound::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `generate`, `crawl` or `import` filled
    #[arg(default_value = "output")]
    dir: PathBuf,
    /// The blocker or syntax to write for
    #[arg(long, short, value_enum, default_value = "abp", ignore_case = true, value_name = "NAME")]
    format: Output,
    /// Only the rules that stop something which these lists do not
    #[arg(long, value_name = "LIST", num_args = 1..)]
    missing_from: Vec<PathBuf>,
    /// Only the N most useful rules [default: as many as the format's target loads]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    list: ListOptions,
}

/// The list in one of its formats, or the domain graph.
#[derive(Clone, Copy)]
enum Output {
    List(Format),
    Graphml,
    Dot,
}

impl ValueEnum for Output {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Output>> = LazyLock::new(|| {
            Format::value_variants()
                .iter()
                .copied()
                .map(Output::List)
                .chain([Output::Graphml, Output::Dot])
                .collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::List(format) => format.to_possible_value(),
            Self::Graphml => {
                Some(PossibleValue::new("graphml").help("The domain graph, for Gephi and NetworkX"))
            }
            Self::Dot => Some(PossibleValue::new("dot").help("The domain graph, for Graphviz")),
        }
    }
}

pub fn run(Args { dir, format, missing_from, limit, list }: Args) -> Result<()> {
    let store = Store::open(&dir)?;
    let others = FilterList::read_all(&missing_from, &[])?;
    let mut list = pipeline::current_list(&store, &dir, list.read()?)?;
    if !others.is_empty() {
        list = pipeline::missing_from(&store, list, &others)?;
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    let Output::List(format) = format else {
        let parties = pipeline::analyse(&store, &AnalyseOptions::default())?.parties;
        let graph = report::Graph::new(&parties, &list);
        if matches!(format, Output::Dot) {
            graph.write_dot(&mut out)?
        } else {
            graph.write_graphml(&mut out)?
        }
        return Ok(out.flush()?);
    };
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
