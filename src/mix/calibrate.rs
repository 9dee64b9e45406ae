//! The published evaluation: do links come true as often as they are estimated to?
//!
//! Links are picked without a look at the truth. A pair picked blindly from a large network is almost
//! always impossible, which tests nothing, so each message is paired with the receiver that it has in
//! one wiring drawn from the posterior. That wiring is not among the samples.

use anyhow::{Context, Result, ensure};
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::analysis::{Blind, Distribution, UNDELIVERED, beta_interval};
use super::network::Network;
use super::sampler::Chain;
use super::weight::Weights;
use super::{Random, Scenario, exact, random_for};

/// Between the wiring that picks the links and the first sample.
const GAP_SWEEPS: usize = 30;
/// A sweep of a tiny network is too short to part two samples.
const LEAST_STEPS_PER_SAMPLE: u32 = 100;
/// With fewer hits to expect, a bin's interval says little and does not cover 95%.
const LEAST_EXPECTED_HITS: f64 = 3.0;

#[derive(Clone, Debug)]
pub struct Evaluation {
    pub scenario: Scenario,
    pub networks: usize,
    /// For each network; `None` enumerates it.
    pub samples: Option<usize>,
    /// How many links of each network go into the bins. More than one are not quite independent.
    pub links: usize,
    /// The most bins to make.
    pub bins: usize,
    pub seed: u64,
}

/// Links with similar estimates.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bin {
    pub count: usize,
    /// How many were true.
    pub hits: usize,
    /// Their mean estimate.
    pub estimate: f64,
    /// The 95% interval of the true share.
    pub low: f64,
    pub high: f64,
    /// Whether the estimate is in the interval.
    pub agrees: bool,
}

/// Mean losses of the forecasts of each message's fate: a receiver, or undelivered. Lower is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Scores {
    pub scored_messages: usize,
    pub brier: f64,
    pub blind_brier: f64,
    /// In bits.
    pub log_loss: f64,
    pub blind_log_loss: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Calibration {
    pub networks: usize,
    /// Those that gave no link, as they delivered nothing.
    pub idle_networks: usize,
    pub agreeing_bins: usize,
    #[serde(flatten)]
    pub scores: Scores,
    pub bins: Vec<Bin>,
}

/// One link's estimate, and the truth.
#[derive(Clone, Copy)]
struct Trial {
    estimate: f64,
    is_true: bool,
}

/// `progress` is called once for each network.
pub fn calibrate(evaluation: &Evaluation, progress: &(dyn Fn() + Sync)) -> Result<Calibration> {
    let run = |number: usize| {
        let mut random = random_for(evaluation.seed, "network", number);
        let (sums, mut trials) =
            run_network(evaluation, &mut random).with_context(|| format!("network {}", number + 1))?;
        let binned = trials.partial_shuffle(&mut random, evaluation.links).0.to_vec();
        progress();
        anyhow::Ok((sums, binned))
    };
    let results: Vec<_> = (0..evaluation.networks).into_par_iter().map(run).collect::<Result<_>>()?;
    let scored_messages: usize = results.iter().map(|(sums, _)| sums.scored_messages).sum();
    ensure!(
        results.iter().any(|(_, binned)| !binned.is_empty()),
        "no network delivered a message\nhint: send more --messages, or lower the --threshold"
    );
    let mean = |loss: fn(&Scores) -> f64| {
        results.iter().map(|(sums, _)| loss(sums)).sum::<f64>() / scored_messages as f64
    };
    let bins = bins(results.iter().flat_map(|(_, binned)| binned).copied().collect(), evaluation.bins);
    Ok(Calibration {
        networks: evaluation.networks,
        idle_networks: results.iter().filter(|(_, binned)| binned.is_empty()).count(),
        agreeing_bins: bins.iter().filter(|bin| bin.agrees).count(),
        scores: Scores {
            scored_messages,
            brier: mean(|sums| sums.brier),
            blind_brier: mean(|sums| sums.blind_brier),
            log_loss: mean(|sums| sums.log_loss),
            blind_log_loss: mean(|sums| sums.blind_log_loss),
        },
        bins,
    })
}

