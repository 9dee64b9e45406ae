//! Rows of numbers, each with a class and a weight.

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

    /// The rows at these positions, in their order.
    pub fn select(&self, positions: impl IntoIterator<Item = usize>) -> Self {
        let mut part = Self::new(self.columns.clone());
        positions
            .into_iter()
            .for_each(|at| part.push(self.rows[at].clone(), self.classes[at], self.weights[at]));
        part
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = f32> {
        self.rows.iter().map(move |row| row[column])
    }

    /// All values, one column after another.
    pub(super) fn by_column(&self) -> Vec<f64> {
        (0..self.columns.len()).flat_map(|column| self.column(column)).map(f64::from).collect()
    }

    /// The classes and the weights as other crates take them.
    pub(super) fn targets(&self) -> (Vec<f64>, Vec<f64>) {
        (
            self.classes.iter().map(|&class| class as f64).collect(),
            self.weights.iter().map(|&weight| weight.into()).collect(),
        )
    }
}
