//! Rows of numbers, each with a class and a weight.

use anyhow::Result;
use smartcore::linalg::basic::matrix::DenseMatrix;

/// Classes are numbered from 0. Where there are two, 1 is the one looked for.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<f32>>,
    pub classes: Vec<usize>,
    pub weights: Vec<f32>,
}

impl Dataset {
    pub fn new(columns: Vec<String>) -> Self {
        Self { columns, ..Self::default() }
    }

    pub fn push(&mut self, row: Vec<f32>, class: usize, weight: f32) {
        assert_eq!(row.len(), self.columns.len(), "a row has a value for each column");
        self.rows.push(row);
        self.classes.push(class);
        self.weights.push(weight);
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = f32> {
        self.rows.iter().map(move |row| row[column])
    }

    /// All values, one column after another.
    pub(super) fn by_column(&self) -> Vec<f64> {
        (0..self.columns.len()).flat_map(|column| self.column(column)).map(f64::from).collect()
    }

    pub(super) fn matrix(&self) -> Result<DenseMatrix<f64>> {
        Ok(DenseMatrix::new(self.rows.len(), self.columns.len(), self.by_column(), true)?)
    }

    /// The classes and the weights as other crates take them.
    pub(super) fn targets(&self) -> (Vec<f64>, Vec<f64>) {
        (
            self.classes.iter().map(|&class| class as f64).collect(),
            self.weights.iter().map(|&weight| weight.into()).collect(),
        )
    }
}
