//! What each script file is, did and sent, over all loads.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::load::{Contact, Examined, narrow};
use super::reach::Reach;
use super::{Cookie, Finding, FindingKind, Sent, Stage, StoredKey, purposes, third_parties};
use crate::detect::{Category, Evidence};
use crate::parties::Party;
use crate::visit::{Kind, without_query};

const LONGEST_CHAIN: usize = 12;

#[derive(Debug, Serialize)]
pub struct Script {
    /// Without its query.
    pub url: String,
    pub party: Party,
    pub tracker: bool,
    pub owner: Option<&'static str>,
    pub category: Category,
    pub score: f32,
    pub reason: String,
    pub evidence: BTreeSet<Evidence>,
    /// The fingerprinting techniques whose calls it made, whether or not a result was sent.
    pub techniques: BTreeSet<Evidence>,
    /// What it called or had a library call, by purpose.
    pub apis: BTreeMap<&'static str, BTreeSet<String>>,
    /// The events of the keyboard, the pointer, touch and the device's sensors that it listens for.
    pub listens_to: BTreeMap<&'static str, BTreeSet<String>>,
    /// Its requests to third parties.
    pub sent: Vec<Sent>,
    pub cookies: Vec<Cookie>,
    pub storage: Vec<StoredKey>,
    /// On the wire.
    pub bytes: Option<u64>,
    /// From the page to whatever loaded it.
    pub loaded_by: Vec<String>,
    pub loads: BTreeSet<Stage>,
    pub stopped_by: BTreeSet<String>,
}

pub fn of(
    loads: &[Examined],
    findings: &[Finding],
    cookies: &[Cookie],
    storage: &[StoredKey],
) -> Vec<Script> {
    let mut scripts = BTreeMap::new();
    let mut sent = BTreeMap::<_, Vec<_>>::new();
    for load in loads {
        for contact in &load.contacts {
            if contact.request.kind == Kind::Script {
                let url = load.secrets.file(&contact.request.url);
                scripts
                    .entry(url.clone())
                    .or_insert_with(|| Script::new(url, load, contact))
                    .see(load, contact);
            }
            for sender in contact.sender.iter().chain(&contact.proof.suppliers).filter(|_| contact.is_third())
            {
                sent.entry(load.secrets.file(sender)).or_default().push((load, contact));
            }
        }
        for calls in &load.visit.calls {
            for (url, (group, event)) in
                calls.stack.iter().flat_map(|url| purposes::listeners(calls).map(move |heard| (url, heard)))
            {
                let Some(script) = scripts.get_mut(&load.secrets.file(url)) else { continue };
                script.listens_to.entry(group).or_default().insert(event.to_owned());
            }
        }
        for (url, used) in load.visit.attributions() {
            let Some(script) = scripts.get_mut(&load.secrets.file(url)) else { continue };
            for api in used.executed.union(&used.caused) {
                script.apis.entry(purposes::of(api)).or_default().insert((*api).to_owned());
            }
            script.techniques.extend(load.gatherers.get(without_query(url)).into_iter().flatten());
        }
    }
    let mut scripts: Vec<_> = scripts.into_values().collect();
    for script in &mut scripts {
        script.sent = third_parties::sent(sent.remove(&script.url).into_iter().flatten());
        script.cookies =
            cookies.iter().filter(|cookie| cookie.set_by.contains(&script.url)).cloned().collect();
        script.storage = storage.iter().filter(|key| key.set_by.contains(&script.url)).cloned().collect();
    }
    for finding in findings {
        if let Some(script) = scripts.iter_mut().find(|script| Some(&script.url) == finding.script.as_ref()) {
            script.answer_for(finding);
        }
    }
    scripts.sort_by_key(|script| (!script.tracker, script.party == Party::First, script.category));
    scripts
}

impl Script {
    fn new(url: String, load: &Examined, contact: &Contact) -> Self {
        let (evidence, techniques, apis, listens_to, sent, cookies, storage, loads) = Default::default();
        Self {
            url,
            party: contact.standing.party(),
            tracker: false,
            owner: contact.owner(),
            category: Category::default(),
            score: -1.0,
            reason: String::new(),
            bytes: None,
            loaded_by: chain(load, contact),
            stopped_by: contact.stopped_by.clone(),
            evidence,
            techniques,
            apis,
            listens_to,
            sent,
            cookies,
            storage,
            loads,
        }
    }

    /// The load in which it did most decides.
    fn see(&mut self, load: &Examined, contact: &Contact) {
        let verdict = &contact.verdict;
        if (verdict.tracker, verdict.evidence.len(), verdict.score)
            > (self.tracker, self.evidence.len(), self.score)
        {
            (self.tracker, self.category, self.score) = (verdict.tracker, verdict.category, verdict.score);
            (self.reason, self.evidence) = (load.secrets.hide(&verdict.reason), verdict.evidence.clone());
            // One site is all that an audit has.
            self.reason = self.reason.replace(" on 1 of 1 sites", "");
        }
        let response = contact
            .request
            .response
            .as_ref()
            .filter(|response| response.status < 400 && contact.reach != Reach::CutOff);
        if response.is_none() && self.bytes.is_none() && contact.is_third() && !self.tracker {
            self.reason = "it did not load, so nothing is known of it".into();
        }
        self.bytes = self.bytes.max(response.and_then(|response| response.size));
        self.loads.extend(contact.counts.then_some(load.stage));
        narrow(&mut self.stopped_by, contact);
    }

    /// A crawl judges no script of the site's own, and types nothing.
    fn answer_for(&mut self, finding: &Finding) {
        let domain = &finding.domain;
        let is_all = !self.tracker || (self.category == Category::Analytics && self.evidence.is_empty());
        let (category, reason) = match finding.kind {
            FindingKind::TrackerCopy if !self.tracker => (
                Category::Analytics,
                format!("the site serves it, but it reports on the visitor to {domain}"),
            ),
            FindingKind::KeyLogging | FindingKind::FormLeak if self.party == Party::Third && is_all => {
                (Category::FormCapture, format!("it sends what is typed into forms to {domain}"))
            }
            _ => return,
        };
        (self.tracker, self.category, self.score, self.reason) = (true, category, 1.0, reason);
        self.evidence.extend(self.sent.iter().flat_map(|sent| &sent.evidence));
    }
}

fn chain<'a>(load: &Examined<'a>, contact: &Contact<'a>) -> Vec<String> {
    let cause = |contact: &Contact<'a>| -> Option<&'a str> {
        let request = contact.request;
        let cause = request.redirected_from.as_deref().or(contact.sender).unwrap_or(&request.document);
        Some(cause).filter(|cause| request.kind != Kind::Page && !cause.is_empty())
    };
    let mut chain = Vec::new();
    for url in std::iter::successors(cause(contact), |url| cause(load.file(url)?)).take(LONGEST_CHAIN) {
        let url = load.secrets.file(url);
        if !chain.contains(&url) {
            chain.insert(0, url);
        }
    }
    chain
}
