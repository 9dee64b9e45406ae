//! Which of the catalogue's features give pages away, and how they do beside the earlier sets.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use super::{Input, Score, page_task};
use crate::learn::{self, ColumnDistance, Examples, ExtraTrees, Impurity};
use crate::traffic::features::{Cumul, Features, Table};
use crate::traffic::learner::{Split, Task};
use crate::traffic::{Learner, Progress, Scenario, Set};

#[derive(Clone, Debug, clap::Args)]
pub struct SelectOptions {
    /// The observers to rank features for [default: all that the traces allow]
    #[arg(
        long = "scenario",
        value_name = "SCENARIO,...",
        value_enum,
        value_delimiter = ',',
        ignore_case = true
    )]
    pub scenarios: Vec<Scenario>,
    /// Select in this scenario, and score in the others
    #[arg(long, value_name = "SCENARIO", value_enum, ignore_case = true, hide_possible_values = true)]
    pub select_in: Option<Scenario>,
    /// Select once, on all traces. That leaks the test labels, so the score is too high
    #[arg(long)]
    pub fast: bool,
    /// How unlike two features with correlation r are
    #[arg(long, value_enum, default_value = "euclidean")]
    pub distance: ColumnDistance,
    /// Leave out the whole catalogue and the earlier sets
    #[arg(long)]
    pub no_comparison: bool,
    #[command(flatten)]
    pub learner: Learner,
}

#[derive(Debug, Serialize)]
pub struct Selected {
    /// That of the first scenario's selection.
    #[serde(flatten)]
    pub score: Score,
    #[serde(flatten)]
    pub input: Input,
    /// Whether the selection saw the test traces.
    pub leaks: bool,
    pub scenarios: Vec<Ranking>,
}

/// Counts of columns, and the silhouette, are means over the folds.
#[derive(Debug, Serialize)]
pub struct Ranking {
    pub scenario: Scenario,
    #[serde(flatten)]
    pub score: Score,
    pub columns: usize,
    pub varying: f64,
    pub important: f64,
    pub selected: f64,
    pub silhouette: f64,
    /// The most important first.
    pub categories: Vec<Category>,
    pub others: Vec<Other>,
}

#[derive(Debug, Serialize)]
pub struct Category {
    pub name: String,
    /// A share of all importance.
    pub importance: f64,
}

#[derive(Debug, Serialize)]
pub struct Other {
    pub features: Features,
    #[serde(flatten)]
    pub score: Score,
}

/// One selection: the names of its columns, and the figures of [`Ranking`] from `varying` on.
#[derive(Clone)]
struct Choice(Vec<String>, [f64; 4]);

struct Selector<'a> {
    set: &'a Set,
    /// Another set to select on.
    source: Option<&'a Set>,
    options: &'a SelectOptions,
    task: Task,
    splits: Vec<Split>,
    progress: &'a dyn Progress,
}

/// Works in the closed world. With `source`, features are selected there and scored on `set`.
pub fn select(
    set: &Set,
    source: Option<&Set>,
    options: &SelectOptions,
    progress: &dyn Progress,
) -> Result<Selected> {
    let (task, rows) = page_task(set, false)?;
    let splits = options.learner.splits(&task, rows);
    let known = set.known().and(source.unwrap_or(set).known());
    let mut scenarios = options.scenarios.clone();
    if scenarios.is_empty() {
        scenarios
            .extend(Scenario::value_variants().iter().filter(|one| known.and(one.known()) == one.known()));
    }
    let selector = Selector { set, source, options, task, splits, progress };
    progress.plan(
        scenarios.iter().map(|&scenario| 1 + selector.others(scenario).len()).sum::<usize>()
            * selector.splits.len(),
    );
    let mut input = Input::of(set, &options.learner);
    let rankings = scenarios.into_iter().map(|scenario| selector.rank(scenario, &mut input));
    let scenarios: Vec<_> = rankings.collect::<Result<_>>()?;
    Ok(Selected { score: scenarios[0].score, input, leaks: options.fast && source.is_none(), scenarios })
}

