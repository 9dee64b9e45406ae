//! What an audit or a breakage check does to a page beyond what a crawl does.

use serde::{Deserialize, Serialize};

/// The default does nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Probe {
    /// Pass for a phone.
    pub mobile: bool,
    /// Send Global Privacy Control.
    pub gpc: bool,
    /// Type [`Probe::TEXT`] and [`Probe::EMAIL`] into the page's empty fields.
    pub typing: bool,
    /// Load the page again once its consent dialog has been rejected.
    pub reload: bool,
    /// Keep [`super::Visit::session_keys`], and the storage of frames too.
    pub session_keys: bool,
    /// Cut the first page off from the network once it has been read, and click its buttons.
    pub clicking: bool,
    /// Keep [`super::Visit::outline`].
    pub outline: bool,
    /// Only follow the entry's redirects, without any login's cookies.
    pub arrival_only: bool,
    /// Once the page has been read with its dialog unanswered, keep [`super::Visit::unanswered`], accept
    /// and read on. Not so if anything was typed, since that changes the page for good.
    pub then_accept: bool,
}

impl Probe {
    /// No word, and nothing that hexadecimal could spell.
    pub const TEXT: &str = "zqvjkwxm";
    /// It begins with [`Probe::TEXT`], and can belong to no one.
    pub const EMAIL: &str = "zqvjkwxm@mail.invalid";

    pub fn is_off(&self) -> bool {
        *self == Self::default()
    }
}

/// Where the links and forms of a visit's pages lead.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outline {
    /// Each link's address and words.
    pub links: Vec<(String, String)>,
    /// Each form's target and method.
    pub forms: Vec<(String, String)>,
}
