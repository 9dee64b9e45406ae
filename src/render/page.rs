//! The frame of every report: one file, whose content security policy forbids any request and any
//! script but its own.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::Html;

/// A report: a title, what to see first, and sections with a menu.
#[derive(Default)]
pub struct Page {
    title: Html,
    subtitle: Html,
    lead: Html,
    sections: Vec<(Html, Html)>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Frame<'a> {
    page: &'a Page,
    style: &'a str,
    script: &'a str,
    script_hash: String,
}

impl Page {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// A line under the title, such as when and how the results were made.
    pub fn subtitle(self, subtitle: impl Into<Html>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    /// Adds to what stands above the sections: the verdict and the headline figures.
    pub fn lead(mut self, content: Html) -> Self {
        self.lead += content;
        self
    }

    /// Adds a section, unless it has no content.
    pub fn section(mut self, title: &str, content: Html) -> Self {
        if !content.is_empty() {
            self.sections.push((title.into(), content));
        }
        self
    }

    pub fn render(&self) -> String {
        // A browser hashes the script after dropping the carriage returns of a Windows checkout.
        let script = include_str!("page.js").replace('\r', "");
        let script_hash = BASE64_STANDARD.encode(Sha256::digest(&script));
        Frame { page: self, style: include_str!("page.css"), script: &script, script_hash }.to_string()
    }
}
