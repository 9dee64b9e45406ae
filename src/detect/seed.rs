//! Seeds labels from what filter lists and the table of owners say about a crawl.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::labels::{Label, Labelled};
use super::scene::{Endpoint, Relays, Scene};
use super::sighting::{Sighting, sightings};
use super::traits::{Trait, Traits};
use crate::parties::{Parties, owner_of_host};
use crate::visit::{Request, Visit};

/// Longer paths hold values rather than names.
const MAX_PATH_BYTES: usize = 200;

/// What one good visit adds to [`Seeds`].
pub struct Listed {
    site: String,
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
            observer: visit.observer.tool.clone(),
        })
    }
}

/// A crawl's endpoints, each with the number of sites on which a list blocks it.
#[derive(Default)]
pub struct Seeds(BTreeMap<Endpoint, (Labelled, usize)>);

impl Seeds {
    pub fn add(&mut self, Listed { site, observer, sightings }: Listed) {
        for (endpoint, Sighting { traits, seen, .. }, list) in sightings {
            let (row, blocked) = self.0.entry(endpoint.clone()).or_insert_with(|| {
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
            row.executed.extend(seen.executed);
            row.caused.extend(seen.caused);
            if !row.sightings.contains_key(&site) {
                row.sightings.insert(site.clone(), traits);
                *blocked += usize::from(list.is_some());
                row.source = list.unwrap_or(std::mem::take(&mut row.source));
            }
        }
    }

    pub fn into_rows(self) -> Vec<Labelled> {
        let mut hosts = FxHashMap::<String, (usize, usize)>::default();
        for (row, blocked) in self.0.values() {
            let (all, listed) = hosts.entry(row.endpoint.host.clone()).or_default();
            (*all, *listed) = (*all + row.sightings.len(), *listed + blocked);
        }
        let seed = |(mut row, blocked): (Labelled, usize)| {
            let (all, listed) = hosts[&row.endpoint.host];
            let (label, source) = seed(&row, blocked, listed * 2 >= all);
            let is_zero = row.endpoint.is_script && row.caused.is_empty();
            (row.seeded, row.source) = (label, if is_zero { source + "; all-zero" } else { source });
            row
        };
        self.0.into_values().map(seed).collect()
    }
}

fn seed(row: &Labelled, blocked: usize, host_is_listed: bool) -> (Label, String) {
    let mostly = |test: fn(Traits) -> bool| {
        row.sightings.values().filter(|traits| test(**traits)).count() * 2 > row.sightings.len()
    };
    let trade = owner_of_host(&row.endpoint.host)
        .map(|owner| owner.trade)
        .filter(|trade| matches!(*trade, "ad" | "analytics"));
    let is_code = mostly(|traits| traits.any(&[Trait::Script, Trait::Frame]));
    // Lists name a library along with the tracker that calls it.
    let is_library = mostly(|traits| traits.has(Trait::Library)) && row.caused.is_empty();
    match trade {
        _ if is_library => (Label::Harmless, "library".into()),
        _ if blocked * 2 >= row.sightings.len() => (Label::Tracker, row.source.clone()),
        _ if mostly(|traits| traits.has(Trait::Content)) => (Label::Harmless, "content".into()),
        Some(trade)
            if !is_code
                || mostly(|traits| {
                    traits.any(&[Trait::LeadsToReport, Trait::LeadsToCookie, Trait::SetsIdCookie])
                }) =>
        {
            (Label::Tracker, format!("third-party-web: {trade}"))
        }
        Some(trade) => (Label::Unsure, format!("unlisted, but third-party-web: {trade}")),
        None if !is_code && host_is_listed => (Label::Unsure, "unlisted, on a listed host".into()),
        None if mostly(|traits| {
            traits.any(&[Trait::SetsIdCookie, Trait::SyncedId])
                && traits.any(&[Trait::Report, Trait::Redirects])
        }) =>
        {
            (Label::Unsure, "unlisted, but deals in identifiers".into())
        }
        None => (Label::Harmless, "unlisted".into()),
    }
}
