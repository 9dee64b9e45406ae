//! No page stops a crawl, loses what was seen, or spoils another site.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use futures_util::stream;
use trackhound::visit::Status;

use crate::crawled::{Crawled, Facts, crawl};
use crate::support::{Pages, Web};

/// Each site sends a beacon and then runs its script. A harmless site is crawled beside them.
fn survive(sites: &[(&str, &str)], pages: Pages, timeout: &str) -> Crawled {
    let all = [sites, &[("fine.test", "")]].concat();
    let before = "<body><script>screen.width; navigator.sendBeacon('https://t.test/before')</script>";
    let pages = all.iter().fold(pages, |pages, (site, script)| {
        pages.page(&format!("https://{site}/"), format!("{before}<script>{script}</script>"))
    });
    let entries: Vec<_> = all.iter().map(|(site, _)| *site).collect();
    let crawled = crawl(&Web::serve(pages), &entries.join(" "), &["--timeout", timeout]);
    assert!(crawled.output.status.success(), "{}", crawled.stderr());
    assert!(crawled.visit("fine.test").is_good(), "{}", crawled.visit("fine.test").reason);
    for site in entries {
        crawled.visit(site).request("https://t.test/before");
        assert_eq!(crawled.visit(site).executors("Screen.width").len(), 1, "{site}");
    }
    crawled
}

#[test]
fn endless_loops_time_out() {
    let crawled = survive(
        &[
            ("loop.test", "screen.height; new Image().src = '//t.test/last'; for (;;);"),
            ("late-loop.test", "setTimeout(() => { for (;;); }, 5000)"),
            ("alerts.test", "for (;;) alert('again')"),
        ],
        Pages::new(),
        "12",
    );
    assert_eq!(crawled.visit("loop.test").executors("Screen.height").len(), 1);
    for site in ["loop.test", "late-loop.test", "alerts.test"] {
        assert_eq!(crawled.visit(site).status, Status::Timeout, "{site}");
    }
}

#[test]
fn dialogs_pop_ups_downloads_and_storms_do_not_fail_a_site() {
    let late = "setTimeout(() => navigator.sendBeacon('https://t.test/late'), 9000);";
    let scripts = [
        ("dialogs.test", "alert(1); confirm(2); prompt(3); print(); onbeforeunload = (event) => event.preventDefault()"),
        ("pop-ups.test", "for (let i = 0; i < 20; i++) open('https://pop-ups.test/')"),
        ("download.test", "Object.assign(document.createElement('a'), { href: 'data:,x', download: 'x' }).click()"),
        ("debugger.test", "debugger; setInterval(() => { debugger }, 100)"),
        ("timers.test", "for (let i = 0; i < 20000; i++) setTimeout(() => {}, i); for (let i = 0; i < 50; i++) setInterval(() => {})"),
        ("worker.test", "new Worker(URL.createObjectURL(new Blob(['setTimeout(() => { for (;;); }, 100)'])))"),
    ]
    .map(|(site, script)| (site, format!("{script};{late}")));
    let crawled =
        survive(&scripts.each_ref().map(|(site, script)| (*site, script.as_str())), Pages::new(), "25");
    for (site, _) in scripts {
        assert!(crawled.visit(site).is_good(), "{site}: {}", crawled.visit(site).reason);
        assert!(crawled.visit(site).requested("https://t.test/late"), "{site}");
    }
}

#[test]
fn memory_bombs_crash_only_their_own_visit() {
    let bombs = [("buffers.test", "const all = []; for (;;) all.push(new Uint8Array(1 << 27).fill(1))")];
    assert_eq!(survive(&bombs, Pages::new(), "60").visit("buffers.test").status, Status::Crash);
}

#[test]
fn silent_and_endless_servers_end_at_the_time_out() {
    let endless = || async {
        let drip = stream::unfold((), |()| async {
            tokio::time::sleep(Duration::from_millis(100)).await;
            Some((Ok::<_, Infallible>("<p>more</p>".repeat(200)), ()))
        });
        ([("content-type", "text/html")], Body::from_stream(drip))
    };
    let pages = Pages::new()
        .route("https://silent.test/", std::future::pending::<()>)
        .route("https://endless.test/", endless)
        .page(
            "https://reads-endless.test/",
            "<script>fetch('https://endless.test/').then((r) => r.text())</script>",
        )
        .page("https://silent-picture.test/", "<img src=https://silent.test/>");
    let sites = "https://silent.test/ endless.test reads-endless.test silent-picture.test";
    let crawled = crawl(&Web::serve(pages), sites, &["--timeout", "12"]);
    let statuses: Vec<_> = sites.split(' ').map(|site| crawled.visit(site).status).collect();
    assert_eq!(statuses, [Status::Timeout, Status::Timeout, Status::Ok, Status::Ok]);
}

#[test]
fn what_a_page_can_make_us_store_is_capped() {
    let flood = "for (let i = 0; i < 90; i++) fetch('/' + i, { method: 'POST', body: 'x'.repeat(250000) })";
    let crawled = survive(&[("flood.test", flood)], Pages::new(), "45");
    let visit = crawled.visit("flood.test");
    assert!(visit.requests.iter().map(|request| request.body.len()).sum::<usize>() <= 8 << 20);
    assert_eq!(visit.cut_short, ["more than 8 MiB of request bodies".to_owned()].into());
}
