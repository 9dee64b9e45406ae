//! The SQLite database of an OpenWPM crawl, read a visit at a time.

mod calls;
mod tables;

use std::collections::{BTreeMap, HashMap, VecDeque};

use anyhow::{Result, ensure};
use jiff::Timestamp;

use self::tables::{Row, Tables};
use super::requests::{address, distinct_scripts, is_shown, link_redirects, outcome, telling_headers};
use crate::archive::Member;
use crate::visit::{Cookie, Job, Kind, Observer, Request, Response, Status, Visit};

/// Each kind by Firefox's names for it, and by the numbers that it had for them until 2018.
const KINDS: [(&str, Kind); 10] = [
    ("main_frame 6", Kind::Page),
    ("sub_frame 7", Kind::Frame),
    ("script 2", Kind::Script),
    ("stylesheet 4", Kind::Stylesheet),
    ("image imageset 3 21", Kind::Image),
    ("font 14", Kind::Font),
    ("media 15", Kind::Media),
    ("xmlhttprequest 11 20", Kind::Fetch),
    ("beacon ping 10 19", Kind::Ping),
    ("websocket 16", Kind::WebSocket),
];

/// Parts of the names of Firefox's error pages.
const ERRORS: [(&str, Status); 7] = [
    ("dnsNotFound", Status::Dns),
    ("nssFailure", Status::Tls),
    ("nssBadCert", Status::Tls),
    ("netTimeout", Status::Timeout),
    ("redirectLoop", Status::RedirectLoop),
    ("connectionFailure", Status::Connection),
    ("netReset", Status::Connection),
];

/// Hands `each` the visits of a database. One that is packed is first copied to a temporary file.
pub fn read(member: Member, mut each: impl FnMut(Visit)) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("crawl.sqlite");
    if member.on_disk.is_none() {
        std::io::copy(member.reader, &mut std::fs::File::create(&copy)?)?;
    }
    let tables = Tables::open(member.on_disk.unwrap_or(&copy))?;
    let visits = tables.visits()?;
    ensure!(!visits.is_empty(), "it holds no visit");
    for (id, url) in visits {
        each(visit(&tables, id, url)?);
    }
    Ok(())
}

fn visit(tables: &Tables, id: i64, url: String) -> Result<Visit> {
    let (mut requests, times) = requests(tables, id)?;
    link_redirects(&mut requests);
    let pages: Vec<_> = requests.iter().filter(|request| request.kind == Kind::Page).collect();
    let page = pages.iter().rfind(|page| is_shown(page)).copied();
    let (mut error, mut timeout) = (String::new(), false);
    tables.each("crawl_history", id, |row| match row.text("command_status").as_str() {
        "neterror" => error = row.text("error"),
        status => timeout |= status == "timeout",
    })?;
    let (status, reason) = match ERRORS.iter().find(|(name, _)| error.contains(name)) {
        Some(&(name, status)) if page.is_none() => (status, format!("the page did not load ({name})")),
        _ => outcome(page, page.is_some(), timeout),
    };
    let (began, ended) = (times.iter().min().copied().unwrap_or_default(), times.iter().max().copied());
    let mut visit = Visit {
        job: Job { entry: url.clone(), ..Job::default() },
        status,
        reason,
        first_url: address(&url).unwrap_or(url),
        final_url: page.map(|page| page.url.clone()),
        started: began.as_second(),
        duration_ms: ended.unwrap_or(began).duration_since(began).as_millis().try_into().unwrap_or(u32::MAX),
        observer: Observer { tool: "openwpm".into(), browser: "Firefox".into(), ..Observer::default() },
        calls: calls::of(tables, id)?,
        cookies: cookies(tables, id)?,
        requests,
        ..Visit::default()
    };
    tables.each("dns_responses", id, |row| {
        let [host, alias] = ["hostname", "canonical_name"].map(|name| row.text(name).to_ascii_lowercase());
        let alias = alias.trim_end_matches('.');
        if !alias.is_empty() && alias != host {
            visit.aliases.insert(host, vec![alias.into()]);
        }
    })?;
    tables.each("incomplete_visits", id, |_| _ = visit.cut_short.insert("OpenWPM was interrupted".into()))?;
    Ok(visit)
}

