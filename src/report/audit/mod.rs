//! An audit for a terminal, a spreadsheet or a browser.

mod html;
mod text;

use std::collections::BTreeSet;

pub use self::html::html;
pub use self::text::text;
use crate::audit::{Audit, Event, FindingKind, Gravity, Load, Stage, Subject};
use crate::render::{Cell, Table, Tone};
use crate::visit::Status;

/// A row for each fact of the page, finding, event, script, request to a third party, cookie, stored key, change and gap.
pub fn csv(audit: &Audit) -> String {
    let columns = [
        "record",
        "name",
        "domain",
        "owner",
        "party",
        "tracker",
        "category",
        "details",
        "caused_by",
        "loads",
        "stopped_by",
    ];
    let mut table = Table::new(columns);
    let mut row = |record: &str, cells: &[(&str, Cell)]| {
        let cell = |column| {
            cells.iter().find(|(name, _)| *name == column).map_or("".into(), |(_, cell)| cell.clone())
        };
        table.push([record.into()].into_iter().chain(columns[1..].iter().map(|column| cell(*column))));
    };
    let seen = |loads: &BTreeSet<Stage>| ("loads", when(audit, loads).into());
    row("verdict", &[("name", (&audit.url).into()), ("details", (&audit.headline).into())]);
    for (name, value) in conditions(audit) {
        row("condition", &[("name", name.into()), ("details", value.into())]);
    }
    for (name, value) in page_facts(audit) {
        row("page", &[("name", name.into()), ("details", value.into())]);
    }
    audit.gaps.iter().for_each(|gap| row("gap", &[("details", gap.into())]));
    for found in &audit.findings {
        row(
            "finding",
            &[
                ("name", found.kind.to_string().into()),
                ("domain", (&found.domain).into()),
                ("owner", found.owner.into()),
                ("details", joined(&found.details).into()),
                ("caused_by", found.script.clone().into()),
                seen(&found.loads),
                ("stopped_by", joined(&found.stopped_by).into()),
            ],
        );
    }
    for event in &audit.events {
        row(
            "event",
            &[
                ("name", (&event.name).into()),
                ("domain", (&event.domain).into()),
                ("owner", event.owner.into()),
                ("details", event_details(event).into()),
                seen(&event.loads),
                ("stopped_by", joined(&event.stopped_by).into()),
            ],
        );
    }
    for script in &audit.scripts {
        row(
            "script",
            &[
                ("name", (&script.url).into()),
                ("domain", crate::visit::domain_of(&script.url).into()),
                ("owner", script.owner.into()),
                ("party", script.party.to_string().into()),
                ("tracker", script.tracker.into()),
                ("category", script.category.to_string().into()),
                ("details", (&script.reason).into()),
                ("caused_by", script.loaded_by.join(" > ").into()),
                seen(&script.loads),
                ("stopped_by", joined(&script.stopped_by).into()),
            ],
        );
    }
    for (party, sent) in
        audit.third_parties.iter().flat_map(|party| party.requests.iter().map(move |sent| (party, sent)))
    {
        row(
            "request",
            &[
                ("name", (&sent.url).into()),
                ("domain", (&party.domain).into()),
                ("owner", party.owner.into()),
                ("party", "third".into()),
                ("tracker", sent.tracker.into()),
                ("category", sent.kind.into()),
                ("details", joined(&sent.evidence).into()),
                seen(&sent.loads),
                ("stopped_by", joined(&sent.stopped_by).into()),
            ],
        );
    }
    for cookie in &audit.cookies {
        row(
            "cookie",
            &[
                ("name", (&cookie.name).into()),
                ("domain", (&cookie.domain).into()),
                ("party", cookie.party.to_string().into()),
                ("details", cookie.lifetime().into()),
                ("caused_by", joined(&cookie.set_by).into()),
                seen(&cookie.loads),
                ("stopped_by", joined(&cookie.stopped_by).into()),
            ],
        );
    }
    for key in &audit.storage {
        row(
            "storage",
            &[
                ("name", (&key.key).into()),
                ("domain", joined(&key.hosts).into()),
                ("caused_by", joined(&key.set_by).into()),
                seen(&key.loads),
            ],
        );
    }
    for (change, name) in changes(audit) {
        row("change", &[("name", name.into()), ("details", change.into())]);
    }
    table.csv()
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn tone(kind: FindingKind) -> Tone {
    match kind.gravity() {
        Gravity::Grave => Tone::Bad,
        Gravity::Notable => Tone::Warning,
        Gravity::Aside => Tone::Plain,
    }
}

fn changes(audit: &Audit) -> impl Iterator<Item = (String, &String)> {
    audit.changes.iter().flatten().map(|change| {
        let subject = match change.subject {
            Subject::Tracker => "tracker",
            Subject::Finding => "finding",
            Subject::ThirdParty => "third party",
        };
        (if change.added { format!("new {subject}") } else { format!("{subject} gone") }, &change.name)
    })
}

/// `None` without a baseline.
fn changes_table(audit: &Audit) -> Option<Table> {
    let mut table = Table::new(["change", "name"]);
    for (change, name) in changes(audit) {
        table.push([change.into(), Cell::code(name)]);
    }
    audit.changes.as_ref().map(|_| table)
}

/// The loads side by side.
fn loads_table(audit: &Audit) -> Table {
    let mut table = Table::new(["seen"].into_iter().chain(load_titles(audit)));
    let mut row = |name: &str, count: fn(&Load) -> usize| {
        let cell =
            |load: &Load| if load.status == Status::Ok { count(load).into() } else { Cell::from("failed") };
        table.push([name.into()].into_iter().chain(audit.loads.iter().map(cell)));
    };
    row("Third-party domains", |load| load.third_parties);
    row("Tracking domains", |load| load.trackers);
    row("Tracking requests", |load| load.tracking_requests);
    row("Third-party cookies", |load| load.third_party_cookies);
    table
}

fn load_titles(audit: &Audit) -> impl Iterator<Item = &'static str> {
    audit.loads.iter().map(|load| audit.title(load.name))
}

