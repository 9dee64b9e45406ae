//! A DNS server on loopback.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use hickory_resolver::proto::op::{Message, OpCode, ResponseCode};
use hickory_resolver::proto::rr::rdata::{A, CNAME};
use hickory_resolver::proto::rr::{Name, RData, Record, RecordType};

/// Gives `.test` names 127.0.0.1: `stats.` ones through two aliases, and `missing.` ones nothing.
pub fn name_server() -> SocketAddr {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = socket.local_addr().unwrap();
    std::thread::spawn(move || {
        let mut packet = [0; 1500];
        while let Ok((length, client)) = socket.recv_from(&mut packet) {
            let query = Message::from_vec(&packet[..length]).unwrap();
            let mut answer = Message::response(query.metadata.id, OpCode::Query);
            let question = query.queries[0].clone();
            let mut name = question.name().clone();
            if name.to_ascii().starts_with("stats.") {
                for alias in ["customer.vendor.test.", "edge.hosting.test."]
                    .map(|alias| Name::from_ascii(alias).unwrap())
                {
                    let from = std::mem::replace(&mut name, alias.clone());
                    answer.add_answer(Record::from_rdata(from, 60, RData::CNAME(CNAME(alias))));
                }
            }
            if name.to_ascii().starts_with("missing.") {
                answer.metadata.response_code = ResponseCode::NXDomain;
            } else if question.query_type() == RecordType::A {
                answer.add_answer(Record::from_rdata(name, 60, RData::A(A(Ipv4Addr::LOCALHOST))));
            }
            answer.add_query(question);
            socket.send_to(&answer.to_vec().unwrap(), client).unwrap();
        }
    });
    address
}
