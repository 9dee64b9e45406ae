//! One entry of a HAR file as a request, whichever tool wrote it.

use jiff::Timestamp;
use serde::Deserialize;

use crate::archive::har::{Answered, Asked, Entry};
use crate::import::requests::{address, distinct_scripts, telling_headers};
use crate::visit::{Kind, Request, Response, shape, without_query};

/// A request, with what is needed of its entry only while the file is read.
pub struct Exchange {
    pub request: Request,
    pub page: String,
    pub started: Option<Timestamp>,
    /// Whether the browser said what the request is for. If not, its kind is inferred.
    pub is_kind_stated: bool,
    /// Whether it is for a top-level document, if that can be told.
    pub is_top: Option<bool>,
    pub referrer: String,
    pub cookies: Vec<(String, String)>,
    /// The credentials in its headers.
    pub tokens: Vec<String>,
}

impl Exchange {
    /// `None` for a preflight, and for what does not go to the web.
    pub fn of(entry: Entry) -> Option<Self> {
        let (asked, answered) = (&entry.request.0, &entry.response.0);
        let url = address(&asked.url.0).filter(|_| asked.method.0 != "OPTIONS")?;
        let destination = asked.headers.get("sec-fetch-dest");
        let stated =
            [&entry.resource_type.0, &entry.request_type.0, destination].into_iter().find_map(named_kind);
        let kind = match stated {
            _ if url.starts_with("ws") || answered.status.0 == 101 => Kind::WebSocket,
            Some(kind) => kind,
            None => inferred_kind(asked, answered),
        };
        let values = |wanted: fn(&str) -> bool| {
            asked
                .headers
                .iter()
                .filter(move |(name, _)| wanted(&name.to_ascii_lowercase()))
                .map(|(_, value)| value)
        };
        let sent = values(|name| name == "cookie").flat_map(|line| line.split(';'));
        let sent = sent.filter_map(|pair| pair.trim().split_once('=')).chain(asked.cookies.iter());
        let credentials = values(|name| {
            ["auth", "token", "key"].iter().any(|word| name.contains(word)) && !name.starts_with(':')
        });
        // A proxy's log names no pages, and over plain HTTP no destinations. Only frames have referrers.
        let is_typed = entry.pageref.0.is_empty()
            && asked.headers.get("accept").starts_with("text/html,application/xhtml")
            && asked.headers.get("referer").is_empty();
        Some(Self {
            started: entry.started_date_time.0.parse().ok(),
            is_kind_stated: stated.is_some(),
            is_top: if destination.is_empty() {
                is_typed.then_some(true)
            } else {
                Some(destination == "document")
            },
            referrer: asked.headers.get("referer").into(),
            cookies: sent.map(|(name, value)| (name.into(), value.into())).collect(),
            tokens: credentials.filter_map(|value| value.split(' ').next_back()).map(Into::into).collect(),
            request: Request {
                url,
                kind,
                method: if asked.method.0.is_empty() { "GET" } else { &asked.method.0 }.to_ascii_uppercase(),
                initiators: initiators(&entry),
                response: response(answered),
                failure: answered.error.0.clone().filter(|error| !error.is_empty()),
                ..Request::default()
            },
            page: entry.pageref.0,
        })
    }
}

/// From a DevTools resource type in any letter case, or a `Sec-Fetch-Dest`.
fn named_kind(name: &str) -> Option<Kind> {
    Some(match name.to_ascii_lowercase().as_str() {
        "document" | "iframe" | "frame" | "fencedframe" => Kind::Frame,
        "script" | "worker" | "sharedworker" | "serviceworker" => Kind::Script,
        "stylesheet" | "style" => Kind::Stylesheet,
        "image" => Kind::Image,
        "font" => Kind::Font,
        "media" | "audio" | "video" | "track" | "texttrack" => Kind::Media,
        "xhr" | "fetch" | "eventsource" | "empty" => Kind::Fetch,
        "ping" => Kind::Ping,
        "websocket" => Kind::WebSocket,
        "manifest" | "report" | "cspviolationreport" => Kind::Other,
        _ => return None,
    })
}

