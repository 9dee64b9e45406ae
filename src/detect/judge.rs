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
use super::scene::{Endpoint, Key, Relays, Scene};
use super::survey::{ByRow, ScriptUse, Survey, Total};
use super::traits::{Trait, Traits};
use super::{Category, Judged, Method, Model, Script, Verdict, borderline, exchange, pool};
use crate::parties::{Parties, Standing};
use crate::visit::{Request, Visit};

/// The least score of an endpoint with proof, and the most of one that direct evidence clears.
const PROVEN: f32 = 0.95;
const CLEARED: f32 = 0.2;
/// The least score of a report that blocking a tracker may implicate, where no payload was recorded.
const SUSPECT: f32 = 0.35;
/// How many verdicts a thread keeps at hand to use again.
const MOST_SHARED: usize = 16;
/// How many scripts deep a chain of loaders is followed.
const LOADER_DEPTH: usize = 4;

/// The verdict on every third party's endpoint.
pub struct Verdicts {
    method: Method,
    relays: Relays,
    /// Each endpoint's place in `verdicts`.
    places: FxHashMap<Key, u32>,
    verdicts: Vec<Arc<Verdict>>,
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
    let unjudged =
        |category, reason: &str| Arc::new(Verdict { category, reason: reason.into(), ..Verdict::default() });
    let rare = unjudged(Category::FirstParty, "first party: too few sites use its domain");
    let verdicts = explained(&survey, scores, parties, model, &rare);
    let Survey { totals, places, scripts, .. } = survey;
    let uses: Vec<_> = totals.iter().map(|total| Uses::of(total, parties)).collect();
    drop(totals);
    let verdicts = Verdicts {
        method,
        relays,
        places,
        verdicts,
        own: unjudged(Category::FirstParty, "first party: it is on the site's own domain"),
        sibling: unjudged(Category::FirstParty, "first party: it is on another domain of the site's owner"),
        rare,
        unseen: unjudged(Category::Content, "the first visits did not see it"),
    };
    let scripts = scripts.into_iter().map(|(url, ScriptUse { endpoint, standing, sites })| {
        let place = verdicts.places.get(&endpoint).filter(|_| standing.is_third());
        let Uses { is_dismissed, draws, works_a_button } =
            place.map(|&place| uses[place as usize]).unwrap_or_default();
        let standing = if is_dismissed { Standing::Rare } else { standing };
        let verdict = verdicts.verdict(standing, || endpoint);
        (url, Script { standing, sites: sites.count() as usize, verdict, draws, works_a_button })
    });
    let mut scripts: Vec<_> = scripts.collect();
    scripts.par_sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    (verdicts, scripts.into_iter().collect())
}

/// A verdict for each of a survey's totals; `rare` for those without a score.
fn explained(
    survey: &Survey,
    scores: Scores,
    parties: &Parties,
    model: &Model,
    rare: &Arc<Verdict>,
) -> Vec<Arc<Verdict>> {
    let scored = survey.totals.par_iter().zip(scores);
    // Most endpoints are pictures, and share one of a few verdicts.
    let at_hand = || (Vec::<Arc<Verdict>>::new(), ByRow::default());
    let verdicts = scored.map_init(at_hand, |(shared, findings), (total, score)| {
        let Some((score, grounds)) = score else { return Arc::clone(rare) };
        let mut verdict = reason::verdict(survey, model, total, (score, grounds), findings);
        if verdict.tracker && parties.domain(total.domain()).is_some_and(|domain| domain.by_conduct) {
            verdict.reason += "; only two sites use its domain, but its own code or server tracks";
        }
        shared.iter().find(|known| ***known == verdict).cloned().unwrap_or_else(|| {
            verdict.reason.shrink_to_fit();
            let verdict = Arc::new(verdict);
            shared.extend((score == 0.0 && shared.len() < MOST_SHARED).then(|| Arc::clone(&verdict)));
            verdict
        })
    });
    verdicts.collect()
}

/// What the list of scripts needs of a total, so that the totals can go before it is made.
#[derive(Clone, Copy, Default)]
struct Uses {
    is_dismissed: bool,
    draws: bool,
    works_a_button: bool,
}

impl Uses {
    fn of(total: &Total, parties: &Parties) -> Self {
        let mostly = |sites: u32| sites * 2 > total.sites.count();
        Self {
            is_dismissed: total.is_script && !parties.is_judged(total.domain()),
            draws: mostly(total.draws),
            works_a_button: mostly(total.works_a_button),
        }
    }
}

