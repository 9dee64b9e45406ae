//! One table, three outputs: terminal text, CSV and HTML.

mod cell;

use std::io::{self, Write};

use askama::Template;
use comfy_table::{CellAlignment, presets};

pub use self::cell::Cell;
use super::text::shortened;
use super::{Html, counted, terminal_line, thousands};

/// Rows that a page shows until the reader asks for more.
const FIRST_PAGE_ROWS: usize = 50;
/// A table with no more rows than this needs no search box.
const GLANCE_ROWS: usize = 10;
/// A terminal pads every row to the longest cell, so cells are cut there.
const TERMINAL_CELL_CHARS: usize = 120;

/// Rows under named columns.
#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Row>,
}

#[derive(Clone, Debug)]
struct Row {
    cells: Vec<Cell>,
    detail: Html,
}

#[derive(Template)]
#[template(path = "table/table.html")]
struct Markup<'a> {
    /// Each column's heading, and whether it holds numbers.
    headings: Vec<(Html, bool)>,
    first: &'a [Row],
    waiting: &'a [Row],
    has_details: bool,
    /// What stands beside the search box, if there is one.
    count: Option<String>,
}

impl Table {
    /// Columns are named as CSV has them: `in_degree` is shown to people as "In degree".
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row, which must have a cell for each column.
    pub fn push(&mut self, cells: impl IntoIterator<Item = Cell>) -> &mut Self {
        let cells: Vec<_> = cells.into_iter().collect();
        assert_eq!(cells.len(), self.columns.len(), "cells for the columns {:?}", self.columns);
        self.rows.push(Row { cells, detail: Html::default() });
        self
    }

    /// Gives the last row more to show when it is opened. Only HTML has it, and searches it too.
    pub fn detail(&mut self, detail: Html) {
        if let Some(row) = self.rows.last_mut() {
            row.detail = detail;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Aligned lines for a terminal, each ending in a line break.
    pub fn text(&self) -> String {
        let safe = |text: &str| terminal_line(&shortened(text, TERMINAL_CELL_CHARS)).into_owned();
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(self.headings().map(|(heading, _)| safe(&heading)));
        table.add_rows(self.rows.iter().map(|row| row.cells.iter().map(|cell| safe(&cell.shown()))));
        for (column, (_, numeric)) in table.column_iter_mut().zip(self.headings()) {
            column.set_padding((0, 2));
            column.set_cell_alignment(if numeric { CellAlignment::Right } else { CellAlignment::Left });
        }
        table.trim_fmt() + "\n"
    }

    pub fn csv(&self) -> String {
        let mut bytes = Vec::new();
        write_csv(&mut bytes, &self.columns, self.rows.iter().map(|row| &row.cells))
            .expect("rows are of one length, and memory takes any write");
        String::from_utf8(bytes).expect("cells are text")
    }

    /// A table that a [`super::Page`] lets the reader search and sort.
    pub fn html(&self) -> Html {
        if self.rows.is_empty() {
            return Html::note("None.");
        }
        let (first, waiting) = self.rows.split_at(self.rows.len().min(FIRST_PAGE_ROWS));
        let part = if waiting.is_empty() { String::new() } else { thousands(first.len()) + " of " };
        let markup = Markup {
            headings: self.headings().map(|(heading, numeric)| (heading.into(), numeric)).collect(),
            first,
            waiting,
            has_details: self.rows.iter().any(|row| !row.detail.is_empty()),
            count: (self.rows.len() > GLANCE_ROWS).then(|| part + &counted(self.rows.len(), "row")),
        };
        Html::trusted(markup.to_string())
    }

    /// Each column's name for people, and whether it holds numbers.
    fn headings(&self) -> impl Iterator<Item = (String, bool)> {
        self.columns.iter().enumerate().map(|(index, name)| {
            let mut heading = if name == "url" { "URL".to_owned() } else { name.replace('_', " ") };
            if let Some(initial) = heading.get_mut(..1) {
                initial.make_ascii_uppercase();
            }
            (heading, self.rows.iter().any(|row| row.cells[index].value().is_some()))
        })
    }
}

/// Writes rows as they come, for CSV too large to hold in a [`Table`]. Text that a spreadsheet would
/// run as a formula gets an apostrophe in front.
pub fn write_csv(
    mut out: impl Write,
    columns: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl AsRef<[Cell]>>,
) -> io::Result<()> {
    let header: Vec<Cell> = columns.iter().map(|name| name.as_ref().into()).collect();
    append_csv(&mut out, [header])?;
    append_csv(out, rows)
}

/// More rows for what [`write_csv`] began.
pub fn append_csv(out: impl Write, rows: impl IntoIterator<Item = impl AsRef<[Cell]>>) -> io::Result<()> {
    // Unwrapped, so that a caller can tell a closed pipe from other failures.
    let unwrap = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        for cell in row.as_ref() {
            writer.write_field(cell.csv().as_bytes()).map_err(unwrap)?;
        }
        writer.write_record(None::<&[u8]>).map_err(unwrap)?;
    }
    writer.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hostile() -> Table {
        let mut table = Table::new(["url", "in_degree", "tracker", "share"]);
        table.push(["=1+1,<b>\x1b".into(), (-1200).into(), true.into(), Cell::percent(0.125)]);
        table.push([Cell::code("a"), 7.into(), false.into(), Cell::percent(f64::NAN)]);
        table
    }

    #[test]
    fn csv_has_plain_numbers_and_no_formula() {
        let expected = "url,in_degree,tracker,share\n\"'=1+1,<b>\\u{1b}\",-1200,true,0.1250\na,7,false,\n";
        assert_eq!(hostile().csv(), expected);
    }

    #[test]
    fn terminal_text_is_aligned_and_has_no_escape_code() {
        let expected = [
            r"URL             In degree  Tracker  Share",
            r"=1+1,<b>\u{1b}     -1,200  yes      12.5%",
            r"a                       7  no",
        ];
        assert_eq!(hostile().text().lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn html_has_no_markup_from_a_cell() {
        assert!(hostile().html().to_string().contains("<td>=1+1,&#60;b&#62;"));
    }
}
