//! The audit as one page.

use std::collections::BTreeSet;

use super::{
    absent, changes_table, conditions, event_details, joined, list_effects, load_titles, loads_table,
    not_found_title, page_facts, size, tone, when,
};
use crate::audit::{Audit, FindingKind, Outcome, Script, Sent, StoredKey};
use crate::parties::Party;
use crate::render::{Cell, Figure, Html, Page, Table, Tone};

pub fn html(audit: &Audit) -> String {
    let verdict = match audit.verdict {
        Outcome::TracksAfterRejection | Outcome::Tracks => Tone::Bad,
        Outcome::Inconclusive => Tone::Warning,
        Outcome::Clean => Tone::Good,
    };
    let kinds = FindingKind::ALL
        .iter()
        .filter(|&&kind| tone(kind) != Tone::Plain && audit.found(kind).next().is_some());
    let badges: Html = kinds.map(|&kind| Html::badge(kind.title(), tone(kind)) + " ").collect();
    let headline = Html::trusted("<b>") + &audit.headline + Html::trusted("</b>");
    let made = &audit.conditions;
    Page::new(&format!("Privacy audit of {}", audit.site))
        .subtitle(format!("{} on {:.10}, in {}", audit.url, made.date, made.browser))
        .lead(Html::callout(
            if badges.is_empty() { headline } else { headline + Html::paragraph(badges) },
            verdict,
        ))
        .lead(
            audit.gaps.iter().map(|gap| Html::callout(format!("Incomplete. {gap}"), Tone::Warning)).collect(),
        )
        .lead(figures(audit))
        .section("Since the baseline", changes_table(audit).map(|table| table.html()).unwrap_or_default())
        .section("Consent", consent(audit))
        .section("Findings", findings(audit))
        .section("Events", events(audit))
        .section("Scripts", scripts(audit))
        .section("Third parties", third_parties(audit))
        .section("Cookies and storage", stored(audit))
        .section("The page", Html::facts(page_facts(audit)))
        .section("How it was made", method(audit))
        .render()
}

fn figures(audit: &Audit) -> Html {
    let alarming =
        |count, label, tone| Figure::new(count, label).tone(if count > 0 { tone } else { Tone::Plain });
    let cookies = audit.cookies.iter().filter(|cookie| cookie.party == Party::Third).count();
    Html::figures([
        Figure::new(audit.third_parties.len(), "third-party domains"),
        alarming(audit.trackers().count(), "of them track", Tone::Bad),
        alarming(audit.scripts.iter().filter(|script| script.tracker).count(), "tracker scripts", Tone::Bad),
        alarming(cookies, "third-party cookies", Tone::Warning),
    ])
}

fn consent(audit: &Audit) -> Html {
    let note = match audit.has_dialog() {
        false => "No consent dialog was found, so there was nothing to accept or reject.",
        true => {
            "Each answer was given in a new profile. After rejecting, the page was loaded again, and only requests that followed the rejection count."
        }
    };
    let pictures = audit.loads.iter().filter_map(|load| {
        Some(Html::picture("image/jpeg", audit.pictures.get(&load.name)?, audit.title(load.name)))
    });
    let pictures =
        (!audit.pictures.is_empty()).then(|| Html::folded("The page in each visit", Html::columns(pictures)));
    Html::note(format!(
        "{note} GPC is Global Privacy Control, the browser's signal not to sell or share data."
    )) + loads_table(audit).html()
        + pictures.unwrap_or_default()
}

/// A table that also says which lists stop each row, if there are any.
struct Rows<'a>(Table, &'a Audit);

impl<'a> Rows<'a> {
    fn new(audit: &'a Audit, columns: &[&str]) -> Self {
        Self(
            Table::new(columns.iter().copied().chain((!audit.lists.is_empty()).then_some("stopped_by"))),
            audit,
        )
    }