/// By what the browser would accept, then by what it got, and last by the file's name.
fn inferred_kind(asked: &Asked, answered: &Answered) -> Kind {
    let accept = asked.headers.get("accept");
    let is_call =
        !matches!(asked.method.0.as_str(), "GET" | "") || !asked.headers.get("x-requested-with").is_empty();
    let media_type = format!("{} {}", answered.content.0.mime_type.0, answered.headers.get("content-type"));
    let got = |words: &str| words.split(' ').any(|word| media_type.contains(word));
    let (_, extension) =
        shape::split_extension(without_query(&asked.url.0).rsplit('/').next().unwrap_or_default());
    match extension {
        _ if accept.starts_with("image/") => Kind::Image,
        _ if accept.starts_with("text/css") => Kind::Stylesheet,
        _ if accept.starts_with("text/html,application/xhtml") => Kind::Frame,
        _ if is_call => Kind::Fetch,
        _ if got("javascript ecmascript") => Kind::Script,
        _ if got("image/") => Kind::Image,
        _ if got("css") => Kind::Stylesheet,
        _ if got("font") => Kind::Font,
        _ if got("audio/ video/") => Kind::Media,
        _ if got("html") && accept != "*/*" => Kind::Frame,
        ".js" | ".mjs" => Kind::Script,
        ".css" => Kind::Stylesheet,
        ".woff" | ".woff2" | ".ttf" | ".otf" | ".eot" => Kind::Font,
        _ if got("json xml text/") || !asked.headers.get("origin").is_empty() => Kind::Fetch,
        _ => Kind::Other,
    }
}

fn response(answered: &Answered) -> Option<Response> {
    let content = &answered.content.0;
    let status = match answered.status.0 {
        // Firefox gives no status for what came from its cache.
        0 if content.size.0.is_some_and(|size| size > 0) => 200,
        0 => return None,
        status => status,
    };
    let mut headers = telling_headers(answered.headers.iter());
    let mut fill = |name: &str, value: String| {
        if !value.is_empty() && !headers.contains_key(name) {
            headers.extend([(name, &*value)]);
        }
    };
    fill("location", answered.redirect_url.0.clone());
    fill("content-type", content.mime_type.0.clone());
    // Most headers are gone, so the body's size can no longer be told from that on the wire.
    let sizes = [answered.body_size.0, content.size.0].into_iter().flatten().filter(|&size| size > 0);
    let is_empty = content.size.0 == Some(0) && answered.body_size.0 == Some(0) && status != 304;
    let body = sizes.min().or(is_empty.then_some(0));
    fill("content-length", body.map(|size| size.to_string()).unwrap_or_default());
    let listed = answered.headers.iter().map(|(name, value)| (name.len() + value.len() + 4) as u64).sum();
    let summed = body.map(|body| body.saturating_add(answered.headers_size.0.unwrap_or(listed)));
    Some(Response {
        status,
        headers,
        size: answered.transfer_size.0.filter(|&size| size > 0).or(summed),
        hash: None,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Initiator {
    url: String,
    stack: Option<Stack>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stack {
    call_frames: Vec<Initiator>,
    parent: Option<Box<Stack>>,
}

/// Distinct scripts, innermost first, or else the document or style sheet that names the request.
fn initiators(entry: &Entry) -> Vec<String> {
    let plain = entry.initiator.as_ref().map_or("", |initiator| initiator.get());
    let object =
        [&entry.initiator_detail.0, plain].into_iter().find_map(|json| serde_json::from_str(json).ok());
    let named = || Initiator { url: serde_json::from_str(plain).unwrap_or_default(), stack: None };
    let Initiator { url, stack } = object.unwrap_or_else(named);
    let stacks = std::iter::successors(stack.as_ref(), |stack| stack.parent.as_deref());
    let frames = stacks.flat_map(|stack| &stack.call_frames).map(|frame| frame.url.as_str());
    distinct_scripts(frames.chain(stack.is_none().then_some(url.as_str())))
}
