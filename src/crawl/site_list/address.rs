//! Tells a site's address from other text, and writes it in one way.
//!
//! The URL parser alone is too willing: to it `1.5` is an IP address, `rank` a host, and
//! `me@example.com` a login.

use std::fmt;
use std::net::Ipv4Addr;

use url::{Host, Position, Url};

const LIMIT_BYTES: usize = 8192;

/// Why a text is not a site. It displays as the end of a sentence about that text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoSite {
    Empty,
    UnknownScheme,
    Login,
    NotAnAddress,
    TooLong,
}

impl fmt::Display for NoSite {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Empty => "has nothing in the column of sites",
            Self::UnknownScheme => "has an unknown scheme (only http:// and https:// are crawled)",
            Self::Login => "is an e-mail address, or holds a login that reports would show",
            Self::NotAnAddress => "is not a domain or a web address",
            Self::TooLong => "is longer than an address may be (8,192 bytes)",
        })
    }
}

impl std::error::Error for NoSite {}

/// The [`crate::visit::Job::entry`] for what a person wrote: a full URL if it has a scheme, or else an
/// ASCII host with any port and path.
pub fn entry(text: &str) -> Result<String, NoSite> {
    let text = text.trim().trim_matches(['"', '\'', '<', '>', '“', '”']);
    match text {
        "" => return Err(NoSite::Empty),
        _ if text.len() > LIMIT_BYTES => return Err(NoSite::TooLong),
        _ if text.contains(|c: char| c.is_whitespace() || c.is_control()) => {
            return Err(NoSite::NotAnAddress);
        }
        _ => {}
    }
    match scheme(text) {
        Some(scheme) if ["http", "https"].contains(&&*scheme.to_lowercase()) => Ok(parse(text)?.into()),
        Some(_) => Err(NoSite::UnknownScheme),
        None => bare(text.trim_prefix("//")),
    }
}

/// What two entries share if they ask for the same page.
pub(super) fn identity(entry: &str) -> String {
    let rest = entry.trim_prefix("https://");
    rest.strip_suffix('/').filter(|host| !host.contains('/')).unwrap_or(rest).to_owned()
}

/// The word before the first colon, unless that colon starts a port.
fn scheme(text: &str) -> Option<&str> {
    let (word, rest) = text.split_once(':')?;
    let is_word = word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-'));
    (is_word && !rest.starts_with(|c: char| c.is_ascii_digit())).then_some(word)
}

fn parse(text: &str) -> Result<Url, NoSite> {
    let mut url = Url::parse(text).map_err(|_| NoSite::NotAnAddress)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(NoSite::Login);
    }
    if let Some(name) = url.domain().map(|name| name.trim_suffix('.').to_owned()) {
        let in_label = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        let is_label = |label: &str| (1..64).contains(&label.len()) && label.chars().all(in_label);
        // A scheme written twice leaves the second as the host.
        if name.len() > 253 || !name.split('.').all(is_label) || ["http", "https"].contains(&&*name) {
            return Err(NoSite::NotAnAddress);
        }
        url.set_host(Some(&name)).map_err(|_| NoSite::NotAnAddress)?;
    }
    Ok(url)
}

fn bare(text: &str) -> Result<String, NoSite> {
    let url = parse(&format!("https://{text}"))?;
    let is_site = match url.host() {
        Some(Host::Domain(name)) => {
            name == "localhost" || name.rsplit_once('.').is_some_and(|(_, last)| is_top_level(last))
        }
        Some(Host::Ipv4(_)) => {
            text.split([':', '/', '?', '#']).next().is_some_and(|host| host.parse::<Ipv4Addr>().is_ok())
        }
        Some(Host::Ipv6(_)) => true,
        None => false,
    };
    if !is_site || text.starts_with(['/', '\\']) {
        return Err(NoSite::NotAnAddress);
    }
    let (host, path) = (&url[Position::BeforeHost..Position::BeforePath], &url[Position::BeforePath..]);
    Ok(if path == "/" { host.to_owned() } else { format!("{host}{path}") })
}

/// Any word will do, as private networks have names that no public list knows.
fn is_top_level(label: &str) -> bool {
    label.starts_with("xn--") || label.len() > 1 && label.chars().all(|c| c.is_ascii_alphabetic())
}
