//! Support vector machines with kernels, for many classes.

mod rank;
mod rbf;
mod solver;

pub use rank::RankSvm;
pub use rbf::{Rbf, rbf_predictions};
