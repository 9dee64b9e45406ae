//! One week's list against the last.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::{List, Pattern, Rule};
use crate::render::counted;

/// Trackers come and go from one crawl to the next; a rule outlives its last sighting this long.
const KEEP_SECONDS: i64 = 28 * 24 * 3600;

/// The rules of `previous` that a crawl made at `crawled` may keep without seeing them.
pub fn still_fresh(previous: &List, crawled: i64) -> impl Iterator<Item = &Rule> {
    previous.rules.iter().filter(move |rule| crawled - rule.last_seen <= KEEP_SECONDS)
}

/// How a list differs from the one that it follows.
#[derive(Debug, Default)]
pub struct Changes {
    pub added: Vec<String>,
    pub dropped: Vec<String>,
    /// Kept, though this crawl did not see them.
    pub unseen: Vec<String>,
}

impl Changes {
    /// Fails if `list` saw so much less than `previous` that the crawl itself must be at fault.
    pub fn between(previous: &List, list: &List) -> Result<Self> {
        ensure!(
            list.sites * 2 >= previous.sites && list.tracking * 4 >= previous.tracking,
            "coverage collapsed, so no list was written: this crawl saw {} on {}, and the previous one {} on {}\n\
             hint: sites.csv says which sites failed; a DNS filter or a proxy may be hiding the trackers",
            counted(list.tracking, "tracking request"),
            counted(list.sites, "site"),
            previous.tracking,
            previous.sites,
        );
        let only_in = |list: &List, other: &List| {
            let others: BTreeSet<&Pattern> = other.rules.iter().map(|rule| &rule.pattern).collect();
            list.rules
                .iter()
                .filter(|rule| !others.contains(&rule.pattern))
                .map(|rule| rule.rule.clone())
                .collect()
        };
        let unseen = list.rules.iter().filter(|rule| rule.last_seen != list.crawled);
        Ok(Self {
            added: only_in(list, previous),
            dropped: only_in(previous, list),
            unseen: unseen.map(|rule| rule.rule.clone()).collect(),
        })
    }
}
