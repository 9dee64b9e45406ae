//! CUMUL's curves, a line for each load: those of one page lie together if it can be recognised.

use std::io::{self, Write};

use super::export::exact;
use crate::render::{Cell, Chart, Html, Page, Plot, counted, write_csv};
use crate::traffic::features::{Cumul, curve};
use crate::traffic::{Sample, Set};

/// As many pages as a chart has colours.
const OVERLAID_PAGES: usize = 6;
const DRAWN_LOADS: usize = 20;

/// The first pages in one chart.
pub fn fingerprint_chart(set: &Set, cumul: Cumul) -> Chart {
    let groups = groups(set);
    let title = match groups.len() > OVERLAID_PAGES {
        true => format!("The first {OVERLAID_PAGES} of {}", counted(groups.len(), "page")),
        false => "Fingerprints".into(),
    };
    let loads = groups.iter().take(OVERLAID_PAGES).flat_map(|loads| loads.iter().take(DRAWN_LOADS));
    chart(&title, loads.map(|load| (set.label(load), load)), cumul)
}

/// That chart, and one for each page.
pub fn fingerprint_page(set: &Set, cumul: Cumul) -> String {
    let of_page = |loads: &[Sample]| {
        let title = format!("{}: {}", set.label(&loads[0]), counted(loads.len(), "load"));
        chart(&title, loads.iter().take(DRAWN_LOADS).map(|load| ("", load)), cumul).html()
    };
    let note = format!(
        "A line is one load, and the first {DRAWN_LOADS} of each page are drawn. Lines that lie together, and apart from other pages', give a page away."
    );
    Page::new("Fingerprints")
        .subtitle(format!("{} of {}", counted(set.samples.len(), "trace"), counted(set.pages.len(), "page")))
        .lead(Html::paragraph(note) + fingerprint_chart(set, cumul).html())
        .section("Each page", Html::columns(groups(set).into_iter().map(of_page)))
        .render()
}

/// A row for each load, with its curve in bytes.
pub fn write_curves(out: &mut dyn Write, set: &Set, cumul: Cumul) -> io::Result<()> {
    let columns: Vec<_> = ["file".into(), "page".into()]
        .into_iter()
        .chain((1..=cumul.points).map(|at| format!("c{at}")))
        .collect();
    let row = |sample: &Sample| -> Vec<Cell> {
        let values = curve(&sample.trace.packets, cumul).into_iter().map(|value| exact(value as f32));
        [sample.file.to_string_lossy().into(), set.label(sample).into()].into_iter().chain(values).collect()
    };
    write_csv(out, &columns, set.samples.iter().map(row))
}

fn groups(set: &Set) -> Vec<&[Sample]> {
    set.samples.chunk_by(|a, b| a.page == b.page).collect()
}

fn chart<'a>(title: &str, loads: impl Iterator<Item = (&'a str, &'a Sample)>, cumul: Cumul) -> Chart {
    let chart = Chart::new(title, "% of the load", "kB in, less kB out");
    loads.fold(chart, |chart, (name, load)| {
        let heights = std::iter::once(0.0).chain(curve(&load.trace.packets, cumul));
        chart.line(
            name,
            heights.enumerate().map(|(at, bytes)| (100.0 * at as f64 / f64::from(cumul.points), bytes / 1e3)),
        )
    })
}
