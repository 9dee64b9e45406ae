//! Requests are recorded whole.

use axum::extract::WebSocketUpgrade;
use axum::response::{Html, Redirect};
use trackhound::browser::Options;

use trackhound::visit::{Job, Kind, Visit};

use crate::crawled::{Facts, crawl, full_browser, visit, visit_for, visit_with};
use crate::support::{Pages, Web};

#[test]
fn bodies_headers_and_socket_messages_are_kept() {
    let script = "
        fetch('https://t.test/text', { method: 'POST', body: 'plain', headers: { 'X-Visitor': 'v1' } });
        fetch('https://t.test/bytes', { method: 'POST', body: new Uint8Array([0, 255, 31, 139]) });
        navigator.sendBeacon('https://t.test/blob', new Blob(['in a blob']));
        fetch('https://t.test/long', { method: 'POST', body: 'x'.repeat(1e6) });
        addEventListener('pagehide', () => navigator.sendBeacon('https://t.test/last', new Blob(['goodbye'])));
        const socket = new WebSocket('wss://t.test/socket');
        socket.onopen = () => { socket.send('hello'); socket.send(new Uint8Array([1, 2])) };
        ({ '\\ud800'() { new Image().src = 'https://t.test/odd-name' } })['\\ud800']()";
    let pages = Pages::new().file("https://t.test/t.js", script).route(
        "https://t.test/socket",
        |upgrade: WebSocketUpgrade| async {
            upgrade.on_upgrade(|mut socket| async move { while socket.recv().await.is_some() {} })
        },
    );
    let visit = visit_with("<script src=//t.test/t.js></script>", pages, &["--keep-scripts"]);

    assert_eq!(visit.sent("https://t.test/text"), "plain");
    assert_eq!(visit.request("https://t.test/text").headers.get("x-visitor"), Some("v1"));
    assert_eq!(*visit.request("https://t.test/bytes").body, [0, 255, 31, 139]);
    assert_eq!(visit.sent("https://t.test/blob"), "in a blob");
    assert_eq!(visit.sent("https://t.test/last"), "goodbye");
    assert_eq!(visit.request("https://t.test/long").body.len(), 256 << 10);
    assert_eq!(visit.request("wss://t.test/socket").messages, [&b"hello"[..], &[1, 2]]);
    assert_eq!(visit.request("https://t.test/odd-name").initiators, ["https://t.test/t.js"]);
    let answer = visit.request("https://t.test/t.js").response.as_ref().unwrap();
    assert_eq!((answer.status, answer.hash.as_ref().map(String::len)), (200, Some(64)));
    assert_eq!(visit.sources, [("https://t.test/t.js".into(), script.into())].into());
}

#[test]
fn each_hop_of_a_redirect_is_a_request_with_its_own_cookies() {
    let cookie = [("set-cookie", "uid=7; SameSite=None; Secure; Max-Age=9999")];
    let pages = Pages::new()
        .route("https://a.test/pixel", move || async move { (cookie, Redirect::to("https://a.test/sync")) });
    let visit = visit("<img src=https://a.test/pixel>", pages);

    let (first, second) = (visit.request("https://a.test/pixel"), visit.request("https://a.test/sync"));
    assert_eq!((visit.requests[0].kind, first.kind), (Kind::Page, Kind::Image));
    assert_eq!(first.response.as_ref().unwrap().headers.get("set-cookie"), Some(cookie[0].1));
    assert_eq!(second.redirected_from.as_deref(), Some("https://a.test/pixel"));
    assert_eq!((first.headers.get("cookie"), second.headers.get("cookie")), (None, Some("uid=7")));
    assert_eq!(second.initiators, ["https://site.test/"]);
}

#[test]
fn a_full_browser_takes_third_party_cookies_too() {
    let cookie = [("set-cookie", "uid=7; SameSite=None; Secure")];
    let frame = "<script>document.cookie = 'own=8; SameSite=None; Secure'; fetch('/seen')</script>";
    let pages = Pages::new().route("https://t.test/frame", move || async move { (cookie, Html(frame)) });
    let visit =
        visit_with("<iframe src=https://t.test/frame></iframe>", pages, &["--browser", &full_browser()]);
    assert_eq!(visit.request("https://t.test/seen").headers.get("cookie"), Some("uid=7; own=8"));
}

