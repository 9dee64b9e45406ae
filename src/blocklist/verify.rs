//! Runs the chosen rules, in a real blocker's engine, over every stored request.
//!
//! This is the last word on a rule: the choice reasons about paths, and an engine sees whole URLs.
//! What a rule's comment says of its reach is what was counted here.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::candidates::is_confined;
use super::docket::{Charge, Excuse, Item};
use super::{Choice, Docket, Evidence, Held, Ledger, Pattern, Private, Rule, Scope, pattern, shape, shown};
use crate::detect::Verdict;
use crate::filters::Matcher;
use crate::parties::Standing;
use crate::visit::{Kind, parents};

const SITES_NAMED: usize = 3;

/// The choices, compiled.
pub struct Verifier<'a> {
    choices: &'a [Choice],
    ledger: &'a Ledger,
    private: &'a Private,
    matcher: Matcher,
    hosts: FxHashSet<&'a str>,
}

/// What the rules do to one visit.
#[derive(Default)]
pub struct Outcome {
    pub site: String,
    /// Each distinct tracking request.
    pub tracking: Vec<Tracked>,
    /// The places among the choices of the rules that match a third party's request.
    pub matched: BTreeSet<usize>,
    /// What a recrawl of the site would put to the test: each rule, and each script and frame under it.
    pub exercises: BTreeSet<u64>,
    /// Rules that matched something harmless or first-party.
    harmful: BTreeSet<usize>,
    /// Rules that must be off on this site: it needs what they match, or its owner owns that.
    excepted: BTreeSet<usize>,
}

/// A request that was judged to be tracking.
pub struct Tracked {
    /// As it may be published, like `script`.
    pub url: String,
    pub script: String,
    pub kind: Kind,
    /// Stands for the host, the path and the rule.
    address: u64,
    was_checked: bool,
    pub grounds: Arc<Verdict>,
    /// The place among the choices of the rule that stops it, or why none does.
    pub stopped_by: Result<usize, Unstopped>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unstopped {
    rule: String,
    pub because: String,
    pictures: Option<[String; 2]>,
}

impl<'a> Verifier<'a> {
    pub fn new(choices: &'a [Choice], ledger: &'a Ledger, private: &'a Private) -> Self {
        let matcher = Matcher::naming_rules(choices.iter().map(Choice::text));
        let hosts = choices.iter().map(|choice| choice.pattern.host()).collect();
        Self { choices, ledger, private, matcher, hosts }
    }

    pub fn outcome(&self, Docket { site, page, items, .. }: &Docket) -> Outcome {
        let mut outcome = Outcome { site: site.clone(), ..Outcome::default() };
        let mut listed = FxHashSet::default();
        for item @ &Item { url, kind, method, host, path, standing, .. } in items {
            let in_reach = parents(host).any(|parent| self.hosts.contains(parent));
            let mut rule = in_reach.then(|| self.matcher.rule_for(url, page, kind, method)).flatten();
            if item.excuse().is_some_and(|excuse| excuse.is_local) {
                outcome.excepted.extend(rule.take());
            }
            if let Some(rule) = rule.filter(|_| standing.is_third()) {
                let code = matches!(kind, Kind::Script | Kind::Frame).then(|| shape::general(path));
                outcome.matched.insert(rule);
                outcome.exercises.insert(FxBuildHasher.hash_one((rule, code)));
            }
            match (&item.charge, rule) {
                // An earlier crawl knew it for a third party, and this one merely met it less often.
                (_, Some(rule)) if standing == Standing::Rare && self.choices[rule].earlier.is_some() => {}
                (_, Some(rule)) if standing == Standing::Sibling => {
                    outcome.excepted.insert(rule);
                }
                (_, Some(rule)) if item.must_load => {
                    outcome.harmful.insert(rule);
                }
                // Nominated on this site, and shown harmless on another.
                (Some(Charge { is_nominated: true, excuse: None, .. }), None)
                    if !self.ledger.tracks(host, path) => {}
                (Some(charge), rule) if listed.insert((host, path, rule)) => {
                    outcome.tracking.push(Tracked {
                        url: self.private.address(url, kind),
                        script: charge.script.map(|script| self.private.script(script)).unwrap_or_default(),
                        kind,
                        address: FxBuildHasher.hash_one((host, path, rule)),
                        was_checked: charge.was_checked,
                        grounds: charge.grounds.clone(),
                        stopped_by: rule.ok_or_else(|| self.explain(item, charge)),
                    });
                }
                _ => {}
            }
        }
        for tracked in &mut outcome.tracking {
            if let Some(&rule) =
                tracked.stopped_by.as_ref().ok().filter(|rule| outcome.excepted.contains(rule))
            {
                let because = "it is off on the sites that it breaks".to_owned();
                tracked.stopped_by =
                    Err(Unstopped { rule: self.choices[rule].text(), because, pictures: None });
            }
        }
        outcome
    }

    fn explain(&self, &Item { url, kind, host, path, .. }: &Item, charge: &Charge) -> Unstopped {
        // A reviewer may paste the rule into a list, so it is no wider than the chooser would have had it.
        let endpoint = self.ledger.endpoint(host, path).filter(|_| charge.excuse.is_none());
        let (pattern, scope) = match endpoint.filter(|endpoint| is_confined(host, path, endpoint)) {
            Some(_) => (Pattern::closed(host, &shape::general(path), pattern::ending(url)), Scope::of(kind)),
            None => (Pattern::file(host, &shape::general(path)), Scope::ThirdParty),
        };
        let pattern = pattern.filter(|_| charge.is_plain);
        let (because, pictures) = match &charge.excuse {
            Some(Excuse { because, pictures, .. }) => (*because, pictures.clone()),
            _ if pattern.is_none() => ("its address cannot be written as a rule", None),
            _ if !self.ledger.tracks(host, path) => ("the same address is also put to harmless use", None),
            _ if self.ledger.is_sites_own_cdn(host) => ("its host seems to serve this site's own code", None),
            _ if endpoint.is_some_and(|endpoint| endpoint.refused) => {
                ("its host answers with an error or a page, so it may be a bystander", None)
            }
            _ => ("any rule for it could match harmless requests too", None),
        };
        let rule = pattern.map(|pattern| Rule::text(pattern, scope)).unwrap_or_default();
        Unstopped { rule, because: because.to_owned(), pictures }
    }

