//! Many visits: scheduling, retries and resuming.

mod crawler;
mod outage;
mod queue;
mod retry;
pub mod site_list;

pub use crawler::Crawler;
