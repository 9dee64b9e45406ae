//! Everything known about a visit in progress.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::cdp::Reply;
use super::outcome::Failure;
use super::record::{Calls, Patience, Requests, Room, Scripts, Use};

/// How long a page must do nothing, after it got code to run, to count as quiet.
pub const QUIET_AFTER_CODE: Duration = Duration::from_millis(60);
/// The same, after any other news.
pub const QUIET: Duration = Duration::from_millis(20);

/// A frame's or worker's own JavaScript world: its session and execution context.
pub type RealmId = (String, i64);

#[derive(Default)]
pub struct Realm {
    /// `None` for a worker.
    pub frame: Option<String>,
    /// Whether the sensor has been heard from.
    pub runs_scripts: bool,
    /// The time to the next timer; zero if the realm has news and must be asked.
    pub next: Option<Duration>,
    /// How far its last skip went; `None` until it has answered.
    pub went: Option<Duration>,
    /// How far it has gone past the slowest realm, which it then waits for.
    pub lead: Duration,
    /// The execution context of the world that we have made beside it for our own scripts.
    pub world: Option<i64>,
    /// The object ids of its closed shadow roots.
    pub closed_roots: Vec<String>,
}

/// The top frame.
#[derive(Default)]
pub struct Top {
    pub session: String,
    pub frame: String,
    /// The id of the document on show, which is also that of its request.
    pub loader: String,
    pub url: String,
    pub parsed: bool,
    /// Documents shown since we last navigated.
    pub documents: usize,
}

impl Top {
    /// Unless it shows a blank or error page.
    pub fn address(&self) -> Option<String> {
        self.url.starts_with("http").then(|| self.url.clone())
    }
}

#[derive(Default)]
pub struct Frame {
    pub parent: String,
    pub url: String,
}

#[derive(Default)]
pub struct State {
    pub requests: Requests,
    pub scripts: Scripts,
    pub calls: Calls,
    pub room: Room,
    pub sources: BTreeMap<String, String>,
    /// Each uncaught error, and the script file that threw it.
    pub errors: Vec<(String, Option<String>)>,

    pub top: Top,
    pub frames: HashMap<String, Frame>,
    pub realms: BTreeMap<RealmId, Realm>,
    /// Whether a worker may have been given something to do.
    pub is_working: bool,
    /// Whether a realm has asked for a skip since the last began.
    pub has_new_timer: bool,
    /// What is expected soon, by any name, and until when it is waited for.
    pub expected: HashMap<String, Instant>,
    quiet_at: Option<Instant>,
    /// When the page counts as quiet after data, unless it says sooner that it has dealt with it.
    pub data_quiet_at: Option<Instant>,
    /// The requests for which the proxy has had our password; a second challenge means it is wrong.
    pub logins: HashSet<String>,
    /// The sessions of workers that have not been given the sensor yet, with their breakpoints.
    pub starting: HashMap<String, Reply>,
    pub stand_ins: usize,
    /// How many alerts and windows the page has opened.
    pub pop_ups: usize,
    /// Whether the inspector's overlay is on in the top frame.
    pub has_overlay: bool,
    /// Whether the first page has been read and found good.
    pub is_read: bool,
    /// Set when the visit cannot go on.
    pub ended: Option<Failure>,
}

impl State {
    /// The page is not quiet for at least `span` from now.
    pub fn stir(&mut self, span: Duration) {
        self.quiet_at = self.quiet_at.max(Some(Instant::now() + span));
    }

    pub fn stir_by_data(&mut self) {
        self.data_quiet_at = Some(Instant::now() + QUIET);
    }

    /// The page is not quiet until `name` is taken out of `expected`, or has clearly got stuck.
    pub fn expect(&mut self, name: String) {
        self.expected.insert(name, Instant::now() + Duration::from_secs(4));
    }

    /// Forgets everything that the page is waiting for.
    pub fn stop_waiting(&mut self) {
        self.expected.clear();
        self.requests.replace_document(None, "none");
    }

    /// Whether the page has no worker and no frame in another process, and so one event loop.
    pub fn is_alone(&self) -> bool {
        self.realms.keys().all(|(session, _)| *session == self.top.session)
    }

    pub fn busy_until(&self, patience: Patience) -> Option<Instant> {
        self.busy_but_for_data(patience).max(self.data_quiet_at)
    }

    pub fn busy_but_for_data(&self, patience: Patience) -> Option<Instant> {
        self.quiet_at.max(self.requests.waiting_until(patience)).max(self.expected.values().max().copied())
    }

    pub fn keep_source(&mut self, url: String, source: &str) {
        if !self.sources.contains_key(&url) && self.room.take(Use::Sources, source.len()) {
            self.sources.insert(url, source.to_owned());
        }
    }

    pub fn realm_in(&mut self, session: &str, frame: &str) -> Option<&mut Realm> {
        let mut realms = self.realms.iter_mut().rev();
        realms
            .find(|((its, _), realm)| its == session && realm.frame.as_deref() == Some(frame))
            .map(|(_, realm)| realm)
    }

    /// The address of a frame, or of the nearest frame above it that has one.
    pub fn address_of(&self, frame: &str) -> &str {
        let upwards = std::iter::successors(self.frames.get(frame), |frame| self.frames.get(&frame.parent));
        upwards.map(|frame| &frame.url).find(|url| url.starts_with("http")).unwrap_or(&self.top.url)
    }
}
