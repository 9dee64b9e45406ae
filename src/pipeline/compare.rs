//! Sets a crawl's list beside others.

use anyhow::Result;

use super::analyse::good_visits;
use crate::blocklist::{Clues, Comparer, Comparison, List, Private};
use crate::filters::FilterList;
use crate::parties::{Contacts, Parties};
use crate::store::Store;

pub fn compare(store: &Store, ours: &List, others: &[FilterList]) -> Result<Comparison> {
    let (mut parties, mut private) = (Parties::new(ours.in_degree), Private::default());
    let digest = |visit: &_| Some((Contacts::of(visit)?, Clues::of(visit)));
    good_visits(store, digest, |(contacts, clues)| {
        parties.add(contacts);
        private.add(clues);
    })?;
    let comparer = Comparer::new(ours, others, &parties, &private);
    let mut tally = comparer.tally();
    good_visits(store, |visit| Some(comparer.blocked(visit)), |blocked| tally.add(blocked))?;
    Ok(tally.finish())
}

/// `ours`, with only the rules that stop something in the crawl which none of `others` does.
pub fn missing_from(store: &Store, mut ours: List, others: &[FilterList]) -> Result<List> {
    let lacking = compare(store, &ours, others)?.rules_they_lack;
    ours.rules = lacking.into_iter().map(|at| ours.rules[at].clone()).collect();
    ours.held.clear();
    let names: Vec<_> = others.iter().map(|list| list.name.as_str()).collect();
    ours.title += &format!(", rules missing from {}", names.join(" and "));
    Ok(ours)
}
