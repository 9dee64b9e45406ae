//! One run's side of the queue: sends an order for each visit, and waits for its answer.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use async_nats::Subscriber;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::QueueOptions;
use super::link::Link;
use super::roster::Roster;
use super::wire::{Answer, BEAT, HEARTBEATS, Heartbeat, MOST_DEATHS, ORDERS, Order, Outcome, RUNS, VERSION};
use crate::crawl::outage::{may_be_our_fault, reached_nothing};
use crate::crawl::progress::say;
use crate::crawl::retry::pause_after;
use crate::render::counted;
use crate::store::unpack_at_most;
use crate::visit::{Job, Status, Visit};

/// Orders out for each visit that the workers can make at a time, so that none waits for the next.
const STOCK: usize = 2;
/// How often an order that nobody works on is published again, in case the server has lost it.
const OFFER_EVERY: Duration = Duration::from_secs(10);
/// Beats with orders out and no worker, before that is said, and between saying it again.
const LONELY: (u32, u32) = (3, 60);
const ANSWERS_AT_ONCE: usize = 64;
/// Well above what the caps on a visit add up to.
const MOST_VISIT_BYTES: u64 = 256 << 20;
const MOST_UNREADABLE: usize = 3;

/// The reason of a visit that is not worth another worker.
pub const GIVEN_UP: &str = "three workers died while loading it, so it was given up";
const _: () = assert!(MOST_DEATHS == 3);

/// An order that is out.
struct Waiting {
    /// Takes the answer, and `began_alone`.
    sender: oneshot::Sender<(Answer, bool)>,
    /// Whether a worker has begun it with no other visit under way.
    began_alone: bool,
}

pub struct Coordinator {
    link: Link,
    /// New for each process, so that neither two runs nor two copies of a folder can mix.
    run: String,
    sent: AtomicU64,
    waiting: Mutex<HashMap<String, Waiting>>,
    roster: Mutex<Roster>,
    /// The workers that have been named for missing a site that another reached.
    named: Mutex<HashSet<String>>,
    listening: tokio::sync::Mutex<JoinSet<()>>,
}

impl Coordinator {
    /// It listens for as long as the runtime lasts.
    pub async fn start(options: &QueueOptions) -> Result<Arc<Self>> {
        let (link, run) = (Link::open(options).await?, format!("{:016x}", rand::random::<u64>()));
        let heartbeats = link.client.subscribe(HEARTBEATS).await?;
        let questions = link.client.subscribe(format!("{RUNS}.{run}")).await?;
        let (sent, waiting, roster, named, listening) = <_>::default();
        let coordinator = Arc::new(Self { link, run, sent, waiting, roster, named, listening });
        tokio::spawn(coordinator.clone().watch_workers(heartbeats));
        tokio::spawn(coordinator.clone().reassure(questions));
        let listener = coordinator.clone();
        coordinator.listening.lock().await.spawn(async move {
            loop {
                let Err(error) = listener.take_answers().await;
                listener.link.recover(error).await;
            }
        });
        Ok(coordinator)
    }

    /// How many visits to ask for at a time.
    pub fn room(&self) -> usize {
        self.roster.lock().unwrap().capacity().saturating_mul(STOCK).max(1)
    }

    /// Waits as long as it takes for a worker, and for the server.
    ///
    /// A worker whose network is down fails every site it is given, and fast. So when one that is
    /// in doubt reaches nothing, others are asked before the site is blamed.
    pub async fn visit(&self, job: Job) -> Result<Visit> {
        let mut order = Order { version: VERSION.into(), run: self.run.clone(), job, ..Order::default() };
        let (mut missed, mut unreadable) = (None::<Visit>, 0);
        loop {
            order.id = format!("{}-{}", self.run, self.sent.fetch_add(1, Relaxed));
            let (Answer { worker, in_doubt, outcome, .. }, began_alone) = self.ask(&order).await?;
            let packed = match outcome {
                Outcome::Visit(packed) => Ok(packed.into_vec()),
                Outcome::Object(name) => self.link.download(&name, MOST_VISIT_BYTES).await,
                Outcome::Passed { deaths } if deaths >= MOST_DEATHS && began_alone => {
                    return Ok(order.unmade(Status::Crash, GIVEN_UP));
                }
                Outcome::Passed { deaths } => {
                    // A worker that dies while the last try waits for its other visits is their victim.
                    order.deaths = deaths.min(MOST_DEATHS - 1);
                    sleep(BEAT / 4).await;
                    match missed.take() {
                        Some(visit) if !self.has_second_opinion(&order).await => return Ok(visit),
                        kept => missed = kept,
                    }
                    continue;
                }
            };
            let visit = match packed.and_then(|packed| read(&packed, &order.job)) {
                Ok(visit) => visit,
                Err(error) if unreadable == MOST_UNREADABLE => {
                    let reason = format!("no worker's answer could be read: {error:#}");
                    return Ok(order.unmade(Status::Failed, &reason));
                }
                Err(error) => {
                    unreadable += 1;
                    self.link.recover(error.context("an answer could not be read")).await;
                    continue;
                }
            };
            if !may_be_our_fault(&visit) || !(in_doubt || visit.status == Status::Offline) {
                self.name_the_cut_off(&order, &visit);
                return Ok(visit);
            }
            order.tried_by.insert(worker);
            if !self.has_second_opinion(&order).await {
                return Ok(telling(missed, visit));
            }
            sleep(pause_after(&visit)).await;
            missed = Some(telling(missed, visit));
        }
    }

