//! Notes what a visit's connections carry, without root and without anyone else's traffic.
//!
//! The tap stands between the browser and its proxy, and passes every byte on as it is. It sees
//! streams and not packets, so the capture that it writes is rebuilt: each read is cut into segments,
//! and there are no acknowledgements or retransmissions.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use etherparse::PacketBuilder;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};

use super::socks::Relay;

/// What is noted of one visit, at most.
const MOST_BYTES: usize = 128 << 20;
const SEGMENT: usize = 1460;
const FIRST_PORT: u16 = 32_768;
/// Addresses that are set aside for examples, so that a capture does not tell who made it.
const CLIENT: (Ipv4Addr, Ipv6Addr) =
    (Ipv4Addr::new(192, 0, 2, 1), Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1));

/// It stops when dropped.
pub struct Tap {
    relay: Relay,
    notes: Arc<Mutex<Notes>>,
    started: Duration,
}

#[derive(Default)]
struct Notes {
    connections: Vec<Vec<Read>>,
    bytes: usize,
}

struct Read {
    time: Duration,
    is_out: bool,
    bytes: Vec<u8>,
}

impl Tap {
    /// `proxy` is a host and a port.
    pub async fn start(proxy: String) -> io::Result<Self> {
        let (notes, start) = (Arc::<Mutex<Notes>>::default(), Instant::now());
        let shared = notes.clone();
        let relay = Relay::start(move |browser| relay(browser, proxy.clone(), shared.clone(), start)).await?;
        Ok(Self { relay, notes, started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() })
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.relay.port()
    }

    /// All so far as a pcap file. A host whose address is not known gets one in 10.0.0.0/8, made from its name.
    pub fn pcap(&self, address_of: impl Fn(&str) -> Option<IpAddr>) -> Vec<u8> {
        let notes = self.notes.lock().unwrap();
        let mut packets = Vec::new();
        for (reads, client_port) in notes.connections.iter().zip(FIRST_PORT..u16::MAX) {
            let Some((host, port, data)) = past_proxy(reads) else { continue };
            let hash = Sha256::digest(&host);
            let server = address_of(&host).unwrap_or([10, hash[0], hash[1], hash[2]].into());
            let mut link = Link { server, ports: (client_port, port), sent: [0; 2] };
            let accepted = reads[(reads.len() - data.len()).saturating_sub(1)].time;
            packets.extend([link.packet(reads[0].time, true, None), link.packet(accepted, false, None)]);
            let is_tls = data[0].bytes.starts_with(&[22, 3]);
            for (at, Read { time, is_out, bytes }) in data.iter().enumerate() {
                for (part, payload) in bytes.chunks(SEGMENT).enumerate() {
                    let mut packet = link.packet(*time, *is_out, Some(payload));
                    // What is not encrypted may hold cookies, and the proxy's password.
                    let kept = if is_tls {
                        payload.len()
                    } else if at + part == 0 {
                        through_host(payload)
                    } else {
                        0
                    };
                    packet.bytes.truncate(packet.size - payload.len() + kept);
                    packets.push(packet);
                }
            }
        }
        packets.sort_by_key(|packet| packet.time);
        // The magic number, version 2.4, two unused fields, the longest packet, and raw IP.
        let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 101].map(u32::to_le_bytes).concat();
        for Packet { time, size, bytes } in packets {
            let time = self.started + time;
            let header = [time.as_secs() as u32, time.subsec_micros(), bytes.len() as u32, size as u32];
            file.extend(header.map(u32::to_le_bytes).as_flattened());
            file.extend(bytes);
        }
        file
    }
}

async fn relay(
    mut browser: TcpStream,
    proxy: String,
    notes: Arc<Mutex<Notes>>,
    start: Instant,
) -> io::Result<()> {
    let mut proxy = TcpStream::connect(proxy).await?;
    browser.set_nodelay(true)?;
    proxy.set_nodelay(true)?;
    let connection = {
        let connections = &mut notes.lock().unwrap().connections;
        connections.push(Vec::new());
        connections.len() - 1
    };
    let note = |is_out: bool, bytes: &[u8]| {
        let mut notes = notes.lock().unwrap();
        notes.bytes += bytes.len() + size_of::<Read>();
        if notes.bytes <= MOST_BYTES {
            notes.connections[connection].push(Read { time: start.elapsed(), is_out, bytes: bytes.into() });
        }
    };
    let ((from_browser, to_browser), (from_proxy, to_proxy)) = (browser.split(), proxy.split());
    let outwards = pass_on(from_browser, to_proxy, |bytes| note(true, bytes));
    tokio::try_join!(outwards, pass_on(from_proxy, to_browser, |bytes| note(false, bytes))).map(drop)
}

async fn pass_on(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, note: impl Fn(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; 44 * SEGMENT];
    loop {
        let count = from.read(&mut buffer).await?;
        if count == 0 {
            return to.shutdown().await;
        }
        note(&buffer[..count]);
        to.write_all(&buffer[..count]).await?;
    }
}