/// Simulates and analyses a network. Returns its summed losses, and a link for each message that the
/// drawn wiring delivers.
fn run_network(evaluation: &Evaluation, random: &mut Random) -> Result<(Scores, Vec<Trial>)> {
    let simulation = evaluation.scenario.simulate(random.random())?;
    let network = Network::new(&simulation.observation)?;
    let weights = Weights::new(&network, &simulation.observation.rules)?;
    let fate = |end: u32| network.ends[end as usize].unwrap_or(UNDELIVERED);

    let mut chain = Chain::start(&network, &weights, false, random_for(random.random(), "chain", 0))?;
    chain.burn_in();
    let picked: Vec<_> = chain.ends().map(fate).collect();
    let mut tallies = vec![FxHashMap::<u32, f64>::default(); picked.len()];
    let mut count = |message: usize, end, weight| *tallies[message].entry(fate(end)).or_default() += weight;
    if let Some(samples) = evaluation.samples {
        let sweeps = LEAST_STEPS_PER_SAMPLE.div_ceil(network.slots().max(1));
        (0..GAP_SWEEPS).for_each(|_| chain.sweep());
        for _ in 0..samples {
            (0..sweeps).for_each(|_| chain.sweep());
            chain.ends().enumerate().for_each(|(message, end)| count(message, end, 1.0));
        }
    } else {
        for ((message, end), chance) in exact::enumerate(&network, &weights)?.message_ends {
            count(message as usize, end, chance);
        }
    }

    let blind = Blind::new(&network);
    let total = evaluation.samples.map_or(1.0, |samples| samples as f64);
    // No loss is infinite: neither side is held to be surer than half a sample can be.
    let least = evaluation.samples.map_or(1e-9, |_| 0.5 / total);
    let (mut sums, mut trials) = (Scores { scored_messages: picked.len(), ..Scores::default() }, Vec::new());
    for (((message, tally), journey), picked) in (0..).zip(tallies).zip(&simulation.truth).zip(picked) {
        let truth =
            journey.output.and_then(|_| network.receivers.number(&journey.receiver)).unwrap_or(UNDELIVERED);
        let informed = Distribution::gather(tally, total);
        let blind = Distribution::gather(
            blind.ends_of(message).into_iter().map(|(end, chance)| (fate(end), chance)),
            1.0,
        );
        sums.brier += brier(&informed, truth);
        sums.blind_brier += brier(&blind, truth);
        sums.log_loss -= informed.of(truth).max(least).log2();
        sums.blind_log_loss -= blind.of(truth).max(least).log2();
        if picked != UNDELIVERED {
            trials.push(Trial { estimate: informed.of(picked).min(1.0), is_true: picked == truth });
        }
    }
    Ok((sums, trials))
}

/// The squared errors of all the outcomes' probabilities, added up.
fn brier(forecast: &Distribution, truth: u32) -> f64 {
    forecast.0.iter().map(|(_, chance)| chance * chance).sum::<f64>() + 1.0 - 2.0 * forecast.of(truth)
}

/// Bins of about equal count, cut by the estimates alone.
fn bins(mut trials: Vec<Trial>, most: usize) -> Vec<Bin> {
    trials.sort_by(|a, b| a.estimate.total_cmp(&b.estimate));
    let mut starts = vec![0];
    let (mut start, mut expected) = (0, 0.0);
    for (index, trial) in trials.iter().enumerate() {
        expected += trial.estimate;
        let fair_count = (trials.len() - start) / (most + 1 - starts.len());
        if index + 1 - start >= fair_count && expected >= LEAST_EXPECTED_HITS {
            (start, expected) = (index + 1, 0.0);
            starts.push(start);
        }
    }
    // What remains is too little for a bin, and joins the last one.
    if starts.len() > 1 {
        starts.pop();
    }
    starts.push(trials.len());
    starts.windows(2).map(|ends| Bin::of(&trials[ends[0]..ends[1]])).collect()
}

impl Bin {
    fn of(trials: &[Trial]) -> Self {
        let (count, hits) = (trials.len(), trials.iter().filter(|trial| trial.is_true).count());
        let estimate = trials.iter().map(|trial| trial.estimate).sum::<f64>() / count as f64;
        let (low, high) = beta_interval(hits as f64, count as f64);
        // The Beta interval never reaches 0 or 1, and would fault links that are certain and all true.
        let (low, high) = (if hits == 0 { 0.0 } else { low }, if hits == count { 1.0 } else { high });
        Self { count, hits, estimate, low, high, agrees: (low..=high).contains(&estimate) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agreeing(true_share: fn(f64) -> f64) -> usize {
        let mut random = random_for(1, "test", 0);
        let mut trial = || {
            let estimate = random.random();
            Trial { estimate, is_true: random.random_bool(true_share(estimate)) }
        };
        let bins = bins((0..9000).map(|_| trial()).collect(), 30);
        assert_eq!((bins.len(), bins.iter().map(|bin| bin.count).sum()), (30, 9000));
        bins.iter().filter(|bin| bin.agrees).count()
    }

    #[test]
    fn bins_pass_right_estimates_and_fail_overconfident_ones() {
        assert!(agreeing(|estimate| estimate) >= 27);
        assert!(agreeing(|estimate| 0.15 + 0.7 * estimate) <= 15);
    }
}
