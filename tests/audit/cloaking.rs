//! Findings that need a DNS server or a recorder, on a visit that is written out.

use trackhound::audit::{Audit, Context, FindingKind, Stage};
use trackhound::detect::Model;
use trackhound::visit::{Kind, Look, Request, Visit};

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
    };
    let audit = Audit::of(&[(Stage::BeforeConsent, visit)], &context).unwrap();
    let found: Vec<_> = audit.findings.iter().map(|found| (found.kind, found.domain.as_str())).collect();
    assert_eq!(
        found,
        [FindingKind::SessionReplay, FindingKind::CnameCloaking].map(|kind| (kind, "recorder.test"))
    );
    assert!(audit.findings[1].details.contains("metrics.site.test is an alias of site.recorder.test"));
}
