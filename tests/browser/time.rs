//! Trackers that wait are found, and skipping time changes nothing else.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{RawQuery, WebSocketUpgrade};
use futures_util::{StreamExt, stream};
use std::convert::Infallible;

use crate::crawled::{Facts, crawl, full_browser, visit, visit_with};
use crate::support::{GIF, Pages, Web};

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

/// Each site runs one script, which must end by sending `right`.
fn all_send_right(scripts: &[(&str, &str)], pages: Pages, args: &[&str]) {
    let pages = scripts.iter().fold(pages, |pages, (name, script)| {
        pages.page(
            &format!("https://{name}.test/"),
            format!("<!doctype html><body><script>{HIT}{RACE}{script}</script>"),
        )
    });
    let sites: Vec<_> = scripts.iter().map(|(name, _)| format!("{name}.test")).collect();
    let crawled = crawl(&Web::serve(pages), &sites.join(" "), args);
    let wrong = sites.iter().map(|site| crawled.visit(site)).filter_map(|visit| {
        let sent = visit.requested("https://t.test/hit/").then(|| visit.sent("https://t.test/hit/"));
        let is_right = visit.is_good()
            && visit.site() == Some(visit.job.entry.clone())
            && sent.as_deref() == Some("right");
        (!is_right).then(|| format!("{}: {sent:?} {}", visit.job.entry, visit.reason))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

const RACE: &str = "const right = (is = true) => hit('', is ? 'right' : 'wrong');
    const race = (ask) => setTimeout(() => Promise.race([ask().then(() => true), new Promise((go) => setTimeout(go, 9000, false))]).then(right), 12000);";
const DIALOG: &str = "const dialog = (accepted) => {
    document.body.insertAdjacentHTML('beforeend', '<p id=box style=position:fixed>We use cookies on this site. <button>Accept</button>');
    box.onclick = () => { box.remove(); accepted() } };";

#[test]
fn time_out_does_not_beat_an_answer_that_was_asked_for_out_of_sight() {
    let late = || tokio::time::sleep(Duration::from_millis(1200));
    let pages = slow()
        .route("https://t.test/module.js", move || async move { (late().await, ([("content-type", "text/javascript")], "")).1 })
        .route("https://t.test/body", move |RawQuery(is_long): RawQuery| async move {
            let start = stream::once(async { Ok::<_, Infallible>("start") });
            let delay = Duration::from_millis(if is_long.is_some() { 5500 } else { 1200 });
            let rest = stream::once(async move { Ok((tokio::time::sleep(delay).await, "end").1) });
            ([("cache-control", "no-store"), ("content-type", "application/json")], Body::from_stream(start.chain(rest)))
        })
        .route("https://t.test/events", move || async move {
            let event = stream::once(async move { Ok::<_, Infallible>((late().await, "data: 1\n\n").1) });
            let events = stream::once(async { Ok(":\n\n") }).chain(event);
            ([("cache-control", "no-store"), ("content-type", "text/event-stream")], Body::from_stream(events))
        })
        .route("https://t.test/echo", move |upgrade: WebSocketUpgrade| async move {
            upgrade.on_upgrade(move |mut socket| async move {
                while let Some(Ok(message)) = socket.recv().await {
                    let _ = (late().await, socket.send(message).await);
                }
            })
        })
        .route("https://t.test/socket", move |upgrade: WebSocketUpgrade| async move {
            upgrade.on_upgrade(move |mut socket| async move {
                late().await;
                let _ = (socket.send("hello".into()).await, socket.recv().await);
            })
        })
        .page("https://t.test/frame", "<script>onmessage = () => setTimeout(() => fetch('/slow?700').then(() => parent.postMessage(1, '*')), 500)</script>")
        .file("https://worker.test/w.js", "onmessage = () => { for (const end = Date.now() + 1500; Date.now() < end;); postMessage(1) }");
    let scripts = [
        ("import", "race(() => import('https://t.test/module.js'))"),
        ("body", "race(() => fetch('https://t.test/body').then((answer) => answer.text()))"),
        ("bytes", "race(() => fetch('https://t.test/body?long').then((answer) => answer.bytes()))"),
        ("xhr", "race(() => new Promise((onload) => { const xhr = Object.assign(new XMLHttpRequest(), { onload }); xhr.open('GET', 'https://t.test/body?long'); xhr.send() }))"),
        ("events", "race(() => new Promise((go) => new EventSource('https://t.test/events').onmessage = go))"),
        (
            "reply",
            "const socket = new WebSocket('wss://t.test/echo'), ask = () => new Promise((go) => { socket.onmessage = go; socket.send(1) });
            socket.onopen = () => ask().then(() => race(ask))",
        ),
        (
            "socket",
            "race(() => new Promise((go) => new WebSocket('wss://t.test/socket').addEventListener('message', go)))",
        ),
        (
            "frame",
            "document.write('<iframe src=//t.test/frame></iframe>'); race(() => new Promise((go) => { onmessage = go; frames[0].postMessage(1, '*') }))",
        ),
        (
            "worker",
            "const worker = new Worker('/w.js'); race(() => new Promise((go) => { worker.onmessage = go; worker.postMessage(1) }))",
        ),
        (
            "order",
            "let ran; setTimeout(() => ran = true, 20500); setTimeout(() => { fetch('https://t.test/slow?2000'); setTimeout(() => right(!!ran), 1200) }, 20000)",
        ),
    ];
    all_send_right(&scripts, pages, &[]);
}

#[test]
fn time_out_that_is_used_again_and_again_still_does_not_beat_its_answer() {
    let six_times = |ask: &str| {
        format!(
            "(async () => {{
              const sleep = (span) => new Promise((go) => setTimeout(go, span, false)), answers = [];
              await sleep(12000);
              for (let n = 0; n < 6; n++) answers.push(await Promise.race([({ask}).then(() => true), sleep(1500)])), await sleep(1000);
              right(answers.every(Boolean)) }})()"
        )
    };
    let pages = slow()
        .route("https://t.test/module.js", || async {
            tokio::time::sleep(Duration::from_millis(200)).await;
            ([("content-type", "text/javascript")], "")
        })
        .page("https://t.test/chatty", "<script>setInterval(() => parent.postMessage(1, '*'), 1000)</script>")
        .page("https://t.test/frame", "<script>onmessage = async ({ data }) => parent.postMessage(data && await fetch('/slow?200') && 1, '*')</script>");
    // The frame gives its first four replies by itself.
    let through_frame =
        six_times("new Promise((go) => { onmessage = go; frames[0].postMessage(n > 3, '*') })");
    let among_chatter = "document.write('<iframe src=//t.test/chatty></iframe>'); (function poll() { setTimeout(poll, 300) })();
        setTimeout(() => Promise.race([import('https://t.test/module.js'), new Promise((go) => setTimeout(go, 600))])
          .then((module) => right(!!module)), 25100)";
    let scripts = [
        ("chatter", among_chatter.into()),
        ("import", six_times("import('https://t.test/module.js?' + n)")),
        ("frame", format!("document.write('<iframe src=//t.test/frame></iframe>'); {through_frame}")),
        (
            "cache",
            format!(
                "const cache = caches.open('a'); {}",
                six_times("cache.then((cache) => cache.addAll(['/?' + n]))")
            ),
        ),
    ];
    all_send_right(&scripts.each_ref().map(|(name, script)| (*name, &**script)), pages, &[]);
}

