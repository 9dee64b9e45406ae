//! From verdicts to a list that is safe to subscribe to.

pub use crate::visit::shape;
mod shown;

pub use shown::{shown, shown_file};
