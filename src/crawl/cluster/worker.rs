//! Takes orders from the queue, and makes their visits with this machine's browser.
//!
//! An order is acknowledged only once its answer is on the server, so JetStream hands out again
//! whatever a worker held when it died.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};
use async_nats::RequestErrorKind;
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use futures_util::TryStreamExt;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::QueueOptions;
use super::link::Link;
use super::signals::Signals;
use super::wire::{ANSWERS, Answer, BEAT, HEARTBEATS, Heartbeat, MOST_DEATHS, Order, Outcome, RUNS, VERSION};
use crate::browser::{self, Browser};
use crate::crawl::outage::Outage;
use crate::crawl::progress::say;
use crate::crawl::site_list;
use crate::render::counted;
use crate::store::pack;
use crate::visit::{Job, Status, Visit};

#[derive(Clone, Debug, clap::Args)]
#[command(mut_arg("queue", |queue| queue.required(true)), mut_arg("replay", |replay| replay.hide(true)))]
pub struct WorkerOptions {
    /// Load listed sites that are on this machine or its private network
    #[arg(long)]
    allow_private: bool,
    #[command(flatten)]
    queue: QueueOptions,
    #[command(flatten)]
    browser: browser::Options,
}

/// Works until Ctrl-C or SIGTERM, and returns the number of visits made. Fails if the queue cannot be
/// reached at first, or whenever the browser cannot start.
pub fn work(WorkerOptions { allow_private, queue, browser }: WorkerOptions) -> Result<usize> {
    crate::crawl::runtime()?.block_on(async {
        let host = sysinfo::System::host_name().unwrap_or_default();
        let worker = Arc::new(Worker {
            name: format!("{host}-{:08x}", rand::random::<u32>()),
            jobs: browser.jobs(),
            browser: Browser::new(browser::Options { public_only: !allow_private, ..browser })?,
            link: Link::open(&queue).await?,
            outage: Mutex::default(),
            held: Mutex::default(),
            made: AtomicUsize::new(0),
            stopping: AtomicBool::new(false),
        });
        let stop = async {
            let mut signals = Signals::new()?;
            let at_a_time = counted(worker.jobs, "visit");
            say(&format!(
                "worker {} is ready at {}, for {at_a_time} at a time",
                worker.name, worker.link.address
            ));
            signals.next().await;
            worker.stopping.store(true, Relaxed);
            say("stopping once the visits under way are done; signal again to stop now");
            signals.next().await;
            bail!("stopped; the visits under way will go to other workers")
        };
        tokio::select! {
            biased;
            ended = stop => ended,
            ended = worker.take_orders() => ended.map(|()| worker.made.load(Relaxed)),
            ended = worker.beat() => ended,
        }
    })
}

struct Worker {
    name: String,
    jobs: usize,
    browser: Browser,
    link: Link,
    outage: Mutex<Outage>,
    /// The ids of the orders in hand.
    held: Mutex<BTreeSet<String>>,
    made: AtomicUsize,
    stopping: AtomicBool,
}

impl Worker {
    async fn beat(&self) -> Result<usize> {
        loop {
            let heartbeat = Heartbeat {
                version: VERSION.into(),
                worker: self.name.clone(),
                jobs: self.jobs,
                in_doubt: { self.outage.lock().unwrap().is_in_doubt() },
                orders: { self.held.lock().unwrap().clone() },
            };
            if self.link.is_up() {
                let _ = self.link.client.publish(HEARTBEATS, serde_json::to_vec(&heartbeat)?.into()).await;
            }
            sleep(BEAT).await;
        }
    }

    /// Takes one order at a time, and only when it can start, so that a death costs no order that
    /// had no part in it.
    async fn take_orders(self: &Arc<Self>) -> Result<()> {
        let slots = Arc::new(Semaphore::new(self.jobs));
        let (mut under_way, mut consumer, mut ended) = (JoinSet::new(), None, Ok(()));
        loop {
            let slot = slots.clone().acquire_owned().await?;
            while let Some(done) = under_way.try_join_next() {
                ended = ended.and(done?);
            }
            if self.stopping.load(Relaxed) {
                break;
            }
            let message = match self.pull(&mut consumer).await {
                Ok(Some(message)) => message,
                Ok(None) => continue,
                Err(error) => {
                    let _ = timeout(5 * BEAT, self.link.recover(error)).await;
                    continue;
                }
            };
            let Some(mut order) = Order::read(&message.payload) else {
                say("warning: dropped a message on the queue that is no order");
                let _ = message.ack().await;
                continue;
            };
            order.deaths = order.deaths.saturating_add(message.info().map_or(0, |info| info.delivered - 1));
            let runs_alone = order.runs_alone();
            let other_slots =
                slots.clone().acquire_many_owned(if runs_alone { self.jobs as u32 - 1 } else { 0 });
            let worker = self.clone();
            under_way.spawn(async move {
                worker.held.lock().unwrap().insert(order.id.clone());
                let serving = async {
                    let _slots = (slot, other_slots.await?);
                    worker.serve(&order, &message).await
                };
                let served = tokio::select! {
                    served = serving => served,
                    never = worker.hold(&message) => match never {},
                };
                worker.held.lock().unwrap().remove(&order.id);
                served
            });
            while runs_alone && let Some(done) = under_way.join_next().await {
                ended = ended.and(done?);
            }
        }
        under_way.join_all().await.into_iter().fold(ended, Result::and)
    }

