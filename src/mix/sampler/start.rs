//! Finds a wiring that the rules allow, from the observation alone, or says where none fits.

use anyhow::{Result, bail};
use rand::RngExt;

use super::chain::Chain;
use crate::mix::network::Network;
use crate::mix::weight::Weights;
use crate::mix::{Random, random_for};

/// Each attempt starts afresh, and cools twice as slowly as the one before.
const ATTEMPTS: u32 = 10;
const FIRST_STEPS_PER_SLOT: u64 = 100;
const MOST_STEPS: u64 = 100_000_000;
/// With more paths than this left broken, and hardly fewer for twice the steps, the search gives up.
const MANY_BROKEN: usize = 30;
/// The logarithm of the chance of accepting one more violation, as an attempt begins and ends.
const HOT: f64 = -3.0;
const COLD: f64 = -11.0;

impl<'a> Chain<'a> {
    /// A chain at a random wiring that the rules allow.
    pub fn start(network: &'a Network, weights: &'a Weights, labelled: bool, random: Random) -> Result<Self> {
        if let Some(proof) = overlong_route(network, weights) {
            bail!(proof);
        }
        let mut chain = Self::shuffled(network, weights, labelled, random);
        if let Err(culprit) = chain.search() {
            bail!(
                "found no way for the messages to follow the rules: {culprit}\nhint: check the rules against the observation; --non-compliant 0.01 lets a few routes break them"
            );
        }
        chain.set_usual_weight();
        Ok(chain)
    }

    /// The error describes what went wrong most often.
    fn search(&mut self) -> Result<(), String> {
        let network = self.network;
        let first_steps = FIRST_STEPS_PER_SLOT * u64::from(network.slots());
        let mut blame = vec![0; network.rounds.len()];
        let (mut culprit, mut broken_before) = (0, usize::MAX);
        for steps in (0..ATTEMPTS).map(|attempt| first_steps << attempt) {
            let broken = self.anneal(steps);
            if broken.is_empty() {
                return Ok(());
            }
            let is_hopeless = broken.len() > MANY_BROKEN && broken.len() > broken_before - broken_before / 10;
            broken_before = broken.len();
            for message in broken {
                culprit = message as usize;
                for slot in self.wiring.slots_from(network.messages[culprit].first_edge) {
                    blame[network.round_of[slot as usize] as usize] += 1;
                }
            }
            if is_hopeless || 2 * steps > MOST_STEPS {
                break;
            }
            self.shuffle();
        }
        Err(match (0..).zip(blame).filter(|&(_, count)| count > 0).max_by_key(|&(_, count)| count) {
            Some((round, _)) => {
                format!("the paths that break them meet most in {}", network.round_name(round))
            }
            None => format!("message {} waits in a mix that its sender does not know", culprit + 1),
        })
    }

    /// Swaps on broken paths, ever less willing to break more. Returns the messages left broken.
    fn anneal(&mut self, steps: u64) -> Vec<u32> {
        let mut listed: Vec<_> = self.scores.iter().map(|score| score.violations > 0).collect();
        // Every broken message, and some that have been mended since they were listed.
        let mut suspects: Vec<u32> =
            (0..).zip(&listed).filter(|(_, broken)| **broken).map(|(at, _)| at).collect();
        for step in 0..steps {
            if suspects.is_empty() {
                break;
            }
            let place = self.random.random_range(0..suspects.len());
            if self.scores[suspects[place] as usize].violations == 0 {
                listed[suspects.swap_remove(place) as usize] = false;
                continue;
            }
            let Some(swap) = self.swap_on_path(suspects[place]) else { continue };
            let log_chance = HOT + (COLD - HOT) * step as f64 / steps as f64;
            if !self.accepts(self.change(&swap).1 as f64 * log_chance) {
                self.undo(&swap);
                continue;
            }
            for (message, _) in swap.before {
                if self.scores[message as usize].violations > 0
                    && !std::mem::replace(&mut listed[message as usize], true)
                {
                    suspects.push(message);
                }
            }
        }
        self.tally = Default::default();
        suspects.retain(|&message| self.scores[message as usize].violations > 0);
        suspects
    }
}

/// Why no wiring follows the rules, for a caller that has tried them all.
pub(in crate::mix) fn impossibility(network: &Network, weights: &Weights) -> String {
    let searched = || Chain::shuffled(network, weights, false, random_for(0, "blame", 0)).search().err();
    overlong_route(network, weights).unwrap_or_else(|| {
        format!("no way through the mixes follows the rules: {}", searched().unwrap_or_default())
    })
}

/// Names a round that messages can only pass on a longer route than any client takes.
fn overlong_route(network: &Network, weights: &Weights) -> Option<String> {
    let longest = weights.longest()?;
    let hop = |edge: u32| usize::from(network.hops[edge as usize].is_some());
    // By edge, the fewest mixes that a message has entered at its far end.
    let mut behind: Vec<_> = (0..network.hops.len() as u32).map(hop).collect();
    for round in &network.rounds {
        let fewest = round.slots.clone().map(|slot| behind[slot as usize]).min()?;
        network.outputs_of(round).iter().for_each(|&edge| behind[edge as usize] += fewest);
    }
    // By round, the fewest that it has still to enter.
    let mut ahead = vec![0; network.rounds.len()];
    let mut found = None;
    for (index, round) in network.rounds.iter().enumerate().rev() {
        let beyond =
            |edge: u32| network.round_of.get(edge as usize).map_or(0, |&later| ahead[later as usize]);
        let outputs = network.outputs_of(round).iter();
        let needed = outputs.clone().map(|&edge| behind[edge as usize] + beyond(edge)).max()?;
        found = (needed > longest).then_some((index as u32, needed)).or(found);
        ahead[index] = outputs.map(|&edge| hop(edge) + beyond(edge)).min()?;
    }
    let (round, needed) = found?;
    Some(format!(
        "a message leaving {} passes at least {needed} mixes, but the rules allow {longest} at most",
        network.round_name(round)
    ))
}
