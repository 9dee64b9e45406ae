//! The report of `traffic evaluate`.

use std::io::{self, Write};

use super::{Document, Section, backgrounds, name, percent, table};
use crate::learn::Confusion;
use crate::render::{Cell, Chart, Format, HeatMap, Html, Plot, counted, thousands};
use crate::traffic::Tuning;
use crate::traffic::experiments::{
    Difference, Evaluation, Experiment, Findings, OpenWorld, Score, Variant, World,
};

/// A larger confusion matrix shows only the classes that fare worst.
const DRAWN_CLASSES: usize = 120;
const MIX_UPS: usize = 10;

pub fn write_evaluation(out: &mut dyn Write, evaluation: &Evaluation, format: Format) -> io::Result<()> {
    let tuning = evaluation.tuning.map_or("", |tuning| match tuning {
        Tuning::Nested => ", tuned inside each training part",
        Tuning::BestOfGrid => ", at the grid's best on the test folds, which flatters it",
        Tuning::Fixed => ", at fixed parameters",
    });
    let scenario = evaluation.scenario.map_or_default(|scenario| format!("; scenario {}", name(scenario)));
    let method =
        format!("{} features, {}{tuning}{scenario}", name(evaluation.features), name(evaluation.classifier));
    let title = match evaluation.experiment {
        Experiment::Closed => "Closed world",
        Experiment::Open => "Open world",
        Experiment::OnePage => "One page against the web",
        Experiment::FixedBackground => "False alarms in a growing web",
        Experiment::Websites => "Websites against pages",
        Experiment::OneSite => "One site against the web",
        Experiment::Points => "CUMUL's number of points",
        Experiment::Cost => "The cost of one page",
    };
    let mut document = Document { title, method, figures: Vec::new(), sections: Vec::new() };
    match &evaluation.findings {
        Findings::World(found) => world(&mut document, evaluation, found),
        Findings::Backgrounds(all) => {
            backgrounds::growing(&mut document, all, evaluation.experiment == Experiment::OneSite)
        }
        Findings::FalseAlarms(alarms) => backgrounds::false_alarms(&mut document, alarms),
        Findings::Websites(variants) => websites(&mut document, variants),
        Findings::Points(all) => {
            document.figures.push(accuracy(evaluation.score, &format!("with {} points", evaluation.points)));
            let chart = Chart::new("Accuracy", "Points", "Share right").spanning([(0.0, 0.0), (0.0, 1.0)]);
            let chart = chart.line("", all.iter().map(|at| (at.points.into(), at.score.accuracy)));
            let rows = all.iter().map(|at| scored([at.points.into()], at.score));
            let table = table(["points", "right", "traces", "accuracy"], rows);
            document.sections.push(Section::new("By number of points", table).plots([chart.html()]));
        }
        Findings::Cost(all) => {
            let mut chart = Chart::new("Cross-validating one page", "Background traces", "Seconds")
                .spanning([(0.0, 0.0)]);
            for run in all.chunk_by(|a, b| a.threads == b.threads) {
                let points = run.iter().map(|one| (one.background as f64, one.seconds_per_page));
                let (threads, largest) = (counted(run[0].threads, "thread"), &run[run.len() - 1]);
                chart = chart.line(&threads, points);
                let label =
                    format!("for a page against {} others, on {threads}", thousands(largest.background));
                document.figures.push((format!("{:.2} s", largest.seconds_per_page), label));
            }
            let rows = all.iter().map(|one| {
                vec![one.background.into(), one.threads.into(), Cell::number(one.seconds_per_page, 3)]
            });
            let table = table(["background", "threads", "seconds_per_page"], rows);
            document.sections.push(Section::new("By size of the background", table).plots([chart.html()]));
        }
    }
    document.write(out, format, &evaluation.input, evaluation)
}

fn accuracy(score: Score, of: &str) -> (String, String) {
    (
        percent(score.accuracy),
        format!("right {of}: {} of {}", thousands(score.right), thousands(score.traces)),
    )
}

