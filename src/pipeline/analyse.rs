//! From stored visits to parties and verdicts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::detect::{Judged, Method, Script};
use crate::parties::{Contacts, Parties, Site, Standing};
use crate::store::Store;
use crate::visit::{Kind, Pass, Visit, host_of, without_query};

const SETTING: &str = "analysis";

/// An option that is not given is the one that the crawl remembers, or else the default.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Detection")]
pub struct AnalyseOptions {
    /// A domain is a third party if more than N sites use it [default: 2]
    #[arg(long, value_name = "N")]
    pub in_degree: Option<usize>,
    /// A model from `trackhound model train` [default: the one built in]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// How to tell trackers [default: full]
    #[arg(long, value_enum)]
    pub method: Option<Method>,
}

/// The options as a crawl keeps them, with the model's text in place of its path.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Choices {
    in_degree: Option<usize>,
    model: Option<String>,
    method: Option<Method>,
}

impl AnalyseOptions {
    /// Makes these the crawl's options, forgetting earlier ones. Commands that classify call this
    /// first, so that later commands need nothing but the database.
    pub fn remember(&self, store: &Store) -> Result<()> {
        store.set(SETTING, &serde_json::to_string(&self.over(Choices::default())?)?)
    }

    /// Fails if these options could not be used.
    pub fn check(&self) -> Result<()> {
        self.over(Choices::default()).map(drop)
    }

    fn over(&self, earlier: Choices) -> Result<Choices> {
        let read =
            |path| std::fs::read_to_string(path).with_context(|| format!("cannot read the model {path:?}"));
        Ok(Choices {
            in_degree: self.in_degree.or(earlier.in_degree),
            model: self.model.as_ref().map(read).transpose()?.or(earlier.model),
            method: self.method.or(earlier.method),
        })
    }
}

/// What the first visits of a crawl show.
pub struct Analysis {
    pub parties: Parties,
    pub method: Method,
    /// Every external script by its address without the query, first parties' too.
    pub scripts: BTreeMap<String, Script>,
}

impl Analysis {
    /// Judges each of `visit.requests`, in their order. Cheap enough to call on every pass.
    pub fn requests<'a>(&self, visit: &'a Visit) -> Vec<Judged<'a>> {
        let site = Site::of(visit);
        let judge = |request: &'a crate::visit::Request| Judged {
            standing: match (&site, host_of(&request.url)) {
                (Some(site), Some(host)) if request.kind != Kind::Page => self.parties.standing(site, &host),
                _ => Standing::Own,
            },
            verdict: Default::default(),
            script: request.initiators.first().map(|script| without_query(script)),
            own_evidence: request.method == "POST" || request.url.contains('&'),
        };
        visit.requests.iter().map(judge).collect()
    }
}

pub fn analyse(store: &Store, options: &AnalyseOptions) -> Result<Analysis> {
    let remembered = store.setting(SETTING)?.map(|json| serde_json::from_str(&json)).transpose();
    let choices = options.over(remembered.context("the crawl's options are damaged")?.unwrap_or_default())?;
    let mut parties = Parties::new(choices.in_degree.unwrap_or(2));
    store.fold(
        &Pass::Open,
        |visit| Contacts::of(&visit),
        |contacts| {
            contacts.into_iter().for_each(|contacts| parties.add(contacts));
            Ok(())
        },
    )?;
    Ok(Analysis { parties, method: choices.method.unwrap_or_default(), scripts: BTreeMap::new() })
}
