//! Reads the files in folders, compressed files and archives, without unpacking them to disk.
//!
//! Formats are told by their first bytes, never by their names: gzip, xz, Zstandard, tar and zip,
//! also inside each other. What cannot be read is reported under its name, and the walk goes on.

pub mod har;
mod unpack;
pub mod warc;

#[cfg(test)]
mod tests;

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use walkdir::WalkDir;

pub use unpack::walk;

/// The contents of one file, as a stream. Reading fails if its archive is damaged or a bomb.
pub struct Member<'a> {
    pub reader: &'a mut dyn BufRead,
    /// Its first 512 bytes, by which to tell its format. `reader` yields them too.
    pub head: &'a [u8],
    /// Where it lies, if it is an ordinary file and not packed in any way.
    pub on_disk: Option<&'a Path>,
    /// What its folder or archive says that its size is.
    size: Option<u64>,
}

impl Member<'_> {
    /// Whether it begins as a JSON object does, in UTF-8 or after a byte order mark.
    pub fn could_be_json(&self) -> bool {
        let head = encoding_rs::UTF_8.decode(self.head).0;
        !head.is_empty() && head.trim_start().chars().next().is_none_or(|first| first == '{')
    }

    /// All of it, unless that is more than `limit` bytes.
    pub fn bytes(self, limit: u64) -> Result<Vec<u8>> {
        let too_large = || format!("it is larger than {} MB", limit >> 20);
        let stated = self.size.unwrap_or(0);
        ensure!(stated <= limit, too_large());
        let mut bytes = Vec::with_capacity(stated as usize);
        self.reader.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, too_large());
        ensure!(bytes.len() as u64 >= stated, "it is cut off");
        Ok(bytes)
    }
}

/// The files at or under `paths`, each once, in a stable order.
///
/// A path that was named must exist. What is unreadable further down is listed, for [`walk`] to report.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        for entry in WalkDir::new(path).follow_links(true) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                // A pipe is read only if it was named, since one without a writer never ends.
                Ok(entry) if entry.depth() == 0 => files.push(entry.into_path()),
                Ok(entry) if !entry.file_type().is_file() || is_litter(entry.path()) => {}
                Ok(entry) => files.push(entry.into_path()),
                Err(error) if error.depth() > 0 => files.extend(error.path().map(Path::to_owned)),
                Err(error) => return Err(error).with_context(|| format!("cannot read {path:?}")),
            }
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

/// What macOS and Windows leave in folders and archives of their own accord.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("._") || [".DS_Store", "Thumbs.db", "desktop.ini"].contains(&&*name)
}

/// The WACZ file that a member of this name is part of.
pub fn wacz_of(name: &Path) -> Option<&Path> {
    let is_wacz = |whole: &&Path| plain_name(whole).to_ascii_lowercase().ends_with(".wacz");
    name.ancestors().skip(1).find(is_wacz)
}

/// The last part of a member's name, less the ending of a compressed file: `7-1` for `traces/7-1.gz`.
pub fn plain_name(name: &Path) -> &str {
    let name = name.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    [".gz", ".xz", ".zst"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// Applies `work` to every member of `files` on all cores, and returns the results in the order of a
/// [`walk`], each with its member's name. A member of more than `limit` bytes is an error.
///
/// Several files are unpacked at once, and only a few members a core are in memory at a time.
pub fn map<T: Send>(
    files: &[PathBuf],
    limit: u64,
    work: impl Fn(&Path, Vec<u8>) -> Result<T> + Sync,
) -> Vec<(PathBuf, Result<T>)> {
    let cores = rayon::current_num_threads();
    let (sender, members) = mpsc::sync_channel(2 * cores);
    let next = &AtomicUsize::new(0);
    let mut results: Vec<_> = std::thread::scope(|scope| {
        // These wait for the workers, so they must not take rayon's threads.
        for sender in vec![sender; cores.min(files.len())] {
            scope.spawn(move || {
                let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for turn in turns.take_while(|&turn| turn < files.len()) {
                    let mut count = 0_usize;
                    walk(&files[turn], &mut |name, member| {
                        count += 1;
                        let bytes = member.and_then(|member| member.bytes(limit));
                        // Nobody listens only after `work` has panicked.
                        sender.send(((turn, count), name.to_owned(), bytes)).ok();
                    });
                }
            });
        }
        let apply = |(order, name, bytes): (_, PathBuf, Result<_>)| {
            let result = bytes.and_then(|bytes| work(&name, bytes));
            (order, name, result)
        };
        members.into_iter().par_bridge().map(apply).collect()
    });
    results.sort_by_key(|(order, ..)| *order);
    results.into_iter().map(|(_, name, result)| (name, result)).collect()
}
