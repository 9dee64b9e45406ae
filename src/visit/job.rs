//! A page load that is asked for.

use serde::{Deserialize, Serialize};

use super::Probe;

/// One page load. A stored visit answers a job only if its own job is equal to it, so a visit made
/// under other rules or options is stale and is made again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// A URL, or a bare host (perhaps with a port and path) to try over HTTPS and then HTTP.
    pub entry: String,
    pub pass: Pass,
    pub consent: Consent,
    /// How many pages of the site to load after the first.
    pub further_pages: u32,
    /// Adblock Plus rules to block during the visit.
    pub block: Vec<String>,
    /// Keep a picture of the page in [`super::Look::picture`].
    pub picture: bool,
    /// Keep [`super::Visit::sources`].
    pub keep_scripts: bool,
    /// Left out when off, so that the jobs of stored crawls stay the same.
    #[serde(skip_serializing_if = "Probe::is_off")]
    pub probe: Probe,
}

impl Job {
    pub const MOST_FURTHER_PAGES: u32 = 100;

    /// Whether the operator named the entry. Any other was named by a page.
    pub fn is_listed(&self) -> bool {
        self.pass != Pass::front_page()
    }
}

/// Why a page is loaded. A crawl holds one visit for each entry and pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pass {
    /// The first visit, with nothing blocked.
    #[default]
    Open,
    /// The recrawl, with trackers blocked.
    Blocked,
    /// A load made to check the list; the name tells one check from another.
    Check(String),
}

impl Pass {
    /// The check of whether a host that would be blocked is a site in its own right.
    pub fn front_page() -> Self {
        Self::Check("front page".into())
    }
}

/// What to answer a consent dialog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    #[default]
    Accept,
    Reject,
    Ignore,
}
