//! The JSON rules that Chrome and Safari enforce themselves.

use serde_json::{Value, json};

use crate::blocklist::{List, Scope};

/// A rule without resource types applies to everything but the page itself.
pub fn declarative_net_request(list: &List) -> Vec<Value> {
    let rules = list.rules.iter().zip(1..).map(|(rule, id)| {
        let mut condition =
            json!({ "urlFilter": rule.pattern.to_string(), "isUrlFilterCaseSensitive": false });
        if rule.scope <= Scope::Reports {
            condition["resourceTypes"] = rule.scope.kinds().iter().map(|kind| kind.filter_option()).collect();
        }
        if rule.scope != Scope::Cloaked {
            condition["domainType"] = json!("thirdParty");
        }
        if !rule.except_on.is_empty() {
            condition["excludedInitiatorDomains"] = json!(rule.except_on);
        }
        json!({ "id": id, "priority": 1, "action": { "type": "block" }, "condition": condition })
    });
    rules.collect()
}

/// The page itself is never a third-party load. Safari has one type for pages and frames, so a
/// cloaked host keeps both.
pub fn content_blocker(list: &List) -> Vec<Value> {
    if list.rules.is_empty() {
        // WebKit refuses a blocker without rules.
        return vec![
            json!({ "trigger": { "url-filter": ".*" }, "action": { "type": "ignore-previous-rules" } }),
        ];
    }
    let rules = list.rules.iter().map(|rule| {
        let mut trigger = json!({ "url-filter": rule.pattern.regex() });
        match rule.scope {
            Scope::Images => trigger["resource-type"] = json!(["image"]),
            Scope::Reports => trigger["resource-type"] = json!(["image", "raw"]),
            Scope::Cloaked => trigger["resource-type"] = json!(["script", "image", "raw"]),
            Scope::ThirdParty => {}
        }
        if rule.scope != Scope::Cloaked {
            trigger["load-type"] = json!(["third-party"]);
        }
        if !rule.except_on.is_empty() {
            trigger["unless-domain"] = rule.except_on.iter().map(|site| format!("*{site}")).collect();
        }
        json!({ "trigger": trigger, "action": { "type": "block" } })
    });
    rules.collect()
}
