//! Trains one two-class machine by sequential minimal optimisation, choosing each pair by
//! second-order gain (Fan, Chen and Lin, 2005). The kernel must be 1 between a row and itself.
//!
//! Most rows of a large problem never matter. So it is solved on a few, and then again with the rows
//! that the answer gets most wrong, until no row is beyond the tolerance.

use std::sync::Arc;

use crate::learn::simd::vectorised;

/// LIBSVM's.
const TOLERANCE: f64 = 1e-3;
const MOST_STEPS: usize = 10_000_000;
/// The rows of each class that a round takes in, at least.
const INTAKE: usize = 128;
/// The low bits of a score give way to its row, so that the largest integer names the best row.
const ROW_BITS: i64 = (1 << 24) - 1;

/// The kernel between one row and all.
pub type KernelRow = Arc<[f32]>;

#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// The support vectors' rows and signed weights.
    pub terms: Vec<(usize, f64)>,
    pub bias: f64,
}

struct Problem {
    /// Signed weights, and the bounds of each.
    weights: Vec<f64>,
    lowest: Vec<f64>,
    highest: Vec<f64>,
    /// The row's class as ±1, less what the machine gives it before the bias.
    errors: Vec<f64>,
}

pub fn solve(positive: &[bool], cost: f64, kernel: &dyn Fn(usize) -> KernelRow) -> Machine {
    let by_class = |yes: f64, no: f64| positive.iter().map(|&is| if is { yes } else { no }).collect();
    let mut whole = Problem {
        weights: by_class(0.0, 0.0),
        lowest: by_class(0.0, -cost),
        highest: by_class(cost, 0.0),
        errors: by_class(1.0, -1.0),
    };
    if positive.len() <= 4 * INTAKE {
        whole.optimise(kernel);
    } else {
        while whole.optimise_part(kernel) {}
    }
    whole.machine()
}

impl Problem {
    /// One round. False if there was nothing left to gain, or no way to gain it.
    fn optimise_part(&mut self, kernel: &dyn Fn(usize) -> KernelRow) -> bool {
        let (top, bottom) = self.extremes();
        if top - bottom < TOLERANCE {
            return false;
        }
        let rows = self.part(top, bottom);
        let pick = |all: &[f64]| rows.iter().map(|&row| all[row]).collect();
        let mut part = Self {
            weights: pick(&self.weights),
            lowest: pick(&self.lowest),
            highest: pick(&self.highest),
            errors: pick(&self.errors),
        };
        let steps = part.optimise(&|at| {
            let whole = kernel(rows[at]);
            rows.iter().map(|&row| whole[row]).collect()
        });
        for (&row, &weight) in rows.iter().zip(&part.weights) {
            let change = weight - std::mem::replace(&mut self.weights[row], weight);
            if change != 0.0 {
                let values = kernel(row);
                vectorised(
                    #[inline(always)]
                    || {
                        for (error, &value) in self.errors.iter_mut().zip(&*values) {
                            *error -= change * f64::from(value);
                        }
                    },
                );
            }
        }
        (1..MOST_STEPS).contains(&steps)
    }

    /// The support vectors, and the rows of each class that most want to become one.
    fn part(&self, top: f64, bottom: f64) -> Vec<usize> {
        let (mut rows, idle): (Vec<_>, Vec<_>) =
            (0..self.weights.len()).partition(|&row| self.weights[row] != 0.0);
        let intake = INTAKE.max(rows.len() / 2);
        for (sign, bar) in [(1.0, bottom), (-1.0, -top)] {
            let urge = |row: usize| sign * self.errors[row];
            let wants = |&row: &usize| (self.highest[row] > 0.0) == (sign > 0.0) && urge(row) > bar;
            let mut keen: Vec<_> = idle.iter().copied().filter(wants).collect();
            if keen.len() > intake {
                keen.select_nth_unstable_by(intake, |&a, &b| urge(b).total_cmp(&urge(a)).then(a.cmp(&b)));
                keen.truncate(intake);
            }
            rows.append(&mut keen);
        }
        rows.sort_unstable();
        rows
    }

    /// The largest error of a row whose weight can rise, and the smallest of one whose weight can fall.
    fn extremes(&self) -> (f64, f64) {
        let among = |bounds: &[f64], pick: fn(f64, f64) -> f64, none: f64| {
            let rows = (0..bounds.len()).filter(|&row| self.weights[row] != bounds[row]);
            rows.map(|row| self.errors[row]).fold(none, pick)
        };
        (among(&self.highest, f64::max, f64::MIN), among(&self.lowest, f64::min, f64::MAX))
    }

    /// Returns how many steps it took.
    fn optimise(&mut self, kernel: &dyn Fn(usize) -> KernelRow) -> usize {
        let mut known: Vec<Option<KernelRow>> = vec![None; self.weights.len()];
        vectorised(
            #[inline(always)]
            || {
                for step in 0..MOST_STEPS {
                    let Some(up) = self.keenest() else { return step };
                    let Some(down) = self.partner(up, known[up].get_or_insert_with(|| kernel(up))) else {
                        return step;
                    };
                    known[down].get_or_insert_with(|| kernel(down));
                    let row = |at: usize| known[at].as_deref().unwrap_or_default();
                    self.shift((up, row(up)), (down, row(down)));
                }
                MOST_STEPS
            },
        )
    }

