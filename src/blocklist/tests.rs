//! The choice of rules, on small crawls whose verdicts are given.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::detect::{Judged, Method, Verdict};
use crate::filters::Matcher;
use crate::parties::{Contacts, Parties, Site};
use crate::visit::{Cookie, Job, Kind, Look, Request, Response, Visit, host_of};

/// Stands in for the detector, which never sees this header.
const FLAG: &str = "flagged";

fn request(kind: Kind, url: &str) -> Request {
    let response = Some(Response { status: 200, ..Response::default() });
    Request { url: format!("https://{url}"), kind, method: "GET".into(), response, ..Request::default() }
}

fn flagged(kind: Kind, url: &str) -> Request {
    Request { headers: [(FLAG, "")].into_iter().collect(), ..request(kind, url) }
}

fn from(script: &str, request: Request) -> Request {
    Request { initiators: vec![format!("https://{script}")], ..request }
}

/// A tracker's script, and the report that it sends.
fn tracker(script: &str, report: &str) -> Vec<Request> {
    vec![flagged(Kind::Script, script), from(script, flagged(Kind::Ping, report))]
}

fn visit(site: &str, requests: Vec<Request>) -> Visit {
    let (job, final_url) = (Job { entry: site.into(), ..Job::default() }, Some(format!("https://{site}/")));
    Visit { job, final_url, requests, ..Visit::default() }
}

fn sites(count: usize, requests: impl Fn(usize) -> Vec<Request>) -> Vec<Visit> {
    (0..count).map(|n| visit(&format!("site{n}.test"), requests(n))).collect()
}

fn roles() -> Roles<'static> {
    static NOTHING: LazyLock<Private> = LazyLock::new(Private::default);
    let spared = Exception::services(None).unwrap().into_iter().collect();
    Roles { private: &NOTHING, method: Method::Full, spared, diffs: BTreeMap::new(), nominate: true }
}

fn make(visits: &[Visit], roles: &Roles, earlier: &[&Rule]) -> (Vec<Rule>, Vec<Held>) {
    let mut parties = Parties::new(2);
    visits.iter().filter_map(Contacts::of).for_each(|contacts| parties.add(contacts));
    let sightings = |visit| {
        let site = Site::of(visit).unwrap();
        let judged = visit.requests.iter().map(|request| {
            let standing = parties.standing(&site, &host_of(&request.url).unwrap());
            let tracker = request.headers.contains_key(FLAG) && standing.is_third();
            let verdict = Arc::new(Verdict { tracker, score: tracker.into(), ..Verdict::default() });
            let script = request.initiators.first().map(String::as_str);
            Judged { standing, verdict, script, own_evidence: request.kind == Kind::Ping }
        });
        roles.assign(visit, judged.collect())
    };
    let mut ledger = Ledger::new(2);
    visits.iter().for_each(|visit| ledger.add(Entries::of(visit, &sightings(visit), &parties)));
    let chooser =
        Chooser { ledger: &ledger, spared: &roles.spared, refuted: &BTreeSet::new(), widen: true, earlier };
    let choices = chooser.choose();
    let verifier = Verifier::new(&choices, &ledger, roles.private);
    let mut totals = verifier.totals();
    visits.iter().for_each(|visit| totals.add(&mut verifier.outcome(&Docket::of(visit, &sightings(visit)))));
    (totals.rules(1), totals.held())
}

fn rules(visits: &[Visit]) -> Vec<String> {
    let mut rules: Vec<_> =
        make(visits, &roles(), &[]).0.iter().map(|rule| rule.rule.replace("$third-party", "")).collect();
    rules.sort();
    rules
}

#[test]
fn domain_that_only_tracks_gets_one_rule_and_a_lone_host_its_own() {
    assert_eq!(rules(&sites(3, |_| tracker("cdn.t.test/t.js", "in.t.test/e"))), ["||t.test^"]);
    assert_eq!(rules(&sites(3, |_| tracker("stats.t.test/t.js", "stats.t.test/e"))), ["||stats.t.test^"]);
}

#[test]
fn host_serving_a_tracker_and_a_library_gets_path_rules() {
    let library = request(Kind::Script, "t.test/lib/slider.js");
    let crawl = sites(3, |n| {
        let mut requests =
            tracker(&format!("t.test/sdk/1.{n}.0/t.js"), &format!("t.test/e/{}/hit?u=1", 48_213 + n));
        requests.extend([
            from("t.test/sdk/1.0.0/t.js", flagged(Kind::Script, "t.test/sdk/replay.js")),
            library.clone(),
        ]);
        requests
    });
    assert_eq!(rules(&crawl), ["||t.test/e/*/hit^", "||t.test/sdk/"]);
}

