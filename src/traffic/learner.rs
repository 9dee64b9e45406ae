//! Trains on some traces and labels others. All that is learnt comes from a split's training part.

use anyhow::Result;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::features::{Features, Table};
use crate::learn::{
    Examples, ExtraTrees, Forestry, Impurity, Prediction, RankSvm, Rbf, first_largest, rbf_predictions,
    stratified_folds,
};

/// What suits CUMUL's features on Wang's set, for a run without a search.
const USUAL: Rbf = Rbf { cost: 2048.0, gamma: 2.0 };
/// The folds of the search inside each training part.
const INNER_FOLDS: usize = 3;
/// That search needs no further fold once it has scored so many traces.
const ENOUGH_SCORED: usize = 2000;

/// Hears of each classifier that is to be trained, and that has been.
pub trait Progress: Sync {
    fn plan(&self, _fits: usize) {}
    fn step(&self) {}
}

impl Progress for () {}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Classifier {
    /// Ours: an SVM with a Laplacian kernel on ranked, weighted features; it needs no tuning
    RankSvm,
    /// The SVM with an RBF kernel, as LIBSVM runs it
    Svm,
    /// Extremely randomised trees
    ExtraTrees,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tuning {
    /// Search the grid inside each training part
    Nested,
    /// Take the grid's best score on the test folds, which is a little too kind
    #[value(alias = "grid")]
    BestOfGrid,
    /// Use --cost and --gamma
    Fixed,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct Learner {
    /// Folds of the cross-validation; a page's loads are dealt to them in turn
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(2..))]
    pub folds: u16,
    /// Shuffle each page's loads before dealing them
    #[arg(long)]
    pub shuffle: bool,
    /// The same seed gives the same results, on any number of threads
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Extra-Trees in a forest
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    pub trees: u16,
    /// What Extra-Trees split by [default: gini, or entropy for select]
    #[arg(long, value_enum)]
    pub impurity: Option<Impurity>,
}

/// Which classifier to use, and how to tune it.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct Machine {
    /// [default: rank-svm for profile, svm for cumul, extra-trees for other features]
    #[arg(long, value_enum)]
    pub classifier: Option<Classifier>,
    /// How the svm gets its C and gamma [default: nested, or fixed if either is given]
    #[arg(long, value_enum)]
    pub tuning: Option<Tuning>,
    /// The svm's C, in place of a search [default: 2048]
    #[arg(long, value_name = "C", value_parser = positive)]
    pub cost: Option<f64>,
    /// The svm's gamma, in place of a search [default: 2]
    #[arg(long, value_parser = positive)]
    pub gamma: Option<f64>,
    /// Search every power of two, 49 points, and not every other, 16
    #[arg(long)]
    pub fine_grid: bool,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (1e-12..=1e12).contains(value)).ok_or("expected a number above 0")
}

/// Places of samples.
#[derive(Clone, Debug, Default)]
pub struct Split {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

impl Split {
    /// One for each fold that leaves something to test and to train on, given each row's fold.
    pub fn each(rows: &[usize], folds: &[usize]) -> Vec<Self> {
        let split = |fold: usize| {
            let part = |is_test| {
                rows.iter().zip(folds).filter(move |row| (*row.1 == fold) == is_test).map(|row| *row.0)
            };
            Self { train: part(false).collect(), test: part(true).collect() }
        };
        let splits = (0..=folds.iter().copied().max().unwrap_or(0)).map(split);
        splits.filter(|split| !split.train.is_empty() && !split.test.is_empty()).collect()
    }
}

/// What to tell apart: the class of every sample of the set.
pub struct Task {
    pub classes: Vec<usize>,
    pub class_count: usize,
}

impl Task {
    pub fn of(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.classes[row]).collect()
    }
}

#[derive(Default)]
pub struct Scored {
    /// The true class and the prediction of each test row, split after split.
    pub pairs: Vec<(usize, Prediction)>,
    /// What the svm used in each split.
    pub parameters: Vec<Rbf>,
}

impl Scored {
    pub fn right(&self) -> usize {
        self.pairs.iter().filter(|(truth, guess)| *truth == guess.class).count()
    }
}

impl Machine {
    /// The classifier for these features, if the largest training part has so many rows.
    pub fn classifier(&self, features: Features, rows: usize) -> Classifier {
        self.classifier.unwrap_or(match features {
            _ if self.is_tuned() => Classifier::Svm,
            Features::Cumul => Classifier::Svm,
            Features::Profile if rows <= RankSvm::MOST_ROWS => Classifier::RankSvm,
            _ => Classifier::ExtraTrees,
        })
    }

