//! Classifiers whose margin is a weighted sum of the columns.

use anyhow::Result;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use smartcore::linalg::basic::arrays::Array;
use smartcore::linear::logistic_regression::{LogisticRegression, LogisticRegressionParameters};

use super::Dataset;

const SVM_COST: f64 = 1.0;
const SVM_PASSES: usize = 100;

pub struct Linear {
    weights: Vec<f64>,
    bias: f64,
}

impl Linear {
    /// Positive for class 1.
    pub fn margin(&self, row: &[f32]) -> f64 {
        self.bias
            + self.weights.iter().zip(row).map(|(weight, &value)| weight * f64::from(value)).sum::<f64>()
    }

    /// Bernoulli naive Bayes with Laplace smoothing, whose log odds are linear in the bits.
    pub fn naive_bayes(data: &Dataset) -> Self {
        let rows = [0, 1].map(|class| data.classes.iter().filter(|&&other| other == class).count() as f64);
        let mut model = Self { weights: Vec::new(), bias: ((rows[1] + 1.0) / (rows[0] + 1.0)).ln() };
        for column in 0..data.columns.len() {
            let mut set = [1.0; 2];
            data.column(column).zip(&data.classes).for_each(|(value, &class)| set[class] += f64::from(value));
            let [no, yes] = [0, 1].map(|class| set[class] / (rows[class] + 2.0));
            let unset = ((1.0 - yes) / (1.0 - no)).ln();
            model.bias += unset;
            model.weights.push((yes / no).ln() - unset);
        }
        model
    }

    pub fn logistic(data: &Dataset) -> Result<Self> {
        let classes: Vec<_> = data.classes.iter().map(|&class| class as u32).collect();
        let fitted = LogisticRegression::fit(
            &data.matrix()?,
            &classes,
            LogisticRegressionParameters::default().with_alpha(1.0),
        )?;
        Ok(Self {
            weights: fitted.coefficients().iterator(0).copied().collect(),
            bias: *fitted.intercept().get((0, 0)),
        })
    }

    /// A linear support vector machine by dual coordinate descent (Hsieh and others, 2008), which
    /// takes time in proportion to the rows where a kernel solver takes their square.
    pub fn svm(data: &Dataset) -> Self {
        let mut model = Self { weights: vec![0.0; data.columns.len()], bias: 0.0 };
        let lengths: Vec<_> = data
            .rows
            .iter()
            .map(|row| 1.0 + row.iter().map(|&value| f64::from(value * value)).sum::<f64>())
            .collect();
        let mut duals = vec![0.0; data.rows.len()];
        let mut order: Vec<_> = (0..data.rows.len()).collect();
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..SVM_PASSES {
            order.shuffle(&mut random);
            for &at in &order {
                let (row, sign) = (&data.rows[at], [-1.0, 1.0][data.classes[at]]);
                let dual = (duals[at] - (sign * model.margin(row) - 1.0) / lengths[at]).clamp(0.0, SVM_COST);
                let step = sign * (dual - std::mem::replace(&mut duals[at], dual));
                if step != 0.0 {
                    model.bias += step;
                    model
                        .weights
                        .iter_mut()
                        .zip(row)
                        .for_each(|(weight, &value)| *weight += step * f64::from(value));
                }
            }
        }
        model
    }
}
