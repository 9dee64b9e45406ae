//! Labelled endpoints, and the CSV in which people review them.
//!
//! A row holds all that training needs, so a file that comes back from a spreadsheet stands alone.
//! A row with nothing but an address and a review is a correction of other rows.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::scene::Endpoint;
use super::traits::{Trait, Traits};
use crate::sheet::{self, Row, Sheet};

/// Raising it needs a reader for every earlier one.
const FORMAT: u32 = 1;
const LIMIT_MB: u64 = 500;
/// Spreadsheets cut a cell off at 32,767 characters.
const MAX_CELL_BYTES: usize = 32_000;
/// Ends the `behaviour` cell, to show that nothing was cut off.
const END: &str = "end";

pub const COLUMNS: [&str; 12] = [
    "address",
    "type",
    "label",
    "source",
    "reviewed",
    "note",
    "sites",
    "observer",
    "executed",
    "caused",
    "behaviour",
    "format",
];

/// The files of `labels/`, in the order that they are read.
const SHIPPED: [(&str, &[u8]); 3] = [
    ("corrections.csv", include_bytes!("../../labels/corrections.csv")),
    ("npm-web.csv.gz", include_bytes!("../../labels/npm-web.csv.gz")),
    ("tranco-2026.csv.gz", include_bytes!("../../labels/tranco-2026.csv.gz")),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Label {
    Tracker,
    Harmless,
    /// Left out of training.
    Unsure,
}

impl Label {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tracker => "tracker",
            Self::Harmless => "harmless",
            Self::Unsure => "unsure",
        }
    }

    fn parse(cell: &str) -> Result<Option<Self>> {
        Ok(Some(match cell.to_lowercase().as_str() {
            "" => return Ok(None),
            "tracker" | "true" | "yes" | "1" => Self::Tracker,
            "harmless" | "library" | "false" | "no" | "0" => Self::Harmless,
            "unsure" | "?" => Self::Unsure,
            _ => bail!("{cell:?} is no label; write tracker, harmless or unsure"),
        }))
    }
}

/// One endpoint of one crawl.
#[derive(Clone, Debug, PartialEq)]
pub struct Labelled {
    pub endpoint: Endpoint,
    pub seeded: Label,
    /// Where the seeded label came from.
    pub source: String,
    pub reviewed: Option<Label>,
    pub note: String,
    /// The tool that recorded it.
    pub observer: String,
    pub executed: BTreeSet<String>,
    pub caused: BTreeSet<String>,
    /// Its traits on each site.
    pub sightings: BTreeMap<String, Traits>,
}

impl Labelled {
    pub fn address(&self) -> String {
        format!("{}{}", self.endpoint.host, self.endpoint.path)
    }

    /// Whether it is a tracker, if anyone is sure.
    pub fn is_tracker(&self) -> Option<bool> {
        let label = self.reviewed.unwrap_or(self.seeded);
        (label != Label::Unsure).then_some(label == Label::Tracker)
    }

    /// The row's cells, in the order of [`COLUMNS`].
    pub fn cells(&self) -> [String; COLUMNS.len()] {
        let joined = |apis: &BTreeSet<String>| apis.iter().map(String::as_str).collect::<Vec<_>>().join(" ");
        [
            self.address(),
            type_name(self.endpoint.is_script).into(),
            self.seeded.name().into(),
            self.source.clone(),
            self.reviewed.map_or("", Label::name).into(),
            self.note.clone(),
            self.sightings.len().to_string(),
            self.observer.clone(),
            joined(&self.executed),
            joined(&self.caused),
            self.behaviour(),
            FORMAT.to_string(),
        ]
    }

    /// `post report on a.example b.example / ping on c.example / end`, as far as a cell has room.
    fn behaviour(&self) -> String {
        let mut alike = BTreeMap::<Traits, Vec<&str>>::new();
        self.sightings.iter().for_each(|(site, &traits)| alike.entry(traits).or_default().push(site));
        let mut groups: Vec<_> = alike.into_iter().collect();
        groups.sort_by_key(|(_, sites)| std::cmp::Reverse(sites.len()));
        let mut cell = String::new();
        for (traits, sites) in groups {
            let names: Vec<_> = traits.iter().map(Trait::name).collect();
            let group = format!("{} on {} / ", names.join(" "), sites[..sites.len().min(100)].join(" "));
            if cell.len() + group.len() <= MAX_CELL_BYTES {
                cell += &group;
            }
        }
        cell + END
    }
}

