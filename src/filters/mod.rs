//! Reads filter lists, and matches requests against them.

mod matcher;

pub use matcher::Matcher;
