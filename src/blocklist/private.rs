//! Values in a path that their spelling does not give away: the operator's town, and an identifier
//! that stands where a script's file name does.
//!
//! Spelling decides only what is published here, never whether something is a tracker.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{shape, shown};
use crate::detect::is_bare;
use crate::visit::{Alphabet, Kind, Request, Response, Visit, without_query};

/// A crawl is made from one place, so of the values that pages give one kind of place only the
/// commonest are believed. A page cannot have every word hidden by calling it a town.
const PLACES_OF_A_KIND: usize = 3;

const KINDS: &str = "city|town|locality|region|province|county|country|isp";
/// Rules out most texts many times faster than [`PLACE`] can.
static KIND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i-u){KINDS}")).expect("a valid expression"));
/// A kind of place, then its name: in a query, a path, JSON or a cookie, and perhaps percent-encoded.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let quote = r#"(?:\\?"|%22)?"#;
    Regex::new(&format!(
        r"(?-u)(?:^|[^A-Za-z]|%2[26C]|%3F|(?i:geo|user|client))(?i)({KINDS})(?:_?name)?{quote}(?:[:=/]|%3A|%3D) ?{quote}([a-z]+(?:(?:[ +_-]|%20)[a-z]+)*)"
    ))
    .expect("a valid expression")
});

/// What one visit shows to be values.
#[derive(Default)]
pub struct Clues {
    /// Each kind of place, and a name for it.
    places: BTreeSet<(String, String)>,
    identifiers: BTreeSet<String>,
}

impl Clues {
    pub fn of(visit: &Visit) -> Self {
        let written = visit.calls.iter().filter_map(|calls| calls.apis.get("Document.cookie=")).flatten();
        let stored: Vec<_> = (visit.cookies.iter().map(|cookie| &cookie.value))
            .chain(visit.storage.values().flat_map(BTreeMap::values))
            .collect();
        let sent = visit.requests.iter().flat_map(|request| [request.url.as_bytes(), &request.body]);
        let texts = sent.chain(stored.iter().copied().chain(written).map(String::as_bytes));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let places = texts
            .filter(|text| KIND.is_match(text))
            .flat_map(|text| PLACE.captures_iter(text))
            .map(|found| found.extract().1.map(|bytes| letters(&text(bytes))).into());
        let zone = visit.device.get("time zone").and_then(|zone| zone.rsplit_once('/'));
        let places = places.chain(zone.map(|(_, city)| ("zone".to_owned(), letters(city))));

        let scripts = visit.requests.iter().filter(|request| request.kind == Kind::Script);
        let identifiers = scripts.flat_map(|script| {
            // A release's hash is not kept in the browser, and names a file that can be cached.
            let is_value = |run: &&str| is_made_up(script) || stored.iter().any(|value| value.contains(run));
            let file = shown::path_of(without_query(&script.url)).rsplit('/').next();
            shown::identifiers(file.unwrap_or_default())
                .filter(is_value)
                .map(str::to_owned)
                .collect::<Vec<_>>()
        });
        Self {
            places: places.filter(|(_, name)| name.len() > 2).collect(),
            identifiers: identifiers.collect(),
        }
    }
}

/// The values that a crawl has given away. What one site reveals is hidden on all of them.
#[derive(Default)]
pub struct Private {
    /// On how many visits each kind of place had each name.
    named: BTreeMap<String, BTreeMap<String, usize>>,
    /// The commonest of each kind.
    places: BTreeMap<String, Vec<String>>,
    /// All of those.
    names: Vec<String>,
    identifiers: FxHashSet<String>,
}

impl Private {
    pub fn add(&mut self, Clues { places, identifiers }: Clues) {
        self.identifiers.extend(identifiers);
        for (kind, name) in places {
            let counts = self.named.entry(kind.clone()).or_default();
            *counts.entry(name.clone()).or_default() += 1;
            let commonest = self.places.entry(kind).or_default();
            commonest.extend((!commonest.contains(&name)).then_some(name));
            commonest.sort_by_key(|name| Reverse(counts[name]));
            commonest.truncate(PLACES_OF_A_KIND);
            self.names = self.places.values().flatten().cloned().collect();
        }
    }

    /// `url` with `*` for each such value in its path.
    pub fn hide<'a>(&self, url: &'a str, kind: Kind) -> Cow<'a, str> {
        let address = without_query(url);
        let path = shown::path_of(address);
        let hidden: SmallVec<_, 12> =
            shape::segments(path).map(|segment| self.segment(segment, kind)).collect();
        if hidden.iter().all(|segment| matches!(segment, Cow::Borrowed(_))) {
            return url.into();
        }
        format!("{}{}{}", &url[..address.len() - path.len()], hidden.join("/"), &url[address.len()..]).into()
    }

    /// A script's address as it may be published.
    pub fn script(&self, url: &str) -> String {
        shown::shown_script(&self.hide(url, Kind::Script))
    }

    /// Any other request's.
    pub fn request(&self, url: &str, kind: Kind) -> String {
        shown::shown(&self.hide(url, kind))
    }

    /// A request's, whichever of those it is.
    pub(super) fn address(&self, url: &str, kind: Kind) -> String {
        if kind == Kind::Script && !url.contains('?') { self.script(url) } else { self.request(url, kind) }
    }

    fn segment<'a>(&self, segment: &'a str, kind: Kind) -> Cow<'a, str> {
        let (stem, extension) = shape::split_extension(shape::before_values(segment));
        let is_place = |word: &str| self.names.iter().any(|name| name.eq_ignore_ascii_case(word));
        let mut words = Alphabet::ALPHANUMERIC.runs(stem, 1);
        let is_private = words.any(|word| is_place(word) || self.identifiers.contains(word))
            || (stem.contains([' ', '+', '_', '-', '%']) && self.names.iter().any(|name| name.bytes().eq(letters_of(stem))))
            // Programmers write `Scripts` too, but seldom in the address of a report.
            || (kind != Kind::Script && extension.is_empty() && is_proper_name(stem));
        if is_private { format!("*{}", &segment[stem.len()..]).into() } else { segment.into() }
    }
}

/// Whether the answer is a receipt, which the server would have given for any name.
fn is_made_up(script: &Request) -> bool {
    let is_receipt = |Response { status, headers, .. }: &Response| {
        let is_kept = headers
            .get("cache-control")
            .is_some_and(|how| how.contains("max-age") && !how.contains("max-age=0"));
        (200..300).contains(status)
            && !is_kept
            && !headers.contains_key("etag")
            && !headers.contains_key("last-modified")
    };
    is_bare(script) && script.response.as_ref().is_some_and(is_receipt)
}

/// `Oslo`, `New-York`.
fn is_proper_name(text: &str) -> bool {
    text.split(['-', '_', '+']).all(|word| {
        word.len() > 2
            && word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
    })
}

/// The same for `New%20York` and `new-york`.
fn letters(text: &str) -> String {
    letters_of(text).map(char::from).collect()
}

fn letters_of(text: &str) -> impl Iterator<Item = u8> {
    percent_decode_str(text).filter(u8::is_ascii_alphabetic).map(|byte| byte.to_ascii_lowercase())
}
