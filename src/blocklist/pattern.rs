//! The addresses that one rule covers.
//!
//! Hosts and paths come from pages, and a rule is code. A pattern can be made only of characters
//! that mean nothing in any list syntax, so a page can write no option, anchor or wildcard.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{shape, shown, shown_hosts};
use crate::visit::{is_within, without_query};

/// Longer paths are data, and some blockers refuse long rules.
const MAX_PATH: usize = 200;
/// What may close a path: the start of its values, or the end of the address.
const ENDINGS: [char; 5] = ['?', ';', '=', '&', '|'];

/// `||host^`, `||host/folder/`, `||host/file^` or `||host/file?`. Each covers the host's subdomains too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pattern {
    host: String,
    /// Lower case, in Adblock Plus syntax; empty for the whole host.
    path: String,
}

impl Pattern {
    pub fn whole(host: &str) -> Option<Self> {
        Self::prefix(host, "")
    }

    /// Everything whose path starts with `path`, in which `*` is a wildcard.
    pub fn prefix(host: &str, path: &str) -> Option<Self> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let writable = host.contains('.')
            && shown_hosts(host) == host
            && host.split('.').all(is_label)
            && is_plain(&path.replace('*', ""));
        // An engine reads a port as part of the host, unless a separator stands for its colon.
        let path = match path.strip_prefix(':') {
            Some(after_colon) => format!("^*{}", after_colon.trim_start_matches(|c| c != '/')),
            None => path.to_owned(),
        };
        (writable && path.len() <= MAX_PATH).then(|| Self {
            host: host.to_ascii_lowercase(),
            path: path.trim_end_matches('*').to_ascii_lowercase(),
        })
    }

    /// `path` with any query, and whatever lies below it.
    pub fn file(host: &str, path: &str) -> Option<Self> {
        let mut pattern = Self::prefix(host, path)?;
        if !path.ends_with('*') {
            pattern.path.push('^');
        }
        Some(pattern)
    }

    /// `path` and nothing below it. `ending` is what [`ending`] gave.
    pub fn closed(host: &str, path: &str, ending: char) -> Option<Self> {
        if ending == '|' && path.ends_with('*') {
            return Self::prefix(host, path);
        }
        let mut pattern = Self::prefix(host, &format!("{path}/")).filter(|_| ENDINGS.contains(&ending))?;
        pattern.path.pop();
        pattern.path.push(ending);
        Some(pattern)
    }

    /// `path`, only when its query starts with these parameters.
    pub fn with_parameters(host: &str, path: &str, names: &[String]) -> Option<Self> {
        let mut pattern = Self::closed(host, path, '?').filter(|_| is_plain(&names.concat()))?;
        pattern.path += &format!("{}=", names.join("=*&").to_ascii_lowercase());
        Some(pattern)
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn is_whole(&self) -> bool {
        self.path.is_empty()
    }

    /// What every matching path starts with.
    pub fn fixed_start(&self) -> &str {
        self.path.split(|c| c == '*' || c == '^' || ENDINGS.contains(&c)).next().unwrap_or_default()
    }

    /// Whether a request to this host and lower-case path could match, whatever its query.
    pub fn matches(&self, host: &str, path: &str) -> bool {
        is_within(host, &self.host)
            && match self.path.split_once(ENDINGS) {
                Some((before, _)) => glob(&format!("{before}|"), &format!("{}|", shape::before_values(path))),
                None => glob(&self.path, path),
            }
    }

    /// Whether this matches all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let open_end = if other.path.ends_with(['^', '|']) { "" } else { "*" };
        is_within(&other.host, &self.host) && glob(&self.path, &format!("{}{open_end}", other.path))
    }

    /// Whether this reaches into `other`: one covers the other on some host.
    pub fn meets(&self, other: &Self) -> bool {
        let host = if self.host.len() > other.host.len() { &self.host } else { &other.host };
        let on_host = |pattern: &Self| Self { host: host.clone(), path: pattern.path.clone() };
        self.covers(&on_host(other)) && is_within(host, &other.host)
            || other.covers(&on_host(self)) && is_within(host, &self.host)
    }

    /// The same addresses, in the small subset of regular expressions that Safari reads.
    pub fn regex(&self) -> String {
        const SEPARATOR: &str = "[^a-z0-9_.%-]";
        let escape = |text: &str| -> String {
            let pieces = text.chars().map(|c| match c {
                '*' => ".*".to_owned(),
                '|' => "$".to_owned(),
                '^' => SEPARATOR.to_owned(),
                '.' | '+' | '?' | '(' | ')' => format!("\\{c}"),
                _ => c.to_string(),
            });
            pieces.collect()
        };
        let path = match self.path.strip_suffix('^') {
            _ if self.is_whole() => "[:/]".to_owned(),
            Some(file) => format!("{}({SEPARATOR}.*)?$", escape(file)),
            None => escape(&self.path),
        };
        format!("^[a-z]+://([^/?#]*\\.)?{}{path}", escape(&self.host))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "||{}{}", self.host, if self.is_whole() { "^" } else { &self.path })
    }
}

