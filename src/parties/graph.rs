//! The graph with an edge from each site to each domain that it requests.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Party, Site, company_of};
use crate::visit::{Kind, Visit, domain_of_host, host_in};

/// A shorter list is often one organisation's sites, and what two of them share is its own.
const LARGE_CRAWL: usize = 100;

/// What one good visit adds to the graph.
pub struct Contacts {
    site: String,
    domains: BTreeSet<String>,
    /// Domains that the page's own host is an alias of.
    hosts_of_page: BTreeSet<String>,
}

impl Contacts {
    /// `None` for a visit that failed.
    pub fn of(visit: &Visit) -> Option<Self> {
        let site = Site::of(visit).filter(|_| visit.is_good())?;
        let requests = visit.requests.iter().filter(|request| request.kind != Kind::Page);
        let hosts: FxHashSet<_> = requests.filter_map(|request| host_in(&request.url)).collect();
        let behind = |host: &str| domain_of_host(site.alias(host).unwrap_or(host)).to_owned();
        let domains =
            hosts.iter().map(|host| behind(host)).filter(|domain| site.entered_by.as_ref() != Some(domain));
        let hosts_of_page = site.page_aliases().map(str::to_owned).collect();
        Some(Self { domains: domains.collect(), hosts_of_page, site: site.domain })
    }
}

/// A registrable domain of the crawl.
#[derive(Clone, Debug, PartialEq)]
pub struct Domain<'a> {
    pub name: &'a str,
    /// The sites of other owners that request it. The sites of one owner count once.
    pub in_degree: usize,
    /// By the in-degree alone.
    pub party: Party,
    /// Whether it lacks one site to be a third party, and is judged as one for what it was seen to do.
    pub by_conduct: bool,
    pub owner: Option<&'static str>,
    /// Whether a visit ended on it.
    pub is_site: bool,
}

#[derive(Default)]
struct Node {
    name: String,
    in_degree: usize,
    by_conduct: bool,
    is_site: bool,
}

/// The domain graph of a crawl. A domain that more than a few sites request is a structural hole
/// between them, and so a third party.
pub struct Parties {
    graph: DiGraph<Node, ()>,
    nodes: FxHashMap<String, NodeIndex>,
    /// Each edge, and each domain with each owner that requests it.
    edges: FxHashSet<(NodeIndex, NodeIndex)>,
    owners: FxHashSet<(&'static str, NodeIndex)>,
    /// Domains seen to serve some site's own page through an alias.
    pub(super) hosting: FxHashSet<String>,
    above: usize,
}

impl Parties {
    /// An empty graph, in which an in-degree over `above` makes a third party.
    pub fn new(above: usize) -> Self {
        let (graph, nodes, edges, owners, hosting) = Default::default();
        Self { graph, nodes, edges, owners, hosting, above }
    }

    pub fn add(&mut self, contacts: Contacts) {
        let site = self.node(&contacts.site);
        self.graph[site].is_site = true;
        let company = company_of(&contacts.site);
        for name in &contacts.domains {
            let domain = self.node(name);
            if domain == site || !self.edges.insert((site, domain)) {
                continue;
            }
            self.graph.add_edge(site, domain, ());
            if company.is_none_or(|owner| company_of(name) != company && self.owners.insert((owner, domain)))
            {
                self.graph[domain].in_degree += 1;
            }
        }
        self.hosting.extend(contacts.hosts_of_page);
    }

    fn node(&mut self, name: &str) -> NodeIndex {
        let node = || self.graph.add_node(Node { name: name.to_owned(), ..Node::default() });
        *self.nodes.entry(name.to_owned()).or_insert_with(node)
    }

    /// In a large crawl, has the domains that lack one site judged too, until [`Self::dismiss`].
    pub fn admit_borderline(&mut self) {
        if self.site_count() >= LARGE_CRAWL {
            self.graph.node_weights_mut().for_each(|node| node.by_conduct = node.in_degree == self.above);
        }
    }

    /// Makes each admitted domain first-party again, unless it `is_caught` tracking.
    pub fn dismiss(&mut self, is_caught: impl Fn(&str) -> bool) {
        self.graph.node_weights_mut().for_each(|node| node.by_conduct &= is_caught(&node.name));
    }

    /// The in-degree that a third party must exceed.
    pub fn threshold(&self) -> usize {
        self.above
    }

    /// Whether what a domain serves to other owners' sites gets verdicts.
    pub fn is_judged(&self, name: &str) -> bool {
        let node = self.nodes.get(name).map(|&node| &self.graph[node]);
        node.is_some_and(|node| node.in_degree > self.above || node.by_conduct)
    }

    pub fn domain(&self, name: &str) -> Option<Domain<'_>> {
        self.nodes.get(name).map(|&node| self.describe(node))
    }

    /// Every site and every requested domain, by name.
    pub fn domains(&self) -> impl Iterator<Item = Domain<'_>> {
        let mut nodes: Vec<_> = self.nodes.iter().collect();
        nodes.sort_unstable();
        nodes.into_iter().map(|(_, &node)| self.describe(node))
    }

    /// The sites that request a domain, its owner's among them, by name.
    pub fn sites_using(&self, domain: &str) -> Vec<&str> {
        let sites =
            self.nodes.get(domain).into_iter().flat_map(|&to| self.graph.neighbors_directed(to, Incoming));
        let mut names: Vec<_> = sites.map(|site| self.graph[site].name.as_str()).collect();
        names.sort_unstable();
        names
    }

    pub fn site_count(&self) -> usize {
        self.graph.node_weights().filter(|node| node.is_site).count()
    }

    /// Whether no domain could have qualified as a third party, for want of sites.
    pub fn is_too_small(&self) -> bool {
        self.site_count() <= self.above
    }

    fn describe(&self, node: NodeIndex) -> Domain<'_> {
        let &Node { ref name, in_degree, by_conduct, is_site } = &self.graph[node];
        let party = if in_degree > self.above { Party::Third } else { Party::First };
        Domain { name, in_degree, party, by_conduct, owner: company_of(name), is_site }
    }
}
