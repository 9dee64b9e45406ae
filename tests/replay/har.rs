//! `import` of HAR files.

use serde_json::{Value, json};
use trackhound::visit::{Kind, Status};

use crate::captures::{SCRIPT, entry, gzip, har, page, pairs, redirect, request, run, visits, with};
use crate::run::{Folder, stderr};

fn imported(name: &str, file: impl AsRef<[u8]>) -> (Folder, String) {
    let (input, out) = (Folder::new(&format!("{name}-in")), Folder::new(name));
    let said = stderr(&run(&["import", &input.write("saved", file), "--out", out.path()]).success());
    (out, said)
}

fn sent_by(script: &str, entry: Value) -> Value {
    with(entry, [("_initiator", json!({ "type": "script", "stack": { "callFrames": [{ "url": script }] } }))])
}

/// A page with an analytics script, a slider and a weather widget, as Chrome saves it.
fn shop(number: u64) -> Vec<Value> {
    let (home, id) = (
        format!("https://shop{number}.test/"),
        format!("{:x}", (number + 1).wrapping_mul(0x9f3a_7c15_d2b4_e681)),
    );
    let cached = |entry| with(entry, [("response/headers", pairs(&[("Cache-Control", "max-age=31536000")]))]);
    let hit =
        format!("https://in.meter.test/p.gif?v=1&u={id}&dl={home}&sr=1920x1080&ul=en-US&z=1713088376386");
    let hit = with(
        entry(&hit, "image/gif", &"x".repeat(43)),
        [("response/headers", pairs(&[("Cache-Control", "no-store")]))],
    );
    let entries = [
        page(&home, ""),
        entry("https://cdn.meter.test/m.js", SCRIPT, &"x".repeat(9000)),
        cached(entry("https://libs.test/slider.js", SCRIPT, &"x".repeat(30_000))),
        entry("https://sky.test/widget.js", SCRIPT, &"x".repeat(9000)),
        sent_by("https://cdn.meter.test/m.js", hit),
        sent_by(
            "https://sky.test/widget.js",
            entry("https://sky.test/now?city=oslo", "application/json", &"x".repeat(900)),
        ),
        with(
            entry(&format!("{home}basket"), "application/json", "[]"),
            [("request/headers", pairs(&[("Cookie", &format!("_m={id}"))]))],
        ),
    ];
    entries.map(|entry| with(entry, [("pageref", home.as_str().into())])).into()
}

#[test]
fn har_alone_yields_a_list_with_the_tracker_and_without_the_library_or_the_widget() {
    let (out, said) = imported("har-only", gzip(har((0..5).flat_map(shop))));
    assert!(
        said.contains("5 visits cannot show which APIs") && !said.contains("which script made"),
        "{said}"
    );
    out.run("classify", &[]).success();
    assert!(out.blocks("in.meter.test/p.gif?v=1"));
    let is_tracker = |script| out.row("scripts.csv", "url", script)["tracker"] == "true";
    assert_eq!(["https://cdn.meter", "https://libs", "https://sky"].map(is_tracker), [true, false, false]);
    assert!(!out.blocks("sky.test/now?city=oslo") && !out.blocks("libs.test/slider.js"));
}

/// Classifies with a script tree and a request model that each split on one column, which nearly all
/// of their training rows had. Returns the scores of `scripts`.
fn scores<const N: usize>(out: &Folder, [bit, share]: [&str; 2], scripts: [&str; N]) -> [f32; N] {
    let tree = |no: f32, yes: f32| json!([[0, 100, [0, 0.5, 1, 2]], [no, 1, null], [yes, 99, null]]);
    let by_bit = json!({ "columns": [bit], "tree": tree(0.0, 1.0) });
    let model = json!({
        "kind": "trackhound model", "format": 1, "scripts": by_bit, "published": by_bit,
        "request_columns": [share], "requests": [tree(-9.0, 9.0)],
    });
    out.run("classify", &["--model", &out.write("model.json", model.to_string())]).success();
    scripts.map(|script| out.row("scripts.csv", "url", script)["score"].parse().unwrap())
}

