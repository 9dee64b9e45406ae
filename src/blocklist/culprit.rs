//! Finds which blocked addresses a page cannot do without.
//!
//! The search is a pure function of the loads made so far: it starts again from the top each time,
//! and stops at the first load that it lacks. So it resumes after any interruption, and many
//! searches can share a browser.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Damage, Exception, Pattern, Role, Sighting, shape, shown};
use crate::detect::Category;
use crate::filters::Matcher;
use crate::visit::{Job, Kind, Look, Pass, Status, Visit, host_of, without_query};

/// A page that needs more addresses than this is broken by something that we do not understand.
const MAX_CULPRITS: usize = 8;
const WORKING_FOR_EACH_BROKEN: usize = 10;

/// An address that a page needs, and the proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakage {
    pub pattern: Pattern,
    pub entry: String,
    pub site: String,
    pub damage: String,
    /// The passes that hold the pictures from before and after.
    pub pictures: [Pass; 2],
    /// Every site that worked only once it was let through.
    pub needed_on: BTreeSet<String>,
    /// How many pages worked without it.
    pub worked_on: usize,
}

impl Breakage {
    /// A common tracker is tried on hundreds of sites, and one of them will lean on it. That is
    /// reason to except the site, and none to let the tracker through everywhere.
    pub fn exception(&self, pictures: [String; 2]) -> Exception {
        let Self { pattern, site, damage, needed_on, worked_on, .. } = self;
        let mut because = format!("blocking it breaks {site}: {damage}");
        let mut only_on = Vec::new();
        if *worked_on >= WORKING_FOR_EACH_BROKEN * needed_on.len() {
            because +=
                &format!("; {worked_on} sites work without it, so it is let through only where it is needed");
            only_on.extend(needed_on.iter().cloned());
        }
        Exception { pattern: pattern.clone(), because, pictures: Some(pictures), only_on }
    }

    /// Whether a visit was refused this address.
    pub fn was_stopped_in(&self, visit: &Visit) -> bool {
        stopped(visit).any(|(host, path)| self.pattern.matches(&host, &path))
    }
}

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
    /// `None` unless the site's page loaded.
    look: Option<Look>,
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
    open: Option<Look>,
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
        let after = Load::of(blocked, &open.site().unwrap_or_default()).look;
        open.look.as_ref().is_none_or(|look| Damage::between([look, look], after.as_ref()).is_some())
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
        let blocked = Load::of(blocked, &site);
        let is_advert =
            |seen: &Sighting| seen.role == Role::Tracking && seen.grounds().category == Category::Advertising;
        let addresses = (listed.iter().map(|seen| (&seen.host, &seen.path, is_advert(seen))))
            .chain(blocked.stopped.iter().map(|(host, path)| (host, path, false)));
        let mut suspects = Vec::<Suspect>::new();
        for (host, path, is_advert) in addresses {
            let forms = [shape::general(path), path.clone()]
                .into_iter()
                .filter_map(|path| Pattern::file(host, &path));
            let mut forms = forms.chain(Pattern::whole(host));
            let pattern =
                forms.find(|pattern| !kept.iter().any(|other| pattern.matches(&other.host, &other.path)));
            if !suspects.iter().any(|suspect| suspect.pattern.matches(host, path)) {
                suspects.extend(pattern.map(|pattern| Suspect { pattern, is_advert }));
            }
        }
        Self { job: open.job.clone(), site, open: open.look.clone(), blocked, suspects, loads: Vec::new() }
    }

    pub fn entry(&self) -> &str {
        &self.job.entry
    }

    /// Takes the answer to the job that [`Case::search`] asked for.
    pub fn answer(&mut self, visit: &Visit) {
        self.loads.push(Load::of(visit, &self.site));
    }

    /// The finding, or else the job that the search needs next. `known` broke other pages.
    pub fn search(&self, known: &[Breakage]) -> Result<Finding, Box<Job>> {
        let mut search = Search { case: self, used: 0 };
        let first = match &self.open {
            Some(look) => Some(look),
            None => search.load(&[], false)?.look.as_ref(),
        };
        let (Some(first), Some(second)) = (first, &search.load(&[], false)?.look) else {
            return Ok(Finding::default());
        };
        search.run([first, second], known)
    }
}

