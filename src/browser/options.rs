//! What the user can say about the browser.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::route::Proxy;

/// A visit spends most of its time waiting for the network.
const JOBS_PER_CORE: usize = 4;
/// What a heavy page needs, in bytes.
const MEMORY_PER_JOB: u64 = 500 << 20;
const TIME_PER_PAGE: Duration = Duration::from_secs(45);

/// Which browser to run, and how it reaches the web.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Browser")]
#[group(id = "browser-options")]
pub struct Options {
    /// Send everything through this http://, https:// or socks5:// proxy, and resolve no name here
    #[arg(long, value_name = "URL")]
    pub proxy: Option<Proxy>,
    /// Load pages from these HAR, WARC or WACZ files, or folders of them, and use no network
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub replay: Vec<PathBuf>,
    /// Accept any TLS certificate
    #[arg(long)]
    pub insecure: bool,
    /// The Chromium or Chrome to run [default: the headless shell, or else any that is installed]
    #[arg(long, value_name = "PATH")]
    pub browser: Option<PathBuf>,
    /// Visits at a time [default: 4 for each core, or in a crawl 2 to 8 as the cores are busy or idle, as far as
    /// memory allows]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The longest that one visit may take [default: 45 for each page]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The DNS server to ask; with --proxy, for CNAME chains only [default: the system's]
    #[arg(long, value_name = "ADDRESS[:PORT]", value_parser = name_server)]
    pub dns: Option<SocketAddr>,
    /// Run the browser without its sandbox, so that a hostile page may take over this account
    #[arg(long)]
    pub no_sandbox: bool,
    /// Keep even a listed site out of the private network, as when others write the list.
    #[arg(skip)]
    pub public_only: bool,
    /// Fill in [`crate::visit::Visit::wire`].
    #[arg(skip)]
    pub tapped: bool,
    /// Show a window, for [`super::Login::by_hand`].
    #[arg(skip)]
    pub headed: bool,
}

impl Options {
    pub fn jobs(&self) -> usize {
        self.jobs_at(JOBS_PER_CORE)
    }

    /// How many visits a crawl has under way while its cores are busy, and at most while they are idle.
    /// Visits beyond those that fill the cores only cost memory and CPU time.
    pub(crate) fn jobs_by_load(&self) -> (usize, usize) {
        (self.jobs_at(JOBS_PER_CORE / 2), self.jobs_at(2 * JOBS_PER_CORE))
    }

    fn jobs_at(&self, per_core: usize) -> usize {
        self.jobs.map(usize::from).unwrap_or_else(|| {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let memory = MemoryRefreshKind::nothing().with_ram();
            let system = System::new_with_specifics(RefreshKind::nothing().with_memory(memory));
            let free = system.map_or(u64::MAX, |system| {
                system
                    .available_memory()
                    .min(system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory))
            });
            let fitting = free / MEMORY_PER_JOB;
            (cores * per_core).min(fitting as usize).max(1)
        })
    }

    pub(super) fn timeout(&self, further_pages: u32) -> Duration {
        self.timeout.unwrap_or(TIME_PER_PAGE * further_pages.saturating_add(1))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.5..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds from 0.5 to 86400")
}

fn name_server(text: &str) -> Result<SocketAddr, &'static str> {
    (text.parse().or_else(|_| text.parse().map(|address: IpAddr| SocketAddr::new(address, 53))))
        .map_err(|_| "expected an IP address, with a port if it is not 53")
}
