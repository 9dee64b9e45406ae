//! The closed and the open world: one classifier for all pages.

use anyhow::Result;
use serde::Serialize;

use super::{Evaluation, Findings, Lab, Mean, Score, page_task, precision_at};
use crate::learn::{Confusion, Prediction, Rbf, precision_recall};

/// Points of the precision and recall curve that are kept.
const CURVE_POINTS: usize = 200;

#[derive(Debug, Serialize)]
pub struct World {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_world: Option<OpenWorld>,
    /// Each fold's share of right answers.
    pub fold_accuracies: Vec<f64>,
    /// What the svm used in each fold.
    pub parameters: Vec<Rbf>,
    /// The pages, and then the background if there is one.
    pub classes: Vec<Class>,
    /// By true class and then by answer.
    pub confusion: Confusion,
}

#[derive(Debug, Serialize)]
pub struct Class {
    pub name: String,
    pub traces: usize,
    pub precision: f64,
    pub recall: f64,
}

#[derive(Debug, Serialize)]
pub struct OpenWorld {
    /// Monitored traces given their own page, another page, and none.
    pub ok: usize,
    pub wrong: usize,
    pub miss: usize,
    /// Background traces given a page, and none.
    pub fp: usize,
    pub tn: usize,
    /// Any monitored page is a right answer for any other.
    pub two_class: Rates,
    /// The wrong page is a false positive.
    pub multi_class: Rates,
    /// The share of monitored traces that were given their own page.
    pub recall: f64,
    /// Two-class.
    pub precision_at_base_rate: f64,
    /// Two-class recall and precision, as the classifier is let grow bolder.
    pub curve: Vec<(f64, f64)>,
}

#[derive(Debug, Serialize)]
pub struct Rates {
    pub tpr: f64,
    pub fpr: f64,
}

pub(super) fn run(lab: &Lab, open: bool) -> Result<(Score, Findings)> {
    let (task, rows) = page_task(lab.set, open)?;
    let splits = lab.options.learner.splits(&task, rows);
    lab.progress.plan(splits.len());
    let scored = lab.validate(&task, &splits)?;
    let confusion =
        Confusion::of(task.class_count, scored.pairs.iter().map(|(truth, guess)| (*truth, guess.class)));
    let class = |class: usize| {
        let page = lab.set.pages.get(class);
        Class {
            name: page.map_or("background", |page| &page.name).into(),
            traces: lab.set.rows_of(page.map(|_| class)).len(),
            precision: confusion.precision(class),
            recall: confusion.recall(class),
        }
    };
    let mut pairs = scored.pairs.iter();
    let mut accuracy =
        |rows| pairs.by_ref().take(rows).filter(|pair| pair.0 == pair.1.class).count() as f64 / rows as f64;
    let world = World {
        open_world: open.then(|| OpenWorld::of(&scored.pairs, lab.set.pages.len(), lab.options.base_rate)),
        fold_accuracies: splits.iter().map(|split| accuracy(split.test.len())).collect(),
        parameters: scored.parameters.clone(),
        classes: (0..task.class_count).map(class).collect(),
        confusion,
    };
    Ok((Score::of(&scored), Findings::World(world)))
}

impl OpenWorld {
    fn of(pairs: &[(usize, Prediction)], background: usize, base_rate: f64) -> Self {
        let mut counts = [0; 5];
        for &(truth, Prediction { class, .. }) in pairs {
            counts[match (truth == background, class == background) {
                (false, false) => usize::from(truth != class),
                (false, true) => 2,
                (true, false) => 3,
                (true, true) => 4,
            }] += 1;
        }
        let [ok, wrong, miss, fp, tn] = counts;
        let rate = |part: usize, rest: usize| part as f64 / (part + rest) as f64;
        let two_class = Rates { tpr: rate(ok + wrong, miss), fpr: rate(fp, tn) };
        let leads: Vec<_> = pairs.iter().map(|(truth, guess)| (guess.lead, *truth != background)).collect();
        let curve = precision_recall(&leads);
        let step = curve.len().div_ceil(CURVE_POINTS).max(1);
        Self {
            ok,
            wrong,
            miss,
            fp,
            tn,
            multi_class: Rates { tpr: rate(ok, miss), fpr: rate(wrong + fp, tn) },
            recall: rate(ok, wrong + miss),
            precision_at_base_rate: precision_at(base_rate, two_class.tpr, two_class.fpr),
            two_class,
            curve: curve.rchunks(step).rev().map(|points| points[points.len() - 1]).collect(),
        }
    }
}

/// How the same pages fare in a second set, such as one recorded with a blocklist on.
#[derive(Debug, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub score: Score,
    /// The second set's recall less the first's, over the pages.
    pub change: Mean,
    /// Each page's recall in the second set.
    pub recalls: Vec<f64>,
    pub open_world: Option<OpenWorld>,
    pub skipped: Vec<super::Skipped>,
}

/// None unless both are of a closed or an open world. They must have the same pages.
pub fn difference(first: &Evaluation, second: Evaluation) -> Option<Difference> {
    let (Findings::World(before), Findings::World(after)) = (&first.findings, second.findings) else {
        return None;
    };
    let recalls: Vec<_> =
        after.classes[..first.input.monitored_pages].iter().map(|class| class.recall).collect();
    let changes: Vec<_> =
        recalls.iter().zip(&before.classes).map(|(recall, class)| recall - class.recall).collect();
    let (score, skipped) = (second.score, second.input.skipped);
    Some(Difference { score, change: Mean::of(&changes), recalls, open_world: after.open_world, skipped })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_page_is_a_true_positive_one_way_and_a_false_one_the_other() {
        let pairs = [(0, 0, 6), (0, 1, 2), (1, 2, 2), (2, 0, 1), (2, 2, 9)];
        let pairs = pairs.map(|(truth, class, count)| vec![(truth, Prediction { class, lead: 0.0 }); count]);
        let open = OpenWorld::of(&pairs.concat(), 2, 0.5);
        assert_eq!([open.ok, open.wrong, open.miss, open.fp, open.tn], [6, 2, 2, 1, 9]);
        assert_eq!([open.two_class.tpr, open.two_class.fpr], [0.8, 0.1]);
        assert_eq!([open.multi_class.tpr, open.multi_class.fpr, open.recall], [0.75, 0.25, 0.6]);
    }
}