    /// Whether anything was said that only the svm heeds.
    pub fn is_tuned(&self) -> bool {
        self.tuning.is_some() || self.cost.or(self.gamma).is_some() || self.fine_grid
    }

    pub fn tuning(&self) -> Tuning {
        let Machine { tuning, cost, gamma, .. } = *self;
        tuning.unwrap_or(if cost.or(gamma).is_some() { Tuning::Fixed } else { Tuning::Nested })
    }

    /// By rising C and then gamma, so that a tie goes to the smaller. A value that is given is not searched.
    fn grid(&self) -> Vec<Rbf> {
        let Machine { cost, gamma, fine_grid, .. } = *self;
        let values = |given: Option<f64>, usual: f64, lowest: i32| match given {
            None if self.tuning() != Tuning::Fixed => (lowest..=lowest + 6)
                .step_by(if fine_grid { 1 } else { 2 })
                .map(|power| 2f64.powi(power))
                .collect(),
            _ => vec![given.unwrap_or(usual)],
        };
        let gammas = values(gamma, USUAL.gamma, -3);
        values(cost, USUAL.cost, 11)
            .into_iter()
            .flat_map(|cost| gammas.iter().map(move |&gamma| Rbf { cost, gamma }))
            .collect()
    }
}

impl Learner {
    pub(super) fn forestry(&self, usual: Impurity) -> Forestry {
        Forestry { trees: self.trees.into(), impurity: self.impurity.unwrap_or(usual), seed: self.seed }
    }

    pub(super) fn shuffled(&self, mut rows: Vec<usize>) -> Vec<usize> {
        rows.shuffle(&mut ChaCha8Rng::seed_from_u64(self.seed));
        rows
    }

    /// Stratified folds of `rows`.
    pub(super) fn splits(&self, task: &Task, rows: Vec<usize>) -> Vec<Split> {
        let rows = if self.shuffle { self.shuffled(rows) } else { rows };
        Split::each(&rows, &stratified_folds(&task.of(&rows), self.folds.into()))
    }

    pub(super) fn validate(
        &self,
        (classifier, machine): (Classifier, Machine),
        (table, task): (&Table, &Task),
        splits: &[Split],
        progress: &dyn Progress,
    ) -> Result<Scored> {
        // One for each point of the grid that is left to be chosen on the test folds.
        let mut candidates = Vec::<Scored>::new();
        for Split { train, test } in splits {
            let (columns, classes) = (table.varying_columns(train), task.of(train));
            let (matrix, unseen) = (table.matrix(train, &columns), table.matrix(test, &columns));
            let examples = Examples { matrix: &matrix, classes: &classes, class_count: task.class_count };
            let mut grid = Vec::new();
            let predictions = match classifier {
                Classifier::RankSvm => vec![RankSvm::fit(examples, self.seed)?.predict(&unseen)],
                Classifier::ExtraTrees => {
                    vec![ExtraTrees::fit(examples, self.forestry(Impurity::Gini)).predict(&unseen)]
                }
                Classifier::Svm => {
                    grid = machine.grid();
                    if machine.tuning() == Tuning::Nested {
                        grid = vec![search(examples, &grid)];
                    }
                    rbf_predictions(examples, &unseen, &grid)
                }
            };
            candidates.resize_with(predictions.len(), Scored::default);
            for (point, (scored, predictions)) in candidates.iter_mut().zip(predictions).enumerate() {
                scored.pairs.extend(task.of(test).into_iter().zip(predictions));
                scored.parameters.extend(grid.get(point));
            }
            progress.step();
        }
        let best = first_largest(&candidates.iter().map(Scored::right).collect::<Vec<_>>());
        Ok(candidates.into_iter().nth(best).unwrap_or_default())
    }
}

/// The point of the grid that does best in a cross-validation of `examples`.
fn search(examples: Examples, grid: &[Rbf]) -> Rbf {
    let rows: Vec<_> = (0..examples.classes.len()).collect();
    let (mut right, mut scored) = (vec![0; grid.len()], 0);
    for Split { train, test } in Split::each(&rows, &stratified_folds(examples.classes, INNER_FOLDS)) {
        let (matrix, classes) =
            (examples.matrix.with_rows(&train), train.iter().map(|&row| examples.classes[row]));
        let inner = Examples { matrix: &matrix, classes: &classes.collect::<Vec<_>>(), ..examples };
        for (right, guesses) in
            right.iter_mut().zip(rbf_predictions(inner, &examples.matrix.with_rows(&test), grid))
        {
            *right += guesses
                .iter()
                .zip(&test)
                .filter(|(guess, row)| guess.class == examples.classes[**row])
                .count();
        }
        scored += test.len();
        if scored >= ENOUGH_SCORED {
            break;
        }
    }
    grid[first_largest(&right)]
}
