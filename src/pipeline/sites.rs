//! `sites.csv`, which every stage that changes the first visits writes again.

use std::path::Path;

use anyhow::Result;

use crate::render::write_atomically;
use crate::report::{SiteRow, Sites};
use crate::store::Store;
use crate::visit::Pass;

/// Writes `sites.csv` in `dir`, and returns what it holds.
pub fn write_sites(store: &Store, dir: &Path) -> Result<Sites> {
    let mut sites = Sites::default();
    store.fold(
        &Pass::Open,
        |visit| SiteRow::of(&visit),
        |row| {
            sites.add(row);
            Ok(())
        },
    )?;
    write_atomically(&dir.join("sites.csv"), sites.table().csv())?;
    Ok(sites)
}
