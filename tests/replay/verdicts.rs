//! Ways in which real trackers and services behave, each in a capture of our own making.

use serde_json::Value;

use crate::captures::{GATHER, HTML, SCRIPT, entry, har, page, pairs, request, run, visits, with};
use crate::run::{Folder, stdout};

const READS: &str = "const from = document.referrer, size = `${screen.width}x${screen.height}`, \
    window_ = `${innerWidth}x${innerHeight}`;";

/// Audits a page that loads the script at each of `tags`.
fn audit(name: &str, tags: &[&str], entries: Vec<Value>) -> (Option<i32>, Value) {
    let tags: String = tags.iter().map(|script| format!("<script src=https://{script}></script>")).collect();
    let capture =
        Folder::new(name).write("a.har", har([page("https://site.test/", &tags)].into_iter().chain(entries)));
    let audited = run(&["audit", "--replay", &capture, "site.test", "--format", "json"]);
    (audited.get_output().status.code(), serde_json::from_str(&stdout(&audited)).unwrap())
}

fn script(address: &str, code: impl AsRef<str>) -> Value {
    entry(&format!("https://{address}"), SCRIPT, &format!("{{ {} }}", code.as_ref()))
}

fn trackers(audit: &Value) -> Vec<&str> {
    let scripts = audit["scripts"].as_array().unwrap().iter().filter(|script| script["tracker"] == true);
    let mut urls: Vec<_> =
        scripts.map(|script| &script["url"].as_str().unwrap()["https://".len()..]).collect();
    urls.sort_unstable();
    urls
}

#[test]
fn beacons_of_every_kind_that_the_capture_lacks_prove_tracking_and_leave_no_gap() {
    let sends = |name: &str, how: &str| {
        script(
            &format!("{name}.test/t.js"),
            format!("{GATHER} const to = 'https://in.{name}.test/hit?' + report; {how}"),
        )
    };
    let entries = vec![
        sends("beacon", "navigator.sendBeacon(to)"),
        sends("fetch", "fetch(to, { headers: { 'x-sdk': '1' } })"),
        sends("pixel", "new Image().src = to"),
        sends(
            "socket",
            "const socket = new WebSocket('wss://in.socket.test/'); socket.onopen = () => socket.send(report)",
        ),
        script(
            "widget.test/t.js",
            "fetch('https://widget.test/comments?page=' + location).then(answer => answer.json())",
        ),
    ];
    let tracking = ["beacon.test/t.js", "fetch.test/t.js", "pixel.test/t.js", "socket.test/t.js"];
    let (status, audit) = audit("lacking", &[&tracking[..], &["widget.test/t.js"]].concat(), entries);
    assert_eq!(
        (status, trackers(&audit), &audit["gaps"]),
        (Some(0), tracking.into(), &Value::Array(Vec::new()))
    );
}

#[test]
fn script_that_the_capture_lacks_keeps_an_audit_from_calling_the_site_clean() {
    let (status, audit) = audit("lacks-script", &["absent.test/t.js"], Vec::new());
    assert_eq!((status, &audit["verdict"]), (Some(0), &"inconclusive".into()));
    assert_eq!(audit["gaps"][0], "The capture lacks scripts of absent.test, so they did not run.");
    let lacking = har([page("https://site.test/", "<script src=https://absent.test/t.js></script>")]);
    let capture = Folder::new("lacks-script-gate").write("a.har", lacking);
    run(&["audit", "--replay", &capture, "site.test", "--fail-on", "tracker"]).code(1);
}

#[test]
fn sdk_answers_for_its_reports_and_not_the_tag_manager_that_starts_it() {
    let manager = "document.title; document.referrer; document.body.insertAdjacentHTML('beforeend', '<p>Sale');
        for (const name of ['one', 'two']) document.head.append(Object.assign(document.createElement('script'),
            { src: `https://${name}.test/sdk.js`, onload: () => window[name]() }))";
    let sdk = |name: &str, gather: &str, how: &str| {
        let code = format!(
            "window.{name} = () => {{ {gather} const to = 'https://in-{name}.test/?' + report; {how} }}"
        );
        script(&format!("{name}.test/sdk.js"), code)
    };
    let entries = vec![
        script("tags.test/all.js", manager),
        sdk("one", &format!("{READS} const report = location + from + size;"), "new Image().src = to"),
        sdk("two", GATHER, "fetch(to, { method: 'POST' })"),
    ];
    assert_eq!(
        trackers(&audit("manager", &["tags.test/all.js"], entries).1),
        ["one.test/sdk.js", "two.test/sdk.js"]
    );
}

