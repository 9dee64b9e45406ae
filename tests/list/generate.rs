//! The main job on the sample web, whole and by stages.

use trackhound::store::Store;
use trackhound::visit::Pass;

use crate::run::{Folder, SAMPLE, SAMPLE_WEB, sample_sites, stderr, stdout, with_sites, with_tracker};
use crate::support::{self, Pages, Web};

const PUBLISHED: [&str; 8] = [
    "blocklist.txt",
    "rules.json",
    "sites.csv",
    "domains.csv",
    "scripts.csv",
    "requests.csv",
    "review.csv",
    "report.html",
];

#[test]
fn every_rule_has_its_evidence_under_the_usual_header() {
    let list = SAMPLE.1.read("blocklist.txt");
    for line in ["[Adblock Plus 2.0]", "! Title: ", "! Version: 2", "! Expires: ", "! License: "] {
        assert!(list.lines().any(|header| header.starts_with(line)), "{line}");
    }
    let rules: Vec<_> =
        list.lines().zip(list.lines().skip(1)).filter(|(_, line)| line.starts_with('|')).collect();
    assert!(rules.len() >= 4, "{list}");
    for (comment, rule) in rules {
        assert!(
            rule.contains("$third-party") && comment.contains(" sites (") && comment.contains(" as https://"),
            "{rule}"
        );
    }
}

#[test]
fn tables_name_sites_parties_scripts_and_requests() {
    let out = &SAMPLE.1;
    assert_eq!(out.row("sites.csv", "site", "far-trails.test")["status"], "ok");
    assert_ne!(out.row("sites.csv", "site", "closed-down.invalid")["status"], "ok");
    assert_eq!(out.row("domains.csv", "domain", "countwell.test")["party"], "third");
    assert_eq!(out.row("domains.csv", "domain", "fernstatic.test")["party"], "first");
    assert_eq!(out.row("scripts.csv", "url", "https://countwell.test/v3/cw.js")["tracker"], "true");
    assert_eq!(out.row("scripts.csv", "url", "https://skycast.test/widget.js")["tracker"], "false");
    let from_own_copy = out.row("requests.csv", "script", "https://bitwise-notes.test/js/stats.js");
    assert!(
        from_own_copy["url"]
            .starts_with("https://in.countwell.test/collect?site=<text>&event=<text>&visitor=<id>")
    );
    assert_eq!(
        (&*from_own_copy["site"], &*from_own_copy["rule"]),
        ("bitwise-notes.test", "||countwell.test^$third-party")
    );
}

#[test]
fn no_published_file_holds_a_value_that_was_sent() {
    let (web, out) = &*SAMPLE;
    let sent: Vec<_> = (web.seen().iter().flat_map(|request| url::Url::parse(&request.url)))
        .flat_map(|url| url.query_pairs().into_owned().collect::<Vec<_>>())
        .filter(|(name, _)| {
            ["visitor", "session", "partner_uid", "account", "screen"].contains(&name.as_str())
        })
        .collect();
    assert!(sent.len() > 10);
    for (name, text) in PUBLISHED.map(|name| (name, out.read(name))) {
        assert_eq!(sent.iter().find(|(_, value)| text.contains(value)), None, "{name}");
    }
}

#[test]
fn database_alone_yields_the_same_files() {
    let (out, copy) = (&SAMPLE.1, SAMPLE.1.copy("again"));
    assert_eq!(copy.export("abp"), out.read("blocklist.txt"));
    copy.run("classify", &[]).success();
    for name in PUBLISHED {
        assert_eq!(copy.read(name), out.read(name), "{name}");
    }
}

#[test]
fn finished_folder_states_its_age_and_loads_nothing() {
    let (copy, web) = (SAMPLE.1.copy("finished"), Web::serve(Pages::new()));
    let run = copy.generate(&web, &sample_sites(), &[]).success();
    assert!(stderr(&run).contains("this is no new crawl") && stdout(&run).contains(" ago)"));
    assert!(web.seen().is_empty());
    assert_eq!(copy.read("blocklist.txt"), SAMPLE.1.read("blocklist.txt"));
}

#[test]
fn stages_run_alone_and_a_cut_recrawl_resumes_to_the_same_rules() {
    let (web, out) = (Web::serve(support::folder(SAMPLE_WEB.as_ref()).unwrap()), Folder::new("stages"));
    web.trackhound(["crawl", "-", "--out", out.path()]).write_stdin(sample_sites()).assert().success();
    assert!(stderr(&out.run("classify", &[]).success()).contains("not been checked for breakage"));
    web.trackhound(["recrawl", out.path()]).assert().success();
    assert_eq!(out.rules(), SAMPLE.1.rules());

    let db = rusqlite::Connection::open(out.0.join("crawl.db")).unwrap();
    let cut =
        "DELETE FROM visits WHERE pass != 'open' AND entry > 'g'; DELETE FROM settings WHERE name = 'checks'";
    db.execute_batch(cut).unwrap();
    drop(db);
    out.generate(&web, &sample_sites(), &[]).success();
    assert_eq!(out.rules(), SAMPLE.1.rules());
}

