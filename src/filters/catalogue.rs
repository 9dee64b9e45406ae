//! Ghostery's and Disconnect's lists, which give each party a category. They name CDNs and hosting
//! too, so only some categories count as blocked.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Listing, Matcher};
use crate::visit::{Request, parents};

const ADVERTISING: [&str; 2] = ["advertising", "pornvertising"];
const OTHER_TRACKING: [&str; 6] =
    ["site_analytics", "analytics", "social", "fingerprinting", "fingerprintinginvasive", "disconnect"];

pub struct Catalogue {
    filters: Matcher,
    /// By filter, like the values of `domains`: `None` for a category that does not count.
    listings: Vec<Option<Listing>>,
    domains: FxHashMap<String, Option<Listing>>,
}

/// A filter or a domain, and its category.
type Entries<'a> = Vec<(&'a str, &'a str)>;

impl Catalogue {
    pub fn trackerdb(json: Value, wanted: &[String]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Party {
            category: String,
            #[serde(default)]
            domains: Vec<String>,
            #[serde(default)]
            filters: Vec<String>,
        }
        #[derive(Deserialize)]
        struct Database {
            patterns: BTreeMap<String, Party>,
        }
        let Database { patterns } = serde_json::from_value(json).context("it is a damaged trackerdb")?;
        let entries = |of: fn(&Party) -> &Vec<String>| {
            patterns
                .values()
                .flat_map(|party| of(party).iter().map(|entry| (&**entry, &*party.category)))
                .collect()
        };
        Self::new(entries(|party| &party.filters), entries(|party| &party.domains), wanted)
    }

    /// `trackerdb.txt`, where a comment describes each rule.
    pub fn trackerdb_text(text: &str, wanted: &[String]) -> Result<Self> {
        let (mut filters, mut domains) = (Vec::new(), Vec::new());
        for (comment, rule) in text.lines().zip(text.lines().skip(1)) {
            let category =
                comment.split_whitespace().find_map(|word| word.strip_prefix("trackerdb_category:"));
            match category {
                Some(category) if comment.contains("trackerdb_domain") => {
                    domains.push((rule.trim().trim_matches(['|', '^']), category));
                }
                Some(category) => filters.push((rule.trim(), category)),
                None => {}
            }
        }
        Self::new(filters, domains, wanted)
    }

    /// Categories hold lists of `{ company: { home page: [domain], flag: "true" } }`.
    pub fn disconnect(json: &Value, wanted: &[String]) -> Result<Self> {
        fn values(value: &Value) -> impl Iterator<Item = &Value> {
            value.as_object().into_iter().flat_map(|object| object.values())
        }
        fn items(value: &Value) -> impl Iterator<Item = &Value> {
            value.as_array().into_iter().flatten()
        }
        let domains =
            json["categories"].as_object().into_iter().flatten().flat_map(|(category, companies)| {
                let domains = items(companies).flat_map(values).flat_map(values).flat_map(items);
                domains.filter_map(move |domain| Some((domain.as_str()?, category.as_str())))
            });
        Self::new(Vec::new(), domains.collect(), wanted)
    }

    fn new(filters: Entries, entries: Entries, wanted: &[String]) -> Result<Self> {
        let listing = |category: &str| {
            let category = category.to_lowercase();
            let is_advert = ADVERTISING.contains(&category.as_str());
            let counts = match wanted {
                [] => is_advert || OTHER_TRACKING.contains(&category.as_str()),
                _ => wanted.iter().any(|name| name.eq_ignore_ascii_case(&category)),
            };
            counts.then_some(if is_advert { Listing::Advert } else { Listing::Tracker })
        };
        let present: BTreeSet<_> = filters.iter().chain(&entries).map(|(_, category)| *category).collect();
        ensure!(
            present.iter().any(|category| listing(category).is_some()),
            "it has nothing in the categories that count; choose with --category from {present:?}"
        );
        let mut domains = FxHashMap::<_, Option<_>>::default();
        for (domain, category) in entries {
            let listed = domains.entry(domain.to_lowercase()).or_default();
            *listed = listed.or(listing(category));
        }
        Ok(Self {
            listings: filters.iter().map(|(_, category)| listing(category)).collect(),
            filters: Matcher::naming_rules(filters.iter().map(|(filter, _)| filter)),
            domains,
        })
    }

    /// A filter speaks before a domain, and a subdomain before its parent.
    pub fn listing(&self, request: &Request, host: &str, page: &str) -> Option<Listing> {
        match self.filters.rule_for(&request.url, page, request.kind, &request.method) {
            Some(filter) => self.listings[filter],
            None => *parents(host).find_map(|name| self.domains.get(name))?,
        }
    }
}
