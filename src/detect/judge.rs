//! Turns a survey into verdicts.
//!
//! The models score every endpoint. Where payloads were recorded, direct evidence then has the last
//! word both ways: proof of tracking outweighs a low score, and a high score cannot flag an answer
//! that the page needs, or a script that sends nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reason::{self, Grounds};
use super::scene::{Endpoint, Relays, Scene};
use super::survey::{Survey, Total};
use super::traits::{Trait, Traits};
use super::{Category, Judged, Method, Model, Script, Verdict, borderline, exchange};
use crate::parties::{Parties, Standing};
use crate::visit::{Request, Visit, domain_of_host};

/// The least score of an endpoint with proof, and the most of one that direct evidence clears.
const PROVEN: f32 = 0.95;
const CLEARED: f32 = 0.2;
/// The least score of a report that blocking a tracker may implicate, where no payload was recorded.
const SUSPECT: f32 = 0.35;
/// How many scripts deep a chain of loaders is followed.
const LOADER_DEPTH: usize = 4;

/// The verdict on every third party's endpoint.
pub struct Verdicts {
    method: Method,
    relays: Relays,
    endpoints: FxHashMap<Endpoint, Arc<Verdict>>,
    /// For a first party by its standing, and for an endpoint that the first visits never saw.
    own: Arc<Verdict>,
    sibling: Arc<Verdict>,
    rare: Arc<Verdict>,
    unseen: Arc<Verdict>,
}

/// Judges a crawl's endpoints, and lists its scripts by address. Of the domains that `parties` has
/// admitted on trial, only those that are caught tracking stay third parties.
pub fn judge(
    survey: Survey,
    relays: Relays,
    parties: &mut Parties,
    model: &Model,
    method: Method,
) -> (Verdicts, BTreeMap<String, Script>) {
    let scores = match method {
        Method::Full => full_scores(&survey, parties, model),
        Method::Published => published_scores(&survey, model),
    };
    let explain = |(&endpoint, &(score, grounds)): (&&Endpoint, &(f32, Grounds))| {
        let mut verdict = reason::verdict(&survey, model, endpoint, score, grounds);
        if verdict.tracker && parties.domain(domain_of_host(&endpoint.host)).is_some_and(|one| one.by_conduct)
        {
            verdict.reason += "; only two sites use its domain, but its own code or server tracks";
        }
        (endpoint.clone(), Arc::new(verdict))
    };
    let unjudged =
        |category, reason: &str| Arc::new(Verdict { category, reason: reason.into(), ..Verdict::default() });
    let verdicts = Verdicts {
        method,
        relays,
        endpoints: scores.par_iter().map(explain).collect(),
        own: unjudged(Category::FirstParty, "first party: it is on the site's own domain"),
        sibling: unjudged(Category::FirstParty, "first party: it is on another domain of the site's owner"),
        rare: unjudged(Category::FirstParty, "first party: too few sites use its domain"),
        unseen: unjudged(Category::Content, "the first visits did not see it"),
    };
    let scripts = survey.scripts.into_iter().map(|(url, mut used)| {
        if used.standing == Standing::Third && is_dismissed(&used.endpoint, parties) {
            used.standing = Standing::Rare;
        }
        let total = survey.totals.get(&used.endpoint).filter(|_| used.standing.is_third());
        let draws = total.is_some_and(|total| total.draws * 2 > total.sites.count());
        let works_a_button = total.is_some_and(|total| total.works_a_button * 2 > total.sites.count());
        let verdict = verdicts.verdict(used.standing, || used.endpoint);
        (url, Script { standing: used.standing, sites: used.sites.count(), verdict, draws, works_a_button })
    });
    let scripts = scripts.collect();
    (verdicts, scripts)
}

pub(super) type Scores<'a> = FxHashMap<&'a Endpoint, (f32, Grounds)>;

fn published_scores<'a>(survey: &'a Survey, model: &Model) -> Scores<'a> {
    let score = |total: &Total| {
        let row = model.published.row(&total.seen.caused, Default::default(), |api| survey.watched(api));
        if total.seen.caused.is_empty() { 0.0 } else { model.published.tree.predict(&row) }
    };
    survey.totals.iter().map(|(endpoint, total)| (endpoint, (score(total), Grounds::Published))).collect()
}