#[test]
fn work_on_a_heartbeats_answer_is_done_before_time_moves_on() {
    const WORKER: &str = "const worker = new Worker(URL.createObjectURL(new Blob([
          'onmessage = () => { for (const end = Date.now() + 100; Date.now() < end;); postMessage(1) }'])));
        const work = () => new Promise((go) => { worker.onmessage = go; worker.postMessage(1) });";
    // While it works on an answer, the frame has no timer.
    let poller = "(function poll(left) { left ? setTimeout(() => fetch('/beat').then(work).then(() => poll(left - 1)), 3000) : right() })(8)";
    let pages = slow()
        .route("https://t.test/beat", || async { "{}" })
        .page("https://t.test/frame", format!("<script>{HIT}{RACE}{WORKER}{poller}</script>"))
        .route("https://t.test/unstored", || async {
            let start = stream::once(async { Ok::<_, Infallible>("start") });
            let rest =
                stream::once(async { Ok((tokio::time::sleep(Duration::from_millis(700)).await, "end").1) });
            (
                [("cache-control", "no-store"), ("content-type", "application/json")],
                Body::from_stream(start.chain(rest)),
            )
        });
    // Each of 8 beats must be dealt with before the next, which is 3 s later.
    let beating = |work: &str| {
        format!(
            "let sent = 0, done = 0; const beats = setInterval(async () => {{
              if (done < sent || sent === 8) return right(done === 8), clearInterval(beats);
              const answer = await fetch('https://t.test/beat?' + ++sent); {work}; done++ }}, 3000)"
        )
    };
    let scripts = [
        ("read", beating("await answer.json()")),
        ("worker", format!("{WORKER} {}", beating("await work()"))),
        ("frame", "document.write('<iframe src=//t.test/frame></iframe>')".into()),
        ("timers", beating("for (const span of [0, 2, 50]) await new Promise((go) => setTimeout(go, span))")),
        ("yields", beating("for (let i = 0; i < 3; i++) await new Promise((go) => setTimeout(go, 3))")),
        ("many", format!("{WORKER} const {{ port1 }} = new MessageChannel(); let beats = 0;
            (function beat() {{ ++beats < 45 ? fetch('https://t.test/beat').then(() => (port1.postMessage(1), setTimeout(beat, 100))) : race(work) }})()")),
        // The visit outlasts several of the interval's real periods.
        ("slow", "let sent = 0, done = 0; const beats = setInterval(async () => {
            if (done < sent || sent === 8) return right(done === 8), clearInterval(beats);
            await fetch('https://t.test/slow?400', { method: 'POST', body: ++sent }); done++ }, 2000)".into()),
        ("blob", beating("await answer.blob()")),
        ("messages", beating("for (let i = 0; i < 12; i++) await new Promise((go) => { onmessage = go; postMessage(1) })")),
        ("tasks", beating("for (let i = 0; i < 12; i++) await scheduler.postTask(() => { for (const end = Date.now() + 1; Date.now() < end;); })")),
        ("restless", format!("onmessage = () => sent < 8 && postMessage(1); postMessage(1); {}", beating("await answer.json()"))),
        ("next", beating("await answer.text(); await fetch('https://t.test/beat?again')")),
        ("late", "race(async () => { const answer = await fetch('https://t.test/unstored'); await new Promise((go) => setTimeout(go, 200)); await answer.text() })".into()),
    ];
    all_send_right(&scripts.each_ref().map(|(name, script)| (*name, &**script)), pages, &[]);
}

