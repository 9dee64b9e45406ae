//! Blocks WebSockets, which the browser does not hold for us as it does other requests. They can only
//! be refused beforehand, and by host.

use crate::filters::Matcher;
use crate::visit::{Kind, Visit};

/// The hosts to which the visit's rules allow no WebSocket at all.
pub fn barred_hosts<'a>(visit: &'a Visit, rules: &Matcher) -> Vec<&'a str> {
    let hosts = visit.job.block.iter().filter_map(|rule| Some(rule.strip_prefix("||")?.split_once('^')?.0));
    hosts
        .filter(|host| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)))
        .filter(|host| rules.blocks(&format!("wss://{host}/"), &visit.first_url, Kind::WebSocket, "GET"))
        .collect()
}

/// The browser reports a refused WebSocket as a failure of the network.
pub fn mark_blocked(visit: &mut Visit, rules: &Matcher) {
    for request in visit.requests.iter_mut().filter(|request| request.kind == Kind::WebSocket) {
        request.blocked =
            request.failure.is_some() && rules.blocks(&request.url, &visit.first_url, request.kind, "GET");
    }
}
