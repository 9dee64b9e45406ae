use serde_json::Value;

use crate::{EXAMPLE, json, list, mix, number, stderr, stdout};

/// One figure of the links from A, B and C to a receiver.
fn senders_of(result: &Value, receiver: &str, figure: &str) -> [f64; 3] {
    let link = |sender| {
        list(result, "links").iter().find(|link| link["sender"] == sender && link["receiver"] == receiver)
    };
    ["A", "B", "C"].map(|sender| link(sender).map_or(0.0, |link| number(link, figure)))
}

#[track_caller]
fn assert_near(found: [f64; 3], twelfths: [f64; 3], tolerance: f64) {
    assert!(
        found.iter().zip(twelfths).all(|(found, wanted)| (found - wanted / 12.0).abs() < tolerance),
        "{found:?}"
    );
}

#[test]
fn worked_example_gives_its_three_tables() {
    for (length, q_and_r, s) in [
        ("any", [4.5, 4.5, 3.0], [3.0, 3.0, 6.0]),
        ("2", [3.0, 3.0, 6.0], [6.0, 6.0, 0.0]),
        ("1-3", [5.0, 5.0, 2.0], [2.0, 2.0, 8.0]),
    ] {
        for (method, tolerance) in [("--exact", 1e-14), ("--seed=1", 0.015), ("--links=messages", 0.015)] {
            let result = json(mix(&format!("analyse - --length {length} {method} --format json"), EXAMPLE));
            for (receiver, wanted) in [("Q", q_and_r), ("R", q_and_r), ("S", s)] {
                assert_near(senders_of(&result, receiver, "probability"), wanted, tolerance);
            }
            assert_near(senders_of(&result, "S", "blind"), [3.0, 3.0, 6.0], 1e-14);
        }
    }
}

#[test]
fn anonymity_stands_beside_the_blind_figure() {
    for method in ["--exact", "--seed=1"] {
        let result = json(mix(&format!("analyse - --length 2 {method} --format json"), EXAMPLE));
        for message in [&result["delivered"][0], &result["sent"][2]] {
            let (informed, blind) = (&message["anonymity"], &message["blind"]);
            assert!((number(informed, "entropy") - 1.0).abs() < 0.001, "{message}");
            assert_eq!(
                (number(informed, "set"), number(blind, "set"), number(blind, "entropy")),
                (2.0, 3.0, 1.5)
            );
        }
    }
}

#[test]
fn sender_who_fills_a_round_surely_wrote_to_all_its_receivers() {
    let observation = "from,from_round,to,to_round\nA,,M,1\nA,,M,1\nM,1,Q,\nM,1,R,\n";
    let result = json(mix("analyse - --length 1 --format json", observation));
    assert_eq!(senders_of(&result, "Q", "probability")[0], 1.0);
    assert_eq!(senders_of(&result, "Q", "blind")[0], 1.0);
}

#[test]
fn sender_without_a_profile_writes_to_any_receiver_alike() {
    // One of A and B reached Q. A writes to Q with chance 1/2, and B with 1/4.
    let observation = r#"{"rules": {"length": "1-2", "receivers": 4, "profiles": {"A": {"Q": 0.5, "R": 0.5}}},
        "transmissions": [{"from": "A", "to": "M", "to_round": 1}, {"from": "B", "to": "M", "to_round": 1},
        {"from": "M", "from_round": 1, "to": "Q"}, {"from": "M", "from_round": 1, "to": "N", "to_round": 1}]}"#;
    let result = json(mix("analyse - --exact --format json", observation));
    assert_near(senders_of(&result, "Q", "probability"), [8.0, 4.0, 0.0], 1e-14);
}

#[test]
fn spreadsheet_export_gives_the_same_result() {
    let saved = format!(
        "\u{feff}Monday's run\r\n\r\n{}",
        EXAMPLE.replace(',', ";").replace("_round", " Round").replace(";1", ";1.0")
    );
    let wide: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let command = "analyse - --length 1-3 --exact --format csv";
    assert_eq!(stdout(mix(command, wide)), stdout(mix(command, EXAMPLE)));
}

#[test]
fn hostile_names_stay_text() {
    let observation = EXAMPLE.replace('A', "=1+1<img src=x>\x1b[2J");
    for (format, danger) in [("table", "\x1b"), ("csv", "\n="), ("html", "<img")] {
        let output = stdout(mix(&format!("analyse - --length 2 --exact --format {format}"), &*observation));
        assert!(output.contains("=1+1") && !output.contains(danger), "{format}");
    }
}

#[test]
fn thousand_messages_converge_and_the_seed_fixes_the_result() {
    let observation =
        stdout(mix("simulate --mixes 10 --threshold 20 --messages 1000 --non-compliant 0.1", ""));
    let run = |threads| {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("trackhound");
        command
            .args("mix analyse - --samples 1000 --format json".split(' '))
            .env("RAYON_NUM_THREADS", threads);
        json(command.write_stdin(&*observation).assert())
    };
    let result = run("1");
    assert_eq!((&result["converged"], list(&result, "sent").len()), (&Value::Bool(true), 1000));
    assert!(result == run("3"));
}

#[test]
fn routes_of_one_fixed_length_converge() {
    // Single swaps never turn a first hop into a second, so without detours these chains would disagree.
    let observation = stdout(mix("simulate --mixes 8 --threshold 8 --messages 200 --length 3", ""));
    let result = json(mix("analyse - --samples 1000 --max-steps 50000000 --format json", observation));
    assert_eq!(result["converged"], true);
}

#[test]
fn chains_that_disagree_say_so() {
    let observation =
        stdout(mix("simulate --mixes 10 --threshold 20 --messages 400 --profiles 3 --length 3", ""));
    let run = mix("analyse - --samples 100 --max-steps 1", observation);
    assert!(stderr(&run).contains("warning: The 4 chains DO NOT AGREE"));
    assert!(stdout(run).contains("DO NOT AGREE"));
}