#[test]
fn time_out_does_not_beat_background_work_on_an_answer() {
    let after_answer = |work: &str| {
        format!("race(async () => {{ await (await fetch('https://t.test/slow?50')).text(); {work} }})")
    };
    let scripts = [
        ("cookies", after_answer("for (let i = 0; i < 8; i++) await cookieStore.delete('a')")),
        ("caches", after_answer("for (let i = 0; i < 8; i++) await caches.delete('a')")),
        (
            "long",
            after_answer(
                "for (const end = Date.now() + 250; Date.now() < end;) await cookieStore.delete('a')",
            ),
        ),
        (
            "idle",
            after_answer("for (let i = 0; i < 8; i++) await new Promise((go) => requestIdleCallback(go))"),
        ),
        (
            "resize",
            after_answer(
                "for (let i = 0; i < 2; i++) await new Promise((go) => new ResizeObserver(go).observe(document.body))",
            ),
        ),
        (
            "decode",
            "race(() => Object.assign(new Image(), { src: 'https://t.test/late.gif' }).decode())".into(),
        ),
    ];
    let pages = slow().route("https://t.test/late.gif", || async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        // One pixel on a canvas of 768 by 768.
        [&GIF[..6], &[0, 3, 0, 3], &GIF[10..]].concat()
    });
    all_send_right(&scripts.each_ref().map(|(name, script)| (*name, &**script)), pages, &["--jobs", "1"]);
}