    fn push(&mut self, cells: impl IntoIterator<Item = Cell>, lists: &BTreeSet<String>) -> &mut Table {
        let stopped =
            if lists.is_empty() { Cell::badge("no list", Tone::Warning) } else { joined(lists).into() };
        self.0.push(cells.into_iter().chain((!self.1.lists.is_empty()).then_some(stopped)))
    }
}

/// Leaves out those without a value.
fn facts<const N: usize>(facts: [(&str, Html); N]) -> Html {
    Html::facts(facts.into_iter().filter(|(_, value)| !value.is_empty()))
}

fn code(text: &Option<String>) -> Html {
    text.as_deref().map(Html::code).unwrap_or_default()
}

fn findings(audit: &Audit) -> Html {
    let mut html: Html = list_effects(audit).map(Html::paragraph).collect();
    for &kind in FindingKind::ALL.iter().filter(|&&kind| audit.found(kind).next().is_some()) {
        let mut rows = Rows::new(audit, &["domain", "what_was_seen"]);
        for found in audit.found(kind) {
            let who = found.owner.map_or(found.domain.clone(), |owner| format!("{} ({owner})", found.domain));
            rows.push([who.into(), joined(&found.details).into()], &found.stopped_by).detail(facts([
                ("Caused by", code(&found.script)),
                ("Request", code(&found.example)),
                ("Seen", when(audit, &found.loads).into()),
            ]));
        }
        html += Html::heading(kind.title()) + Html::note(kind.meaning()) + rows.0.html();
    }
    let (not_found, not_checked) = absent(audit);
    if !not_found.is_empty() {
        let badges = not_found.into_iter().map(|title| Html::badge(title, Tone::Good) + " ");
        html += Html::heading(not_found_title(audit)) + Html::paragraph(badges.collect::<Html>());
    }
    if !not_checked.is_empty() {
        html += Html::heading("Not checked") + Html::list(not_checked);
    }
    html
}

fn events(audit: &Audit) -> Html {
    if audit.events.is_empty() {
        return Html::default();
    }
    let mut rows = Rows::new(audit, &["domain", "event", "what_it_says"]);
    for event in &audit.events {
        let cells = [(&event.domain).into(), Cell::code(&event.name), event_details(event).into()];
        rows.push(cells, &event.stopped_by).detail(facts([
            (
                "Personal details",
                joined(event.matching.iter().map(|(key, meaning)| format!("{key} ({meaning})"))).into(),
            ),
            ("Request", Html::code(&event.example)),
            ("Seen", when(audit, &event.loads).into()),
        ]));
    }
    Html::note(
        "What pixels and other trackers were told. Personal details let a platform match the visitor to an account, hashed or not.",
    ) + rows.0.html()
}

fn verdict(tracker: bool, category: impl ToString) -> Cell {
    Cell::badge(category.to_string(), if tracker { Tone::Bad } else { Tone::Plain })
}

fn scripts(audit: &Audit) -> Html {
    let mut rows = Rows::new(audit, &["url", "owner", "tracker", "category", "size_in_kB"]);
    for script in &audit.scripts {
        let cells = [
            Cell::code(&script.url),
            script.owner.into(),
            script.tracker.into(),
            verdict(script.tracker, script.category),
            size(script.bytes),
        ];
        rows.push(cells, &script.stopped_by).detail(script_detail(audit, script));
    }
    Html::note("Trackers first. Open a script for what it did.") + rows.0.html()
}

fn script_detail(audit: &Audit, script: &Script) -> Html {
    let chain = script.loaded_by.iter().map(|url| Html::code(url) + " → ").collect::<Html>();
    let apis = script.apis.iter().map(|(purpose, apis)| {
        Html::folded(format!("{purpose} ({})", apis.len()), Html::code(&joined(apis)))
    });
    let cookies = script.cookies.iter().map(|cookie| format!("{} ({})", cookie.name, cookie.lifetime()));
    let keys = script.storage.iter().map(|stored| format!("{} ({})", stored.key, lifetime(stored)));
    facts([
        ("Why", (&script.reason).into()),
        ("Loaded by", chain + "this script"),
        ("Seen", when(audit, &script.loads).into()),
        ("Requests", requests(&script.sent)),
        ("Cookies", joined(cookies).into()),
        ("Storage", joined(keys).into()),
        ("Listens for", joined(script.listens_to.values().flatten()).into()),
        ("Signatures", joined(&script.techniques).into()),
        ("APIs", apis.collect()),
    ])
}

