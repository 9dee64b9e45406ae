//! The rows of the CSV files.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;

use crate::blocklist::{Changes, Choice, Evidence, List, Outcome, Private, shown_hosts};
use crate::detect::{Script, Verdict};
use crate::parties::Parties;
use crate::render::{Cell, Table, write_csv};

pub const REQUEST_COLUMNS: [&str; 10] =
    ["url", "site", "script", "type", "category", "score", "reason", "evidence", "rule", "held_because"];

/// Busiest first.
pub fn domains(parties: &Parties) -> Table {
    let mut domains: Vec<_> = parties.domains().collect();
    domains.sort_by_key(|domain| std::cmp::Reverse(domain.in_degree));
    let mut table = Table::new(["domain", "in_degree", "party", "owner", "is_site", "by_conduct"]);
    for domain in domains {
        let party = domain.party.to_string();
        table.push([
            shown_hosts(domain.name).into(),
            domain.in_degree.into(),
            party.into(),
            domain.owner.into(),
            domain.is_site.into(),
            domain.by_conduct.into(),
        ]);
    }
    table
}

pub fn write_scripts(
    scripts: &BTreeMap<String, Script>,
    private: &Private,
    out: &mut dyn Write,
) -> Result<()> {
    let rows = scripts.iter().map(|(url, Script { standing, sites, verdict, .. })| {
        let script = [
            private.script(url).into(),
            standing.party().to_string().into(),
            (*sites).into(),
            verdict.tracker.into(),
        ];
        script.into_iter().chain(verdict_cells(verdict)).collect::<Vec<_>>()
    });
    Ok(write_csv(
        out,
        &["url", "party", "sites", "tracker", "category", "score", "reason", "evidence"],
        rows,
    )?)
}

/// The tracking requests of one visit, under [`REQUEST_COLUMNS`].
pub fn request_rows(outcome: &Outcome, choices: &[Choice]) -> impl Iterator<Item = Vec<Cell>> {
    outcome.tracking.iter().map(|tracked| {
        let request =
            [&tracked.url, &outcome.site, &tracked.script, tracked.kind.filter_option()].map(Cell::from);
        let fate = match &tracked.stopped_by {
            Ok(rule) => [choices[*rule].text().into(), "".into()],
            Err(unstopped) => ["".into(), (&unstopped.because).into()],
        };
        request.into_iter().chain(verdict_cells(&tracked.grounds)).chain(fate).collect()
    })
}

pub fn review(list: &List) -> Table {
    let mut table =
        Table::new([&["rule", "held_because"], &Evidence::COLUMNS[..], &["before", "after"]].concat());
    for held in &list.held {
        let pictures = held.pictures.clone().unwrap_or_default().map(Cell::from);
        table.push(
            [&held.rule, &held.held_because]
                .map(Cell::from)
                .into_iter()
                .chain(held.evidence.cells())
                .chain(pictures),
        );
    }
    table
}

pub fn changes(Changes { added, dropped, unseen }: &Changes) -> Table {
    let mut table = Table::new(["change", "rule"]);
    for (change, rules) in [("added", added), ("dropped", dropped), ("kept unseen", unseen)] {
        for rule in rules {
            table.push([change.into(), Cell::code(rule)]);
        }
    }
    table
}

fn verdict_cells(verdict: &Verdict) -> [Cell; 4] {
    let evidence: Vec<_> = verdict.evidence.iter().map(ToString::to_string).collect();
    let score = Cell::number(verdict.score.into(), 3);
    [
        verdict.category.to_string().into(),
        score,
        shown_hosts(&verdict.reason).into(),
        evidence.join("; ").into(),
    ]
}