#[test]
fn monitor_and_advert_frame_track_while_a_login_check_and_a_player_do_not() {
    let frame = |query: &str| {
        format!(
            "{READS} document.body.append(Object.assign(document.createElement('iframe'), {{ src: `{query}` }}))"
        )
    };
    let open = [
        ("access-control-allow-origin", "*"),
        ("access-control-expose-headers", "x-state"),
        ("x-state", "out"),
    ];
    let entries = vec![
        script(
            "monitor.test/t.js",
            format!(
                "{GATHER} {READS} new PerformanceObserver(() => {{}}).observe({{ type: 'paint' }});
                fetch('https://monitor.test/in', {{ method: 'POST', body: [report, size, window_].join() }}).then(answer => answer.text())"
            ),
        ),
        with(
            entry("https://monitor.test/in", "text/plain", &"sample=1|".repeat(90)),
            [("request/method", "POST".into()), ("response/headers", pairs(&open[..1]))],
        ),
        script("adverts.test/t.js", frame("https://adverts.test/slot?url=${location}&ref=${from}&s=${size}&w=${window_}")),
        entry("https://adverts.test/slot?url=a&ref=b&s=c&w=d", HTML, &"<p>Buy".repeat(90)),
        script("player.test/t.js", frame("https://player.test/embed?url=${location}&ref=${from}")),
        entry("https://player.test/embed?url=a&ref=b", HTML, &"<p>Play".repeat(90)),
        script("login.test/t.js", "fetch('https://login.test/state?back=' + location).then(answer => answer.headers.get('x-state'))"),
        with(entry("https://login.test/state?back=a", "text/plain", ""), [("response/headers", pairs(&open))]),
    ];
    let tags = ["monitor.test/t.js", "adverts.test/t.js", "player.test/t.js", "login.test/t.js"];
    assert_eq!(trackers(&audit("answers", &tags, entries).1), ["adverts.test/t.js", "monitor.test/t.js"]);
}

#[test]
fn cookie_that_lasted_when_it_was_recorded_still_counts_as_lasting() {
    let planted = [
        ("Date", "Sun, 12 Apr 2020 11:52:56 GMT"),
        ("Set-Cookie", "u=9f8a7c6e5d4b3a21; Expires=Mon, 12 Apr 2021 11:52:56 GMT"),
    ];
    let entries = vec![
        script("old.test/t.js", "new Image().src = 'https://old.test/p.gif'"),
        with(entry("https://old.test/p.gif", "image/gif", "GIF89a"), [("response/headers", pairs(&planted))]),
    ];
    assert_eq!(trackers(&audit("dated", &["old.test/t.js"], entries).1), ["old.test/t.js"]);
}

