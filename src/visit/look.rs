//! What a person would have seen, kept so that two loads of a page can be compared.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Look {
    /// The visible runs of text, each cut to a cap.
    pub text: Vec<String>,
    /// The addresses of visible, loaded pictures larger than a pixel; `canvas` or `video` for those.
    pub images: Vec<String>,
    /// Visible buttons, fields and links, as tag and label.
    pub controls: Vec<String>,
    /// The addresses of visible frames.
    pub frames: Vec<String>,
    /// The first line of each uncaught script error.
    pub errors: Vec<String>,
    /// Those of them that show a script file of the site itself to be missing something that it needs.
    pub site_errors: Vec<String>,
    /// The hosts that the page's links and forms lead to.
    pub links: Vec<String>,
    /// A JPEG of the viewport, if the job asked for one.
    pub picture: ByteBuf,
}
