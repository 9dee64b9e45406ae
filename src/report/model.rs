//! What `model evaluate`, `model features` and `model show` put before a person.

use std::fmt::Write;

use crate::detect::ScriptTree;
use crate::detect::evaluate::{Feature, Trial};
use crate::detect::train::Vector;
use crate::learn::Node;
use crate::render::{Bars, Cell, Chart, Html, Page, Plot, Table, escape};

const TOP_BY_CHI_SQUARED: usize = 40;
const ENDS_BY_SPEARMAN: usize = 20;
/// A curve needs no more points than a plot has room for.
const CURVE_POINTS: usize = 300;

/// A result in every form that it can take.
pub struct Shown {
    pub text: String,
    pub page: Page,
    /// The main plot, as SVG.
    pub plot: String,
}

fn vector_name(vector: Vector) -> &'static str {
    if vector == Vector::Apis { "API bits" } else { "full" }
}

fn trial_table(trial: &Trial) -> Table {
    let mut table =
        Table::new(["classifier", "vector", "TP", "FP", "FN", "TN", "precision", "recall", "F1", "accuracy"]);
    let mut results: Vec<_> = trial.results.iter().collect();
    results
        .sort_by_key(|result| trial.results.iter().position(|first| first.classifier == result.classifier));
    for result in results {
        let counts = [(1, 1), (0, 1), (1, 0), (0, 0)]
            .map(|(truth, predicted)| result.confusion.count(truth, predicted).into());
        let shares = [result.precision, result.recall, result.f1, result.accuracy].map(Cell::percent);
        table.push(
            [result.classifier.into(), vector_name(result.vector).into()]
                .into_iter()
                .chain(counts)
                .chain(shares),
        );
    }
    table
}

fn curves(trial: &Trial, vector: Vector) -> Chart {
    let chart = Chart::new(
        &format!("Precision and recall: {}, {} vector", trial.name, vector_name(vector)),
        "recall",
        "precision",
    );
    trial.results.iter().filter(|result| result.vector == vector).fold(
        chart.spanning([(0.0, 0.0), (1.0, 1.0)]),
        |chart, result| {
            let step = result.curve.len().div_ceil(CURVE_POINTS).max(1);
            chart.line(
                result.classifier,
                result.curve.iter().step_by(step).chain(result.curve.last()).copied(),
            )
        },
    )
}

/// The main plot is that of the folds.
pub fn evaluation(trials: &[Trial]) -> Shown {
    const KEY: &str = "Each script counts once. TP: trackers found; FP: harmless scripts flagged; FN: trackers missed; TN: harmless scripts passed.";
    let mut text = String::new();
    let mut page = Page::new("Classifiers compared").subtitle(KEY);
    for trial in trials {
        let table = trial_table(trial);
        text += &format!("On the {}\n{}\n\n", trial.name, table.text().trim_end());
        let plots = [Vector::Apis, Vector::Full].map(|vector| curves(trial, vector).html());
        page = page.section(&format!("On the {}", trial.name), table.html() + Html::columns(plots));
    }
    let plot = trials.get(1).map(|trial| curves(trial, Vector::Full).svg()).unwrap_or_default();
    Shown { text: text + KEY + "\n", page, plot }
}

/// `features` has the highest χ² first.
pub fn features(features: &[Feature]) -> Shown {
    let table = |features: &[&Feature]| {
        let mut table = Table::new(["feature", "scripts", "chi_squared", "spearman"]);
        for feature in features {
            table.push([
                Cell::code(&feature.name),
                feature.scripts.into(),
                Cell::number(feature.chi_squared, 1),
                Cell::number(feature.spearman, 3),
            ]);
        }
        table
    };
    let mut ends: Vec<_> = features.iter().collect();
    let top = table(&ends[..ends.len().min(TOP_BY_CHI_SQUARED)]);
    ends.sort_by(|a, b| b.spearman.total_cmp(&a.spearman));
    if ends.len() > 2 * ENDS_BY_SPEARMAN {
        ends.drain(ENDS_BY_SPEARMAN..ends.len() - ENDS_BY_SPEARMAN);
    }
    let bars = Bars::new("Spearman's correlation with being a tracker")
        .bars(ends.iter().map(|feature| (&feature.name, feature.spearman)));
    let titles = [
        format!("Top {TOP_BY_CHI_SQUARED} by χ²"),
        format!("Top and bottom {ENDS_BY_SPEARMAN} by Spearman's correlation"),
    ];
    Shown {
        text: format!(
            "{}\n{}\n\n{}\n{}\n",
            titles[0],
            top.text().trim_end(),
            titles[1],
            table(&ends).text().trim_end()
        ),
        page: Page::new("Signs of a tracker")
            .section(&titles[0], top.html())
            .section(&titles[1], bars.html()),
        plot: bars.svg(),
    }
}

