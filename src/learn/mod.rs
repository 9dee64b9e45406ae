//! Data sets, classifiers, folds and metrics. Knows nothing of the web.
//!
//! Nothing here draws on the clock or on the number of threads: the same data give the same result.

mod alternating;
mod boosted;
mod classifier;
mod dataset;
mod extra_trees;
mod folds;
mod id3;
mod linear;
mod matrix;
mod metrics;
mod ranking;
mod selection;
mod simd;
mod svm;
mod tree;

pub use boosted::{Boosted, Boosting};
pub use classifier::Classifier;
pub use dataset::Dataset;
pub use extra_trees::{ExtraTrees, Forestry, Impurity};
pub use folds::{grouped_folds, stratified_folds};
pub use matrix::{Examples, Matrix, Prediction, first_largest};
pub use metrics::{Confusion, precision_recall};
pub use selection::{ColumnDistance, Selection, select};
pub use svm::{RankSvm, Rbf, rbf_predictions};
pub use tree::{Node, Pruning, Split, Tree};
