//! What an observer who ignores the rules believes: each output of a round is an equal blend of its
//! inputs. The gap between this and the posterior is what the rules give away.

use rand::RngExt;
use rustc_hash::FxHashMap;

use super::measures::Distribution;
use crate::mix::network::Network;
use crate::mix::random_for;

/// A round reached with less probability than this is not followed, or every message would have to be
/// followed to the end of the observation.
const NEGLIGIBLE: f64 = 1e-9;
/// Messages to send through random wirings, for the links that have no formula.
const DRAWN_MESSAGES: usize = 2_000_000;

/// What lies on the far side of an edge.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::mix) enum Beyond {
    Round(u32),
    /// An end, going forwards; a message, going backwards.
    Stop(u32),
}

pub(in crate::mix) struct Blind<'a> {
    network: &'a Network,
    /// By edge, where it comes from.
    sources: Vec<Beyond>,
}

impl<'a> Blind<'a> {
    pub fn new(network: &'a Network) -> Self {
        let mut sources = vec![Beyond::Stop(0); network.hops.len()];
        for (&edge, &round) in network.outputs.iter().zip(&network.round_of) {
            sources[edge as usize] = Beyond::Round(round);
        }
        for (number, message) in (0..).zip(&network.messages) {
            sources[message.first_edge as usize] = Beyond::Stop(number);
        }
        Self { network, sources }
    }

    /// Where a message goes first. Those that agree in this have the same ends.
    pub fn entry(&self, message: u32) -> Beyond {
        self.target(self.network.messages[message as usize].first_edge)
    }

    /// Where an end comes from. Those that agree in this have the same messages.
    pub fn exit(&self, end: u32) -> Beyond {
        self.sources[(self.network.slots() + end) as usize]
    }

    pub fn ends_of(&self, message: u32) -> Vec<(u32, f64)> {
        self.spread(
            self.entry(message),
            |start, away| start + away,
            |slot| self.target(self.network.outputs[slot as usize]),
        )
    }

    pub fn messages_of(&self, end: u32) -> Vec<(u32, f64)> {
        self.spread(self.exit(end), |start, away| start - away, |slot| self.sources[slot as usize])
    }

    /// The chance that any of these messages reaches each receiver. Messages that share a round
    /// compete for its outputs, so for several this is drawn and not computed.
    pub fn receivers_of_any(&self, messages: &[u32]) -> Distribution {
        let network = self.network;
        if let &[message] = messages {
            let ends = self.ends_of(message).into_iter();
            return Distribution::gather(
                ends.filter_map(|(end, chance)| Some((network.ends[end as usize]?, chance))),
                1.0,
            );
        }
        let draws = (DRAWN_MESSAGES / network.messages.len()).max(1000);
        let mut random = random_for(0, "blind", messages[0] as usize);
        let mut taken = rustc_hash::FxHashSet::default();
        let mut hits = FxHashMap::<u32, (f64, usize)>::default();
        for draw in 1..=draws {
            taken.clear();
            for &message in messages {
                let mut edge = network.messages[message as usize].first_edge;
                while edge < network.slots() {
                    let output = network.outputs[random.random_range(network.fellows(edge)) as usize];
                    edge = if taken.insert(output) { output } else { edge };
                }
                if let Some(receiver) = network.ends[(edge - network.slots()) as usize] {
                    let (count, counted_in) = hits.entry(receiver).or_default();
                    *count += f64::from(std::mem::replace(counted_in, draw) != draw);
                }
            }
        }
        Distribution::gather(hits.into_iter().map(|(receiver, (count, _))| (receiver, count)), draws as f64)
    }

    fn target(&self, edge: u32) -> Beyond {
        let round = self.network.round_of.get(edge as usize);
        round.map_or_else(|| Beyond::Stop(edge - self.network.slots()), |&round| Beyond::Round(round))
    }

    /// Shares out a probability of 1 from round to round, in one direction of time.
    fn spread(
        &self,
        from: Beyond,
        round_at: impl Fn(u32, u32) -> u32,
        beyond: impl Fn(u32) -> Beyond,
    ) -> Vec<(u32, f64)> {
        let start = match from {
            Beyond::Round(round) => round,
            Beyond::Stop(stop) => return vec![(stop, 1.0)],
        };
        let mut stops = Vec::new();
        // By how many rounds away from the start.
        let mut reached = vec![1.0];
        for away in 0.. {
            let Some(&chance) = reached.get(away as usize) else { break };
            if chance < NEGLIGIBLE {
                continue;
            }
            let slots = self.network.rounds[round_at(start, away) as usize].slots.clone();
            let share = chance / slots.len() as f64;
            for next in slots.map(&beyond) {
                match next {
                    Beyond::Stop(stop) => stops.push((stop, share)),
                    Beyond::Round(round) => {
                        let away = round.abs_diff(start) as usize;
                        reached.resize(reached.len().max(away + 1), 0.0);
                        reached[away] += share;
                    }
                }
            }
        }
        stops
    }
}