#[test]
fn library_that_comes_after_thousands_of_tracking_addresses_still_narrows_the_rules() {
    let word = |n: u32| [n % 26, n / 26 % 26, n / 676].map(|letter| char::from(b'a' + letter as u8));
    let crawl = sites(6, |n| {
        let mut requests = tracker("t.test/sdk/t.js", "t.test/sdk/hit");
        if n == 0 {
            let reports = (0..2100).map(|n| format!("t.test/sdk/{}", String::from_iter(word(n))));
            requests.extend(reports.map(|url| from("t.test/sdk/t.js", flagged(Kind::Ping, &url))));
        }
        requests.extend((n > 2).then(|| request(Kind::Script, "t.test/lib/slider.js")));
        requests
    });
    assert_eq!(rules(&crawl), ["||t.test/sdk/"]);
}

#[test]
fn word_that_differs_from_site_to_site_becomes_a_wildcard() {
    let crawl = sites(3, |n| {
        let script = format!("t.test/{}/tag.js", ["acme", "globex", "initech"][n]);
        vec![flagged(Kind::Script, &script), request(Kind::Script, "t.test/acme/menu.js")]
    });
    assert_eq!(rules(&crawl), ["||t.test/*/tag.js^"]);
}

#[test]
fn reports_are_stopped_by_type_when_a_library_lies_under_their_path() {
    let crawl = sites(3, |_| {
        [tracker("t.test/t.js", "t.test/w"), vec![request(Kind::Script, "t.test/w/chat.js")]].concat()
    });
    assert_eq!(rules(&crawl), ["||t.test/t.js^", "||t.test/w^,image,ping,xmlhttprequest"]);
}

#[test]
fn host_name_made_up_for_one_visit_is_no_part_of_a_rule() {
    let beacon = |n| match n {
        0 => flagged(Kind::Image, "192-0-2-1-b9ab3b4800a6490aa0af.t.test/sync"),
        _ => request(Kind::Script, "t.test/lib.js"),
    };
    assert_eq!(rules(&sites(3, |n| vec![beacon(n)])), ["||t.test/sync|,image"]);
}

#[test]
fn sites_own_code_stays_though_its_domain_tracks_elsewhere() {
    let own = vec![
        flagged(Kind::Script, "static.t.test/app.js"),
        request(Kind::Stylesheet, "static.t.test/app.css"),
    ];
    let crawl =
        [sites(3, |_| tracker("tag.t.test/t.js", "tag.t.test/e")), vec![visit("owner.test", own)]].concat();
    assert_eq!(rules(&crawl), ["||tag.t.test^"]);
}

#[test]
fn hash_stays_when_its_wildcard_would_match_a_library() {
    let crawl = sites(3, |_| {
        vec![flagged(Kind::Script, "t.test/js/3f9a1c77.js"), request(Kind::Script, "t.test/js/77b2e0d1.js")]
    });
    assert_eq!(rules(&crawl), ["||t.test/js/3f9a1c77.js^"]);
}

#[test]
fn shared_host_gets_a_file_rule_though_all_seen_of_it_tracks() {
    for (script, rule) in [
        ("cdn.jsdelivr.net/npm/spy@1.2.3/s.js", "||cdn.jsdelivr.net/npm/spy@*/s.js^"),
        ("s3.amazonaws.com/4815162342/s.js", "||s3.amazonaws.com/4815162342/s.js^"),
    ] {
        assert_eq!(rules(&sites(20, |_| vec![flagged(Kind::Script, script)])), [rule]);
    }
}

#[test]
fn three_sites_cannot_get_a_victims_host_or_folder_blocked() {
    let crawl = sites(3, |n| {
        let paths = [
            "img/a?u=1".into(),
            "img/b?u=1".into(),
            format!("a8f3k2j{n}x?u=1&p=2"),
            "a$image".into(),
            "?u=1".into(),
        ];
        paths.iter().map(|path: &String| flagged(Kind::Image, &format!("victim.test/{path}"))).collect()
    });
    assert_eq!(
        rules(&crawl),
        ["*?u=*&p=", "?", "img/a?", "img/b?"].map(|path| format!("||victim.test/{path},image"))
    );
}

