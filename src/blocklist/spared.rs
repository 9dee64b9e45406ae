//! Addresses that no rule may touch, whatever they do. These lists spare; they never make a rule.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Pattern, shape, shown};
use crate::visit::{domain_of_host, host_of, is_within, parents};

const SERVICES: &str = include_str!("data/services.txt");
const SHARED_HOSTS: &str = include_str!("data/shared_hosts.txt");
const CLICK_HOSTS: &str = include_str!("data/click_hosts.txt");

/// One exception, with what a reader of the review file is told about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exception {
    pub pattern: Pattern,
    pub because: String,
    /// See [`super::Held::pictures`].
    #[serde(skip)]
    pub pictures: Option<[String; 2]>,
    /// The sites on which it holds; with none, it holds everywhere.
    #[serde(skip)]
    pub only_on: Vec<String>,
}

impl Exception {
    pub fn new(pattern: Pattern, because: String) -> Self {
        Self { pattern, because, pictures: None, only_on: Vec::new() }
    }

    pub(super) fn is_local(&self) -> bool {
        !self.only_on.is_empty()
    }

    /// The services that pages need though a crawl cannot see it: `text`, or else the shipped list.
    pub fn services(text: Option<&str>) -> Result<Vec<Self>> {
        parse(text.unwrap_or(SERVICES), |section| format!("a service that pages need{section}"))
    }

    /// For one script, in any version.
    pub fn for_script(url: &str, because: &str) -> Option<Self> {
        let (port, path) = shown::port_and_path(url);
        let pattern = Pattern::file(&host_of(url)?, &(port + &shape::general(path)))?;
        Some(Self::new(pattern, because.to_owned()))
    }

    /// The user's own exceptions.
    pub fn allowed(text: &str) -> Result<Vec<Self>> {
        parse(text, |section| format!("allowed by --allow{section}"))
    }
}

/// Exceptions by registrable domain.
#[derive(Default)]
pub struct Spared(BTreeMap<String, Vec<Exception>>);

impl FromIterator<Exception> for Spared {
    fn from_iter<I: IntoIterator<Item = Exception>>(exceptions: I) -> Self {
        let mut spared = Self::default();
        for exception in exceptions {
            spared.0.entry(domain_of_host(exception.pattern.host()).to_owned()).or_default().push(exception);
        }
        spared
    }
}

impl Spared {
    /// Those of the shipped services that ask for consent.
    pub fn consent_tools() -> Self {
        let services = parse(SERVICES, str::to_owned).expect("the shipped list is valid");
        services.into_iter().filter(|service| service.because == " (consent tool)").collect()
    }

    /// Whether an exception holds for this address on every site.
    pub fn covers(&self, url: &str) -> bool {
        let path = || shown::port_and_path(crate::visit::without_query(url)).1.to_lowercase();
        host_of(url).is_some_and(|host| self.find(&host, path, "").is_some())
    }

    /// The exception for a host and lower-case path, on a site.
    pub(super) fn find(&self, host: &str, path: impl FnOnce() -> String, site: &str) -> Option<&Exception> {
        let path = LazyCell::new(path);
        let holds = |exception: &&Exception| {
            !exception.is_local() || exception.only_on.iter().any(|only| only == site)
        };
        self.near(host)
            .filter(|exception| exception.pattern.matches(host, &path))
            .filter(holds)
            .min_by_key(|exception| exception.is_local())
    }

    /// An exception that `pattern` reaches into, whether or not the crawl saw it used.
    pub(super) fn met_by(&self, pattern: &Pattern) -> Option<&Exception> {
        self.near(pattern.host()).find(|exception| !exception.is_local() && pattern.meets(&exception.pattern))
    }

    /// An exception for `cloudfront.net` is filed under a suffix, and holds for every tenant.
    fn near(&self, host: &str) -> impl Iterator<Item = &Exception> {
        parents(domain_of_host(host)).filter_map(|domain| self.0.get(domain)).flatten()
    }
}

