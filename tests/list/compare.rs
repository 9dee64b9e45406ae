//! Our list of the sample web beside others, in every format that they come in.

use serde_json::{Value, json};

use crate::run::{Folder, SAMPLE, stderr, stdout};

/// One tracker that we block too, a rare domain, and a widget that we judge harmless.
const THEIRS: [&str; 3] = ["countwell.test", "fernstatic.test", "skycast.test"];

fn lines(line: impl Fn(&str) -> String) -> String {
    THEIRS.map(|domain| line(domain) + "\r\n").concat()
}

#[test]
fn every_format_is_told_apart_and_gives_the_same_answer() {
    let trackers =
        |tracker: Value| Value::Object(THEIRS.iter().map(|d| (d.to_string(), tracker.clone())).collect());
    let mut tds = json!({ "trackers": trackers(json!({ "default": "block" })) });
    tds["trackers"]["opencdn.test"] = json!({ "default": "ignore", "rules": [
        { "rule": "opencdn\\.test/.*\\.css", "exceptions": { "types": ["stylesheet"] } },
        { "rule": "lightbox", "action": "ignore" },
    ] });
    let trackerdb = json!({ "patterns": {
        "a": { "category": "site_analytics", "domains": THEIRS[..2], "filters": ["||skycast.test^$3p"] },
        "b": { "category": "hosting", "domains": ["opencdn.test", "skycast.test"] },
    } });
    let disconnect = json!({ "categories": {
        "Analytics": [{ "A": { "https://a.test/": THEIRS, "performance": "true" } }],
        "Content": [{ "B": { "https://b.test/": ["opencdn.test"] } }],
    } });
    let described = "! trackerdb_id:a trackerdb_category:site_analytics trackerdb_domain";
    let files = Folder::new("their-lists");
    let paths = [
        ("Adblock Plus", lines(|d| format!("||{d}^")) + "!#if env_safari\n||opencdn.test^\n!#endif\n##.ad"),
        ("hosts", "# title\n127.0.0.1 localhost\n".to_owned() + &lines(|d| format!("0.0.0.0\t{d} # why"))),
        ("domains", "\u{feff}Domain\n".to_owned() + &lines(str::to_uppercase)),
        ("Ghostery trackerdb", trackerdb.to_string()),
        ("Ghostery trackerdb", lines(|d| format!("{described}\n||{d}^"))),
        ("Disconnect", disconnect.to_string()),
        ("DuckDuckGo tds", tds.to_string()),
    ];
    for (n, (format, text)) in paths.iter().enumerate() {
        let path = files.write(&n.to_string(), text);
        let run = SAMPLE.1.run("compare", &["--against", &path, "--format", "json"]).success();
        let list = &serde_json::from_str::<Value>(&stdout(&run)).unwrap()["lists"][0];
        assert_eq!((&list["name"], &list["format"]), (&json!(n.to_string()), &json!(format)));
        assert_eq!(
            (&list["both"], &list["only_theirs"]),
            (&json!(THEIRS[..1]), &json!(THEIRS[1..])),
            "{format}"
        );
        assert!(list["only_ours"].as_array().unwrap().contains(&json!("sureprint.test")), "{format}");
    }
}

#[test]
fn each_miss_has_its_reason_in_every_output() {
    let list = Folder::new("reasons").write("theirs.txt", lines(|d| format!("||{d}^")) + "/js/stats.js");
    let output =
        |format| stdout(&SAMPLE.1.run("compare", &["--against", &list, "--format", format]).success());
    for (domain, why) in
        [("fernstatic", "too rare"), ("skycast", "judged harmless"), ("bitwise-notes", "first-party")]
    {
        for format in ["table", "csv", "html"] {
            let output = output(format);
            let row =
                output.split(if format == "html" { "<tr" } else { "\n" }).find(|row| row.contains(domain));
            assert!(row.is_some_and(|row| row.contains(why)), "{domain} in {output}");
        }
    }
}

#[test]
fn export_gives_just_the_rules_that_another_list_lacks() {
    let list = Folder::new("missing").write("theirs.txt", lines(|d| format!("||{d}^")));
    let exported = stdout(&SAMPLE.1.run("export", &["--missing-from", &list]).success());
    let mut expected = SAMPLE.1.rules();
    expected.retain(|rule| !rule.contains("countwell"));
    assert_eq!(exported.lines().filter(|line| line.starts_with('|')).collect::<Vec<_>>(), expected);
    assert_eq!(exported.matches(" as https://").count(), expected.len());
}

#[test]
fn file_that_is_no_list_is_refused_with_the_cause() {
    let files = Folder::new("no-lists");
    for (text, cause) in [
        ("", "no rule"),
        ("just some words", "no rule"),
        ("<html>", "web page"),
        ("rule,category\n||t.test^$third-party,analytics\n", "table of rules"),
        ("[{\"id\": 1}]", "JSON"),
        ("{\"a\"", "JSON"),
    ] {
        let run = SAMPLE.1.run("compare", &["--against", &files.write("list", text)]).code(1).stdout("");
        assert!(stderr(&run).contains(cause), "{}", stderr(&run));
    }
}
