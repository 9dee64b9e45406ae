//! From the bytes of a pcap or pcapng file to its TCP and UDP packets.
//!
//! Sizes come from the IP header, since a capture may keep only the start of each packet.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail, ensure};
use etherparse::{EtherType, IpNumber, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use pcap_parser::{
    Block, LegacyPcapBlock, Linktype, PcapBlockOwned, PcapHeader, PcapNGSlice, parse_pcap_header,
};

const PCAPNG: &[u8] = b"\n\r\r\n";
const DAMAGED: &str = "it is cut off or damaged";
const CUT_OFF: &str = "it is cut off within a packet; --keep-cut-off reads it as far as it goes";

#[derive(Clone, Copy, Debug)]
pub struct Datagram<'a> {
    /// Seconds since 1970.
    pub time: f64,
    pub from: SocketAddr,
    pub to: SocketAddr,
    /// None for UDP.
    pub tcp: Option<Tcp>,
    /// The whole IP packet's bytes, and its payload's.
    pub size: u32,
    pub payload_size: u32,
    /// As much of the payload as was captured.
    pub payload: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub struct Tcp {
    pub sequence: u32,
    pub syn: bool,
    pub ack: bool,
}

impl Datagram<'_> {
    /// Whether it is a client's first packet.
    pub fn opens(&self) -> bool {
        self.tcp.is_some_and(|tcp| tcp.syn && !tcp.ack)
    }
}

pub fn is_capture(bytes: &[u8]) -> bool {
    const PCAP: [u32; 3] = [0xa1b2_c3d4, 0xa1b2_3c4d, 0xa1b2_cd34];
    let begins_with =
        |magic: &u32| bytes.starts_with(&magic.to_le_bytes()) || bytes.starts_with(&magic.to_be_bytes());
    bytes.starts_with(PCAPNG) || PCAP.iter().any(begins_with)
}

/// In order of time; ties keep the file's order. A capture that was killed often ends within a packet.
pub fn datagrams(bytes: &[u8], keep_cut_off: bool) -> Result<Vec<Datagram<'_>>> {
    let mut all = Vec::new();
    if bytes.starts_with(PCAPNG) {
        let mut interfaces = Vec::new();
        for block in PcapNGSlice::from_slice(bytes).ok().context(DAMAGED)? {
            let Ok(block) = block else {
                ensure!(keep_cut_off, CUT_OFF);
                break;
            };
            match block {
                PcapBlockOwned::NG(Block::SectionHeader(_)) => interfaces.clear(),
                PcapBlockOwned::NG(Block::InterfaceDescription(interface)) => {
                    let base: f64 = if interface.if_tsresol < 128 { 10.0 } else { 2.0 };
                    let tick = base.powi(-i32::from(interface.if_tsresol & 127));
                    interfaces.push((interface.linktype, tick, interface.ts_offset() as f64));
                }
                PcapBlockOwned::NG(Block::EnhancedPacket(packet)) => {
                    let &(link, tick, offset) = interfaces.get(packet.if_id as usize).context(DAMAGED)?;
                    let ticks = u64::from(packet.ts_high) << 32 | u64::from(packet.ts_low);
                    let frame = packet.data.get(..packet.caplen as usize).context(DAMAGED)?;
                    all.extend(datagram(offset + ticks as f64 * tick, link, frame, packet.origlen)?);
                }
                PcapBlockOwned::NG(Block::SimplePacket(_)) => bail!("its packets have no times"),
                _ => {}
            }
        }
    } else {
        let (_, header) = parse_pcap_header(bytes).ok().context(DAMAGED)?;
        let tick = if header.is_nanosecond_precision() { 1e-9 } else { 1e-6 };
        let parse = match (header.is_modified_format(), header.is_bigendian()) {
            (true, _) => pcap_parser::parse_pcap_frame_modified,
            (_, true) => pcap_parser::parse_pcap_frame_be,
            _ => pcap_parser::parse_pcap_frame,
        };
        let mut rest = &bytes[header.size()..];
        while !rest.is_empty() {
            let parsed = parse(rest).ok();
            ensure!(parsed.is_some() || keep_cut_off, CUT_OFF);
            let Some((after, packet)) = parsed.or_else(|| Some((&[][..], unfinished(rest, &header)?))) else {
                break;
            };
            rest = after;
            let time = f64::from(packet.ts_sec) + f64::from(packet.ts_usec) * tick;
            all.extend(datagram(time, header.network, packet.data, packet.origlen)?);
        }
    }
    all.sort_by(|a, b| a.time.total_cmp(&b.time));
    Ok(all)
}

