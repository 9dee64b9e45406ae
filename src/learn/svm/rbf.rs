//! The machine with a Gaussian kernel, as LIBSVM runs it: columns scaled to [-1, 1] on the training
//! rows, a machine for each pair of classes, and a vote. A tie goes to the class with more rows, such
//! as a background, and then to the lowest.
//!
//! A whole grid of parameters is trained at once, since its points share every distance.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::solver::{KernelRow, Machine, solve};
use crate::learn::simd::{decayed, range, vectorised};
use crate::learn::{Examples, Matrix, Prediction, first_largest};

/// Rows whose distances are worked out side by side.
const LANES: usize = 32;
const CACHE_BYTES: isize = 256 << 20;

/// C, and gamma in the kernel exp(-gamma |x - y|²).
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Rbf {
    pub cost: f64,
    pub gamma: f64,
}

/// For each point of `grid`, what its machines make of each row of `test`.
pub fn rbf_predictions(examples: Examples, test: &Matrix, grid: &[Rbf]) -> Vec<Vec<Prediction>> {
    let train = examples.matrix;
    let ranges: Vec<_> = (0..train.columns()).map(|column| range(train.column(column))).collect();
    let groups = examples.by_class().into_iter().enumerate().filter(|(_, rows)| !rows.is_empty());
    let mut classes: Vec<_> = (groups.collect::<Vec<_>>().into_par_iter())
        .map(|(number, rows)| Class { number, first: 0, points: Points::new(train, &rows, &ranges) })
        .collect();
    for at in 1..classes.len() {
        classes[at].first = classes[at - 1].first + classes[at - 1].points.count;
    }
    let within = RowCache::new(train.rows());
    let pairs: Vec<_> =
        (0..classes.len()).flat_map(|a| (a + 1..classes.len()).map(move |b| (a, b))).collect();
    let machines =
        pairs.par_iter().map(|&(a, b)| train_pair(&classes[a], &classes[b], &within, grid)).collect();
    let voters = Voters { classes, pairs, machines, grid, last: examples.class_count - 1 };

    let rows: Vec<_> = (0..test.rows()).collect();
    let tiles: Vec<_> =
        rows.par_chunks(LANES).map(|rows| voters.vote(&Points::new(test, rows, &ranges))).collect();
    (0..grid.len()).map(|point| tiles.iter().flat_map(|tile| &tile[point]).copied().collect()).collect()
}

/// Scaled rows, both one after another and in tiles of [`LANES`].
struct Points {
    count: usize,
    width: usize,
    rows: Vec<f32>,
    tiles: Vec<[f32; LANES]>,
}

impl Points {
    fn new(matrix: &Matrix, rows: &[usize], ranges: &[(f32, f32)]) -> Self {
        let (count, width) = (rows.len(), ranges.len());
        let tiles = vec![[0.0; LANES]; count.div_ceil(LANES) * width];
        let mut points = Self { count, width, rows: vec![0.0; count * width], tiles };
        for (column, &(low, high)) in ranges.iter().enumerate().filter(|(_, range)| range.0 < range.1) {
            for (at, &row) in rows.iter().enumerate() {
                let value = 2.0 * (matrix.column(column)[row] - low) / (high - low) - 1.0;
                points.rows[at * width + column] = value;
                points.tiles[at / LANES * width + column][at % LANES] = value;
            }
        }
        points
    }

    fn row(&self, at: usize) -> &[f32] {
        &self.rows[at * self.width..][..self.width]
    }

    /// Appends the squared distance of each point from `row`.
    fn distances(&self, row: &[f32], out: &mut Vec<f32>) {
        let end = out.len() + self.count;
        vectorised(
            #[inline(always)]
            || {
                for tile in 0..self.count.div_ceil(LANES) {
                    let mut sums = [0.0; LANES];
                    for (lanes, value) in self.tiles[tile * self.width..].iter().zip(row) {
                        for lane in 0..LANES {
                            sums[lane] += (lanes[lane] - value) * (lanes[lane] - value);
                        }
                    }
                    out.extend_from_slice(&sums);
                }
            },
        );
        out.truncate(end);
    }
}

