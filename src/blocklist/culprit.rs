//! Finds which blocked addresses a page cannot do without.
//!
//! The search is a pure function of the loads made so far: it starts again from the top each time,
//! and stops at the first load that it lacks. So it resumes after any interruption, and many
//! searches can share a browser.

use rustc_hash::FxHashSet;

use super::breakage::stopped;
use super::damage::{Contents, Damage};
use super::{Breakage, Pattern, Role, Sighting, shape};
use crate::detect::Category;
use crate::filters::Matcher;
use crate::parties::sells_adverts;
use crate::visit::{Calls, Job, Kind, Pass, Status, Visit, without_query};

/// A page that takes more searches than this is broken by something that we do not understand.
const MAX_SEARCHES: usize = 6;
/// Pairs of loads in a row that must clear nothing before damage is believed, on a page that has
/// been seen to change by itself. What comes and goes by the toss of a coin survives one in 64.
const CALM_PAIRS: usize = 3;
const MAX_PAIRS: usize = 8;

/// How a search ended.
#[derive(Debug, Default, PartialEq)]
pub struct Finding {
    /// With those known from other pages that were let through on this one.
    pub needed: Vec<Breakage>,
    /// Whether the page was seen to work once those are let through. If not, it is too unsteady to tell.
    pub works: bool,
}

/// What the search keeps of a visit.
#[derive(Clone)]
struct Load {
    pass: Pass,
    contents: Contents,
    /// Each stopped request's host and path.
    stopped: Vec<(String, String)>,
}

/// One address that the list blocks on the page.
#[derive(Clone)]
struct Suspect {
    pattern: Pattern,
    is_advert: bool,
}

/// A page that looked different with the list on.
#[derive(Clone)]
pub struct Case {
    job: Job,
    site: String,
    /// `None` if another tool made the first visit.
    open: Option<Contents>,
    blocked: Load,
    suspects: Vec<Suspect>,
    loads: Vec<Load>,
}

impl Case {
    /// Whether the blocked visit says anything about the list.
    pub fn is_usable(blocked: &Visit) -> bool {
        !matches!(blocked.status, Status::BotWall | Status::Offline | Status::Dns)
    }

    /// Whether the two visits need a closer look.
    pub fn differs(open: &Visit, blocked: &Visit) -> bool {
        let mut after = Load::of(blocked, &open.site().unwrap_or_default()).contents;
        if !could_need_clicks(open, blocked) {
            after = after.unclicked();
        }
        open.look.as_ref().is_none_or(|look| !Damage::between(&Contents::of(look), &after).is_empty())
    }

    /// `sightings` are those of `open`, and `list` holds every rule.
    pub fn new(open: &Visit, sightings: &[Sighting], blocked: &Visit, list: &Matcher) -> Self {
        let (site, page) = (open.site().unwrap_or_default(), open.final_url.as_deref().unwrap_or_default());
        let (mut listed, kept): (Vec<_>, Vec<_>) =
            sightings.iter().partition(|Sighting { request, .. }| {
                list.blocks(&request.url, page, request.kind, &request.method)
            });
        // A script comes before what it sends, so that the search blames the script.
        listed.sort_by_key(|sighting| sighting.request.kind != Kind::Script);
        let (job, blocked) = (blocked.job.clone(), Load::of(blocked, &site));
        let is_advert =
            |seen: &Sighting| seen.role == Role::Tracking && seen.grounds().category == Category::Advertising;
        let addresses = (listed.iter().map(|seen| (&*seen.host, seen.path(), is_advert(seen))))
            .chain(blocked.stopped.iter().map(|(host, path)| (host.as_str(), path.as_str(), false)));
        let mut suspects = Vec::<Suspect>::new();
        for (host, path, is_advert) in addresses {
            let forms = [shape::general(path), path.to_owned()]
                .into_iter()
                .filter_map(|path| Pattern::file(host, &path));
            let mut forms = forms.chain(Pattern::whole(host));
            let pattern =
                forms.find(|pattern| !kept.iter().any(|other| pattern.matches(&other.host, other.path())));
            if !suspects.iter().any(|suspect| suspect.pattern.matches(host, path)) {
                suspects.extend(pattern.map(|pattern| Suspect { pattern, is_advert }));
            }
        }
        Self { job, site, open: open.look.as_ref().map(Contents::of), blocked, suspects, loads: Vec::new() }
    }

