//! The sums and statistics that features are made of.

use crate::traffic::{Direction, Packet};

/// The packets of both directions or of one.
pub struct Stream {
    pub name: &'static str,
    pub direction: Option<Direction>,
    /// Of each packet: its place in the whole trace, its time and its size.
    pub places: Vec<f64>,
    pub times: Vec<f64>,
    pub sizes: Vec<f64>,
}

pub const SIDES: [(&str, Option<Direction>); 3] =
    [("all", None), ("in", Some(Direction::In)), ("out", Some(Direction::Out))];

impl Stream {
    /// All, incoming and outgoing.
    pub fn three(packets: &[Packet]) -> [Self; 3] {
        SIDES.map(|(name, direction)| {
            let mut stream =
                Self { name, direction, places: Vec::new(), times: Vec::new(), sizes: Vec::new() };
            for (place, packet) in packets.iter().enumerate().filter(|(_, packet)| goes(packet, direction)) {
                stream.places.push(place as f64);
                stream.times.push(packet.time.into());
                stream.sizes.push(packet.size.into());
            }
            stream
        })
    }

    pub fn count(&self) -> f64 {
        self.times.len() as f64
    }

    pub fn bytes(&self) -> f64 {
        self.sizes.iter().sum()
    }

    pub fn gaps(&self) -> Vec<f64> {
        differences(&self.times)
    }

    /// How many of `packets` are this stream's.
    pub fn among<'a>(&self, packets: impl IntoIterator<Item = &'a Packet>) -> f64 {
        packets.into_iter().filter(|packet| goes(packet, self.direction)).count() as f64
    }

    /// The packets in each second of a trace that lasts `duration`, up to a day.
    pub fn per_second(&self, duration: f64) -> Vec<f64> {
        histogram(duration.min(86_400.0) as usize + 1, self.times.iter().map(|&time| time as usize))
    }

    /// The times by which a quarter, a half, three quarters and all had passed.
    pub fn quarters(&self) -> [f64; 4] {
        [0.25, 0.5, 0.75, 1.0].map(|share| quantile(&self.times, share))
    }
}

pub fn goes(packet: &Packet, direction: Option<Direction>) -> bool {
    direction.is_none_or(|direction| packet.direction == direction)
}

/// The maximal runs in one direction.
pub fn bursts(packets: &[Packet], direction: Option<Direction>) -> impl Iterator<Item = &[Packet]> + Clone {
    packets.chunk_by(|a, b| a.direction == b.direction).filter(move |burst| goes(&burst[0], direction))
}

pub fn bytes(packets: &[Packet]) -> f64 {
    packets.iter().map(|packet| f64::from(packet.size)).sum()
}

/// The outgoing packets among each 20.
pub fn concentrations(packets: &[Packet]) -> Vec<f64> {
    packets.chunks(20).map(|chunk| chunk.iter().filter(|packet| packet.is_out()).count() as f64).collect()
}

pub fn differences(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

pub fn running_sums(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = f64> {
    values.into_iter().scan(0.0, |sum, value| {
        *sum += value;
        Some(*sum)
    })
}

/// How often each bin comes up; the last takes all beyond it.
pub fn histogram(width: usize, bins: impl IntoIterator<Item = usize>) -> Vec<f64> {
    let mut counts = vec![0.0; width];
    bins.into_iter().for_each(|bin| counts[bin.min(width - 1)] += 1.0);
    counts
}

/// A histogram for each direction, incoming first.
pub fn by_direction(width: usize, bins: impl IntoIterator<Item = (Direction, usize)>) -> Vec<f64> {
    histogram(
        2 * width,
        bins.into_iter().map(|(direction, bin)| direction as usize * width + bin.min(width - 1)),
    )
}

/// The sums of `count` stretches of about equal length.
pub fn stretches(values: &[f64], count: usize) -> Vec<f64> {
    (0..count)
        .map(|at| values[at * values.len() / count..(at + 1) * values.len() / count].iter().sum())
        .collect()
}

pub fn largest_first(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(|a, b| b.total_cmp(a));
    values
}

/// Between the two nearest of some sorted values; 0 if there are none.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * sorted.len().saturating_sub(1) as f64;
    let at = |place: f64| sorted.get(place as usize).copied().unwrap_or(0.0);
    at(place.floor()) + place.fract() * (at(place.ceil()) - at(place.floor()))
}

/// Zero where there is no whole.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The mean and the population's standard deviation.
pub fn moments(values: &[f64]) -> [f64; 2] {
    let mean = share(values.iter().sum(), values.len() as f64);
    [mean, share(values.iter().map(|value| (value - mean).powi(2)).sum(), values.len() as f64).sqrt()]
}

/// Minimum, maximum, mean, standard deviation and the three quartiles.
pub fn stats(mut values: Vec<f64>) -> [f64; 7] {
    values.sort_unstable_by(f64::total_cmp);
    let ([mean, deviation], at) = (moments(&values), |share| quantile(&values, share));
    [at(0.0), at(1.0), mean, deviation, at(0.25), at(0.5), at(0.75)]
}
