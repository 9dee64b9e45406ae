//! The recognisable values of one visit, and which of them a piece of text holds.

use md5::Md5;
use rustc_hash::{FxHashMap, FxHashSet};
use sha1::Sha1;
use sha2::Digest;

use super::answer::RECEIPT_BYTES;
use super::cookie::CookieLine;
use super::exchange::{body_bytes, is_kept, is_public, parameters};
use super::layers::peeled;
use crate::parties::Site;
use crate::visit::{
    Alphabet, Kind, Request, Visit, cut, domain_of, domain_of_host, fingerprint, hex, host_of, without_query,
};

/// Runs of the page's text that are looked for, and how many of them make a copy of the page.
const TEXT_RUNS: usize = 24;
const TEXT_RUNS_OF_A_COPY: usize = 3;

/// Where an identifier is kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Keeper<'a> {
    /// The third party whose cookie or storage it is; `None` for the site's cookies and storage.
    pub party: Option<String>,
    /// The script that stored it without being called by another.
    pub writer: Option<&'a str>,
    /// Whether a script stored it, as against an answer's header.
    pub by_script: bool,
}

impl Keeper<'_> {
    pub fn is_foreign_to(&self, domain: &str) -> bool {
        self.party.as_ref().is_some_and(|party| party != domain)
    }
}

/// What a text gives away.
#[derive(Clone, Debug, Default)]
pub struct Found<'a> {
    pub identifiers: Vec<&'a Keeper<'a>>,
    pub names_site: bool,
    pub page_address: bool,
    pub title: bool,
    pub referrer: bool,
    /// The names of device values, such as `screen`.
    pub device: Vec<&'a str>,
    /// The APIs whose results it holds, plain or hashed.
    pub readings: Vec<&'a str>,
    pub page_text: bool,
    /// It has a value that could be an identifier or a hash.
    pub random: bool,
}

pub struct Markers<'a> {
    visit: &'a Visit,
    domain: String,
    /// The page's address from `//` to the end of the host.
    page: String,
    referrer: Option<String>,
    identifiers: FxHashMap<String, Keeper<'a>>,
    /// Results of fingerprinting calls in the forms they may be sent in, each with its API.
    readings: Vec<(String, &'a str)>,
    text: Vec<&'a str>,
}

impl<'a> Markers<'a> {
    pub fn of(visit: &'a Visit, site: &Site) -> Self {
        let title = visit.device.get("title").map_or("", String::as_str);
        let runs = visit.look.iter().flat_map(|look| &look.text).map(|run| cut(run.trim(), 40));
        let mut text: Vec<_> =
            runs.filter(|run| run.len() >= 12 && !title.contains(run)).take(TEXT_RUNS).collect();
        text.sort_unstable();
        text.dedup();
        let referrer = visit.device.get("referrer").and_then(|referrer| host_of(referrer));
        Self {
            visit,
            domain: site.domain.clone(),
            page: format!("//{}", visit.final_url.as_deref().and_then(host_of).unwrap_or_default()),
            referrer: referrer.filter(|host| domain_of_host(host) != site.domain),
            identifiers: identifiers(visit, site),
            readings: readings(visit),
            text,
        }
    }

    /// Searches for what every observer knows: identifiers and the page's address.
    pub fn find_in_address(&self, text: &str) -> Found<'_> {
        let mut found = Found { names_site: text.contains(&self.domain), ..Found::default() };
        for piece in identifier_pieces(text, self.visit.started) {
            found.random |= piece.len() >= 9;
            found
                .identifiers
                .extend(self.identifiers.get(piece).filter(|kept| !found.identifiers.contains(kept)));
        }
        found.page_address = found.names_site && text.contains(&self.page);
        found
    }

    /// Searches text that [`peeled`] gave for every marker.
    pub fn find(&self, text: &str) -> Found<'_> {
        let mut found = self.find_in_address(text);
        // Forms write a space as a plus.
        let text = &text.replace('+', " ");
        found.referrer = self.referrer.as_ref().is_some_and(|host| text.contains(host));
        for (name, value) in &self.visit.device {
            match name.as_str() {
                "referrer" => {}
                "title" => found.title = value.len() >= 6 && text.contains(value),
                "screen" | "viewport" => {
                    found.device.extend(holds_size(text, value).then_some(name.as_str()))
                }
                _ => found.device.extend((value.len() >= 3 && text.contains(value)).then_some(name.as_str())),
            }
        }
        found.readings =
            self.readings.iter().filter(|(form, _)| text.contains(form)).map(|&(_, api)| api).collect();
        found.page_text = self.text.iter().filter(|run| text.contains(**run)).count() >= TEXT_RUNS_OF_A_COPY;
        found
    }
}

