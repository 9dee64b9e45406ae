//! A consent tool keeps a record of each answer, under an identifier. That is not the tracking that
//! the visitor refused.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use super::load::{Contact, Examined};
use super::{FindingKind, Stage};
use crate::blocklist::Spared;
use crate::detect::{Category, Verdict};
use crate::visit::{ConsentOutcome, Kind, without_query};

static KNOWN_TOOLS: LazyLock<Spared> = LazyLock::new(Spared::consent_tools);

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

/// The scripts that draw, were there before the answer, and identify the visitor to a domain as consent
/// is refused and at no other time: not while the dialog waits, nor after the reload.
fn keepers<'a>(loads: &[Examined<'a>]) -> BTreeSet<(&'a str, String)> {
    let (mut on_refusal, mut otherwise) = (BTreeSet::new(), BTreeSet::new());
    for load in loads.iter().filter(|load| load.stage != Stage::AfterAccept) {
        let mut is_reloaded = false;
        for contact in &load.contacts {
            is_reloaded |= contact.request.after_consent && contact.request.kind == Kind::Page;
            if !(contact.is_third() && contact.reports() && contact.identifies()) {
                continue;
            }
            let file = contact.sender.and_then(|script| load.file(script));
            let is_tool = file.is_some_and(|file| file.is_third() && !file.request.after_consent)
                && load.is_by_widget(contact);
            let is_answer = is_tool && contact.request.after_consent && !is_reloaded;
            if is_answer { &mut on_refusal } else { &mut otherwise }.extend(keeper(contact));
        }
    }
    &on_refusal - &otherwise
}
