//! Yan and Kaur's eight observers. Each hides fields of a trace, and none adds a tunnel's overhead.

use super::{Direction, Known, Trace};

const MTU: u32 = 1500;
/// Seconds between packets, where their timing is hidden.
const FIXED_GAP: f32 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    /// 1: everything is seen
    #[value(alias = "1")]
    Httpx,
    /// 2: no addresses or host names
    #[value(alias = "2", alias = "anonymized-ip")]
    AnonymisedIp,
    /// 3: one tunnel, so only directions, sizes and times
    #[value(alias = "3", alias = "ssh")]
    Vpn,
    /// 4: everything but sizes
    #[value(alias = "4")]
    PadToMtu,
    /// 5: only directions and times
    #[value(alias = "5")]
    Tor,
    /// 6: only directions
    #[value(alias = "6")]
    TorFixedTime,
    /// 7: only what comes in
    #[value(alias = "7")]
    IncomingOnly,
    /// 8: only what goes out
    #[value(alias = "8")]
    OutgoingOnly,
}

impl Scenario {
    /// What the observer sees, and so what a trace must have.
    pub fn known(self) -> Known {
        match self {
            Self::Httpx | Self::IncomingOnly | Self::OutgoingOnly => Known::ALL,
            Self::AnonymisedIp => Known { addresses: false, ..Known::ALL },
            Self::Vpn => Known { sizes: true, ..Known::default() },
            Self::PadToMtu => Known { sizes: false, ..Known::ALL },
            Self::Tor | Self::TorFixedTime => Known::default(),
        }
    }

    pub fn apply(self, mut trace: Trace) -> Trace {
        trace.keep_only(self.known(), if self == Self::PadToMtu { MTU } else { 1 });
        match self {
            Self::TorFixedTime => trace
                .packets
                .iter_mut()
                .enumerate()
                .for_each(|(at, packet)| packet.time = at as f32 * FIXED_GAP),
            Self::IncomingOnly => trace.packets.retain(|packet| packet.direction == Direction::In),
            Self::OutgoingOnly => trace.packets.retain(|packet| packet.direction == Direction::Out),
            _ => {}
        }
        trace.restart_clock();
        trace
    }
}
