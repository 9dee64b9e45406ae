//! Puts a score into a category and into words that a list's maintainer can check.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::model::ScriptTree;
use super::pool::{self, Level};
use super::survey::{ByRow, Survey, Total};
use super::traits::{Trait, Traits};
use super::{Category, Evidence, Model, Verdict};
use crate::parties::sells_adverts;

/// How many findings a reason lists.
const FINDINGS: usize = 4;

/// What settled a score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grounds {
    Model,
    Published,
    Proof,
    /// The page uses the answer.
    Needed,
    /// Code that was seen to send nothing that tracks.
    Silent,
    Loader,
    /// Only the browser sends to it.
    PolicyReports,
}

pub fn verdict<'a>(
    survey: &Survey,
    model: &Model,
    total: &'a Total,
    (score, grounds): (f32, Grounds),
    findings: &mut ByRow<'a, String>,
) -> Verdict {
    let (tracker, traits) = (score >= 0.5, total.tally.usual());
    let evidence = if grounds == Grounds::Published { BTreeSet::new() } else { total.seen.evidence.clone() };
    let reason = match grounds {
        Grounds::Published if !total.is_script => "the published method judges only scripts".into(),
        Grounds::Published if total.caused.count() == 0 => "it calls no watched API".into(),
        Grounds::Published => {
            let row = survey.published_row(&model.published, total);
            let (found, like) = (
                tree_findings(&model.published, &row),
                if tracker { "trackers" } else { "harmless scripts" },
            );
            if found.is_empty() {
                format!("its API calls are like those of {like}")
            } else {
                format!("like {like}, it {}", listed(&found))
            }
        }
        Grounds::Proof => match total.sites.count() {
            1 => sent(total),
            sites => format!("{} on {} of {sites} sites", sent(total), total.proven),
        },
        Grounds::Loader => {
            let hosts: BTreeSet<_> =
                survey.children(total).map(|child| survey.totals[child].host.to_string()).collect();
            format!(
                "it loads nothing but trackers, from {}",
                listed(&hosts.into_iter().take(FINDINGS).collect::<Vec<_>>())
            )
        }
        Grounds::Model if tracker => {
            let seen = if evidence.is_empty() { String::new() } else { format!("; {}", sent(total)) };
            let findings = findings.get(survey, total, |row| model_findings(model, row).join("; "));
            format!("it behaves like a tracker: {findings}{seen}")
        }
        Grounds::PolicyReports => "it gets only the browser's reports on a content security policy".into(),
        Grounds::Needed if total.is_script => "it calls a service whose answers the page uses".into(),
        Grounds::Needed => "the page uses the answer".into(),
        _ if traits.has(Trait::Library) => {
            "a library: it makes requests only for the scripts that call it".into()
        }
        _ if traits.has(Trait::Content) => format!("it {}", Trait::Content.words()),
        Grounds::Silent if !evidence.is_empty() => format!("{}, too little to show tracking", sent(total)),
        Grounds::Silent if traits.has(Trait::LoadsScript) => {
            "it was not seen to report on the visitor, and what it loads is judged apart".into()
        }
        Grounds::Silent => "it was not seen to send anything about the visitor".into(),
        Grounds::Model if score >= 0.25 => "its behaviour points neither way".into(),
        Grounds::Model => "it behaves like harmless content".into(),
    };
    let category = match category(tracker, grounds, traits, &evidence) {
        // The owner's trade only says what kind of tracker it is.
        Category::Analytics | Category::Loader if sells_adverts(&total.host) => Category::Advertising,
        category => category,
    };
    Verdict { tracker, score, category, reason, evidence }
}

