//! One page, or one site, against the rest of the web: a two-class classifier for each.
//!
//! Backgrounds are the start of one shuffled list, so each smaller one lies inside the larger.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;

use super::{Findings, Lab, Mean, Score, precision_at};
use crate::learn::{Confusion, stratified_folds};
use crate::traffic::learner::{Split, Task};
use crate::traffic::{Classifier, Set};

const USUAL_SIZES: [usize; 5] = [1000, 5000, 9000, 20_000, 50_000];
pub(super) const FIXED_FOLDS: usize = 4;
const WANTED: usize = 0;
const OTHER: usize = 1;

/// Every target against one background.
#[derive(Debug, Serialize)]
pub struct Against {
    pub background: usize,
    /// Whether other pages of a target's site were taken out of its background.
    pub filtered: bool,
    pub precision: Mean,
    pub recall: Mean,
    pub targets: Vec<Target>,
}

#[derive(Debug, Serialize)]
pub struct Target {
    pub name: String,
    pub tp: usize,
    pub fp: usize,
    pub miss: usize,
    pub tn: usize,
    /// 0 if it was never the answer.
    pub precision: f64,
    pub never_predicted: bool,
    pub recall: f64,
    pub precision_at_base_rate: f64,
}

impl Target {
    pub(super) fn score(&self) -> Score {
        Score::new(self.tp + self.tn, self.tp + self.tn + self.fp + self.miss)
    }
}

#[derive(Debug, Serialize)]
pub struct FalseAlarms {
    pub trained_on: usize,
    /// The sizes of the background in testing.
    pub backgrounds: Vec<usize>,
    /// Each page, and for each of those sizes the false positives of its best fold.
    pub pages: Vec<(String, Vec<usize>)>,
}

/// What a classifier is to find.
pub(super) struct Quarry<'a> {
    name: &'a str,
    site: &'a str,
    pages: Vec<usize>,
}

impl<'a> Quarry<'a> {
    pub(super) fn page(set: &'a Set, page: usize) -> Self {
        Self { name: &set.pages[page].name, site: &set.pages[page].site, pages: vec![page] }
    }

    fn task(&self, set: &Set) -> Task {
        let class = |page: Option<usize>| {
            if page.is_some_and(|page| self.pages.contains(&page)) { WANTED } else { OTHER }
        };
        Task { classes: set.samples.iter().map(|sample| class(sample.page)).collect(), class_count: 2 }
    }
}

/// The pages of each site.
pub(super) fn sites(set: &Set) -> BTreeMap<&str, Vec<usize>> {
    let mut sites = BTreeMap::<_, Vec<_>>::new();
    set.pages.iter().enumerate().for_each(|(at, page)| sites.entry(&*page.site).or_default().push(at));
    sites
}

impl Lab<'_> {
    pub(super) fn background(&self) -> Vec<usize> {
        self.options.learner.shuffled(self.set.rows_of(None).collect())
    }

    /// The sizes to try where there are `most` traces.
    pub(super) fn sizes(&self, most: usize) -> Vec<usize> {
        let mut sizes: Vec<_> = match &self.options.backgrounds[..] {
            [] if most <= USUAL_SIZES[0] => vec![most.div_ceil(4), most.div_ceil(2), most],
            [] => USUAL_SIZES.into_iter().chain([most]).collect(),
            given => given.iter().map(|&size| size as usize).collect(),
        };
        sizes.iter_mut().for_each(|size| *size = most.min(*size));
        sizes.sort_unstable();
        sizes.dedup();
        sizes
    }

    /// Runs `work` on each item: side by side for the svm, whose one pair of classes uses one thread.
    fn for_each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Send + Sync,
    ) -> Result<Vec<R>> {
        match self.classifier {
            Classifier::Svm => items.par_iter().map(work).collect(),
            _ => items.iter().map(work).collect(),
        }
    }

    /// Each of `quarries` against `background`, less its own site's pages if `filtered`.
    pub(super) fn hunt(
        &self,
        quarries: &[Quarry],
        background: &[usize],
        filtered: bool,
    ) -> Result<Vec<Target>> {
        let (set, learner) = (self.set, &self.options.learner);
        self.for_each(quarries, |quarry| {
            let task = quarry.task(set);
            let is_kept = |row: &usize| !filtered || set.samples[*row].site.as_deref() != Some(quarry.site);
            let own = quarry.pages.iter().flat_map(|&page| set.rows_of(Some(page)));
            let rows: Vec<_> = own.chain(background.iter().copied().filter(is_kept)).collect();
            let splits = if quarry.pages.len() > 1 {
                // A site is to be known by pages that it was not learnt from.
                let fold = |(at, &row): (usize, &usize)| {
                    set.samples[row].page.unwrap_or(at) % usize::from(learner.folds)
                };
                Split::each(&rows, &rows.iter().enumerate().map(fold).collect::<Vec<_>>())
            } else {
                learner.splits(&task, rows)
            };
            let scored = self.validate(&task, &splits)?;
            let counts = Confusion::of(2, scored.pairs.iter().map(|(truth, guess)| (*truth, guess.class)));
            let [[tp, miss], [fp, tn]] =
                [WANTED, OTHER].map(|truth| [WANTED, OTHER].map(|said| counts.count(truth, said)));
            let (recall, never_predicted) = (counts.recall(WANTED), tp + fp == 0);
            Ok(Target {
                name: quarry.name.into(),
                tp,
                fp,
                miss,
                tn,
                precision: if never_predicted { 0.0 } else { counts.precision(WANTED) },
                never_predicted,
                recall,
                precision_at_base_rate: precision_at(
                    self.options.base_rate,
                    recall,
                    1.0 - counts.recall(OTHER),
                ),
            })
        })
    }
}

