//! Hosts and registrable domains, by the Public Suffix List with its private section.

use std::borrow::Cow;

use url::Url;

/// The lower-case ASCII host of an address, without port or trailing dot.
pub fn host_of(url: &str) -> Option<String> {
    host_in(url).map(Cow::into_owned)
}

/// As [`host_of`], and without a copy if the address spells it so.
pub fn host_in(url: &str) -> Option<Cow<'_, str>> {
    plain_host(url).map(Cow::from).or_else(|| parsed_host(url).map(Cow::from))
}

/// The host of an address that spells it as a browser would, which nearly all do.
fn plain_host(url: &str) -> Option<&str> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let end = rest.bytes().position(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-'));
    let (host, after) = rest.split_at(end.unwrap_or(rest.len()));
    let last_label = &host[host.bytes().rposition(|byte| byte == b'.')? + 1..];
    let is_plain = last_label.starts_with(|c: char| c.is_ascii_lowercase())
        && (after.is_empty() || after.starts_with(['/', '?', '#']))
        && !host.contains("xn--");
    is_plain.then_some(host)
}

fn parsed_host(url: &str) -> Option<String> {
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
    Some(domain_of_host(&host_in(url)?).to_owned())
}

/// A host and each name above it: `a.b.test`, `b.test`, `test`.
pub fn parents(host: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(host), |host| Some(host.split_once('.')?.1))
}

/// Whether `host` is `parent` or lies under it.
pub fn is_within(host: &str, parent: &str) -> bool {
    host.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The address up to its query or fragment.
pub fn without_query(url: &str) -> &str {
    &url[..memchr::memchr2(b'?', b'#', url.as_bytes()).unwrap_or(url.len())]
}

/// What stands before and after `://`. An address without one has an empty scheme.
pub fn split_scheme(url: &str) -> (&str, &str) {
    let secure = url.strip_prefix("https://").map(|rest| ("https", rest));
    secure.or_else(|| url.split_once("://")).unwrap_or(("", url))
}

/// The address up to its fragment.
pub fn without_fragment(url: &str) -> &str {
    url.split('#').next().unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn short_cut_to_a_host_agrees_with_the_parser(url in r"https?://(a|B|\.|\.a|xn--|0x|1|-|@|:|/|\?|#|\\| |é){1,8}") {
            prop_assert_eq!(host_of(&url), parsed_host(&url));
        }
    }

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
