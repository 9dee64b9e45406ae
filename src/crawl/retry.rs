//! Which failures may pass, and how long to wait before the one further try.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822;

use super::cluster::GIVEN_UP;
use crate::visit::{Kind, Response, Status, Visit};

const PAUSE: Duration = Duration::from_millis(500);
/// A site that asks for a longer pause than this is not tried again.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// The answer to the last request for the page itself.
pub fn page_answer(visit: &Visit) -> Option<&Response> {
    visit.requests.iter().rfind(|request| request.kind == Kind::Page)?.response.as_ref()
}

pub fn may_pass(visit: &Visit) -> bool {
    match visit.status {
        Status::Dns | Status::Connection | Status::Offline => true,
        Status::Crash => visit.reason != GIVEN_UP,
        // A page that was too slow, or hung, would do so again.
        Status::Timeout => visit.final_url.is_none(),
        Status::HttpError => {
            page_answer(visit).is_some_and(|answer| matches!(answer.status, 408 | 429 | 500 | 502..=504))
        }
        _ => false,
    }
}

/// How long the site is left alone after this visit.
pub fn pause_after(visit: &Visit) -> Duration {
    if visit.status == Status::Ok {
        return Duration::ZERO;
    }
    let asked = page_answer(visit).and_then(|answer| answer.headers.get("retry-after")).and_then(|text| {
        text.trim().parse().map(Duration::from_secs).ok().or_else(|| {
            Timestamp::now().duration_until(rfc2822::parse(text).ok()?.timestamp()).try_into().ok()
        })
    });
    asked.unwrap_or_default().max(PAUSE)
}
