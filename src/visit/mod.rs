//! What a visit is: the facts of one page load, and no verdicts.
//!
//! These types are also the stored format. A new field needs a default, and no field or variant
//! may be renamed, or the crawls that users keep stop opening. Every string that came from a page
//! is hostile.

mod alphabet;
mod calls;
mod cookie_line;
mod domain;
mod headers;
mod job;
mod look;
mod probe;
mod request;
pub mod shape;
mod status;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use alphabet::Alphabet;
pub use calls::{Attribution, Calls};
pub use cookie_line::CookieLine;
pub use domain::{
    domain_of, domain_of_host, host_in, host_of, is_within, parents, split_scheme, without_fragment,
    without_query,
};
pub use headers::Headers;
pub use job::{Consent, Job, Pass};
pub use look::Look;
pub use probe::{Outline, Probe};
pub use request::{Kind, Request, Response};
pub use status::{ConsentOutcome, Status};

/// Everything seen while loading one entry of a site list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Visit {
    pub job: Job,
    pub status: Status,
    /// The cause of a failure, in words. Empty for a good visit.
    pub reason: String,
    /// The address that was asked for.
    pub first_url: String,
    /// The page that redirects ended on, if any page loaded.
    pub final_url: Option<String>,
    /// The further pages of the site that were loaded, in order.
    pub further_pages: Vec<String>,
    /// Seconds since the Unix epoch.
    pub started: i64,
    pub duration_ms: u32,
    pub observer: Observer,
    pub consent: ConsentOutcome,
    /// What the browser told pages about itself and the visit, by name: `user agent`, `language`,
    /// `time zone`, `screen`, `viewport`, `referrer`, `title`.
    pub device: BTreeMap<String, String>,
    pub calls: Vec<Calls>,
    /// In the order they started. Each hop of a redirect is a request of its own.
    pub requests: Vec<Request>,
    /// The cookie jar as the visit ended.
    pub cookies: Vec<Cookie>,
    /// Local and session storage of each page's origin as the page was left, by origin and key. A frame's
    /// store is named `ORIGIN/#` and the origins above it.
    pub storage: BTreeMap<String, BTreeMap<String, String>>,
    /// The CNAME chain of each host that has one, nearest alias first.
    pub aliases: BTreeMap<String, Vec<String>>,
    /// The source of external scripts by address, if the job asked for it.
    pub sources: BTreeMap<String, String>,
    /// The [`fingerprint`] of each source that the store keeps apart, in place of its text.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub source_hashes: BTreeMap<String, String>,
    /// What a person would have seen on the first page.
    pub look: Option<Look>,
    /// The caps that the page ran into, in words. What lay beyond them is missing.
    pub cut_short: BTreeSet<String>,
    /// How many fields a marker was typed into, if the job asked for that.
    pub fields_typed: u32,
    /// The keys of `storage` that no local storage has held, if the job asked for them.
    pub session_keys: BTreeSet<String>,
    /// Empty unless the job asked for it.
    pub outline: Outline,
    /// The visit as it stood before it went on to accept, if the job asked for that.
    #[serde(skip)]
    pub unanswered: Option<Box<Visit>>,
    /// What its connections carried, as a pcap file, if the browser was tapped. Never stored.
    #[serde(skip)]
    pub wire: Vec<u8>,
}

impl Visit {
    /// The registrable domain of the final page.
    pub fn site(&self) -> Option<String> {
        domain_of(self.final_url.as_deref()?)
    }

    /// Whether the page loaded, so that the absence of trackers means something.
    pub fn is_good(&self) -> bool {
        self.status == Status::Ok && self.final_url.is_some()
    }
}

/// Who recorded a visit, and so what could have been seen. Unknown is not zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observer {
    /// The recording program: [`Observer::OWN`], or the one whose files were imported.
    pub tool: String,
    /// The browser and its version, where known.
    pub browser: String,
    /// Whether [`Calls::stack`] goes beyond the script that executed a call.
    pub callers: bool,
    /// Whether request headers and bodies, and the values of calls, were recorded.
    pub payloads: bool,
    /// Whether the pages came from a capture, and not from the web.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
}

impl Observer {
    pub const OWN: &str = "trackhound";
    pub const COLLECTOR: &str = "tracker-radar-collector";
    pub const HAR: &str = "har";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cookie {
    pub name: String,
    /// Empty if the observer did not keep it.
    pub value: String,
    /// With a leading dot if subdomains receive it too.
    pub domain: String,
    /// Seconds since the Unix epoch; `None` for a session cookie.
    pub expires: Option<i64>,
    pub http_only: bool,
    /// `Strict`, `Lax`, `None`, or empty if the cookie did not say.
    pub same_site: String,
}

/// SHA-256 in hexadecimal, as in [`Response::hash`].
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len());
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    text.extend(halves.map(|half| char::from(b"0123456789abcdef"[usize::from(half)])));
    text
}

/// The start of a text, up to `most` bytes.
pub fn cut(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}