    pub fn totals(&self) -> Totals<'a> {
        let tallies = self.choices.iter().map(|_| Tally::default()).collect();
        Totals { choices: self.choices, tallies, ..Totals::default() }
    }
}

impl Choice {
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The rule, before any site is excepted from it.
    pub fn text(&self) -> String {
        Rule::text(self.pattern.clone(), self.scope)
    }
}

#[derive(Default)]
struct Tally {
    sites: BTreeSet<Arc<str>>,
    checked: BTreeSet<Arc<str>>,
    except_on: BTreeSet<String>,
    /// The address and verdict that make the strongest case.
    best: Option<(String, Arc<Verdict>)>,
}

impl Tally {
    fn add(&mut self, site: &Arc<str>, Tracked { url, grounds, was_checked, .. }: &Tracked) {
        self.checked.extend(was_checked.then(|| site.clone()));
        self.sites.insert(site.clone());
        let strength = |verdict: &Verdict| (verdict.evidence.len(), verdict.score);
        if self.best.as_ref().is_none_or(|(_, best)| strength(grounds) > strength(best)) {
            self.best = Some((url.clone(), grounds.clone()));
        }
    }

    fn evidence(&self) -> Option<Evidence> {
        let (example, verdict) = self.best.as_ref()?;
        Some(Evidence {
            category: verdict.category.to_string(),
            sites: self.sites.len(),
            seen_on: self.sites.iter().take(SITES_NAMED).map(|site| site.to_string()).collect(),
            example: example.clone(),
            reason: shown::shown_hosts(&verdict.reason).into(),
        })
    }
}

/// The outcomes of all visits.
#[derive(Default)]
pub struct Totals<'a> {
    choices: &'a [Choice],
    tallies: Vec<Tally>,
    held: BTreeMap<Unstopped, Tally>,
    seen: FxHashSet<u64>,
    /// The patterns that matched something harmless or first-party.
    pub refuted: BTreeSet<Pattern>,
    pub tracking: usize,
    pub stopped: usize,
}

impl Totals<'_> {
    /// Takes out of `outcome` the requests that an earlier entry to the same site has shown.
    pub fn add(&mut self, outcome: &mut Outcome) {
        outcome
            .tracking
            .retain(|tracked| self.seen.insert(FxBuildHasher.hash_one((&outcome.site, tracked.address))));
        let site = Arc::from(outcome.site.as_str());
        for tracked in &outcome.tracking {
            match &tracked.stopped_by {
                Ok(rule) => self.tallies[*rule].add(&site, tracked),
                Err(unstopped) => self.held.entry(unstopped.clone()).or_default().add(&site, tracked),
            }
            self.tracking += 1;
            self.stopped += usize::from(tracked.stopped_by.is_ok());
        }
        self.refuted.extend(outcome.harmful.iter().map(|&rule| self.choices[rule].pattern.clone()));
        // The site's name goes into the rule, so it must be as harmless as a pattern's host.
        for &rule in outcome.excepted.iter().filter(|_| Pattern::whole(&outcome.site).is_some()) {
            self.tallies[rule].except_on.insert(outcome.site.clone());
        }
    }

    /// Most useful first. A new rule that stopped nothing, or nothing that another did not, is left out.
    pub fn rules(&self, crawled: i64) -> Vec<Rule> {
        let mut rules: Vec<_> =
            (0..self.choices.len()).filter_map(|index| self.rule(index, crawled)).collect();
        rules.sort_by_cached_key(|rule| {
            (Reverse((rule.last_seen, rule.evidence.sites)), rule.pattern.clone())
        });
        rules
    }

    fn rule(&self, index: usize, crawled: i64) -> Option<Rule> {
        let (Choice { pattern, scope, dns_hosts, earlier }, tally) =
            (&self.choices[index], &self.tallies[index]);
        let earlier = earlier.as_ref();
        let (evidence, last_seen) = match (tally.evidence(), earlier) {
            (Some(evidence), _) => (evidence, crawled),
            (None, earlier) => (earlier?.evidence.clone(), earlier?.last_seen),
        };
        let mut except_on = tally.except_on.clone();
        except_on.extend(earlier.iter().flat_map(|rule| rule.except_on.clone()));
        let rule = Rule::new(pattern.clone(), *scope, except_on.into_iter().collect(), evidence);
        let rule = Rule { dns_hosts: dns_hosts.clone(), last_seen, checked_on: tally.checked.len(), ..rule };
        (!self.refuted.contains(pattern)).then_some(rule)
    }

    /// Commonest first.
    pub fn held(&self) -> Vec<Held> {
        let held = self.held.iter().filter_map(|(Unstopped { rule, because, pictures }, tally)| {
            let evidence = tally.evidence()?;
            Some(Held {
                rule: rule.clone(),
                held_because: because.clone(),
                pictures: pictures.clone(),
                evidence,
            })
        });
        let mut held: Vec<_> = held.collect();
        held.sort_by_key(|held| Reverse(held.evidence.sites));
        held
    }
}
