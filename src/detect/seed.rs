//! Seeds labels from what filter lists and the table of owners say about a crawl.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::labels::{Label, Labelled};
use super::scene::{Endpoint, Relays, Scene};
use super::sighting::{Sighting, sightings};
use super::traits::Trait;
use crate::parties::{Parties, owner_of_host};
use crate::visit::{Request, Visit, host_of};

/// Longer paths hold values rather than names.
const MAX_PATH_BYTES: usize = 200;

/// What one good visit adds to [`Seeds`].
pub struct Listed {
    site: String,
    page_host: Option<String>,
    observer: String,
    /// With the name of the list that blocks it.
    sightings: Vec<(Endpoint, Sighting, Option<String>)>,
}

impl Listed {
    /// Takes in every domain that is someone else's, however few sites use it, since a model must
    /// judge those in a larger crawl. `list_of` names a list that blocks a request.
    pub fn of(
        visit: &Visit,
        parties: &Parties,
        relays: &Relays,
        list_of: impl Fn(&Request) -> Option<String>,
    ) -> Option<Self> {
        let scene = Scene::of(visit, parties, relays).filter(|_| visit.is_good())?;
        let listed = sightings(&scene).into_iter().map(|(mut endpoint, sighting)| {
            endpoint.path.truncate(endpoint.path.floor_char_boundary(MAX_PATH_BYTES));
            let list = list_of(&visit.requests[sighting.requests[0]]);
            (endpoint, sighting, list)
        });
        Some(Self {
            sightings: listed.collect(),
            site: scene.site.domain,
            page_host: visit.final_url.as_deref().and_then(host_of),
            observer: visit.observer.tool.clone(),
        })
    }
}

/// A crawl's endpoints, each with the number of sites on which a list blocks it.
#[derive(Default)]
pub struct Seeds {
    rows: BTreeMap<Endpoint, (Labelled, usize)>,
    page_hosts: BTreeSet<String>,
}

impl Seeds {
    pub fn add(&mut self, Listed { site, page_host, observer, sightings }: Listed) {
        self.page_hosts.extend(page_host);
        for (endpoint, Sighting { traits, executed, caused, .. }, list) in sightings {
            let (row, blocked) = self.rows.entry(endpoint.clone()).or_insert_with(|| {
                let (source, note, executed, caused, sightings) = Default::default();
                let observer = observer.clone();
                (
                    Labelled {
                        endpoint,
                        seeded: Label::Unsure,
                        source,
                        reviewed: None,
                        note,
                        observer,
                        executed,
                        caused,
                        sightings,
                    },
                    0,
                )
            });
            row.executed.extend(executed);
            row.caused.extend(caused);
            if !row.sightings.contains_key(&site) {
                row.sightings.insert(site.clone(), traits);
                *blocked += usize::from(list.is_some());
                row.source = list.unwrap_or(std::mem::take(&mut row.source));
            }
        }
    }

    pub fn into_rows(self) -> Vec<Labelled> {
        let mut hosts = FxHashMap::<String, Host>::default();
        for (row, blocked) in self.rows.values() {
            let host = hosts.entry(row.endpoint.host.clone()).or_default();
            host.sightings += row.sightings.len();
            host.blocked += blocked;
            host.is_site = self.page_hosts.contains(&row.endpoint.host);
        }
        let seed = |(mut row, blocked): (Labelled, usize)| {
            let (label, source) = seed(&row, blocked, &hosts[&row.endpoint.host]);
            let is_zero = row.endpoint.is_script && row.caused.is_empty();
            (row.seeded, row.source) = (label, if is_zero { source + "; all-zero" } else { source });
            row
        };
        self.rows.into_values().map(seed).collect()
    }
}

#[derive(Default)]
struct Host {
    sightings: usize,
    blocked: usize,
    /// People open it, so its owner's trade says little about what it serves.
    is_site: bool,
}

fn seed(row: &Labelled, blocked: usize, host: &Host) -> (Label, String) {
    let mostly = |some: &[Trait]| {
        row.sightings.values().filter(|traits| traits.any(some)).count() * 2 > row.sightings.len()
    };
    let trade = owner_of_host(&row.endpoint.host).map(|owner| owner.trade);
    // Lists name a library along with the tracker that calls it.
    let is_library = mostly(&[Trait::Library]) && row.caused.is_empty() && host.blocked * 2 < host.sightings;
    let is_idle_code = mostly(&[Trait::Script, Trait::Frame])
        && !mostly(&[Trait::LeadsToReport, Trait::LeadsToCookie, Trait::SetsIdCookie]);
    match trade.filter(|trade| matches!(*trade, "ad" | "analytics") && !host.is_site) {
        _ if is_library => (Label::Harmless, "library".into()),
        _ if blocked * 2 >= row.sightings.len() => (Label::Tracker, row.source.clone()),
        _ if mostly(&[Trait::Content]) => (Label::Harmless, "content".into()),
        Some(trade) if is_idle_code => (Label::Unsure, format!("unlisted, but third-party-web: {trade}")),
        Some(trade) => (Label::Tracker, format!("third-party-web: {trade}")),
        None => (Label::Harmless, "unlisted".into()),
    }
}
