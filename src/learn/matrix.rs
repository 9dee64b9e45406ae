//! Many rows of numbers, laid out for the learners that read a column at a time.

#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    rows: usize,
    /// One column after another.
    values: Vec<f32>,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, values: vec![0.0; rows * columns] }
    }

    /// `value` takes a row and a column.
    pub fn from_fn(rows: usize, columns: usize, mut value: impl FnMut(usize, usize) -> f32) -> Self {
        Self { rows, values: (0..rows * columns).map(|at| value(at % rows, at / rows)).collect() }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.values.len().checked_div(self.rows).unwrap_or(0)
    }

    #[inline]
    pub fn column(&self, column: usize) -> &[f32] {
        &self.values[column * self.rows..][..self.rows]
    }

    #[inline]
    pub fn set(&mut self, row: usize, column: usize, value: f32) {
        self.values[column * self.rows + row] = value;
    }

    pub fn with_rows(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.columns(), |row, column| self.column(column)[rows[row]])
    }

    pub fn with_columns(&self, columns: &[usize]) -> Self {
        Self {
            rows: self.rows,
            values: columns.iter().map(|&at| self.column(at)).collect::<Vec<_>>().concat(),
        }
    }
}

/// Rows to learn from. Classes are numbered from 0, and some may have no row.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    pub matrix: &'a Matrix,
    pub classes: &'a [usize],
    pub class_count: usize,
}

impl Examples<'_> {
    /// The rows of each class.
    pub(super) fn by_class(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.class_count];
        self.classes.iter().enumerate().for_each(|(row, &class)| rows[class].push(row));
        rows
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub class: usize,
    /// How far the best of the other classes is ahead of the last one. Where the last class stands
    /// for "none of these", a threshold on this trades recall for precision.
    pub lead: f32,
}

impl Prediction {
    /// From a score for each class. A tie goes to the lowest.
    pub(super) fn of_scores(scores: &[f32]) -> Self {
        let (last, others) = scores.split_last().expect("there is a class");
        Self { class: first_largest(scores), lead: others.iter().fold(f32::MIN, |a, &b| a.max(b)) - last }
    }
}

/// Where the largest value first stands; 0 if there is none.
pub fn first_largest<T: PartialOrd>(values: &[T]) -> usize {
    (0..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// Rows round a centre for each class, which only the first two columns tell.
#[cfg(test)]
pub(super) fn blobs(rows: usize, classes: usize, noise_columns: usize, seed: u64) -> (Matrix, Vec<usize>) {
    use rand::{RngExt, SeedableRng};
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let matrix = Matrix::from_fn(rows, 2 + noise_columns, |row, column| {
        let centre =
            [row % classes % 2, row % classes / 2].get(column).map_or(0.0, |&step| step as f32 * 1.5);
        centre + random.random::<f32>()
    });
    (matrix, (0..rows).map(|row| row % classes).collect())
}
