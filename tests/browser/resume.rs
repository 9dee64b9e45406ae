//! A crawl that is cut off loses nothing, leaves nothing behind, and goes on with the same command.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use trackhound::visit::Status;

use crate::crawled::{eventually, stored};
use crate::support::Web;

/// A web whose site `held.test` answers only once it is let go, and a folder to crawl it in.
struct Scene {
    web: Web,
    held: Arc<AtomicBool>,
    /// Every site from `held.test` on gets the proxy's "bad gateway".
    cut_off: Arc<AtomicBool>,
    dir: TempDir,
}

impl Scene {
    fn new(sites: &str) -> Self {
        let (held, cut_off) = (Arc::new(AtomicBool::new(true)), Arc::<AtomicBool>::default());
        let (holding, cutting) = (held.clone(), cut_off.clone());
        let web = Web::serve(Router::new().fallback(move |uri: Uri| async move {
            while uri.host() == Some("held.test") && holding.load(SeqCst) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            if cutting.load(SeqCst) {
                StatusCode::BAD_GATEWAY.into_response()
            } else {
                Html("Page").into_response()
            }
        }));
        let dir = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir().unwrap();
        fs::write(dir.path().join("sites.txt"), sites.replace(' ', "\n")).unwrap();
        fs::create_dir(dir.path().join("tmp")).unwrap();
        fs::set_permissions(dir.path().join("tmp"), PermissionsExt::from_mode(0o777)).unwrap();
        Self { web, held, cut_off, dir }
    }