pub(super) fn growing(lab: &Lab, by_site: bool) -> Result<(Score, Findings)> {
    let (set, background) = (lab.set, lab.background());
    let sites = sites(set);
    let is_shared = background
        .iter()
        .any(|&row| set.samples[row].site.as_deref().is_some_and(|site| sites.contains_key(site)));
    let (quarries, filters): (Vec<_>, &[bool]) = if by_site {
        // A site's own pages are no false alarms.
        (sites.into_iter().map(|(site, pages)| Quarry { name: site, site, pages }).collect(), &[true])
    } else {
        (
            (0..set.pages.len()).map(|page| Quarry::page(set, page)).collect(),
            if is_shared { &[false, true] } else { &[false] },
        )
    };
    let sizes = lab.sizes(background.len());
    lab.progress.plan(filters.len() * sizes.len() * quarries.len() * usize::from(lab.options.learner.folds));
    let mut all = Vec::new();
    for &filtered in filters {
        for &size in &sizes {
            let targets = lab.hunt(&quarries, &background[..size], filtered)?;
            let mean = |value: fn(&Target) -> f64| Mean::of(&targets.iter().map(value).collect::<Vec<_>>());
            let (precision, recall) = (mean(|target| target.precision), mean(|target| target.recall));
            all.push(Against { background: size, filtered, precision, recall, targets });
        }
    }
    let score = Score::pooled(all[sizes.len() - 1].targets.iter().map(Target::score));
    Ok((score, Findings::Backgrounds(all)))
}

pub(super) fn fixed(lab: &Lab) -> Result<(Score, Findings)> {
    let (set, background) = (lab.set, lab.background());
    ensure!(background.len() >= 3, "this experiment needs three background traces at least");
    let trained_on = (lab.options.train_background as usize).min(background.len() / 3);
    let sizes = lab.sizes(background.len() - trained_on);
    let quarries: Vec<_> = (0..set.pages.len()).map(|page| Quarry::page(set, page)).collect();
    lab.progress.plan(quarries.len() * FIXED_FOLDS);
    let results = lab.for_each(&quarries, |quarry| {
        let own: Vec<_> = set.rows_of(Some(quarry.pages[0])).collect();
        ensure!(own.len() > 1, "the page {:?} has only one load", quarry.name);
        let mut splits = Split::each(&own, &stratified_folds(&vec![WANTED; own.len()], FIXED_FOLDS));
        for (fold, split) in splits.iter_mut().enumerate() {
            let mut turned = background.iter().cycle().skip(fold * background.len() / FIXED_FOLDS);
            split.train.extend(turned.by_ref().take(trained_on));
            split.test.extend(turned.take(sizes[sizes.len() - 1]));
        }
        let scored = lab.validate(&quarry.task(set), &splits)?;
        let others = scored.pairs.iter().filter(|(truth, _)| *truth == OTHER);
        let alarms: Vec<_> = others.map(|(_, guess)| usize::from(guess.class == WANTED)).collect();
        let fewest =
            |&size: &usize| alarms.chunks(sizes[sizes.len() - 1]).map(|fold| fold[..size].iter().sum()).min();
        Ok((Score::of(&scored), (quarry.name.to_owned(), sizes.iter().filter_map(fewest).collect())))
    })?;
    let (scores, pages): (Vec<_>, _) = results.into_iter().unzip();
    Ok((Score::pooled(scores), Findings::FalseAlarms(FalseAlarms { trained_on, backgrounds: sizes, pages })))
}
