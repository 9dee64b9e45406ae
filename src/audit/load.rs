//! One load of the site, with every request judged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::reach::Reach;
use super::secrets::Secrets;
use super::{Context, Cookie, FindingKind};
use crate::detect::{CloseUp, Digest, Evidence, Method, Proof, Relays, Survey, Verdict, is_report, judge};
use crate::parties::{Contacts, Parties, Party, Site, Standing, company_of, owner_of_host};
use crate::visit::{ConsentOutcome, Kind, Request, Status, Visit, domain_of_host, host_of, without_query};

/// What the visitor has told the site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Nothing. It is also the one load of a site that shows no dialog.
    BeforeConsent,
    AfterReject,
    AfterAccept,
    /// Only Global Privacy Control.
    Gpc,
}

impl Stage {
    /// Where no dialog was found, there is no consent for a load to come before.
    pub fn title(self, has_dialog: bool) -> &'static str {
        let first = if has_dialog { "Before consent" } else { "Ordinary visit" };
        [first, "After rejecting", "After accepting", "With GPC"][self as usize]
    }
}

/// A load in numbers. After a confirmed rejection, only what follows it counts.
#[derive(Debug, Serialize)]
pub struct Load {
    pub name: Stage,
    pub status: Status,
    pub consent: ConsentOutcome,
    pub third_parties: usize,
    pub trackers: usize,
    pub tracking_requests: usize,
    pub third_party_cookies: usize,
}

impl Load {
    pub(super) fn of(name: Stage, visit: &Visit, examined: &[Examined], cookies: &[Cookie]) -> Self {
        let own = examined.iter().filter(|load| load.stage == name).flat_map(|load| &load.contacts);
        let third: Vec<_> = own.filter(|contact| contact.counts && contact.is_third()).collect();
        let tracking = || third.iter().filter(|contact| contact.tracks());
        let is_held = |cookie: &&Cookie| cookie.party == Party::Third && cookie.loads.contains(&name);
        Self {
            name,
            status: visit.status,
            consent: visit.consent,
            third_parties: third.iter().map(|contact| contact.domain()).collect::<BTreeSet<_>>().len(),
            trackers: tracking().map(|contact| contact.domain()).collect::<BTreeSet<_>>().len(),
            tracking_requests: tracking().count(),
            third_party_cookies: cookies.iter().filter(is_held).count(),
        }
    }
}

/// A request, and what is known of it.
pub struct Contact<'a> {
    pub request: &'a Request,
    /// For a cloaked host, the third party's.
    pub host: String,
    pub standing: Standing,
    pub verdict: Arc<Verdict>,
    pub proof: Proof<'a>,
    /// The script or document to answer for it.
    pub sender: Option<&'a str>,
    /// Not so for what came before a confirmed rejection.
    pub counts: bool,
    /// The lists that block it, or something that led to it.
    pub stopped_by: BTreeSet<String>,
    /// What it carries of what was typed, in words.
    pub typed: Vec<(FindingKind, &'static str)>,
    /// Whether it is a consent tool's record of the visitor's answer.
    pub is_receipt: bool,
    pub reach: Reach,
}

impl Contact<'_> {
    pub fn domain(&self) -> &str {
        domain_of_host(&self.host)
    }

    pub fn owner(&self) -> Option<&'static str> {
        owner_of_host(&self.host).map(|owner| owner.company).or_else(|| company_of(self.domain()))
    }

    pub fn is_third(&self) -> bool {
        self.standing.is_third()
    }

    pub fn tracks(&self) -> bool {
        self.verdict.tracker
    }

    /// Whether it gives what was typed to a third party that shows nothing for it.
    pub fn leaks(&self) -> bool {
        self.typed.iter().any(|(kind, _)| matches!(kind, FindingKind::KeyLogging | FindingKind::FormLeak))
    }

    /// Whether it is tracking in itself, and not only the download of a tracker.
    pub fn reports(&self) -> bool {
        let is_code = matches!(self.request.kind, Kind::Script | Kind::Frame);
        self.tracks() && (!is_code || self.proof.proven || self.leaks() || is_report(self.request))
    }

    /// Whether the receiver can tell this visitor from the next by it.
    pub fn identifies(&self) -> bool {
        let is_anonymous = |evidence: &Evidence| {
            matches!(
                evidence,
                Evidence::PageAddressSent | Evidence::ReferrerSent | Evidence::DeviceValuesSent
            )
        };
        self.leaks() || !self.proof.evidence.iter().all(is_anonymous)
    }
}

