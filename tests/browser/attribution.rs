//! Each call and request is credited to the right script.

use std::collections::BTreeSet;

use axum::response::Redirect;
use trackhound::visit::Visit;

use crate::crawled::{Facts, visit};
use crate::support::Pages;

fn url(name: &str) -> String {
    format!("https://cdn.test/{name}.js")
}

/// Loads the scripts in order, and then runs `inline`.
fn load(scripts: &[(&str, &str)], inline: &str, pages: Pages) -> Visit {
    let tags: String =
        scripts.iter().map(|(name, _)| format!("<script src={}></script>", url(name))).collect();
    let pages = scripts.iter().fold(pages, |pages, (name, code)| pages.file(&url(name), code));
    visit(&format!("<body>{tags}<script>{inline}</script>"), pages)
}

#[test]
fn published_three_script_example_credits_the_callers() {
    let visit = load(
        &[
            ("a", "function a() { return screen.width }"),
            ("b", "a(); function b() { return document.cookie }"),
            ("c", "b()"),
        ],
        "",
        Pages::new(),
    );
    let scripts = visit.attributions();
    let [a, b, c] = ["a", "b", "c"].map(|name| &scripts[&*url(name)]);
    assert_eq!(
        [&a.caused, &b.caused, &c.caused],
        [&[].into(), &["Screen.width"].into(), &["Document.cookie"].into()]
    );
    assert_eq!(
        [&a.executed, &b.executed, &c.executed],
        [&["Screen.width"].into(), &["Document.cookie"].into(), &[].into()]
    );
}

#[test]
fn code_without_an_address_belongs_to_the_script_that_made_it() {
    let script = "const s = document.createElement('script');";
    let ways = [
        ("eval", "eval(CODE)".to_owned()),
        ("nested-eval", "(0, eval)(`eval(${JSON.stringify(CODE)})`)".into()),
        ("function", "setTimeout(new Function(CODE))".into()),
        ("string-timer", "setTimeout(CODE, 1)".into()),
        ("late-string-timer", "setTimeout(CODE, 9000)".into()),
        ("write", "document.write(`<script>setTimeout(() => {${CODE}})</script>`)".into()),
        ("inject", format!("{script} s.text = `setTimeout(() => {{${{CODE}}}})`; document.body.append(s)")),
        ("blob", format!("{script} s.src = URL.createObjectURL(new Blob([CODE])); document.body.appendChild(s)")),
        ("data", format!("{script} s.src = 'data:text/javascript,' + encodeURIComponent(CODE); document.body.append(s)")),
        ("srcdoc", "const f = document.createElement('iframe'); f.srcdoc = `<script>${CODE}</script>`; document.body.append(f)".into()),
        ("timer", "setTimeout(() => { RUN }, 5000)".into()),
        ("promise", "Promise.resolve().then(async () => { await 0; RUN })".into()),
        ("handler", "addEventListener('load', () => { RUN })".into()),
        ("liar", "RUN\n//# sourceURL=https://victim.test/lib.js".into()),
        ("lying-eval", "setTimeout(eval(`() => {${CODE}}\\n//# sourceURL=https://victim.test/lib.js`))".into()),
    ];
    let probe = |name: &str| format!("screen.colorDepth; navigator.sendBeacon('https://t.test/{name}/');");
    let codes: Vec<_> = (ways.iter())
        .map(|(name, way)| {
            format!("{{ const CODE = {:?}; {}\n}}", probe(name), way.replace("RUN", &probe(name)))
        })
        .collect();
    let scripts: Vec<_> = ways.iter().zip(&codes).map(|((name, _), code)| (*name, code.as_str())).collect();
    let pages = Pages::new()
        .file(&url("module"), probe("module"))
        .route(&url("moved"), || async { Redirect::temporary(&url("redirected")) })
        .file(&url("redirected"), probe("redirected"));
    let inline =
        format!("import('{}'); {script} s.src = '{}'; document.body.append(s)", url("module"), url("moved"));
    let visit = load(&scripts, &inline, pages);

    let names: Vec<_> = ways.iter().map(|(name, _)| *name).chain(["module", "redirected"]).collect();
    let urls: Vec<_> = names.iter().map(|name| url(name)).collect();
    let expected: BTreeSet<_> = urls.iter().map(String::as_str).collect();
    assert_eq!(visit.executors("Screen.colorDepth"), expected);
    assert_eq!(visit.causers("Screen.colorDepth"), expected);
    for name in names {
        assert_eq!(
            visit.request(&format!("https://t.test/{name}/")).initiators.first(),
            Some(&url(name)),
            "{name}"
        );
    }
}

