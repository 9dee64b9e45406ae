//! What coordinators and workers say to each other.
//!
//! A worker takes orders only from its own version, but must be able to say so to any other. So
//! fields may be added here, with defaults, and none renamed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::{Map, Value};

use crate::browser::first_url;
use crate::visit::{Job, Status, Visit};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How often a worker shows that it lives, and the pause after anything that failed.
pub const BEAT: Duration = Duration::from_secs(1);
/// An order goes back to its coordinator once this many workers have died holding its job.
pub const MOST_DEATHS: i64 = 3;

/// Subjects. The first three are followed by a run's id.
pub const ORDERS: &str = "trackhound.orders";
pub const ANSWERS: &str = "trackhound.answers";
/// A coordinator replies here for as long as its run lasts. A worker asks before each visit, and
/// sends the id of an order that [runs alone](Order::runs_alone).
pub const RUNS: &str = "trackhound.runs";
pub const HEARTBEATS: &str = "trackhound.workers";

/// One request for a visit, as JSON. It has no place for a browser's options.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    pub version: String,
    pub run: String,
    /// Unique among all runs, so that JetStream drops a second copy of the order or its answer.
    pub id: String,
    pub job: Job,
    /// Workers that have reached nothing for this job, and must pass.
    pub tried_by: BTreeSet<String>,
    /// How many workers died holding earlier orders for this job.
    pub deaths: i64,
}

impl Order {
    /// Another version's job is left unread: it may hold words that this one lacks, and the order must
    /// still be passed on.
    pub fn read(payload: &[u8]) -> Option<Self> {
        let mut fields: Map<String, Value> = serde_json::from_slice(payload).ok()?;
        if fields.get("version")? != VERSION {
            fields.remove("job");
        }
        serde_json::from_value(fields.into()).ok()
    }

    /// The last try has a worker to itself, so that only the guilty site is given up.
    pub fn runs_alone(&self) -> bool {
        self.deaths == MOST_DEATHS - 1
    }

    /// What is stored for a job that no browser has finished.
    pub fn unmade(&self, status: Status, reason: &str) -> Visit {
        let (first_url, started) = (first_url(&self.job.entry), jiff::Timestamp::now().as_second());
        Visit { job: self.job.clone(), status, reason: reason.into(), first_url, started, ..Visit::default() }
    }
}

/// As MessagePack.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub order: String,
    pub worker: String,
    /// As [`Heartbeat::in_doubt`], before this visit ended.
    pub in_doubt: bool,
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    /// Packed as in `crawl.db`.
    Visit(ByteBuf),
    /// The name of such a visit in the object store, if it is too large for a message.
    Object(String),
    /// The worker made no visit.
    Passed { deaths: i64 },
}

/// As JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Heartbeat {
    pub version: String,
    pub worker: String,
    /// Visits that it makes at a time.
    pub jobs: usize,
    /// Whether its network may be down: it has reached nothing yet, or nothing since its last miss.
    pub in_doubt: bool,
    /// The ids of the orders that it is working on.
    pub orders: BTreeSet<String>,
}