    /// `shell` runs first, in the same process.
    fn start_after(&self, shell: &str, proxy: &str) -> Child {
        let mut command = Command::new("sh");
        command.args(["-c", &format!(r#"{shell} exec "$@""#), "sh", env!("CARGO_BIN_EXE_trackhound")]);
        command.args(["crawl", "sites.txt", "--jobs", "1", "--insecure", "--proxy", proxy]);
        command.current_dir(&self.dir).env("TMPDIR", self.dir.path().join("tmp"));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn start_until_held(&self) -> Child {
        let crawl = self.start_after("", &self.web.proxy());
        eventually("held.test is asked for", || self.web.saw("https://held.test"));
        crawl
    }

    fn finish(&self) {
        self.held.store(false, SeqCst);
        self.cut_off.store(false, SeqCst);
        let output = self.start_after("", &self.web.proxy()).wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn statuses(&self) -> Vec<Status> {
        stored(&self.dir.path().join("output")).iter().map(|visit| visit.status).collect()
    }

    fn loads(&self, site: &str) -> usize {
        self.web.seen().iter().filter(|seen| seen.url == format!("https://{site}/")).count()
    }

    /// The processes in the group of this scene's browser, with their command lines.
    fn browser(&self, group: &mut Option<Pid>) -> Vec<(Pid, String)> {
        let all = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| {
            let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
            Some((id, fs::read_to_string(entry.path().join("cmdline")).ok().filter(|line| !line.is_empty())?))
        });
        let all: Vec<_> = all.collect();
        let ours = all.iter().find(|(_, line)| line.contains(self.dir.path().to_str().unwrap()));
        *group = group.or(ours.and_then(|(id, _)| nix::unistd::getpgid(Some(*id)).ok()));
        all.into_iter()
            .filter(|(id, _)| nix::unistd::getpgid(Some(*id)).ok() == *group && group.is_some())
            .collect()
    }
}

#[test]
fn interrupt_or_kill_keeps_finished_visits_and_leaves_no_browser_or_profile() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let scene = Scene::new("a.test held.test z.test");
        let mut crawl = scene.start_until_held();
        let mut group = None;
        assert!(scene.browser(&mut group).len() > 2);
        kill(Pid::from_raw(crawl.id() as i32), signal).unwrap();
        assert!(!crawl.wait().unwrap().success());

        eventually("the browser ends", || scene.browser(&mut group.clone()).is_empty());
        assert_eq!(fs::read_dir(scene.dir.path().join("tmp")).unwrap().count(), 0);
        assert_eq!(scene.statuses(), [Status::Ok]);
        scene.finish();
        assert_eq!((scene.statuses(), scene.loads("a.test")), (vec![Status::Ok; 3], 1));
        assert_eq!(fs::read_dir(scene.dir.path().join("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn killed_browser_or_renderer_costs_one_retry() {
    for victims in ["--type=renderer", "--remote-debugging-pipe"] {
        let scene = Scene::new("held.test z.test");
        let mut crawl = scene.start_until_held();
        for (id, _) in scene.browser(&mut None).into_iter().filter(|(_, line)| line.contains(victims)) {
            let _ = kill(id, Signal::SIGKILL);
        }
        scene.held.store(false, SeqCst);
        assert!(crawl.wait().unwrap().success());
        assert_eq!(scene.statuses(), [Status::Ok; 2], "{victims}");
    }
}

#[test]
fn browser_runs_in_its_sandbox_without_a_debugging_port() {
    let scene = Scene::new("held.test");
    let mut crawl = scene.start_until_held();
    let processes = scene.browser(&mut None);
    assert!(
        processes.iter().all(|(_, line)| !line.contains("--no-sandbox") && !line.contains("debugging-port"))
    );
    let (renderer, _) = processes.iter().find(|(_, line)| line.contains("--type=renderer")).unwrap();
    let status = fs::read_to_string(format!("/proc/{renderer}/status")).unwrap();
    assert!(status.contains("Seccomp:\t2") && !status.contains("Uid:\t0"), "{status}");
    scene.held.store(false, SeqCst);
    assert!(crawl.wait().unwrap().success());
}

#[test]
fn dead_proxy_stops_the_run_and_resuming_retries() {
    let scene = Scene::new(&(0..30).map(|number| format!("s{number}.test ")).collect::<String>());
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let output = scene.start_after("", &closed.to_string()).wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the network or the proxy is down"));
    assert!(scene.statuses().len() < 30 && scene.statuses().iter().all(|status| *status == Status::Offline));
    scene.finish();
    assert_eq!(scene.statuses(), [Status::Ok; 30]);
}

#[test]
fn network_that_dies_behind_the_proxy_is_not_blamed_on_the_sites() {
    let scene = Scene::new("a.test held.test x.test y.test z.test");
    let mut crawl = scene.start_until_held();
    scene.cut_off.store(true, SeqCst);
    scene.held.store(false, SeqCst);
    assert_eq!(crawl.wait().unwrap().code(), Some(1));
    assert_eq!(scene.statuses(), [&[Status::Ok][..], &[Status::Offline; 4]].concat());
    scene.finish();
    assert_eq!(scene.statuses(), [Status::Ok; 5]);
}

#[test]
fn database_that_cannot_grow_keeps_finished_visits() {
    let scene = Scene::new("a.test held.test s.test t.test u.test v.test w.test x.test y.test z.test");
    // A limit on this one process's files acts as a full disk does, and spares the browser.
    let crawl = scene.start_after("trap '' XFSZ;", &scene.web.proxy());
    eventually("held.test is asked for", || scene.web.saw("https://held.test"));
    let size = fs::metadata(scene.dir.path().join("output/crawl.db")).unwrap().len();
    assert!(
        Command::new("prlimit")
            .args([format!("--pid={}", crawl.id()), format!("--fsize={size}")])
            .status()
            .unwrap()
            .success()
    );
    scene.held.store(false, SeqCst);
    let output = crawl.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write to"), "{output:?}");
    assert!(scene.browser(&mut None).is_empty() && (1..10).contains(&scene.statuses().len()));
    scene.finish();
    assert_eq!((scene.statuses(), scene.loads("a.test")), (vec![Status::Ok; 10], 1));
}

#[test]
fn folder_of_another_crawl_is_refused_and_left_alone() {
    let scene = Scene::new("a.test");
    scene.finish();
    fs::write(scene.dir.path().join("sites.txt"), "b.test").unwrap();
    let output = scene.start_after("", &scene.web.proxy()).wait_with_output().unwrap();
    assert_eq!((output.status.code(), scene.statuses().len(), scene.loads("b.test")), (Some(1), 1, 0));
}

#[test]
fn file_that_belongs_to_no_crawl_is_not_overwritten() {
    let scene = Scene::new("a.test");
    let own = scene.dir.path().join("output/sites.csv");
    fs::create_dir(scene.dir.path().join("output")).unwrap();
    fs::write(&own, "mine").unwrap();
    let output = scene.start_after("", &scene.web.proxy()).wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*fs::read_to_string(own).unwrap()), (Some(1), "mine"));
}
