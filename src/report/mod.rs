//! The tables and pages that people read. No parameter's value may reach any of them.

mod sites;

pub use sites::{SiteRow, Sites};
