//! The alternating decision tree of Freund and Mason (1999), on binary columns.

use super::Dataset;

const ROUNDS: usize = 20;

/// A prediction node: what it adds to the margin of a row whose bits are as `path` says.
struct Prediction {
    path: Vec<(usize, bool)>,
    value: f64,
}

impl Prediction {
    fn applies(&self, row: &[f32]) -> bool {
        self.path.iter().all(|&(column, set)| (row[column] != 0.0) == set)
    }
}

pub struct AlternatingTree(Vec<Prediction>);

impl AlternatingTree {
    pub fn fit(data: &Dataset) -> Self {
        let mut tree = Self(Vec::new());
        let mut weights = vec![1.0; data.rows.len()];
        tree.add(Vec::new(), data, &mut weights);
        for _ in 0..ROUNDS {
            let splits = tree.0.iter().flat_map(|node| {
                gains(node, data, &weights)
                    .into_iter()
                    .enumerate()
                    .map(|(column, gain)| (&node.path, column, gain))
            });
            let Some((path, column, _)) = splits.max_by(|a, b| a.2.total_cmp(&b.2)) else { break };
            for path in [true, false].map(|set| [&path[..], &[(column, set)]].concat()) {
                tree.add(path, data, &mut weights);
            }
        }
        tree
    }

    fn add(&mut self, path: Vec<(usize, bool)>, data: &Dataset, weights: &mut [f64]) {
        let mut node = Prediction { path, value: 0.0 };
        let rows: Vec<_> = (0..weights.len()).filter(|&row| node.applies(&data.rows[row])).collect();
        let mut by_class = [1.0f64; 2];
        rows.iter().for_each(|&row| by_class[data.classes[row]] += weights[row]);
        node.value = (by_class[1] / by_class[0]).ln() / 2.0;
        rows.iter().for_each(|&row| weights[row] *= ([1.0, -1.0][data.classes[row]] * node.value).exp());
        self.0.push(node);
    }

    /// Half the log odds of class 1.
    pub fn margin(&self, row: &[f32]) -> f64 {
        self.0.iter().filter(|node| node.applies(row)).map(|node| node.value).sum()
    }
}

/// By how much a split under `node` on each column would lower the total weight.
fn gains(node: &Prediction, data: &Dataset, weights: &[f64]) -> Vec<f64> {
    let mut whole = [0.0; 2];
    let mut with_bit = vec![[0.0; 2]; data.columns.len()];
    for ((row, &class), weight) in
        data.rows.iter().zip(&data.classes).zip(weights).filter(|((row, _), _)| node.applies(row))
    {
        whole[class] += weight;
        with_bit.iter_mut().zip(row).for_each(|(set, &value)| set[class] += weight * f64::from(value));
    }
    let left = |a: f64, b: f64| 2.0 * (a * b).max(0.0).sqrt();
    let gain = |[a, b]: [f64; 2]| whole[0] + whole[1] - left(a, b) - left(whole[0] - a, whole[1] - b);
    with_bit.into_iter().map(gain).collect()
}
