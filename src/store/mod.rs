//! Visits in SQLite; the only code that speaks SQL.
//!
//! A visit is one row, written in one transaction, so a crawl that is killed keeps every visit that
//! finished. The row holds the visit as MessagePack with field names, compressed by Zstandard.

mod packed;
mod schema;
mod sketch;
mod sources;
mod spool;
mod weight;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rusqlite::{Connection, OptionalExtension, params};

pub use self::spool::Spool;
use crate::visit::{Job, Pass, Status, Visit};

/// The database's name in an output folder.
pub const FILE_NAME: &str = "crawl.db";

/// The `crawl.db` of one output folder, held by one process at a time.
pub struct Store {
    db: Connection,
    path: PathBuf,
}

impl Store {
    /// Opens the crawl in `dir`, making the folder and the database if they are missing.
    pub fn create(dir: &Path) -> Result<Self> {
        std::fs::create_dir_all(dir).with_context(|| format!("cannot make the folder {dir:?}"))?;
        let path = dir.join(FILE_NAME);
        let db = schema::connect(&path).with_context(|| format!("cannot open {path:?}"))?;
        Ok(Self { db, path })
    }

    /// Opens the crawl that `dir` already holds.
    pub fn open(dir: &Path) -> Result<Self> {
        ensure!(
            dir.join(FILE_NAME).is_file(),
            "{dir:?} holds no {FILE_NAME}; make one with `trackhound crawl` or `trackhound import`"
        );
        Self::create(dir)
    }

    /// Stores a visit, in place of any other for the same entry and pass.
    pub fn put(&self, visit: &Visit) -> Result<()> {
        self.put_all(std::slice::from_ref(visit))
    }

    /// Stores all of the visits or none.
    pub fn put_all(&self, visits: &[Visit]) -> Result<()> {
        let write = || -> Result<()> {
            let transaction = self.db.unchecked_transaction()?;
            let light = visits.iter().map(|visit| sources::set_aside(&self.db, visit));
            let light: Vec<_> = light.collect::<Result<_>>()?;
            let packed: Vec<_> = light.par_iter().map(|visit| pack(visit)).collect::<Result<_>>()?;
            let mut insert = self.db.prepare_cached("REPLACE INTO visits VALUES (?, ?, ?, ?, ?, ?)")?;
            for (visit, bytes) in visits.iter().zip(packed) {
                let Visit { job, status, .. } = visit;
                let (pass, asked) = (pass_name(&job.pass), serde_json::to_string(job)?);
                insert.execute(params![pass, job.entry, visit.site(), status.to_string(), asked, bytes])?;
            }
            Ok(transaction.commit()?)
        };
        write().map_err(|error| self.unwritten(error))
    }

    pub fn get(&self, pass: &Pass, entry: &str) -> Result<Option<Visit>> {
        let bytes: Option<Vec<u8>> = self
            .db
            .prepare_cached("SELECT visit FROM visits WHERE pass = ? AND entry = ?")?
            .query_row([&pass_name(pass), entry], |row| row.get(0))
            .optional()?;
        bytes.map(|bytes| sources::restored(&self.db, unpack(&bytes, &self.path, whole)?)).transpose()
    }

    /// How the stored visit that answers exactly this job ended, if there is one.
    pub fn answer(&self, job: &Job) -> Result<Option<Status>> {
        let row: Option<(String, String)> = self
            .db
            .prepare_cached("SELECT job, status FROM visits WHERE pass = ? AND entry = ?")?
            .query_row([&pass_name(&job.pass), &job.entry], |row| row.try_into())
            .optional()?;
        match row {
            Some((asked, status)) if serde_json::from_str::<Job>(&asked)? == *job => {
                Ok(Some(serde_json::from_value(status.into())?))
            }
            _ => Ok(None),
        }
    }

    /// How many visits a pass has.
    pub fn count(&self, pass: &Pass) -> Result<usize> {
        let sql = "SELECT count(*) FROM visits WHERE pass = ?";
        Ok(self.db.query_row(sql, [pass_name(pass)], |row| row.get::<_, u32>(0))? as usize)
    }

    /// A number that grows whenever a visit is stored.
    pub fn revision(&self) -> Result<i64> {
        Ok(self.db.query_row("SELECT coalesce(max(rowid), 0) FROM visits", [], |row| row.get(0))?)
    }

