//! Before consent, after each answer, and with Global Privacy Control.

use axum::extract::WebSocketUpgrade;
use axum::http::header::SET_COOKIE;
use serde_json::json;

use crate::run::{audit, found, item, json, script, site, tracker};
use crate::support::{Pages, Web};

/// A site whose dialog loads `stats.test` on acceptance, and runs `more` with the answer, then and on later loads.
fn with_dialog(more: &str, pages: Pages) -> Web {
    let body = format!(
        "<div id=box style='position:fixed;bottom:0;background:#fff'>We use cookies to measure visits.
        <button onclick=\"answer('yes')\">Accept all</button><button onclick=\"answer('no')\">Reject all</button></div>
        <script>
        const load = (src) => document.head.append(Object.assign(document.createElement('script'), {{ src }}));
        const isReturn = Boolean(localStorage.choice);
        function answer(choice) {{
            localStorage.choice = choice;
            box.remove();
            if (choice === 'yes') load('https://stats.test/t.js');
            {more}
        }}
        if (isReturn) answer(localStorage.choice);
        </script>"
    );
    site(&body, pages)
}

#[test]
fn tracker_that_waits_for_a_reload_after_rejection_is_the_headline_and_pings_are_apart() {
    let more = "if (isReturn) load('https://sly.test/t.js');
        navigator.sendBeacon('https://ping.test/p?page=' + encodeURIComponent(location.href));";
    let audit =
        json(&with_dialog(more, Pages::new().file("https://sly.test/t.js", tracker("sly.test"))), &[]);
    assert_eq!(audit["verdict"], "tracks_after_rejection");
    assert_eq!(found(&audit, "tracking-after-rejection"), "sly.test");
    assert_eq!(found(&audit, "cookieless-ping"), "ping.test");
    assert_eq!(item(&audit["third_parties"], "domain", "stats.test")["tracks_in"], json!(["after_accept"]));
    assert_eq!(item(&audit["loads"], "name", "before_consent")["third_parties"], 0);
}

#[test]
fn what_came_before_a_rejection_is_not_counted_after_it() {
    let early = format!("}} if (!isReturn && !navigator.globalPrivacyControl) {} {{", tracker("early.test"));
    let web = with_dialog(&early, Pages::new());
    let audit = json(&web, &[]);
    assert_eq!(audit["verdict"], "tracks");
    assert_eq!(found(&audit, "tracking-before-consent"), "early.test");
    assert_eq!(found(&audit, "tracking-after-rejection") + &found(&audit, "tracking-despite-gpc"), "");
    assert_eq!(item(&audit["loads"], "name", "after_reject")["trackers"], 0);
    let pages = web.seen().into_iter().filter(|seen| seen.url == "https://site.test/");
    assert_eq!(pages.filter(|seen| seen.headers.get("sec-gpc").is_some_and(|value| value == "1")).count(), 1);
}

#[test]
fn late_and_parting_reports_count_as_before_consent_and_what_follows_acceptance_does_not() {
    let early = format!(
        "}} if (!isReturn && !navigator.globalPrivacyControl) {{ setTimeout(() => {}, 20000);
        document.onvisibilitychange = () => {{ if (document.hidden) {} }} }} {{",
        tracker("late.test"),
        tracker("parting.test")
    );
    let web = with_dialog(
        &format!("localStorage.setItem(choice, 1); document.cookie = choice + '=1'; {early}"),
        Pages::new(),
    );
    let audit = json(&web, &[]);
    assert_eq!(found(&audit, "tracking-before-consent"), "late.test parting.test");
    assert_eq!(item(&audit["third_parties"], "domain", "stats.test")["loads"], json!(["after_accept"]));
    assert_eq!(item(&audit["storage"], "key", "yes")["loads"], json!(["after_accept"]));
    assert_eq!(item(&audit["cookies"], "name", "yes")["loads"], json!(["after_accept"]));
    assert_eq!(item(&audit["cookies"], "name", "uid")["loads"][0], "before_consent");
    assert_eq!(web.seen().iter().filter(|seen| seen.url == "https://site.test/").count(), 4);
}

