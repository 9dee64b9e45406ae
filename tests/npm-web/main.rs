//! `generate` on the test web of real npm packages, which `make test` installs beside this file.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use assert_cmd::Command;
use serde_json::{Value, json};

use support::{Seen, Web};

/// Holds the web and the run's output, which stay to be looked at until the next run.
const SCRATCH: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/npm-web");

struct Run {
    seen: Vec<Seen>,
    truth: Value,
    score: Value,
}

static RUN: LazyLock<Run> = LazyLock::new(|| {
    if Path::new(SCRATCH).exists() {
        fs::remove_dir_all(SCRATCH).unwrap();
    }
    let (built, out) = (format!("{SCRATCH}/web"), format!("{SCRATCH}/out"));
    node(&["build.mjs", &built]);
    let web = Web::serve(support::folder(built.as_ref()).unwrap());
    web.trackhound(["generate", &format!("{built}/sites.txt"), "--out", &out]).assert().success();
    let (list, scripts) = (format!("{out}/blocklist.txt"), format!("{out}/scripts.csv"));
    Run {
        seen: web.seen(),
        truth: serde_json::from_slice(&fs::read(format!("{built}/truth.json")).unwrap()).unwrap(),
        score: serde_json::from_slice(&node(&["score.mjs", &list, &scripts, "--web", &built])).unwrap(),
    }
});

fn node(args: &[&str]) -> Vec<u8> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/npm-web");
    assert!(here.join("node_modules").is_dir(), "run `npm ci` in tests/npm-web, or `make test`");
    Command::new("node").args(args).current_dir(here).assert().success().get_output().stdout.clone()
}

fn each<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value[key].as_array().unwrap().iter()
}

#[test]
fn every_package_talks_to_its_service_during_the_crawl() {
    let arrived = |request: &Value| {
        let url = request["url"].as_str().unwrap().replace("wss://", "https://");
        RUN.seen.iter().any(|seen| seen.method != "OPTIONS" && seen.url.starts_with(&url))
    };
    let silent: Vec<_> = each(&RUN.truth, "packages")
        .filter(|package| package["host"].is_string())
        .filter(|package| !each(package, "uses").flat_map(|site| each(site, "requests")).any(arrived))
        .map(|package| &package["name"])
        .collect();
    assert!(silent.is_empty(), "silent: {silent:?}");
}

#[test]
fn list_stops_nine_trackers_in_ten() {
    assert!(RUN.score["trackers_stopped_percent"].as_f64().unwrap() >= 90.0, "{:#}", RUN.score);
}

#[test]
fn list_blocks_no_harmless_package() {
    assert_eq!(RUN.score["harmless_blocked"], json!([]));
}

#[test]
fn ninety_eight_scripts_in_a_hundred_are_judged_right() {
    assert!(RUN.score["scripts_right_percent"].as_f64().unwrap() >= 98.0, "{:#}", RUN.score);
}
