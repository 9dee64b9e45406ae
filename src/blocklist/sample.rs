//! Picks few sites that between them exercise every rule.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

/// The places in `sites` of enough of them to have each item `times` times, or as often as it
/// occurs. A site lists an item once.
pub fn sample(sites: &[&[u64]], times: usize) -> Vec<usize> {
    let mut exercised = FxHashMap::<u64, usize>::default();
    let mut queue: BinaryHeap<_> =
        sites.iter().enumerate().map(|(at, items)| (items.len(), Reverse(at))).collect();
    let mut picked = Vec::new();
    // A site's worth only falls, so the best of the queue need only beat the next one's old worth.
    while let Some((queued, Reverse(at))) = queue.pop() {
        let worth =
            sites[at].iter().filter(|item| exercised.get(item).is_none_or(|&seen| seen < times)).count();
        if worth == queued && worth > 0 {
            sites[at].iter().for_each(|item| *exercised.entry(*item).or_default() += 1);
            picked.push(at);
        } else if worth > 0 {
            queue.push((worth, Reverse(at)));
        }
    }
    picked.sort_unstable();
    picked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_rule_is_exercised_by_the_sites_that_rare_ones_need() {
        let sites: [&[u64]; 7] = [&[1], &[1], &[1, 2], &[], &[1], &[1, 3], &[1, 2]];
        assert_eq!(sample(&sites, 3), [2, 5, 6]);
        assert_eq!(sample(&sites, 4), [0, 2, 5, 6]);
    }
}
