//! Reads filter lists, and matches requests against them.

mod catalogue;
mod conditions;
mod list;
mod matcher;
mod tds;

pub use list::{FilterList, Listing};
pub use matcher::Matcher;