struct Search<'a> {
    case: &'a Case,
    used: usize,
}

impl<'a> Search<'a> {
    fn run(&mut self, plain: [&Look; 2], known: &[Breakage]) -> Result<Finding, Box<Job>> {
        let damage = |load: &Load| Damage::between(plain, load.look.as_ref());
        let mut load = &self.case.blocked;
        let Some(first_damage) = damage(load) else { return Ok(Finding { needed: Vec::new(), works: true }) };

        let mut active: Vec<_> = self.case.suspects.iter().collect();
        let applying =
            known.iter().filter(|known| active.iter().any(|suspect| known.pattern.covers(&suspect.pattern)));
        let mut needed: Vec<_> = applying
            .map(|known| Breakage { needed_on: [self.case.site.clone()].into(), ..known.clone() })
            .collect();
        active.retain(|suspect| !needed.iter().any(|breakage| breakage.pattern.covers(&suspect.pattern)));
        active.retain(|suspect| !(suspect.is_advert && first_damage.could_be_adverts()));
        if active.len() < self.case.suspects.len() {
            load = self.load(&active, false)?;
        }
        while damage(load).is_some() {
            // Only what was really stopped can be to blame.
            let mut fired = active.clone();
            fired.retain(|suspect| {
                load.stopped.iter().any(|(host, path)| suspect.pattern.matches(host, path))
            });
            if fired.is_empty() || needed.len() >= MAX_CULPRITS {
                break;
            }
            let (mut works, mut breaks) = (0, fired.len());
            while works + 1 < breaks {
                let middle = usize::midpoint(works, breaks);
                *(if damage(self.load(&fired[..middle], false)?).is_some() {
                    &mut breaks
                } else {
                    &mut works
                }) = middle;
            }
            active.retain(|suspect| suspect.pattern != fired[works].pattern);
            let Some(proof) = self.prove(plain, &fired[..breaks])? else { break };
            needed.push(proof);
            load = self.load(&active, false)?;
        }
        Ok(Finding { needed, works: damage(load).is_none() })
    }

    /// Loads the page again without and with `blocked`, whose last is the accused, since a page
    /// that changes by chance can lead a search anywhere.
    fn prove(&mut self, plain: [&Look; 2], blocked: &[&Suspect]) -> Result<Option<Breakage>, Box<Job>> {
        let Some((accused, others)) = blocked.split_last() else { return Ok(None) };
        for trial in 1.. {
            let before = self.load(others, true)?;
            if Damage::between(plain, before.look.as_ref()).is_some() {
                break;
            }
            let after = self.load(blocked, true)?;
            let Some(damage) = Damage::between(plain, after.look.as_ref()) else { break };
            if !damage.only_replaced || trial == 2 {
                return Ok(Some(Breakage {
                    pattern: accused.pattern.clone(),
                    entry: self.case.job.entry.clone(),
                    site: self.case.site.clone(),
                    damage: damage.to_string(),
                    pictures: [before.pass.clone(), after.pass.clone()],
                    needed_on: [self.case.site.clone()].into(),
                    worked_on: 0,
                }));
            }
        }
        Ok(None)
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
        Self { pass: visit.job.pass.clone(), look, stopped: stopped(visit).collect() }
    }
}

fn stopped(visit: &Visit) -> impl Iterator<Item = (String, String)> {
    visit.requests.iter().filter(|request| request.blocked).filter_map(|request| {
        let (port, path) = shown::port_and_path(without_query(&request.url));
        Some((host_of(&request.url)?, port + &shape::before_values(path).to_ascii_lowercase()))
    })
}
