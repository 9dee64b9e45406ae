//! Gives each stored request its part in the list: to be blocked, to be kept, or neither.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Diff, Exception, Private, Spared, pattern, shape, shown};
use crate::detect::{Category, Judged, Method, Verdict, is_refused};
use crate::parties::Standing;
use crate::visit::{Kind, Request, Visit, domain_of, domain_of_host, host_in, without_query};

/// Under this score a verdict says harmless, and above it the evidence points neither way.
const HARMLESS_BELOW: f32 = 0.25;
/// Code with this score is likelier a tracker than not, and keeps no rule off the rest of its host.
const LEANING: f32 = 0.4;
/// A picture of more bytes than this is there to be looked at.
const LARGEST_PIXEL: u64 = 4000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role<'a> {
    Tracking,
    /// Tracking that an exception keeps out of the list.
    Spared(&'a Exception),
    /// Makes no rule, and stands in the way of none.
    Unclear,
    Harmless,
    FirstParty,
}

/// A request other than the page itself.
pub struct Sighting<'a> {
    pub request: &'a Request,
    pub judged: Judged<'a>,
    pub role: Role<'a>,
    pub host: Cow<'a, str>,
    path: OnceCell<String>,
    /// Whether the path has only characters that a rule can hold.
    pub is_plain: bool,
    /// Whether the host showed by its answer that it did not expect the request.
    pub is_refused: bool,
    /// Whether a recrawl showed the page without it.
    pub was_checked: bool,
    private: &'a Private,
}

impl Sighting<'_> {
    /// Lower case, after any `:port`. Values are masked, except in the name of a script.
    pub fn path(&self) -> &str {
        self.path.get_or_init(|| {
            let Request { url, kind, .. } = self.request;
            let hidden = self.private.hide(without_query(url), *kind);
            let (port, path) = shown::port_and_path(&hidden);
            let path = if *kind == Kind::Script { shown::file_path(path) } else { shape::masked(path) };
            let mut path = port + &path;
            path.make_ascii_lowercase();
            path
        })
    }

    pub(super) fn is_cloaked(&self) -> bool {
        self.judged.standing == Standing::Cloaked
    }

    /// The verdict, or for a request that only the diff caught, one that says so.
    pub fn grounds(&self) -> Arc<Verdict> {
        let verdict = &self.judged.verdict;
        if verdict.tracker {
            return verdict.clone();
        }
        let reason = "a report that is sent only when a tracker's script runs".to_owned();
        Arc::new(Verdict { tracker: true, category: Category::Analytics, reason, ..Verdict::clone(verdict) })
    }
}

/// What is known besides the verdicts.
pub struct Roles<'p> {
    pub private: &'p Private,
    pub method: Method,
    pub spared: Spared,
    /// By entry. For any other entry, initiators say what a tracker caused.
    pub diffs: BTreeMap<String, Diff>,
    /// Whether a request that a tracker caused can count without a verdict of its own.
    pub nominate: bool,
}

