//! From verdicts to verified rules, in one pass over the first visits and one over its dockets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Analysis;
use super::choices::{Checks, ListChoices, Previous, Remembered};
use crate::blocklist::{
    Choice, Chooser, Diff, Docket, Entries, Exception, Ledger, List, Outcome, Pattern, Roles, Sighting,
    Verifier, still_fresh,
};
use crate::detect::Method;
use crate::report::{SiteRow, Sites};
use crate::store::{Spool, Store};
use crate::visit::{Pass, Visit};

/// How often narrower rules are tried in place of those that fail verification.
const MAX_RETRIES: usize = 4;

/// Everything that decides a list.
pub(super) struct Maker<'a> {
    store: &'a Store,
    analysis: &'a Analysis,
    options: &'a ListChoices,
    pub roles: Roles<'a>,
    front_pages: Vec<String>,
}

/// Is shown what the rules do to each visit.
pub(super) trait Witness {
    /// Verification has begun, perhaps anew with other rules.
    fn begin(&mut self) -> Result<()>;
    fn see(&mut self, entry: String, outcome: &Outcome, choices: &[Choice]) -> Result<()>;
}

impl Witness for () {
    fn begin(&mut self) -> Result<()> {
        Ok(())
    }

    fn see(&mut self, _: String, _: &Outcome, _: &[Choice]) -> Result<()> {
        Ok(())
    }
}

impl<'a> Maker<'a> {
    /// The list to try out: it owes nothing to any earlier recrawl, so a resumed one repeats it.
    pub fn draft(store: &'a Store, analysis: &'a Analysis, options: &'a ListChoices) -> Result<Self> {
        let mut maker = Self::new(store, analysis, options, Vec::new())?;
        maker.roles.nominate = analysis.method == Method::Full;
        Ok(maker)
    }

    /// The list to publish.
    pub fn checked(store: &'a Store, analysis: &'a Analysis, options: &'a ListChoices) -> Result<Self> {
        let Checks { entries, breakage, front_pages } = Checks::recall(store)?;
        let exceptions = if entries.is_empty() && breakage.is_empty() {
            drawing_scripts(analysis)
        } else {
            breakage
                .iter()
                .enumerate()
                .map(|(index, breakage)| breakage.exception(picture_paths(index)))
                .collect()
        };
        Self { front_pages, ..Self::new(store, analysis, options, exceptions)? }.with_diffs(&entries)
    }

    fn new(
        store: &'a Store,
        analysis: &'a Analysis,
        options: &'a ListChoices,
        more: Vec<Exception>,
    ) -> Result<Self> {
        let mut exceptions = options.allowed.clone().unwrap_or_default();
        if analysis.method == Method::Full {
            exceptions.extend(options.services.clone().map_or_else(|| Exception::services(None), Ok)?);
            exceptions.extend(more);
            exceptions.extend(button_scripts(analysis));
        }
        let spared = exceptions.into_iter().collect();
        let roles = Roles {
            private: &analysis.private,
            method: analysis.method,
            spared,
            diffs: BTreeMap::new(),
            nominate: true,
        };
        Ok(Self { store, analysis, options, roles, front_pages: Vec::new() })
    }

    pub fn with_diffs(mut self, entries: &[String]) -> Result<Self> {
        let entries: BTreeSet<_> = entries.iter().collect();
        let diff = |visit: Visit| {
            entries.contains(&visit.job.entry).then(|| Some((visit.job.entry.clone(), Diff::of(&visit)?)))
        };
        self.store.fold(&Pass::Blocked, diff, |diff| {
            self.roles.diffs.extend(diff.flatten());
            Ok(())
        })?;
        Ok(self)
    }

