//! Addresses and CNAME chains.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::proto::rr::{Name, RData};

/// The longest CNAME chain that is followed.
const MOST_ALIASES: usize = 8;

#[derive(Clone)]
pub struct Dns(TokioResolver);

impl Dns {
    /// Asks `server`, or else the system's name servers and hosts file.
    pub fn new(server: Option<SocketAddr>) -> Result<Self> {
        let builder = match server {
            None => TokioResolver::builder_tokio()
                .context("cannot read this machine's DNS settings; name a server with --dns")?,
            Some(server) => {
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                config.connections.iter_mut().for_each(|connection| connection.port = server.port());
                TokioResolver::builder_with_config(
                    ResolverConfig::from_name_servers(vec![config]),
                    <_>::default(),
                )
            }
        };
        Ok(Self(builder.build()?))
    }

    /// The addresses of a name or an IP address; none if it does not resolve.
    pub async fn addresses(&self, host: &str) -> Vec<IpAddr> {
        let found = self.0.lookup_ip(host.trim_matches(['[', ']'])).await;
        found.map(|found| found.iter().collect()).unwrap_or_default()
    }

    /// The CNAME chain of a host, nearest alias first.
    pub async fn aliases(&self, host: &str) -> Vec<String> {
        let (Ok(found), Ok(mut name)) = (self.0.lookup_ip(host).await, Name::from_ascii(format!("{host}.")))
        else {
            return Vec::new();
        };
        let answers = found.as_lookup().answers();
        let next = || {
            name = answers.iter().find_map(|record| match &record.data {
                RData::CNAME(alias) if record.name == name => Some(alias.0.clone()),
                _ => None,
            })?;
            Some(name.to_ascii().trim_end_matches('.').to_ascii_lowercase())
        };
        std::iter::from_fn(next).take(MOST_ALIASES).collect()
    }
}
