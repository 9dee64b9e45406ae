//! Runs a network of threshold mixes, and keeps what the observer sees apart from the truth.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Result, ensure};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{Lengths, Observation, Random, Rules, Transmission, random_for};

/// Keeps an observation within what `analyse` reads.
const TRANSMISSION_LIMIT: usize = 1_500_000;
/// On the entries of drawn profiles and sets of known mixes.
const RULE_LIMIT: usize = 1_000_000;
const USUAL_MIXES: usize = 3;
const USUAL_THRESHOLD: usize = 3;
const USUAL_LONGEST: usize = 3;
const USUAL_USERS: usize = 20;

/// A network to simulate. What it leaves open is 3 mixes, a threshold of 3, routes of 1 to 3 mixes,
/// and 20 senders and receivers or those that the rules name.
#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub rules: Rules,
    pub messages: usize,
    pub senders: Option<usize>,
    /// Gives each sender a random set of known mixes, of a size drawn from this.
    pub known_mixes: Option<Lengths>,
    /// Gives each sender a random profile with so many receivers.
    pub contacts: Option<usize>,
    /// How many messages a mix keeps back in each round.
    pub pool: usize,
    /// Flushes the mixes after the last message, in smaller rounds, until all are delivered.
    pub drain: bool,
}

/// What really happened to one message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Journey {
    pub sender: String,
    /// Whom it is meant for, even if it is still inside.
    pub receiver: String,
    pub route: Vec<String>,
    pub compliant: bool,
    /// Its number among the delivered messages, from 1.
    pub output: Option<usize>,
}

pub struct Simulation {
    pub observation: Observation,
    /// In the order of sending.
    pub truth: Vec<Journey>,
}

/// Everybody's names, and the rules that they follow.
struct World {
    rules: Rules,
    mixes: Vec<String>,
    senders: Vec<String>,
    receivers: Vec<String>,
}

impl Scenario {
    /// Refuses a scenario that cannot be run with any seed.
    pub fn check(&self) -> Result<()> {
        self.world(&mut random_for(0, "check", 0)).map(drop)
    }

    pub fn simulate(&self, seed: u64) -> Result<Simulation> {
        let random = &mut random_for(seed, "simulate", 0);
        let world = self.world(random)?;
        let mut mixes = Mixes::new(&world, self.pool);
        for _ in 0..self.messages {
            mixes.send(world.journey(random)?, random)?;
        }
        while self.drain && mixes.flush_fullest(random)? {}
        let Mixes { transmissions, truth, .. } = mixes;
        let rules = Rules { threshold: world.rules.threshold.filter(|_| !self.drain), ..world.rules };
        Ok(Simulation { observation: Observation { rules, transmissions }, truth })
    }

    fn world(&self, random: &mut Random) -> Result<World> {
        let mut rules = self.rules.clone();
        let mixes = names("mixes", "M", rules.named_mixes(), rules.mixes, USUAL_MIXES)?;
        let senders = names("senders", "S", rules.named_senders(), self.senders, USUAL_USERS)?;
        let receivers = names("receivers", "R", rules.named_receivers(), rules.receivers, USUAL_USERS)?;
        (rules.mixes, rules.receivers) = (Some(mixes.len()), Some(receivers.len()));
        ensure!(*rules.threshold.get_or_insert(USUAL_THRESHOLD) > 0, "the threshold must be at least 1");
        let fewest_known = self.known_mixes.as_ref().map_or(mixes.len(), Lengths::shortest);
        let lengths = rules.length.get_or_insert_with(|| Lengths::up_to(USUAL_LONGEST.min(fewest_known)));
        ensure!(!lengths.is_any(), "simulated routes need lengths, such as 1-3");
        if rules.non_compliant > 0.0 {
            rules.non_compliant_length = Some(rules.non_compliant_lengths());
        }
        let entries =
            self.known_mixes.as_ref().map_or(0, Lengths::longest).saturating_add(self.contacts.unwrap_or(0));
        ensure!(
            entries.saturating_mul(senders.len()) <= RULE_LIMIT,
            "the senders' profiles and known mixes would have more than {RULE_LIMIT} entries"
        );
        if let Some(sizes) = &self.known_mixes {
            ensure!(
                !sizes.is_any() && sizes.longest() <= mixes.len(),
                "a sender cannot know {sizes} of {} mixes",
                mixes.len()
            );
            for sender in &senders {
                let size = draw(sizes.chances(), random)?;
                rules.bridging.insert(sender.clone(), mixes.sample(random, size).cloned().collect());
            }
        }
        if let Some(contacts) = self.contacts {
            ensure!(
                (1..=receivers.len()).contains(&contacts),
                "a profile cannot have {contacts} of {} receivers",
                receivers.len()
            );
            for sender in &senders {
                let shares: Vec<f64> = (0..contacts).map(|_| random.random_range(0.1..1.0)).collect();
                let total: f64 = shares.iter().sum();
                let profile =
                    receivers.sample(random, contacts).cloned().zip(shares.iter().map(|share| share / total));
                rules.profiles.insert(sender.clone(), profile.collect());
            }
        }
        rules.check(mixes.len())?;
        Ok(World { rules, mixes, senders, receivers })
    }
}

