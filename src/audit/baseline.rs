//! What has changed since an earlier audit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Audit;
use crate::sheet;
use crate::visit::shape;

const LIMIT_MB: u64 = 200;

/// The part of an audit's JSON that is compared.
#[derive(Deserialize)]
pub struct Baseline {
    format: u32,
    site: String,
    scripts: Vec<Item>,
    third_parties: Vec<Item>,
    findings: Vec<Item>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    url: String,
    domain: String,
    kind: String,
    category: String,
    tracker: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// A domain that tracks, or a tracker's script.
    Tracker,
    Finding,
    ThirdParty,
}

#[derive(Debug, Serialize)]
pub struct Change {
    /// Or else it has gone.
    pub added: bool,
    pub subject: Subject,
    pub name: String,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let text = sheet::decode(&sheet::read_bytes(path, LIMIT_MB)?)?;
            let baseline: Self =
                serde_json::from_str(&text).context("it is not what `audit --format json` prints")?;
            ensure!(
                baseline.format <= Audit::FORMAT,
                "it has format {}, from a newer trackhound",
                baseline.format
            );
            Ok(baseline)
        };
        read().with_context(|| format!("cannot read the baseline {path:?}"))
    }

    /// What is new comes first.
    pub fn changes(&self, audit: &Audit) -> Result<Vec<Change>> {
        ensure!(
            self.site == audit.site,
            "the baseline is of {}, and this audit of {}",
            self.site,
            audit.site
        );
        let now = Self::deserialize(serde_json::to_value(audit)?)?;
        let changes = |added, facts: BTreeSet<_>| {
            facts.into_iter().map(move |(subject, name)| Change { added, subject, name })
        };
        Ok(changes(true, now.beyond(self)).chain(changes(false, self.beyond(&now))).collect())
    }

    /// What `other` lacks. A script that has taken the place of one of its kind on its domain is the
    /// same script, since some get a new name with each release, or each visit.
    fn beyond(&self, other: &Self) -> BTreeSet<(Subject, String)> {
        let theirs = other.scripts();
        let scripts = self.scripts().into_iter().flat_map(|(kind, names)| match theirs.get(&kind) {
            Some(known) if known.is_subset(&names) => &names - known,
            Some(_) => BTreeSet::new(),
            None => names,
        });
        // Another release or model may put the same script in another category.
        let scripts = scripts.filter(|name| !theirs.values().any(|known| known.contains(name)));
        scripts.map(|name| (Subject::Tracker, name)).chain(&self.facts() - &other.facts()).collect()
    }

    /// The trackers' scripts without their versions, by domain and category.
    fn scripts(&self) -> BTreeMap<(&str, &str), BTreeSet<String>> {
        let mut scripts = BTreeMap::<_, BTreeSet<_>>::new();
        for script in self.scripts.iter().filter(|script| script.tracker) {
            let address = script.url.split_once("://").map_or("", |(_, address)| address);
            let (host, path) = address.split_once('/').unwrap_or((address, ""));
            let domain = crate::visit::domain_of_host(host);
            let name = format!("{domain}/{}", shape::general(path));
            scripts.entry((domain, &*script.category)).or_default().insert(name);
        }
        scripts
    }

    fn facts(&self) -> BTreeSet<(Subject, String)> {
        let trackers = self.third_parties.iter().filter(|party| party.tracker);
        let findings =
            self.findings.iter().map(|found| (Subject::Finding, format!("{}: {}", found.kind, found.domain)));
        findings
            .chain(trackers.map(|party| (Subject::Tracker, party.domain.clone())))
            .chain(self.third_parties.iter().map(|party| (Subject::ThirdParty, party.domain.clone())))
            .collect()
    }
}
