//! A finished list, with its evidence. It is also the format of `rules.json`.
//!
//! Nothing in these types may hold a parameter's value: all of it is published.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Pattern;
use crate::render::Cell;
use crate::visit::Kind;

/// Which requests to its addresses a rule stops, from fewest to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// A third party's pixels. Nothing else was seen, and the address may be an innocent service's.
    Images,
    /// A third party's pixels, beacons and fetches. Scripts or frames at the same addresses are harmless.
    Reports,
    ThirdParty,
    /// The host is a site's own name for a tracker's server, so `$third-party` would never match.
    /// Everything but a page is stopped, so that links through it still open.
    Cloaked,
}

impl Scope {
    /// The narrowest that stops a third party's request of this kind.
    pub(super) fn of(kind: Kind) -> Self {
        let stops = |scope: &Self| scope.kinds().contains(&kind);
        [Self::Images, Self::Reports].into_iter().find(stops).unwrap_or(Self::ThirdParty)
    }

    /// Empty for every kind.
    pub(super) fn kinds(self) -> &'static [Kind] {
        use Kind::*;
        match self {
            Self::Images => &[Image],
            Self::Reports => &[Image, Ping, Fetch],
            Self::ThirdParty => &[],
            Self::Cloaked => &[Script, Image, Fetch, Ping, Frame, WebSocket, Other],
        }
    }
}

/// A blocklist, as `rules.json` holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct List {
    /// The version of this format.
    pub format: u32,
    pub title: String,
    pub license: String,
    /// When the last first visit was made, in seconds since the Unix epoch. A list is as old as its
    /// crawl, however recently it was written.
    pub crawled: i64,
    /// The sites that loaded.
    pub sites: usize,
    /// The in-degree that a third party had to exceed.
    pub in_degree: usize,
    /// The sites that were loaded again with the list on.
    pub revisited: usize,
    /// The requests that were judged to be tracking.
    pub tracking: usize,
    /// Those of them that a rule matches.
    pub stopped: usize,
    /// Most useful first.
    pub rules: Vec<Rule>,
    pub held: Vec<Held>,
    /// Stands for the state of `crawl.db` and the program that made the list.
    pub made_from: String,
}

impl List {
    pub const FORMAT: u32 = 1;
    pub const FILE_NAME: &str = "rules.json";

    /// The list that a finished folder holds.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(Self::FILE_NAME);
        let read = || -> Result<Self> {
            let list: Self = serde_json::from_slice(&std::fs::read(&path)?)?;
            ensure!(list.format > 0, "it is no list of trackhound's");
            ensure!(list.format <= Self::FORMAT, "it has format {}, from a newer trackhound", list.format);
            Ok(list)
        };
        read().with_context(|| format!("cannot read the list {path:?}"))
    }

    pub fn crawl_time(&self) -> Timestamp {
        Timestamp::from_second(self.crawled).unwrap_or_default()
    }

    /// The share of the tracking seen that the rules stop, from 0 to 100.
    pub fn percent_stopped(&self) -> f64 {
        100.0 * self.stopped as f64 / self.tracking.max(1) as f64
    }
}

/// One line of a list, and the evidence for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// In Adblock Plus syntax.
    pub rule: String,
    pub pattern: Pattern,
    pub scope: Scope,
    /// Sites on which the rule is off: their owner also owns the host, or they alone break without it.
    pub except_on: Vec<String>,
    /// The hosts that a DNS filter may refuse because of this rule.
    pub dns_hosts: Vec<String>,
    /// On how many sites the page was compared with the rule on and off.
    pub checked_on: usize,
    /// The [`List::crawled`] of the last crawl that saw it match.
    pub last_seen: i64,
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl Rule {
    /// In Adblock Plus syntax, with no site excepted.
    pub(super) fn text(pattern: Pattern, scope: Scope) -> String {
        Self::new(pattern, scope, Vec::new(), Evidence::default()).rule
    }

    pub(super) fn new(pattern: Pattern, scope: Scope, except_on: Vec<String>, evidence: Evidence) -> Self {
        let party = (scope != Scope::Cloaked).then_some("third-party");
        let options: Vec<_> =
            party.into_iter().chain(scope.kinds().iter().map(|kind| kind.filter_option())).collect();
        let mut rule = format!("{pattern}${}", options.join(","));
        if !except_on.is_empty() {
            rule += &format!(",domain=~{}", except_on.join("|~"));
        }
        Self { rule, pattern, scope, except_on, dns_hosts: Vec::new(), checked_on: 0, last_seen: 0, evidence }
    }
}

/// Why an address is taken for a tracker's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub category: String,
    pub sites: usize,
    /// The first few of those sites.
    pub seen_on: Vec<String>,
    pub example: String,
    pub reason: String,
}

impl Evidence {
    pub const COLUMNS: [&str; 5] = ["category", "sites", "seen_on", "example", "reason"];

    pub fn cells(&self) -> [Cell; 5] {
        let Self { category, sites, seen_on, example, reason } = self;
        [category.into(), (*sites).into(), seen_on.join(" ").into(), example.into(), reason.into()]
    }
}

/// A rule that the evidence calls for, but that is not in the list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Held {
    /// Empty if no rule can be written for the address.
    pub rule: String,
    pub held_because: String,
    /// For breakage: the page with the rule off and on, as paths in the output folder.
    pub pictures: Option<[String; 2]>,
    #[serde(flatten)]
    pub evidence: Evidence,
}
