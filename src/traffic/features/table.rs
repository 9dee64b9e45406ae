//! The features of a whole set, and the part of them that a classifier may see.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Cumul, Features, Row};
use crate::learn::Matrix;
use crate::traffic::{Scenario, Set, Trace};

/// A column for an address or a host needs so many training traces that have it.
const FEWEST_SIGHTINGS: u32 = 2;
/// The most such columns in one category.
const MOST_WORDS: usize = 5000;

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// `level.category`.
    pub category: String,
    /// A number from 0, or the address or host that the column is about.
    pub index: String,
}

impl Column {
    pub fn name(&self) -> String {
        format!("{}.{}", self.category, self.index)
    }
}

pub struct Table {
    pub columns: Vec<Column>,
    /// Levels of the feature set that these traces cannot give.
    pub unavailable: Vec<&'static str>,
    /// From here on, columns are about one address or host each.
    first_word: usize,
    /// For each sample, its values that are not zero, by rising column.
    rows: Vec<Vec<(u32, f32)>>,
}

impl Table {
    pub fn of(set: &Set, scenario: Option<Scenario>, features: Features, cumul: Cumul) -> Result<Self> {
        let known = set.known_in(scenario)?;
        ensure!(
            features != Features::T || known.addresses,
            "the feature set t needs addresses, and there are none"
        );
        let extract = |trace: &Trace| {
            let mut row = Row::default();
            match scenario {
                Some(scenario) => features.extract(&scenario.apply(trace.clone()), cumul, &mut row),
                None => features.extract(trace, cumul, &mut row),
            }
            row.values.shrink_to_fit();
            row
        };
        let rows: Vec<_> = set.samples.par_iter().map(|sample| extract(&sample.trace)).collect();

        let mut layout = Row::describing();
        features.extract(&Trace { known, ..Trace::default() }, cumul, &mut layout);
        let numbered = |(category, width): (String, usize)| {
            (0..width).map(move |index| Column { category: category.clone(), index: index.to_string() })
        };
        let mut columns: Vec<_> = layout.layout.into_iter().flatten().flat_map(numbered).collect();
        let first_word = columns.len();
        let words = rows.iter().flat_map(|row| &row.words);
        let mut places: BTreeMap<_, _> =
            words.map(|(category, word, _)| ((*category, word.clone()), 0)).collect();
        for ((category, word), place) in &mut places {
            *place = columns.len() as u32;
            columns.push(Column { category: (*category).into(), index: word.clone() });
        }
        let finish = |Row { mut values, words, .. }| {
            let words = words.into_iter().filter(|word| word.2 != 0.0);
            values.extend(words.map(|(category, word, value)| (places[&(category, word)], value)));
            values.sort_by_key(|&(column, _)| column);
            values
        };
        let levels = [("port", known.connections), ("ip", known.addresses)].into_iter();
        let unavailable =
            levels.filter(|level| !level.1 && features == Features::Catalogue).map(|level| level.0);
        Ok(Self {
            columns,
            unavailable: unavailable.collect(),
            first_word,
            rows: rows.into_iter().map(finish).collect(),
        })
    }

    pub fn row(&self, row: usize) -> &[(u32, f32)] {
        &self.rows[row]
    }

    /// The numbered columns, and those of the addresses and hosts that are common in `rows`.
    pub fn known_columns(&self, rows: &[usize]) -> Vec<usize> {
        let mut sightings = vec![0; self.columns.len()];
        self.values(rows).for_each(|(column, _)| sightings[column] += 1);
        let mut words: Vec<_> =
            (self.first_word..self.columns.len()).filter(|&at| sightings[at] >= FEWEST_SIGHTINGS).collect();
        let mut columns: Vec<_> = (0..self.first_word).collect();
        for category in words.chunk_by_mut(|&a, &b| self.columns[a].category == self.columns[b].category) {
            category.sort_by_key(|&column| std::cmp::Reverse(sightings[column]));
            columns.extend(category.iter().take(MOST_WORDS));
        }
        columns.sort_unstable();
        columns
    }

    /// Those of the known columns that are not the same in all of `rows`.
    pub fn varying_columns(&self, rows: &[usize]) -> Vec<usize> {
        let mut first = vec![0.0; self.columns.len()];
        self.values(&rows[..rows.len().min(1)]).for_each(|(column, value)| first[column] = value);
        // How many rows are not zero, and how many of those are like the first.
        let mut counts = vec![(0, 0); self.columns.len()];
        for (column, value) in self.values(rows) {
            counts[column] = (counts[column].0 + 1, counts[column].1 + usize::from(value == first[column]));
        }
        let varies = |&column: &usize| counts[column].0 > 0 && counts[column].1 < rows.len();
        self.known_columns(rows).into_iter().filter(varies).collect()
    }

    pub fn matrix(&self, rows: &[usize], columns: &[usize]) -> Matrix {
        let mut places = vec![None; self.columns.len()];
        columns.iter().enumerate().for_each(|(place, &column)| places[column] = Some(place));
        let mut matrix = Matrix::zeros(rows.len(), columns.len());
        for (at, &row) in rows.iter().enumerate() {
            for &(column, value) in &self.rows[row] {
                if let Some(place) = places[column as usize] {
                    matrix.set(at, place, value);
                }
            }
        }
        matrix
    }

    fn values(&self, rows: &[usize]) -> impl Iterator<Item = (usize, f32)> {
        rows.iter().flat_map(|&row| &self.rows[row]).map(|&(column, value)| (column as usize, value))
    }
}
