//! The same questions, asked of an enumerated posterior or a sampled one.

use std::collections::BTreeMap;

use super::measures::Distribution;
use crate::mix::exact::Exact;
use crate::mix::network::Network;
use crate::mix::sampler::Sampled;

pub(super) enum Posterior {
    Exact(Exact),
    Sampled(Sampled),
}

impl Posterior {
    /// The distribution of what `outcome` makes of a message's end. It may leave some ends out.
    pub fn of_message(&self, message: u32, outcome: impl Fn(u32) -> Option<u32>) -> Distribution {
        match self {
            Self::Exact(exact) => row(&exact.message_ends, message, outcome),
            Self::Sampled(sampled) => column(sampled, message, outcome),
        }
    }

    /// What `measure` makes of each delivered end and the distribution of its sender.
    pub fn map_deliveries<T>(
        &mut self,
        network: &Network,
        mut measure: impl FnMut(u32, Distribution) -> T,
    ) -> Vec<T> {
        let sender = |message: u32| Some(network.messages[message as usize].sender);
        let ends = 0..network.ends.iter().flatten().count() as u32;
        match self {
            Self::Exact(exact) => {
                ends.map(|end| measure(end, row(&exact.end_messages, end, sender))).collect()
            }
            Self::Sampled(sampled) => {
                sampled.invert();
                let measured = ends.map(|end| measure(end, column(sampled, end, sender))).collect();
                sampled.invert();
                measured
            }
        }
    }

    /// For each receiver, the chance that at least one of a sender's messages reached it.
    pub fn of_sender(&self, network: &Network, sender: u32, messages: &[u32]) -> Distribution {
        match self {
            Self::Exact(exact) => row(&exact.sender_receivers, sender, Some),
            Self::Sampled(sampled) => {
                let samples = sampled.convergence.samples;
                // By receiver, a bit for each sample.
                let mut reached = rustc_hash::FxHashMap::<u32, Vec<u64>>::default();
                for (sample, end) in messages.iter().flat_map(|&message| sampled.column(message).enumerate())
                {
                    if let Some(receiver) = network.ends[end as usize] {
                        reached.entry(receiver).or_insert_with(|| vec![0; samples.div_ceil(64)])
                            [sample / 64] |= 1 << (sample % 64);
                    }
                }
                let count = |bits: Vec<u64>| bits.iter().map(|word| f64::from(word.count_ones())).sum();
                Distribution::gather(
                    reached.into_iter().map(|(receiver, bits)| (receiver, count(bits))),
                    samples as f64,
                )
            }
        }
    }

    pub fn non_compliant(&self, message: u32) -> f64 {
        match self {
            Self::Exact(exact) => exact.non_compliant[message as usize],
            Self::Sampled(sampled) => sampled.non_compliant(message),
        }
    }

    /// The least effective sample size of these messages; `None` if nothing was sampled.
    pub fn effective(&self, messages: &[u32]) -> Option<f64> {
        let Self::Sampled(sampled) = self else { return None };
        messages.iter().map(|&message| sampled.effective[message as usize]).reduce(f64::min)
    }
}

fn row(pairs: &BTreeMap<(u32, u32), f64>, first: u32, outcome: impl Fn(u32) -> Option<u32>) -> Distribution {
    let row = pairs.range((first, 0)..=(first, u32::MAX));
    Distribution::gather(row.filter_map(|(&(_, second), &chance)| Some((outcome(second)?, chance))), 1.0)
}

fn column(sampled: &Sampled, index: u32, outcome: impl Fn(u32) -> Option<u32>) -> Distribution {
    let outcomes = sampled.column(index).filter_map(outcome);
    Distribution::gather(outcomes.map(|outcome| (outcome, 1.0)), sampled.convergence.samples as f64)
}
