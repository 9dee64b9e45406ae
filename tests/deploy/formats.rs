//! Files that a released version wrote open whole, and files that are not ours to open are refused.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::Deserialize;
use serde_bytes::ByteBuf;
use trackhound::blocklist::List;
use trackhound::pipeline::{LabelOptions, read_model};
use trackhound::store::Store;
use trackhound::visit::{Job, Pass};

use crate::run::{Folder, SAMPLE_WEB, stderr, stdout};
use crate::support::{self, Web};

/// Each version with a crawl of its own, and that crawl's number of visits.
const CRAWLS: [(&str, usize); 2] = [("0.1.0", 26), ("0.2.0", 26)];
/// Later versions write a model and labels as this one did.
const FIRST: &str = "0.1.0";

fn released(version: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/deploy/released").join(version).join(name)
}

fn old_crawl(version: &str, name: &str) -> Folder {
    Folder(released(version, "")).copy(&format!("{name}-{version}"))
}

fn database(folder: &Folder) -> Connection {
    Connection::open(folder.0.join("crawl.db")).unwrap()
}

fn trackers(folder: &Folder) -> Vec<String> {
    let rows = folder.rows("scripts.csv").into_iter();
    rows.filter(|row| row["tracker"] == "true").map(|row| row["url"].clone()).collect()
}

const TRACKERS: [&str; 3] = [
    "https://countwell.test/v3/cw.js",
    "https://opencdn.test/lib/footfall@1.4.2/footfall.js",
    "https://sureprint.test/agent.js",
];

/// Any MessagePack value, read without the types that are under test.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged)]
enum Packed {
    Plain(serde_json::Value),
    Map(BTreeMap<String, Packed>),
    List(Vec<Packed>),
    Bytes(ByteBuf),
}

impl Packed {
    fn is_empty(&self) -> bool {
        match self {
            Self::Plain(value) => value.is_null() || *value == false || *value == "",
            Self::Bytes(bytes) => bytes.is_empty(),
            Self::Map(_) | Self::List(_) => false,
        }
    }

    /// Every leaf, by its path.
    fn leaves(self, path: &str, all: &mut BTreeMap<String, Self>) {
        let children: Vec<_> = match self {
            Self::Plain(serde_json::Value::Object(map)) => {
                map.into_iter().map(|(key, value)| (key, Self::Plain(value))).collect()
            }
            Self::Plain(serde_json::Value::Array(list)) => {
                return Self::List(list.into_iter().map(Self::Plain).collect()).leaves(path, all);
            }
            Self::Map(map) => map.into_iter().collect(),
            Self::List(list) => (0..).map(|at: usize| at.to_string()).zip(list).collect(),
            leaf => return drop(all.insert(path.to_owned(), leaf)),
        };
        children.into_iter().for_each(|(key, child)| child.leaves(&format!("{path}/{key}"), all));
    }
}

fn leaves(bytes: &[u8]) -> BTreeMap<String, Packed> {
    let mut all = BTreeMap::new();
    rmp_serde::from_slice::<Packed>(bytes).unwrap().leaves("", &mut all);
    all
}

/// The texts of scripts by their hashes, if the crawl has a table of them.
fn sources(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let db = database(folder);
    let Ok(mut select) = db.prepare("SELECT hash, text FROM sources") else { return BTreeMap::new() };
    select.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
}

/// The leaves, with each script's text in place of its hash.
fn with_sources(
    leaves: BTreeMap<String, Packed>,
    sources: &BTreeMap<String, Vec<u8>>,
) -> BTreeMap<String, Packed> {
    let restore = |(path, value): (String, Packed)| match (path.strip_prefix("/source_hashes/"), &value) {
        (Some(url), Packed::Plain(hash)) => {
            let text = zstd::decode_all(&*sources[hash.as_str().unwrap()]).unwrap();
            (format!("/sources/{url}"), Packed::Plain(String::from_utf8(text).unwrap().into()))
        }
        _ => (path, value),
    };
    leaves.into_iter().map(restore).collect()
}

#[test]
fn every_value_of_every_released_visit_is_read_and_answers_its_job() {
    for (version, visits) in CRAWLS {
        let out = old_crawl(version, "whole");
        let rows: Vec<(String, Vec<u8>)> = {
            let db = database(&out);
            let mut select = db.prepare("SELECT job, visit FROM visits").unwrap();
            select.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
        };
        assert_eq!(rows.len(), visits);
        let (sources, mut scripts) = (sources(&out), Vec::new());
        assert_eq!(sources.is_empty(), version == FIRST);
        let store = Store::open(&out.0).unwrap();
        for (job, bytes) in rows {
            let job: Job = serde_json::from_str(&job).unwrap();
            let visit = store.get(&job.pass, &job.entry).unwrap().unwrap();
            assert_eq!(store.answer(&job).unwrap(), Some(visit.status));
            let then = with_sources(leaves(&zstd::decode_all(&*bytes).unwrap()), &sources);
            let now = leaves(&rmp_serde::to_vec_named(&visit).unwrap());
            scripts.extend(visit.sources.into_keys());
            assert!(then.len() > 20);
            // A request is written without its empty fields.
            let is_left_out = |path: &str, value: &Packed| {
                path.starts_with("/requests/") && value.is_empty() && !now.contains_key(path)
            };
            for (path, value) in then.iter().filter(|(path, value)| !is_left_out(path, value)) {
                assert_eq!(now.get(path), Some(value), "{path} of {job:?}");
            }
        }
        assert!(TRACKERS.iter().all(|tracker| scripts.iter().any(|script| script == tracker)));
    }
}

