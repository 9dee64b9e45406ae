//! Decides requests as a blocker would.

use adblock::blocker::BlockerResult;
use adblock::lists::{FilterSet, ParseOptions, RuleTypes};
use adblock::{Engine, request::Request};

use crate::visit::Kind;

/// Adblock Plus network rules, compiled.
pub struct Matcher(Engine);

impl Matcher {
    pub fn new(rules: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Engine::new_with_filter_set(filter_set(rules, false)))
    }

    /// A matcher that keeps its rules apart, so that [`Matcher::rule_for`] can tell them.
    pub fn naming_rules(rules: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Engine::new_with_filter_set_no_optimize(filter_set(rules, true)))
    }

    /// Whether a request for `url`, made on the page at `page`, is blocked.
    pub fn blocks(&self, url: &str, page: &str, kind: Kind, method: &str) -> bool {
        self.block(url, page, kind, method).is_some()
    }

    /// The place of a rule that blocks the request, among those given to [`Matcher::naming_rules`].
    pub fn rule_for(&self, url: &str, page: &str, kind: Kind, method: &str) -> Option<usize> {
        Some(self.block(url, page, kind, method)?.filter?.source_location?.line_number as usize)
    }

    fn block(&self, url: &str, page: &str, kind: Kind, method: &str) -> Option<BlockerResult> {
        let request = Request::new(url, page, kind.filter_option(), method).ok()?;
        Some(self.0.check_network_request(&request)).filter(BlockerResult::should_block)
    }
}

fn filter_set(rules: impl IntoIterator<Item = impl AsRef<str>>, keep_sources: bool) -> FilterSet {
    let options = ParseOptions { rule_types: RuleTypes::NetworkOnly, ..ParseOptions::default() };
    let text: String = rules.into_iter().map(|rule| rule.as_ref().replace('\n', " ") + "\n").collect();
    let mut set = FilterSet::new(keep_sources);
    set.add_filter_list(text, options);
    set
}
