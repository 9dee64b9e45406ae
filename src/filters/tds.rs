//! DuckDuckGo's `tds.json`: for each tracker a default, and rules that override it.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::visit::{Kind, Request, host_of, parents};

#[derive(Deserialize)]
pub struct Tds {
    trackers: HashMap<String, Tracker>,
    /// The company of each domain.
    #[serde(default)]
    domains: HashMap<String, String>,
    /// The tracker's host behind each cloaked one.
    #[serde(default)]
    cnames: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Tracker {
    #[serde(default)]
    default: String,
    #[serde(default)]
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(default)]
    rule: String,
    action: Option<String>,
    /// Where the rule applies.
    options: Option<Scope>,
    /// Where it lets the request through.
    exceptions: Option<Scope>,
    /// Few of the thousands of rules ever meet a request.
    #[serde(skip)]
    compiled: OnceLock<Option<Regex>>,
}

#[derive(Deserialize)]
struct Scope {
    domains: Option<Vec<String>>,
    types: Option<Vec<String>>,
}

impl Tds {
    pub fn new(json: serde_json::Value) -> Result<Self> {
        serde_json::from_value(json).context("it is a damaged tds.json")
    }

    pub fn blocks(&self, request: &Request, host: &str, page: &str) -> bool {
        let behind = self.cnames.get(host).map_or(host, String::as_str);
        let Some(tracker) = parents(behind).find_map(|name| self.trackers.get(name)) else { return false };
        let page = host_of(page).unwrap_or_default();
        let company = |host| parents(host).find_map(|name| self.domains.get(name));
        if company(behind).is_some() && company(behind) == company(&page) {
            return false;
        }
        let url = request.url.replacen(host, behind, 1);
        let applies = |scope: &Scope| scope.includes(&page, request.kind);
        let rule =
            tracker.rules.iter().find(|rule| rule.options.as_ref().is_none_or(applies) && rule.matches(&url));
        rule.map_or(tracker.default == "block", |rule| {
            rule.action.as_deref() != Some("ignore") && !rule.exceptions.as_ref().is_some_and(applies)
        })
    }
}

impl Rule {
    fn matches(&self, url: &str) -> bool {
        let compile = || RegexBuilder::new(&self.rule).case_insensitive(true).build().ok();
        self.compiled.get_or_init(compile).as_ref().is_some_and(|regex| regex.is_match(url))
    }
}

impl Scope {
    fn includes(&self, page: &str, kind: Kind) -> bool {
        let is_type =
            |name: &String| name == kind.filter_option() || (name == "sub_frame" && kind == Kind::Frame);
        self.domains
            .as_ref()
            .is_none_or(|domains| parents(page).any(|name| domains.iter().any(|d| d == name)))
            && self.types.as_ref().is_none_or(|types| types.iter().any(is_type))
    }
}
