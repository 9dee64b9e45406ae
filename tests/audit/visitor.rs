//! Who the audit visits as.

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::response::Html;
use serde_json::json;

use crate::run::{audit, file, item, json, script, site, tracker};
use crate::support::{Pages, Web};

const SECRET: &str = "k3j9x0qa7zsecret";

/// Shows a tracker to members only, and copies their session's cookie about.
fn members_only() -> Pages {
    let page = |headers: HeaderMap| async move {
        let is_member = headers.get(COOKIE).is_some_and(|cookies| cookies.to_str().unwrap().contains(SECRET));
        let inside = format!(
            "<script>localStorage.setItem('{SECRET}', 1)</script>{}",
            script(&format!("https://stats.test/{SECRET}.js"))
        );
        Html(if is_member { inside } else { "<p>Please log in <img src=/door>".to_owned() })
    };
    Pages::new()
        .route("https://site.test/", page)
        .file(&format!("https://stats.test/{SECRET}.js"), tracker("stats.test"))
}

#[test]
fn login_cookies_reach_the_site_alone_and_are_shown_nowhere() {
    let web = Web::serve(members_only());
    let (_folder, jar) = file(format!(
        "site.test\tFALSE\t/\tFALSE\t0\tsid\t{SECRET}\n.stats.test\tTRUE\t/\tTRUE\t0\tme\tprivate\n"
    ));
    for format in ["text", "json", "csv", "html"] {
        let run = audit(&web, &["--cookies", &jar, "--format", format]);
        assert!(run.stdout.contains("https://stats.test/*.js"), "{}{}", run.stdout, run.stderr);
        assert!(!(run.stdout + &run.stderr).contains(SECRET), "{format}");
    }
    assert!(web.seen().iter().all(|seen| !format!("{:?}", seen.headers).contains("private")));
    let in_the_clear: Vec<_> = web.seen().into_iter().filter(|seen| seen.url.starts_with("http:")).collect();
    assert!(!in_the_clear.is_empty() && in_the_clear.iter().all(|seen| !seen.headers.contains_key(COOKIE)));
}