/// What there is of a file's last packet, whose headers may still give its size.
fn unfinished<'a>(rest: &'a [u8], header: &PcapHeader) -> Option<LegacyPcapBlock<'a>> {
    let (words, data) = rest.split_first_chunk::<16>().filter(|_| !header.is_modified_format())?;
    let read = if header.is_bigendian() { u32::from_be_bytes } else { u32::from_le_bytes };
    let [ts_sec, ts_usec, caplen, origlen] = std::array::from_fn(|at| read(words.as_chunks().0[at]));
    Some(LegacyPcapBlock { ts_sec, ts_usec, caplen, origlen, data })
}

/// None if the frame holds neither TCP nor UDP.
fn datagram(time: f64, link: Linktype, frame: &[u8], wire_size: u32) -> Result<Option<Datagram<'_>>> {
    let raw = |start: usize| LaxSlicedPacket::from_ip(frame.get(start..)?).ok();
    let cooked = |kind: usize, start: usize| {
        let kind = u16::from_be_bytes(*frame.get(kind..)?.first_chunk()?);
        Some(LaxSlicedPacket::from_ether_type(EtherType(kind), frame.get(start..)?))
    };
    let packet = match link {
        Linktype::ETHERNET => LaxSlicedPacket::from_ethernet(frame).ok(),
        Linktype::LINUX_SLL => cooked(14, 16),
        Linktype::LINUX_SLL2 => cooked(0, 20),
        Linktype::NULL | Linktype::LOOP => raw(4),
        // The BSDs have numbers of their own for raw IP.
        Linktype::RAW | Linktype::IPV4 | Linktype::IPV6 | Linktype(12 | 14) => raw(0),
        Linktype(other) => bail!("its link type, {other}, is not Ethernet, Linux cooked, loopback or raw IP"),
    };
    Ok(packet.and_then(|packet| sliced(time, packet, frame, wire_size)))
}

fn sliced<'a>(time: f64, packet: LaxSlicedPacket<'a>, frame: &[u8], wire_size: u32) -> Option<Datagram<'a>> {
    let offset = |part: &[u8]| (part.as_ptr().addr() - frame.as_ptr().addr()) as u32;
    let (from, to, start, stated, body) = match packet.net? {
        LaxNetSlice::Ipv4(ip) => {
            let header = ip.header();
            let stated = u32::from(header.total_len());
            (
                header.source_addr().into(),
                header.destination_addr().into(),
                offset(header.slice()),
                stated,
                ip.payload().clone(),
            )
        }
        LaxNetSlice::Ipv6(ip) => {
            let header = ip.header();
            let stated =
                if header.payload_length() == 0 { 0 } else { 40 + u32::from(header.payload_length()) };
            (
                header.source_addr().into(),
                header.destination_addr().into(),
                offset(header.slice()),
                stated,
                ip.payload().clone(),
            )
        }
        LaxNetSlice::Arp(_) => return None,
    };
    // A packet that the network card is yet to cut up states no length.
    let size = if stated == 0 { wire_size.checked_sub(start)? } else { stated };
    let (ports, tcp, header_size) = match packet.transport {
        Some(TransportSlice::Udp(udp)) => ((udp.source_port(), udp.destination_port()), None, 8),
        _ if body.ip_number == IpNumber::TCP && !body.fragmented => {
            // Read by hand, since a short snapshot ends inside the options.
            let fixed: &[u8; 14] = body.payload.first_chunk()?;
            let port = |at: usize| u16::from_be_bytes([fixed[at], fixed[at + 1]]);
            let sequence = u32::from_be_bytes(*fixed[4..].first_chunk()?);
            let tcp = Tcp { sequence, syn: fixed[13] & 2 != 0, ack: fixed[13] & 16 != 0 };
            ((port(0), port(2)), Some(tcp), u32::from(fixed[12] >> 4) * 4)
        }
        _ => return None,
    };
    let payload_size = size.checked_sub(offset(body.payload) - start + header_size)?;
    let payload = body.payload.get(header_size as usize..).unwrap_or_default();
    let (from, to) = (SocketAddr::new(from, ports.0), SocketAddr::new(to, ports.1));
    // The network card joins 64 kB, or some ten times that; no more.
    (size < 1 << 20).then(|| Datagram {
        time,
        from,
        to,
        tcp,
        size,
        payload_size,
        payload: &payload[..payload.len().min(payload_size as usize)],
    })
}
