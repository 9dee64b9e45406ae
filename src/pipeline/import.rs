//! Fills a folder with visits that other tools recorded.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

use crate::archive::{self, Member};
use crate::import;
use crate::store::Store;
use crate::visit::{Visit, fingerprint};

/// The files or visits that are handled at a time, and their bytes, which bounds memory.
const BATCH: usize = 64;
const BATCH_BYTES: usize = 64 << 20;
/// How a file in the output folder must end to count as input.
const INPUTS: [&str; 9] = ["json", "har", "sqlite", "gz", "xz", "zst", "tgz", "tar", "zip"];

/// What `import` stored.
#[derive(Default)]
pub struct Imported {
    pub visits: usize,
    /// Visits in which a page loaded.
    pub good: usize,
    /// What the sources could not show, each with the number of good visits that it concerns.
    pub blind_spots: BTreeMap<&'static str, usize>,
}

/// Stores the visits recorded at or under `paths` in `dir`, and tells `skip` of each unusable file.
///
/// Nothing is made in `dir` until a file has been read. The same files may be imported again.
pub fn import(paths: &[PathBuf], dir: &Path, mut skip: impl FnMut(&Path, anyhow::Error)) -> Result<Imported> {
    let mut files = archive::files(paths)?;
    // Our own output may lie inside an input folder, and must not count as input the second time.
    if let Ok(dir) = dir.canonicalize() {
        let within = |file: &Path| file.canonicalize().is_ok_and(|file| file.starts_with(&dir));
        let is_input =
            |file: &Path| file.extension().is_some_and(|ending| INPUTS.iter().any(|input| ending == *input));
        files.retain(|file| !within(file) || is_input(file));
    }
    ensure!(!files.is_empty(), "there are no files in {paths:?}");
    let mut run = Run {
        dir,
        files: &files,
        skip: &mut skip,
        store: Ok(None),
        unread: Vec::new(),
        unstored: Vec::new(),
        sources: HashMap::new(),
        imported: Imported::default(),
    };
    let mut last_wacz = PathBuf::new();
    for file in &files {
        archive::walk(file, &mut |name, member| match archive::wacz_of(name) {
            Some(wacz) if wacz == last_wacz => {}
            Some(wacz) if member.as_ref().is_ok_and(import::is_warc) => {
                last_wacz = wacz.into();
                run.take(wacz.into(), Err(import::only_for_replay("WACZ")));
            }
            _ => run.take(name.into(), member),
        });
    }
    run.read();
    run.store();
    let formats = "no HAR file, file of tracker-radar-collector or database of OpenWPM";
    super::write_sites(&run.store?.ok_or_else(|| anyhow!("{formats} could be read in {paths:?}"))?, dir)?;
    Ok(Imported { visits: run.sources.len(), ..run.imported })
}

struct Run<'a> {
    dir: &'a Path,
    files: &'a [PathBuf],
    skip: &'a mut dyn FnMut(&Path, anyhow::Error),
    /// Opened for the first visit. Once it has failed, nothing more is read.
    store: Result<Option<Store>>,
    unread: Vec<(Arc<Path>, Result<Vec<u8>>)>,
    unstored: Vec<Visit>,
    /// For each entry, the file whose visit is kept, and whether that is good.
    sources: HashMap<String, (Arc<Path>, bool)>,
    imported: Imported,
}

impl Run<'_> {
    fn take(&mut self, name: Arc<Path>, member: Result<Member>) {
        match member {
            _ if self.store.is_err() => {}
            Ok(member) if import::is_database(&member) => {
                self.read();
                if let Err(error) = import::read_database(member, |visit| self.keep(&name, visit)) {
                    (self.skip)(&name, error);
                }
            }
            member => {
                self.unread.push((name, member.and_then(import::json)));
                let bytes: usize = self.unread.iter().flat_map(|(_, json)| json).map(Vec::len).sum();
                if self.unread.len() >= BATCH || bytes >= BATCH_BYTES {
                    self.read();
                }
            }
        }
    }

    fn read(&mut self) {
        let unread = std::mem::take(&mut self.unread).into_par_iter();
        let read: Vec<_> =
            unread.map(|(name, json)| (name, json.and_then(|json| import::read_json(&json)))).collect();
        for (name, visits) in read {
            match visits {
                Ok(visits) => visits.into_iter().for_each(|visit| self.keep(&name, visit)),
                Err(error) => (self.skip)(&name, error),
            }
        }
    }

    /// Of the visits to one address, the first good one is kept.
    fn keep(&mut self, file: &Arc<Path>, visit: Visit) {
        match self.sources.get(&visit.job.entry) {
            Some((_, false)) if visit.is_good() => {}
            // Tools repeat a page to time it, or because it failed.
            Some((first, _)) if first == file => return,
            Some((first, _)) => {
                let page = crate::blocklist::shown_file(&visit.first_url);
                return (self.skip)(file, anyhow!("{first:?} records the same address, {page}"));
            }
            None => {}
        }
        self.sources.insert(visit.job.entry.clone(), (file.clone(), visit.is_good()));
        if visit.is_good() {
            self.imported.good += 1;
            import::blind_spots(&visit)
                .for_each(|spot| *self.imported.blind_spots.entry(spot).or_default() += 1);
        }
        self.unstored.push(visit);
        if self.unstored.len() >= BATCH {
            self.store();
        }
    }

    fn store(&mut self) {
        let visits = std::mem::take(&mut self.unstored);
        if matches!(self.store, Ok(None)) && !visits.is_empty() {
            self.store = super::folder::claim(self.dir, &origin(self.files)).map(Some);
        }
        if let Ok(Some(store)) = &self.store
            && let Err(error) = store.put_all(&visits)
        {
            self.store = Err(error);
        }
    }
}

/// Names the files by their contents, so that moving them changes nothing and editing one does.
fn origin(files: &[PathBuf]) -> String {
    let mut digests: Vec<_> = files.par_iter().filter_map(|file| digest(file).ok()).collect();
    digests.sort();
    format!("import {}", fingerprint(digests.concat()))
}

/// The fingerprints of a file's parts, since a database may not fit into memory.
fn digest(path: &Path) -> std::io::Result<String> {
    const PART_BYTES: u64 = 256 << 20;
    let about = path.metadata()?;
    if !about.is_file() {
        // A pipe cannot be read twice, so it is never the same input as another.
        return Ok(rand::random::<u128>().to_string());
    }
    let file = File::open(path)?;
    let part = |_| {
        let mut bytes = Vec::new();
        (&file).take(PART_BYTES).read_to_end(&mut bytes).map(|_| fingerprint(bytes))
    };
    (0..about.len().div_ceil(PART_BYTES).max(1)).map(part).collect()
}
