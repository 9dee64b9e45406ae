//! Totals for each address of a third party: all that the choice of rules needs from a crawl.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::spared::click_hosts;
use super::{Role, Scope, Sighting, pattern, shown};
use crate::detect::{is_bare, plants_cookie};
use crate::parties::{Parties, Standing, company_of};
use crate::visit::{Kind, Status, Visit, domain_of, domain_of_host, host_of, parents, without_query};

/// Addresses that do not track, kept for one host, and as many harmless ones. A picture CDN has
/// millions; a rule that would match one of the rest is still caught when the list is verified.
const MAX_KEPT_PER_HOST: usize = 2000;
const PARAMETERS_KEPT: usize = 3;
/// More than any rule needs.
const HANDS_KEPT: usize = 8;

/// How one path of one host was used.
#[derive(Default)]
pub(super) struct Endpoint {
    /// The sites on which it tracked, by number.
    pub sites: BTreeSet<u32>,
    /// The first few of those who had it requested; see [`hands`].
    pub hands: BTreeSet<u64>,
    /// Some site needs it, so it gets no rule and no rule may cover it.
    pub harmless: bool,
    /// The host's owner loads it as content on a site of its own.
    pub own_content: bool,
    /// The host's owner requests it at all.
    pub own_use: bool,
    /// A few sites break without it, and are excepted from its rule.
    pub needed_somewhere: bool,
    pub cloaked: bool,
    pub is_script: bool,
    /// It was requested as a picture, a beacon or a fetch, to whatever end.
    pub fetched: bool,
    /// Its path has characters that no rule can hold.
    pub unwritable: bool,
    /// The host showed, by what it did itself, that it is the tracker's. Any page can send
    /// tracking requests to a victim; none can make the victim do this.
    pub vouched: bool,
    /// The host answered every time with an error, or with a page where none was asked for.
    pub refused: bool,
    /// The host answered every time with a pixel, or with nothing.
    pub bare: bool,
    /// The narrowest scope that stops all its tracking requests.
    pub scope: Option<Scope>,
    /// What followed the path in those requests.
    pub endings: BTreeSet<char>,
    /// The first few names that its query always starts with.
    pub parameters: Vec<String>,
}

impl Endpoint {
    pub fn tracks(&self) -> bool {
        !self.sites.is_empty() && !self.harmless
    }

    /// Whether a rule of this scope would do harm by matching it.
    pub fn harms(&self, scope: Scope) -> bool {
        self.harmless && (self.fetched || scope > Scope::Reports)
    }

    fn of(sighting: &Sighting, vouched: bool, hand: u64) -> Self {
        let Sighting { request, judged, role, .. } = sighting;
        let endpoint = match role {
            Role::Unclear => Self::default(),
            Role::Spared(exception) if exception.is_local() => {
                Self { needed_somewhere: true, ..Self::default() }
            }
            Role::Harmless | Role::Spared(_) => Self { harmless: true, ..Self::default() },
            Role::FirstParty => Self { own_use: true, own_content: !judged.own_evidence, ..Self::default() },
            Role::Tracking => {
                let names =
                    shown::parameters(&request.url).map(|(name, _)| name.into_owned()).take(PARAMETERS_KEPT);
                let is_written_plainly =
                    |name: &String| shown::is_name(name) && request.url.contains(&format!("{name}="));
                Self {
                    cloaked: sighting.is_cloaked(),
                    is_script: request.kind == Kind::Script,
                    unwritable: !sighting.is_plain,
                    vouched,
                    hands: [hand].into(),
                    bare: is_bare(request),
                    refused: sighting.is_refused,
                    scope: Some(Scope::of(request.kind)),
                    endings: [pattern::ending(&request.url)].into(),
                    parameters: names.take_while(is_written_plainly).collect(),
                    ..Self::default()
                }
            }
        };
        Self { fetched: Scope::Reports.kinds().contains(&request.kind), ..endpoint }
    }

