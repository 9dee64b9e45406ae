//! The classic classifiers for binary vectors and two classes, behind one interface.

use anyhow::Result;
use smartcore::ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters};

use super::alternating::AlternatingTree;
use super::linear::Linear;
use super::{Dataset, Pruning, Tree, id3};

const FOREST_TREES: usize = 30;

#[derive(Clone, Copy, Debug)]
pub enum Classifier {
    NaiveBayes,
    Logistic,
    LinearSvm,
    Id3,
    AlternatingTree,
    PrunedTree(Pruning),
    RandomForest,
}

impl Classifier {
    pub fn name(self) -> &'static str {
        match self {
            Self::NaiveBayes => "naive Bayes",
            Self::Logistic => "logistic regression",
            Self::LinearSvm => "linear SVM",
            Self::Id3 => "ID3",
            Self::AlternatingTree => "alternating tree",
            Self::PrunedTree(_) => "pruned tree",
            Self::RandomForest => "random forest",
        }
    }

    /// Learns from `train`, and scores each row of `test` from 0 to 1, where 0.5 or more is class 1.
    /// Only the pruned tree heeds the rows' weights.
    pub fn scores(self, train: &Dataset, test: &Dataset) -> Result<Vec<f32>> {
        let by_margin = |margin: &dyn Fn(&[f32]) -> f64| {
            test.rows.iter().map(|row| (1.0 / (1.0 + (-margin(row)).exp())) as f32).collect()
        };
        let linear = |model: Linear| by_margin(&|row| model.margin(row));
        let by_tree = |tree: Tree| test.rows.iter().map(|row| tree.predict(row)).collect();
        let has_one_class = train.classes.iter().all(|class| *class == train.classes[0]);
        Ok(match self {
            _ if has_one_class || train.columns.is_empty() || test.rows.is_empty() => {
                by_tree(id3::fit(train))
            }
            Self::NaiveBayes => linear(Linear::naive_bayes(train)),
            Self::Logistic => linear(Linear::logistic(train)?),
            Self::LinearSvm => linear(Linear::svm(train)),
            Self::Id3 => by_tree(id3::fit(train)),
            Self::AlternatingTree => {
                let tree = AlternatingTree::fit(train);
                by_margin(&|row| 2.0 * tree.margin(row))
            }
            Self::PrunedTree(pruning) => by_tree(Tree::fit(train, &pruning)?),
            Self::RandomForest => {
                let parameters =
                    RandomForestRegressorParameters::default().with_n_trees(FOREST_TREES).with_seed(0);
                let forest = RandomForestRegressor::fit(&train.matrix()?, &train.targets().0, parameters)?;
                forest.predict(&test.matrix()?)?.into_iter().map(|score| score as f32).collect()
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Classifier::*;
    use super::*;

    const TREE: Classifier = PrunedTree(Pruning { least_rows: 1, leaf_cost: 0.001 });

    /// Every pattern of four bits, ten times over.
    fn patterns(rule: fn([bool; 4]) -> bool) -> Dataset {
        let mut data = Dataset::new(["a", "b", "c", "d"].map(String::from).into());
        for number in 0..160 {
            let bits = [0, 1, 2, 3].map(|at| number >> at & 1 == 1);
            data.push(bits.map(f32::from).into(), rule(bits).into(), 1.0);
        }
        data
    }

    fn learns(classifier: Classifier, data: &Dataset) -> bool {
        classifier
            .scores(data, data)
            .unwrap()
            .iter()
            .map(|&score| usize::from(score >= 0.5))
            .eq(data.classes.iter().copied())
    }

    #[test]
    fn every_classifier_learns_a_conjunction() {
        for classifier in [NaiveBayes, Logistic, LinearSvm, Id3, AlternatingTree, TREE, RandomForest] {
            assert!(learns(classifier, &patterns(|[a, b, ..]| a && !b)), "{classifier:?}");
        }
    }

    #[test]
    fn only_trees_learn_a_choice_between_two_bits() {
        let data = patterns(|[a, b, c, _]| if a { b } else { c });
        assert!([Id3, AlternatingTree, TREE, RandomForest].iter().all(|&tree| learns(tree, &data)));
        assert!(![NaiveBayes, Logistic, LinearSvm].iter().any(|&linear| learns(linear, &data)));
    }
}
