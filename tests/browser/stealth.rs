//! A page cannot tell the crawler from a person's browser.

use crate::crawled::{Facts, crawl, full_browser};
use crate::support::{Pages, Web};

#[test]
fn neither_browser_shows_a_mark_of_automation_or_of_the_sensor() {
    for args in [&[][..], &["--browser", &full_browser()]] {
        let web = Web::serve(
            Pages::new()
                .page("https://site.test/", "<body><script src=/checks.js></script>")
                .file("https://site.test/checks.js", include_str!("stealth-checks.js"))
                .file(
                    "https://site.test/worker.js",
                    "postMessage(JSON.stringify([navigator.userAgent, navigator.userAgentData]))",
                )
                .file(
                    "https://site.test/service.js",
                    "fetch('/service?' + navigator.userAgent + JSON.stringify(navigator.userAgentData))",
                ),
        );
        assert_eq!(
            crawl(&web, "site.test", args).visit("site.test").sent("https://site.test/failed"),
            "",
            "{args:?}"
        );
        assert!(web.saw("https://site.test/service?"));
        for seen in web.seen() {
            assert!(!format!("{seen:?}").to_lowercase().contains("headless"), "{seen:?}");
        }
    }
}
