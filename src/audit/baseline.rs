//! What has changed since an earlier audit.

use std::collections::BTreeSet;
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
        let (old, new) = (self.facts(), Self::deserialize(serde_json::to_value(audit)?)?.facts());
        let change = |added| {
            move |(subject, name): &(Subject, String)| Change { added, subject: *subject, name: name.clone() }
        };
        Ok(new.difference(&old).map(change(true)).chain(old.difference(&new).map(change(false))).collect())
    }

    /// A script's new version is not a new script.
    fn facts(&self) -> BTreeSet<(Subject, String)> {
        let scripts = self.scripts.iter().filter(|script| script.tracker).map(|script| {
            let address = script.url.split_once("://").map_or("", |(_, address)| address);
            let (host, path) = address.split_once('/').unwrap_or((address, ""));
            (Subject::Tracker, format!("{}/{}", crate::visit::domain_of_host(host), shape::general(path)))
        });
        let trackers = self.third_parties.iter().filter(|party| party.tracker);
        let findings =
            self.findings.iter().map(|found| (Subject::Finding, format!("{}: {}", found.kind, found.domain)));
        (scripts.chain(findings))
            .chain(trackers.map(|party| (Subject::Tracker, party.domain.clone())))
            .chain(self.third_parties.iter().map(|party| (Subject::ThirdParty, party.domain.clone())))
            .collect()
    }
}
