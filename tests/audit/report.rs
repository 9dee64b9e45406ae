//! Both reports in a browser, and the crawl's graph at 10,000 sites.

use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use trackhound::store::Store;
use trackhound::visit::{Job, Kind, Request, Response, Status, Visit};

use crate::run::{audit, file, script, site, tracker};
use crate::support::{Pages, trackhound};

const SITES: usize = 10_000;

fn made_by(page: &str, url: String, kind: Kind, status: u16) -> Request {
    Request {
        url,
        kind,
        method: "GET".into(),
        document: page.into(),
        initiators: vec![page.into()],
        response: Some(Response { status, size: Some(9000), ..Response::default() }),
        ..Request::default()
    }
}

/// Each site uses a few of 2,000 third parties, the first of them far more often. Every other one tracks.
fn crawl(dir: &Path) {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let visit = |site: usize| {
        let page = format!("https://site{site}.test/");
        let request = |url, kind, status| made_by(&page, url, kind, status);
        let parties = (0..6).map(|_| 2000f64.powf(random.random()) as usize).chain([0]);
        let requests = parties.map(|party| match party % 2 {
            0 => request(format!("https://party{party}.test/hit?page={page}"), Kind::Ping, 204),
            _ => request(format!("https://party{party}.test/widget{}.js", site % 20), Kind::Script, 200),
        });
        let mut visit = Visit {
            job: Job { entry: page.clone(), ..Job::default() },
            status: if site < SITES { Status::Ok } else { Status::Timeout },
            requests: requests.collect(),
            first_url: page.clone(),
            final_url: Some(page),
            ..Visit::default()
        };
        visit.observer.payloads = true;
        // Services that measure networks spell the visitor's address into a name.
        let probe = Request { url: "https://192-0-2-1-probe.test/".into(), ..Request::default() };
        visit.requests.extend((site == 0).then_some(probe));
        visit
    };
    Store::create(dir).unwrap().put_all(&(0..SITES + 50).map(visit).collect::<Vec<_>>()).unwrap();
}

fn stdout(command: &mut assert_cmd::Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// `last_section` is the title that the last link of its navigation leads to.
fn assert_is_usable(report: &Path, last_section: &str) {
    let reader = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/audit/reader.mjs");
    let seen: Value =
        serde_json::from_str(&stdout(assert_cmd::Command::new("node").arg(reader).arg(report))).unwrap();
    let expected = json!({
        "requests": 1, "controlsWithoutVisibleFocus": 0, "linkLeadsTo": last_section, "rowOpens": true,
        "sortedBy": "ascending", "searchFinds": "0 matching rows", "fitsAPhone": true, "hasDarkMode": true,
        "fitsOnPaper": true,
    });
    assert_eq!(seen, expected);
}

#[test]
fn audits_report_works_with_a_keyboard_on_a_phone_and_on_paper() {
    let urls: Vec<_> = (0..12).map(|n| format!("https://stats{n}.test/{}.js", "long".repeat(30))).collect();
    let pages = urls.iter().fold(Pages::new(), |pages, url| pages.file(url, tracker("stats.test")));
    let web = site(&urls.iter().map(|url| script(url)).collect::<String>(), pages);
    let (_folder, report) = file(audit(&web, &["--format", "html"]).stdout);
    assert_is_usable(report.as_ref(), "How it was made");
}

#[test]
fn tracker_is_counted_on_the_sites_of_all_its_rules() {
    let visit = |site: usize| {
        let page = format!("https://site{site}.test/");
        let request = |url, kind, status| made_by(&page, url, kind, status);
        // The picture keeps each rule to its own path.
        let host = ["a", "b", "c"][site % 3];
        let requests = vec![
            request(format!("https://{host}.wide.test/hit-{host}?page={page}"), Kind::Ping, 204),
            request(format!("https://{host}.wide.test/logo.png"), Kind::Image, 200),
        ];
        let job = Job { entry: page.clone(), ..Job::default() };
        let mut visit =
            Visit { job, requests, first_url: page.clone(), final_url: Some(page), ..<_>::default() };
        visit.observer.payloads = true;
        visit
    };
    let dir = tempfile::tempdir().unwrap();
    Store::create(dir.path()).unwrap().put_all(&(0..21).map(visit).collect::<Vec<_>>()).unwrap();
    trackhound().arg("classify").arg(dir.path()).assert().success();
    let read = |name| std::fs::read_to_string(dir.path().join(name)).unwrap();
    assert_eq!(read("blocklist.txt").matches("\n||").count(), 3);
    let text =
        regex::Regex::new("(<[^>]*>|\\s)+").unwrap().replace_all(&read("report.html"), " ").into_owned();
    for title in ["Commonest trackers, by sites", "Owners of trackers, by sites that contact them"] {
        assert!(text.contains(&format!("{title} wide.test wide.test 21 ")), "{title}");
    }
}

#[test]
fn report_of_ten_thousand_sites_stays_small_and_its_graph_is_exported_whole() {
    // It is kept, to be looked at and timed.
    let dir = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("ten-thousand");
    _ = std::fs::remove_dir_all(&dir);
    crawl(&dir);
    trackhound().arg("classify").arg(&dir).assert().success();

    let shown = stdout(
        assert_cmd::Command::new("chromium-headless-shell")
            .args(["--no-sandbox", "--disable-gpu", "--dump-dom"])
            .arg(format!("--user-data-dir={}", dir.join("profile").display()))
            .arg(url::Url::from_file_path(dir.join("report.html")).unwrap().as_str()),
    );
    assert!(shown.len() < 16 << 20, "{} bytes", shown.len());
    assert_eq!(shown.matches("class=\"hub\"").count(), 40);
    for text in
        [">party0.test (10,000)<", "Owners of trackers", "Failed sites by cause", "<td>site9999.test<"]
    {
        assert!(shown.contains(text), "{text}");
    }

    assert_is_usable(&dir.join("report.html"), "Sites");

    let [graphml, dot] = ["graphml", "dot"]
        .map(|format| stdout(trackhound().arg("export").arg(&dir).args(["--format", format])));
    let domains = std::fs::read_to_string(dir.join("domains.csv")).unwrap();
    let edges: usize =
        domains.lines().skip(1).map(|row| row.split(',').nth(1).unwrap().parse::<usize>().unwrap()).sum();
    assert_eq!(graphml.matches("<node ").count(), domains.lines().count() - 1);
    assert_eq!([graphml.matches("<edge ").count(), dot.matches(" -> ").count()], [edges; 2]);
    assert!(
        [&graphml, &dot].iter().all(|graph| graph.contains("-probe.test") && !graph.contains("192-0-2-1"))
    );
    assert!(graphml.contains(r#"<edge source="site7.test" target="party0.test"/>"#));
    assert!(dot.contains(
        r#""party0.test" [party="third", in_degree="10000", owner="", is_site="false", listed="true""#
    ));
}
