//! An audit in a site's CI.

use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, Redirect};
use serde_json::{Value, json};

use crate::run::{audit, file, item, json, script, site, tracker};
use crate::support::{Pages, Web, trackhound};

#[test]
fn new_tracker_has_its_own_exit_status_and_a_new_version_is_not_new() {
    let version = |name: &str, more: &str| {
        let url = format!("https://old.test/{name}.js");
        site(&(script(&url) + more), Pages::new().file(&url, tracker("old.test")))
    };
    let mut earlier = json(&version("t-1.2.3", ""), &[]);
    let (_folder, baseline) = file(earlier.to_string());
    earlier["scripts"][0]["category"] = "session-replay".into();
    let (_folder, recategorised) = file(earlier.to_string());
    assert_eq!(json(&version("t-1.2.3", ""), &["--baseline", &recategorised])["changes"], json!([]));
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

/// The hosts that an audit of `body` could not reach. It must not pass.
fn unreachable(body: &str, pages: Pages) -> String {
    let run = audit(&site(body, pages), &["--format", "json"]);
    let audit: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.status, &audit["verdict"]), (1, &json!("inconclusive")), "{audit:#}");
    let parties = audit["third_parties"].as_array().unwrap().iter();
    let mut hosts: Vec<_> = parties.flat_map(|party| party["unreachable"].as_array().unwrap()).collect();
    hosts.sort_by_key(|host| host.as_str());
    hosts.iter().map(|host| host.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn block_page(host: &str) -> String {
    format!(
        "<!doctype html><title>Blocked</title><h1>{host} is blocked</h1><p>Ask the administrator of your network why."
    )
}

#[test]
fn page_with_status_200_in_place_of_a_file_is_a_gap_and_a_mislabelled_script_is_not() {
    let files = ["a.test/t.js", "bb.test/s.css", "ccc.test/p.gif", "dddd.test/m.js", "filter.test/page"];
    let pages = files
        .iter()
        .fold(Pages::new(), |pages, file| pages.page(&format!("https://{file}"), block_page(file)));
    let pages = pages
        .page("https://a.test/frame", block_page("the frame's host"))
        .route("https://moved.test/t.js", || async { Redirect::temporary("https://filter.test/page") })
        .route("https://php.test/menu", || async {
            Html("document.title = 'A script that is served as HTML'")
        })
        .file("https://cdn.test/lib.js", "document.title = 'Shop'")
        .page("https://cdn.test/gone.js", block_page("Nothing, but a file is missing,"));
    let scripts = ["a.test/t.js", "moved.test/t.js", "php.test/menu", "cdn.test/lib.js", "cdn.test/gone.js"];
    let body = scripts.map(|file| script(&format!("https://{file}"))).concat()
        + "<link rel=stylesheet href=https://bb.test/s.css><img src=https://ccc.test/p.gif>
        <script type=module src=https://dddd.test/m.js></script><iframe src=https://a.test/frame></iframe>";
    assert_eq!(unreachable(&body, pages), "a.test bb.test ccc.test dddd.test filter.test moved.test");
}

#[test]
fn same_answer_from_unrelated_hosts_is_a_gap_and_the_same_library_is_not() {
    let (mut body, mut pages) = (String::new(), Pages::new());
    for number in 1..=3 {
        let [frame, stub, library] =
            ["frame", "stub", "library"].map(|name| format!("https://{name}{number}.test/f.js"));
        body += &format!("<iframe src={frame}></iframe>{}{}", script(&stub), script(&library));
        pages = pages.page(&frame, block_page("This host")).file(&stub, "/* blocked */");
        pages = pages.file(&library, "document.querySelector('h1').textContent = 'Hello'");
    }
    body += "<iframe src=https://hop1.test/></iframe>";
    let pages = pages
        .route("https://hop1.test/", || async { Redirect::temporary("https://hop2.test/") })
        .route("https://hop2.test/", || async { Redirect::temporary("https://widget.test/") })
        .page("https://widget.test/", "<p>A widget at the end of two redirects");
    assert_eq!(
        unreachable(&body, pages),
        "frame1.test frame2.test frame3.test stub1.test stub2.test stub3.test"
    );
}

#[test]
fn check_whose_load_failed_is_not_said_to_have_found_nothing() {
    let page = |headers: HeaderMap| async move {
        let status = if headers.contains_key("sec-gpc") { StatusCode::BAD_REQUEST } else { StatusCode::OK };
        (status, Html("<title>Shop</title><h1>Welcome</h1>"))
    };
    let run = audit(&Web::serve(Pages::new().route("https://site.test/", page)), &[]);
    assert_eq!(run.status, 1);
    assert!(run.stdout.contains("Tracking despite GPC (its load failed)"), "{}", run.stdout);
}
