//! Finds the runs of certain characters in a text, which is much of the work of reading a crawl.

use std::ops::Range;

/// A set of ASCII characters.
pub struct Alphabet([bool; 256]);

impl Alphabet {
    pub const DIGITS: &Self = &Self([false; 256]).and(b"0123456789");
    pub const ALPHANUMERIC: &Self = &Self::alphanumeric_and(b"");

    pub const fn alphanumeric_and(more: &[u8]) -> Self {
        Self(Self::DIGITS.0).and(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ").and(more)
    }

    const fn and(mut self, mut more: &[u8]) -> Self {
        while let [byte, rest @ ..] = more {
            (self.0[*byte as usize], more) = (true, rest);
        }
        self
    }

    /// Each longest run of these characters that has at least `shortest` of them.
    pub fn runs<'a>(&self, text: &'a str, shortest: usize) -> impl Iterator<Item = &'a str> {
        self.ranges(text, shortest).map(|range| &text[range])
    }

    pub fn ranges(&self, text: &str, shortest: usize) -> impl Iterator<Item = Range<usize>> {
        let (bytes, mut end) = (text.as_bytes(), 0);
        let is_other = |byte: &u8| !self.0[usize::from(*byte)];
        std::iter::from_fn(move || {
            // Looking backwards from where a run would have to reach passes over most of the short ones.
            let mut start = end;
            while let Some(other) = bytes.get(start..start + shortest.max(1))?.iter().rposition(is_other) {
                start += other + 1;
            }
            let rest = &bytes[start + shortest..];
            end = start + shortest + rest.iter().position(is_other).unwrap_or(rest.len());
            Some(start..end)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn runs_are_the_long_pieces_between_other_characters(text in "[aZ07é/-]{0,40}", shortest in 1..6usize) {
            let pieces = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|piece| piece.len() >= shortest);
            prop_assert!(Alphabet::ALPHANUMERIC.runs(&text, shortest).eq(pieces));
        }
    }
}
