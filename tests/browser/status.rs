//! A site that fails says why, and is tried again only where that may help.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect};
use trackhound::visit::Status;

use crate::crawled::{crawl, crawl_directly};
use crate::support::{Pages, Web};

fn loads(web: &Web, url: &str) -> usize {
    web.seen().iter().filter(|seen| seen.url == url).count()
}

#[test]
fn each_failure_has_its_status() {
    let wall = Html("<title>Just a moment...</title>Verify you are human");
    let pages = Pages::new()
        .page("https://fine.test/", "<h1>Fine</h1>")
        .route("https://missing.test/", || async { (StatusCode::NOT_FOUND, Html("<h1>Not here</h1>")) })
        .route("https://broken.test/", || async { StatusCode::INTERNAL_SERVER_ERROR })
        .route("https://wall.test/", move || async move { (StatusCode::SERVICE_UNAVAILABLE, wall) })
        .route("https://polite-wall.test/", move || async move { wall })
        .page(
            "https://article.test/",
            format!("<h1>Are you a robot?</h1>{}", "<p>On captchas and their history.".repeat(60)),
        )
        .page("https://film.test/", "<title>Access Denied (2019 film)</title>A thriller.")
        .page("http://odd-picture.test/", "<img src=http://asks-for-proxy-login.test/>")
        .route("https://json.test/", || async { ([("content-type", "application/json")], "{}") })
        .route("https://download.test/", || async { ([("content-disposition", "attachment")], "bytes") })
        .route("https://circle.test/", || async { Redirect::temporary("/") })
        .page("https://reload.test/", "<script>location.reload()</script>")
        .page("https://refresh.test/", "<meta http-equiv=refresh content='1;url=https://fine.test/'>")
        .page("https://dead-end.test/", "<script>location = 'https://missing.test/'</script>")
        .route("http://asks-for-proxy-login.test/", || async { StatusCode::PROXY_AUTHENTICATION_REQUIRED });
    let expected = [
        ("fine.test", Status::Ok),
        ("missing.test", Status::HttpError),
        ("broken.test", Status::HttpError),
        ("wall.test", Status::BotWall),
        ("polite-wall.test", Status::BotWall),
        ("article.test", Status::Ok),
        ("film.test", Status::Ok),
        ("http://odd-picture.test/", Status::Ok),
        ("json.test", Status::NotAPage),
        ("download.test", Status::NotAPage),
        ("empty.test", Status::NotAPage),
        ("unreachable.invalid", Status::Connection),
        ("circle.test", Status::RedirectLoop),
        ("reload.test", Status::RedirectLoop),
        ("refresh.test", Status::Ok),
        ("dead-end.test", Status::HttpError),
    ];
    let web = Web::serve(pages);
    let crawled =
        crawl(&web, &(expected.map(|(site, _)| site).join(" ") + " http://asks-for-proxy-login.test/"), &[]);

    assert!(crawled.output.status.success(), "{}", crawled.stderr());
    for (site, status) in expected {
        let visit = crawled.visit(site);
        assert_eq!(
            (visit.status, visit.reason.is_empty()),
            (status, status == Status::Ok),
            "{site}: {}",
            visit.reason
        );
    }
    assert_eq!(crawled.visit("refresh.test").site().unwrap(), "fine.test");
    assert_eq!([loads(&web, "https://wall.test/"), loads(&web, "https://broken.test/")], [1, 2]);
    let sites = std::fs::read_to_string(crawled.dir.path().join("sites.csv")).unwrap();
    assert!(sites.contains("wall.test,bot_wall"), "{sites}");
}

#[test]
fn retry_waits_as_long_as_the_site_asks() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let times = asked.clone();
    let web = Web::serve(Pages::new().route("https://busy.test/", move || async move {
        let mut times = times.lock().unwrap();
        times.push(Instant::now());
        match times.len() {
            1 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3")], "later").into_response(),
            _ => Html("Welcome").into_response(),
        }
    }));
    assert!(crawl(&web, "busy.test", &[]).visit("busy.test").is_good());
    let asked = asked.lock().unwrap();
    // A lower bound, which no slow machine can break.
    assert!(asked[1] - asked[0] >= Duration::from_secs(3));
}

#[test]
fn one_page_of_a_site_loads_at_a_time() {
    static OPEN: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    let web = Web::serve(axum::Router::new().fallback(|| async {
        MOST.fetch_max(OPEN.fetch_add(1, SeqCst) + 1, SeqCst);
        tokio::time::sleep(Duration::from_millis(500)).await;
        OPEN.fetch_sub(1, SeqCst);
        Html("<link rel=icon href=data:,>Page")
    }));
    let crawled = crawl(&web, "a.test/one a.test/two www.a.test", &["--jobs", "3"]);
    assert_eq!((crawled.visits.len(), MOST.load(SeqCst)), (3, 1));
}

#[test]
fn untrusted_certificate_is_a_tls_failure_and_every_site_failing_fails_the_run() {
    let web = Web::serve(Pages::new().page("https://a.test/", "Page"));
    let crawled = crawl_directly("https://a.test/", &["--proxy", &web.proxy()]);
    assert_eq!((crawled.visits[0].status, crawled.output.status.code()), (Status::Tls, Some(1)));
    assert!(crawled.stderr().contains("no site loaded"), "{}", crawled.stderr());
}

#[test]
fn bare_domain_falls_back_to_http() {
    let web = Web::serve(Pages::new().page("http://old.test/", "Page"));
    let crawled = crawl_directly("old.test", &["--proxy", &web.proxy()]);
    assert_eq!(crawled.visit("old.test").final_url.as_deref(), Some("http://old.test/"));
    assert!(crawled.visit("old.test").is_good());
}

#[test]
fn missing_browser_gets_advice() {
    let crawled = crawl_directly("a.test", &["--browser", "/nowhere/chromium"]);
    assert_eq!(crawled.output.status.code(), Some(1));
    assert!(crawled.stderr().contains("apt install"), "{}", crawled.stderr());
}

#[cfg(unix)]
#[test]
fn browser_whose_sandbox_cannot_start_stops_the_run_and_names_the_fix() {
    use std::os::unix::fs::PermissionsExt;

    // With both of its sandboxes switched off, the real browser fails as on a machine that has neither.
    let dir = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir().unwrap();
    let browser = dir.path().join("browser");
    let script = format!(
        "#!/bin/sh\nexec {} --disable-namespace-sandbox --disable-setuid-sandbox \"$@\"",
        crate::crawled::full_browser()
    );
    std::fs::write(&browser, script).unwrap();
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o755)).unwrap();

    let web = Web::serve(Pages::new().page("https://a.test/", "Page"));
    let browser = ["--browser", browser.to_str().unwrap()];
    let stopped = crawl(&web, "a.test", &browser);
    assert_eq!((stopped.output.status.code(), stopped.visits.len()), (Some(1), 0));
    assert!(
        ["user namespaces", "--no-sandbox"].iter().all(|fix| stopped.stderr().contains(fix)),
        "{}",
        stopped.stderr()
    );
    assert!(crawl(&web, "a.test", &[&browser[..], &["--no-sandbox"]].concat()).visit("a.test").is_good());
}