    pub fn entry(&self) -> &str {
        &self.job.entry
    }

    /// Equal for pages that have lost the same thing, and so probably for the same reason.
    pub fn symptom(&self) -> Option<impl Ord + use<>> {
        let mut damage = Damage::between(self.open.as_ref()?, &self.blocked.contents);
        damage.allow_for(&self.loads.first()?.contents);
        damage.take_symptom()
    }

    /// Takes the answer to the job that [`Case::search`] asked for.
    pub fn answer(&mut self, visit: &Visit) {
        self.loads.push(Load::of(visit, &self.site));
    }

    /// The finding, or else the job that the search needs next. `known` broke other pages.
    pub fn search(&self, known: &[Breakage]) -> Result<Finding, Box<Job>> {
        let mut search = Search { case: self, used: 0 };
        let first = match &self.open {
            Some(contents) => contents,
            None => &search.load(&[], false)?.contents,
        };
        let second = &search.load(&[], false)?.contents;
        if first.has_failed() || second.has_failed() {
            return Ok(Finding::default());
        }
        let mut damage = Damage::between(first, &self.blocked.contents);
        damage.allow_for(second);
        search.run(damage, (first.unclicked() == second.unclicked()).then_some(second), known)
    }
}

/// Nothing is clicked on a first visit, and most pages have a button that does nothing offline. That
/// is worth a plain load only if a click threw; or if the button has no listener of its own, and a
/// blocked script listens for clicks or calls a script that does: jQuery adds one listener for all.
fn could_need_clicks(open: &Visit, blocked: &Visit) -> bool {
    let listens = |calls: &&Calls| {
        calls.apis.iter().any(|(api, values)| {
            api.ends_with(".onclick=")
                || (api.ends_with(".addEventListener")
                    && values.iter().any(|event| event.starts_with("click")))
        })
    };
    let listeners: FxHashSet<_> = open.calls.iter().filter(listens).flat_map(|calls| &calls.stack).collect();
    let stopped: FxHashSet<_> = (blocked.requests.iter().filter(|request| request.blocked))
        .map(|request| without_query(&request.url))
        .collect();
    let is_wired = |calls: &Calls| {
        let mut from_listener = calls.stack.iter().skip_while(|script| !listeners.contains(script));
        from_listener.any(|script| stopped.contains(without_query(script)))
    };
    blocked
        .look
        .as_ref()
        .is_some_and(|look| look.clicks_throw || (look.clicks_unheard && open.calls.iter().any(is_wired)))
}

struct Search<'a> {
    case: &'a Case,
    used: usize,
}

impl<'a> Search<'a> {
    /// `steady` is the plain page, if both loads of it were alike.
    fn run(
        &mut self,
        mut damage: Damage,
        steady: Option<&Contents>,
        known: &[Breakage],
    ) -> Result<Finding, Box<Job>> {
        let mut active: Vec<_> = self.case.suspects.iter().collect();
        let mut needed = Vec::new();
        for known in known.iter().filter(|_| !damage.is_empty()) {
            if active.extract_if(.., |suspect| known.pattern.covers(&suspect.pattern)).count() > 0 {
                needed.push(Breakage { needed_on: [self.case.site.clone()].into(), ..known.clone() });
            }
        }
        let mut load = self.repeat(&mut damage, &active, steady)?;
        // Any widget may keep a cookie across sites, so more is put down to a company that sells adverts.
        let is_excused = |suspect: &mut &Suspect| {
            suspect.is_advert && damage.could_be_adverts(sells_adverts(suspect.pattern.host()))
        };
        if active.extract_if(.., is_excused).count() > 0 {
            load = self.load(&active, false)?;
            damage.confirm(&load.contents);
        }
        let mut is_explained = true;
        for _ in 0..MAX_SEARCHES {
            let whole = damage.clone();
            let Some(symptom) = damage.take_symptom() else { break };
            // Only what was really stopped can be to blame.
            let mut fired = active.clone();
            fired.retain(|suspect| {
                load.stopped.iter().any(|(host, path)| suspect.pattern.matches(host, path))
            });
            let Some(breakage) = self.blame(&symptom, &whole, &fired)? else {
                is_explained = false;
                continue;
            };
            active.retain(|suspect| suspect.pattern != breakage.pattern);
            needed.push(breakage);
            load = self.load(&active, false)?;
            damage = whole;
            damage.confirm(&load.contents);
        }
        Ok(Finding { needed, works: is_explained && damage.is_empty() })
    }

