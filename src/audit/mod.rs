//! What one site's third parties do: a pure function of a few loads of that site.
//!
//! Verdicts and evidence come from [`crate::detect`]. An [`Audit`] is also the format of `--format
//! json` and of a baseline, so no key may be renamed, and it holds no cookie's or parameter's value.

mod baseline;
mod events;
mod findings;
mod kind;
mod load;
mod page;
mod purposes;
mod reach;
mod receipts;
mod scripts;
mod secrets;
mod stored;
mod third_parties;
mod tidy;
mod typing;
mod verdict;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

pub use self::baseline::{Baseline, Change, Subject};
pub use self::events::Event;
pub use self::findings::Finding;
pub use self::kind::{FindingKind, Gravity};
use self::load::Examined;
pub use self::load::{Load, Stage};
pub use self::page::Page;
pub use self::scripts::Script;
use self::secrets::Secrets;
pub use self::stored::{Cookie, StoredKey};
pub use self::third_parties::{Sent, ThirdParty};
pub use self::verdict::Outcome;
use crate::detect::Model;
use crate::filters::FilterList;
use crate::visit::{ConsentOutcome, Status, Visit};

#[derive(Debug, Serialize)]
pub struct Audit {
    /// The version of this format.
    pub format: u32,
    /// The page that redirects ended on.
    pub url: String,
    pub site: String,
    pub verdict: Outcome,
    /// The verdict in a sentence.
    pub headline: String,
    /// What could not be looked at. An audit with a gap never passes.
    pub gaps: Vec<String>,
    pub conditions: Conditions,
    pub page: Page,
    pub loads: Vec<Load>,
    /// Gravest first.
    pub findings: Vec<Finding>,
    /// Trackers, then other third parties' scripts, then the site's own.
    pub scripts: Vec<Script>,
    pub third_parties: Vec<ThirdParty>,
    /// What tracking requests said had happened.
    pub events: Vec<Event>,
    pub cookies: Vec<Cookie>,
    pub storage: Vec<StoredKey>,
    /// The other sites that the page's links and forms lead to.
    pub linked_hosts: BTreeSet<String>,
    /// The lists that `stopped_by` may name.
    pub lists: Vec<String>,
    /// Since the baseline, if there is one.
    pub changes: Option<Vec<Change>>,
    /// A JPEG of the page in each load, if one was asked for.
    #[serde(skip)]
    pub pictures: BTreeMap<Stage, Vec<u8>>,
}

/// What someone would need to repeat the audit.
#[derive(Debug, Serialize)]
pub struct Conditions {
    pub date: String,
    pub program: String,
    pub browser: String,
    pub model: String,
    pub language: String,
    pub time_zone: String,
    pub screen: String,
    pub mobile: bool,
    pub logged_in: bool,
    /// Whether the pages came from a capture.
    pub replayed: bool,
    pub cnames_checked: bool,
    pub fields_typed: u32,
    pub further_pages: Vec<String>,
}

/// All that an audit needs besides the visits.
pub struct Context<'a> {
    pub model: &'a Model,
    pub model_name: String,
    pub lists: &'a [FilterList],
    /// The names and values of the cookies that the visits began with.
    pub login: Vec<(&'a str, &'a str)>,
    pub cnames_checked: bool,
    /// Hosts and domains that are known to be dead.
    pub allow_unreachable: &'a [String],
    /// The arrival at the site's host over HTTP if the loads used HTTPS, and the other way round.
    pub other_scheme: Option<&'a Visit>,
}

impl Audit {
    /// Whether there is a gap other than scripts that a replayed capture lacks, as most captures do.
    pub fn has_failed_to_look(&self) -> bool {
        self.gaps.iter().any(|gap| !gap.starts_with(verdict::CAPTURE_LACKS))
    }

    pub const FORMAT: u32 = 1;

