//! A worker without a browser, for measuring how many visits a second a coordinator takes in.
//!
//! It answers each order at once with one of a crawl's good visits, in turn. Start the coordinator
//! first, and use a server that nobody else does.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use async_nats::jetstream::consumer::PullConsumer;
use clap::Parser;
use futures_util::TryStreamExt;
use trackhound::crawl::cluster::wire::{
    ANSWERS, Answer, BEAT, HEARTBEATS, Heartbeat, Order, Outcome, VERSION,
};
use trackhound::store::{Store, pack};
use trackhound::visit::{Pass, Visit};

const NAME: &str = "stand-in";

/// Answers a queue's orders with the visits of a crawl
#[derive(Parser)]
struct Options {
    /// The NATS server
    queue: String,
    /// A folder that `crawl` or `import` filled
    dir: PathBuf,
    /// The visits at a time that it claims to make
    #[arg(long, default_value_t = 128)]
    jobs: usize,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Options { queue, dir, jobs } = Options::parse();
    let mut visits = Vec::new();
    Store::open(&dir)?.for_each(&Pass::Open, |visit| {
        visits.extend(visit.is_good().then(|| visit.clone()));
        Ok(())
    })?;
    ensure!(!visits.is_empty(), "{dir:?} has no good visit");

    let client = async_nats::connect(queue).await?;
    let jetstream = async_nats::jetstream::new(client.clone());
    let heartbeat = Heartbeat { version: VERSION.into(), worker: NAME.into(), jobs, ..Heartbeat::default() };
    let heartbeat = serde_json::to_vec(&heartbeat)?;
    tokio::spawn(async move {
        while client.publish(HEARTBEATS, heartbeat.clone().into()).await.is_ok() {
            tokio::time::sleep(BEAT).await;
        }
    });

    let consumer: PullConsumer = jetstream.get_consumer_from_stream("workers", "TRACKHOUND_ORDERS").await?;
    let mut orders = consumer.messages().await?;
    for turn in (0..visits.len()).cycle() {
        let Some(message) = orders.try_next().await? else { break };
        let Order { run, id, job, .. } = serde_json::from_slice(&message.payload)?;
        let visit: &mut Visit = &mut visits[turn];
        visit.job = job;
        let outcome = Outcome::Visit(pack(visit)?.into());
        let answer = Answer { order: id, worker: NAME.into(), in_doubt: false, outcome };
        jetstream
            .publish(format!("{ANSWERS}.{run}"), rmp_serde::to_vec_named(&answer)?.into())
            .await?
            .await?;
        message.ack().await.map_err(|error| anyhow!(error))?;
    }
    Ok(())
}
