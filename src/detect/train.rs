//! From labelled rows to data sets, and from those to a model.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::labels::Labelled;
use super::model::{Model, ScriptTree};
use super::pool::{self, Pool, Tally};
use super::traits::{Trait, Traits};
use crate::learn::{Boosted, Boosting, Dataset, Pruning, Tree};
use crate::visit::domain_of_host;

const BOOSTING: Boosting =
    Boosting { rounds: 400, rate: 0.1, depth: 7, column_share: 0.3, least_leaf_weight: 1.0 };
pub const PRUNING: Pruning = Pruning { least_rows: 5, leaf_cost: 0.0006 };
/// A bit that fewer scripts have says too little to learn from.
const LEAST_SCRIPTS: usize = 5;

/// Which bits make up a script's vector.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Vector {
    /// The callers' API bits, as published.
    Apis,
    /// The APIs under both attributions, and the behaviour bits.
    Full,
}

impl Labelled {
    pub(super) fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        self.sightings.values().for_each(|&traits| tally.add(traits, false));
        tally
    }

    pub fn domain(&self) -> &str {
        domain_of_host(&self.endpoint.host)
    }

    /// The names of the bits that are set in a script's vector.
    fn bits(&self, vector: Vector) -> BTreeSet<&str> {
        let mut bits: BTreeSet<_> = self.caused.iter().map(String::as_str).collect();
        if vector == Vector::Full {
            bits.extend(self.executed.iter().map(String::as_str));
            bits.extend(self.tally().usual().iter().map(|one| -> &str { one.name() }));
        }
        bits
    }
}

/// The scripts that have a label. All-zero scripts are no trackers to the published method, and it
/// leaves them out.
pub fn scripts(rows: &[Labelled], vector: Vector) -> Vec<&Labelled> {
    let counts = |row: &&Labelled| row.endpoint.is_script && row.is_tracker().is_some();
    rows.iter().filter(counts).filter(|row| vector == Vector::Full || !row.caused.is_empty()).collect()
}

/// The bits worth learning from. An API counts only if every observer recorded it at some time, so
/// that no script is given a zero for an API that nobody watched.
pub fn script_columns(scripts: &[&Labelled], vector: Vector) -> Vec<String> {
    let observers: BTreeSet<_> = scripts.iter().map(|row| &row.observer).collect();
    let mut uses = BTreeMap::<&str, (usize, BTreeSet<&String>)>::new();
    for row in scripts {
        for bit in row.bits(vector) {
            let (count, seen_by) = uses.entry(bit).or_default();
            *count += 1;
            seen_by.insert(&row.observer);
        }
    }
    let is_known = |bit: &str, seen_by: &BTreeSet<&String>| {
        Trait::named(bit).is_some()
            || observers.iter().all(|tool| *tool == crate::visit::Observer::OWN || seen_by.contains(tool))
    };
    let least = LEAST_SCRIPTS.min(scripts.len() / 20);
    uses.iter()
        .filter(|(bit, (count, seen_by))| *count >= least && is_known(bit, seen_by))
        .map(|(bit, _)| (*bit).to_owned())
        .collect()
}

/// A binary vector for each script, in their order.
pub fn script_set(scripts: &[&Labelled], columns: Vec<String>, vector: Vector) -> Dataset {
    let weights = Weights::of(scripts.iter().copied());
    let mut set = Dataset::new(columns);
    for row in scripts {
        let bits = row.bits(vector);
        let values = set.columns.iter().map(|name| f32::from(bits.contains(name.as_str()))).collect();
        let weight = if vector == Vector::Full { weights.of_row(row) } else { 1.0 };
        set.push(values, usize::from(row.is_tracker() == Some(true)), weight);
    }
    set
}

/// Keeps a domain with thousands of addresses from outvoting the rest, and lets an endpoint that
/// many sites use count for more.
struct Weights<'a>(FxHashMap<&'a str, f32>);

