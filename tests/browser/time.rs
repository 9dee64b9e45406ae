//! Trackers that wait are found, and skipping time changes nothing else.

use std::time::Duration;

use axum::extract::RawQuery;

use crate::crawled::{Facts, visit, visit_with};
use crate::support::Pages;

/// Answers after as many milliseconds as the query says.
fn slow() -> Pages {
    Pages::new().route("https://t.test/slow", |RawQuery(delay): RawQuery| async {
        tokio::time::sleep(Duration::from_millis(delay.unwrap().parse().unwrap())).await;
        "answer"
    })
}

const HIT: &str = "const hit = (name, body) => navigator.sendBeacon('https://t.test/hit/' + name, body);";

#[test]
fn trackers_that_wait_for_time_gestures_or_leaving_are_found() {
    let script = "
        const start = [Date.now(), +new Date(), performance.now()];
        setTimeout(() => hit('timer', [Date.now(), +new Date(), performance.now()].every((now, i) => now - start[i] >= 29990)), 30000);
        let ticks = 0; setInterval(() => ++ticks === 25 && hit('interval'), 1000);
        (function chain(left) { left ? setTimeout(chain, 50, left - 1) : hit('chain') })(200);
        (function frames(left) { left ? requestAnimationFrame(() => frames(left - 1)) : hit('frames') })(10);
        (async () => { for (let i = 0; i < 9; i++) { await new Promise((go) => setTimeout(go, 3000)); await fetch('/queue') } hit('queue') })();
        requestIdleCallback(() => setTimeout(() => hit('idle'), 4000));
        clearTimeout(setTimeout(() => hit('cancelled'), 5000));
        addEventListener('scroll', (event) => hit('scroll', event.isTrusted), { once: true });
        addEventListener('wheel', () => hit('wheel'), { once: true });
        setTimeout(() => addEventListener('mousemove', (event) => hit('pointer', event.isTrusted), { once: true }), 8000);
        new IntersectionObserver(([end]) => end.isIntersecting && hit('in-view')).observe(end);
        addEventListener('pagehide', () => { screen.width; hit('pagehide') });
        document.addEventListener('visibilitychange', () => fetch('https://t.test/hit/hidden', { keepalive: true }));
        new Worker('/worker.js');";
    let pages = Pages::new()
        .file("https://site.test/worker.js", "setTimeout(() => fetch('https://t.test/hit/worker'), 25000)")
        .page("https://other.test/", format!("<script>{HIT} setTimeout(() => hit('frame'), 25000)</script>"));
    let html = format!(
        "<!doctype html><iframe src=//other.test></iframe><p style=height:5000px><p id=end>End<script>{HIT}{script}</script>"
    );
    // The time-out is shorter than the timers, so real time cannot have run them.
    let visit = visit_with(&html, pages, &["--timeout", "24"]);

    for name in "interval chain frames queue idle wheel in-view pagehide hidden worker frame".split(' ') {
        visit.request(&format!("https://t.test/hit/{name}"));
    }
    for name in ["timer", "scroll", "pointer"] {
        assert_eq!(visit.sent(&format!("https://t.test/hit/{name}")), "true", "{name}");
    }
    assert!(!visit.requested("https://t.test/hit/cancelled"));
    assert_eq!(visit.executors("Screen.width"), ["https://site.test/"].into());
}

#[test]
fn time_never_jumps_past_a_pending_answer() {
    let script = "
        const sleep = (span) => new Promise((go) => setTimeout(go, span, 'timed out'));
        const ask = (span) => Promise.race([fetch('https://t.test/slow?' + span).then((answer) => answer.text()), sleep(span + 4000)]);
        (async () => {
          const answers = [await ask(300), await ask(3000)];
          await sleep(6000);
          answers.push(await ask(1200));
          await sleep(6000);
          answers.push(await ask(6000));
          hit('chain', answers);
        })()";
    let visit = visit(&format!("<script>{HIT}{script}</script>"), slow());
    assert_eq!(visit.sent("https://t.test/hit/chain"), "answer,answer,answer,answer");
}

#[test]
fn long_poll_that_never_ends_hides_no_timer() {
    let script = "fetch('https://t.test/slow?999000'); setTimeout(() => hit('late'), 28000)";
    let visit = visit_with(&format!("<script>{HIT}{script}</script>"), slow(), &["--timeout", "14"]);
    visit.request("https://t.test/hit/late");
}
