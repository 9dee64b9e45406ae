//! Loads sites again with the list on: for the diff, and to find what the list breaks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::Analysis;
use super::choices::{Checks, ListChoices, Remembered};
use super::rules::{Maker, Witness, sightings};
use crate::blocklist::{Case, Choice, List, Outcome, sample};
use crate::crawl::Crawler;
use crate::detect::Method;
use crate::filters::Matcher;
use crate::store::Store;
use crate::visit::{Consent, Job, Pass, Status, Visit, domain_of_host};

/// On how many sites each rule is tried.
const TRIALS: usize = 3;
/// Pages whose searches are held in memory together.
const CASES_AT_ONCE: usize = 256;
/// How many different losses are looked into at first, and by what factor that grows.
const FIRST_WAVE: usize = 4;

/// Which sites to load again.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Recrawl {
    /// Enough to try each rule on three sites
    #[default]
    Sample,
    /// Every site that a rule applies to
    All,
}

/// How the list is checked.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "List")]
pub struct RecrawlOptions {
    /// Which sites to load again with the list on
    #[arg(long, value_enum, default_value_t, value_name = "SITES")]
    pub recrawl: Recrawl,
}

/// What it finds is kept in the store, for `publish`.
pub fn recrawl(store: &Store, analysis: &Analysis, mut crawler: Crawler, scope: Recrawl) -> Result<()> {
    let options = ListChoices::recall(store)?;
    let draft = Maker::draft(store, analysis, &options)?;
    let mut plan = Plan::default();
    let (list, _) = draft.make(&mut plan)?;
    let is_published = analysis.method == Method::Published;
    let mut jobs = plan.jobs(store, if is_published { Recrawl::All } else { scope })?;
    jobs.iter_mut().for_each(|job| job.probe.clicking = !is_published);
    let planned: Vec<_> = jobs.iter().map(|job| job.entry.clone()).collect();
    jobs.extend(possible_sites(&list).map(front_page));
    crawler.run(store, jobs, "recrawl")?;

    let mut checks = Checks { front_pages: front_pages(store, &list)?, ..Checks::default() };
    let (mut unchanged, mut differing) = (Vec::new(), Vec::new());
    for entry in &planned {
        let blocked = stored(store, &Pass::Blocked, entry)?;
        if Case::is_usable(&blocked) {
            let differs = !is_published && Case::differs(&stored(store, &Pass::Open, entry)?, &blocked);
            if differs { &mut differing } else { &mut unchanged }.push(entry.clone());
        }
    }
    if !differing.is_empty() {
        // The diff may have added rules, and a page that gets its script back will meet those.
        let maker = draft.with_diffs(&planned)?;
        let list = Matcher::new(maker.make(&mut ())?.0.rules.iter().map(|rule| &rule.rule));
        for entries in differing.chunks(CASES_AT_ONCE) {
            let cases = entries.iter().map(|entry| {
                let (open, blocked) =
                    (stored(store, &Pass::Open, entry)?, stored(store, &Pass::Blocked, entry)?);
                Ok(Case::new(&open, &sightings(analysis, &maker.roles, &open), &blocked, &list))
            });
            investigate(store, &mut cases.collect::<Result<Vec<_>>>()?, &mut checks, &mut crawler)?;
        }
    }
    checks.entries.extend(unchanged);
    count_working(store, &mut checks)?;
    ensure!(
        planned.is_empty() || !checks.entries.is_empty() || !checks.breakage.is_empty(),
        "none of the {} sites could be compared with the list on, so it is unchecked and was not written",
        planned.len()
    );
    checks.remember(store)
}

/// The hosts of a DNS list that are named as web sites are.
fn possible_sites(list: &List) -> impl Iterator<Item = &str> {
    let hosts: BTreeSet<_> = list.rules.iter().flat_map(|rule| &rule.dns_hosts).map(String::as_str).collect();
    hosts.into_iter().filter(|host| host.trim_prefix("www.") == domain_of_host(host))
}

fn front_page(host: &str) -> Job {
    let (pass, block) = (Pass::front_page(), vec!["*$third-party".into()]);
    Job { entry: format!("https://{host}/"), pass, block, consent: Consent::Ignore, ..Job::default() }
}

/// Those that have a page with something to read, which a DNS filter would put out of reach.
fn front_pages(store: &Store, list: &List) -> Result<Vec<String>> {
    let mut hosts = Vec::new();
    for host in possible_sites(list) {
        let Job { pass, entry, .. } = front_page(host);
        let visit = stored(store, &pass, &entry)?;
        let has_title = visit.device.get("title").is_some_and(|title| !title.is_empty());
        let has_content =
            has_title || visit.look.as_ref().is_some_and(|look| look.text.len() + look.controls.len() > 1);
        let is_page = visit.is_good() && has_content && visit.site().as_deref() == Some(domain_of_host(host));
        hosts.extend((is_page || visit.status == Status::BotWall).then(|| host.to_owned()));
    }
    Ok(hosts)
}

