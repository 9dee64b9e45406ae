//! The loads of one audit.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use futures_util::FutureExt;
use futures_util::future::{join, try_join, try_join3};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::audit::{Audit, Baseline, Context, Stage};
use crate::browser::{self, Browser, Login};
use crate::detect::Model;
use crate::filters::FilterList;
use crate::visit::{Consent, ConsentOutcome, Job, Probe, Status, Visit, fingerprint};

/// The other scheme waits for one of the loads to leave the cores, but no longer than this.
const OTHER_SCHEME_DELAY: Duration = Duration::from_secs(2);
/// How long it may take. A firewall never answers for a closed port.
const OTHER_SCHEME_TIME: Duration = Duration::from_millis(2500);
/// Or until so long after the loads, if that is later.
const OTHER_SCHEME_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, clap::Args)]
pub struct AuditOptions {
    /// Also follow up to N links of the page
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    pub pages: u32,
    /// Visit as a phone
    #[arg(long)]
    pub mobile: bool,
    /// Start with the site's cookies from this cookies.txt or JSON export; their values are shown nowhere
    #[arg(long, value_name = "FILE")]
    pub cookies: Option<PathBuf>,
    /// First open a window, in which you log in or pass a challenge
    #[arg(long, conflicts_with = "cookies")]
    pub headed: bool,
    /// Type nothing into the page's forms, and so find no key logging or form leak
    #[arg(long)]
    pub no_typing: bool,
    /// Show which findings these lists would stop
    #[arg(long, value_name = "LIST", num_args = 1..)]
    pub against: Vec<PathBuf>,
    /// Show what has changed since this output of `audit --format json`
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Third-party hosts or domains that are dead, and not cut off by a filter
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub allow_unreachable: Vec<String>,
    /// A model from `trackhound model train` [default: the one built in]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Keep a picture of each load, unless it is behind a login.
    #[arg(skip)]
    pub pictures: bool,
}

/// Audits the site at `entry`, and fails if it does not load. With `headed`, `logged_in` is called
/// once the window is open, and returns when the person is done.
pub fn audit(
    entry: &str,
    options: &AuditOptions,
    browser: browser::Options,
    logged_in: impl FnOnce() + Send + 'static,
) -> Result<Audit> {
    let baseline = options.baseline.as_deref().map(Baseline::read).transpose()?;
    let lists = FilterList::read_all(&options.against, &[])?;
    let own_model = options.model.as_deref().map(super::read_model).transpose()?;
    // The browser starts meanwhile.
    let reading = std::thread::spawn(|| {
        let model = own_model.map_or_else(Model::shipped, Ok)?;
        anyhow::Ok((fingerprint(model.to_json()?), model))
    });
    let runtime = crate::crawl::runtime()?;
    let login = match &options.cookies {
        Some(path) => Login::read(path, entry)?,
        None if options.headed => {
            let done = async { drop(tokio::task::spawn_blocking(logged_in).await) };
            runtime.block_on(Login::by_hand(browser.clone(), entry, done))?
        }
        None => Login::default(),
    };
    let cnames_checked = browser.replay.is_empty() && (browser.proxy.is_none() || browser.dns.is_some());
    let is_anonymous = login.pairs().next().is_none();
    let job = Job {
        entry: entry.to_owned(),
        further_pages: options.pages,
        picture: options.pictures && is_anonymous,
        probe: Probe {
            mobile: options.mobile,
            typing: !options.no_typing,
            session_keys: true,
            outline: true,
            ..Probe::default()
        },
        ..Job::default()
    };
    let at_once = browser.jobs();
    let browser = runtime.block_on(async { Browser::new(browser) })?.logged_in(login.clone());
    let (loading, loaded) = oneshot::channel::<()>();
    let visits = async {
        let _until_done = loading;
        loads(&browser, &job, at_once, is_anonymous).await
    };
    let (visits, other_scheme) =
        runtime.block_on(try_join(visits, other_scheme(&browser, entry, loaded).map(Ok)))?;
    let (model_hash, model) = reading.join().expect("reading a model does not panic")?;
    let source = options.model.as_ref().and_then(|path| path.file_name()).unwrap_or("built-in".as_ref());
    let context = Context {
        model_name: format!("{} ({model_hash:.8})", source.display()),
        model: &model,
        lists: &lists,
        login: login.pairs().collect(),
        cnames_checked,
        allow_unreachable: &options.allow_unreachable,
        other_scheme: other_scheme.as_ref(),
    };
    let (audit, ()) = rayon::join(|| Audit::of(visits, &context), || drop(browser));
    let mut audit = audit.context("no page loaded")?;
    audit.changes = baseline.map(|baseline| baseline.changes(&audit)).transpose()?;
    Ok(audit)
}

