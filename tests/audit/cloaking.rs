//! Trackers behind a name of the site.

use trackhound::audit::{Audit, Context, FindingKind, Stage};
use trackhound::detect::Model;
use trackhound::visit::{Kind, Look, Request, Visit};

use crate::run::{found, item, json, script, site, tracker};
use crate::support::{Pages, name_server};

#[test]
fn tracker_behind_a_cname_is_found_through_the_dns_server() {
    let pages = Pages::new()
        .file("https://stats.site.test/t.js", tracker("stats.site.test"))
        .file("https://static.site.test/t.js", tracker("static.site.test"));
    let web =
        site(&["https://stats.site.test/t.js", "https://static.site.test/t.js"].map(script).concat(), pages);
    let audit = json(&web, &["--dns", &name_server().to_string()]);
    assert_eq!(found(&audit, "cname-cloaking"), "vendor.test");
    assert_eq!(item(&audit["scripts"], "url", "https://stats.site.test/t.js")["party"], "third");
    assert_eq!(item(&audit["scripts"], "url", "https://static.site.test/t.js")["party"], "first");
}

#[test]
fn recorder_behind_an_alias_is_a_third_party() {
    let page = "https://site.test/";
    let text = ["The first paragraph of it", "A second one follows here", "And this is the last line"];
    let recording = Request {
        url: "https://metrics.site.test/r".into(),
        kind: Kind::Ping,
        method: "POST".into(),
        initiators: vec![page.into()],
        body: format!("{page} {}", text.join(" ").repeat(40)).into_bytes().into(),
        ..Request::default()
    };
    let mut visit = Visit {
        first_url: page.into(),
        final_url: Some(page.into()),
        requests: vec![recording],
        aliases: [("metrics.site.test".into(), vec!["site.recorder.test".into()])].into(),
        look: Some(Look { text: text.map(String::from).into(), ..Look::default() }),
        ..Visit::default()
    };
    visit.observer.payloads = true;
    let context = Context {
        model: &Model::shipped().unwrap(),
        model_name: String::new(),
        lists: &[],
        login: Vec::new(),
        cnames_checked: true,
        allow_unreachable: &[],
        other_scheme: None,
    };
    let audit = Audit::of(vec![(Stage::BeforeConsent, visit)], &context).unwrap();
    let found: Vec<_> = audit.findings.iter().map(|found| (found.kind, found.domain.as_str())).collect();
    assert_eq!(
        found,
        [FindingKind::SessionReplay, FindingKind::CnameCloaking].map(|kind| (kind, "recorder.test"))
    );
    assert!(audit.findings[1].details.contains("metrics.site.test is an alias of site.recorder.test"));
}
