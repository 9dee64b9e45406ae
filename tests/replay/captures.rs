//! Captures written inside a test, and the commands that read them.

use std::io::Write;

use assert_cmd::assert::Assert;
use serde_json::{Value, json};
use trackhound::store::Store;
use trackhound::visit::{Pass, Request, Visit};

use crate::run::Folder;
use crate::support::trackhound;

pub const HTML: &str = "text/html";
pub const SCRIPT: &str = "text/javascript";

/// Keeps an identifier, and has it with the page's address in `report`.
pub const GATHER: &str = "const id = crypto.randomUUID().replaceAll('-', ''); \
    document.cookie = `uid=${id}; max-age=31536000`; const report = `u=${id}&p=${encodeURIComponent(location)}`;";

pub fn pairs(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

/// A HAR entry for a `GET` that was answered with `text`.
pub fn entry(url: &str, media_type: &str, text: &str) -> Value {
    json!({
        "startedDateTime": "2024-04-14T11:52:56.386+02:00",
        "request": { "method": "GET", "url": url, "headers": [] },
        "response": {
            "status": 200, "headers": [], "bodySize": text.len(), "headersSize": 200,
            "content": { "size": text.len(), "mimeType": media_type, "text": text },
        },
    })
}

pub fn page(url: &str, body: &str) -> Value {
    entry(url, HTML, &format!("<!doctype html><title>A small shop</title><h1>Welcome</h1>{body}"))
}

/// An entry with some of its fields replaced, each named by its path: `request/method`.
pub fn with<const N: usize>(mut entry: Value, fields: [(&str, Value); N]) -> Value {
    for (path, value) in fields {
        *path.split('/').fold(&mut entry, |parent, name| &mut parent[name]) = value;
    }
    entry
}

pub fn redirect(from: &str, to: &str) -> Value {
    with(entry(from, "", ""), [("response/status", 302.into()), ("response/redirectURL", to.into())])
}

pub fn har(entries: impl IntoIterator<Item = Value>) -> String {
    json!({ "log": { "version": "1.2", "entries": Vec::from_iter(entries) } }).to_string()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn run(args: &[&str]) -> Assert {
    trackhound().args(args).assert()
}

/// The first visits in a folder, by entry.
pub fn visits(out: &Folder) -> Vec<Visit> {
    let mut visits = Vec::new();
    let keep = |visit: &Visit| {
        visits.push(visit.clone());
        Ok(())
    };
    Store::open(&out.0).unwrap().for_each(&Pass::Open, keep).unwrap();
    visits
}

/// The first request whose address has `part` in it.
pub fn request<'a>(visit: &'a Visit, part: &str) -> &'a Request {
    let found = visit.requests.iter().find(|request| request.url.contains(part));
    let all = || Vec::from_iter(visit.requests.iter().map(|request| &request.url));
    found.unwrap_or_else(|| panic!("no {part} among {:#?}; {}", all(), visit.reason))
}
