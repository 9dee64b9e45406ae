//! A request and its answer.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Headers;

/// Empty fields are not stored, since decoding their names would be much of the work of reading a crawl.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// `http`, `https`, `ws` or `wss`, without a fragment.
    pub url: String,
    pub kind: Kind,
    pub method: String,
    /// The address of the page, frame or worker that made the request; empty if unknown.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub document: String,
    /// Who started it: distinct scripts, innermost first and named as in [`super::Calls::stack`],
    /// then those that scheduled them. For a request made by markup, the document or style sheet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub initiators: Vec<String>,
    /// The previous hop, if a redirect led here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirected_from: Option<String>,
    /// `cookie`, `referer`, `content-type` and what scripts added; not what every request carries.
    #[serde(skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    /// The start of the body, up to a cap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub body: ByteBuf,
    /// What the page sent through a WebSocket, up to a cap.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<ByteBuf>,
    /// `None` if no answer was seen, as for most beacons sent while the page is left.
    pub response: Option<Response>,
    /// The browser's error, if the request failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Whether one of the job's rules stopped it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub blocked: bool,
    /// Whether it started after the button that answered the consent dialog was pressed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub after_consent: bool,
    /// Whether it was made in a replay whose capture lacks the answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncaptured: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    pub status: u16,
    #[serde(skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    /// Bytes on the wire, headers included.
    pub size: Option<u64>,
    /// SHA-256 of a script's text, in hexadecimal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

/// What a request is for, in the terms that filter lists use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The top-level document, and the redirects that lead to it.
    Page,
    Frame,
    Script,
    Stylesheet,
    Image,
    Font,
    Media,
    /// `fetch`, `XMLHttpRequest` or `EventSource`.
    Fetch,
    /// `sendBeacon` or a link's `ping`.
    Ping,
    WebSocket,
    #[default]
    Other,
}

impl Kind {
    /// From a DevTools resource type. Every document is a [`Kind::Frame`] here: only the caller
    /// knows which is the page.
    pub fn from_devtools(name: &str) -> Self {
        match name {
            "Document" => Self::Frame,
            "Script" => Self::Script,
            "Stylesheet" => Self::Stylesheet,
            "Image" => Self::Image,
            "Font" => Self::Font,
            "Media" | "TextTrack" => Self::Media,
            "XHR" | "Fetch" | "EventSource" => Self::Fetch,
            "Ping" => Self::Ping,
            "WebSocket" => Self::WebSocket,
            _ => Self::Other,
        }
    }

    /// The Adblock Plus option that selects this kind.
    pub fn filter_option(self) -> &'static str {
        match self {
            Self::Page => "document",
            Self::Frame => "subdocument",
            Self::Script => "script",
            Self::Stylesheet => "stylesheet",
            Self::Image => "image",
            Self::Font => "font",
            Self::Media => "media",
            Self::Fetch => "xmlhttprequest",
            Self::Ping => "ping",
            Self::WebSocket => "websocket",
            Self::Other => "other",
        }
    }
}
