//! Quinlan's ID3 on binary columns: splits by information gain until nothing is gained, unpruned.

use super::{Dataset, Node, Split, Tree};

pub fn fit(data: &Dataset) -> Tree {
    let mut tree = Tree(Vec::new());
    grow(&mut tree, data, (0..data.rows.len()).collect());
    tree
}

/// The entropy of `all` rows of which `positive` have class 1, times their number.
fn disorder([positive, all]: [f64; 2]) -> f64 {
    [positive, all - positive]
        .iter()
        .filter(|&&part| part > 0.0)
        .map(|part| -part * (part / all).log2())
        .sum()
}

fn grow(tree: &mut Tree, data: &Dataset, rows: Vec<usize>) {
    let mut whole = [0.0; 2];
    let mut with_bit = vec![[0.0; 2]; data.columns.len()];
    for &row in &rows {
        let set = with_bit.iter_mut().zip(&data.rows[row]).filter(|(_, value)| **value != 0.0);
        for counts in set.map(|(counts, _)| counts).chain([&mut whole]) {
            *counts = [counts[0] + data.classes[row] as f64, counts[1] + 1.0];
        }
    }
    let at = tree.0.len();
    tree.0.push(Node { value: (whole[0] / whole[1].max(1.0)) as f32, weight: whole[1] as f32, split: None });
    let gain =
        |set: &[f64; 2]| disorder(whole) - disorder(*set) - disorder([whole[0] - set[0], whole[1] - set[1]]);
    let best = with_bit.iter().map(gain).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    if let Some((column, _)) = best.filter(|(_, gain)| *gain > 1e-9) {
        let (lows, highs) = rows.into_iter().partition(|&row| data.rows[row][column] == 0.0);
        grow(tree, data, lows);
        tree.0[at].split = Some(Split { column, threshold: 0.5, low: at + 1, high: tree.0.len() });
        grow(tree, data, highs);
    }
}
