//! Chooses, for each tracking address, the widest pattern that the evidence supports and that
//! matches nothing harmless.
//!
//! A page decides which requests it makes, so requests alone never condemn a whole host: that takes
//! the host's own conduct, or several hands that do not depend on each other.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::candidates::{Reach, candidates, is_confined};
use super::ledger::{Endpoint, Hosts};
use super::{Ledger, Pattern, Rule, Scope, Spared, shape};
use crate::visit::{domain_of_host, is_within, parents};

/// Hands that must send reports to a host that gave no sign of its own, before all of it is blocked.
const HANDS_FOR_A_COLLECTOR: usize = 4;
/// The same for a host that was only seen serving scripts, and could be anybody's CDN.
const HANDS_FOR_A_SCRIPT_HOST: usize = 6;
/// Distinct words in one place of a path that show it to be an account's name.
const WORDS_FOR_A_WILDCARD: usize = 3;
/// Account numbers in host names are shorter than this.
const ONE_OFF_LABEL: usize = 24;

/// A pattern for the list.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub(super) pattern: Pattern,
    pub(super) scope: Scope,
    pub(super) dns_hosts: Vec<String>,
    pub(super) earlier: Option<Rule>,
}

pub struct Chooser<'a> {
    pub ledger: &'a Ledger,
    pub spared: &'a Spared,
    /// Patterns that were found to match something harmless after all.
    pub refuted: &'a BTreeSet<Pattern>,
    /// Whether a pattern may cover more than one path.
    pub widen: bool,
    /// Rules of an earlier list, which stay unless this crawl speaks against them.
    pub earlier: &'a [&'a Rule],
}

/// A host that a pattern reaches, with its endpoints by path.
type Host<'a> = (&'a String, &'a BTreeMap<String, Endpoint>);

struct Tracker<'a> {
    host: &'a str,
    path: &'a str,
    endpoint: &'a Endpoint,
    /// What closes the path, if its rule is confined.
    ending: Option<char>,
}

impl<'a> Tracker<'a> {
    /// One for each way in which a confined path ends.
    fn all(host: &'a str, path: &'a str, endpoint: &'a Endpoint, may_confine: bool) -> Vec<Self> {
        let tracker = |ending| Self { host, path, endpoint, ending };
        if may_confine && endpoint.tracks() && is_confined(host, path, endpoint) {
            endpoint.endings.iter().copied().map(Some).map(tracker).collect()
        } else {
            vec![tracker(None)]
        }
    }

    fn scope(&self, reach: Reach) -> Scope {
        let is_confined =
            self.ending.is_some() && matches!(reach, Reach::File | Reach::Varied | Reach::Wordless);
        let widest = if self.endpoint.cloaked { Scope::Cloaked } else { Scope::ThirdParty };
        self.endpoint.scope.filter(|_| is_confined).unwrap_or(widest)
    }
}

