//! What verification needs to know of a visit. Reading this back is far cheaper than judging it again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Exception, Role, Sighting};
use crate::detect::Verdict;
use crate::parties::Standing;
use crate::visit::{Kind, Visit};

#[derive(Serialize, Deserialize)]
pub struct Docket<'a> {
    pub entry: &'a str,
    pub(super) site: String,
    pub(super) page: &'a str,
    pub(super) items: Vec<Item<'a>>,
}

/// One [`Sighting`].
#[derive(Serialize, Deserialize)]
pub(super) struct Item<'a> {
    pub url: &'a str,
    pub kind: Kind,
    pub method: &'a str,
    pub host: &'a str,
    /// Empty for a first party's request.
    pub path: &'a str,
    pub standing: Standing,
    /// Whether any rule that matches it does harm.
    pub must_load: bool,
    /// If it tracks, spared or not.
    #[serde(borrow)]
    pub charge: Option<Charge<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Charge<'a> {
    pub script: Option<&'a str>,
    pub grounds: Arc<Verdict>,
    /// Whether it has no verdict of its own, and only goes with a tracker.
    pub is_nominated: bool,
    pub was_checked: bool,
    pub is_plain: bool,
    pub excuse: Option<Excuse<'a>>,
}

/// The [`Exception`] that spares a request.
#[derive(Serialize, Deserialize)]
pub(super) struct Excuse<'a> {
    pub because: &'a str,
    pub pictures: Option<[String; 2]>,
    pub is_local: bool,
}

impl<'a> Docket<'a> {
    pub fn of(visit: &'a Visit, sightings: &'a [Sighting]) -> Self {
        Self {
            entry: &visit.job.entry,
            site: visit.site().unwrap_or_default(),
            page: visit.final_url.as_deref().unwrap_or_default(),
            items: sightings.iter().map(Item::of).collect(),
        }
    }
}

impl<'a> Item<'a> {
    fn of(sighting @ Sighting { request, judged, role, host, .. }: &'a Sighting) -> Self {
        let charge = |exception: Option<&'a Exception>| Charge {
            script: judged.script,
            grounds: sighting.grounds(),
            is_nominated: !judged.verdict.tracker,
            was_checked: sighting.was_checked,
            is_plain: sighting.is_plain,
            excuse: exception.map(|exception| Excuse {
                because: &exception.because,
                pictures: exception.pictures.clone(),
                is_local: exception.is_local(),
            }),
        };
        Self {
            url: &request.url,
            kind: request.kind,
            method: &request.method,
            host,
            path: if *role == Role::FirstParty { "" } else { sighting.path() },
            standing: judged.standing,
            must_load: matches!(role, Role::FirstParty | Role::Harmless | Role::Spared(_)),
            charge: match role {
                Role::Tracking => Some(charge(None)),
                Role::Spared(exception) => Some(charge(Some(exception))),
                Role::Unclear | Role::Harmless | Role::FirstParty => None,
            },
        }
    }

    pub fn excuse(&self) -> Option<&Excuse<'a>> {
        self.charge.as_ref()?.excuse.as_ref()
    }
}