#[test]
fn visits_of_another_tool_say_nothing_of_the_calls_that_a_har_did_not_record() {
    let (input, out) = (Folder::new("har-mixed-in"), Folder::new("har-mixed"));
    input.write("shops.har", har((0..20).flat_map(shop)));
    let scripts = ["https://cdn.meter.test/m.js", "https://sky.test/widget.js", "https://idle.test/i.js"];
    // The first is only in the HAR, the second in both, and the third only in the collector's files.
    let [_, in_both, idle] = scripts;
    for number in 0..4 {
        let home = format!("https://news{number}.test/");
        let load =
            |url: &str, kind: &str| json!({ "url": url, "method": "GET", "type": kind, "status": 200 });
        let record = json!({
            "initialUrl": home, "finalUrl": home, "testStarted": 1_774_987_505_000u64,
            "data": {
                "requests": [load(&home, "Document"), load(in_both, "Script"), load(idle, "Script")],
                "apis": { "callStats": { in_both: { "Screen.prototype.width": 1 } }, "savedCalls": [] },
            },
        });
        input.write(&format!("{number}.json"), record.to_string());
    }
    input.run("import", &["--out", out.path()]).success();
    let are_high = |columns| scores(&out, columns, scripts).map(|score| score > 0.95);
    for columns in [
        ["script", "reads-screen"],
        ["script", "domain:reads-screen"],
        ["reads-screen", "script"],
        ["Screen.width", "script"],
    ] {
        assert_eq!(are_high(columns), [true, true, false], "{columns:?}");
    }
    for columns in [["script", "host:keeps-id"], ["keeps-id", "script"], ["Navigator.userAgent", "script"]] {
        assert_eq!(are_high(columns), [true, false, false], "{columns:?}");
    }
}

#[test]
fn what_only_api_calls_would_show_is_unknown_to_the_models_and_not_absent() {
    let (out, _) = imported("har-unknown", har((0..5).flat_map(shop)));
    let score = |column| scores(&out, ["keeps-id", column], ["https://cdn.meter"])[0];
    for column in ["reads-screen", "host:keeps-id", "domain:by-device-reader"] {
        assert!(score(column) > 0.95, "{column}");
    }
    assert!(score("socket") < 0.25, "a HAR does show that it is no WebSocket");
}

#[test]
fn each_tools_way_to_name_kinds_and_initiators_is_read() {
    let (inner, outer) = ("https://t.test/inner.js", "https://t.test/outer.js");
    let stack = json!({ "stack": { "callFrames": [{ "url": inner }, { "url": "" }, { "url": inner }], "parent": { "callFrames": [{ "url": outer }] } } });
    let asked = |name: &str| entry(&format!("https://t.test/{name}"), "", "");
    let entries = [
        redirect("http://a.test/", "HTTPS://www.a.test/#top"),
        with(
            page("https://www.a.test/", ""),
            [("response/status", "200.0".into()), ("response/content/size", 0.into())],
        ),
        with(asked("chrome"), [("_resourceType", "ping".into()), ("_initiator", stack.clone())]),
        with(
            asked("sitespeed"),
            [("_initiator", inner.into()), ("_initiator_detail", stack.to_string().into())],
        ),
        with(asked("wpt"), [("_request_type", "XHR".into()), ("_initiator", inner.into())]),
        with(
            asked("playwright"),
            [("request/headers", pairs(&[("Sec-Fetch-Dest", "iframe")])), ("response/status", (-1).into())],
        ),
        with(
            asked("firefox"),
            [
                ("request/headers", pairs(&[("Accept", "image/avif,*/*")])),
                ("response/headersSize", Value::Null),
            ],
        ),
        redirect("https://t.test/safari", "/safari.js"),
        entry("https://t.test/safari.js", SCRIPT, "1"),
        with(asked("preflight"), [("request/method", "OPTIONS".into())]),
        entry("data:image/gif;base64,AAAA", "image/gif", ""),
    ];
    let utf16: Vec<_> =
        format!("\u{feff}{}", har(entries)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let [visit] = &visits(&imported("har-tools", utf16).0)[..] else { panic!("not one visit") };
    assert_eq!(
        (visit.first_url.as_str(), visit.final_url.as_deref()),
        ("http://a.test/", Some("https://www.a.test/"))
    );
    use Kind::*;
    let kinds = Vec::from_iter(visit.requests.iter().map(|request| request.kind));
    assert_eq!(kinds, [Page, Page, Ping, Other, Fetch, Frame, Image, Script, Script]);
    assert_eq!(request(visit, "chrome").initiators, [inner, outer]);
    assert_eq!(request(visit, "sitespeed").initiators, [inner, outer]);
    assert_eq!(request(visit, "wpt").initiators, [inner]);
    assert_eq!(request(visit, "playwright").response, None);
}

#[test]
fn one_tab_that_moves_from_site_to_site_makes_a_visit_of_each() {
    let top = |url| with(page(url, ""), [("request/headers", pairs(&[("sec-fetch-dest", "document")]))]);
    let entries = [
        top("https://a.test/"),
        page("https://frame.test/", ""),
        top("https://a.test/more"),
        with(
            page("https://b.test/", ""),
            [("request/headers", pairs(&[("Accept", "text/html,application/xhtml+xml")]))],
        ),
        entry("https://t.test/b.js", SCRIPT, "1"),
        with(
            top("https://c.test/"),
            [
                ("response/status", 0.into()),
                ("response/content", json!({})),
                ("response/_error", "net::ERR_NAME_NOT_RESOLVED".into()),
            ],
        ),
    ];
    let (out, said) = imported("har-tab", har(entries));
    let visits = visits(&out);
    let summary = Vec::from_iter(
        visits.iter().map(|visit| (visit.first_url.as_str(), visit.status, visit.requests.len())),
    );
    assert_eq!(
        summary,
        [
            ("https://a.test/", Status::Ok, 3),
            ("https://b.test/", Status::Ok, 2),
            ("https://c.test/", Status::Dns, 1)
        ]
    );
    assert_eq!(visits[0].further_pages, ["https://a.test/more"]);
    assert!(said.contains("2 visits cannot show which script made a request"), "{said}");
}

#[test]
fn no_cookie_or_token_reaches_the_database_or_a_published_file() {
    let secrets = ["s3ss10n7f3a9c21", "b34r3rT0k3n99x", "pl4nt3d5e7c00k1e", "hunter", "opensesame"];
    let [session, bearer, planted, word, password] = secrets;
    let login = pairs(&[
        ("Cookie", &format!("sid={session}; name={word}")),
        ("Authorization", &format!("Bearer {bearer}")),
    ]);
    let planting = pairs(&[("Set-Cookie", &format!("t={planted}; Max-Age=31536000"))]);
    let private = |number| {
        let mut entries = shop(number);
        entries[0]["request"]["url"] =
            format!("https://me:{password}@shop{number}.test/{session}/?t={bearer}").into();
        entries[0]["request"]["headers"] = login.clone();
        entries[4]["response"]["headers"] = planting.clone();
        entries.push(entry(
            &format!("https://cdn.meter.test/{session}.js?{planted}&a=%3D{bearer}"),
            SCRIPT,
            "1",
        ));
        entries
    };
    let (out, _) = imported("har-private", har((0..4).flat_map(private)));
    out.run("classify", &[]).success();
    let files =
        std::fs::read_dir(&out.0).unwrap().filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    let all = String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).into_owned()
        + &format!("{:?}", visits(&out));
    assert_eq!(Vec::from_iter(secrets.into_iter().filter(|secret| all.contains(secret))), [""; 0]);
    assert!(out.blocks("in.meter.test/p.gif?v=1"));
    assert!(
        out.read("requests.csv").contains("identifier"),
        "a stand-in still shows that an identifier was sent"
    );
}