impl Chooser<'_> {
    /// In a stable order. No choice covers another.
    pub fn choose(&self) -> Vec<Choice> {
        let mut choices: Vec<_> = self.earlier.iter().filter_map(|rule| self.carry_over(rule)).collect();
        let mut domains: Vec<_> = self.ledger.domains.iter().collect();
        domains.sort_unstable_by_key(|(domain, _)| *domain);
        choices.par_extend(domains.par_iter().flat_map_iter(|(_, hosts)| self.choose_in(hosts)));
        without_repeats(choices)
    }

    fn carry_over(&self, rule: &Rule) -> Option<Choice> {
        let unseen = Hosts::new();
        let hosts = self.ledger.domains.get(domain_of_host(rule.pattern.host())).unwrap_or(&unseen);
        let mut dns_hosts = rule.dns_hosts.clone();
        dns_hosts.retain(|host| !hosts.contains_key(host) && !self.ledger.is_destination(host));
        let under: Vec<_> = hosts.iter().filter(|(host, _)| is_within(host, rule.pattern.host())).collect();
        dns_hosts.extend(self.dns_hosts(&rule.pattern, &under));
        let (pattern, scope) = (rule.pattern.clone(), rule.scope);
        self.is_safe(&pattern, &under, |_, endpoint| endpoint.harms(scope)).then(|| Choice {
            pattern,
            scope,
            dns_hosts,
            earlier: Some(rule.clone()),
        })
    }

    fn choose_in(&self, hosts: &Hosts) -> Vec<Choice> {
        let trackers: Vec<_> = (hosts.iter())
            .flat_map(|(host, paths)| {
                paths.iter().flat_map(move |(path, endpoint)| Tracker::all(host, path, endpoint, self.widen))
            })
            .filter(|tracker| tracker.endpoint.tracks())
            .filter(|tracker| !(tracker.endpoint.is_script && self.ledger.is_sites_own_cdn(tracker.host)))
            .collect();
        if trackers.is_empty() {
            return Vec::new();
        }
        let mut by_parent = FxHashMap::<&str, Vec<_>>::default();
        for entry @ (host, _) in hosts {
            parents(host).for_each(|parent| by_parent.entry(parent).or_default().push(entry));
        }
        let under = |pattern: &Pattern| by_parent.get(pattern.host()).map_or(&[][..], Vec::as_slice);
        let options: Vec<_> =
            trackers.iter().map(|t| candidates(t.host, t.path, t.ending, t.endpoint, self.widen)).collect();
        let mut support = FxHashMap::<_, Vec<_>>::default();
        for (tracker, options) in trackers.iter().zip(&options) {
            options.iter().for_each(|option| support.entry(option).or_default().push(tracker));
        }
        let shapes: BTreeSet<_> = trackers.iter().map(|tracker| shape::general(tracker.path)).collect();
        // What a host serves its owner's site, other sites may embed. A tracker's file under the
        // owner's own account number is not such content.
        let is_own_content =
            |path: &str, endpoint: &Endpoint| endpoint.own_content && !shapes.contains(&shape::general(path));
        let mut known = FxHashMap::default();
        let mut is_acceptable = |option, scope| {
            let (reach, pattern): &(Reach, Pattern) = option;
            *known.entry((option, scope)).or_insert_with(|| {
                is_supported(*reach, pattern, &support[option])
                    && self.is_safe(pattern, under(pattern), |path, endpoint| {
                        endpoint.harms(scope) || (*reach != Reach::File && is_own_content(path, endpoint))
                    })
            })
        };
        let mut chosen = BTreeSet::new();
        for (tracker @ Tracker { endpoint, .. }, options) in trackers.iter().zip(&options) {
            let can_narrow = |(reach, _): &&(Reach, Pattern)| {
                *reach == Reach::File && endpoint.fetched && !endpoint.cloaked
            };
            let mut offers = options
                .iter()
                .map(|option| (option, tracker.scope(option.0)))
                .chain(options.iter().filter(can_narrow).map(|option| (option, Scope::Reports)));
            chosen.extend(
                offers
                    .find(|&(option, scope)| is_acceptable(option, scope))
                    .map(|((_, pattern), scope)| (pattern, scope)),
            );
        }
        let choices = chosen.into_iter().map(|(pattern, scope)| Choice {
            dns_hosts: self.dns_hosts(pattern, under(pattern)),
            pattern: pattern.clone(),
            scope,
            earlier: None,
        });
        choices.collect()
    }

    /// `is_kept` says of a path and its endpoint that the pattern must not match them.
    fn is_safe(&self, pattern: &Pattern, under: &[Host], is_kept: impl Fn(&str, &Endpoint) -> bool) -> bool {
        let start = pattern.fixed_start();
        let harms = |(host, paths): &Host| {
            let mut nearby = paths.range(start.to_owned()..).take_while(|(path, _)| path.starts_with(start));
            nearby.any(|(path, endpoint)| {
                (endpoint.harmless || endpoint.own_content)
                    && pattern.matches(host, path)
                    && is_kept(path, endpoint)
            })
        };
        !self.refuted.contains(pattern) && self.spared.met_by(pattern).is_none() && !under.iter().any(harms)
    }

    /// The hosts under a host-wide pattern that did nothing but track, even for their owner.
    fn dns_hosts(&self, pattern: &Pattern, under: &[Host]) -> Vec<String> {
        let under = || under.iter().copied().take_while(|_| pattern.is_whole());
        let in_use: BTreeSet<_> = under()
            .filter(|(_, paths)| {
                paths
                    .values()
                    .any(|endpoint| endpoint.needed_somewhere || (endpoint.own_use && !endpoint.tracks()))
            })
            .flat_map(|(host, _)| parents(host))
            .collect();
        let fit = under().filter(|(host, paths)| {
            paths.values().any(Endpoint::tracks)
                && Pattern::whole(host).is_some()
                && !is_one_off(host)
                && host.parse::<std::net::Ipv4Addr>().is_err()
                && !in_use.contains(host.as_str())
                && !self.ledger.is_destination(host)
        });
        fit.map(|(host, _)| host.clone()).collect()
    }
}

