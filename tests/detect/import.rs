//! `import`, and what follows from it.

use std::fs;

use serde_json::json;

use crate::recorded::{cell, classified, files, record, run, tracked, tracked_sites};
use crate::run::{Folder, stderr, stdout};

#[test]
fn imported_crawl_yields_a_list_with_the_tracker_and_without_the_library() {
    let out = classified("imported", tracked_sites());
    assert!(out.blocks("cdn.meter.test/m.js"));
    assert!(out.blocks("in.meter.test/p.gif?id=1"));
    assert!(!out.blocks("libs.test/slider.js"));
}

#[test]
fn foreign_and_cut_off_files_are_named_and_skipped() {
    let (input, out) =
        (files("foreign", [tracked("a.test"), json!({ "log": { "entries": [] } })]), Folder::new("foreign"));
    fs::write(input.0.join("cut.json"), &tracked("b.test").to_string()[..200]).unwrap();
    fs::write(input.0.join("photo.png"), [0x89, b'P', b'N', b'G', 0, 0xff]).unwrap();
    let imported = run(&["import", input.path(), "--out", out.path()]).success();
    assert!(["1.json", "cut.json", "photo.png"].iter().all(|name| stderr(&imported).contains(name)));
    assert_eq!(out.rows("sites.csv").len(), 1);
}

#[test]
fn nothing_usable_is_a_failure_that_leaves_no_crawl() {
    let (input, out) = (files("unusable", [json!([1])]), Folder::new("unusable"));
    run(&["import", input.path(), "--out", out.path()]).code(1);
    assert!(!out.0.join("crawl.db").exists());
}

#[test]
fn failed_pages_get_the_kind_of_their_failure() {
    let failed = |site, error| {
        let mut record = record(site, &[]);
        record["finalUrl"] = "chrome-error://chromewebdata/".into();
        record["data"]["requests"][0] =
            json!({ "url": record["initialUrl"], "type": "Document", "failureReason": error });
        record
    };
    let (mut missing, mut slow) = (record("missing.test", &[]), record("slow.test", &[]));
    missing["data"]["requests"][0]["status"] = 404.into();
    slow["timeout"] = true.into();
    let out = classified(
        "failed",
        [
            failed("dns.test", "net::ERR_NAME_NOT_RESOLVED"),
            failed("tls.test", "net::ERR_CERT_DATE_INVALID"),
            missing,
            slow,
        ],
    );
    let statuses = ["dns", "tls", "missing", "slow"]
        .map(|site| cell(&out, "sites.csv", ("site", &format!("{site}.test")), "status"));
    assert_eq!(statuses, ["dns", "tls", "http_error", "ok"]);
}

#[test]
fn folder_takes_the_same_files_again_and_refuses_others() {
    let (first, other) = (files("first", [tracked("a.test")]), files("other", [tracked("b.test")]));
    let out = Folder::new("claimed");
    run(&["import", first.path(), "--out", out.path()]).success();
    run(&["import", first.path(), "--out", out.path()]).success();
    assert!(
        stderr(&run(&["import", other.path(), "--out", out.path()]).code(1)).contains("holds another crawl")
    );
    assert_eq!(out.rows("sites.csv").iter().map(|row| &row["site"]).collect::<Vec<_>>(), ["a.test"]);
}

#[test]
fn export_keeps_to_the_options_of_the_last_classify() {
    let out = classified("options", tracked_sites());
    let has_rule = || stdout(&run(&["export", out.copy("options-copy").path()]).success()).contains("||");
    run(&["classify", out.path(), "--in-degree", "12"]).success();
    assert!(!has_rule());
    run(&["classify", out.path(), "--in-degree", "11"]).success();
    assert!(has_rule());
}

#[test]
fn published_method_goes_by_api_calls_alone() {
    let silent = tracked_sites().map(|mut record| {
        record["data"]["apis"] = json!(null);
        record
    });
    let out = classified("published", silent);
    assert!(out.blocks("in.meter.test/p.gif?id=1"));
    run(&["classify", out.path(), "--method", "published"]).success();
    assert!(!out.read("blocklist.txt").contains("||"));
}
