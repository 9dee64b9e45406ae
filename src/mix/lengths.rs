//! How many mixes a route has: a distribution, written as `3`, `1-3` or `1:0.2,2:0.3,3:0.5`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};

const LONGEST: usize = 1000;

/// A distribution of route lengths, or `any` for no rule about routes at all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "String")]
pub struct Lengths {
    written: String,
    /// By length; the last is above zero. Empty for `any`.
    chances: Vec<f64>,
}

impl Lengths {
    pub(super) fn is_any(&self) -> bool {
        self.chances.is_empty()
    }

    pub(super) fn chances(&self) -> &[f64] {
        &self.chances
    }

    pub(super) fn shortest(&self) -> usize {
        self.chances.iter().position(|&chance| chance > 0.0).unwrap_or(0)
    }

    pub(super) fn longest(&self) -> usize {
        self.chances.len().saturating_sub(1)
    }

    pub(super) fn up_to(longest: usize) -> Self {
        format!("1-{}", longest.clamp(1, LONGEST)).parse().expect("the range is within the limits")
    }
}

/// Whether probabilities add up to 1, allowing for ones rounded as in 0.333.
pub(super) fn is_whole(total: f64) -> bool {
    (total - 1.0).abs() <= 0.005
}

impl FromStr for Lengths {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let written = text.to_lowercase().replace(' ', "");
        if written == "any" {
            return Ok(Self { written, chances: Vec::new() });
        }
        let form = || format!("\"{text}\" is not of the form 3, 1-3 or 1:0.2,2:0.3,3:0.5");
        let mut chances = vec![0.0; LONGEST + 1];
        for part in written.split(',') {
            let (range, chance) = part.split_once(':').unwrap_or((part, "1"));
            let (low, high) = range.split_once('-').or(range.split_once("..")).unwrap_or((range, range));
            let (low, high): (usize, usize) = low.parse().ok().zip(high.parse().ok()).with_context(form)?;
            let chance: f64 =
                chance.parse().ok().filter(|chance| (0.0..=1.0).contains(chance)).with_context(form)?;
            ensure!(
                1 <= low && low <= high && high <= LONGEST,
                "\"{range}\" must run upwards within 1 to {LONGEST}"
            );
            let share = if part.contains(':') { chance / (high - low + 1) as f64 } else { 1.0 };
            ensure!(chances[low..=high].iter().all(|&chance| chance == 0.0), "\"{text}\" has a length twice");
            chances[low..=high].fill(share);
        }
        let total: f64 = chances.iter().sum();
        ensure!(
            !written.contains(':') || is_whole(total),
            "the chances in \"{text}\" add up to {total:.3}, not 1"
        );
        chances.truncate(chances.iter().rposition(|&chance| chance > 0.0).map_or(0, |last| last + 1));
        Ok(Self { written, chances: chances.iter().map(|chance| chance / total).collect() })
    }
}

impl TryFrom<serde_json::Value> for Lengths {
    type Error = Error;

    fn try_from(value: serde_json::Value) -> Result<Self> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Lengths> for String {
    fn from(lengths: Lengths) -> Self {
        lengths.written
    }
}

impl fmt::Display for Lengths {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_distribution() {
        let chances = |text: &str| text.parse::<Lengths>().unwrap().chances;
        assert_eq!(chances("2"), [0.0, 0.0, 1.0]);
        assert_eq!(chances("2-3"), [0.0, 0.0, 0.5, 0.5]);
        assert_eq!(chances("1,3"), [0.0, 0.5, 0.0, 0.5]);
        assert_eq!(chances("1-2:0.5, 3:0.5, 4:0"), [0.0, 0.25, 0.25, 0.5]);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "0-3", "3-1", "1-5000", "1:0.5", "1:2,2:-1", "1:nan", "1,1", "1.5", "1:0"] {
            assert!(text.parse::<Lengths>().is_err(), "{text}");
        }
    }
}
