//! Pages that need what the list would block.

use crate::run::{Folder, stdout, with_sites, with_tracker};
use crate::support::Pages;

#[test]
fn script_that_tracks_and_draws_stays_and_only_its_reports_are_blocked() {
    let draw = "document.body.appendChild(document.createElement('div')).attachShadow({mode: 'open'})
        .innerHTML = '<p>Reviews from our readers</p><button>Write one</button>';";
    let pages = with_tracker(with_tracker(Pages::new(), "stats.test", ""), "widget.test", draw);
    let body = "<script src=//stats.test/t.js></script><script src=//widget.test/t.js></script>";
    let (web, sites) = with_sites(pages, &[body; 3]);
    let out = Folder::new("widget");
    let said = stdout(&out.generate(&web, &sites, &[]).success());

    assert_eq!(out.rules(), ["||stats.test^$third-party", "||widget.test/collect^$third-party"]);
    assert!(said.contains("stopping 75.0%") && said.contains("1 rule would have broken a page"), "{said}");
    let held = out.row("review.csv", "rule", "||widget.test/t.js^");
    assert_eq!(
        held["held_because"],
        "blocking it breaks site0.test: 2 text lines missing, 1 control missing"
    );
    let [before, after] = ["before", "after"].map(|when| std::fs::read(out.0.join(&held[when])).unwrap());
    assert!(before.starts_with(b"\xff\xd8") && after.starts_with(b"\xff\xd8") && before != after);
    assert_eq!(out.export("domains"), "stats.test\n");
}

#[test]
fn error_in_the_sites_script_holds_a_rule_back_but_a_failed_snippet_or_a_changing_page_does_not() {
    let pages = with_tracker(Pages::new(), "snippet.test", "window.snippet = () => {};");
    let pages = with_tracker(pages, "needed.test", "window.needed = () => {};")
        .file("https://site1.test/app.js", "needed(); document.onclick = () => {};");
    let body = "<script src=//snippet.test/t.js></script><script>snippet()</script>
        <script src=//needed.test/t.js></script><script src=/app.js></script><p id=tip></p>
        <script>tip.textContent = btoa(Math.random()).replace(/\\d/g, '')</script>";
    let (web, sites) = with_sites(pages, &[body; 3]);
    let out = Folder::new("errors");
    out.generate(&web, &sites, &[]).success();
    assert_eq!(out.rules(), ["||needed.test/collect^$third-party", "||snippet.test^$third-party"]);
    assert_eq!(
        out.rows("review.csv")[0]["held_because"],
        "blocking it breaks site1.test: 1 new script error"
    );
}

#[test]
fn dns_formats_leave_out_a_vendors_site_and_a_host_that_a_link_leads_through() {
    let hosts = ["vendor.test", "click.test", "plain.test"];
    let pages = hosts.iter().fold(Pages::new(), |pages, host| with_tracker(pages, host, ""));
    let body = hosts.map(|host| format!("<script src=//{host}/t.js></script>")).concat()
        + "<a href=//click.test/go>Go</a>";
    let (web, sites) =
        with_sites(pages.page("https://vendor.test/", "<title>Buy our analytics</title>"), &[&*body; 3]);
    let out = Folder::new("destinations");
    out.generate(&web, &sites, &[]).success();
    assert_eq!((out.rules().len(), out.export("domains").as_str()), (3, "plain.test\n"));
}
