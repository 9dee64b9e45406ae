//! Tells the third parties that answered from those for which a filter did, or no one.
//!
//! A filter works on whole hosts, so one true answer in any load clears a host.

use std::collections::{BTreeMap, BTreeSet};

use super::load::{Contact, Examined};
use crate::detect::{body_bytes, is_bare, is_refused, last_hop};
use crate::net::is_private_host;
use crate::visit::{Kind, Request, Status, without_query};

/// What a request shows of its host.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Unknown,
    Answered,
    CutOff,
}

/// Sets [`Contact::reach`].
pub fn mark(loads: &mut [Examined]) {
    let mut givers = BTreeMap::<_, BTreeSet<_>>::new();
    for load in &*loads {
        for (at, contact) in load.contacts.iter().enumerate().filter(|(_, contact)| contact.is_third()) {
            // The hops of one redirect share their answer as a matter of course.
            if contact.request.redirected_from.is_none()
                && let Some((answer, enough)) = stock_answer(load, at)
            {
                let giver = contact.owner().unwrap_or(contact.domain()).to_owned();
                givers.entry(answer).or_default().insert((enough, giver));
            }
        }
    }
    givers.retain(|_, givers| {
        let unrelated: BTreeSet<_> = givers.iter().map(|(_, giver)| giver).collect();
        givers.first().is_some_and(|(enough, _)| unrelated.len() >= *enough)
    });
    for load in loads {
        for at in 0..load.contacts.len() {
            let is_shared = stock_answer(load, at).is_some_and(|(answer, _)| givers.contains_key(&answer));
            load.contacts[at].reach = reach(&load.contacts[at], &load.visit.requests[at..], is_shared);
        }
    }
}

/// How a filter's refusal looks: no address, a dead one, a block page's certificate, a proxy's 502, a
/// refusal in place of a script, a page in place of a file, or an answer that unrelated hosts share.
fn reach(contact: &Contact, onwards: &[Request], is_shared: bool) -> Reach {
    let (request, end) = (contact.request, last_hop(onwards));
    let is_file = !matches!(request.kind, Kind::Page | Kind::Frame | Kind::Fetch | Kind::Ping | Kind::Other);
    // Collectors answer a pixel with anything, but a filter plants no cookie.
    let is_code = matches!(request.kind, Kind::Script | Kind::Stylesheet) && !contact.proof.proven;
    let is_replaced = is_file && is_page(end) && (is_code || is_block_page(end));
    let is_dead = |error: &String| {
        matches!(
            Status::of_net_error(error).0,
            Status::Dns | Status::Connection | Status::Tls | Status::Timeout
        )
    };
    match request.response.as_ref().map(|response| response.status) {
        // That is our own guard at work.
        _ if is_private_host(&contact.host) => Reach::Unknown,
        _ if is_shared || is_replaced => Reach::CutOff,
        Some(403 | 451 | 500..) if request.kind == Kind::Script => Reach::CutOff,
        Some(502) => Reach::CutOff,
        // A block page in a frame, or in answer to a call, looks like any other page.
        Some(_) if is_block_page(end) => Reach::Unknown,
        Some(_) => Reach::Answered,
        None if request.failure.as_ref().is_some_and(is_dead) => Reach::CutOff,
        None => Reach::Unknown,
    }
}

/// Whether the answer is a document. Some servers call a script HTML, but that one compiles.
fn is_page(request: &Request) -> bool {
    request.response.as_ref().is_some_and(|response| {
        let is_html = response.headers.get("content-type").is_some_and(|media| media.contains("html"));
        let is_told = request.kind == Kind::Frame || is_refused(std::slice::from_ref(request));
        response.status == 200 && is_html && is_told && response.hash.is_none()
    })
}

/// Whether the answer could be one, whatever was asked for.
fn is_block_page(request: &Request) -> bool {
    let plants = request.response.as_ref().is_some_and(|answer| answer.headers.contains_key("set-cookie"));
    is_page(request) && !plants && !(is_bare(request) && request.kind == Kind::Image)
}

/// What is known of an answer that a filter might give for every host, and how many unrelated hosts must
/// give it to show that: a page, or a script that does nothing.
fn stock_answer(load: &Examined, at: usize) -> Option<(String, usize)> {
    let end = last_hop(&load.visit.requests[at..]);
    let (response, bytes) = (end.response.as_ref()?, body_bytes(end)?);
    let media = response.headers.get("content-type").unwrap_or_default();
    let is_idle = || {
        let mut callers = load.visit.calls.iter().flat_map(|calls| &calls.stack);
        !callers.any(|script| without_query(script) == without_query(&end.url))
    };
    let enough = match end.kind {
        _ if end.uncaptured || response.headers.contains_key("set-cookie") => return None,
        // Two hosts may well show the same widget.
        Kind::Frame if is_block_page(end) => 3,
        _ if is_block_page(end) && !is_bare(end) => 2,
        Kind::Script if load.contacts[at].proof.proven || !is_idle() => return None,
        Kind::Script if response.status == 200 && (bytes == 0 || !media.contains("script")) => 2,
        Kind::Script if response.status != 200 || is_bare(end) => 3,
        _ => return None,
    };
    Some((format!("{} {media} {bytes} {:?}", response.status, response.hash), enough))
}
