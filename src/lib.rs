//! Finds web trackers by what their scripts do, and writes a blocklist with evidence for every rule.
//!
//! [`generate`] is the `trackhound generate` command as a function. It needs Chromium or Chrome on
//! this machine, or else the workers of a [queue](QueueOptions).
//!
//! ```no_run
//! let mut options = trackhound::Options::default();
//! options.crawl.consent = trackhound::Consent::Reject;
//!
//! let sites = ["example.com", "example.org", "example.net"];
//! let published = trackhound::generate(&sites, "output", &options)?;
//! for rule in &published.list.rules {
//!     println!("{}: {}", rule.rule, rule.evidence.reason);
//! }
//! # anyhow::Ok(())
//! ```
//!
//! [`Options`] groups the command's options. [`Published`] holds the [`List`], whose every [`Rule`] is a
//! line of Adblock Plus syntax with its [`Evidence`]. A domain counts as a third party only when more
//! than two sites use it, so a useful list needs many sites.
//!
//! Only what these pages show is the library's interface. The modules that they leave out are public
//! for the binary and the tests, and change in any release.

// Every page load is a `visit::Job` that yields a `visit::Visit`. All later stages are pure
// functions of stored visits.
#[doc(hidden)]
pub mod archive;
#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod blocklist;
#[doc(hidden)]
pub mod browser;
#[doc(hidden)]
pub mod crawl;
#[doc(hidden)]
pub mod detect;
#[doc(hidden)]
pub mod filters;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod learn;
#[doc(hidden)]
pub mod mix;
#[doc(hidden)]
pub mod net;
#[doc(hidden)]
pub mod parties;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod render;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod sheet;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod traffic;
#[doc(hidden)]
pub mod visit;

#[doc(inline)]
pub use self::{
    blocklist::{Changes, Evidence, Held, List, Rule},
    browser::Options as BrowserOptions,
    crawl::{CrawlerOptions, cluster::QueueOptions},
    detect::Method,
    pipeline::{
        AnalyseOptions, CrawlOptions, ListOptions, Options, Published, Recrawl, RecrawlOptions, generate,
    },
    visit::Consent,
};
