//! `model label`, `train`, `evaluate`, `features` and `show`.

use std::fs;

use serde_json::Value;

use crate::recorded::{cell, classified, record, run, tracked_sites};
use crate::run::{Folder, stderr, stdout};

const SHIPPED: &str = include_str!("../../labels/model.json");

fn path(folder: &Folder, name: &str) -> String {
    format!("{}/{name}", folder.path())
}

fn label(out: &Folder) -> String {
    fs::write(
        path(out, "list.txt"),
        "[Adblock Plus 2.0]\n||meter.test^\n||track0.test^\n||track1.test^\n||track2.test^\n",
    )
    .unwrap();
    run(&["model", "label", out.path(), "--lists", &path(out, "list.txt")]).success();
    path(out, "labels.csv")
}

/// Twelve tracked sites, and thirty more that each have scripts of six further domains.
fn labelled(name: &str) -> (Folder, String) {
    let more = (0..30).map(|site| {
        let scripts = (0..3).flat_map(|n| {
            [format!("https://track{n}.test/{site}.js?a=1&b=2"), format!("https://fine{n}.test/{site}.js")]
        });
        let scripts: Vec<_> = scripts.collect();
        record(&format!("more{site}.test"), &scripts.iter().map(String::as_str).collect::<Vec<_>>())
    });
    let out = classified(name, tracked_sites().chain(more));
    let labels = label(&out);
    (out, labels)
}

fn review(labels: &str, address: &str, verdict: &str) {
    let reviewed = |line: &str| {
        if line.starts_with(address) {
            line.replacen(",,,", &format!(",{verdict},,"), 1)
        } else {
            line.to_owned()
        }
    };
    fs::write(
        labels,
        fs::read_to_string(labels).unwrap().lines().map(|line| reviewed(line) + "\n").collect::<String>(),
    )
    .unwrap();
}

#[test]
fn labels_yield_the_shipped_model() {
    let out = Folder::new("shipped");
    run(&["model", "train", "--out", &path(&out, "model.json")]).success();
    assert!(out.read("model.json") == SHIPPED, "run `trackhound model train --out labels/model.json`");
}

#[test]
fn labels_are_seeded_from_the_list_and_all_zero_scripts_are_marked() {
    let (out, _) = labelled("seeded");
    let seed =
        |address| ["label", "source"].map(|column| cell(&out, "labels.csv", ("address", address), column));
    assert_eq!(seed("cdn.meter.test/m.js"), ["tracker", "list.txt"]);
    assert_eq!(seed("libs.test/slider.js"), ["harmless", "unlisted; all-zero"]);
}

#[test]
fn review_wins_over_the_seed_survives_relabelling_and_reaches_the_verdict() {
    let (out, labels) = labelled("reviewed");
    review(&labels, "cdn.meter.test/m.js", "Harmless");
    label(&out);
    assert_eq!(cell(&out, "labels.csv", ("address", "cdn.meter.test/m.js"), "reviewed"), "harmless");

    let verdict = || cell(&out, "scripts.csv", ("url", "https://cdn.meter.test/m.js"), "tracker");
    assert_eq!(verdict(), "true");
    let model = path(&out, "model.json");
    run(&["model", "train", "--only", &labels, "--out", &model]).success();
    run(&["classify", out.path(), "--model", &model]).success();
    assert_eq!(verdict(), "false");
    fs::remove_file(model).unwrap();
    assert!(!stdout(&run(&["export", out.path()]).success()).contains("||cdn.meter.test"));
}