#[test]
fn each_site_gets_a_fresh_profile() {
    let frame = "<script>navigator.sendBeacon('/seen', document.cookie); document.cookie = 'a=1; SameSite=None; Secure'</script>";
    let html = "<iframe src=https://t.test/frame></iframe>";
    let web = Web::serve(
        Pages::new()
            .page("https://t.test/frame", frame)
            .page("https://a.test/", html)
            .page("https://b.test/", html),
    );
    let crawled = crawl(&web, "a.test b.test", &["--jobs", "1"]);
    for entry in ["a.test", "b.test"] {
        assert_eq!(
            (&*crawled.visit(entry).sent("https://t.test/seen"), crawled.visit(entry).cookies.len()),
            ("", 1)
        );
    }
}

#[test]
fn rule_for_a_whole_host_stops_its_sockets_and_no_others() {
    let urls = ["wss://live.t.test/socket", "wss://chat.test/socket", "wss://site.test/socket"];
    let page = format!("<script>for (const url of {urls:?}) new WebSocket(url)</script>");
    let pages = urls.iter().fold(Pages::new().page("https://site.test/", page), |pages, url| {
        let accept = |upgrade: WebSocketUpgrade| async { upgrade.on_upgrade(async |_| ()) };
        pages.route(&url.replace("wss:", "https:"), accept)
    });
    let web = Web::serve(pages);
    let block = ["||t.test^$third-party", "||chat.test/events^", "||site.test^$third-party"];
    let job = Job { entry: "site.test".into(), block: block.map(String::from).into(), ..Job::default() };
    let options = Options { proxy: web.proxy().parse().ok(), insecure: true, ..Options::default() };
    let visit = visit_for(job, options);
    assert_eq!(urls.map(|url| visit.request(url).blocked), [true, false, false]);
    assert_eq!(urls.map(|url| web.saw(&url.replace("wss:", "https:"))), [false, true, true]);
}

#[test]
fn request_that_a_service_worker_passes_on_is_recorded_once_for_who_asked() {
    let worker = "oninstall = (event) => event.waitUntil(fetch('/logo.svg'));
        onactivate = () => clients.claim();
        onfetch = (event) => event.respondWith(fetch(event.request))";
    let tracker = "navigator.serviceWorker.oncontrollerchange = () => {
        fetch('https://t.test/hit', { method: 'POST', body: 'seen', mode: 'no-cors', credentials: 'include' });
        new Image().src = 'https://t.test/sync' }";
    let cookie = [("set-cookie", "id=9f8a7c6e; SameSite=None; Secure")];
    let pages = Pages::new()
        .file("https://site.test/sw.js", worker)
        .file("https://site.test/logo.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>")
        .route("https://t.test/t.js", move || async move { (cookie, tracker) })
        .route("https://t.test/sync", || async { Redirect::to("https://match.test/id") });
    let html = "<img src=/logo.svg><script src=//t.test/t.js></script><script>navigator.serviceWorker.register('/sw.js')</script>";
    let visit = visit(html, pages);

    let senders = |url: &str| -> Vec<_> {
        let same = visit.requests.iter().filter(|request| request.url == url);
        same.map(|request| (request.kind, request.initiators.join(" "))).collect()
    };
    let by_tracker = |kind| [(kind, "https://t.test/t.js".to_owned())];
    assert_eq!(senders("https://t.test/hit"), by_tracker(Kind::Fetch));
    assert_eq!(senders("https://t.test/sync"), by_tracker(Kind::Image));
    assert_eq!(senders("https://match.test/id"), by_tracker(Kind::Image));
    assert_eq!(visit.sent("https://t.test/hit"), "seen");
    assert_eq!(visit.request("https://t.test/hit").headers.get("cookie"), Some("id=9f8a7c6e"));
    // What the worker fetches for itself stays, though the page has fetched the same.
    let logo = senders("https://site.test/logo.svg");
    assert!(logo.len() == 2 && logo.contains(&(Kind::Fetch, "https://site.test/sw.js".into())), "{logo:?}");
}

