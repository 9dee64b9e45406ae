//! Runs jobs in parallel, and stores each visit as it finishes.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use indicatif::ProgressBar;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::cluster::{Coordinator, QueueOptions};
use super::outage::Outage;
use super::pace::Pace;
use super::progress::{self, say};
use super::queue::{Attempt, Queue};
use super::retry::{LONGEST_PAUSE, may_pass, pause_after};
use super::visitor::Visitor;
use crate::browser::{self, Browser};
use crate::render::counted;
use crate::store::Store;
use crate::visit::{Job, Pass, Status, Visit};

/// How often progress is written where there is no terminal to draw a bar on.
const LOG_EVERY: Duration = Duration::from_secs(30);
/// How soon it is noticed that there is room for more visits.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Who makes the visits: this machine's browser, or the workers of a queue.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct CrawlerOptions {
    /// Has no effect if there is a queue
    #[command(flatten)]
    pub browser: browser::Options,
    #[command(flatten)]
    pub queue: QueueOptions,
}

impl CrawlerOptions {
    /// Fails if there is no browser to run, or the queue cannot be reached.
    #[doc(hidden)]
    pub fn start(&self) -> Result<Crawler> {
        if self.queue.queue.is_none() {
            return Crawler::new(self.browser.clone());
        }
        ensure!(self.browser.replay.is_empty(), "a cluster loads live pages, and cannot replay any");
        if format!("{:?}", self.browser) != format!("{:?}", browser::Options::default()) {
            say(
                "warning: with --queue, --proxy and the other browser options have no effect here; give them to each worker",
            );
        }
        let runtime = super::runtime()?;
        Ok(Crawler { visitor: Visitor::Cluster(runtime.block_on(Coordinator::start(&self.queue))?), runtime })
    }
}

/// Makes visits, with a browser or a place on the queue that is given up when this is dropped.
pub struct Crawler {
    visitor: Visitor,
    runtime: Runtime,
}

impl Drop for Crawler {
    fn drop(&mut self) {
        if let Visitor::Cluster(coordinator) = &self.visitor {
            self.runtime.block_on(coordinator.finish());
        }
    }
}

impl Crawler {
    /// With one browser on this machine, which starts with the first visit. Fails if there is none to run.
    pub fn new(options: browser::Options) -> Result<Self> {
        let (least, most) = options.jobs_by_load();
        let (runtime, pace) = (super::runtime()?, Pace::new(least, most));
        let browser = runtime.block_on(async { Browser::new(options) })?.into();
        Ok(Self { visitor: Visitor::Here { browser, pace: Mutex::new(pace).into() }, runtime })
    }

    /// Does the jobs that `store` does not answer yet, so a run that was cut off resumes. A visit
    /// that our own network spoilt is no answer, and neither is any if every one failed.
    pub fn run(&mut self, store: &Store, jobs: Vec<Job>, label: &str) -> Result<()> {
        self.run_watched(store, jobs, label, &mut |_| Ok(()))
    }

    /// As [`Crawler::run`], and shows each new visit to `watcher` before it is stored.
    #[doc(hidden)]
    pub fn run_watched(
        &mut self,
        store: &Store,
        jobs: Vec<Job>,
        label: &str,
        watcher: &mut dyn FnMut(&Visit) -> Result<()>,
    ) -> Result<()> {
        keep_to_one_web(
            store,
            matches!(&self.visitor, Visitor::Here { browser, .. } if browser.is_replaying()),
        )?;
        let answers: Vec<_> = jobs.iter().map(|job| store.answer(job)).collect::<Result<_>>()?;
        let any_good = answers.contains(&Some(Status::Ok));
        let mut run = Run::new(&self.visitor, store, watcher, label, jobs.len());
        run.is_check = jobs.iter().all(|job| matches!(job.pass, Pass::Check(_)));
        for (job, answer) in jobs.into_iter().zip(answers) {
            match answer {
                Some(status) if any_good && status != Status::Offline => {
                    run.bar.inc(1);
                    if status == Status::Ok {
                        run.outage.reached(&job);
                    }
                }
                _ => run.queue.add(job),
            }
        }
        run.bar.reset_eta();
        let ended = self.runtime.block_on(run.finish());
        run.bar.finish_and_clear();
        ended
    }
}

/// A recorded page differs from the live one, so comparing the two would blame the list for it.
fn keep_to_one_web(store: &Store, is_replaying: bool) -> Result<()> {
    let is_imported = store.setting("origin")?.is_some_and(|origin| origin.starts_with("import"));
    let has_visits = store.count(if is_imported { &Pass::Blocked } else { &Pass::Open })? > 0;
    match (store.setting("replayed")?.is_some_and(|was| was == "true"), is_replaying) {
        (true, false) if has_visits => {
            bail!("this folder's pages were replayed; give the same --replay again")
        }
        (false, true) if has_visits => bail!("this folder's pages were loaded live; leave out --replay"),
        (was, is) if was == is => Ok(()),
        _ => store.set("replayed", &is_replaying.to_string()),
    }
}

