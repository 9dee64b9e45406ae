//! One capture as packets, as TLS records or as Tor cells.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::flows::{self, Segment};
use super::frames::Datagram;
use super::records::{Piece, records};
use super::{Loaded, Options, hosts};
use crate::traffic::{Direction, Known, Packet, Trace};

const USUAL_MTU: u32 = 1500;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Layer {
    /// Packets, with the size of the whole IP packet
    Ip,
    /// Packets, with the size of their payload
    Tcp,
    /// TLS records of application data
    Tls,
    /// Those records, less the cells that are likely to be Tor's flow control
    TlsNoSendme,
    /// The Tor cells in those records
    Cells,
    /// Those cells, less likely flow control
    CellsNoSendme,
}

impl Layer {
    /// Why a capture gives an empty trace.
    pub(super) fn lack(self) -> &'static str {
        match self {
            Self::Ip | Self::Tcp => "it has no TCP payload to or from the client",
            Self::Tls | Self::TlsNoSendme => {
                "it has no TLS application data; without payloads, use --layer tcp"
            }
            Self::Cells | Self::CellsNoSendme => {
                "it has no TLS record with a cell; without payloads, use --layer tcp"
            }
        }
    }
}

pub(super) fn of_capture(datagrams: &[Datagram], layer: Layer, options: &Options) -> Result<Loaded> {
    let used: Vec<_> = datagrams.iter().filter(|datagram| datagram.tcp.is_some() || options.udp).collect();
    let (segments, mut servers) = flows::segments(&used, options.client)?;
    hosts::name(&mut servers, &segments, datagrams);
    let mut loaded = Loaded {
        is_capture: true,
        packets: datagrams.len(),
        udp_packets: datagrams.iter().filter(|datagram| datagram.tcp.is_none()).count(),
        ..Loaded::default()
    };
    let packets = if matches!(layer, Layer::Ip | Layer::Tcp) {
        loaded.joined_packets = segments.iter().filter(|segment| segment.datagram.size > USUAL_MTU).count();
        packets(&segments, layer, options)
    } else {
        let records = tls(&segments, options, &mut loaded.unframed_bytes);
        if layer == Layer::Tls { records } else { by_cells(records, layer, options) }
    };
    let sizes = !matches!(layer, Layer::Cells | Layer::CellsNoSendme);
    Ok(Loaded { trace: Trace { packets, servers, known: Known { sizes, ..Known::ALL } }, ..loaded })
}

/// An element of `size` bytes, at the time and on the connection of the segment `at`.
fn element(segments: &[Segment], at: usize, size: u32) -> Packet {
    let Segment { datagram, connection, direction } = segments[at];
    Packet { time: (datagram.time - segments[0].datagram.time) as f32, size, connection, direction }
}

fn packets(segments: &[Segment], layer: Layer, options: &Options) -> Vec<Packet> {
    let mut packets = Vec::new();
    for (at, Segment { datagram, .. }) in segments.iter().enumerate() {
        let headers = datagram.size - datagram.payload_size;
        let added = if layer == Layer::Ip { headers } else { 0 };
        if datagram.payload_size == 0 && layer == Layer::Ip && options.acks {
            packets.push(element(segments, at, headers));
        }
        let most =
            options.mtu.and_then(|mtu| mtu.checked_sub(headers)).filter(|&most| most > 0).unwrap_or(u32::MAX);
        let starts = (0..datagram.payload_size).step_by(most as usize);
        packets.extend(
            starts.map(|start| element(segments, at, added + most.min(datagram.payload_size - start))),
        );
    }
    packets
}

/// A record that begins while an opposite one is on its way cannot answer it, so records are ordered
/// by the packet that completes them.
fn tls(segments: &[Segment], options: &Options, unframed: &mut u64) -> Vec<Packet> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for (packet, &Segment { datagram, connection, direction }) in segments.iter().enumerate() {
        if let Some(tcp) = datagram.tcp.filter(|_| datagram.payload_size > 0) {
            let sequence = tcp.sequence.wrapping_add(tcp.syn.into());
            let piece = Piece { packet, sequence, size: datagram.payload_size, bytes: datagram.payload };
            streams.entry((connection, direction as u8)).or_default().push(piece);
        }
    }
    let mut all = Vec::new();
    for (found, skipped) in streams.values().map(|pieces| records(pieces)) {
        *unframed += skipped;
        all.extend(
            found
                .iter()
                .map(|record| (if options.no_reorder { record.begun } else { record.ended }, record.length)),
        );
    }
    all.sort_by_key(|&(packet, _)| packet);
    all.into_iter().map(|(packet, length)| element(segments, packet, length)).collect()
}

fn by_cells(records: Vec<Packet>, layer: Layer, options: &Options) -> Vec<Packet> {
    let (mut packets, mut sendmes, size) = (Vec::new(), Sendmes::default(), options.cell_size);
    let mut carried = FxHashMap::<_, u32>::default();
    for record in records {
        let cells = match options.record_overhead {
            None => record.size / size,
            Some(overhead) => {
                let left = carried.entry((record.connection, record.direction)).or_default();
                let bytes = *left + record.size.saturating_sub(overhead);
                *left = bytes % size;
                bytes / size
            }
        };
        let kept =
            (0..cells).filter(|_| layer == Layer::Cells || !sendmes.guess(&record, options)).count() as u32;
        if layer != Layer::TlsNoSendme {
            packets.extend((0..kept).map(|_| Packet { size, ..record }));
        } else if kept > 0 || cells == 0 {
            packets.push(Packet { size: record.size.saturating_sub((cells - kept) * size), ..record });
        }
    }
    packets
}

pub(super) fn remove_sendmes(cells: &mut Trace, options: &Options) {
    let mut sendmes = Sendmes::default();
    cells.packets.retain(|cell| !sendmes.guess(cell, options));
}

/// The incoming cells of each connection that no SENDME has answered yet.
#[derive(Default)]
struct Sendmes(FxHashMap<u16, u32>);

impl Sendmes {
    /// Whether the next cell is one.
    fn guess(&mut self, cell: &Packet, options: &Options) -> bool {
        let unanswered = self.0.entry(cell.connection).or_default();
        let is_sendme = cell.is_out() && *unanswered >= options.sendme_after;
        *unanswered += u32::from(cell.direction == Direction::In);
        if is_sendme {
            *unanswered = unanswered.saturating_sub(options.sendme_answers);
        }
        is_sendme
    }
}
