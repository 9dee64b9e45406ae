//! A real `nats-server` on loopback, with coordinators and workers that a test can kill.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use async_nats::jetstream::{self, Context};
use tempfile::NamedTempFile;
use trackhound::visit::{Status, Visit};

use crate::crawled::{eventually, stored};
use crate::run::Folder;
use crate::support::Web;

/// It is killed when dropped.
pub struct Process {
    pub child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(&log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn().unwrap();
        Self { child, log }
    }

    /// Standard output and error so far.
    pub fn said(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn says(self, words: &str) -> Self {
        eventually(words, || self.said().contains(words));
        self
    }

    /// Waits for it to end with this status, and returns what it said.
    pub fn ends_with(mut self, status: i32) -> String {
        let child = std::cell::RefCell::new(&mut self.child);
        eventually("the process ends", || child.borrow_mut().try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{}", self.said());
        self.said()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- process {} said:\n{}", self.child.id(), self.said());
        }
    }
}

pub fn binary(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trackhound"));
    command.args(args);
    command
}

pub struct Nats {
    pub dir: Folder,
    pub url: String,
    port: u16,
    server: Option<Process>,
}

impl Nats {
    pub fn start(name: &str, configuration: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let dir = Folder::new(&format!("nats-{name}"));
        dir.write("nats.conf", configuration);
        let mut nats = Self { dir, url: format!("nats://127.0.0.1:{port}"), port, server: None };
        nats.revive();
        nats
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    pub fn revive(&mut self) {
        let found =
            ["nats-server", "/usr/sbin/nats-server"].into_iter().find_map(|name| which::which(name).ok());
        let mut command = Command::new(found.expect("nats-server, which `make test` installs"));
        command.args(["-js", "-sd", ".", "-c", "nats.conf", "-a", "127.0.0.1", "-p", &self.port.to_string()]);
        self.server = Some(Process::start(command.current_dir(&self.dir.0)).says("Server is ready"));
    }

    /// Talks to the server as any other client could.
    pub fn with<T>(&self, talk: impl AsyncFnOnce(Context) -> anyhow::Result<T>) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { talk(jetstream::new(async_nats::connect(&self.url).await?)).await }).unwrap()
    }

    pub fn messages(&self, stream: &str) -> u64 {
        self.with(async |jetstream| Ok(jetstream.get_stream(stream).await?.cached_info().state.messages))
    }

    /// Has a dead worker's orders handed out sooner, once a worker has been there.
    pub fn hurry(&self) {
        self.with(async |jetstream| {
            let stream = jetstream.get_stream("TRACKHOUND_ORDERS").await?;
            let mut config = stream.consumer_info("workers").await?.config;
            config.ack_wait = Duration::from_secs(5);
            Ok(stream.create_consumer(config).await.map(drop)?)
        })
    }

    pub fn worker_with(&self, options: &[&str]) -> Process {
        Process::start(binary(&["worker", "--queue", &self.url, "--jobs", "2"]).args(options))
            .says("is ready")
    }

    pub fn worker(&self, web: &Web) -> Process {
        self.worker_with(&["--proxy", &web.proxy(), "--insecure"])
    }

    /// Starts `crawl` or `generate` on `sites`, which are separated by spaces.
    pub fn run(&self, command: &str, sites: &str, out: &Folder, options: &[&str]) -> Process {
        let sites = out.write("list.txt", sites.replace(' ', "\n"));
        Process::start(binary(&[command, &sites, "--out", out.path(), "--queue", &self.url]).args(options))
    }
}

/// The first visits in a folder, by entry.
pub fn visits(out: &Folder) -> Vec<Visit> {
    stored(Path::new(out.path()))
}

pub fn statuses(out: &Folder) -> Vec<Status> {
    visits(out).iter().map(|visit| visit.status).collect()
}

/// How often the site's front page was asked for.
pub fn loads(web: &Web, site: &str) -> usize {
    web.seen().iter().filter(|seen| seen.url == format!("https://{site}/")).count()
}
