//! Folds for cross-validation that keep a group's rows together, or spread a class's rows evenly.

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

/// The fold of each row, given its class. Rows are dealt in turn, one class after another.
pub fn stratified_folds(classes: &[usize], folds: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..classes.len()).collect();
    order.sort_by_key(|&row| classes[row]);
    let mut dealt = vec![0; classes.len()];
    order.into_iter().enumerate().for_each(|(turn, row)| dealt[row] = turn % folds);
    dealt
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_class_is_spread_over_the_folds() {
        assert_eq!(super::stratified_folds(&[1, 0, 1, 0, 1, 0, 0], 3), [1, 0, 2, 1, 0, 2, 0]);
    }

    #[test]
    fn groups_are_dealt_so_that_folds_hold_as_many_rows() {
        let folds = super::grouped_folds("aaaabbcd".chars(), 2);
        assert_eq!(folds.into_iter().collect::<Vec<_>>(), [('a', 0), ('b', 1), ('c', 1), ('d', 1)]);
    }
}
