//! Who makes a crawl's visits.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::cluster::Coordinator;
use super::pace::Pace;
use crate::browser::Browser;
use crate::visit::{Job, Visit};

#[derive(Clone)]
pub enum Visitor {
    Here { browser: Arc<Browser>, pace: Arc<Mutex<Pace>> },
    Cluster(Arc<Coordinator>),
}

impl Visitor {
    pub async fn visit(&self, job: Job) -> Result<Visit> {
        match self {
            Self::Here { browser, .. } => browser.visit(job).await,
            Self::Cluster(coordinator) => coordinator.visit(job).await,
        }
    }

    /// How many visits to have under way. It changes with the load, and as workers come and go.
    pub fn room(&self, under_way: usize) -> usize {
        match self {
            Self::Here { pace, .. } => pace.lock().unwrap().room(under_way),
            Self::Cluster(coordinator) => coordinator.room(),
        }
    }
}
