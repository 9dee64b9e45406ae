//! From captures to layers, and out to other tools' formats.

use std::fs;

use hickory_resolver::proto::op::{Message, Query};
use hickory_resolver::proto::rr::{Name, RData, Record, RecordType};

use crate::made::{CLIENT, SERVER, Talk, cell_set, record, write};
use crate::{complaint, json, text, traffic};

/// The milliseconds and signed sizes, outgoing positive, that `options` make of a capture.
fn elements(capture: &[u8], options: &str) -> Vec<(i32, i32)> {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("page-0.pcap"), capture);
    traffic(&folder, format!("extract page-0.pcap --format wang --out out {options}").trim()).success();
    let element = |line: &str| {
        let (time, size) = line.split_once('\t').unwrap();
        ((time.parse::<f64>().unwrap() * 1e3).round() as i32, size.parse().unwrap())
    };
    fs::read_to_string(folder.path().join("out/0-0")).unwrap().lines().map(element).collect()
}

fn sizes(talk: &Talk, options: &str) -> Vec<i32> {
    elements(&talk.raw(), options).into_iter().map(|element| element.1).collect()
}

/// The published case: record 3 goes out while record 2 is still coming in.
fn crossing() -> Talk {
    let second = record(1100);
    let talk = Talk::default().send(true, &record(600)).send(false, &second[..800]).send(true, &record(530));
    talk.send(false, &[&second[800..], &record(520)].concat()).send(true, &[])
}

#[test]
fn one_capture_gives_every_layer() {
    let mut talk = crossing();
    talk.packets.push(talk.packets[1].clone());
    assert_eq!(sizes(&talk, ""), [605, -800, 535, -830]);
    assert_eq!(sizes(&talk, "--layer ip --acks"), [645, -840, 575, -870, 40]);
    assert_eq!(sizes(&talk, "--layer ip --mtu 800"), [645, -800, -80, 575, -800, -110]);
    assert_eq!(sizes(&talk, "--layer tls"), [600, 530, -1100, -520]);
    assert_eq!(sizes(&talk, "--layer tls --no-reorder"), [600, -1100, 530, -520]);
    assert_eq!(sizes(&talk, "--layer cells"), [1, 1, -1, -1, -1]);
    assert_eq!(sizes(&talk, "--client 198.51.100.1"), [-605, 800, -535, 830]);
}

#[test]
fn port_scan_does_not_make_the_client_a_server_and_an_unfinished_packet_keeps_its_size() {
    let mut talk = (0..30).fold(Talk::default(), |talk, _| talk.send(false, &[0; 100]));
    let scan = etherparse::PacketBuilder::ipv4([203, 0, 113, 1], CLIENT, 64).tcp(60_000, 23, 0, 9).syn();
    scan.write_to_vec(talk.packets.insert_mut(0, Vec::new()), &[]).unwrap();
    let capture = talk.raw();
    let read = elements(&capture[..capture.len() - 50], "--keep-cut-off");
    assert_eq!(read.into_iter().map(|element| element.1).collect::<Vec<_>>(), [-100; 30]);
}

#[test]
fn sendmes_go_from_cells_and_from_records() {
    let talk = Talk::default().send(false, &record(512 * 25)).send(true, &record(538));
    let talk = talk.send(false, &record(512 * 20)).send(true, &record(1050)).send(false, &record(512 * 20));
    let talk = talk.send(false, &record(512 * 20)).send(true, &record(538));
    assert_eq!(sizes(&talk, "--layer tls-no-sendme"), [-12_800, 538, -10_240, 538, -10_240, -10_240]);
    let outgoing = |options| sizes(&talk, options).into_iter().filter(|&cell| cell > 0).count();
    let layers = ["--layer cells", "--layer cells-no-sendme", "--layer cells-no-sendme --sendme-after 80"];
    assert_eq!(layers.map(outgoing), [4, 2, 3]);
}

#[test]
fn cell_that_straddles_two_records_is_found_by_carrying_the_rest() {
    let talk = Talk::default().send(false, &record(24 + 800)).send(false, &record(24 + 742));
    assert_eq!(sizes(&talk, "--layer cells").len(), 2);
    assert_eq!(sizes(&talk, "--layer cells --cell-size 514 --record-overhead 24").len(), 3);
}

