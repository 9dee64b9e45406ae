//! The report of `traffic select`.

use std::io::{self, Write};

use super::evaluation::scored;
use super::{Document, Section, name, percent, table};
use crate::render::{Bars, Cell, Format, Plot};
use crate::traffic::experiments::Selected;

/// The categories that a terminal and a plot show.
const LEADING: usize = 15;

pub fn write_selection(out: &mut dyn Write, selected: &Selected, format: Format) -> io::Result<()> {
    let method = match selected.leaks {
        true => "extra-trees, selected once on all traces, which LEAKS the test labels",
        false => "extra-trees, selected without the test traces",
    };
    let mut document = Document {
        title: "Feature selection",
        method: method.into(),
        figures: Vec::new(),
        sections: Vec::new(),
    };
    let (mut scores, mut steps, mut charts, mut rankings) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for ranking in &selected.scenarios {
        let scenario = name(ranking.scenario);
        document
            .figures
            .push((percent(ranking.score.accuracy), format!("right with the selected features: {scenario}")));
        let others = ranking.others.iter().map(|other| (name(other.features), other.score));
        let sets: Vec<_> = std::iter::once(("selected".to_owned(), ranking.score)).chain(others).collect();
        scores.extend(sets.iter().map(|(set, score)| scored([(&scenario).into(), set.into()], *score)));
        let bars = sets.into_iter().map(|(set, score)| (set, 100.0 * score.accuracy));
        charts.push(Bars::new(&format!("{scenario}: % right")).bars(bars).html());
        let counts = [ranking.varying, ranking.important, ranking.selected]
            .map(|count| (count.round() as usize).into());
        let start = [(&scenario).into(), ranking.columns.into()];
        steps.push(start.into_iter().chain(counts).chain([Cell::number(ranking.silhouette, 2)]).collect());

        let categories = ranking.categories.iter();
        let bars =
            categories.clone().take(LEADING).map(|category| (&category.name, 100.0 * category.importance));
        let shown = categories.take(if format == Format::Table { LEADING } else { usize::MAX });
        let rows = (1..)
            .zip(shown)
            .map(|(rank, one)| vec![rank.into(), Cell::code(&one.name), Cell::percent(one.importance)]);
        let section =
            Section::new(format!("Categories: {scenario}"), table(["rank", "category", "importance"], rows));
        rankings.push(section.plots([Bars::new("% of all importance").bars(bars).html()]));
    }
    let scores = table(["scenario", "features", "right", "traces", "accuracy"], scores);
    let steps = table(["scenario", "columns", "varying", "important", "selected", "silhouette"], steps);
    document.sections = vec![
        Section::new("Feature sets", scores).plots(charts),
        Section::new("Columns after each step", steps),
    ];
    document.sections.append(&mut rankings);
    document.write(out, format, &selected.input, selected)
}
