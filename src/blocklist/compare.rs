//! Our list beside others, on the requests of one crawl.
//!
//! Lists are never compared rule by rule: two lists write the same tracker in different ways, and
//! most of a large list is for sites that the crawl did not visit.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::Serialize;

use super::{List, Private, shown};
use crate::filters::{FilterList, Listing, Matcher};
use crate::parties::{Parties, Site, Standing, owner_of_host};
use crate::visit::{Kind, Visit, domain_of_host, host_of, without_query};

/// Why our list lets a request through that another blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Miss {
    #[serde(rename = "first-party")]
    FirstParty,
    #[serde(rename = "too rare")]
    TooRare,
    #[serde(rename = "judged harmless")]
    JudgedHarmless,
    #[serde(rename = "an advert")]
    Advert,
    #[serde(rename = "held back")]
    HeldBack,
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Comparison {
    pub sites: usize,
    pub lists: Vec<Against>,
    /// The places of our rules that stop something which none of the lists does.
    #[serde(skip)]
    pub rules_they_lack: BTreeSet<usize>,
}

/// Our list against one other.
#[derive(Debug, Default, Serialize)]
pub struct Against {
    pub name: String,
    pub format: String,
    /// Registrable domains, by which lists block any request to them.
    pub both: Vec<String>,
    pub only_ours: Vec<String>,
    pub only_theirs: Vec<String>,
    pub requests: Counts,
    /// The requests that only they block, by the reason.
    pub missed_requests: BTreeMap<Miss, usize>,
    /// Each of those domains, busiest first.
    pub domains: Vec<DomainRow>,
}

/// Requests, each counted once for a site and an address without its query.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub both: usize,
    pub only_ours: usize,
    pub only_theirs: usize,
}

#[derive(Debug, Serialize)]
pub struct DomainRow {
    pub domain: String,
    /// `both`, `only_ours` or `only_theirs`.
    pub blocked_by: &'static str,
    pub requests: Counts,
    /// The commonest reason for the requests that only they block.
    pub why_missed: Option<Miss>,
    pub example: String,
}

/// A request that some list blocks.
pub struct Blocked {
    key: u64,
    domain: String,
    example: String,
    our_rule: Option<usize>,
    /// For each list that blocks it, why ours would not.
    theirs: Vec<Option<Miss>>,
}

pub struct Comparer<'a> {
    ours: Matcher,
    held: Matcher,
    lists: &'a [FilterList],
    parties: &'a Parties,
    private: &'a Private,
}

impl<'a> Comparer<'a> {
    pub fn new(ours: &List, lists: &'a [FilterList], parties: &'a Parties, private: &'a Private) -> Self {
        let held = Matcher::new(ours.held.iter().map(|held| &held.rule));
        Self {
            ours: Matcher::naming_rules(ours.rules.iter().map(|rule| &rule.rule)),
            held,
            lists,
            parties,
            private,
        }
    }

    pub fn blocked(&self, visit: &Visit) -> Vec<Blocked> {
        let (Some(site), Some(page)) = (Site::of(visit).filter(|_| visit.is_good()), &visit.final_url) else {
            return Vec::new();
        };
        let mut seen = FxHashSet::default();
        let requests = (visit.requests.iter())
            .filter(|request| request.kind != Kind::Page && seen.insert(without_query(&request.url)));
        let blocked = requests.filter_map(|request| {
            let host = host_of(&request.url)?;
            let our_rule = self.ours.rule_for(&request.url, page, request.kind, &request.method);
            let why = |listing| match self.parties.standing(&site, &host) {
                Standing::Own | Standing::Sibling => Miss::FirstParty,
                Standing::Rare => Miss::TooRare,
                _ if self.held.blocks(&request.url, page, request.kind, &request.method) => Miss::HeldBack,
                _ if listing == Listing::Advert => Miss::Advert,
                _ if owner_of_host(&host).is_some_and(|owner| owner.trade == "ad") => Miss::Advert,
                _ => Miss::JudgedHarmless,
            };
            let theirs: Vec<_> = self
                .lists
                .iter()
                .map(|list| list.listing(request, &host, page, &site.domain).map(why))
                .collect();
            (our_rule.is_some() || theirs.iter().any(Option::is_some)).then(|| Blocked {
                key: FxBuildHasher.hash_one((&site.domain, without_query(&request.url))),
                domain: shown::shown_hosts(domain_of_host(&host)).into(),
                example: self.private.request(&request.url, request.kind),
                our_rule,
                theirs,
            })
        });
        blocked.collect()
    }

    pub fn tally(&self) -> ComparisonTally<'a> {
        let domains = self.lists.iter().map(|_| BTreeMap::new()).collect();
        let comparison = Comparison { sites: self.parties.site_count(), ..Comparison::default() };
        ComparisonTally { lists: self.lists, seen: FxHashSet::default(), domains, comparison }
    }
}

#[derive(Default)]
struct DomainTally {
    requests: Counts,
    misses: BTreeMap<Miss, usize>,
    example: String,
}

pub struct ComparisonTally<'a> {
    lists: &'a [FilterList],
    seen: FxHashSet<u64>,
    domains: Vec<BTreeMap<String, DomainTally>>,
    comparison: Comparison,
}

impl ComparisonTally<'_> {
    pub fn add(&mut self, blocked: Vec<Blocked>) {
        for request in blocked.into_iter().filter(|request| self.seen.insert(request.key)) {
            if request.theirs.iter().all(Option::is_none) {
                self.comparison.rules_they_lack.extend(request.our_rule);
            }
            let lists = self.domains.iter_mut().zip(&request.theirs);
            for (domains, theirs) in
                lists.filter(|(_, theirs)| theirs.is_some() || request.our_rule.is_some())
            {
                let new = || DomainTally { example: request.example.clone(), ..DomainTally::default() };
                let tally = domains.entry(request.domain.clone()).or_insert_with(new);
                match (request.our_rule, theirs) {
                    (Some(_), Some(_)) => tally.requests.both += 1,
                    (_, None) => tally.requests.only_ours += 1,
                    (None, Some(miss)) => {
                        tally.requests.only_theirs += 1;
                        *tally.misses.entry(*miss).or_default() += 1;
                    }
                }
            }
        }
    }

    pub fn finish(self) -> Comparison {
        let lists = self.lists.iter().zip(self.domains).map(|(list, domains)| against(list, domains));
        Comparison { lists: lists.collect(), ..self.comparison }
    }
}

fn against(list: &FilterList, domains: BTreeMap<String, DomainTally>) -> Against {
    let mut against =
        Against { name: list.name.clone(), format: list.format.to_owned(), ..Against::default() };
    for (domain, DomainTally { requests, misses, example }) in domains {
        let (blocked_by, names) = match requests {
            Counts { both: 0, only_theirs: 0, .. } => ("only_ours", &mut against.only_ours),
            Counts { both: 0, only_ours: 0, .. } => ("only_theirs", &mut against.only_theirs),
            _ => ("both", &mut against.both),
        };
        names.push(domain.clone());
        against.requests.both += requests.both;
        against.requests.only_ours += requests.only_ours;
        against.requests.only_theirs += requests.only_theirs;
        misses.iter().for_each(|(miss, count)| *against.missed_requests.entry(*miss).or_default() += count);
        let why_missed = misses.iter().max_by_key(|(_, count)| **count).map(|(miss, _)| *miss);
        against.domains.push(DomainRow { domain, blocked_by, requests, why_missed, example });
    }
    let total = |counts: Counts| counts.both + counts.only_ours + counts.only_theirs;
    against.domains.sort_by_key(|row| std::cmp::Reverse(total(row.requests)));
    against
}
