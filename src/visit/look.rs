//! What a person would have seen, kept so that two loads of a page can be compared.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::domain_of;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Look {
    /// The visible runs of text, each cut to a cap.
    pub text: Vec<String>,
    /// The addresses of visible, loaded pictures larger than a pixel; the tag of a canvas, video or SVG.
    pub images: Vec<String>,
    /// Visible buttons, fields and links, as tag and label.
    pub controls: Vec<String>,
    /// The addresses of visible frames.
    pub frames: Vec<String>,
    /// The first line of each uncaught script error.
    pub errors: Vec<String>,
    /// Those of them that show a script file of the site itself to be missing something that it needs.
    pub site_errors: Vec<String>,
    /// The labels of the buttons that did nothing to be seen, if the job asked for clicks.
    pub idle_buttons: Vec<String>,
    /// Whether a click on one of them ended in a script error.
    pub clicks_throw: bool,
    /// Whether one of them has no listener of its own.
    pub clicks_unheard: bool,
    /// The hosts that the page's links and forms lead to.
    pub links: Vec<String>,
    /// A JPEG of the viewport, if the job asked for one.
    pub picture: ByteBuf,
}

impl Look {
    /// Notes an uncaught error, thrown in the script file at `file` or else by inline code.
    ///
    /// A site's own file that stops at a missing name leaves the rest of its work undone, perhaps
    /// with nothing to see. Inline code that starts a tracker has no other work, and a failed
    /// request is what blocking is for.
    pub fn add_error(&mut self, message: &str, file: Option<&str>, page: &str) {
        let lacks_something = ["ReferenceError", "TypeError"].iter().any(|kind| message.starts_with(kind));
        if lacks_something
            && !message.contains("fetch")
            && file.is_some_and(|file| domain_of(file) == domain_of(page))
        {
            self.site_errors.push(message.to_owned());
        }
        self.errors.push(message.to_owned());
    }
}
