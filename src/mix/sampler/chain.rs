//! One Markov chain's state, and the swaps that every move is made of. They can be undone.

use rand::RngExt;

use super::detour::Detours;
use crate::mix::Random;
use crate::mix::network::Network;
use crate::mix::weight::{Weight, Weights};
use crate::mix::wiring::{Path, Wiring};

/// With labels, how often a path that either kind of client could take is labelled non-compliant.
const LABEL_CHANCE: f64 = 0.2;
/// What each violation costs a path on a detour, as a logarithm.
const LOG_VIOLATION: f64 = -1.5;

/// What the chain knows of one message's path.
#[derive(Clone, Copy, Default)]
pub(super) struct Score {
    /// Finite even for a path with violations, which only a detour or a move's middle has.
    pub log_weight: f64,
    pub non_compliant: f32,
    pub violations: u32,
    pub slots: u32,
    pub end: u32,
}

/// A swap that was made, with the messages on its two paths and their scores before it.
#[derive(Clone, Copy)]
pub(super) struct Swap {
    slots: (u32, u32),
    pub before: [(u32, Score); 2],
}

/// How often something was tried, and how often it changed the state.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub steps: u64,
    pub accepted: u64,
}

#[derive(Clone)]
pub(in crate::mix) struct Chain<'a> {
    pub(super) network: &'a Network,
    pub(super) weights: &'a Weights,
    pub(super) wiring: Wiring,
    /// By message.
    pub(super) scores: Vec<Score>,
    pub(super) random: Random,
    pub(super) labelled: bool,
    pub(super) tally: Tally,
    pub(super) detours: [Detours; 2],
    /// The swaps of the move under way.
    pub(super) journal: Vec<Swap>,
    /// A usual path's log weight, apart from what its hops cost. Any constant would be correct.
    log_usual: f64,
    path: Path,
}

impl<'a> Chain<'a> {
    /// A chain at a random wiring, which the rules may not allow.
    pub(super) fn shuffled(
        network: &'a Network,
        weights: &'a Weights,
        labelled: bool,
        random: Random,
    ) -> Self {
        let mut chain = Self {
            network,
            weights,
            wiring: Wiring::new(network),
            scores: vec![Score::default(); network.messages.len()],
            random,
            labelled,
            tally: Tally::default(),
            detours: Detours::KINDS,
            journal: Vec::new(),
            log_usual: 0.0,
            path: Path::default(),
        };
        chain.shuffle();
        chain
    }

    pub(super) fn shuffle(&mut self) {
        self.wiring.shuffle(self.network, &mut self.random);
        self.score_all();
    }

    pub(super) fn score_all(&mut self) {
        for message in &self.network.messages {
            self.rescore(message.first_edge);
        }
    }

    /// Makes paths with violations about as heavy as the present ones, which have none.
    pub(super) fn set_usual_weight(&mut self) {
        let hops = self.network.hops.iter().flatten().count() as f64;
        self.log_usual = (self.log_weight() - hops * self.weights.log_per_hop) / self.scores.len() as f64;
    }

    /// By message, where it ends.
    pub fn ends(&self) -> impl Iterator<Item = u32> {
        self.scores.iter().map(|score| score.end)
    }

    pub(super) fn log_weight(&self) -> f64 {
        self.scores.iter().map(|score| score.log_weight).sum()
    }

    /// The message on the path with this edge, and its score; `None` if the rules forbid the path.
    #[inline]
    pub(super) fn score(&mut self, edge: u32) -> Option<(u32, Score)> {
        self.wiring.trace(edge, &mut self.path);
        let Weight { mut log, mut non_compliant } = self.weights.of(&self.path);
        if log.is_infinite() {
            return None;
        }
        if self.labelled && 0.0 < non_compliant && non_compliant < 1.0 {
            // The labelled path's weight over the chance of proposing that label, so that a ratio of
            // scores has the Hastings correction in it.
            let label = self.random.random_bool(LABEL_CHANCE);
            let share = if label {
                non_compliant / LABEL_CHANCE
            } else {
                (1.0 - non_compliant) / (1.0 - LABEL_CHANCE)
            };
            log += share.ln();
            non_compliant = f64::from(label);
        }
        let Path { message, slots, end, .. } = self.path;
        Some((
            message,
            Score { log_weight: log, non_compliant: non_compliant as f32, violations: 0, slots, end },
        ))
    }

    /// Records the score of the path with this edge, allowed or not. Returns its message and former score.
    pub(super) fn rescore(&mut self, edge: u32) -> (u32, Score) {
        let (message, score) = self.score(edge).unwrap_or_else(|| {
            let Path { message, slots, end, ref mixes } = self.path;
            let violations = self.weights.violations(&self.path);
            let hops = mixes.len() as f64 * self.weights.log_per_hop;
            let log_weight = self.log_usual + hops + f64::from(violations) * LOG_VIOLATION;
            (message, Score { log_weight, non_compliant: 0.0, violations, slots, end })
        });
        (message, std::mem::replace(&mut self.scores[message as usize], score))
    }

    /// Swaps two different slots of one round.
    #[inline]
    pub(super) fn swap(&mut self, a: u32, b: u32) -> Swap {
        self.wiring.swap(a, b);
        Swap { slots: (a, b), before: [self.rescore(a), self.rescore(b)] }
    }

    /// Undoes the latest swap that still stands.
    #[inline]
    pub(super) fn undo(&mut self, swap: &Swap) {
        self.wiring.swap(swap.slots.0, swap.slots.1);
        for (message, score) in swap.before {
            self.scores[message as usize] = score;
        }
    }

    pub(super) fn undo_journal(&mut self) {
        while let Some(swap) = self.journal.pop() {
            self.undo(&swap);
        }
    }

    /// What the swap just made did to the log weight, and to the number of violations.
    #[inline]
    pub(super) fn change(&self, swap: &Swap) -> (f64, i64) {
        let [a, b] = swap.before.map(|(message, before)| {
            let now = &self.scores[message as usize];
            (now.log_weight - before.log_weight, i64::from(now.violations) - i64::from(before.violations))
        });
        (a.0 + b.0, a.1 + b.1)
    }

    /// The Metropolis decision.
    #[inline]
    pub(super) fn accepts(&mut self, log_ratio: f64) -> bool {
        // Sums that are equal but for rounding need no draw.
        let accepted = log_ratio > -1e-12 || self.random.random::<f64>() < log_ratio.exp();
        self.tally.accepted += u64::from(accepted);
        accepted
    }

    pub(super) fn any_slot(&mut self) -> u32 {
        self.random.random_range(0..self.network.slots())
    }

    /// Another slot of the same round, or `None` as often as any one of them. Without such stays, a
    /// chain that accepts every swap would alternate between even and odd permutations.
    #[inline]
    pub(super) fn partner(&mut self, slot: u32) -> Option<u32> {
        Some(self.random.random_range(self.network.fellows(slot))).filter(|&other| other != slot)
    }

    /// A random slot on a message's path, and a partner for it.
    pub(super) fn swap_on_path(&mut self, message: u32) -> Option<Swap> {
        let hop = self.random.random_range(0..self.scores[message as usize].slots.max(1));
        let slot =
            self.wiring.slots_from(self.network.messages[message as usize].first_edge).nth(hop as usize)?;
        let partner = self.partner(slot)?;
        Some(self.swap(slot, partner))
    }
}
