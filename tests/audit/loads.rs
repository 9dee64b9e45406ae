//! Which loads are made, and where the reload after rejecting leads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::run::{found, item, json, json_at, script, tracker};
use crate::support::{Pages, Web};

const HOME: &str = "https://site.test/";

/// Its dialog comes after `delay` milliseconds, and loads `stats.test` on acceptance. `more` runs on every load.
fn page(delay: u32, more: &str) -> String {
    format!(
        "<!doctype html><title>Shop</title><h1>Welcome</h1><script>
        const load = (src) => document.head.append(Object.assign(document.createElement('script'), {{ src }}));
        const isReturn = document.cookie.includes('choice=');
        function answer(choice) {{
            document.cookie = 'choice=' + choice;
            box.remove();
            if (choice === 'yes') load('https://stats.test/t.js');
            window.then?.(choice);
        }}
        if (!isReturn) setTimeout(() => document.body.insertAdjacentHTML('beforeend',
            `<div id=box style='position:fixed;bottom:0;background:#fff'>We use cookies to measure visits.
            <button onclick=\"answer('yes')\">Accept all</button><button onclick=\"answer('no')\">Reject all</button>`
        ), {delay});
        {more}</script>"
    )
}

const SLY: &str = "if (isReturn) load('https://sly.test/t.js');";

fn serve(pages: Pages) -> Web {
    let hosts = ["stats.test", "sly.test"].into_iter();
    Web::serve(hosts.fold(pages, |pages, host| pages.file(&format!("https://{host}/t.js"), tracker(host))))
}

/// A site whose server gives `answer` to a visitor who has answered the dialog.
fn on_return(answer: fn() -> Response) -> Pages {
    Pages::new().route(HOME, move |headers: HeaderMap| async move {
        if headers.contains_key(header::COOKIE) { answer() } else { Html(page(0, "")).into_response() }
    })
}

fn answers(audit: &Value) -> Vec<&str> {
    audit["loads"].as_array().unwrap().iter().map(|load| load["consent"].as_str().unwrap()).collect()
}

#[test]
fn late_dialog_gets_both_answers() {
    for (delay, jobs) in [(5000, "4"), (15000, "1")] {
        let audit = json(&serve(Pages::new().page(HOME, page(delay, SLY))), &["--jobs", jobs]);
        assert_eq!(answers(&audit), ["ignored", "rejected", "accepted", "ignored"]);
        assert_eq!(found(&audit, "tracking-after-rejection"), "sly.test");
        assert_eq!(
            item(&audit["third_parties"], "domain", "stats.test")["tracks_in"],
            json!(["after_accept"])
        );
    }
}

#[test]
fn dialog_that_one_of_the_answering_loads_misses_is_a_gap() {
    for (is_for_first, jobs, title) in [(false, "2", "After rejecting"), (true, "1", "After accepting")] {
        let (loads, accepted) = (Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
        let heard = accepted.clone();
        // The load that rejects is the first without GPC. Without a dialog it must not be the first to end.
        let home = move |headers: HeaderMap| async move {
            let is_first = !headers.contains_key("sec-gpc") && loads.fetch_add(1, Ordering::SeqCst) == 0;
            if is_first && !is_for_first {
                accepted.notified().await;
            }
            Html(if is_first == is_for_first {
                page(0, "then = () => fetch('/told')")
            } else {
                "Shop".into()
            })
        };
        let told = move || async move { heard.notify_one() };
        let web = serve(Pages::new().route(HOME, home).route("https://site.test/told", told));
        let run = crate::run::audit(&web, &["--jobs", jobs, "--fail-on", "tracking-after-rejection"]);
        let said = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(said.contains(&format!("{title}: the consent dialog did not come this time.")), "{said}");
        assert_eq!(run.status, 1);
    }
}

#[test]
fn reload_keeps_the_fragment_and_ignores_an_address_that_only_the_page_knows() {
    let more = format!("if (location.hash === '#/cart') {{ {SLY} }} onbeforeunload = () => 'Stay?';");
    let audit = json_at("https://site.test/#/cart", &serve(Pages::new().page(HOME, page(0, &more))), &[]);
    assert_eq!(found(&audit, "tracking-after-rejection"), "sly.test");

    let pushing = page(0, &format!("history.pushState(0, '', '/home#top'); {SLY}"));
    assert_eq!(
        found(&json(&serve(Pages::new().page(HOME, pushing)), &[]), "tracking-after-rejection"),
        "sly.test"
    );
}

#[test]
fn reload_asks_the_server_though_the_page_may_be_cached() {
    // A browser caches nothing that came with a certificate like the test web's.
    let home = "http://site.test/";
    let cached = |headers: HeaderMap| async move {
        let body =
            if headers.contains_key(header::COOKIE) { script("https://sly.test/t.js") } else { page(0, "") };
        ([(header::CACHE_CONTROL, "max-age=600")], Html(body))
    };
    let audit = json_at(home, &serve(Pages::new().route(home, cached)), &[]);
    assert_eq!(item(&audit["third_parties"], "domain", "sly.test")["loads"], json!(["after_reject"]));
}

#[test]
fn what_is_sent_as_the_page_is_left_for_the_reload_comes_after_rejection() {
    let parting = "if (!isReturn) onpagehide = () => navigator.sendBeacon('https://bye.test/b',
        new Blob([JSON.stringify({ id: localStorage.id ??= crypto.randomUUID(), page: location.href })]))";
    let pages = Pages::new().page(HOME, page(0, "load('https://bye.test/b.js')"));
    let audit = json(&serve(pages.file("https://bye.test/b.js", parting)), &[]);
    assert_eq!(found(&audit, "tracking-after-rejection"), "bye.test");
}

