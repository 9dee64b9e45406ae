//! A machine for thousands of columns of any scale, which needs no tuning.
//!
//! Each value becomes its normal score among the training rows, and each column is weighted by how
//! much use a forest has for it. The kernel is Laplacian, exp(-gamma |x - y|₁), so a few wild columns
//! do little harm. Each class gets one machine against all the rest.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::solver::{KernelRow, Machine, solve};
use crate::learn::simd::{Block, decayed, manhattan};
use crate::learn::{Examples, ExtraTrees, Forestry, Impurity, Matrix, Prediction};

const COST: f64 = 30.0;
/// Gamma, times the mean distance between training rows.
const SHARPNESS: f32 = 0.5;
const WEIGHING_TREES: usize = 32;
const MOST_COLUMNS: usize = 2048;
/// How many training values stand for a column's distribution.
const LANDMARKS: usize = 1024;
/// Normal scores beyond this are all alike.
const WIDEST_SCORE: f64 = 3.0;
/// Rows that stay in the cache while all the others pass by.
const HELD: usize = 16;

pub struct RankSvm {
    scales: Vec<Scale>,
    rows: Vec<Vec<Block>>,
    gamma: f32,
    machines: Vec<Machine>,
}

/// Turns one column's values into bytes.
struct Scale {
    column: usize,
    /// Distinct training values, rising.
    landmarks: Vec<f32>,
    /// The byte for a value below the first landmark, at it, between it and the next, and so on.
    bytes: Vec<u8>,
}

impl RankSvm {
    /// The kernel of all pairs of training rows is held in memory: 1.6 GB for so many.
    pub const MOST_ROWS: usize = 20_000;

    pub fn fit(examples: Examples, seed: u64) -> Result<Self> {
        let (matrix, most) = (examples.matrix, Self::MOST_ROWS);
        ensure!(matrix.rows() <= Self::MOST_ROWS, "the rank SVM learns from {most} rows at most");
        let forestry = Forestry { trees: WEIGHING_TREES, impurity: Impurity::Gini, seed };
        let scales = scales(matrix, &ExtraTrees::fit(examples, forestry).importances());
        let rows = encode(&scales, matrix);

        let sample: Vec<_> = rows.iter().step_by(rows.len().div_ceil(251)).cloned().collect();
        let total: f64 = distances(&sample, &sample).concat().into_iter().map(f64::from).sum();
        let gamma = SHARPNESS * sample.len().pow(2) as f32 / total.max(1.0) as f32;
        let kernel: Vec<_> = rows.par_chunks(HELD).flat_map_iter(|some| kernel(some, &rows, gamma)).collect();
        let against_rest = |class: usize| {
            let positive: Vec<_> = examples.classes.iter().map(|&other| other == class).collect();
            solve(&positive, COST, &|row| kernel[row].clone())
        };
        let machines = (0..examples.class_count).into_par_iter().map(against_rest).collect();
        Ok(Self { scales, rows, gamma, machines })
    }

    pub fn predict(&self, test: &Matrix) -> Vec<Prediction> {
        let predict = |values: KernelRow| {
            let margin = |Machine { terms, bias }: &Machine| match terms.is_empty() && *bias < 0.0 {
                // A class that training never saw is behind all the others.
                true => -9.0,
                false => {
                    (bias + terms.iter().map(|&(row, weight)| weight * f64::from(values[row])).sum::<f64>())
                        as f32
                }
            };
            Prediction::of_scores(&self.machines.iter().map(margin).collect::<Vec<_>>())
        };
        let rows = encode(&self.scales, test);
        rows.par_chunks(HELD)
            .flat_map_iter(|some| kernel(some, &self.rows, self.gamma).map(predict))
            .collect()
    }
}

