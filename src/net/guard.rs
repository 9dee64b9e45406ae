//! Keeps public pages out of the operator's network.
//!
//! The browser makes every connection of a visit through this SOCKS5 relay. The relay resolves the
//! name itself and connects to the very address that it checked, so a name that changes its answer
//! gains nothing.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::select_ok;
use tokio::io::copy_bidirectional;
use tokio::net::TcpStream;

use super::socks::{self, Relay};
use super::{Dns, is_private};

/// The head start that each of a host's addresses has over the next.
const HEAD_START: Duration = Duration::from_millis(250);

/// Why a connection was not made. The browser only learns that it failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    NoAddress,
    Private,
    Unreachable(ErrorKind),
}

/// The relay of one visit; it stops when dropped.
pub struct Guard {
    relay: Relay,
    policy: Arc<Policy>,
}

struct Policy {
    dns: Dns,
    /// The listed host and its first answer, so that it cannot be private at first and public later.
    listed: (String, Vec<IpAddr>),
    /// Whether the page on show is the operator's own, and so may reach the operator's network.
    trusted: AtomicBool,
    refusals: Mutex<HashMap<String, Refusal>>,
    /// Whether each host that was connected to had a private address.
    private: Mutex<HashMap<String, bool>>,
    /// Where each host was last reached.
    reached: Mutex<HashMap<String, IpAddr>>,
}

impl Guard {
    /// Private addresses stay open if the site that the operator listed has no others, unless `public_only`.
    pub async fn start(dns: Dns, listed_host: &str, public_only: bool) -> io::Result<Self> {
        let addresses = dns.addresses(listed_host).await;
        let trusted =
            (!public_only && !addresses.is_empty() && addresses.iter().copied().all(is_private)).into();
        let listed = (listed_host.to_owned(), addresses);
        let policy = Arc::new(Policy {
            dns,
            listed,
            trusted,
            refusals: <_>::default(),
            private: <_>::default(),
            reached: <_>::default(),
        });
        let serving = policy.clone();
        Ok(Self { relay: Relay::start(move |browser| relay(browser, serving.clone())).await?, policy })
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.relay.port()
    }

    /// The page now comes from `host`. Once that is a public one, private addresses close for good.
    pub fn page_is_from(&self, host: &str) {
        if self.policy.private.lock().unwrap().get(host) == Some(&false) {
            self.policy.trusted.store(false, Relaxed);
        }
    }

    /// Where the last connection to `host` went.
    pub fn address(&self, host: &str) -> Option<IpAddr> {
        self.policy.reached.lock().unwrap().get(host).copied()
    }

    /// Why the last connection to `host` failed.
    pub fn refusal(&self, host: &str) -> Option<Refusal> {
        self.policy.refusals.lock().unwrap().get(host).copied()
    }
}

impl Policy {
    async fn connect(&self, host: &str, port: u16) -> Result<TcpStream, Refusal> {
        let mut addresses =
            if host == self.listed.0 { self.listed.1.clone() } else { self.dns.addresses(host).await };
        if addresses.is_empty() {
            return Err(Refusal::NoAddress);
        }
        addresses.retain(|address| self.trusted.load(Relaxed) || !is_private(*address));
        if addresses.is_empty() {
            return Err(Refusal::Private);
        }
        self.private.lock().unwrap().insert(host.to_owned(), addresses.iter().copied().all(is_private));
        // Fewer machines lack IPv4 than IPv6, so it goes first and its error is the one reported.
        addresses.sort_by_key(IpAddr::is_ipv6);
        let first_error = Mutex::new(None);
        let attempts = addresses.into_iter().zip(0..).map(|(address, place)| {
            let first_error = &first_error;
            Box::pin(async move {
                tokio::time::sleep(HEAD_START * place).await;
                let connected = TcpStream::connect(SocketAddr::new(address, port)).await;
                connected.map_err(|error| *first_error.lock().unwrap().get_or_insert(error.kind()))
            })
        });
        select_ok(attempts).await.map(|(stream, _)| stream).map_err(Refusal::Unreachable)
    }
}

async fn relay(mut browser: TcpStream, policy: Arc<Policy>) -> io::Result<()> {
    let (host, port) = socks::destination(&mut browser).await?;
    let server = policy.connect(&host, port).await;
    if let Err(refusal) = server {
        policy.refusals.lock().unwrap().insert(host.clone(), refusal);
    }
    socks::reply(&mut browser, server.is_ok()).await?;
    if let Ok(mut server) = server {
        policy.reached.lock().unwrap().insert(host, server.peer_addr()?.ip());
        server.set_nodelay(true)?;
        copy_bidirectional(&mut browser, &mut server).await?;
    }
    Ok(())
}
