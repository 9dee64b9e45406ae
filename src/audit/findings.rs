//! Names what the requests of the loads amount to.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::load::{Contact, Examined, narrow};
use super::{Cookie, FindingKind, Stage, page};
use crate::detect::{Category, Evidence};
use crate::net::is_private_host;
use crate::parties::{Party, Standing, company_of, owner_of_host};
use crate::visit::{ConsentOutcome, Kind, domain_of, domain_of_host, host_of};

/// One kind of conduct by one script towards one domain.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// Who was sent it.
    pub domain: String,
    pub owner: Option<&'static str>,
    /// The script or document to answer for it.
    pub script: Option<String>,
    /// What was seen, in words.
    pub details: BTreeSet<String>,
    /// The first request that shows it, without its values.
    pub example: Option<String>,
    pub loads: BTreeSet<Stage>,
    /// The lists that would stop all of it.
    pub stopped_by: BTreeSet<String>,
}

#[derive(Default)]
struct Findings(BTreeMap<(FindingKind, String, Option<String>), Finding>);

impl Findings {
    fn entry(&mut self, kind: FindingKind, domain: &str, script: Option<String>) -> &mut Finding {
        self.0.entry((kind, domain.to_owned(), script.clone())).or_insert_with(|| {
            let (details, loads, stopped_by) = Default::default();
            Finding {
                kind,
                domain: domain.into(),
                owner: company_of(domain),
                script,
                details,
                example: None,
                loads,
                stopped_by,
            }
        })
    }

    fn add(&mut self, kind: FindingKind, load: &Examined, contact: &Contact, details: Vec<String>) {
        // The script that took the fingerprint may have left the sending to another.
        let script =
            contact.proof.suppliers.first().copied().filter(|_| kind.is_technique()).or(contact.sender);
        let finding = self.entry(kind, contact.domain(), script.map(|script| load.secrets.file(script)));
        if finding.example.is_none() {
            finding.example = Some(load.secrets.request(&contact.request.url));
            finding.owner = contact.owner();
            finding.stopped_by.clone_from(&contact.stopped_by);
        }
        narrow(&mut finding.stopped_by, contact);
        finding.details.extend(details);
        finding.loads.extend(contact.counts.then_some(load.stage));
    }
}

pub fn of(loads: &[Examined], cookies: &[Cookie]) -> Vec<Finding> {
    let has_dialog = loads.iter().any(|load| load.stage == Stage::AfterAccept);
    let mut findings = Findings::default();
    for load in loads {
        for contact in &load.contacts {
            for kind in kinds(load, contact, has_dialog) {
                // A technique that has a finding of its own is not repeated under another technique.
                let is_told = |evidence: &&Evidence| {
                    !kind.is_technique() || FindingKind::of(**evidence).is_none_or(|own| own == kind)
                };
                let evidence = contact.proof.evidence.iter().filter(is_told);
                let typed = contact.typed.iter().filter(|_| contact.leaks() && !kind.is_technique());
                let details =
                    evidence.map(ToString::to_string).chain(typed.map(|(_, what)| what.to_string()));
                findings.add(kind, load, contact, details.collect());
            }
            for &(kind, what) in &contact.typed {
                findings.add(kind, load, contact, vec![what.to_owned()]);
            }
            if contact.standing == Standing::Cloaked && contact.tracks() {
                let name = host_of(&contact.request.url).unwrap_or_default();
                let alias = format!("{} is an alias of {}", load.secrets.hide(&name), contact.host);
                findings.add(FindingKind::CnameCloaking, load, contact, vec![alias]);
            }
            if is_unencrypted(contact) {
                let what = contact.request.kind.filter_option().to_owned();
                findings.add(FindingKind::UnencryptedRequest, load, contact, vec![what]);
            }
        }
        for (target, method) in page::unencrypted_forms(load.visit) {
            let domain = domain_of(target).unwrap_or_default();
            let finding = findings.entry(FindingKind::UnencryptedForm, &load.secrets.hide(&domain), None);
            finding.details.insert(format!("{method} {}", load.secrets.file(target)));
            finding.loads.insert(load.stage);
        }
        if load.visit.consent == ConsentOutcome::NoWayToReject {
            findings.entry(FindingKind::NoWayToReject, &load.site.domain, None).loads.insert(load.stage);
        }
    }
    for cookie in cookies.iter().filter(|cookie| cookie.party == Party::Third) {
        let domain = domain_of_host(cookie.domain.trim_start_matches('.'));
        let finding = findings.entry(FindingKind::ThirdPartyCookie, domain, None);
        finding.stopped_by = match finding.details.is_empty() {
            true => cookie.stopped_by.clone(),
            false => &finding.stopped_by & &cookie.stopped_by,
        };
        finding.details.insert(format!("{} ({})", cookie.name, cookie.lifetime()));
        finding.loads.extend(&cookie.loads);
    }
    for ping in findings.0.values_mut().filter(|found| found.details.is_empty() && found.example.is_some()) {
        ping.details.insert("a report with no value that was recognised".into());
    }
    findings.0.into_values().collect()
}

