//! The headers of a request or an answer.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

/// Lower-case names, each once and in order. The values of a repeated header are joined by line feeds.
///
/// They share one string, since every pass over a crawl decodes them all and reads few.
#[derive(Clone, Default, PartialEq)]
pub struct Headers {
    text: String,
    /// Where each name and each value ends.
    ends: SmallVec<[usize; 2], 4>,
}

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut start = 0;
        self.ends.iter().map(move |&[middle, end]| {
            (&self.text[std::mem::replace(&mut start, end)..middle], &self.text[middle..end])
        })
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        let mut start = 0;
        let is_wanted = |&&[middle, end]: &&[usize; 2]| {
            self.text.as_bytes()[std::mem::replace(&mut start, end)..middle] == *wanted.as_bytes()
        };
        self.ends.iter().find(is_wanted).map(|&[middle, end]| &self.text[middle..end])
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Adds headers, in place of any with the same name.
    pub fn extend<'a>(&mut self, more: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let mut all: Vec<_> = self.iter().collect();
        for (name, value) in more {
            all.push((name, value));
        }
        *self = all.into_iter().collect();
    }

    pub fn remove(&mut self, unwanted: &str) -> Option<String> {
        let value = self.get(unwanted)?.to_owned();
        *self = self.iter().filter(|(name, _)| *name != unwanted).collect();
        Some(value)
    }
}

/// Of two with one name, the later stays.
impl<T: AsRef<str> + Ord> FromIterator<(T, T)> for Headers {
    fn from_iter<I: IntoIterator<Item = (T, T)>>(pairs: I) -> Self {
        let mut headers = Self::default();
        for (name, value) in BTreeMap::from_iter(pairs) {
            let ends = [name, value].map(|part| {
                headers.text.push_str(part.as_ref());
                headers.text.len()
            });
            headers.ends.push(ends);
        }
        headers
    }
}

impl fmt::Debug for Headers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Headers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Headers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Headers {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("headers")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let count = map.size_hint().unwrap_or_default().min(64);
        self.ends.reserve_exact(count);
        self.text.reserve(count * 96);
        while let Some(middle) = map.next_key_seed(Appending(&mut self.text))? {
            self.ends.push([middle, map.next_value_seed(Appending(&mut self.text))?]);
        }
        Ok(self)
    }
}

/// Reads a string on to the end of another, and gives the new length.
struct Appending<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Appending<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Appending<'_> {
    type Value = usize;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<usize, E> {
        self.0.push_str(text);
        Ok(self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn headers_are_stored_and_read_as_a_plain_map(pairs in prop::collection::vec(("[a-cé]{0,2}", ".{0,4}"), 0..6)) {
            let (map, headers) = (BTreeMap::from_iter(pairs.clone()), Headers::from_iter(pairs));
            let stored = rmp_serde::to_vec_named(&map).unwrap();
            prop_assert_eq!(&rmp_serde::to_vec_named(&headers).unwrap(), &stored);
            prop_assert_eq!(&rmp_serde::from_slice::<Headers>(&stored).unwrap(), &headers);
            prop_assert_eq!(headers.get("a"), map.get("a").map(String::as_str));
        }
    }
}
