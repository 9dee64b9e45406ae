//! How to reach the NATS server, and prove who we are.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result, anyhow};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event};

use super::address::Address;
use super::wire::BEAT;
use crate::crawl::progress::say;

/// The NATS server of a cluster. The default is no cluster.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct QueueOptions {
    /// The NATS server through which workers get the visits, as nats://HOST:PORT or tls://HOST:PORT; a
    /// login goes before the host or in TRACKHOUND_QUEUE_LOGIN
    #[arg(long, value_name = "URL", conflicts_with = "replay")]
    pub queue: Option<Address>,
    /// Log in to the server with this .creds file
    #[arg(long, value_name = "FILE", requires = "queue")]
    pub queue_creds: Option<PathBuf>,
    /// Require TLS, and trust only the authorities in this PEM file [default: the system's]
    #[arg(long, value_name = "FILE", requires = "queue")]
    pub queue_ca: Option<PathBuf>,
    /// Require TLS, and show the server this PEM certificate
    #[arg(long, value_name = "FILE", requires_all = ["queue", "queue_key"])]
    pub queue_cert: Option<PathBuf>,
    /// The certificate's key
    #[arg(long, value_name = "FILE", requires = "queue_cert")]
    pub queue_key: Option<PathBuf>,
}

impl QueueOptions {
    /// Fails if the server cannot be reached now. Once connected, the client reconnects for ever.
    pub(super) async fn connect(&self, address: &Address) -> Result<Client> {
        let shown = address.to_string();
        let mut options = ConnectOptions::new().name("trackhound").ping_interval(10 * BEAT);
        let is_lost = AtomicBool::new(false);
        options = options.event_callback(move |event| {
            match event {
                Event::Disconnected => {
                    is_lost.store(true, Relaxed);
                    say(&format!("warning: lost the queue at {shown}; waiting for it"));
                }
                Event::Connected if is_lost.swap(false, Relaxed) => {
                    say(&format!("the queue at {shown} is back"))
                }
                Event::ServerError(error) => say(&format!("warning: the queue at {shown} says: {error}")),
                _ => {}
            }
            async {}
        });

        let from_variable =
            std::env::var(crate::browser::QUEUE_LOGIN).ok().filter(|login| !login.is_empty()).map(|login| {
                login
                    .split_once(':')
                    .map_or((login.clone(), None), |(user, password)| (user.into(), Some(password.into())))
            });
        options = match address.login.clone().or(from_variable) {
            Some((user, Some(password))) => options.user_and_password(user, password),
            Some((token, None)) => options.token(token),
            None => options,
        };
        if let Some(path) = &self.queue_creds {
            // The parser's own words might quote the file.
            options = (options.credentials(&read(path)?))
                .map_err(|_| anyhow!("{path:?} is no .creds file: it needs a user's JWT and seed"))?;
        }
        for path in [&self.queue_ca, &self.queue_cert, &self.queue_key].into_iter().flatten() {
            anyhow::ensure!(read(path)?.contains("-----BEGIN "), "{path:?} is no PEM file");
        }
        if let Some(path) = &self.queue_ca {
            options = options.add_root_certificates(path.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = self.queue_cert.clone().zip(self.queue_key.clone()) {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }

        options.connect(&address.servers[..]).await.map_err(|error| {
            let hint = match error.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    "give the server's login in the URL, in TRACKHOUND_QUEUE_LOGIN or with --queue-creds"
                }
                _ if error.to_string().to_lowercase().contains("certificate") => {
                    "--queue-ca names the authority to trust, and --queue-cert and --queue-key a client certificate"
                }
                _ => "check the address, and that `nats-server -js` runs there",
            };
            anyhow!("cannot connect to the queue at {address}: {error}\nhint: {hint}")
        })
    }
}

fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))
}
