//! An observation as a graph of numbers, checked to be one that mixes could have made.
//!
//! Each transmission is an *edge*. Edges into flushed rounds are *slots*: they come first, round by
//! round in order of time. The rest are *ends*, which reach a receiver or wait in a mix. There are as
//! many ends as messages.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::{Observation, Transmission};
use crate::render::counted;

/// Names, numbered in order of first sight.
#[derive(Default)]
pub(super) struct Names {
    pub list: Vec<String>,
    numbers: FxHashMap<String, u32>,
}

impl Names {
    fn add(&mut self, name: &str) -> u32 {
        self.number(name).unwrap_or_else(|| {
            self.numbers.insert(name.to_owned(), self.list.len() as u32);
            self.list.push(name.to_owned());
            self.list.len() as u32 - 1
        })
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.numbers.get(name).copied()
    }

    pub fn name(&self, number: u32) -> &str {
        &self.list[number as usize]
    }
}

/// A mix, and the number of one of its rounds.
type RoundKey = (u32, u64);

pub(super) struct Round {
    key: RoundKey,
    pub slots: Range<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Message {
    pub sender: u32,
    /// Whether it was in a mix before watching began. Each such message has a sender of its own.
    pub unknown_origin: bool,
    pub first_edge: u32,
}

#[derive(Default)]
pub(super) struct Network {
    pub mixes: Names,
    pub senders: Names,
    pub receivers: Names,
    /// The flushed rounds; every edge leads to a later one.
    pub rounds: Vec<Round>,
    /// By slot, its round.
    pub round_of: Vec<u32>,
    /// The edges that leave each round, in the places of its slots and in no meaningful order.
    pub outputs: Vec<u32>,
    /// By edge, the mix it enters, if it is a hop.
    pub hops: Vec<Option<u32>>,
    /// In the order of the observation.
    pub messages: Vec<Message>,
    /// By end, the receiver. Delivered ends come first, in the order of the observation.
    pub ends: Vec<Option<u32>>,
}

#[derive(Default)]
struct Traffic {
    /// Indexes of transmissions.
    inputs: Vec<usize>,
    outputs: Vec<usize>,
}

impl Network {
    pub fn new(observation: &Observation) -> Result<Self> {
        let transmissions = &observation.transmissions;
        ensure!(!transmissions.is_empty(), "it has no transmission");
        let mut network = Self::default();
        let mut traffic = BTreeMap::<RoundKey, Traffic>::new();
        for (index, transmission) in transmissions.iter().enumerate() {
            transmission.check().with_context(|| format!("transmission {}", index + 1))?;
            if let Some((mix, round)) = transmission.from.as_ref().zip(transmission.from_round) {
                traffic.entry((network.mixes.add(mix), round)).or_default().outputs.push(index);
            }
            if let Some(round) = transmission.to_round {
                traffic.entry((network.mixes.add(&transmission.to), round)).or_default().inputs.push(index);
            }
        }
        network.check_names(transmissions)?;
        network.check_counts(observation, &traffic)?;
        let order = network.in_order_of_time(transmissions, &traffic)?;
        network.number_edges(transmissions, order.iter().map(|key| (*key, &traffic[key])));
        Ok(network)
    }

    pub fn slots(&self) -> u32 {
        self.round_of.len() as u32
    }

    /// The slots of the round that a slot belongs to.
    pub fn fellows(&self, slot: u32) -> Range<u32> {
        self.rounds[self.round_of[slot as usize] as usize].slots.clone()
    }

    pub fn outputs_of(&self, round: &Round) -> &[u32] {
        &self.outputs[round.slots.start as usize..round.slots.end as usize]
    }

    pub fn round_name(&self, round: u32) -> String {
        self.describe(self.rounds[round as usize].key)
    }

    fn describe(&self, (mix, number): RoundKey) -> String {
        format!("round {number} of mix \"{}\"", self.mixes.name(mix))
    }

    /// A mix without its round would pass for a user.
    fn check_names(&self, transmissions: &[Transmission]) -> Result<()> {
        for (index, Transmission { from, from_round, to, to_round, .. }) in transmissions.iter().enumerate() {
            let users = [from.as_ref().filter(|_| from_round.is_none()), to_round.is_none().then_some(to)];
            for user in users.into_iter().flatten() {
                ensure!(
                    self.mixes.number(user).is_none(),
                    "transmission {} has mix \"{user}\" without a round",
                    index + 1
                );
            }
        }
        Ok(())
    }

