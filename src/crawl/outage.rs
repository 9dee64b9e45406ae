//! Tells a dead network from a run of dead sites.
//!
//! When visits keep failing to reach anything, a few other sites are called as witnesses. Only if
//! none of them can be reached either is the fault ours.

use std::collections::{HashSet, VecDeque};

use futures_util::future::join_all;

use super::queue::Queue;
use super::retry::page_answer;
use super::visitor::Visitor;
use crate::visit::{Job, Pass, Status, Visit};

/// Sites in a row that could not be reached, before witnesses are called: in mid-run, and at the end.
const STREAK: usize = 12;
const LAST_STREAK: usize = 3;
const WITNESSES: usize = 3;

#[derive(Default)]
pub struct Outage {
    /// The jobs that reached nothing since the last that did.
    streak: HashSet<(Pass, String)>,
    /// When the first of them started, in seconds since the Unix epoch.
    failing_since: i64,
    /// Whether the browser itself has blamed the proxy or the network.
    blamed: bool,
    reached: VecDeque<Job>,
}

/// Whether a dead network, or a proxy without one, would look like this.
pub fn reached_nothing(visit: &Visit) -> bool {
    match visit.status {
        Status::Dns | Status::Connection | Status::Offline => true,
        Status::Timeout => visit.final_url.is_none(),
        Status::HttpError => page_answer(visit).is_some_and(|answer| matches!(answer.status, 502..=504)),
        _ => false,
    }
}

/// Whether another machine may fare better at once. A site that says when to come back was reached.
pub fn may_be_our_fault(visit: &Visit) -> bool {
    reached_nothing(visit)
        && !page_answer(visit).is_some_and(|answer| answer.headers.contains_key("retry-after"))
}

impl Outage {
    /// Whether the network has yet to be seen working, at all or since the last miss.
    pub fn is_in_doubt(&self) -> bool {
        self.reached.is_empty() || !self.streak.is_empty()
    }

    pub fn reached(&mut self, job: &Job) {
        self.reached.push_front(Job { further_pages: 0, picture: false, ..job.clone() });
        self.reached.truncate(WITNESSES);
    }

    pub fn note(&mut self, visit: &Visit, is_last_try: bool) {
        if !reached_nothing(visit) {
            if visit.is_good() {
                self.reached(&visit.job);
            }
            // A visit that began before the network died may end after others have failed.
            if visit.started > self.failing_since {
                self.clear();
            }
            return;
        }
        if self.streak.is_empty() {
            self.failing_since = visit.started;
        }
        self.blamed |= is_last_try && visit.status == Status::Offline;
        self.streak.insert((visit.job.pass.clone(), visit.job.entry.clone()));
    }

    fn clear(&mut self) {
        self.streak.clear();
        self.blamed = false;
    }

    /// If the network is down, the pass and entry of each visit that it has spoilt.
    pub async fn check(
        &mut self,
        visitor: &Visitor,
        queue: &Queue,
        at_end: bool,
    ) -> Option<HashSet<(Pass, String)>> {
        if !self.blamed && self.streak.len() < if at_end { LAST_STREAK } else { STREAK } {
            return None;
        }
        let witnesses = self.reached.iter().chain(queue.samples(WITNESSES));
        let visits = join_all(witnesses.map(|job| visitor.visit(job.clone()))).await;
        let is_down = visits.iter().flatten().all(reached_nothing) && (self.blamed || !visits.is_empty());
        let spoilt = std::mem::take(&mut self.streak);
        self.clear();
        is_down.then_some(spoilt)
    }
}
