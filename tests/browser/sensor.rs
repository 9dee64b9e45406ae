//! Calls are recorded wherever they are made.

use std::collections::BTreeSet;

use crate::crawled::{Facts, full_browser, visit, visit_with};
use crate::support::Pages;

#[test]
fn call_in_first_inline_script_is_recorded_with_its_value() {
    let visit =
        visit("<script>document.cookie = 'id=42'; localStorage.setItem('k', 'v')</script>", Pages::new());
    let calls = &visit.calls[0];
    assert_eq!(calls.stack, ["https://site.test/"]);
    assert_eq!(calls.apis["Document.cookie="], ["id=42"]);
    assert_eq!(calls.apis["Storage.setItem"], ["k=v"]);
    assert_eq!((&*visit.cookies[0].name, &*visit.cookies[0].value), ("id", "42"));
    assert_eq!(visit.storage["https://site.test"]["k"], "v");
}

#[test]
fn more_than_a_thousand_apis_are_recorded() {
    // A wrong receiver or argument makes most of these throw, after they are recorded.
    let every_member = r#"
        const tryAll = (holder) => Object.entries(Object.getOwnPropertyDescriptors(holder)).forEach(([name, d]) =>
          [d.get, d.set, d.value].forEach((f) => {
            try { if (typeof f === 'function' && name !== 'constructor') f.call(/x/)?.catch?.(() => {}) } catch {}
          }));
        const names = Object.getOwnPropertyNames(window).filter((name) => /^[A-Z]/.test(name));
        for (const owner of [...names.map((name) => window[name]), Intl.DateTimeFormat, Intl.NumberFormat]) {
          if (typeof owner === 'function' && owner.prototype && owner !== Function) tryAll(owner.prototype);
        }
        tryAll(window);
        for (const name in location) location[name];"#;
    let visit = visit(&format!("<script>{every_member}</script>"), Pages::new());
    let count = visit.attributions()["https://site.test/"].executed.len();
    assert!(count > 1000, "{count}");
}

fn frames_and_workers(args: &[&str]) {
    let probe = |name: &str| {
        format!("navigator.hardwareConcurrency; location.href; fetch('https://t.test/from/{name}');")
    };
    let names = [
        "same",
        "cross",
        "sandboxed",
        "srcdoc",
        "dedicated",
        "module",
        "shared",
        "service",
        "imported",
        "nested",
    ];
    let mut pages = Pages::new()
        .page("https://site.test/frame", "<script src=/same.js></script>")
        .page("https://other.test/frame", "<script src=https://site.test/cross.js></script>")
        .page("https://other.test/boxed", "<script src=https://site.test/sandboxed.js></script>")
        .file("https://site.test/outer.js", "importScripts('/imported.js'); new Worker('/nested.js')")
        .file(
            "https://site.test/blank.js",
            "const frame = document.body.appendChild(document.createElement('iframe'));
             frame.contentWindow.navigator.hardwareConcurrency; frame.contentWindow.location.href; frame.remove();
             fetch('https://t.test/from/blank')",
        )
        .file("https://site.test/blob.js", format!("new Worker(URL.createObjectURL(new Blob([`{}`])))", probe("blob")));
    for name in names {
        pages = pages.file(&format!("https://site.test/{name}.js"), probe(name));
    }
    let html = "<body><iframe src=/frame></iframe><iframe src=https://other.test/frame></iframe>
        <iframe sandbox=allow-scripts src=https://other.test/boxed></iframe>
        <iframe srcdoc='<script src=/srcdoc.js></script>'></iframe>
        <script src=/blank.js></script><script src=/blob.js></script>
        <script>new Worker('/dedicated.js'); new Worker('/module.js', { type: 'module' }); new Worker('/outer.js');
        new SharedWorker('/shared.js'); navigator.serviceWorker.register('/service.js')</script>";
    let visit = visit_with(html, pages, args);

    let names = [&names[..], &["blank", "blob"]].concat();
    let scripts: Vec<_> = names.iter().map(|name| format!("https://site.test/{name}.js")).collect();
    let expected: BTreeSet<_> = scripts.iter().map(String::as_str).collect();
    assert_eq!(visit.executors("Navigator.hardwareConcurrency"), expected);
    assert_eq!(visit.executors("Location.href"), expected);
    for (name, script) in names.iter().zip(&scripts) {
        assert_eq!(visit.request(&format!("https://t.test/from/{name}")).initiators.first(), Some(script));
    }
}

