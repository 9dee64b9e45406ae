//! Folds for cross-validation that keep a group's rows together.

use std::collections::BTreeMap;

/// The fold of each group, given the group of every row. The largest group goes first, each to the
/// fold that holds the fewest rows so far.
pub fn grouped_folds<G: Ord + Clone>(
    groups: impl IntoIterator<Item = G>,
    folds: usize,
) -> BTreeMap<G, usize> {
    let mut sizes = BTreeMap::<G, usize>::new();
    groups.into_iter().for_each(|group| *sizes.entry(group).or_default() += 1);
    let mut by_size: Vec<_> = sizes.into_iter().collect();
    by_size.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
    let mut filled = vec![0; folds.max(1)];
    let deal = |(group, size)| {
        let fold = (0..filled.len()).min_by_key(|&fold| filled[fold]).unwrap_or(0);
        filled[fold] += size;
        (group, fold)
    };
    by_size.into_iter().map(deal).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_are_dealt_so_that_folds_hold_as_many_rows() {
        let folds = super::grouped_folds("aaaabbcd".chars(), 2);
        assert_eq!(folds.into_iter().collect::<Vec<_>>(), [('a', 0), ('b', 1), ('c', 1), ('d', 1)]);
    }
}
