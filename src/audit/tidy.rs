//! Takes out of the loads what would be blamed on the wrong party.

use super::Stage;
use crate::visit::{ConsentOutcome, Status, Visit};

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
