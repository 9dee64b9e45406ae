//! Lets a domain's own conduct stand in for the one site that it lacks to be a third party.
//!
//! Any page can send tracking requests to a bystander, so what a domain is sent proves nothing here.
//! Only what its own code and its own server did counts.

use rustc_hash::FxHashSet;

use super::judge::Scores;
use super::scene::Endpoint;
use super::survey::{Survey, Total};
use super::traits::Trait;
use crate::visit::domain_of_host;

/// The least score of a flagged endpoint whose conduct a harmless one could share.
const LIKELY: f32 = 0.8;
const SURE: f32 = 0.9;

/// The domains that were caught tracking by their own doing.
pub(super) fn caught<'a>(survey: &'a Survey, scores: &Scores) -> FxHashSet<&'a str> {
    let score = |endpoint: &Endpoint| scores.get(endpoint).map_or(0.0, |(score, _)| *score);
    let domains = |test: &dyn Fn(&Endpoint, &Total) -> bool| -> FxHashSet<_> {
        let passed = survey.totals.iter().filter(|(endpoint, total)| test(endpoint, total));
        passed.map(|(endpoint, _)| domain_of_host(&endpoint.host)).collect()
    };
    let serve_more = domains(&|_, total| !is_pixel(total));
    domains(&|endpoint, total| match score(endpoint) {
        ..0.5 => false,
        own if endpoint.is_script => {
            let traits = total.tally.usual();
            let sends = traits.any(&[Trait::SendsReport, Trait::SendsPost]);
            let leads_to_tracking = |child: &Endpoint| {
                (sends && !child.is_script && score(child) >= 0.5) || own.min(score(child)) >= SURE
            };
            total.seen.children.iter().any(leads_to_tracking)
                || (own >= LIKELY && (sends || traits.has(Trait::KeepsId)))
        }
        own => {
            (own >= LIKELY && total.seen.plants_cookie)
                || (own >= SURE && !serve_more.contains(domain_of_host(&endpoint.host)))
        }
    })
}

/// Whether it answers with a picture that has nothing to show.
fn is_pixel(total: &Total) -> bool {
    let traits = total.tally.usual();
    traits.has(Trait::Image)
        && !traits.any(&[Trait::Content, Trait::Refused, Trait::Unanswered, Trait::Redirects])
}
