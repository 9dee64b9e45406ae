//! An audit in a site's CI.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::run::{audit, file, item, json, script, site, tracker};
use crate::support::{Pages, trackhound};

#[test]
fn new_tracker_has_its_own_exit_status_and_a_new_version_is_not_new() {
    let version = |name: &str, more: &str| {
        let url = format!("https://old.test/{name}.js");
        site(&(script(&url) + more), Pages::new().file(&url, tracker("old.test")))
    };
    let (_folder, baseline) = file(json(&version("t-1.2.3", ""), &[]).to_string());
    let options = ["--baseline", &baseline, "--fail-on", "new-tracker"];
    assert_eq!(json(&version("t-1.3.0", ""), &options)["changes"], json!([]));
    assert_eq!(json(&version("renamed", ""), &options)["changes"], json!([]));

    let run = audit(
        &version("t-1.3.0", &script("https://stats.test/t.js")),
        &[&options[..], &["-f", "json"]].concat(),
    );
    assert_eq!(run.status, 3, "{}", run.stderr);
    let changed: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(
        item(&changed["changes"], "name", "stats.test"),
        &json!({ "added": true, "subject": "tracker", "name": "stats.test" })
    );
    trackhound().args(["audit", "site.test", "--fail-on", "new-tracker"]).assert().code(2);
}

#[test]
fn site_that_did_not_load_or_was_filtered_never_passes() {
    let web = site(&script("https://cut-off.invalid/t.js"), Pages::new());
    let run = audit(&web, &["--fail-on", "tracker"]);
    assert_eq!(run.status, 1);
    assert!(
        run.stdout.contains("cannot be ruled out") && run.stderr.contains("cut-off.invalid"),
        "{}",
        run.stdout
    );
    assert_eq!(
        json(&web, &["--fail-on", "tracker", "--allow-unreachable", "cut-off.invalid"])["verdict"],
        "clean"
    );
    web.trackhound(["audit", "gone.invalid", "--fail-on", "tracker"]).assert().code(1).stdout("");
}

#[test]
fn check_that_could_not_be_made_does_not_pass() {
    let web = site(&script("https://stats.test/t.js"), Pages::new());
    for (options, why) in [
        (&["--fail-on", "tracking-after-rejection"][..], "no consent dialog was found"),
        (&["--fail-on", "form-leak", "--no-typing"], "nothing was typed"),
    ] {
        let run = audit(&web, options);
        assert!(run.status == 1 && run.stderr.contains(why), "{}", run.stderr);
    }
    json(&site("", Pages::new()), &["--fail-on", "tracking-after-rejection,form-leak"]);
}

#[test]
fn block_page_in_place_of_a_script_is_a_gap_and_a_missing_file_is_not() {
    let pages = Pages::new()
        .route("https://filtered.test/t.js", || async { StatusCode::FORBIDDEN })
        .route("https://moved.test/t.js", || async { StatusCode::NOT_FOUND });
    let run = audit(
        &site(&["https://filtered.test/t.js", "https://moved.test/t.js"].map(script).concat(), pages),
        &[],
    );
    assert_eq!(run.status, 1);
    assert!(run.stderr.contains("filtered.test") && !run.stderr.contains("moved.test"), "{}", run.stderr);
}
