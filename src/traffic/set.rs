//! Labelled traces, and the ways to use only some of them.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::features::quantile;
use super::{Direction, Known, Scenario, Trace};

/// Fewer loads of a page have no quartiles to speak of.
const FEWEST_FOR_OUTLIERS: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub name: String,
    /// The page's own name, unless its folder lies in a site's.
    pub site: String,
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub file: PathBuf,
    /// Its place in [`Set::pages`]; none for a background trace.
    pub page: Option<usize>,
    pub site: Option<String>,
    pub trace: Trace,
}

#[derive(Clone, Debug, Default)]
pub struct Set {
    pub pages: Vec<Page>,
    /// By page and then by instance, with the background last.
    pub samples: Vec<Sample>,
    /// Each file that was left out, and why.
    pub skipped: Vec<(PathBuf, String)>,
    /// What else a reader of the results should know about the traces.
    pub notes: Vec<String>,
    pub outliers_removed: usize,
}

impl Set {
    /// What every trace has.
    pub fn known(&self) -> Known {
        self.samples.iter().fold(Known::ALL, |known, sample| known.and(sample.trace.known))
    }

    /// What is left of that in a scenario. Fails if its observer sees more than the traces have.
    pub fn known_in(&self, scenario: Option<Scenario>) -> Result<Known> {
        let known = scenario.map_or(self.known(), Scenario::known);
        ensure!(
            self.known().and(known) == known,
            "these traces lack the {} that this scenario's observer sees; cell files and cell layers suit tor and tor-fixed-time",
            if known.sizes && !self.known().sizes { "packet sizes" } else { "addresses and ports" }
        );
        Ok(known)
    }

    pub fn label(&self, sample: &Sample) -> &str {
        sample.page.map_or("background", |page| &self.pages[page].name)
    }

    /// The places of a page's samples, or of the background's.
    pub fn rows_of(&self, page: Option<usize>) -> std::ops::Range<usize> {
        let key = |page: Option<usize>| page.unwrap_or(usize::MAX);
        let start = self.samples.partition_point(|sample| key(sample.page) < key(page));
        start..self.samples.partition_point(|sample| key(sample.page) <= key(page))
    }

    /// Keeps the pages that are wanted, and the background.
    pub fn keep_pages(&mut self, is_wanted: impl Fn(usize, &Page) -> bool) {
        let mut places = 0..;
        let place = |(at, page)| is_wanted(at, page).then(|| places.next()).flatten();
        let places: Vec<_> = self.pages.iter().enumerate().map(place).collect();
        self.samples.retain(|sample| sample.page.is_none_or(|page| places[page].is_some()));
        self.samples.iter_mut().for_each(|sample| sample.page = sample.page.and_then(|page| places[page]));
        let mut places = places.iter();
        self.pages.retain(|_| places.next().is_some_and(Option::is_some));
    }

    /// Keeps the first so many loads of each page, and of the background.
    pub fn keep_first(&mut self, instances: usize, background: usize) {
        self.keep_within_pages(|loads| {
            let most = if loads[0].page.is_some() { instances } else { background };
            (0..loads.len()).map(|at| at < most).collect()
        });
    }

    /// Keeps no more loads of a page than `other` has, nor of the background if it has one.
    /// The two must have the same pages.
    pub fn keep_as_many_as(&mut self, other: &Self) {
        self.keep_within_pages(|loads| {
            let most = other.rows_of(loads[0].page).len();
            (0..loads.len()).map(|at| most == 0 || at < most).collect()
        });
    }

    /// Drops the loads whose incoming bytes are far from the rest of their page's, by Tukey's fences.
    pub fn remove_outliers(&mut self) {
        let before = self.samples.len();
        self.keep_within_pages(|loads| {
            if loads[0].page.is_none() || loads.len() < FEWEST_FOR_OUTLIERS {
                return vec![true; loads.len()];
            }
            within_fences(
                &loads.iter().map(|load| load.trace.bytes(Direction::In) as f64).collect::<Vec<_>>(),
            )
        });
        self.outliers_removed = before - self.samples.len();
        self.notes.push(format!(
            "Outliers removed: {} of {before} traces. That uses the labels, so it flatters the score.",
            self.outliers_removed
        ));
    }

    fn keep_within_pages(&mut self, choose: impl Fn(&[Sample]) -> Vec<bool>) {
        let kept: Vec<_> = self.samples.chunk_by(|a, b| a.page == b.page).flat_map(choose).collect();
        let mut kept = kept.into_iter();
        self.samples.retain(|_| kept.next() == Some(true));
    }
}

fn within_fences(values: &[f64]) -> Vec<bool> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (low, high) = (quantile(&sorted, 0.25), quantile(&sorted, 0.75));
    let reach = 1.5 * (high - low);
    values.iter().map(|&value| value == low || low - reach < value && value < high + reach).collect()
}

#[cfg(test)]
mod tests {
    use super::within_fences;

    #[test]
    fn value_on_a_fence_goes_but_equal_quartiles_do_not_empty_a_page() {
        assert_eq!(within_fences(&[70.0, 20.0, 30.0, 40.0, -9.0]), [false, true, true, true, true]);
        assert_eq!(within_fences(&[5.0, 5.0, 5.0, 5.0, 6.0]), [true, true, true, true, false]);
    }
}
