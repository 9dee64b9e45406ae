//! Fills a folder with visits that other tools recorded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

use crate::import;
use crate::visit::fingerprint;

/// Files read at a time, which bounds memory.
const BATCH: usize = 64;

/// What [`import`] stored.
pub struct Imported {
    pub visits: usize,
    /// Visits in which a page loaded.
    pub good: usize,
}

/// Stores the visits recorded at or under `paths` in `dir`, and tells `skip` of each unusable file.
///
/// Nothing is made in `dir` until a file has been read. The same files may be imported again.
pub fn import(paths: &[PathBuf], dir: &Path, mut skip: impl FnMut(&Path, anyhow::Error)) -> Result<Imported> {
    let mut files = import::files(paths)?;
    // Our own output may lie inside an input folder, and must not count as input the second time.
    if let Ok(dir) = dir.canonicalize() {
        let within = |file: &Path| file.canonicalize().is_ok_and(|file| file.starts_with(&dir));
        files.retain(|file| !within(file) || file.extension().is_some_and(|ending| ending == "json"));
    }
    let (mut store, mut good) = (None, 0);
    let mut sources = HashMap::new();
    for batch in files.chunks(BATCH) {
        let read: Vec<_> = batch.par_iter().map(|file| import::read(file)).collect();
        let mut visits = Vec::new();
        for (file, visit) in batch.iter().zip(read) {
            match visit {
                Err(error) => skip(file, error),
                Ok(visit) => match *sources.entry(visit.job.entry.clone()).or_insert(file) {
                    first if first == file => visits.push(visit),
                    first => skip(file, anyhow!("{first:?} records the same address")),
                },
            }
        }
        if store.is_none() && !visits.is_empty() {
            store = Some(super::folder::claim(dir, &origin(&files))?);
        }
        good += visits.iter().filter(|visit| visit.is_good()).count();
        store.iter().try_for_each(|store| store.put_all(&visits))?;
    }
    ensure!(!files.is_empty(), "there are no files in {paths:?}");
    let store = store.ok_or_else(|| anyhow!("no file of tracker-radar-collector was found in {paths:?}"))?;
    super::write_sites(&store, dir)?;
    Ok(Imported { visits: sources.len(), good })
}

/// Names the files by their contents, so that moving them changes nothing and editing one does.
fn origin(files: &[PathBuf]) -> String {
    let digest = |file: &PathBuf| import::bytes(file).map(fingerprint).ok();
    let mut digests: Vec<_> = files.par_iter().filter_map(digest).collect();
    digests.sort();
    format!("import {}", fingerprint(digests.concat()))
}
