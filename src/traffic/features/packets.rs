//! The catalogue's packet level.

use super::series::*;
use super::{Cumul, Row, curve};
use crate::traffic::{Packet, Trace};

/// Larger packets count as this.
const LARGEST: usize = 1500;

pub fn extract(trace: &Trace, row: &mut Row) {
    let packets = &trace.packets[..];
    let streams = Stream::three(packets);
    for stream in &streams {
        let (side, width) = (stream.name, 1 + usize::from(stream.direction.is_some()));
        let (count, bytes) = (stream.count(), stream.bytes());
        row.put(format_args!("packet.count_{side}"), width, [count, share(count, streams[0].count())]);
        row.put(format_args!("packet.bytes_{side}"), width, [bytes, share(bytes, streams[0].bytes())]);
        row.all(format_args!("packet.size_{side}"), stats(stream.sizes.clone()));
        let own = |packet: &Packet| if goes(packet, stream.direction) { packet.signed_size() } else { 0.0 };
        row.put(format_args!("packet.initial_30_{side}"), 30, packets.iter().map(own));

        let seconds = stream.per_second(trace.duration());
        let first_seconds = seconds.iter().copied().chain(std::iter::repeat(0.0)).take(100);
        row.put(format_args!("packet.per_second_{side}"), 107, first_seconds.chain(stats(seconds.clone())));
        row.all(format_args!("packet.alternative_per_second_{side}"), stretches(&seconds, 20));
        let gaps = stream.gaps();
        row.put(format_args!("packet.first_20_gaps_{side}"), 20, gaps.iter().copied());
        row.all(format_args!("packet.gaps_{side}"), stats(gaps));
        row.all(format_args!("packet.transmission_time_{side}"), stream.quarters());
    }
    for stream @ Stream { name: side, places, .. } in &streams[1..] {
        row.put(format_args!("packet.position_{side}"), 300, places.iter().copied());
        let before = std::iter::once(&-1.0).chain(places);
        row.put(
            format_args!("packet.preposition_{side}"),
            300,
            places.iter().zip(before).map(|(a, b)| a - b - 1.0),
        );
        row.all(format_args!("packet.ordering_{side}"), moments(places));
        row.all(format_args!("packet.first_30_{side}"), [stream.among(packets.iter().take(30))]);
        row.all(format_args!("packet.last_30_{side}"), [stream.among(packets.iter().rev().take(30))]);
    }
    let counts = size_histogram(trace);
    row.all("packet.size_count", &counts);
    row.put("packet.unique_size", counts.len(), counts.iter().map(|count| count.min(1.0)));

    let chunks = concentrations(packets);
    let first = &chunks[..chunks.len().min(100)];
    let padded = first.iter().copied().chain(std::iter::repeat(0.0)).take(100);
    row.put("packet.concentration", 107, padded.chain(stats(first.to_vec())));
    row.all("packet.alternative_concentration", stretches(&chunks, 70));
    row.put("packet.cumulative_size", 100, running_sums(streams[0].sizes.iter().copied()));
    row.put("packet.cumulative_signed_size", 100, running_sums(packets.iter().map(Packet::signed_size)));
    row.all("packet.interpolant", curve(packets, Cumul::default()));
}

pub fn size_counts(trace: &Trace, row: &mut Row) {
    row.all("packet.size_count", size_histogram(trace));
}

/// Incoming packets of 1 to 1,500 bytes, then outgoing ones.
pub fn size_histogram(trace: &Trace) -> Vec<f64> {
    by_direction(
        LARGEST,
        trace.packets.iter().map(|packet| (packet.direction, packet.size.saturating_sub(1) as usize)),
    )
}