/// Asks the entry's host for its front page over HTTP in place of HTTPS, or the other way round. The
/// entry's own path may be private, and a port of its own has no counterpart.
async fn other_scheme(browser: &Browser, entry: &str, loaded: impl Future) -> Option<Visit> {
    let url = Url::parse(&browser::first_url(entry)).ok().filter(|url| url.port().is_none())?;
    let entry = format!("{}://{}/", if url.scheme() == "https" { "http" } else { "https" }, url.host_str()?);
    let _ = timeout(OTHER_SCHEME_DELAY, browser.until(|found| found.no_early_dialog || found.end)).await;
    let probe = Probe { arrival_only: true, ..Probe::default() };
    tokio::select! {
        visit = browser.visit(Job { entry, block: vec!["*".into()], probe, ..Job::default() }) => visit.ok(),
        _ = join(sleep(OTHER_SCHEME_TIME), loaded.then(|_| sleep(OTHER_SCHEME_GRACE))) => None,
    }
}

/// Rejecting takes longest, so it goes first, and is the ordinary visit if no dialog comes. The load
/// that accepts is nearly as long, so it does not wait to learn whether it is needed, unless it would
/// roam further pages or type into a person's account for nothing. It is dropped if no dialog comes
/// early, and begins anew for a late one.
async fn loads(
    browser: &Browser,
    job: &Job,
    at_once: usize,
    is_anonymous: bool,
) -> Result<Vec<(Stage, Visit)>> {
    let turns = Semaphore::new(at_once.min(4));
    let load = async |stage| {
        let _turn = turns.acquire().await?;
        let consent = match stage {
            Stage::AfterAccept => Consent::Accept,
            Stage::AfterReject => Consent::Reject,
            Stage::BeforeConsent | Stage::Gpc => Consent::Ignore,
        };
        let probe = Probe {
            gpc: stage == Stage::Gpc,
            reload: stage == Stage::AfterReject,
            then_accept: stage == Stage::BeforeConsent && job.further_pages == 0,
            ..job.probe
        };
        browser.visit(Job { consent, probe, ..job.clone() }).await
    };
    let (rejecting, rejected) = oneshot::channel::<()>();
    let reject = async {
        let _until_done = rejecting;
        load(Stage::AfterReject).await
    };
    let both = || {
        let needs_two = browser.until(|found| found.dialog && (found.field || job.further_pages > 0));
        let accepting = async {
            browser.until(|found| found.dialog).await;
            load(Stage::AfterAccept).await
        };
        let waiting = async {
            browser.until(|found| found.dialog || (is_anonymous && job.further_pages == 0)).await;
            load(Stage::BeforeConsent).await
        };
        before_and_after(waiting, needs_two, accepting)
    };
    let early_or_late = async {
        tokio::select! {
            both = both() => both,
            () = browser.until(|found| found.no_early_dialog && !found.dialog) => {
                browser.until(|found| found.dialog).await;
                both().await
            }
        }
    };
    let no_dialog = async {
        let _ = rejected.await;
        browser.until(|found| !found.dialog).await;
    };
    let others = async {
        tokio::select! {
            biased;
            () = no_dialog => Ok(Vec::new()),
            both = early_or_late => {
                both.map(|(before, after)| vec![(Stage::BeforeConsent, before), (Stage::AfterAccept, after)])
            }
        }
    };
    let (first, gpc, mut visits) = try_join3(reject, load(Stage::Gpc), others).await?;
    if !first.is_good() && !visits.iter().any(|(_, visit)| visit.is_good()) {
        let hint = match first.status {
            Status::BotWall => "\nhint: with --headed, you can pass the challenge yourself",
            _ => "",
        };
        let page = crate::blocklist::shown_file(&first.first_url);
        bail!("{page} did not load ({}): {}{hint}", first.status, first.reason);
    }
    visits.extend([
        (if visits.is_empty() { Stage::BeforeConsent } else { Stage::AfterReject }, first),
        (Stage::Gpc, gpc),
    ]);
    visits.sort_by_key(|(stage, _)| *stage);
    Ok(visits)
}

/// One load shows both where `waiting` can go on to accept. `accepting` starts only if it did not, or
/// as soon as it is known that it cannot.
async fn before_and_after(
    waiting: impl Future<Output = Result<Visit>>,
    needs_two: impl Future<Output = ()>,
    accepting: impl Future<Output = Result<Visit>>,
) -> Result<(Visit, Visit)> {
    let mut waiting = pin!(waiting);
    let (mut visit, after) = tokio::select! {
        visit = &mut waiting => match visit? {
            visit if visit.consent == ConsentOutcome::Accepted && visit.is_good() => (visit, None),
            visit => (visit, Some(accepting.await?)),
        },
        () = needs_two => try_join(waiting, accepting).await.map(|(visit, after)| (visit, Some(after)))?,
    };
    let before = visit.unanswered.take().map_or_else(|| visit.clone(), |before| *before);
    Ok((before, after.unwrap_or(visit)))
}