#[test]
fn form_is_typed_into_both_before_consent_and_after_accepting() {
    let leak = "} document.body.append(document.createElement('input'));
        onchange = ({ target }) => navigator.sendBeacon(`https://${localStorage.choice ?? 'early'}.test/`, target.value); {";
    let audit = json(&with_dialog(leak, Pages::new()), &[]);
    let leaks = audit["findings"].as_array().unwrap().iter().filter(|found| found["kind"] == "form-leak");
    assert_eq!(
        json!(leaks.map(|leak| [&leak["domain"], &leak["loads"]]).collect::<Vec<_>>()),
        json!([
            ["early.test", ["before_consent", "gpc"]],
            ["no.test", ["after_reject"]],
            ["yes.test", ["after_accept"]]
        ])
    );
}

#[test]
fn consent_tools_record_of_a_refusal_is_no_tracking_unless_it_reports_on_later_visits_too() {
    let tool = |receiver: &str, later: &str| {
        format!(
            "const record = () => {};
            if (localStorage.answer) {{ {later} }} else {{
                const box = document.body.appendChild(document.createElement('div'));
                box.style = 'position:fixed;bottom:0;background:#fff';
                box.innerHTML = 'We use cookies. <button>Accept all</button><button>Reject all</button>';
                box.onclick = () => {{ box.remove(); localStorage.answer = 1; record() }};
            }}",
            tracker(receiver)
        )
    };
    let audit = |later| {
        let pages = Pages::new().file("https://tool.test/c.js", tool("tool.test", later));
        json(&site(&script("https://tool.test/c.js"), pages), &[])
    };
    let lawful = audit("");
    assert_eq!((&lawful["verdict"], &*found(&lawful, "consent-record")), (&json!("clean"), "tool.test"));
    assert_eq!(lawful["scripts"][0]["reason"], "it keeps a record of the answer to the consent dialog");
    assert_eq!(found(&audit("record()"), "tracking-after-rejection"), "tool.test");

    // Neither report holds the answer, so only a known tool's is excused.
    let records = format!("if (!isReturn) {{ {} {} }}", tracker("eu.onetrust.com"), tracker("once.test"));
    let own = json(&with_dialog(&records, Pages::new()), &[]);
    assert_eq!(found(&own, "consent-record"), "onetrust.com");
    assert_eq!(found(&own, "tracking-after-rejection"), "once.test");
}

#[test]
fn socket_that_is_opened_early_and_used_after_acceptance_is_quiet_before_consent() {
    let socket = |upgrade: WebSocketUpgrade| async {
        upgrade.on_upgrade(|mut socket| async move { while let Some(Ok(_)) = socket.recv().await {} })
    };
    let more = "if (choice === 'yes') live.send(location.href + document.referrer) }
        var live = new WebSocket('wss://live.test/s'); {";
    let audit = json(&with_dialog(more, Pages::new().route("https://live.test/s", socket)), &[]);
    let party = item(&audit["third_parties"], "domain", "live.test");
    assert_eq!(
        (&party["loads"][0], &party["tracks_in"]),
        (&json!("before_consent"), &json!(["after_accept"]))
    );
}

#[test]
fn leak_after_rejection_is_the_headline_though_its_answer_is_read_and_a_hosted_search_is_no_leak() {
    let call = |url: &str| format!("(await (await fetch({url})).json()).text");
    let more = format!(
        "}} document.body.insertAdjacentHTML('beforeend', '<input id=q><input id=m type=email><p id=hits>');
        q.oninput = async () => hits.textContent = {}; load('https://match.test/m.js'); {{",
        call("'https://search.test/find.json?q=' + q.value")
    );
    let matcher = format!(
        "m.onchange = async () => localStorage.envelope = {}",
        call("'https://match.test/id.json?e=' + m.value")
    );
    let answer = json!({ "text": "A long answer. ".repeat(20) }).to_string();
    let pages = Pages::new().file("https://match.test/m.js", matcher);
    let pages =
        pages.file("https://search.test/find.json", &answer).file("https://match.test/id.json", &answer);
    let audit = json(&with_dialog(&more, pages), &[]);
    for kind in ["form-leak", "tracking-after-rejection", "tracking-before-consent"] {
        assert_eq!(found(&audit, kind), "match.test", "{kind}");
    }
    assert_eq!([found(&audit, "typing-to-service"), found(&audit, "key-logging")], ["search.test", ""]);
    let tracks = |domain| item(&audit["third_parties"], "domain", domain)["tracker"] == true;
    assert!(tracks("match.test") && !tracks("search.test"));
    assert_eq!(item(&audit["scripts"], "url", "https://match.test/m.js")["tracker"], true);
}

#[test]
fn record_from_the_sites_own_dialog_is_told_from_trackers_that_hear_the_answer_too() {
    let more = "const tell = (host, what) => navigator.sendBeacon(`https://${host}/r`, JSON.stringify({
            id: localStorage[host] ??= crypto.randomUUID(), at: new Date(), page: location.href, what }));
        if (!isReturn) {
            for (const host of ['a.test', 'eager.test', 'greedy.test', 'planting.test']) tell(host, choice);
            tell('deaf.test', 'click');
            kit.save(choice === 'yes');
        }
        if (isReturn) tell('eager.test', 'view');
        if (choice === 'yes') tell('greedy.test', 'view');
        } document.write('<script src=https://b.test/kit.js><\\/script>'); {";
    let kit = "var kit = { save: (stats) => fetch('https://b.test/r', { method: 'POST', body: JSON.stringify({
        id: localStorage.kit ??= crypto.randomUUID(), page: location.href, agent: navigator.userAgent, stats }) }) }";
    let cookie = [(SET_COOKIE, "id=9f8a7c6e5d4b3a21; Max-Age=31536000; SameSite=None; Secure")];
    let pages = Pages::new()
        .file("https://b.test/kit.js", kit)
        .route("https://planting.test/r", move || async move { cookie });
    let audit = json(&with_dialog(more, pages), &[]);
    assert_eq!(found(&audit, "consent-record"), "a.test b.test");
    assert_eq!(found(&audit, "tracking-after-rejection"), "deaf.test eager.test greedy.test planting.test");
    assert_eq!(audit["verdict"], "tracks_after_rejection");
    for domain in ["a.test", "b.test"] {
        assert_eq!(item(&audit["third_parties"], "domain", domain)["tracker"], false, "{domain}");
    }
}

#[test]
fn no_load_is_called_before_consent_on_a_site_without_a_dialog() {
    let web = site(&script("https://stats.test/t.js"), Pages::new());
    for format in ["text", "csv", "html"] {
        let report = audit(&web, &["--format", format]).stdout;
        assert!(report.contains("Ordinary visit") && !report.contains("Before consent"), "{report}");
    }
    assert_eq!(json(&web, &[])["loads"][0]["name"], "before_consent");
}
