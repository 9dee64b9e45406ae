//! Which cookies can follow a person.

use super::markers::identifier_pieces;
use crate::visit::Cookie;
pub use crate::visit::CookieLine;

/// A cookie that is kept this long can follow a person from visit to visit.
const LASTING_SECONDS: i64 = 7 * 24 * 3600;

/// Whether a cookie of the jar outlasts the visit, which began at `now`.
pub fn lasts(cookie: &Cookie, now: i64) -> bool {
    cookie.expires.is_some_and(|end| end.saturating_sub(now) >= LASTING_SECONDS)
}

impl CookieLine<'_> {
    /// Whether it holds an identifier and outlasts the visit, which began at `now`.
    pub fn is_lasting_identifier(&self, now: i64) -> bool {
        self.lifetime(now).is_some_and(|seconds| seconds >= LASTING_SECONDS)
            && identifier_pieces(self.value, now).next().is_some()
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
