//! From a crawl to labels, and from files to labels and models.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::analyse::{DEFAULT_IN_DEGREE, good_visits, parties};
use crate::detect::labels::{COLUMNS, Labelled, Labels};
use crate::detect::{Listed, Model, Seeds, train};
use crate::filters::FilterList;
use crate::render::{Cell, write_atomically, write_atomically_with, write_csv};
use crate::sheet::{self, Sheet};
use crate::store::Store;
use crate::visit::fingerprint;
use crate::visit::{Pass, Request, Visit, host_of, without_query};

const ANY_PAGE: (&str, &str) = ("https://any.example/", "any.example");
const SOURCES: &str = "scripts";
const LIMIT_MB: u64 = 100;

pub fn read_model(path: &Path) -> Result<Model> {
    let read = || {
        Model::from_json(std::str::from_utf8(&sheet::read_bytes(path, LIMIT_MB)?).context("it is no model")?)
    };
    read().with_context(|| format!("cannot read the model {path:?}"))
}

/// Writes a row for each endpoint of a crawl to `out`, with a label seeded from `lists`, and returns
/// the rows. Reviews that `out` already holds are kept.
pub fn label(store: &Store, lists: &[PathBuf], out: &Path) -> Result<Vec<Labelled>> {
    let lists = FilterList::read_all(lists, &[])?;
    let mut earlier = Labels::default();
    if out.exists() {
        earlier.read(out).context("it would be overwritten; choose another file with --out")?;
    }
    let (parties, relays) = parties(store, DEFAULT_IN_DEGREE)?;
    let listed = |visit: &Visit| {
        let (page, site) = (visit.final_url.as_deref()?, visit.site()?);
        let list_of = |request: &Request| {
            let host = host_of(&request.url)?;
            lists
                .iter()
                .find(|list| {
                    // A list that lets a tracker run on one site, lest it break, still calls it a tracker.
                    [(page, site.as_str()), ANY_PAGE]
                        .iter()
                        .any(|(page, site)| list.listing(request, &host, page, site).is_some())
                })
                .map(|list| list.name.clone())
        };
        Listed::of(visit, &parties, &relays, list_of)
    };
    let mut seeds = Seeds::default();
    good_visits(store, listed, |listed| seeds.add(listed))?;
    let mut rows = seeds.into_rows();
    ensure!(!rows.is_empty(), "no site of the crawl requests anything from another domain");
    let corrections = earlier.carry_over(&mut rows);
    let files = write_sources(store, out)?;
    let with_file = |cells: [String; COLUMNS.len()]| {
        let file = Cell::from(files.get(&cells[0]));
        cells.into_iter().map(Cell::from).chain([file]).collect::<Vec<_>>()
    };
    let cells = rows.iter().map(Labelled::cells).chain(corrections).map(with_file);
    let columns = [&COLUMNS[..], &["code"]].concat();
    write_atomically_with(out, |file| {
        if out.extension().is_some_and(|ending| ending == "gz") {
            let mut packed = GzEncoder::new(file, Compression::best());
            write_csv(&mut packed, &columns, cells)?;
            Ok(packed.finish()?.flush()?)
        } else {
            Ok(write_csv(file, &columns, cells)?)
        }
    })?;
    Ok(rows)
}

/// Writes the scripts that `crawl --keep-scripts` kept to a folder beside `labels`, each text once,
/// and returns each address's file. They end in `.txt`, so that opening one never runs it.
fn write_sources(store: &Store, labels: &Path) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    store.for_each(&Pass::Open, |visit| {
        for (url, text) in &visit.sources {
            let name = format!("{SOURCES}/{}.js.txt", &fingerprint(text)[..16]);
            let path = labels.with_file_name(&name);
            if !path.exists() {
                std::fs::create_dir_all(labels.with_file_name(SOURCES))
                    .with_context(|| format!("cannot write {path:?}"))?;
                write_atomically(&path, text)?;
            }
            let address = without_query(url).split_once("://").unwrap_or_default().1;
            files.entry(address.to_owned()).or_insert(name);
        }
        Ok(())
    })?;
    Ok(files)
}

/// Which labels to learn from.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct LabelOptions {
    /// Your own labels, from `trackhound model label`; they are added to the built-in ones
    #[arg(value_name = "LABELS")]
    pub files: Vec<PathBuf>,
    /// Use only the labels that are given
    #[arg(long, requires = "files")]
    pub only: bool,
    /// Ignore what was seen on these sites: a registrable domain on each line
    #[arg(long, value_name = "FILE")]
    pub without_sites: Option<PathBuf>,
    /// Ignore these third parties: a registrable domain, or a script's address, on each line
    #[arg(long, value_name = "FILE")]
    pub without_domains: Option<PathBuf>,
}

impl LabelOptions {
    /// The labelled rows, with every review applied.
    pub fn rows(&self) -> Result<Vec<Labelled>> {
        let mut labels = Labels::default();
        if !self.only {
            labels.read_shipped()?;
        }
        self.files.iter().try_for_each(|file| labels.read(file))?;
        let mut rows = labels.into_reviewed();
        train::leave_out(&mut rows, &names(&self.without_domains)?, &names(&self.without_sites)?);
        Ok(rows)
    }
}

/// Every cell of a file, so that a title, a header or a rank does no harm.
fn names(path: &Option<PathBuf>) -> Result<BTreeSet<String>> {
    let Some(path) = path else { return Ok(BTreeSet::new()) };
    let sheet = Sheet::read(path, LIMIT_MB).with_context(|| format!("cannot read {path:?}"))?;
    Ok(sheet.rows().flat_map(|row| row.cells).map(|name| name.to_lowercase()).collect())
}
