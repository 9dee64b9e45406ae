//! One visit request by request, for an audit, which shows what a crawl only adds up.

use std::collections::{BTreeMap, BTreeSet};

use super::Evidence;
use super::markers::Markers;
use super::proof::{self, Proof};
use super::scene::{Relays, Scene};
use crate::parties::Parties;
use crate::visit::Visit;

#[derive(Default)]
pub struct CloseUp<'a> {
    /// For each of the visit's requests, those to the site itself too.
    pub proofs: Vec<Proof<'a>>,
    /// Each script whose own code gathers anything about the visitor, or shows the signature of a
    /// fingerprinting technique, with those techniques.
    pub gatherers: BTreeMap<&'a str, Vec<Evidence>>,
    /// The scripts that write into the page.
    pub drawers: BTreeSet<&'a str>,
}

impl<'a> CloseUp<'a> {
    /// `None` if no page loaded.
    pub fn of(visit: &'a Visit, parties: &Parties) -> Option<Self> {
        let scene = Scene::of(visit, parties, &Relays::default())?;
        let markers = Markers::of(visit, &scene.site);
        let weigh = |(at, request)| match scene.destination(request) {
            Some(place) => proof::weigh(&scene, &markers, at, place),
            None => Proof::default(),
        };
        let gatherers = scene.conducts.iter().filter_map(|(&script, conduct)| {
            let techniques = conduct.techniques();
            (conduct.collects() || !techniques.is_empty()).then_some((script, techniques))
        });
        Some(Self {
            proofs: visit.requests.iter().enumerate().map(weigh).collect(),
            gatherers: gatherers.collect(),
            drawers: scene.conducts.iter().filter(|(_, it)| it.draws()).map(|(&script, _)| script).collect(),
        })
    }
}