    async fn ask(&self, order: &Order) -> Result<(Answer, bool)> {
        let payload = Bytes::from(serde_json::to_vec(order)?);
        ensure!(
            payload.len() <= self.link.room(),
            "the job for {} takes {} bytes, which is more than the queue's max_payload allows",
            order.job.entry,
            payload.len()
        );
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().unwrap().insert(order.id.clone(), Waiting { sender, began_alone: false });
        let offer = async {
            loop {
                if !self.roster.lock().unwrap().is_working_on(&order.id) {
                    self.link.publish(ORDERS, &self.run, &order.id, payload.clone()).await;
                }
                sleep(OFFER_EVERY).await;
            }
        };
        tokio::select! {
            answer = answer => answer.context("the run has ended"),
            never = offer => never,
        }
    }

    async fn has_second_opinion(&self, order: &Order) -> bool {
        while !self.roster.lock().unwrap().is_settled() {
            sleep(BEAT / 4).await;
        }
        self.roster.lock().unwrap().has_second_opinion(&order.tried_by)
    }

    fn name_the_cut_off(&self, order: &Order, visit: &Visit) {
        for worker in order.tried_by.iter().filter(|_| !reached_nothing(visit)) {
            if self.named.lock().unwrap().insert(worker.clone()) {
                say(&format!(
                    "warning: worker {worker} could not reach {}, though another could; check its network \
                     and proxy",
                    order.job.entry
                ));
            }
        }
    }

    /// Hands each answer to the visit that waits for it. A second one finds nobody waiting.
    async fn take_answers(&self) -> Result<std::convert::Infallible> {
        let consumer = self.link.answers(&self.run).await?;
        loop {
            let batch = consumer.batch().max_messages(ANSWERS_AT_ONCE).expires(2 * BEAT);
            let mut messages = batch.messages().await?.map_err(|error| anyhow!(error));
            let mut any = false;
            while let Some(message) = messages.try_next().await? {
                any = true;
                if let Ok(answer) = rmp_serde::from_slice::<Answer>(&message.payload)
                    && let Some(visit) = self.waiting.lock().unwrap().remove(&answer.order)
                {
                    let _ = visit.sender.send((answer, visit.began_alone));
                }
                message.ack().await.map_err(|error| anyhow!(error))?;
            }
            // A consumer that the server has lost may look like an idle one.
            if !any {
                self.link.answers(&self.run).await?;
            }
        }
    }

    async fn watch_workers(self: Arc<Self>, mut heartbeats: Subscriber) {
        let mut lonely = 0;
        loop {
            let listening = async {
                while let Some(message) = heartbeats.next().await {
                    let heartbeat = serde_json::from_slice(&message.payload).ok();
                    let warning = heartbeat.and_then(|heartbeat| self.roster.lock().unwrap().hear(heartbeat));
                    warning.inspect(|warning| say(warning));
                }
            };
            if timeout(BEAT, listening).await.is_ok() {
                return;
            }
            if !self.link.is_up() {
                continue;
            }
            let gone = self.roster.lock().unwrap().beat();
            gone.iter().for_each(|last| self.name_the_gone(last));
            let has_workers = self.roster.lock().unwrap().capacity() > 0;
            if has_workers && lonely >= LONELY.0 {
                say("a worker has connected");
            }
            let is_stuck = !has_workers && !self.waiting.lock().unwrap().is_empty();
            lonely = if is_stuck { lonely + 1 } else { 0 };
            if lonely % LONELY.1 == LONELY.0 {
                say(&format!(
                    "warning: no worker is connected; waiting for one. Start it with `trackhound worker \
                     --queue {}`",
                    self.link.address
                ));
            }
        }
    }

    /// A worker that left with nothing of this run's is no news.
    fn name_the_gone(&self, Heartbeat { worker, orders, .. }: &Heartbeat) {
        let held = orders.iter().filter(|order| self.waiting.lock().unwrap().contains_key(*order)).count();
        if held > 0 {
            say(&format!(
                "warning: worker {worker} went silent; others will get its {}",
                counted(held, "visit")
            ));
        }
    }

    /// Tells workers that the run is still on, and notes the last tries that they begin.
    async fn reassure(self: Arc<Self>, mut questions: Subscriber) {
        while let Some(question) = questions.next().await {
            if let Some(order) =
                self.waiting.lock().unwrap().get_mut(&*String::from_utf8_lossy(&question.payload))
            {
                order.began_alone = true;
            }
            if let Some(reply) = question.reply {
                let _ = self.link.client.publish(reply, Bytes::new()).await;
            }
        }
    }

    /// Clears the server of this run. What cannot be cleared now expires.
    pub async fn finish(&self) {
        self.listening.lock().await.shutdown().await;
        let _ = timeout(5 * BEAT, self.link.forget(&self.run)).await;
    }
}

fn read(packed: &[u8], job: &Job) -> Result<Visit> {
    let visit = unpack_at_most(packed, MOST_VISIT_BYTES)?;
    ensure!(visit.job == *job, "it answers another job");
    Ok(visit)
}

/// Of two misses, the one that says more about the site than that a worker's proxy is down.
fn telling(earlier: Option<Visit>, later: Visit) -> Visit {
    earlier.filter(|_| later.status == Status::Offline).unwrap_or(later)
}
