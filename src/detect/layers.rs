//! Peels URL, JSON, Base64 and compression layers off what a request carries.
//!
//! Pages choose these bytes, so depth and total size are capped.

use std::borrow::Cow;
use std::io::Read;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::read::{DeflateDecoder, GzDecoder, ZlibDecoder};
use percent_encoding::percent_decode;
use smallvec::SmallVec;

use crate::visit::Alphabet;

const MAX_DEPTH: usize = 5;
/// The most bytes that all layers of one value may come to.
const MAX_BYTES: usize = 1 << 20;
const SHORTEST_BASE64: usize = 12;
const BASE64: &Alphabet = &Alphabet::alphanumeric_and(b"+/-_");

/// Bodies are cut at a cap, so the end of an encoded run may be missing.
const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The readable text of `bytes` and of every layer within, one layer a line.
pub fn peeled(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len().min(MAX_BYTES) + 1);
    peel(bytes, MAX_DEPTH, &mut text);
    text
}

fn peel(bytes: &[u8], depth: usize, out: &mut String) {
    let bytes = &bytes[..bytes.len().min(MAX_BYTES.saturating_sub(out.len()))];
    if depth == 0 || bytes.is_empty() {
        return;
    }
    if let Some(inflated) = inflated(bytes) {
        return peel(&inflated, depth - 1, out);
    }
    let text = unescaped(bytes);
    out.push_str(&text);
    out.push('\n');
    for run in BASE64.runs(&text, SHORTEST_BASE64) {
        // A slash belongs to Base64, or parts a path in which one segment is Base64.
        if !peel_base64(run, depth, out) && run.contains('/') {
            run.split('/').for_each(|segment| _ = peel_base64(segment, depth, out));
        }
    }
}

fn peel_base64(run: &str, depth: usize, out: &mut String) -> bool {
    if run.len() < SHORTEST_BASE64 || !run.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return false;
    }
    let decode = |run: &str| {
        let whole = &run.as_bytes()[..run.len() - usize::from(run.len() % 4 == 1)];
        let standard = |byte: &u8| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => *other,
        };
        LENIENT.decode(whole.iter().map(standard).collect::<SmallVec<_, 32>>()).unwrap_or_default()
    };
    let start = decode(&run[..run.len().min(32)]);
    let is_layer = is_text(&start) || is_gzip(&start) || is_zlib(&start);
    if is_layer {
        peel(&decode(run), depth - 1, out);
    }
    is_layer
}

fn is_text(bytes: &[u8]) -> bool {
    let plain = bytes.iter().filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count();
    plain * 10 >= bytes.len() * 9
}

fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

fn is_zlib(bytes: &[u8]) -> bool {
    matches!(bytes, [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..])
}

/// What a compressed stream holds, as far as it goes. It may follow a form's or an envelope's header.
fn inflated(bytes: &[u8]) -> Option<Vec<u8>> {
    let read = |stream: &mut dyn Read| {
        let mut inflated = Vec::new();
        // A stream that was cut off still gives its beginning.
        _ = stream.take(MAX_BYTES as u64).read_to_end(&mut inflated);
        (inflated.len() >= 8 && is_text(&inflated[..inflated.len().min(32)])).then_some(inflated)
    };
    if std::str::from_utf8(bytes).is_ok() {
        return None;
    }
    let is_start = |&at: &usize| is_gzip(&bytes[at..]) || is_zlib(&bytes[at..]);
    let wrapped = (0..bytes.len().min(4096)).filter(is_start).take(4).find_map(|at| {
        let (header, stream) = bytes.split_at(at);
        let inner = if is_gzip(stream) {
            read(&mut GzDecoder::new(stream))
        } else {
            read(&mut ZlibDecoder::new(stream))
        };
        Some([header, &inner?].concat())
    });
    wrapped.or_else(|| read(&mut DeflateDecoder::new(bytes)))
}

/// Undoes percent signs, however often they were applied, and JSON's escapes in addresses.
fn unescaped(bytes: &[u8]) -> Cow<'_, str> {
    if memchr::memchr2(b'%', b'\\', bytes).is_none()
        && let Ok(plain) = str::from_utf8(bytes)
    {
        return plain.into();
    }
    let mut bytes = Cow::from(bytes);
    for _ in 0..3 {
        if !bytes.contains(&b'%') {
            break;
        }
        match percent_decode(&bytes).into() {
            Cow::Owned(decoded) => bytes = decoded.into(),
            Cow::Borrowed(_) => break,
        }
    }
    let text = String::from_utf8_lossy(&bytes);
    if text.contains('\\') {
        text.replace("\\u002F", "/").replace("\\u002f", "/").replace('\\', "").into()
    } else {
        text.into_owned().into()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
    use flate2::Compression;
    use flate2::write::{GzEncoder, ZlibEncoder};
    use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn wrapped(bytes: Vec<u8>, layer: u8) -> Vec<u8> {
        match layer {
            0 => format!("d={}", percent_encode(BASE64_STANDARD.encode(bytes).as_bytes(), NON_ALPHANUMERIC))
                .into(),
            1 => format!("/e/{}/p.gif", BASE64_URL_SAFE_NO_PAD.encode(bytes)).into(),
            2 => format!("{{\"data\":\"{}\"}}", BASE64_STANDARD.encode(gzip(&bytes)).replace('/', "\\/"))
                .into(),
            _ => {
                let mut encoder = ZlibEncoder::new(b"--form\r\n\r\n".to_vec(), Compression::default());
                encoder.write_all(format!("d={}", BASE64_STANDARD.encode(bytes)).as_bytes()).unwrap();
                encoder.finish().unwrap()
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn value_is_found_under_any_two_wrappings(id in "[a-f0-9]{16}", inner in 0..3u8, outer in 0..4u8) {
            let sent = wrapped(wrapped(format!("{{\"visitor\":\"{id}\"}}").into(), inner), outer);
            prop_assert!(peeled(&sent).contains(&id));
        }

        #[test]
        fn any_bytes_can_be_peeled(bytes in proptest::collection::vec(any::<u8>(), 0..300)) {
            prop_assert!(peeled(&bytes).len() <= 3 * MAX_BYTES);
        }
    }

    #[test]
    fn compression_bomb_is_cut_off() {
        assert!(peeled(&gzip(&vec![b' '; 20 << 20])).len() <= MAX_BYTES + 1);
    }
}