/// The requests in the order in which they started, and when that was.
fn requests(tables: &Tables, id: i64) -> Result<(Vec<Request>, Vec<Timestamp>)> {
    // The hops of a redirect share an id, and early versions have none.
    let mut answers = HashMap::<_, VecDeque<Response>>::new();
    let mut answered = |key, row: &Row, location: String| {
        let all = row.headers();
        let mut headers = telling_headers(all.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        headers.extend((!location.is_empty()).then_some(("location", &*location)));
        let listed: usize = all.iter().map(|(name, value)| name.len() + value.len() + 4).sum();
        let Ok(status) = row.text("response_status").parse() else { return };
        let length = headers.get("content-length").and_then(|length| length.parse::<u64>().ok());
        let size = length.or((status == 204).then_some(0)).map(|length| length.saturating_add(listed as u64));
        answers.entry(key).or_default().push_back(Response { status, headers, size, hash: None });
    };
    tables.each("http_redirects", id, |row| {
        answered(
            (row.text("old_request_id"), row.text("old_request_url")),
            &row,
            row.text("new_request_url"),
        );
    })?;
    tables.each("http_responses", id, |row| {
        answered((row.text("request_id"), row.text("url")), &row, row.text("location"));
    })?;
    let mut stacks = HashMap::new();
    tables.each("callstacks", id, |row| _ = stacks.insert(row.text("request_id"), row.text("call_stack")))?;

    let mut requests = Vec::new();
    tables.each("http_requests", id, |row| {
        let key = (row.text("request_id"), row.text("url"));
        let response = answers.get_mut(&key).and_then(VecDeque::pop_front);
        let (Some(url), method) = (address(&key.1), row.text("method")) else { return };
        let name = row.text("resource_type") + &row.text("content_policy_type");
        let kind = KINDS.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
        let stack = stacks.get(&key.0).cloned().unwrap_or_else(|| row.text("req_call_stack"));
        let request = Request {
            url,
            kind: kind.map_or(Kind::Other, |&(_, kind)| kind),
            document: address(&row.text("loading_href")).unwrap_or_default(),
            initiators: distinct_scripts(stack.lines().filter_map(script_of_frame)),
            response,
            method,
            ..Request::default()
        };
        if request.method != "OPTIONS" {
            requests.push((row.text("event_ordinal").parse::<u64>().ok(), request, row.text("time_stamp")));
        }
    })?;
    // A row is written once its body has come, which may be after later ones.
    requests.sort_by_key(|(ordinal, ..)| *ordinal);
    let times = requests.iter().filter_map(|(.., time)| time.parse().ok()).collect();
    Ok((requests.into_iter().map(|(_, request, _)| request).collect(), times))
}

/// From `send@https://t.example/t.js:3:14;null`, or `f@https://t.example/t.js line 2 > eval:1:1`.
fn script_of_frame(frame: &str) -> Option<&str> {
    let place = frame.split_once('@')?.1;
    place.rsplitn(3, ':').nth(2)?.split(" line ").next()
}

/// The cookies that the visit set and did not delete again.
fn cookies(tables: &Tables, id: i64) -> Result<Vec<Cookie>> {
    let mut jar = BTreeMap::new();
    tables.each("javascript_cookies", id, |row| {
        let (domain, name) = (row.text("host"), row.text("name"));
        let key = (domain.clone(), name.clone());
        if row.text("record_type") == "deleted" || row.text("change") == "deleted" {
            jar.remove(&key);
            return;
        }
        let expiry = row.text("expiry").parse::<Timestamp>().ok().filter(|_| !row.is_set("is_session"));
        let same_site = match row.text("same_site").as_str() {
            "no_restriction" => "None",
            "lax" => "Lax",
            "strict" => "Strict",
            _ => "",
        };
        let (value, http_only) = (row.text("value"), row.is_set("is_http_only"));
        let expires = expiry.map(Timestamp::as_second);
        jar.insert(key, Cookie { name, value, domain, expires, http_only, same_site: same_site.into() });
    })?;
    Ok(jar.into_values().collect())
}
