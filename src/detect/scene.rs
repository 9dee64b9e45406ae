//! One visit laid out for judging: where each request goes, and which script answers for it.
//!
//! The script that executes a request is not always to blame. jQuery sends what its caller hands it,
//! while an SDK that the page calls gathers what it sends. A script is passed over as a library if it
//! gathers nothing itself, if its requests go somewhere else on every site, or if the third party that
//! calls it is the one who gathers or receives. A tag manager gathers too, but the SDK that it starts
//! answers for itself.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::conduct::{Conduct, conducts};
use super::exchange::{has_body, is_policy_report, is_report, path_and_query};
use crate::parties::{Parties, Site, Standing};
use crate::visit::{Kind, Request, Visit, domain_of, domain_of_host, host_of, shape, without_query};

/// Where an address leads.
#[derive(Clone, Debug)]
pub struct Place {
    /// For a cloaked host, the third party's.
    pub host: String,
    pub domain: String,
    pub standing: Standing,
}

impl Place {
    /// Whether it is someone else's, however few sites use it.
    pub fn is_outside(&self) -> bool {
        self.standing >= Standing::Rare
    }
}

/// What requests are pooled under: one script, or the addresses of one shape on a host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    pub host: String,
    pub path: String,
    pub is_script: bool,
}

impl Endpoint {
    pub fn of(request: &Request, place: &Place) -> Self {
        let is_script = request.kind == Kind::Script;
        let path = path_and_query(without_query(&request.url));
        let path = if is_script { shape::before_values(path).to_owned() } else { shape::general(path) };
        Self { host: place.host.clone(), path, is_script }
    }

    pub fn key(&self) -> Key {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        Key(hasher.finish())
    }
}

/// Stands for an [`Endpoint`] in eight bytes. It is a SipHash, since pages choose addresses, and must
/// not be able to make one that passes for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

pub struct Scene<'a> {
    pub visit: &'a Visit,
    pub site: Site<'a>,
    pub conducts: FxHashMap<&'a str, Conduct<'a>>,
    /// For each request, the script or document to answer for it, without its query.
    pub senders: Vec<Option<&'a str>>,
    /// Scripts that were passed over.
    pub libraries: FxHashSet<&'a str>,
    /// Scripts that send something to someone else's server.
    pub reporters: FxHashSet<&'a str>,
    /// By scheme and host, as addresses spell them.
    places: FxHashMap<&'a str, Option<Place>>,
}

fn origin(url: &str) -> &str {
    &url[..url.len() - path_and_query(url).len()]
}

impl<'a> Scene<'a> {
    /// `None` if no page loaded.
    pub fn of(visit: &'a Visit, parties: &Parties, relays: &Relays) -> Option<Self> {
        Self::with_conducts(visit, parties, relays, conducts(visit))
    }

    /// For no more than places and senders. Calls bear on those only if the observer knew the callers.
    pub fn outline(visit: &'a Visit, parties: &Parties, relays: &Relays) -> Option<Self> {
        let conducts = if visit.observer.callers { conducts(visit) } else { FxHashMap::default() };
        Self::with_conducts(visit, parties, relays, conducts)
    }

    fn with_conducts(
        visit: &'a Visit,
        parties: &Parties,
        relays: &Relays,
        conducts: FxHashMap<&'a str, Conduct<'a>>,
    ) -> Option<Self> {
        let site = Site::of(visit)?;
        let mut places = FxHashMap::default();
        for url in visit.requests.iter().flat_map(|request| request.initiators.iter().chain([&request.url])) {
            places.entry(origin(url)).or_insert_with(|| {
                let host = host_of(url)?;
                let standing = parties.standing(&site, &host);
                let host =
                    site.alias(&host).filter(|_| standing == Standing::Cloaked).map_or(host, str::to_owned);
                Some(Place { domain: domain_of_host(&host).to_owned(), host, standing })
            });
        }
        let mut scene = Self {
            visit,
            site,
            conducts,
            senders: Vec::new(),
            libraries: FxHashSet::default(),
            reporters: FxHashSet::default(),
            places,
        };
        for request in &visit.requests {
            let scripts = request.initiators.iter().filter(|_| !is_policy_report(request));
            let stack: SmallVec<_, 8> = scripts.map(|script| without_query(script)).collect();
            let passed = stack
                .iter()
                .take(stack.len().saturating_sub(1))
                .take_while(|script| scene.only_relays(script, request, relays))
                .count();
            scene.libraries.extend(&stack[..passed]);
            if let Some(sender) = stack.get(passed).filter(|sender| !scene.reporters.contains(*sender)) {
                let is_sent_out = scene.destination(request).is_some_and(Place::is_outside)
                    && (has_body(request) || is_report(request));
                scene.reporters.extend(is_sent_out.then_some(sender));
            }
            scene.senders.push(stack.get(passed).copied());
        }
        Some(scene)
    }

