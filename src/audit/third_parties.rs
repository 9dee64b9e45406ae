//! Every third party that was contacted, and what it was sent.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Stage;
use super::load::{Contact, Examined, narrow};
use super::reach::Reach;
use crate::detect::{Category, Evidence};
use crate::visit::{Kind, shape, without_query};

#[derive(Debug, Serialize)]
pub struct ThirdParty {
    pub domain: String,
    pub owner: Option<&'static str>,
    /// Whether any request to it is tracking, or fetches a tracker.
    pub tracker: bool,
    /// Its gravest.
    pub category: Category,
    pub hosts: BTreeSet<String>,
    /// Those of the hosts that could not be reached in any load.
    pub unreachable: BTreeSet<String>,
    /// In a replay, those of the hosts with a script that the capture lacks.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub uncaptured: BTreeSet<String>,
    pub loads: BTreeSet<Stage>,
    /// The loads in which it is a tracker.
    pub tracks_in: BTreeSet<Stage>,
    pub requests: Vec<Sent>,
}

/// The requests to addresses of one shape.
#[derive(Debug, Serialize)]
pub struct Sent {
    /// The first of them, without its values.
    pub url: String,
    pub domain: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub tracker: bool,
    pub reason: String,
    pub evidence: BTreeSet<Evidence>,
    /// The most messages that the page sent through one such WebSocket.
    pub messages: usize,
    pub loads: BTreeSet<Stage>,
    pub stopped_by: BTreeSet<String>,
}

/// Trackers first.
pub fn sent<'l>(contacts: impl Iterator<Item = (&'l Examined<'l>, &'l Contact<'l>)>) -> Vec<Sent> {
    let mut shapes = BTreeMap::new();
    for (load, contact) in contacts {
        let (url, kind) = (&contact.request.url, contact.request.kind);
        let path = without_query(url).splitn(4, '/').nth(3).unwrap_or_default();
        let sent = shapes.entry((&contact.host, shape::masked(path), kind)).or_insert_with(|| Sent {
            url: load.secrets.request(url),
            domain: contact.domain().to_owned(),
            kind: kind.filter_option(),
            tracker: false,
            reason: load.secrets.hide(&contact.verdict.reason),
            evidence: BTreeSet::new(),
            messages: 0,
            loads: BTreeSet::new(),
            stopped_by: contact.stopped_by.clone(),
        });
        if contact.tracks() && !sent.tracker {
            (sent.tracker, sent.reason) = (true, load.secrets.hide(&contact.verdict.reason));
        }
        sent.messages = sent.messages.max(contact.request.messages.len());
        sent.evidence.extend(&contact.proof.evidence);
        sent.loads.extend(contact.counts.then_some(load.stage));
        narrow(&mut sent.stopped_by, contact);
    }
    let mut sent: Vec<_> = shapes.into_values().collect();
    sent.sort_by_key(|sent| !sent.tracker);
    sent
}

/// Trackers first.
pub fn of(loads: &[Examined]) -> Vec<ThirdParty> {
    let mut domains = BTreeMap::<_, Vec<_>>::new();
    for load in loads {
        for contact in load.contacts.iter().filter(|contact| contact.is_third()) {
            domains.entry(contact.domain()).or_default().push((load, contact));
        }
    }
    let describe = |(domain, seen): (&str, Vec<(&Examined, &Contact)>)| {
        let hosts = |test: fn(&Contact) -> bool| -> BTreeSet<_> {
            let chosen = seen.iter().filter(|(_, contact)| test(contact));
            chosen.map(|(load, contact)| load.secrets.hide(&contact.host)).collect()
        };
        let stages = |test: fn(&Contact) -> bool| {
            seen.iter()
                .filter(|(_, contact)| contact.counts && test(contact))
                .map(|(load, _)| load.stage)
                .collect()
        };
        ThirdParty {
            domain: domain.to_owned(),
            owner: seen.iter().find_map(|(_, contact)| contact.owner()),
            tracker: seen.iter().any(|(_, contact)| contact.tracks()),
            category: seen.iter().map(|(_, contact)| contact.verdict.category).min().unwrap_or_default(),
            hosts: hosts(|_| true),
            unreachable: &hosts(|contact| contact.reach == Reach::CutOff)
                - &hosts(|contact| contact.reach == Reach::Answered),
            uncaptured: hosts(|contact| contact.request.uncaptured && contact.request.kind == Kind::Script),
            loads: stages(|_| true),
            tracks_in: stages(|contact| contact.tracks()),
            requests: sent(seen.iter().copied()),
        }
    };
    let mut parties: Vec<_> = domains.into_iter().map(describe).collect();
    parties.sort_by_key(|party| (!party.tracker, party.category));
    parties
}