fn full_scores<'a>(survey: &'a Survey, parties: &mut Parties, model: &Model) -> Scores<'a> {
    // Anyone can send a pixel to a service's address. Those who read its answers show what it is for.
    let is_misused = |total: &Total| {
        total.proven > 0 && !total.seen.tracks_readers && total.serves * 4 >= total.sites.count()
    };
    // One odd site among many does not make a tracker.
    let is_proven =
        |total: &Total| total.proven > 0 && !is_misused(total) && total.proven * 4 >= total.sites.count();
    let receivers = survey.totals.iter().filter(|(endpoint, total)| !endpoint.is_script && is_proven(total));
    let receivers: FxHashSet<_> = receivers.map(|(endpoint, _)| domain_of_host(&endpoint.host)).collect();
    let first_view = |(endpoint, total): (&'a Endpoint, &Total)| {
        let traits = total.tally.usual();
        let pooled = survey.pool.row(endpoint, &total.tally);
        let score = model.score(&pooled, traits, &total.seen.apis(), |api| survey.watched(api));
        // Advert auctions answer at length too, but on domains that are caught tracking elsewhere.
        let is_beyond_doubt = score >= 0.9 && receivers.contains(domain_of_host(&endpoint.host));
        let view = if total.tally.share(Trait::Content) > 0.5 {
            (score.min(CLEARED), Grounds::Model)
        } else if is_misused(total) {
            (score.min(CLEARED), Grounds::Needed)
        } else if is_proven(total) {
            (score.max(PROVEN), Grounds::Proof)
        } else if !total.seen.watched && score < 0.9 && only_asks(traits) {
            (score.min(0.45), Grounds::Model)
        } else if !total.seen.watched || (is_beyond_doubt && !traits.has(Trait::Script)) {
            (score, Grounds::Model)
        } else if total.seen.needed {
            (score.min(CLEARED), Grounds::Needed)
        } else if traits.has(Trait::Script) || traits.has(Trait::Frame) && !is_beyond_doubt {
            (score.min(if is_beyond_doubt { 0.45 } else { CLEARED }), Grounds::Silent)
        } else {
            (score, Grounds::Model)
        };
        (endpoint, view)
    };
    let mut scores: Scores = survey.totals.par_iter().map(first_view).collect();
    let caught = borderline::caught(survey, &scores);
    parties.dismiss(|domain| caught.contains(domain));
    scores.retain(|endpoint, _| !is_dismissed(endpoint, parties));
    for _ in 0..LOADER_DEPTH {
        let loaders: Vec<_> = survey
            .totals
            .iter()
            .filter(|(endpoint, total)| {
                scores.get(endpoint).is_some_and(|(_, grounds)| *grounds == Grounds::Silent)
                    && only_loads_trackers(total, &scores)
            })
            .collect();
        scores.extend(loaders.into_iter().map(|(endpoint, _)| (endpoint, (0.8, Grounds::Loader))));
    }
    scores
}

/// Whether it is a call for data that tells nothing by address, body or cookie, as one for settings.
fn only_asks(traits: Traits) -> bool {
    use Trait::*;
    traits.has(Fetch) && !traits.any(&[Query, Post, SetsIdCookie, StoredId, Redirected, Redirects])
}

fn is_dismissed(endpoint: &Endpoint, parties: &Parties) -> bool {
    parties.domain(domain_of_host(&endpoint.host)).is_some_and(|domain| !domain.is_judged())
}

fn only_loads_trackers(total: &Total, scores: &Scores) -> bool {
    let tracks = |child| scores.get(child).is_some_and(|(score, _)| *score >= 0.5);
    let Total { seen, tally, .. } = total;
    let has_other_uses = seen.draws
        || seen.loads_others
        || tally.share(Trait::LeadsToContent) + tally.share(Trait::Library) > 0.0;
    !has_other_uses && !seen.children.is_empty() && seen.children.iter().all(tracks)
}

impl Verdicts {
    fn verdict(&self, standing: Standing, endpoint: impl FnOnce() -> Endpoint) -> Arc<Verdict> {
        Arc::clone(match standing {
            Standing::Own => &self.own,
            Standing::Sibling => &self.sibling,
            Standing::Rare => &self.rare,
            Standing::Cloaked | Standing::Third => self.endpoints.get(&endpoint()).unwrap_or(&self.unseen),
        })
    }

    /// Judges each of `visit.requests`, in their order.
    pub fn requests<'a>(&self, visit: &'a Visit, parties: &Parties) -> Vec<Judged<'a>> {
        let scene = Scene::of(visit, parties, &self.relays);
        let judge = |(at, request): (usize, &Request)| {
            let place = scene.as_ref().and_then(|scene| scene.destination(request));
            let verdict = place.map_or_else(
                || self.own.clone(),
                |place| self.verdict(place.standing, || Endpoint::of(request, place)),
            );
            let own_evidence = match self.method {
                Method::Published => {
                    request.url.contains('?') && exchange::parameters(&request.url).nth(1).is_some()
                }
                Method::Full => {
                    // Without payloads, the verdict's score is all that tells a report from a short answer.
                    let could_be = visit.observer.payloads
                        || verdict.score >= SUSPECT
                        || place.is_none_or(|place| !place.standing.is_third());
                    could_be && verdict.category != Category::Service && exchange::is_report(request)
                }
            };
            let script = scene.as_ref().and_then(|scene| scene.senders[at]);
            Judged {
                standing: place.map_or(Standing::Own, |place| place.standing),
                verdict,
                script,
                own_evidence,
            }
        };
        visit.requests.iter().enumerate().map(judge).collect()
    }
}
