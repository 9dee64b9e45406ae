//! Hosts and registrable domains, by the Public Suffix List with its private section.

use url::Url;

/// The lower-case ASCII host of an address, without port or trailing dot.
pub fn host_of(url: &str) -> Option<String> {
    // The query is the long part of most addresses, and cannot change the host.
    let url = Url::parse(without_query(url)).ok()?;
    Some(url.host_str()?.trim_end_matches('.').to_owned())
}

/// The registrable domain of a host from [`host_of`]. An IP address, a single label and a public
/// suffix stand for themselves.
pub fn domain_of_host(host: &str) -> &str {
    if host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok() {
        return host;
    }
    psl::domain_str(host).unwrap_or(host)
}

pub fn domain_of(url: &str) -> Option<String> {
    Some(domain_of_host(&host_of(url)?).to_owned())
}

/// A host and each name above it: `a.b.test`, `b.test`, `test`.
pub fn parents(host: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(host), |host| Some(host.split_once('.')?.1))
}

/// The address up to its query or fragment.
pub fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or(url)
}

/// The address up to its fragment.
pub fn without_fragment(url: &str) -> &str {
    url.split('#').next().unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registrable_domain_follows_the_suffix_list() {
        for (url, domain) in [
            ("https://a.b.Example.co.uk./x?y", "example.co.uk"),
            ("https://one.github.io/", "one.github.io"),
            ("wss://cdn.shop.test:8443/", "shop.test"),
            ("http://192.0.2.7/", "192.0.2.7"),
            ("http://[2001:db8::1]/", "[2001:db8::1]"),
            ("http://localhost:80/", "localhost"),
            ("https://www.bücher.de/", "xn--bcher-kva.de"),
        ] {
            assert_eq!(domain_of(url).as_deref(), Some(domain), "{url}");
        }
        assert_eq!(domain_of("about:blank"), None);
    }
}
