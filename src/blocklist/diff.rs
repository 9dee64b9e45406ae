//! What a recrawl with the trackers blocked no longer asked for.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{shape, shown};
use crate::visit::{Visit, domain_of, without_query};

/// One blocked visit, reduced to what the first visit is compared with.
pub struct Diff {
    site: String,
    asked: FxHashSet<u64>,
    loaded: FxHashSet<u64>,
}

impl Diff {
    /// `None` if the visit failed or blocked nothing, for then an absence shows nothing.
    pub fn of(blocked: &Visit) -> Option<Self> {
        let telling = blocked.is_good() && blocked.requests.iter().any(|request| request.blocked);
        let requests = || blocked.requests.iter();
        Some(Self {
            site: blocked.site().filter(|_| telling)?,
            asked: requests().map(|request| key(&request.url)).collect(),
            loaded: requests().filter(|request| !request.blocked).map(|request| key(&request.url)).collect(),
        })
    }

    /// Whether both visits ended on the same site.
    pub(super) fn pairs_with(&self, open: &Visit) -> bool {
        open.site().as_ref() == Some(&self.site)
    }

    /// Whether the page no longer even tried this address. One that a rule stopped was tried.
    pub(super) fn is_missing(&self, url: &str) -> bool {
        !self.asked.contains(&key(url))
    }

    pub(super) fn still_loaded(&self, url: &str) -> bool {
        self.loaded.contains(&key(url))
    }
}

/// Equal for addresses that differ only as two loads of one page do.
fn key(url: &str) -> u64 {
    let (origin, path) = shown::split_origin(without_query(url));
    FxBuildHasher.hash_one((domain_of(&origin), shape::general(path)))
}