#[test]
fn every_container_and_link_type_gives_the_same_trace() {
    let talk = crossing();
    let ethernet = [&[0; 12][..], &[0x81, 0, 0, 5, 8, 0]].concat();
    let cooked = ([&[0; 14][..], &[8, 0]].concat(), [&[8, 0][..], &[0; 18]].concat());
    let links =
        [(1, &ethernet[..], 34), (113, &cooked.0, 99), (276, &cooked.1, 9999), (0, &[2, 0, 0, 0], 40)];
    for capture in
        links.map(|(link, header, snap)| talk.pcap(link, header, snap)).iter().chain([&talk.pcapng()])
    {
        assert_eq!(elements(capture, ""), [(0, 605), (1, -800), (2, 535), (3, -830)]);
    }
}

#[test]
fn udp_is_reported_and_kept_on_request_and_dns_answers_name_servers() {
    let (name, mut answer) = (Name::from_ascii("Shop.test.").unwrap(), Message::query());
    answer.queries.push(Query::query(name.clone(), RecordType::A));
    answer.answers.push(Record::from_rdata(name, 60, RData::A(std::net::Ipv4Addr::from(SERVER).into())));
    let talk = crossing().udp_from_server(443, &[0; 1200]);
    assert_eq!(sizes(&talk, "--udp"), [605, -800, 535, -830, -1200]);

    let (folder, talk) = (tempfile::tempdir().unwrap(), talk.udp_from_server(53, &answer.to_vec().unwrap()));
    ["a-0", "a-1"].iter().for_each(|name| write(folder.path().join(name), talk.raw()));
    assert!(complaint(&folder, "extract .", 0).contains("28.6% of the packets are UDP"));
    let header = "file,page,site,ip.connections_to_address.198.51.100.1,ip.connections_to_host.shop.test\n";
    assert!(text(traffic(&folder, "extract . --features t")).starts_with(header));
}

#[test]
fn cut_off_and_foreign_files_are_named_and_skipped() {
    let (folder, talk) = (cell_set(2, 4, 0), crossing());
    let (pcap, pcapng, headers) = (talk.raw(), talk.pcapng(), talk.pcap(101, &[], 40));
    let bad: [(&str, &[u8], &str); 6] = [
        ("0-7.pcap", &pcap[..pcap.len() - 9], "cut off"),
        ("0-8.pcapng", &pcapng[..pcapng.len() - 9], "cut off"),
        ("1-7", b"0.0\t1\n0.5\t", "cut off in line 2"),
        ("1-8", b"", "empty"),
        ("1-9.pcap", &talk.pcap(127, &[], 99), "link type, 127"),
        ("photo.png", b"\x89PNG\0\0", "neither a capture"),
    ];
    bad.iter().for_each(|(name, bytes, _)| write(folder.path().join("batch").join(name), bytes));
    let said = complaint(&folder, "extract batch", 0);
    for (name, _, why) in bad {
        assert!(said.lines().any(|line| line.contains(name) && line.contains(why)), "{name}: {said}");
    }
    let result = json(&folder, "evaluate batch --features cumul");
    assert_eq!((&result["traces"], result["skipped"].as_array().unwrap().len()), (&8.into(), 6));
    for whole in [pcap, pcapng] {
        assert_eq!(elements(&whole[..whole.len() - 9], "--keep-cut-off"), elements(&whole, ""));
    }

    write(folder.path().join("headers.pcap"), headers);
    assert!(complaint(&folder, "extract headers.pcap --layer tls", 1).contains("use --layer tcp"));
}

#[test]
fn features_come_as_csv_and_libsvm_and_curves_as_csv() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("=cmd-0"), "0\t100\n1\t-300\n2\t-200\n3\t200\n");
    write(folder.path().join("7"), "0,r,3\n");
    let csv = text(traffic(&folder, "extract =cmd-0 7 --points 2"));
    let header = "file,page,site,cumul.packets.0,cumul.packets.1,cumul.bytes.0,cumul.bytes.1,cumul.curve.0,cumul.curve.1";
    let rows = [header, "'=cmd-0,'=cmd,'=cmd,2,2,500,300,200,200", "7,background,,1,0,3,0,1.5,3"];
    assert_eq!(csv.lines().collect::<Vec<_>>(), rows);
    let libsvm = text(traffic(&folder, "extract . --points 2 --format libsvm"));
    assert_eq!(libsvm, "0 1:2 2:2 3:500 4:300 5:200 6:200\n-1 1:1 3:3 5:1.5 6:3\n");
    assert!(
        text(traffic(&folder, "plot . --points 4 --page =cmd --background 0 --format csv"))
            .ends_with(",0,200,400,200\n")
    );
}

#[test]
fn plot_has_a_line_for_each_load() {
    let lines = |loads| text(traffic(&cell_set(2, loads, 0), "plot batch")).matches("stroke-width:2").count();
    assert_eq!(lines(5) - lines(2), 6);
}