fn answered(status: u16, headers: &[(&str, &str)], request: Request) -> Request {
    let headers = headers.iter().copied().collect();
    Request { response: Some(Response { status, headers, ..Response::default() }), ..request }
}

#[test]
fn refused_request_blocks_nothing_below_its_path_and_nothing_on_a_shared_host() {
    let asked = [
        (Kind::Image, "cdn.jsdelivr.net/npm?u=1"),
        (Kind::Image, "a.test/api?u=1"),
        (Kind::Script, "b.test/api?u=1"),
    ];
    let crawl = sites(9, |_| asked.map(|(kind, url)| answered(404, &[], flagged(kind, url))).into());
    assert_eq!(rules(&crawl), ["||a.test/api?,image", "||b.test/api?"]);
    let held = make(&crawl, &roles(), &[]).1.remove(0);
    assert!(held.held_because.contains("answers with an error"));
    assert_eq!(held.rule, "||cdn.jsdelivr.net/npm?$third-party,image");
}

#[test]
fn one_script_on_many_sites_cannot_get_a_victims_host_blocked_whatever_it_loads_to_help() {
    let bot_filter = [
        ("content-type", "application/json"),
        ("set-cookie", "bm=9f8a7c6e5d4b; Max-Age=1800; SameSite=None"),
    ];
    let crawl = sites(21, |n| {
        let helper = format!("helper{}.test/h.js", n % 7);
        let asked = [
            answered(200, &bot_filter, flagged(Kind::Ping, "a.test/api/status?u=1")),
            answered(204, &[], flagged(Kind::Ping, "a.test/api/health?u=1")),
            flagged(Kind::Script, "b.test/lib.js?u=1"),
        ];
        let loaded =
            vec![flagged(Kind::Script, "t.test/t.js"), from("t.test/t.js", flagged(Kind::Script, &helper))];
        [loaded, asked.map(|request| from(&helper, request)).into()].concat()
    });
    assert_eq!(
        rules(&crawl)[..3],
        [
            "||a.test/api/health?,image,ping,xmlhttprequest",
            "||a.test/api/status?,image,ping,xmlhttprequest",
            "||b.test/lib.js^"
        ]
    );
}

#[test]
fn collector_is_blocked_whole_for_a_lasting_cookie_or_for_reports_from_four_hands() {
    let planted = [("set-cookie", "u=9f8a7c6e5d4b; Max-Age=31536000; SameSite=None")];
    let crawl = sites(4, |_| {
        let pixel = from("t.test/t.js", answered(200, &planted, flagged(Kind::Image, "a.test/p")));
        vec![flagged(Kind::Script, "t.test/t.js"), pixel, flagged(Kind::Ping, "b.test/e")]
    });
    assert_eq!(rules(&crawl)[..2], ["||a.test^", "||b.test^"]);
}

#[test]
fn made_up_names_get_a_rule_only_where_a_pixel_answers_them() {
    let crawl = |length| {
        sites(4, |n| {
            let pixel = flagged(Kind::Image, &format!("a.test/k3j9x0q{n}/a8f3k2j{n}.gif"));
            let pixel = from("t.test/t.js", answered(200, &[("content-length", length)], pixel));
            vec![flagged(Kind::Script, "t.test/t.js"), pixel]
        })
    };
    assert_eq!(rules(&crawl("43")), ["||a.test/*/*.gif|,image", "||t.test/t.js^"]);
    assert_eq!(rules(&crawl("300")), ["||t.test/t.js^"]);
}

