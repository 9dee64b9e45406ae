//! Puts one direction of a connection back together, and finds its TLS records.
//!
//! A capture may begin mid-record and lose packets. Where the thread is lost, the walk takes it up
//! at the next segment that begins with a plausible header.

use std::ops::Range;

const HEADER: usize = 5;
const APPLICATION_DATA: u8 = 23;
const LONGEST: u16 = 18_432;

/// A TCP segment with payload.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    /// Its place among the capture's packets.
    pub packet: usize,
    pub sequence: u32,
    pub size: u32,
    /// As much as was captured.
    pub bytes: &'a [u8],
}

/// A record of application data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    pub length: u32,
    /// The packet that held its first byte, and the one that completed it.
    pub begun: usize,
    pub ended: usize,
}

/// What a piece adds to the stream.
struct Part<'a> {
    span: Range<i64>,
    packet: usize,
    bytes: &'a [u8],
}

/// The records of `pieces`, which are in the order of capture, and how many bytes were passed over.
pub fn records(pieces: &[Piece]) -> (Vec<Record>, u64) {
    let (mut records, mut skipped) = (Vec::new(), 0);
    let parts = in_order(pieces);
    let mut runs = parts.chunk_by(|a, b| a.span.end == b.span.start).peekable();
    while let Some(run) = runs.next() {
        let (mut at, last) = (run[0].span.start, &run[run.len() - 1]);
        // The stream ends with the last byte that was captured.
        let end =
            if runs.peek().is_some() { last.span.end } else { last.span.start + last.bytes.len() as i64 };
        let place = |offset: i64| run.partition_point(|part| part.span.end <= offset);
        let byte = |offset: i64| {
            let part = run.get(place(offset))?;
            part.bytes.get((offset - part.span.start) as usize).copied()
        };
        while at < end {
            let header: Option<Vec<u8>> = (at..at + HEADER as i64).map(byte).collect();
            let Some((kind, length)) = header.as_deref().and_then(plausible) else {
                let next = run[place(at)].span.end;
                skipped += (next - at) as u64;
                at = next;
                continue;
            };
            let next = at + HEADER as i64 + i64::from(length);
            if next > end {
                // The last record of all is simply unfinished; any other has fallen into a hole.
                skipped += runs.peek().map_or(0, |_| (end - at) as u64);
                break;
            }
            if kind == APPLICATION_DATA {
                let parts = &run[place(at)..=place(next - 1)];
                let ended = parts.iter().fold(0, |last, part| last.max(part.packet));
                records.push(Record { length: length.into(), begun: parts[0].packet, ended });
            }
            at = next;
        }
    }
    (records, skipped)
}

fn plausible(header: &[u8]) -> Option<(u8, u16)> {
    let &[kind @ 20..=23, 3, 0..=4, high, low] = header else { return None };
    Some((kind, u16::from_be_bytes([high, low]))).filter(|&(_, length)| length <= LONGEST)
}

/// By sequence number, with what was sent twice cut off.
fn in_order<'a>(pieces: &[Piece<'a>]) -> Vec<Part<'a>> {
    let (mut start, mut before) = (0, pieces.first().map_or(0, |first| first.sequence));
    let unwrap = |&Piece { packet, sequence, size, bytes }: &Piece<'a>| {
        start += i64::from(sequence.wrapping_sub(std::mem::replace(&mut before, sequence)) as i32);
        Part { span: start..start + i64::from(size), packet, bytes }
    };
    let mut parts: Vec<_> = pieces.iter().map(unwrap).collect();
    parts.sort_by_key(|part| part.span.start);
    let mut reached = i64::MIN;
    parts.retain_mut(|part| {
        let start = part.span.start.max(reached);
        part.bytes = part.bytes.get((start - part.span.start) as usize..).unwrap_or_default();
        (part.span.start, reached) = (start, reached.max(part.span.end));
        !part.span.is_empty()
    });
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn stream(lengths: &[u16]) -> Vec<u8> {
        lengths
            .iter()
            .flat_map(|&length| [&[23, 3, 3], &length.to_be_bytes()[..], &vec![0; length.into()]].concat())
            .collect()
    }

    fn lengths(stream: &[u8], first: u32, spans: &[Range<usize>]) -> (Vec<u16>, u64) {
        let piece = |(packet, span): (usize, &Range<usize>)| {
            let sequence = first.wrapping_add(span.start as u32);
            Piece { packet, sequence, size: span.len() as u32, bytes: &stream[span.clone()] }
        };
        let (records, skipped) = records(&spans.iter().enumerate().map(piece).collect::<Vec<_>>());
        (records.iter().map(|record| record.length as u16).collect(), skipped)
    }

    #[test]
    fn walk_resumes_after_a_late_start_and_a_hole_and_ignores_an_unfinished_record() {
        // Records begin at 0, 15, 40, 75 and 120.
        let stream = stream(&[10, 20, 30, 40, 50]);
        assert_eq!(lengths(&stream, 0, &[7..15, 15..50, 60..75, 75..130]), (vec![20, 40], 8 + 10 + 15));
    }

    #[test]
    fn record_whose_end_was_not_captured_is_unfinished() {
        let stream = stream(&[10, 20]);
        let (found, _) = records(&[Piece { packet: 0, sequence: 0, size: 40, bytes: &stream[..30] }]);
        assert_eq!(found, [Record { length: 10, begun: 0, ended: 0 }]);
    }

    proptest! {
        #[test]
        fn records_survive_any_cutting_overlap_order_and_wrap_around(
            sent in prop::collection::vec(1..300_u16, 1..12),
            step in 1..200_usize,
            overlap in 0..30_usize,
            before_wrap in 0..2000_u32,
            seed: u64,
        ) {
            let stream = stream(&sent);
            let cuts = (0..stream.len()).step_by(step);
            let mut spans: Vec<_> = cuts.map(|start| start..stream.len().min(start + step + overlap)).collect();
            spans.sort_by_key(|span| (span.start as u64 + 1).wrapping_mul(seed));
            prop_assert_eq!(lengths(&stream, u32::MAX - before_wrap, &spans), (sent, 0));
        }
    }
}
