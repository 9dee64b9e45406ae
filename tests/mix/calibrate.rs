use trackhound::mix::{LinkKind, Method, Observation, Rules, Scenario, analyse};

use crate::{json, list, mix, mix_in, number, stdout};

#[test]
fn links_come_true_as_often_as_estimated_and_beat_the_blind_estimate() {
    let small = "--exact --threshold 2 --messages 5 --non-compliant-length 1-3 --networks 1000";
    let (mut bins, mut agreeing) = (0, 0);
    for case in [
        "--mixes 3 --threshold 3 --messages 10 --networks 600 --samples 300".to_owned(),
        "--messages 30 --networks 300 --samples 300 --non-compliant 0 --pool 1 --drain".to_owned(),
        format!("{small} --non-compliant 0.3 --length 1:0.7,3:0.3"),
        format!("{small} --mixes 4 --length 1-2 --bridging 2-4 --repeats"),
        format!("{small} --profiles 2 --receivers 3"),
    ] {
        let result = json(mix(&format!("calibrate {case} --format json"), ""));
        assert!(number(&result, "brier") < number(&result, "blind_brier"), "{case}");
        let total = |part: fn(&serde_json::Value) -> f64| list(&result, "bins").iter().map(part).sum::<f64>();
        assert_eq!(
            total(|bin| number(bin, "count")),
            number(&result, "networks") - number(&result, "idle_networks")
        );
        let expected = total(|bin| number(bin, "count") * number(bin, "estimate"));
        assert!((total(|bin| number(bin, "hits")) - expected).abs() < 3.0 * expected.sqrt(), "{case}");
        for bin in list(&result, "bins") {
            bins += 1;
            agreeing +=
                usize::from((number(bin, "low")..=number(bin, "high")).contains(&number(bin, "estimate")));
        }
    }
    assert!(bins > 100 && agreeing * 10 >= bins * 9, "{agreeing} of {bins}");
}

/// The sampler and the enumerator share their weights, so only the simulator can tell a wrong one.
#[test]
fn true_rules_predict_the_truth_better_than_nearby_ones() {
    let rules = Rules {
        mixes: Some(5),
        threshold: Some(2),
        length: "1:0.5,2:0.5".parse().ok(),
        non_compliant: 0.2,
        non_compliant_length: "1-3".parse().ok(),
        ..Rules::default()
    };
    let scenario = Scenario { rules, messages: 7, known_mixes: "2-5".parse().ok(), ..Scenario::default() };
    let rivals: [fn(&mut Rules); 5] = [
        |_| (),
        |rules| rules.bridging.clear(),
        |rules| rules.non_compliant = 0.7,
        |rules| rules.non_compliant = 0.01,
        |rules| rules.length = "1:0.1,2:0.9".parse().ok(),
    ];
    let loss = |rival: fn(&mut Rules), seed| {
        let simulation = scenario.simulate(seed).unwrap();
        let mut observation: Observation = simulation.observation;
        rival(&mut observation.rules);
        let analysis = analyse(observation, &Method::Exact, &|_| ()).unwrap();
        let is_true = |link: &trackhound::mix::Link| {
            link.output.map(|output| output as usize)
                == simulation.truth[link.message.unwrap() as usize - 1].output
        };
        analysis.links(LinkKind::Outputs).filter(is_true).map(|link| -link.probability.log2()).sum::<f64>()
    };
    let losses = rivals.map(|rival| (0..600).map(|seed| loss(rival, seed)).sum::<f64>());
    assert!(losses[1..].iter().all(|&rival| losses[0] < rival), "{losses:?}");
}

#[test]
fn plot_has_a_point_for_each_bin() {
    let folder = tempfile::tempdir().unwrap();
    let table = stdout(mix_in(
        folder.path(),
        "calibrate --messages 10 --networks 100 --samples 50 --format csv --plot p.svg",
        "",
    ));
    let plot = std::fs::read_to_string(folder.path().join("p.svg")).unwrap();
    // The legend has a point, and the table a header.
    assert_eq!(plot.matches("<circle").count(), table.lines().count());
}
