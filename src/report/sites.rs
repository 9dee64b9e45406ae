//! A row a site, however many entries of the list led to it.

use std::collections::BTreeMap;

use crate::blocklist::shown_file;
use crate::render::{Cell, Table, Tone};
use crate::visit::{ConsentOutcome, Kind, Status, Visit, domain_of};

/// What the table keeps of a visit.
pub struct SiteRow {
    site: String,
    entry: String,
    status: Status,
    reason: String,
    final_url: Option<String>,
    consent: ConsentOutcome,
    requests: usize,
    scripts: usize,
    cut_short: Vec<String>,
    started: i64,
}

impl SiteRow {
    /// A failed visit is filed under the domain that was asked for, which is where a reader looks.
    pub fn of(visit: &Visit) -> Self {
        let entry = &visit.job.entry;
        let asked = || domain_of(&visit.first_url).or_else(|| domain_of(&format!("http://{entry}")));
        Self {
            site: visit
                .site()
                .filter(|_| visit.is_good())
                .or_else(asked)
                .unwrap_or_else(|| shown_file(entry)),
            entry: shown_file(entry),
            status: if visit.status == Status::Ok && !visit.is_good() {
                Status::Failed
            } else {
                visit.status
            },
            reason: visit.reason.clone(),
            final_url: visit.final_url.as_deref().map(shown_file),
            consent: visit.consent,
            requests: visit.requests.len(),
            scripts: visit.requests.iter().filter(|request| request.kind == Kind::Script).count(),
            cut_short: visit.cut_short.iter().cloned().collect(),
            started: visit.started,
        }
    }

    fn badge(&self) -> Cell {
        Cell::badge(
            self.status.to_string(),
            if self.status == Status::Ok { Tone::Good } else { Tone::Warning },
        )
    }

    /// Empty for a failed visit, which could not look.
    fn seen(&self) -> [Cell; 3] {
        let cells: [Cell; 3] = [self.consent.to_string().into(), self.requests.into(), self.scripts.into()];
        cells.map(|cell| (self.status == Status::Ok).then_some(cell).into())
    }
}

/// The visits of each site, a good one first.
#[derive(Default)]
pub struct Sites(BTreeMap<String, Vec<SiteRow>>);

impl Sites {
    pub fn add(&mut self, row: SiteRow) {
        let rows = self.0.entry(row.site.clone()).or_default();
        let is_first_good =
            row.status == Status::Ok && rows.first().is_none_or(|first| first.status != Status::Ok);
        rows.insert(if is_first_good { 0 } else { rows.len() }, row);
    }

    /// How many sites loaded.
    pub fn loaded(&self) -> usize {
        self.0.values().filter(|rows| rows[0].status == Status::Ok).count()
    }

    /// How many sites failed, by cause.
    pub fn failed(&self) -> BTreeMap<Status, usize> {
        let mut causes = BTreeMap::new();
        for rows in self.0.values().filter(|rows| rows[0].status != Status::Ok) {
            *causes.entry(rows[0].status).or_default() += 1;
        }
        causes
    }

    /// When the earliest good visit began, in seconds since the Unix epoch; 0 if none says.
    pub fn started(&self) -> i64 {
        let good = self.0.values().flatten().filter(|row| row.status == Status::Ok && row.started > 0);
        good.map(|row| row.started).min().unwrap_or_default()
    }

    /// When the latest visit began.
    pub fn ended(&self) -> i64 {
        self.0.values().flatten().map(|row| row.started).max().unwrap_or_default()
    }

    /// The first `most` sites, in few enough columns for a page.
    pub(super) fn overview(&self, most: usize) -> Table {
        let mut table = Table::new(["site", "status", "consent", "requests", "scripts", "notes"]);
        for row in self.0.values().take(most).map(|rows| &rows[0]) {
            let notes = if row.reason.is_empty() { row.cut_short.join("; ") } else { row.reason.clone() };
            table.push([(&row.site).into(), row.badge()].into_iter().chain(row.seen()).chain([notes.into()]));
        }
        table
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new([
            "site",
            "status",
            "reason",
            "final_url",
            "consent",
            "requests",
            "scripts",
            "cut_short",
            "entries",
            "other_failures",
        ]);
        for rows in self.0.values() {
            let row = &rows[0];
            let failures = rows[1..].iter().filter(|other| other.status != Status::Ok);
            let failures: Vec<_> =
                failures.map(|o| format!("{}: {} ({})", o.entry, o.status, o.reason)).collect();
            let [consent, requests, scripts] = row.seen();
            table.push([
                (&row.site).into(),
                row.badge(),
                (&row.reason).into(),
                row.final_url.as_ref().into(),
                consent,
                requests,
                scripts,
                row.cut_short.join("; ").into(),
                rows.iter().map(|row| row.entry.as_str()).collect::<Vec<_>>().join(" ").into(),
                failures.join("; ").into(),
            ]);
        }
        table
    }
}