fn requests(all: &[Sent]) -> Html {
    let one = |sent: &Sent| {
        let kind = if sent.tracker {
            Html::badge(&format!("tracking {}", sent.kind), Tone::Bad)
        } else {
            Html::badge(sent.kind, Tone::Plain)
        };
        let stopped = sent.stopped_by.iter().map(|list| format!("stopped by {list}"));
        let notes = joined(sent.evidence.iter().map(ToString::to_string).chain(stopped));
        kind + " "
            + Html::code(&sent.url)
            + if notes.is_empty() { Html::default() } else { Html::note(notes) }
    };
    if all.is_empty() { Html::default() } else { Html::list(all.iter().map(one)) }
}

fn third_parties(audit: &Audit) -> Html {
    let mut table = Table::new(["domain", "owner", "category"].into_iter().chain(load_titles(audit)));
    for party in &audit.third_parties {
        let loads = audit.loads.iter().map(|load| match load.name {
            stage if party.tracks_in.contains(&stage) => Cell::badge("tracker", Tone::Bad),
            stage if party.loads.contains(&stage) => "contacted".into(),
            _ => "–".into(),
        });
        let cells = [(&party.domain).into(), party.owner.into(), verdict(party.tracker, party.category)];
        table.push(cells.into_iter().chain(loads)).detail(facts([
            ("Hosts", joined(&party.hosts).into()),
            ("Unreachable", joined(&party.unreachable).into()),
            ("Requests", requests(&party.requests)),
        ]));
    }
    let links = (!audit.linked_hosts.is_empty()).then(|| {
        Html::folded("Other sites that the page links to", Html::paragraph(joined(&audit.linked_hosts)))
    });
    Html::note("Each of these learns the visitor's IP address, even if it only serves a font.")
        + table.html()
        + links.unwrap_or_default()
}

fn lifetime(stored: &StoredKey) -> &'static str {
    match stored.lasting {
        Some(true) => "until cleared",
        Some(false) => "until the tab closes",
        None => "removed again, or with its frame",
    }
}

fn stored(audit: &Audit) -> Html {
    let origin = |set_by: &BTreeSet<String>, loads| {
        facts([
            ("Set by", set_by.iter().map(|url| Html::code(url) + " ").collect()),
            ("Seen", when(audit, loads).into()),
        ])
    };
    let mut cookies = Table::new(["cookie", "domain", "party", "lifetime", "hidden_from_scripts"]);
    for cookie in &audit.cookies {
        let party = Cell::badge(
            cookie.party.to_string(),
            if cookie.party == Party::Third { Tone::Warning } else { Tone::Plain },
        );
        cookies
            .push([
                Cell::code(&cookie.name),
                (&cookie.domain).into(),
                party,
                cookie.lifetime().into(),
                cookie.http_only.into(),
            ])
            .detail(origin(&cookie.set_by, &cookie.loads));
    }
    let mut keys = Table::new(["key", "held_for", "lifetime"]);
    for stored in &audit.storage {
        keys.push([Cell::code(&stored.key), joined(&stored.hosts).into(), lifetime(stored).into()])
            .detail(origin(&stored.set_by, &stored.loads));
    }
    Html::heading("Cookies") + cookies.html() + Html::heading("Local and session storage") + keys.html()
}

fn method(audit: &Audit) -> Html {
    Html::facts(conditions(audit))
        + Html::note(
            "A third party is another registrable domain with another owner. Trackers are told by what they do, \
             never by their names. Addresses show the kinds of their values, and no values. A site may act \
             otherwise in another country, and what its server passes on cannot be seen from a browser.",
        )
}