impl<'a> Weights<'a> {
    fn of(rows: impl Iterator<Item = &'a Labelled>) -> Self {
        let mut sightings = FxHashMap::<&str, f32>::default();
        rows.for_each(|row| *sightings.entry(row.domain()).or_default() += row.sightings.len() as f32);
        Self(sightings)
    }

    fn of_row(&self, row: &Labelled) -> f32 {
        4.0 * row.sightings.len() as f32 / self.0[row.domain()].powf(0.4)
    }
}

/// Each endpoint's row of pooled shares, as the whole of its crawl shows it.
pub fn pooled_rows(rows: &[Labelled]) -> Vec<Vec<f32>> {
    let mut pool = Pool::default();
    for row in rows {
        row.sightings.values().for_each(|&traits| pool.add(&row.endpoint.host, traits, false));
    }
    rows.iter().map(|row| pool.row(&row.endpoint.host, &row.tally())).collect()
}

/// Every endpoint as the whole crawl shows it, and again as single sites do, so that one model
/// serves a crawl of any size.
fn request_set(rows: &[Labelled]) -> Dataset {
    /// More views of one endpoint add time and little else.
    const SITES_ALONE: usize = 6;
    // Content is never flagged, so it only adds to the pools.
    let class = |row: &Labelled| {
        row.is_tracker().filter(|_| row.tally().share(Trait::Content) <= 0.5).map(usize::from)
    };
    let weights = Weights::of(rows.iter().filter(|row| class(row).is_some()));
    let mut pools = FxHashMap::<&str, Pool>::default();
    for row in rows {
        row.sightings.iter().for_each(|(site, &traits)| {
            pools.entry(site).or_default().add(&row.endpoint.host, traits, false)
        });
    }
    let mut set = Dataset::new(pool::columns());
    for (row, pooled) in rows.iter().zip(pooled_rows(rows)) {
        let Some(class) = class(row) else { continue };
        let alone = |(site, &traits): (&String, &Traits)| {
            let mut tally = Tally::default();
            tally.add(traits, false);
            pools[site.as_str()].row(&row.endpoint.host, &tally)
        };
        let views: Vec<_> =
            row.sightings.iter().step_by(row.sightings.len().div_ceil(SITES_ALONE)).map(alone).collect();
        let weight = weights.of_row(row);
        if views == [&pooled[..]] {
            set.push(pooled, class, 2.0 * weight);
            continue;
        }
        set.push(pooled, class, weight);
        let share = weight / views.len() as f32;
        views.into_iter().for_each(|view| set.push(view, class, share));
    }
    set
}

/// The same rows give the same model, to the byte.
pub fn train(rows: &[Labelled]) -> Result<Model> {
    for (class, name) in [(true, "tracker"), (false, "harmless")] {
        let has_one = rows.iter().any(|row| row.endpoint.is_script && row.is_tracker() == Some(class));
        ensure!(has_one, "no script is labelled {name}, so there is nothing to tell apart");
    }
    let tree = |vector| -> Result<ScriptTree> {
        let scripts = scripts(rows, vector);
        let set = script_set(&scripts, script_columns(&scripts, vector), vector);
        let (tree, columns) = Tree::fit(&set, &PRUNING)?.with_used_columns(&set.columns);
        Ok(ScriptTree { columns, tree })
    };
    let (requests, trees) = rayon::join(
        || Boosted::fit(&request_set(rows), &BOOSTING),
        || (tree(Vector::Full), tree(Vector::Apis)),
    );
    Ok(Model::new(trees.0?, trees.1?, requests?))
}

/// Drops the rows on these domains or at these addresses, and the sightings on these sites.
pub fn leave_out(rows: &mut Vec<Labelled>, domains: &BTreeSet<String>, sites: &BTreeSet<String>) {
    rows.iter_mut().for_each(|row| row.sightings.retain(|site, _| !sites.contains(site)));
    rows.retain(|row| {
        !row.sightings.is_empty()
            && !domains.contains(row.domain())
            && !domains.contains(&row.address().to_lowercase())
    });
}
