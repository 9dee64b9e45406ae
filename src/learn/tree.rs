//! A decision tree that can be stored, read and explained, grown by smartcore and pruned here.
//!
//! Its regressor on classes 0 and 1 orders splits as Gini impurity does, and has probabilities for leaves.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use smartcore::tree::decision_tree_regressor::{DecisionTreeRegressor, DecisionTreeRegressorParameters};

use super::Dataset;

const MAX_DEPTH: u16 = 24;

/// The root comes first, and every node before its children.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree(pub(super) Vec<Node>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredNode", into = "StoredNode")]
pub struct Node {
    /// What the tree predicts for the rows that get this far.
    pub value: f32,
    /// How much of the training data did.
    pub weight: f32,
    pub split: Option<Split>,
}

/// A value under `threshold` goes to the node `low`, and any other to `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub column: usize,
    pub threshold: f32,
    pub low: usize,
    pub high: usize,
}

type StoredNode = (f32, f32, Option<(usize, f32, usize, usize)>);

impl From<StoredNode> for Node {
    fn from((value, weight, split): StoredNode) -> Self {
        Self {
            value,
            weight,
            split: split.map(|(column, threshold, low, high)| Split { column, threshold, low, high }),
        }
    }
}

impl From<Node> for StoredNode {
    fn from(Node { value, weight, split }: Node) -> Self {
        (value, weight, split.map(|Split { column, threshold, low, high }| (column, threshold, low, high)))
    }
}

/// Cost-complexity pruning.
#[derive(Clone, Copy, Debug)]
pub struct Pruning {
    /// The fewest rows in a leaf.
    pub least_rows: usize,
    /// By how much a leaf must lower the mean squared error to stay.
    pub leaf_cost: f32,
}

/// A node as smartcore serialises it, which is the only way to read one.
#[derive(Deserialize)]
enum Grown {
    /// Its other child comes right after the true one.
    Inner {
        split_feature: usize,
        split_value: f64,
        true_child: usize,
    },
    Leaf {},
}

impl Tree {
    /// Grows and prunes a tree that predicts the probability of class 1.
    pub fn fit(data: &Dataset, pruning: &Pruning) -> Result<Self> {
        let mut grown = vec![Grown::Leaf {}];
        if data.rows.len() > 1 && !data.columns.is_empty() {
            let values = data.matrix()?;
            let (classes, weights) = data.targets();
            let parameters = DecisionTreeRegressorParameters {
                max_depth: Some(MAX_DEPTH),
                min_samples_leaf: pruning.least_rows,
                min_samples_split: 2,
                seed: Some(0),
            };
            let fitted = DecisionTreeRegressor::fit_with_weights(&values, &classes, &weights, parameters)?;
            grown = serde_json::from_value(serde_json::to_value(fitted)?["tree_regressor"]["nodes"].take())?;
            ensure!(!grown.is_empty(), "smartcore grew no tree");
        }
        let mut tree = Self(Vec::new());
        let leaf_cost = pruning.leaf_cost * data.weights.iter().sum::<f32>();
        tree.adopt(&grown, 0, data, (0..data.rows.len()).collect(), leaf_cost);
        Ok(tree)
    }

    /// Appends the cheapest pruning of the subtree that `rows` reach, and returns its cost.
    fn adopt(
        &mut self,
        grown: &[Grown],
        from: usize,
        data: &Dataset,
        rows: Vec<usize>,
        leaf_cost: f32,
    ) -> f32 {
        let weight: f32 = rows.iter().map(|&row| data.weights[row]).sum();
        let positive: f32 = rows.iter().map(|&row| data.weights[row] * data.classes[row] as f32).sum();
        let value = if weight > 0.0 { positive / weight } else { 0.0 };
        let (at, as_leaf) = (self.0.len(), positive * (1.0 - value) + leaf_cost);
        self.0.push(Node { value: rounded(value), weight: rounded(weight), split: None });
        let Grown::Inner { split_feature: column, split_value: limit, true_child: under } = grown[from]
        else {
            return as_leaf;
        };
        let (lows, highs) = rows.into_iter().partition(|&row| f64::from(data.rows[row][column]) <= limit);
        let low_cost = self.adopt(grown, under, data, lows, leaf_cost);
        let high = self.0.len();
        let cost = low_cost + self.adopt(grown, under + 1, data, highs, leaf_cost);
        if cost < as_leaf {
            self.0[at].split = Some(Split { column, threshold: (limit as f32).next_up(), low: at + 1, high });
        } else {
            self.0.truncate(at + 1);
        }
        cost.min(as_leaf)
    }

    pub fn nodes(&self) -> &[Node] {
        &self.0
    }

