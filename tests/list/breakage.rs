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

#[test]
fn script_that_a_click_needs_stays_however_it_is_wired_and_no_click_reaches_a_server() {
    let wiring = [
        ("library.test", "on('#a', () => menu.hidden = false)"),
        (
            "document.test",
            "document.addEventListener('click', ({ target }) => { if (target.id == 'b') location = '/order' })",
        ),
        ("called.test", "window.Help = { open: () => alert('Hello') }"),
        (
            "watcher.test",
            "document.addEventListener('click', ({ target }) => { target.dataset.seen = 1; fetch('/order') })",
        ),
    ];
    let pages = wiring.iter().fold(Pages::new(), |pages, (host, more)| with_tracker(pages, host, more));
    // As jQuery does, it adds one listener for all its callers.
    let library = "const handlers = []; document.addEventListener('click', ({ target }) =>
        handlers.forEach(([selector, run]) => target.matches(selector) && run()));
        window.on = (selector, run) => { document.body.matches(selector); handlers.push([selector, run]) }";
    let body = "<button id=a>Menu</button><button id=b>Buy</button><a href=# onclick=Help.open()>Help</a>
        <button>Idle</button><form action=/order method=post><button>Order</button></form>
        <p id=menu hidden>Hats</p><script src=//cdn.test/on.js></script>"
        .to_owned()
        + &wiring.map(|(host, _)| format!("<script src=//{host}/t.js></script>")).concat();
    let (web, sites) = with_sites(pages.file("https://cdn.test/on.js", library), &[&*body; 3]);
    let out = Folder::new("clicks");
    out.generate(&web, &sites, &[]).success();

    let rules = ["called.test/collect", "document.test/collect", "library.test/collect", "watcher.test"];
    assert_eq!(out.rules(), rules.map(|rule| format!("||{rule}^$third-party")));
    let held = out.row("review.csv", "rule", "||library.test/t.js^");
    assert_eq!(held["held_because"], "blocking it breaks site0.test: 1 button no longer working");
    assert!(web.seen().iter().all(|request| !request.url.contains("/order")));
}

#[test]
fn idle_button_costs_a_plain_load_only_if_nothing_else_listens_to_it() {
    let pages = with_tracker(Pages::new(), "stats.test", "document.addEventListener('click', () => {})");
    let body = "<script src=//stats.test/t.js></script><button id=b>Print</button>";
    let heard = format!("{body}<script>b.addEventListener('click', () => {{}})</script>");
    let (web, sites) = with_sites(pages, &[&heard, &heard, body]);
    Folder::new("idle").generate(&web, &sites, &[]).success();
    let loads = |n| web.seen().iter().filter(|seen| seen.url == format!("https://site{n}.test/")).count();
    assert_eq!([0, 1, 2].map(loads), [2, 2, 3]);
}

#[test]
fn order_that_a_page_keeps_until_it_is_online_is_never_sent_though_further_pages_are_read() {
    let menu =
        "document.addEventListener('click', ({ target }) => { if (target.id == 'm') menu.hidden = false })";
    let pages = (0..3).fold(with_tracker(Pages::new(), "menu.test", menu), |pages, n| {
        pages.page(&format!("https://site{n}.test/more"), "<title>More</title><p>Further hats")
    });
    let body = "<a href=/more>More</a><button onclick='localStorage.order = 1'>Buy</button>
        <button id=m>Menu</button><p id=menu hidden>Hats</p><script src=//menu.test/t.js></script>
        <script>if (localStorage.order) fetch('/order', { method: 'POST' })</script>";
    let (web, sites) = with_sites(pages, &[body; 3]);
    let out = Folder::new("queued");
    out.generate(&web, &sites, &["--pages", "1"]).success();
    assert_eq!(out.rules(), ["||menu.test/collect^$third-party"]);
    assert!(web.saw("https://site0.test/more"));
    assert!(web.seen().iter().all(|request| !request.url.contains("/order")));
}
