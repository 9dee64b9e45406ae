//! Pieces of a page. Join them with `+`, `+=` or `collect`.

use std::fmt;
use std::ops::{Add, AddAssign};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::escape;

/// Markup that is safe to put in a page. A string converts to it by being escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Html(String);

/// What a colour says about the words it marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

/// A headline number, and what it counts.
pub struct Figure {
    value: String,
    label: String,
    tone: Tone,
}

impl Figure {
    pub fn new(value: impl ToString, label: impl Into<String>) -> Self {
        Self { value: value.to_string(), label: label.into(), tone: Tone::Plain }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

impl Html {
    /// Markup taken as it is: the caller has passed every string in it through [`escape`]. It may use
    /// the page's colours, which `page.css` declares.
    pub fn trusted(markup: impl Into<String>) -> Self {
        Self(markup.into())
    }

    pub fn text(text: &str) -> Self {
        Self(escape(text))
    }

    pub fn paragraph(content: impl Into<Self>) -> Self {
        Self(format!("<p>{}</p>", content.into()))
    }

    /// Small print, such as how to read a table.
    pub fn note(content: impl Into<Self>) -> Self {
        Self(format!("<p class=\"note\">{}</p>", content.into()))
    }

    /// A heading within a section.
    pub fn heading(text: &str) -> Self {
        Self(format!("<h3>{}</h3>", escape(text)))
    }

    pub fn code(text: &str) -> Self {
        Self(format!("<code>{}</code>", escape(text)))
    }

    /// Lines whose spacing matters.
    pub fn preformatted(text: &str) -> Self {
        Self(format!("<pre tabindex=\"0\">{}</pre>", escape(text)))
    }

    pub fn badge(text: &str, tone: Tone) -> Self {
        Self(format!("<span class=\"badge {}\">{}</span>", tone.class(), escape(text)))
    }

    /// A verdict or warning that the reader must not miss.
    pub fn callout(content: impl Into<Self>, tone: Tone) -> Self {
        Self(format!("<div class=\"callout {}\">{}</div>", tone.class(), content.into()))
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let items: String = items.into_iter().map(|item| format!("<li>{}</li>", item.into())).collect();
        Self(format!("<ul>{items}</ul>"))
    }

    /// Names and their values, in two columns.
    pub fn facts(facts: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Self>)>) -> Self {
        let pairs: String = facts
            .into_iter()
            .map(|(name, value)| format!("<dt>{}</dt><dd>{}</dd>", escape(name.as_ref()), value.into()))
            .collect();
        Self(format!("<dl>{pairs}</dl>"))
    }

    /// Content that opens when its summary is pressed, and in print.
    pub fn folded(summary: impl Into<Self>, content: Self) -> Self {
        Self(format!("<details><summary>{}</summary>{content}</details>", summary.into()))
    }

    pub fn figures(figures: impl IntoIterator<Item = Figure>) -> Self {
        let card = |Figure { value, label, tone }| {
            format!("<li class=\"{}\"><b>{}</b> {}</li>", tone.class(), escape(&value), escape(&label))
        };
        Self(format!("<ul class=\"figures\">{}</ul>", figures.into_iter().map(card).collect::<String>()))
    }

    /// Side by side on a wide screen, stacked on a narrow one.
    pub fn columns(columns: impl IntoIterator<Item = Self>) -> Self {
        let columns = columns.into_iter().filter(|column| !column.is_empty());
        let columns: String = columns.map(|column| format!("<div>{column}</div>")).collect();
        if columns.is_empty() {
            Self::default()
        } else {
            Self(format!("<div class=\"columns\">{columns}</div>"))
        }
    }

    /// A picture held in the page itself; `media_type` is such as `image/png`.
    pub fn picture(media_type: &str, bytes: &[u8], caption: &str) -> Self {
        let (media_type, data, caption) =
            (escape(media_type), BASE64_STANDARD.encode(bytes), escape(caption));
        Self(format!(
            "<figure><figcaption>{caption}</figcaption><img alt=\"{caption}\" src=\"data:{media_type};base64,{data}\"></figure>"
        ))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<&str> for Html {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl From<&String> for Html {
    fn from(text: &String) -> Self {
        Self::text(text)
    }
}

impl From<String> for Html {
    fn from(text: String) -> Self {
        Self::text(&text)
    }
}

impl<T: Into<Html>> AddAssign<T> for Html {
    fn add_assign(&mut self, next: T) {
        self.0 += &next.into().0;
    }
}

impl<T: Into<Html>> Add<T> for Html {
    type Output = Self;

    fn add(mut self, next: T) -> Self {
        self += next;
        self
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(pieces: I) -> Self {
        pieces.into_iter().fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Html {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl askama::filters::HtmlSafe for Html {}