pub(super) fn scored(start: impl IntoIterator<Item = Cell>, score: Score) -> Vec<Cell> {
    start
        .into_iter()
        .chain([score.right.into(), score.traces.into(), Cell::percent(score.accuracy)])
        .collect()
}

fn world(document: &mut Document, evaluation: &Evaluation, world: &World) {
    let World { classes, confusion, .. } = world;
    document.figures.push(accuracy(evaluation.score, "in all"));
    let names: Vec<_> = classes.iter().map(|class| class.name.clone()).collect();
    let pages = &classes[..evaluation.input.monitored_pages];
    let mut chart =
        Chart::new("How well pages are recognised", "Precision or recall", "Share of pages that reach it")
            .spanning([(0.0, 0.0), (1.0, 1.0)])
            .line("Precision", backgrounds::reaching(pages.iter().map(|page| page.precision.max(0.0))))
            .line("Recall", backgrounds::reaching(pages.iter().map(|page| page.recall)));
    let other_recalls = evaluation.against.as_ref().map(|against| &against.recalls);
    if let Some(recalls) = other_recalls {
        chart = chart.line("Recall in the second set", backgrounds::reaching(recalls.iter().copied()));
    }
    let rows = classes.iter().enumerate().map(|(at, class)| {
        let other = other_recalls.map(|recalls| Cell::from(recalls.get(at).copied().map(Cell::percent)));
        let own = [
            (&class.name).into(),
            class.traces.into(),
            Cell::percent(class.precision),
            Cell::percent(class.recall),
        ];
        own.into_iter().chain(other).collect()
    });
    let columns = ["page", "traces", "precision", "recall"]
        .into_iter()
        .chain(other_recalls.map(|_| "recall_in_second_set"));
    let section =
        Section::new("Pages", table(columns, rows)).plots([confusion_map(&names, confusion), chart.html()]);
    document.sections.push(if classes.len() > 25 { section.long() } else { section });

    match &world.open_world {
        Some(open) => {
            let second = evaluation.against.as_ref().and_then(|against| against.open_world.as_ref());
            open_world(document, open, second, evaluation.base_rate)
        }
        None => document.figures.push((percent(1.0 / classes.len() as f64), "by guessing at random".into())),
    }
    if let Some(Difference { score, change, .. }) = evaluation.against {
        let verdict = match change.mean.abs() > change.margin {
            true if change.mean > 0.0 => "easier to recognise",
            true => "harder to recognise",
            false => "no clear difference",
        };
        let label = match change.margin.is_finite() {
            true => format!(
                "points of a page's recall in the second set, ±{:.1} at 95%: {verdict}",
                100.0 * change.margin
            ),
            false => "points of the page's recall in the second set".into(),
        };
        document
            .figures
            .extend([accuracy(score, "in the second set"), (format!("{:+.1}", 100.0 * change.mean), label)]);
    }

    let pairs = (0..names.len()).flat_map(|truth| (0..names.len()).map(move |said| (truth, said)));
    let mut mixed: Vec<_> =
        pairs.filter(|&(truth, said)| truth != said && confusion.count(truth, said) > 0).collect();
    mixed.sort_by_key(|&(truth, said)| std::cmp::Reverse(confusion.count(truth, said)));
    let row = |&(truth, said): &(usize, usize)| {
        vec![(&names[truth]).into(), (&names[said]).into(), confusion.count(truth, said).into()]
    };
    if !mixed.is_empty() {
        let table = table(["page", "taken_for", "traces"], mixed.iter().take(MIX_UPS).map(row));
        document.sections.push(Section::new("Commonest mix-ups", table));
    }
    let folds = world.fold_accuracies.iter().enumerate().map(|(fold, &accuracy)| {
        let parameters = world
            .parameters
            .get(fold)
            .into_iter()
            .flat_map(|rbf| [Cell::number(rbf.cost, 0), Cell::number(rbf.gamma, 3)]);
        [fold.into(), Cell::percent(accuracy)].into_iter().chain(parameters).collect()
    });
    let columns = &["fold", "accuracy", "cost", "gamma"][..if world.parameters.is_empty() { 2 } else { 4 }];
    document.sections.push(Section::new("Folds", table(columns.iter().copied(), folds)).long());
}

