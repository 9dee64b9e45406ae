//! Data sets, classifiers, folds and metrics. Knows nothing of the web.
//!
//! Nothing here draws on the clock or on the number of threads: the same data give the same result.

mod alternating;
mod boosted;
mod classifier;
mod dataset;
mod folds;
mod id3;
mod linear;
mod metrics;
mod ranking;
mod tree;

pub use boosted::{Boosted, Boosting};
pub use classifier::Classifier;
pub use dataset::Dataset;
pub use folds::grouped_folds;
pub use metrics::{Confusion, precision_recall};
pub use tree::{Node, Pruning, Split, Tree};