    fn check_counts(&self, observation: &Observation, traffic: &BTreeMap<RoundKey, Traffic>) -> Result<()> {
        let is_kept = |index: &&usize| observation.transmissions[**index].kept;
        for (&key, Traffic { inputs, outputs }) in traffic {
            let next = traffic.range(key..).nth(1).map(|(next, _)| *next).filter(|next| next.0 == key.0);
            let is_waiting = outputs.is_empty() && next.is_none();
            ensure!(
                is_waiting || inputs.len() == outputs.len(),
                "{} takes in {} but puts out {}",
                self.describe(key),
                counted(inputs.len(), "message"),
                outputs.len()
            );
            let kept_for = |index: &usize| observation.transmissions[*index].to_round;
            ensure!(
                outputs.iter().filter(is_kept).all(|index| kept_for(index) == next.map(|next| next.1)),
                "{} keeps a message for a round that is not the next",
                self.describe(key)
            );
            let Some(threshold) = observation.rules.threshold else { continue };
            let sent = outputs.iter().filter(|index| !is_kept(index)).count();
            ensure!(
                is_waiting || sent == threshold,
                "{} sends on {}, but the threshold is {threshold}",
                self.describe(key),
                counted(sent, "message")
            );
        }
        Ok(())
    }

    fn in_order_of_time(
        &self,
        transmissions: &[Transmission],
        traffic: &BTreeMap<RoundKey, Traffic>,
    ) -> Result<Vec<RoundKey>> {
        let keys: Vec<_> = traffic.keys().copied().collect();
        let mut graph = DiGraph::<RoundKey, ()>::new();
        let nodes: Vec<_> = keys.iter().map(|&key| graph.add_node(key)).collect();
        let entered = |&index: &usize| {
            let Transmission { to, to_round, .. } = &transmissions[index];
            keys.binary_search(&(self.mixes.number(to)?, (*to_round)?)).ok()
        };
        for (index, (key, round)) in traffic.iter().enumerate() {
            let next_of_mix = keys.get(index + 1).filter(|next| next.0 == key.0).map(|_| index + 1);
            for later in round.outputs.iter().filter_map(entered).chain(next_of_mix) {
                graph.add_edge(nodes[index], nodes[later], ());
            }
        }
        let mut order = toposort(&graph, None).map_err(|cycle| {
            anyhow!("{} would have to happen before itself", self.describe(graph[cycle.node_id()]))
        })?;
        // Rounds that are close in time end up close in memory.
        let mut depths = vec![0; keys.len()];
        for &node in &order {
            for later in graph.neighbors(node) {
                depths[later.index()] = depths[later.index()].max(depths[node.index()] + 1);
            }
        }
        order.sort_by_key(|node: &NodeIndex| (depths[node.index()], node.index()));
        Ok(order.into_iter().map(|node| graph[node]).collect())
    }

    fn number_edges<'a>(
        &mut self,
        transmissions: &[Transmission],
        rounds: impl Iterator<Item = (RoundKey, &'a Traffic)>,
    ) {
        let (flushed, waiting): (Vec<_>, Vec<_>) =
            rounds.partition(|(_, traffic)| !traffic.outputs.is_empty());
        let delivered = (0..transmissions.len()).filter(|&index| transmissions[index].to_round.is_none());
        let inputs = |rounds: &[(RoundKey, &Traffic)]| {
            rounds.iter().flat_map(|round| round.1.inputs.clone()).collect::<Vec<_>>()
        };
        let slots = inputs(&flushed);
        let mut edge_of = vec![0; transmissions.len()];
        for (edge, index) in slots.iter().copied().chain(delivered).chain(inputs(&waiting)).enumerate() {
            let Transmission { to, to_round, kept, .. } = &transmissions[index];
            edge_of[index] = edge as u32;
            self.hops.push(self.mixes.number(to).filter(|_| !kept));
            if edge >= slots.len() {
                self.ends.push(to_round.is_none().then(|| self.receivers.add(to)));
            }
        }
        for (key, traffic) in flushed {
            let start = self.slots();
            self.round_of.extend(traffic.inputs.iter().map(|_| self.rounds.len() as u32));
            self.outputs.extend(traffic.outputs.iter().map(|&index| edge_of[index]));
            self.rounds.push(Round { key, slots: start..self.slots() });
        }
        for (transmission, &first_edge) in transmissions.iter().zip(&edge_of) {
            if transmission.from_round.is_none() {
                let unknown = || format!("(unknown {})", self.messages.len() + 1);
                let sender = self.senders.add(&transmission.from.clone().unwrap_or_else(unknown));
                self.messages.push(Message {
                    sender,
                    unknown_origin: transmission.from.is_none(),
                    first_edge,
                });
            }
        }
    }
}