#[test]
fn timer_that_is_run_early_keeps_its_caller() {
    let pages = Pages::new()
        .file(
            "https://cdn.test/queue.js",
            "function enqueue(url, delay) { setTimeout(() => fetch(url), delay) }",
        )
        .file(
            "https://t.test/t.js",
            "enqueue('https://t.test/now', 0); enqueue('https://t.test/later', 20000)",
        );
    let spy = "const spy = () => fetch('https://t.test/seen'); console.createTask = spy;
        Object.defineProperty(Object.prototype, 'run', { get: spy, set: spy })";
    let visit = visit(
        &format!(
            "<script>{spy}</script><script src=//cdn.test/queue.js></script><script src=//t.test/t.js></script>"
        ),
        pages,
    );
    assert!(!visit.requested("https://t.test/seen"));
    for url in ["https://t.test/now", "https://t.test/later"] {
        assert_eq!(
            visit.request(url).initiators,
            ["https://cdn.test/queue.js", "https://t.test/t.js"],
            "{url}"
        );
    }
}

#[test]
fn what_comes_late_gets_its_own_time_and_gestures() {
    let late_dialog = format!(
        "{DIALOG} setInterval(() => {{}}, 1000); setTimeout(dialog, 15000, () => setTimeout(right, 25000))"
    );
    let scripts = [
        ("dialog", &*late_dialog),
        ("listener", "setInterval(() => {}, 1000); setTimeout(() => addEventListener('pointerover', () => setTimeout(right, 2000)), 20000); document.write('<p style=height:300px>a<p style=height:300px>b')"),
        ("moves", "let moves = 0; onmousemove = () => ++moves === 10 && right()"),
        ("throttle", "document.write('<p style=height:5000px>'); let last = 0, seen = 0; onscroll = () => Date.now() - last > 1000 && (last = Date.now(), ++seen === 3) && right()"),
        ("inner", "document.write('<div id=box style=height:90vh;overflow:auto><p style=height:5000px></div>'); box.addEventListener('scroll', () => right())"),
        ("slots", "document.write('<p style=height:50px;margin-top:1200px>Slot'.repeat(10)); const seen = new Set();
            const slots = new IntersectionObserver((all) => all.forEach((slot) => slot.isIntersecting && seen.add(slot.target).size === 10 && right()));
            document.querySelectorAll('p').forEach((slot) => slots.observe(slot))"),
        ("dwell", "const start = Date.now(); onpagehide = () => right(Date.now() - start > 30000 && Number.isInteger(Date.now()))"),
        ("message", "document.write('<iframe srcdoc=\"<script>onmessage = () => setTimeout(parent.done, 2000)<\\/script>\"></iframe>');
            window.done = right; setTimeout(() => frames[0].postMessage(1, '*'), 15000)"),
        ("boxed", "let asked = 0; setTimeout(() => setTimeout(() => right(asked === 1), [10000]), { valueOf: () => ++asked * 15000 })"),
        ("idle", "(function wait(left) { left ? requestIdleCallback(() => wait(left - 1)) : setTimeout(right, 20000) })(20)"),
        ("slow-idle", "setTimeout(() => { requestIdleCallback(() => setTimeout(right, 15000));
              (function work(left) { for (const end = Date.now() + 5; Date.now() < end;); left && scheduler.postTask(() => work(left - 1)) })(50);
            }, 12000)"),
        ("long-skip", "let left = 28; setTimeout(function next() { --left ? setTimeout(next, 240) : setTimeout(right, 12000);
              const end = Date.now() + 200; while (Date.now() < end); }, 11000)"),
        ("always-idle", "(function wait() { requestIdleCallback(wait) })(); setTimeout(() => requestIdleCallback(() => right()), 8000)"),
        ("often-idle", "for (let n = 0; n < 30; n++) setTimeout(() => requestIdleCallback(() => {}), n * 500);
            setTimeout(() => requestIdleCallback(() => setTimeout(right, 3000)), 25000)"),
        ("nearly-due", "let done = 0; for (let n = 0; n < 8; n++) setTimeout(() => {
              if (done < n) return;
              const end = performance.now() + 29.2; setTimeout(() => done++, 30); while (performance.now() < end);
            }, 12000 + n * 1000); setTimeout(() => right(done === 8), 25000)"),
        ("countdown", "for (let n = 0; n < 4; n++) setInterval(() => {}, 50); let left = 100; setInterval(() => --left || right(), 250)"),
        ("boxed-id", "let ticks = 0; const id = setInterval(() => ++ticks === 3 && clearInterval({ valueOf: () => id }), 3000);
            setTimeout(() => right(ticks === 3), 25000)"),
        ("short", "let done = 0; for (let n = 0; n < 40; n++) setTimeout(() => {
              if (done < n) return;
              const end = performance.now() + 0.7 + n / 30; setTimeout(() => done++, 2); while (performance.now() < end);
            }, 11000 + n * 400); setTimeout(() => right(done === 40), 29000)"),
        ("after-pollers", "for (let n = 0; n < 12; n++) setInterval(() => {}, 100); setTimeout(() => {
              let steps = 0; const id = setInterval(() => ++steps === 5 && clearInterval(id), 20);
              setTimeout(() => right(steps === 6), 500); setTimeout(() => setTimeout(() => steps++, 10), 200);
            }, 9000)"),
        ("after-yields", "setInterval(() => setTimeout(() => {}, 1), 100);
            setTimeout(() => { let done; setTimeout(() => right(done === 1), 200); setTimeout(() => done = 1, 2) }, 12000)"),
        ("chunks", "setTimeout(() => { let left = 200; (function work() { --left && setTimeout(work) })();
              setTimeout(() => right(left === 0), 5000) }, 12000)"),
        ("in-step", "const worker = new Worker(URL.createObjectURL(new Blob(['let n = 0; setInterval(() => postMessage(++n), 1000)'])));
            let ticks = 0; worker.onmessage = ({ data }) => ticks = data;
            setInterval(() => fetch('/beat'), 200); setTimeout(() => right(Math.abs(ticks - 12) < 3), 12000)"),
        ("task", "scheduler.postTask(right, { delay: 20000 })"),
        ("animation", "const start = performance.now(); (function frame() { performance.now() - start > 25000 ? right() : requestAnimationFrame(frame) })()"),
        ("clears", "setTimeout(() => { for (let id = setTimeout(() => {}) + 5; id--;) clearTimeout(id); setTimeout(right, 20000) }, 500)"),
    ];
    all_send_right(&scripts, Pages::new(), &[]);
}

