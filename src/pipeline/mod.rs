//! The stages, from a list of sites to a blocklist.

mod analyse;
mod audit;
mod choices;
mod compare;
mod crawl;
mod folder;
mod generate;
mod import;
mod model;
mod publish;
mod recrawl;
mod rules;
mod sites;

pub use analyse::{AnalyseOptions, Analysis, analyse};
pub use audit::{AuditOptions, audit};
pub use choices::{ListChoices, ListOptions, Previous, Remembered};
pub use compare::{compare, missing_from};
pub use crawl::{CrawlOptions, crawl};
pub use generate::{Options, generate};
pub use import::{Imported, import};
pub use model::{LabelOptions, label, read_model};
pub use publish::{Published, classify, current_list, publish};
pub use recrawl::{Recrawl, RecrawlOptions, recrawl};
pub use sites::write_sites;
