//! What the observer knows of the network, and of how its clients choose routes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Lengths;
use super::lengths::is_whole;
use crate::sheet;

const LIMIT_MB: u64 = 64;
const NON_COMPLIANT_LONGEST: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// How many mixes there are to choose from, if more than are named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mixes: Option<usize>,
    /// How many receivers a sender without a profile chooses from, if more than are named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receivers: Option<usize>,
    /// How many messages every round sends on. It is only checked; without it rounds may differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<usize>,
    /// The length of a compliant client's route.
    pub length: Option<Lengths>,
    /// Whether a compliant client may use a mix twice.
    pub repeats: bool,
    /// The chance that a message's client ignores `length`, `repeats` and `bridging`.
    pub non_compliant: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub non_compliant_length: Option<Lengths>,
    /// For each sender who knows only some mixes, those mixes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub bridging: BTreeMap<String, BTreeSet<String>>,
    /// For each sender with a known profile, the chance of each receiver.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub profiles: BTreeMap<String, BTreeMap<String, f64>>,
}

impl Rules {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || anyhow::Ok(serde_json::from_str(&sheet::decode(&sheet::read_bytes(path, LIMIT_MB)?)?)?);
        read().with_context(|| format!("cannot read rules \"{}\"", path.display()))
    }

    pub(super) fn compliant_lengths(&self) -> Result<&Lengths> {
        self.length.as_ref().context(
            "the rules do not say how long routes are\nhint: give --length, as 3, 1-3 or any, or --rules FILE",
        )
    }

    pub(super) fn non_compliant_lengths(&self) -> Lengths {
        self.non_compliant_length.clone().unwrap_or_else(|| Lengths::up_to(NON_COMPLIANT_LONGEST))
    }

    pub(super) fn named_mixes(&self) -> BTreeSet<&String> {
        self.bridging.values().flatten().collect()
    }

    pub(super) fn named_senders(&self) -> BTreeSet<&String> {
        self.bridging.keys().chain(self.profiles.keys()).collect()
    }

    pub(super) fn named_receivers(&self) -> BTreeSet<&String> {
        self.profiles.values().flat_map(BTreeMap::keys).collect()
    }

    /// Refuses rules that no client of a network with so many mixes could follow.
    pub(super) fn check(&self, mixes: usize) -> Result<()> {
        let (lengths, share) = (self.compliant_lengths()?, self.non_compliant);
        ensure!((0.0..=1.0).contains(&share), "the non-compliant share is {share}, and must be from 0 to 1");
        ensure!(!self.non_compliant_lengths().is_any(), "non-compliant routes need lengths, such as 1-32");
        ensure!(
            !lengths.is_any() || share == 0.0 && self.bridging.is_empty(),
            "the length \"any\" means no rule about routes, so it goes with neither bridging nor non-compliant clients"
        );
        let needed = if self.repeats { 1 } else { lengths.longest() };
        ensure!(
            needed <= mixes,
            "a route of {needed} different mixes does not fit in a network of {mixes}\nhint: change --length or --mixes, or give --repeats"
        );
        for (sender, known) in &self.bridging {
            ensure!(
                needed <= known.len(),
                "a route needs {needed} mixes, but \"{sender}\" knows {}",
                known.len()
            );
        }
        for (sender, profile) in &self.profiles {
            let total: f64 = profile.values().sum();
            ensure!(
                profile.values().all(|&chance| chance >= 0.0),
                "the profile of \"{sender}\" has a negative chance"
            );
            ensure!(is_whole(total), "the profile of \"{sender}\" adds up to {total:.3}, not 1");
        }
        Ok(())
    }
}