#[cfg(unix)]
#[test]
fn session_from_a_window_is_used_for_the_audit() {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;
    use std::process::{Command, Stdio};

    let door = || async {
        ([(SET_COOKIE, format!("sid={SECRET}"))], axum::response::Redirect::temporary("/inside"))
    };
    let web = Web::serve(members_only().route("https://site.test/door", door));
    // A full browser whose windows need no display.
    let (folder, browser) = file("#!/bin/sh\nexec chromium --ozone-platform=headless \"$@\"\n");
    for path in [folder.path(), browser.as_ref()] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mut child = Command::new(env!("CARGO_BIN_EXE_trackhound"))
        .args([
            "audit",
            "site.test",
            "--headed",
            "--browser",
            &browser,
            "--proxy",
            &web.proxy(),
            "--insecure",
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    for _ in 0..1200 {
        if web.saw("https://site.test/inside") || child.try_wait().unwrap().is_some() {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    let text = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(text.starts_with("site.test tracks visitors") && text.contains("logged in"), "{text}");
}

#[test]
fn phone_is_what_the_site_sees_and_further_pages_are_read() {
    let body = "<meta name=viewport content='width=device-width'><a href=/more>More</a>
        <script>fetch(`/device/${innerWidth}/${navigator.maxTouchPoints}/${navigator.userAgentData.mobile}`)</script>";
    let web = site(body, Pages::new().page("https://site.test/more", script("https://stats.test/t.js")));
    let audit = json(&web, &["--mobile", "--pages", "1"]);
    assert!(web.saw("https://site.test/device/412/5/true"));
    let page = web.seen().into_iter().find(|seen| seen.url == "https://site.test/").unwrap();
    assert!(page.headers["user-agent"].to_str().unwrap().contains("Android"));
    assert_eq!(
        item(&audit["scripts"], "url", "https://stats.test/t.js")["loaded_by"],
        json!(["https://site.test/more"])
    );
}

#[test]
fn no_part_of_a_login_cookie_is_shown_in_any_spelling_nor_its_renewed_value() {
    let body = r#"<script>
        const { sid, user } = Object.fromEntries(new URLSearchParams(document.cookie.replaceAll('; ', '&')));
        const { id, mail } = JSON.parse(user);
        document.title = 'Hello, Joanna';
        new Image().src = `https://${sid}.test/`;
        for (const key of [`cart_${id}`, `to_${mail}`, btoa(sid), 'orders:48213']) localStorage[key] = 1;
        fetch('/renew').then(() => localStorage['new_' + /sid=(\w+)/.exec(document.cookie)[1]] = 1)</script>"#;
    let renew = || async { [(SET_COOKIE, "sid=fresh77session")] };
    let web = site(body, Pages::new().route("https://site.test/renew", renew));
    let user = "%7B%22id%22%3A%22u83920174%22%2C%22mail%22%3A%22jo.bloggs%40post.test%22%7D";
    let cookies = [("sid", "AbCdSecretQ9x7Zk"), ("user", user)];
    let (_folder, jar) = file(
        cookies.map(|(name, value)| format!("site.test\tFALSE\t/\tFALSE\t0\t{name}\t{value}\n")).concat(),
    );
    let audit = json(&web, &["--cookies", &jar]);
    let keys: Vec<_> = audit["storage"].as_array().unwrap().iter().map(|stored| &stored["key"]).collect();
    assert_eq!(keys, ["*==", "cart_*", "new_*", "orders:*", "to_*"]);
    assert_eq!(audit["third_parties"][0]["domain"], "*.test");
    let text = audit.to_string().to_lowercase();
    assert!(!text.contains("secretq9") && !text.contains("joanna"), "{text}");
}

#[test]
fn plain_words_of_a_login_cookie_are_hidden_and_a_company_that_it_names_is_not() {
    let body = r#"<script src=https://stats.test/t.js></script><script>
        const { user, wp, who } = Object.fromEntries(new URLSearchParams(document.cookie.replaceAll('; ', '&')));
        const { name, full, team } = JSON.parse(user), login = wp.split('|')[0];
        for (const key of [`cart_${name}`, `hi ${full}`, `${team.lead}Seen`, `wp-${login}`, `by_${who}`, 'bobbin', 'name'])
            localStorage[key] = 1;
        document.cookie = `seen_${name}=1`;
        for (const url of [`${name}.blogs.test/feed`, `${name}.github.io/me`, `pics.test/${full}/${name}.png?${name}=1`])
            new Image().src = `https://${url}`;
        navigator.sendBeacon(`https://stats.test/e?ev=hello_${name}&cd[${name}]=1&p=${location.href}`)</script>"#;
    let user = r#"{"name":"joanna","full":"Zo\u00eb Li","team":{"lead":"Marek"},"via":"stats"}"#;
    let user: String = url::form_urlencoded::byte_serialize(user.as_bytes()).collect();
    let cookies =
        [("user", user.replace('+', "%20")), ("wp", "kasimir%7C1774915200".into()), ("who", "bob".into())];
    let (_folder, jar) = file(
        cookies.map(|(name, value)| format!("site.test\tFALSE\t/\tFALSE\t0\t{name}\t{value}\n")).concat(),
    );
    let web = site(&format!("<meta charset=utf-8>{body}"), Pages::new());
    let audit = json(&web, &["--cookies", &jar]);
    let keys: Vec<_> = audit["storage"].as_array().unwrap().iter().map(|stored| &stored["key"]).collect();
    assert_eq!(keys, ["*Seen", "bobbin", "by_*", "cart_*", "hi *", "name", "wp-*"]);
    assert_eq!(item(&audit["scripts"], "url", "https://stats.test/t.js")["tracker"], true);
    let text = audit.to_string().to_lowercase();
    assert!(["joanna", "zo%c3", "marek", "kasimir"].iter().all(|word| !text.contains(word)), "{audit:#}");
    let loads = web.seen().into_iter().filter(|seen| seen.url == "https://site.test/");
    assert_eq!(loads.count(), 2, "no load is made in a person's name on the chance of a dialog");
}
