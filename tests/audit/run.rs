//! Runs `audit`, and the trackers that its tests share.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Pages, Web};

/// Keeps an identifier for a year, and sends it with the page's address.
pub fn tracker(receiver: &str) -> String {
    format!(
        "{{ const id = /uid=(\\w+)/.exec(document.cookie)?.[1] ?? crypto.randomUUID().replaceAll('-', '');
        document.cookie = `uid=${{id}}; max-age=31536000`;
        navigator.sendBeacon(`https://{receiver}/hit?u=${{id}}&p=${{encodeURIComponent(location.href)}}&r=${{document.referrer}}`) }}"
    )
}

pub fn script(url: &str) -> String {
    format!("<script src=\"{url}\"></script>")
}

/// A web whose `site.test` has this body, and whose `stats.test/t.js` is a tracker.
pub fn site(body: &str, pages: Pages) -> Web {
    let page = format!("<!doctype html><title>A small shop</title><h1>Welcome</h1>{body}");
    Web::serve(pages.page("https://site.test/", page).file("https://stats.test/t.js", tracker("stats.test")))
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn audit(web: &Web, options: &[&str]) -> Run {
    audit_at("https://site.test/", web, options)
}

fn audit_at(entry: &str, web: &Web, options: &[&str]) -> Run {
    let output = web.trackhound([&["audit", entry], options].concat()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn json(web: &Web, options: &[&str]) -> Value {
    json_at("https://site.test/", web, options)
}

pub fn json_at(entry: &str, web: &Web, options: &[&str]) -> Value {
    let run = audit_at(entry, web, &[&["--format", "json"], options].concat());
    assert_eq!(run.status, 0, "{}", run.stderr);
    serde_json::from_str(&run.stdout).unwrap()
}

/// The item of a list whose `key` is `value`.
pub fn item<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|item| item[key] == value);
    found.unwrap_or_else(|| panic!("no {key} is {value} in {list:#}"))
}

/// The domains of one kind of finding, in order and with spaces between.
pub fn found(audit: &Value, kind: &str) -> String {
    let findings = audit["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == kind);
    let domains: BTreeSet<_> = findings.map(|finding| finding["domain"].as_str().unwrap()).collect();
    Vec::from_iter(domains).join(" ")
}

pub fn file(contents: impl AsRef<[u8]>) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.txt");
    std::fs::write(&path, contents).unwrap();
    (folder, path.display().to_string())
}
