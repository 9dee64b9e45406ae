//! Finds the typed markers in what left the page.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::FindingKind;
use super::load::{Contact, Examined};
use crate::detect::{Category, Verdict, hashes, payload};
use crate::visit::{Probe, without_query};

const READING_KEYS: [&str; 5] = [
    "KeyboardEvent.key",
    "KeyboardEvent.code",
    "KeyboardEvent.keyCode",
    "KeyboardEvent.charCode",
    "InputEvent.data",
];
/// A shorter start of the marker could be there by chance.
const SHORTEST_START: usize = 5;

/// What `payload` cannot undo, in lower case: one or two hashes, and Base64 too short to be recognised.
static DISGUISES: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    for (marker, what) in
        [(Probe::EMAIL, "a hash of the e-mail address"), (Probe::TEXT, "a hash of the text")]
    {
        let once: Vec<_> =
            [marker.to_owned(), marker.to_uppercase()].iter().flat_map(|text| hashes(text)).collect();
        let twice = once.iter().flat_map(|hash| hashes(hash));
        let packed = once.iter().flat_map(|hex| {
            let bytes =
                (0..hex.len()).step_by(2).filter_map(|at| u8::from_str_radix(&hex[at..at + 2], 16).ok());
            let standard = BASE64_STANDARD_NO_PAD.encode(bytes.collect::<Vec<_>>()).to_lowercase();
            [standard.replace('+', "-").replace('/', "_"), standard]
        });
        forms.extend(twice.chain(packed).chain(once.clone()).map(|form| (form, what)));
    }
    forms.push((BASE64_STANDARD_NO_PAD.encode(Probe::TEXT).to_lowercase(), "the text"));
    forms
});

/// Fills in [`Contact::typed`]. A leak is tracking, whatever else the request was judged to be.
pub fn mark(load: &mut Examined) {
    for (at, kind, what) in found(load) {
        let contact = &mut load.contacts[at];
        contact.typed.push((kind, what));
        if contact.leaks() && (!contact.tracks() || contact.proof.evidence.is_empty()) {
            let reason = format!("{} is sent what is typed into forms", contact.host);
            let (category, evidence) = (Category::FormCapture, contact.proof.evidence.clone());
            contact.verdict = Verdict { tracker: true, score: 1.0, category, reason, evidence }.into();
        }
    }
}

/// Each request that carries something typed, what that amounts to, and what left.
fn found(load: &Examined) -> Vec<(usize, FindingKind, &'static str)> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for (at, contact) in load.contacts.iter().enumerate().filter(|_| load.visit.fields_typed > 0) {
        let text = payload(contact.request).to_lowercase();
        streams.entry((contact.domain(), contact.sender)).or_default().push((at, text));
    }
    let mut found = Vec::new();
    for ((_, sender), stream) in streams {
        let reads_keys = load.visit.calls.iter().any(|calls| {
            calls.stack.iter().any(|script| Some(without_query(script)) == sender)
                && READING_KEYS.iter().any(|api| calls.apis.contains_key(*api))
        });
        let texts: Vec<_> = stream.iter().map(|(_, text)| text.as_str()).collect();
        for (index, kind, what) in leaks(&texts, reads_keys) {
            let (at, text) = &stream[index];
            let contact = &load.contacts[*at];
            // A search or an address finder needs the text as it stands, and no e-mail address.
            let is_look_up = text.contains(&Probe::TEXT[..SHORTEST_START])
                && !DISGUISES.iter().any(|(form, _)| text.contains(form))
                && !texts.iter().any(|text| text.contains(Probe::EMAIL))
                && serves(load, contact);
            let kind = match (contact.is_third(), is_look_up) {
                (false, _) => FindingKind::TypingToSite,
                (true, true) => FindingKind::TypingToService,
                (true, false) => kind,
            };
            found.push((*at, kind, what));
        }
    }
    found
}

/// Whether the request is no report, and its answer is for the visitor to see.
fn serves(load: &Examined, contact: &Contact) -> bool {
    // Searches that a later key has overtaken are cancelled, and so have no answer.
    let is_answered = |other: &Contact| {
        other.proof.needed && without_query(&other.request.url) == without_query(&contact.request.url)
    };
    load.contacts.iter().any(is_answered) && !contact.tracks() && load.is_by_widget(contact)
}

/// Each leak in what one script sent to one domain: the text that shows it, and what left.
fn leaks(texts: &[&str], reads_keys: bool) -> Vec<(usize, FindingKind, &'static str)> {
    if let Some(at) = unfinished(texts).or_else(|| key_by_key(texts).filter(|_| reads_keys)) {
        return vec![(at, FindingKind::KeyLogging, "each key as it was pressed")];
    }
    let mut leaks = Vec::new();
    for (at, text) in texts.iter().enumerate() {
        let is_logged = reads_keys && text.contains(Probe::TEXT);
        let kind = if is_logged { FindingKind::KeyLogging } else { FindingKind::FormLeak };
        let plain = [(Probe::EMAIL, "the e-mail address"), (Probe::TEXT, "the text")];
        let plain = plain.into_iter().find(|(marker, _)| text.contains(marker)).map(|(_, what)| what);
        let disguised = DISGUISES.iter().filter(|(form, _)| text.contains(form)).map(|(_, what)| *what);
        leaks.extend(plain.into_iter().chain(disguised).map(|what| (at, kind, what)));
    }
    leaks
}

/// The text that holds the marker as it was before its last letters were typed. A field may be too
/// short for it, so it takes two such states.
fn unfinished(texts: &[&str]) -> Option<usize> {
    let holds = |length: usize| {
        let (start, rest) = Probe::TEXT.split_at(length);
        texts.iter().position(|text| {
            text.match_indices(start).any(|(at, _)| !text[at + length..].starts_with(&rest[..1]))
        })
    };
    (SHORTEST_START..Probe::TEXT.len()).filter_map(holds).nth(1)
}

/// The text in which the marker's keys, each standing alone as a letter, a name or a number, are complete.
fn key_by_key(texts: &[&str]) -> Option<usize> {
    let mut keys = Probe::TEXT.bytes().peekable();
    texts.iter().position(|text| {
        for word in text.split(|c: char| !c.is_ascii_alphanumeric()) {
            keys.next_if(|&key| {
                word.trim_prefix("key").as_bytes() == [key]
                    || word.parse().is_ok_and(|code: u8| code.to_ascii_lowercase() == key)
            });
        }
        keys.peek().is_none()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_recognised_as_letters_names_and_codes() {
        let spellings: [fn(u8) -> String; 3] = [
            |key| format!("/k?k={}&t=12", key as char),
            |key| format!("{{\"code\":\"key{}\"}}", key as char),
            |key| format!("[{}]", key.to_ascii_uppercase()),
        ];
        for spell in spellings {
            let sent: Vec<_> = Probe::TEXT.bytes().map(spell).collect();
            let sent: Vec<_> = sent.iter().map(String::as_str).collect();
            assert_eq!(key_by_key(&sent), Some(7));
            assert_eq!(key_by_key(&sent[1..]), None);
        }
    }

    #[test]
    fn finished_or_clipped_text_is_no_key_log() {
        assert_eq!(unfinished(&["v=zqvjkwxm", "v=zqvjk&", "v=zqvjkwxm@mail.invalid"]), None);
        assert_eq!(unfinished(&["v=zqvjk", "v=zqvjkw", "v=zqvjkwx"]), Some(1));
    }
}
