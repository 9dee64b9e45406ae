//! The audit in a terminal: the verdict, and then as much as fits a few screens.

use super::{
    absent, changes_table, conditions, event_details, joined, list_effects, loads_table, not_found_title,
    page_facts,
};
use crate::audit::{Audit, FindingKind, Script};
use crate::parties::Party;
use crate::render::{Table, terminal_line};

/// Of one kind of finding, or of what one script sent.
const SHOWN: usize = 6;

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn add(&mut self, indent: usize, line: impl AsRef<str>) {
        self.0 += &format!("{:indent$}{}\n", "", terminal_line(line.as_ref()));
    }

    fn heading(&mut self, title: &str) {
        self.0 += &format!("\n{title}\n");
    }

    fn table(&mut self, table: &Table) {
        table.text().lines().for_each(|line| self.add(2, line));
    }

    fn some(&mut self, indent: usize, lines: Vec<String>) {
        lines.iter().take(SHOWN).for_each(|line| self.add(indent, line));
        if lines.len() > SHOWN {
            self.add(indent, format!("and {} more", lines.len() - SHOWN));
        }
    }

    fn fact(&mut self, name: &str, value: String) {
        if !value.is_empty() {
            self.add(4, format!("{name:<11}{value}"));
        }
    }
}

pub fn text(audit: &Audit) -> String {
    let mut out = Lines::default();
    out.add(0, &audit.headline);
    audit.gaps.iter().for_each(|gap| out.add(0, format!("Incomplete: {gap}")));
    list_effects(audit).for_each(|effect| out.add(0, effect));
    out.0.push('\n');
    out.table(&loads_table(audit));
    match changes_table(audit) {
        Some(table) if table.is_empty() => out.heading("Nothing has changed since the baseline."),
        Some(table) => {
            out.heading("Since the baseline");
            out.table(&table);
        }
        None => {}
    }
    findings(&mut out, audit);
    if !audit.events.is_empty() {
        out.heading("Events");
        let lines = audit.events.iter().map(|event| {
            let parts =
                [event.name.clone(), event_details(event)].into_iter().filter(|part| !part.is_empty());
            format!("{}: {}", event.domain, parts.collect::<Vec<_>>().join("; "))
        });
        out.some(2, lines.collect());
    }
    let scripts: Vec<_> =
        audit.scripts.iter().filter(|script| script.tracker || script.party == Party::Third).collect();
    if !scripts.is_empty() {
        out.heading("Scripts");
        scripts.into_iter().for_each(|one| script(&mut out, one));
    }
    if !audit.third_parties.is_empty() {
        out.heading("Third parties");
        let mut table = Table::new(["domain", "owner", "tracker", "requests"]);
        for party in &audit.third_parties {
            let kinds: std::collections::BTreeSet<_> = party.requests.iter().map(|sent| sent.kind).collect();
            table.push([
                (&party.domain).into(),
                party.owner.into(),
                party.tracker.into(),
                joined(kinds).into(),
            ]);
        }
        out.table(&table);
    }
    out.heading("The page");
    page_facts(audit).into_iter().for_each(|(name, value)| out.add(2, format!("{name:<19}{value}")));
    out.0.push('\n');
    conditions(audit).into_iter().for_each(|(name, value)| out.add(0, format!("{name:<11}{value}")));
    out.heading("--format html shows every request, cookie and API.");
    out.0
}

fn findings(out: &mut Lines, audit: &Audit) {
    out.heading("Findings");
    for &kind in FindingKind::ALL.iter().filter(|&&kind| audit.found(kind).next().is_some()) {
        out.add(2, kind.title());
        let lines = audit.found(kind).map(|found| {
            let part =
                |before: &str, text: String| if text.is_empty() { text } else { format!("{before}{text}") };
            let (details, script) =
                (part(": ", joined(&found.details)), part("; by ", joined(&found.script)));
            format!("{}{details}{script}{}", found.domain, part("; stopped by ", joined(&found.stopped_by)))
        });
        out.some(4, lines.collect());
    }
    let (not_found, not_checked) = absent(audit);
    for (title, checks) in [(not_found_title(audit), joined(not_found)), ("Not checked", joined(not_checked))]
    {
        if !checks.is_empty() {
            out.add(2, format!("{title}: {checks}"));
        }
    }
}

fn script(out: &mut Lines, script: &Script) {
    let verdict = if script.tracker { "TRACKER" } else { "no tracker" };
    let size = script.bytes.map(|bytes| format!("{:.1} kB", bytes as f64 / 1000.0));
    let about = [verdict.to_owned(), script.category.to_string()]
        .into_iter()
        .chain(script.owner.map(Into::into))
        .chain(size);
    out.add(2, format!("{}  ({})", script.url, joined(about)));
    out.fact("Why", script.reason.clone());
    out.fact("Loaded by", script.loaded_by.join(" > "));
    out.fact(
        "Uses",
        joined(
            script.apis.iter().map(|(purpose, apis)| format!("{} ({})", purpose.to_lowercase(), apis.len())),
        ),
    );
    for sent in script
        .sent
        .iter()
        .filter(|sent| sent.tracker && sent.kind != "script" || !sent.evidence.is_empty())
        .take(SHOWN)
    {
        let what = if sent.evidence.is_empty() { sent.reason.clone() } else { joined(&sent.evidence) };
        out.fact("Sends", format!("{} ({what})", crate::visit::without_query(&sent.url)));
    }
    out.fact(
        "Cookies",
        joined(script.cookies.iter().map(|cookie| format!("{} ({})", cookie.name, cookie.lifetime()))),
    );
    out.fact("Listens to", joined(script.listens_to.keys()));
    out.fact("Storage", joined(script.storage.iter().map(|stored| &stored.key)));
    out.fact("Stopped by", joined(&script.stopped_by));
}