    /// The consumer is looked up again after any pull that brings nothing, as the server may have lost it.
    async fn pull(&self, known: &mut Option<PullConsumer>) -> Result<Option<Message>> {
        let consumer = match known.take() {
            Some(consumer) => consumer,
            None => self.link.orders().await?,
        };
        let mut messages = consumer.batch().max_messages(1).expires(2 * BEAT).messages().await?;
        let message = messages.try_next().await.map_err(|error| anyhow!(error))?;
        *known = message.is_some().then_some(consumer);
        Ok(message)
    }

    /// Keeps the server from handing the order to another worker.
    async fn hold(&self, message: &Message) -> std::convert::Infallible {
        loop {
            sleep(BEAT).await;
            if self.link.is_up() {
                let _ = message.ack_with(AckKind::Progress).await;
            }
        }
    }

    async fn serve(&self, order: &Order, message: &Message) -> Result<()> {
        let made = self.visit(order).await;
        self.stopping.fetch_or(made.is_err(), Relaxed);
        let mut in_doubt = true;
        let outcome = match &made {
            Ok(Some(visit)) => {
                in_doubt = self.outage.lock().unwrap().is_in_doubt();
                self.outage.lock().unwrap().note(visit, false);
                self.made.fetch_add(1, Relaxed);
                self.parcel(order, visit).await?
            }
            _ => Outcome::Passed { deaths: order.deaths },
        };
        let answer = Answer { order: order.id.clone(), worker: self.name.clone(), in_doubt, outcome };
        if is_id(&order.run) && is_id(&order.id) {
            self.link.publish(ANSWERS, &order.run, &order.id, rmp_serde::to_vec_named(&answer)?.into()).await;
        }
        // If this is lost, the order is done twice and answered once.
        let _ = message.double_ack().await;
        made.map(drop)
    }

    /// `None` leaves the order to another worker.
    async fn visit(&self, order: &Order) -> Result<Option<Visit>> {
        let is_ours = order.version == VERSION && !order.tried_by.contains(&self.name);
        // After so many deaths the coordinator decides, since only it knows whether a last try began.
        if !is_ours || order.deaths >= MOST_DEATHS || !self.announce(order).await {
            return Ok(None);
        }
        if let Err(why) = check(&order.job) {
            return Ok(Some(order.unmade(Status::Failed, &format!("the worker refused it: {why}"))));
        }
        let mut visit = self.browser.visit(order.job.clone()).await.context("this worker cannot go on")?;
        if visit.status == Status::PrivateAddress && visit.requests.len() <= 1 {
            visit.reason += "; a worker loads such a site only with --allow-private";
        }
        Ok(Some(visit))
    }

    /// Tells the order's coordinator that its visit begins. False if that is certainly gone.
    async fn announce(&self, order: &Order) -> bool {
        if !is_id(&order.run) || !is_id(&order.id) {
            return false;
        }
        let alone = if order.runs_alone() { order.id.clone() } else { String::new() };
        let asked = timeout(BEAT, self.link.client.request(format!("{RUNS}.{}", order.run), alone.into()));
        !matches!(asked.await, Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders)
    }

    async fn parcel(&self, order: &Order, visit: &Visit) -> Result<Outcome> {
        let packed = pack(visit)?;
        if packed.len() <= self.link.room() {
            return Ok(Outcome::Visit(packed.into()));
        }
        let name = format!("{}/{}", order.id, self.name);
        let Err(error) = self.link.upload(&name, &packed).await else { return Ok(Outcome::Object(name)) };
        let reason = format!("the queue would not store its {} bytes: {error}", packed.len());
        Ok(Outcome::Visit(pack(&order.unmade(Status::Failed, &reason))?.into()))
    }
}

/// Whether the text is safe in a subject and in a header.
fn is_id(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// Anyone who may publish can send a job, so it must be one that `crawl` or `recrawl` could make.
fn check(job: &Job) -> Result<()> {
    let entry = site_list::entry(&job.entry).map_err(|why| anyhow!("it {why}"))?;
    anyhow::ensure!(browser::first_url(&entry) == browser::first_url(&job.entry), "it is no plain address");
    anyhow::ensure!(job.further_pages <= Job::MOST_FURTHER_PAGES, "it asks for too many pages");
    anyhow::ensure!(!job.probe.typing, "it asks for typing into forms");
    Ok(())
}