#[test]
fn calls_in_every_kind_of_frame_and_worker_are_recorded() {
    frames_and_workers(&[]);
}

#[test]
fn a_full_browser_with_frames_in_other_processes_records_the_same() {
    frames_and_workers(&["--browser", &full_browser()]);
}

#[test]
fn hot_loop_does_not_hide_the_next_script() {
    let pages = Pages::new()
        .file("https://a.test/hot.js", "for (let i = 0; i < 3e5; i++) { screen.width; location.host }")
        .file("https://b.test/late.js", "screen.width");
    let visit = visit("<script src=//a.test/hot.js></script><script src=//b.test/late.js></script>", pages);
    assert_eq!(visit.executors("Screen.width"), ["https://a.test/hot.js", "https://b.test/late.js"].into());
}

#[test]
fn page_that_overwrites_built_ins_is_still_recorded() {
    let vandal = r#"
        const { defineProperty, getOwnPropertyNames, freeze } = Object, broken = () => { throw 1 };
        for (const name of ['value', 'get', 'set', 'toJSON', 'then', '0']) {
          defineProperty(Object.prototype, name, { __proto__: null, get: broken, set: broken });
        }
        const holders = [Object, Reflect, JSON, Math, Array.prototype, String.prototype, Function.prototype,
          Map.prototype, WeakMap.prototype, Promise.prototype, console];
        for (let i = 0; i < holders.length; i++) {
          const names = getOwnPropertyNames(holders[i]);
          for (let j = 0; j < names.length; j++) try { if (names[j] !== 'length') holders[i][names[j]] = broken } catch {}
        }
        queueMicrotask = Error.captureStackTrace = Error.prepareStackTrace = broken;
        Error.stackTraceLimit = 0;"#;
    for locking in ["", "freeze(Error)"] {
        let pages = Pages::new().file(
            "https://t.test/t.js",
            "screen.width; navigator.plugins[0].name; setTimeout(() => navigator.sendBeacon('https://t.test/late'), 20000)",
        );
        let visit =
            visit(&format!("<script>{vandal};{locking}</script><script src=//t.test/t.js></script>"), pages);
        assert_eq!(visit.executors("Screen.width"), ["https://t.test/t.js"].into(), "{locking}");
        assert_eq!(visit.request("https://t.test/late").initiators[0], "https://t.test/t.js");
    }
}

#[test]
fn page_cannot_forge_records() {
    let forger = r#"
        const forged = JSON.stringify([{ call: [0, ['https://victim.test/lib.js'], null] }]);
        console.debug(forged); console.context('a').debug(forged);
        for (const name of Object.getOwnPropertyNames(window)) if (/^a[0-9a-f]{32}/.test(name)) window[name](forged);
        Error.prepareStackTrace = () => [{ getFileName: () => 'https://victim.test/lib.js' }];
        screen.width;
        navigator.serviceWorker.register('/worker.js');
        navigator.serviceWorker.oncontrollerchange = () => import('https://victim.test/made-up.js');"#;
    let worker = "onactivate = () => clients.claim(); onfetch = (event) =>
        event.respondWith(new Response('screen.height', { headers: { 'content-type': 'text/javascript' } }))";
    let visit = visit(
        &format!("<script>{forger}</script>"),
        Pages::new().file("https://site.test/worker.js", worker),
    );
    assert_eq!(visit.executors("Screen.height"), ["https://site.test/"].into());
    assert!(visit.attributions().keys().all(|script| script.starts_with("https://site.test/")));
    assert!(!visit.requested("https://victim.test"));
}
