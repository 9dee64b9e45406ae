//! What one request and its answer look like, with no regard to the rest of the visit.

use memchr::{memchr2, memchr2_iter};

use super::cookie::CookieLine;
use super::traits::{Trait, Traits};
use crate::visit::{Kind, Request, Response, domain_of, split_scheme};

/// The largest body of a one-pixel picture or a bare acknowledgement.
pub const PIXEL_BYTES: u64 = 100;
/// What the headers of an answer may come to, where only the size on the wire is known.
const HEADER_BYTES: u64 = 600;
/// Collectors call their `OK` HTML too; a page is longer.
const PAGE_BYTES: u64 = 16;
/// Browsers follow no more redirects than this.
const MAX_HOPS: usize = 20;
const DAY: u64 = 24 * 3600;

/// The address after its host.
pub fn path_and_query(url: &str) -> &str {
    let (_, rest) = split_scheme(url);
    memchr2(b'/', b'?', rest.as_bytes()).map_or("", |at| &rest[at..])
}

/// The query, or the rest of a path that is written like one.
pub fn query(url: &str) -> &str {
    memchr2(b'?', b';', url.as_bytes()).map_or("", |at| &url[at + 1..])
}

pub fn parameters(url: &str) -> impl Iterator<Item = &str> {
    let (query, mut start) = (query(url), 0);
    let ends = memchr2_iter(b'&', b';', query.as_bytes()).chain([query.len()]);
    ends.map(move |end| &query[std::mem::replace(&mut start, end + 1)..end]).filter(|pair| !pair.is_empty())
}

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers.get(name).unwrap_or_default()
}

fn caching(response: &Response) -> impl Iterator<Item = &str> {
    header(response, "cache-control").split([',', ' ', '\n'])
}

fn is_uncached(response: &Response) -> bool {
    caching(response)
        .any(|part| ["no-store", "no-cache", "max-age=0"].iter().any(|how| part.eq_ignore_ascii_case(how)))
}

fn max_age(response: &Response) -> Option<u64> {
    let mut parts = caching(response).filter_map(|part| part.split_at_checked("max-age=".len()));
    parts.find_map(|(name, seconds)| name.eq_ignore_ascii_case("max-age=").then(|| seconds.parse().ok())?)
}

/// Whether the answer is a file that caches may keep for an hour or more. A collector wants every hit.
pub fn is_kept(request: &Request) -> bool {
    let is_file = !has_body(request) && body_bytes(request).is_none_or(|bytes| bytes > PIXEL_BYTES);
    request.response.as_ref().filter(|_| is_file).is_some_and(|response| {
        response.status == 200
            && max_age(response) >= Some(3600)
            && !is_uncached(response)
            && !response.headers.contains_key("set-cookie")
    })
}

/// Whether a cache may hand the answer to other visitors.
pub fn is_public(request: &Request) -> bool {
    let caching = request.response.as_ref().map_or("", |response| header(response, "cache-control"));
    caching.to_ascii_lowercase().contains("public")
}

/// The size of the answer's body, or a low estimate of it. What came from a cache has no size on the wire.
pub fn body_bytes(request: &Request) -> Option<u64> {
    let response = request.response.as_ref()?;
    if matches!(response.status, 204 | 205) {
        return Some(0);
    }
    if let Ok(length) = header(response, "content-length").parse() {
        return Some(length);
    }
    let listed: usize = response.headers.iter().map(|(name, value)| name.len() + value.len() + 4).sum();
    // Observers that keep the content type keep all headers.
    let unlisted = match response.headers.contains_key("content-type") {
        true => 0,
        false if response.headers.contains_key("set-cookie") || is_uncached(response) => HEADER_BYTES,
        false => HEADER_BYTES / 2,
    };
    let headers = listed as u64 + unlisted;
    response.size.filter(|&size| size > 0 && response.status != 304).map(|size| size.saturating_sub(headers))
}

pub fn is_redirect(request: &Request) -> bool {
    request.response.as_ref().is_some_and(|response| matches!(response.status, 301..=303 | 307 | 308))
}

/// Where the first of `requests` ends, as far as the others show.
pub fn last_hop(mut requests: &[Request]) -> &Request {
    for _ in 0..MAX_HOPS {
        let follows = |next: &Request| next.redirected_from.as_ref() == Some(&requests[0].url);
        match is_redirect(&requests[0]).then(|| requests[1..].iter().position(follows)) {
            Some(Some(skipped)) => requests = &requests[skipped + 1..],
            _ => break,
        }
    }
    &requests[0]
}

/// Whether the first of `requests` ends in an error of its host's, or in a page where it asked for none.
pub fn is_refused(requests: &[Request]) -> bool {
    let end = last_hop(requests);
    end.response.as_ref().is_some_and(|response| match response.status {
        200 => {
            end.kind != Kind::Frame
                && header(response, "content-type").starts_with("text/html")
                && body_bytes(end).is_none_or(|bytes| bytes > PAGE_BYTES)
        }
        status => status >= 400 && domain_of(&end.url) == domain_of(&requests[0].url),
    })
}

/// Whether the answer is something to look at.
pub fn is_content(request: &Request) -> bool {
    let is_drawing =
        request.response.as_ref().is_some_and(|response| header(response, "content-type").contains("svg"));
    match request.kind {
        Kind::Font | Kind::Stylesheet | Kind::Media => true,
        Kind::Image => {
            !is_redirect(request)
                && (is_drawing || body_bytes(request).is_some_and(|bytes| bytes > 4 * PIXEL_BYTES))
        }
        _ => false,
    }
}

