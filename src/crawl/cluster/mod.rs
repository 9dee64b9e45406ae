//! Visits on other machines, through NATS JetStream.
//!
//! The coordinator schedules as a single machine does, and `Coordinator::visit` stands where the
//! browser would: it puts an order on the work queue and waits for a worker's answer. So the queue
//! never holds more than the visits that may start now, and `crawl.db` is the only record of a run.
//! Anything on the server may be lost or arrive twice.

mod address;
mod coordinator;
mod link;
mod options;
mod roster;
mod signals;
pub mod wire;
mod worker;

pub(super) use coordinator::{Coordinator, GIVEN_UP};
pub use options::QueueOptions;
pub use worker::{WorkerOptions, work};
