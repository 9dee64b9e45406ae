//! Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), with scikit-learn's defaults: every
//! tree sees every row and grows until its leaves are pure.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::simd::{range, vectorised};
use super::{Examples, Matrix, Prediction};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Impurity {
    Gini,
    Entropy,
}

/// How to grow a forest.
#[derive(Clone, Copy, Debug)]
pub struct Forestry {
    pub trees: usize,
    pub impurity: Impurity,
    pub seed: u64,
}

pub struct ExtraTrees {
    trees: Vec<Tree>,
    class_count: usize,
    columns: usize,
}

#[derive(Default)]
struct Tree {
    nodes: Vec<Node>,
    /// Classes and their shares of a leaf, one leaf after another.
    shares: Vec<(u32, f32)>,
}

#[derive(Clone)]
enum Node {
    /// A value above the threshold goes to the node after `low`. `gain` is the impurity removed.
    Split {
        column: u32,
        threshold: f32,
        low: u32,
        gain: f32,
    },
    Leaf(Range<u32>),
}

impl ExtraTrees {
    pub fn fit(examples: Examples, forestry: Forestry) -> Self {
        let rows: Vec<_> = examples.by_class().concat().into_iter().map(|row| row as u32).collect();
        let term = |count: f64| match forestry.impurity {
            Impurity::Gini => count * count,
            Impurity::Entropy => count * count.max(1.0).ln(),
        };
        let terms: Vec<_> = (0..=rows.len()).map(|count| term(count as f64)).collect();
        let grow = |tree: usize| {
            let mut random = ChaCha8Rng::seed_from_u64(forestry.seed);
            random.set_stream(tree as u64);
            let grower = Grower {
                examples,
                impurity: forestry.impurity,
                terms: &terms,
                random,
                columns: (0..examples.matrix.columns() as u32).collect(),
                runs: Vec::new(),
                tried: vec![0.0; rows.len()],
                best: vec![0.0; rows.len()],
            };
            vectorised(
                #[inline(always)]
                || grower.grow(rows.clone()),
            )
        };
        let trees = (0..forestry.trees).into_par_iter().map(grow).collect();
        Self { trees, class_count: examples.class_count, columns: examples.matrix.columns() }
    }

    pub fn predict(&self, test: &Matrix) -> Vec<Prediction> {
        self.shares(test).iter().map(|shares| Prediction::of_scores(shares)).collect()
    }

    /// For each row, the mean share of each class in the leaves that it reaches.
    pub(super) fn shares(&self, test: &Matrix) -> Vec<Vec<f32>> {
        let mut all = vec![vec![0.0; self.class_count]; test.rows()];
        // Many rows go down one tree while it is in the cache.
        const ROWS: usize = 256;
        all.par_chunks_mut(ROWS).enumerate().for_each(|(chunk, rows)| {
            for tree in &self.trees {
                for (row, shares) in (chunk * ROWS..).zip(rows.iter_mut()) {
                    for &(class, share) in tree.leaf(test, row) {
                        shares[class as usize] += share / self.trees.len() as f32;
                    }
                }
            }
        });
        all
    }

    /// Each column's mean decrease in impurity, as a share of all. Zeros if no tree has a split.
    pub fn importances(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.columns];
        for tree in &self.trees {
            let total: f64 = tree.gains().map(|(_, gain)| gain).sum();
            tree.gains().for_each(|(column, gain)| sums[column] += gain / total.max(f64::MIN_POSITIVE));
        }
        let total = sums.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        sums.iter().map(|sum| sum / total).collect()
    }
}

impl Tree {
    fn leaf(&self, matrix: &Matrix, row: usize) -> &[(u32, f32)] {
        let mut at = 0;
        loop {
            match &self.nodes[at] {
                Node::Leaf(shares) => return &self.shares[shares.start as usize..shares.end as usize],
                &Node::Split { column, threshold, low, .. } => {
                    at = low as usize + usize::from(matrix.column(column as usize)[row] > threshold)
                }
            }
        }
    }

    fn gains(&self) -> impl Iterator<Item = (usize, f64)> {
        self.nodes.iter().filter_map(|node| match *node {
            Node::Split { column, gain, .. } => Some((column as usize, gain.into())),
            Node::Leaf(_) => None,
        })
    }
}

/// A node's rows stay sorted by class, so that a split is scored by counting along each class's run.
struct Grower<'a> {
    examples: Examples<'a>,
    impurity: Impurity,
    /// What a class of so many rows adds to the sum that [`Grower::impurity`] takes.
    terms: &'a [f64],
    random: ChaCha8Rng,
    /// Those known to be constant in the node come first.
    columns: Vec<u32>,
    /// Each class in the node, and how many rows it has there.
    runs: Vec<(u32, usize)>,
    /// The node's values in the column being tried, and in the best so far.
    tried: Vec<f32>,
    best: Vec<f32>,
}