#[test]
fn town_and_identifier_that_one_site_gives_away_are_published_for_none() {
    let mut crawl = sites(3, |_| {
        vec![
            flagged(Kind::Image, "a.test/at/new-ulm/hit"),
            flagged(Kind::Image, "b.test/at/Xtown/hit"),
            flagged(Kind::Script, "c.test/sync/k3j9x0qa7z.js"),
            answered(200, &[("content-length", "6")], flagged(Kind::Script, "d.test/id/u-77b2e0d1.js")),
            flagged(Kind::Script, "e.test/Scripts/3f9a1c77.js"),
        ]
    });
    crawl[0].requests.push(request(Kind::Fetch, "site0.test/e?d=%7B%22city%22%3A%22New%20Ulm%22%7D"));
    crawl[1].cookies.push(Cookie { value: "1.k3j9x0qa7z".into(), ..Cookie::default() });
    let mut private = Private::default();
    crawl.iter().for_each(|visit| private.add(Clues::of(visit)));
    let (rules, _) = make(&crawl, &Roles { private: &private, ..roles() }, &[]);
    assert_eq!(
        rules.iter().map(|rule| format!("{} {}", rule.pattern, rule.evidence.example)).collect::<Vec<_>>(),
        [
            "||a.test/at/*/hit| https://a.test/at/*/hit",
            "||b.test/at/*/hit| https://b.test/at/*/hit",
            "||c.test/sync/*.js^ https://c.test/sync/*.js",
            "||d.test/id/*.js^ https://d.test/id/*.js",
            "||e.test/scripts/*.js^ https://e.test/Scripts/3f9a1c77.js",
        ]
    );
}

#[test]
fn pixel_that_ends_in_a_page_does_not_condemn_the_host() {
    let page = |url| answered(200, &[("content-type", "text/html")], flagged(Kind::Image, url));
    let crawl = sites(9, |_| {
        let hop = answered(302, &[("set-cookie", "s=1; SameSite=None")], flagged(Kind::Image, "a.test/?u=1"));
        let end = Request { redirected_from: Some(hop.url.clone()), ..page("a.test/en/") };
        vec![hop, end, page("b.test/?u=1")]
    });
    assert_eq!(rules(&crawl), ["||a.test/?,image", "||a.test/en/|,image", "||b.test/?,image"]);
}

#[test]
fn pixel_named_like_a_script_is_known_by_its_answer() {
    let pixel =
        answered(200, &[("content-type", "image/gif")], flagged(Kind::Image, "t.test/collect.js?u=1"));
    assert_eq!(rules(&sites(4, |_| vec![pixel.clone()])), ["||t.test^"]);
}

#[test]
fn harmless_address_stays_whatever_a_tracker_sends_to_it() {
    let mut crawl = sites(3, |_| {
        let asked = [
            (Kind::Image, "cdn.test/lib.js?u=1"),
            (Kind::Font, "cdn.test/a.woff?u=1"),
            (Kind::Ping, "cdn.test/api"),
        ];
        asked.map(|(kind, url)| flagged(kind, url)).into()
    });
    crawl.push(visit("honest.test", vec![request(Kind::Fetch, "cdn.test/api")]));
    let (rules, held) = make(&crawl, &roles(), &[]);
    assert_eq!(rules, []);
    assert_eq!(held[0].held_because, "the same address is also put to harmless use");
}

#[test]
fn owner_keeps_its_tracker_on_its_own_sites() {
    let requests = || tracker("google-analytics.com/a.js", "google-analytics.com/c");
    let crawl = [sites(3, |_| requests()), vec![visit("doubleclick.net", requests())]].concat();
    assert_eq!(rules(&crawl), ["||google-analytics.com^,domain=~doubleclick.net"]);
}

#[test]
fn cloaked_host_is_blocked_though_it_is_the_sites_own() {
    let mut crawl = sites(3, |n| vec![flagged(Kind::Ping, &format!("m.site{n}.test/e"))]);
    for (n, visit) in crawl.iter_mut().enumerate() {
        visit.aliases.insert(format!("m.site{n}.test"), vec!["in.t.test".into()]);
    }
    let list = Matcher::new(rules(&crawl));
    let blocks = |url, kind| list.blocks(url, "https://site1.test/", kind, "GET");
    assert!(blocks("https://m.site1.test/e", Kind::Ping));
    assert!(!blocks("https://m.site1.test/e", Kind::Page) && !blocks("https://site1.test/e", Kind::Ping));
}

#[test]
fn service_is_held_back_and_keeps_its_domain_from_a_wide_rule() {
    let crawl = sites(9, |_| {
        [tracker("js.stripe.com/v3/", "r.stripe.com/b"), vec![flagged(Kind::Ping, "q.stripe.com/c")]].concat()
    });
    assert_eq!(rules(&crawl), ["||q.stripe.com^", "||r.stripe.com^"]);
    assert_eq!(make(&crawl, &roles(), &[]).1[0].held_because, "a service that pages need (payment)");
}

