//! How likely a client was to choose a path, as a natural logarithm.
//!
//! The sampler and the enumerator share this, so their agreeing says nothing about it. Only
//! calibration against the simulator, which draws routes in its own way, does.

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::network::{Names, Network};
use super::wiring::Path;
use super::{Lengths, Rules};

/// A path's weight, with the client's compliance summed out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Weight {
    /// Minus infinity for a path that no client takes.
    pub log: f64,
    /// The chance that the client was non-compliant, given the path.
    pub non_compliant: f64,
}

const IMPOSSIBLE: Weight = Weight { log: f64::NEG_INFINITY, non_compliant: 0.0 };

/// The weights of paths of one length, for one kind of sender. Both are indexed by whether the
/// message was delivered.
#[derive(Clone, Copy)]
struct Entry {
    /// If the mixes are such as a compliant client chooses.
    lawful: [Weight; 2],
    unlawful: [Weight; 2],
}

struct Sender {
    /// Its index in `Weights::tables`.
    table: usize,
    /// The mixes it knows, sorted, unless it knows them all.
    known: Option<Vec<u32>>,
    /// By receiver, the logarithm of a chance above zero.
    profile: Option<FxHashMap<u32, f64>>,
}

pub(super) struct Weights {
    /// By kind of sender and then length; empty if there is no rule about routes.
    tables: Vec<Vec<Entry>>,
    senders: Vec<Sender>,
    /// By message.
    sender_of: Vec<u32>,
    /// By end.
    receiver_of: Vec<Option<u32>>,
    longest_compliant: usize,
    repeats: bool,
    log_any_receiver: f64,
    /// About what each hop adds to a weight.
    pub log_per_hop: f64,
}

impl Weights {
    pub fn new(network: &Network, rules: &Rules) -> Result<Self> {
        let mixes = population("mixes", rules.mixes, &network.mixes, rules.named_mixes())?;
        let receivers =
            population("receivers", rules.receivers, &network.receivers, rules.named_receivers())?;
        rules.check(mixes)?;
        let named = rules.named_senders();
        ensure!(
            named.is_empty() || named.iter().any(|name| network.senders.number(name).is_some()),
            "none of the senders that the rules name is in the observation"
        );
        let lengths = rules.compliant_lengths()?;

        let mut kinds = Vec::new();
        let mut senders = Vec::new();
        // Senders are numbered in the order of their first messages.
        for message in &network.messages {
            if message.sender as usize == senders.len() {
                let name = network.senders.name(message.sender);
                let known = rules.bridging.get(name);
                let kind = (known.map_or(mixes, |known| known.len()), message.unknown_origin);
                let table = kinds.iter().position(|&other| other == kind).unwrap_or_else(|| {
                    kinds.push(kind);
                    kinds.len() - 1
                });
                let known = known.map(|known| {
                    let mut known: Vec<_> =
                        known.iter().filter_map(|mix| network.mixes.number(mix)).collect();
                    known.sort_unstable();
                    known
                });
                let profile = rules.profiles.get(name).map(|profile| {
                    let possible = profile.iter().filter(|(_, chance)| **chance > 0.0);
                    possible
                        .filter_map(|(name, chance)| Some((network.receivers.number(name)?, chance.ln())))
                        .collect()
                });
                senders.push(Sender { table, known, profile });
            }
        }
        let kinds = kinds.into_iter().filter(|_| !lengths.is_any());
        Ok(Self {
            tables: kinds
                .map(|(known, unknown_origin)| table(rules, lengths, mixes, known, unknown_origin))
                .collect(),
            senders,
            sender_of: network.messages.iter().map(|message| message.sender).collect(),
            receiver_of: network.ends.clone(),
            longest_compliant: lengths.longest(),
            repeats: rules.repeats,
            log_any_receiver: -(receivers.max(1) as f64).ln(),
            log_per_hop: if lengths.is_any() { 0.0 } else { -(mixes as f64).ln() },
        })
    }

