//! How a visit ended.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Ok,
    /// The name has no address.
    Dns,
    /// The server refused or dropped the connection.
    Connection,
    Tls,
    /// The server answered 4xx or 5xx.
    HttpError,
    /// A challenge or refusal aimed at robots stood in for the page.
    BotWall,
    Timeout,
    /// The renderer or the browser died.
    Crash,
    /// A download, a picture, JSON or an empty answer.
    NotAPage,
    /// Redirects or reloads never settled on a page.
    RedirectLoop,
    /// A public site led to a loopback or private address.
    PrivateAddress,
    /// Our own network or proxy was down, which says nothing about the site.
    Offline,
    /// Any other failure; the reason has the browser's words.
    Failed,
}

/// Parts of Chromium's error names, in the order they are tried.
const ERRORS: [(&str, Status, &str); 9] = [
    (
        "PROXY_CONNECTION|PROXY_CERT|PROXY_AUTH_|NO_SUPPORTED_PROXIES|INTERNET_DISCONNECTED|NETWORK_CHANGED",
        Status::Offline,
        "the proxy or the network does not work",
    ),
    ("NAME_NOT_RESOLVED|NAME_RESOLUTION", Status::Dns, "the name has no address"),
    ("CERT_|SSL_", Status::Tls, "no trusted TLS connection could be made"),
    ("TOO_MANY_REDIRECTS", Status::RedirectLoop, "the redirects do not end"),
    ("UNSAFE_REDIRECT|UNKNOWN_URL_SCHEME", Status::NotAPage, "it redirects away from the web"),
    ("TIMED_OUT", Status::Timeout, "the server did not answer"),
    ("CONNECTION_|EMPTY_RESPONSE|ADDRESS_UNREACHABLE|HTTP2_", Status::Connection, "the connection failed"),
    ("ABORTED", Status::NotAPage, "it is a download or an empty answer"),
    ("UNSAFE_PORT", Status::Failed, "browsers do not connect to this port"),
];

impl Status {
    /// The kind of failure behind one of Chromium's `net::ERR_` names, and its meaning in words.
    pub fn of_net_error(error: &str) -> (Self, &'static str) {
        let known = ERRORS.iter().find(|(parts, ..)| parts.split('|').any(|part| error.contains(part)));
        known.map_or((Self::Failed, "the page did not load"), |&(_, status, words)| (status, words))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What became of the site's consent dialog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConsentOutcome {
    /// Nobody looked for one.
    #[default]
    Ignored,
    NoDialog,
    Accepted,
    Rejected,
    NoWayToReject,
    Failed,
}

impl fmt::Display for ConsentOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
