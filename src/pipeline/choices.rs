//! What a crawl remembers besides its visits, so that `crawl.db` alone yields the same list again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::blocklist::{Breakage, Exception, List};
use crate::sheet;
use crate::store::Store;

const LIMIT_MB: u64 = 20;

/// An option that is not given is the one that the crawl remembers, or else the default.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "List")]
pub struct ListOptions {
    /// Hosts, addresses or rules that must never be blocked, one a line
    #[arg(long, value_name = "FILE")]
    pub allow: Option<PathBuf>,
    /// The captcha, payment, login and other services to spare [default: the list built in]
    #[arg(long, value_name = "FILE")]
    pub services: Option<PathBuf>,
    /// The list's title [default: trackhound]
    #[arg(long)]
    pub title: Option<String>,
    /// The list's licence [default: MIT]
    #[arg(long, alias = "licence")]
    pub license: Option<String>,
}

/// [`ListOptions`], with the contents of files in place of their paths.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListChoices {
    pub(super) allowed: Option<Vec<Exception>>,
    pub(super) services: Option<Vec<Exception>>,
    pub(super) title: Option<String>,
    pub(super) license: Option<String>,
}

impl ListOptions {
    /// Reads the files, so that a mistake in one is reported before any work is done.
    pub fn read(&self) -> Result<ListChoices> {
        let read = |path: &Path, parse: fn(&str) -> Result<Vec<Exception>>| {
            let text = sheet::read_bytes(path, LIMIT_MB).and_then(|bytes| sheet::decode(&bytes));
            text.and_then(|text| parse(&text))
                .with_context(|| format!("cannot read the exceptions in {path:?}"))
        };
        Ok(ListChoices {
            allowed: self.allow.as_deref().map(|path| read(path, Exception::allowed)).transpose()?,
            services: (self
                .services
                .as_deref()
                .map(|path| read(path, |text| Exception::services(Some(text)))))
            .transpose()?,
            title: self.title.clone(),
            license: self.license.clone(),
        })
    }
}

impl ListChoices {
    /// These choices, and the crawl's where these make none.
    pub fn over_remembered(self, store: &Store) -> Result<Self> {
        let earlier = Self::recall(store)?;
        Ok(Self {
            allowed: self.allowed.or(earlier.allowed),
            services: self.services.or(earlier.services),
            title: self.title.or(earlier.title),
            license: self.license.or(earlier.license),
        })
    }
}

/// What the recrawl found. It holds until the next recrawl, whatever the model or the options.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Checks {
    /// The entries whose blocked visit can be set against their first.
    pub entries: Vec<String>,
    pub breakage: Vec<Breakage>,
    /// Trackers' hosts that turned out to be their vendors' web sites too.
    pub front_pages: Vec<String>,
}

/// The list that this one follows.
#[derive(Default, Serialize, Deserialize)]
pub struct Previous(pub Option<List>);

/// A value that is kept among a crawl's settings.
pub trait Remembered: Default + Serialize + DeserializeOwned {
    const NAME: &str;

    fn recall(store: &Store) -> Result<Self> {
        let value = store.setting(Self::NAME)?.map(|json| serde_json::from_str(&json)).transpose();
        Ok(value
            .with_context(|| format!("the crawl's record of its {} is damaged", Self::NAME))?
            .unwrap_or_default())
    }

    fn remember(&self, store: &Store) -> Result<()> {
        store.set(Self::NAME, &serde_json::to_string(self)?)
    }
}

impl Remembered for ListChoices {
    const NAME: &str = "list options";
}

impl Remembered for Checks {
    const NAME: &str = "checks";
}

impl Remembered for Previous {
    const NAME: &str = "previous list";
}