    fn absorb(&mut self, other: Self, tracked_on: Option<u32>) {
        self.harmless |= other.harmless;
        self.own_content |= other.own_content;
        self.own_use |= other.own_use;
        self.fetched |= other.fetched;
        self.needed_somewhere |= other.needed_somewhere;
        let Some(site) = tracked_on else { return };
        if self.sites.is_empty() {
            (self.refused, self.bare, self.unwritable, self.parameters) =
                (other.refused, other.bare, other.unwritable, other.parameters);
        } else {
            self.refused &= other.refused;
            self.bare &= other.bare;
            self.unwritable &= other.unwritable;
            let common = self.parameters.iter().zip(&other.parameters).take_while(|(a, b)| a == b).count();
            self.parameters.truncate(common);
        }
        self.scope = self.scope.max(other.scope);
        self.endings.extend(other.endings);
        self.cloaked |= other.cloaked;
        self.is_script |= other.is_script;
        self.vouched |= other.vouched;
        self.hands.extend(other.hands.into_iter().take(HANDS_KEPT - self.hands.len()));
        self.sites.insert(site);
    }
}

/// What one visit adds to a [`Ledger`].
pub struct Entries {
    site: Option<String>,
    /// Host, path, use, and whether it tracked.
    endpoints: Vec<(String, String, Endpoint, bool)>,
    destinations: BTreeSet<String>,
}

impl Entries {
    pub fn of(visit: &Visit, sightings: &[Sighting], parties: &Parties) -> Self {
        let is_tracking = |sighting: &&Sighting| matches!(sighting.role, Role::Tracking | Role::Spared(_));
        let scripts: FxHashSet<_> = (sightings.iter().filter(is_tracking))
            .filter(|sighting| sighting.request.kind == Kind::Script)
            .map(|sighting| without_query(&sighting.request.url))
            .collect();
        // A domain whose own script tracks and reports back to it is no bystander.
        let reports_home = |sighting: &Sighting| {
            let sender = sighting.judged.script.filter(|script| scripts.contains(script));
            sighting.request.kind != Kind::Script
                && sender.and_then(domain_of).as_deref() == Some(domain_of_host(&sighting.host))
        };
        let reporters: FxHashSet<_> = (sightings.iter().filter(is_tracking))
            .filter_map(|sighting| sighting.judged.script.filter(|_| reports_home(sighting)))
            .collect();
        let could_get_rules = |(sighting, _): &(&Sighting, u64)| {
            sighting.role != Role::FirstParty || parties.is_judged(domain_of_host(&sighting.host))
        };
        let hands = hands(&visit.site().unwrap_or_default(), sightings);
        let endpoints = sightings.iter().zip(hands).filter(could_get_rules).map(|(sighting, hand)| {
            let tracks = sighting.role == Role::Tracking;
            let vouched = tracks
                && (sighting.is_cloaked()
                    || reports_home(sighting)
                    || reporters.contains(without_query(&sighting.request.url))
                    || (plants_cookie(sighting.request, visit.started) && !sighting.is_refused));
            (
                sighting.host.to_string(),
                sighting.path().to_owned(),
                Endpoint::of(sighting, vouched, hand),
                tracks,
            )
        });
        Self { site: visit.site(), endpoints: endpoints.collect(), destinations: destinations(visit) }
    }
}

/// The company that a host belongs to, or else its domain.
fn owner(host: &str) -> &str {
    let domain = domain_of_host(host);
    company_of(domain).unwrap_or(domain)
}

/// Stands for whoever decided on each request: the site, or else the outsider that the site let in
/// and that led to it. One script is one hand, on however many sites and through whatever it loads.
fn hands(site: &str, sightings: &[Sighting]) -> Vec<u64> {
    let mut by_address = FxHashMap::default();
    let hand = sightings.iter().map(|Sighting { request, judged, host, .. }| {
        let sources = [request.redirected_from.as_deref(), judged.script, Some(&request.document)];
        let outsider =
            sources.into_iter().flatten().find_map(|url| by_address.get(without_query(url)).copied());
        if judged.standing >= Standing::Rare {
            by_address.entry(without_query(&request.url)).or_insert_with(|| outsider.unwrap_or(owner(host)));
        }
        FxBuildHasher.hash_one(outsider.unwrap_or(owner(site)))
    });
    hand.collect()
}

