//! A web stored as `DIR/<host>/<path>`, with dynamic answers in `DIR/routes.json`.
//!
//! Files are served as a static host would: pages revalidated, the rest cached and open to any
//! origin. `routes.json` is a list of [`Route`]s; the first that matches wins over any file.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use walkdir::WalkDir;

use super::answers::{GIF, allow_any_origin, content_type};

/// One dynamic answer. It permits the origin that asked, with credentials.
///
/// In header values and in `text` and `json`, `{id}` is the visitor's identifier, `{random}` is new
/// in each response, and `{query:NAME}` is that parameter of the request.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Route {
    /// Host and path, such as `stats.test/collect`. A final `*` matches any rest.
    url: String,
    /// 200 if there is a body, and otherwise 204.
    status: Option<u16>,
    headers: BTreeMap<String, String>,
    /// The cookie that keeps `{id}` for a year. Without one, each request gets a new identifier.
    cookie: Option<String>,
    body: Option<Content>,
    /// What a WebSocket at this address says first.
    greeting: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Pixel,
    Text(String),
    Json(serde_json::Value),
    /// Host and path of a file in the folder.
    File(String),
}

struct Folder {
    routes: Vec<Route>,
    files: HashMap<String, Bytes>,
}

/// Reads the web in `dir` into memory.
pub fn folder(dir: &Path) -> Result<Router> {
    let mut files = HashMap::new();
    for entry in WalkDir::new(dir).follow_links(true) {
        let entry = entry.with_context(|| format!("cannot read the web in {}", dir.display()))?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(dir)?.to_string_lossy().replace('\\', "/");
            files.insert(name, Bytes::from(fs::read(entry.path())?));
        }
    }
    let routes = match files.get("routes.json") {
        Some(json) => serde_json::from_slice(json).context("cannot read routes.json")?,
        None => Vec::new(),
    };
    let folder = Arc::new(Folder { routes, files });
    Ok(Router::new().fallback(|request: Request| async move { folder.answer(request.into_parts().0).await }))
}

impl Folder {
    async fn answer(&self, mut request: Parts) -> Response {
        if request.method == Method::OPTIONS {
            return (StatusCode::NO_CONTENT, allow_any_origin(&request.headers)).into_response();
        }
        let address = format!("{}{}", request.uri.host().unwrap_or_default(), request.uri.path());
        let Some(route) = self.routes.iter().find(|route| route.matches(&address)) else {
            return self.static_file(address);
        };
        if let Ok(upgrade) = WebSocketUpgrade::from_request_parts(&mut request, &()).await {
            let greeting = route.greeting.clone();
            let offered =
                request.headers.get(header::SEC_WEBSOCKET_PROTOCOL).and_then(|list| list.to_str().ok());
            let protocols = offered.into_iter().flat_map(|list| list.split(", ")).map(str::to_owned);
            return upgrade.protocols(protocols).on_upgrade(|socket| greet_and_listen(socket, greeting));
        }
        self.dynamic(route, &request)
            .unwrap_or_else(|error| (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")).into_response())
    }

    fn static_file(&self, mut address: String) -> Response {
        if address.ends_with('/') {
            address.push_str("index.html");
        }
        let Some(content) = self.files.get(&address).cloned() else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let kind = [(header::CONTENT_TYPE, content_type(&address))];
        if address.ends_with(".html") {
            return (kind, [(header::CACHE_CONTROL, "no-cache")], content).into_response();
        }
        let shared = [
            (header::CACHE_CONTROL, "public, max-age=86400"),
            (header::LAST_MODIFIED, "Mon, 02 Mar 2026 08:00:00 GMT"),
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        ];
        (kind, shared, content).into_response()
    }

    fn dynamic(&self, route: &Route, request: &Parts) -> Result<Response> {
        let id = route.cookie.as_ref().and_then(|name| cookie(request, name)).unwrap_or_else(random_id);
        let fill = |template: &str| fill(template, &id, request.uri.query().unwrap_or_default());
        let typed = |kind: &str, body: Bytes| ([(header::CONTENT_TYPE, kind)], body).into_response();
        let mut response = match &route.body {
            None => StatusCode::NO_CONTENT.into_response(),
            Some(Content::Pixel) => typed("image/gif", GIF.into()),
            Some(Content::Text(text)) => fill(text).into_response(),
            Some(Content::Json(json)) => typed("application/json", fill(&json.to_string()).into()),
            Some(Content::File(name)) => typed(
                &content_type(name),
                self.files.get(name).context("the route's file is missing")?.clone(),
            ),
        };
        if let Some(status) = route.status {
            *response.status_mut() = status.try_into()?;
        }
        let headers = response.headers_mut();
        headers.extend(allow_any_origin(&request.headers));
        for (name, value) in &route.headers {
            headers.insert(header::HeaderName::try_from(name)?, fill(value).try_into()?);
        }
        if let Some(name) = &route.cookie {
            let cookie = format!("{name}={id}; Max-Age=31536000; Path=/; Secure; SameSite=None");
            headers.append(header::SET_COOKIE, cookie.try_into()?);
        }
        Ok(response)
    }
}

impl Route {
    fn matches(&self, address: &str) -> bool {
        self.url.strip_suffix('*').map_or(self.url == address, |prefix| address.starts_with(prefix))
    }
}

async fn greet_and_listen(mut socket: WebSocket, greeting: Option<String>) {
    if let Some(greeting) = greeting {
        socket.send(Message::text(greeting)).await.ok();
    }
    while let Some(Ok(_)) = socket.recv().await {}
}

fn cookie(request: &Parts, name: &str) -> Option<String> {
    let headers = request.headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
    let mut pairs = headers.flat_map(|value| value.split("; ")).filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
}

fn random_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

fn fill(template: &str, id: &str, query: &str) -> String {
    let text = template.replace("{id}", id).replace("{random}", &random_id());
    url::form_urlencoded::parse(query.as_bytes())
        .fold(text, |text, (name, value)| text.replace(&format!("{{query:{name}}}"), &value))
}