/// A good visit. Each is judged alone, since a script may track in one and lie still in another.
pub struct Examined<'a> {
    pub stage: Stage,
    pub visit: &'a Visit,
    pub site: Site<'a>,
    pub parties: Parties,
    pub secrets: &'a Secrets,
    /// In the order of the visit's requests.
    pub contacts: Vec<Contact<'a>>,
    pub gatherers: BTreeMap<&'a str, Vec<Evidence>>,
    drawers: BTreeSet<&'a str>,
    /// The first request for each script, frame, page and style sheet, by its address without the query.
    files: FxHashMap<&'a str, usize>,
}

impl<'a> Examined<'a> {
    pub fn of(stage: Stage, visit: &'a Visit, context: &Context, secrets: &'a Secrets) -> Option<Self> {
        // One site is enough to make a third party.
        let mut parties = Parties::new(0);
        parties.add(Contacts::of(visit)?);
        let mut survey = Survey::default();
        survey.add(Digest::of(visit, &parties, &Relays::default())?);
        let (verdicts, _) = judge(survey, Relays::default(), &mut parties, context.model, Method::Full);
        let judged = verdicts.requests(visit, &parties);
        let CloseUp { proofs, gatherers, drawers } = CloseUp::of(visit, &parties)?;
        let (site, page) = (Site::of(visit)?, visit.final_url.as_deref()?);
        let (contacts, files) = Default::default();
        let mut load = Self { stage, visit, site, parties, secrets, contacts, gatherers, drawers, files };
        let mut stopped_hops = FxHashMap::<&str, BTreeSet<String>>::default();
        for ((request, judged), proof) in visit.requests.iter().zip(judged).zip(proofs) {
            let host = host_of(&request.url).unwrap_or_default();
            let lists = context.lists.iter().filter(|list| {
                request.kind != Kind::Page && list.listing(request, &host, page, &load.site.domain).is_some()
            });
            let mut stopped_by: BTreeSet<_> = lists.map(|list| list.name.clone()).collect();
            let causes = judged.script.into_iter().chain([without_query(&request.document)]);
            stopped_by.extend(
                causes.filter_map(|cause| load.file(cause)).flat_map(|cause| cause.stopped_by.clone()),
            );
            let hop = request.redirected_from.as_deref().and_then(|from| stopped_hops.get(from));
            stopped_by.extend(hop.into_iter().flatten().cloned());
            if !stopped_by.is_empty() {
                stopped_hops.insert(&request.url, stopped_by.clone());
            }
            if matches!(request.kind, Kind::Script | Kind::Frame | Kind::Page | Kind::Stylesheet) {
                load.files.entry(without_query(&request.url)).or_insert(load.contacts.len());
            }
            let alias = load.site.alias(&host).filter(|_| judged.standing == Standing::Cloaked);
            load.contacts.push(Contact {
                request,
                host: secrets.hide_tokens(alias.map_or(host, str::to_owned)),
                standing: judged.standing,
                verdict: judged.verdict,
                proof,
                sender: judged.script,
                counts: visit.consent != ConsentOutcome::Rejected || request.after_consent,
                stopped_by,
                typed: Vec::new(),
                is_receipt: false,
                reach: Reach::Unknown,
            });
        }
        super::typing::mark(&mut load);
        Some(load)
    }

    /// Whether a script that had a hand in the request writes into the page.
    pub fn is_by_widget(&self, contact: &Contact) -> bool {
        let callers = contact.request.initiators.iter().map(|script| without_query(script));
        callers.chain(contact.sender).any(|script| self.drawers.contains(script))
    }

    /// The request that fetched a script or a document.
    pub fn file(&self, url: &str) -> Option<&Contact<'a>> {
        self.files.get(without_query(url)).map(|&at| &self.contacts[at])
    }
}

/// Keeps the lists that stop every one of several requests.
pub fn narrow(stopped_by: &mut BTreeSet<String>, contact: &Contact) {
    stopped_by.retain(|list| contact.stopped_by.contains(list));
}
