//! A comparison of lists, as text, CSV and HTML.

use crate::blocklist::{Against, Comparison, DomainRow};
use crate::render::{Bars, Cell, Html, Page, Plot, Table, counted, terminal_line, thousands};

/// Domains of each kind that the terminal shows.
const DOMAINS_SHOWN: usize = 15;

pub fn text(comparison: &Comparison) -> String {
    let mut text = overview(comparison).text();
    for list in &comparison.lists {
        let name = terminal_line(&list.name);
        let reasons = list.missed_requests.iter().map(|(miss, count)| format!("{} {miss}", thousands(count)));
        if !list.missed_requests.is_empty() {
            text +=
                &format!("\nRequests that only {name} blocks: {}\n", reasons.collect::<Vec<_>>().join(", "));
        }
        for (side, title) in
            [("only_theirs", format!("Only in {name}")), ("only_ours", format!("Not in {name}"))]
        {
            let rows: Vec<_> = list.domains.iter().filter(|row| row.blocked_by == side).collect();
            let mut table = Table::new([
                "domain",
                "requests",
                if side == "only_ours" { "example" } else { "why_missed" },
            ]);
            for row in rows.iter().take(DOMAINS_SHOWN) {
                let note = row.why_missed.map_or_else(|| row.example.clone(), |miss| miss.to_string());
                table.push([
                    (&row.domain).into(),
                    (row.requests.only_ours + row.requests.only_theirs).into(),
                    note.into(),
                ]);
            }
            let cut = if rows.len() > DOMAINS_SHOWN { "; --format csv has them all" } else { "" };
            if !rows.is_empty() {
                text += &format!("\n{title}: {}{cut}\n{}", counted(rows.len(), "domain"), table.text());
            }
        }
    }
    text
}

pub fn csv(comparison: &Comparison) -> String {
    let mut table = Table::new([&["list"], &COLUMNS[..], &["example"]].concat());
    for list in &comparison.lists {
        for row in &list.domains {
            table.push([(&list.name).into()].into_iter().chain(cells(row)).chain([(&row.example).into()]));
        }
    }
    table.csv()
}

pub fn html(comparison: &Comparison) -> String {
    let page = Page::new("Our list beside others")
        .subtitle(format!(
            "On the requests of {}, each counted once for a site and address.",
            counted(comparison.sites, "site")
        ))
        .lead(overview(comparison).html());
    comparison.lists.iter().fold(page, |page, list| page.section(&list.name, section(list))).render()
}

const COLUMNS: [&str; 6] = ["domain", "blocked_by", "both", "only_ours", "only_theirs", "why_missed"];

fn cells(DomainRow { domain, blocked_by, requests, why_missed, .. }: &DomainRow) -> [Cell; 6] {
    let [both, ours, theirs] = [requests.both, requests.only_ours, requests.only_theirs].map(Cell::from);
    [domain.into(), (*blocked_by).into(), both, ours, theirs, why_missed.map(|miss| miss.to_string()).into()]
}

fn section(list: &Against) -> Html {
    let mut table = Table::new(COLUMNS);
    for row in &list.domains {
        table.push(cells(row)).detail(Html::code(&row.example));
    }
    let reasons = list.missed_requests.iter().map(|(miss, count)| (miss.to_string(), *count as f64));
    let chart = (!list.missed_requests.is_empty())
        .then(|| Bars::new("Requests that only they block, by why we do not").bars(reasons).html());
    chart.unwrap_or_default() + table.html()
}

fn overview(comparison: &Comparison) -> Table {
    let mut table = Table::new(["list", "format", "counting", "both", "only_ours", "only_theirs"]);
    for Against { name, format, both, only_ours, only_theirs, requests, .. } in &comparison.lists {
        for (unit, counts) in [
            ("domains", [both, only_ours, only_theirs].map(Vec::len)),
            ("requests", [requests.both, requests.only_ours, requests.only_theirs]),
        ] {
            table.push([name.into(), format.into(), unit.into()].into_iter().chain(counts.map(Cell::from)));
        }
    }
    table
}
