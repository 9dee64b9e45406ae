//! Ranking features, on pages that differ in one known way.

use tempfile::TempDir;

use crate::made::{Talk, write};
use crate::{json, numbers, text, traffic};

/// Three pages that differ only in the size of their second request.
fn sized_requests() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (page, load) in (0..3).flat_map(|page| (0..6).map(move |load| (page, load))) {
        let talk = Talk::default().send(true, &[0; 80]).send(false, &vec![0; 900 + load]);
        let talk = talk.send(true, &vec![0; 200 + 100 * page]).send(false, &[0; 700]);
        write(folder.path().join(format!("page{page}/{load}.pcap")), talk.raw());
    }
    folder
}

#[test]
fn only_observers_who_see_outgoing_sizes_tell_such_pages_apart() {
    let result = json(&sized_requests(), "select . --folds 3 --trees 20");
    let scenarios = &result["scenarios"];
    let found: Vec<_> = numbers(scenarios, "accuracy").into_iter().map(|accuracy| accuracy > 0.9).collect();
    assert_eq!(found, [true, true, true, false, false, false, false, true]);

    let httpx = &scenarios[0];
    let [varying, important, selected] = ["varying", "important", "selected"].map(|key| httpx[key].as_f64());
    assert!(varying > important && important > selected, "{httpx}");
    assert!((numbers(&httpx["categories"], "importance").iter().sum::<f64>() - 1.0).abs() < 1e-6);
    let accuracy = |name: &str| {
        let others = httpx["others"].as_array().unwrap();
        others.iter().find(|other| other["features"] == name).unwrap()["accuracy"].as_f64().unwrap()
    };
    assert_eq!(["l", "flsvm", "t"].map(accuracy), [1.0, 1.0 / 3.0, 1.0 / 3.0]);
}

#[test]
fn selection_made_elsewhere_is_used_and_one_that_saw_the_test_traces_is_labelled() {
    let folder = sized_requests();
    let select = "select . --folds 3 --trees 20 --scenario vpn --no-comparison";
    assert_eq!(json(&folder, &format!("{select} --select-in tor"))["accuracy"], 1.0 / 3.0);
    let elsewhere = json(&folder, &format!("{select} --select-on page0 page1"));
    assert!(elsewhere["accuracy"].as_f64() > Some(0.9) && elsewhere["leaks"] == false);
    assert!(text(traffic(&folder, &format!("{select} --fast"))).contains("LEAKS"));
}
