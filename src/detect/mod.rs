//! Features, evidence and verdicts for scripts and requests.

mod verdict;

pub use verdict::{Category, Evidence, Judged, Script, Verdict};

/// How trackers are told from the rest.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// What scripts read and what requests send, with direct evidence
    #[default]
    Full,
    /// DMTrackerDetector as published: callers' API bits, one tree, and the two-parameter diff
    Published,
}
