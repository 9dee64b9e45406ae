//! The catalogue's upper levels: packets grouped by connection, by server port and by address.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::Row;
use super::series::*;
use crate::traffic::{Packet, Server, Trace};

/// What [`measures`] gives.
const MEASURES: [&str; 9] = [
    "packets_all",
    "packets_in",
    "packets_out",
    "bytes_all",
    "bytes_in",
    "bytes_out",
    "incoming_packet_share",
    "incoming_byte_share",
    "duration",
];
/// Where the three counts of bytes are among those.
const BYTES: usize = 3;

pub fn extract(trace: &Trace, row: &mut Row) {
    let connections: Vec<_> = grouped(trace, |packet| packet.connection).into_values().collect();
    by_connection(&connections, row);
    if trace.known.connections {
        by_port(trace, &connections, row);
    }
    if trace.known.addresses {
        by_address(trace, &connections, row);
    }
}

/// Trevisan's features.
pub fn servers(trace: &Trace, row: &mut Row) {
    let used: BTreeSet<_> = trace.packets.iter().map(|packet| usize::from(packet.connection)).collect();
    let servers = used.iter().map(|&connection| &trace.servers[connection]);
    count_words(row, "ip.connections_to_address", servers.clone().map(|server| server.address.to_string()));
    count_words(row, "ip.connections_to_host", servers.filter_map(|server| server.host.clone()));
}

fn by_connection(connections: &[Vec<Packet>], row: &mut Row) {
    row.all("tcp.connections", [connections.len() as f64]);
    let measured = spread("tcp", connections, row);
    for (at, (side, direction)) in SIDES.into_iter().enumerate() {
        let totals = measured.iter().map(|measures| measures[BYTES + at]).collect();
        row.put(format_args!("tcp.largest_20_{side}"), 20, largest_first(totals));
        let counts = connections.iter().map(|packets| bursts(packets, direction).count() as f64);
        row.all(format_args!("tcp.bursts_{side}"), stats(counts.collect()));
    }
    let rising = |time: fn(&Vec<Packet>) -> f32| {
        let mut times: Vec<f64> = connections.iter().map(|packets| time(packets).into()).collect();
        times.sort_by(f64::total_cmp);
        times
    };
    let (starts, ends) =
        (rising(|packets| packets[0].time), rising(|packets| packets[packets.len() - 1].time));
    let open = starts.iter().enumerate().map(|(at, start)| at + 1 - ends.partition_point(|end| end < start));
    row.all("tcp.most_open", [open.max().unwrap_or(0) as f64]);
    row.put("tcp.first_20_starts", 20, starts);
}

fn by_port(trace: &Trace, connections: &[Vec<Packet>], row: &mut Row) {
    let port = |packet: &Packet| server(trace, packet).port;
    let kind = |packet: &Packet| [80, 443].iter().position(|&usual| usual == port(packet)).unwrap_or(2);
    let ports: BTreeSet<_> = connections.iter().map(|packets| port(&packets[0])).collect();
    row.all("port.ports", [ports.len() as f64]);
    let counts = histogram(3, connections.iter().map(|packets| kind(&packets[0])));
    row.all("port.connections", &counts);
    let (mut totals, mut sums) = ([[0.0; 9]; 3], [[0.0; 9]; 3]);
    grouped(trace, kind).into_iter().for_each(|(kind, packets)| totals[kind] = measures(&packets));
    for packets in connections {
        sums[kind(&packets[0])].iter_mut().zip(measures(packets)).for_each(|(sum, value)| *sum += value);
    }
    for (at, name) in MEASURES.iter().enumerate() {
        row.all(format_args!("port.{name}"), totals.map(|total| total[at]));
        row.all(format_args!("port.mean_{name}"), [0, 1, 2].map(|kind| share(sums[kind][at], counts[kind])));
    }
}

fn by_address(trace: &Trace, connections: &[Vec<Packet>], row: &mut Row) {
    let prefix = |packet: &Packet| {
        let address = server(trace, packet).address;
        IpNet::new_assert(address, if address.is_ipv4() { 24 } else { 48 }).trunc()
    };
    let firsts = || connections.iter().map(|packets| &packets[0]);
    let per_address = counted(firsts().map(|packet| server(trace, packet).address));
    let (prefixes, groups): (Vec<_>, Vec<_>) = grouped(trace, prefix).into_iter().unzip();
    row.all("ip.addresses_and_prefixes", [per_address.len() as f64, prefixes.len() as f64]);
    row.all("ip.connections_per_address", stats(per_address.into_values().map(f64::from).collect()));
    let measured = spread("ip", &groups, row);
    row.put("ip.largest_20", 20, largest_first(measured.iter().map(|measures| measures[BYTES]).collect()));
    for (prefix, measures) in prefixes.iter().zip(measured) {
        row.words.push(("ip.bytes_from_prefix", prefix.to_string(), measures[BYTES + 1] as f32));
        row.words.push(("ip.bytes_to_prefix", prefix.to_string(), measures[BYTES + 2] as f32));
    }
    count_words(row, "ip.connections_to_prefix", firsts().map(|packet| prefix(packet).to_string()));
    count_words(
        row,
        "ip.connections_to_host",
        firsts().filter_map(|packet| server(trace, packet).host.clone()),
    );
}

/// Writes each measure's statistics over the groups, and returns each group's measures.
fn spread(level: &str, groups: &[Vec<Packet>], row: &mut Row) -> Vec<[f64; 9]> {
    let measured: Vec<_> = groups.iter().map(|packets| measures(packets)).collect();
    for (at, name) in MEASURES.iter().enumerate() {
        row.all(
            format_args!("{level}.{name}"),
            stats(measured.iter().map(|measures| measures[at]).collect()),
        );
    }
    measured
}

fn measures(packets: &[Packet]) -> [f64; 9] {
    let incoming = packets.iter().filter(|packet| !packet.is_out());
    let (count_in, bytes_in) =
        incoming.fold((0.0, 0.0), |sum, packet| (sum.0 + 1.0, sum.1 + f64::from(packet.size)));
    let (count, bytes) = (packets.len() as f64, bytes(packets));
    let duration = (packets[packets.len() - 1].time - packets[0].time).into();
    let shares = (share(count_in, count), share(bytes_in, bytes));
    [count, count_in, count - count_in, bytes, bytes_in, bytes - bytes_in, shares.0, shares.1, duration]
}

fn server<'a>(trace: &'a Trace, packet: &Packet) -> &'a Server {
    &trace.servers[usize::from(packet.connection)]
}

fn grouped<K: Ord>(trace: &Trace, key: impl Fn(&Packet) -> K) -> BTreeMap<K, Vec<Packet>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for run in trace.packets.chunk_by(|a, b| a.connection == b.connection) {
        groups.entry(key(&run[0])).or_default().extend(run);
    }
    groups
}

fn counted<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, f32> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1.0);
    counts
}

fn count_words(row: &mut Row, category: &'static str, words: impl Iterator<Item = String>) {
    row.words.extend(counted(words).into_iter().map(|(word, count)| (category, word, count)));
}