/// Where a connection went, and what followed the talk with the proxy; none if nothing did.
fn past_proxy(reads: &[Read]) -> Option<(String, u16, &[Read])> {
    let turns: Vec<_> = reads.chunk_by(|a, b| a.is_out == b.is_out).collect();
    let said =
        |turn: usize| Some(turns.get(turn)?.iter().flat_map(|read| &read.bytes).copied().collect::<Vec<_>>());
    let opening = said(0)?;
    let (target, skipped) = match opening[0] {
        5 => {
            let request = said(2)?;
            let (name, port) = request.get(5..)?.split_last_chunk()?;
            let name = String::from_utf8_lossy(name);
            let host = if name.contains(':') { format!("[{name}]") } else { name.into() };
            (format!("http://{host}:{}", u16::from_be_bytes(*port)), 4)
        }
        // TLS to the proxy itself hides the rest, from us as from any observer.
        22 => ("https://proxy.invalid".to_owned(), 0),
        _ => {
            let target = String::from_utf8_lossy(opening.split(|&byte| byte == b' ').nth(1)?);
            // A proxy that wants a password is asked twice.
            let asks = |turn: &usize| said(*turn).is_some_and(|bytes| bytes.starts_with(b"CONNECT "));
            match (0..).step_by(2).take_while(asks).count() {
                0 => (target.into(), 0),
                times => (format!("http://{target}"), 2 * times),
            }
        }
    };
    let (url, start) =
        (url::Url::parse(&target).ok()?, turns.get(..skipped)?.iter().map(|turn| turn.len()).sum());
    let host = url.host_str()?.trim_end_matches('.').to_owned();
    (start < reads.len()).then_some((host, url.port_or_known_default()?, &reads[start..]))
}

/// The length of an HTTP request up to the end of its Host header, which Chromium sends first.
fn through_host(request: &[u8]) -> usize {
    match request.split_inclusive(|&byte| byte == b'\n').take(2).collect::<Vec<_>>()[..] {
        [line, host] if host.starts_with(b"Host: ") => line.len() + host.len(),
        _ => 0,
    }
}

struct Packet {
    time: Duration,
    /// Before `bytes` were cut short.
    size: usize,
    bytes: Vec<u8>,
}

struct Link {
    server: IpAddr,
    /// The client's and the server's.
    ports: (u16, u16),
    /// The next sequence number coming in, and going out.
    sent: [u32; 2],
}

impl Link {
    /// Without a payload it is a SYN.
    fn packet(&mut self, time: Duration, is_out: bool, payload: Option<&[u8]>) -> Packet {
        fn ends<T>(is_out: bool, client: T, server: T) -> (T, T) {
            if is_out { (client, server) } else { (server, client) }
        }
        let ip = match self.server {
            IpAddr::V4(server) => {
                let (from, to) = ends(is_out, CLIENT.0, server);
                PacketBuilder::ipv4(from.octets(), to.octets(), 64)
            }
            IpAddr::V6(server) => {
                let (from, to) = ends(is_out, CLIENT.1, server);
                PacketBuilder::ipv6(from.octets(), to.octets(), 64)
            }
        };
        let ((from, to), own) = (ends(is_out, self.ports.0, self.ports.1), usize::from(is_out));
        let tcp = ip.tcp(from, to, self.sent[own], u16::MAX);
        let tcp = if payload.is_none() { tcp.syn() } else { tcp };
        let tcp = if payload.is_none() && is_out { tcp } else { tcp.ack(self.sent[1 - own]) };
        self.sent[own] += payload.map_or(1, <[u8]>::len) as u32;
        let mut bytes = Vec::new();
        tcp.write_to_vec(&mut bytes, payload.unwrap_or_default()).expect("a segment fits in a packet");
        Packet { time, size: bytes.len(), bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn destination(turns: &[&[u8]]) -> Option<(String, u16, usize)> {
        let read = |(at, bytes): (usize, &&[u8])| Read {
            time: Duration::ZERO,
            is_out: at % 2 == 0,
            bytes: bytes.to_vec(),
        };
        let reads: Vec<_> = turns.iter().enumerate().map(read).collect();
        past_proxy(&reads).map(|(host, port, data)| (host, port, data.len()))
    }

    #[test]
    fn talk_with_the_proxy_is_left_out_and_tells_the_server() {
        let connect: &[u8] = b"CONNECT a.test:443 HTTP/1.1\r\n\r\n";
        let found = Some(("a.test".to_owned(), 443, 1));
        assert_eq!(destination(&[connect, b"HTTP/1.1 407", connect, b"HTTP/1.1 200", b"\x16"]), found);
        assert_eq!(
            destination(&[b"\x05\x01\0", b"\x05\0", b"\x05\x01\0\x03\x06a.test\x01\xbb", b"\x05\0", b"\x16"]),
            found
        );
        assert_eq!(destination(&[b"GET http://a.test:443/ HTTP/1.1\r\n"]), found);
        assert_eq!(destination(&[connect, b"HTTP/1.1 502"]), None);
    }
}
