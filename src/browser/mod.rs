//! One job in, one visit out; the only code that speaks the DevTools protocol.
//!
//! One browser serves every visit, each in a browser context of its own: a fresh profile with its
//! own renderers. A site that fails is a [`Visit`] with a status. `Err` is for a browser that cannot
//! be started.

mod browse;
mod catalogue;
mod cdp;
mod chromium;
mod consent;
mod find;
mod frames;
mod intercept;
mod jar;
mod links;
mod login;
mod options;
mod outcome;
mod probe;
mod process;
mod read;
mod record;
mod replay;
mod reports;
mod route;
mod sockets;
mod state;
mod storage;
mod tab;
mod targets;
mod time;
mod watch;

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::sync::watch::Sender;
use tokio::time::{Instant, sleep_until};

use self::cdp::{BROWSER, Connection, Reply};
use self::chromium::Chromium;
pub use self::login::Login;
pub use self::options::Options;
use self::outcome::Failure;
pub(crate) use self::process::{QUEUE_LOGIN, schedule_in_batches};
pub use self::route::Proxy;
use self::route::Routes;
use self::tab::Tab;
use self::targets::Setup;
use self::watch::Watch;
use crate::filters::Matcher;
use crate::visit::{Job, Observer, Status, Visit};

/// The reason of every visit that was under way when the browser died.
pub const DIED: &str = "the browser crashed or was killed";

/// What any visit of a browser has met, for a caller that decides on further visits meanwhile.
#[derive(Default)]
pub struct Found {
    /// The end of a visit.
    pub end: bool,
    /// A page that speaks of cookies or consent.
    pub topic: bool,
    pub dialog: bool,
    /// A page that has shown no dialog in its first seconds, or has loaded without a word of the topic.
    pub no_early_dialog: bool,
    /// A field to type into.
    pub field: bool,
}

/// Chromium, started when first needed and again whenever it has died.
pub struct Browser {
    options: Options,
    program: PathBuf,
    secret: String,
    routes: Routes,
    login: Login,
    found: Sender<Found>,
    running: Mutex<Option<(Arc<Chromium>, Arc<Setup>)>>,
}

impl Browser {
    pub fn new(mut options: Options) -> Result<Self> {
        // A replay has no certificate that a browser would trust, and no connection to protect.
        options.insecure |= !options.replay.is_empty();
        let program = find::browser(options.browser.as_deref(), options.headed)?;
        let secret = format!("a{:032x}", rand::random::<u128>());
        Ok(Self {
            routes: Routes::new(&options, &secret)?,
            options,
            program,
            secret,
            login: Login::default(),
            found: Sender::default(),
            running: Mutex::default(),
        })
    }

    /// Every visit starts with these cookies.
    pub fn logged_in(self, login: Login) -> Self {
        Self { login, ..self }
    }

    pub fn is_replaying(&self) -> bool {
        !self.options.replay.is_empty()
    }

    /// Returns once the visits so far have found what `is_wanted`.
    pub async fn until(&self, is_wanted: impl Fn(&Found) -> bool) {
        let _ = self.found.subscribe().wait_for(is_wanted).await;
    }

    async fn running(&self) -> Result<(Arc<Chromium>, Arc<Setup>)> {
        let mut running = self.running.lock().await;
        if let Some(running) = running.as_ref().filter(|(chromium, _)| !chromium.cdp.is_closed()) {
            return Ok(running.clone());
        }
        let chromium = Chromium::start(&self.program, &self.options, self.routes.resolver_flag()).await?;
        let login = self.options.proxy.as_ref().and_then(|proxy| proxy.login.clone());
        let setup = Setup::new(&self.secret, chromium.identity.clone(), login);
        Ok(running.insert((chromium.into(), setup.into())).clone())
    }

