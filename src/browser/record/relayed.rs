//! Makes one request of the two that the browser reports when a service worker passes one on.
//!
//! The page's says who asked and for what kind of thing, and the worker's what went over the wire.

use rustc_hash::FxHashMap;

use crate::visit::{Request, Response};

/// A request's part in this.
#[derive(Clone, Copy, PartialEq)]
pub enum Leg {
    /// A service worker answered it, or may have been asked to.
    ToWorker,
    /// A service worker's `fetch`, or a document that is preloaded for it.
    FromWorker,
    Direct,
}

/// The place of each of the worker's hops that was made for a request of the page, and that request's.
pub fn pairs(hops: &[(Leg, &Request)]) -> Vec<[usize; 2]> {
    let on = |leg| hops.iter().enumerate().filter(move |(_, hop)| hop.0 == leg).map(|(at, hop)| (at, hop.1));
    let mut asked = FxHashMap::<_, Vec<usize>>::default();
    for (at, request) in on(Leg::ToWorker) {
        asked.entry((&request.url, &request.method, request.after_consent)).or_default().push(at);
    }
    // The worker may send in any order, so bodies are matched first. It does not tell one that is a blob.
    let mut origins = vec![None; hops.len()];
    let mut firsts: Vec<_> = on(Leg::FromWorker).filter(|(_, hop)| hop.redirected_from.is_none()).collect();
    firsts.sort_by_key(|(_, hop)| hop.body.is_empty());
    for (at, hop) in firsts {
        let Some(left) = asked.get_mut(&(&hop.url, &hop.method, hop.after_consent)) else { continue };
        let found = left.iter().position(|&origin| hop.body.is_empty() || hop.body == hops[origin].1.body);
        origins[at] = found.map(|found| left.remove(found));
    }
    let mut chains = FxHashMap::default();
    let pair = |(at, hop): (usize, &'_ Request)| {
        let origin = hop.redirected_from.as_ref().map_or(origins[at], |from| chains.get(from).copied()?);
        chains.insert(hop.url.clone(), origin);
        Some([at, origin?])
    };
    on(Leg::FromWorker).filter_map(pair).collect()
}

pub fn merge(pairs: &[[usize; 2]], mut requests: Vec<Request>) -> Vec<Request> {
    let mut is_kept = vec![true; requests.len()];
    for &pair @ [at, _] in pairs {
        let [hop, origin] = requests.get_disjoint_mut(pair).expect("they are of different legs");
        if hop.redirected_from.is_some() {
            (hop.kind, hop.document, hop.initiators) =
                (origin.kind, origin.document.clone(), origin.initiators.clone());
        } else {
            is_kept[at] = false;
            origin.headers.extend(hop.headers.iter());
            if let Some(response) = hop.response.take() {
                let hash = origin.response.take().and_then(|passed_on| passed_on.hash);
                origin.response = Some(Response { hash, ..response });
            }
            origin.failure = hop.failure.take();
            origin.blocked |= hop.blocked;
        }
    }
    requests.into_iter().zip(is_kept).filter_map(|(request, is_kept)| is_kept.then_some(request)).collect()
}
