//! Decides requests as a blocker would.

use adblock::lists::{FilterSet, ParseOptions, RuleTypes};
use adblock::{Engine, request::Request};

use crate::visit::Kind;

/// Adblock Plus network rules, compiled.
pub struct Matcher(Engine);

impl Matcher {
    pub fn new(rules: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let options = ParseOptions { rule_types: RuleTypes::NetworkOnly, ..ParseOptions::default() };
        let text: String = rules.into_iter().map(|rule| format!("{}\n", rule.as_ref())).collect();
        let mut set = FilterSet::new(false);
        set.add_filter_list(text, options);
        Self(Engine::new_with_filter_set(set))
    }

    /// Whether a request for `url`, made on the page at `page`, is blocked.
    pub fn blocks(&self, url: &str, page: &str, kind: Kind, method: &str) -> bool {
        Request::new(url, page, kind.filter_option(), method)
            .is_ok_and(|request| self.0.check_network_request(&request).should_block())
    }
}
