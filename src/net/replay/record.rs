//! One recorded answer, and how its body is decoded.

use std::io::Read;

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The most that a body may come to, packed or not. Only films and downloads are larger.
pub const LONGEST_BODY: u64 = 64 << 20;
/// A transparent picture of one pixel.
pub const PIXEL: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\0\0\0!\xf9\x04\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: ByteBuf,
    /// Whether the body may still have the codings that the headers name.
    pub is_raw: bool,
}

/// The first value of a header, or the empty string.
pub fn first_value<'a>(headers: &'a [(String, String)], wanted: &str) -> &'a str {
    headers.iter().find(|(name, _)| name == wanted).map_or("", |(_, value)| value)
}

impl Record {
    pub fn header(&self, wanted: &str) -> &str {
        first_value(&self.headers, wanted)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.into(), value.into()));
    }

    pub fn is_redirect(&self) -> bool {
        (300..400).contains(&self.status) && !self.header("location").is_empty()
    }

    /// Undoes the codings. Recorders that sit in a browser store bodies decoded and keep the headers,
    /// so a body that is not in its stated coding is taken as it is.
    pub fn decode(&mut self) {
        if !std::mem::take(&mut self.is_raw) {
            return;
        }
        let codings = format!("{},{}", self.header("content-encoding"), self.header("transfer-encoding"));
        for coding in codings.to_ascii_lowercase().rsplit(',') {
            if let Some(decoded) = decoded(coding.trim(), &self.body) {
                self.body = decoded.into();
            }
        }
    }
}

fn decoded(coding: &str, body: &[u8]) -> Option<Vec<u8>> {
    let all = |decoder: &mut dyn Read| {
        let mut bytes = Vec::new();
        decoder.take(LONGEST_BODY).read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    match coding {
        "chunked" => unchunked(body),
        "gzip" | "x-gzip" => all(&mut MultiGzDecoder::new(body)),
        "deflate" => all(&mut ZlibDecoder::new(body)).or_else(|| all(&mut DeflateDecoder::new(body))),
        // Some plain text is also Brotli for nothing at all.
        "br" => all(&mut brotli_decompressor::Decompressor::new(body, 4096))
            .filter(|bytes| !bytes.is_empty() || body.len() <= 2),
        "zstd" => all(&mut zstd::Decoder::new(body).ok()?),
        _ => None,
    }
}

fn unchunked(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    while !rest.is_empty() {
        let httparse::Status::Complete((start, size)) = httparse::parse_chunk_size(rest).ok()? else {
            return None;
        };
        if size == 0 {
            // An empty line would parse as a size too.
            return rest[0].is_ascii_digit().then_some(body);
        }
        let (chunk, after) = rest[start..].split_at_checked(size.try_into().ok()?)?;
        body.extend_from_slice(chunk);
        rest = after.strip_prefix(b"\r\n")?;
    }
    Some(body)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn chunks_of_any_size_join_up(body in proptest::collection::vec(any::<u8>(), 0..200), size in 1..50usize) {
            let chunk = |part: &[u8]| [format!("{:x}\r\n", part.len()).as_bytes(), part, b"\r\n"].concat();
            let sent: Vec<_> = body.chunks(size).chain([&[][..]]).flat_map(chunk).collect();
            prop_assert_eq!(unchunked(&sent), Some(body));
        }

        #[test]
        fn script_that_was_stored_decoded_is_left_alone(
            text in "(\r\n|/\\*|!|\\(|;|var |<|\\{)[ -~]{40,80}",
            coding in "gzip|br|zstd|chunked",
        ) {
            prop_assert_eq!(decoded(&coding, text.as_bytes()), None);
        }
    }
}