/// A scale for each of the most important columns.
fn scales(matrix: &Matrix, importances: &[f64]) -> Vec<Scale> {
    let mut columns: Vec<_> = (0..importances.len()).filter(|&column| importances[column] > 0.0).collect();
    columns.sort_by(|&a, &b| importances[b].total_cmp(&importances[a]));
    columns.truncate(MOST_COLUMNS);
    let top = columns.get(columns.len() / 100).map_or(1.0, |&column| importances[column]);
    let scale = |&column: &usize| {
        let reach = 127.0 * (importances[column] / top).min(1.0).sqrt() / WIDEST_SCORE;
        let values = matrix.column(column);
        let count = values.len().min(LANDMARKS);
        let mut sample: Vec<_> = (0..count).map(|at| values[at * values.len() / count]).collect();
        sample.sort_unstable_by(f32::total_cmp);
        let byte = |rank: f64| {
            let score = Normal::standard().inverse_cdf((rank + 0.5) / (count + 1) as f64);
            (128.0 + reach * score.clamp(-WIDEST_SCORE, WIDEST_SCORE)).round() as u8
        };
        let (mut scale, mut below) = (Scale { column, landmarks: Vec::new(), bytes: vec![byte(0.0)] }, 0.0);
        for tied in sample.chunk_by(|a, b| a == b) {
            let ties = tied.len() as f64;
            scale.landmarks.push(tied[0]);
            scale.bytes.extend([byte(below + ties / 2.0), byte(below + ties)]);
            below += ties;
        }
        scale
    };
    columns.par_iter().map(scale).collect()
}

fn encode(scales: &[Scale], matrix: &Matrix) -> Vec<Vec<Block>> {
    let encode_block = |scales: &[Scale]| {
        let mut blocks = vec![Block::default(); matrix.rows()];
        for (lane, Scale { column, landmarks, bytes }) in scales.iter().enumerate() {
            for (block, value) in blocks.iter_mut().zip(matrix.column(*column)) {
                let below = landmarks.partition_point(|landmark| landmark < value);
                block[lane] = bytes[2 * below + usize::from(landmarks.get(below) == Some(value))];
            }
        }
        blocks
    };
    let blocks: Vec<_> = scales.par_chunks(size_of::<Block>()).map(encode_block).collect();
    (0..matrix.rows()).map(|row| blocks.iter().map(|blocks| blocks[row]).collect()).collect()
}

/// For each of `some`, its distance from each of `all`.
fn distances(some: &[Vec<Block>], all: &[Vec<Block>]) -> Vec<Vec<f32>> {
    let mut rows = vec![vec![0.0; all.len()]; some.len()];
    for (at, other) in all.iter().enumerate() {
        for (four, rows) in some.chunks(4).zip(rows.chunks_mut(4)) {
            let sums = manhattan(other, std::array::from_fn(|place| &four[place.min(four.len() - 1)][..]));
            rows.iter_mut().zip(sums).for_each(|(row, sum)| row[at] = sum as f32);
        }
    }
    rows
}

fn kernel(some: &[Vec<Block>], all: &[Vec<Block>], gamma: f32) -> impl Iterator<Item = KernelRow> + use<> {
    distances(some, all).into_iter().map(move |distances| decayed(&distances, gamma).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::matrix::blobs;

    #[test]
    fn two_telling_columns_are_found_among_noise_of_any_scale() {
        let stretched = |(matrix, classes): (Matrix, Vec<usize>)| {
            let value =
                |row: usize, column: usize| (matrix.column(column)[row] * (1 + column % 9) as f32).exp();
            (Matrix::from_fn(matrix.rows(), matrix.columns(), value), classes)
        };
        let ((matrix, classes), (test, truth)) =
            (stretched(blobs(600, 4, 40, 1)), stretched(blobs(99, 4, 40, 2)));
        let machine =
            RankSvm::fit(Examples { matrix: &matrix, classes: &classes, class_count: 5 }, 1).unwrap();
        let right =
            machine.predict(&test).iter().zip(truth).filter(|(guess, truth)| guess.class == *truth).count();
        assert!(right >= 94, "{right} of 99");
    }
}
