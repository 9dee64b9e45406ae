//! Makes hostile text harmless, and writes numbers for people.

use std::borrow::Cow;

/// The text on one line, with everything that could steer a terminal spelt out, as in `\u{1b}`.
pub fn terminal_line(text: &str) -> Cow<'_, str> {
    spell_out(text, steers)
}

/// As [`terminal_line`], but line breaks stay.
pub fn terminal_text(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| c != '\n' && steers(c))
}

/// The text as the content or quoted attribute of an HTML or SVG element.
pub fn escape(text: &str) -> String {
    // XML has no way to write most control characters, nor the last two code points of a plane.
    let text =
        spell_out(text, |c| matches!(c, '\u{fffe}' | '\u{ffff}') || !matches!(c, '\n' | '\t') && steers(c));
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    escaped.to_string()
}

/// The text as a CSV cell that no spreadsheet runs as a formula, even one that splits on semicolons.
pub(super) fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    const BREAKS: [char; 2] = [';', '\n'];
    let is_formula = |part: &str| {
        part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(['=', '+', '-', '@'])
    };
    let text = terminal_text(text);
    if !text.split(BREAKS).any(is_formula) {
        return text;
    }
    text.split_inclusive(BREAKS).flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect()
}

/// Control codes, and the marks that reorder or break the text round them.
fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `unwanted` holds for no printable ASCII character.
fn spell_out(text: &str, unwanted: impl Fn(char) -> bool) -> Cow<'_, str> {
    let is_printable = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_printable || !text.contains(&unwanted) {
        return text.into();
    }
    let mut spelt = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if unwanted(c) { spelt.extend(c.escape_default()) } else { spelt.push(c) }
    }
    spelt.into()
}

/// At most `limit` characters, the last an ellipsis if any are missing.
pub(super) fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

/// A whole number with its digits in threes: `12,345`.
pub fn thousands(number: impl ToString) -> String {
    let plain = number.to_string();
    let mut grouped = String::new();
    for (index, digit) in plain.char_indices() {
        if (plain.len() - index).is_multiple_of(3) && grouped.ends_with(|c: char| c.is_ascii_digit()) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 site` or `1,200 sites`, for a noun whose plural adds an s.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escape_codes_and_reordering_marks_are_spelt_out() {
        assert_eq!(terminal_line("a\x1b[2J\u{202e}é\n"), r"a\u{1b}[2J\u{202e}é\n");
        assert_eq!(terminal_text("a\r\nb\u{9b}"), "a\\r\nb\\u{9b}");
    }

    #[test]
    fn digits_are_grouped_in_threes() {
        assert_eq!([0, 999, 1000, -123_456].map(thousands), ["0", "999", "1,000", "-123,456"]);
    }

    proptest! {
        #[test]
        fn any_text_stays_text(text in "[ ;=+@<>\"'\\x00-\\x1f\u{80}-\u{9f}a-]{0,12}") {
            prop_assert!(!terminal_line(&text).contains(char::is_control));
            prop_assert!(!escape(&text).contains(['<', '>', '"', '\'', '\0']));
            for cell in spreadsheet_text(&text).split([';', '\n']) {
                prop_assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']));
            }
        }
    }
}
