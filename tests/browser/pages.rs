//! `--pages` reads further pages, and does nothing else to a site.

use axum::http::StatusCode;

use crate::crawled::{Facts, crawl, visit_with};
use crate::support::{Pages, Web};

#[test]
fn further_pages_obey_robots_and_skip_adverts_and_actions() {
    let home = "<meta http-equiv=content-security-policy content=\"connect-src 'none'\">
        <a href=/news#top>News</a><a href=/about.html>About</a><a href=/#end>End</a><a href=/private/x>Staff</a>
        <a href=/logout>Bye</a><a href=/a1>Sign out</a><a href=/a2>Buy now</a><a href='/a3?action=delete'>Tidy</a>
        <a href=/a4>Unsubscribe</a><a href=/a5>Abmelden</a><a href=/a6 rel=sponsored>Shoes</a><a href=/a7 data-method=post>Go on</a>
        <div class=ad-slot><a href=/a8>Shoes</a></div><a href=/a2><img alt=''></a><a href=/report.pdf>Report</a>
        <a href=https://other.test/>Friend</a><a href=mailto:a@site.test>Write</a>";
    let pages = Pages::new()
        .page("https://site.test/", home)
        .file("https://site.test/robots.txt", "User-agent: *\nDisallow: /private")
        .page("https://site.test/news", "<script>onpagehide = () => navigator.sendBeacon('https://t.test/news')</script>")
        .page("https://site.test/about.html", "<script>setTimeout(() => fetch('https://t.test/about', { method: 'POST', body: screen.width }), 29000)</script>");
    let web = Web::serve(pages);
    let crawled = crawl(&web, "site.test", &["--pages", "20"]);

    let visit = crawled.visit("site.test");
    assert_eq!((visit.final_url.as_deref(), visit.further_pages.len()), (Some("https://site.test/"), 2));
    assert!(visit.requested("https://t.test/news") && visit.requested("https://t.test/about"));
    assert_eq!(visit.executors("Screen.width"), ["https://site.test/about.html"].into());
    let mut asked: Vec<_> =
        web.seen().into_iter().filter(|seen| !seen.url.contains("//t.test")).map(|seen| seen.url).collect();
    asked.sort();
    assert_eq!(
        asked,
        ["", "about.html", "news", "robots.txt"].map(|path| format!("https://site.test/{path}"))
    );
}

#[test]
fn the_same_pages_are_chosen_however_the_links_are_ordered() {
    let chosen = |numbers: Vec<u32>| {
        let pages = numbers
            .iter()
            .fold(Pages::new(), |pages, number| pages.page(&format!("https://site.test/{number}"), "Page"));
        let links: String = numbers.iter().map(|number| format!("<a href=/{number}>Story</a>")).collect();
        visit_with(&links, pages, &["--pages", "2"]).further_pages
    };
    let forwards = chosen((0..20).collect());
    assert_eq!((forwards.len(), &forwards), (2, &chosen((0..20).rev().collect())));
}

#[test]
fn robots_file_that_fails_allows_nothing_and_a_missing_one_everything() {
    for (status, pages) in [(StatusCode::SERVICE_UNAVAILABLE, 0), (StatusCode::NOT_FOUND, 1)] {
        let web = Pages::new()
            .page("https://site.test/news", "News")
            .route("https://site.test/robots.txt", move || async move { status });
        assert_eq!(visit_with("<a href=/news>News</a>", web, &["--pages", "1"]).further_pages.len(), pages);
    }
}
