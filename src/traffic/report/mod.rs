//! Writes results as terminal text, CSV, JSON or a page; and features and traces for other tools.

mod backgrounds;
mod evaluation;
mod export;
mod fingerprints;
mod selection;

use std::io::{self, Write};

use clap::ValueEnum;

pub use self::evaluation::write_evaluation;
pub use self::export::{write_features, write_libsvm};
pub use self::fingerprints::{fingerprint_chart, fingerprint_page, write_curves};
pub use self::selection::write_selection;
use super::experiments::Input;
use crate::render::{Cell, Figure, Format, Html, Page, Table, counted, terminal_line, thousands, write_json};

const LOWER_BOUND: &str = "This is a lower bound on what the traffic gives away: stronger classifiers exist.";

/// What a report says, in a form that suits every format.
struct Document {
    title: &'static str,
    method: String,
    /// Headline numbers, and what each is.
    figures: Vec<(String, String)>,
    /// The first one's table is what CSV holds.
    sections: Vec<Section>,
}

struct Section {
    title: String,
    table: Table,
    /// What a page shows above the table.
    plots: Html,
    /// A terminal has no room for it.
    is_long: bool,
}

impl Section {
    fn new(title: impl Into<String>, table: Table) -> Self {
        Self { title: title.into(), table, plots: Html::default(), is_long: false }
    }

    fn plots(self, plots: impl IntoIterator<Item = Html>) -> Self {
        Self { plots: Html::columns(plots), ..self }
    }

    fn long(self) -> Self {
        Self { is_long: true, ..self }
    }
}

impl Document {
    fn write(
        self,
        out: &mut dyn Write,
        format: Format,
        input: &Input,
        json: &impl serde::Serialize,
    ) -> io::Result<()> {
        let mut data = format!(
            "{} of {}",
            counted(input.monitored_traces, "trace"),
            counted(input.monitored_pages, "page")
        );
        if input.background_traces > 0 {
            data += &format!(" and {} of the background", thousands(input.background_traces));
        }
        let subtitle = format!("{data}; {}; {} folds, seed {}", self.method, input.folds, input.seed);
        let skipped = (!input.skipped.is_empty())
            .then(|| format!("Skipped: {}.", counted(input.skipped.len(), "file")));
        let notes = input.notes.iter().cloned().chain(skipped).chain([LOWER_BOUND.into()]);
        match format {
            Format::Json => write_json(out, json),
            Format::Csv => out.write_all(self.sections[0].table.csv().as_bytes()),
            Format::Table => {
                writeln!(out, "{}: {subtitle}\n", self.title)?;
                self.figures.iter().try_for_each(|(value, label)| writeln!(out, "{value:>7}  {label}"))?;
                for section in self.sections.iter().filter(|section| !section.is_long) {
                    write!(out, "\n{}\n{}", section.title, section.table.text())?;
                }
                writeln!(out)?;
                notes.into_iter().try_for_each(|note| writeln!(out, "{}", terminal_line(&note)))
            }
            Format::Html => {
                let figures =
                    Html::figures(self.figures.iter().map(|(value, label)| Figure::new(value, label)));
                let mut page = Page::new(self.title).subtitle(subtitle).lead(figures + Html::list(notes));
                for Section { title, table, plots, .. } in self.sections {
                    page = page.section(&title, plots + table.html());
                }
                if !input.skipped.is_empty() {
                    let rows =
                        input.skipped.iter().map(|one| vec![Cell::code(&one.file), (&one.reason).into()]);
                    page = page.section("Skipped files", table(["file", "reason"], rows).html());
                }
                out.write_all(page.render().as_bytes())
            }
        }
    }
}

fn table(
    columns: impl IntoIterator<Item = impl Into<String>>,
    rows: impl IntoIterator<Item = Vec<Cell>>,
) -> Table {
    let mut table = Table::new(columns);
    for row in rows {
        table.push(row);
    }
    table
}

fn percent(share: f64) -> String {
    if share.is_finite() { format!("{:.2}%", 100.0 * share) } else { "none".into() }
}

/// As the command line has it.
fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
