//! A web written inside a test.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::Request;
use axum::handler::Handler;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::{MethodRouter, any};
use url::Url;

use super::answers::{allow_any_origin, content_type};

/// Answers by scheme, host and path; the query is ignored. Any other address gets 204.
///
/// Every answer permits the origin that asked, unless its handler sets those headers itself.
#[derive(Default)]
pub struct Pages {
    routes: HashMap<String, MethodRouter>,
}

impl Pages {
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves `html` as a document.
    pub fn page(self, url: &str, html: impl Into<String>) -> Self {
        let html = Html(html.into());
        self.route(url, || async { html })
    }

    /// Serves `content` with the media type of the URL's extension.
    pub fn file(self, url: &str, content: impl AsRef<[u8]>) -> Self {
        let answer =
            ([(header::CONTENT_TYPE, content_type(&key(url)))], Bytes::copy_from_slice(content.as_ref()));
        self.route(url, || async { answer })
    }

    /// Answers every method with an axum handler. Write a WebSocket's address with `http` or `https`.
    pub fn route<T: 'static>(mut self, url: &str, handler: impl Handler<T, ()>) -> Self {
        self.routes.insert(key(url), any(handler));
        self
    }
}

impl From<Pages> for Router {
    fn from(pages: Pages) -> Self {
        let routes = Arc::new(pages.routes);
        Router::new().fallback(|request: Request| async move {
            let mut headers = allow_any_origin(request.headers());
            let mut response = match routes.get(&key(&request.uri().to_string())) {
                Some(route) => route.clone().call(request, ()).await,
                None => StatusCode::NO_CONTENT.into_response(),
            };
            headers.extend(response.headers_mut().drain());
            *response.headers_mut() = headers;
            response
        })
    }
}

fn key(url: &str) -> String {
    Url::parse(url).expect("a full URL")[..url::Position::AfterPath].to_owned()
}
