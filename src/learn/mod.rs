//! Data sets, classifiers, folds and metrics. Knows nothing of the web.
//!
//! Nothing here draws on the clock or on the number of threads: the same data give the same result.

mod boosted;
mod dataset;
mod tree;

pub use boosted::{Boosted, Boosting};
pub use dataset::Dataset;
pub use tree::{Node, Pruning, Split, Tree};
