//! Verdicts on a crawl of three sites in real Chromium, where direct evidence has the last word.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use axum::extract::WebSocketUpgrade;
use axum::http::StatusCode;
use axum::http::header::{LOCATION, SET_COOKIE};

use crate::run::{Folder, with_sites};
use crate::scripts::{CASES, KIT, PRELUDE};
use crate::support::{GIF, Pages, trackhound};

const ID: &str = "7c41e9b05d2f8a36";

fn with_service(pages: Pages, api: &str) -> Pages {
    let answer = |length: usize| format!("{{\"text\":\"{}\"}}", "Hello. ".repeat(length));
    let read_on = |upgrade: WebSocketUpgrade| async {
        upgrade.on_upgrade(|mut socket| async move { while socket.recv().await.is_some() {} })
    };
    pages
        .file(&format!("{api}/p.gif"), GIF)
        .file(&format!("{api}/ok"), r#"{"ok":true}"#)
        .file(&format!("{api}/none"), "[]")
        .file(&format!("{api}/hit/9d4b7e21c6a0f358/c.js"), "void 0")
        .file(&format!("{api}/short"), answer(4))
        .file(&format!("{api}/data"), answer(60))
        .file(&format!("{api}/photo.svg"), r#"<svg xmlns="http://www.w3.org/2000/svg" width="90" height="90"/>"#)
        .page(&format!("{api}/embed"), "<p>A film</p><script>navigator.sendBeacon('/e', [screen.width, screen.height, navigator.userAgent])</script>")
        .route(&format!("{api}/ws"), read_on).route(&format!("{api}/member"), || async { ([(SET_COOKIE, "m=5e0a9c3b71d8f246; Max-Age=31536000; Secure; SameSite=None")], r#"{"albums":["Spring","Summer","Autumn"]}"#) }).route(&format!("{api}/any"), || async { axum::response::Redirect::to("/photo.svg") })
}

static CRAWL: LazyLock<Folder> = LazyLock::new(|| {
    let plant = || async {
        let cookie = format!("u={ID}; Max-Age=31536000; Secure; SameSite=None");
        (
            StatusCode::FOUND,
            [(SET_COOKIE, cookie), (LOCATION, format!("https://partner.test/p.gif?their={ID}"))],
        )
    };
    let mut pages = (Pages::new().file("https://kit.test/s.js", KIT))
        .route("https://planter.test/p", plant)
        .file("https://partner.test/p.gif", GIF)
        .file("https://split.test/read.js", "window.part = [screen.width, screen.height, navigator.language]; localStorage.split = crypto.randomUUID();")
        .file("https://split.test/send.js", "navigator.sendBeacon('https://split.test/e', [localStorage.split, part]);")
        .file("https://sdk.test/s.js", "window.track = (to) => navigator.sendBeacon(to, [location.href, document.referrer]);")
        .file("https://loader.test/s.js", "document.head.append(Object.assign(document.createElement('script'), { src: 'https://sdk.test/s.js?again' }));");
    let tag = |address: &str| format!("<script src=https://{address}></script>");
    let mut body: String =
        (0..6).map(|n| format!("<p>Paragraph {n} of a story that nobody else should get.</p>")).collect();
    body.extend(
        ["kit.test/s.js", "split.test/read.js", "split.test/send.js", "sdk.test/s.js", "loader.test/s.js"]
            .map(tag),
    );
    body +=
        "<button>Buy</button><script>track('https://sink.test/e')</script><img src=https://planter.test/p>";
    body += "<script>new Image().src = 'https://framed.test/short?page=' + location.href</script>";
    for case in CASES {
        let api = format!("https://{}.test", case.name);
        pages = with_service(pages, &api)
            .file(&format!("{api}/s.js"), format!("{{ const API = '{api}'; {PRELUDE} {} }}", case.code));
        body += &tag(&format!("{}.test/s.js", case.name));
    }
    let ((web, sites), out) = (with_sites(pages, &[body.as_str(); 3]), Folder::new("evidence"));
    web.trackhound(["crawl", "-", "--out", out.path(), "--keep-scripts"])
        .write_stdin(sites)
        .assert()
        .success();
    trackhound().args(["classify", out.path()]).assert().success();
    out
});

fn script(address: &str) -> BTreeMap<String, String> {
    CRAWL.row("scripts.csv", "url", &format!("https://{address}"))
}

#[test]
fn each_way_of_sending_is_found_and_named() {
    let cases =
        CASES.iter().filter_map(|case| Some((script(&format!("{}.test/s.js", case.name)), case.evidence?)));
    let missed: Vec<_> = cases
        .filter(|(row, evidence)| row["tracker"] != "true" || !row["evidence"].contains(evidence))
        .collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn widget_that_uses_its_answer_or_sends_nothing_is_left_alone() {
    let wronged = CASES.iter().filter(|case| case.evidence.is_none()).filter(|case| {
        let needs = ["s.js", "data", "short", "ok", "photo.svg", "embed", "member", "any", "none"];
        script(&format!("{}.test/s.js", case.name))["tracker"] != "false"
            || needs.iter().any(|path| CRAWL.blocks(&format!("{}.test/{path}", case.name)))
    });
    assert_eq!(wronged.map(|case| case.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn library_is_not_blamed_for_its_callers_and_an_sdk_is_not_excused_by_the_page() {
    assert_eq!(script("kit.test/s.js")["category"], "library");
    assert_eq!(script("sdk.test/s.js")["tracker"], "true");
}

#[test]
fn script_that_works_the_pages_button_stays_and_its_reports_go() {
    assert!(
        !CRAWL.blocks("cart.test/s.js") && CRAWL.blocks("cart.test/e") && CRAWL.blocks("watcher.test/s.js")
    );
}

#[test]
fn both_halves_of_a_split_tracker_are_flagged() {
    assert_eq!(
        ["read", "send"].map(|half| script(&format!("split.test/{half}.js"))["tracker"].clone()),
        ["true"; 2]
    );
}

#[test]
fn script_that_loads_only_a_tracker_is_a_loader() {
    assert_eq!(script("loader.test/s.js")["category"], "loader");
}

#[test]
fn cookie_syncing_without_javascript_is_blocked_at_both_hops() {
    assert!(CRAWL.blocks("planter.test/p") && CRAWL.blocks("partner.test/p.gif?their=1"));
    assert!(CRAWL.read("blocklist.txt").contains("cookie syncing"));
}

#[test]
fn reasons_give_no_value_away() {
    assert!(script("pixel.test/s.js")["reason"].contains("pixel.test is sent a stored identifier"));
    assert!(!CRAWL.read("blocklist.txt").contains(ID));
}

#[test]
fn label_of_a_script_points_to_its_kept_source() {
    let out = CRAWL.copy("kept");
    let list = out.write("list.txt", "[Adblock Plus 2.0]\n||pixel.test^\n");
    trackhound().args(["model", "label", out.path(), "--lists", &list]).assert().success();
    assert_eq!(out.read(&out.row("labels.csv", "address", "kit.test/s.js")["code"]), KIT);
}