/// The runs of letters and digits that are random enough to tell one browser from another.
pub fn identifier_pieces(text: &str, now: i64) -> impl Iterator<Item = &str> {
    Alphabet::ALPHANUMERIC.runs(text, 8).filter(move |piece| {
        if piece.len() > 200 {
            return false;
        }
        let count = |test: fn(&u8) -> bool| piece.bytes().filter(test).count();
        let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
        let varied = || {
            let mut seen = 0u128;
            piece.bytes().any(|byte| {
                seen |= 1 << byte;
                seen.count_ones() >= 4
            })
        };
        let switches =
            piece.as_bytes().windows(2).filter(|two| two[0].is_ascii_digit() != two[1].is_ascii_digit());
        let is_date = piece.len() == 8 && piece.starts_with("20");
        (digits > 0 || capitals > 0)
            && varied()
            && if digits == piece.len() {
                !is_time(piece, now) && !is_date
            } else {
                switches.take(2).count() == 2
                    || digits * 2 >= piece.len()
                    || (piece.len() >= 12 && capitals * 3 >= piece.len() && capitals < piece.len())
            }
    })
}

/// Whether a run of digits is a Unix time, in seconds or finer, within about two years of `now`.
pub fn is_time(digits: &str, now: i64) -> bool {
    let seconds = digits.get(..10).and_then(|seconds| seconds.parse::<i64>().ok());
    matches!(digits.len(), 10 | 13 | 16 | 19)
        && seconds.is_some_and(|seconds| seconds.abs_diff(now) < 70_000_000)
}

/// Whether both numbers of `1920x1080` stand in the text, together or apart.
fn holds_size(text: &str, size: &str) -> bool {
    let stands_alone = |number: &str| {
        let joins = |c: char| c.is_ascii_hexdigit() || c == '.' || c == '-';
        (text.match_indices(number))
            .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + number.len()..].starts_with(joins))
    };
    size.split_once('x').is_some_and(|(width, height)| stands_alone(width) && stands_alone(height))
}

/// MD5, SHA-1 and SHA-256, in hexadecimal.
pub fn hashes(value: &str) -> [String; 3] {
    [hex(&Md5::digest(value)), hex(&Sha1::digest(value)), fingerprint(value)]
}

/// A value in a cookie or in storage.
struct Stored<'a> {
    name: &'a str,
    value: &'a str,
    keeper: Keeper<'a>,
    /// Whether it is in the storage of a third party's frame, or may have been.
    is_framed: bool,
}

/// The first keeper of a value counts, so the scripts that wrote one come before the places that hold it.
fn stored<'a>(visit: &'a Visit, site: &Site) -> Vec<Stored<'a>> {
    let (held, mut written) = (held(visit, site), Vec::new());
    // A call does not tell whose frame it was made in. A value that the site holds too is the site's.
    let mut holders = FxHashMap::default();
    for one in &held {
        let holder = holders.entry(one.value).or_insert(one);
        if one.keeper.party.is_none() {
            *holder = one;
        }
    }
    for calls in &visit.calls {
        let writer = calls.stack.last().map(|script| without_query(script));
        for line in ["Document.cookie=", "CookieStore.set", "Storage.setItem"]
            .iter()
            .filter_map(|api| Some((*api, calls.apis.get(*api)?)))
            .flat_map(|(api, lines)| lines.iter().map(move |line| (api, line)))
        {
            let (name, value) = match line {
                ("Document.cookie=", line) => (CookieLine::parse(line).name, CookieLine::parse(line).value),
                (_, line) => line.split_once('=').unwrap_or_default(),
            };
            let holder = holders.get(value);
            let keeper =
                Keeper { party: holder.and_then(|one| one.keeper.party.clone()), writer, by_script: true };
            let is_framed = holder.map_or(line.0 == "Storage.setItem", |one| one.is_framed);
            written.push(Stored { name, value, keeper, is_framed });
        }
    }
    written.into_iter().chain(held).collect()
}

