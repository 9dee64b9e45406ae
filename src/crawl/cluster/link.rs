//! The connection to JetStream, and what we keep there: two work queues and an object store.
//!
//! All runs share them. Whoever finds one missing makes it, and one that exists is used as it is, so
//! an operator may give it replicas or limits.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use async_nats::Client;
use async_nats::connection::State;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::object_store::{self, ObjectMetadata};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context};
use bytes::Bytes;
use tokio::io::AsyncReadExt;
use tokio::time::{sleep, timeout};

use super::QueueOptions;
use super::address::Address;
use super::wire::{ANSWERS, BEAT, MOST_DEATHS, ORDERS};
use crate::crawl::progress::say;

/// The server forgets whatever is older than this, so a run that was killed leaves nothing.
const KEPT_FOR: Duration = Duration::from_secs(600);
/// A message whose holder is silent for this long goes to someone else.
const SILENCE: Duration = Duration::from_secs(15);
/// Deliveries beyond [`MOST_DEATHS`], for a worker to report those.
const SPARE_DELIVERIES: i64 = 3;
const BUCKET: &str = "trackhound";
/// Room in a message for headers and the fields round a visit.
const ENVELOPE_BYTES: usize = 1024;
const CHUNK_BYTES: usize = 128 << 10;
const MOST_REFUSALS: u32 = 3;
const DOWNLOAD_TIME: Duration = Duration::from_secs(120);

pub struct Link {
    pub client: Client,
    pub address: Address,
    jetstream: Context,
    last_warning: Mutex<String>,
}

/// The words of async-nats's errors already hold their causes.
fn flat(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("{error}")
}

impl Link {
    pub async fn open(options: &QueueOptions) -> Result<Self> {
        let address = options.queue.clone().context("no queue was named")?;
        let client = options.connect(&address).await?;
        let jetstream = jetstream::new(client.clone());
        let link = Self { client, address, jetstream, last_warning: Mutex::default() };
        link.prepare().await.map_err(|error| {
            anyhow!(
                "cannot use JetStream at {}: {error}\nhint: start the server as `nats-server -js`, with \
                 JetStream allowed for this account",
                link.address
            )
        })?;
        Ok(link)
    }

    async fn prepare(&self) -> Result<()> {
        self.orders().await?;
        self.stream(ANSWERS).await?;
        if self.jetstream.get_object_store(BUCKET).await.is_err() {
            let config = object_store::Config { bucket: BUCKET.into(), max_age: KEPT_FOR, ..<_>::default() };
            self.jetstream.create_object_store(config).await.map_err(flat)?;
        }
        Ok(())
    }

    /// The work queue for the subjects under `prefix`.
    async fn stream(&self, prefix: &str) -> Result<Stream> {
        let config = stream::Config {
            name: prefix.replace('.', "_").to_uppercase(),
            subjects: vec![format!("{prefix}.*")],
            retention: RetentionPolicy::WorkQueue,
            max_age: KEPT_FOR,
            duplicate_window: KEPT_FOR,
            ..<_>::default()
        };
        self.jetstream.get_or_create_stream(config).await.map_err(flat)
    }

    async fn consumer(&self, prefix: &str, name: &str, config: pull::Config) -> Result<PullConsumer> {
        let config = pull::Config { durable_name: Some(name.into()), ack_wait: SILENCE, ..config };
        self.stream(prefix).await?.get_or_create_consumer(name, config).await.map_err(flat)
    }

    /// The orders of every run, which all workers share.
    pub async fn orders(&self) -> Result<PullConsumer> {
        let config = pull::Config {
            max_deliver: MOST_DEATHS + SPARE_DELIVERIES,
            // The defaults would cap a cluster at 1,000 visits at a time and 512 idle workers.
            max_ack_pending: -1,
            max_waiting: 100_000,
            ..<_>::default()
        };
        self.consumer(ORDERS, "workers", config).await
    }

    pub async fn answers(&self, run: &str) -> Result<PullConsumer> {
        let filter_subject = format!("{ANSWERS}.{run}");
        let config = pull::Config { filter_subject, inactive_threshold: KEPT_FOR, ..<_>::default() };
        self.consumer(ANSWERS, run, config).await
    }

    /// Removes a run's answers and their consumer. Its orders are left for workers to drop: before
    /// nats-server 2.9.12, purging one subject makes their consumer skip every other run's orders too.
    pub async fn forget(&self, run: &str) -> Result<()> {
        let answers = self.stream(ANSWERS).await?;
        answers.purge().filter(format!("{ANSWERS}.{run}")).await?;
        answers.delete_consumer(run).await?;
        Ok(())
    }

    /// The most that one message can carry, in bytes.
    pub fn room(&self) -> usize {
        self.client.max_payload().saturating_sub(ENVELOPE_BYTES)
    }

    /// Returns once the server has the message, or has already had one with this `id`.
    pub async fn publish(&self, prefix: &str, run: &str, id: &str, payload: Bytes) {
        let message = PublishMessage::build().message_id(id).payload(payload);
        let send =
            || async { self.jetstream.send_publish(format!("{prefix}.{run}"), message.clone()).await?.await };
        while let Err(error) = send().await {
            self.recover(flat(error)).await;
        }
    }

    /// Returns once the object store has the bytes. It waits for a server that is away, and fails
    /// if one that is there keeps refusing them.
    pub async fn upload(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let chunk_size = Some(CHUNK_BYTES.min(self.room() / 2));
        let put = || async {
            let about = ObjectMetadata { name: name.into(), chunk_size, ..<_>::default() };
            let bucket = self.jetstream.get_object_store(BUCKET).await.map_err(flat)?;
            bucket.put(about, &mut { bytes }).await.map_err(flat)
        };
        let mut refusals = 0;
        while let Err(error) = put().await {
            if self.is_up() {
                refusals += 1;
                // The chunks that did fit would keep a full server from taking any order or answer.
                // They have no name yet, so all objects go, and whoever misses one orders it again.
                let _ = self.empty_bucket().await;
            }
            if refusals == MOST_REFUSALS {
                return Err(error);
            }
            self.recover(error).await;
        }
        Ok(())
    }

    async fn empty_bucket(&self) -> Result<()> {
        self.jetstream.get_stream(format!("OBJ_{BUCKET}")).await?.purge().await?;
        Ok(())
    }

    /// Takes at most `limit` bytes of an object, and deletes it.
    pub async fn download(&self, name: &str, limit: u64) -> Result<Vec<u8>> {
        let bucket = self.jetstream.get_object_store(BUCKET).await.map_err(flat)?;
        let (mut object, mut bytes) = (bucket.get(name).await.map_err(flat)?.take(limit), Vec::new());
        timeout(DOWNLOAD_TIME, object.read_to_end(&mut bytes)).await??;
        // If this fails, the object expires.
        let _ = bucket.delete(name).await;
        Ok(bytes)
    }

    pub fn is_up(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Waits until what failed with `error` is worth trying again. The server may come back empty.
    pub async fn recover(&self, error: anyhow::Error) {
        // A lost connection has its own warning.
        if self.is_up() {
            let warning = format!("warning: the queue at {} failed: {error}; trying again", self.address);
            if std::mem::replace(&mut *self.last_warning.lock().unwrap(), warning.clone()) != warning {
                say(&warning);
            }
        }
        sleep(BEAT).await;
        while !self.is_up() {
            sleep(BEAT / 4).await;
        }
        // If this fails, so does the caller's next try.
        let _ = self.prepare().await;
    }
}