struct Class {
    number: usize,
    /// The place of its first row, with all rows sorted by class.
    first: usize,
    points: Points,
}

/// Keeps the rows that are asked for first, as far as there is room.
struct RowCache {
    rows: Vec<OnceLock<KernelRow>>,
    room: AtomicIsize,
}

impl RowCache {
    fn new(rows: usize) -> Self {
        Self { rows: vec![OnceLock::new(); rows], room: CACHE_BYTES.into() }
    }

    fn get(&self, row: usize, make: impl FnOnce() -> Vec<f32>) -> KernelRow {
        self.rows[row].get().cloned().unwrap_or_else(|| {
            let values = KernelRow::from(make());
            if self.room.fetch_sub(size_of_val(&*values) as isize, Relaxed) > 0 {
                self.rows[row].get_or_init(|| values.clone());
            }
            values
        })
    }
}

/// A machine for each point of the grid, positive for `a`. Distances `within` a class serve all its pairs.
fn train_pair(a: &Class, b: &Class, within: &RowCache, grid: &[Rbf]) -> Vec<Machine> {
    let rows = a.points.count + b.points.count;
    let positive: Vec<_> = (0..rows).map(|row| row < a.points.count).collect();
    let place = |row: usize| if positive[row] { (a, row) } else { (b, row - a.points.count) };
    let measure = |row: usize| {
        let ((own, at), mut all) = (place(row), Vec::with_capacity(rows + LANES));
        for class in [a, b] {
            if class.number == own.number {
                all.extend_from_slice(&within.get(own.first + at, || {
                    let mut distances = Vec::new();
                    own.points.distances(own.points.row(at), &mut distances);
                    distances
                }));
            } else {
                class.points.distances(own.points.row(at), &mut all);
            }
        }
        all
    };
    let distances = RowCache::new(rows);
    let mut machines = vec![Machine::default(); grid.len()];
    let mut order: Vec<_> = (0..grid.len()).collect();
    order.sort_by(|&a, &b| {
        grid[a].gamma.total_cmp(&grid[b].gamma).then(grid[a].cost.total_cmp(&grid[b].cost))
    });
    for points in order.chunk_by(|&a, &b| grid[a].gamma == grid[b].gamma) {
        let (kernels, gamma) = (RowCache::new(rows), grid[points[0]].gamma);
        let row = |row| kernels.get(row, || decayed(&distances.get(row, || measure(row)), gamma as f32));
        // Once no weight is held back by C, a larger C changes nothing.
        let mut unbounded: Option<usize> = None;
        for &point in points {
            let cost = grid[point].cost;
            machines[point] =
                unbounded.map_or_else(|| solve(&positive, cost, &row), |at| machines[at].clone());
            unbounded = machines[point].terms.iter().all(|term| term.1.abs() < cost).then_some(point);
        }
    }
    for (row, _) in machines.iter_mut().flat_map(|machine| &mut machine.terms) {
        let (class, at) = place(*row);
        *row = class.first + at;
    }
    machines
}

struct Voters<'a> {
    classes: Vec<Class>,
    pairs: Vec<(usize, usize)>,
    /// By pair, then by point of the grid.
    machines: Vec<Vec<Machine>>,
    grid: &'a [Rbf],
    last: usize,
}