fn open_world(document: &mut Document, open: &OpenWorld, second: Option<&OpenWorld>, base_rate: f64) {
    document.figures.extend([
        (percent(open.two_class.tpr), "of monitored loads are flagged".into()),
        (percent(open.two_class.fpr), "of background loads are flagged".into()),
        (percent(open.recall), "of monitored loads get their own page".into()),
        (
            percent(open.precision_at_base_rate),
            format!("of flags are true, if 1 load in {} is monitored", thousands((1.0 / base_rate).round())),
        ),
    ]);
    let sets = [(open, "")].into_iter().chain(second.map(|second| (second, ", second set")));
    let rows = sets.flat_map(|(open, set)| {
        let &OpenWorld { ok, wrong, miss, fp, tn, .. } = open;
        let ways = [
            ("two-class", ok + wrong, fp, &open.two_class),
            ("multi-class", ok, wrong + fp, &open.multi_class),
        ];
        ways.map(|(way, hits, alarms, rates)| {
            let (way, counts) = (format!("{way}{set}").into(), [hits, miss, alarms, tn].map(Cell::from));
            [way].into_iter().chain(counts).chain([rates.tpr, rates.fpr].map(Cell::percent)).collect()
        })
    });
    let columns =
        ["counted_as", "true_positives", "missed", "false_positives", "true_negatives", "TPR", "FPR"];
    let chart = Chart::new("Flagging monitored loads, from wary to bold", "Recall", "Precision");
    let first = if second.is_some() { "First set" } else { "" };
    let mut chart = chart.spanning([(0.0, 0.0), (1.0, 1.0)]).line(first, open.curve.iter().copied());
    if let Some(second) = second {
        chart = chart.line("Second set", second.curve.iter().copied());
    }
    document.sections.push(Section::new("Counted both ways", table(columns, rows)).plots([chart.html()]));
}

fn websites(document: &mut Document, variants: &[Variant]) {
    let (index, unseen) = (&variants[0], &variants[variants.len() - 1]);
    document
        .figures
        .extend([accuracy(index.score, "by the index page"), accuracy(unseen.score, "by pages never seen")]);
    let rows =
        variants.iter().map(|one| scored([one.design.to_string().into(), one.description.into()], one.score));
    let table = table(["design", "traces_used", "right", "traces", "accuracy"], rows);
    let maps = [(index, "By the index page"), (unseen, "By pages never seen")];
    let maps = maps.map(|(one, title)| Html::heading(title) + confusion_map(&one.sites, &one.confusion));
    document.sections.push(Section::new("Designs", table).plots(maps));
}

/// Each row is shown as shares, so that a large background does not wash out the rest.
fn confusion_map(names: &[String], confusion: &Confusion) -> Html {
    let mut shown: Vec<_> = (0..names.len()).collect();
    shown.sort_by(|&a, &b| confusion.recall(a).total_cmp(&confusion.recall(b)));
    shown.truncate(DRAWN_CLASSES);
    shown.sort_unstable();
    let labels: Vec<_> = shown.iter().map(|&class| names[class].clone()).collect();
    let totals: Vec<usize> =
        shown.iter().map(|&truth| (0..names.len()).map(|said| confusion.count(truth, said)).sum()).collect();
    let title = if shown.len() < names.len() {
        "Confusion of those that fare worst, in % of each row"
    } else {
        "Confusion, in % of each row"
    };
    let share = |row: usize, column: usize| {
        100.0 * confusion.count(shown[row], shown[column]) as f64 / totals[row] as f64
    };
    HeatMap::new(title, ("Loaded", labels.clone()), ("Taken for", labels), share).html()
}