#[test]
fn released_crawl_gives_its_verdicts_list_and_checks_without_a_network() {
    for (version, _) in CRAWLS {
        let out = old_crawl(version, "classified");
        let then = List::read(&released(version, "")).unwrap();
        let exported = out.export("abp");
        let rules: Vec<_> = exported.lines().filter(|line| line.starts_with('|')).collect();
        assert_eq!(rules, then.rules.iter().map(|rule| &rule.rule).collect::<Vec<_>>());
        assert!(rules.len() == 6 && exported.contains("Title: Fixture list"), "{exported}");

        let said = stdout(&out.run("classify", &[]).success());
        assert!(said.contains("on 4 sites"), "{said}");
        assert_eq!(trackers(&out), TRACKERS);
        let held = out.row("review.csv", "rule", "||sureprint.test/agent.js^");
        assert!(held["held_because"].contains("breaks far-trails.test"));
        assert!(fs::read(out.0.join(&held["after"])).unwrap().starts_with(b"\xff\xd8"));
    }
}

#[test]
fn released_crawl_resumes_with_only_the_visit_that_it_lacks() {
    for (version, _) in CRAWLS {
        let out = old_crawl(version, "resumed");
        database(&out).execute("DELETE FROM visits WHERE entry = 'town-library.test'", []).unwrap();
        let web = Web::serve(support::folder(SAMPLE_WEB.as_ref()).unwrap());
        let mut crawl = web.trackhound(["crawl", "--keep-scripts", "--out", out.path()]);
        assert!(
            stderr(&crawl.arg(released(FIRST, "sites.txt")).assert().success()).contains("crawl: 1 visit in")
        );
        assert!(web.saw("https://town-library.test/") && !web.saw("https://far-trails.test/"));
        assert_eq!(Store::open(&out.0).unwrap().count(&Pass::Open).unwrap(), 8);
    }
}

#[test]
fn released_model_is_read_whole_and_finds_the_trackers() {
    let path = released(FIRST, "model.json");
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let model = read_model(&path).unwrap();
    let (then, now) = (json(&fs::read_to_string(&path).unwrap()), json(&model.to_json().unwrap()));
    assert_eq!((&now["scripts"], &now["published"]), (&then["scripts"], &then["published"]));
    let heaviest = model.request_influence().into_iter().map(|(name, share)| format!("{name} {share:.3}"));
    assert_eq!(
        heaviest.take(3).collect::<Vec<_>>(),
        ["domain:report 0.196", "domain:post 0.091", "host:report 0.085"]
    );

    let out = old_crawl(FIRST, "old-model");
    out.run("classify", &["--model", path.to_str().unwrap()]).success();
    assert_eq!(trackers(&out), TRACKERS);
}

#[test]
fn released_labels_are_read_whole_and_train_a_model() {
    let files = vec![released(FIRST, "labels.csv")];
    let rows = LabelOptions { files: files.clone(), only: true, ..LabelOptions::default() }.rows().unwrap();
    let written = csv::Reader::from_path(&files[0]).unwrap().into_records().map(Result::unwrap);
    assert_eq!(rows.len(), 18);
    for (row, written) in rows.iter().zip(written) {
        // The format number and the script's file follow.
        assert_eq!(row.cells()[..11], written.iter().take(11).collect::<Vec<_>>());
    }
    let mut train = support::trackhound();
    train.args(["model", "train", "--only"]).args(files);
    train.arg("--out").arg(Folder::new("old-labels").0.join("model.json")).assert().success();
}

#[test]
fn newer_or_foreign_database_is_refused_and_left_as_it_is() {
    let changed = |sql| {
        let out = old_crawl(FIRST, "refused");
        database(&out).execute_batch(sql).unwrap();
        fs::read(out.0.join("crawl.db")).unwrap()
    };
    for (bytes, cause) in [
        (changed("PRAGMA user_version = 1000"), "format 1000, from a newer trackhound"),
        (changed("PRAGMA application_id = 0"), "another program's database"),
        (b"site,status\n".repeat(100), "it is no crawl"),
    ] {
        let out = Folder::new("refused");
        out.write("crawl.db", &bytes);
        let mut crawl = support::trackhound();
        crawl.args([
            "crawl",
            "-",
            "--out",
            out.path(),
            "--proxy",
            &Web::serve(support::Pages::new()).proxy(),
        ]);
        for run in [out.run("classify", &[]), out.run("export", &[]), crawl.write_stdin("a.test").assert()] {
            let error = stderr(&run.code(1));
            assert!(error.contains(cause) && error.contains("crawl.db"), "{error}");
        }
        assert!(fs::read(out.0.join("crawl.db")).unwrap() == bytes);
    }
}

#[test]
fn damaged_visit_ends_classify_with_its_cause_on_one_thread_too() {
    let out = old_crawl(FIRST, "damaged");
    let damage = "UPDATE visits SET visit = substr(visit, 1, 99) WHERE entry = 'harbour-rovers.test'";
    database(&out).execute(damage, []).unwrap();
    for threads in ["1", "4"] {
        let run =
            support::trackhound().env("RAYON_NUM_THREADS", threads).args(["classify", out.path()]).assert();
        assert!(stderr(&run.code(1)).contains("crawl.db\" is damaged"));
    }
}

#[test]
fn second_process_may_read_beside_a_reader_and_is_otherwise_refused() {
    let out = old_crawl(FIRST, "shared");
    let refused = |command| {
        let error = stderr(&out.run(command, &[]).code(1));
        assert!(error.contains("another process is working in this folder"), "{error}");
    };
    let first = Store::open(&out.0).unwrap();
    first.count(&Pass::Open).unwrap();
    out.run("export", &[]).success();
    refused("classify");
    first.set("note", "a write takes the folder").unwrap();
    refused("classify");
    refused("export");
}
