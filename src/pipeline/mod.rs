//! The stages, from a list of sites to a blocklist: the library's front door.

mod analyse;
mod import;
mod sites;

pub use analyse::{AnalyseOptions, Analysis, analyse};
pub use import::{Imported, import};
mod crawl;

pub use crawl::{CrawlOptions, crawl};

pub use sites::write_sites;