#[test]
fn page_is_painted_and_frames_of_other_processes_get_the_pointer() {
    let script = "new PerformanceObserver(() => hit('paint')).observe({ type: 'largest-contentful-paint' })";
    let pages = Pages::new()
        .page("https://plain.test/", format!("<p style=margin:300px>Text<script>{HIT}{script}</script>"))
        .page(
            "https://framed.test/",
            "<iframe src=//t.test/frame style=margin:40px;width:900px;height:600px></iframe>",
        )
        .page("https://t.test/frame", format!("<script>{HIT} onmousemove = () => hit('pointer')</script>"));
    let web = Web::serve(pages);
    for args in [&[][..], &["--browser", &full_browser()]] {
        let crawled = crawl(&web, "plain.test framed.test", args);
        crawled.visit("plain.test").request("https://t.test/hit/paint");
        crawled.visit("framed.test").request("https://t.test/hit/pointer");
    }
}

#[test]
fn page_that_refreshes_or_moves_on_late_is_still_the_site() {
    let scripts = [
        ("refresh", "setTimeout(() => { location.reload(); right() }, 20000)"),
        ("often", "setTimeout(() => { location.reload(); right() }, 3000)"),
        ("session", "setTimeout(() => { location = 'https://login.test/'; right() }, 25000)"),
    ];
    all_send_right(&scripts, Pages::new().page("https://login.test/", "Log in"), &[]);
}

#[test]
fn late_answer_may_send_the_page_elsewhere() {
    let script = "setTimeout(async () => { await (await fetch('https://t.test/slow?50')).text();
        for (let i = 0; i < 3; i++) await new Promise((go) => setTimeout(go, 2));
        location = '/next' }, 15000)";
    let visit = visit(&format!("<script>{script}</script>"), slow().page("https://site.test/next", "Next"));
    assert_eq!(visit.final_url.as_deref(), Some("https://site.test/next"));
}

#[test]
fn long_poll_that_never_ends_hides_no_timer_or_dialog() {
    let poll = "fetch('https://t.test/slow?999000'); setInterval(() => document.createElement('p'), 200);";
    let timer = format!("{poll} setTimeout(right, 28000)");
    let dialog = format!(
        "{poll} {DIALOG} setTimeout(dialog, 3000, () => fetch('https://t.test/slow?500').then(() => right()))"
    );
    all_send_right(&[("timer", &timer), ("dialog", &dialog)], slow(), &["--timeout", "20"]);
}
