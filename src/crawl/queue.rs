//! The jobs that are left, handed out so that no site has two visits at a time.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use tokio::time::Instant;

use crate::browser::first_url;
use crate::visit::{Job, Visit, domain_of};

pub struct Attempt {
    pub job: Job,
    /// The first try, if this is the second.
    pub earlier: Option<Box<Visit>>,
}

#[derive(Default)]
pub struct Queue {
    /// A site is here for as long as it has a job that is waiting or out.
    waiting: HashMap<String, VecDeque<Attempt>>,
    ready: VecDeque<String>,
    resting: BTreeSet<(Instant, String)>,
}

fn site(job: &Job) -> String {
    domain_of(&first_url(&job.entry)).unwrap_or_default()
}

impl Queue {
    pub fn add(&mut self, job: Job) {
        let attempts = self.waiting.entry(site(&job)).or_insert_with_key(|site| {
            self.ready.push_back(site.clone());
            VecDeque::new()
        });
        attempts.push_back(Attempt { job, earlier: None });
    }

    /// The next job that may start now. Its site waits until [`Queue::release`].
    pub fn take(&mut self) -> Option<Attempt> {
        let site = match self.next_waking() {
            Some(when) if when <= Instant::now() => self.resting.pop_first()?.1,
            _ => self.ready.pop_front()?,
        };
        self.waiting.get_mut(&site)?.pop_front()
    }

    /// A job has ended. Its site rests for `pause`, and then has `retry` before any other job.
    pub fn release(&mut self, job: &Job, pause: Duration, retry: Option<Attempt>) {
        let site = site(job);
        let attempts = self.waiting.entry(site.clone()).or_default();
        if let Some(retry) = retry {
            attempts.push_front(retry);
        }
        if attempts.is_empty() {
            self.waiting.remove(&site);
        } else {
            self.resting.insert((Instant::now() + pause, site));
        }
    }

    pub fn next_waking(&self) -> Option<Instant> {
        self.resting.first().map(|(when, _)| *when)
    }

    /// A few jobs of untried sites, from all over the list.
    pub fn samples(&self, count: usize) -> impl Iterator<Item = &Job> {
        let sites = self.ready.iter().rev().step_by(self.ready.len().div_ceil(count).max(1));
        sites.filter_map(|site| Some(&self.waiting.get(site)?.front()?.job))
    }
}
