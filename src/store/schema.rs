//! The tables of `crawl.db`, and the checks made before a file is trusted to be one.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode};

/// "trkh", in SQLite's `application_id`.
const APPLICATION: i32 = 0x7472_6b68;
/// In SQLite's `user_version`. Raising it needs a migration from every earlier one.
const VERSION: i32 = 1;

const TABLES: &str = "
    CREATE TABLE visits (
        pass TEXT NOT NULL, entry TEXT NOT NULL, site TEXT, status TEXT NOT NULL,
        job TEXT NOT NULL, visit BLOB NOT NULL,
        PRIMARY KEY (pass, entry)
    );
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);";

pub fn connect(path: &Path) -> Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(1))?;
    prepare(&db).map_err(explained)?;
    Ok(db)
}

/// Says what SQLite's own words leave a user to guess.
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DatabaseBusy) => anyhow!("another process is working in this folder"),
        Some(ErrorCode::NotADatabase) => anyhow!("it is no crawl, nor any SQLite database"),
        _ => error,
    }
}

fn prepare(db: &Connection) -> Result<()> {
    let number = |sql| db.query_row(sql, [], |row| row.get::<_, i32>(0));
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        db.execute_batch(&format!(
            "BEGIN; {TABLES} PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION}; COMMIT"
        ))?;
    }
    ensure!(number("PRAGMA application_id")? == APPLICATION, "it is another program's database");
    let version = number("PRAGMA user_version")?;
    ensure!(version <= VERSION, "it has format {version}, from a newer trackhound; this one reads {VERSION}");
    // The first write takes the file's lock and keeps it, so two runs never mix their visits, while
    // commands that only read can share a folder.
    db.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    Ok(())
}
