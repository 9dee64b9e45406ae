//! Who makes a crawl's visits.

use std::sync::Arc;

use anyhow::Result;

use super::cluster::Coordinator;
use crate::browser::Browser;
use crate::visit::{Job, Visit};

#[derive(Clone)]
pub enum Visitor {
    Here { browser: Arc<Browser>, jobs: usize },
    Cluster(Arc<Coordinator>),
}

impl Visitor {
    pub async fn visit(&self, job: Job) -> Result<Visit> {
        match self {
            Self::Here { browser, .. } => browser.visit(job).await,
            Self::Cluster(coordinator) => coordinator.visit(job).await,
        }
    }

    /// How many visits to have under way. It changes as workers come and go.
    pub fn room(&self) -> usize {
        match self {
            Self::Here { jobs, .. } => *jobs,
            Self::Cluster(coordinator) => coordinator.room(),
        }
    }
}