/// A node of a tree, in the order of reading.
struct Line {
    depth: usize,
    /// The line of its parent.
    parent: Option<usize>,
    /// `yes: reads cookies?`
    words: String,
    /// The probability of a tracker, in a leaf.
    leaf: Option<f32>,
}

struct Outline(Vec<Line>);

impl Outline {
    fn add(&mut self, tree: &ScriptTree, at: usize, parent: Option<usize>, answer: &str) {
        let Node { value, weight, split } = tree.tree.nodes()[at];
        let words = match split {
            Some(split) => format!("{answer}it {}?", tree.words(split.column)),
            None => {
                let share = 100.0 * weight / tree.tree.nodes()[0].weight.max(f32::MIN_POSITIVE);
                format!(
                    "{answer}{} ({value:.2}; {share:.1}% of the training data)",
                    if value >= 0.5 { "tracker" } else { "harmless" }
                )
            }
        };
        let (line, depth) = (self.0.len(), parent.map_or(0, |parent| self.0[parent].depth + 1));
        self.0.push(Line { depth, parent, words, leaf: split.is_none().then_some(value) });
        if let Some(split) = split {
            self.add(tree, split.high, Some(line), "yes: ");
            self.add(tree, split.low, Some(line), "no: ");
        }
    }
}

impl Plot for Outline {
    fn title(&self) -> &str {
        "The script tree"
    }

    fn svg(&self) -> String {
        const STEP: usize = 22;
        let centre = |line: usize| (self.0[line].depth * STEP + 10, line * STEP + 12);
        let (mut edges, mut nodes) = (String::new(), String::new());
        for (at, line) in self.0.iter().enumerate() {
            let (x, y) = centre(at);
            if let Some((from_x, from_y)) = line.parent.map(centre) {
                _ = write!(edges, "M{from_x} {from_y}V{y}H{x}");
            }
            let fill = line.leaf.map_or("#888", |value| if value >= 0.5 { "#d55e00" } else { "#0072b2" });
            _ = write!(
                nodes,
                r#"<circle cx="{x}" cy="{y}" r="5" fill="{fill}"/><text x="{}" y="{}">{}</text>"#,
                x + 11,
                y + 4,
                escape(&line.words)
            );
        }
        let width =
            self.0.iter().map(|line| line.depth * STEP + line.words.len() * 7 + 30).max().unwrap_or(0);
        let height = self.0.len() * STEP + 4;
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="13" fill="currentColor"><title>{}</title><path d="{edges}" fill="none" stroke="#888"/>{nodes}</svg>"##,
            self.title()
        )
    }
}

/// A script tree, and the columns that weigh most in the request model, if that is in use.
pub fn tree(tree: &ScriptTree, influence: &[(&str, f64)]) -> Shown {
    let mut outline = Outline(Vec::new());
    outline.add(tree, 0, None, "");
    let mut text: String =
        outline.0.iter().map(|line| format!("{}{}\n", "| ".repeat(line.depth), line.words)).collect();
    let mut page = Page::new("The model").section("Scripts", outline.html());
    if !influence.is_empty() {
        let mut table = Table::new(["column", "influence"]);
        influence
            .iter()
            .take(TOP_BY_CHI_SQUARED / 2)
            .for_each(|&(name, share)| _ = table.push([Cell::code(name), Cell::percent(share)]));
        text += &format!("\nWhat weighs most in the request model\n{}\n", table.text().trim_end());
        page = page.section("What weighs most in the request model", table.html());
    }
    Shown { text: crate::render::terminal_text(&text).into(), page, plot: outline.svg() }
}