#[test]
fn allowed_addresses_narrow_the_rules_and_go_to_review() {
    let out = SAMPLE.1.copy("allow");
    let allow = out.write("allow.txt", "# ours\r\nhttps://countwell.test/v3/cw.js\r\n");
    out.run("classify", &["--allow", &allow]).success();
    assert!(!out.blocks("countwell.test/v3/cw.js") && out.blocks("in.countwell.test/collect"));
    assert_eq!(out.row("review.csv", "rule", "||countwell.test/")["held_because"], "allowed by --allow");

    let broken = out.write("broken.txt", "a.test\n/ads/*");
    assert!(stderr(&out.run("export", &["--allow", &broken]).failure()).contains("broken.txt\": line 2"));
}

#[test]
fn published_method_writes_scripts_and_two_parameter_requests_and_nothing_else() {
    let script = include_str!("../sample-web/sureprint.test/agent.js").to_owned()
        + "new Image().src = '//t.test/two?a=1&b=2'; new Image().src = '//t.test/one?a=1';";
    let body =
        "<script src=//sureprint.test/agent.js></script><img src='//pixel.test/p?uid=a8f3k2j9x&page=1'>";
    let (web, sites) = with_sites(Pages::new().file("https://sureprint.test/agent.js", script), &[body; 3]);
    let out = Folder::new("published");
    out.generate(&web, &sites, &["--method", "published"]).success();
    assert_eq!(out.rules(), ["||sureprint.test/agent.js^$third-party", "||t.test/two^$third-party"]);
}

#[test]
fn only_enough_sites_are_loaded_again_to_try_each_rule_three_times() {
    let (web, sites) =
        with_sites(with_tracker(Pages::new(), "t.test", ""), &["<script src=//t.test/t.js></script>"; 5]);
    let out = Folder::new("sampled");
    let revisits = || Store::open(&out.0).unwrap().count(&Pass::Blocked).unwrap();
    out.generate(&web, &sites, &[]).success();
    assert_eq!(
        (
            revisits(),
            web.seen()
                .iter()
                .filter(|seen| seen.url.starts_with("https://site") && seen.url.ends_with('/'))
                .count()
        ),
        (3, 8)
    );
    out.generate(&web, &sites, &["--recrawl", "all"]).success();
    assert_eq!((revisits(), out.rules()), (5, vec!["||t.test^$third-party".to_owned()]));
}

#[test]
fn crawl_too_small_for_third_parties_says_so() {
    let (web, sites) =
        with_sites(with_tracker(Pages::new(), "t.test", ""), &["<script src=//t.test/t.js></script>"]);
    let out = Folder::new("small");
    let run = out.generate(&web, &sites, &[]).success();
    let (said, summary) = (stderr(&run), stdout(&run));
    assert!(summary.contains("too small") && !summary.contains("no tracking"), "{summary}");
    assert!(
        said.contains("too small") && said.contains("trackhound audit") && said.contains("--in-degree"),
        "{said}"
    );
    assert_eq!(out.rules(), [""; 0]);
    out.run("classify", &["--in-degree", "0"]).success();
    assert!(out.blocks("t.test/t.js"));
}

#[test]
fn pages_cannot_poison_the_list_or_the_report() {
    let attack = r#"
        const id = document.cookie.match(/_cw=([^;]+)/)[1];
        for (const path of ["victim.test/api/ping", "victim.test/*$script,domain=~a.test", "cdn.test/lib.js", "a*b.test/x"])
          new Image().src = `https://${path}?uid=${id}&page=${location}&<script>=1&=cmd|x=1`;"#;
    let pages =
        with_tracker(Pages::new(), "t.test", attack).file("https://cdn.test/lib.js", "window.lib = 1");
    let hostile = "<script src=//t.test/t.js></script>";
    let (web, sites) =
        with_sites(pages, &[hostile, hostile, hostile, "<script src=//cdn.test/lib.js></script>"]);
    let out = Folder::new("poison");
    out.generate(&web, &sites, &[]).success();
    assert_eq!(out.rules(), ["||t.test^$third-party", "||victim.test/api/ping?$third-party,image"]);
    assert_eq!(out.export("domains"), "t.test\n");
    assert_eq!(out.read("report.html").matches("<script").count(), 1);
}
