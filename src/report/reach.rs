//! On how many sites the list stops each domain. A large tracker has many rules, and none sees it whole.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::blocklist::{Choice, Outcome};
use crate::visit::domain_of_host;

/// For the host of each rule, a hash of each site on which it stops a request.
#[derive(Default)]
pub struct Reach(FxHashMap<String, Vec<u64>>);

impl Reach {
    pub fn add(&mut self, outcome: &Outcome, choices: &[Choice]) {
        let site = FxBuildHasher.hash_one(&outcome.site);
        for &rule in outcome.tracking.iter().filter_map(|tracked| tracked.stopped_by.as_ref().ok()) {
            let host = choices[rule].pattern().host();
            match self.0.get_mut(host) {
                Some(sites) => sites.extend((sites.last() != Some(&site)).then_some(site)),
                None => drop(self.0.insert(host.to_owned(), vec![site])),
            }
        }
    }

    pub fn by_domain(self) -> BTreeMap<String, usize> {
        let mut domains = BTreeMap::<_, Vec<_>>::new();
        for (host, sites) in self.0 {
            domains.entry(domain_of_host(&host).to_owned()).or_default().extend(sites);
        }
        let count = |(domain, mut sites): (_, Vec<_>)| {
            sites.sort_unstable();
            sites.dedup();
            (domain, sites.len())
        };
        domains.into_iter().map(count).collect()
    }
}
