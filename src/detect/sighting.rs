//! Reduces one visit to what each outside endpoint did on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Evidence;
use super::cookie;
use super::exchange::{self, path_and_query};
use super::layers::peeled;
use super::markers::{Markers, identifier_pieces, is_time};
use super::proof::{self, Proof};
use super::scene::{Endpoint, Key, Place, Scene};
use super::traits::{Trait, Traits};
use crate::visit::{Alphabet, Kind, domain_of_host, without_query};

/// What one endpoint did on one visit.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    pub traits: Traits,
    /// Whether it was a third party's by the domain graph, and not merely someone else's.
    pub is_third: bool,
    /// Positions in the visit's requests.
    pub requests: Vec<usize>,
    pub seen: Seen,
    /// A script's APIs under each attribution.
    pub executed: BTreeSet<String>,
    pub caused: BTreeSet<String>,
}

/// What is known beyond the traits. It adds up over visits.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// Of the request itself, or of what a script sent or supplied.
    pub evidence: BTreeSet<Evidence>,
    /// Whether the observer recorded payloads, so that a lack of evidence means something.
    pub watched: bool,
    pub proven: bool,
    pub needed: bool,
    /// A caller read its answer and sent nothing that tracks; a caller read it and did.
    pub serves: bool,
    pub tracks_readers: bool,
    pub draws: bool,
    pub works_a_button: bool,
    /// Its server gave the browser an identifier that other sites' requests will carry.
    pub plants_cookie: bool,
    /// It was sent something other than the browser's reports on a content security policy.
    pub is_called: bool,
    /// A host that was sent the evidence.
    pub receiver: Option<String>,
    /// What a script or frame requested of third parties.
    pub children: Vec<Key>,
    /// It also loads code or content that is no third party's.
    pub loads_others: bool,
}

/// What each trait of a request says about the script that made it.
const SENDER: [(Trait, Trait); 14] = [
    (Trait::Report, Trait::SendsReport),
    (Trait::Post, Trait::SendsPost),
    (Trait::StoredId, Trait::SendsId),
    (Trait::PageAddress, Trait::SendsPage),
    (Trait::ScreenSize, Trait::SendsDevice),
    (Trait::Language, Trait::SendsDevice),
    (Trait::SixParameters, Trait::SendsParameters),
    (Trait::SetsIdCookie, Trait::GetsCookie),
    (Trait::Script, Trait::LoadsScript),
    (Trait::Frame, Trait::LoadsFrame),
    (Trait::Content, Trait::LoadsContent),
    (Trait::Report, Trait::LeadsToReport),
    (Trait::SetsIdCookie, Trait::LeadsToCookie),
    (Trait::Content, Trait::LeadsToContent),
];
/// What each trait of a script says about its requests.
const SENT_BY: [(Trait, Trait); 5] = [
    (Trait::KeepsId, Trait::ByIdKeeper),
    (Trait::ReadsDevice, Trait::ByDeviceReader),
    (Trait::ContactsMany, Trait::ByHub),
    (Trait::LoadsContent, Trait::ByContentLoader),
    (Trait::SendsReport, Trait::ByReporter),
];
const INHERITED: [Trait; 3] = [Trait::LeadsToReport, Trait::LeadsToCookie, Trait::LeadsToContent];

fn translated(traits: Traits, table: &[(Trait, Trait)]) -> Traits {
    table.iter().map(|&(from, to)| (to, traits.has(from))).collect()
}

