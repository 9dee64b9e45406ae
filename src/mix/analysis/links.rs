//! The probability of each link. There can be millions, so they are made as they are asked for.

use serde::Serialize;

use super::Analysis;
use super::blind::Blind;
use super::measures::{Distribution, Intervals};

/// The outcome of a message that is still in a mix.
pub(in crate::mix) const UNDELIVERED: u32 = u32::MAX;
/// A link that the posterior rules out is listed only if a blind observer gives it this much.
const NOTABLE_BLIND: f64 = 0.01;

/// What a link joins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    /// A sender wrote to a receiver at least once
    #[default]
    Users,
    /// A sent message reached a receiver
    Messages,
    /// A sent message is a delivered message
    Outputs,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Link<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<u32>,
    pub sender: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<u32>,
    /// `None` for the chance that the message is still inside.
    pub receiver: Option<&'a str>,
    pub probability: f64,
    /// The 95% interval; both ends are the probability if that is exact.
    pub low: f64,
    pub high: f64,
    pub blind: f64,
    /// Between users, how many messages to expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_messages: Option<f64>,
}

impl Analysis {
    /// The links with any probability, and the ruled-out ones that a blind observer would suspect.
    pub fn links(&self, kind: LinkKind) -> impl Iterator<Item = Link<'_>> {
        let groups = match kind {
            LinkKind::Users => self.messages_by_sender(),
            _ => (0..self.network.messages.len() as u32).map(|message| vec![message]).collect(),
        };
        let (blind, mut intervals) = (Blind::new(&self.network), Intervals::default());
        groups.into_iter().flat_map(move |messages| self.links_from(kind, &messages, &blind, &mut intervals))
    }

    fn messages_by_sender(&self) -> Vec<Vec<u32>> {
        let mut groups = vec![Vec::new(); self.network.senders.list.len()];
        (0..)
            .zip(&self.network.messages)
            .for_each(|(number, message)| groups[message.sender as usize].push(number));
        groups
    }

    /// The links of one message, or of all the messages of one sender.
    fn links_from(
        &self,
        kind: LinkKind,
        messages: &[u32],
        blind: &Blind,
        intervals: &mut Intervals,
    ) -> Vec<Link<'_>> {
        let (network, posterior, first) = (&self.network, &self.posterior, messages[0]);
        let sender = network.messages[first as usize].sender;
        let outcome = |end: u32| match network.ends[end as usize] {
            None => UNDELIVERED,
            Some(_) if kind == LinkKind::Outputs => end,
            Some(receiver) => receiver,
        };
        let each =
            messages.iter().flat_map(|&message| posterior.of_message(message, |end| Some(outcome(end))).0);
        let expected = Distribution::gather(each, 1.0);
        let (chances, blind) = if kind == LinkKind::Users {
            (&posterior.of_sender(network, sender, messages), blind.receivers_of_any(messages))
        } else {
            let ends = blind.ends_of(first).into_iter();
            (&expected, Distribution::gather(ends.map(|(end, chance)| (outcome(end), chance)), 1.0))
        };

        let notable = blind.0.iter().filter(|&&(_, chance)| chance >= NOTABLE_BLIND);
        let mut outcomes: Vec<_> = chances.0.iter().chain(notable).map(|&(outcome, _)| outcome).collect();
        outcomes.sort_unstable();
        outcomes.dedup();
        let effective = posterior.effective(messages);
        let link = |outcome: u32| {
            let probability = chances.of(outcome).min(1.0);
            let (low, high) =
                effective.map_or((probability, probability), |size| intervals.around(probability, size));
            let delivered = Some(outcome).filter(|&outcome| outcome != UNDELIVERED);
            let end = delivered.filter(|_| kind == LinkKind::Outputs);
            let receiver = end.map_or(delivered, |end| network.ends[end as usize]);
            Link {
                message: (kind != LinkKind::Users).then_some(first + 1),
                sender: network.senders.name(sender),
                output: end.map(|end| end + 1),
                receiver: receiver.map(|receiver| network.receivers.name(receiver)),
                probability,
                low,
                high,
                blind: blind.of(outcome).min(1.0),
                expected_messages: (kind == LinkKind::Users).then(|| expected.of(outcome)),
            }
        };
        outcomes.into_iter().map(link).collect()
    }
}