    /// `None` if no visit is good.
    pub fn of(mut visits: Vec<(Stage, Visit)>, context: &Context) -> Option<Self> {
        tidy::disown_other_site(&mut visits);
        let visits = &visits;
        let good = || visits.iter().map(|(_, visit)| visit).filter(|visit| visit.is_good());
        // A dialog may stand on a domain of its own, which sends the visitor on to the site.
        let accepted = good().find(|visit| visit.consent == ConsentOutcome::Accepted);
        let first = good().find(|visit| accepted.is_none_or(|accepted| accepted.site() == visit.site()))?;
        let secrets = Secrets::new(&context.login, &first.first_url, visits);
        let mut examined: Vec<_> = visits
            .par_iter()
            .filter_map(|(stage, visit)| Examined::of(*stage, visit, context, &secrets))
            .collect();
        reach::mark(&mut examined);
        receipts::mark(&mut examined);
        let third_parties = third_parties::of(&examined);
        let (cookies, storage) = (stored::cookies(&examined, &context.login), stored::keys(&examined));
        let findings = findings::of(&examined, &cookies);
        let site = first.site()?;
        let links = first.look.iter().flat_map(|look| &look.links);
        let pictures =
            visits.iter().filter_map(|(stage, visit)| Some((*stage, visit.look.as_ref()?.picture.to_vec())));
        let mut audit = Self {
            format: Self::FORMAT,
            url: secrets.page(first.final_url.as_deref()?),
            verdict: Outcome::Inconclusive,
            headline: String::new(),
            gaps: verdict::gaps(visits, &third_parties, context.allow_unreachable, &secrets),
            conditions: Conditions::of(first, visits, context, &secrets),
            loads: visits.iter().map(|(stage, visit)| Load::of(*stage, visit, &examined, &cookies)).collect(),
            scripts: scripts::of(&examined, &findings, &cookies, &storage),
            linked_hosts: links
                .filter(|host| crate::visit::domain_of_host(host) != site)
                .map(|host| secrets.hide(host))
                .collect(),
            lists: context.lists.iter().map(|list| list.name.clone()).collect(),
            page: Page::of(first, &examined, context)?,
            events: events::of(&examined),
            changes: None,
            pictures: pictures.filter(|(_, picture)| !picture.is_empty()).collect(),
            site,
            findings,
            third_parties,
            cookies,
            storage,
        };
        (audit.verdict, audit.headline) = verdict::of(&audit);
        Some(audit)
    }

    pub fn has_dialog(&self) -> bool {
        self.loads.iter().any(|load| load.name == Stage::AfterAccept)
    }

    /// What a load is called. One whose dialog stayed does not show what follows an answer.
    pub fn title(&self, stage: Stage) -> &'static str {
        let ended = |outcome| self.loads.iter().any(|load| load.name == stage && load.consent == outcome);
        match stage {
            Stage::AfterReject if !ended(ConsentOutcome::Rejected) => "Could not reject",
            Stage::AfterAccept if !ended(ConsentOutcome::Accepted) => "Could not accept",
            _ => stage.title(self.has_dialog()),
        }
    }

    pub fn found(&self, kind: FindingKind) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.kind == kind)
    }

    /// Why the audit could not have found `kind`, if that is so.
    pub fn why_unchecked(&self, kind: FindingKind) -> Option<&'static str> {
        use FindingKind::*;
        let has_rejected = self.loads.iter().any(|load| load.consent == ConsentOutcome::Rejected);
        let has_failed =
            |stage| self.loads.iter().any(|load| load.name == stage && load.status != Status::Ok);
        Some(match kind {
            TrackingAfterRejection | TrackingBeforeConsent if !self.has_dialog() => {
                "no consent dialog was found"
            }
            TrackingAfterRejection if !has_rejected => "consent could not be rejected",
            TrackingBeforeConsent if has_failed(Stage::BeforeConsent) => "its load failed",
            TrackingDespiteGpc if has_failed(Stage::Gpc) => "its load failed",
            KeyLogging | FormLeak if self.conditions.fields_typed == 0 => "nothing was typed",
            CnameCloaking if self.conditions.replayed => "a capture holds no DNS",
            CnameCloaking if !self.conditions.cnames_checked => "with --proxy it needs --dns",
            _ => return None,
        })
    }

    pub fn trackers(&self) -> impl Iterator<Item = &ThirdParty> {
        self.third_parties.iter().filter(|party| party.tracker)
    }
}

impl Conditions {
    fn of(first: &Visit, visits: &[(Stage, Visit)], context: &Context, secrets: &Secrets) -> Self {
        let device = |name: &str| first.device.get(name).cloned().unwrap_or_default();
        Self {
            date: jiff::Timestamp::from_second(first.started).unwrap_or_default().to_string(),
            program: concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")).into(),
            browser: first.observer.browser.clone(),
            model: context.model_name.clone(),
            language: device("language"),
            time_zone: device("time zone"),
            screen: device("screen"),
            mobile: first.job.probe.mobile,
            logged_in: !context.login.is_empty(),
            replayed: first.observer.replayed,
            cnames_checked: context.cnames_checked,
            fields_typed: visits.iter().map(|(_, visit)| visit.fields_typed).max().unwrap_or(0),
            further_pages: first.further_pages.iter().map(|page| secrets.page(page)).collect(),
        }
    }
}
