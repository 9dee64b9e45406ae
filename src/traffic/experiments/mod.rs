//! The questions that can be put to a labelled set, and their answers.

mod background;
mod select;
mod sweeps;
mod websites;
mod world;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use self::background::{Against, FalseAlarms, Target};
pub use self::select::{Ranking, SelectOptions, Selected, select};
pub use self::websites::Variant;
pub use self::world::{Difference, OpenWorld, World, difference};
use super::features::{Cumul, Features, Table};
use super::learner::{Scored, Split, Task};
use super::{Classifier, Learner, Machine, Progress, Scenario, Set, Tuning};
use crate::render::thousands;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Experiment {
    /// Which of the monitored pages is it?
    Closed,
    /// Which of them, or none?
    Open,
    /// Each page alone against ever more background
    OnePage,
    /// Each page's false alarms, when the background grows only in testing
    FixedBackground,
    /// Which site is it, from its index page or from others?
    Websites,
    /// Each site alone against ever more background
    OneSite,
    /// The closed world, with CUMUL's curve read at 10 to 200 places
    Points,
    /// The time that one page against the background takes, on one thread and on all
    Cost,
}

#[derive(Clone, Debug, clap::Args)]
#[group(id = "experiment-options")]
pub struct Options {
    /// [default: open if there are background traces, and else closed]
    #[arg(long, value_enum)]
    pub experiment: Option<Experiment>,
    /// [default: profile for closed, open and websites; else, or with --points or --by-packet, cumul]
    #[arg(long, value_enum, ignore_case = true)]
    pub features: Option<Features>,
    /// Hide what this observer would not see; also by its number
    #[arg(long, value_enum, ignore_case = true)]
    pub scenario: Option<Scenario>,
    /// Sizes of the background to try [default: 1000,5000,9000,20000,50000 and all]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    pub backgrounds: Vec<u32>,
    /// Background traces that fixed-background trains on; a third of all at most
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..))]
    pub train_background: u32,
    /// The share of all loads that are monitored ones, for the precision to expect in the wild
    #[arg(long, value_name = "SHARE", default_value_t = 0.001, value_parser = share)]
    pub base_rate: f64,
    #[command(flatten)]
    pub cumul: Cumul,
    #[command(flatten)]
    pub learner: Learner,
    #[command(flatten)]
    pub machine: Machine,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&share| 0.0 < share && share < 1.0).ok_or("expected a number between 0 and 1")
}

/// How many answers were right.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Score {
    pub accuracy: f64,
    pub right: usize,
    /// How many were scored. A trace counts once for each classifier that labelled it.
    pub traces: usize,
}

impl Score {
    fn new(right: usize, traces: usize) -> Self {
        Self { accuracy: right as f64 / traces as f64, right, traces }
    }

    fn of(scored: &Scored) -> Self {
        Self::new(scored.right(), scored.pairs.len())
    }

    fn pooled(scores: impl IntoIterator<Item = Self>) -> Self {
        scores
            .into_iter()
            .fold(Self::new(0, 0), |all, one| Self::new(all.right + one.right, all.traces + one.traces))
    }
}

/// What went into an experiment.
#[derive(Debug, Serialize)]
pub struct Input {
    pub monitored_pages: usize,
    pub monitored_traces: usize,
    pub background_traces: usize,
    pub outliers_removed: usize,
    pub skipped: Vec<Skipped>,
    pub folds: u16,
    pub seed: u64,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Skipped {
    pub file: String,
    pub reason: String,
}

impl Input {
    fn of(set: &Set, learner: &Learner) -> Self {
        let (background, mut notes) = (set.rows_of(None), set.notes.clone());
        let lone = (0..set.pages.len()).filter(|&page| set.rows_of(Some(page)).len() == 1).count();
        if lone > 0 {
            notes.push(format!(
                "Pages with only one load, which cannot be both learnt and tested: {}.",
                thousands(lone)
            ));
        }
        let skipped = set
            .skipped
            .iter()
            .map(|(file, why)| Skipped { file: file.display().to_string(), reason: why.clone() });
        Self {
            monitored_pages: set.pages.len(),
            monitored_traces: background.start,
            background_traces: background.len(),
            outliers_removed: set.outliers_removed,
            skipped: skipped.collect(),
            folds: learner.folds,
            seed: learner.seed,
            notes,
        }
    }

