//! Compares classifiers on labelled scripts, and ranks the bits of their vectors.
//!
//! These figures are the models' alone. Direct evidence is not in the labels, so it plays no part.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;

use super::labels::Labelled;
use super::train::{self, PRUNING, Vector};
use crate::learn::{Classifier, Confusion, grouped_folds, precision_recall};

/// The published method's seven.
const CLASSIFIERS: [Classifier; 7] = [
    Classifier::NaiveBayes,
    Classifier::Logistic,
    Classifier::LinearSvm,
    Classifier::Id3,
    Classifier::AlternatingTree,
    Classifier::PrunedTree(PRUNING),
    Classifier::RandomForest,
];
const OURS: &str = "trackhound";
/// The published method tests on one site in six.
const TEST_SHARE: usize = 6;

/// What a fold keeps together.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Grouping {
    /// Tests on third parties that training never saw
    #[default]
    Domain,
    /// Tests on sites that training never saw, whose trackers it may know
    Site,
}

/// One way of choosing what to learn from and what to test on.
#[derive(Serialize)]
pub struct Trial {
    pub name: String,
    pub results: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct Outcome {
    pub classifier: &'static str,
    pub vector: Vector,
    /// By truth and then by prediction; 0 is harmless and 1 a tracker.
    pub confusion: Confusion,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub accuracy: f64,
    /// Recall and precision at each threshold.
    #[serde(skip)]
    pub curve: Vec<(f64, f64)>,
}

/// Each classifier's scores, with the truth.
type Scored = Vec<((&'static str, Vector), Vec<(f32, bool)>)>;

/// Scores every classifier on the training set, in folds, and on a test set. Without `test`, a sixth
/// of the sites are set aside for it. `starting` is told the name of each trial.
pub fn evaluate(
    rows: Vec<Labelled>,
    test: Option<Vec<Labelled>>,
    grouping: Grouping,
    folds: usize,
    starting: impl Fn(&str),
) -> Result<Vec<Trial>> {
    let (rows, test) = match test {
        Some(test) => (rows, test),
        None => split(&rows, Grouping::Site, &deal(&rows, Grouping::Site, TEST_SHARE)?, 0),
    };
    let dealt = deal(&rows, grouping, folds)?;
    let trial = |name: String, score: &dyn Fn() -> Result<Scored>| {
        starting(&name);
        let scored = score().with_context(|| format!("cannot evaluate on the {name}"))?;
        anyhow::Ok(Trial { name, results: scored.into_iter().map(outcome).collect() })
    };
    let in_folds = || {
        let parts = (0..folds).into_par_iter().map(|fold| {
            let (train, test) = split(&rows, grouping, &dealt, fold);
            scored(&train, &test)
        });
        let joined = parts.collect::<Result<Vec<_>>>()?.into_iter().reduce(|mut all, part| {
            all.iter_mut().zip(part).for_each(|((_, scores), (_, more))| scores.extend(more));
            all
        });
        Ok(joined.unwrap_or_default())
    };
    let unit = if grouping == Grouping::Domain { "domain" } else { "site" };
    Ok(vec![
        trial("training set".into(), &|| scored(&rows, &rows))?,
        trial(format!("{folds} folds by {unit}"), &in_folds)?,
        trial("test set".into(), &|| scored(&rows, &test))?,
    ])
}

/// The fold of each domain or site that has a script.
fn deal(rows: &[Labelled], grouping: Grouping, folds: usize) -> Result<BTreeMap<String, usize>> {
    let groups = train::scripts(rows, Vector::Full).into_iter().flat_map(|row| match grouping {
        Grouping::Domain => vec![row.domain().to_owned()],
        Grouping::Site => row.sightings.keys().cloned().collect(),
    });
    let dealt = grouped_folds(groups, folds);
    ensure!(
        dealt.len() >= folds,
        "the labelled scripts make {} groups, too few for {folds} folds",
        dealt.len()
    );
    Ok(dealt)
}

/// The rows outside a fold, and those in it.
fn split(
    rows: &[Labelled],
    grouping: Grouping,
    dealt: &BTreeMap<String, usize>,
    fold: usize,
) -> (Vec<Labelled>, Vec<Labelled>) {
    let inside: BTreeSet<_> =
        dealt.iter().filter(|(_, its)| **its == fold).map(|(name, _)| name.as_str()).collect();
    let part = |wanted: bool| {
        let mut part = rows.to_vec();
        for row in &mut part {
            let domain_is_inside = inside.contains(row.domain());
            row.sightings.retain(|site, _| {
                wanted
                    == if grouping == Grouping::Site {
                        inside.contains(site.as_str())
                    } else {
                        domain_is_inside
                    }
            });
        }
        part.retain(|row| !row.sightings.is_empty());
        part
    };
    (part(false), part(true))
}

fn scored(learnt: &[Labelled], tested: &[Labelled]) -> Result<Scored> {
    let scripts = train::scripts(tested, Vector::Full);
    ensure!(!scripts.is_empty(), "it has no labelled script");
    let with_truth = |scores: Vec<f32>| {
        scores.into_iter().zip(scripts.iter().map(|row| row.is_tracker() == Some(true))).collect()
    };
    let mut scored = Scored::new();
    for vector in [Vector::Apis, Vector::Full] {
        let known = train::scripts(learnt, vector);
        let columns = train::script_columns(&known, vector);
        let [train, test] = [&known, &scripts].map(|rows| train::script_set(rows, columns.clone(), vector));
        let score = |classifier: &Classifier| {
            let mut scores = classifier.scores(&train, &test)?;
            let all_zero = scores
                .iter_mut()
                .zip(&scripts)
                .filter(|(_, row)| vector == Vector::Apis && row.caused.is_empty());
            all_zero.for_each(|(score, _)| *score = 0.0);
            Ok(((classifier.name(), vector), with_truth(scores)))
        };
        scored.extend(CLASSIFIERS.par_iter().map(score).collect::<Result<Scored>>()?);
    }
    let model = train::train(learnt)?;
    let pooled = tested
        .iter()
        .zip(train::pooled_rows(tested))
        .filter(|(row, _)| row.endpoint.is_script && row.is_tracker().is_some());
    let ours = pooled.map(|(row, pooled)| {
        model.score(model.requests.probability(&pooled), row.tally().usual(), <_>::default(), |api| {
            Some(row.executed.contains(api) || row.caused.contains(api))
        })
    });
    scored.push(((OURS, Vector::Full), with_truth(ours.collect())));
    Ok(scored)
}

fn outcome(((classifier, vector), scores): ((&'static str, Vector), Vec<(f32, bool)>)) -> Outcome {
    let confusion =
        Confusion::of(2, scores.iter().map(|&(score, truth)| (truth.into(), (score >= 0.5).into())));
    Outcome {
        classifier,
        vector,
        precision: confusion.precision(1),
        recall: confusion.recall(1),
        f1: confusion.f1(1),
        accuracy: confusion.accuracy(),
        confusion,
        curve: precision_recall(&scores),
    }
}

/// What one bit of a script's vector says about its label.
#[derive(Serialize)]
pub struct Feature {
    pub name: String,
    /// How many scripts have it.
    pub scripts: usize,
    pub chi_squared: f64,
    pub spearman: f64,
}

/// Every bit, the highest χ² first.
pub fn features(rows: &[Labelled], vector: Vector) -> Result<Vec<Feature>> {
    let scripts = train::scripts(rows, vector);
    ensure!(!scripts.is_empty(), "the labels hold no script to rank features by");
    let set = train::script_set(&scripts, train::script_columns(&scripts, vector), vector);
    let feature = |(column, name): (usize, &String)| Feature {
        name: name.clone(),
        scripts: set.column(column).filter(|&bit| bit != 0.0).count(),
        chi_squared: set.chi_squared(column),
        spearman: set.spearman(column),
    };
    let mut features: Vec<_> = set.columns.iter().enumerate().map(feature).collect();
    features.sort_by(|a, b| b.chi_squared.total_cmp(&a.chi_squared));
    Ok(features)
}