/// Visits a page that runs `script` once `worker` has taken control of it.
fn visit_controlled(worker: &str, script: &str, pages: Pages, block: &[&str]) -> (Visit, Web) {
    let worker = format!(
        "onactivate = (event) => event.waitUntil(registration.navigationPreload.enable().then(() => clients.claim()));
        {worker}"
    );
    let html = format!(
        "<body><script>const load = (tag, src) => new Promise((onload) =>
          document.body.append(Object.assign(document.createElement(tag), {{ src, onload, onerror: onload }})));
        load('img', 'https://t.test/early').then(() => navigator.serviceWorker.register('/sw.js'));
        navigator.serviceWorker.oncontrollerchange = () => {{ {script} }}</script>"
    );
    let web = Web::serve(pages.page("https://site.test/", html).file("https://site.test/sw.js", worker));
    let block = block.iter().map(|rule| rule.to_string()).collect();
    let options = Options { proxy: web.proxy().parse().ok(), insecure: true, ..Options::default() };
    (visit_for(Job { entry: "site.test".into(), block, ..Job::default() }, options), web)
}

#[test]
fn service_worker_that_reorders_preloads_or_is_redirected_hides_no_sender() {
    let worker = "onfetch = (event) => event.respondWith((async ({ url, method }) => {
        if (method === 'GET') return (await event.preloadResponse) ?? fetch(event.request);
        const body = await event.request.text();
        if (body === 'one') await fetch('/pause');
        return fetch(url, { method, body }) })(event.request))";
    let script = "for (const body of ['one', 'two']) fetch('https://t.test/hit', { method: 'POST', body });
        load('iframe', '/frame'); load('script', 'https://cdn.test/moved.js')";
    let pages = Pages::new()
        .page("https://site.test/frame", "Frame")
        .route("https://cdn.test/moved.js", || async { Redirect::to("https://t.test/t.js") })
        .file("https://t.test/t.js", "screen.width");
    let (visit, _) = visit_controlled(worker, script, pages, &[]);

    let all = |url: &'static str| visit.requests.iter().filter(move |request| request.url == url);
    let hits = all("https://t.test/hit").map(|hit| (&hit.body[..], hit.initiators.join(" ")));
    assert_eq!(
        hits.collect::<Vec<_>>(),
        [b"one", b"two"].map(|body| (&body[..], "https://site.test/".into()))
    );
    assert_eq!(all("https://site.test/frame").map(|frame| frame.kind).collect::<Vec<_>>(), [Kind::Frame]);
    assert_eq!(visit.executors("Screen.width"), ["https://t.test/t.js"].into());
}

#[test]
fn request_that_was_blocked_is_not_taken_for_a_service_workers_own() {
    let worker = "oninstall = (event) => event.waitUntil(fetch('https://t.test/early'))";
    let (visit, _) = visit_controlled(worker, "", Pages::new(), &["||t.test/early$image"]);
    let same = visit.requests.iter().filter(|request| request.url == "https://t.test/early");
    let same: Vec<_> = same.map(|request| (request.kind, request.blocked)).collect();
    assert_eq!(same, [(Kind::Image, true), (Kind::Fetch, false)]);
}

#[test]
fn rule_for_pictures_stops_one_that_a_service_worker_passes_on() {
    let worker = "onfetch = (event) => event.respondWith(fetch(event.request))";
    let script = "load('img', 'https://t.test/api?pixel'); fetch('https://t.test/api?data')";
    let (visit, web) = visit_controlled(worker, script, Pages::new(), &["||t.test/api?$third-party,image"]);
    let urls = ["https://t.test/api?pixel", "https://t.test/api?data"];
    assert_eq!(urls.map(|url| (visit.request(url).blocked, web.saw(url))), [(true, false), (false, true)]);
}
