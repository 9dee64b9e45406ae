//! The posterior of a small network, from weighing every wiring.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::network::Network;
use super::weight::{Weight, Weights};
use super::wiring::{Path, Wiring};
use crate::render::thousands;

/// Just above 6 to the 9th: nine rounds of three.
const STATE_LIMIT: f64 = 1.1e7;
/// On wirings times edges.
const WORK_LIMIT: f64 = 1e9;

/// For each pair, the probability of the wirings that link it.
pub(super) struct Exact {
    pub states: u64,
    /// How many of them the rules allow.
    pub possible: u64,
    pub message_ends: BTreeMap<(u32, u32), f64>,
    pub end_messages: BTreeMap<(u32, u32), f64>,
    pub sender_receivers: BTreeMap<(u32, u32), f64>,
    /// By message.
    pub non_compliant: Vec<f64>,
}

pub(super) fn enumerate(network: &Network, weights: &Weights) -> Result<Exact> {
    let log_states: f64 =
        network.rounds.iter().flat_map(|round| 1..=round.slots.len()).map(|n| (n as f64).log10()).sum();
    let limit = STATE_LIMIT.min(WORK_LIMIT / network.hops.len() as f64);
    ensure!(
        log_states <= limit.log10(),
        "the network has about 10^{log_states:.0} hidden states, and at most {} can be enumerated\nhint: leave out --exact to sample them",
        thousands(limit as u64)
    );

    // Weights are taken relative to the heaviest wiring's, so that none overflows.
    let mut paths = Weighed::default();
    let (mut states, mut heaviest) = (0, f64::NEG_INFINITY);
    for_each_wiring(network, |wiring| {
        states += 1;
        heaviest = heaviest.max(paths.weigh(network, weights, wiring));
    });
    if heaviest.is_infinite() {
        bail!(super::sampler::impossibility(network, weights));
    }

    let (mut possible, mut total) = (0, 0.0);
    let (mut message_ends, mut sender_receivers) = (FxHashMap::default(), FxHashMap::default());
    let mut non_compliant = vec![0.0; network.messages.len()];
    for_each_wiring(network, |wiring| {
        let log_weight = paths.weigh(network, weights, wiring);
        if log_weight.is_infinite() {
            return;
        }
        let weight = (log_weight - heaviest).exp();
        possible += 1;
        total += weight;
        for (message, &(end, path)) in paths.ends.iter().enumerate() {
            *message_ends.entry((message as u32, end)).or_insert(0.0) += weight;
            non_compliant[message] += weight * path.non_compliant;
            if let Some(receiver) = network.ends[end as usize] {
                let pair = (network.messages[message].sender, receiver);
                // A wiring counts once for a pair, however many messages link it.
                let (sum, counted_in) = sender_receivers.entry(pair).or_insert((0.0, 0));
                if std::mem::replace(counted_in, possible) != possible {
                    *sum += weight;
                }
            }
        }
    });
    Ok(Exact {
        states,
        possible,
        end_messages: message_ends
            .iter()
            .map(|(&(message, end), sum)| ((end, message), sum / total))
            .collect(),
        message_ends: message_ends.into_iter().map(|(pair, sum)| (pair, sum / total)).collect(),
        sender_receivers: sender_receivers.into_iter().map(|(pair, (sum, _))| (pair, sum / total)).collect(),
        non_compliant: non_compliant.iter().map(|sum| sum / total).collect(),
    })
}

/// The paths of the wiring that was weighed last.
#[derive(Default)]
struct Weighed {
    path: Path,
    /// By message.
    ends: Vec<(u32, Weight)>,
}

impl Weighed {
    fn weigh(&mut self, network: &Network, weights: &Weights, wiring: &Wiring) -> f64 {
        self.ends.clear();
        let mut log_weight = 0.0;
        for message in &network.messages {
            wiring.trace(message.first_edge, &mut self.path);
            let weight = weights.of(&self.path);
            log_weight += weight.log;
            if log_weight.is_infinite() {
                break;
            }
            self.ends.push((self.path.end, weight));
        }
        log_weight
    }
}

pub(super) fn for_each_wiring(network: &Network, mut visit: impl FnMut(&Wiring)) {
    /// Gives the first of these slots each output that its round has left, and goes on to the rest.
    fn choose(network: &Network, slots: &[u32], wiring: &mut Wiring, visit: &mut impl FnMut(&Wiring)) {
        let Some((&slot, rest)) = slots.split_first() else { return visit(wiring) };
        for other in slot..network.fellows(slot).end {
            wiring.swap(slot, other);
            choose(network, rest, wiring, visit);
            wiring.swap(slot, other);
        }
    }
    let with_a_choice: Vec<_> =
        (0..network.slots()).filter(|&slot| slot + 1 < network.fellows(slot).end).collect();
    choose(network, &with_a_choice, &mut Wiring::new(network), &mut visit);
}