fn is_supported(reach: Reach, pattern: &Pattern, trackers: &[&Tracker]) -> bool {
    let endpoints = || trackers.iter().map(|tracker| tracker.endpoint);
    let sites = || endpoints().flat_map(|endpoint| &endpoint.sites).collect::<BTreeSet<_>>().len();
    let hands = |only: fn(&&Endpoint) -> bool| {
        endpoints().filter(only).flat_map(|endpoint| &endpoint.hands).collect::<BTreeSet<_>>().len()
    };
    let paths = || trackers.iter().map(|tracker| shape::general(tracker.path)).collect::<BTreeSet<_>>().len();
    let is_trackers_own = || {
        endpoints().any(|endpoint| endpoint.vouched)
            || hands(|endpoint| !endpoint.is_script) >= HANDS_FOR_A_COLLECTOR
            || hands(|_| true) >= HANDS_FOR_A_SCRIPT_HOST
    };
    // A parent is reached only through two of its children, or by being requested itself,
    // or for one path on a name that will not come again.
    let branch = |tracker: &&Tracker| {
        parents(tracker.host).take_while(|h| h.len() > pattern.host().len()).last().map(str::to_owned)
    };
    let branches: BTreeSet<_> = trackers.iter().map(branch).collect();
    (branches.len() >= 2
        || branches.contains(&None)
        || (reach == Reach::File && branches.iter().flatten().all(|host| is_one_off(host))))
        && match reach {
            Reach::Host => is_trackers_own(),
            // A host that answers made-up names with a pixel has no pictures of that shape to lose.
            Reach::Wordless => {
                is_trackers_own()
                    || (sites() >= HANDS_FOR_A_COLLECTOR && endpoints().all(|endpoint| endpoint.bare))
            }
            Reach::Folder => paths() >= 2 && is_trackers_own(),
            Reach::Varied => paths() >= WORDS_FOR_A_WILDCARD && (sites() < 2 * paths() || is_trackers_own()),
            Reach::File => true,
        }
}

/// Whether a host's name was made up for one visit.
fn is_one_off(host: &str) -> bool {
    host.split('.').next().is_some_and(|label| label.len() >= ONE_OFF_LABEL && shape::holds_value(label))
}

/// Drops each choice that another covers. Of two that cover each other, the first stays.
fn without_repeats(choices: Vec<Choice>) -> Vec<Choice> {
    let mut by_host = FxHashMap::<&str, Vec<usize>>::default();
    choices
        .iter()
        .enumerate()
        .for_each(|(at, choice)| by_host.entry(choice.pattern.host()).or_default().push(at));
    let covers = |a: &Choice, b: &Choice| a.pattern.covers(&b.pattern) && a.scope >= b.scope;
    let is_repeat = |at: usize| {
        let mut others = parents(choices[at].pattern.host()).filter_map(|host| by_host.get(host)).flatten();
        others.any(|&other| {
            other != at
                && covers(&choices[other], &choices[at])
                && (other < at || !covers(&choices[at], &choices[other]))
        })
    };
    (0..choices.len()).filter(|&at| !is_repeat(at)).map(|at| choices[at].clone()).collect()
}