fn type_name(is_script: bool) -> &'static str {
    if is_script { "script" } else { "request" }
}

/// A review of every row whose address is `address`, or starts with it if it ends in `*`.
#[derive(Clone)]
struct Review {
    address: String,
    is_script: Option<bool>,
    label: Label,
    note: String,
}

/// The rows of any number of label files.
#[derive(Default)]
pub struct Labels {
    pub rows: Vec<Labelled>,
    /// The reviews of rows, and corrections. Later ones win.
    reviews: Vec<(Review, bool)>,
}

impl Labels {
    /// Adds the labels that are built in.
    pub fn read_shipped(&mut self) -> Result<()> {
        SHIPPED
            .iter()
            .try_for_each(|(name, bytes)| self.parse(bytes).with_context(|| format!("cannot read {name}")))
    }

    /// Adds a CSV file, which may be compressed by gzip.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        (sheet::read_bytes(path, LIMIT_MB).and_then(|bytes| self.parse(&bytes)))
            .with_context(|| format!("cannot read the labels {path:?}"))
    }

    fn parse(&mut self, bytes: &[u8]) -> Result<()> {
        let mut inflated = Vec::new();
        if bytes.starts_with(&[0x1f, 0x8b]) {
            flate2::read::GzDecoder::new(bytes)
                .take(LIMIT_MB << 20)
                .read_to_end(&mut inflated)
                .context("it is damaged")?;
            ensure!((inflated.len() as u64) < LIMIT_MB << 20, "it unpacks to more than {LIMIT_MB} MB");
        }
        let sheet = Sheet::from_bytes(if inflated.is_empty() { bytes } else { &inflated })?;
        let mut rows = sheet.rows();
        let header = rows.find(|row| row.column("address").is_some() && row.column("reviewed").is_some());
        let header = header
            .context("it has no header with `address` and `reviewed`; `trackhound model label` writes one")?;
        let columns = COLUMNS.map(|name| header.column(name));
        let traits = Trait::ALL.iter().map(|&one| (one.name(), one)).collect();
        rows.try_for_each(|row| {
            self.add(&row, columns, &traits).with_context(|| format!("line {}", row.line))
        })
    }

    fn add(
        &mut self,
        row: &Row,
        columns: [Option<usize>; COLUMNS.len()],
        traits: &FxHashMap<&str, Trait>,
    ) -> Result<()> {
        let [address, kind, label, source, reviewed, note, _, observer, executed, caused, behaviour, format] =
            columns.map(|column| column.map_or("", |column| row.cell(column)));
        let version = if format.is_empty() { Ok(1.0) } else { format.replace(',', ".").parse::<f32>() };
        let version =
            version.ok().with_context(|| format!("it is damaged: {format:?} is no format number"))?;
        ensure!(
            version <= FORMAT as f32,
            "it has format {format}, from a newer trackhound; this one reads {FORMAT}"
        );
        ensure!(!address.is_empty(), "it has no address");
        let is_script = match kind.to_lowercase().as_str() {
            "" => None,
            "script" => Some(true),
            "request" => Some(false),
            _ => bail!("{kind:?} is no type; write script or request"),
        };
        let address = address
            .split_once("://")
            .filter(|(scheme, _)| !scheme.contains('/'))
            .map_or(address, |(_, rest)| rest);
        let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        let (host, reviewed) = (host.to_lowercase(), Label::parse(reviewed)?);
        let is_correction = behaviour.is_empty() && observer.is_empty() && label.is_empty();
        if let Some(label) = reviewed {
            self.reviews.push((
                Review { address: format!("{host}{path}"), is_script, label, note: note.into() },
                is_correction,
            ));
        }
        if is_correction {
            ensure!(reviewed.is_some(), "it has neither behaviour nor a reviewed label");
            return Ok(());
        }
        let words = |cell: &str| cell.split_whitespace().map(str::to_owned).collect();
        self.rows.push(Labelled {
            endpoint: Endpoint { host, path: path.into(), is_script: is_script.context("it has no type")? },
            seeded: Label::parse(label)?.unwrap_or(Label::Unsure),
            source: source.into(),
            reviewed,
            note: note.into(),
            observer: observer.to_lowercase(),
            executed: words(executed),
            caused: words(caused),
            sightings: sightings(&behaviour.to_lowercase(), traits)?,
        });
        Ok(())
    }

    /// Lets every review that was read override the label of each of `rows` that it names.
    fn review(&self, rows: &mut [Labelled]) {
        let mut exact = FxHashMap::<&str, Vec<usize>>::default();
        let mut prefixes = Vec::new();
        for (at, (review, is_correction)) in self.reviews.iter().enumerate() {
            match review.address.strip_suffix('*').filter(|_| *is_correction) {
                Some(prefix) => prefixes.push((prefix, at)),
                None => exact.entry(&review.address).or_default().push(at),
            }
        }
        for row in rows {
            let address = row.address();
            let by_prefix =
                prefixes.iter().filter(|(prefix, _)| address.starts_with(prefix)).map(|(_, at)| at);
            let named = exact.get(address.as_str()).into_iter().flatten().chain(by_prefix);
            let fits = |at: &&usize| {
                self.reviews[**at].0.is_script.is_none_or(|is_script| is_script == row.endpoint.is_script)
            };
            if let Some((review, _)) = named.filter(fits).max().map(|&at| &self.reviews[at]) {
                (row.reviewed, row.note) = (Some(review.label), review.note.clone());
            }
        }
    }

    /// Puts these reviews on new `rows`, and returns the cells of those that no row would keep.
    pub fn carry_over(&self, rows: &mut [Labelled]) -> Vec<[String; COLUMNS.len()]> {
        self.review(rows);
        let addresses: BTreeSet<_> = rows.iter().map(Labelled::address).collect();
        let apart = self.reviews.iter().filter(|(review, _)| !addresses.contains(&review.address));
        let cells = |(review, _): &(Review, bool)| {
            let mut cells = <[String; COLUMNS.len()]>::default();
            let kind = review.is_script.map_or("", type_name);
            (cells[0], cells[1]) = (review.address.clone(), kind.into());
            (cells[4], cells[5]) = (review.label.name().into(), review.note.clone());
            cells
        };
        apart.map(cells).collect()
    }

    /// The rows with all reviews applied, in an order that does not depend on how a file was sorted.
    pub fn into_reviewed(mut self) -> Vec<Labelled> {
        let mut rows = std::mem::take(&mut self.rows);
        self.review(&mut rows);
        rows.sort_by(|a, b| (&a.observer, &a.endpoint).cmp(&(&b.observer, &b.endpoint)));
        rows
    }
}

fn sightings(cell: &str, known: &FxHashMap<&str, Trait>) -> Result<BTreeMap<String, Traits>> {
    let groups = cell
        .strip_suffix(END)
        .filter(|groups| groups.trim_end().ends_with('/'))
        .context("it is damaged: its behaviour is cut off")?;
    let mut sightings = BTreeMap::new();
    for group in groups.split_terminator('/').filter(|group| !group.trim().is_empty()) {
        let (names, sites) = group.split_once(" on ").context("it is damaged: a behaviour names no site")?;
        let parse = |name| {
            Ok((
                *known
                    .get(name)
                    .with_context(|| format!("{name:?} is damaged, or from a newer trackhound"))?,
                true,
            ))
        };
        let traits: Traits = names.split_whitespace().map(parse).collect::<Result<_>>()?;
        sightings.extend(sites.split_whitespace().map(|site| (site.to_owned(), traits)));
    }
    ensure!(!sightings.is_empty(), "it is damaged: its behaviour names no site");
    Ok(sightings)
}