impl Selector<'_> {
    fn others(&self, scenario: Scenario) -> Vec<Features> {
        let all = std::iter::once(Features::Catalogue).chain(Features::EARLIER);
        all.filter(|&set| !self.options.no_comparison && (set != Features::T || scenario.known().addresses))
            .collect()
    }

    fn rank(&self, scenario: Scenario, input: &mut Input) -> Result<Ranking> {
        let table_of = |set, scenario, features| Table::of(set, Some(scenario), features, Cumul::default());
        let table = table_of(self.set, scenario, Features::Catalogue)?;
        input.note_unavailable(&table);
        let (source, within) = (self.source.unwrap_or(self.set), self.options.select_in.unwrap_or(scenario));
        let is_elsewhere = self.source.is_some() || within != scenario;
        let elsewhere = is_elsewhere.then(|| table_of(source, within, Features::Catalogue)).transpose()?;
        let (source_table, (source_task, all)) =
            (elsewhere.as_ref().unwrap_or(&table), page_task(source, false)?);
        let once = (self.options.fast || self.source.is_some())
            .then(|| self.choose(source_table, &source_task, &all));

        let places: HashMap<_, _> = table.columns.iter().map(|column| column.name()).zip(0..).collect();
        let (mut scores, mut means, mut importances) = (Vec::new(), [0.0; 4], BTreeMap::<_, f64>::new());
        let folds = self.splits.len() as f64;
        for split in &self.splits {
            let Choice(names, figures) =
                once.clone().unwrap_or_else(|| self.choose(source_table, &source_task, &split.train));
            means.iter_mut().zip(figures).for_each(|(mean, figure)| *mean += figure / folds);
            let columns: Vec<_> = names.iter().filter_map(|name| places.get(name).copied()).collect();
            let (forest, score) = self.score(&table, split, &columns);
            scores.push(score);
            for (&column, importance) in columns.iter().zip(forest.importances()) {
                *importances.entry(&table.columns[column].category).or_default() += importance / folds;
            }
        }
        let categories = importances.into_iter().filter(|(_, importance)| *importance > 0.0);
        let mut categories: Vec<_> =
            categories.map(|(name, importance)| Category { name: name.clone(), importance }).collect();
        categories.sort_by(|a, b| b.importance.total_cmp(&a.importance));

        let other = |features: Features| {
            let own = (features != Features::Catalogue)
                .then(|| table_of(self.set, scenario, features))
                .transpose()?;
            let table = own.as_ref().unwrap_or(&table);
            let scores = self
                .splits
                .iter()
                .map(|split| self.score(table, split, &table.varying_columns(&split.train)).1);
            Ok(Other { features, score: Score::pooled(scores) })
        };
        let others = self.others(scenario).into_iter().map(other).collect::<Result<_>>()?;
        let ([varying, important, selected, silhouette], columns) = (means, table.columns.len());
        Ok(Ranking {
            scenario,
            score: Score::pooled(scores),
            columns,
            varying,
            important,
            selected,
            silhouette,
            categories,
            others,
        })
    }

    fn choose(&self, table: &Table, task: &Task, rows: &[usize]) -> Choice {
        let varying = table.varying_columns(rows);
        let examples = Examples {
            matrix: &table.matrix(rows, &varying),
            classes: &task.of(rows),
            class_count: task.class_count,
        };
        let chosen =
            learn::select(examples, self.options.learner.forestry(Impurity::Entropy), self.options.distance);
        let figures =
            [varying.len() as f64, chosen.important as f64, chosen.columns.len() as f64, chosen.silhouette];
        Choice(chosen.columns.iter().map(|&at| table.columns[varying[at]].name()).collect(), figures)
    }

    fn score(&self, table: &Table, Split { train, test }: &Split, columns: &[usize]) -> (ExtraTrees, Score) {
        let task = &self.task;
        let examples = Examples {
            matrix: &table.matrix(train, columns),
            classes: &task.of(train),
            class_count: task.class_count,
        };
        let forest = ExtraTrees::fit(examples, self.options.learner.forestry(Impurity::Entropy));
        let guesses = forest.predict(&table.matrix(test, columns));
        let right = guesses.iter().zip(task.of(test)).filter(|(guess, truth)| guess.class == *truth).count();
        self.progress.step();
        (forest, Score::new(right, test.len()))
    }
}
