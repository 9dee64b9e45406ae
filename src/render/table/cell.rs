//! One value of a table, and how each kind of output writes it.

use std::borrow::Cow;

use crate::render::text::spreadsheet_text;
use crate::render::{Html, Tone, escape, thousands};

/// Text longer than this may be broken in the middle of a word.
const LONG_TEXT_CHARS: usize = 32;

/// A value in a table. Strings, integers, booleans and options of them convert with `into`.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell(Value);

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Empty,
    Text(String),
    Code(String),
    Badge(String, Tone),
    Flag(bool),
    Integer(i128),
    Number(f64, usize),
    Percent(f64),
}

impl Cell {
    /// Text in a fixed-width font, such as an address or a rule.
    pub fn code(text: impl Into<String>) -> Self {
        Self(Value::Code(text.into()))
    }

    pub fn badge(text: impl Into<String>, tone: Tone) -> Self {
        Self(Value::Badge(text.into(), tone))
    }

    /// A number with so many decimals; empty if it is not finite.
    pub fn number(value: f64, decimals: usize) -> Self {
        // Adding zero turns -0 into 0.
        Self(if value.is_finite() { Value::Number(value + 0.0, decimals) } else { Value::Empty })
    }

    /// A share from 0 to 1, which people see as `12.5%` and CSV holds as `0.1250`.
    pub fn percent(share: f64) -> Self {
        Self(if share.is_finite() { Value::Percent(share) } else { Value::Empty })
    }

    pub(super) fn value(&self) -> Option<f64> {
        match self.0 {
            Value::Integer(value) => Some(value as f64),
            Value::Number(value, _) | Value::Percent(value) => Some(value),
            _ => None,
        }
    }

    /// What a person reads; not yet safe for any output.
    pub(super) fn shown(&self) -> Cow<'_, str> {
        match &self.0 {
            Value::Empty => "".into(),
            Value::Text(text) | Value::Code(text) | Value::Badge(text, _) => text.into(),
            Value::Flag(flag) => if *flag { "yes" } else { "no" }.into(),
            Value::Integer(value) => thousands(value).into(),
            Value::Number(value, decimals) => format!("{value:.decimals$}").into(),
            Value::Percent(share) => format!("{:.1}%", share * 100.0).into(),
        }
    }

    pub(super) fn csv(&self) -> Cow<'_, str> {
        match &self.0 {
            Value::Text(text) | Value::Code(text) | Value::Badge(text, _) => spreadsheet_text(text),
            Value::Flag(flag) => flag.to_string().into(),
            Value::Integer(value) => value.to_string().into(),
            Value::Percent(share) => format!("{share:.4}").into(),
            Value::Empty | Value::Number(..) => self.shown(),
        }
    }

    pub(super) fn html(&self) -> String {
        let shown = self.shown();
        let attributes = match self.value() {
            Some(value) => format!(" class=\"number\" data-value=\"{value}\""),
            None if shown.chars().nth(LONG_TEXT_CHARS).is_some() => " class=\"long\"".to_owned(),
            None => String::new(),
        };
        let content = match self.0 {
            Value::Code(_) => Html::code(&shown).to_string(),
            Value::Badge(_, tone) => Html::badge(&shown, tone).to_string(),
            _ => escape(&shown),
        };
        format!("<td{attributes}>{content}</td>")
    }
}

macro_rules! cells_from {
    ($variant:ident, $convert:expr, $($source:ty),+) => {$(
        impl From<$source> for Cell {
            fn from(value: $source) -> Self {
                Self(Value::$variant($convert(value)))
            }
        }
    )+};
}

cells_from!(Text, String::from, &str, &String, String, Cow<'_, str>);
cells_from!(Flag, bool::from, bool);
cells_from!(Integer, |value| value as i128, u8, u16, u32, u64, usize, i32, i64);

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self(Value::Empty), Into::into)
    }
}