    pub fn place(&self, url: &str) -> Option<&Place> {
        self.places.get(origin(url))?.as_ref()
    }

    /// The place of a request other than the page itself.
    pub fn destination(&self, request: &Request) -> Option<&Place> {
        self.place(&request.url).filter(|_| request.kind != Kind::Page)
    }

    fn only_relays(&self, script: &str, request: &Request, relays: &Relays) -> bool {
        let domain = |url: &str| self.place(url).map(|place| &place.domain);
        let Some(goes_to) = domain(&request.url) else { return false };
        if domain(script) == Some(goes_to) {
            return false;
        }
        let mut callers = request
            .initiators
            .iter()
            .map(|caller| without_query(caller))
            .skip_while(|caller| *caller != script)
            .filter(|caller| *caller != script);
        let is_at_home = |caller: &str| domain(caller) == Some(goes_to);
        if !self.visit.observer.callers {
            // Other observers leave in the stack whatever has wrapped `fetch`.
            let is_data = matches!(request.kind, Kind::Fetch | Kind::Ping);
            return (relays.is_library(script) && request.kind != Kind::Script)
                || (is_data && callers.any(is_at_home));
        }
        if self.conducts.get(script).is_some_and(Conduct::is_sdk) {
            let is_loaded_by = |caller| {
                let mut loads = self.visit.requests.iter().zip(&self.senders);
                loads.any(|(load, loader)| *loader == Some(caller) && without_query(&load.url) == script)
            };
            // A monitor gathers too, and stands in the stack of every call that it wraps.
            if matches!(request.kind, Kind::Image | Kind::Ping)
                || callers.clone().next().is_some_and(is_loaded_by)
            {
                return false;
            }
        }
        let gatherer = |script: &str| self.conducts.get(script).filter(|conduct| conduct.collects());
        let is_principal = |caller: &str| {
            self.place(caller).is_some_and(Place::is_outside)
                && (is_at_home(caller) || gatherer(caller).is_some())
        };
        gatherer(script).is_none_or(|conduct| {
            (relays.is_library(script) && !conduct.reads_referrer()) || callers.any(is_principal)
        })
    }
}

/// Where each script's requests go across sites, when another script has called it.
#[derive(Default)]
pub struct Relays(FxHashMap<String, Relay>);

#[derive(Default)]
struct Relay {
    visits: u32,
    /// The domains that it contacted on every one of those visits.
    always: BTreeSet<String>,
}

impl Relays {
    /// What one visit shows.
    pub fn of(visit: &Visit) -> Self {
        let mut relays = Self::default();
        for request in
            visit.requests.iter().filter(|request| matches!(request.kind, Kind::Fetch | Kind::Ping))
        {
            if let [script, _, ..] = &request.initiators[..] {
                let relay = relays.0.entry(without_query(script).to_owned()).or_default();
                relay.visits = 1;
                relay.always.extend(domain_of(&request.url));
            }
        }
        relays
    }

    pub fn add(&mut self, other: Self) {
        for (script, seen) in other.0 {
            let relay = self.0.entry(script).or_default();
            relay.always = if relay.visits == 0 { seen.always } else { &relay.always & &seen.always };
            relay.visits += seen.visits;
        }
    }

    fn is_library(&self, script: &str) -> bool {
        self.0.get(script).is_some_and(|relay| relay.visits >= 3 && relay.always.is_empty())
    }
}
