//! What is decided about a script or a request, and on what grounds.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub tracker: bool,
    /// From 0 to 1. A tracker scores 0.5 or more, and anything else less. Under 0.25 means
    /// harmless; between the two, the evidence points neither way.
    pub score: f32,
    pub category: Category,
    /// In words. It may name hosts and parameters, which pages choose, but never a value.
    pub reason: String,
    /// What was seen directly, as opposed to inferred by a model.
    pub evidence: BTreeSet<Evidence>,
}

/// What a script or request is for. The first six are trackers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    SessionReplay,
    /// Sends on what is typed into forms. Only an audit types.
    FormCapture,
    Fingerprinting,
    /// Follows a browser across sites, by third-party cookies or by syncing identifiers, or tracks for
    /// a company that sells adverts.
    Advertising,
    Analytics,
    /// Does little but load trackers.
    Loader,
    /// General code that works for its callers.
    Library,
    /// An API or a widget whose answer the page uses.
    Service,
    #[default]
    Content,
    /// Not judged, since nothing first-party is blocked.
    FirstParty,
}

/// Something that a third party was seen to be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Evidence {
    #[serde(rename = "identifier sent")]
    IdentifierSent,
    #[serde(rename = "cookie syncing")]
    CookieSyncing,
    #[serde(rename = "canvas fingerprinting")]
    CanvasFingerprinting,
    #[serde(rename = "font fingerprinting")]
    FontFingerprinting,
    #[serde(rename = "audio fingerprinting")]
    AudioFingerprinting,
    #[serde(rename = "WebGL fingerprinting")]
    WebGlFingerprinting,
    #[serde(rename = "WebRTC fingerprinting")]
    WebRtcFingerprinting,
    #[serde(rename = "session replay")]
    SessionReplay,
    #[serde(rename = "page address sent")]
    PageAddressSent,
    #[serde(rename = "referrer sent")]
    ReferrerSent,
    #[serde(rename = "device values sent")]
    DeviceValuesSent,
}

impl Evidence {
    pub fn is_fingerprinting(self) -> bool {
        (Self::CanvasFingerprinting..=Self::WebRtcFingerprinting).contains(&self)
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A script of the crawl.
#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    /// The farthest that it stood from any site. Only a third party's script can be a tracker.
    pub standing: crate::parties::Standing,
    /// How many sites load it.
    pub sites: usize,
    pub verdict: std::sync::Arc<Verdict>,
    /// Whether it also adds something to see to the page, as far as the observer could tell.
    pub draws: bool,
    /// Whether it handles clicks on a button of the page's, on most of its sites.
    pub works_a_button: bool,
}

/// One request of a visit, judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Judged<'a> {
    /// On this visit. The verdict of a first party's request is never a tracker.
    pub standing: crate::parties::Standing,
    /// Of the request's endpoint over the whole crawl. For a script, the script's.
    pub verdict: std::sync::Arc<Verdict>,
    /// The script to answer for the request, without its query: its initiator, libraries aside.
    pub script: Option<&'a str>,
    /// Whether the request gives reason to block it once a recrawl has shown that a tracker causes
    /// it. Reports do, with or without parameters; fonts and pictures do not. Under the published
    /// method this is the test for two URL parameters.
    pub own_evidence: bool,
}
