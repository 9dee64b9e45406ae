//! The rows of one visit, from a database of any version of OpenWPM.
//!
//! Columns and tables came and went, so one that is absent reads as empty.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

/// The tables that are read, each of which has a `visit_id`.
const READ: [&str; 9] = [
    "http_requests",
    "http_responses",
    "http_redirects",
    "callstacks",
    "javascript",
    "javascript_cookies",
    "dns_responses",
    "crawl_history",
    "incomplete_visits",
];
const LONGEST_VALUE: usize = 64 << 10;

pub struct Tables {
    db: Connection,
    present: HashSet<&'static str>,
}

pub struct Row<'a>(&'a rusqlite::Row<'a>);

impl Row<'_> {
    pub fn text(&self, column: &str) -> String {
        match self.0.get_ref(column) {
            Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => {
                String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_VALUE)]).into_owned()
            }
            Ok(ValueRef::Integer(number)) => number.to_string(),
            _ => String::new(),
        }
    }

    pub fn is_set(&self, column: &str) -> bool {
        self.text(column) == "1"
    }

    /// A `headers` column: a JSON list of names and values.
    pub fn headers(&self) -> Vec<(String, String)> {
        serde_json::from_str(&self.text("headers")).unwrap_or_default()
    }
}

impl Tables {
    pub fn open(path: &Path) -> Result<Self> {
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // Views are left alone, since one may never end.
        let sql = "SELECT count(*) FROM sqlite_schema AS t, pragma_table_info(t.name) AS c \
                   WHERE t.type = 'table' AND t.name = ? AND c.name = 'visit_id'";
        let has = |table: &str| db.query_row(sql, [table], |row| row.get::<_, bool>(0));
        ensure!(has("site_visits")? && has("http_requests")?, "it is no database of OpenWPM");
        let mut present = HashSet::new();
        for table in READ {
            if has(table)? {
                present.insert(table);
                // OpenWPM makes no index, and the file is not ours to add one to.
                db.execute_batch(&format!(
                    "CREATE TEMP TABLE of_{table} AS SELECT visit_id, rowid AS place FROM main.{table};
                     CREATE INDEX temp.by_{table} ON of_{table} (visit_id, place)"
                ))?;
            }
        }
        Ok(Self { db, present })
    }

    /// Each visit's number and address.
    pub fn visits(&self) -> Result<Vec<(i64, String)>> {
        let mut select = self.db.prepare("SELECT visit_id, site_url FROM site_visits ORDER BY visit_id")?;
        let visits = select.query_map([], |row| Ok((row.get(0)?, Row(row).text("site_url"))))?;
        Ok(visits.collect::<Result<_, _>>()?)
    }

    pub fn each(&self, table: &str, visit: i64, mut each: impl FnMut(Row)) -> Result<()> {
        if self.present.contains(table) {
            let mut select = self.db.prepare_cached(&format!(
                "SELECT t.* FROM of_{table} AS i CROSS JOIN main.{table} AS t ON t.rowid = i.place \
                 WHERE i.visit_id = ? ORDER BY i.place"
            ))?;
            let mut rows = select.query([visit])?;
            while let Some(row) = rows.next()? {
                each(Row(row));
            }
        }
        Ok(())
    }
}
