//! The search, against a simulated page.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::visit::{Look, Request};

const SCRIPTS: usize = 8;

/// Each script in `needed` draws a line. With `chance`, a headline and a banner come by the toss of a coin.
fn load(job: &Job, needed: &[usize], chance: &mut Option<ChaCha8Rng>) -> Visit {
    let rules = Matcher::new(&job.block);
    let request = |n| {
        let url = format!("https://t{n}.test/t.js");
        let blocked = rules.blocks(&url, "https://site.test/", Kind::Script, "GET");
        Request { url, kind: Kind::Script, blocked, ..Request::default() }
    };
    let requests: Vec<_> = (0..SCRIPTS).map(request).collect();
    let drawn = needed.iter().filter(|&&n| !requests[n].blocked);
    let mut text: Vec<_> = drawn.map(|&n| "w".repeat(n + 1)).collect();
    if let Some(coin) = chance {
        text.push(if coin.random() { "heads" } else { "tails" }.into());
        text.extend(coin.random::<bool>().then(|| "banner".into()));
    }
    let (final_url, look) = (Some("https://site.test/".into()), Some(Look { text, ..Look::default() }));
    Visit { job: job.clone(), final_url, look, requests, ..Visit::default() }
}

/// The hosts that are blamed, and how many loads that took.
fn blamed(needed: &[usize], mut chance: Option<ChaCha8Rng>) -> (Vec<String>, usize) {
    let open = load(&Job::default(), needed, &mut chance);
    let blocked = load(&Job { block: vec!["/t.js".into()], ..Job::default() }, needed, &mut chance);
    let case = Case::new(&open, &[], &blocked, &Matcher::new([""]));
    finish(case, needed, chance)
}

fn finish(mut case: Case, needed: &[usize], mut chance: Option<ChaCha8Rng>) -> (Vec<String>, usize) {
    loop {
        match case.search(&[]) {
            Ok(finding) => {
                return (
                    finding.needed.iter().map(|found| found.pattern.host().into()).collect(),
                    case.loads.len(),
                );
            }
            Err(job) => case.answer(&load(&job, needed, &mut chance)),
        }
    }
}

#[test]
fn each_needed_script_is_found_in_a_few_loads() {
    assert_eq!(blamed(&[], None), (vec![], 1));
    assert_eq!(blamed(&[5], None), (vec!["t5.test".into()], 9));
    assert_eq!(blamed(&[1, 6], None).0, ["t1.test", "t6.test"]);
}

#[test]
fn page_that_changes_by_chance_hides_no_breakage_and_seldom_feigns_one() {
    let runs = || (0..200).map(|seed| Some(ChaCha8Rng::seed_from_u64(seed)));
    assert!(runs().all(|chance| blamed(&[3], chance).0.contains(&"t3.test".into())));
    assert!(runs().filter(|chance| !blamed(&[], chance.clone()).0.is_empty()).count() <= 2);
}

#[test]
fn imported_visit_without_a_look_is_replaced_by_a_plain_load() {
    let imported = Visit { look: None, ..load(&Job::default(), &[2], &mut None) };
    let blocked = load(&Job { block: vec!["/t.js".into()], ..Job::default() }, &[2], &mut None);
    assert!(Case::differs(&imported, &blocked));
    assert_eq!(finish(Case::new(&imported, &[], &blocked, &Matcher::new([""])), &[2], None).0, ["t2.test"]);
}
