//! Finds the recorded answer to a request whose address may differ from the recorded one.
//!
//! Pages put times and random numbers into addresses, so few beacons are ever asked for twice. But
//! `tag.js?id=A` is no stand-in for `tag.js?id=B`: beyond the file that the page itself came from, only
//! values that look made up on the spot may differ.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use url::{Position, Url};

use super::capture::Span;
use crate::visit::shape;

/// A body this short is an acknowledgement, whatever it was for.
const RECEIPT_BYTES: usize = 100;
/// How many recorded addresses of one path are compared with a request, so that a path which every
/// site of a large capture asks for stays quick.
const MOST_COMPARED: usize = 200;

/// A recorded answer.
pub struct Listed {
    pub url: Url,
    /// `None` if it answers any.
    pub method: Option<String>,
    pub status: u16,
    pub bytes: usize,
    pub is_html: bool,
    /// The number of its file.
    pub source: u32,
    pub span: Span,
    /// The record that has the body, if this is a revisit.
    pub payload: Option<Span>,
}

/// What one visit has been served.
#[derive(Default)]
pub struct History {
    /// The file that the page came from.
    pub home: Option<u32>,
    pub served: FxHashSet<Span>,
}

#[derive(Default)]
pub struct Index {
    all: Vec<Listed>,
    /// By the address without its scheme.
    exact: FxHashMap<String, Vec<usize>>,
    /// By [`family`], in the order of their files.
    families: FxHashMap<String, Vec<usize>>,
}

fn exact(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterQuery]
}

/// The host and path, with a star for each number that is long enough to be a time or a random one.
fn family(url: &Url) -> Cow<'_, str> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]{8,}").expect("a valid pattern"));
    NUMBER.replace_all(shape::before_values(&url[Position::BeforeHost..Position::AfterPath]), "*")
}

/// The parameters of the query and of the path, as they are spelt.
fn parameters(url: &Url) -> FxHashSet<&str> {
    let values = &url[Position::BeforePath..Position::AfterQuery][shape::before_values(url.path()).len()..];
    values.split(['?', '&', ';']).filter(|parameter| !parameter.is_empty()).collect()
}

/// Whether a parameter could be a time, a random number or a generated callback's name.
fn is_volatile(parameter: &str) -> bool {
    let (name, value) = parameter.split_once('=').unwrap_or(("", parameter));
    let is_plain = |byte: u8| byte.is_ascii_digit() || byte.is_ascii_lowercase() || b"._-".contains(&byte);
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    name != "id" && value.len() >= 5 && (digits >= 10 || (digits > 0 && value.bytes().all(is_plain)))
}

impl Index {
    pub fn add(&mut self, listed: Listed) {
        self.exact.entry(exact(&listed.url).into()).or_default().push(self.all.len());
        let family = self.families.entry(family(&listed.url).into()).or_default();
        family.insert(family.partition_point(|&at| self.all[at].source <= listed.source), self.all.len());
        self.all.push(listed);
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The best answer. A document is held to a closer match, lest one page stand in for another.
    pub fn find(&self, method: &str, url: &Url, is_page: bool, history: &History) -> Option<&Listed> {
        let asked = parameters(url);
        let names: FxHashSet<_> = asked.iter().map(|parameter| parameter.split('=').next()).collect();
        let family = self.families.get(&*family(url))?;
        let at_home = family.partition_point(|&at| Some(self.all[at].source) < history.home);
        let near = family[at_home..].iter().chain(&family[..at_home]).take(MOST_COMPARED);
        let rank = |&at: &usize| {
            let listed = &self.all[at];
            let is_home = history.home == Some(listed.source);
            let recorded = parameters(&listed.url);
            let is_same_path = shape::before_values(listed.url.path()) == shape::before_values(url.path());
            let is_close = is_same_path && asked.symmetric_difference(&recorded).all(|one| is_volatile(one));
            let is_receipt = listed.bytes <= RECEIPT_BYTES && listed.status < 300;
            let shared_names = recorded.iter().filter(|one| names.contains(&one.split('=').next())).count();
            // The front page does not answer `/?part=menu`, or it would load itself for ever.
            let is_alike = !listed.is_html || shared_names * 2 >= asked.len().max(recorded.len());
            let fits = listed.method.as_ref().is_none_or(|recorded| recorded == method)
                && (is_close || (!is_page && is_alike && (is_home || is_receipt)));
            // An address that was asked for twice gets its answers in turn, and then the last for good.
            let turn = if history.served.contains(&listed.span) { Err(at) } else { Ok(Reverse(at)) };
            let likeness = (is_same_path, asked.intersection(&recorded).count(), shared_names);
            let is_exact = exact(&listed.url) == exact(url);
            let is_same_scheme = listed.url.scheme() == url.scheme();
            let has_content = listed.bytes > 0 || (300..400).contains(&listed.status);
            let quality = (is_same_scheme, listed.status < 400, has_content, turn.is_ok(), turn);
            fits.then_some(((is_exact, is_home, is_close, likeness, quality), at))
        };
        let same = self.exact.get(exact(url)).into_iter().flatten();
        let found = same.filter_map(&rank).max().or_else(|| near.filter_map(&rank).max());
        found.map(|(_, at)| &self.all[at])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The recorded address that answers `asked`, for a page from the first of two files.
    fn found(asked: &str, is_page: bool) -> Option<String> {
        let mut index = Index::default();
        let own = "t.test/w.js?part=a&_=1700000000 t.test/w.js?part=b&_=1700000001 t.test/17000000001/p.js \
                   t.test/ad;sz=1;ord=12345 s.test/?page=home";
        for (source, urls) in [(1, own), (2, "t.test/tag.js?id=TAG-22 t.test/lib.js?v=2&r=0.123456")] {
            for url in urls.split(' ').map(|url| Url::parse(&format!("https://{url}")).unwrap()) {
                let is_html = url.path() == "/";
                index.add(Listed {
                    is_html,
                    url,
                    method: None,
                    status: 200,
                    bytes: 999,
                    source,
                    span: (0, 0),
                    payload: None,
                });
            }
        }
        let history = History { home: Some(1), ..History::default() };
        let listed = index.find("GET", &Url::parse(asked).unwrap(), is_page, &history)?;
        Some(exact(&listed.url).into())
    }

    #[test]
    fn cache_busters_are_seen_through_and_other_files_are_not_served() {
        for (asked, is_page, recorded) in [
            ("https://t.test/w.js?_=1800000000&part=b", false, Some("t.test/w.js?part=b&_=1700000001")),
            ("http://t.test/w.js?part=a", false, Some("t.test/w.js?part=a&_=1700000000")),
            ("https://t.test/18000000009/p.js", false, Some("t.test/17000000001/p.js")),
            ("https://t.test/ad;sz=1;ord=98765", false, Some("t.test/ad;sz=1;ord=12345")),
            ("https://t.test/lib.js?v=2&r=0.999999", false, Some("t.test/lib.js?v=2&r=0.123456")),
            ("https://t.test/lib.js?v=3&r=0.999999", false, None),
            ("https://t.test/tag.js?id=TAG-11", false, None),
            ("https://u.test/w.js?part=a", false, None),
            ("https://s.test/?page=about", true, None),
            ("https://s.test/?part=menu", false, None),
            ("https://s.test/?page=home&t=1800000000", true, Some("s.test/?page=home")),
        ] {
            assert_eq!(found(asked, is_page).as_deref(), recorded, "{asked}");
        }
    }
}
