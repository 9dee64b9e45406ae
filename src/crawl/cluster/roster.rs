//! The workers that a coordinator hears from.
//!
//! Time is counted in beats during which the coordinator could listen, so that no worker is taken
//! for dead because the server or the coordinator was away.

use std::collections::{BTreeSet, HashMap};

use super::wire::{Heartbeat, VERSION};

/// Beats of silence after which a worker is gone.
const GONE_AFTER: u32 = 8;
/// Beats after which every worker has been heard.
const SETTLED_AFTER: u32 = 2;
/// So many workers in doubt must fail to reach a site before they are believed.
const OPINIONS: usize = 3;

#[derive(Default)]
pub struct Roster {
    beats: u32,
    /// Each worker's last heartbeat, and when it came.
    workers: HashMap<String, (Heartbeat, u32)>,
}

impl Roster {
    /// Returns a warning about a new worker that is of no use.
    pub fn hear(&mut self, heartbeat: Heartbeat) -> Option<String> {
        let Heartbeat { worker, version, .. } = &heartbeat;
        let warning = (version != VERSION && !self.workers.contains_key(worker)).then(|| {
            format!("warning: worker {worker} is trackhound {version}, and takes no visits from {VERSION}")
        });
        self.workers.insert(worker.clone(), (heartbeat, self.beats));
        warning
    }

    /// Returns the last heartbeat of each worker that is now gone.
    pub fn beat(&mut self) -> Vec<Heartbeat> {
        self.beats += 1;
        let gone = self.workers.extract_if(|_, (_, heard)| self.beats - *heard > GONE_AFTER);
        gone.map(|(_, (heartbeat, _))| heartbeat).collect()
    }

    pub fn is_settled(&self) -> bool {
        self.beats >= SETTLED_AFTER
    }

    fn usable(&self) -> impl Iterator<Item = &Heartbeat> {
        self.workers.values().map(|(heartbeat, _)| heartbeat).filter(|worker| worker.version == VERSION)
    }

    /// How many visits the workers can make at a time.
    pub fn capacity(&self) -> usize {
        self.usable().map(|worker| worker.jobs).fold(0, usize::saturating_add)
    }

    pub fn is_working_on(&self, order: &str) -> bool {
        self.usable().any(|worker| worker.orders.contains(order))
    }

    /// Whether to ask another worker about a site that these, all in doubt, could not reach.
    pub fn has_second_opinion(&self, tried_by: &BTreeSet<String>) -> bool {
        let mut others = self.usable().filter(|other| !tried_by.contains(&other.worker));
        others.any(|other| !other.in_doubt || tried_by.len() < OPINIONS)
    }
}
