//! How much one column says about the class.

use statrs::statistics::{Data, OrderStatistics, RankTieBreaker, Statistics};

use super::Dataset;

impl Dataset {
    /// Pearson's χ² of a binary column against the classes.
    pub fn chi_squared(&self, column: usize) -> f64 {
        let mut counts = vec![[0.0; 2]; self.classes.iter().max().map_or(0, |last| last + 1)];
        self.column(column)
            .zip(&self.classes)
            .for_each(|(value, &class)| counts[class][usize::from(value != 0.0)] += 1.0);
        let term = |of_class: &[f64; 2], bit: usize| {
            let with_bit: f64 = counts.iter().map(|other| other[bit]).sum();
            let expected = (of_class[0] + of_class[1]) * with_bit / self.rows.len() as f64;
            if expected > 0.0 { (of_class[bit] - expected).powi(2) / expected } else { 0.0 }
        };
        counts.iter().map(|of_class| term(of_class, 0) + term(of_class, 1)).sum()
    }

    /// Spearman's rank correlation of a column with the class; 0 if either never varies.
    pub fn spearman(&self, column: usize) -> f64 {
        let ranks = |values: Vec<f64>| Data::new(values).ranks(RankTieBreaker::Average);
        let (values, classes) =
            (ranks(self.column(column).map(f64::from).collect()), ranks(self.targets().0));
        let spread = values.iter().std_dev() * classes.iter().std_dev();
        if spread > 0.0 { values.iter().covariance(classes.iter()) / spread } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_of_a_two_by_two_table_are_the_textbook_ones() {
        let mut data = Dataset::new(vec!["bit".into(), "constant".into()]);
        for (bit, class, rows) in [(1.0, 1, 30), (1.0, 0, 10), (0.0, 1, 20), (0.0, 0, 40)] {
            (0..rows).for_each(|_| data.push(vec![bit, 1.0], class, 1.0));
        }
        // n(ad - bc)² over the margins, and φ, its root for each row.
        assert!((data.chi_squared(0) - 50.0 / 3.0).abs() < 1e-9);
        assert!((data.spearman(0) - (1.0f64 / 6.0).sqrt()).abs() < 1e-9);
        assert_eq!([data.chi_squared(1), data.spearman(1)], [0.0, 0.0]);
    }
}
