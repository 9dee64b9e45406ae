//! Yan and Kaur's selection of columns: drop the unimportant, then keep one of each cluster of
//! columns that say the same, since those share their importance and each looks weak.

use kodama::{Dendrogram, Method, linkage};
use rayon::prelude::*;

use super::simd::{dot, vectorised};
use super::{Examples, ExtraTrees, Forestry, Matrix, first_largest};

/// The share of all importance that the first step keeps.
const KEPT_IMPORTANCE: f64 = 0.99;
/// The numbers of clusters that are tried at first, and then round the best of those.
const CUTS: [usize; 2] = [50, 20];

/// How far apart two columns are, given their correlation r.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnDistance {
    /// sqrt(1 - r), which orders pairs as the Euclidean distance of standardised columns does
    Euclidean,
    /// sqrt(1 - |r|), under which a column and its opposite are the same
    Absolute,
}

pub struct Selection {
    /// How many columns the first step kept.
    pub important: usize,
    pub silhouette: f64,
    /// One for each cluster, in the order of the matrix.
    pub columns: Vec<usize>,
}

pub fn select(examples: Examples, forestry: Forestry, distance: ColumnDistance) -> Selection {
    let importances = ExtraTrees::fit(examples, forestry).importances();
    let mut ranked: Vec<_> = (0..importances.len()).filter(|&column| importances[column] > 0.0).collect();
    ranked.sort_by(|&a, &b| importances[b].total_cmp(&importances[a]));
    let mut sum = 0.0;
    ranked.retain(|&column| {
        sum += importances[column];
        sum - importances[column] < KEPT_IMPORTANCE
    });
    let (clusters, silhouette) = cluster(&distances(&examples.matrix.with_columns(&ranked), distance));
    let mut is_taken = vec![false; ranked.len()];
    let firsts =
        ranked.iter().zip(clusters).filter(|(_, cluster)| !std::mem::replace(&mut is_taken[*cluster], true));
    let mut columns: Vec<_> = firsts.map(|(&column, _)| column).collect();
    columns.sort_unstable();
    Selection { important: ranked.len(), silhouette, columns }
}

/// For each column, its distance from each later one.
fn distances(matrix: &Matrix, distance: ColumnDistance) -> Vec<Vec<f32>> {
    let to_unit = |column: usize| {
        let values = matrix.column(column).iter().map(|&value| f64::from(value));
        let mean = values.clone().sum::<f64>() / matrix.rows() as f64;
        let length = values.clone().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
        values.map(|value| ((value - mean) / length) as f32).collect()
    };
    let units: Vec<Vec<f32>> = (0..matrix.columns()).into_par_iter().map(to_unit).collect();
    let mut rows = vec![Vec::new(); units.len()];
    // A few columns stay in the cache while the others pass by.
    const HELD: usize = 8;
    rows.par_chunks_mut(HELD).enumerate().for_each(|(chunk, rows)| {
        for (later, other) in units.iter().enumerate().skip(chunk * HELD) {
            for (row, own) in rows.iter_mut().zip(&units[chunk * HELD..later]) {
                let r = vectorised(
                    #[inline(always)]
                    || dot(own, other),
                );
                row.push(
                    (1.0 - if distance == ColumnDistance::Absolute { r.abs() } else { r }).max(0.0).sqrt(),
                );
            }
        }
    });
    rows
}

/// Each item's cluster by average linkage, at the cut with the best silhouette, and that silhouette.
fn cluster(later: &[Vec<f32>]) -> (Vec<usize>, f64) {
    let items = later.len();
    if items < 3 {
        return ((0..items).collect(), 0.0);
    }
    let tree = linkage(&mut later.concat(), items, Method::Average);
    let from =
        |a: usize| (0..a).map(|b| later[b][a - b - 1]).chain([0.0]).chain(later[a].iter().copied()).collect();
    let square: Vec<Vec<f32>> = (0..items).into_par_iter().map(from).collect();
    let (mut span, mut best) = ((2, items - 1), (2, f64::MIN));
    for cuts in CUTS {
        let mut counts: Vec<_> = (0..cuts).map(|at| span.0 + (span.1 - span.0) * at / (cuts - 1)).collect();
        counts.dedup();
        let scores: Vec<_> =
            counts.par_iter().map(|&count| silhouette(&square, &cut(&tree, count), count)).collect();
        let at = first_largest(&scores);
        span = (counts[at.saturating_sub(1)], counts[(at + 1).min(counts.len() - 1)]);
        if scores[at] > best.1 {
            best = (counts[at], scores[at]);
        }
    }
    (cut(&tree, best.0), best.1)
}

