//! One `Set-Cookie` line, or one write to `document.cookie`.

use super::markers::identifier_pieces;
use crate::visit::Cookie;

/// A cookie that is kept this long can follow a person from visit to visit.
const LASTING_SECONDS: i64 = 7 * 24 * 3600;

/// Whether a cookie of the jar outlasts the visit, which began at `now`.
pub fn lasts(cookie: &Cookie, now: i64) -> bool {
    cookie.expires.is_some_and(|end| end.saturating_sub(now) >= LASTING_SECONDS)
}

pub struct CookieLine<'a> {
    pub name: &'a str,
    pub value: &'a str,
    attributes: &'a str,
}

impl<'a> CookieLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let (pair, attributes) = line.split_once(';').unwrap_or((line, ""));
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        Self { name: name.trim(), value: value.trim(), attributes }
    }

    /// Whether it holds an identifier and outlasts the visit, which began at `now`.
    pub fn is_lasting_identifier(&self, now: i64) -> bool {
        self.lifetime(now).is_some_and(|seconds| seconds >= LASTING_SECONDS)
            && identifier_pieces(self.value, now).next().is_some()
    }

    fn lifetime(&self, now: i64) -> Option<i64> {
        let expires = || {
            let date = self.attribute("expires")?.replace('-', " ");
            let parser = jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true);
            Some(parser.parse_timestamp(date).ok()?.as_second().saturating_sub(now))
        };
        self.attribute("max-age").and_then(|age| age.parse().ok()).or_else(expires)
    }

    fn attribute(&self, wanted: &str) -> Option<&'a str> {
        let mut pairs = self.attributes.split(';').filter_map(|attribute| attribute.split_once('='));
        pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_random_value_that_is_kept_is_a_lasting_identifier() {
        for (line, lasts) in [
            ("u=9f8a7c6e5d4b; Max-Age=31536000", true),
            ("u=9f8a7c6e5d4b; expires=Wed, 31-Mar-2027 20:05:06 GMT; path=/", true),
            ("u=9f8a7c6e5d4b; expires=Thu, 01 Jan 1970 00:00:00 GMT", false),
            ("u=9f8a7c6e5d4b", false),
            ("theme=dark; max-age=31536000", false),
            ("seen=1774987505282; max-age=31536000", false),
        ] {
            assert_eq!(CookieLine::parse(line).is_lasting_identifier(1_774_987_505), lasts, "{line}");
        }
    }
}
