//! The wirings that one chain was caught in, each as the end of every message.
//!
//! In a large network a message has nearly as many possible ends as there are samples, so two bytes
//! a sample are less than counters would need, and keep the order that the diagnostics want.

use super::chain::Chain;

pub(super) struct Samples {
    messages: usize,
    /// Sample after sample, the low and high halves of each value. `high` is empty if all fit `low`.
    low: Vec<u16>,
    high: Vec<u16>,
    pub log_weights: Vec<f64>,
    /// By message, summed over the samples.
    pub non_compliant: Vec<f64>,
}

impl Samples {
    pub fn new(messages: usize, count: usize) -> Self {
        Self {
            messages,
            low: vec![0; messages * count],
            high: vec![0; if messages > 1 << 16 { messages * count } else { 0 }],
            log_weights: vec![0.0; count],
            non_compliant: vec![0.0; messages],
        }
    }

    /// Replaces all the samples with new ones, so many sweeps apart.
    pub fn fill(&mut self, chain: &mut Chain, sweeps: u64) {
        self.non_compliant.fill(0.0);
        for sample in 0..self.log_weights.len() {
            (0..sweeps).for_each(|_| chain.sweep());
            self.log_weights[sample] = chain.log_weight();
            for (message, score) in chain.scores.iter().enumerate() {
                self.set(sample * self.messages + message, score.end);
                self.non_compliant[message] += f64::from(score.non_compliant);
            }
        }
    }

    /// One message's ends, in order of time.
    pub fn column(&self, message: usize) -> impl Iterator<Item = u32> {
        (message..self.low.len()).step_by(self.messages).map(|place| self.get(place))
    }

    /// Turns every sample from the end of each message into the message of each end, or back.
    pub fn invert(&mut self) {
        let mut inverse = vec![0; self.messages];
        for start in (0..self.low.len()).step_by(self.messages) {
            (0..self.messages).for_each(|index| inverse[self.get(start + index) as usize] = index as u32);
            (start..).zip(&inverse).for_each(|(place, &value)| self.set(place, value));
        }
    }

    fn get(&self, place: usize) -> u32 {
        u32::from(self.low[place]) | self.high.get(place).map_or(0, |&high| u32::from(high) << 16)
    }

    fn set(&mut self, place: usize, value: u32) {
        self.low[place] = value as u16;
        if let Some(high) = self.high.get_mut(place) {
            *high = (value >> 16) as u16;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ends_past_two_bytes_survive_inversion() {
        let mut samples = Samples::new(70_000, 1);
        (0..70_000).for_each(|message| samples.set(message, (message as u32 + 1) % 70_000));
        samples.invert();
        assert_eq!(samples.column(0).chain(samples.column(66_000)).collect::<Vec<_>>(), [69_999, 65_999]);
    }
}
