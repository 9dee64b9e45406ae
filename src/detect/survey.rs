//! Adds the sightings of many visits up, so that no crawl is ever held in memory.
//!
//! A large crawl has millions of endpoints, most of them seen once, so a total keeps no path and
//! names its sites and APIs by number.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::conduct::is_always_watched;
use super::model::ScriptTree;
use super::pool::{Pool, Tally};
use super::scene::{Endpoint, Key, Relays, Scene};
use super::sighting::{Seen, Sighting, sightings};
use super::traits::Traits;
use crate::parties::{Parties, Standing};
use crate::visit::{Kind, Observer, Visit, domain_of_host, without_query};

/// A set of the tools that record API calls. Each has its own catalogue, and a HAR has none.
#[derive(Clone, Copy, Default, PartialEq)]
struct Watchers(u8);

impl Watchers {
    const NONE: Self = Self(0);
    const OWN: Self = Self(1);
    const COLLECTOR: Self = Self(2);
    const OTHER: Self = Self(4);

    fn of(observer: &Observer) -> Self {
        match &*observer.tool {
            Observer::OWN => Self::OWN,
            Observer::COLLECTOR => Self::COLLECTOR,
            Observer::HAR => Self::NONE,
            _ => Self::OTHER,
        }
    }

    fn add(&mut self, others: Self) {
        self.0 |= others.0;
    }

    fn has_any(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }
}

/// What one good visit adds to a [`Survey`].
pub struct Digest {
    site: String,
    sightings: Vec<(Endpoint, Key, Sighting)>,
    /// Each script, first parties' too, by its address without the query.
    scripts: Vec<(String, Key, Standing)>,
    watcher: Watchers,
    has_calls: bool,
}

impl Digest {
    /// `None` for a visit that failed.
    pub fn of(visit: &Visit, parties: &Parties, relays: &Relays) -> Option<Self> {
        let scene = Scene::of(visit, parties, relays).filter(|_| visit.is_good())?;
        let scripts =
            visit.requests.iter().filter(|request| request.kind == Kind::Script).filter_map(|request| {
                let place = scene.destination(request)?;
                let key = Endpoint::of(request, place).key();
                Some((without_query(&request.url).to_owned(), key, place.standing))
            });
        let sightings = sightings(&scene).into_iter().filter(|(_, sighting)| sighting.is_third);
        let sightings = sightings.map(|(endpoint, sighting)| {
            let key = endpoint.key();
            (endpoint, key, sighting)
        });
        Some(Self {
            scripts: scripts.collect(),
            sightings: sightings.collect(),
            site: scene.site.domain,
            watcher: Watchers::of(&visit.observer),
            has_calls: !visit.calls.is_empty(),
        })
    }
}

/// An endpoint over the whole crawl.
#[derive(Default)]
pub(super) struct Total {
    pub host: Arc<str>,
    pub is_script: bool,
    /// The tools that saw it.
    watchers: Watchers,
    pub tally: Tally,
    pub seen: Seen,
    pub sites: Numbers,
    /// A script's APIs under each attribution.
    pub executed: Numbers,
    pub caused: Numbers,
    /// On how many of the sites each of these was seen.
    pub proven: u32,
    pub serves: u32,
    pub draws: u32,
    pub works_a_button: u32,
}

impl Total {
    pub fn domain(&self) -> &str {
        domain_of_host(&self.host)
    }
}

/// What has been worked out from the pooled rows of endpoints. Those of one host are mostly alike.
#[derive(Default)]
pub(super) struct ByRow<'a, T>(FxHashMap<(&'a str, &'a Tally), T>);

impl<'a, T> ByRow<'a, T> {
    pub fn get(&mut self, survey: &Survey, total: &'a Total, make: impl FnOnce(&[f32]) -> T) -> &T {
        /// A bound on memory.
        const MOST: usize = 1 << 16;
        if self.0.len() == MOST {
            self.0.clear();
        }
        let Total { host, tally, .. } = total;
        self.0.entry((host, tally)).or_insert_with(|| make(&survey.pool.row(host, tally)))
    }
}

pub(super) struct ScriptUse {
    /// Where it stood farthest from a site.
    pub endpoint: Key,
    pub standing: Standing,
    pub sites: Numbers,
}

/// A set of sites or of APIs, in order.
#[derive(Default)]
pub(super) struct Numbers(SmallVec<u32, 2>);

impl Numbers {
    /// Whether the number is new.
    fn insert(&mut self, number: u32) -> bool {
        if self.0.last().is_none_or(|&last| last < number) {
            self.0.push(number);
            return true;
        }
        self.0.binary_search(&number).map_err(|at| self.0.insert(at, number)).is_err()
    }

    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }
}

