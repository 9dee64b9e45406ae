//! `report.html`: the crawl and its list, for a person to read.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Graph, Sites, summary, tables};
use crate::blocklist::{Changes, Evidence, List, Private, shown_hosts};
use crate::detect::Script;
use crate::parties::{Parties, Party};
use crate::render::{Bars, Cell, Figure, Html, Page, Plot, Table, Tone, counted, thousands};

const BARS: usize = 12;
/// A browser opens a table of this many rows at once; the CSV files have the rest.
const MAX_ROWS: usize = 20_000;
/// The same for rows that open to show their evidence.
const MAX_DETAILED: usize = 5_000;
/// Breakages whose pictures are in the page itself.
const MAX_ILLUSTRATED: usize = 30;

/// JPEG files by their path in the output folder.
pub type Pictures = BTreeMap<String, Vec<u8>>;

pub struct Crawl<'a> {
    pub list: &'a List,
    pub sites: &'a Sites,
    /// On how many sites the list stops each domain.
    pub reach: &'a BTreeMap<String, usize>,
    pub parties: &'a Parties,
    pub scripts: &'a BTreeMap<String, Script>,
    pub private: &'a Private,
    pub changes: Option<&'a Changes>,
    pub pictures: &'a Pictures,
}

impl Crawl<'_> {
    pub fn html(&self) -> String {
        let warnings = summary::warnings(self.list, self.parties).into_iter();
        let graph = Graph::new(self.parties, self.list);
        Page::new(&format!("Trackers on {}", counted(self.list.sites, "site")))
            .subtitle(format!(
                "Crawled on {}. List: {}.",
                if self.list.crawled == 0 {
                    "an unknown date".into()
                } else {
                    self.list.crawl_time().strftime("%F").to_string()
                },
                self.list.title
            ))
            .lead(warnings.map(|warning| Html::callout(with_code(&warning), Tone::Warning)).collect())
            .lead(self.figures())
            .section("Overview", self.charts(&graph))
            .section("Domain graph", graph.html(self.reach))
            .section("Rules", self.rules())
            .section("Held back", self.held())
            .section(
                "Changes",
                self.changes.map(|changes| tables::changes(changes).html()).unwrap_or_default(),
            )
            .section("Scripts", self.scripts())
            .section("Third parties", self.third_parties(&graph))
            .section("Sites", self.sites())
            .render()
    }

    fn figures(&self) -> Html {
        let list = self.list;
        let failed: usize = self.sites.failed().values().sum();
        let third_parties = self.parties.domains().filter(|domain| domain.party == Party::Third).count();
        let trackers = self.scripts.values().filter(|script| script.verdict.tracker).count();
        let stopped =
            Figure::new(format!("{:.1}%", list.percent_stopped()), "of the tracking seen is stopped");
        let figures = [
            Figure::new(
                thousands(list.sites),
                format!("sites loaded, of {}", thousands(list.sites + failed)),
            ),
            Figure::new(thousands(third_parties), "third-party domains"),
            Figure::new(thousands(trackers), "tracker scripts").tone(Tone::Bad),
            Figure::new(thousands(list.rules.len()), "rules").tone(Tone::Good),
            Figure::new(thousands(list.held.len()), "held back").tone(Tone::Warning),
        ];
        Html::figures(figures.into_iter().chain((list.tracking > 0).then_some(stopped)))
    }

    fn charts(&self, graph: &Graph) -> Html {
        let mut categories = BTreeMap::<_, usize>::new();
        for rule in &self.list.rules {
            *categories.entry(rule.evidence.category.as_str()).or_default() += 1;
        }
        Html::columns([
            bars("Commonest trackers, by sites", self.reach.iter().map(|(domain, &sites)| (domain, sites))),
            bars("Owners of trackers, by sites that contact them", graph.owners(self.reach)),
            bars("Rules by category", categories),
            bars("Failed sites by cause", self.sites.failed()),
        ])
    }

    fn rules(&self) -> Html {
        let mut table = Table::new(["rule", "category", "sites", "checked_on"]);
        for rule in self.list.rules.iter().take(MAX_DETAILED) {
            let Evidence { category, sites, .. } = &rule.evidence;
            let dns =
                if rule.dns_hosts.is_empty() { "left out".to_owned() } else { rule.dns_hosts.join(", ") };
            table
                .push([Cell::code(&rule.rule), category.into(), (*sites).into(), rule.checked_on.into()])
                .detail(facts(&rule.evidence, Some(("In DNS lists", dns.into()))));
        }
        Html::note(
            "Open a rule for its evidence. It was checked on a site if the page still worked with it on.",
        ) + table.html()
            + rest(self.list.rules.len(), MAX_DETAILED, "blocklist.txt")
    }

    fn held(&self) -> Html {
        let mut table = Table::new(["rule", "held_because", "sites"]);
        let mut illustrated = 0;
        for held in self.list.held.iter().take(MAX_DETAILED) {
            let mut detail = facts(&held.evidence, None);
            if let Some(paths) = held.pictures.as_ref().filter(|_| illustrated < MAX_ILLUSTRATED) {
                illustrated += 1;
                let pictures = paths.iter().zip(["Without the rule", "With the rule"]);
                detail += Html::columns(pictures.filter_map(|(path, caption)| {
                    Some(Html::picture("image/jpeg", self.pictures.get(path)?, caption))
                }));
            }
            table
                .push([Cell::code(&held.rule), (&held.held_because).into(), held.evidence.sites.into()])
                .detail(detail);
        }
        Html::note("These addresses track, but are not in the list.")
            + table.html()
            + rest(self.list.held.len(), MAX_DETAILED, "review.csv")
    }

    fn scripts(&self) -> Html {
        let mut scripts: Vec<_> =
            self.scripts.iter().filter(|(_, script)| script.standing.is_third()).collect();
        scripts.sort_by_key(|(_, script)| Reverse((script.verdict.tracker, script.sites)));
        let mut table = Table::new(["url", "verdict", "sites", "score"]);
        for (url, Script { sites, verdict, .. }) in scripts.iter().take(MAX_DETAILED) {
            let badge = Cell::badge(
                verdict.category.to_string(),
                if verdict.tracker { Tone::Bad } else { Tone::Plain },
            );
            let row = [
                Cell::code(self.private.script(url)),
                badge,
                (*sites).into(),
                Cell::number(verdict.score.into(), 2),
            ];
            table.push(row).detail(Html::paragraph(&*shown_hosts(&verdict.reason)));
        }
        Html::note("The scripts of third parties, trackers first.")
            + table.html()
            + rest(scripts.len(), MAX_DETAILED, "scripts.csv")
    }

    fn third_parties(&self, graph: &Graph) -> Html {
        let domains = graph.holes();
        let mut table = Table::new(["domain", "owner", "in_degree"]);
        for domain in domains.iter().take(MAX_ROWS) {
            table.push([shown_hosts(domain.name).into(), domain.owner.into(), domain.in_degree.into()]);
        }
        let rule = format!(
            "A domain is a third party if more than {} sites of other owners use it.",
            self.list.in_degree
        );
        Html::note(rule) + table.html() + rest(domains.len(), MAX_ROWS, "domains.csv")
    }

    fn sites(&self) -> Html {
        let all = self.list.sites + self.sites.failed().values().sum::<usize>();
        self.sites.overview(MAX_ROWS).html() + rest(all, MAX_ROWS, "sites.csv")
    }
}

