//! The tables and pages that people read. No parameter's value may reach any of them.

pub mod audit;
pub mod comparison;
mod crawl;
mod graph;
pub mod model;
mod reach;
mod sites;
mod summary;
mod tables;

pub use crawl::{Crawl, Pictures};
pub use graph::Graph;
pub use reach::Reach;
pub use sites::{SiteRow, Sites};
pub use summary::{age, summary, warnings};
pub use tables::{REQUEST_COLUMNS, changes, domains, request_rows, review, write_scripts};