    #[inline]
    pub fn of(&self, path: &Path) -> Weight {
        let (sender, receiver) = self.users(path);
        let log_profile = self.log_profile(sender, receiver);
        if log_profile.is_infinite() {
            return IMPOSSIBLE;
        }
        let route = self.route(sender, path, receiver.is_some());
        Weight { log: route.log + log_profile, ..route }
    }

    #[inline]
    fn route(&self, sender: &Sender, path: &Path, delivered: bool) -> Weight {
        let Some(table) = self.tables.get(sender.table) else {
            return Weight { log: 0.0, non_compliant: 0.0 };
        };
        let Some(entry) = table.get(path.mixes.len()) else { return IMPOSSIBLE };
        let is_lawful = path.mixes.len() <= self.longest_compliant && self.wrong_mixes(sender, path) == 0;
        (if is_lawful { &entry.lawful } else { &entry.unlawful })[usize::from(delivered)]
    }

    /// How far a path is from one that a client takes: hops too many or too few, repeated and unknown
    /// mixes, and a receiver outside the profile. Zero exactly if its weight is not.
    pub fn violations(&self, path: &Path) -> u32 {
        let (sender, receiver) = self.users(path);
        let delivered = usize::from(receiver.is_some());
        let is_forbidden = self.route(sender, path, receiver.is_some()).log.is_infinite();
        let route = self.tables.get(sender.table).filter(|_| is_forbidden).and_then(|table| {
            let wrong_mixes = self.wrong_mixes(sender, path);
            let possible =
                table.iter().enumerate().filter(|(_, entry)| entry.lawful[delivered].log.is_finite());
            let faults =
                |entry: &Entry| if entry.unlawful[delivered].log.is_finite() { 0 } else { wrong_mixes };
            possible.map(|(length, entry)| length.abs_diff(path.mixes.len()) + faults(entry)).min()
        });
        route.unwrap_or(0) as u32 + u32::from(self.log_profile(sender, receiver).is_infinite())
    }

    /// The most mixes that any client's route has, if there is a limit.
    pub fn longest(&self) -> Option<usize> {
        self.tables.first().map(|table| table.len() - 1)
    }

    fn users(&self, path: &Path) -> (&Sender, Option<u32>) {
        (&self.senders[self.sender_of[path.message as usize] as usize], self.receiver_of[path.end as usize])
    }

    fn wrong_mixes(&self, sender: &Sender, Path { mixes, .. }: &Path) -> usize {
        let is_repeat = |index: &usize| mixes[..*index].iter().any(|&earlier| earlier == mixes[*index]);
        let repeated = if self.repeats { 0 } else { (1..mixes.len()).filter(is_repeat).count() };
        let unknown = |known: &Vec<u32>| mixes.iter().filter(|mix| known.binary_search(mix).is_err()).count();
        repeated + sender.known.as_ref().map_or(0, unknown)
    }

    fn log_profile(&self, sender: &Sender, receiver: Option<u32>) -> f64 {
        match (receiver, &sender.profile) {
            (None, _) => 0.0,
            // This cancels if nobody has a profile, but not if only some do.
            (Some(_), None) => self.log_any_receiver,
            (Some(receiver), Some(profile)) => profile.get(&receiver).copied().unwrap_or(f64::NEG_INFINITY),
        }
    }
}

/// How many there are of something: as the rules say, or else as many as have names.
fn population<'a>(
    what: &str,
    stated: Option<usize>,
    seen: &Names,
    in_rules: impl IntoIterator<Item = &'a String>,
) -> Result<usize> {
    let named = seen.list.len() + in_rules.into_iter().filter(|name| seen.number(name).is_none()).count();
    let count = stated.unwrap_or(named);
    ensure!(named <= count, "the number of {what} is given as {count}, but {named} are named");
    Ok(count)
}