pub fn sightings(scene: &Scene) -> BTreeMap<Endpoint, Sighting> {
    let visit = scene.visit;
    let outside = visit.requests.iter().enumerate().filter_map(|(at, request)| {
        Some((at, scene.destination(request).filter(|place| place.is_outside())?))
    });
    let outside: Vec<_> = outside.collect();
    let markers = Markers::of(visit, &scene.site);
    let (mut traits, proofs) = read_requests(scene, &markers, &outside);
    add_ties(scene, &outside, &mut traits);
    let senders = sender_traits(scene, &outside, &traits);

    let mut sightings = BTreeMap::<Endpoint, Sighting>::new();
    let mut of_senders = FxHashMap::<&str, Seen>::default();
    for (request, sender) in visit.requests.iter().zip(&scene.senders) {
        let is_third = scene.place(&request.url).is_some_and(|place| place.standing.is_third());
        if let Some(sender) = sender.filter(|_| !is_third && !exchange::is_report(request)) {
            of_senders.entry(sender).or_default().loads_others = true;
        }
    }
    let endpoints: Vec<_> =
        outside.iter().map(|&(at, place)| Endpoint::of(&visit.requests[at], place)).collect();
    for ((&(at, place), proof), endpoint) in outside.iter().zip(&proofs).zip(&endpoints) {
        for script in scene.senders[at].iter().chain(&proof.suppliers) {
            let seen = of_senders.entry(script).or_default();
            seen.children.extend(place.standing.is_third().then(|| endpoint.key()));
            seen.needed |= proof.needed;
            if proof.proven || (!visit.observer.payloads && traits[at].has(Trait::Report)) {
                seen.note(proof, place);
            }
        }
    }
    for ((&(at, place), proof), endpoint) in outside.iter().zip(&proofs).zip(endpoints) {
        let request = &visit.requests[at];
        let address = without_query(&request.url);
        let sighting = sightings.entry(endpoint).or_default();
        sighting.requests.push(at);
        sighting.is_third |= place.standing.is_third();
        sighting.traits |= traits[at];
        sighting.traits.add(Trait::Repeated, sighting.requests.len() >= 3);
        let sender = scene.senders[at].filter(|sender| scene.place(sender).is_some_and(Place::is_outside));
        sighting.traits |=
            translated(sender.and_then(|sender| senders.get(sender)).copied().unwrap_or_default(), &SENT_BY);
        sighting.seen.watched = visit.observer.payloads;
        sighting.seen.is_called |= !exchange::is_policy_report(request);
        sighting.seen.needed |= proof.needed;
        sighting.seen.serves |= proof.is_read && !proof.proven;
        sighting.seen.tracks_readers |= proof.is_read && proof.proven;
        sighting.seen.plants_cookie |= exchange::plants_cookie(request, visit.started);
        sighting.seen.note(proof, place);
        if matches!(request.kind, Kind::Script | Kind::Frame) {
            sighting.traits |= senders.get(address).copied().unwrap_or_default();
            sighting.seen.absorb(of_senders.remove(address).unwrap_or_default());
        }
        let mut shown_frames = visit.look.iter().flat_map(|look| &look.frames);
        if request.kind == Kind::Frame
            && shown_frames.any(|frame| {
                without_query(frame) == address || (frame.len() >= 100 && request.url.starts_with(frame))
            })
        {
            // A player or a form stays, whatever it reports from within.
            (sighting.seen.proven, sighting.seen.needed) = (false, true);
        }
        if let Some(conduct) = scene.conducts.get(address).filter(|_| request.kind == Kind::Script) {
            sighting.seen.draws |=
                visit.observer.payloads && (conduct.draws() || sighting.traits.has(Trait::LoadsContent));
            sighting.seen.works_a_button |= conduct.works_a_button();
            sighting.executed.extend(conduct.executed.keys().map(|&api| api.to_owned()));
            sighting.caused.extend(conduct.caused.iter().map(|&api| api.to_owned()));
        }
    }
    sightings
}

impl Seen {
    fn note(&mut self, proof: &Proof, place: &Place) {
        if (proof.proven && !self.proven) || (self.receiver.is_none() && !proof.evidence.is_empty()) {
            self.receiver = Some(place.host.clone());
        }
        self.proven |= proof.proven;
        self.evidence.extend(&proof.evidence);
    }

    pub fn absorb(&mut self, other: Self) {
        /// Enough to tell what a script is for, and a bound on memory.
        const MAX_CHILDREN: usize = 64;
        if (other.proven && !self.proven) || self.receiver.is_none() {
            self.receiver = other.receiver;
        }
        self.watched |= other.watched;
        self.is_called |= other.is_called;
        self.proven |= other.proven;
        self.needed |= other.needed;
        self.serves |= other.serves;
        self.tracks_readers |= other.tracks_readers;
        self.draws |= other.draws;
        self.works_a_button |= other.works_a_button;
        self.plants_cookie |= other.plants_cookie;
        self.loads_others |= other.loads_others;
        self.evidence.extend(other.evidence);
        for child in other.children {
            if self.children.len() < MAX_CHILDREN && !self.children.contains(&child) {
                self.children.push(child);
            }
        }
    }
}

/// The traits of every request by position, and the proof for each that is `outside`.
fn read_requests<'a>(
    scene: &Scene<'a>,
    markers: &Markers<'a>,
    outside: &[(usize, &Place)],
) -> (Vec<Traits>, Vec<Proof<'a>>) {
    static SCREEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)[=|,:\x22][0-9]{3,4}[x*,][0-9]{3,4}\b").expect("a valid pattern"));
    static LANGUAGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)[=|,:\x22](?:[a-z]{2}-[A-Z]{2}|en-us)\b").expect("a valid pattern")
    });
    let (visit, now) = (scene.visit, scene.visit.started);
    let mut traits = vec![Traits::default(); visit.requests.len()];
    let weigh = |&(at, place): &(usize, &Place)| {
        let request = &visit.requests[at];
        let (path, query) = path_and_query(&request.url).split_at(shape_end(&request.url));
        let text = peeled(query.as_bytes());
        let found = markers.find_in_address(&[path, " ", &text].concat());
        let evidence = proof::plain_evidence(&found, place);
        traits[at] = exchange::traits(request, now)
            | Traits::from_iter([
                (Trait::RandomInQuery, identifier_pieces(&text, now).any(|piece| piece.len() >= 12)),
                (Trait::RandomInPath, identifier_pieces(path, now).any(|piece| piece.len() >= 12)),
                (Trait::NamesSite, found.names_site),
                (Trait::PageAddress, found.page_address),
                (Trait::OtherAddress, !found.page_address && text.contains("://")),
                (Trait::Timestamp, Alphabet::DIGITS.runs(&text, 10).any(|digits| is_time(digits, now))),
                (Trait::ScreenSize, SCREEN.is_match(&text)),
                (Trait::Language, LANGUAGE.is_match(&text)),
                (Trait::StoredId, evidence.contains(&Evidence::IdentifierSent)),
                (Trait::SyncedId, evidence.contains(&Evidence::CookieSyncing)),
            ]);
        if visit.observer.payloads {
            proof::weigh(scene, markers, at, place)
        } else {
            Proof { evidence, ..Proof::default() }
        }
    };
    let proofs = outside.iter().map(weigh).collect();
    (traits, proofs)
}

