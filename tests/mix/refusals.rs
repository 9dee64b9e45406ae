use proptest::prelude::*;
use trackhound::mix::{Method, Observation, Rules, Transmission, analyse};

use crate::{EXAMPLE, mix, stderr, stdout};

#[track_caller]
fn assert_refused(arguments: &str, input: &str, status: i32, cause: &str) {
    let message = stderr(&mix(arguments, input).code(status).stdout(""));
    assert!(message.contains(cause), "{message}");
}

#[test]
fn impossible_observation_is_an_error_that_names_the_round() {
    let refused = |observation: &str, cause| assert_refused("analyse - --length any", observation, 1, cause);
    refused(&EXAMPLE.replace("M3,1,R,\n", ""), "round 1 of mix \"M3\" takes in 2 messages but puts out 1");
    refused(&format!("{EXAMPLE}A,,M1,0\n"), "round 0 of mix \"M1\" takes in 1 message but puts out 0");
    refused(&format!("{EXAMPLE}M4,7,M5,1\nM5,1,M4,7\n"), "would have to happen before itself");
    refused(&format!("{EXAMPLE}M4,7,M4,7\n"), "round 7 of mix \"M4\" would have to happen before itself");
    refused(&EXAMPLE.replace("M2,1,S,", "M2,1,M1,"), "transmission 7 has mix \"M1\" without a round");
    let simulated = stdout(mix("simulate", "")).replace("\"threshold\":3", "\"threshold\":4");
    assert_refused("analyse -", &simulated, 1, "round 1 of mix");
}

#[test]
fn observation_that_breaks_the_rules_names_the_round_too() {
    for method in ["--exact", "--seed=1"] {
        assert_refused(
            &format!("analyse - --length 1 {method}"),
            EXAMPLE,
            1,
            "leaving round 1 of mix \"M1\" passes at least 2",
        );
        assert_refused(&format!("analyse - --length 3 {method}"), EXAMPLE, 1, "round 1 of mix \"M");
    }
}

#[test]
fn bad_file_is_an_error_that_names_the_cause() {
    for (observation, cause) in [
        ("", "neither a JSON object nor a table"),
        ("from,from_round,to,to_round\n", "no transmission"),
        ("from,from_round,to,to_round\nA,,M,first\n", "line 2: round \"first\""),
        ("from,from_round,to,to_round\nA,,Q,\n", "line 2: neither end has a round"),
        (EXAMPLE, "do not say how long routes are"),
        (r#"{"version": 2, "edges": []}"#, "needs a newer trackhound"),
        (r#"{"rules": {"lenght": 3}, "transmissions": []}"#, "unknown field `lenght`"),
        (
            r#"{"rules": {"length": 1, "profiles": {"A": {"Q": 0.7}}}, "transmissions": [{"from": "A", "to": "M", "to_round": 1}]}"#,
            "adds up to 0.700",
        ),
    ] {
        assert_refused("analyse -", observation, 1, cause);
    }
    assert_refused("analyse - --exact", &stdout(mix("simulate", "")), 1, "leave out --exact");
}

#[test]
fn contradictory_options_are_wrong_usage() {
    for (arguments, cause) in [
        ("simulate --mixes 2 --length 3", "does not fit"),
        ("simulate --length 0-2", "within 1 to"),
        ("simulate --bridging 9", "cannot know 9 of 3"),
        ("calibrate --non-compliant 10", "from 0 to 1"),
        ("calibrate --threshold 0", "--threshold"),
    ] {
        assert_refused(arguments, "", 2, cause);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_transmissions_are_refused_or_give_each_message_one_fate(
        ends in prop::collection::vec((0..7usize, 0..7usize), 1..7),
        length in "any|1|2|1-2",
    ) {
        let node = |index: usize| [("A", None), ("A", None), ("B", None), ("M", Some(1)), ("M", Some(1)), ("M", Some(2)), ("N", Some(1))][index];
        let transmission = |&(from, to): &(usize, usize)| {
            let ((from, from_round), (to, to_round)) = (node(from), node(to));
            Transmission { from: Some(from.into()), from_round, to: to.into(), to_round, kept: false }
        };
        let rules = Rules { length: length.parse().ok(), ..Rules::default() };
        let observation = Observation { rules, transmissions: ends.iter().map(transmission).collect() };
        if let Ok(analysis) = analyse(observation, &Method::Exact, &|_| ()) {
            let fates: f64 = analysis.links(trackhound::mix::LinkKind::Outputs).map(|link| link.probability).sum();
            prop_assert!((fates - analysis.sent.len() as f64).abs() < 1e-9);
        }
    }
}