#[test]
fn consent_is_rejected_behind_a_button_that_says_no_adjust() {
    let banner = "document.body.insertAdjacentHTML('beforeend', `<div id=box style='position:fixed;bottom:0'>
        Wij plaatsen analytische cookies op deze website. <button onclick='box.remove()'>Accepteer alles</button>
        <button onclick='this.remove(); deny.hidden = false'>Nee, pas aan</button>
        <button id=deny hidden onclick='box.remove()'>Weigeren</button></div>`)";
    let (_, audit) = audit("adjust", &["site.test/banner.js"], vec![script("site.test/banner.js", banner)]);
    assert_eq!(audit["loads"][1]["consent"], "rejected");
}

#[test]
fn tracker_that_samples_one_visitor_in_twenty_is_caught_and_other_numbers_stay_random() {
    let sampler = |name: &str| {
        let code =
            format!("{GATHER} if (Math.random() < 0.05) new Image().src = 'https://{name}.test/?' + report");
        script(&format!("{name}.test/t.js"), code)
    };
    let counter = format!(
        "{GATHER} const draws = Array.from({{ length: 1000 }}, Math.random);
        if (draws.filter(draw => draw > 0.5).length < 400 || !`${{Math.random}}`.includes('[native code]'))
            new Image().src = 'https://fair.test/?' + report"
    );
    let entries = vec![sampler("one"), sampler("two"), script("fair.test/t.js", counter)];
    let (_, audit) = audit("sampled", &["one.test/t.js", "two.test/t.js", "fair.test/t.js"], entries);
    assert_eq!(trackers(&audit), ["one.test/t.js", "two.test/t.js"]);
}

#[test]
fn widget_that_stores_its_account_key_sends_no_identifier() {
    let widget = |name: &str, key: &str, caching: &str| {
        let settings = format!("https://{name}.test/settings?key={key}");
        let code = format!(
            "localStorage.setItem('{name}', '{key}'); fetch('{settings}').then(answer => answer.text())"
        );
        let headers = pairs(&[("cache-control", caching), ("access-control-allow-origin", "*")]);
        let answer = with(
            entry(&settings, "text/plain", &"colour=blue\n".repeat(40)),
            [("response/headers", headers)],
        );
        [script(&format!("{name}.test/t.js"), code), answer]
    };
    let entries = [
        widget("survey", "ae8b650d7864f556", "public, max-age=86400"),
        widget("inbox", "91c4f07be2a3d658", "private, max-age=86400"),
    ];
    let (_, audit) = audit("account", &["survey.test/t.js", "inbox.test/t.js"], entries.concat());
    let parties = audit["third_parties"].as_array().unwrap().iter();
    let identified = parties.filter(|party| party["requests"].to_string().contains("identifier sent"));
    assert_eq!(Vec::from_iter(identified.map(|party| &party["domain"])), ["inbox.test"]);
}

/// Lists the trackers of one page, and returns the folder.
fn generate(name: &str, entries: Vec<Value>) -> Folder {
    let (input, out) = (Folder::new(name), Folder::new(&format!("{name}-out")));
    let (capture, sites) = (input.write("a.har", har(entries)), input.write("sites.txt", "site.test"));
    run(&["generate", &sites, "--replay", &capture, "--in-degree", "0", "--out", out.0.to_str().unwrap()])
        .success();
    out
}

fn rules(out: &Folder) -> String {
    let list = std::fs::read_to_string(out.0.join("blocklist.txt")).unwrap();
    Vec::from_iter(list.lines().filter(|line| line.starts_with('|'))).join("\n")
}

#[test]
fn report_on_a_security_policy_flags_neither_its_receiver_nor_the_script_that_met_it() {
    let policy = pairs(&[("content-security-policy", "img-src 'self'; report-uri https://reports.test/csp")]);
    let home = page("https://site.test/", "<script src=https://icons.test/t.js></script>");
    let icons = script("icons.test/t.js", "new Image().src = 'https://site.test:8443/star.png'");
    let out = generate("policy", vec![with(home, [("response/headers", policy)]), icons]);
    assert_eq!(request(&visits(&out)[0], "reports.test/csp").method, "POST");
    assert_eq!(rules(&out), "");
}

#[test]
fn advert_with_a_button_to_close_it_is_no_loss_while_a_widget_of_the_same_parts_is() {
    let blocks = |name: &str, host: &str| {
        let code = format!(
            "{GATHER} new Image().src = 'https://in.test/?' + report;
            const box = document.body.appendChild(document.createElement('div'));
            box.append('Old masters', document.createElement('button'));
            box.lastChild.append(document.createElementNS('http://www.w3.org/2000/svg', 'svg'))"
        );
        let home = page("https://site.test/", &format!("<script src=https://{host}/t.js></script>"));
        rules(&generate(name, vec![home, script(&format!("{host}/t.js"), code)])).contains(host)
    };
    assert!(blocks("advert", "googlesyndication.com"));
    assert!(!blocks("widget", "widget.test"));
}

#[test]
fn link_that_waits_two_seconds_for_a_blocked_tracker_still_works() {
    let body = "<script src=https://stats.test/t.js></script><a id=link href=/jobs><button>Jobs</button></a>
        <script>link.addEventListener('click', event => { event.preventDefault();
            const go = () => location = link.href; setTimeout(go, 2000); window.track?.(go) })</script>";
    let code = format!(
        "{GATHER} new Image().src = 'https://stats.test/?' + report; window.track = done => done();
        addEventListener('click', () => {{}})"
    );
    let out = generate("held-link", vec![page("https://site.test/", body), script("stats.test/t.js", code)]);
    assert_eq!(rules(&out), "||stats.test^$third-party");
}