    /// Hands each visit of a pass to `each`, ordered by entry, without holding the crawl in memory.
    pub fn for_each(&self, pass: &Pass, mut each: impl FnMut(&Visit) -> Result<()>) -> Result<()> {
        self.fold(pass, |visit| visit, |visit| each(&sources::restored(&self.db, visit)?))
    }

    /// Like [`Store::for_each`], but first reduces each visit with `digest` on all cores, and leaves
    /// the sources of scripts unread.
    pub fn fold<T: Send>(
        &self,
        pass: &Pass,
        digest: impl Fn(Visit) -> T + Sync,
        each: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.fold_with(pass, whole, digest, each)
    }

    /// Like [`Store::fold`], for a `digest` that needs no more than who was contacted, and by whom.
    pub fn fold_sketches<T: Send>(
        &self,
        pass: &Pass,
        digest: impl Fn(Visit) -> T + Sync,
        each: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.fold_with(pass, sketch::read, digest, each)
    }

    fn fold_with<T: Send>(
        &self,
        pass: &Pass,
        read: Reader,
        digest: impl Fn(Visit) -> T + Sync,
        each: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let path = &self.path;
        let mut select = self.db.prepare("SELECT visit FROM visits WHERE pass = ? ORDER BY entry")?;
        let rows = select.query_map([pass_name(pass)], |row| row.get(0))?;
        let rows = rows.map(|row| row.with_context(|| format!("cannot read {path:?}")));
        packed::in_order(rows, |bytes| unpack(bytes, path, read).map(&digest), each)
    }

    /// An empty spool, which takes its room beside the database if it may write there.
    pub fn spool(&self) -> Spool {
        Spool::new(self.path.parent().expect("the database is in a folder"))
    }

    /// A fact about the whole crawl, such as the options it was classified with.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM settings WHERE name = ?";
        Ok(self.db.query_row(sql, [name], |row| row.get(0)).optional()?)
    }

    /// Ties the folder to what its visits are made from, such as `crawl` and the fingerprint of
    /// a site list. A folder that holds visits of another origin is refused.
    pub fn claim(&self, origin: &str) -> Result<()> {
        ensure!(
            self.count(&Pass::Open)? == 0 || self.setting("origin")?.as_deref() == Some(origin),
            "{:?} holds another crawl; choose another folder with --out, or empty this one",
            self.path
        );
        self.set("origin", origin)
    }

    /// Every setting, by name.
    pub fn settings(&self) -> Result<BTreeMap<String, String>> {
        let mut select = self.db.prepare("SELECT name, value FROM settings")?;
        Ok(select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    pub fn set(&self, name: &str, value: &str) -> Result<()> {
        let written = self.db.execute("REPLACE INTO settings VALUES (?, ?)", [name, value]);
        written.map(drop).map_err(|error| self.unwritten(error.into()))
    }

    fn unwritten(&self, error: anyhow::Error) -> anyhow::Error {
        schema::explained(error).context(format!("cannot write to {:?}", self.path))
    }
}

fn pass_name(pass: &Pass) -> String {
    match pass {
        Pass::Open => "open".into(),
        Pass::Blocked => "blocked".into(),
        Pass::Check(name) => format!("check {name}"),
    }
}

/// A visit as it is stored, and as it travels in a cluster.
pub fn pack(visit: &Visit) -> Result<Vec<u8>> {
    Ok(zstd::bulk::compress(&rmp_serde::to_vec_named(visit)?, zstd::DEFAULT_COMPRESSION_LEVEL)?)
}

/// For bytes from another machine, which may unpack to no more than `limit`.
pub(crate) fn unpack_at_most(bytes: &[u8], limit: u64) -> Result<Visit> {
    packed::with_plain(bytes, limit, |plain| {
        weight::check(plain, limit)?;
        whole(plain)
    })
}

/// Makes a visit from its MessagePack.
type Reader = fn(&[u8]) -> Result<Visit>;

fn whole(plain: &[u8]) -> Result<Visit> {
    Ok(rmp_serde::from_slice(plain)?)
}

fn unpack(bytes: &[u8], path: &Path, read: Reader) -> Result<Visit> {
    packed::with_plain(bytes, u64::MAX, read).with_context(|| format!("a visit in {path:?} is damaged"))
}
