//! Totals of traits for each endpoint, host and domain, and the rows of numbers made from them.
//!
//! Training and judging both go through here, so they cannot come to differ.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::traits::{COUNT, Trait, Traits};
use crate::visit::domain_of_host;

/// How often each trait was seen. Sightings past the 65,535th change no share, and are not counted.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tally {
    sightings: u16,
    /// Those of them in which no API call could have been seen.
    blind: u16,
    /// Those of the first sighting, which is all that most endpoints have.
    first: Traits,
    /// Kept once a sighting has differed from the first.
    counts: Option<Box<[u16; COUNT]>>,
}

impl Tally {
    pub fn add(&mut self, traits: Traits, is_blind: bool) {
        match self.sightings {
            0 => self.first = traits,
            u16::MAX => return,
            _ if self.counts.is_none() && traits == self.first => {}
            _ => {
                let so_far =
                    || std::array::from_fn(|at| self.sightings * u16::from(self.first.has(Trait::ALL[at])));
                let counts = self.counts.get_or_insert_with(|| Box::new(so_far()));
                traits.iter().for_each(|one| counts[one as usize] += 1);
            }
        }
        self.sightings += 1;
        self.blind += u16::from(is_blind);
    }

    /// Whether no sighting could have shown an API call.
    pub fn is_blind(&self) -> bool {
        self.blind > 0 && self.blind == self.sightings
    }

    /// Of the sightings that could have shown the trait; NaN if none could.
    pub fn share(&self, one: Trait) -> f32 {
        let needs_calls = self.blind > 0 && Traits::of_calls().has(one);
        let could_show = self.sightings - if needs_calls { self.blind } else { 0 };
        match &self.counts {
            _ if needs_calls && could_show == 0 => f32::NAN,
            Some(counts) => f32::from(counts[one as usize]) / f32::from(could_show),
            None => f32::from(self.first.has(one)),
        }
    }

    /// The traits of at least a third of the sightings.
    pub fn usual(&self) -> Traits {
        match self.counts {
            Some(_) => Trait::ALL.iter().map(|&one| (one, self.share(one) >= 0.33)).collect(),
            None => self.first,
        }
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

/// The row with some traits marked as unknown, at every level.
pub fn without(row: &[f32], unknown: Traits) -> Cow<'_, [f32]> {
    let mut row = Cow::from(row);
    for one in unknown.iter() {
        (0..LEVELS.len()).for_each(|level| row.to_mut()[level * COUNT + one as usize] = f32::NAN);
    }
    row
}

/// The totals of hosts and domains.
#[derive(Default)]
pub struct Pool {
    hosts: FxHashMap<String, Tally>,
    domains: FxHashMap<String, Tally>,
}

impl Pool {
    /// Counts the traits, on one site, of one of a host's endpoints.
    pub fn add(&mut self, host: &str, traits: Traits, is_blind: bool) {
        for (tallies, name) in [(&mut self.hosts, host), (&mut self.domains, domain_of_host(host))] {
            match tallies.get_mut(name) {
                Some(tally) => tally.add(traits, is_blind),
                None => tallies.entry(name.to_owned()).or_default().add(traits, is_blind),
            }
        }
    }

    /// The row of an endpoint that has been added, given its host and its own tally.
    pub fn row(&self, host: &str, own: &Tally) -> Vec<f32> {
        let tallies = [own, &self.hosts[host], &self.domains[domain_of_host(host)]];
        // Coarse steps keep a model from knowing a domain by its exact numbers.
        let coarse = |share: f32| if share > 0.0 { (share * 10.0).ceil() / 10.0 } else { share };
        let mut row = Vec::with_capacity(tallies.len() * (COUNT + 1));
        for tally in tallies {
            row.extend(Trait::ALL.iter().map(|&one| coarse(tally.share(one))));
        }
        row.extend(tallies.map(|tally| tally.sightings.max(1).ilog2() as f32));
        row
    }
}
