//! Adds the sightings of many visits up, so that no crawl is ever held in memory.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::pool::{Pool, Tally};
use super::scene::{Endpoint, Relays, Scene};
use super::sighting::{Seen, Sighting, sightings};
use crate::parties::{Parties, Standing};
use crate::visit::{Kind, Observer, Visit, without_query};

/// What one good visit adds to a [`Survey`].
pub struct Digest {
    site: String,
    sightings: BTreeMap<Endpoint, Sighting>,
    /// Each script, first parties' too, by its address without the query.
    scripts: BTreeMap<String, (Endpoint, Standing)>,
    watched_all: bool,
    watched_common: bool,
}

impl Digest {
    /// `None` for a visit that failed.
    pub fn of(visit: &Visit, parties: &Parties, relays: &Relays) -> Option<Self> {
        let scene = Scene::of(visit, parties, relays).filter(|_| visit.is_good())?;
        let scripts =
            visit.requests.iter().filter(|request| request.kind == Kind::Script).filter_map(|request| {
                let place = scene.destination(request)?;
                Some((without_query(&request.url).to_owned(), (Endpoint::of(request, place), place.standing)))
            });
        let mut sightings = sightings(&scene);
        sightings.retain(|_, sighting| sighting.is_third);
        let watched_all = visit.observer.tool == Observer::OWN;
        let watched_common = visit.observer.tool == Observer::COLLECTOR;
        Some(Self {
            scripts: scripts.collect(),
            sightings,
            site: scene.site.domain,
            watched_all,
            watched_common,
        })
    }
}

/// An endpoint over the whole crawl.
#[derive(Default)]
pub(super) struct Total {
    pub tally: Tally,
    pub seen: Seen,
    pub sites: Sites,
    /// On how many of the sites each of these was seen.
    pub proven: usize,
    pub serves: usize,
    pub draws: usize,
    pub works_a_button: usize,
}

pub(super) struct ScriptUse {
    /// Where it stood farthest from a site.
    pub endpoint: Endpoint,
    pub standing: Standing,
    pub sites: Sites,
}

/// Sites by number, in order.
#[derive(Default)]
pub(super) struct Sites(Vec<u32>);

impl Sites {
    /// Whether the site is new.
    fn insert(&mut self, site: u32) -> bool {
        self.0.binary_search(&site).map_err(|at| self.0.insert(at, site)).is_err()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// What every third party's endpoint and every script did over a crawl.
#[derive(Default)]
pub struct Survey {
    pub(super) pool: Pool,
    pub(super) totals: FxHashMap<Endpoint, Total>,
    pub(super) scripts: BTreeMap<String, ScriptUse>,
    sites: FxHashMap<String, u32>,
    watched_all: bool,
    watched_common: bool,
    apis: FxHashSet<String>,
}

impl Survey {
    pub fn add(&mut self, digest: Digest) {
        let next = self.sites.len() as u32;
        let site = *self.sites.entry(digest.site).or_insert(next);
        self.watched_all |= digest.watched_all;
        self.watched_common |= digest.watched_common;
        for (endpoint, Sighting { traits, seen, .. }) in digest.sightings {
            for api in &seen.executed {
                if !self.apis.contains(api) {
                    self.apis.insert(api.clone());
                }
            }
            let total = self.totals.entry(endpoint.clone()).or_default();
            if total.sites.insert(site) {
                self.pool.add(&endpoint, traits);
                total.tally.add(traits);
                total.proven += usize::from(seen.proven);
                total.serves += usize::from(seen.serves);
                total.works_a_button += usize::from(seen.works_a_button);
                total.draws += usize::from(seen.draws);
            }
            total.seen.absorb(seen);
        }
        for (url, (endpoint, standing)) in digest.scripts {
            let first = || ScriptUse { endpoint: endpoint.clone(), standing, sites: Sites::default() };
            let script = self.scripts.entry(url).or_insert_with(first);
            script.sites.insert(site);
            if standing > script.standing {
                (script.endpoint, script.standing) = (endpoint, standing);
            }
        }
    }

    /// Whether a call of this API would have been recorded. Another tool's catalogue is not known,
    /// so an API counts as watched once the tool has recorded it, or is one of the collector's.
    pub(super) fn watched(&self, api: &str) -> bool {
        self.watched_all
            || self.apis.contains(api)
            || (self.watched_common && super::conduct::is_always_watched(api))
    }
}
