//! The parts of a report that show how a target fares as the background grows.

use super::{Document, Section, percent, table};
use crate::render::{Cell, Chart, Plot, Point, thousands};
use crate::traffic::experiments::{Against, FalseAlarms, Mean, Target};

/// The steps of the share of `values` that are at least x.
pub fn reaching(values: impl Iterator<Item = f64>) -> Vec<(f64, f64)> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let (mut left, mut points) = (values.len(), vec![(0.0, 1.0)]);
    for tied in values.chunk_by(|a, b| a == b) {
        points.extend([left, left - tied.len()].map(|count| (tied[0], count as f64 / values.len() as f64)));
        left -= tied.len();
    }
    points
}

type Measure = (&'static str, fn(&Target) -> f64, fn(&Against) -> Mean);
const MEASURES: [Measure; 2] = [
    ("Precision", |target| target.precision, |all| all.precision),
    ("Recall", |target| target.recall, |all| all.recall),
];

pub fn growing(document: &mut Document, all: &[Against], by_site: bool) {
    let kind = if by_site { "site" } else { "page" };
    let series: Vec<_> = all.chunk_by(|a, b| a.filtered == b.filtered).collect();
    let series_name = |series: &[Against]| if series[0].filtered { "Filtered" } else { "Unfiltered" };
    let largest = &series[0][series[0].len() - 1];
    let mut means = Vec::new();
    for (measure, _, mean) in MEASURES {
        let label = format!(
            "mean {} of a {kind} against {} others",
            measure.to_lowercase(),
            thousands(largest.background)
        );
        document.figures.push((percent(mean(largest).mean), label));
        let mut chart = Chart::new(
            &format!("{measure}: the mean {kind}, with its 95% interval"),
            "Background traces",
            measure,
        );
        for series in &series {
            let point = |against: &Against| {
                let Mean { mean, margin } = mean(against);
                let interval =
                    margin.is_finite().then(|| ((mean - margin).max(0.0), (mean + margin).min(1.0)));
                Point { x: against.background as f64, y: mean, interval }
            };
            chart = chart.line(series_name(series), series.iter().map(point).map(|point| (point.x, point.y)));
            chart = chart.points(series_name(series), series.iter().map(point));
        }
        means.push(chart.spanning([(0.0, 0.0), (0.0, 1.0)]).html());
    }

    let rows = all.iter().map(|against| {
        let Against { background, filtered, precision, recall, ref targets } = *against;
        let sum = |count: fn(&Target) -> usize| targets.iter().map(count).sum::<usize>().into();
        let shares = [precision.mean, precision.margin, recall.mean, recall.margin].map(Cell::percent);
        let counts = [
            sum(|one| one.tp),
            sum(|one| one.miss),
            sum(|one| one.fp),
            sum(|one| one.never_predicted.into()),
        ];
        [background.into(), filtered.into()].into_iter().chain(shares).chain(counts).collect()
    });
    let columns = [
        "background",
        "filtered",
        "precision",
        "precision_margin",
        "recall",
        "recall_margin",
        "found",
        "missed",
        "false_alarms",
        "never_predicted",
    ];
    document.sections.push(Section::new("By size of the background", table(columns, rows)).plots(means));

    for series in series {
        let charts = MEASURES.map(|(measure, value, _)| {
            let chart = Chart::new(
                &format!("{measure}, by size of the background"),
                measure,
                &format!("Share of {kind}s that reach it"),
            );
            let add = |chart: Chart, one: &Against| {
                chart.line(&thousands(one.background), reaching(one.targets.iter().map(value)))
            };
            series.iter().fold(chart.spanning([(0.0, 0.0), (1.0, 1.0)]), add).html()
        });
        let rows = series.iter().flat_map(|against| {
            against.targets.iter().map(|target| {
                let counts = [against.background, target.tp, target.miss, target.fp].map(Cell::from);
                let shares =
                    [target.precision, target.recall, target.precision_at_base_rate].map(Cell::percent);
                [(&target.name).into()].into_iter().chain(counts).chain(shares).collect()
            })
        });
        let columns = [
            kind,
            "background",
            "found",
            "missed",
            "false_alarms",
            "precision",
            "recall",
            "precision_at_base_rate",
        ];
        let title = format!("Each {kind}, {}", series_name(series).to_lowercase());
        document.sections.push(Section::new(title, table(columns, rows)).plots(charts).long());
    }
}

pub fn false_alarms(document: &mut Document, FalseAlarms { trained_on, backgrounds, pages }: &FalseAlarms) {
    let mut chart = Chart::new(
        "False alarms, by size of the background",
        "False alarms",
        "Share of pages with as many or more",
    );
    let mut sizes = Vec::new();
    for (at, &size) in backgrounds.iter().enumerate() {
        let counts = pages.iter().map(|(_, alarms)| alarms[at]);
        chart = chart.line(&thousands(size), reaching(counts.clone().map(|count| count as f64)));
        let clean = counts.clone().filter(|&count| count == 0).count() as f64 / pages.len() as f64;
        let mean = counts.clone().sum::<usize>() as f64 / pages.len() as f64;
        sizes.push(vec![size.into(), Cell::percent(clean), Cell::number(mean, 1), counts.max().into()]);
        let label = format!(
            "of pages have no false alarm in {}, having learnt from {}",
            thousands(size),
            thousands(trained_on)
        );
        document.figures = vec![(percent(clean), label)];
    }
    let summary = table(["background", "pages_with_none", "mean_false_alarms", "most_false_alarms"], sizes);
    document.sections.push(Section::new("By size of the background", summary).plots([chart.html()]));
    let columns = std::iter::once("page".into()).chain(backgrounds.iter().map(|size| format!("in_{size}")));
    let rows = pages
        .iter()
        .map(|(name, alarms)| [name.into()].into_iter().chain(alarms.iter().map(|&n| n.into())).collect());
    document.sections.push(Section::new("Each page's best fold", table(columns, rows)).long());
}

#[cfg(test)]
mod tests {
    #[test]
    fn curve_steps_down_at_each_value() {
        let steps = [(0.0, 1.0), (0.5, 1.0), (0.5, 0.25), (1.0, 0.25), (1.0, 0.0)];
        assert_eq!(super::reaching([1.0, 0.5, 0.5, 0.5].into_iter()), steps);
    }
}
