//! Split R-hat and the effective sample size, for a trace whose values are names and not amounts.
//!
//! Both are the usual ones for the indicator of each value, with variances and covariances summed over
//! the values. Every such sum comes down to how often two samples are equal.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Agreement {
    pub r_hat: f64,
    pub effective: f64,
}

/// Given in place of infinity, when each chain keeps to a value of its own.
const WORST_R_HAT: f64 = 100.0;
/// Correlations from the first below this are taken for noise.
const FAINT_CORRELATION: f64 = 0.02;

impl Agreement {
    pub fn worse(self, other: Self) -> Self {
        Self { r_hat: self.r_hat.max(other.r_hat), effective: self.effective.min(other.effective) }
    }

    /// `trace` has the chains one after another, all of one even length. `counts` is zeroes, one for
    /// each possible value, and is left so.
    pub fn of(trace: &[u32], chains: usize, counts: &mut [u32]) -> Self {
        let (total, length) = (trace.len() as f64, trace.len() / chains);
        let mut spread = |samples: &[u32]| {
            samples.iter().for_each(|&value| counts[value as usize] += 1);
            let squares =
                samples.iter().map(|&value| u64::from(std::mem::take(&mut counts[value as usize])).pow(2));
            1.0 - squares.sum::<u64>() as f64 / (samples.len() as f64).powi(2)
        };
        let pooled = spread(trace);
        if pooled == 0.0 {
            return Self { r_hat: 1.0, effective: total };
        }
        let (halves, half) = (2.0 * chains as f64, (length / 2) as f64);
        let within = trace.chunks(length / 2).map(&mut spread).sum::<f64>() / halves;
        let between = (pooled - within) * halves / (halves - 1.0);
        let r_hat = ((within + between) / (within * half / (half - 1.0))).sqrt().min(WORST_R_HAT);

        let (mut time, mut lag) = (1.0, 1);
        while lag < length {
            let unequal = |chain: &[u32]| chain.iter().zip(&chain[lag..]).filter(|(a, b)| a != b).count();
            let changed =
                trace.chunks(length).map(unequal).sum::<usize>() as f64 / (chains * (length - lag)) as f64;
            let correlation = 1.0 - changed / (within + between);
            if correlation < FAINT_CORRELATION {
                break;
            }
            // Far lags differ little from their neighbours, so one stands for several.
            let stride = 1 + lag / 4;
            time += 2.0 * correlation * stride as f64 * (1.0 - lag as f64 / length as f64);
            lag += stride;
        }
        Self { r_hat, effective: total / time }
    }

    /// The same for whether each value is below the median, which shows slow drift that
    /// hides among many quickly changing values.
    pub fn of_halves<T: Copy + PartialOrd>(trace: &[T], chains: usize) -> Self {
        let mut sorted = trace.to_vec();
        let order = |a: &T, b: &T| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal);
        let median = *sorted.select_nth_unstable_by(trace.len() / 2, order).1;
        Self::of(
            &trace.iter().map(|&value| u32::from(value < median)).collect::<Vec<_>>(),
            chains,
            &mut [0; 2],
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// Four chains over five values, which keep their value with the chance `sticky`.
    fn sticky_chains(sticky: f64) -> Agreement {
        let mut random = crate::mix::random_for(1, "test", 0);
        let next =
            |&value: &u32| Some(if random.random_bool(sticky) { value } else { random.random_range(0..5) });
        let trace: Vec<_> = std::iter::successors(Some(0), next).take(40_000).collect();
        Agreement::of(&trace, 4, &mut [0; 5])
    }

    #[test]
    fn effective_size_is_that_of_the_theory() {
        for sticky in [0.0, 0.5, 0.9] {
            let Agreement { r_hat, effective } = sticky_chains(sticky);
            let expected = 40_000.0 * (1.0 - sticky) / (1.0 + sticky);
            assert!(
                (effective / expected - 1.0).abs() < 0.2 && r_hat < 1.01,
                "{sticky}: {effective}, {r_hat}"
            );
        }
    }

    #[test]
    fn chains_on_different_islands_disagree() {
        let trace: Vec<_> = (0..400).map(|at| at / 200 * 2 + at % 2).collect();
        assert!(Agreement::of(&trace, 4, &mut [0; 4]).r_hat > 1.2);
        let stuck = Agreement::of(&(0..400).map(|at| at / 100).collect::<Vec<_>>(), 4, &mut [0; 4]);
        assert!(stuck.r_hat == WORST_R_HAT && stuck.effective < 5.0, "{stuck:?}");
    }
}
