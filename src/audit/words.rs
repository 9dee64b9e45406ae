//! The plain words within a login's cookies. Any of them may be a person's name.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use regex::{Captures, Regex};
use url::form_urlencoded::byte_serialize;

use crate::parties::company_of;
use crate::visit::{Visit, domain_of_host, host_of};

const SHORTEST: usize = 3;
/// A shorter word is hidden only where it stands alone, since it is a part of many others.
const SHORTEST_WITHIN: usize = 5;
const LITERALS: [&str; 6] = ["true", "false", "null", "undefined", "http", "https"];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid expression")
}

/// What names no person: a key, and the host in an address.
static FRAMING: LazyLock<Regex> =
    LazyLock::new(|| regex(r#""[^"\n]*"\s*:|(?m:^|[&;|,?])[\w.-]+=\b|@[\w-]+\.[\w.-]+|\w+://[\w.-]+"#));
/// A whole text, whose own words may be too short, as in `Jo Li`.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#""([^"\n]*)""#));
/// JSON's, once peeling has taken its backslash.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| regex("u([0-9a-fA-F]{4})"));

#[derive(Default)]
pub struct Words {
    /// With ASCII letters in lower case, and longest first.
    words: Vec<String>,
    /// Names that are a company's, though a cookie has their word: it may say whom one logged in with.
    kept: BTreeSet<String>,
}

impl Words {
    /// `peeled` is the readable text of each cookie.
    pub fn new<'a>(peeled: &[String], site: &str, visits: impl Iterator<Item = &'a Visit>) -> Self {
        let unescaped = peeled.iter().map(|text| {
            let letter = |found: &Captures| {
                String::from_iter(u32::from_str_radix(&found[1], 16).ok().and_then(char::from_u32))
            };
            ESCAPE.replace_all(text, letter).into_owned()
        });
        let mut words = BTreeSet::new();
        for text in peeled.iter().cloned().chain(unescaped) {
            let text = FRAMING.replace_all(&text, " ");
            let texts = QUOTED.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
            let all = texts.chain(text.split(|c: char| !c.is_alphanumeric()));
            for word in all.filter(|word| word.len() >= SHORTEST && !LITERALS.contains(word)) {
                words.extend(spellings(word).map(|spelt| spelt.to_ascii_lowercase()));
            }
        }
        if words.is_empty() {
            return Self::default();
        }
        let mut kept = BTreeSet::from([site.to_owned()]);
        for visit in visits {
            let links = visit.look.iter().flat_map(|look| look.links.iter().cloned());
            let hosts = visit.requests.iter().filter_map(|request| host_of(&request.url)).chain(links);
            kept.extend(hosts.chain(visit.aliases.values().flatten().cloned()).map(|host| company(&host)));
        }
        kept.retain(|name| words.iter().any(|word| name.contains(word)));
        let mut words = Vec::from_iter(words);
        words.sort_by_key(|word| Reverse(word.len()));
        Self { words, kept }
    }

    pub fn hide(&self, mut text: String) -> String {
        let mut open = text.to_ascii_lowercase();
        for name in &self.kept {
            open = open.replace(name, &"\0".repeat(name.len()));
        }
        for word in &self.words {
            let places: Vec<_> = open.rmatch_indices(word).map(|(at, _)| at..at + word.len()).collect();
            for place in places {
                let (before, after) = (&open[..place.start], &open[place.end..]);
                let joins =
                    |c: char| c.is_alphanumeric() && (c.is_alphabetic() || word.parse::<u32>().is_ok());
                let follows_escape = before.bytes().rev().nth(2) == Some(b'%');
                let is_alone = (!before.ends_with(joins) || follows_escape) && !after.starts_with(joins);
                if is_alone || word.len() >= SHORTEST_WITHIN {
                    text.replace_range(place.clone(), "*");
                    open.replace_range(place, "*");
                }
            }
        }
        text
    }
}

fn spellings(word: &str) -> impl Iterator<Item = String> {
    let cases = [word.to_owned(), word.to_lowercase(), word.to_uppercase()];
    let encoded = |word: String| {
        let form: String = byte_serialize(word.as_bytes()).collect();
        [form.replace('+', "%20"), form, word]
    };
    cases.into_iter().flat_map(encoded).chain([BASE64_STANDARD_NO_PAD.encode(word)])
}

/// The end of a host that no user chooses. In `joanna.github.io` that is less than the registrable domain.
fn company(host: &str) -> String {
    let domain = domain_of_host(host);
    match domain.rmatch_indices('.').nth(1) {
        Some((at, _)) if company_of(domain).is_none() => domain[at + 1..].to_owned(),
        _ => domain.to_owned(),
    }
}
