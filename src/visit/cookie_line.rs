//! One `Set-Cookie` line, or one write to `document.cookie`.

pub struct CookieLine<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// All that follows the first semicolon.
    pub attributes: &'a str,
}

impl<'a> CookieLine<'a> {
    pub fn parse(line: &'a str) -> Self {
        let (pair, attributes) = line.split_once(';').unwrap_or((line, ""));
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        Self { name: name.trim(), value: value.trim(), attributes }
    }

    /// Seconds from `now` until it expires; `None` for a session cookie.
    pub fn lifetime(&self, now: i64) -> Option<i64> {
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
