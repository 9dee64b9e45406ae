//! Finds web trackers by what their scripts do, and writes a blocklist.
//!
//! Every page load is a [`visit::Job`] that yields a [`visit::Visit`]. All later stages are pure
//! functions of stored visits.

pub mod archive;
pub mod audit;
pub mod blocklist;
pub mod browser;
pub mod crawl;
pub mod detect;
pub mod filters;
pub mod import;
pub mod learn;
pub mod mix;
pub mod net;
pub mod parties;
pub mod pipeline;
pub mod render;
pub mod report;
pub mod sheet;
pub mod store;
pub mod visit;