/// The character that follows the path of `url`, or `|` for none.
pub fn ending(url: &str) -> char {
    let address = without_query(url);
    let path = shown::path_of(address);
    let values = &url[address.len() - path.len() + shape::before_values(path).len()..];
    values.chars().next().filter(|c| ENDINGS.contains(c)).unwrap_or('|')
}

/// Whether no list syntax gives any character of `path` a meaning.
pub fn is_plain(path: &str) -> bool {
    path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-~@%+,:!()".contains(&byte))
}

/// Whether `text` starts with `pattern`. A `*` in the text stands for an unknown word.
fn glob(pattern: &str, text: &str) -> bool {
    let fits = |piece: &str, rest: &[u8]| {
        piece.bytes().enumerate().all(|(at, wanted)| match (wanted, rest.get(at)) {
            (b'^', Some(byte)) => !byte.is_ascii_alphanumeric() && !b"_.%-*".contains(byte),
            (b'^', None) => true,
            (_, byte) => byte == Some(&wanted),
        })
    };
    let mut rest = text.as_bytes();
    pattern.split('*').enumerate().all(|(index, piece)| {
        let last_start = if index == 0 { 0 } else { rest.len() };
        let found = (0..=last_start).find(|&at| fits(piece, &rest[at..]));
        found.inspect(|at| rest = rest.get(at + piece.len()..).unwrap_or_default()).is_some()
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::filters::Matcher;
    use crate::visit::Kind;

    fn blocks(pattern: &Pattern, url: &str) -> bool {
        Matcher::new([pattern.to_string()]).blocks(url, "https://site.test/", Kind::Image, "GET")
    }

    fn any_pattern() -> impl Strategy<Value = Pattern> {
        ("(x\\.)?t\\.test", "(/(aa|bb|aa\\.js|\\*|aa-\\*|\\*\\.js)){1,3}", 0..4).prop_map(
            |(host, path, form)| {
                match form {
                    0 => Pattern::whole(&host),
                    1 => Pattern::prefix(&host, &format!("{path}/")),
                    2 => Pattern::closed(&host, &path, '|'),
                    _ => Pattern::file(&host, &path),
                }
                .unwrap()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn pattern_engine_and_safari_expression_agree(
            pattern in any_pattern(),
            other in any_pattern(),
            host in "(x\\.|x)?t\\.test",
            path in "(/(aa|bb|aa\\.js|aa-12|12\\.js)){1,4}",
        ) {
            let url = format!("https://{host}{path}");
            let matches = pattern.matches(&host, &path);
            prop_assert_eq!(matches, blocks(&pattern, &url));
            prop_assert_eq!(matches, regex::Regex::new(&pattern.regex()).unwrap().is_match(&url));
            prop_assert!(!(matches && other.covers(&pattern)) || other.matches(&host, &path));
        }
    }

    #[test]
    fn closed_path_matches_its_own_address_and_nothing_below() {
        for url in ["https://t.test/npm", "https://t.test/npm?u=1", "https://t.test/npm;u=1?p=2"] {
            let pattern = Pattern::closed("t.test", "/npm", ending(url)).unwrap();
            let safari = regex::Regex::new(&pattern.regex()).unwrap();
            assert!(blocks(&pattern, url) && safari.is_match(url), "{pattern}");
            for other in ["https://t.test/npm/a.png?u=1", "https://t.test/npm@2", "https://t.test/a/npm"] {
                assert!(!blocks(&pattern, other) && !safari.is_match(other), "{pattern} {other}");
            }
        }
    }

    #[test]
    fn filter_syntax_makes_no_pattern() {
        for path in ["/a$script", "/a^", "/a|", "/a\n||b.test^", "/a#b", "/a b"] {
            assert_eq!(Pattern::file("t.test", path), None, "{path}");
        }
        for host in ["*.test", "a$b.test", "test", "[::1]", "a..test"] {
            assert_eq!(Pattern::whole(host), None, "{host}");
        }
    }

    #[test]
    fn address_with_a_port_or_telling_parameters_is_matched() {
        assert!(blocks(&Pattern::file("t.test", ":8443/hit").unwrap(), "https://t.test:8443/hit?a=1"));
        let pattern = Pattern::with_parameters("t.test", "/*", &["uid".into(), "p".into()]).unwrap();
        assert!(
            blocks(&pattern, "https://t.test/a1b2?uid=1&p=2") && !blocks(&pattern, "https://t.test/logo.png")
        );
    }
}
