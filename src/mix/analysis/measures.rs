//! Distributions over numbered outcomes, their anonymity, and intervals for sampled probabilities.

use rustc_hash::FxHashMap;
use serde::Serialize;
use statrs::function::beta::inv_beta_reg;

/// Outcomes in rising order, each with a probability above zero.
#[derive(Clone, Debug, Default)]
pub(in crate::mix) struct Distribution(pub Vec<(u32, f64)>);

impl Distribution {
    /// Adds up the weights of each outcome, and divides by `total`.
    pub fn gather(weights: impl IntoIterator<Item = (u32, f64)>, total: f64) -> Self {
        let mut sums = FxHashMap::default();
        weights.into_iter().for_each(|(outcome, weight)| *sums.entry(outcome).or_insert(0.0) += weight);
        let mut sums: Vec<_> = sums.into_iter().map(|(outcome, sum)| (outcome, sum / total)).collect();
        sums.retain(|&(_, probability)| probability > 0.0);
        sums.sort_unstable_by_key(|&(outcome, _)| outcome);
        Self(sums)
    }

    pub fn of(&self, outcome: u32) -> f64 {
        self.0.binary_search_by_key(&outcome, |&(known, _)| known).map_or(0.0, |place| self.0[place].1)
    }

    /// The first of the likeliest outcomes.
    pub fn likeliest(&self) -> Option<(u32, f64)> {
        self.0.iter().copied().reduce(|best, next| if next.1 > best.1 + 1e-12 { next } else { best })
    }
}

/// How well one message hides its sender, or its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Anonymity {
    /// In bits.
    pub entropy: f64,
    /// Two to the power of the entropy: so many equally likely users would hide it as well.
    pub effective_set: f64,
    /// The entropy as a share of the most that the users seen allow.
    pub degree: f64,
    /// The bits of the likeliest user alone.
    pub min_entropy: f64,
    /// How many users have any chance.
    pub set: usize,
}

impl Anonymity {
    /// Given that one of the distribution's outcomes comes true; `None` if it has none.
    pub(super) fn of(distribution: &Distribution, users: usize) -> Option<Self> {
        let total: f64 = distribution.0.iter().map(|&(_, probability)| probability).sum();
        let bits = |probability: f64| (total / probability).log2();
        let entropy: f64 =
            distribution.0.iter().map(|&(_, probability)| probability / total * bits(probability)).sum();
        Some(Self {
            entropy,
            effective_set: entropy.exp2(),
            degree: if users > 1 { (entropy / (users as f64).log2()).min(1.0) } else { 0.0 },
            min_entropy: bits(distribution.likeliest()?.1),
            set: distribution.0.len(),
        })
    }
}

/// The middle 95% of Beta(hits + 1, trials - hits + 1).
pub(in crate::mix) fn beta_interval(hits: f64, trials: f64) -> (f64, f64) {
    let quantile = |share| inv_beta_reg(hits + 1.0, trials - hits + 1.0, share);
    (quantile(0.025), quantile(0.975))
}

/// Remembers intervals, of which millions of links share a few thousand.
#[derive(Default)]
pub(super) struct Intervals(FxHashMap<(u64, u64), (f64, f64)>);

impl Intervals {
    /// For a probability from samples that are worth `effective` independent ones.
    pub fn around(&mut self, probability: f64, effective: f64) -> (f64, f64) {
        // Cut to two figures, which is all that an estimate of it has.
        let unit = 10f64.powf((effective.log10().floor() - 1.0).max(0.0));
        let trials = (effective / unit).floor() * unit;
        let key = (probability.to_bits(), trials.to_bits());
        *self.0.entry(key).or_insert_with(|| beta_interval(probability * trials, trials))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interval_has_the_quantiles_of_the_beta_distribution() {
        let (low, high) = beta_interval(0.0, 500.0);
        assert!((low - 0.0000505).abs() < 1e-7 && (high - 0.007336).abs() < 1e-6, "{low} {high}");
        // So many trials make it normal: 1.96 standard errors either way.
        let (low, high) = beta_interval(300_000.0, 1_000_000.0);
        assert!((low - 0.299102).abs() < 1e-5 && (high - 0.300898).abs() < 1e-5, "{low} {high}");
    }

    #[test]
    fn anonymity_has_the_textbook_values() {
        let found = Anonymity::of(&Distribution(vec![(0, 0.25), (3, 0.125), (4, 0.125)]), 8).unwrap();
        assert_eq!((found.entropy, found.degree, found.min_entropy, found.set), (1.5, 0.5, 1.0, 3));
    }
}
