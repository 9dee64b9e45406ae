//! Many visits: scheduling, retries and resuming, on this machine or on a cluster.

pub mod cluster;
mod crawler;
mod outage;
mod pace;
pub mod progress;
mod queue;
mod retry;
pub mod site_list;
mod visitor;

pub use crawler::{Crawler, CrawlerOptions};

/// The browser does the work; this process mostly waits.
pub(crate) fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(2).on_thread_start(crate::browser::schedule_in_batches).enable_all().build()
}
