//! The domain graph, owners and CNAME aliases.

use serde_json::Value;
use trackhound::visit::Kind;

use crate::recorded::{cell, classified, record, run, tracked};
use crate::run::{Folder, with_sites, with_tracker};
use crate::support::{Pages, name_server};

fn domain(out: &Folder, name: &str) -> [String; 2] {
    ["in_degree", "party"].map(|column| cell(out, "domains.csv", ("domain", name), column))
}

#[test]
fn third_site_makes_a_third_party_and_a_site_counts_once() {
    let (both, one) = (["https://two.test/a.js", "https://three.test/a.js"], ["https://three.test/a.js"]);
    let out = classified(
        "graph",
        [
            record("a.test", &both),
            record("www.a.test", &both),
            record("b.test", &both),
            record("c.test", &one),
        ],
    );
    assert_eq!([domain(&out, "two.test"), domain(&out, "three.test")], [["2", "first"], ["3", "third"]]);
}

#[test]
fn sites_of_one_owner_count_once_and_its_own_domains_not_at_all() {
    let scripts = ["https://outside.test/a.js", "https://www.gstatic.com/a.js"];
    let out = classified(
        "owners",
        ["google.com", "google.de", "doubleclick.net", "a.test"].map(|site| record(site, &scripts)),
    );
    assert_eq!([domain(&out, "outside.test"), domain(&out, "gstatic.com")], [["2", "first"], ["1", "first"]]);
}

#[test]
fn owner_and_its_product_are_one() {
    let out = classified("products", [record("linkedin.com", &["https://snap.licdn.com/a.js"])]);
    let owners =
        ["linkedin.com", "licdn.com"].map(|name| cell(&out, "domains.csv", ("domain", name), "owner"));
    assert_eq!(owners, ["LinkedIn", "LinkedIn"]);
    assert_eq!(domain(&out, "licdn.com"), ["0", "first"]);
}

#[test]
fn tracker_behind_a_sites_subdomain_is_judged_and_blocked_as_a_third_party() {
    let hosts = [0, 1, 2].map(|number| format!("stats.site{number}.test"));
    let pages = hosts.iter().fold(Pages::new(), |pages, host| with_tracker(pages, host, ""));
    let bodies = hosts.each_ref().map(|host| format!("<script src=https://{host}/t.js></script>"));
    let ((web, sites), out) =
        (with_sites(pages, &bodies.each_ref().map(String::as_str)), Folder::new("cloaked"));
    let dns = name_server().to_string();
    web.trackhound(["crawl", "-", "--out", out.path(), "--dns", &dns]).write_stdin(sites).assert().success();
    run(&["classify", out.path()]).success();

    assert_eq!(domain(&out, "vendor.test"), ["3", "third"]);
    let script = "https://stats.site0.test/t.js";
    assert_eq!(
        ["party", "tracker"].map(|column| cell(&out, "scripts.csv", ("url", script), column)),
        ["third", "true"]
    );
    let list = trackhound::filters::Matcher::new(out.read("blocklist.txt").lines());
    assert!(list.blocks(script, "https://site0.test/", Kind::Script, "GET"));
    assert!(!list.blocks("https://site0.test/app.js", "https://site0.test/", Kind::Script, "GET"));
}

/// A visit with the tracker, its script and its pixel each under another domain.
fn tracked_by(site: &str, script: &str, pixel: &str) -> Value {
    let text = tracked(site).to_string().replace("cdn.meter.test", script).replace("in.meter.test", pixel);
    serde_json::from_str(&text).unwrap()
}

/// `pair.test` tracks on two sites and `lone.test` on one. On two, a tracker also reports to a bystander.
fn crawl_with_rare_trackers(sites: usize) -> Folder {
    let visit = |number| {
        let site = format!("site{number}.test");
        match number {
            0..2 => tracked_by(&site, "cdn.pair.test", "in.pair.test"),
            2 => tracked_by(&site, "cdn.lone.test", "in.lone.test"),
            3..5 => {
                let mut visit = tracked_by(&site, "cdn.meter.test", "api.bystander.test");
                let report = visit["data"]["requests"].as_array_mut().unwrap().last_mut().unwrap();
                report["responseHeaders"].as_object_mut().unwrap().remove("Set-Cookie");
                report["type"] = "Fetch".into();
                visit
            }
            5..10 => tracked(&site),
            _ => record(&site, &[]),
        }
    };
    classified(&format!("rare-{sites}"), (0..sites).map(visit))
}

fn has_rule(out: &Folder, domain: &str) -> bool {
    out.rules().iter().any(|rule| rule.contains(domain))
}

#[test]
fn own_conduct_stands_in_for_a_third_site_but_not_for_two_nor_for_a_bystander() {
    let out = crawl_with_rare_trackers(100);
    assert!(out.blocks("cdn.pair.test/m.js") && out.blocks("in.pair.test/p.gif?id=1"));
    assert!(!has_rule(&out, "lone.test") && !has_rule(&out, "bystander.test"));
    assert_eq!(domain(&out, "pair.test"), ["2", "first"]);
    let by_conduct = |name| cell(&out, "domains.csv", ("domain", name), "by_conduct");
    assert_eq!(["pair.test", "bystander.test", "meter.test"].map(by_conduct), ["true", "false", "false"]);
    assert!(cell(&out, "scripts.csv", ("url", "https://cdn.pair.test"), "reason").contains("only two sites"));

    run(&["classify", out.path(), "--in-degree", "2"]).success();
    assert!(has_rule(&out, "meter.test") && !has_rule(&out, "pair.test"));
}

#[test]
fn short_crawl_keeps_to_the_in_degree() {
    let out = crawl_with_rare_trackers(99);
    assert!(has_rule(&out, "meter.test") && !has_rule(&out, "pair.test"));
}