/// The names that the rules have, and made-up ones to reach `count`.
fn names(
    what: &str,
    prefix: &str,
    named: BTreeSet<&String>,
    count: Option<usize>,
    usual: usize,
) -> Result<Vec<String>> {
    let count = count.unwrap_or(if named.is_empty() { usual } else { named.len() });
    ensure!((1..=RULE_LIMIT).contains(&count), "the number of {what} must be from 1 to {RULE_LIMIT}");
    ensure!(
        named.len() <= count,
        "the number of {what} is given as {count}, but the rules name {}",
        named.len()
    );
    let made_up = (1..).map(|number| format!("{prefix}{number}")).filter(|name| !named.contains(name));
    Ok(named.iter().copied().cloned().chain(made_up).take(count).collect())
}

fn draw(chances: &[f64], random: &mut Random) -> Result<usize> {
    Ok(random.sample(WeightedIndex::new(chances)?))
}

impl World {
    fn journey(&self, random: &mut Random) -> Result<Journey> {
        let rules = &self.rules;
        let any = |names: &[String], random: &mut Random| names[random.random_range(0..names.len())].clone();
        let sender = any(&self.senders, random);
        let receiver = match rules.profiles.get(&sender) {
            Some(profile) => {
                Vec::from_iter(profile).choose_weighted(random, |(_, chance)| **chance)?.0.clone()
            }
            None => any(&self.receivers, random),
        };
        let compliant = !random.random_bool(rules.non_compliant);
        let bridged =
            rules.bridging.get(&sender).filter(|_| compliant).map(|known| Vec::from_iter(known.clone()));
        let known = bridged.as_ref().unwrap_or(&self.mixes);
        let lengths = if compliant { rules.compliant_lengths()? } else { &rules.non_compliant_lengths() };
        let length = draw(lengths.chances(), random)?;
        let route = if compliant && !rules.repeats {
            known.sample(random, length).cloned().collect()
        } else {
            (0..length).map(|_| any(known, random)).collect()
        };
        Ok(Journey { sender, receiver, route, compliant, output: None })
    }
}

/// A message on its way: its number, and how many mixes it has left behind.
type Parcel = (usize, usize);

#[derive(Default)]
struct Mix {
    flushes: u64,
    held: Vec<Parcel>,
}

#[derive(Default)]
struct Mixes {
    threshold: usize,
    pool: usize,
    by_name: std::collections::BTreeMap<String, Mix>,
    /// Messages in flight, each with the round that it left.
    queue: VecDeque<(Parcel, String, Option<u64>)>,
    delivered: usize,
    transmissions: Vec<Transmission>,
    truth: Vec<Journey>,
}

impl Mixes {
    fn new(world: &World, pool: usize) -> Self {
        Self { threshold: world.rules.threshold.unwrap_or(USUAL_THRESHOLD), pool, ..Self::default() }
    }

    fn send(&mut self, journey: Journey, random: &mut Random) -> Result<()> {
        self.queue.push_back(((self.truth.len(), 0), journey.sender.clone(), None));
        self.truth.push(journey);
        self.deliver_all(random)
    }

    /// Returns whether any mix held a message.
    fn flush_fullest(&mut self, random: &mut Random) -> Result<bool> {
        let holding = self.by_name.iter().filter(|(_, mix)| !mix.held.is_empty());
        let Some((name, _)) = holding.max_by_key(|(_, mix)| mix.held.len()) else { return Ok(false) };
        self.flush(&name.clone(), 0, random);
        self.deliver_all(random).map(|()| true)
    }

    fn deliver_all(&mut self, random: &mut Random) -> Result<()> {
        while let Some((parcel @ (message, hops), from, from_round)) = self.queue.pop_front() {
            ensure!(
                self.transmissions.len() < TRANSMISSION_LIMIT,
                "the network would make more than {TRANSMISSION_LIMIT} transmissions\nhint: send fewer messages"
            );
            let seen = Transmission { from: Some(from), from_round, ..Transmission::default() };
            let journey = &mut self.truth[message];
            let Some(name) = journey.route.get(hops).cloned() else {
                self.delivered += 1;
                journey.output = Some(self.delivered);
                self.transmissions.push(Transmission { to: journey.receiver.clone(), ..seen });
                continue;
            };
            let mix = self.by_name.entry(name.clone()).or_default();
            mix.held.push(parcel);
            self.transmissions.push(Transmission {
                to: name.clone(),
                to_round: Some(mix.flushes + 1),
                ..seen
            });
            if mix.held.len() == self.threshold.saturating_add(self.pool) {
                self.flush(&name, self.pool, random);
            }
        }
        Ok(())
    }

    fn flush(&mut self, name: &str, keep: usize, random: &mut Random) {
        let mix = self.by_name.entry(name.to_owned()).or_default();
        mix.flushes += 1;
        // Before anything is numbered, or the order of the outputs would give the answer away.
        mix.held.shuffle(random);
        let from_round = Some(mix.flushes);
        self.queue.extend(
            mix.held.drain(keep..).map(|(message, hops)| ((message, hops + 1), name.into(), from_round)),
        );
        let kept = Transmission {
            from: Some(name.into()),
            from_round,
            to: name.into(),
            to_round: Some(mix.flushes + 1),
            kept: true,
        };
        self.transmissions.extend(std::iter::repeat_n(kept, keep));
    }
}