/// Where the path of an address ends and its values begin.
fn shape_end(url: &str) -> usize {
    let rest = path_and_query(url);
    memchr::memchr3(b'?', b';', b'=', rest.as_bytes()).unwrap_or(rest.len())
}

/// Adds what ties a request to others: redirects, shared values, the cookie jar and its sender.
fn add_ties(scene: &Scene, outside: &[(usize, &Place)], traits: &mut [Traits]) {
    let visit = scene.visit;
    let lasting = visit.cookies.iter().filter(|cookie| cookie::lasts(cookie, visit.started));
    let keepers: FxHashSet<_> =
        lasting.map(|cookie| domain_of_host(cookie.domain.trim_start_matches('.'))).collect();
    let frames = visit.requests.iter().filter(|request| request.kind == Kind::Frame);
    let frames: FxHashSet<_> = frames.map(|frame| without_query(&frame.url)).collect();
    let values_of = |&(at, _): &(usize, _)| {
        let pieces = identifier_pieces(exchange::query(&visit.requests[at].url), visit.started);
        pieces.filter(|piece| piece.len() >= 12).collect::<Vec<_>>()
    };
    let values: Vec<_> = outside.iter().map(values_of).collect();
    // Each value's receiver, or `None` once there are two.
    let mut receivers = FxHashMap::<&str, Option<&str>>::default();
    let mut sent_away = FxHashSet::default();
    for (&(at, place), values) in outside.iter().zip(&values) {
        for &value in values {
            receivers.entry(value).or_insert(Some(&place.domain)).take_if(|domain| *domain != place.domain);
        }
        let source = visit.requests[at].redirected_from.as_deref();
        if let Some(source) =
            source.filter(|source| scene.place(source).is_some_and(|from| from.domain != place.domain))
        {
            traits[at].add(Trait::RedirectedFromAway, true);
            sent_away.insert(source);
        }
    }
    for (&(at, place), values) in outside.iter().zip(&values) {
        let sender =
            scene.senders[at].and_then(|sender| scene.place(sender)).filter(|sender| sender.is_outside());
        traits[at] |= Traits::from_iter([
            (Trait::SharedValue, values.iter().any(|value| receivers[value].is_none())),
            (Trait::RedirectsAway, sent_away.contains(visit.requests[at].url.as_str())),
            (Trait::DomainHasCookie, keepers.contains(place.domain.as_str())),
            (Trait::ByPage, sender.is_none()),
            (Trait::ByOwnDomain, sender.is_some_and(|sender| sender.domain == place.domain)),
            (Trait::ByOtherParty, sender.is_some_and(|sender| sender.domain != place.domain)),
            (Trait::ByFrame, scene.senders[at].is_some_and(|sender| frames.contains(sender))),
        ]);
    }
}

/// The traits of each script and frame: what it calls, what it requests, and what that leads to.
fn sender_traits<'a>(
    scene: &Scene<'a>,
    outside: &[(usize, &Place)],
    traits: &[Traits],
) -> FxHashMap<&'a str, Traits> {
    let visit = scene.visit;
    let mut senders: FxHashMap<_, _> =
        scene.conducts.iter().map(|(&script, conduct)| (script, conduct.traits(visit.started))).collect();
    let mut contacts = FxHashMap::<&str, FxHashSet<&str>>::default();
    // Backwards, since what a script loads is requested before anything that it leads to.
    for &(at, place) in outside.iter().rev() {
        let Some(sender) = scene.senders[at] else { continue };
        let loaded = senders.get(without_query(&visit.requests[at].url)).copied().unwrap_or_default();
        let domains = contacts.entry(sender).or_default();
        domains.insert(&place.domain);
        *senders.entry(sender).or_default() |= translated(traits[at], &SENDER)
            | INHERITED.iter().map(|&one| (one, loaded.has(one))).collect()
            | Traits::from_iter([
                (Trait::LoadsData, traits[at].has(Trait::Fetch) && !traits[at].has(Trait::Report)),
                (Trait::ContactsOther, traits[at].has(Trait::ByOtherParty)),
                (Trait::ContactsMany, domains.len() >= 4),
            ]);
    }
    for &script in scene.libraries.iter().filter(|script| !scene.reporters.contains(*script)) {
        senders.entry(script).or_default().add(Trait::Library, true);
    }
    senders
}
