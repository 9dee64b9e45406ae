//! Keeps the logins in `--queue` and `--proxy` out of errors, also when they are mistyped or misplaced.

use std::borrow::Cow;
use std::sync::LazyLock;

use clap::error::{ContextKind, ContextValue};
use regex::Regex;

/// No part of a wrong value is shown for these, since any could be the password: `HOST:PORT:USER:PASSWORD`.
const OPTIONS: [&str; 2] = ["--queue ", "--proxy "];
const MASK: &str = "***";

/// The message, without the login of any address in it.
pub fn masked(message: &str) -> Cow<'_, str> {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://(?:[^\s/:@]*:\S*|[^\s/]+)@").expect("a valid expression"));
    LOGIN.replace_all(message, format!("://{MASK}@"))
}

/// The error, with nothing quoted that may be part of a login.
pub fn discreet(mut error: clap::Error) -> clap::Error {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let quoted = |error: &clap::Error, kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let option = quoted(&error, ContextKind::InvalidArg);
    for kind in [ContextKind::InvalidValue, ContextKind::InvalidArg, ContextKind::InvalidSubcommand] {
        let text = quoted(&error, kind);
        // clap may quote a word only up to a `=` or a comma. An option's plain name is safe.
        let is_in_login =
            text.contains([':', '@']) && words.iter().any(|word| word.contains('@') && word.contains(&text));
        let shown = match text.rsplit_once('@') {
            _ if text.is_empty() => continue,
            _ if kind == ContextKind::InvalidValue && OPTIONS.iter().any(|name| option.starts_with(name)) => {
                MASK.into()
            }
            Some((_, host)) if words.iter().any(|word| word.ends_with(&text)) => format!("{MASK}@{host}"),
            _ if is_in_login => MASK.into(),
            _ => continue,
        };
        error.insert(kind, ContextValue::String(shown));
        // A tip repeats the word.
        error.remove(ContextKind::Suggested);
    }
    error
}
