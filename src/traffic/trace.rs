//! What an observer notes of one page load.

use std::net::IpAddr;

/// As the client sees it. Never a sign, since CUMUL's is the opposite of most files'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    In,
    Out,
}

/// One element of a layer: a packet, a TLS record or a Tor cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packet {
    /// Seconds since the trace's first.
    pub time: f32,
    pub size: u32,
    /// Its place in [`Trace::servers`], where there are any.
    pub connection: u16,
    pub direction: Direction,
}

impl Packet {
    pub fn is_out(&self) -> bool {
        self.direction == Direction::Out
    }

    /// Incoming is positive, as in CUMUL.
    pub fn signed_size(&self) -> f64 {
        if self.is_out() { -f64::from(self.size) } else { self.size.into() }
    }
}

/// The far end of a connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    pub address: IpAddr,
    pub port: u16,
    pub host: Option<String>,
}

/// Which fields mean something. Features of the others are left out, and never filled with zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Known {
    /// If not, all packets have one size.
    pub sizes: bool,
    /// Ports, and which packets share a connection.
    pub connections: bool,
    /// Addresses and host names.
    pub addresses: bool,
}

impl Known {
    pub const ALL: Self = Self { sizes: true, connections: true, addresses: true };

    pub fn and(self, other: Self) -> Self {
        Self {
            sizes: self.sizes && other.sizes,
            connections: self.connections && other.connections,
            addresses: self.addresses && other.addresses,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// Times start at 0 and never fall.
    pub packets: Vec<Packet>,
    pub servers: Vec<Server>,
    pub known: Known,
}

impl Trace {
    pub fn duration(&self) -> f64 {
        self.packets.last().map_or(0.0, |last| last.time.into())
    }

    pub fn bytes(&self, direction: Direction) -> u64 {
        self.packets
            .iter()
            .filter(|packet| packet.direction == direction)
            .map(|packet| u64::from(packet.size))
            .sum()
    }

    /// Makes the first packet's time 0.
    pub(super) fn restart_clock(&mut self) {
        let start = self.packets.first().map_or(0.0, |first| first.time);
        self.packets.iter_mut().for_each(|packet| packet.time -= start);
    }

    /// Erases what is not in `known`, giving every packet `size` if sizes are not.
    pub(super) fn keep_only(&mut self, known: Known, size: u32) {
        self.known = self.known.and(known);
        if !known.sizes {
            self.packets.iter_mut().for_each(|packet| packet.size = size);
        }
        if !known.connections {
            self.packets.iter_mut().for_each(|packet| packet.connection = 0);
            self.servers.clear();
        }
        if !known.addresses {
            self.servers.iter_mut().for_each(|server| (server.address, server.host) = ([0; 4].into(), None));
        }
    }
}
