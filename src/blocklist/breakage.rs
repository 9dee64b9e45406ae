//! An address that a page was shown to need, and what the list does about it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Exception, Pattern, shape, shown};
use crate::visit::{Pass, Visit, host_of, without_query};

const WORKING_FOR_EACH_BROKEN: usize = 10;

/// An address that a page needs, and the proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakage {
    pub pattern: Pattern,
    pub entry: String,
    pub site: String,
    pub damage: String,
    /// The passes that hold the pictures from before and after.
    pub pictures: [Pass; 2],
    /// Every site that worked only once it was let through.
    pub needed_on: BTreeSet<String>,
    /// How many pages worked without it.
    pub worked_on: usize,
}

impl Breakage {
    /// A common tracker is tried on hundreds of sites, and one of them will lean on it. That is
    /// reason to except the site, and none to let the tracker through everywhere.
    pub fn exception(&self, pictures: [String; 2]) -> Exception {
        let Self { pattern, site, damage, needed_on, worked_on, .. } = self;
        let mut because = format!("blocking it breaks {site}: {damage}");
        let mut only_on = Vec::new();
        if *worked_on >= WORKING_FOR_EACH_BROKEN * needed_on.len() {
            because +=
                &format!("; {worked_on} sites work without it, so it is let through only where it is needed");
            only_on.extend(needed_on.iter().cloned());
        }
        Exception { pattern: pattern.clone(), because, pictures: Some(pictures), only_on }
    }

    /// Whether a visit was refused this address.
    pub fn was_stopped_in(&self, visit: &Visit) -> bool {
        stopped(visit).any(|(host, path)| self.pattern.matches(&host, &path))
    }
}

/// The host and path of each request that a visit was refused.
pub(super) fn stopped(visit: &Visit) -> impl Iterator<Item = (String, String)> {
    visit.requests.iter().filter(|request| request.blocked).filter_map(|request| {
        let (port, path) = shown::port_and_path(without_query(&request.url));
        Some((host_of(&request.url)?, port + &shape::before_values(path).to_ascii_lowercase()))
    })
}
