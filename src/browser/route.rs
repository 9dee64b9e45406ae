//! The way from a visit to the network: through our guard, through the user's proxy, or to a replay.
//!
//! In each case the browser itself can resolve no name and reach no address but the proxy's. So a
//! host that is told to bypass the proxy is a host that is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use super::{Options, replay};
use crate::net::{
    Dns, Guard, PRIVATE_NAMES, Player, Refusal, Replay, Tap, is_private_host, private_networks,
};
use crate::visit::{Visit, domain_of_host, host_of, is_within};

/// Hosts of one site whose CNAME chains are looked up, and how long that may take.
const MOST_HOSTS: usize = 50;
const LOOKUP_TIME: Duration = Duration::from_secs(3);

/// The user's proxy. Its `Debug` leaves out the password.
#[derive(Clone)]
pub struct Proxy {
    scheme: &'static str,
    host: String,
    port: u16,
    /// User name and password.
    pub(super) login: Option<(String, String)>,
}

impl FromStr for Proxy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") });
        let url = url.map_err(|error| error.to_string())?;
        // Otherwise the start of a login would be taken for the host and the port.
        if url[url::Position::BeforePath..].contains('@') {
            return Err(
                "expected http://[USER:PASSWORD@]HOST[:PORT]; in a password, write / ? # as %2F %3F %23"
                    .into(),
            );
        }
        let scheme = match url.scheme() {
            "http" => "http",
            "https" => "https",
            "socks5" | "socks5h" if url.username().is_empty() => "socks5",
            "socks5" | "socks5h" => return Err("Chromium cannot log in to a SOCKS proxy".into()),
            _ => return Err("expected an http://, https:// or socks5:// address".into()),
        };
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Ok(Self {
            scheme,
            host: url.host_str().ok_or("it names no host")?.to_owned(),
            port: url.port_or_known_default().unwrap_or(1080),
            login: (!url.username().is_empty())
                .then(|| (decoded(url.username()), decoded(url.password().unwrap_or("")))),
        })
    }
}

impl std::fmt::Debug for Proxy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}://{}:{}", self.scheme, self.host, self.port)
    }
}

/// The routes of one browser.
pub struct Routes {
    pub proxy: Option<Proxy>,
    dns: Option<Dns>,
    public_only: bool,
    replay: Option<Arc<Replay>>,
    tapped: bool,
    /// The one name that the browser can resolve. It is secret, so that no page can ask for it.
    gateway: String,
}

/// The route of one visit.
pub struct Route {
    /// The parameters of `Target.createBrowserContext`.
    pub context: Value,
    pub guard: Option<Guard>,
    pub player: Option<Player>,
    tap: Option<Tap>,
}

impl Routes {
    pub fn new(options: &Options, secret: &str) -> Result<Self> {
        let secret_name = format!("{secret}.invalid");
        if !options.replay.is_empty() {
            let replay = Some(replay::open(&options.replay)?.into());
            return Ok(Self {
                proxy: None,
                dns: None,
                tapped: options.tapped,
                public_only: false,
                replay,
                gateway: secret_name,
            });
        }
        let resolves = options.proxy.is_none() || options.dns.is_some();
        let gateway = match &options.proxy {
            // Its certificate is for its own name.
            Some(proxy) if proxy.scheme == "https" && !options.insecure => proxy.host.clone(),
            _ => secret_name,
        };
        Ok(Self {
            proxy: options.proxy.clone(),
            dns: resolves.then(|| Dns::new(options.dns)).transpose()?,
            public_only: options.public_only,
            replay: None,
            tapped: options.tapped,
            gateway,
        })
    }

    fn proxy_host(&self) -> &str {
        self.proxy.as_ref().map_or("127.0.0.1", |proxy| &proxy.host)
    }

    pub fn resolver_flag(&self) -> String {
        let host = if self.tapped { "127.0.0.1" } else { self.proxy_host() };
        format!("--host-resolver-rules=MAP {} {host}, MAP * ~NOTFOUND", self.gateway)
    }

    /// For a visit to `url`, which may be private only if the operator `is_listing` it. No WebSocket
    /// reaches `no_sockets` or their subdomains.
    pub async fn open(&self, url: &str, is_listing: bool, no_sockets: &[&str]) -> Result<Route> {
        let listed_host = &host_of(url).unwrap_or_default();
        let public_only = self.public_only || !is_listing;
        // Chromium's own exception for loopback goes first, since the last rule that matches wins.
        let mut refused = vec!["<-loopback>".to_owned()];
        for host in no_sockets.iter().filter(|host| !is_within(&self.gateway, host)) {
            refused.extend(["ws://", "ws://*.", "wss://", "wss://*."].map(|start| format!("{start}{host}")));
        }
        let (mut guard, mut player) = (None, None);
        let (scheme, port) =
            match (&self.proxy, &self.replay) {
                (_, Some(replay)) => ("socks5", player.insert(replay.play().await?).port()),
                (Some(proxy), _) => {
                    if public_only || !is_private_host(listed_host) {
                        refused.push("<local>".into());
                        refused.extend(PRIVATE_NAMES.iter().flat_map(|name| {
                            [format!("*.{name}"), format!("*.{name}."), format!("{name}.")]
                        }));
                        refused.extend(private_networks().iter().map(ToString::to_string));
                    }
                    (proxy.scheme, proxy.port)
                }
                (None, None) => {
                    let dns = self.dns.clone().expect("there is a resolver wherever there is no proxy");
                    ("socks5", guard.insert(Guard::start(dns, listed_host, public_only).await?).port())
                }
            };
        let tap =
            if self.tapped { Some(Tap::start(format!("{}:{port}", self.proxy_host())).await?) } else { None };
        let server = format!("{scheme}://{}:{}", self.gateway, tap.as_ref().map_or(port, Tap::port));
        Ok(Route {
            context: json!({ "proxyServer": server, "proxyBypassList": refused.join(";") }),
            guard,
            tap,
            player,
        })
    }

    /// The CNAME chains of the site's own hosts, behind which a third party may stand.
    pub async fn aliases(&self, visit: &Visit) -> BTreeMap<String, Vec<String>> {
        let (Some(dns), Some(site)) = (&self.dns, visit.site()) else { return BTreeMap::new() };
        let hosts = visit.requests.iter().filter_map(|request| host_of(&request.url));
        let hosts: BTreeSet<_> = hosts.filter(|host| domain_of_host(host) == site).collect();
        let lookups = hosts.into_iter().take(MOST_HOSTS).map(async |host| {
            let chain = tokio::time::timeout(LOOKUP_TIME, dns.aliases(&host)).await.unwrap_or_default();
            (host, chain)
        });
        join_all(lookups).await.into_iter().filter(|(_, chain)| !chain.is_empty()).collect()
    }
}

impl Route {
    pub fn is_tapped(&self) -> bool {
        self.tap.is_some()
    }

    /// What the connections have carried, as a pcap file; nothing unless they are tapped.
    pub fn wire(&self) -> Vec<u8> {
        self.tap.as_ref().map_or_default(|tap| tap.pcap(|host| self.guard.as_ref()?.address(host)))
    }

    /// Why we did not connect to a host, where the browser cannot know.
    pub fn refusal(&self, host: &str, error: &str) -> Option<Refusal> {
        match &self.guard {
            Some(guard) if error.contains("SOCKS") => guard.refusal(host),
            None if error.contains("NAME_NOT_RESOLVED") && is_private_host(host) => Some(Refusal::Private),
            _ => None,
        }
    }
}
