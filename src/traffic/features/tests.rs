use clap::ValueEnum;
use proptest::prelude::*;

use super::*;
use crate::traffic::{Direction, Known, Packet, Sample, Scenario, Server, Set};

/// Sizes with incoming positive, a tenth of a second apart, on two connections in turn.
fn trace(sizes: &[i32]) -> Trace {
    let packet = |(at, &size): (usize, &i32)| {
        let direction = if size > 0 { Direction::In } else { Direction::Out };
        Packet { time: at as f32 / 10.0, size: size.unsigned_abs(), connection: at as u16 % 2, direction }
    };
    let server =
        |last, port| Server { address: [198, 51, 100, last].into(), port, host: Some(format!("h{last}")) };
    let servers = vec![server(1, 443), server(2, 8080)];
    Trace { packets: sizes.iter().enumerate().map(packet).collect(), servers, known: Known::ALL }
}

fn table(traces: &[Trace], scenario: Option<Scenario>, features: Features) -> Table {
    let sample = |trace: &Trace| Sample { file: "".into(), page: None, site: None, trace: trace.clone() };
    let set = Set { samples: traces.iter().map(sample).collect(), ..Set::default() };
    Table::of(&set, scenario, features, Cumul { points: 4, by_packet: false }).unwrap()
}

/// The first row's values in the columns whose names begin so.
fn values(table: &Table, start: &str) -> Vec<f32> {
    let columns: Vec<_> =
        (0..table.columns.len()).filter(|&at| table.columns[at].name().starts_with(start)).collect();
    let matrix = table.matrix(&[0], &columns);
    (0..columns.len()).map(|column| matrix.column(column)[0]).collect()
}

#[test]
fn cumul_reads_the_curve_at_equal_steps_of_bytes_or_of_packets() {
    let trace = trace(&[-100, 300, 200, -200]);
    assert_eq!(curve(&trace.packets, Cumul { points: 4, by_packet: true }), [-100.0, 200.0, 400.0, 200.0]);
    assert_eq!(
        values(&table(&[trace], None, Features::Cumul), ""),
        [2., 2., 500., 300., 0., 200., 400., 200.]
    );
}

#[test]
fn catalogue_gives_the_values_worked_out_by_hand() {
    let table = table(&[trace(&[10, 10, -10, -10, 10])], None, Features::Catalogue);
    for (category, expected) in [
        ("burst.initial_30_all.", &[20.0, -20.0, 10.0, 0.0][..]),
        ("burst.html_size.", &[20.0]),
        ("burst.packets_count_in.", &[1.0, 1.0, 0.0]),
        ("packet.count_out.", &[2.0, 0.4]),
        ("packet.initial_30_out.", &[0.0, 0.0, -10.0, -10.0, 0.0]),
        ("packet.position_in.", &[0.0, 1.0, 4.0]),
        ("packet.preposition_in.", &[0.0, 0.0, 2.0]),
        ("packet.ordering_out.", &[2.5, 0.5]),
        ("packet.cumulative_signed_size.", &[10.0, 20.0, 10.0, 0.0, 10.0]),
        ("tcp.packets_all.", &[2.0, 3.0, 2.5, 0.5, 2.25, 2.5, 2.75]),
        ("tcp.most_open.", &[2.0]),
        ("port.bytes_in.", &[0.0, 20.0, 10.0]),
        ("ip.addresses_and_prefixes.", &[2.0, 1.0]),
        ("ip.bytes_from_prefix.198.51.100.0/24", &[30.0]),
    ] {
        assert_eq!(values(&table, category)[..expected.len()], *expected, "{category}");
    }
}

#[test]
fn kfp_has_137_values() {
    assert_eq!(table(&[trace(&[1])], None, Features::Kfp).columns.len(), 137);
}

#[test]
fn hosts_have_columns_only_if_two_training_traces_know_them() {
    let table = table(&[trace(&[1]), trace(&[1, 1]), trace(&[1, 1])], None, Features::T);
    let hosts = |rows: &[usize]| {
        let known = table.known_columns(rows).into_iter().map(|column| &*table.columns[column].index);
        known.filter(|name| name.starts_with('h')).collect::<Vec<_>>()
    };
    assert_eq!((hosts(&[0, 1]), hosts(&[1, 2])), (vec!["h1"], vec!["h1", "h2"]));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(6))]

    #[test]
    fn only_what_a_scenario_shows_changes_its_features(rest in prop::collection::vec(prop_oneof![-3000..-1, 1..3000], 0..40)) {
        use Scenario::*;
        let plain = trace(&[&[-5, 7, 9, -3], &rest[..]].concat());
        let changed = |change: fn(&mut Trace)| {
            let mut trace = plain.clone();
            change(&mut trace);
            trace
        };
        let changes: [(Trace, &[Scenario]); 6] = [
            (changed(|t| t.servers[0].address = [203, 0, 113, 1].into()), &[AnonymisedIp, Vpn, Tor, TorFixedTime]),
            (changed(|t| t.servers.iter_mut().for_each(|s| s.port = 80)), &[Vpn, Tor, TorFixedTime]),
            (changed(|t| t.packets.iter_mut().for_each(|p| p.connection = 0)), &[Vpn, Tor, TorFixedTime]),
            (changed(|t| t.packets.iter_mut().for_each(|p| p.time *= 3.0)), &[TorFixedTime]),
            (changed(|t| t.packets[0].size += 1), &[PadToMtu, Tor, TorFixedTime, IncomingOnly]),
            (changed(|t| t.packets[1].size += 1), &[PadToMtu, Tor, TorFixedTime, OutgoingOnly]),
        ];
        for (at, (other, blind)) in changes.into_iter().enumerate() {
            for &scenario in Scenario::value_variants() {
                for features in [Features::Catalogue, Features::Profile] {
                    let table = table(&[plain.clone(), other.clone()], Some(scenario), features);
                    prop_assert_eq!(table.row(0) == table.row(1), blind.contains(&scenario), "{} {:?}", at, scenario);
                }
            }
        }
    }
}
