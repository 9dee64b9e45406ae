//! Runs `crawl` and reads back what it stored.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Output;

use tempfile::TempDir;
use trackhound::browser::{Browser, Options};
use trackhound::store::Store;
use trackhound::visit::{Job, Pass, Request, Visit};

use crate::support::{Pages, Web, trackhound};

pub struct Crawled {
    pub visits: Vec<Visit>,
    pub output: Output,
    pub dir: TempDir,
}

impl Crawled {
    pub fn visit(&self, entry: &str) -> &Visit {
        let found = self.visits.iter().find(|visit| visit.job.entry == entry);
        found.unwrap_or_else(|| panic!("no visit of {entry}: {}", self.stderr()))
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into()
    }
}

pub fn stored(dir: &Path) -> Vec<Visit> {
    let mut visits = Vec::new();
    if let Ok(store) = Store::open(dir) {
        let keep = |visit: &Visit| {
            visits.push(visit.clone());
            Ok(())
        };
        store.for_each(&Pass::Open, keep).unwrap();
    }
    visits
}

/// Crawls `sites`, separated by spaces, with no proxy unless `args` names one.
pub fn crawl_directly(sites: &str, args: &[&str]) -> Crawled {
    let dir = TempDir::new().unwrap();
    let mut command = trackhound();
    command.args(["crawl", "-", "--out"]).arg(dir.path()).args(args);
    let output = command.write_stdin(sites.replace(' ', "\n")).output().unwrap();
    Crawled { visits: stored(dir.path()), output, dir }
}

pub fn crawl(web: &Web, sites: &str, args: &[&str]) -> Crawled {
    crawl_directly(sites, &[&["--proxy", &web.proxy(), "--insecure"], args].concat())
}

/// The good visit of `site.test`, whose page is `html`, on a web of `pages`.
pub fn visit_with(html: &str, pages: Pages, args: &[&str]) -> Visit {
    let web = Web::serve(pages.page("https://site.test/", html));
    let visit = crawl(&web, "site.test", args).visit("site.test").clone();
    assert!(visit.is_good(), "{}: {}", visit.status, visit.reason);
    visit
}

pub fn visit(html: &str, pages: Pages) -> Visit {
    visit_with(html, pages, &[])
}

/// The visit for a job that only a later stage makes.
pub fn visit_for(job: Job, options: Options) -> Visit {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { Browser::new(options).unwrap().visit(job).await.unwrap() })
}

/// The path of a full browser. The tests' set-up installs one beside the headless shell.
pub fn full_browser() -> String {
    let found = ["chromium", "chromium-browser", "google-chrome"]
        .into_iter()
        .find_map(|name| which::which(name).ok());
    found.expect("a full Chromium on PATH").display().to_string()
}

/// Waits for something that another process does.
pub fn eventually(what: &str, is_so: impl Fn() -> bool) {
    for _ in 0..2400 {
        if is_so() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    panic!("never happened: {what}");
}

/// What the tests ask of a visit.
pub trait Facts {
    fn executors(&self, api: &str) -> BTreeSet<&str>;
    fn causers(&self, api: &str) -> BTreeSet<&str>;
    fn request(&self, prefix: &str) -> &Request;
    fn requested(&self, prefix: &str) -> bool;
    /// The body of a request, as text.
    fn sent(&self, prefix: &str) -> String {
        String::from_utf8_lossy(&self.request(prefix).body).into()
    }
}

impl Facts for Visit {
    fn executors(&self, api: &str) -> BTreeSet<&str> {
        self.attributions()
            .into_iter()
            .filter(|(_, apis)| apis.executed.contains(api))
            .map(|(script, _)| script)
            .collect()
    }

    fn causers(&self, api: &str) -> BTreeSet<&str> {
        self.attributions()
            .into_iter()
            .filter(|(_, apis)| apis.caused.contains(api))
            .map(|(script, _)| script)
            .collect()
    }

    fn request(&self, prefix: &str) -> &Request {
        self.requests.iter().find(|request| request.url.starts_with(prefix)).unwrap_or_else(|| {
            let urls: Vec<_> = self.requests.iter().map(|request| &request.url).take(60).collect();
            panic!(
                "no request for {prefix} in {urls:#?}; errors: {:?}",
                self.look.as_ref().map(|look| &look.errors)
            )
        })
    }

    fn requested(&self, prefix: &str) -> bool {
        self.requests.iter().any(|request| request.url.starts_with(prefix))
    }
}