#[test]
fn labels_saved_by_a_spreadsheet_give_the_same_model() {
    let (out, labels) = labelled("spreadsheet");
    let text = out.read("labels.csv");
    let (header, rows) = text.split_once('\n').unwrap();
    let saved = format!(
        "My labels\n\n{}\n{}",
        header.to_uppercase(),
        rows.lines().rev().collect::<Vec<_>>().join("\r\n")
    )
    .replace(',', "\t");
    fs::write(
        path(&out, "saved.txt"),
        "\u{feff}".encode_utf16().chain(saved.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
    .unwrap();
    run(&["model", "train", "--only", &labels, "--out", &path(&out, "a.json")]).success();
    run(&["model", "train", "--only", &path(&out, "saved.txt"), "--out", &path(&out, "b.json")]).success();
    assert!(out.read("a.json") == out.read("b.json"));
}

#[test]
fn damaged_or_newer_labels_are_refused_with_the_line_and_cause() {
    let (out, labels) = labelled("bad-labels");
    let text = out.read("labels.csv");
    for (from, to, cause) in [
        ("/ end,1", "/ end,2", "newer trackhound"),
        (" / end,1", ",1", "cut off"),
        (",tracker,", ",traker,", "is no label"),
    ] {
        fs::write(&labels, text.replacen(from, to, 1)).unwrap();
        let error = stderr(&run(&["model", "train", &labels, "--out", &path(&out, "m.json")]).code(1));
        assert!(error.contains("line 2") && error.contains(cause), "{error}");
    }
}

#[test]
fn damaged_or_newer_model_is_refused_with_the_cause() {
    let out = classified("bad-model", tracked_sites());
    let newer = SHIPPED.replacen("\"format\":1", "\"format\":2", 1);
    for (text, cause) in [(&SHIPPED[..5000], "damaged"), (&newer, "newer trackhound"), ("{}", "no model")] {
        fs::write(path(&out, "m.json"), text).unwrap();
        let error = stderr(&run(&["classify", out.path(), "--model", &path(&out, "m.json")]).code(1));
        assert!(error.contains(cause), "{error}");
    }
    run(&["export", out.path()]).success();
}

#[test]
fn evaluation_compares_eight_classifiers_in_three_trials() {
    let (out, labels) = labelled("evaluated");
    let evaluated = run(&[
        "model",
        "evaluate",
        "--only",
        &labels,
        "--folds",
        "4",
        "--format",
        "json",
        "--plot",
        &path(&out, "pr.svg"),
    ])
    .success();
    let trials: Vec<Value> = serde_json::from_str(&stdout(&evaluated)).unwrap();
    assert_eq!(
        trials.iter().map(|trial| trial["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["training set", "4 folds by domain", "test set"]
    );
    let results = trials[1]["results"].as_array().unwrap();
    let f1 = |vector: &str| {
        results
            .iter()
            .filter(|result| result["vector"] == vector)
            .map(|result| result["f1"].as_f64().unwrap())
            .collect::<Vec<_>>()
    };
    // These trackers differ from the rest in their queries, and hardly any calls an API.
    assert!(f1("full").len() == 8 && f1("full").iter().all(|&f1| f1 > 0.9), "{:?}", f1("full"));
    assert!(f1("apis").len() == 7 && f1("apis").iter().all(|&f1| f1 < 0.1));
    assert!(out.read("pr.svg").contains("random forest"));
}

#[test]
fn features_put_first_the_bit_that_tells_the_labels_apart() {
    let (_out, labels) = labelled("features");
    let ranked: Value = serde_json::from_str(&stdout(
        &run(&["model", "features", "--only", &labels, "--format", "json"]).success(),
    ))
    .unwrap();
    assert_eq!(ranked[0]["name"], "2-parameters");
    assert!(ranked[0]["spearman"].as_f64().unwrap() > 0.95);
}

#[test]
fn tree_is_printed_and_drawn_node_for_node() {
    let out = Folder::new("shown");
    let text = stdout(
        &run(&["model", "show", "--method", "published", "--plot", &path(&out, "tree.svg")]).success(),
    );
    assert!(text.contains("yes: tracker") && text.contains("Document.cookie"));
    assert_eq!(out.read("tree.svg").matches("<circle").count(), text.lines().count());
}
