//! Who owns a host, and what trade it is in, from third-party-web.
//!
//! This table may name a party, spare it, or seed a label. It must never flag one.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::visit::{domain_of_host, parents};

/// What the table knows of a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub company: &'static str,
    /// `ad`, `analytics`, `cdn`, `consent-provider`, `content`, `customer-success`, `hosting`,
    /// `marketing`, `other`, `social`, `tag-manager`, `utility` or `video`.
    pub trade: &'static str,
}

static HOSTS: LazyLock<FxHashMap<&str, Owner>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut cells = line.split('\t');
        Some((cells.next()?, Owner { company: cells.next()?, trade: cells.next()? }))
    };
    include_str!("owners.tsv").lines().filter_map(row).collect()
});

/// For each domain, the company that all of its listed hosts agree on.
static DOMAINS: LazyLock<FxHashMap<&str, Option<&str>>> = LazyLock::new(|| {
    let mut domains = FxHashMap::default();
    for (host, owner) in HOSTS.iter() {
        let company = domains.entry(domain_of_host(host)).or_insert(Some(owner.company));
        company.take_if(|company| *company != owner.company);
    }
    domains
});

/// The entry for a host or its nearest parent. A tenant of a public suffix, such as
/// `one.github.io`, does not belong to its landlord.
pub fn owner_of_host(host: &str) -> Option<Owner> {
    let domain = domain_of_host(host);
    parents(host).take_while(|name| name.len() >= domain.len()).find_map(|name| HOSTS.get(name).copied())
}

pub fn sells_adverts(host: &str) -> bool {
    owner_of_host(host).is_some_and(|owner| owner.trade == "ad")
}

/// The company that a registrable domain belongs to.
pub fn company_of(domain: &str) -> Option<&'static str> {
    HOSTS.get(domain).map(|owner| owner.company).or_else(|| *DOMAINS.get(domain)?)
}

/// Whether a host is at a provider that serves other people's sites.
pub(super) fn is_hosting(host: &str) -> bool {
    let rented = psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.typ() == Some(psl::Type::Private));
    rented || owner_of_host(host).is_some_and(|owner| matches!(owner.trade, "cdn" | "hosting"))
}
