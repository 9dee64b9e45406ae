//! Gradient-boosted trees for two classes, trained by forust and kept as our own [`Tree`]s.

use anyhow::Result;
use forust_ml::{GradientBooster, Matrix};
use serde::{Deserialize, Serialize};

use super::tree::rounded;
use super::{Dataset, Node, Split, Tree};

#[derive(Clone, Copy, Debug)]
pub struct Boosting {
    pub rounds: usize,
    pub rate: f32,
    pub depth: usize,
    /// The share of the columns that each tree may use.
    pub column_share: f64,
    pub least_leaf_weight: f32,
}

/// The log odds of class 1 are the sum of the trees' predictions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Boosted(Vec<Tree>);

impl Boosted {
    pub fn fit(data: &Dataset, boosting: &Boosting) -> Result<Self> {
        let (values, (classes, weights)) = (data.by_column(), data.targets());
        let mut booster = GradientBooster::default()
            .set_iterations(boosting.rounds)
            .set_learning_rate(boosting.rate)
            .set_max_depth(boosting.depth)
            .set_colsample_bytree(boosting.column_share)
            .set_min_leaf_weight(boosting.least_leaf_weight)
            .set_initialize_base_score(false)
            .set_base_score(0.0)
            .set_allow_missing_splits(false)
            .set_parallel(false);
        booster.fit(&Matrix::new(&values, data.rows.len(), data.columns.len()), &classes, &weights, None)?;
        let trees = booster.trees.iter().map(|tree| {
            let nodes = tree.nodes.iter().map(|node| Node {
                value: rounded(node.weight_value),
                weight: node.hessian_sum.ceil(),
                split: (!node.is_leaf).then_some(Split {
                    column: node.split_feature,
                    threshold: node.split_value as f32,
                    low: node.left_child,
                    high: node.right_child,
                }),
            });
            Tree(nodes.collect())
        });
        Ok(Self(trees.collect()))
    }

    pub fn trees(&self) -> &[Tree] {
        &self.0
    }

    pub fn probability(&self, row: &[f32]) -> f32 {
        let odds: f32 = self.0.iter().map(|tree| tree.predict(row)).sum();
        1.0 / (1.0 + (-odds).exp())
    }

    /// How far each column moved a row's log odds.
    pub fn contributions(&self, row: &[f32]) -> Vec<f32> {
        let mut moved = vec![0.0; row.len()];
        self.0.iter().flat_map(|tree| tree.steps(row)).for_each(|(column, step)| moved[column] += step);
        moved
    }

    /// Each column's share of all that the splits moved the training rows.
    pub fn influence(&self, columns: usize) -> Vec<f64> {
        let mut moved = vec![0.0; columns];
        for nodes in self.0.iter().map(Tree::nodes) {
            for (node, split) in nodes.iter().filter_map(|node| Some((node, node.split?))) {
                let step =
                    |child: usize| f64::from(nodes[child].weight * (nodes[child].value - node.value).abs());
                moved[split.column] += step(split.low) + step(split.high);
            }
        }
        let total = moved.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        moved.into_iter().map(|one| one / total).collect()
    }

    /// Gives each column the number that stands in its place in `numbers`.
    pub fn renumber(&mut self, numbers: &[usize]) {
        self.0.iter_mut().for_each(|tree| tree.renumber(numbers));
    }
}
