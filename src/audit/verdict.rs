//! The audit in a word and a sentence. "Saw no trackers" and "could not look" never read the same.

use std::collections::BTreeSet;

use serde::Serialize;

use super::secrets::Secrets;
use super::{Audit, FindingKind, Gravity, Stage, ThirdParty};
use crate::render::counted;
use crate::visit::{ConsentOutcome, Visit, parents};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    TracksAfterRejection,
    Tracks,
    /// No tracker was seen, but not everything could be looked at.
    Inconclusive,
    Clean,
}

/// How the gap begins that is a capture's, and no fault of the run.
pub const CAPTURE_LACKS: &str = "The capture lacks scripts of";

pub fn gaps(
    visits: &[(Stage, Visit)],
    third_parties: &[ThirdParty],
    allowed: &[String],
    secrets: &Secrets,
) -> Vec<String> {
    let mut gaps = Vec::new();
    let is_allowed =
        |host: &str| parents(host).any(|name| allowed.iter().any(|dead| dead.eq_ignore_ascii_case(name)));
    let hosts = third_parties.iter().flat_map(|party| &party.unreachable).map(String::as_str);
    let hosts: Vec<_> = hosts.filter(|host| !is_allowed(host)).collect();
    if !hosts.is_empty() {
        gaps.push(format!(
            "{} could not be reached, as happens behind a DNS filter: {}. Name a host that is simply dead \
             with --allow-unreachable.",
            counted(hosts.len(), "third-party host"),
            hosts.join(", ")
        ));
    }
    let hosts = third_parties.iter().flat_map(|party| &party.uncaptured).map(String::as_str);
    let hosts: Vec<_> = hosts.filter(|host| !is_allowed(host)).collect();
    if !hosts.is_empty() {
        gaps.push(format!("{CAPTURE_LACKS} {}, so they did not run.", hosts.join(", ")));
    }
    let has_dialog = visits.iter().any(|(stage, _)| *stage == Stage::AfterAccept);
    for (stage, visit) in visits {
        let problems =
            (!visit.is_good()).then(|| format!("the page did not load: {}", secrets.hide(&visit.reason)));
        let stayed = (visit.consent == ConsentOutcome::Failed)
            .then(|| "the consent dialog could not be answered".into());
        let lost = matches!(stage, Stage::AfterAccept | Stage::AfterReject)
            && visit.is_good()
            && visit.consent == ConsentOutcome::NoDialog;
        let lost = lost.then(|| "the consent dialog did not come this time".into());
        let cut =
            visit.cut_short.iter().map(|cap| format!("the record was cut short: {}", secrets.hide(cap)));
        let problems = problems.into_iter().chain(stayed).chain(lost).chain(cut);
        gaps.extend(problems.map(|problem| format!("{}: {problem}.", stage.title(has_dialog))));
    }
    gaps
}

pub fn of(audit: &Audit) -> (Outcome, String) {
    let site = &audit.site;
    let after_rejection: BTreeSet<_> =
        audit.found(FindingKind::TrackingAfterRejection).map(|found| &found.domain).collect();
    let grave = audit.findings.iter().filter(|found| found.kind.gravity() == Gravity::Grave);
    let trackers = audit.trackers().map(|party| &party.domain).chain(grave.map(|found| &found.domain));
    let trackers = trackers.collect::<BTreeSet<_>>().len();
    let domains = |count| counted(count, "third-party domain");
    if !after_rejection.is_empty() {
        let count = domains(after_rejection.len());
        (
            Outcome::TracksAfterRejection,
            format!("{site} tracks visitors even after they reject consent, through {count}."),
        )
    } else if trackers > 0 {
        let is_quiet = |stage| {
            audit
                .loads
                .iter()
                .any(|load| load.name == stage && load.trackers == 0 && load.status == Default::default())
        };
        let when = match audit.has_dialog() {
            false => " No consent dialog was found.",
            true if audit.gaps.is_empty()
                && is_quiet(Stage::BeforeConsent)
                && is_quiet(Stage::AfterReject) =>
            {
                " It does so only once they accept."
            }
            true if audit.found(FindingKind::TrackingBeforeConsent).next().is_some() => {
                " It begins before they consent."
            }
            true => "",
        };
        (Outcome::Tracks, format!("{site} tracks visitors through {}.{when}", domains(trackers)))
    } else if !audit.gaps.is_empty() {
        (
            Outcome::Inconclusive,
            format!("The audit of {site} is incomplete, so trackers cannot be ruled out."),
        )
    } else {
        let contacted = domains(audit.third_parties.len());
        (Outcome::Clean, format!("No third-party tracker was found on {site}. It contacts {contacted}."))
    }
}
