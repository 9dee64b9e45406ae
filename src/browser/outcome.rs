//! Says what went wrong with a page, so that "no trackers" never stands for "could not look".

use std::io::ErrorKind;
use std::sync::LazyLock;

use regex::Regex;

use super::tab::STUCK;
use super::watch::Watch;
use crate::net::Refusal;
use crate::visit::{Look, Request, Response, Status, host_of};

/// What challenge and block pages say.
static WALL: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = "just a moment|checking (your browser|if the site connection)|attention required|\
        (verify|confirm|prove)\\w* (that )?you('re| are) (a )?(human|not a (ro)?bot)|are you (a )?(human|robot)|\
        unusual traffic|you have been blocked|pardon our interruption|\
        ^access denied( access denied| you|$)|access to this page has been denied|request (was )?(blocked|rejected|unsuccessful)|press (&|and) hold|bot (detected|protection)|\
        (complete|solve) the (captcha|security check)|automated (access|requests|queries)";
    Regex::new(&format!("(?i){phrases}")).expect("a valid pattern")
});
/// A page with more text than this many bytes only talks about robots.
const LONGEST_WALL: usize = 800;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub status: Status,
    pub reason: String,
}

impl Failure {
    pub fn new(status: Status, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into() }
    }

    pub fn stuck() -> Self {
        Self::new(Status::Timeout, format!("a script kept the page busy for more than {} s", STUCK.as_secs()))
    }
}

/// Explains the browser's `error` for the document request `loader`, which began at `url`.
pub fn of_navigation(watch: &Watch, loader: &str, url: &str, error: &str) -> Failure {
    let state = watch.state();
    let request = state.requests.get(loader).map(|(request, _)| request);
    if let Some(failure) = request.and_then(|request| of_answer(request.response.as_ref()?, "")) {
        return failure;
    }
    let host = host_of(request.map_or(url, |request| &request.url)).unwrap_or_default();
    match watch.route.refusal(&host, error) {
        Some(Refusal::NoAddress) => Failure::new(Status::Dns, format!("{host} has no address")),
        Some(Refusal::Private) => {
            Failure::new(Status::PrivateAddress, format!("it leads to {host}, which is private"))
        }
        Some(Refusal::Unreachable(why)) => {
            let status = if why == ErrorKind::TimedOut { Status::Timeout } else { Status::Connection };
            Failure::new(status, format!("cannot connect to {host}: {why}"))
        }
        None => of_error(error),
    }
}

/// A page whose requests were cut off on our side shows too little to be believed.
pub fn of_network(requests: &[Request]) -> Result<(), Failure> {
    let mut failures = requests.iter().filter_map(|request| request.failure.as_deref()).map(of_error);
    failures.find(|failure| failure.status == Status::Offline).map_or(Ok(()), Err)
}

fn of_error(error: &str) -> Failure {
    let (status, meaning) = Status::of_net_error(error);
    Failure::new(status, format!("{meaning} ({})", error.trim_start_matches("net::")))
}

/// Judges the document on show by its answer, and by its title and look once they are known.
pub fn of_document(watch: &Watch, seen: Option<(&str, &Look)>) -> Result<(), Failure> {
    let state = watch.state();
    let loader = state.top.loader.clone();
    let Some((request, media_type)) = state.requests.get(&loader) else {
        return Err(Failure::new(Status::NotAPage, "it led away from the web"));
    };
    let Some(response) = &request.response else {
        let (url, error) = (request.url.clone(), request.failure.clone().unwrap_or_default());
        drop(state);
        return Err(of_navigation(watch, &loader, &url, &error));
    };
    // A proxy that has refused the tunnel for HTTPS answers for HTTP itself.
    if response.status >= 500 && state.requests.first_failure().is_some_and(|error| error.contains("TUNNEL"))
    {
        return Err(Failure::new(Status::Connection, "the proxy cannot reach it"));
    }
    let words = seen.map(|(title, look)| format!("{title} {}", look.text.join(" "))).unwrap_or_default();
    // An ordinary page that happens to use a wall's words has somewhere to go.
    let is_bare = seen.is_some_and(|(_, look)| words.len() <= LONGEST_WALL && look.controls.len() <= 4);
    match of_answer(response, if is_bare || response.status >= 400 { &words } else { "" }) {
        Some(failure) => Err(failure),
        None if media_type.contains("html") => Ok(()),
        None => Err(Failure::new(Status::NotAPage, format!("it is {media_type}, not HTML"))),
    }
}

fn of_answer(Response { status, headers, .. }: &Response, words: &str) -> Option<Failure> {
    let is_challenge = ["cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated"]
        .iter()
        .any(|name| headers.contains_key(name))
        || (*status == 403 && headers.contains_key("x-datadome"));
    let may_be_wall = matches!(status, 200..=299 | 403 | 405 | 429 | 503);
    if is_challenge || (may_be_wall && WALL.is_match(words)) {
        return Some(Failure::new(
            Status::BotWall,
            format!("a challenge or refusal for robots (HTTP {status})"),
        ));
    }
    match status {
        407 => {
            Some(Failure::new(Status::Offline, "the proxy wants a user name and password that it accepts"))
        }
        400.. => Some(Failure::new(Status::HttpError, format!("HTTP {status}"))),
        _ => None,
    }
}
