//! Samples wirings from the posterior, with several chains, until they agree.
//!
//! The number of samples is fixed, and so is memory. While the chains disagree, all samples are drawn
//! again further apart, and the old ones have served as burn-in.

mod agreement;
mod chain;
mod detour;
mod moves;
mod samples;
mod start;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;

use self::agreement::Agreement;
pub(super) use self::chain::Chain;
use self::samples::Samples;
pub(super) use self::start::impossibility;
use super::network::Network;
use super::random_for;
use super::weight::Weights;
use crate::render::thousands;

const AGREED_R_HAT: f64 = 1.05;
const LEAST_HALF_CHAIN: usize = 10;
const BURN_IN_SWEEPS: usize = 100;
/// On samples times messages, at up to four bytes each.
const STORED_LIMIT: usize = 250_000_000;
/// The steps spent on detours for each single swap, at first and once the chains have proved slow.
const DETOUR_SHARE: f64 = 0.2;
const DETOUR_SHARE_WHEN_SLOW: f64 = 1.5;

#[derive(Clone, Debug)]
pub struct Sampling {
    pub chains: usize,
    /// Over all chains. By default from 500 for a large network to 20,000 for a small one.
    pub samples: Option<usize>,
    /// No further pass begins that would take the steps of all chains past this.
    pub max_steps: u64,
    /// Samples a compliance label for each path, where the default sums it out.
    pub labelled: bool,
    pub seed: u64,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { chains: 4, samples: None, max_steps: 1_000_000_000, labelled: false, seed: 1 }
    }
}

/// How far the samples can be trusted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Convergence {
    pub converged: bool,
    pub chains: usize,
    pub samples: usize,
    /// Between one sample and the next.
    pub sweeps: u64,
    /// Proposals, accepted or not, over all chains and passes.
    pub steps: u64,
    pub acceptance: f64,
    /// The worst of all messages and of the wiring's weight.
    pub r_hat: f64,
    pub least_effective_samples: f64,
    pub median_effective_samples: f64,
}

pub(super) struct Sampled {
    chains: Vec<Samples>,
    /// By message.
    pub effective: Vec<f64>,
    pub convergence: Convergence,
}

impl Sampled {
    /// A message's ends, chain after chain; or an end's messages, while inverted.
    pub fn column(&self, index: u32) -> impl Iterator<Item = u32> {
        self.chains.iter().flat_map(move |samples| samples.column(index as usize))
    }

    pub fn invert(&mut self) {
        self.chains.par_iter_mut().for_each(Samples::invert);
    }

    pub fn non_compliant(&self, message: u32) -> f64 {
        let total: f64 = self.chains.iter().map(|samples| samples.non_compliant[message as usize]).sum();
        total / self.convergence.samples as f64
    }
}

impl Chain<'_> {
    /// Forgets the start, and settles how many detours to take.
    pub fn burn_in(&mut self) {
        for _ in 0..2 {
            (0..BURN_IN_SWEEPS / 2).for_each(|_| self.sweep());
            self.budget_detours(DETOUR_SHARE);
        }
    }
}

/// `progress` hears of each pass after which sampling goes on.
pub(super) fn sample(
    network: &Network,
    weights: &Weights,
    options: &Sampling,
    progress: &dyn Fn(&Convergence),
) -> Result<Sampled> {
    let messages = network.messages.len();
    let wanted = options.samples.unwrap_or((2_000_000 / messages).clamp(500, 20_000));
    ensure!(options.chains >= 2, "it takes two chains to agree");
    ensure!(
        wanted.saturating_mul(messages) <= STORED_LIMIT,
        "{} samples of {} messages are past the limit of {} together\nhint: give fewer --samples",
        thousands(wanted),
        thousands(messages),
        thousands(STORED_LIMIT)
    );
    // Each half of a chain is judged by itself.
    let length = 2 * wanted.div_ceil(2 * options.chains).max(LEAST_HALF_CHAIN);

    let start =
        |number| Chain::start(network, weights, options.labelled, random_for(options.seed, "chain", number));
    // The first goes alone, so that an impossible observation is searched only once.
    let mut chains = vec![start(0)?];
    for chain in (1..options.chains).into_par_iter().map(start).collect::<Vec<_>>() {
        chains.push(chain?);
    }
    chains.par_iter_mut().for_each(Chain::burn_in);

    let mut samples: Vec<_> = chains.iter().map(|_| Samples::new(messages, length)).collect();
    let steps_of = |chains: &[Chain]| chains.iter().map(|chain| chain.tally.steps).sum::<u64>();
    let mut sweeps = 1;
    loop {
        let steps_before = steps_of(&chains);
        chains.par_iter_mut().zip(&mut samples).for_each(|(chain, samples)| samples.fill(chain, sweeps));
        let (effective, convergence) = diagnose(&chains, &samples, sweeps);
        let next_pass = 2 * (convergence.steps - steps_before);
        if convergence.converged || convergence.steps + next_pass > options.max_steps {
            return Ok(Sampled { chains: samples, effective, convergence });
        }
        progress(&convergence);
        sweeps *= 2;
        chains.iter_mut().for_each(|chain| chain.budget_detours(DETOUR_SHARE_WHEN_SLOW));
    }
}

/// The effective sample size that every message must reach.
fn enough_effective(samples: f64) -> f64 {
    (samples / 20.0).max((samples / 10.0).min(100.0))
}

/// Each message's effective sample size, and the verdict on them all.
fn diagnose(chains: &[Chain], samples: &[Samples], sweeps: u64) -> (Vec<f64>, Convergence) {
    let messages = chains[0].scores.len();
    let of_message = |counts: &mut Vec<u32>, message| {
        let trace: Vec<_> = samples.iter().flat_map(|samples| samples.column(message)).collect();
        Agreement::of(&trace, chains.len(), counts).worse(Agreement::of_halves(&trace, chains.len()))
    };
    let by_message: Vec<_> =
        (0..messages).into_par_iter().map_init(|| vec![0; messages], of_message).collect();
    // Rounded, since equal weights that were summed in another order must not look different.
    let log_weights: Vec<_> =
        samples.iter().flat_map(|samples| &samples.log_weights).map(|log| (log * 1e4).round()).collect();
    let overall = Agreement::of_halves(&log_weights, chains.len());

    let effective: Vec<_> = by_message.iter().map(|agreement| agreement.effective).collect();
    let least = effective.iter().copied().fold(f64::INFINITY, f64::min);
    let r_hat = by_message.into_iter().fold(overall, Agreement::worse).r_hat;
    let (steps, accepted) =
        chains.iter().fold((0, 0), |sum, chain| (sum.0 + chain.tally.steps, sum.1 + chain.tally.accepted));
    let convergence = Convergence {
        converged: r_hat <= AGREED_R_HAT && least >= enough_effective(log_weights.len() as f64),
        chains: chains.len(),
        samples: log_weights.len(),
        sweeps,
        steps,
        acceptance: accepted as f64 / steps.max(1) as f64,
        r_hat,
        least_effective_samples: least.floor(),
        median_effective_samples: effective
            .clone()
            .select_nth_unstable_by(messages / 2, f64::total_cmp)
            .1
            .floor(),
    };
    (effective, convergence)
}
