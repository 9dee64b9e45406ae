//! Takes out of the loads what would be blamed on the wrong party.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Stage;
use crate::visit::{ConsentOutcome, Kind, Request, Response, Status, Visit};

/// Some dialogs send whoever rejects to another site, whose trackers are its own.
pub fn disown_other_site(visits: &mut [(Stage, Visit)]) {
    let has_rejected = |visit: &Visit| visit.consent == ConsentOutcome::Rejected;
    let good = visits.iter().map(|(_, visit)| visit).filter(|visit| visit.is_good());
    let sites: Vec<_> = good.filter(|visit| !has_rejected(visit)).filter_map(Visit::site).collect();
    for (_, visit) in visits.iter_mut().filter(|(_, visit)| has_rejected(visit) && visit.is_good()) {
        if let Some(other) = visit.site().filter(|site| !sites.is_empty() && !sites.contains(site)) {
            (visit.status, visit.consent) = (Status::NotAPage, ConsentOutcome::NoWayToReject);
            visit.reason = format!("rejecting leads to another site, {other}");
        }
    }
}

/// A request that a service worker passes on is recorded twice. The page's says who asked and for what
/// kind of thing, and the worker's what went over the wire.
pub fn merge_relayed(visit: &mut Visit) {
    let requests = &visit.requests;
    let documents = requests.iter().filter(|request| matches!(request.kind, Kind::Page | Kind::Frame));
    let documents: FxHashSet<_> = documents.map(|request| &request.url).collect();
    // A page that has changed its address passes too, and can lose no more than an exact repeat.
    let is_workers = |Request { kind, document, .. }: &Request| {
        *kind == Kind::Fetch && document.starts_with("http") && !documents.contains(document)
    };
    let mut asked = FxHashMap::<_, Vec<usize>>::default();
    for (at, request) in requests.iter().enumerate().rev().filter(|(_, request)| !is_workers(request)) {
        asked.entry((&request.url, &request.method, request.after_consent)).or_default().push(at);
    }
    // For each of the worker's hops, the page's request.
    let mut origins = vec![None; requests.len()];
    let mut chains = FxHashMap::default();
    for (at, hop) in requests.iter().enumerate().filter(|(_, request)| is_workers(request)) {
        origins[at] = match &hop.redirected_from {
            Some(from) => chains.get(from).copied().flatten(),
            None => asked.get_mut(&(&hop.url, &hop.method, hop.after_consent)).and_then(Vec::pop),
        };
        chains.insert(&hop.url, origins[at]);
    }
    let mut is_kept = vec![true; requests.len()];
    for (at, origin) in origins.into_iter().enumerate() {
        let Some([hop, origin]) =
            origin.and_then(|origin| visit.requests.get_disjoint_mut([at, origin]).ok())
        else {
            continue;
        };
        if hop.redirected_from.is_some() {
            (hop.kind, hop.document, hop.initiators) =
                (origin.kind, origin.document.clone(), origin.initiators.clone());
        } else if hop.body.is_empty() || hop.body == origin.body {
            is_kept[at] = false;
            origin.headers.extend(hop.headers.iter());
            if let Some(response) = hop.response.take() {
                let hash = origin.response.take().and_then(|passed_on| passed_on.hash);
                origin.response = Some(Response { hash, ..response });
            }
            origin.failure = hop.failure.take();
        }
    }
    let mut is_kept = is_kept.into_iter();
    visit.requests.retain(|_| is_kept.next() == Some(true));
}
