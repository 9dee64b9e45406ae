//! How long a page is taken to wait for one answer.

use std::time::Duration;

use tokio::time::Instant;

use super::network::Started;
use crate::visit::Kind;

/// How long a slow answer is waited for.
const SLOW: Duration = Duration::from_secs(4);
/// How long an answer that no script can be waiting for is waited for.
const BRIEF: Duration = Duration::from_millis(400);
/// A long poll's turn.
const LONG: Duration = Duration::from_secs(31);

/// How to treat a request that a script may be waiting on for as long as it takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// Give up after a few seconds.
    Some,
    /// Wait as a person would.
    Full,
}

pub struct Waiting {
    pub session: String,
    pub frame: String,
    pub loader: String,
    since: Instant,
    span: Duration,
    /// How long to wait for what follows the head; zero unless a script reads it, or listens to the socket.
    rest: Duration,
    /// Whether a socket has had a message from its server.
    has_heard: bool,
    /// When the page sent its first message since the server's last.
    asked: Option<Instant>,
    /// How long a socket's server is given to reply.
    pace: Duration,
}

impl Waiting {
    pub fn new(session: &str, event: &Started, kind: Kind) -> Self {
        Self {
            session: session.to_owned(),
            frame: event.frame_id.clone(),
            loader: event.loader_id.clone(),
            since: Instant::now(),
            span: match kind {
                Kind::Page | Kind::Frame | Kind::Script | Kind::Stylesheet | Kind::Fetch => LONG,
                Kind::Image | Kind::Font | Kind::WebSocket => SLOW,
                Kind::Ping | Kind::Media | Kind::Other => BRIEF,
            },
            // These read their answers without being told to.
            rest: match &*event.r#type {
                "XHR" => LONG,
                "EventSource" => SLOW,
                _ => Duration::ZERO,
            },
            has_heard: false,
            asked: None,
            pace: Duration::ZERO,
        }
    }

    /// The head of the answer has come. If the rest `may_be_unread`, it is waited for only once the
    /// page starts to read it, which also stops a skip.
    pub fn answered(&mut self, may_be_unread: bool) {
        self.pace = self.since.elapsed().min(SLOW);
        self.since = Instant::now();
        self.span = if may_be_unread { self.rest } else { self.rest.max(SLOW) };
    }

    /// A script that needs the whole body may be in a long poll, whose head comes first.
    pub fn read(&mut self, is_whole: bool) {
        self.rest = self.rest.max(if is_whole { LONG } else { SLOW });
        if !self.has_heard {
            self.span = self.span.max(self.rest);
        }
    }

    /// The page has sent a message. A server that never replies is waited for only once.
    pub fn sent(&mut self) {
        if !self.rest.is_zero() && self.asked.is_none() {
            self.asked = Some(Instant::now());
            self.span = self.span.saturating_sub(self.since.elapsed()).max(self.pace);
            self.since = Instant::now();
        }
    }

    /// The server has sent a message. Returns whether it is news: only the first and replies are, or
    /// a ticker would keep the page busy for ever.
    pub fn heard(&mut self) -> bool {
        let asked = self.asked.take();
        self.pace = asked.map_or(self.pace, |asked| (asked.elapsed() * 2).clamp(self.pace, SLOW));
        self.span = Duration::ZERO;
        !std::mem::replace(&mut self.has_heard, true) || asked.is_some()
    }

    pub fn until(&self, patience: Patience) -> Instant {
        self.since + self.span.min(if patience == Patience::Full { LONG } else { SLOW })
    }
}
