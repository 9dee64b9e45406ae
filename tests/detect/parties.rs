//! The domain graph, owners and CNAME aliases.

use trackhound::visit::Kind;

use crate::recorded::{cell, classified, record, run};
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