#[test]
fn wacz_is_skipped_with_one_warning_that_points_to_replay() {
    let wacz = |warcs: &[&str]| {
        let mut wacz = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let lists = ["datapackage.json", "pages/pages.jsonl", "indexes/index.cdx"].map(|name| (name, "{}"));
        for (name, text) in lists.into_iter().chain(warcs.iter().map(|&name| (name, "WARC/1.1\r\n"))) {
            wacz.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            std::io::Write::write_all(&mut wacz, text.as_bytes()).unwrap();
        }
        wacz.finish().unwrap().into_inner()
    };
    let (input, out) = (Folder::new("wacz-import-in"), Folder::new("wacz-import"));
    input.write("good.har", har(shop(0)));
    input.write("a.WACZ", wacz(&["archive/1.warc", "archive/2.warc"]));
    input.write("renamed.zip", wacz(&["archive/1.warc"]));
    let said = crate::run::stderr(&input.run("import", &["--out", out.path()]).success());
    let warnings: Vec<_> = said.lines().filter(|line| line.starts_with("warning")).collect();
    assert!(warnings.len() == 2 && warnings.iter().all(|line| line.contains("--replay")), "{said}");
    assert!(warnings[0].contains("a.WACZ\": a WACZ file"), "{said}");
}

#[test]
fn bad_files_and_a_bomb_among_good_ones_are_named_and_skipped() {
    let (input, out) = (Folder::new("har-bad-in"), Folder::new("har-bad"));
    input.write("good.har.zst", zstd::encode_all(har(shop(0)).as_bytes(), 1).unwrap());
    input.write("cut.har", &har(shop(1))[..5000]);
    input.write("pageless.har", har([entry("https://t.test/t.js", SCRIPT, "1")]));
    input.write("bomb.har.zst", zstd::encode_all(&vec![b' '; 16 << 20][..], 1).unwrap().repeat(4000));
    let said = stderr(&run(&["import", input.path(), "--out", out.path()]).success());
    for problem in [
        "cut.har\": it is no whole HAR",
        "pageless.har\": it holds no page",
        "bomb.har.zst\": it is larger than 256 MB",
    ] {
        assert!(said.contains(problem), "{said}");
    }
    assert_eq!(out.rows("sites.csv").len(), 1);
}
