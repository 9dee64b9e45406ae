//! Features, evidence and verdicts for scripts and requests.
//!
//! A visit becomes a `Scene` (who sent what where), then sightings (behaviour bits and direct
//! evidence for each endpoint), which add up to a [`Survey`] that `judge` turns into verdicts.

mod answer;
mod borderline;
mod close_up;
mod conduct;
mod cookie;
pub mod evaluate;
mod exchange;
mod judge;
pub mod labels;
mod layers;
mod markers;
mod model;
mod pool;
mod proof;
mod reason;
mod scene;
mod seed;
mod sighting;
mod survey;
pub mod train;
mod traits;
mod verdict;

pub use close_up::CloseUp;
pub use cookie::CookieLine;
pub use exchange::{body_bytes, is_bare, is_refused, is_report, last_hop, plants_cookie};
pub use judge::{Verdicts, judge};
pub use layers::peeled;
pub use markers::hashes;
pub use model::{Model, ScriptTree};
pub use proof::{Proof, payload};
pub use scene::Relays;
pub use seed::{Listed, Seeds};
pub use survey::{Digest, Survey};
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
