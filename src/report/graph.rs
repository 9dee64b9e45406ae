//! The domain graph: drawn for the report, and whole for other programs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{Result, Write};

use crate::blocklist::{List, shown_hosts};
use crate::parties::{Domain, Parties, Party};
use crate::render::{Html, Hub, Network, Plot, counted, escape, terminal_line};
use crate::visit::domain_of_host;

/// Structural holes that are drawn.
const HUBS: usize = 40;
/// Of a node, with their GraphML types.
const ATTRIBUTES: [(&str, &str); 5] = [
    ("party", "string"),
    ("in_degree", "int"),
    ("owner", "string"),
    ("is_site", "boolean"),
    ("listed", "boolean"),
];

pub struct Graph<'a> {
    parties: &'a Parties,
    /// The domains under which the list has a rule.
    listed: BTreeSet<&'a str>,
}

/// Whether the list stops it on half of its sites. A CDN that serves one tracker among many libraries does not.
fn mostly_tracks(domain: &Domain, reach: &BTreeMap<String, usize>) -> bool {
    reach.get(domain.name).is_some_and(|sites| sites * 2 >= domain.in_degree)
}

impl<'a> Graph<'a> {
    pub fn new(parties: &'a Parties, list: &'a List) -> Self {
        Self { parties, listed: list.rules.iter().map(|rule| domain_of_host(rule.pattern.host())).collect() }
    }

    /// The structural holes, busiest first.
    pub(super) fn holes(&self) -> Vec<Domain<'a>> {
        let mut holes: Vec<_> =
            self.parties.domains().filter(|domain| domain.party == Party::Third).collect();
        holes.sort_by_key(|domain| Reverse(domain.in_degree));
        holes
    }

    /// How many sites contact each owner's tracking domains. A domain of no known owner stands for itself.
    pub(super) fn owners(&self, reach: &BTreeMap<String, usize>) -> impl Iterator<Item = (&'a str, usize)> {
        let mut owners = BTreeMap::<_, BTreeSet<_>>::new();
        for domain in self.parties.domains().filter(|domain| mostly_tracks(domain, reach)) {
            owners
                .entry(domain.owner.unwrap_or(domain.name))
                .or_default()
                .extend(self.parties.sites_using(domain.name));
        }
        owners.into_iter().map(|(owner, sites)| (owner, sites.len()))
    }

    pub(super) fn html(&self, reach: &BTreeMap<String, usize>) -> Html {
        let holes = self.holes();
        if holes.is_empty() {
            return Html::default();
        }
        let hub = |hole: &Domain<'a>| Hub {
            name: hole.name,
            marked: mostly_tracks(hole, reach),
            members: self.parties.sites_using(hole.name),
        };
        let part = if holes.len() > HUBS { format!("The {HUBS} busiest of ") } else { String::new() };
        let title =
            format!("{part}{}, and the sites that they join", counted(holes.len(), "structural hole"));
        let drawing = Network::new(&title, holes.iter().take(HUBS).map(hub).collect()).html();
        Html::note(
            "A structural hole is a domain that joins sites which have nothing else to do with each other, and so \
             can watch people move between them. Each circle is one, with the number of sites that use it; it is \
             filled and red if the list stops it on at least half of them. Each dot is a site. Point at a \
             circle, or tab to it, to see its links; a large crawl shows a sample of them.",
        ) + Html::trusted(format!("<div class=\"wide\">{drawing}</div>"))
            + Html::note(
                Html::text("For the whole graph, run ")
                    + Html::code("trackhound export --format graphml")
                    + " or "
                    + Html::code("dot")
                    + ".",
            )
    }

    /// Under [`ATTRIBUTES`].
    fn values(&self, domain: &Domain) -> [String; 5] {
        [
            domain.party.to_string(),
            domain.in_degree.to_string(),
            domain.owner.unwrap_or_default().to_owned(),
            domain.is_site.to_string(),
            self.listed.contains(domain.name).to_string(),
        ]
    }

    /// From each site to each domain that it requests.
    fn edges(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.parties
            .domains()
            .flat_map(|to| self.parties.sites_using(to.name).into_iter().map(move |site| (site, to.name)))
    }

    pub fn write_graphml(&self, out: &mut dyn Write) -> Result<()> {
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">"#)?;
        for (name, kind) in ATTRIBUTES {
            writeln!(out, r#"<key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>"#)?;
        }
        writeln!(out, r#"<graph id="domains" edgedefault="directed">"#)?;
        for domain in self.parties.domains() {
            write!(out, r#"<node id="{}">"#, escape(&shown_hosts(domain.name)))?;
            for ((name, _), value) in ATTRIBUTES.iter().zip(self.values(&domain)) {
                write!(out, r#"<data key="{name}">{}</data>"#, escape(&value))?;
            }
            writeln!(out, "</node>")?;
        }
        for (from, to) in self.edges() {
            writeln!(
                out,
                r#"<edge source="{}" target="{}"/>"#,
                escape(&shown_hosts(from)),
                escape(&shown_hosts(to))
            )?;
        }
        writeln!(out, "</graph>\n</graphml>")
    }

    pub fn write_dot(&self, out: &mut dyn Write) -> Result<()> {
        let quoted = |text: &str| {
            format!("\"{}\"", terminal_line(&shown_hosts(text)).replace('\\', "\\\\").replace('"', "\\\""))
        };
        writeln!(out, "digraph domains {{")?;
        for domain in self.parties.domains() {
            let pairs = ATTRIBUTES.iter().zip(self.values(&domain));
            let pairs: Vec<_> =
                pairs.map(|((name, _), value)| format!("{name}={}", quoted(&value))).collect();
            let shape = if domain.party == Party::Third { "box" } else { "ellipse" };
            writeln!(out, "  {} [{}, shape={shape}];", quoted(domain.name), pairs.join(", "))?;
        }
        for (from, to) in self.edges() {
            writeln!(out, "  {} -> {};", quoted(from), quoted(to))?;
        }
        writeln!(out, "}}")
    }
}
