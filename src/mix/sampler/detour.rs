//! A move through wirings that the rules forbid, to one that they allow.
//!
//! Hard rules cut the allowed wirings into islands. If every route has three mixes, say, no single
//! swap can turn a first hop into a second; that takes a whole ring of swaps, which chance never
//! draws in a large network. A detour breaks at most two paths, and then swaps on the broken ones,
//! passing the fault along, until none is broken.
//!
//! Its steps are those of a reversible chain over allowed and broken wirings alike, with the posterior's
//! weights on the allowed ones. Such a chain, watched only while it is at allowed wirings, keeps the
//! posterior. So does undoing a detour that runs too long, since its reverse is just as long.

use rand::RngExt;

use super::chain::{Chain, Score, Swap};

const MOST_BROKEN: usize = 2;
/// Two faults mend by meeting in one slot of a round, which takes longer in larger rounds.
const STEPS_PER_ROUND_SLOT: u32 = 100;
const MOST_STEPS: u32 = 20_000;
/// Stands for [`focus`] at an allowed wiring. Any constant is correct; it trades setting out against
/// coming back.
const FOCUS_WHEN_WHOLE: f64 = 0.1;
/// Of the steps for detours, the share that even a fruitless kind gets, against 1 for the best.
const LEAST_SHARE: f64 = 0.2;

/// One kind of detour, and how many a sweep takes. That must not change while samples are drawn.
#[derive(Clone, Copy)]
pub(super) struct Detours {
    most_broken: usize,
    per_sweep: f64,
    due: f64,
    taken: u64,
    steps: u64,
    /// The swaps of those that broke a path and came back.
    fruit: u64,
}

impl Detours {
    /// A lone fault, such as a receiver outside the profile, is soon mended. Faults of length come in
    /// pairs, which must find each other again.
    pub const KINDS: [Self; 2] = [Self::with(1), Self::with(MOST_BROKEN)];

    const fn with(most_broken: usize) -> Self {
        Self { most_broken, per_sweep: 1.0, due: 0.0, taken: 0, steps: 0, fruit: 0 }
    }
}

impl Chain<'_> {
    /// From now on, detours take about `share` times the steps of a sweep's single swaps, and most of
    /// them go to the kind that has done most.
    pub(super) fn budget_detours(&mut self, share: f64) {
        let yields = self.detours.map(|kind| (kind.fruit + 1) as f64 / (kind.steps + 1) as f64);
        let claims = yields.map(|own| (own / yields[0].max(yields[1])).max(LEAST_SHARE));
        for (kind, claim) in self.detours.iter_mut().zip(claims) {
            let steps = share * f64::from(self.network.slots()) * claim / (claims[0] + claims[1]);
            kind.per_sweep = steps * kind.taken as f64 / kind.steps.max(1) as f64;
        }
    }

    pub(super) fn take_detours(&mut self) {
        for index in 0..self.detours.len() {
            let mut kind = self.detours[index];
            kind.due += kind.per_sweep;
            while kind.due >= 1.0 && self.network.slots() > 0 {
                let steps_before = self.tally.steps;
                self.detour(kind.most_broken);
                kind.due -= 1.0;
                kind.taken += 1;
                kind.steps += self.tally.steps - steps_before;
                kind.fruit += self.journal.len().saturating_sub(1) as u64;
            }
            self.detours[index] = kind;
        }
    }

    pub(super) fn detour(&mut self, most_broken: usize) {
        self.journal.clear();
        self.tally.steps += 1;
        let accepted_before = self.tally.accepted;
        let slot = self.any_slot();
        let Some(partner) = self.partner(slot) else { return };
        let first = self.swap(slot, partner);
        let mut broken = Broken::default();
        self.judge(first, &mut broken, most_broken);

        let mean_round = self.network.slots() / self.network.rounds.len() as u32;
        for _ in 0..MOST_STEPS.min(STEPS_PER_ROUND_SLOT * mean_round) {
            if broken.count == 0 {
                break;
            }
            self.tally.steps += 1;
            let message = broken.messages[self.random.random_range(0..broken.count)];
            if let Some(swap) = self.swap_on_path(message) {
                self.judge(swap, &mut broken, most_broken);
            }
        }
        if broken.count > 0 {
            self.undo_journal();
            self.tally.accepted = accepted_before;
        }
    }

    /// Keeps or undoes the swap just made.
    fn judge(&mut self, swap: Swap, broken: &mut Broken, most_broken: usize) {
        let after = swap.before.map(|(message, _)| (message, self.scores[message as usize]));
        let untouched =
            broken.messages[..broken.count].iter().filter(|&&other| after.iter().all(|path| path.0 != other));
        let touched = after.iter().filter(|(_, score)| score.violations > 0).map(|(message, _)| message);
        let mut next = Broken::default();
        for &message in untouched.chain(touched) {
            next.messages[next.count] = message;
            next.count += 1;
        }
        let hastings = focus(&after, next.count) / focus(&swap.before, broken.count);
        if next.count <= most_broken && hastings > 0.0 && self.accepts(self.change(&swap).0 + hastings.ln()) {
            *broken = next;
            self.journal.push(swap);
        } else {
            self.undo(&swap);
        }
    }
}

/// The messages whose paths have violations, with room for those that a swap may add.
#[derive(Default)]
struct Broken {
    messages: [u32; MOST_BROKEN + 2],
    count: usize,
}

/// The chance of proposing a given swap of these two paths, times the size of its round.
fn focus(paths: &[(u32, Score); 2], broken: usize) -> f64 {
    if broken == 0 {
        return FOCUS_WHEN_WHOLE;
    }
    let broken_paths = paths.iter().filter(|(_, score)| score.violations > 0);
    broken_paths.map(|(_, score)| 1.0 / (broken as f64 * f64::from(score.slots))).sum()
}
