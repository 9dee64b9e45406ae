//! The trained trees, and the file that holds them.
//!
//! Trees name their columns, so a model outlives additions to the traits and the API catalogue.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::pool;
use super::traits::{Trait, Traits};
use crate::learn::{Boosted, Tree};

/// Raising it needs a reader for every earlier one.
const FORMAT: u32 = 1;
const KIND: &str = "trackhound model";

/// The probability that maps to a score of 0.5. A wrong rule costs more than a missed one.
const THRESHOLD: f32 = 0.67;
/// The script tree's part in a script's probability; the request model has the rest.
const TREE_WEIGHT: f32 = 0.1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    kind: String,
    format: u32,
    /// On API bits and behaviour bits.
    pub scripts: ScriptTree,
    /// On the callers' API bits alone.
    pub published: ScriptTree,
    request_columns: Vec<String>,
    pub(super) requests: Boosted,
}

/// A pruned tree on a script's binary vector.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptTree {
    /// The names of APIs and traits.
    pub columns: Vec<String>,
    pub tree: Tree,
}

impl ScriptTree {
    /// A script's vector. `used` gives `None` for an API that was not watched: unknown is not zero.
    pub(super) fn row(
        &self,
        traits: Traits,
        unknown: Traits,
        used: impl Fn(&str) -> Option<bool>,
    ) -> Vec<f32> {
        let bit = |name: &String| match Trait::named(name) {
            Some(one) if unknown.has(one) => f32::NAN,
            Some(one) => f32::from(traits.has(one)),
            None => used(name).map_or(f32::NAN, f32::from),
        };
        self.columns.iter().map(bit).collect()
    }

    /// What a script does whose bit in this column is set, to follow "it".
    pub fn words(&self, column: usize) -> String {
        let name = &self.columns[column];
        match (Trait::named(name), name.strip_suffix('=')) {
            (Some(one), _) => one.words().to_owned(),
            (None, Some(property)) => format!("sets {property}"),
            (None, None) => format!("uses {name}"),
        }
    }
}

impl Model {
    pub(super) fn new(scripts: ScriptTree, published: ScriptTree, requests: Boosted) -> Self {
        Self {
            kind: KIND.into(),
            format: FORMAT,
            scripts,
            published,
            request_columns: pool::columns(),
            requests,
        }
    }

    /// The model that `labels/` yields.
    pub fn shipped() -> Result<Self> {
        Self::from_json(include_str!("../../labels/model.json"))
    }

    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Stamp {
            #[serde(default)]
            kind: String,
            #[serde(default)]
            format: u32,
        }
        let stamp: Stamp = serde_json::from_str(json).context("it is damaged, or no model")?;
        ensure!(stamp.kind == KIND, "it is no model; make one with `trackhound model train`");
        ensure!(
            stamp.format <= FORMAT,
            "it has format {}, from a newer trackhound; this one reads {FORMAT}",
            stamp.format
        );
        let mut model: Self = serde_json::from_str(json).context("it is damaged")?;
        let trees =
            [&model.scripts, &model.published].into_iter().map(|script| (&script.tree, script.columns.len()));
        let trees =
            trees.chain(model.requests.trees().iter().map(|tree| (tree, model.request_columns.len())));
        ensure!(
            { trees }.all(|(tree, columns)| tree.is_sound(columns)),
            "it is damaged: a tree leads nowhere"
        );
        let ours = pool::columns();
        let position = |name| {
            ours.iter()
                .position(|our| our == name)
                .with_context(|| format!("it uses {name:?}, from a newer trackhound"))
        };
        model.requests.renumber(&model.request_columns.iter().map(position).collect::<Result<Vec<_>>>()?);
        model.request_columns = ours;
        Ok(model)
    }

    /// An endpoint's probability of tracking, stretched so that its threshold lies at 0.5, given the
    /// `probability` that the request model gives its pooled row.
    pub(super) fn score(
        &self,
        mut probability: f32,
        traits: Traits,
        unknown: Traits,
        used: impl Fn(&str) -> Option<bool>,
    ) -> f32 {
        if traits.has(Trait::Script) {
            let by_tree = self.scripts.tree.predict(&self.scripts.row(traits, unknown, used));
            probability += TREE_WEIGHT * (by_tree - probability);
        }
        let room = if probability < THRESHOLD { THRESHOLD } else { 1.0 - THRESHOLD };
        (0.5 + (probability - THRESHOLD) / room / 2.0).clamp(0.0, 1.0)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string(self)? + "\n")
    }

    /// The columns of the request model, each with its share of the splits' effect, largest first.
    pub fn request_influence(&self) -> Vec<(&str, f64)> {
        let shares = self.requests.influence(self.request_columns.len());
        let mut named: Vec<_> = self.request_columns.iter().map(String::as_str).zip(shares).collect();
        named.sort_by(|a, b| b.1.total_cmp(&a.1));
        named
    }
}
