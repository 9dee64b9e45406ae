//! From stored visits to parties and verdicts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::blocklist::{Clues, Private};
use crate::detect::{Digest, Judged, Method, Model, Relays, Script, Survey, Verdicts, judge};
use crate::parties::{Contacts, Parties};
use crate::store::Store;
use crate::visit::{Pass, Visit};

const SETTING: &str = "analysis";
pub(super) const DEFAULT_IN_DEGREE: usize = 2;

/// An option that is not given is the one that the crawl remembers, or else the default.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Detection")]
pub struct AnalyseOptions {
    /// A domain is a third party if more than N sites use it [default: 2; in a crawl of 100 sites
    /// or more, also one that two sites use and that is caught tracking]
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
        let read = |path: &PathBuf| super::read_model(path)?.to_json();
        Ok(Choices {
            in_degree: self.in_degree.or(earlier.in_degree),
            model: self.model.as_ref().map(read).transpose()?.or(earlier.model),
            method: self.method.or(earlier.method),
        })
    }
}

impl Choices {
    /// The options that are given, over those that the crawl remembers.
    fn of(store: &Store, options: &AnalyseOptions) -> Result<Self> {
        let remembered = store.setting(SETTING)?.map(|json| serde_json::from_str(&json)).transpose();
        options.over(remembered.context("the crawl's options are damaged")?.unwrap_or_default())
    }
}

/// What the first visits of a crawl show.
pub struct Analysis {
    pub parties: Parties,
    pub method: Method,
    /// Every external script by its address without the query, first parties' too.
    pub scripts: BTreeMap<String, Script>,
    /// What must be hidden in the addresses that are published.
    pub private: Private,
    verdicts: Verdicts,
}

impl Analysis {
    /// Judges each of `visit.requests`, in their order. Cheap enough to call on every pass.
    pub fn requests<'a>(&self, visit: &'a Visit) -> Vec<Judged<'a>> {
        self.verdicts.requests(visit, &self.parties)
    }
}

/// Reads the first visits twice: for the domain graph, and then for what third parties do.
pub fn analyse(store: &Store, options: &AnalyseOptions) -> Result<Analysis> {
    let choices = Choices::of(store, options)?;
    let model = choices.model.as_deref().map_or_else(Model::shipped, Model::from_json);
    let model = model.context("cannot use the model that this crawl was classified with")?;
    let method = choices.method.unwrap_or_default();
    let (mut parties, relays) = parties(store, choices.in_degree.unwrap_or(DEFAULT_IN_DEGREE))?;
    if choices.in_degree.is_none() && method == Method::Full {
        parties.admit_borderline();
    }
    let (mut survey, mut private) = (Survey::default(), Private::default());
    let digest = |visit: &Visit| Some((Digest::of(visit, &parties, &relays)?, Clues::of(visit)));
    good_visits(store, digest, |(digest, clues)| {
        survey.add(digest);
        private.add(clues);
    })?;
    let (verdicts, scripts) = judge(survey, relays, &mut parties, &model, method);
    Ok(Analysis { parties, method, scripts, private, verdicts })
}

/// What must be known of the whole crawl before one visit can be read.
pub(super) fn parties(store: &Store, in_degree: usize) -> Result<(Parties, Relays)> {
    let (mut parties, mut relays) = (Parties::new(in_degree), Relays::default());
    let digest = |visit: Visit| Some((Contacts::of(&visit)?, Relays::of(&visit)));
    store.fold_sketches(&Pass::Open, digest, |seen| {
        if let Some((contacts, relayed)) = seen {
            parties.add(contacts);
            relays.add(relayed);
        }
        Ok(())
    })?;
    Ok((parties, relays))
}

/// Hands `add` the digest of each first visit that has one.
pub(super) fn good_visits<T: Send>(
    store: &Store,
    digest: impl Fn(&Visit) -> Option<T> + Sync,
    mut add: impl FnMut(T),
) -> Result<()> {
    store.fold(
        &Pass::Open,
        |visit| digest(&visit),
        |digest| {
            digest.into_iter().for_each(&mut add);
            Ok(())
        },
    )
}