    /// Loads the page with and without `active` until what is left of the damage is no chance.
    /// Returns the last blocked load.
    fn repeat(
        &mut self,
        damage: &mut Damage,
        active: &[&Suspect],
        mut steady: Option<&Contents>,
    ) -> Result<&'a Load, Box<Job>> {
        let (mut blocked, mut calm) = (&self.case.blocked, 0);
        for _ in 0..MAX_PAIRS {
            let before = damage.len();
            if !damage.is_empty() {
                blocked = self.load(active, false)?;
                damage.confirm(&blocked.contents);
            }
            if damage.is_empty() {
                break;
            }
            let plain = &self.load(&[], false)?.contents;
            if !plain.has_failed() {
                damage.allow_for(plain);
            }
            calm = if damage.len() == before { calm + 1 } else { 0 };
            steady.take_if(|steady| *steady != plain || damage.is_replacement());
            if calm >= if steady.is_some() { 1 } else { CALM_PAIRS } {
                break;
            }
        }
        Ok(blocked)
    }

    /// Finds the first of `fired` that brings on the symptom, and then tries the page once more
    /// without and with it, for proof and for the pictures.
    fn blame(
        &mut self,
        symptom: &Damage,
        whole: &Damage,
        fired: &[&Suspect],
    ) -> Result<Option<Breakage>, Box<Job>> {
        let (mut works, mut breaks) = (0, fired.len());
        while works + 1 < breaks {
            let middle = usize::midpoint(works, breaks);
            let is_broken = symptom.shows_in(&self.load(&fired[..middle], false)?.contents);
            *(if is_broken { &mut breaks } else { &mut works }) = middle;
        }
        let Some(accused) = fired.get(works) else { return Ok(None) };
        let (before, after) = (self.load(&fired[..works], true)?, self.load(&fired[..breaks], true)?);
        let mut damage = whole.clone();
        damage.allow_for(&before.contents);
        damage.confirm(&after.contents);
        let is_proven = !symptom.shows_in(&before.contents) && symptom.shows_in(&after.contents);
        Ok(is_proven.then(|| Breakage {
            pattern: accused.pattern.clone(),
            entry: self.case.job.entry.clone(),
            site: self.case.site.clone(),
            damage: damage.to_string(),
            pictures: [before.pass.clone(), after.pass.clone()],
            needed_on: [self.case.site.clone()].into(),
            worked_on: 0,
        }))
    }

    fn load(&mut self, blocked: &[&Suspect], picture: bool) -> Result<&'a Load, Box<Job>> {
        self.used += 1;
        self.case.loads.get(self.used - 1).ok_or_else(|| {
            let block = blocked.iter().map(|suspect| suspect.pattern.to_string()).collect();
            Box::new(Job {
                pass: Pass::Check(self.used.to_string()),
                block,
                picture,
                ..self.case.job.clone()
            })
        })
    }
}

impl Load {
    fn of(visit: &Visit, site: &str) -> Self {
        let is_same_site = visit.is_good() && visit.site().as_deref() == Some(site);
        let mut look = visit.look.clone().filter(|_| is_same_site);
        // A frame whose document was stopped keeps its place on the page, but is empty.
        let is_stopped = |frame: &str| {
            visit.requests.iter().any(|request| {
                request.blocked
                    && request.kind == Kind::Frame
                    && request.url.starts_with(without_query(frame))
            })
        };
        look.iter_mut()
            .for_each(|look| look.frames.retain(|frame| !frame.starts_with("http") || !is_stopped(frame)));
        Self {
            pass: visit.job.pass.clone(),
            contents: look.as_ref().map(Contents::of).unwrap_or_default(),
            stopped: stopped(visit).collect(),
        }
    }
}

#[cfg(test)]
mod tests;