    fn note_unavailable(&mut self, table: &Table) {
        let levels = table.unavailable.join(" and ");
        let note = format!(
            "Levels of the catalogue that are unavailable where their fields are not seen: {levels}."
        );
        if !levels.is_empty() && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Evaluation {
    pub experiment: Experiment,
    #[serde(flatten)]
    pub score: Score,
    pub features: Features,
    /// Of CUMUL's curve.
    #[serde(skip)]
    pub points: u16,
    pub classifier: Classifier,
    /// Only the svm has any.
    pub tuning: Option<Tuning>,
    pub scenario: Option<Scenario>,
    pub base_rate: f64,
    #[serde(flatten)]
    pub input: Input,
    /// The same pages in another set, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Difference>,
    #[serde(flatten)]
    pub findings: Findings,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Findings {
    Backgrounds(Vec<Against>),
    FalseAlarms(FalseAlarms),
    Websites(Vec<Variant>),
    Points(Vec<sweeps::AtPoints>),
    Cost(Vec<sweeps::Timing>),
    #[serde(untagged)]
    World(World),
}

/// What every experiment works with.
struct Lab<'a> {
    set: &'a Set,
    table: Table,
    options: &'a Options,
    classifier: Classifier,
    progress: &'a dyn Progress,
}

impl Lab<'_> {
    fn validate(&self, task: &Task, splits: &[Split]) -> Result<Scored> {
        self.options.learner.validate(
            (self.classifier, self.options.machine),
            (&self.table, task),
            splits,
            self.progress,
        )
    }
}

/// A class for each page, and a last one for the background if `open`; and the rows that they cover.
fn page_task(set: &Set, open: bool) -> Result<(Task, Vec<usize>)> {
    let pages = set.pages.len();
    ensure!(
        pages + usize::from(open) >= 2,
        "telling pages apart takes two or more, and these traces are of {}\n\
         hint: name files PAGE-INSTANCE, or give each page a folder; --labels says which",
        set.pages.first().map_or("no monitored page".into(), |page| format!("{:?} alone", page.name))
    );
    let monitored = set.rows_of(None).start;
    ensure!(
        monitored > pages,
        "each page has one load, so none can be both learnt and tested\nhint: see --labels"
    );
    let classes = set.samples.iter().map(|sample| sample.page.unwrap_or(pages)).collect();
    let rows = (0..if open { set.samples.len() } else { monitored }).collect();
    Ok((Task { classes, class_count: pages + usize::from(open) }, rows))
}

pub fn evaluate(set: &Set, options: &Options, progress: &dyn Progress) -> Result<Evaluation> {
    use Experiment::*;
    let Options { scenario, cumul, base_rate, ref learner, .. } = *options;
    let mut input = Input::of(set, learner);
    let experiment = options.experiment.unwrap_or(if input.background_traces > 0 { Open } else { Closed });
    let is_closed = matches!(experiment, Closed | Websites | Points);
    ensure!(
        is_closed || input.background_traces > 0,
        "this experiment needs background traces: files named by a bare number, or a folder named background"
    );
    ensure!(
        !set.pages.is_empty(),
        "every trace is background\nhint: name files PAGE-INSTANCE, or give each page a folder"
    );
    let suits_profile = matches!(experiment, Closed | Open | Websites) && cumul == Cumul::default();
    let usual = if suits_profile { Features::Profile } else { Features::Cumul };
    let features = options.features.unwrap_or(usual);
    ensure!(
        experiment != Points || features == Features::Cumul,
        "only the features of cumul have points to vary"
    );

    let rows = if is_closed { input.monitored_traces } else { set.samples.len() };
    let classifier = options.machine.classifier(features, rows - rows / usize::from(learner.folds));
    let lab = Lab { set, table: Table::of(set, scenario, features, cumul)?, options, classifier, progress };
    input.note_unavailable(&lab.table);
    let (score, findings) = match experiment {
        Closed | Open => world::run(&lab, experiment == Open)?,
        OnePage | OneSite => background::growing(&lab, experiment == OneSite)?,
        FixedBackground => {
            input.folds = background::FIXED_FOLDS as u16;
            background::fixed(&lab)?
        }
        Websites => websites::run(&lab)?,
        Points => sweeps::points(&lab)?,
        Cost => sweeps::cost(&lab)?,
    };
    let tuning = (classifier == Classifier::Svm).then(|| options.machine.tuning());
    Ok(Evaluation {
        experiment,
        score,
        features,
        points: cumul.points,
        classifier,
        tuning,
        scenario,
        base_rate,
        input,
        against: None,
        findings,
    })
}

/// The precision where only `base_rate` of all loads are the ones looked for.
fn precision_at(base_rate: f64, true_rate: f64, false_rate: f64) -> f64 {
    base_rate * true_rate / (base_rate * true_rate + (1.0 - base_rate) * false_rate)
}

/// A mean, and half the width of its 95% interval by Student's t; NaN for fewer than two values.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Mean {
    pub mean: f64,
    pub margin: f64,
}

impl Mean {
    fn of(values: &[f64]) -> Self {
        use statrs::distribution::{ContinuousCDF, StudentsT};
        use statrs::statistics::Statistics;
        let count = values.len() as f64;
        let t = StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
        Self { mean: values.mean(), margin: t * values.std_dev() / count.sqrt() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interval_and_precision_at_a_base_rate_are_the_textbook_ones() {
        let Mean { mean, margin } = Mean::of(&[1.0, 2.0, 3.0]);
        assert!(mean == 2.0 && (margin - 4.3027 / 3f64.sqrt()).abs() < 1e-3);
        assert!((precision_at(0.01, 0.99, 0.01) - 0.5).abs() < 1e-9);
    }
}
