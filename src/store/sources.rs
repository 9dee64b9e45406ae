//! The text of scripts, kept once for a crawl however many visits load it.
//!
//! The table is made by the first visit that has any. Visits that 0.1.0 stored hold their own texts.

use std::borrow::Cow;

use anyhow::{Context, Result};
use rusqlite::{Connection, params};

use crate::visit::{Visit, fingerprint};

const TABLE: &str = "CREATE TABLE IF NOT EXISTS sources (hash TEXT PRIMARY KEY, text BLOB NOT NULL)";

/// Stores the texts that are new, and returns the visit with hashes in place of all of them.
pub fn set_aside<'a>(db: &Connection, visit: &'a Visit) -> Result<Cow<'a, Visit>> {
    if visit.sources.is_empty() {
        return Ok(Cow::Borrowed(visit));
    }
    db.execute_batch(TABLE)?;
    let mut light = visit.clone();
    for (url, text) in std::mem::take(&mut light.sources) {
        let hash = fingerprint(&text);
        if !db.prepare_cached("SELECT 1 FROM sources WHERE hash = ?")?.exists([&hash])? {
            let packed = zstd::bulk::compress(text.as_bytes(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
            db.execute("INSERT INTO sources VALUES (?, ?)", params![hash, packed])?;
        }
        light.source_hashes.insert(url, hash);
    }
    Ok(Cow::Owned(light))
}

/// The visit as it was before [`set_aside`].
pub fn restored(db: &Connection, mut visit: Visit) -> Result<Visit> {
    for (url, hash) in std::mem::take(&mut visit.source_hashes) {
        let read = || -> Result<String> {
            let mut select = db.prepare_cached("SELECT text FROM sources WHERE hash = ?")?;
            let packed: Vec<u8> = select.query_row([&hash], |row| row.get(0))?;
            Ok(String::from_utf8(zstd::decode_all(&packed[..])?)?)
        };
        visit.sources.insert(url, read().context("the kept source of a script is damaged")?);
    }
    Ok(visit)
}

#[cfg(test)]
mod tests {
    use crate::store::{FILE_NAME, Store};
    use crate::visit::{Job, Pass, Visit, fingerprint};

    #[test]
    fn script_that_every_site_loads_is_stored_once_and_comes_back_with_each_visit() {
        let text: String = (0..4000).map(|number: u32| fingerprint(number.to_le_bytes())).collect();
        let visit = |number| Visit {
            job: Job { entry: format!("site{number:02}.test"), ..Job::default() },
            sources: [
                ("https://cdn.test/a.js".into(), text.clone()),
                ("own.js".into(), format!("f({number})")),
            ]
            .into(),
            ..Visit::default()
        };
        let (visits, folder): (Vec<_>, _) = ((0..20).map(visit).collect(), tempfile::tempdir().unwrap());
        let store = Store::create(folder.path()).unwrap();
        visits.chunks(4).for_each(|some| store.put_all(some).unwrap());

        assert!(folder.path().join(FILE_NAME).metadata().unwrap().len() < text.len() as u64);
        assert!(store.get(&Pass::Open, "site07.test").unwrap().unwrap() == visits[7]);
        let mut expected = visits.iter();
        let is_next = |read: &Visit| {
            assert!(Some(read) == expected.next());
            Ok(())
        };
        store.for_each(&Pass::Open, is_next).unwrap();
        assert!(expected.next().is_none());
    }
}
