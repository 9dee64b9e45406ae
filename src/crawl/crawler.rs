//! Runs jobs in parallel, and stores each visit as it finishes.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::outage::Outage;
use super::queue::{Attempt, Queue};
use super::retry::{LONGEST_PAUSE, may_pass, pause_after};
use crate::browser::{self, Browser};
use crate::render::{counted, terminal_line};
use crate::store::Store;
use crate::visit::{Job, Pass, Status, Visit};

/// How often progress is written where there is no terminal to draw a bar on.
const LOG_EVERY: Duration = Duration::from_secs(30);

/// Makes visits with one browser, which starts with the first and ends when this is dropped.
pub struct Crawler {
    browser: Arc<Browser>,
    jobs: usize,
    runtime: Runtime,
}

impl Crawler {
    /// Fails if there is no browser to run.
    pub fn new(options: browser::Options) -> Result<Self> {
        // The browser does the work; this process mostly waits.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let jobs = options.jobs();
        Ok(Self { browser: runtime.block_on(async { Browser::new(options) })?.into(), jobs, runtime })
    }

    /// Does the jobs that `store` does not answer yet, so a run that was cut off resumes. A visit
    /// that our own network spoilt is no answer, and neither is any if every one failed.
    pub fn run(&mut self, store: &Store, jobs: Vec<Job>, label: &str) -> Result<()> {
        let answers: Vec<_> = jobs.iter().map(|job| store.answer(job)).collect::<Result<_>>()?;
        let any_good = answers.contains(&Some(Status::Ok));
        let mut run = Run::new(self, store, label, jobs.len());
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

struct Run<'a> {
    crawler: &'a Crawler,
    store: &'a Store,
    queue: Queue,
    /// Second tries after the browser died. Each runs alone, so that the guilty one spoils no other.
    alone: Vec<Attempt>,
    outage: Outage,
    bar: ProgressBar,
    failed: usize,
    is_check: bool,
    logged: Instant,
}

impl<'a> Run<'a> {
    fn new(crawler: &'a Crawler, store: &'a Store, label: &str, total: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len}, {eta} left{msg}");
        let style = style.expect("a valid template").progress_chars("=> ");
        let bar = ProgressBar::new(total as u64).with_style(style).with_prefix(label.to_owned());
        let (queue, alone, outage) = <_>::default();
        Self { crawler, store, queue, alone, outage, bar, failed: 0, is_check: false, logged: Instant::now() }
    }

    async fn finish(&mut self) -> Result<()> {
        let (start, already) = (Instant::now(), self.bar.position());
        self.bar.enable_steady_tick(Duration::from_millis(500));
        let mut out = JoinSet::new();
        loop {
            while out.len() < self.crawler.jobs {
                let Some(Attempt { job, earlier }) = self.queue.take() else { break };
                let browser = self.crawler.browser.clone();
                out.spawn(async move { (browser.visit(job).await, earlier) });
            }
            let waking = self.queue.next_waking().filter(|_| out.len() < self.crawler.jobs);
            tokio::select! {
                Some(done) = out.join_next() => {
                    let (visit, earlier) = done?;
                    self.ended(visit?, earlier)?;
                    self.check_network(false).await?;
                }
                () = sleep_until(waking.unwrap_or(start)), if waking.is_some() => {}
                else => {
                    let Some(Attempt { job, earlier }) = self.alone.pop() else { break };
                    self.ended(self.crawler.browser.visit(job).await?, earlier)?;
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
            self.bar.suspend(|| eprintln!("{line}"));
        }
        Ok(())
    }

    fn ended(&mut self, visit: Visit, earlier: Option<Box<Visit>>) -> Result<()> {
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
            return Ok(());
        }
        self.queue.release(&job, pause.min(LONGEST_PAUSE), None);
        let saw_more =
            |earlier: &Visit| earlier.requests.len() > visit.requests.len() && earlier.status == visit.status;
        self.store.put(earlier.as_deref().filter(|earlier| saw_more(earlier)).unwrap_or(&visit))?;

        self.bar.inc(1);
        // For a check, a page that fails is an answer like any other.
        if !visit.is_good() && !matches!(job.pass, Pass::Check(_)) {
            self.failed += 1;
            self.bar.set_message(format!(", {} failed", self.failed));
            let warning = format!("warning: {}: {}: {}", job.entry, visit.status, visit.reason);
            self.bar.suspend(|| eprintln!("{}", terminal_line(&warning)));
        }
        if !std::io::stderr().is_terminal() && self.logged.elapsed() > LOG_EVERY {
            self.logged = Instant::now();
            let bar = &self.bar;
            eprintln!("{}: {}/{}{}", bar.prefix(), bar.position(), bar.length().unwrap_or(0), bar.message());
        }
        Ok(())
    }

    async fn check_network(&mut self, at_end: bool) -> Result<()> {
        let Some(spoilt) = self.outage.check(&self.crawler.browser, &self.queue, at_end).await else {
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
