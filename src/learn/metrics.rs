//! How well predictions match the truth. A share of nothing is NaN.

/// Counts of rows by true class, then by predicted class.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Confusion(Vec<Vec<usize>>);

impl Confusion {
    /// From pairs of the true and the predicted class.
    pub fn of(classes: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut counts = vec![vec![0; classes]; classes];
        pairs.into_iter().for_each(|(truth, predicted)| counts[truth][predicted] += 1);
        Self(counts)
    }

    pub fn count(&self, truth: usize, predicted: usize) -> usize {
        self.0[truth][predicted]
    }

    pub fn accuracy(&self) -> f64 {
        let right: usize = (0..self.0.len()).map(|class| self.0[class][class]).sum();
        right as f64 / self.0.iter().flatten().sum::<usize>() as f64
    }

    pub fn precision(&self, class: usize) -> f64 {
        self.0[class][class] as f64 / self.predicted(class) as f64
    }

    pub fn recall(&self, class: usize) -> f64 {
        self.0[class][class] as f64 / self.actual(class) as f64
    }

    pub fn f1(&self, class: usize) -> f64 {
        2.0 * self.0[class][class] as f64 / (self.predicted(class) + self.actual(class)) as f64
    }

    fn predicted(&self, class: usize) -> usize {
        self.0.iter().map(|row| row[class]).sum()
    }

    fn actual(&self, class: usize) -> usize {
        self.0[class].iter().sum()
    }
}

/// Recall and precision at each distinct score, highest first, from pairs of a score and the truth.
pub fn precision_recall(scored: &[(f32, bool)]) -> Vec<(f64, f64)> {
    let mut scored = scored.to_vec();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let positives = scored.iter().filter(|(_, truth)| *truth).count() as f64;
    let (mut taken, mut right) = (0.0, 0.0);
    let point = |tied: &[(f32, bool)]| {
        taken += tied.len() as f64;
        right += tied.iter().filter(|(_, truth)| *truth).count() as f64;
        (right / positives, right / taken)
    };
    scored.chunk_by(|a, b| a.0 == b.0).map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn precision_counts_down_a_column_and_recall_along_a_row() {
        let confusion = Confusion::of(2, [(1, 1), (1, 0), (1, 0), (1, 1), (0, 1), (0, 0)]);
        let figures = [confusion.precision(1), confusion.recall(1), confusion.f1(1), confusion.accuracy()];
        assert_eq!(figures, [2.0 / 3.0, 0.5, 4.0 / 7.0, 0.5]);
    }

    #[test]
    fn tied_scores_make_one_point_of_the_curve() {
        assert_eq!(
            precision_recall(&[(0.2, true), (0.9, true), (0.2, false), (0.2, false)]),
            [(0.5, 1.0), (1.0, 0.5)]
        );
    }
}