/// For each of a survey's totals; `None` on a domain that was dismissed.
type Scores = Vec<Option<(f32, Grounds)>>;

fn published_scores(survey: &Survey, model: &Model) -> Scores {
    let score = |total: &Total| {
        let tree = &model.published;
        if total.caused.count() == 0 { 0.0 } else { tree.tree.predict(&survey.published_row(tree, total)) }
    };
    survey.totals.par_iter().map(|total| Some((score(total), Grounds::Published))).collect()
}

fn full_scores<'a>(survey: &'a Survey, parties: &mut Parties, model: &Model) -> Scores {
    // Anyone can send a pixel to a service's address. Those who read its answers show what it is for.
    let is_misused = |total: &Total| {
        total.proven > 0 && !total.seen.tracks_readers && total.serves * 4 >= total.sites.count()
    };
    // One odd site among many does not make a tracker.
    let is_proven =
        |total: &Total| total.proven > 0 && !is_misused(total) && total.proven * 4 >= total.sites.count();
    let receivers = survey.totals.iter().filter(|total| !total.is_script && is_proven(total));
    let receivers: FxHashSet<_> = receivers.map(Total::domain).collect();
    let unknown = survey.unknown();
    let first_view = |known: &mut ByRow<'a, f32>, total: &'a Total| {
        if total.tally.share(Trait::Content) > 0.5 {
            return (0.0, Grounds::Model);
        }
        let traits = total.tally.usual();
        let pooled =
            *known.get(survey, total, |row| model.requests.probability(&pool::without(row, unknown)));
        let used = |api: &str| survey.used(api, total, &[&total.executed, &total.caused]);
        let score = model.score(pooled, traits, survey.unknown_of(total), used);
        // Advert auctions answer at length too, but on domains that are caught tracking elsewhere.
        let is_beyond_doubt = score >= 0.9 && receivers.contains(total.domain());
        if !total.seen.is_called {
            (score.min(CLEARED), Grounds::PolicyReports)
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
        }
    };
    let views: Vec<_> = survey.totals.par_iter().map_init(ByRow::default, first_view).collect();
    let caught = borderline::caught(survey, |at| views[at].0);
    parties.dismiss(|domain| caught.contains(domain));
    let judged = |(total, view): (&Total, _)| parties.is_judged(total.domain()).then_some(view);
    let mut scores: Scores = survey.totals.par_iter().zip(views).map(judged).collect();
    for _ in 0..LOADER_DEPTH {
        let is_loader = |&at: &usize| {
            matches!(scores[at], Some((_, Grounds::Silent))) && only_loads_trackers(survey, at, &scores)
        };
        let loaders: Vec<_> = (0..scores.len()).filter(is_loader).collect();
        loaders.into_iter().for_each(|at| scores[at] = Some((0.8, Grounds::Loader)));
    }
    scores
}

/// Whether it is a call for data that tells nothing by address, body or cookie, as one for settings.
fn only_asks(traits: Traits) -> bool {
    use Trait::*;
    traits.has(Fetch) && !traits.any(&[Query, Post, SetsIdCookie, StoredId, Redirected, Redirects])
}

fn only_loads_trackers(survey: &Survey, at: usize, scores: &Scores) -> bool {
    let tracks = |child: usize| scores[child].is_some_and(|(score, _)| score >= 0.5);
    let total @ Total { seen, tally, .. } = &survey.totals[at];
    let has_other_uses = seen.draws
        || seen.loads_others
        || tally.share(Trait::LeadsToContent) + tally.share(Trait::Library) > 0.0;
    !has_other_uses && !seen.children.is_empty() && survey.children(total).all(tracks)
}

impl Verdicts {
    fn verdict(&self, standing: Standing, endpoint: impl FnOnce() -> Key) -> Arc<Verdict> {
        Arc::clone(match standing {
            Standing::Own => &self.own,
            Standing::Sibling => &self.sibling,
            Standing::Rare => &self.rare,
            Standing::Cloaked | Standing::Third => {
                self.places.get(&endpoint()).map_or(&self.unseen, |&place| &self.verdicts[place as usize])
            }
        })
    }

    /// Judges each of `visit.requests`, in their order.
    pub fn requests<'a>(&self, visit: &'a Visit, parties: &Parties) -> Vec<Judged<'a>> {
        let scene = Scene::outline(visit, parties, &self.relays);
        let judge = |(at, request): (usize, &Request)| {
            let place = scene.as_ref().and_then(|scene| scene.destination(request));
            let verdict = place.map_or_else(
                || self.own.clone(),
                |place| self.verdict(place.standing, || Endpoint::of(request, place).key()),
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
