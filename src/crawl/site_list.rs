//! Reads the list of sites to crawl, as people type it and spreadsheets save it.
//!
//! This file decides which cells of a list should hold sites; [`entry`] decides whether one does.

mod address;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

pub use self::address::{NoSite, entry};
use crate::render::terminal_line;
use crate::sheet::{Row, Sheet};

/// Room for a ranking of two million sites.
const LIMIT_MB: u64 = 64;
/// The rows from which a list's layout is told.
const SAMPLE_ROWS: usize = 1000;
const SHOWN_CHARS: usize = 100;
/// A header names the column of sites with one of these, alone or among other words.
const HEADER_WORDS: [&str; 10] =
    ["url", "site", "website", "domain", "host", "hostname", "origin", "address", "homepage", "link"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct SiteList {
    /// Values for [`crate::visit::Job::entry`], in the list's order and each once.
    pub entries: Vec<String>,
    pub skipped: Vec<Skipped>,
}

/// A line that holds no site. It displays as a warning that is safe for a terminal.
#[derive(Debug, PartialEq, Eq)]
pub struct Skipped {
    pub line: usize,
    /// The start of the line.
    pub text: String,
    pub why: NoSite,
}

impl fmt::Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "line {}, \"{}\", {}", self.line, terminal_line(&self.text), self.why)
    }
}

/// Reads a file, or standard input for `-`. A list without any site is an error.
pub fn read(path: &Path) -> Result<SiteList> {
    Sheet::read(path, LIMIT_MB)
        .and_then(|sheet| parse(&sheet))
        .with_context(|| format!("cannot read site list \"{}\"", path.display()))
}

/// The entries for sites that a program names, in order and each once. Anything else is an error.
pub fn entries(sites: &[impl AsRef<str>]) -> Result<Vec<String>> {
    ensure!(!sites.is_empty(), "there is no site to crawl");
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for (site, place) in sites.iter().zip(1..) {
        let entry = entry(site.as_ref()).map_err(|why| anyhow!("site {place} of the list {why}"))?;
        entries.extend(seen.insert(address::identity(&entry)).then_some(entry));
    }
    Ok(entries)
}

fn parse(sheet: &Sheet) -> Result<SiteList> {
    let layout = Layout::of(&sheet.rows().take(SAMPLE_ROWS).collect::<Vec<_>>());
    let mut list = SiteList::default();
    let mut seen = HashSet::new();
    for row in sheet.rows().filter(|row| row.line > layout.header_line) {
        match layout.sites(&row) {
            Ok(sites) => {
                list.entries.extend(sites.into_iter().filter(|site| seen.insert(address::identity(site))))
            }
            Err(why) => {
                list.skipped.push(Skipped {
                    line: row.line,
                    text: row.text.chars().take(SHOWN_CHARS).collect(),
                    why,
                });
            }
        }
    }
    if list.entries.is_empty() {
        let first = list.skipped.first().map(|first| format!(": {first}")).unwrap_or_default();
        bail!("it holds no site{first}\nhint: write one site a line, as example.com or https://example.com/");
    }
    Ok(list)
}

/// Where a list keeps its sites.
struct Layout {
    /// The header's line, or 0. Nothing up to it is a site, or worth a warning.
    header_line: usize,
    /// The column of sites, unless the list has no columns.
    column: Option<usize>,
    /// Whether spaces part the columns.
    spaced: bool,
}

impl Layout {
    fn of(rows: &[Row]) -> Self {
        let is_site = |text: &str| entry(uncommented(text)).is_ok();
        let has_site = |row: &Row| row.cells.iter().any(|cell| cell.split_whitespace().any(is_site));
        let sites_in = |column| rows.iter().filter(|row| is_site(row.cell(column))).count();
        let first_site = rows.iter().position(|row| row.cells.iter().any(|cell| is_site(cell)));
        let (above, body) = rows.split_at(first_site.or_else(|| rows.iter().position(has_site)).unwrap_or(0));
        let header = above.iter().rfind(|row| row.cells.iter().any(|cell| names_sites(cell)));
        let most = |test: &dyn Fn(&Row) -> bool| 2 * body.iter().filter(|row| test(row)).count() > body.len();

        // A comma may be part of an address, so a list has columns only if its header or most rows do.
        let is_split = |row: &Row| row.cells.len() > 1 && !(header.is_none() && is_one_address(row));
        let has_columns = header.is_some_and(is_split) || most(&is_split);
        let width = body.iter().map(|row| row.cells.len()).max().filter(|_| has_columns).unwrap_or(0);
        let column = (0..width).max_by_key(|&column| {
            let (sites, named) = (sites_in(column), header.is_some_and(|row| names_sites(row.cell(column))));
            (named && sites > 0, sites, Reverse(column))
        });
        let spaced = !has_columns && most(&|row| uncommented(row.cell(0)).contains(char::is_whitespace));
        Self { header_line: header.map_or(0, |row| row.line), column, spaced }
    }

    fn sites(&self, row: &Row) -> Result<Vec<String>, NoSite> {
        if self.column.is_none() && is_one_address(row) {
            return Ok(vec![entry(row.text)?]);
        }
        let cells = row.cells.iter().map(|cell| uncommented(cell));
        let cells: Vec<_> =
            if self.spaced { cells.flat_map(str::split_whitespace).collect() } else { cells.collect() };
        let filled = || cells.iter().copied().filter(|cell| !cell.is_empty());
        // Without a header to choose between them, sites side by side all count.
        if self.header_line == 0
            && let Ok(sites) = filled().map(entry).collect()
        {
            return Ok(sites);
        }
        let in_column = self.column.and_then(|column| cells.get(column).copied());
        let cell = in_column.or_else(|| filled().find(|cell| !is_rank(cell))).unwrap_or(row.text);
        let unranked = cell.split_once(char::is_whitespace).filter(|(first, _)| is_rank(first));
        Ok(vec![entry(unranked.map_or(cell, |(_, rest)| rest))?])
    }
}

/// Whether what split the row is likelier part of one address, as in `example.com/map?at=52.5,13.4`.
fn is_one_address(row: &Row) -> bool {
    let has_path = row.cell(0).rsplit("://").next().is_some_and(|rest| rest.contains(['/', '?']));
    let rest_is_path = || row.cells[1..].iter().all(|cell| !cell.is_empty() && entry(cell).is_err());
    has_path && !row.cell(0).ends_with('/') && rest_is_path() && entry(row.text).is_ok()
}

fn names_sites(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    let words: Vec<_> = cell.split([' ', '_', '-', '(', ')', ':']).filter(|word| !word.is_empty()).collect();
    let is_header_word =
        |word: &&str| HEADER_WORDS.iter().any(|known| matches!(word.strip_prefix(known), Some("" | "s")));
    // "not a site" is no header, and "IP address" is not the column to prefer.
    words.len() <= 2 && words.first() != Some(&"ip") && words.iter().any(is_header_word)
}

/// Whether the text is a place in a ranking, such as `12`, `12.` or `12)`.
fn is_rank(text: &str) -> bool {
    text.trim_end_matches(['.', ')', ':']).parse::<u64>().is_ok()
}

/// The text before a `#` that starts a word. Within a word it starts an address's fragment.
fn uncommented(text: &str) -> &str {
    let starts_word = |&at: &usize| at == 0 || text[..at].ends_with(char::is_whitespace);
    text[..text.match_indices('#').map(|(at, _)| at).find(starts_word).unwrap_or(text.len())].trim_end()
}

#[cfg(test)]
mod tests;
