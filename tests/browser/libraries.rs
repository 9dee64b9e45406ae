//! The crawler against real libraries from npm, which `make test` installs beside this file.

use std::path::Path;
use std::process::{Command, Stdio};

use axum::Router;
use axum::http::{StatusCode, Uri};
use axum::response::IntoResponse;
use trackhound::visit::ConsentOutcome;

use crate::crawled::{Facts, crawl, eventually, full_browser};
use crate::support::{Pages, Web};

/// Serves the packages at `/npm/` on every host.
fn with_packages(pages: Pages) -> Web {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser/node_modules");
    assert!(installed.is_dir(), "run `npm ci` in tests/browser, or `make test`");
    let package = move |uri: Uri| async move {
        let path = installed.join(&uri.path()["/npm/".len()..]);
        let kind = [(
            "content-type",
            format!("{};charset=utf-8", mime_guess::from_path(&path).first_or_text_plain()),
        )];
        std::fs::read(path)
            .map_or(StatusCode::NOT_FOUND.into_response(), |bytes| (kind, bytes).into_response())
    };
    Web::serve(Router::from(pages).route("/npm/{*path}", axum::routing::get(package)))
}

#[test]
fn real_consent_libraries_start_their_trackers_only_when_accepted() {
    let sites = [
        (
            "vanilla.test",
            "<link rel=stylesheet href=/npm/vanilla-cookieconsent/dist/cookieconsent.css>
            <script src=/npm/vanilla-cookieconsent/dist/cookieconsent.umd.js></script>
            <script type=text/plain data-category=stats>track()</script>
            <script>CookieConsent.run({ categories: { needed: { readOnly: true, enabled: true }, stats: {} },
              language: { default: 'it', translations: { it: {
                consentModal: { title: 'Usiamo i cookie', description: 'Per misurare le visite.', acceptAllBtn: 'Accetta tutto', showPreferencesBtn: 'Gestisci preferenze' },
                preferencesModal: { title: 'Preferenze cookie', acceptAllBtn: 'Accetta tutto', savePreferencesBtn: 'Salva', sections: [{ title: 'Statistiche', linkedCategory: 'stats' }] },
              } } } })</script>",
        ),
        (
            "osano.test",
            "<link rel=stylesheet href=/npm/cookieconsent/build/cookieconsent.min.css>
            <script src=/npm/cookieconsent/build/cookieconsent.min.js></script>
            <script>cookieconsent.initialise({ type: 'opt-in', onStatusChange: (status) => status === 'allow' && track() })</script>",
        ),
        (
            "klaro.test",
            "<script>klaroConfig = { lang: 'de', acceptAll: true, services: [{ name: 'stats', purposes: ['analytics'] }] }</script>
            <script defer src=/npm/klaro/dist/klaro.js></script>
            <script type=text/plain data-type=application/javascript data-name=stats>track()</script>",
        ),
        (
            "orejime.test",
            "<link rel=stylesheet href=/npm/orejime/dist/orejime-standard.css>
            <script>orejimeConfig = { privacyPolicyUrl: '/privacy', purposes: [{ id: 'stats', title: 'Estadísticas' }] }</script>
            <template data-purpose=stats><script>track()</script></template>
            <script src=/npm/orejime/dist/orejime-standard-es.js></script>",
        ),
        (
            "citron.test",
            "<script src=/npm/tarteaucitronjs/tarteaucitron.js></script>
            <script>tarteaucitronForceLanguage = 'fr';
              tarteaucitron.init({ orientation: 'middle', highPrivacy: true, AcceptAllCta: true, DenyAllCta: true, showIcon: true });
              tarteaucitron.services.stats = { key: 'stats', type: 'analytic', name: 'Stats', needConsent: true, cookies: [], js: track };
              (tarteaucitron.job = []).push('stats')</script>",
        ),
    ];
    let start = "<!doctype html><body><main>News</main><script>function track() { fetch('https://t.test/hit') }</script>";
    let web = with_packages(sites.iter().fold(Pages::new(), |pages, (site, html)| {
        pages.page(&format!("https://{site}/"), [start, html].concat())
    }));
    for (choice, outcome) in [
        ("accept", ConsentOutcome::Accepted),
        ("reject", ConsentOutcome::Rejected),
        ("ignore", ConsentOutcome::Ignored),
    ] {
        let crawled = crawl(&web, &sites.map(|(site, _)| site).join(" "), &["--consent", choice]);
        let found = sites.map(|(site, _)| {
            (site, crawled.visit(site).consent, crawled.visit(site).requested("https://t.test/hit"))
        });
        assert_eq!(found, sites.map(|(site, _)| (site, outcome, choice == "accept")));
    }
}

