//! Tells the words of a path, which the next visit will repeat, from its values, which it will not.
//!
//! Spelling decides only how a rule is written here, never whether something is a tracker.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use smallvec::SmallVec;

use super::Alphabet;

/// What a run of letters and digits stands for, from least to most changeable.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Token {
    Word,
    /// `2` or `v2`: too short to identify anyone, yet it changes with a release or an account.
    Number,
    /// An account, a hash, a time or a random string.
    Value,
}

/// Endings that stay, though what precedes them is a value.
const MAX_EXTENSION: usize = 5;
const SHORTEST_HASH: usize = 7;
/// Deeper paths are cut off with a wildcard.
const MAX_SEGMENTS: usize = 12;

/// The path with `*` for everything that could identify someone. It is safe to publish.
pub fn masked(path: &str) -> String {
    with_wildcards(path, Token::Value)
}

/// The path with `*` for short numbers too, so that it outlives a release.
pub fn general(path: &str) -> String {
    with_wildcards(path, Token::Number)
}

/// The path before any `;name=value` part, which is a query in all but name.
pub fn before_values(path: &str) -> &str {
    &path[..memchr::memchr3(b';', b'=', b'&', path.as_bytes()).unwrap_or(path.len())]
}

/// Whether any part of `text` is an account, a hash or the like.
pub fn holds_value(text: &str) -> bool {
    tokens(text).any(|range| classify(&text[range]) == Token::Value)
}

/// Whether a segment has an e-mail address in it. `sdk@1.2.min.js` and `logo@2x.png` have none.
pub fn holds_email(segment: &str) -> bool {
    static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)[a-z0-9_](@|%40)(?<release>v?[0-9]+(\.[0-9]|x\.))?[a-z0-9.-]*[a-z]{2}")
            .expect("a valid expression")
    });
    memchr::memchr2(b'@', b'%', segment.as_bytes()).is_some()
        && EMAIL.captures_iter(segment).any(|found| found.name("release").is_none() && found[0].contains('.'))
}

/// Whether a path with wildcards still names something. `/*/*.gif` does not.
pub fn has_word(path: &str) -> bool {
    let (stem, _) = split_extension(path);
    stem.split("v*").any(|part| part.bytes().any(|byte| byte.is_ascii_alphanumeric()))
}

/// `("app.min", ".js")`; the second part is empty if there is no extension.
pub fn split_extension(name: &str) -> (&str, &str) {
    let letters = name.bytes().rev().take_while(u8::is_ascii_lowercase).take(MAX_EXTENSION).count();
    let stem = name[..name.len() - letters].strip_suffix('.').filter(|_| letters > 0);
    name.split_at(stem.unwrap_or(name).len())
}

/// What the slashes of a path part. On such short texts this is faster than splitting at a `char`.
pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/'])
}

fn with_wildcards(path: &str, least: Token) -> String {
    let (mut names, mut kept) = (segments(before_values(path)), String::with_capacity(path.len() + 1));
    for name in names.by_ref().take(MAX_SEGMENTS) {
        kept.extend([&segment(name, least), "/"]);
    }
    match names.next() {
        Some(_) => kept.push('*'),
        None => drop(kept.pop()),
    }
    kept
}

