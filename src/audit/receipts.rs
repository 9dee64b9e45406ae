//! A consent tool keeps a record of each answer, under an identifier. That is not the tracking that
//! the visitor refused.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::load::{Contact, Examined};
use super::{FindingKind, Stage};
use crate::blocklist::Spared;
use crate::detect::{Category, Verdict, payload, plants_cookie};
use crate::visit::{Alphabet, ConsentOutcome, Kind, shape, without_query};

static KNOWN_TOOLS: LazyLock<Spared> = LazyLock::new(Spared::consent_tools);

const WORD: &Alphabet = &Alphabet::alphanumeric_and(b"-_.");
static TIME_OF_DAY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+:[0-9]{2}:[0-9.]+").expect("a valid expression"));

/// Sets [`Contact::is_receipt`], and clears a script that sent no other report.
pub fn mark(loads: &mut [Examined]) {
    let keepers = keepers(loads);
    for load in loads {
        let is_answered = matches!(load.visit.consent, ConsentOutcome::Accepted | ConsentOutcome::Rejected);
        // Whether all that a script reported is receipts.
        let mut senders = BTreeMap::new();
        for contact in load.contacts.iter_mut().filter(|contact| contact.is_third() && contact.reports()) {
            let is_kept = keeper(contact).is_some_and(|keeper| keepers.contains(&keeper));
            let is_probe = contact.proof.evidence.iter().any(|&evidence| FindingKind::of(evidence).is_some());
            contact.is_receipt =
                (is_answered && contact.request.after_consent && !is_probe && !contact.leaks())
                    && (is_kept || KNOWN_TOOLS.covers(&contact.request.url));
            *senders.entry(contact.sender).or_insert(true) &= contact.is_receipt;
        }
        for contact in load.contacts.iter_mut().filter(|contact| contact.tracks()) {
            let is_tool = contact.request.kind == Kind::Script
                && !contact.proof.proven
                && senders.get(&Some(without_query(&contact.request.url))) == Some(&true);
            if contact.is_receipt || is_tool {
                let evidence = contact.verdict.evidence.clone();
                let reason = "it keeps a record of the answer to the consent dialog".into();
                contact.verdict =
                    Arc::new(Verdict { category: Category::Service, reason, evidence, ..Verdict::default() });
            }
        }
    }
}

/// The sender and the receiver.
fn keeper<'a>(contact: &Contact<'a>) -> Option<(&'a str, String)> {
    Some((contact.sender?, contact.domain().to_owned()))
}

/// The senders that were there before the answer, and identify the visitor to a domain as consent is
/// refused and at no other time: not while the dialog waits, nor after the reload. Each is a third
/// party's script that draws, or else its receiver [`only_hears_answers`].
fn keepers<'a>(loads: &[Examined<'a>]) -> BTreeSet<(&'a str, String)> {
    let (mut by_tools, mut by_others, mut otherwise) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for load in loads.iter().filter(|load| load.stage != Stage::AfterAccept) {
        let mut is_reloaded = false;
        for contact in &load.contacts {
            is_reloaded |= contact.request.after_consent && contact.request.kind == Kind::Page;
            if !(contact.is_third() && contact.reports() && contact.identifies()) {
                continue;
            }
            let file = contact.sender.and_then(|script| load.file(script));
            let file = file.filter(|file| !file.request.after_consent);
            let senders = match file.filter(|_| contact.request.after_consent && !is_reloaded) {
                Some(file) if file.is_third() && load.is_by_widget(contact) => &mut by_tools,
                Some(_) => &mut by_others,
                None => &mut otherwise,
            };
            senders.insert((contact.sender, contact.domain()));
        }
    }
    by_others.retain(|&(_, domain)| {
        otherwise.iter().all(|&(_, other)| other != domain) && only_hears_answers(loads, domain)
    });
    let keepers = by_tools.difference(&otherwise).chain(&by_others);
    keepers.filter_map(|&(sender, domain)| Some((sender?, domain.to_owned()))).collect()
}

/// Whether `domain` is told one thing on rejection and another on acceptance, but no more, and plants no
/// cookie for other sites. A tracker is told the same either way, or more once it is allowed.
fn only_hears_answers(loads: &[Examined], domain: &str) -> bool {
    let told = |outcome| -> Option<Vec<_>> {
        let load = loads.iter().find(|load| load.visit.consent == outcome)?;
        let all = || load.contacts.iter().filter(|contact| contact.domain() == domain);
        let reports = all().filter(|contact| contact.request.after_consent && contact.reports());
        let plants = all().any(|contact| plants_cookie(contact.request, load.visit.started));
        (!plants).then(|| reports.map(|contact| choices(&payload(contact.request))).collect())
    };
    told(ConsentOutcome::Rejected).zip(told(ConsentOutcome::Accepted)).is_some_and(|(no, yes)| {
        (1..=no.len()).contains(&yes.len()) && yes.iter().any(|report| !no.contains(report))
    })
}

/// The words and flags of a text, without the identifiers, times and counts that differ between any two
/// loads.
fn choices(text: &str) -> Vec<String> {
    let text = TIME_OF_DAY.replace_all(text, " ").to_lowercase();
    let is_choice = |run: &&str| match run.bytes().any(|byte| byte.is_ascii_digit()) {
        true => run.bytes().all(|byte| matches!(byte, b'0' | b'1')),
        false => !shape::holds_value(run),
    };
    let runs = WORD.runs(&text, 1);
    runs.filter(is_choice).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_differ_by_their_answer_alone() {
        let record = |id: &str, time: &str, answer: &str| {
            choices(&format!(r#"{{"id":"{id}","at":"2026-03-01T09:{time}Z","stats":{answer}}}"#))
        };
        let first = |answer| record("0b1e4c1a-abcd-4ef0-9d2c-5a7e3f10beef", "10:11.101", answer);
        let second = |answer| record("77aa01f3-1010-4aaa-8fed-93c1d2e07b55", "11:01.532", answer);
        for (no, yes) in
            [("false", "true"), ("0", "1"), ("[]", "[\"ads\"]"), ("\"DENY_ALL\"", "\"ALLOW_ALL\"")]
        {
            assert_eq!(first(no), second(no));
            assert_ne!(first(no), second(yes));
        }
    }
}
