//! What the page gets out of the answer to a request. Only its size and who reads it are known.

use super::conduct::Conduct;
use super::exchange::{self, PIXEL_BYTES, body_bytes, last_hop};
use super::scene::Scene;
use crate::visit::{Kind, without_query};

/// A body this short can only say "received"; one this long has something in it for the page.
pub const RECEIPT_BYTES: u64 = 24;
const ANSWER_BYTES: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// It is empty, or nothing reads it.
    Unused,
    Receipt,
    Short,
    Full,
    /// A picture, a font or code.
    Shown,
}

/// For a redirect, that of the hop it ends on. A widget is someone else's script that draws.
pub fn answer(scene: &Scene, at: usize, sender: &Conduct, is_widget: bool) -> Answer {
    let stack = scene.visit.requests[at]
        .initiators
        .iter()
        .filter_map(|script| scene.conducts.get(without_query(script)));
    // Those who call an SDK read answers of their own; those who work for the sender read its.
    let mut readers = stack.take_while(|conduct| !std::ptr::eq(*conduct, sender)).chain([sender]);
    let request = last_hop(&scene.visit.requests[at..]);
    let bytes = body_bytes(request);
    let exposes_headers = request
        .response
        .as_ref()
        .is_some_and(|response| response.headers.contains_key("access-control-expose-headers"));
    let by_size = match bytes {
        None if exchange::has_body(request) => Answer::Receipt,
        None => Answer::Full,
        // The whole answer to a look-up may be in a header that the page is allowed to read.
        Some(0) if request.kind == Kind::Fetch && exposes_headers && !exchange::has_body(request) => {
            Answer::Receipt
        }
        // `NO` or `[]` may be all that a look-up has to say.
        Some(1..=2) if request.kind == Kind::Fetch && (is_widget || !exchange::has_body(request)) => {
            Answer::Receipt
        }
        Some(0..=2) => Answer::Unused,
        Some(..=RECEIPT_BYTES) => Answer::Receipt,
        Some(..=ANSWER_BYTES) => Answer::Short,
        Some(_) => Answer::Full,
    };
    match request.kind {
        Kind::Ping => Answer::Unused,
        Kind::WebSocket if readers.any(Conduct::reads_messages) => Answer::Full,
        Kind::WebSocket => Answer::Unused,
        // In a replay, a picture that the capture lacks may have been a pixel or a photograph.
        Kind::Image if request.uncaptured => Answer::Receipt,
        _ if exchange::is_content(request) => Answer::Shown,
        Kind::Image if bytes.is_some_and(|bytes| bytes <= PIXEL_BYTES) => Answer::Unused,
        // An icon, or a picture that had not arrived when the page was left.
        Kind::Image => Answer::Short,
        // A client library may hand the page a `Response` unread, so a long answer is taken as used.
        Kind::Fetch
            if !readers
                .any(|reader| reader.reads_answers() || (exposes_headers && reader.reads_headers())) =>
        {
            match by_size {
                _ if request.uncaptured => Answer::Unused,
                Answer::Full if exchange::has_body(request) => Answer::Short,
                Answer::Full => Answer::Full,
                _ => Answer::Unused,
            }
        }
        Kind::Script if matches!(by_size, Answer::Short | Answer::Full) => Answer::Shown,
        Kind::Frame if by_size == Answer::Short => Answer::Full,
        _ => by_size,
    }
}