#[test]
fn bot_detectors_see_no_bot() {
    let html = "<body><script type=module>
        import { load } from '/npm/@fingerprintjs/botd/dist/botd.esm.js';
        import Scanner from '/npm/fpscanner/dist/fpScanner.es.js';
        const botd = await load({ monitoring: false });
        botd.detect();
        const { fastBotDetectionDetails } = await new Scanner().collectFingerprint({ encrypt: false });
        const all = Object.entries({ ...botd.getDetections(), ...fastBotDetectionDetails });
        const found = all.filter(([, check]) => check.bot || check.detected).map(([name]) => name);
        navigator.sendBeacon('/found', all.length > 30 ? found.join() : 'too few checks')</script>";
    let web = with_packages(Pages::new().page("https://site.test/", html));
    for args in [&[][..], &["--browser", &full_browser()]] {
        assert_eq!(
            crawl(&web, "site.test", args).visit("site.test").sent("https://site.test/found"),
            "",
            "{args:?}"
        );
    }
}

/// The result of each test of a suite in `html`, in the crawler and in a browser without the sensor.
fn with_and_without_sensor(html: &str) -> [String; 2] {
    let web = with_packages(Pages::new().page("https://site.test/", html));
    let visit = crawl(&web, "site.test", &[]).visit("site.test").clone();
    let web = with_packages(Pages::new().page("https://site.test/", html));
    let profile = tempfile::tempdir().unwrap();
    // The browser ends with its standard input, which is where it awaits commands.
    let mut plain = Command::new("sh")
        .args([
            "-c",
            r#"exec "$@" 3<&0 4>/dev/null"#,
            "sh",
            &full_browser(),
            "--headless",
            "--remote-debugging-pipe",
        ])
        .args([
            "--no-sandbox",
            "--ignore-certificate-errors",
            "--no-first-run",
            "--disable-background-networking",
        ])
        .args([
            format!("--proxy-server={}", web.proxy()),
            format!("--user-data-dir={}", profile.path().display()),
        ])
        .arg("https://site.test/")
        .env("TZ", &visit.device["time zone"])
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the suite ends", || web.saw("https://site.test/results"));
    plain.wait().unwrap();
    let without = web.seen().into_iter().find(|seen| seen.url.ends_with("/results")).unwrap().body;
    [visit.sent("https://site.test/results"), String::from_utf8_lossy(&without).into()]
}

fn scripts(folder: &str, names: &str) -> String {
    names.split_whitespace().map(|name| format!("<script src=/npm/{folder}/{name}.js></script>")).collect()
}

#[test]
fn test_suites_of_real_libraries_give_the_same_results_with_the_sensor() {
    let send = "fetch('/results', { method: 'POST', body: results.sort().join('\\n') })";
    let language = format!(
        "{}<script>const results = [], env = jasmine.getEnv();
        env.addReporter({{ reportSpecResults: (spec) => results.push(spec.results().passed() + ' ' + spec.getFullName()), reportRunnerResults: () => {send} }});
        env.execute()</script>",
        scripts("es5-shim/tests", "lib/jasmine helpers/h-matchers ../es5-shim ../es5-sham spec/s-array spec/s-date spec/s-error spec/s-function spec/s-global spec/s-number spec/s-object spec/s-string"),
    );
    // Its tests of gestures are left out, since they race real time, and those that need its own build.
    let dom = format!(
        "<div id=qunit></div><div id=qunit-fixture></div>{}<script>Simulator.setType('touch'); Simulator.events.touch.fakeSupport();
        const results = []; QUnit.testDone((test) => results.push(!test.failed + ' ' + test.name)); QUnit.done(() => {send})</script>{}",
        scripts("hammerjs/tests/unit", "assets/jquery.min assets/lodash.compat assets/qunit assets/utils ../../../hammer-simulator/index"),
        scripts("hammerjs/tests/unit", "../../hammer test_enable test_hammer test_events"),
    );
    for (html, least) in [(language, 300), (dom, 10)] {
        let [with, without] = with_and_without_sensor(&html);
        assert!(without.matches("true ").count() > least, "{without}");
        assert_eq!(with, without);
    }
}
