//! The hidden state: which input of each round became which output.

use rand::seq::SliceRandom;

use super::Random;
use super::network::Network;

/// In `Edge::before`, marks the first edge of the message whose number is in the other bits.
const FIRST: u32 = 1 << 31;
const NO_HOP: u32 = u32::MAX;

/// All that a walk reads of an edge, side by side in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Edge {
    before: u32,
    after: u32,
    mix: u32,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Wiring {
    edges: Vec<Edge>,
    slots: u32,
}

/// The way one message took.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub message: u32,
    pub end: u32,
    /// How many rounds it passed.
    pub slots: u32,
    /// The mixes it entered, in no particular order.
    pub mixes: Vec<u32>,
}

impl Wiring {
    /// Some wiring, which may follow the order of the file: shuffle it or try them all.
    pub fn new(network: &Network) -> Self {
        let edge = |hop: &Option<u32>| Edge { before: 0, after: 0, mix: hop.unwrap_or(NO_HOP) };
        let mut wiring = Self { edges: network.hops.iter().map(edge).collect(), slots: network.slots() };
        for (number, message) in (0..).zip(&network.messages) {
            wiring.edges[message.first_edge as usize].before = FIRST | number;
        }
        for (slot, &output) in (0..).zip(&network.outputs) {
            wiring.join(slot, output);
        }
        wiring
    }

    pub fn shuffle(&mut self, network: &Network, random: &mut Random) {
        for round in &network.rounds {
            let mut outputs = network.outputs_of(round).to_vec();
            outputs.shuffle(random);
            round.slots.clone().zip(outputs).for_each(|(slot, output)| self.join(slot, output));
        }
    }

    fn join(&mut self, slot: u32, output: u32) {
        self.edges[slot as usize].after = output;
        self.edges[output as usize].before = slot;
    }

    /// Makes the paths through two slots of one round trade tails. Doing it again undoes it.
    #[inline]
    pub fn swap(&mut self, a: u32, b: u32) {
        let (after_a, after_b) = (self.edges[a as usize].after, self.edges[b as usize].after);
        self.join(a, after_b);
        self.join(b, after_a);
    }

    /// Fills `path` with the one that has this edge, in time that does not depend on the network's size.
    #[inline]
    pub fn trace(&self, start: u32, path: &mut Path) {
        path.mixes.clear();
        path.slots = 0;
        let mut visit = |index: u32| {
            let edge = self.edges[index as usize];
            if edge.mix != NO_HOP {
                path.mixes.push(edge.mix);
            }
            path.slots += u32::from(index < self.slots);
            edge
        };
        let first = visit(start);
        let mut before = first.before;
        while before & FIRST == 0 {
            before = visit(before).before;
        }
        let (mut index, mut after) = (start, first.after);
        while index < self.slots {
            index = after;
            after = visit(index).after;
        }
        path.message = before & !FIRST;
        path.end = index - self.slots;
    }

    /// The slots of a path, from this edge on.
    pub fn slots_from(&self, edge: u32) -> impl Iterator<Item = u32> {
        let slot = |edge: u32| (edge < self.slots).then_some(edge);
        std::iter::successors(slot(edge), move |&edge| slot(self.edges[edge as usize].after))
    }

    /// The slots of a path before this edge, the latest first.
    pub fn slots_before(&self, edge: u32) -> impl Iterator<Item = u32> {
        let before =
            |&edge: &u32| Some(self.edges[edge as usize].before).filter(|before| before & FIRST == 0);
        std::iter::successors(before(&edge), before)
    }
}