impl Voters<'_> {
    /// For each point of the grid, the predictions for up to [`LANES`] rows.
    fn vote(&self, test: &Points) -> Vec<Vec<Prediction>> {
        let mut distances = Vec::new();
        for Class { points, .. } in &self.classes {
            for at in 0..points.count {
                test.distances(points.row(at), &mut distances);
                distances.resize(distances.len().next_multiple_of(LANES), 0.0);
            }
        }
        let at_point = |(point, rbf): (usize, &Rbf)| {
            let kernels = decayed(&distances, rbf.gamma as f32);
            let mut votes = vec![[0_u32; LANES]; self.classes.len()];
            let mut leads = vec![[0.0; LANES]; self.classes.len()];
            for (&(a, b), machines) in self.pairs.iter().zip(&self.machines) {
                let margins = margins(&machines[point], kernels.as_chunks().0);
                let wins = margins.map(|margin| u32::from(margin > 0.0));
                votes[a].iter_mut().zip(wins).for_each(|(votes, win)| *votes += win);
                votes[b].iter_mut().zip(wins).for_each(|(votes, win)| *votes += 1 - win);
                if self.classes[b].number == self.last {
                    leads[a] = margins;
                }
            }
            let others = self.classes.iter().filter(|class| class.number != self.last).count();
            let predict = |lane: usize| {
                let votes: Vec<_> = votes
                    .iter()
                    .zip(&self.classes)
                    .map(|(votes, class)| (votes[lane], class.points.count))
                    .collect();
                let lead = leads[first_largest(&votes[..others])][lane] as f32;
                Prediction { class: self.classes[first_largest(&votes)].number, lead }
            };
            (0..test.count).map(predict).collect()
        };
        self.grid.iter().enumerate().map(at_point).collect()
    }
}

fn margins(machine: &Machine, kernels: &[[f32; LANES]]) -> [f64; LANES] {
    vectorised(
        #[inline(always)]
        || {
            let mut margins = [machine.bias; LANES];
            for &(row, weight) in &machine.terms {
                for (margin, &value) in margins.iter_mut().zip(&kernels[row]) {
                    *margin += weight * f64::from(value);
                }
            }
            margins
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::matrix::blobs;

    #[test]
    fn each_point_of_a_grid_predicts_as_it_would_alone() {
        let ((matrix, classes), (test, truth)) = (blobs(120, 4, 1, 1), blobs(70, 4, 1, 2));
        let examples = Examples { matrix: &matrix, classes: &classes, class_count: 5 };
        let grid = [(0.01, 2.0), (2048.0, 2.0), (8192.0, 2.0), (2048.0, 0.5)]
            .map(|(cost, gamma)| Rbf { cost, gamma });
        for (rbf, together) in grid.iter().zip(rbf_predictions(examples, &test, &grid)) {
            assert_eq!(together, rbf_predictions(examples, &test, &[*rbf])[0]);
            assert!(rbf.cost < 1.0 || together.iter().map(|guess| guess.class).eq(truth.iter().copied()));
        }
    }

    #[test]
    fn tied_vote_goes_to_the_larger_class() {
        let matrix = Matrix::zeros(4, 1);
        let points = |rows: &[usize]| Points::new(&matrix, rows, &[(0.0, 1.0)]);
        let class =
            |(number, rows): (usize, &[usize])| Class { number, first: rows[0], points: points(rows) };
        let voters = Voters {
            classes: [&[0][..], &[1], &[2, 3]].into_iter().enumerate().map(class).collect(),
            pairs: vec![(0, 1), (0, 2), (1, 2)],
            // Each class wins once.
            machines: [1.0, -1.0, 1.0].map(|bias| vec![Machine { terms: Vec::new(), bias }]).into(),
            grid: &[Rbf { cost: 1.0, gamma: 1.0 }],
            last: 2,
        };
        assert_eq!(voters.vote(&points(&[0]))[0][0].class, 2);
    }

    #[test]
    fn margin_is_that_of_the_scaled_rows_and_a_constant_column_counts_for_nothing() {
        let matrix = Matrix::from_fn(2, 2, |row, column| [[10.0, 7.0], [30.0, 7.0]][row][column]);
        let test = Matrix::from_fn(1, 2, |_, column| [15.0, 99.0][column]);
        let examples = Examples { matrix: &matrix, classes: &[0, 1], class_count: 2 };
        let lead = rbf_predictions(examples, &test, &[Rbf { cost: 100.0, gamma: 1.0 }])[0][0].lead;
        // The rows scale to -1 and 1, and the test to -0.5.
        let expected = ((-0.25f32).exp() - (-2.25f32).exp()) / (1.0 - (-4f32).exp());
        assert!((lead - expected).abs() < 1e-5);
    }
}