impl Grower<'_> {
    #[inline(always)]
    fn grow(mut self, mut rows: Vec<u32>) -> Tree {
        let mut tree = Tree { nodes: vec![Node::Leaf(0..0)], ..Tree::default() };
        let mut high_rows = vec![0; rows.len()];
        let mut waiting = vec![(0, 0..rows.len(), 0)];
        while let Some((node, span, mut constant)) = waiting.pop() {
            let rows = &mut rows[span.clone()];
            let class = |row: &u32| self.examples.classes[*row as usize];
            self.runs.clear();
            let runs = rows.chunk_by(|a, b| class(a) == class(b));
            self.runs.extend(runs.map(|run| (class(&run[0]) as u32, run.len())));
            let Some((column, threshold, gain)) = self.split(rows, &mut constant) else {
                let start = tree.shares.len() as u32;
                tree.shares.extend(self.runs.iter().map(|&(class, n)| (class, n as f32 / rows.len() as f32)));
                tree.nodes[node] = Node::Leaf(start..tree.shares.len() as u32);
                continue;
            };
            let mut lows = 0;
            for at in 0..rows.len() {
                (rows[lows], high_rows[at - lows]) = (rows[at], rows[at]);
                lows += usize::from(self.best[at] <= threshold);
            }
            rows[lows..].copy_from_slice(&high_rows[..span.len() - lows]);
            let (low, middle) = (tree.nodes.len(), span.start + lows);
            tree.nodes[node] = Node::Split { column, threshold, low: low as u32, gain };
            tree.nodes.extend([Node::Leaf(0..0), Node::Leaf(0..0)]);
            waiting.extend([(low + 1, middle..span.end, constant), (low, span.start..middle, constant)]);
        }
        tree
    }

    /// The column, threshold and gain of the best of √columns random splits.
    #[inline(always)]
    fn split(&mut self, rows: &[u32], constant: &mut usize) -> Option<(u32, f32, f32)> {
        if self.runs.len() < 2 {
            return None;
        }
        let whole = self.impurity(rows.len(), self.runs.iter().map(|run| self.terms[run.1]).sum());
        let (mut best, mut least) = (None, f64::INFINITY);
        let mut untried = self.columns.len();
        let enough = untried - untried.isqrt();
        while untried > enough.max(*constant) {
            let drawn = self.random.random_range(*constant as u32..untried as u32) as usize;
            let column = self.columns[drawn];
            let (source, values) =
                (self.examples.matrix.column(column as usize), &mut self.tried[..rows.len()]);
            for (value, &row) in values.iter_mut().zip(rows) {
                *value = source[row as usize];
            }
            let (low, high) = range(values);
            if low >= high {
                self.columns.swap(drawn, *constant);
                *constant += 1;
                continue;
            }
            untried -= 1;
            self.columns.swap(drawn, untried);
            let threshold = low + self.random.random::<f32>() * (high - low);
            let threshold = if threshold < high { threshold } else { low };
            let left = self.impurity_after(threshold, rows.len());
            if left < least {
                (best, least) = (Some((column, threshold, (whole - left).max(0.0) as f32)), left);
                std::mem::swap(&mut self.tried, &mut self.best);
            }
        }
        best
    }

    #[inline(always)]
    fn impurity_after(&self, threshold: f32, rows: usize) -> f64 {
        let (mut lows, mut sums, mut start) = (0, (0.0, 0.0), 0);
        for &(_, count) in &self.runs {
            let mut low = 0_u32;
            for &value in &self.tried[start..start + count] {
                low += u32::from(value <= threshold);
            }
            sums = (sums.0 + self.terms[low as usize], sums.1 + self.terms[count - low as usize]);
            (lows, start) = (lows + low as usize, start + count);
        }
        self.impurity(lows, sums.0) + self.impurity(rows - lows, sums.1)
    }

    /// The impurity of so many rows, times their number.
    #[inline(always)]
    fn impurity(&self, rows: usize, sum: f64) -> f64 {
        match self.impurity {
            Impurity::Gini => rows as f64 - sum / rows as f64,
            Impurity::Entropy => self.terms[rows] - sum,
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;

    use super::*;
    use crate::learn::matrix::blobs;

    fn fit(matrix: &Matrix, classes: &[usize], impurity: Impurity) -> ExtraTrees {
        ExtraTrees::fit(
            Examples { matrix, classes, class_count: 4 },
            Forestry { trees: 30, impurity, seed: 1 },
        )
    }

    fn right(forest: &ExtraTrees) -> usize {
        let (test, truth) = blobs(400, 4, 6, 2);
        forest.predict(&test).iter().zip(truth).filter(|(guess, truth)| guess.class == *truth).count()
    }

    #[test]
    fn forest_finds_the_columns_that_tell_the_classes() {
        let (matrix, classes) = blobs(200, 4, 6, 1);
        for impurity in [Impurity::Gini, Impurity::Entropy] {
            let forest = fit(&matrix, &classes, impurity);
            let right = right(&forest);
            assert!(right >= 380, "{right} of 400");
            let importances = forest.importances();
            let noise = importances[2..].iter().copied().fold(0.0, f64::max);
            assert!(importances[0].min(importances[1]) > 4.0 * noise, "{importances:?}");
        }
    }

    #[test]
    fn shuffled_classes_give_chance() {
        let (matrix, mut classes) = blobs(200, 4, 6, 1);
        classes.shuffle(&mut ChaCha8Rng::seed_from_u64(1));
        assert!((50..150).contains(&right(&fit(&matrix, &classes, Impurity::Entropy))));
    }

    #[test]
    fn tied_values_are_split_and_rows_that_are_alike_share_a_leaf() {
        let matrix = Matrix::from_fn(6, 9, |row, column| f32::from(column == 4 && row >= 3));
        let shares = fit(&matrix, &[0, 0, 1, 1, 1, 1], Impurity::Gini).shares(&matrix);
        assert!((shares[0][0] - 2.0 / 3.0).abs() < 1e-5 && (shares[5][1] - 1.0).abs() < 1e-5);
    }
}