    /// Where a value is unknown (NaN), the answer is that of the training rows which got that far.
    pub fn predict(&self, row: &[f32]) -> f32 {
        self.predict_from(0, row)
    }

    fn predict_from(&self, mut at: usize, row: &[f32]) -> f32 {
        while let Some(Split { column, threshold, low, high }) = self.0[at].split {
            if row[column].is_nan() {
                let [(a, x), (b, y)] =
                    [low, high].map(|child| (self.0[child].weight.max(1e-6), self.predict_from(child, row)));
                return (a * x + b * y) / (a + b);
            }
            at = if row[column] < threshold { low } else { high };
        }
        self.0[at].value
    }

    /// The columns tested on a row's way to its leaf, each with how far it moved the prediction.
    pub fn steps(&self, row: &[f32]) -> impl Iterator<Item = (usize, f32)> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let Node { value, split, .. } = self.0[at];
            let Split { column, threshold, low, high } = split.filter(|split| !row[split.column].is_nan())?;
            at = if row[column] < threshold { low } else { high };
            Some((column, self.0[at].value - value))
        })
    }

    /// Whether a tree read from a file is one, of modest depth, on rows of this many columns.
    pub fn is_sound(&self, columns: usize) -> bool {
        let mut depths = vec![None; self.0.len()];
        let mut adopts = |at: usize, child: usize| {
            let depth = depths[at].unwrap_or(0) + 1;
            child > at
                && depth <= 200
                && depths.get_mut(child).is_some_and(|slot| slot.replace(depth).is_none())
        };
        let mut nodes = self.0.iter().enumerate();
        !self.0.is_empty()
            && nodes.all(|(at, node)| {
                node.split.is_none_or(|split| {
                    split.column < columns && adopts(at, split.low) && adopts(at, split.high)
                })
            })
    }

    /// Gives each column the number that stands in its place in `numbers`.
    pub(super) fn renumber(&mut self, numbers: &[usize]) {
        self.0
            .iter_mut()
            .filter_map(|node| node.split.as_mut())
            .for_each(|split| split.column = numbers[split.column]);
    }

    /// The same tree on rows that hold only the columns it tests, and their names.
    pub fn with_used_columns(mut self, names: &[String]) -> (Self, Vec<String>) {
        let mut used: Vec<_> = self.0.iter().filter_map(|node| Some(node.split?.column)).collect();
        used.sort_unstable();
        used.dedup();
        self.renumber(
            &(0..names.len()).map(|column| used.partition_point(|&other| other < column)).collect::<Vec<_>>(),
        );
        (self, used.into_iter().map(|column| names[column].clone()).collect())
    }
}

/// Four decimals keep a stored tree small, and hide the last bits in which platforms differ.
pub(super) fn rounded(value: f32) -> f32 {
    (value * 1e4).round() / 1e4 + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNPRUNED: Pruning = Pruning { least_rows: 1, leaf_cost: 0.0 };

    fn data(rows: &[(f32, usize)]) -> Dataset {
        let mut data = Dataset::new(vec!["x".into()]);
        rows.iter().for_each(|&(x, class)| data.push(vec![x], class, 1.0));
        data
    }

    fn tied() -> Dataset {
        data(&[(0.0, 0), (0.0, 0), (0.0, 1), (1.0, 1), (1.0, 1), (1.0, 1)])
    }

    #[test]
    fn tied_values_are_split() {
        let tree = Tree::fit(&tied(), &UNPRUNED).unwrap();
        assert_eq!([tree.predict(&[0.0]), tree.predict(&[1.0])], [0.3333, 1.0]);
    }

    #[test]
    fn split_that_gains_less_than_a_leaf_costs_is_pruned() {
        // The split lowers the mean squared error by 1/9.
        let nodes = |leaf_cost| Tree::fit(&tied(), &Pruning { leaf_cost, ..UNPRUNED }).unwrap().nodes().len();
        assert_eq!([nodes(0.10), nodes(0.12)], [3, 1]);
    }

    #[test]
    fn unknown_value_gets_the_mean_of_both_branches() {
        let tree = Tree::fit(&tied(), &UNPRUNED).unwrap();
        assert!((tree.predict(&[f32::NAN]) - 4.0 / 6.0).abs() < 1e-3);
    }

    #[test]
    fn tree_with_a_loop_or_a_missing_column_is_not_sound() {
        let is_sound = |json| serde_json::from_str::<Tree>(json).unwrap().is_sound(1);
        assert!(is_sound("[[0,1,[0,0.5,1,2]],[0,1,null],[1,1,null]]"));
        assert!(!is_sound("[[0,1,[0,0.5,0,1]],[0,1,null]]"));
        assert!(!is_sound("[[0,1,[1,0.5,1,2]],[0,1,null],[1,1,null]]"));
    }
}
