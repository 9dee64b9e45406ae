//! The catalogue's burst level.

use super::Row;
use super::series::*;
use crate::traffic::{Direction, Packet, Trace};

/// Bytes to which a burst's size is rounded.
pub const SIZE_STEP: f64 = 600.0;

pub fn extract(trace: &Trace, row: &mut Row) {
    let all = bursts(&trace.packets, None).count() as f64;
    for (side, direction) in SIDES {
        let bursts: Vec<_> = bursts(&trace.packets, direction).collect();
        let each =
            |measure: fn(&[Packet]) -> f64| bursts.iter().map(|burst| measure(burst)).collect::<Vec<_>>();
        let (count, width) = (bursts.len() as f64, 1 + usize::from(direction.is_some()));
        row.put(format_args!("burst.count_{side}"), width, [count, share(count, all)]);
        let signed = bursts.iter().map(|burst| burst.iter().map(Packet::signed_size).sum());
        row.put(format_args!("burst.initial_30_{side}"), 30, signed);
        row.all(format_args!("burst.size_{side}"), stats(each(bytes)));
        row.all(format_args!("burst.packets_{side}"), stats(each(|burst| burst.len() as f64)));
        let lengths = bursts.iter().map(|burst| burst.len() - 1);
        row.all(format_args!("burst.packets_count_{side}"), histogram(100, lengths));
        let durations = each(|burst| (burst[burst.len() - 1].time - burst[0].time).into());
        row.all(format_args!("burst.duration_{side}"), stats(durations));
    }
    let counts = size_histogram(trace);
    row.all("burst.size_count", &counts);
    row.put("burst.unique_size", counts.len(), counts.iter().map(|count| count.min(1.0)));
    row.all("burst.html_size", [html_size(trace)]);
}

/// By rounded bytes, or by packets where those are all of one size.
pub fn size_histogram(trace: &Trace) -> Vec<f64> {
    let bin = |burst: &[Packet]| {
        if trace.known.sizes { (bytes(burst) / SIZE_STEP).round() as usize } else { burst.len() }
    };
    by_direction(1000, bursts(&trace.packets, None).map(|burst| (burst[0].direction, bin(burst))))
}

pub fn html_size(trace: &Trace) -> f64 {
    bursts(&trace.packets, Some(Direction::In)).next().map_or(0.0, bytes)
}