/// The loads that showed something.
fn when(audit: &Audit, loads: &BTreeSet<Stage>) -> String {
    joined(loads.iter().map(|&stage| audit.title(stage)))
}

/// The checks without a finding: those that could have had one, and the rest with the reason why not.
fn absent(audit: &Audit) -> (Vec<&'static str>, Vec<String>) {
    let (mut not_found, mut not_checked) = (Vec::new(), Vec::new());
    for &kind in FindingKind::ALL.iter().filter(|&&kind| audit.found(kind).next().is_none()) {
        match audit.why_unchecked(kind) {
            _ if kind.gravity() == Gravity::Aside || kind == FindingKind::NoWayToReject => {}
            Some(why_not) => not_checked.push(format!("{} ({why_not})", kind.title())),
            None => not_found.push(kind.title()),
        }
    }
    (not_found, not_checked)
}

fn not_found_title(audit: &Audit) -> &'static str {
    if audit.gaps.is_empty() { "Not found" } else { "Not found in what could be seen" }
}

/// `easy.txt would stop 3 of 4 findings and 2 of 2 tracker scripts.`
fn list_effects(audit: &Audit) -> impl Iterator<Item = String> {
    audit.lists.iter().map(|list| {
        let findings = audit.findings.iter().filter(|found| found.stopped_by.contains(list)).count();
        let trackers: Vec<_> = audit.scripts.iter().filter(|script| script.tracker).collect();
        let scripts = trackers.iter().filter(|script| script.stopped_by.contains(list)).count();
        format!(
            "{list} would stop {findings} of {} findings and {scripts} of {} tracker scripts.",
            audit.findings.len(),
            trackers.len()
        )
    })
}

fn conditions(audit: &Audit) -> Vec<(&'static str, String)> {
    let made = &audit.conditions;
    let device = if made.mobile { "phone" } else { "desktop" };
    vec![
        ("Date", format!("{}{}", made.date, if made.replayed { ", replayed from a capture" } else { "" })),
        ("Pages", joined([&audit.url].into_iter().chain(&made.further_pages))),
        (
            "Browser",
            format!(
                "{}, {device}, {}{}",
                made.browser,
                made.screen,
                if made.logged_in { ", logged in" } else { "" }
            ),
        ),
        ("Language", made.language.clone()),
        ("Time zone", made.time_zone.clone()),
        ("Model", format!("{}, {}", made.model, made.program)),
    ]
}

/// Those that are known.
fn page_facts(audit: &Audit) -> Vec<(&'static str, String)> {
    let page = &audit.page;
    let https = match (page.offers_https, page.redirects_to_https) {
        (Some(false), _) => "not offered",
        (_, Some(true)) => "offered, and HTTP redirects to it",
        (Some(true), Some(false)) => "offered, but HTTP does not redirect to it",
        (Some(true), None) => "offered; no answer was seen over HTTP",
        (None, _) => "not used",
    };
    let protections =
        if page.security_headers.is_empty() { "none".into() } else { joined(&page.security_headers) };
    let facts = [
        ("Title", page.title.clone()),
        ("Reached through", page.redirects.join(" > ")),
        ("HTTPS", https.into()),
        ("Security headers", protections),
        ("Its policy allows", joined(&page.policy_hosts)),
        ("Own hosts", joined(&page.own_hosts)),
        ("Social links", joined(&page.social_links)),
        ("Notices", joined(&page.notice_links)),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// `a page was viewed; with e-mail address; account 123; data: value`
fn event_details(event: &Event) -> String {
    let parts = [
        ("", joined(event.meaning)),
        ("with ", joined(event.matching.values().collect::<BTreeSet<_>>())),
        ("account ", joined(&event.accounts)),
        ("data: ", joined(&event.data)),
    ];
    let parts = parts.iter().filter(|(_, text)| !text.is_empty());
    parts.map(|(label, text)| format!("{label}{text}")).collect::<Vec<_>>().join("; ")
}

fn size(bytes: Option<u64>) -> Cell {
    Cell::number(bytes.map_or(f64::NAN, |bytes| bytes as f64 / 1000.0), 1)
}