/// The hosts that a person opens or passes through: pages, their redirects, and links.
fn destinations(visit: &Visit) -> BTreeSet<String> {
    if matches!(visit.status, Status::Dns | Status::Connection | Status::NotAPage) {
        return BTreeSet::new();
    }
    let pages =
        visit.requests.iter().filter(|request| request.kind == Kind::Page).map(|request| &request.url);
    let opened = pages.chain([&visit.first_url]).chain(&visit.final_url).filter_map(|url| host_of(url));
    opened.chain(visit.look.iter().flat_map(|look| look.links.clone())).collect()
}

/// The endpoints of one registrable domain, by host and path.
pub(super) type Hosts = BTreeMap<String, BTreeMap<String, Endpoint>>;

pub struct Ledger {
    pub(super) domains: FxHashMap<String, Hosts>,
    site_numbers: FxHashMap<String, u32>,
    /// For each host, its sites until they are more than `in_degree`, and how many harmless addresses are kept.
    users: FxHashMap<String, (BTreeSet<u32>, usize)>,
    in_degree: usize,
    /// Each host that people open, with its parents: refusing a name refuses those under it.
    above_destinations: FxHashSet<String>,
}

impl Ledger {
    /// `in_degree` is the number of sites that a third party exceeds.
    pub fn new(in_degree: usize) -> Self {
        let above_destinations = click_hosts().flat_map(parents).map(str::to_owned).collect();
        let (domains, site_numbers, users) = Default::default();
        Self { domains, site_numbers, users, in_degree, above_destinations }
    }

    /// Notes a host that people open.
    pub fn add_destination(&mut self, host: &str) {
        self.above_destinations.extend(parents(host).map(str::to_owned));
    }

    pub fn add(&mut self, Entries { site, endpoints, destinations }: Entries) {
        destinations.iter().for_each(|host| self.add_destination(host));
        let Some(site) = site else { return };
        let next = self.site_numbers.len() as u32;
        let site = *self.site_numbers.entry(site).or_insert(next);
        for (host, path, endpoint, tracks) in endpoints {
            let (users, harmless) = match self.users.get_mut(&host) {
                Some(known) => known,
                None => self.users.entry(host.clone()).or_default(),
            };
            users.extend((users.len() <= self.in_degree).then_some(site));

            let paths =
                self.domains.entry(domain_of_host(&host).to_owned()).or_default().entry(host).or_default();
            let has_room =
                paths.len() < MAX_KEPT_PER_HOST || (endpoint.harmless && *harmless < MAX_KEPT_PER_HOST);
            if tracks || has_room || paths.contains_key(&path) {
                let kept = paths.entry(path).or_default();
                *harmless += usize::from(endpoint.harmless && !kept.harmless);
                kept.absorb(endpoint, tracks.then_some(site));
            }
        }
    }

    pub(super) fn endpoint(&self, host: &str, path: &str) -> Option<&Endpoint> {
        self.domains.get(domain_of_host(host))?.get(host)?.get(path)
    }

    /// Whether the address tracks wherever the crawl saw it.
    pub(super) fn tracks(&self, host: &str, path: &str) -> bool {
        self.endpoint(host, path).is_some_and(Endpoint::tracks)
    }

    /// Whether the host serves content to too few sites to be a third party, though its domain is
    /// one. A company's tracker and its own site's code often share a domain.
    pub(super) fn is_sites_own_cdn(&self, host: &str) -> bool {
        self.users.get(host).is_some_and(|(users, harmless)| *harmless > 0 && users.len() <= self.in_degree)
    }

    /// Whether somebody opens this host, or one under it.
    pub(super) fn is_destination(&self, host: &str) -> bool {
        self.above_destinations.contains(host)
    }
}