/// Whether strangers can put their files on this host, or under its name.
pub(super) fn is_shared(host: &str) -> bool {
    static SHARED: LazyLock<Vec<&str>> = LazyLock::new(|| entries(SHARED_HOSTS).collect());
    let has_tenants = psl::domain_str(host).is_none() || psl::domain_str(&format!("a.{host}")).is_none();
    let domain = domain_of_host(host);
    // A tenant with a registrable domain of its own has that host to itself.
    has_tenants || SHARED.iter().any(|shared| is_within(host, shared) && is_within(shared, domain))
}

/// Hosts that links and adverts are known to lead through.
pub(super) fn click_hosts() -> impl Iterator<Item = &'static str> {
    entries(CLICK_HOSTS)
}

fn entries(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}

fn parse(text: &str, because: impl Fn(&str) -> String) -> Result<Vec<Exception>> {
    let mut section = String::new();
    let mut exceptions = Vec::new();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if let Some(name) = line.strip_circumfix('[', ']') {
            section = format!(" ({name})");
            continue;
        }
        let words = line.split_whitespace().map(|word| word.trim_matches(['"', '\'', ',', ';']));
        for word in words.filter(|word| !word.is_empty()).take_while(|word| !word.starts_with(['#', '!'])) {
            let pattern = pattern_of(word).with_context(|| {
                format!(
                    "line {}: {word:?} names no host; write a host, an address or a rule such as \
                     ||cdn.example/app.js, and start comments with #",
                    index + 1
                )
            })?;
            exceptions.push(Exception::new(pattern, because(&section)));
        }
    }
    Ok(exceptions)
}

/// Options and queries are dropped, so an exception never spares less than it says.
fn pattern_of(entry: &str) -> Option<Pattern> {
    let entry = entry.trim_start_matches(['@', '|']);
    let entry = entry.split(['$', '?', '#']).next()?;
    let entry = entry.split_once("://").map_or(entry, |(_, rest)| rest).trim_start_matches(['*', '.']);
    let (host, path) = entry.split_at(entry.find(['/', '^']).unwrap_or(entry.len()));
    let has_port = host.contains(':') || path.starts_with("^*");
    let host = host_of(&format!("http://{host}"))?;
    let path = shape::before_values(path.trim_start_matches(['^', '*']));
    let path = format!("{}{path}", if has_port { ":" } else { "" });
    match path.trim_end_matches(['^', '|']) {
        "" | "/" | "/*" | ":" | ":/" if !path.ends_with("/^") => Pattern::whole(&host),
        file if file.len() < path.len() => Pattern::file(&host, file),
        start => Pattern::prefix(&host, start),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_read_as_people_write_them() {
        let text = "# mine\nA.test, *.b.test\n\n\"https://c.test/app.js?v=1\" # why\n@@||d.test/x^$script\n\
                    ||e.test^$third-party\nBücher.test/\n||f.test/^";
        let read: Vec<_> = Exception::allowed(text).unwrap().iter().map(|e| e.pattern.to_string()).collect();
        assert_eq!(
            read.join(" "),
            "||a.test^ ||b.test^ ||c.test/app.js ||d.test/x^ ||e.test^ ||xn--bcher-kva.test^ ||f.test/^"
        );
    }

    #[test]
    fn exception_without_a_host_is_refused_by_its_line() {
        let error = Exception::allowed("a.test\n/ads/*").unwrap_err().to_string();
        assert!(error.starts_with("line 2: \"/ads/*\" names no host"), "{error}");
    }

    #[test]
    fn shipped_services_stop_a_rule_for_the_whole_of_their_domain() {
        let spared: Spared = Exception::services(None).unwrap().into_iter().collect();
        assert!(spared.met_by(&Pattern::whole("stripe.com").unwrap()).is_some());
        assert!(spared.met_by(&Pattern::whole("www.google.com").unwrap()).is_some());
        assert!(spared.met_by(&Pattern::file("www.google.com", "/ccm/collect").unwrap()).is_none());
    }

    #[test]
    fn suffixes_and_public_cdns_are_shared_but_a_tenant_is_not() {
        for host in ["github.io", "s3.amazonaws.com", "cdn.jsdelivr.net", "amazonaws.com", "co.uk"] {
            assert!(is_shared(host), "{host}");
        }
        assert!(!is_shared("one.github.io") && !is_shared("mine.s3.amazonaws.com") && !is_shared("t.test"));
    }
}