fn category(tracker: bool, grounds: Grounds, traits: Traits, evidence: &BTreeSet<Evidence>) -> Category {
    let across_sites =
        [Trait::SetsIdCookie, Trait::GetsCookie, Trait::RedirectsAway, Trait::RedirectedFromAway];
    let only_loads = traits.has(Trait::LoadsScript) && !traits.any(&[Trait::SendsReport, Trait::SendsPost]);
    match tracker {
        false if matches!(grounds, Grounds::Needed | Grounds::PolicyReports) => Category::Service,
        false if traits.has(Trait::Library) => Category::Library,
        false => Category::Content,
        true if evidence.contains(&Evidence::SessionReplay) => Category::SessionReplay,
        true if evidence.iter().any(|evidence| evidence.is_fingerprinting()) => Category::Fingerprinting,
        true if evidence.contains(&Evidence::CookieSyncing) || traits.any(&across_sites) => {
            Category::Advertising
        }
        true if only_loads && grounds != Grounds::Proof => Category::Loader,
        true => Category::Analytics,
    }
}

/// `t.example is sent an identifier and the referrer`
fn sent(total: &Total) -> String {
    let thing = |evidence: &Evidence| match evidence {
        Evidence::IdentifierSent => "a stored identifier",
        Evidence::CookieSyncing => "another party's identifier (cookie syncing)",
        Evidence::CanvasFingerprinting => "a canvas fingerprint",
        Evidence::FontFingerprinting => "a font fingerprint",
        Evidence::AudioFingerprinting => "an audio fingerprint",
        Evidence::WebGlFingerprinting => "a WebGL fingerprint",
        Evidence::WebRtcFingerprinting => "a WebRTC fingerprint",
        Evidence::SessionReplay => "a recording of the page (session replay)",
        Evidence::PageAddressSent => "the page's address",
        Evidence::ReferrerSent => "the referrer",
        Evidence::DeviceValuesSent => "device values",
    };
    let things: Vec<_> = total.seen.evidence.iter().map(|evidence| thing(evidence).to_owned()).collect();
    let what = if things.is_empty() {
        "a report on the visit that the page has no use for".into()
    } else {
        listed(&things)
    };
    format!("{} is sent {what}", total.seen.receiver.as_deref().unwrap_or("a third party"))
}

/// The set bits on a script's way through a tree.
fn tree_findings(tree: &ScriptTree, row: &[f32]) -> Vec<String> {
    let set = tree.tree.steps(row).filter(|&(column, _)| row[column] == 1.0);
    set.map(|(column, _)| tree.words(column)).take(FINDINGS).collect()
}

/// The telling traits that did most to raise the score: the endpoint's own, then its neighbours'.
fn model_findings(model: &Model, row: &[f32]) -> Vec<String> {
    // What is unknown is no finding, and gets no part of the score.
    let row: Vec<_> = row.iter().map(|share| share.max(0.0)).collect();
    let mut effects: Vec<_> = model.requests.contributions(&row).into_iter().enumerate().collect();
    effects.retain(|&(column, effect)| effect >= 0.0 && row[column] > 0.0);
    effects.sort_by(|a, b| b.1.total_cmp(&a.1));
    let telling = effects.iter().filter_map(|&(column, _)| Some((pool::meaning(column)?, row[column])));
    let (own, around): (Vec<_>, Vec<_>) = telling
        .filter(|((_, one), _)| one.is_telling())
        .partition(|((level, _), _)| *level == Level::Endpoint);
    let own = own.into_iter().filter(|(_, share)| *share >= 0.5);
    let own: Vec<_> = own.map(|((_, one), _)| one.words().to_owned()).take(FINDINGS).collect();
    let mut told: FxHashSet<_> = own.iter().map(String::as_str).collect();
    let around = around.into_iter().filter(|((_, one), _)| told.insert(one.words()));
    let around = around.take(FINDINGS.saturating_sub(own.len() + 1)).map(|((level, one), share)| {
        let amount = if share > 0.5 { "most" } else { "some" };
        let place = if level == Level::Host { "host" } else { "domain" };
        format!("{amount} of what its {place} serves {}", one.words())
    });
    let findings: Vec<_> =
        (!own.is_empty()).then(|| format!("it {}", listed(&own))).into_iter().chain(around).collect();
    if findings.is_empty() { vec!["it is loaded and served as trackers are".into()] } else { findings }
}

/// `a, b and c`
fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}