/// Gives each name the next number.
#[derive(Default)]
struct Numbering(FxHashMap<String, u32>);

impl Numbering {
    fn number(&mut self, name: String) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(name).or_insert(next)
    }
}

/// Each API that has been recorded: its number, and the tools that recorded it.
#[derive(Default)]
struct Apis(FxHashMap<String, (u32, Watchers)>);

impl Apis {
    fn add_all(&mut self, names: BTreeSet<String>, watcher: Watchers, to: &mut Numbers) {
        for name in names {
            let next = self.0.len() as u32;
            let (number, watchers) = self.0.entry(name).or_insert((next, watcher));
            watchers.add(watcher);
            to.insert(*number);
        }
    }
}

/// What every third party's endpoint and every script did over a crawl.
#[derive(Default)]
pub struct Survey {
    pub(super) pool: Pool,
    pub(super) totals: Vec<Total>,
    /// Each endpoint's place among the totals.
    pub(super) places: FxHashMap<Key, u32>,
    pub(super) scripts: FxHashMap<String, ScriptUse>,
    hosts: FxHashSet<Arc<str>>,
    sites: Numbering,
    apis: Apis,
    /// The tools known to have watched calls. OpenWPM does so only if it is asked to.
    watching: Watchers,
}

impl Survey {
    pub fn add(&mut self, digest: Digest) {
        let site = self.sites.number(digest.site);
        let (watcher, is_blind) = (digest.watcher, digest.watcher == Watchers::NONE);
        if digest.has_calls || watcher != Watchers::OTHER {
            self.watching.add(watcher);
        }
        for (endpoint, key, Sighting { traits, seen, executed, caused, .. }) in digest.sightings {
            let place = *self.places.entry(key).or_insert_with(|| {
                let host =
                    self.hosts.get(&*endpoint.host).cloned().unwrap_or_else(|| (*endpoint.host).into());
                self.hosts.insert(Arc::clone(&host));
                self.totals.push(Total { host, is_script: endpoint.is_script, ..Total::default() });
                self.totals.len() as u32 - 1
            });
            let total = &mut self.totals[place as usize];
            if total.sites.insert(site) {
                self.pool.add(&endpoint.host, traits, is_blind);
                total.tally.add(traits, is_blind);
                total.proven += u32::from(seen.proven);
                total.serves += u32::from(seen.serves);
                total.works_a_button += u32::from(seen.works_a_button);
                total.draws += u32::from(seen.draws);
            }
            total.watchers.add(watcher);
            self.apis.add_all(executed, watcher, &mut total.executed);
            self.apis.add_all(caused, watcher, &mut total.caused);
            total.seen.absorb(seen);
        }
        for (url, endpoint, standing) in digest.scripts {
            let script = self.scripts.entry(url).or_insert(ScriptUse {
                endpoint,
                standing,
                sites: Numbers::default(),
            });
            script.sites.insert(site);
            if standing > script.standing {
                (script.endpoint, script.standing) = (endpoint, standing);
            }
        }
    }

    /// The places among the totals of what a script or frame requested of third parties.
    pub(super) fn children(&self, total: &Total) -> impl Iterator<Item = usize> {
        total.seen.children.iter().filter_map(|key| Some(*self.places.get(key)? as usize))
    }

    /// The traits that no visit could have shown.
    pub(super) fn unknown(&self) -> Traits {
        if self.watching == Watchers::NONE { Traits::of_calls() } else { Traits::default() }
    }

    /// The traits that no sighting of one endpoint could have shown.
    pub(super) fn unknown_of(&self, total: &Total) -> Traits {
        let is_watched = total.watchers.has_any(self.watching) && !total.tally.is_blind();
        if is_watched { Traits::default() } else { Traits::of_calls() }
    }

    /// A script's vector for the published method, which knows only the calls that it caused.
    pub(super) fn published_row(&self, tree: &ScriptTree, total: &Total) -> Vec<f32> {
        tree.row(Traits::default(), self.unknown_of(total), |api| self.used(api, total, &[&total.caused]))
    }

    /// Whether an API is in any of a script's `sets`, or `None` if no tool that saw the script would
    /// have recorded a call of it. Another tool's catalogue is not known, so an API counts as watched
    /// once that tool has recorded it, or is one of the collector's.
    pub(super) fn used(&self, api: &str, total: &Total, sets: &[&Numbers]) -> Option<bool> {
        let seen_by = |tools| total.watchers.has_any(tools);
        match self.apis.0.get(api) {
            Some((number, recorders)) if seen_by(*recorders) => {
                Some(sets.iter().any(|set| set.0.binary_search(number).is_ok()))
            }
            _ => (seen_by(Watchers::OWN) || (seen_by(Watchers::COLLECTOR) && is_always_watched(api)))
                .then_some(false),
        }
    }
}
