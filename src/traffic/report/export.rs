//! Features for other tools. Columns for addresses and hosts are chosen on the whole set.

use std::io::{self, Write};

use crate::render::{Cell, write_csv};
use crate::traffic::Set;
use crate::traffic::features::Table;

/// A row for each trace: its file, page and site, and then its features.
pub fn write_features(out: &mut dyn Write, set: &Set, table: &Table) -> io::Result<()> {
    let columns = all_columns(set, table);
    let names = columns.iter().map(|&column| table.columns[column].name());
    let names: Vec<_> = ["file", "page", "site"].map(String::from).into_iter().chain(names).collect();
    let rows = set.samples.iter().enumerate().map(|(row, sample)| {
        let mut cells =
            vec![sample.file.to_string_lossy().into(), set.label(sample).into(), sample.site.as_ref().into()];
        cells.resize(names.len(), 0.into());
        values(table, row, &columns).for_each(|(at, value)| cells[3 + at] = exact(value));
        cells
    });
    write_csv(out, &names, rows)
}

/// Pages are numbered from 0 in the order of their names, and the background is -1.
pub fn write_libsvm(out: &mut dyn Write, set: &Set, table: &Table) -> io::Result<()> {
    let columns = all_columns(set, table);
    set.samples.iter().enumerate().try_for_each(|(row, sample)| {
        write!(out, "{}", sample.page.map_or(-1, |page| page as i64))?;
        values(table, row, &columns).try_for_each(|(at, value)| write!(out, " {}:{value}", at + 1))?;
        writeln!(out)
    })
}

/// With just the decimals that it takes to read back the same.
pub(super) fn exact(value: f32) -> Cell {
    Cell::number(value.into(), value.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len()))
}

fn all_columns(set: &Set, table: &Table) -> Vec<usize> {
    table.known_columns(&(0..set.samples.len()).collect::<Vec<_>>())
}

/// A row's values that are not zero, each with its place among `columns`.
fn values(table: &Table, row: usize, columns: &[usize]) -> impl Iterator<Item = (usize, f32)> {
    table
        .row(row)
        .iter()
        .filter_map(|&(column, value)| Some((columns.binary_search(&(column as usize)).ok()?, value)))
}
