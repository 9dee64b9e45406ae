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
