//! Addresses as they may be published.
//!
//! A crawl's URLs hold the operator's IP address and location. Every address that leaves `crawl.db`
//! goes through here, and keeps only the names of its parameters and the kinds of their values.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use regex::Regex;
use url::form_urlencoded;

use super::shape;
use crate::visit::{Alphabet, split_scheme, without_query};

const MAX_PARAMETERS: usize = 12;
const MAX_NAME: usize = 24;
/// A shorter value is a version or a date, and too short to tell browsers apart.
const SHORTEST_ID: usize = 8;

/// `https://t.example/e/*/hit?uid=<id>&page=<url>`
pub fn shown(url: &str) -> String {
    let (origin, path) = split_origin(without_query(url));
    let mut parameters = parameters(url).map(|(name, value)| match (is_name(&name), value.is_empty()) {
        (true, false) => [&name, "=<", kind_of(&value), ">"].concat(),
        (true, true) if url.contains(&format!("{name}=")) => format!("{name}="),
        // Without `=`, the name is the value.
        _ => format!("<{}>", kind_of(&name)),
    });
    let mut kept: Vec<_> = parameters.by_ref().take(MAX_PARAMETERS).collect();
    kept.extend(parameters.next().map(|_| "...".to_owned()));
    let mark = if kept.is_empty() { "" } else { "?" };
    format!("{}{}{mark}{}", shown_hosts(&origin), shape::masked(path), kept.join("&"))
}

/// A page's address, which is its name and so keeps its numbers.
pub fn shown_file(url: &str) -> String {
    let (origin, path) = split_origin(without_query(url));
    format!("{}{}", shown_hosts(&origin), file_path(path))
}

/// A script's address. It keeps its versions and its file's name, but no folder that could be an identifier.
pub(super) fn shown_script(url: &str) -> String {
    let (origin, path) = split_origin(without_query(url));
    format!("{}{}", shown_hosts(&origin), script_path(path))
}

pub(super) fn script_path(path: &str) -> String {
    let path = file_path(path);
    let Some((folders, file)) = path.rsplit_once('/') else { return path };
    let hide = |name| identifiers(name).next().map_or_else(|| name.to_owned(), |_| shape::masked(name));
    format!("{}/{file}", shape::segments(folders).map(hide).collect::<Vec<_>>().join("/"))
}

/// The runs of letters and digits in a name that could tell browsers apart.
pub(super) fn identifiers(name: &str) -> impl Iterator<Item = &str> {
    Alphabet::ALPHANUMERIC.runs(name, SHORTEST_ID).filter(|run| shape::holds_value(run))
}

/// A host, or text that names hosts. Services that measure networks spell the visitor's IP address
/// into a name, as in `192-0-2-1_s-probe.cdn.example`.
pub fn shown_hosts(text: &str) -> Cow<'_, str> {
    static SPELT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|[^0-9])[0-9]{1,3}([-_][0-9]{1,3}){3}([^0-9]|$)").expect("a valid expression")
    });
    if text.bytes().filter(u8::is_ascii_digit).count() < 4 {
        return text.into();
    }
    SPELT.replace_all(text, "$1*$3")
}

pub(super) fn file_path(path: &str) -> String {
    let segments = shape::segments(shape::before_values(path));
    let hide = |name| match shape::split_extension(name).0.parse::<Ipv4Addr>() {
        // Four small numbers are far more often a version.
        Ok(address) if address.octets()[0] >= 10 => "*",
        _ if shape::holds_email(name) => "*",
        _ => name,
    };
    segments.map(hide).collect::<Vec<_>>().join("/")
}

/// The decoded names and values of the query.
pub(super) fn parameters(url: &str) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let query = url.split_once('?').map_or("", |(_, query)| query);
    form_urlencoded::parse(query.split('#').next().unwrap_or(query).as_bytes())
}

/// Whether a parameter's name is a word and not itself a value.
pub fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.[]".contains(&byte))
        && !shape::holds_value(name)
}

/// The scheme, host and port without any password, and the path.
pub(super) fn split_origin(url: &str) -> (String, &str) {
    let (scheme, host, path) = pieces(url);
    (if scheme.is_empty() { host.to_owned() } else { [scheme, "://", host].concat() }, path)
}

pub(super) fn path_of(url: &str) -> &str {
    pieces(url).2
}

fn pieces(url: &str) -> (&str, &str, &str) {
    let (scheme, rest) = split_scheme(url);
    let (authority, path) = rest.split_at(memchr::memchr(b'/', rest.as_bytes()).unwrap_or(rest.len()));
    (scheme, &authority[memchr::memrchr(b'@', authority.as_bytes()).map_or(0, |at| at + 1)..], path)
}

/// The path of an address without a query, after its `:port` if it names one.
pub(super) fn port_and_path(url: &str) -> (String, &str) {
    let (_, host, path) = pieces(url);
    let port = host.rfind(':').map(|at| &host[at..]).filter(|port| port[1..].parse::<u16>().is_ok());
    (port.unwrap_or_default().to_owned(), path)
}

fn kind_of(value: &str) -> &'static str {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match value {
        _ if value.starts_with("http://") || value.starts_with("https://") => "url",
        _ if value.starts_with(['{', '[']) => "json",
        _ if value.parse::<IpAddr>().is_ok() => "ip",
        _ if value.split_once('x').is_some_and(|(a, b)| is_digits(a) && is_digits(b)) => "size",
        _ if is_digits(value) && value.starts_with(['1', '2']) && [10, 13].contains(&value.len()) => "time",
        _ if is_digits(&value.replacen(['-', '.'], "", 2)) && value.len() < 12 => "number",
        _ if value.len() >= 8 && !value.contains(' ') && shape::holds_value(value) => "id",
        _ => "text",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_and_kinds_are_shown() {
        assert_eq!(
            shown(
                "https://me:pw@t.test/e/9f8e7d6c5b/hit?uid=k3j9x0qa7z&ip=192.0.2.1&city=Xtown&sr=800x600\
                 &t=1774915200000&dl=https%3A%2F%2Fa.test%2F&lat=-40.71&e=&Xtown&a8f3k2j9=1"
            ),
            "https://t.test/e/*/hit?uid=<id>&ip=<ip>&city=<text>&sr=<size>&t=<time>&dl=<url>&lat=<number>\
             &e=&<text>&<id>"
        );
    }

    #[test]
    fn address_spelt_into_a_host_is_hidden() {
        assert_eq!(shown("https://192-0-2-1_s-7.t.test/a"), "https://*_s-7.t.test/a");
    }

    #[test]
    fn identifier_or_email_in_a_scripts_folder_is_hidden() {
        assert_eq!(
            shown_script("https://t.test/sdk@1.22.3/32u6hxdhol5myec4d02/jo@a.test/a3f9c2e1.js"),
            "https://t.test/sdk@1.22.3/*/*/a3f9c2e1.js"
        );
    }

    #[test]
    fn script_keeps_its_version_but_no_value() {
        assert_eq!(
            shown_file("https://t.test/1.2.3.4/a3f9c2e1.js;s=1?id=2"),
            "https://t.test/1.2.3.4/a3f9c2e1.js"
        );
        assert_eq!(shown_file("https://t.test/geo/192.0.2.1/a.js"), "https://t.test/geo/*/a.js");
    }
}
