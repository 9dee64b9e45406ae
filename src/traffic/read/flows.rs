//! Finds a capture's client, and sorts its packets into connections.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::Datagram;
use crate::traffic::{Direction, Server};

/// A packet to or from the client.
pub struct Segment<'a> {
    pub datagram: &'a Datagram<'a>,
    pub connection: u16,
    pub direction: Direction,
}

/// Leaves out other machines' packets and exact retransmissions.
pub fn segments<'a>(
    datagrams: &[&'a Datagram<'a>],
    client: Option<IpAddr>,
) -> Result<(Vec<Segment<'a>>, Vec<Server>)> {
    let client = client.or_else(|| likely_client(datagrams));
    let (mut segments, mut servers) = (Vec::new(), Vec::new());
    // By the client's end, the server's and whether it is TCP: the connection, and its SYN's number.
    let mut open = FxHashMap::<(SocketAddr, SocketAddr, bool), (u16, Option<u32>)>::default();
    let mut seen = FxHashSet::default();
    for &datagram in datagrams {
        let Datagram { from, to, tcp, payload_size, .. } = *datagram;
        let is_open = |near, far| open.contains_key(&(near, far, tcp.is_some()));
        let is_out = match (Some(from.ip()) == client, Some(to.ip()) == client) {
            // On loopback the two ends have one address.
            (true, true) => is_open(from, to) || !is_open(to, from) && is_from_client(datagram),
            // The client's address of the other family is known by the connections that it opens.
            (false, false) if client.is_some_and(|client| client.is_ipv4() != from.is_ipv4()) => {
                if !datagram.opens() && !is_open(from, to) && !is_open(to, from) {
                    continue;
                }
                !is_open(to, from)
            }
            (false, false) => continue,
            (is_out, _) => is_out,
        };
        let (near, far, direction) =
            if is_out { (from, to, Direction::Out) } else { (to, from, Direction::In) };
        let (key, syn) =
            ((near, far, tcp.is_some()), tcp.filter(|_| datagram.opens()).map(|tcp| tcp.sequence));
        if open.get(&key).is_none_or(|&(_, first)| syn.is_some() && syn != first) {
            let next = u16::try_from(servers.len()).ok().context("it has more than 65,536 connections")?;
            servers.push(Server { address: far.ip(), port: far.port(), host: None });
            open.insert(key, (next, syn));
        }
        let connection = open[&key].0;
        if payload_size == 0
            || tcp.is_none_or(|tcp| seen.insert((connection, direction, tcp.sequence, payload_size)))
        {
            segments.push(Segment { datagram, connection, direction });
        }
    }
    Ok((segments, servers))
}

/// The address in most packets. With one server it is the SYN's sender, or else the end with the
/// higher port.
fn likely_client(datagrams: &[&Datagram]) -> Option<IpAddr> {
    // Packets, connections opened less those accepted, and packets in which it has the higher port.
    let mut counts = BTreeMap::<IpAddr, (usize, isize, usize)>::new();
    for datagram in datagrams {
        for (own, other, sign) in [(datagram.from, datagram.to, 1), (datagram.to, datagram.from, -1)] {
            let count = counts.entry(own.ip()).or_default();
            count.0 += 1;
            count.1 += sign * isize::from(datagram.opens());
            count.2 += usize::from(own.port() > other.port());
        }
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(address, _)| address)
}

fn is_from_client(first: &Datagram) -> bool {
    match first.tcp {
        Some(tcp) if tcp.syn => !tcp.ack,
        _ => first.from.port() > first.to.port(),
    }
}