pub fn has_body(request: &Request) -> bool {
    matches!(request.method.as_str(), "POST" | "PUT")
}

/// Whether the answer is known to be no more than a pixel or an acknowledgement.
pub fn is_bare(request: &Request) -> bool {
    body_bytes(request).is_some_and(|bytes| bytes <= PIXEL_BYTES)
}

/// Whether the browser itself reports a breach of a content security policy, to the address that the
/// policy names. It quotes the page and the refused address, whatever the script that met it is for.
pub fn is_policy_report(request: &Request) -> bool {
    request.kind == Kind::Other
        && request.headers.get("content-type").is_some_and(|media| media == "application/csp-report")
}

/// Whether the request is made for what it tells the server, since next to nothing comes back.
pub fn is_report(request: &Request) -> bool {
    let is_bare = || body_bytes(request).is_none_or(|bytes| bytes <= PIXEL_BYTES);
    let tells = || has_body(request) || parameters(&request.url).next().is_some();
    match request.kind {
        Kind::Ping => true,
        _ if is_policy_report(request) => false,
        Kind::Image | Kind::Fetch | Kind::Other => tells() && is_bare() && !is_content(request),
        _ => false,
    }
}

/// Whether the answer plants an identifier. `now` is when the visit began.
pub fn sets_identifier(request: &Request, now: i64) -> bool {
    let lines = request.response.as_ref().map_or("", |response| header(response, "set-cookie"));
    // Browsers go by the server's clock too, and in a replay that is years behind.
    let date =
        request.response.as_ref().filter(|_| !lines.is_empty()).map(|response| header(response, "date"));
    let now = date
        .and_then(|date| jiff::fmt::rfc2822::parse(date).ok())
        .map_or(now, |date| date.timestamp().as_second());
    lines.lines().any(|line| CookieLine::parse(line).is_lasting_identifier(now))
}

/// Any site may set a cookie on its pages, and a bot filter sets a brief one on everything. A tracker
/// plants a lasting identifier for other sites, on a pixel or a redirect.
pub fn plants_cookie(request: &Request, now: i64) -> bool {
    request.response.as_ref().is_some_and(|response| {
        let is_page = response.status == 200 && header(response, "content-type").starts_with("text/html");
        let follows = |line: &str| {
            line.to_ascii_lowercase().contains("samesite=none")
                && CookieLine::parse(line).is_lasting_identifier(now)
        };
        header(response, "set-cookie").lines().any(follows)
            && response.status < 400
            && !is_page
            && request.kind != Kind::Script
    })
}

pub fn traits(request: &Request, now: i64) -> Traits {
    let count = parameters(&request.url).count();
    let asked = Traits::from_iter([
        (Trait::Script, request.kind == Kind::Script),
        (Trait::Frame, request.kind == Kind::Frame),
        (Trait::Image, request.kind == Kind::Image),
        (Trait::Fetch, request.kind == Kind::Fetch),
        (Trait::Ping, request.kind == Kind::Ping),
        (Trait::Socket, request.kind == Kind::WebSocket),
        (Trait::Content, is_content(request)),
        (Trait::Report, is_report(request)),
        (Trait::Post, has_body(request)),
        (Trait::Query, count >= 1),
        (Trait::TwoParameters, count >= 2),
        (Trait::SixParameters, count >= 6),
        (Trait::FifteenParameters, count >= 15),
        (
            Trait::BlankParameter,
            parameters(&request.url)
                .any(|pair| pair.split_once('=').is_some_and(|(_, value)| value.is_empty())),
        ),
        (Trait::LongUrl, path_and_query(&request.url).len() >= 300),
        (Trait::Unanswered, request.response.is_none()),
        (Trait::Redirects, is_redirect(request)),
        (Trait::Redirected, request.redirected_from.is_some()),
        (Trait::SetsIdCookie, sets_identifier(request, now)),
    ]);
    asked | request.response.as_ref().map(answer_traits).unwrap_or_default()
}

fn answer_traits(response: &Response) -> Traits {
    let caching = header(response, "cache-control").to_ascii_lowercase();
    let age = max_age(response);
    let sized = |test: fn(u64) -> bool| response.size.is_some_and(test);
    let readers = header(response, "access-control-allow-origin");
    let has = |name| response.headers.contains_key(name);
    Traits::from_iter([
        (Trait::NoContent, response.status == 204),
        (Trait::Refused, response.status >= 400),
        (Trait::Under400, sized(|size| size < 400)),
        (Trait::Under1k, sized(|size| size < 1000)),
        (Trait::Under4k, sized(|size| size < 4000)),
        (Trait::Over20k, sized(|size| size > 20_000)),
        (Trait::Over100k, sized(|size| size > 100_000)),
        (Trait::SetsCookie, has("set-cookie")),
        (Trait::NoStore, is_uncached(response)),
        (Trait::Private, caching.contains("private")),
        (Trait::CachedBriefly, age.is_some_and(|age| (1..DAY).contains(&age))),
        (Trait::CachedLong, age.is_some_and(|age| age >= 30 * DAY)),
        (Trait::Etag, has("etag")),
        (Trait::P3p, has("p3p")),
        (Trait::OpenToAll, readers == "*"),
        (Trait::OpenToSite, readers.starts_with("http")),
        (Trait::Timed, has("timing-allow-origin")),
        (Trait::AsksHints, has("accept-ch")),
    ])
}
