//! Lets a domain's own conduct stand in for the one site that it lacks to be a third party.
//!
//! Any page can send tracking requests to a bystander, so what a domain is sent proves nothing here.
//! Only what its own code and its own server did counts.

use rustc_hash::FxHashSet;

use super::survey::{Survey, Total};
use super::traits::Trait;

/// The least score of a flagged endpoint whose conduct a harmless one could share.
const LIKELY: f32 = 0.8;
const SURE: f32 = 0.9;

/// The domains that were caught tracking by their own doing. `score` takes a place among the totals.
pub(super) fn caught(survey: &Survey, score: impl Fn(usize) -> f32) -> FxHashSet<&str> {
    let serve_more: FxHashSet<_> =
        survey.totals.iter().filter(|total| !is_pixel(total)).map(Total::domain).collect();
    let is_caught = |&(at, total): &(usize, &Total)| match score(at) {
        ..0.5 => false,
        own if total.is_script => {
            total.tally.usual().any(&[Trait::SendsReport, Trait::SendsPost, Trait::KeepsId])
                || (own >= SURE && survey.children(total).any(|child| score(child) >= SURE))
        }
        own => {
            (own >= LIKELY && total.seen.plants_cookie)
                || (own >= SURE && !serve_more.contains(total.domain()))
        }
    };
    survey.totals.iter().enumerate().filter(is_caught).map(|(_, total)| total.domain()).collect()
}

/// Whether it answers with a picture that has nothing to show.
fn is_pixel(total: &Total) -> bool {
    let traits = total.tally.usual();
    traits.has(Trait::Image)
        && !traits.any(&[Trait::Content, Trait::Refused, Trait::Unanswered, Trait::Redirects])
}