#[test]
fn rule_that_breaks_one_site_in_many_is_off_on_that_site_alone() {
    let crawl = sites(4, |_| tracker("t.test/t.js", "t.test/e"));
    let list = |worked_on| {
        let (pattern, needed_on) = (Pattern::file("t.test", "/t.js").unwrap(), ["site1.test".into()].into());
        let (entry, site, damage, pictures) = Default::default();
        let breakage = Breakage { pattern, entry, site, damage, pictures, needed_on, worked_on };
        let spared = [breakage.exception(Default::default())].into_iter().collect();
        let rule = make(&crawl, &Roles { spared, ..roles() }, &[]).0.remove(0);
        (rule.rule, rule.dns_hosts.len())
    };
    assert_eq!(list(9), ("||t.test/e^$third-party".into(), 0));
    assert_eq!(list(10), ("||t.test^$third-party,domain=~site1.test".into(), 0));
}

#[test]
fn dns_hosts_leave_out_those_that_people_open_or_click_through() {
    let mut crawl = sites(3, |_| {
        let pixels = ["click.t.test/p", "t.test/p"].map(|url| flagged(Kind::Image, url));
        [tracker("cdn.t.test/t.js", "in.t.test/e"), pixels.into()].concat()
    });
    crawl[0].look = Some(Look { links: vec!["click.t.test".into()], ..Look::default() });
    assert_eq!(make(&crawl, &roles(), &[]).0[0].dns_hosts, ["cdn.t.test", "in.t.test"]);
}

#[test]
fn diff_nominates_only_what_went_missing_and_has_evidence_of_its_own() {
    let script = flagged(Kind::Script, "t.test/t.js");
    let [gone, font, stays] =
        [(Kind::Ping, "a.test/gone"), (Kind::Font, "b.test/f.woff"), (Kind::Ping, "c.test/stays")]
            .map(|(kind, url)| from("t.test/t.js", request(kind, url)));
    let crawl = sites(3, |_| vec![script.clone(), gone.clone(), font.clone(), stays.clone()]);
    let blocked = sites(3, |_| vec![Request { blocked: true, ..script.clone() }, stays.clone()]);
    let diffs = blocked.iter().map(|visit| (visit.job.entry.clone(), Diff::of(visit).unwrap())).collect();
    let (rules, _) = make(&crawl, &Roles { diffs, ..roles() }, &[]);
    let patterns: Vec<_> = rules.iter().map(|rule| (rule.pattern.to_string(), rule.checked_on)).collect();
    assert_eq!(patterns, [("||a.test/gone|".into(), 3), ("||t.test/t.js^".into(), 3)]);
}

#[test]
fn earlier_rule_stays_for_four_weeks_unless_it_now_does_harm() {
    let both =
        sites(3, |_| [tracker("a.test/t.js", "a.test/e"), tracker("b.test/t.js", "b.test/e")].concat());
    let previous = List { rules: make(&both, &roles(), &[]).0, ..List::default() };
    let fresh = |days: i64| still_fresh(&previous, days * 86_400).collect::<Vec<_>>();
    assert_eq!((fresh(27).len(), fresh(29).len()), (2, 0));
    let (rules, _) = make(&sites(3, |_| vec![request(Kind::Script, "b.test/menu.js")]), &roles(), &fresh(7));
    assert_eq!(rules, previous.rules[..1]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_address_yields_a_harmful_repeated_or_malformed_rule(
        addresses in prop::collection::btree_map(
            "([ab]\\.)?t\\.test(/(aa|bb|4711|x\\.gif|[*^$|,@]{1,2}|;a=b)){1,3}", any::<bool>(), 1..8,
        ),
    ) {
        let requests = |_| addresses.iter().map(|(url, &tracks)| if tracks { flagged } else { request }(Kind::Image, url));
        let (rules, _) = make(&sites(5, |n| requests(n).collect()), &roles(), &[]);
        let list = Matcher::new(rules.iter().map(|rule| &rule.rule));
        for (url, _) in addresses.iter().filter(|(_, tracks)| !**tracks) {
            let url = format!("https://{url}");
            prop_assert!(!list.blocks(&url, "https://site.test/", Kind::Image, "GET"));
        }
        for rule in &rules {
            let options = rule.rule.split_once('$').map(|(_, options)| options);
            prop_assert!(matches!(options, Some("third-party" | "third-party,image")));
            prop_assert_eq!(rules.iter().filter(|other| other.pattern.covers(&rule.pattern)).count(), 1);
        }
    }
}
