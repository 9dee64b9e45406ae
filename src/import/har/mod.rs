//! HAR files: a visit for each page that was loaded.
//!
//! A file may be a person's own browsing, so it holds many pages and real logins. The pages of one
//! site in a row make one visit, and no cookie or token gets into it as it was.

mod entry;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use self::entry::Exchange;
use super::requests::{address, is_shown, link_redirects, outcome};
use super::secrets;
use crate::archive::har;
use crate::visit::{
    Cookie, CookieLine, Job, Kind, Observer, Request, Visit, domain_of, domain_of_host, host_of,
};

/// `None` if the JSON is no HAR.
pub fn visits(json: &str) -> Result<Option<Vec<Visit>>> {
    let mut exchanges = Vec::new();
    let log = har::parse(json, |entry| {
        exchanges.extend(Exchange::of(entry));
        Ok(())
    })?;
    let Some(log) = log else { return Ok(None) };
    ensure!(!exchanges.is_empty(), "it holds no web request");
    let browser = format!("{} {}", log.browser.name.0, log.browser.version.0);
    let observer =
        Observer { tool: Observer::HAR.into(), browser: browser.trim().into(), ..Observer::default() };
    let titles: FxHashMap<_, _> = log.pages.iter().map(|page| (&page.id.0, &page.title.0)).collect();

    let mut visits = Vec::new();
    for mut exchanges in by_page(exchanges) {
        let mut requests: Vec<_> = exchanges.iter_mut().map(|one| std::mem::take(&mut one.request)).collect();
        let next = link_redirects(&mut requests);
        // A redirect's own answer says nothing of what was asked for.
        for at in (0..requests.len()).rev() {
            if let Some(next) = next[at].filter(|_| !exchanges[at].is_kind_stated) {
                requests[at].kind = requests[next].kind;
            }
        }
        let loads = mark_pages(&mut requests, &exchanges, &next);
        let mut parts = Vec::new();
        for &Load { first, last } in loads[1.min(loads.len())..].iter().rev() {
            parts.push((requests.split_off(first), exchanges.split_off(first), 0, Some(last - first)));
        }
        let first = loads.first();
        parts.push((requests, exchanges, first.map_or(0, |load| load.first), first.map(|load| load.last)));
        for (requests, exchanges, first, last) in parts.into_iter().rev() {
            let title = titles.get(&exchanges[0].page).and_then(|title| address(title));
            let visit = visit(requests, &exchanges, (first, last), title);
            visits.extend(visit.map(|visit| Visit { observer: observer.clone(), ..visit }));
        }
    }
    ensure!(!visits.is_empty(), "it holds no page; start recording before the page is loaded");
    Ok(Some(visits))
}

/// The entries of each of the file's pages, by time. One that names no page joins the one before it.
fn by_page(mut exchanges: Vec<Exchange>) -> Vec<Vec<Exchange>> {
    if exchanges.iter().all(|exchange| exchange.started.is_some()) {
        exchanges.sort_by_key(|exchange| exchange.started);
    }
    let (mut pages, mut places, mut place) = (Vec::<Vec<_>>::new(), FxHashMap::default(), 0);
    for exchange in exchanges {
        if !exchange.page.is_empty() || pages.is_empty() {
            place = *places.entry(exchange.page.clone()).or_insert(pages.len());
            pages.resize_with(places.len(), Vec::new);
        }
        pages[place].push(exchange);
    }
    pages
}

/// The positions of the request for a page, and of the hop on which it ends.
struct Load {
    first: usize,
    last: usize,
}

/// Tells top-level documents from frames, and returns the loads that each begin a visit.
///
/// One "page" of a file is a whole tab for Playwright, or all tabs for a proxy. Where the browser did
/// not say which documents are top-level, only the first is taken for one.
fn mark_pages(requests: &mut [Request], exchanges: &[Exchange], next: &[Option<usize>]) -> Vec<Load> {
    let mut loads = Vec::<Load>::new();
    for first in 0..requests.len() {
        let is_top =
            exchanges[first].is_top.unwrap_or(loads.is_empty() && requests[first].kind == Kind::Frame);
        if !is_top || requests[first].redirected_from.is_some() {
            continue;
        }
        let mut last = first;
        for hop in std::iter::successors(Some(first), |&hop| next[hop]) {
            (requests[hop].kind, last) = (Kind::Page, hop);
        }
        let is_new = |before: &Load| {
            let page = &requests[before.last];
            before.last < first && (!is_shown(page) || domain_of(&page.url) != domain_of(&requests[last].url))
        };
        if loads.last().is_none_or(is_new) {
            loads.push(Load { first, last });
        }
    }
    loads
}

/// `last` is `None` if recording began after the page had come. Its `title` or a referrer then names it.
fn visit(
    requests: Vec<Request>,
    exchanges: &[Exchange],
    (first, last): (usize, Option<usize>),
    title: Option<String>,
) -> Option<Visit> {
    let page = last.map(|last| &requests[last]);
    let (first_url, final_url) = match page {
        Some(page) => (requests[first].url.clone(), is_shown(page).then(|| page.url.clone())),
        None => {
            let url = title.or_else(|| exchanges.iter().find_map(|exchange| address(&exchange.referrer)))?;
            (url.clone(), Some(url))
        }
    };
    let (status, reason) = outcome(page, final_url.is_some(), false);
    let times = || exchanges.iter().filter_map(|exchange| exchange.started);
    let (began, ended) = (times().min().unwrap_or_default(), times().max().unwrap_or_default());
    let later = requests.iter().skip(last.map_or(0, |last| last + 1));
    let further = later.filter(|request| request.kind == Kind::Page && is_shown(request));
    let mut visit = Visit {
        job: Job { entry: first_url.clone(), ..Job::default() },
        status,
        reason,
        first_url,
        final_url,
        further_pages: further.map(|page| page.url.clone()).collect(),
        started: began.as_second(),
        duration_ms: ended.duration_since(began).as_millis().try_into().unwrap_or(u32::MAX),
        cookies: jar(&requests, exchanges, began.as_second()),
        requests,
        ..Visit::default()
    };
    let tokens = exchanges.iter().flat_map(|exchange| &exchange.tokens).map(String::as_str);
    secrets::conceal(&mut visit, &tokens.collect::<Vec<_>>());
    Some(visit)
}

/// The cookies that were sent or set. How long one lasts is known only if it was set.
fn jar(requests: &[Request], exchanges: &[Exchange], now: i64) -> Vec<Cookie> {
    let mut jar = BTreeMap::new();
    for (request, exchange) in requests.iter().zip(exchanges) {
        let host = host_of(&request.url).unwrap_or_default();
        let mut put = |name: &str, value: &str, expires: Option<i64>| {
            let key = (domain_of_host(&host).to_owned(), name.to_owned(), value.to_owned());
            let first = || Cookie {
                name: name.into(),
                value: value.into(),
                domain: host.clone(),
                ..Cookie::default()
            };
            let cookie = jar.entry(key).or_insert_with(first);
            cookie.expires = expires.or(cookie.expires);
        };
        exchange.cookies.iter().for_each(|(name, value)| put(name, value, None));
        let lines = request.response.as_ref().and_then(|response| response.headers.get("set-cookie"));
        for cookie in lines.into_iter().flat_map(|lines| lines.lines()).map(CookieLine::parse) {
            put(cookie.name, cookie.value, cookie.lifetime(now).map(|seconds| now.saturating_add(seconds)));
        }
    }
    jar.into_values().collect()
}