struct Run<'a> {
    visitor: &'a Visitor,
    store: &'a Store,
    watcher: &'a mut dyn FnMut(&Visit) -> Result<()>,
    queue: Queue,
    /// Second tries after the browser died. Each runs alone, so that the guilty one spoils no other.
    alone: Vec<Attempt>,
    /// Visits that ended together, and are stored in one transaction.
    unstored: Vec<Visit>,
    outage: Outage,
    bar: ProgressBar,
    failed: usize,
    is_check: bool,
    logged: Instant,
}

impl<'a> Run<'a> {
    fn new(
        visitor: &'a Visitor,
        store: &'a Store,
        watcher: &'a mut dyn FnMut(&Visit) -> Result<()>,
        label: &str,
        total: usize,
    ) -> Self {
        let (bar, logged) = (progress::bar(label, total), Instant::now());
        let (queue, alone, unstored, outage) = <_>::default();
        Self {
            visitor,
            store,
            watcher,
            queue,
            alone,
            unstored,
            outage,
            bar,
            failed: 0,
            is_check: false,
            logged,
        }
    }

    async fn finish(&mut self) -> Result<()> {
        let (start, already) = (Instant::now(), self.bar.position());
        self.bar.enable_steady_tick(Duration::from_millis(500));
        let mut out = JoinSet::new();
        loop {
            let room = self.visitor.room(out.len());
            while out.len() < room {
                let Some(Attempt { job, earlier }) = self.queue.take() else { break };
                let visitor = self.visitor.clone();
                out.spawn(async move { visitor.visit(job).await.map(|visit| (visit, earlier)) });
            }
            let waking = match out.len() < room {
                true => self.queue.next_waking(),
                false => Some(Instant::now() + LOOK_EVERY),
            };
            tokio::select! {
                Some(first) = out.join_next() => {
                    let mut done = std::iter::once(first).chain(std::iter::from_fn(|| out.try_join_next()));
                    let all_made = done.try_for_each(|done| done?.map(|(visit, earlier)| self.ended(visit, earlier)));
                    self.store_ended().and(all_made)?;
                    self.check_network(false).await?;
                }
                () = sleep_until(waking.unwrap_or(start)), if waking.is_some() => {}
                else => {
                    let Some(Attempt { job, earlier }) = self.alone.pop() else { break };
                    self.ended(self.visitor.visit(job).await?, earlier);
                    self.store_ended()?;
                }
            }
        }
        self.check_network(true).await?;
        let made = counted((self.bar.position() - already) as usize, "visit");
        // A search for breakage makes many runs of a visit or two.
        if self.bar.position() > already && (self.bar.length() > Some(4) || !self.is_check) {
            let line = format!(
                "{}: {made} in {:.1} s{}",
                self.bar.prefix(),
                start.elapsed().as_secs_f64(),
                self.bar.message()
            );
            say(&line);
        }
        Ok(())
    }

    fn ended(&mut self, visit: Visit, earlier: Option<Box<Visit>>) {
        self.outage.note(&visit, earlier.is_some());
        let (job, pause) = (visit.job.clone(), pause_after(&visit));
        if earlier.is_none() && may_pass(&visit) && pause <= LONGEST_PAUSE {
            let died = visit.reason == browser::DIED;
            let retry = Attempt { job: job.clone(), earlier: Some(visit.into()) };
            if died {
                self.alone.push(retry);
            } else {
                self.queue.release(&job, pause, Some(retry));
            }
            return;
        }
        self.queue.release(&job, pause.min(LONGEST_PAUSE), None);

        self.bar.inc(1);
        // For a check, a page that fails is an answer like any other.
        if !visit.is_good() && !matches!(job.pass, Pass::Check(_)) {
            self.failed += 1;
            self.bar.set_message(format!(", {} failed", self.failed));
            say(&format!("warning: {}: {}: {}", job.entry, visit.status, visit.reason));
        }
        let saw_more =
            |earlier: &Visit| earlier.requests.len() > visit.requests.len() && earlier.status == visit.status;
        let earlier = earlier.map(|earlier| *earlier).filter(saw_more);
        self.unstored.push(earlier.unwrap_or(visit));
    }

    fn store_ended(&mut self) -> Result<()> {
        self.unstored.iter().try_for_each(&mut self.watcher)?;
        self.store.put_all(&std::mem::take(&mut self.unstored))?;
        if !std::io::stderr().is_terminal() && self.logged.elapsed() > LOG_EVERY {
            self.logged = Instant::now();
            let bar = &self.bar;
            eprintln!("{}: {}/{}{}", bar.prefix(), bar.position(), bar.length().unwrap_or(0), bar.message());
        }
        Ok(())
    }

    async fn check_network(&mut self, at_end: bool) -> Result<()> {
        let Some(spoilt) = self.outage.check(self.visitor, &self.queue, at_end).await else {
            return Ok(());
        };
        let mut cause = "no site answers".to_owned();
        for (pass, entry) in spoilt {
            if let Some(visit) = self.store.get(&pass, &entry)?.filter(|visit| !visit.is_good()) {
                cause.clone_from(&visit.reason);
                self.store.put(&Visit { status: Status::Offline, ..visit })?;
            }
        }
        bail!(
            "the network or the proxy is down, so the crawl has stopped: {cause}. Finished visits are kept; \
             run the same command again to go on"
        )
    }
}
