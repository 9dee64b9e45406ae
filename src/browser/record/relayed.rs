//! Makes one request of the two that the browser reports when a service worker passes one on.
//!
//! The page's says who asked and for what kind of thing, and the worker's what went over the wire.

use rustc_hash::FxHashMap;

use crate::visit::{Request, Response};

/// A request's part in this.
#[derive(Clone, Copy, PartialEq)]
pub enum Leg {
    /// A service worker answered it, or nothing did.
    ToWorker,
    /// A service worker's `fetch`.
    FromWorker,
    Direct,
}

pub fn merge(legs: &[Leg], mut requests: Vec<Request>) -> Vec<Request> {
    let on = |leg| requests.iter().enumerate().filter(move |(at, _)| legs[*at] == leg);
    let mut asked = FxHashMap::<_, Vec<usize>>::default();
    for (at, request) in on(Leg::ToWorker).rev() {
        asked.entry((&request.url, &request.method, request.after_consent)).or_default().push(at);
    }
    // Each of the worker's hops that has one, with the page's request.
    let mut pairs = Vec::new();
    let mut chains = FxHashMap::default();
    for (at, hop) in on(Leg::FromWorker) {
        let origin = match &hop.redirected_from {
            Some(from) => chains.get(from).copied().flatten(),
            None => asked.get_mut(&(&hop.url, &hop.method, hop.after_consent)).and_then(Vec::pop),
        };
        chains.insert(&hop.url, origin);
        pairs.extend(origin.map(|origin| [at, origin]));
    }
    let mut is_kept = vec![true; requests.len()];
    for pair @ [at, _] in pairs {
        let [hop, origin] = requests.get_disjoint_mut(pair).expect("they are of different legs");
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
            origin.blocked |= hop.blocked;
        }
    }
    requests.into_iter().zip(is_kept).filter_map(|(request, is_kept)| is_kept.then_some(request)).collect()
}
