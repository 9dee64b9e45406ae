//! The feature sets of earlier attacks, to set beside CUMUL and the catalogue.

use super::Row;
use super::bursts::{SIZE_STEP, html_size, size_histogram as burst_sizes};
use super::packets::{size_counts, size_histogram};
use super::series::*;
use crate::traffic::{Packet, Trace};

pub fn herrmann(trace: &Trace, row: &mut Row) {
    let damped: Vec<_> = size_histogram(trace).into_iter().map(f64::ln_1p).collect();
    let length = damped.iter().map(|value| value * value).sum::<f64>().sqrt();
    row.put("packet.damped_size_count", damped.len(), damped.iter().map(|&value| share(value, length)));
}

pub fn panchenko(trace: &Trace, row: &mut Row) {
    let rounded = |value: f64, step: f64| (value / step).round() * step;
    // A size that is hidden has no bytes to round.
    let bytes = |value: f64, step: f64| if trace.known.sizes { rounded(value, step) } else { value };
    size_counts(trace, row);
    row.all("burst.size_count", burst_sizes(trace));
    let marker = |burst: &[Packet]| match burst.len() {
        3..=5 => 3,
        6..=8 => 6,
        9..=13 => 9,
        other => other,
    };
    let markers = bursts(&trace.packets, None).map(|burst| (burst[0].direction, marker(burst) - 1));
    row.all("burst.packets_count", by_direction(100, markers));
    row.all("burst.html_size", [bytes(html_size(trace), SIZE_STEP)]);
    let [all, sides @ ..] = Stream::three(&trace.packets);
    for stream in sides {
        let mut sizes = largest_first(stream.sizes.clone());
        sizes.dedup();
        let count = stream.count();
        let totals = [(sizes.len() as f64, 2.0), (100.0 * share(count, all.count()), 5.0), (count, 15.0)];
        let totals = totals.map(|(value, step)| rounded(value, step));
        let category = format_args!("packet.rounded_totals_{}", stream.name);
        row.put(category, 4, totals.into_iter().chain([bytes(stream.bytes(), 10_000.0)]));
    }
}

pub fn vng(trace: &Trace, row: &mut Row) {
    let [_, sides @ ..] = Stream::three(&trace.packets);
    row.all("packet.bytes", sides.map(|stream| stream.bytes()));
    row.all("packet.duration", [trace.duration()]);
    row.all("burst.size_count", burst_sizes(trace));
}

pub fn directions(trace: &Trace, row: &mut Row) {
    row.put("packet.direction", 5000, trace.packets.iter().map(|packet| packet.signed_size().signum()));
}

pub fn outgoing_times(trace: &Trace, row: &mut Row) {
    let outgoing = trace.packets.iter().filter(|packet| packet.is_out());
    row.put("packet.time_out", 500, outgoing.map(|packet| packet.time.into()));
}

pub fn kfp(trace: &Trace, row: &mut Row) {
    let packets = &trace.packets;
    let streams = Stream::three(packets);
    for stream in &streams {
        let (side, [_, most, mean, deviation, .., third]) = (stream.name, stats(stream.gaps()));
        row.all(format_args!("packet.gaps_{side}"), [most, mean, deviation, third]);
        row.all(format_args!("packet.transmission_time_{side}"), stream.quarters());
        row.all(format_args!("packet.count_{side}"), [stream.count()]);
    }
    for stream @ Stream { name: side, .. } in &streams[1..] {
        row.all(format_args!("packet.share_{side}"), [share(stream.count(), streams[0].count())]);
        let ends = [stream.among(packets.iter().take(30)), stream.among(packets.iter().rev().take(30))];
        row.all(format_args!("packet.first_and_last_30_{side}"), ends);
        row.all(format_args!("packet.ordering_{side}"), moments(&stream.places));
    }
    let seconds = streams[0].per_second(trace.duration());
    for (name, counts, groups) in
        [("concentration", concentrations(packets), 70), ("per_second", seconds, 20)]
    {
        row.all(format_args!("packet.alternative_{name}"), stretches(&counts, groups));
        let [least, most, mean, deviation, _, median, _] = stats(counts);
        row.all(format_args!("packet.{name}"), [mean, deviation, median, least, most]);
    }
}
