//! The stages, from a list of sites to a blocklist: the library's front door.

mod analyse;
mod audit;
mod choices;
mod compare;
mod crawl;
mod folder;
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
pub use import::{Imported, import};
pub use model::{LabelOptions, label, read_model};
pub use publish::{Published, classify, current_list, publish};
pub use recrawl::{Recrawl, recrawl};
pub use sites::write_sites;
