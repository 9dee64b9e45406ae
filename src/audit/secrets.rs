//! What the report must not show: the values of a person's cookies, and where they are.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use url::form_urlencoded::byte_serialize;

use super::Stage;
use super::words::Words;
use crate::blocklist::{Clues, Private, shown_file};
use crate::detect::peeled;
use crate::visit::{Kind, Visit, host_of, shape};

/// A shorter value would match by chance, and is left to [`Words`].
const SHORTEST_SECRET: usize = 6;
const UUID: &str = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";

/// What may tell of a person within a value: an e-mail address, a UUID, or a long run.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [r"(?i-u)[\w.+-]+@[a-z0-9.-]+", UUID, "[a-z0-9]{8,}"];
    Regex::new(&parts.join("|")).expect("a valid expression")
});

/// What may tell of a person within the name of a cookie or key: an e-mail address; a UUID or an IP address; a run.
static NAME_PARTS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let ip = r"\d{1,3}(\.\d{1,3}){3}|[0-9a-f]{4}(:[0-9a-f]{0,4}){3,7}";
    [r"[\pL\d][\w.+-]*(@|%40)[\w.-]+\.\pL{2,}", &format!("(?i-u){UUID}|{ip}"), r"[A-Za-z0-9]+"]
        .map(|part| Regex::new(part).expect("a valid expression"))
});
/// A shorter run in a name is taken for the site's account with a vendor, unless a person is logged in.
const SHORTEST_IDENTIFIER: usize = 16;

/// A page can copy a cookie, or a part of one, into any address or name.
pub struct Secrets {
    /// Whole values, longest first.
    values: Vec<String>,
    /// What no one else's address or name would hold, in lower case and longest first.
    tokens: Vec<String>,
    words: Words,
    private: Private,
    is_logged_in: bool,
}

impl Secrets {
    pub fn new(login: &[(&str, &str)], first_url: &str, visits: &[(Stage, Visit)]) -> Self {
        let mut private = Private::default();
        visits.iter().for_each(|(_, visit)| private.add(Clues::of(visit)));
        // A server may renew a session under the same name.
        let jars = visits.iter().flat_map(|(_, visit)| &visit.cookies);
        let renewed = jars.filter(|cookie| login.iter().any(|(name, _)| *name == cookie.name));
        let cookies: BTreeSet<_> =
            login.iter().map(|&(_, value)| value).chain(renewed.map(|cookie| &*cookie.value)).collect();
        let site = host_of(first_url).unwrap_or_default();
        let layers: Vec<_> = cookies.iter().map(|value| peeled(value.as_bytes())).collect();
        let words = Words::new(&layers, &site, visits.iter().map(|(_, visit)| visit));
        let (mut values, mut tokens) = (Vec::new(), Vec::new());
        for (value, layers) in
            cookies.into_iter().zip(layers).filter(|(value, _)| value.len() >= SHORTEST_SECRET)
        {
            let decoded = percent_decode_str(value).decode_utf8_lossy();
            // A key that was removed again is known only up to its first equals sign.
            values.extend(
                [value, &decoded, &encoded(value), value.trim_matches(['"', '='])].map(str::to_owned),
            );
            values.extend([BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD].map(|code| code.encode(value)));
            let parts = PART.find_iter(&layers).map(|part| part.as_str());
            let parts = parts.filter(|part| shape::holds_email(part) || shape::holds_value(part));
            tokens.extend(parts.flat_map(|part| [part, &encoded(part)].map(str::to_lowercase)));
        }
        for secrets in [&mut values, &mut tokens] {
            secrets.retain(|secret| secret.len() >= SHORTEST_SECRET && !site.contains(secret));
            secrets.sort_by_key(|secret| Reverse(secret.len()));
        }
        Self { values, tokens, words, private, is_logged_in: !login.is_empty() }
    }

    pub fn hide(&self, text: &str) -> String {
        self.hide_tokens(self.values.iter().fold(text.to_owned(), |text, value| text.replace(value, "*")))
    }

    /// In any letter case, since a host has none. A cookie that names a company leaves its hosts whole.
    pub fn hide_tokens(&self, mut text: String) -> String {
        let mut lower = text.to_ascii_lowercase();
        for token in &self.tokens {
            while let Some(at) = lower.find(token) {
                text.replace_range(at..at + token.len(), "*");
                lower.replace_range(at..at + token.len(), "*");
            }
        }
        self.words.hide(text)
    }

    /// The name of a cookie or a stored key, into which a page may have put what it knows of the visitor.
    pub fn name(&self, name: &str) -> String {
        let shown = |run: &Captures| {
            let digits = run[0].bytes().filter(u8::is_ascii_digit).count();
            let is_value =
                (run[0].len() >= SHORTEST_IDENTIFIER && digits >= 2) || (self.is_logged_in && digits >= 3);
            if is_value { "*" } else { &run[0] }.to_owned()
        };
        let ([mail, number, run], name) = (&*NAME_PARTS, self.hide(name));
        run.replace_all(&number.replace_all(&mail.replace_all(&name, "*"), "*"), shown).into_owned()
    }

    /// The address of a script, or of a document that runs some.
    pub fn file(&self, url: &str) -> String {
        self.page(&self.private.hide(url, Kind::Script))
    }

    /// The address of a page that anyone may open.
    pub fn page(&self, url: &str) -> String {
        shown_file(&self.hide(url))
    }

    pub fn request(&self, url: &str) -> String {
        self.private.request(&self.hide(url), Kind::Other)
    }
}

fn encoded(value: &str) -> String {
    byte_serialize(value.as_bytes()).collect()
}