/// What answers have set, and what the jar and the stores held in the end.
fn held<'a>(visit: &'a Visit, site: &Site) -> Vec<Stored<'a>> {
    let held_by = |domain: Option<String>, name, value, is_item| {
        let party = domain.filter(|domain| *domain != site.domain);
        let is_framed = is_item && party.is_some();
        Stored { name, value, keeper: Keeper { party, writer: None, by_script: is_item }, is_framed }
    };
    let mut held = Vec::new();
    for request in &visit.requests {
        let lines = request.response.as_ref().and_then(|response| response.headers.get("set-cookie"));
        for cookie in lines.into_iter().flat_map(|lines| lines.lines()).map(CookieLine::parse) {
            held.push(held_by(domain_of(&request.url), cookie.name, cookie.value, false));
        }
    }
    for cookie in visit.cookies.iter().filter(|cookie| !cookie.value.is_empty()) {
        let domain = domain_of_host(cookie.domain.trim_start_matches('.')).to_owned();
        held.push(held_by(Some(domain), &cookie.name, &cookie.value, false));
    }
    for (store, entries) in &visit.storage {
        let framed = domain_of(store).filter(|_| store.contains('#'));
        held.extend(entries.iter().map(|(key, value)| held_by(framed.clone(), key, value, true)));
    }
    held
}

/// What the page's markup tells its frames in their addresses, such as the number of a video.
/// A frame that stores it has made no identifier.
fn given_to_frames(visit: &Visit) -> FxHashSet<&str> {
    let page = visit.final_url.as_deref().map(without_query);
    let is_embedded = |request: &&Request| {
        request.kind == Kind::Frame
            && request.redirected_from.is_none()
            && matches!(&request.initiators[..], [maker] if Some(without_query(maker)) == page)
    };
    visit
        .requests
        .iter()
        .filter(is_embedded)
        .flat_map(|frame| identifier_pieces(&frame.url, visit.started))
        .collect()
}

/// The parts of an address that its server says are not about one visitor. Any cache may hand a
/// widget's settings to everyone, so their key is the site's; a short number on a kept script is a version.
fn shared_values(request: &Request) -> Vec<&str> {
    const VERSION_DIGITS: usize = 8;
    match request.kind {
        _ if !is_kept(request) => Vec::new(),
        Kind::Fetch | Kind::Stylesheet if is_public(request) => vec![&request.url],
        Kind::Script => parameters(&request.url)
            .filter_map(|pair| pair.rsplit('=').next())
            .filter(|value| value.len() <= VERSION_DIGITS && value.bytes().all(|byte| byte.is_ascii_digit()))
            .collect(),
        _ => Vec::new(),
    }
}

fn identifiers<'a>(visit: &'a Visit, site: &Site) -> FxHashMap<String, Keeper<'a>> {
    let stored = stored(visit, site);
    // An account number or a version is the same for everyone, and shows in names and file paths.
    // A script of a few bytes is no file, but a report.
    let is_file = |request: &&Request| match request.kind {
        Kind::Script => body_bytes(request).is_none_or(|bytes| bytes > RECEIPT_BYTES),
        kind => kind == Kind::Page,
    };
    let files = visit.requests.iter().filter(is_file);
    let public = files.map(|request| without_query(&request.url)).chain(stored.iter().map(|one| one.name));
    let shared = visit.requests.iter().filter(|_| visit.observer.payloads).flat_map(shared_values);
    let public: FxHashSet<_> =
        public.chain(shared).flat_map(|text| identifier_pieces(text, visit.started)).collect();
    let mut seen = FxHashSet::default();
    let mut identifiers = FxHashMap::default();
    let given = given_to_frames(visit);
    for Stored { value, keeper, is_framed, .. } in
        stored.iter().filter(|one| seen.insert((one.value, one.is_framed)))
    {
        let text = peeled(value.as_bytes());
        let is_given = |piece: &str| *is_framed && given.contains(piece);
        let pieces = identifier_pieces(&text, visit.started)
            .filter(|piece| !public.contains(piece) && !is_given(piece));
        let mut forms: Vec<_> = pieces.map(str::to_owned).collect();
        if !forms.is_empty() && value.len() <= 100 {
            forms.extend(hashes(value));
            forms.push(value.replace('-', ""));
        }
        for form in forms {
            identifiers.entry(form).or_insert_with(|| keeper.clone());
        }
    }
    identifiers
}

fn readings(visit: &Visit) -> Vec<(String, &str)> {
    let mut readings = Vec::new();
    for (api, values) in visit.calls.iter().flat_map(|calls| &calls.apis) {
        let is_picture = api.ends_with(".toDataURL");
        if !is_picture && !api.ends_with(".getParameter") && api != "RTCIceCandidate.candidate" {
            continue;
        }
        for value in values.iter().filter(|value| value.len() >= 20) {
            // Every picture starts alike.
            let plain = if is_picture { value.get(80..140) } else { Some(cut(value, 60)) };
            let forms = hashes(value).into_iter().chain(plain.map(|plain| plain.replace('+', " ")));
            readings.extend(forms.map(|form| (form, api.as_str())));
        }
    }
    readings.sort_unstable();
    readings.dedup();
    readings.truncate(200);
    readings
}
