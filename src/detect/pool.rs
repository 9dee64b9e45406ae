//! Totals of traits for each endpoint, host and domain, and the rows of numbers made from them.
//!
//! Training and judging both go through here, so they cannot come to differ.

use rustc_hash::FxHashMap;

use super::scene::Endpoint;
use super::traits::{COUNT, Trait, Traits};
use crate::visit::domain_of_host;

/// How often each trait was seen. Sightings past the 65,535th change no share, and are not counted.
#[derive(Clone)]
pub struct Tally {
    sightings: u16,
    counts: [u16; COUNT],
}

impl Default for Tally {
    fn default() -> Self {
        Self { sightings: 0, counts: [0; COUNT] }
    }
}

impl Tally {
    pub fn add(&mut self, traits: Traits) {
        if self.sightings < u16::MAX {
            self.sightings += 1;
            traits.iter().for_each(|one| self.counts[one as usize] += 1);
        }
    }

    pub fn share(&self, one: Trait) -> f32 {
        f32::from(self.counts[one as usize]) / f32::from(self.sightings.max(1))
    }

    /// The traits of at least a third of the sightings.
    pub fn usual(&self) -> Traits {
        Trait::ALL.iter().map(|&one| (one, self.share(one) >= 0.33)).collect()
    }
}

/// What a column's share is taken over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Endpoint,
    Host,
    Domain,
}

const LEVELS: [(Level, &str); 3] =
    [(Level::Endpoint, ""), (Level::Host, "host:"), (Level::Domain, "domain:")];

/// The names of the numbers in a row.
pub fn columns() -> Vec<String> {
    let shares = LEVELS
        .iter()
        .flat_map(|(_, prefix)| Trait::ALL.iter().map(move |one| format!("{prefix}{}", one.name())));
    shares.chain(LEVELS.iter().map(|(_, prefix)| format!("{prefix}sightings"))).collect()
}

/// What a column holds, unless it is a number of sightings.
pub fn meaning(column: usize) -> Option<(Level, Trait)> {
    Some((LEVELS.get(column / COUNT)?.0, Trait::ALL[column % COUNT]))
}

/// The totals of hosts and domains.
#[derive(Default)]
pub struct Pool {
    hosts: FxHashMap<String, Tally>,
    domains: FxHashMap<String, Tally>,
}

impl Pool {
    /// Counts one endpoint's traits on one site.
    pub fn add(&mut self, endpoint: &Endpoint, traits: Traits) {
        self.hosts.entry(endpoint.host.clone()).or_default().add(traits);
        self.domains.entry(domain_of_host(&endpoint.host).to_owned()).or_default().add(traits);
    }

    /// The row of an endpoint that has been added, given its own tally.
    pub fn row(&self, endpoint: &Endpoint, own: &Tally) -> Vec<f32> {
        let tallies = [own, &self.hosts[&endpoint.host], &self.domains[domain_of_host(&endpoint.host)]];
        // Coarse steps keep a model from knowing a domain by its exact numbers.
        let shares = tallies
            .iter()
            .flat_map(|tally| Trait::ALL.iter().map(|&one| (tally.share(one) * 10.0).ceil() / 10.0));
        shares.chain(tallies.iter().map(|tally| tally.sightings.max(1).ilog2() as f32)).collect()
    }
}