/// Empty if there is nothing to count.
fn bars(title: &str, counts: impl IntoIterator<Item = (impl ToString, usize)>) -> Html {
    let mut counts: Vec<_> = counts.into_iter().map(|(name, count)| (name.to_string(), count)).collect();
    if counts.is_empty() {
        return Html::default();
    }
    counts.sort_by_key(|(_, count)| Reverse(*count));
    Bars::new(title).bars(counts.into_iter().take(BARS).map(|(name, count)| (name, count as f64))).html()
}

fn facts(evidence: &Evidence, more: Option<(&str, Html)>) -> Html {
    let others = evidence.sites.saturating_sub(evidence.seen_on.len());
    let others = if others > 0 { format!(" and {} more", thousands(others)) } else { String::new() };
    let facts = [
        ("Why", Html::text(&evidence.reason)),
        ("Example", Html::code(&evidence.example)),
        ("Seen on", Html::text(&(evidence.seen_on.join(", ") + &others))),
    ];
    Html::facts(facts.into_iter().chain(more))
}

/// Text whose commands stand between backticks.
fn with_code(text: &str) -> Html {
    text.split('`').zip([Html::text, Html::code].iter().cycle()).map(|(piece, html)| html(piece)).collect()
}

fn rest(rows: usize, shown: usize, file: &str) -> Html {
    match rows.checked_sub(shown) {
        Some(more @ 1..) => Html::note(format!("{file} has {} more.", thousands(more))),
        _ => Html::default(),
    }
}
