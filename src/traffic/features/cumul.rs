//! CUMUL: four totals, and the curve of incoming less outgoing bytes read at equal steps.

use super::Row;
use crate::traffic::{Direction, Packet, Trace};

#[derive(Clone, Copy, Debug, PartialEq, clap::Args)]
#[command(next_help_heading = "CUMUL")]
pub struct Cumul {
    /// Places at which the curve is read
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=5000))]
    pub points: u16,
    /// Space those places by packets, and not by bytes
    #[arg(long)]
    pub by_packet: bool,
}

impl Default for Cumul {
    fn default() -> Self {
        Self { points: 100, by_packet: false }
    }
}

impl Cumul {
    pub(super) fn extract(self, trace: &Trace, row: &mut Row) {
        let outgoing = trace.packets.iter().filter(|packet| packet.is_out()).count();
        row.all("cumul.packets", [trace.packets.len() - outgoing, outgoing].map(|count| count as f64));
        row.all(
            "cumul.bytes",
            [Direction::In, Direction::Out].map(|direction| trace.bytes(direction) as f64),
        );
        row.all("cumul.curve", curve(&trace.packets, self));
    }
}

pub fn curve(packets: &[Packet], Cumul { points, by_packet }: Cumul) -> Vec<f64> {
    let width = |packet: &Packet| if by_packet { 1.0 } else { f64::from(packet.size) };
    let whole: f64 = packets.iter().map(width).sum();
    let (mut rest, mut along, mut height) = (packets, 0.0, 0.0);
    let read = |point: u16| {
        let place = f64::from(point) * whole / f64::from(points);
        while let Some((next, later)) = rest.split_first() {
            if along + width(next) > place {
                return height + next.signed_size() * (place - along) / width(next);
            }
            (rest, along, height) = (later, along + width(next), height + next.signed_size());
        }
        height
    };
    (1..=points).map(read).collect()
}