/// Each item's cluster, from 0, when the merging stops at `count` clusters.
fn cut(tree: &Dendrogram<f32>, count: usize) -> Vec<usize> {
    let items = tree.observations();
    let mut clusters = vec![None; 2 * items - count];
    let mut unused = 0..count;
    for node in (0..clusters.len()).rev() {
        clusters[node] = clusters[node].or_else(|| unused.next());
        if let Some(step) = node.checked_sub(items).map(|step| &tree[step]) {
            (clusters[step.cluster1], clusters[step.cluster2]) = (clusters[node], clusters[node]);
        }
    }
    clusters.into_iter().take(items).flatten().collect()
}

fn silhouette(distances: &[Vec<f32>], clusters: &[usize], count: usize) -> f64 {
    let mut sizes = vec![0.0; count];
    clusters.iter().for_each(|&cluster| sizes[cluster] += 1.0);
    let of_item = |(distances, &own): (&Vec<f32>, &usize)| {
        let mut sums = vec![0.0; count];
        distances.iter().zip(clusters).for_each(|(distance, &cluster)| sums[cluster] += distance);
        let inside = std::mem::replace(&mut sums[own], f32::INFINITY) / (sizes[own] - 1.0);
        let outside = sums.iter().zip(&sizes).map(|(sum, size)| sum / size).fold(f32::INFINITY, f32::min);
        f64::from((outside - inside) / outside.max(inside).max(f32::MIN_POSITIVE))
    };
    // An item that is alone counts 0.
    let accompanied = distances.iter().zip(clusters).filter(|(_, own)| sizes[**own] > 1.0);
    accompanied.map(of_item).sum::<f64>() / clusters.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Impurity;
    use crate::learn::matrix::blobs;

    const FORESTRY: Forestry = Forestry { trees: 100, impurity: Impurity::Entropy, seed: 1 };

    #[test]
    fn copy_of_a_column_halves_its_importance_and_selection_restores_it() {
        let (plain, classes) = blobs(200, 4, 3, 1);
        let examples = |matrix| Examples { matrix, classes: &classes, class_count: 4 };
        let first = |matrix| ExtraTrees::fit(examples(matrix), FORESTRY).importances()[0];
        let doubled = plain.with_columns(&[0, 0, 1, 2, 3, 4]);
        let selected =
            doubled.with_columns(&select(examples(&doubled), FORESTRY, ColumnDistance::Euclidean).columns);
        assert!((0.4..0.62).contains(&(first(&doubled) / first(&plain))));
        assert!((0.9..1.15).contains(&(first(&selected) / first(&plain))));
    }

    #[test]
    fn opposite_columns_are_twins_only_by_the_absolute_distance() {
        let matrix = Matrix::from_fn(5, 2, |row, column| row as f32 * [1.0, -3.0][column]);
        assert!((distances(&matrix, ColumnDistance::Euclidean)[0][0] - 2f32.sqrt()).abs() < 1e-3);
        assert!(distances(&matrix, ColumnDistance::Absolute)[0][0] < 1e-3);
    }

    #[test]
    fn points_on_a_line_are_cut_where_the_silhouette_is_best() {
        let points = [0.0f32, 1.0, 10.0, 11.0, 30.0];
        let later: Vec<_> = (0..5).map(|a| points[a + 1..].iter().map(|b| b - points[a]).collect()).collect();
        let (clusters, score) = cluster(&later);
        assert!(clusters[0] == clusters[1] && clusters[2] == clusters[3] && clusters[1] != clusters[2]);
        assert!((score - 2.0 * (9.5 / 10.5 + 8.5 / 9.5) / 5.0).abs() < 1e-6);
    }
}
