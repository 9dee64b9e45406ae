//! One crawl after another.

use trackhound::store::Store;

use crate::run::{Folder, SAMPLE, stderr, stdout, with_sites, with_tracker};
use crate::support::Pages;

#[test]
fn update_adds_new_rules_keeps_unseen_ones_and_drops_the_stale() {
    let week = |name: &str, host: &str, options: &[&str]| {
        let body = format!("<script src=//{host}/t.js></script>");
        let (web, sites) = with_sites(with_tracker(Pages::new(), host, ""), &[body.as_str(); 3]);
        let out = Folder::new(name);
        (stdout(&out.generate(&web, &sites, options).success()), out)
    };
    let (_, first) = week("week-1", "old.test", &[]);
    let mut list: serde_json::Value = serde_json::from_str(&first.read("rules.json")).unwrap();
    let mut stale: serde_json::Value =
        serde_json::from_str(&list["rules"][0].to_string().replace("old.", "stale.")).unwrap();
    stale["last_seen"] = (list["crawled"].as_i64().unwrap() - 30 * 86_400).into();
    list["rules"].as_array_mut().unwrap().push(stale);
    first.write("rules.json", list.to_string());

    let (said, second) = week("week-2", "new.test", &["--previous", first.path()]);
    assert_eq!(second.rules(), ["||new.test^$third-party", "||old.test^$third-party"]);
    for line in ["1 added, 1 dropped, 1 kept though unseen", "+ ||new.test^", "- ||stale.test^"] {
        assert!(said.contains(line), "{said}");
    }
    assert_eq!(second.copy("week-2-again").export("abp"), second.read("blocklist.txt"));
}

#[test]
fn collapse_in_coverage_fails_and_replaces_no_list() {
    let (web, sites) = with_sites(Pages::new(), &["nothing"; 4]);
    let out = Folder::new("collapse");
    Store::create(&out.0).unwrap();
    out.write("blocklist.txt", "last week's");
    let run = out.generate(&web, &sites, &["--previous", SAMPLE.1.path()]).code(1);
    assert!(stderr(&run).contains("coverage collapsed"));
    assert_eq!(out.read("blocklist.txt"), "last week's");
    out.run("export", &[]).code(1).stdout("");
}