impl Roles<'_> {
    /// `judged` has an item for each request of the visit. A failed visit has no sightings.
    pub fn assign<'a>(&'a self, visit: &'a Visit, judged: Vec<Judged<'a>>) -> Vec<Sighting<'a>> {
        let diff = self.diffs.get(&visit.job.entry).filter(|diff| diff.pairs_with(visit));
        let site = visit.site().unwrap_or_default();
        let mut trackers = FxHashSet::default();
        let mut descendants = FxHashSet::default();
        let requests = visit
            .requests
            .iter()
            .zip(judged)
            .enumerate()
            .filter(|(_, (request, _))| request.kind != Kind::Page);
        let sightings = requests.filter(|_| visit.is_good()).filter_map(|(at, (request, judged))| {
            let address = without_query(&request.url);
            let sources =
                [judged.script, request.redirected_from.as_deref(), Some(request.document.as_str())];
            let sources = sources.into_iter().flatten().map(without_query);
            let tracker = sources.clone().find(|source| trackers.contains(source));
            let descends = sources.clone().any(|source| descendants.contains(source));
            let cause = Cause {
                tracker,
                was_checked: diff.is_some_and(|diff| !diff.still_loaded(&request.url)),
                // A tracker that the recrawl let through still sends, and that refutes nothing.
                goes_with_trackers: diff.map_or(descends, |diff| {
                    diff.is_missing(&request.url) || tracker.is_some_and(|script| diff.still_loaded(script))
                }),
            };
            if judged.verdict.tracker {
                trackers.insert(address);
            }
            if judged.verdict.tracker || descends {
                descendants.insert(address);
            }
            self.sighting(&visit.requests[at..], judged, &cause, &site)
        });
        sightings.collect()
    }

    /// Of the first of `requests`.
    fn sighting<'a>(
        &'a self,
        requests: &'a [Request],
        judged: Judged<'a>,
        cause: &Cause,
        site: &str,
    ) -> Option<Sighting<'a>> {
        let request = &requests[0];
        let (port, raw) = shown::port_and_path(without_query(&request.url));
        let host = host_in(&request.url)?;
        let role = match (judged.standing.is_third(), self.method) {
            (false, _) => Role::FirstParty,
            (true, Method::Full) => self.role(request, &judged, cause, &host),
            (true, Method::Published) => {
                let nominated = self.nominate && cause.goes_with_trackers && judged.own_evidence;
                if judged.verdict.tracker || nominated { Role::Tracking } else { Role::Unclear }
            }
        };
        let exception = || self.spared.find(&host, || format!("{port}{raw}").to_lowercase(), site);
        let role = match role {
            Role::Tracking => exception().map_or(role, Role::Spared),
            Role::Unclear => exception()
                .map_or(role, |found| if found.is_local() { Role::Spared(found) } else { Role::Harmless }),
            _ => role,
        };
        let is_plain = pattern::is_plain(shape::before_values(raw));
        let is_refused = role == Role::Tracking && is_refused(requests);
        Some(Sighting {
            request,
            judged,
            role,
            host,
            path: OnceCell::new(),
            is_plain,
            is_refused,
            was_checked: cause.was_checked,
            private: self.private,
        })
    }

    fn role(&self, request: &Request, judged: &Judged, cause: &Cause, host: &str) -> Role<'static> {
        let Verdict { tracker, score, category, .. } = *judged.verdict;
        let runs = matches!(request.kind, Kind::Script | Kind::Frame);
        let suspect = score >= HARMLESS_BELOW;
        let on_trackers_domain =
            || cause.tracker.and_then(domain_of).as_deref() == Some(domain_of_host(host));
        if is_content(request) {
            Role::Harmless
        } else if request.kind != Kind::Script && could_be_code(request) {
            // A prefetch, or a library passed off as a pixel. Only running it shows what it is.
            Role::Unclear
        } else if tracker {
            Role::Tracking
        } else if matches!(category, Category::Library | Category::Service) && !suspect {
            Role::Harmless
        } else if self.nominate
            && cause.goes_with_trackers
            && judged.own_evidence
            && request.kind != Kind::Script
            && (cause.tracker.is_some() || suspect)
        {
            Role::Tracking
        } else if score >= LEANING
            || (suspect && (!runs || cause.tracker.is_some()))
            || (!runs && on_trackers_domain())
        {
            Role::Unclear
        } else {
            Role::Harmless
        }
    }
}

struct Cause<'a> {
    /// The tracker's script, frame or redirect that the request came straight from.
    tracker: Option<&'a str>,
    /// Whether the request stops when the trackers are blocked.
    goes_with_trackers: bool,
    was_checked: bool,
}

/// By the answer's type, and by the name where the answer does not tell.
fn could_be_code(request: &Request) -> bool {
    let is_pixel = request.response.as_ref().is_some_and(|response| {
        response.status == 204
            || response.headers.get("content-type").is_some_and(|media| media.starts_with("image/"))
    });
    !is_pixel && without_query(&request.url).ends_with(".js")
}

/// Whether the answer is something to show, whoever asked for it and with whatever query.
fn is_content(request: &Request) -> bool {
    let Some(response) = request.response.as_ref().filter(|response| response.status == 200) else {
        return matches!(request.kind, Kind::Font | Kind::Stylesheet | Kind::Media);
    };
    let media_type = response.headers.get("content-type").unwrap_or_default();
    let length = response.headers.get("content-length").and_then(|length| length.parse().ok());
    matches!(request.kind, Kind::Font | Kind::Stylesheet | Kind::Media)
        || ["text/css", "font/", "video/", "audio/"].iter().any(|start| media_type.starts_with(start))
        || (request.kind == Kind::Image && length.or(response.size).is_some_and(|size| size > LARGEST_PIXEL))
}
