//! The Metropolis-Hastings moves. Each keeps the posterior by itself, so any fixed mixture does.
//!
//! No move may redraw until it finds a swap that the rules allow: that would make its proposals
//! lopsided, and the samples wrong.

use rand::RngExt;

use super::chain::Chain;

/// A sweep has one of each rarer move for so many slots, and at least one.
const SLOTS_PER_EXCHANGE: u32 = 32;
const SLOTS_PER_MULTIPLE_SWAP: u32 = 128;

impl Chain<'_> {
    /// Tries a swap at every slot, and some of the other moves. Going through the slots in order
    /// misses none, and keeps the work in the cache however large the network is.
    pub fn sweep(&mut self) {
        let slots = self.network.slots();
        for slot in 0..slots {
            self.single_swap(slot);
        }
        for start in (0..slots).step_by(SLOTS_PER_EXCHANGE as usize) {
            let slot = self.random.random_range(start..slots.min(start + SLOTS_PER_EXCHANGE));
            self.exchange_segment(slot);
        }
        for _ in 0..slots.div_ceil(SLOTS_PER_MULTIPLE_SWAP) {
            self.multiple_swap();
        }
        if self.labelled {
            (0..self.scores.len()).for_each(|message| self.relabel(message));
        }
        self.take_detours();
    }

    #[inline]
    pub(super) fn single_swap(&mut self, slot: u32) {
        self.tally.steps += 1;
        let Some(partner) = self.partner(slot) else { return };
        // Most of all steps are these, so nothing is recorded until the swap is accepted.
        self.wiring.swap(slot, partner);
        if let Some(a) = self.score(slot)
            && let Some(b) = self.score(partner)
            && let before = self.scores[a.0 as usize].log_weight + self.scores[b.0 as usize].log_weight
            && self.accepts(a.1.log_weight + b.1.log_weight - before)
        {
            (self.scores[a.0 as usize], self.scores[b.0 as usize]) = (a.1, b.1);
        } else {
            self.wiring.swap(slot, partner);
        }
    }

    /// Two paths that meet twice trade what lies between.
    pub(super) fn exchange_segment(&mut self, slot: u32) {
        self.tally.steps += 1;
        let Some(partner) = self.partner(slot) else { return };
        let (wiring, round_of) = (&self.wiring, &self.network.round_of);
        let others = |slot| wiring.slots_before(slot).chain(wiring.slots_from(slot).skip(1));
        let partners: Vec<_> = others(partner).collect();
        let meeting =
            |a: u32| Some((a, *partners.iter().find(|&&b| round_of[a as usize] == round_of[b as usize])?));
        let meetings: Vec<_> = others(slot).filter_map(meeting).collect();
        if !meetings.is_empty() {
            let second = meetings[self.random.random_range(0..meetings.len())];
            self.swap_together(&[(slot, partner), second]);
        }
    }

    /// Two or more unrelated swaps. As there is no most, every wiring can reach every other.
    pub(super) fn multiple_swap(&mut self) {
        self.tally.steps += 1;
        let mut count = 2;
        while self.random.random_bool(0.5) {
            count += 1;
        }
        let mut pair = || {
            let slot = self.any_slot();
            Some((slot, self.partner(slot)?))
        };
        let pairs: Vec<_> = (0..count).filter_map(|_| pair()).collect();
        self.swap_together(&pairs);
    }

    pub(super) fn relabel(&mut self, message: usize) {
        self.tally.steps += 1;
        let (_, before) = self.rescore(self.network.messages[message].first_edge);
        if !self.accepts(self.scores[message].log_weight - before.log_weight) {
            self.scores[message] = before;
        }
    }

    fn swap_together(&mut self, pairs: &[(u32, u32)]) {
        self.journal.clear();
        let (mut log_ratio, mut violations) = (0.0, 0);
        for &(a, b) in pairs {
            let swap = self.swap(a, b);
            let change = self.change(&swap);
            (log_ratio, violations) = (log_ratio + change.0, violations + change.1);
            self.journal.push(swap);
        }
        if violations > 0 || !self.accepts(log_ratio) {
            self.undo_journal();
        }
    }
}
