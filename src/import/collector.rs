//! The JSON files of DuckDuckGo's tracker-radar-collector, one for each site.
//!
//! The collector credits a call to the top of its stack alone, and keeps no request bodies or
//! cookie values. The visit's [`Observer`] says so.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::requests::{is_web, outcome};
use crate::visit::{Calls, Cookie, Job, Kind, Observer, Request, Response, Visit, without_fragment};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    initial_url: String,
    final_url: String,
    #[serde(default)]
    timeout: bool,
    #[serde(default)]
    test_started: i64,
    #[serde(default)]
    test_finished: i64,
    data: Data,
}

/// A collector that was switched off is absent, and one that failed is null.
#[derive(Deserialize)]
struct Data {
    requests: Option<Vec<FileRequest>>,
    cookies: Option<Vec<FileCookie>>,
    apis: Option<Apis>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FileRequest {
    url: String,
    method: Option<String>,
    r#type: String,
    status: Option<u16>,
    size: Option<f64>,
    response_headers: Option<BTreeMap<String, String>>,
    response_body_hash: Option<String>,
    failure_reason: Option<String>,
    redirected_from: Option<String>,
    initiators: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FileCookie {
    name: String,
    domain: String,
    /// Milliseconds since the Unix epoch.
    expires: Option<f64>,
    same_site: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Apis {
    call_stats: BTreeMap<String, BTreeMap<String, u64>>,
    saved_calls: Vec<SavedCall>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SavedCall {
    source: String,
    description: String,
    arguments: Vec<Value>,
}

pub fn visit(json: &str) -> Result<Visit> {
    let file: File =
        serde_json::from_str(json).context("it is no whole HAR file or file of tracker-radar-collector")?;
    ensure!(is_web(&file.initial_url), "its initialUrl is no web address");
    let recorded = file.data.requests.context("it holds no requests; run the `requests` collector")?;
    let mut requests: Vec<_> = (recorded.into_iter())
        .filter(|recorded| is_web(&recorded.url) && recorded.r#type != "Preflight")
        .map(request)
        .collect();
    let final_url = is_web(&file.final_url).then(|| address(file.final_url));
    let page = mark_pages(&mut requests, final_url.as_deref());
    let (status, reason) = outcome(page.map(|at| &requests[at]), final_url.is_some(), file.timeout);
    Ok(Visit {
        job: Job { entry: file.initial_url.clone(), ..Job::default() },
        status,
        reason,
        first_url: file.initial_url,
        final_url,
        started: file.test_started / 1000,
        duration_ms: file.test_finished.saturating_sub(file.test_started).try_into().unwrap_or(0),
        observer: Observer { tool: Observer::COLLECTOR.into(), ..Observer::default() },
        calls: calls(file.data.apis.unwrap_or_default()),
        requests,
        cookies: file.data.cookies.into_iter().flatten().map(cookie).collect(),
        ..Visit::default()
    })
}

fn address(mut url: String) -> String {
    url.truncate(without_fragment(&url).len());
    url
}

fn request(recorded: FileRequest) -> Request {
    let kind = Kind::from_devtools(&recorded.r#type);
    let headers = recorded.response_headers.into_iter().flatten();
    Request {
        url: address(recorded.url),
        kind,
        method: recorded.method.unwrap_or_else(|| "GET".into()),
        initiators: recorded.initiators.into_iter().map(address).collect(),
        redirected_from: recorded.redirected_from.map(address),
        response: recorded.status.map(|status| Response {
            status,
            headers: headers.map(|(name, value)| (name.to_ascii_lowercase(), value)).collect(),
            size: recorded.size.map(|size| size as u64),
            hash: recorded.response_body_hash.filter(|_| kind == Kind::Script),
        }),
        failure: recorded.failure_reason,
        ..Request::default()
    }
}

fn cookie(recorded: FileCookie) -> Cookie {
    Cookie {
        name: recorded.name,
        domain: recorded.domain,
        expires: recorded.expires.filter(|&ms| ms > 0.0).map(|ms| (ms / 1000.0) as i64),
        same_site: recorded.same_site.unwrap_or_default(),
        ..Cookie::default()
    }
}

/// Tells the page's documents from its frames, which the collector does not, and returns the last.
///
/// They are the first document, the one at the final address, and their redirects either way.
fn mark_pages(requests: &mut [Request], final_url: Option<&str>) -> Option<usize> {
    let documents: Vec<_> = (0..requests.len()).filter(|&at| requests[at].kind == Kind::Frame).collect();
    let mut pages = vec![*documents.first()?];
    for &at in &documents[1..] {
        let previous = &requests[pages[pages.len() - 1]].url;
        let Request { url, redirected_from, .. } = &requests[at];
        if redirected_from.as_ref() == Some(previous) || Some(url.as_str()) == final_url {
            pages.push(at);
        }
    }
    let last = pages[pages.len() - 1];
    let mut source = requests[last].redirected_from.as_ref();
    for &at in documents.iter().rev().filter(|&&at| at < last) {
        if source == Some(&requests[at].url) {
            source = requests[at].redirected_from.as_ref();
            pages.push(at);
        }
    }
    pages.into_iter().for_each(|at| requests[at].kind = Kind::Page);
    Some(last)
}

fn calls(apis: Apis) -> Vec<Calls> {
    let mut scripts = BTreeMap::<String, BTreeMap<String, Vec<String>>>::new();
    for (script, counts) in apis.call_stats {
        let names = counts.keys().map(|name| (api_name(name), Vec::new()));
        scripts.entry(address(script)).or_default().extend(names);
    }
    for call in apis.saved_calls {
        if let Some(Value::String(value)) = call.arguments.into_iter().next() {
            let apis = scripts.entry(address(call.source)).or_default();
            apis.entry(api_name(&call.description)).or_default().push(value);
        }
    }
    for values in scripts.values_mut().flat_map(BTreeMap::values_mut) {
        values.sort();
        values.dedup();
    }
    let named = scripts.into_iter().filter(|(script, _)| is_web(script));
    named.map(|(script, apis)| Calls { stack: vec![script], apis }).collect()
}

/// The name that our own crawler gives the same API.
fn api_name(description: &str) -> String {
    const SPELLINGS: [(&str, &str); 7] = [
        (".prototype.", "."),
        (" getter", ""),
        (" setter", "="),
        ("window.", "Window."),
        ("Intl.", ""),
        ("document.fonts.", "FontFaceSet."),
        ("speechSynthesis.__proto__.", "SpeechSynthesis."),
    ];
    let name = description.split('(').next().unwrap_or(description);
    SPELLINGS.iter().fold(name.to_owned(), |name, (theirs, ours)| name.replace(theirs, ours))
}

#[cfg(test)]
mod tests {
    use super::api_name;

    #[test]
    fn apis_get_the_names_that_our_crawler_uses() {
        for (theirs, ours) in [
            ("Navigator.prototype.userAgent", "Navigator.userAgent"),
            ("Document.cookie getter", "Document.cookie"),
            ("Document.cookie setter", "Document.cookie="),
            ("window.matchMedia(\"prefers-color-scheme\")", "Window.matchMedia"),
            ("RTCPeerConnection.prototype.constructor", "RTCPeerConnection.constructor"),
            ("Intl.DateTimeFormat.prototype.resolvedOptions", "DateTimeFormat.resolvedOptions"),
            ("document.fonts.check", "FontFaceSet.check"),
            ("speechSynthesis.__proto__.getVoices", "SpeechSynthesis.getVoices"),
            ("URL.createObjectURL", "URL.createObjectURL"),
        ] {
            assert_eq!(api_name(theirs), ours);
        }
    }
}
