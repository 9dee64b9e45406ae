//! Takes an output folder for a crawl, without overwriting what is not that crawl's.

use std::path::Path;

use anyhow::{Result, bail};

use crate::store::{FILE_NAME, Store};

/// The files of ours whose names a user's own files may well have.
const WRITTEN: [&str; 7] =
    ["blocklist.txt", "sites.csv", "domains.csv", "scripts.csv", "requests.csv", "review.csv", "report.html"];

/// `origin` is as for [`Store::claim`].
pub fn claim(dir: &Path, origin: &str) -> Result<Store> {
    let has = |name: &&str| dir.join(name).exists();
    if let Some(name) = WRITTEN.into_iter().find(has).filter(|_| !has(&FILE_NAME)) {
        bail!(
            "{:?} would be overwritten, and belongs to no crawl; move it, or choose another folder with --out",
            dir.join(name)
        );
    }
    let store = Store::create(dir)?;
    store.claim(origin)?;
    Ok(store)
}
