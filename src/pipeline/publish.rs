//! Writes the list and every file beside it, from `crawl.db` alone.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::choices::{Checks, ListChoices, Previous, Remembered};
use super::rules::{Maker, Witness, picture_paths};
use super::{AnalyseOptions, Analysis, analyse};
use crate::blocklist::{Changes, Choice, Format, List, Outcome, export};
use crate::render::{append_csv, write_atomically, write_atomically_with, write_csv};
use crate::report::{self, Sites};
use crate::store::Store;
use crate::visit::{Pass, fingerprint};

/// What was written to a crawl's folder.
#[non_exhaustive]
pub struct Published {
    pub list: List,
    #[doc(hidden)]
    pub sites: Sites,
    /// What a reader must know before trusting an empty or unchecked list.
    pub warnings: Vec<String>,
    /// Since the previous list, if the crawl follows one.
    pub changes: Option<Changes>,
}

/// Judges the first visits, under options that the crawl then remembers.
pub fn classify(store: &Store, options: &AnalyseOptions) -> Result<Analysis> {
    options.remember(store)?;
    analyse(store, &AnalyseOptions::default())
}

/// The list goes last, so that a failure leaves the one that subscribers have.
pub fn publish(store: &Store, analysis: &Analysis, dir: &Path) -> Result<Published> {
    let options = ListChoices::recall(store)?;
    let rows = tempfile::tempfile_in(dir).with_context(|| format!("cannot write in {dir:?}"))?;
    let mut requests = Requests { rows: BufWriter::new(rows), reach: <_>::default() };
    let (mut list, sites) = Maker::checked(store, analysis, &options)?.make(&mut requests)?;
    list.made_from = made_from(store, &options)?;
    let write = |name: &str, text: String| write_atomically(&dir.join(name), text);
    write("sites.csv", sites.table().csv())?;
    let changes = changes(store, &list)?;
    write("review.csv", report::review(&list).csv())?;
    let pictures = write_pictures(store, dir)?;
    match &changes {
        Some(changes) => write("changes.csv", report::changes(changes).csv())?,
        None if dir.join("changes.csv").exists() => std::fs::remove_file(dir.join("changes.csv"))?,
        None => {}
    }
    let crawl = report::Crawl {
        list: &list,
        sites: &sites,
        reach: &std::mem::take(&mut requests.reach).by_domain(),
        parties: &analysis.parties,
        scripts: &analysis.scripts,
        private: &analysis.private,
        changes: changes.as_ref(),
        pictures: &pictures,
    };
    let (scripts, others) = rayon::join(
        || {
            write_atomically_with(&dir.join("scripts.csv"), |out| {
                report::write_scripts(&analysis.scripts, &analysis.private, out)
            })
        },
        || {
            write("domains.csv", report::domains(&analysis.parties).csv())?;
            write_atomically_with(&dir.join("requests.csv"), |out| requests.copy_to(out))?;
            write("report.html", crawl.html())
        },
    );
    scripts.and(others)?;
    for (name, format) in [(List::FILE_NAME, Format::Json), ("blocklist.txt", Format::Abp)] {
        write_atomically_with(&dir.join(name), |out| export(&list, format, None, out).map(drop))?;
    }
    Ok(Published { warnings: report::warnings(&list, &analysis.parties), list, sites, changes })
}

/// The crawl's list under `options`: the one in `dir` if that is up to date, or else made anew.
/// Nothing is written.
pub fn current_list(store: &Store, dir: &Path, options: ListChoices) -> Result<List> {
    let options = options.over_remembered(store)?;
    let made_from = made_from(store, &options)?;
    if let Some(list) = List::read(dir).ok().filter(|list| list.made_from == made_from) {
        return Ok(list);
    }
    let analysis = analyse(store, &AnalyseOptions::default())?;
    let (list, _) = Maker::checked(store, &analysis, &options)?.make(&mut ())?;
    changes(store, &list)?;
    Ok(List { made_from, ..list })
}

/// Fails if the crawl saw too little for its list to be used.
fn changes(store: &Store, list: &List) -> Result<Option<Changes>> {
    let visits = store.count(&Pass::Open)?;
    ensure!(list.sites > 0, "no page loaded in any of the {visits} visits; sites.csv has the reasons");
    Previous::recall(store)?.0.map(|previous| Changes::between(&previous, list)).transpose()
}

fn made_from(store: &Store, options: &ListChoices) -> Result<String> {
    let mut settings = store.settings()?;
    settings.remove(ListChoices::NAME);
    let state = serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), store.revision()?, settings, options))?;
    Ok(fingerprint(state))
}

/// Returns each picture by its path in `dir`.
fn write_pictures(store: &Store, dir: &Path) -> Result<report::Pictures> {
    let mut pictures = report::Pictures::new();
    for (index, breakage) in Checks::recall(store)?.breakage.iter().enumerate() {
        std::fs::create_dir_all(dir.join("review")).with_context(|| format!("cannot write in {dir:?}"))?;
        for (pass, path) in breakage.pictures.iter().zip(picture_paths(index)) {
            let look = store.get(pass, &breakage.entry)?.and_then(|visit| visit.look);
            if let Some(picture) = look.map(|look| look.picture.into_vec()).filter(|bytes| !bytes.is_empty())
            {
                write_atomically(&dir.join(&path), &picture)?;
                pictures.insert(path, picture);
            }
        }
    }
    Ok(pictures)
}

struct Requests {
    /// Those of `requests.csv`, which are too many for memory, in a file without a name.
    rows: BufWriter<File>,
    reach: report::Reach,
}

impl Witness for Requests {
    fn begin(&mut self) -> Result<()> {
        self.rows.rewind()?;
        self.rows.get_ref().set_len(0)?;
        self.reach = <_>::default();
        Ok(write_csv(&mut self.rows, &report::REQUEST_COLUMNS, [[]; 0])?)
    }

    fn see(&mut self, _: String, outcome: &Outcome, choices: &[Choice]) -> Result<()> {
        self.reach.add(outcome, choices);
        append_csv(&mut self.rows, report::request_rows(outcome, choices))
            .context("cannot write requests.csv")
    }
}

impl Requests {
    fn copy_to(&mut self, out: &mut dyn Write) -> Result<()> {
        self.rows.rewind()?;
        Ok(std::io::copy(self.rows.get_mut(), out).map(drop)?)
    }
}