    pub async fn visit(&self, job: Job) -> Result<Visit> {
        let (chromium, setup) = self.running().await?;
        let start = Instant::now();
        let observer = Observer {
            tool: Observer::OWN.into(),
            browser: chromium.version.clone(),
            callers: true,
            payloads: true,
            replayed: false,
        };
        let started = jiff::Timestamp::now().as_second();
        let mut visit =
            Visit { first_url: first_url(&job.entry), job, observer, started, ..Visit::default() };

        let rules = (!visit.job.block.is_empty()).then(|| Matcher::new(&visit.job.block));
        let no_sockets = rules.as_ref().map_or_default(|rules| sockets::barred_hosts(&visit, rules));
        let route = self.routes.open(&visit.first_url, visit.job.is_listed(), &no_sockets).await;
        let watch = Arc::new(Watch {
            cdp: chromium.cdp.clone(),
            setup,
            route: route.context("cannot open a port on loopback for the browser's connections")?,
            rules,
            keep_scripts: visit.job.keep_scripts,
            probe: visit.job.probe,
            found: self.found.clone(),
            runtime: tokio::runtime::Handle::current(),
            state: <_>::default(),
            changed: <_>::default(),
        });
        let deadline = start
            + self.options.timeout(
                visit.job.further_pages + u32::from(visit.job.probe.reload || visit.job.probe.then_accept),
            );
        let ended = in_new_context(&chromium, &watch, &self.login, &mut visit, deadline).await;
        self.found.send_modify(|found| found.end = true);

        visit.wire = watch.route.wire();
        let mut state = std::mem::take(&mut *watch.state());
        visit.final_url = visit.final_url.or(state.top.address());
        visit.requests = state.requests.finish(&mut state.scripts, &mut state.room);
        visit.calls = state.calls.finish(&state.scripts, &mut state.room);
        record::credit_late_loads(&mut visit);
        if let Some(rules) = &watch.rules {
            sockets::mark_blocked(&mut visit, rules);
        }
        (visit.sources, visit.cut_short) = (state.sources, state.room.cut_short);
        match outcome::of_network(&visit.requests).inspect_err(|_| state.is_read = false).and(ended) {
            Ok(()) => {}
            // Once the first page has been read and judged, what follows cannot fail the site.
            Err(failure) if state.is_read => drop(visit.cut_short.insert(failure.reason)),
            Err(Failure { status, reason }) => (visit.status, visit.reason) = (status, reason),
        }
        if visit.status == Status::Ok {
            visit.aliases = self.routes.aliases(&visit).await;
        }
        watch.route.player.iter().for_each(|player| replay::disown_stand_ins(player, &mut visit));
        probe::complete_unanswered(&mut visit);
        visit.duration_ms = start.elapsed().as_millis() as u32;
        Ok(visit)
    }
}

async fn in_new_context(
    chromium: &Chromium,
    watch: &Arc<Watch>,
    login: &Login,
    visit: &mut Visit,
    deadline: Instant,
) -> Result<(), Failure> {
    let died = || Failure::new(Status::Crash, DIED);
    let refused = |error: anyhow::Error| match chromium.cdp.is_closed() {
        true => died(),
        false => Failure::new(Status::Crash, format!("the browser opened no page: {error:#}")),
    };
    let context =
        chromium.ask("Target.createBrowserContext", watch.route.context.clone()).await.map_err(refused)?;
    let id = context["browserContextId"].as_str().unwrap_or_default();
    let open = OpenContext { cdp: &chromium.cdp, id };
    let listener = watch.clone();
    chromium.cdp.listen(id, Arc::new(move |event| listener.hear(event)));
    chromium.cdp.send(
        BROWSER,
        "Browser.setDownloadBehavior",
        json!({ "behavior": "deny", "browserContextId": id }),
    );

    let browsing = async {
        if !watch.probe.arrival_only {
            login.put_into(chromium, id).await.map_err(refused)?;
        }
        Tab::open(chromium, id, watch.clone()).await.map_err(refused)?.browse(visit, deadline).await
    };
    let mut ended = tokio::select! {
        biased;
        () = chromium.cdp.closed() => Err(died()),
        failure = watch.until(|state| state.ended.clone()) => Err(failure),
        ended = browsing => ended,
        () = sleep_until(deadline) => Err(Failure::new(Status::Timeout, match watch.state().top.address() {
            Some(_) => "the page was still busy when its time was up",
            None => "the server did not answer in time",
        })),
    };
    if ended.as_ref().is_err_and(|failure| failure.status == Status::Timeout) {
        watch.rescue().await;
    }
    match chromium.ask("Storage.getCookies", context.clone()).await {
        Ok(jar) => visit.cookies = jar::cookies(&jar),
        Err(_) => ended = Err(died()),
    }
    if ended.as_ref().is_err_and(|failure| failure.reason == DIED) {
        watch.state().is_read = false;
    }
    // The route stays until the page has gone. Only a tap has more to hear.
    let (closing, is_tapped, watch) = (open.close(), watch.route.is_tapped(), watch.clone());
    if is_tapped {
        let _ = chromium.answer(closing).await;
    } else {
        tokio::spawn(async move { drop((closing.value().await, watch)) });
    }
    ended
}

/// A browser context, which is also closed if its visit is dropped half-way.
struct OpenContext<'a> {
    cdp: &'a Connection,
    id: &'a str,
}

impl OpenContext<'_> {
    fn close(self) -> Reply {
        ManuallyDrop::new(self).dispose()
    }

    fn dispose(&self) -> Reply {
        self.cdp.forget(self.id);
        self.cdp.send(BROWSER, "Target.disposeBrowserContext", json!({ "browserContextId": self.id }))
    }
}

impl Drop for OpenContext<'_> {
    fn drop(&mut self) {
        self.dispose();
    }
}

/// The address that is tried first for an entry.
pub fn first_url(entry: &str) -> String {
    let url = if has_scheme(entry) { entry.to_owned() } else { format!("https://{entry}") };
    url::Url::parse(&url).map_or(url, String::from)
}

fn has_scheme(entry: &str) -> bool {
    entry.starts_with("http://") || entry.starts_with("https://")
}
