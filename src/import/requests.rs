//! What every importer does with a list of requests.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use url::Url;

use crate::visit::{Headers, Request, Status, host_of};

/// The headers of an answer that any later stage reads. The rest would be most of a stored visit.
const TELLING: [&str; 12] = [
    "accept-ch",
    "access-control-allow-origin",
    "cache-control",
    "content-length",
    "content-type",
    "date",
    "etag",
    "location",
    "non-authoritative-reason",
    "p3p",
    "set-cookie",
    "timing-allow-origin",
];

pub fn is_web(url: &str) -> bool {
    ["http://", "https://", "ws://", "wss://"].iter().any(|scheme| url.starts_with(scheme))
        && host_of(url).is_some()
}

/// A web address as a browser spells it, without a fragment or a login.
pub fn address(url: &str) -> Option<String> {
    plain(Url::parse(url).ok()?)
}

fn plain(mut url: Url) -> Option<String> {
    url.set_fragment(None);
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(String::from(url)).filter(|url| is_web(url))
}

pub fn telling_headers<'a>(all: impl Iterator<Item = (&'a str, &'a str)>) -> Headers {
    let mut headers = BTreeMap::<&str, String>::new();
    for (name, value) in all {
        let Some(name) = TELLING.into_iter().find(|telling| telling.eq_ignore_ascii_case(name)) else {
            continue;
        };
        let value = match name {
            // Only their presence tells.
            "accept-ch" | "etag" | "p3p" | "timing-allow-origin" => "",
            _ => value,
        };
        let values = headers.entry(name).or_default();
        if !values.is_empty() {
            values.push('\n');
        }
        values.push_str(value);
    }
    headers.iter().map(|(name, values)| (*name, values.as_str())).collect()
}

/// Ties each redirect to the next request for its target, and returns each request's next hop.
pub fn link_redirects(requests: &mut [Request]) -> Vec<Option<usize>> {
    let mut next = vec![None; requests.len()];
    let mut awaited = FxHashMap::<String, usize>::default();
    for at in 0..requests.len() {
        if let Some(from) = awaited.remove(&requests[at].url) {
            requests[at].redirected_from = Some(requests[from].url.clone());
            if requests[at].initiators.is_empty() || requests[at].initiators == [requests[from].url.as_str()]
            {
                requests[at].initiators = requests[from].initiators.clone();
            }
            next[from] = Some(at);
        }
        let Request { url, response: Some(response), .. } = &mut requests[at] else { continue };
        let location = response.headers.remove("location").filter(|_| (300..400).contains(&response.status));
        let target = location.and_then(|location| plain(Url::parse(url).ok()?.join(&location).ok()?));
        awaited.extend(target.map(|target| (target, at)));
    }
    next
}

/// How a visit ended, by the request for its page. A page that was `shown` in spite of a `timeout` is
/// good, since that only says that the load event came late.
pub fn outcome(page: Option<&Request>, shown: bool, timeout: bool) -> (Status, String) {
    let status = page.and_then(|page| page.response.as_ref()).map(|response| response.status);
    match (status, page.and_then(|page| page.failure.as_ref())) {
        (Some(status @ 400..), _) => (Status::HttpError, format!("the server answered {status}")),
        _ if shown => (Status::Ok, String::new()),
        (_, Some(error)) => {
            let (status, words) = Status::of_net_error(error);
            (status, format!("{words} ({error})"))
        }
        _ if timeout => (Status::Timeout, "no page loaded in time".into()),
        _ => (Status::Failed, "no page loaded".into()),
    }
}

/// Whether a request was answered with a document, and not sent on.
pub fn is_shown(page: &Request) -> bool {
    page.response.as_ref().is_some_and(|response| !matches!(response.status, 301..=303 | 307 | 308))
}

/// The web addresses among the frames of a stack, each once.
pub fn distinct_scripts<'a>(frames: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = rustc_hash::FxHashSet::default();
    frames.filter(|frame| seen.insert(*frame)).filter_map(address).collect()
}