    pub fn make(&self, witness: &mut dyn Witness) -> Result<(List, Sites)> {
        let mut dockets = self.store.spool();
        let (ledger, sites) = self.ledger(&mut dockets)?;
        let Previous(previous) = Previous::recall(self.store)?;
        let earlier: Vec<_> = previous.iter().flat_map(|list| still_fresh(list, sites.started())).collect();
        let (spared, widen) = (&self.roles.spared, self.analysis.method == Method::Full);
        let choose =
            |refuted: &_| Chooser { ledger: &ledger, spared, refuted, widen, earlier: &earlier }.choose();
        let mut refuted = BTreeSet::new();
        let mut choices = choose(&refuted);
        for attempt in 0.. {
            let (list, failed) = self.verify(&choices, &ledger, &sites, &mut dockets, witness)?;
            if failed.is_empty() {
                // Freeing a large ledger takes seconds.
                rayon::spawn(|| drop(ledger));
                return Ok((list, sites));
            }
            refuted.extend(failed);
            if attempt < MAX_RETRIES {
                choices = choose(&refuted);
            } else {
                choices.retain(|choice| !refuted.contains(choice.pattern()));
            }
        }
        unreachable!("each attempt leaves fewer rules to fail")
    }

    fn ledger(&self, dockets: &mut Spool) -> Result<(Ledger, Sites)> {
        let (analysis, roles) = (self.analysis, &self.roles);
        let (mut ledger, mut sites) = (Ledger::new(analysis.parties.threshold()), Sites::default());
        let digest = |visit: Visit| {
            let sightings = sightings(analysis, roles, &visit);
            let docket = Spool::pack(&Docket::of(&visit, &sightings));
            (Entries::of(&visit, &sightings, &analysis.parties), SiteRow::of(&visit), docket)
        };
        self.store.fold(&Pass::Open, digest, |(entries, row, docket)| {
            ledger.add(entries);
            sites.add(row);
            dockets.push(&docket?)
        })?;
        self.front_pages.iter().for_each(|host| ledger.add_destination(host));
        Ok((ledger, sites))
    }

    /// The list, and the patterns that it must not have.
    fn verify(
        &self,
        choices: &[Choice],
        ledger: &Ledger,
        sites: &Sites,
        dockets: &mut Spool,
        witness: &mut dyn Witness,
    ) -> Result<(List, BTreeSet<Pattern>)> {
        let (analysis, roles) = (self.analysis, &self.roles);
        let verifier = Verifier::new(choices, ledger, &analysis.private);
        let mut totals = verifier.totals();
        let digest = |docket: &[u8]| {
            let docket: Docket = rmp_serde::from_slice(docket)?;
            Ok((verifier.outcome(&docket), docket.entry.to_owned()))
        };
        witness.begin()?;
        dockets.fold(digest, |(mut outcome, entry)| {
            totals.add(&mut outcome);
            witness.see(entry, &outcome, choices)
        })?;
        let list = List {
            format: List::FORMAT,
            title: self.options.title.clone().unwrap_or_else(|| "trackhound".into()),
            license: self.options.license.clone().unwrap_or_else(|| "MIT".into()),
            crawled: sites.started(),
            sites: sites.loaded(),
            in_degree: analysis.parties.threshold(),
            revisited: if analysis.method == Method::Full { roles.diffs.len() } else { 0 },
            tracking: totals.tracking,
            stopped: totals.stopped,
            rules: totals.rules(sites.started()),
            held: totals.held(),
            made_from: String::new(),
        };
        Ok((list, totals.refuted))
    }
}

pub(super) fn sightings<'a>(
    analysis: &Analysis,
    roles: &'a Roles<'a>,
    visit: &'a Visit,
) -> Vec<Sighting<'a>> {
    roles.assign(visit, analysis.requests(visit))
}

/// Where the pictures of a breakage go, in the output folder.
pub(super) fn picture_paths(index: usize) -> [String; 2] {
    ["before", "after"].map(|when| format!("review/{}-{when}.jpg", index + 1))
}

/// A recrawl's clicks reach no server, so it cannot show everything that a button does.
fn button_scripts(analysis: &Analysis) -> impl Iterator<Item = Exception> {
    let scripts =
        analysis.scripts.iter().filter(|(_, script)| script.works_a_button && script.verdict.tracker);
    scripts
        .filter_map(|(url, _)| Exception::for_script(url, "it also handles clicks on a button of the page"))
}

/// Until a recrawl has shown otherwise, what a script draws is taken to be needed.
fn drawing_scripts(analysis: &Analysis) -> Vec<Exception> {
    let scripts = analysis.scripts.iter().filter(|(_, script)| script.draws && script.verdict.tracker);
    let because = "it also draws on the page, and `trackhound recrawl` has not shown that it can go";
    scripts.filter_map(|(url, _)| Exception::for_script(url, because)).collect()
}
