//! The host name of each connection: from its ClientHello, its Host header, or a DNS answer.

use hickory_resolver::proto::op::Message;
use rustc_hash::FxHashMap;
use tls_parser::{TlsExtension, parse_tls_client_hello_extension, parse_tls_handshake_client_hello};

use super::flows::Segment;
use super::frames::Datagram;
use crate::traffic::{Direction, Server};

/// How much of what a client first sends is looked at.
const OPENING_BYTES: usize = 8192;
/// A record's header, and a handshake message's.
const HELLO_START: usize = 9;

pub fn name(servers: &mut [Server], segments: &[Segment], datagrams: &[Datagram]) {
    let mut openings = vec![(Vec::new(), None); servers.len()];
    for Segment { datagram, connection, .. } in segments.iter().filter(|one| one.direction == Direction::Out)
    {
        let (bytes, next) = &mut openings[usize::from(*connection)];
        let Some(tcp) = datagram.tcp.filter(|_| datagram.payload_size > 0) else { continue };
        if bytes.len() < OPENING_BYTES && next.is_none_or(|next| next == tcp.sequence) {
            bytes.extend(datagram.payload);
            *next = Some(tcp.sequence.wrapping_add(datagram.payload.len() as u32));
        }
    }
    let mut answers = FxHashMap::default();
    let from_dns = datagrams.iter().filter(|datagram| datagram.tcp.is_none() && datagram.from.port() == 53);
    for message in from_dns.filter_map(|datagram| Message::from_vec(datagram.payload).ok()) {
        let asked = message.queries.first().map(|query| query.name.to_ascii());
        answers.extend(message.answers.iter().filter_map(|record| record.data.ip_addr().zip(asked.clone())));
    }
    for (server, (opening, _)) in servers.iter_mut().zip(openings) {
        let said = host_header(&opening).or_else(|| server_name(opening));
        let host = said.or_else(|| answers.get(&server.address).cloned());
        server.host = host.map(|host| host.trim_end_matches('.').to_ascii_lowercase());
    }
}

fn server_name(mut opening: Vec<u8>) -> Option<String> {
    let [22, 3, _, high, low, 1, ..] = opening[..] else { return None };
    // The name may have been captured where the rest of a long hello was not.
    opening.resize(5 + usize::from(u16::from_be_bytes([high, low])), 0);
    let mut extensions = parse_tls_handshake_client_hello(opening.get(HELLO_START..)?).ok()?.1.ext?;
    loop {
        let extension;
        (extensions, extension) = parse_tls_client_hello_extension(extensions).ok()?;
        if let TlsExtension::SNI(names) = extension {
            return String::from_utf8(names.first()?.1.to_vec()).ok().filter(|name| !name.contains('\0'));
        }
    }
}

fn host_header(opening: &[u8]) -> Option<String> {
    let mut headers = [httparse::EMPTY_HEADER; 64];
    httparse::Request::new(&mut headers).parse(opening).ok()?;
    let host = headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"))?;
    crate::visit::host_of(&format!("http://{}", str::from_utf8(host.value).ok()?))
}