    /// The row with the largest error, of those whose weight can rise.
    #[inline(always)]
    fn keenest(&self) -> Option<usize> {
        let mut best = i64::MIN;
        for (row, ((error, weight), highest)) in
            self.errors.iter().zip(&self.weights).zip(&self.highest).enumerate()
        {
            let key = keyed(*error, row);
            best = best.max(if weight < highest { key } else { i64::MIN });
        }
        (best > i64::MIN).then_some((best & ROW_BITS) as usize)
    }

    /// The row that gains most by giving weight to `up`, unless all are within the tolerance.
    #[inline(always)]
    fn partner(&self, up: usize, values: &[f32]) -> Option<usize> {
        let (top, mut best, mut is_open) = (self.errors[up], i64::MIN, 0_u64);
        let rows = self.errors.iter().zip(&self.weights).zip(&self.lowest).zip(values);
        for (row, (((error, weight), lowest), value)) in rows.enumerate() {
            let gap = top - error;
            let gap = if (weight > lowest) & (gap > 0.0) { gap } else { 0.0 };
            best = best.max(keyed(gap * gap / curvature(*value), row));
            is_open |= u64::from(gap >= TOLERANCE);
        }
        (is_open != 0).then_some((best & ROW_BITS) as usize)
    }

    /// Moves the best amount of weight from one row to another.
    #[inline(always)]
    fn shift(&mut self, (up, up_values): (usize, &[f32]), (down, down_values): (usize, &[f32])) {
        let room = (self.highest[up] - self.weights[up], self.weights[down] - self.lowest[down]);
        let amount =
            ((self.errors[up] - self.errors[down]) / curvature(up_values[down])).min(room.0).min(room.1);
        self.weights[up] = if amount == room.0 { self.highest[up] } else { self.weights[up] + amount };
        self.weights[down] = if amount == room.1 { self.lowest[down] } else { self.weights[down] - amount };
        for ((error, &a), &b) in self.errors.iter_mut().zip(up_values).zip(down_values) {
            *error -= amount * (f64::from(a) - f64::from(b));
        }
    }

    fn machine(&self) -> Machine {
        let terms: Vec<_> = self.weights.iter().copied().enumerate().filter(|term| term.1 != 0.0).collect();
        let free =
            terms.iter().filter(|&&(row, weight)| self.lowest[row] < weight && weight < self.highest[row]);
        let bias = match free.fold((0.0, 0), |(sum, count), term| (sum + self.errors[term.0], count + 1)) {
            // With one class alone, one of these is missing.
            (_, 0) => match self.extremes() {
                (f64::MIN, alone) | (alone, f64::MAX) => alone,
                (top, bottom) => top.midpoint(bottom),
            },
            (sum, count) => sum / f64::from(count),
        };
        Machine { terms, bias }
    }
}

#[inline(always)]
fn curvature(kernel: f32) -> f64 {
    let curvature = 2.0 - 2.0 * f64::from(kernel);
    if curvature > 1e-12 { curvature } else { 1e-12 }
}

/// An integer that is ordered as the score is, and ends in the row.
#[inline(always)]
fn keyed(score: f64, row: usize) -> i64 {
    let bits = score.to_bits() as i64;
    (bits ^ ((bits >> 63) as u64 >> 1) as i64) & !ROW_BITS | row as i64
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn two_rows_get_the_weights_worked_out_by_hand() {
        let machine = solve(&[true, false], 10.0, &|row| [[1.0, 0.5], [0.5, 1.0]][row].into());
        assert_eq!((machine.terms, machine.bias), (vec![(0, 2.0), (1, -2.0)], 0.0));
    }

    #[test]
    fn small_and_large_problems_end_at_the_optimum() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (rows, cost) in [(40, 100.0), (900, 4.0)] {
            let points: Vec<f32> = (0..rows).map(|_| random.random()).collect();
            let positive: Vec<_> = points.iter().map(|x| x + random.random::<f32>() * 0.2 > 0.8).collect();
            let row = |a: &f32| points.iter().map(|b| (-30.0 * (a - b).powi(2)).exp()).collect();
            let kernel: Vec<KernelRow> = points.iter().map(row).collect();
            let Machine { terms, bias } = solve(&positive, cost, &|row| kernel[row].clone());
            assert!(terms.iter().map(|term| term.1).sum::<f64>().abs() < 1e-9);
            for (row, values) in kernel.iter().enumerate() {
                let sign = if positive[row] { 1.0 } else { -1.0 };
                let margin =
                    sign * (bias + terms.iter().map(|&(at, w)| w * f64::from(values[at])).sum::<f64>());
                let weight = terms.iter().find(|term| term.0 == row).map_or(0.0, |term| sign * term.1);
                assert!((0.0..=cost).contains(&weight));
                assert!(weight == cost || margin > 0.998, "row {row} is inside the margin");
                assert!(weight == 0.0 || margin < 1.002, "row {row} has weight it does not need");
            }
        }
    }
}