/// By length, the weights for a sender who knows `known` of the network's `mixes`.
fn table(rules: &Rules, lengths: &Lengths, mixes: usize, known: usize, unknown_origin: bool) -> Vec<Entry> {
    let (share, other_lengths) = (rules.non_compliant, rules.non_compliant_lengths());
    let longest = lengths.longest().max(if share > 0.0 { other_lengths.longest() } else { 0 });
    let mut log_routes = 0.0;
    let entry = |seen: usize| {
        if (1..=lengths.longest()).contains(&seen) {
            log_routes += (if rules.repeats { known } else { known + 1 - seen } as f64).ln();
        }
        let by_delivery = |is_lawful: bool| {
            [false, true].map(|delivered| {
                let chance = |lengths| length_chance(lengths, seen, delivered, unknown_origin);
                let compliant = if is_lawful { (1.0 - share) * chance(lengths) } else { 0.0 };
                let other = (share * chance(&other_lengths)).ln() - seen as f64 * (mixes as f64).ln();
                either(compliant.ln() - log_routes, other)
            })
        };
        Entry { lawful: by_delivery(true), unlawful: by_delivery(false) }
    };
    (0..=longest).map(entry).collect()
}

/// The chance of the lengths that a route may have, once `seen` of its mixes are known.
fn length_chance(lengths: &Lengths, seen: usize, delivered: bool, unknown_origin: bool) -> f64 {
    // The ways to place the unseen hops before and after those seen.
    let placings = |unseen: usize| match (unknown_origin, delivered) {
        (false, true) => f64::from(unseen == 0),
        (true, false) => unseen as f64 + 1.0,
        _ => 1.0,
    };
    lengths.chances().iter().skip(seen).enumerate().map(|(unseen, chance)| chance * placings(unseen)).sum()
}

fn either(log_compliant: f64, log_other: f64) -> Weight {
    let larger = log_compliant.max(log_other);
    if larger.is_infinite() {
        return IMPOSSIBLE;
    }
    let (compliant, other) = ((log_compliant - larger).exp(), (log_other - larger).exp());
    Weight { log: larger + (compliant + other).ln(), non_compliant: other / (compliant + other) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIXES: usize = 5;
    const KNOWN: usize = 4;

    /// The summed weight of every route that starts with `start`, delivered at its full length.
    fn completions(table: &[Entry], start: &[usize], repeats: bool) -> f64 {
        let Some(entry) = table.get(start.len()) else { return 0.0 };
        let longer = (0..MIXES).map(|mix| completions(table, &[start, &[mix]].concat(), repeats));
        weight(entry, start, repeats)[1].log.exp() + longer.sum::<f64>()
    }

    fn weight(entry: &Entry, route: &[usize], repeats: bool) -> [Weight; 2] {
        let is_fine = |(at, mix): (usize, &usize)| *mix < KNOWN && (repeats || !route[..at].contains(mix));
        if route.iter().enumerate().all(is_fine) { entry.lawful } else { entry.unlawful }
    }

    #[test]
    fn routes_add_up_to_one_and_an_undelivered_path_to_its_completions() {
        for (non_compliant, repeats) in [(0.0, false), (0.0, true), (0.3, false), (1.0, false)] {
            let rules = Rules {
                non_compliant,
                repeats,
                non_compliant_length: "2-5".parse().ok(),
                ..Rules::default()
            };
            let table = table(&rules, &"1:0.2,2:0.3,4:0.5".parse().unwrap(), MIXES, KNOWN, false);
            assert!((completions(&table, &[], repeats) - 1.0).abs() < 1e-12);
            for start in [&[0][..], &[4], &[0, 0], &[2, 1, 3]] {
                let waiting = weight(&table[start.len()], start, repeats)[0].log.exp();
                assert!((waiting - completions(&table, start, repeats)).abs() < 1e-12, "{start:?}");
            }
        }
    }

    #[test]
    fn unknown_origin_sums_over_the_unseen_hops() {
        let table = table(&Rules::default(), &"1-4".parse().unwrap(), MIXES, MIXES, true);
        let [waiting, delivered] = table[2].lawful.map(|weight| weight.log.exp());
        assert!((delivered - 0.75 / 20.0).abs() < 1e-12);
        assert!((waiting - (0.75 + 0.5 + 0.25) / 20.0).abs() < 1e-12);
    }
}