/// The findings whose details are the request's evidence.
fn kinds(load: &Examined, contact: &Contact, has_dialog: bool) -> Vec<FindingKind> {
    let evidence = &contact.proof.evidence;
    let mut kinds: Vec<_> = evidence.iter().copied().filter_map(FindingKind::of).collect();
    if !contact.is_third() {
        // The site's own cookies and address reach it anyway, so only a profile counts.
        let has_profile = evidence.contains(&Evidence::PageAddressSent)
            && (evidence.contains(&Evidence::ReferrerSent) || evidence.contains(&Evidence::DeviceValuesSent));
        let is_report = contact.proof.proven && (has_profile || !kinds.is_empty());
        return is_report.then_some(FindingKind::OwnTracking).into_iter().collect();
    }
    if !contact.reports() {
        return contact.is_receipt.then_some(FindingKind::ConsentRecord).into_iter().collect();
    }
    let is_refused = load.visit.consent == ConsentOutcome::Rejected && contact.counts;
    kinds.extend(match load.stage {
        Stage::AfterReject if is_refused && contact.identifies() => Some(FindingKind::TrackingAfterRejection),
        Stage::AfterReject if is_refused => Some(FindingKind::CookielessPing),
        Stage::BeforeConsent if has_dialog && contact.identifies() => {
            Some(FindingKind::TrackingBeforeConsent)
        }
        Stage::Gpc if contact.identifies() => Some(FindingKind::TrackingDespiteGpc),
        _ => None,
    });
    // The owner's trade only says what kind of tracker it is.
    let sells_adverts =
        owner_of_host(&contact.host).is_some_and(|owner| matches!(owner.trade, "ad" | "social"));
    if contact.verdict.category == Category::Advertising || sells_adverts {
        kinds.push(FindingKind::AdvertisingPixel);
    }
    let is_copy = |script: &&str| {
        let is_own_file = |file: &Contact| !file.is_third() && file.request.kind == Kind::Script;
        load.gatherers.contains_key(script) && load.file(script).is_some_and(is_own_file)
    };
    if contact.proof.proven && contact.sender.filter(is_copy).is_some() {
        kinds.push(FindingKind::TrackerCopy);
    }
    kinds
}

/// Not a request that the browser refused to send or upgraded, nor one that stays on the user's network.
fn is_unencrypted(contact: &Contact) -> bool {
    let is_sent =
        |response: &crate::visit::Response| !response.headers.contains_key("non-authoritative-reason");
    ["http:", "ws:"].iter().any(|scheme| contact.request.url.starts_with(scheme))
        && contact.request.response.as_ref().is_some_and(is_sent)
        && !is_private_host(&contact.host)
}
