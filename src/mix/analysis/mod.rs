//! From an observation to each link's probability and each message's anonymity.

mod blind;
mod links;
mod measures;
mod posterior;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use serde::Serialize;

pub(super) use self::blind::Blind;
pub(super) use self::links::UNDELIVERED;
pub use self::links::{Link, LinkKind};
pub use self::measures::Anonymity;
pub(super) use self::measures::{Distribution, beta_interval};
use self::posterior::Posterior;
use super::network::Network;
use super::weight::Weights;
use super::{Convergence, Observation, Rules, Sampling, exact, sampler};

pub enum Method {
    /// Weighs every hidden state, of which there may be about ten million.
    Exact,
    Sampled(Sampling),
}

/// How the probabilities came about.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Quality {
    Exact { states: u64, possible_states: u64 },
    Sampled(Convergence),
}

/// A message that was sent, and how well it hides its receiver.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sent {
    /// From 1, in the order of the observation.
    pub message: u32,
    pub sender: String,
    pub likeliest_receiver: Option<String>,
    pub probability: f64,
    pub undelivered: f64,
    pub non_compliant: f64,
    /// Given that it was delivered; `None` if it cannot have been.
    pub anonymity: Option<Anonymity>,
    pub blind: Option<Anonymity>,
}

/// A message that was delivered, and how well it hides its sender.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Delivered {
    /// From 1, in the order of the observation.
    pub output: u32,
    pub receiver: String,
    pub likeliest_sender: String,
    pub probability: f64,
    pub anonymity: Anonymity,
    pub blind: Anonymity,
}

pub struct Analysis {
    pub rules: Rules,
    pub quality: Quality,
    /// How long enumerating or sampling took.
    pub elapsed: Duration,
    pub sent: Vec<Sent>,
    pub delivered: Vec<Delivered>,
    pub(super) network: Network,
    posterior: Posterior,
}

/// `progress` hears of each pass of the sampler that was not enough.
pub fn analyse(
    observation: Observation,
    method: &Method,
    progress: &dyn Fn(&Convergence),
) -> Result<Analysis> {
    let network = Network::new(&observation).context("the observation is impossible")?;
    let Observation { rules, transmissions } = observation;
    drop(transmissions);
    let weights = Weights::new(&network, &rules)?;
    let began = Instant::now();
    let (quality, mut posterior) = match method {
        Method::Exact => {
            let exact = exact::enumerate(&network, &weights)?;
            (
                Quality::Exact { states: exact.states, possible_states: exact.possible },
                Posterior::Exact(exact),
            )
        }
        Method::Sampled(options) => {
            let sampled = sampler::sample(&network, &weights, options, progress)?;
            (Quality::Sampled(sampled.convergence.clone()), Posterior::Sampled(sampled))
        }
    };
    let elapsed = began.elapsed();
    let blind = Blind::new(&network);
    let (sent, delivered) = (sent(&network, &posterior, &blind), delivered(&network, &mut posterior, &blind));
    Ok(Analysis { rules, quality, elapsed, sent, delivered, network, posterior })
}

fn sent(network: &Network, posterior: &Posterior, blind: &Blind) -> Vec<Sent> {
    let users = network.receivers.list.len();
    let receiver = |end: u32| network.ends[end as usize];
    let mut blind_by_entry = FxHashMap::default();
    let measure = |message: u32| {
        let receivers = posterior.of_message(message, receiver);
        let likeliest = receivers.likeliest();
        let blind = *blind_by_entry.entry(blind.entry(message)).or_insert_with(|| {
            let ends = blind.ends_of(message).into_iter();
            Anonymity::of(
                &Distribution::gather(ends.filter_map(|(end, chance)| Some((receiver(end)?, chance))), 1.0),
                users,
            )
        });
        Sent {
            message: message + 1,
            sender: network.senders.name(network.messages[message as usize].sender).to_owned(),
            likeliest_receiver: likeliest.map(|(receiver, _)| network.receivers.name(receiver).to_owned()),
            probability: likeliest.map_or(0.0, |(_, probability)| probability.min(1.0)),
            undelivered: posterior
                .of_message(message, |end| receiver(end).is_none().then_some(0))
                .of(0)
                .min(1.0),
            non_compliant: posterior.non_compliant(message).min(1.0),
            anonymity: Anonymity::of(&receivers, users),
            blind,
        }
    };
    (0..network.messages.len() as u32).map(measure).collect()
}

fn delivered(network: &Network, posterior: &mut Posterior, blind: &Blind) -> Vec<Delivered> {
    let users = network.senders.list.len();
    let sender = |(message, chance): (u32, f64)| (network.messages[message as usize].sender, chance);
    let mut blind_by_exit = FxHashMap::default();
    let measure = |end: u32, senders: Distribution| {
        let (likeliest, probability) = senders.likeliest()?;
        let blind = *blind_by_exit.entry(blind.exit(end)).or_insert_with(|| {
            Anonymity::of(&Distribution::gather(blind.messages_of(end).into_iter().map(sender), 1.0), users)
        });
        Some(Delivered {
            output: end + 1,
            receiver: network.receivers.name(network.ends[end as usize]?).to_owned(),
            likeliest_sender: network.senders.name(likeliest).to_owned(),
            probability: probability.min(1.0),
            anonymity: Anonymity::of(&senders, users)?,
            blind: blind?,
        })
    };
    posterior.map_deliveries(network, measure).into_iter().flatten().collect()
}
