//! Makes a labelled set with our own crawler: `SITE/PAGE/LOAD.pcap`, and `background/` likewise.
//!
//! Pages are loaded in rounds, each in a new order, so that the hour of a load says nothing of its page.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::read::BACKGROUND;
use crate::browser::{self, first_url};
use crate::crawl::Crawler;
use crate::render::write_atomically;
use crate::store::Store;
use crate::visit::{Consent, Job, Visit, domain_of, fingerprint};

/// The file that says how a folder's traces were made.
pub const MANIFEST: &str = "recording.json";
/// The folder of a site's first page.
pub const INDEX: &str = "index";
const NAME_CHARS: usize = 60;

/// What to record.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Entries of a site list.
    pub monitored: Vec<String>,
    pub background: Vec<String>,
    /// Of each monitored page.
    pub loads: u32,
    /// How many more pages to find on each monitored site.
    pub further_pages: u32,
    pub consent: Consent,
    /// Adblock Plus rules.
    pub block: Vec<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Recorded {
    /// Those that have a trace.
    pub monitored_pages: usize,
    /// Those that an earlier run made included.
    pub traces: usize,
    pub failed: usize,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    consent: Consent,
    blocking_rules: usize,
    /// The fingerprint of the rules.
    blocklist: String,
    /// For each entry, the pages that it was seen to link to.
    further_pages: BTreeMap<String, Vec<String>>,
}

/// Makes the loads that `dir` lacks, so a run that was cut off resumes and a set can grow.
pub fn record(dir: &Path, plan: &Plan, options: browser::Options) -> Result<Recorded> {
    let mut manifest = Manifest::open(dir, plan)?;
    let mut crawler = Crawler::new(browser::Options { tapped: true, ..options })?;
    let job = |entry: &String| Job {
        entry: entry.clone(),
        consent: plan.consent,
        block: plan.block.clone(),
        ..Job::default()
    };

    let further = plan.further_pages as usize;
    let is_short = |entry: &&String| manifest.further_pages.get(*entry).map_or(0, Vec::len) < further;
    // With nothing blocked, so that a set with a list has the pages of one without.
    let searches = plan.monitored.iter().filter(is_short);
    let searches =
        searches.map(|entry| Job { further_pages: plan.further_pages, block: Vec::new(), ..job(entry) });
    visit_all(&mut crawler, searches.collect(), "finding pages", &mut |visit| {
        manifest.further_pages.entry(visit.job.entry.clone()).or_default().clone_from(&visit.further_pages);
        Ok(())
    })?;
    fs::create_dir_all(dir).with_context(|| format!("cannot make the folder {dir:?}"))?;
    write_atomically(&dir.join(MANIFEST), serde_json::to_vec_pretty(&manifest)?)?;

    let found = |entry| manifest.further_pages.get(entry).into_iter().flatten().take(further);
    let monitored = plan.monitored.iter().flat_map(|entry| std::iter::once(entry).chain(found(entry)));
    let monitored: BTreeMap<_, _> = monitored.map(|entry| (folder(entry), entry)).collect();
    let background = plan.background.iter().map(|entry| (folder(entry), entry));
    let background: BTreeMap<_, _> =
        background.filter(|(folder, _)| !monitored.contains_key(folder)).collect();

    let mut recorded = Recorded::default();
    for round in 0..plan.loads as usize {
        let own =
            monitored.iter().map(|(page, &entry)| (entry, dir.join(page).join(format!("{round}.pcap"))));
        let others = background.iter().skip(round).step_by(plan.loads as usize);
        let others = others.map(|(page, &entry)| (entry, dir.join(BACKGROUND[0]).join(page).join("0.pcap")));
        let files: BTreeMap<_, _> = own.chain(others).collect();
        let mut jobs: Vec<_> =
            files.iter().filter(|(_, file)| !file.exists()).map(|(entry, _)| job(entry)).collect();
        jobs.shuffle(&mut rand::rng());
        visit_all(&mut crawler, jobs, &format!("round {} of {}", round + 1, plan.loads), &mut |visit| {
            let file = &files[&visit.job.entry];
            fs::create_dir_all(file.parent().unwrap_or(dir))
                .with_context(|| format!("cannot write {file:?}"))?;
            write_atomically(file, &visit.wire)
        })?;
        let made = files.values().filter(|file| file.exists()).count();
        (recorded.traces, recorded.failed) = (recorded.traces + made, recorded.failed + files.len() - made);
        ensure!(recorded.traces > 0, "no page loaded, so nothing was recorded");
    }
    Ok(Recorded {
        monitored_pages: monitored.keys().filter(|page| dir.join(page).exists()).count(),
        ..recorded
    })
}

/// Hands over each visit whose page loaded. The visits themselves are not kept.
fn visit_all(
    crawler: &mut Crawler,
    jobs: Vec<Job>,
    label: &str,
    each: &mut dyn FnMut(&Visit) -> Result<()>,
) -> Result<()> {
    if jobs.is_empty() {
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let store = Store::create(scratch.path())?;
    crawler.run_watched(&store, jobs, label, &mut |visit| if visit.is_good() { each(visit) } else { Ok(()) })
}

impl Manifest {
    /// Fails if the folder has traces that were made another way, which would spoil the set.
    fn open(dir: &Path, plan: &Plan) -> Result<Self> {
        let (path, blocklist) = (dir.join(MANIFEST), fingerprint(plan.block.join("\n")));
        if !path.exists() {
            let is_empty = fs::read_dir(dir).map_or(true, |mut entries| entries.next().is_none());
            ensure!(is_empty, "{dir:?} holds other files\nhint: give --out a new folder");
            let further_pages = BTreeMap::new();
            return Ok(Self {
                consent: plan.consent,
                blocking_rules: plan.block.len(),
                blocklist,
                further_pages,
            });
        }
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        let manifest: Self = read().with_context(|| format!("cannot read {path:?}"))?;
        ensure!(
            manifest.blocklist == blocklist && manifest.consent == plan.consent,
            "{dir:?} was recorded with another --blocklist or --consent\nhint: give --out a new folder"
        );
        Ok(manifest)
    }
}

/// `SITE/PAGE`, of characters that every file system takes, and different for different pages.
fn folder(entry: &str) -> PathBuf {
    let address = first_url(entry);
    let site = domain_of(&address).unwrap_or_default();
    let page = Url::parse(&address).map_or(address.clone(), |url| url[Position::BeforeHost..].to_owned());
    let safe = |text: &str| -> String {
        let keep = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' };
        text.chars().take(NAME_CHARS).map(keep).collect::<String>().trim_matches(['.', '_']).to_owned()
    };
    let name = match page.strip_prefix(&site).filter(|rest| rest.starts_with(['/', ':'])).unwrap_or(&page) {
        "/" => INDEX.to_owned(),
        rest => format!("{}_{}", safe(rest), &fingerprint(&page)[..8]),
    };
    [site.replace(['[', ']', ':'], "_"), name].iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_page_has_a_folder_of_its_own_inside_its_sites() {
        assert_eq!(folder("a.test"), Path::new("a.test/index"));
        let entries =
            ["a.test/x/y", "a.test/x_y", "a.test/X/y", "m.a.test", "a.test/?../../etc", "a.test/background"];
        let folders: std::collections::BTreeSet<_> =
            entries.map(|entry| folder(entry).to_string_lossy().to_lowercase()).into();
        assert_eq!(folders.len(), entries.len());
        assert!(folders.iter().map(Path::new).all(|path| path.parent() == Some(Path::new("a.test"))));
    }
}
