//! Our own features: where the outgoing packets fall, how packets bunch, and when, each at many
//! scales and from both ends of the load.
//!
//! Counts in windows that widen with distance are alike for two loads that drift apart, where the
//! n-th packet of one says little about the n-th of the other.

use super::series::*;
use super::{Cumul, Row, curve, groups};
use crate::traffic::{Packet, Trace};

/// Packets are of one train while they are at most so many seconds apart.
const TRAIN_GAPS: [(&str, f64); 3] = [("2ms", 0.002), ("30ms", 0.03), ("250ms", 0.25)];

pub fn extract(trace: &Trace, row: &mut Row) {
    let streams = Stream::three(&trace.packets);
    order(&trace.packets, &streams, row);
    runs(&trace.packets, row);
    timing(trace, &streams, row);
    for stream in &streams[1..] {
        trains(stream, row);
    }
    rhythm(&streams[2].times, row);
    if trace.known.sizes {
        sizes(trace, &streams, row);
    }
    if trace.known.connections {
        groups::extract(trace, row);
    }
}

/// Where the outgoing packets stand among the incoming ones.
fn order(packets: &[Packet], [all, incoming, outgoing]: &[Stream; 3], row: &mut Row) {
    let (count, sent) = (packets.len(), outgoing.count());
    row.all("order.counts", [all.count(), incoming.count(), sent, share(sent, all.count())]);
    row.all("order.places_out", stats(outgoing.places.clone()));
    row.all("order.curve", curve(packets, Cumul { points: 50, by_packet: false }));
    // The outgoing among the first so many packets.
    let sent_by = |place: usize| outgoing.places.partition_point(|&at| at < place as f64) as f64;
    for parts in [10, 20] {
        let marks: Vec<_> = (0..=parts).map(|part| sent_by(part * count / parts)).collect();
        row.all(format_args!("order.out_by_{parts}ths"), differences(&marks));
    }
    let marks = widening(6.0, 8192);
    let from_start: Vec<_> = marks.iter().map(|&mark| sent_by(mark)).collect();
    let from_end: Vec<_> = marks.iter().map(|&mark| sent - sent_by(count.saturating_sub(mark))).collect();
    for (end, sums) in [("start", from_start), ("end", from_end)] {
        row.put(
            format_args!("order.out_near_{end}"),
            sums.len() - 2,
            sums.windows(3).map(|three| three[2] - three[0]),
        );
        row.all(format_args!("order.out_from_{end}"), sums);
    }
    let received: Vec<_> = outgoing.places.iter().enumerate().map(|(at, place)| place - at as f64).collect();
    let before = |&nth: &usize| received.get(nth - 1).copied().unwrap_or(0.0);
    row.all("order.in_before_out", widening(10.0, 600).iter().map(before).collect::<Vec<_>>());
    row.all("order.out_per_25_in", histogram(80, received.iter().map(|&count| count as usize / 25)));
    row.put("order.first", 40, packets.iter().map(Packet::signed_size));
    row.put("order.last", 30, packets.iter().rev().map(Packet::signed_size));
    for reach in [5, 15, 50, 150] {
        row.all(format_args!("order.out_within_{reach}"), crowding(&outgoing.places, reach.into()));
    }
    let pattern = |six: &[Packet]| six.iter().fold(0, |bits, packet| bits * 2 + usize::from(packet.is_out()));
    row.all("order.patterns_of_6", histogram(64, packets.windows(6).map(pattern)));
}

fn runs(packets: &[Packet], row: &mut Row) {
    for ((side, direction), width) in SIDES[1..].iter().zip([50, 16]) {
        let lengths: Vec<_> = bursts(packets, *direction).map(|burst| burst.len() as f64).collect();
        row.all(
            format_args!("runs.lengths_{side}"),
            histogram(width, lengths.iter().map(|&n| n as usize - 1)),
        );
        row.put(format_args!("runs.first_{side}"), 20, lengths.iter().copied());
        row.put(format_args!("runs.longest_{side}"), 18, largest_first(lengths.clone()));
        row.put(
            format_args!("runs.spread_{side}"),
            8,
            stats(lengths.clone()).into_iter().chain([lengths.len() as f64]),
        );
    }
    let (all, class) =
        (bursts(packets, None), |burst: &[Packet]| octave(burst.len() as f64, 1.01, 1.0).min(5));
    let pairs = all.clone().zip(all.skip(1)).map(|(a, b)| (a[0].direction, class(a) * 6 + class(b)));
    row.all("runs.pairs", by_direction(36, pairs));
}

