//! Tells third parties from first: the domain graph, owners and CNAME aliases.
//!
//! A party is not a property of an address. `youtube.com` is a third party on most sites and the
//! first party on its own, so ask [`Parties::standing`] with the visit's [`Site`].

mod graph;
mod owners;

use std::fmt;

pub use graph::{Contacts, Domain, Parties};
pub use owners::{Owner, company_of, owner_of_host, sells_adverts};

use crate::visit::{Visit, domain_of, domain_of_host, host_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    First,
    Third,
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// How a host stands to the site being visited, from nearest to farthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Standing {
    /// On the site's own registrable domain.
    Own,
    /// Another domain of the site's owner, or the one that the visit entered by.
    Sibling,
    /// On a domain that too few sites use for it to count as a third party.
    Rare,
    /// A subdomain of the site that is an alias of a third party. A `$third-party` rule misses it.
    Cloaked,
    Third,
}

impl Standing {
    pub fn party(self) -> Party {
        if self >= Self::Cloaked { Party::Third } else { Party::First }
    }

    pub fn is_third(self) -> bool {
        self.party() == Party::Third
    }
}

/// The site of one visit.
pub struct Site<'a> {
    pub domain: String,
    host: String,
    entered_by: Option<String>,
    company: Option<&'static str>,
    visit: &'a Visit,
}

impl<'a> Site<'a> {
    /// `None` if no page loaded.
    pub fn of(visit: &'a Visit) -> Option<Self> {
        let host = host_of(visit.final_url.as_deref()?)?;
        let domain = domain_of_host(&host).to_owned();
        let entered_by = domain_of(&visit.first_url).filter(|first| *first != domain);
        Some(Self { company: company_of(&domain), domain, host, entered_by, visit })
    }

    /// The outside host that a subdomain of this site stands for, unless that merely hosts it.
    pub fn alias(&self, host: &str) -> Option<&'a str> {
        let chain = self.visit.aliases.get(host).filter(|_| domain_of_host(host) == self.domain)?;
        let outside = chain.iter().find(|alias| domain_of_host(alias) != self.domain)?;
        let serves_page = self.page_aliases().any(|domain| domain == domain_of_host(outside));
        (!serves_page && !owners::is_hosting(outside)).then_some(outside)
    }

    fn page_aliases(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.visit.aliases.get(&self.host).into_iter().flatten().map(|alias| domain_of_host(alias))
    }

    fn is_sibling(&self, domain: &str) -> bool {
        self.entered_by.as_deref() == Some(domain)
            || self.company.is_some() && self.company == company_of(domain)
    }
}

impl Parties {
    /// How the host of a request or script stands to a site.
    pub fn standing(&self, site: &Site, host: &str) -> Standing {
        let is_hole = |domain| self.domain(domain).is_some_and(|domain| domain.party == Party::Third);
        match domain_of_host(host) {
            own if own == site.domain => match site.alias(host).map(domain_of_host) {
                Some(behind)
                    if is_hole(behind) && !site.is_sibling(behind) && !self.hosting.contains(behind) =>
                {
                    Standing::Cloaked
                }
                _ => Standing::Own,
            },
            domain if site.is_sibling(domain) => Standing::Sibling,
            domain if self.is_judged(domain) => Standing::Third,
            _ => Standing::Rare,
        }
    }
}
