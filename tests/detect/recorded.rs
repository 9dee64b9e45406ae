//! Files as tracker-radar-collector writes them.

use assert_cmd::assert::Assert;
use serde_json::{Value, json};

use crate::run::Folder;
use crate::support::trackhound;

/// A visit to `site` whose page loads `scripts`.
pub fn record(site: &str, scripts: &[&str]) -> Value {
    let page = format!("https://{site}/");
    let load = |url: &&str| json!({ "url": url, "method": "GET", "type": "Script", "status": 200, "size": 30000, "initiators": [page] });
    let document =
        json!({ "url": page, "method": "GET", "type": "Document", "status": 200, "initiators": [] });
    let requests: Vec<_> = [document].into_iter().chain(scripts.iter().map(load)).collect();
    json!({
        "initialUrl": page, "finalUrl": page, "timeout": false,
        "testStarted": 1_774_987_505_000u64, "testFinished": 1_774_987_509_000u64,
        "data": { "requests": requests, "cookies": [], "apis": { "callStats": {}, "savedCalls": [] } },
    })
}

/// A visit with a library, and a tracker that reads the device, keeps an identifier and sends both.
pub fn tracked(site: &str) -> Value {
    let (script, id) = ("https://cdn.meter.test/m.js", format!("a81f3c9e07b2d465{}", site.len()));
    let mut record = record(site, &[script, "https://libs.test/slider.js"]);
    let hit = format!(
        "https://in.meter.test/p.gif?id={id}&u=https%3A%2F%2F{site}%2F&sr=1920x1080&l=en-US&t=1774987506000&v=2"
    );
    let headers = json!({ "Cache-Control": "no-store", "Set-Cookie": "m=9d2e7f1a6c3b5048; Max-Age=31536000; SameSite=None" });
    let pixel = json!({ "url": hit, "method": "GET", "type": "Image", "status": 200, "size": 350, "responseHeaders": headers, "initiators": [script] });
    record["data"]["requests"].as_array_mut().unwrap().push(pixel);
    let apis = [
        "Document.cookie getter",
        "Document.cookie setter",
        "Screen.prototype.width",
        "Screen.prototype.height",
        "Screen.prototype.colorDepth",
        "Navigator.prototype.userAgent",
        "Navigator.prototype.language",
        "window.localStorage",
    ];
    record["data"]["apis"] = json!({
        "callStats": { script: apis.iter().map(|&api| (api, 1)).collect::<Value>() },
        "savedCalls": [{ "source": script, "description": "Document.cookie setter", "arguments": [format!("_m={id}; max-age=31536000")] }],
    });
    record
}

/// A folder with a file for each record.
pub fn files(name: &str, records: impl IntoIterator<Item = Value>) -> Folder {
    let folder = Folder::new(&format!("{name}-files"));
    for (number, record) in records.into_iter().enumerate() {
        folder.write(&format!("{number}.json"), record.to_string());
    }
    folder
}

pub fn run(args: &[&str]) -> Assert {
    trackhound().args(args).assert()
}

/// The output folder of `import` and `classify`.
pub fn classified(name: &str, records: impl IntoIterator<Item = Value>) -> Folder {
    let out = Folder::new(name);
    run(&["import", files(name, records).path(), "--out", out.path()]).success();
    run(&["classify", out.path()]).success();
    out
}

/// Twelve sites with the same tracker and library.
pub fn tracked_sites() -> impl Iterator<Item = Value> {
    (0..12).map(|number| tracked(&format!("site{number}.test")))
}

/// One cell of the first row whose `key` column starts with `value`.
pub fn cell(folder: &Folder, file: &str, (key, value): (&str, &str), column: &str) -> String {
    folder.row(file, key, value)[column].clone()
}
