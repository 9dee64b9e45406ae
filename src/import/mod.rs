//! Other tools' files in, visits out.

mod collector;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::visit::Visit;

/// A record of one page is a few megabytes at most.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The files at or under `paths`, each once, in a stable order.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        for entry in WalkDir::new(path).follow_links(true) {
            let entry = entry.with_context(|| format!("cannot read {path:?}"))?;
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            }
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

/// The visit that a file records. The error says why the file is foreign or damaged.
pub fn read(path: &Path) -> Result<Visit> {
    collector::visit(&encoding_rs::UTF_8.decode(&bytes(path)?).0)
}

/// The contents of a file that is small enough to be a record.
pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, "it is larger than {} MB", MAX_FILE_BYTES >> 20);
    Ok(std::fs::read(path)?)
}