#[test]
fn reload_that_fails_is_a_gap_and_the_site_gets_no_praise() {
    let audit = json(&serve(on_return(|| StatusCode::NO_CONTENT.into_response())), &[]);
    assert!(audit["gaps"][0].as_str().unwrap().starts_with("After rejecting"));
    assert_eq!(audit["headline"], "site.test tracks visitors through 1 third-party domain.");
}

#[test]
fn site_is_not_blamed_for_the_trackers_of_another_that_rejecting_leads_to() {
    let ejecting = page(0, "then = (choice) => { if (choice === 'no') location = 'https://other.test/' }");
    let redirecting = on_return(|| Redirect::to("https://other.test/").into_response());
    for pages in [Pages::new().page(HOME, ejecting), redirecting] {
        let audit = json(&serve(pages.page("https://other.test/", script("https://sly.test/t.js"))), &[]);
        assert_eq!(audit["headline"], "site.test tracks visitors through 1 third-party domain.");
        assert!(audit["gaps"][0].as_str().unwrap().ends_with("rejecting leads to another site, other.test."));
    }
}

#[test]
fn site_whose_dialog_stands_on_another_domain_keeps_its_name() {
    let home = format!(
        "<title>News</title><script>if (!location.search) location = 'https://portal.test/'</script><body>
        <script>if (location.search) {}</script>",
        tracker("sly.test")
    );
    let portal = page(0, &format!("then = (choice) => location = '{HOME}?' + choice"));
    let audit = json(&serve(Pages::new().page(HOME, home).page("https://portal.test/", portal)), &[]);
    assert_eq!([&audit["site"], &audit["page"]["title"]], ["site.test", "News"]);
    assert_eq!((&*found(&audit, "tracking-after-rejection"), &audit["gaps"]), ("sly.test", &json!([])));
}

#[test]
fn service_worker_that_passes_requests_on_changes_no_finding() {
    let body = format!(
        "{SLY} if (isReturn) {{
            load('https://libs.test/slider.js?v=2&lang=en');
            new Image().src = 'https://sync.test/a?page=' + encodeURIComponent(location.href);
        }}"
    );
    let audit = |more: &str| {
        let worker = "onactivate = () => clients.claim(); onfetch = (event) => event.respondWith(fetch(event.request))";
        let cookie = [(header::SET_COOKIE, "id=9f8a7c6e5d4b3a21; Max-Age=31536000; SameSite=None; Secure")];
        let sync = move || async move { (cookie, Redirect::to("https://match.test/b?id=9f8a7c6e5d4b3a21")) };
        let pages =
            Pages::new().page(HOME, page(0, &format!("{body} {more}"))).route("https://sync.test/a", sync);
        let pages =
            pages.file("https://site.test/sw.js", worker).file("https://libs.test/slider.js", "var slider");
        let audit = json(&serve(pages), &[]);
        json!([audit["findings"], audit["loads"], audit["third_parties"]])
    };
    assert_eq!(audit("navigator.serviceWorker.register('/sw.js')"), audit(""));
}