fn timing(trace: &Trace, streams: &[Stream; 3], row: &mut Row) {
    let duration = trace.duration();
    row.all("time.duration", [duration]);
    let turn = |pair: &[Packet]| {
        let kind = pair[0].direction as usize * 2 + pair[1].direction as usize;
        kind * 24 + octave((pair[1].time - pair[0].time).into(), 1e-4, 1.4).min(23)
    };
    row.all("time.gaps_by_turn", histogram(96, trace.packets.windows(2).map(turn)));
    for stream @ Stream { name: side, times, .. } in streams {
        let gaps = stream.gaps();
        row.put(format_args!("time.first_gaps_{side}"), 20, gaps.iter().copied());
        row.put(format_args!("time.last_gaps_{side}"), 20, gaps.iter().rev().copied());
        let gaps = largest_first(gaps);
        row.put(format_args!("time.longest_gaps_{side}"), 10, gaps.iter().copied());
        if stream.direction.is_none() {
            continue;
        }
        row.all(
            format_args!("time.gaps_{side}"),
            histogram(52, gaps.iter().map(|&gap| octave(gap, 1e-4, 3.0))),
        );
        row.all(format_args!("time.gap_spread_{side}"), stats(gaps));
        row.all(format_args!("time.spread_{side}"), stats(times.clone()));
        let binned = |width: usize, bin: &dyn Fn(f64) -> f64| {
            histogram(width, times.iter().map(|&time| bin(time) as usize))
        };
        row.all(format_args!("time.from_start_{side}"), binned(50, &|time| time * 2.0));
        row.all(format_args!("time.from_end_{side}"), binned(30, &|time| (duration - time) * 2.0));
        row.all(format_args!("time.by_20ths_{side}"), binned(20, &|time| share(time, duration) * 20.0));
        for milliseconds in [10, 100, 500, 2000] {
            row.all(
                format_args!("time.within_{milliseconds}ms_{side}"),
                crowding(times, f64::from(milliseconds) / 1e3),
            );
        }
    }
}

/// The packets of one direction that come close together, whatever goes the other way meanwhile.
fn trains(Stream { name: side, times, .. }: &Stream, row: &mut Row) {
    for (name, gap) in TRAIN_GAPS {
        let lengths: Vec<_> = times.chunk_by(|a, b| b - a <= gap).map(|train| train.len() as f64).collect();
        let bin =
            |&length: &f64| if length <= 10.0 { length as usize - 1 } else { 9 + octave(length, 10.0, 4.0) };
        row.all(format_args!("trains.lengths_{name}_{side}"), histogram(32, lengths.iter().map(bin)));
        row.all(format_args!("trains.count_{name}_{side}"), [lengths.len() as f64]);
        row.put(format_args!("trains.first_{name}_{side}"), 15, lengths.iter().copied());
        row.put(format_args!("trains.last_{name}_{side}"), 10, lengths.iter().rev().copied());
        row.put(format_args!("trains.longest_{name}_{side}"), 8, largest_first(lengths));
    }
}

/// The waits between any two of the client's first requests, in which its timers show.
fn rhythm(sent: &[f64], row: &mut Row) {
    let starts: Vec<_> = sent.chunk_by(|a, b| b - a <= 0.02).map(|train| train[0]).take(200).collect();
    let waits = || {
        starts
            .iter()
            .enumerate()
            .flat_map(|(at, start)| starts[..at].iter().map(move |earlier| start - earlier))
    };
    let quarters = histogram(48, waits().map(|wait| (wait * 4.0).round() as usize));
    row.put("time.waits_out", 48, quarters.iter().map(|&count| share(count, starts.len() as f64)));
    let (phases, all) =
        (histogram(21, waits().map(|wait| (wait.fract() * 20.0).round() as usize)), waits().count());
    row.put("time.wait_phases_out", 21, phases.iter().map(|&count| share(count, all as f64)));
}

fn sizes(trace: &Trace, streams: &[Stream; 3], row: &mut Row) {
    for stream @ Stream { name: side, sizes, direction, .. } in &streams[1..] {
        row.put(
            format_args!("size.spread_{side}"),
            8,
            stats(sizes.clone()).into_iter().chain([stream.bytes()]),
        );
        let bins = sizes
            .iter()
            .map(|&size| if size < 1504.0 { size as usize / 8 } else { 187 + octave(size, 1504.0, 4.0) });
        row.all(format_args!("size.counts_{side}"), histogram(212, bins));
        row.put(format_args!("size.first_{side}"), 20, sizes.iter().copied());
        let bursts: Vec<_> = bursts(&trace.packets, *direction).map(bytes).collect();
        row.all(
            format_args!("size.bursts_{side}"),
            histogram(90, bursts.iter().map(|&size| octave(size, 32.0, 6.0))),
        );
        row.put(format_args!("size.first_bursts_{side}"), 20, bursts.iter().copied());
        row.put(format_args!("size.largest_bursts_{side}"), 20, largest_first(bursts));
    }
}

/// For each of some rising values, how many lie within `reach` from it on; the statistics of that.
fn crowding(values: &[f64], reach: f64) -> [f64; 7] {
    let mut end = 0;
    let near = |(at, value): (usize, &f64)| {
        end += values[end..].iter().take_while(|later| *later - value < reach).count();
        (end - at) as f64
    };
    stats(values.iter().enumerate().map(near).collect())
}

/// Whole numbers from 1 to `last`, so many to each doubling.
fn widening(per_doubling: f64, last: usize) -> Vec<usize> {
    let marks = (0..).map(|step| (f64::from(step) / per_doubling).exp2().round() as usize);
    let mut marks: Vec<_> = marks.take_while(|&mark| mark <= last).collect();
    marks.dedup();
    marks
}

/// 0 for a value below `least`, and then so many bins to each doubling.
fn octave(value: f64, least: f64, per_doubling: f64) -> usize {
    if value < least { 0 } else { ((value / least).log2() * per_doubling) as usize + 1 }
}