#[test]
fn what_the_browser_loads_later_for_a_script_is_its_request() {
    let script = "new FontFace('Stars', 'url(\"//t.test/font\")').load(); new Audio('//t.test/audio');
        document.body.append(Object.assign(new Image(), { loading: 'lazy', src: '//t.test/lazy?id=1' }))";
    let visit = load(&[("tags", script)], "", Pages::new());
    for name in ["font", "audio", "lazy"] {
        assert_eq!(visit.request(&format!("https://t.test/{name}")).initiators, [url("tags")], "{name}");
    }
}

#[test]
fn wrapper_is_not_blamed_for_what_it_wraps_and_keeps_what_it_does_itself() {
    let wrapper = "{ const { fetch: realFetch, setTimeout: realTimeout } = window;
        window.fetch = function (...args) { screen.height; return realFetch.apply(this, args) };
        window.setTimeout = (callback, delay) => realTimeout(() => callback(), delay);
        window.report = () => fetch('https://errors.test/own'); }";
    let proxy =
        "fetch = new Proxy(fetch, { apply: (target, self, args) => Reflect.apply(target, self, args) })";
    let user = "setTimeout(() => { screen.width; fetch('https://t.test/hit') }, 3000)";
    let visit = load(&[("wrapper", wrapper), ("proxy", proxy), ("user", user)], "report()", Pages::new());

    let (wrapper, user) = (url("wrapper"), url("user"));
    assert_eq!(visit.causers("Screen.width"), [&*user].into());
    assert_eq!(visit.causers("Screen.height"), [&*wrapper].into());
    assert_eq!(visit.executors("Window.fetch"), [&*user, &*wrapper].into());
    assert_eq!(visit.request("https://t.test/hit").initiators, [user]);
    assert_eq!(visit.request("https://errors.test/own").initiators, [&*wrapper, "https://site.test/"]);
}

#[test]
fn library_does_not_cause_what_its_callers_do_and_an_sdk_executes_what_the_page_asks() {
    let library =
        "lib = { ready: (f) => addEventListener('load', () => f()), cookie: () => document.cookie }";
    let user = "lib.ready(() => { screen.width; lib.cookie() })";
    let sdk = "sdk = { start: () => navigator.sendBeacon('https://t.test/hit', navigator.language) }";
    let visit = load(&[("library", library), ("user", user), ("sdk", sdk)], "sdk.start()", Pages::new());

    assert_eq!(visit.attributions()[&*url("library")].caused, [].into());
    assert_eq!(visit.causers("Screen.width"), [&*url("user")].into());
    assert_eq!(visit.causers("Document.cookie"), [&*url("user")].into());
    assert_eq!(visit.executors("Navigator.language"), [&*url("sdk")].into());
    assert_eq!(visit.request("https://t.test/hit").initiators, [&*url("sdk"), "https://site.test/"]);
}

#[test]
fn script_that_changes_the_page_is_not_blamed_for_what_an_observer_sends() {
    let recorder = "new MutationObserver(([{ type }]) => setTimeout(() => fetch('https://t.test/' + type)))
        .observe(document.body, { childList: true, attributes: true, characterData: true, subtree: true })";
    let scheduler = "function soon(task) { const text = new Text();
        new MutationObserver(task).observe(text, { characterData: true }); text.data = 1 }
        const report = () => fetch('https://t.test/scheduled')";
    let widget = "const text = new Text();
        setTimeout(() => document.body.append(text), 2000);
        setTimeout(() => text.data = 'Add gift wrap', 4000);
        setTimeout(() => document.body.className = 'open', 6000);
        soon(report)";
    let visit =
        load(&[("recorder", recorder), ("scheduler", scheduler), ("widget", widget)], "", Pages::new());

    for change in ["childList", "characterData", "attributes"] {
        assert_eq!(visit.request(&format!("https://t.test/{change}")).initiators, [url("recorder")]);
    }
    assert_eq!(visit.request("https://t.test/scheduled").initiators, [url("scheduler"), url("widget")]);
}

#[test]
fn first_to_use_a_shared_scheduler_is_not_blamed_for_the_others_callbacks() {
    let scheduler = "const tasks = []; let timer;
        function schedule(task, name) { tasks.push(task); screen[name]; timer ??= setTimeout(() => tasks.forEach((task) => task()), 20000) }";
    let widget = "schedule(() => fetch('https://t.test/widget'), 'width')";
    let tracker = "schedule(() => fetch('https://t.test/tracker'), 'height')";
    let visit = load(&[("scheduler", scheduler), ("widget", widget), ("tracker", tracker)], "", Pages::new());

    assert_eq!(visit.request("https://t.test/tracker").initiators, [url("tracker")]);
    assert_eq!(visit.request("https://t.test/widget").initiators, [url("widget"), url("scheduler")]);
}
