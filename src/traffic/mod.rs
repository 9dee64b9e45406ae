//! Measures how well someone who watches a link can tell which page is loaded over it.
//!
//! [`read`] turns captures and cell files into a labelled [`Set`] of traces, [`features`] turns those
//! into a table, and [`experiments`] train and score classifiers on it. Whatever is fitted, be it a
//! scale, a vocabulary, a parameter or a choice of features, is fitted on training traces alone.

pub mod experiments;
pub mod features;
mod learner;
pub mod read;
pub mod record;
pub mod report;
mod scenario;
mod set;
mod trace;

pub use learner::{Classifier, Learner, Machine, Progress, Tuning};
pub use scenario::Scenario;
pub use set::{Page, Sample, Set};
pub use trace::{Direction, Known, Packet, Server, Trace};
