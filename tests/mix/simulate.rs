use std::collections::BTreeSet;

use trackhound::mix::{Rules, Scenario};

use crate::{mix_in, stdout};

#[test]
fn csv_with_its_rules_is_analysed_as_the_json_is() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str| stdout(mix_in(folder.path(), arguments, ""));
    for name in ["a.json", "b.csv"] {
        run(&format!("simulate --mixes 4 --bridging 3-4 --profiles 5 --pool 1 --messages 20 --out {name}"));
    }
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!((read("a.truth.csv").lines().count(), read("a.truth.csv")), (21, read("b.truth.csv")));
    assert_eq!(run("analyse a.json --samples 200"), run("analyse b.csv --rules b.rules.json --samples 200"));
}

#[test]
fn compliant_routes_follow_every_rule_and_the_others_need_not() {
    let rules = Rules { mixes: Some(6), length: "2-3".parse().ok(), non_compliant: 0.2, ..Rules::default() };
    let scenario = Scenario {
        rules,
        messages: 1000,
        known_mixes: "3-4".parse().ok(),
        contacts: Some(2),
        ..Scenario::default()
    };
    let simulation = scenario.simulate(1).unwrap();
    let rules = &simulation.observation.rules;
    for journey in &simulation.truth {
        let used: BTreeSet<_> = journey.route.iter().cloned().collect();
        let is_lawful = used.len() == journey.route.len() && (2..=3).contains(&used.len());
        assert!(!journey.compliant || is_lawful && used.is_subset(&rules.bridging[&journey.sender]));
        assert!(rules.profiles[&journey.sender].contains_key(&journey.receiver));
    }
    assert!((160..240).contains(&simulation.truth.iter().filter(|journey| !journey.compliant).count()));
    assert!(simulation.truth.iter().any(|journey| journey.route.len() > 20));
    let inside = |scenario: &Scenario| {
        scenario.simulate(1).unwrap().truth.iter().any(|journey| journey.output.is_none())
    };
    assert!(inside(&scenario) && !inside(&Scenario { drain: true, ..scenario }));
}

#[test]
fn order_of_a_rounds_outputs_gives_nothing_away() {
    let rules = Rules { mixes: Some(1), threshold: Some(2), ..Rules::default() };
    let truth = Scenario { rules, messages: 2000, ..Scenario::default() }.simulate(1).unwrap().truth;
    let in_place = (1..).zip(&truth).filter(|(message, journey)| journey.output == Some(*message)).count();
    assert!((900..1100).contains(&in_place), "{in_place}");
}