/// Counts, for each address that broke a page, the pages that worked without it.
fn count_working(store: &Store, Checks { entries, breakage, .. }: &mut Checks) -> Result<()> {
    if breakage.is_empty() {
        return Ok(());
    }
    for entry in entries {
        let blocked = stored(store, &Pass::Blocked, entry)?;
        let site = blocked.site().unwrap_or_default();
        for found in breakage.iter_mut().filter(|found| !found.needed_on.contains(&site)) {
            found.worked_on += usize::from(found.was_stopped_in(&blocked));
        }
    }
    Ok(())
}

/// Searches in waves. Of the pages that lose the same thing one goes first, and what it is found to
/// need spares the others a search.
fn investigate(store: &Store, cases: &mut [Case], checks: &mut Checks, crawler: &mut Crawler) -> Result<()> {
    // Every search opens with a plain load, and for most pages that is the end of it.
    advance(store, cases, checks, crawler)?;
    let mut open = Vec::new();
    for case in cases.iter() {
        match case.search(&[]) {
            Ok(finding) => checks.entries.extend(finding.works.then(|| case.entry().to_owned())),
            Err(_) => open.push(case.clone()),
        }
    }
    let (mut searched, mut most_new) = (BTreeSet::new(), FIRST_WAVE);
    while !open.is_empty() {
        let mut new = BTreeSet::new();
        let is_due = |case: &mut Case| {
            searched.contains(&case.symptom()) || (new.len() < most_new && new.insert(case.symptom()))
        };
        let mut wave: Vec<_> = open.extract_if(.., is_due).collect();
        searched.extend(new);
        while advance(store, &mut wave, checks, crawler)? {}
        let findings: Vec<_> =
            wave.iter().flat_map(|case| Some((case, case.search(&checks.breakage).ok()?))).collect();
        for (case, finding) in findings {
            checks.entries.extend(finding.works.then(|| case.entry().to_owned()));
            for breakage in finding.needed {
                match checks.breakage.iter_mut().find(|known| known.pattern == breakage.pattern) {
                    Some(known) => known.needed_on.extend(breakage.needed_on),
                    None => checks.breakage.push(breakage),
                }
            }
        }
        most_new *= FIRST_WAVE;
    }
    Ok(())
}

/// Makes the next load of each unfinished search. Returns whether there was any.
fn advance(store: &Store, cases: &mut [Case], checks: &Checks, crawler: &mut Crawler) -> Result<bool> {
    let wanted: Vec<_> =
        cases.iter_mut().filter_map(|case| Some((*case.search(&checks.breakage).err()?, case))).collect();
    if wanted.is_empty() {
        return Ok(false);
    }
    crawler.run(store, wanted.iter().map(|(job, _)| job.clone()).collect(), "breakage check")?;
    for (job, case) in wanted {
        case.answer(&stored(store, &job.pass, &job.entry)?);
    }
    Ok(true)
}

fn stored(store: &Store, pass: &Pass, entry: &str) -> Result<Visit> {
    store.get(pass, entry)?.with_context(|| format!("a visit to {entry:?} is missing from the crawl"))
}

/// For each entry, the rules that apply to it.
#[derive(Default)]
struct Plan {
    entries: Vec<Planned>,
    sites: BTreeSet<String>,
    rules: BTreeMap<usize, String>,
}

struct Planned {
    entry: String,
    rules: Vec<usize>,
    /// Empty if an earlier entry led to the same site.
    exercises: Vec<u64>,
}

impl Witness for Plan {
    fn begin(&mut self) -> Result<()> {
        *self = Self::default();
        Ok(())
    }

    fn see(&mut self, entry: String, outcome: &Outcome, choices: &[Choice]) -> Result<()> {
        if !outcome.matched.is_empty() {
            let is_new = self.sites.insert(outcome.site.clone());
            for &rule in &outcome.matched {
                self.rules.entry(rule).or_insert_with(|| choices[rule].text());
            }
            let exercises = outcome.exercises.iter().copied().filter(|_| is_new).collect();
            self.entries.push(Planned { entry, rules: outcome.matched.iter().copied().collect(), exercises });
        }
        Ok(())
    }
}

impl Plan {
    fn jobs(&self, store: &Store, scope: Recrawl) -> Result<Vec<Job>> {
        let picked = match scope {
            Recrawl::All => (0..self.entries.len()).collect(),
            Recrawl::Sample => {
                sample(&self.entries.iter().map(|e| &e.exercises[..]).collect::<Vec<_>>(), TRIALS)
            }
        };
        let jobs = picked.into_iter().map(|at| {
            let Planned { entry, rules, .. } = &self.entries[at];
            let block = rules.iter().map(|rule| self.rules[rule].clone()).collect();
            Ok(Job { pass: Pass::Blocked, block, picture: false, ..stored(store, &Pass::Open, entry)?.job })
        });
        jobs.collect()
    }
}