/// One `*` stands for everything from a segment's first value to its last.
fn segment(name: &str, least: Token) -> Cow<'_, str> {
    // Most segments are too short and too plain to be anything but a word.
    if name.len() < SHORTEST_HASH && name.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return name.into();
    }
    if holds_email(name) {
        return "*".into();
    }
    let (stem, extension) = split_extension(name);
    let mut parts: SmallVec<_, 8> =
        tokens(stem).map(|range| (classify(&stem[range.clone()]), range)).collect();
    // Short numbers in a row are a version, an IP address or a position.
    if parts.iter().filter(|(token, _)| *token == Token::Number).count() > 1 {
        parts.iter_mut().filter(|part| part.0 == Token::Number).for_each(|part| part.0 = Token::Value);
    }
    if !parts.iter().any(|(token, _)| *token >= least) {
        return name.into();
    }
    // Base64 has dashes of its own, so next to a value only a plain word counts as one.
    let changes = |(token, range): &&(Token, Range<usize>)| {
        let text = &stem[range.clone()];
        *token >= least || (stem.len() >= 20 && !text.bytes().all(|byte| byte.is_ascii_lowercase()))
    };
    let start = parts.iter().find(changes).map_or(0, |part| part.1.start);
    let end = parts.iter().rfind(changes).map_or(stem.len(), |part| part.1.end);
    let version = parts.iter().any(|part| part.1.start == start && is_version(&stem[part.1.clone()]));
    [&stem[..start + usize::from(version)], "*", &stem[end..], extension].concat().into()
}

fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    const { &Alphabet::alphanumeric_and(b"%") }.ranges(text, 1)
}

fn is_version(token: &str) -> bool {
    token.strip_prefix('v').is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|b| b.is_ascii_digit()))
}

fn classify(token: &str) -> Token {
    let bytes = token.as_bytes();
    let count = |test: fn(&u8) -> bool| bytes.iter().filter(|byte| test(byte)).count();
    let (length, digits, capitals) = (bytes.len(), count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    if digits == length || is_version(token) {
        return if digits <= 2 { Token::Number } else { Token::Value };
    }
    let letters = token.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits_inside = letters.bytes().any(|byte| byte.is_ascii_digit());
    let vowels =
        || count(|byte| matches!(byte.to_ascii_lowercase(), b'a' | b'e' | b'i' | b'o' | b'u' | b'y'));
    let random = bytes.contains(&b'%')
        || digits >= 3
        || length > 32
        || (length >= 5 && digits_inside)
        || (length >= 6 && capitals * 3 > length)
        || (length >= SHORTEST_HASH && count(u8::is_ascii_hexdigit) == length)
        || (length >= 10 && vowels() * 5 < length);
    if random { Token::Value } else { Token::Word }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accounts_versions_hashes_and_random_segments_become_wildcards() {
        for (path, expected) in [
            ("/g/collect", "/g/collect"),
            ("/c/hotjar-1234567.js", "/c/hotjar-*.js"),
            ("/npm/sdk@1.22.3/dist/sdk.min.js", "/npm/sdk@*/dist/sdk.min.js"),
            ("/sdk/v3/t-2.0.1.min.js", "/sdk/v*/t-*.min.js"),
            ("/modules.a3f9c2e17b.js", "/modules.*.js"),
            ("/e/0b1e4c1a-abcd-4ef0-9d2c-5a7e3f10beef/hit", "/e/*/hit"),
            ("/p/k3j9x0qa/px.gif", "/p/*/px.gif"),
            ("/tag/GTM-WXKQPD", "/tag/GTM-*"),
            ("/array/key_Zx-Qw8rT2yUi0pAsDfGh-Jk/config.js", "/array/key_*/config.js"),
            ("/activityi;src=1;ord=2", "/activityi"),
            ("/html5/i18n/viewthroughconversion/1x1.gif", "/html5/i18n/viewthroughconversion/1x1.gif"),
        ] {
            assert_eq!(general(path), expected);
        }
    }

    #[test]
    fn masking_hides_addresses_and_positions_but_not_an_api_version() {
        assert_eq!(masked("/v1/2/ip/10.0.2.1/at/40.7,-74.0/a%40b.test"), "/v1/2/ip/*/at/*/*");
        assert_eq!(masked("/u/jane.doe@example.com/Jo@163.com/c"), "/u/*/*/c");
        assert_eq!(masked("/@scope/sdk@latest/logo@2x.png"), "/@scope/sdk@latest/logo@2x.png");
    }

    #[test]
    fn path_of_nothing_but_values_has_no_word() {
        assert!(!has_word("/*/v*/*.gif") && !has_word("/") && has_word("/*/p.gif"));
    }
}
