//! HTTP Archive files, read an entry at a time.
//!
//! Every tool bends the format: fields are null, absent or of another type, and text is not always
//! Unicode. So a field that cannot be read is taken as absent, and only broken JSON is an error.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::{DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_bytes::ByteBuf;
use serde_json::value::RawValue;

const LONGEST_ENTRY: usize = 128 << 20;
const BROKEN: &str = "it is no whole HAR file";

/// What a file holds beside its entries.
#[derive(Default)]
pub struct Log {
    pub browser: Program,
    pub pages: Vec<Page>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Program {
    pub name: Lax<String>,
    pub version: Lax<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Page {
    pub id: Lax<String>,
    /// Chrome and Safari put the address here.
    pub title: Lax<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub pageref: Lax<String>,
    pub started_date_time: Lax<String>,
    pub request: Lax<Asked>,
    pub response: Lax<Answered>,
    #[serde(rename = "_resourceType")]
    pub resource_type: Lax<String>,
    /// WebPageTest's name for the same.
    #[serde(rename = "_request_type")]
    pub request_type: Lax<String>,
    /// An address, or the DevTools object.
    #[serde(rename = "_initiator")]
    pub initiator: Option<Box<RawValue>>,
    /// The DevTools object, as a string of JSON.
    #[serde(rename = "_initiator_detail")]
    pub initiator_detail: Lax<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Asked {
    pub method: Lax<String>,
    pub url: Lax<String>,
    pub headers: Pairs,
    pub cookies: Pairs,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Answered {
    pub status: Lax<u16>,
    pub headers: Pairs,
    pub content: Lax<Content>,
    #[serde(rename = "redirectURL")]
    pub redirect_url: Lax<String>,
    pub headers_size: Lax<Option<u64>>,
    pub body_size: Lax<Option<u64>>,
    #[serde(rename = "_transferSize")]
    pub transfer_size: Lax<Option<u64>>,
    #[serde(rename = "_error", alias = "_failureText")]
    pub error: Lax<Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Content {
    pub size: Lax<Option<u64>>,
    pub mime_type: Lax<String>,
    text: Option<ByteBuf>,
    encoding: Lax<String>,
}

impl Content {
    /// Whether the body was stored as Unicode text, whatever its character set once was.
    pub fn is_text(&self) -> bool {
        self.encoding.0 != "base64"
    }

    /// `None` if the file lacks all or some of it.
    pub fn body(self) -> Option<Vec<u8>> {
        let is_text = self.is_text();
        let Some(mut text) = self.text.filter(|text| !text.is_empty()).map(ByteBuf::into_vec) else {
            return (self.size.0 == Some(0)).then(Vec::new);
        };
        if is_text {
            // Tools cut long bodies short, and Firefox does so at 1 MiB. Only UTF-16 halves by itself.
            let whole = self.size.0.unwrap_or(0);
            let is_cut = whole > if text.len() == 1 << 20 { 1 << 20 } else { 2 * text.len() as u64 + 2 };
            return (!is_cut).then_some(text);
        }
        text.retain(|byte| !byte.is_ascii_whitespace());
        BASE64_STANDARD.decode(text).ok()
    }
}

/// Headers or cookies.
#[derive(Default, Deserialize)]
pub struct Pairs(Lax<Vec<Pair>>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pair {
    name: Lax<String>,
    value: Lax<String>,
}

impl Pairs {
    /// Some tools join the values of a repeated header by line feeds; here they are apart.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.0.iter().flat_map(|pair| pair.value.0.lines().map(|value| (pair.name.0.as_str(), value)))
    }

    /// The first value of a header, or the empty string.
    pub fn get(&self, wanted: &str) -> &str {
        self.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map_or("", |(_, value)| value)
    }
}

/// A value, or its default where the file has something else.
#[derive(Default)]
pub struct Lax<T>(pub T);

impl<'de, T: DeserializeOwned + Default> Deserialize<'de> for Lax<T> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(json)?;
        // A whole number may be written `"200"` or `200.0`.
        let as_number = |_| serde_json::from_str(raw.get().trim_matches('"').trim_end_matches(".0"));
        Ok(Self(serde_json::from_str(raw.get()).or_else(as_number).unwrap_or_default()))
    }
}

/// Reads a file that is in memory. `None` if it is JSON of another kind.
pub fn parse(json: &str, mut each: impl FnMut(Entry) -> Result<()>) -> Result<Option<Log>> {
    read(&mut serde_json::Deserializer::from_str(json), &mut each)
}

/// Like [`parse`], for UTF-8 of any length. The entries before an error have been handed on.
pub fn stream(json: impl Read, mut each: impl FnMut(Entry) -> Result<()>) -> Result<Option<Log>> {
    let since_entry = Cell::new(0);
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(Capped(json, &since_entry)));
    read(&mut json, &mut |entry| {
        since_entry.set(0);
        each(entry)
    })
}

struct Capped<'a, R>(R, &'a Cell<usize>);

impl<R: Read> Read for Capped<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.get() > LONGEST_ENTRY {
            return Err(io::Error::other(format!("an entry is larger than {} MB", LONGEST_ENTRY >> 20)));
        }
        self.0.read(buffer).inspect(|count| self.1.update(|read| read + count))
    }
}

type Each<'a> = &'a mut dyn FnMut(Entry) -> Result<()>;

fn read<'de>(json: impl Deserializer<'de, Error = serde_json::Error>, each: Each) -> Result<Option<Log>> {
    let mut reader = Reader { each, log: Log::default(), has_entries: false, stopped: None };
    let ended = json.deserialize_map(&mut reader);
    reader.stopped.map_or_else(|| ended.context(BROKEN), Err)?;
    Ok(reader.has_entries.then_some(reader.log))
}

/// Visits the file, its `log` and the list of entries in turn.
struct Reader<'a> {
    each: Each<'a>,
    log: Log,
    has_entries: bool,
    stopped: Option<anyhow::Error>,
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a log with entries")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "log" | "entries" => map.next_value_seed(&mut *self)?,
                "browser" => self.log.browser = map.next_value::<Lax<_>>()?.0,
                "pages" => self.log.pages = map.next_value::<Lax<_>>()?.0,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.has_entries = true;
        while let Some(entry) = entries.next_element()? {
            if let Err(error) = (self.each)(entry) {
                self.stopped = Some(error);
                return Err(serde::de::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
