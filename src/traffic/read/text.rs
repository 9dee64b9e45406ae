//! Traces as text, a packet on each line: Wang's `seconds<TAB>±1` or `±size`, in which outgoing is
//! positive, and Maybenot's `nanoseconds,s|r[,size]`.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::{Context, Result, ensure};

use super::CELL;
use crate::sheet;
use crate::traffic::{Direction, Known, Packet, Trace};

/// Lines of title and header that may come before the first packet.
const HEADER_LINES: usize = 3;
const FOREIGN: &str = "it is neither a capture nor a list of times and directions";
/// A year, in seconds.
const LONGEST: f64 = 3.2e7;

pub fn parse(bytes: &[u8]) -> Result<Trace> {
    let text = match str::from_utf8(bytes) {
        Ok(text) if text.is_ascii() && !bytes.contains(&0) && !bytes.contains(&b'\r') => Cow::Borrowed(text),
        _ => sheet::decode(bytes).ok().context(FOREIGN)?.into(),
    };
    let mut packets = Vec::with_capacity(text.len() / 12);
    let (mut start, mut headers) = (None, 0);
    // Cells come in runs with one time, so most lines are the line before.
    let mut before = "";
    let mut rest = &*text;
    while !rest.is_empty() {
        if let Some((after, &packet)) =
            rest.strip_prefix(before).zip(packets.last()).filter(|_| !before.is_empty())
        {
            packets.push(packet);
            rest = after;
            continue;
        }
        let line;
        (line, rest) =
            rest.split_at(rest.bytes().position(|byte| byte == b'\n').map_or(rest.len(), |end| end + 1));
        match plain_line(line).or_else(|| any_line(line)) {
            Some((time, direction, size)) => {
                let time = time - *start.get_or_insert(time);
                ensure!(time.abs() < LONGEST, "its times are not seconds of one page load");
                packets.push(Packet { time: time as f32, size, connection: 0, direction });
                before = line;
            }
            None if fields(line).is_empty() => {}
            None if packets.is_empty()
                && !matches!(fields(line)[..], ["1" | "-1"] | [_, "1" | "-1"] if line.contains('\t')) =>
            {
                headers += 1;
                ensure!(headers <= HEADER_LINES, FOREIGN);
            }
            None => {
                let number = text[..text.len() - rest.len()].lines().count();
                ensure!(line.ends_with('\n'), "it is cut off in line {number}");
                anyhow::bail!("line {number} is not a time and a direction");
            }
        }
    }
    ensure!(headers == 0 || !packets.is_empty(), FOREIGN);
    if !packets.is_sorted_by(|a, b| a.time <= b.time) {
        packets.sort_by(|a, b| a.time.total_cmp(&b.time));
    }
    let sizes = packets.iter().any(|packet| packet.size != 1);
    if !sizes {
        packets.iter_mut().for_each(|packet| packet.size = CELL);
    }
    Ok(Trace { packets, servers: Vec::new(), known: Known { sizes, ..Known::default() } })
}

/// A line just as Wang's files have it.
fn plain_line(line: &str) -> Option<(f64, Direction, u32)> {
    let outgoing = || line.strip_suffix("\t1\n").zip(Some(Direction::Out));
    let (time, direction) = line.strip_suffix("\t-1\n").zip(Some(Direction::In)).or_else(outgoing)?;
    Some((time.parse().ok()?, direction, 1))
}

fn any_line(line: &str) -> Option<(f64, Direction, u32)> {
    let fields = fields(line);
    let number = |at: usize| fields.get(at)?.replace(',', ".").parse().ok().filter(|n: &f64| n.is_finite());
    let size = |size: f64| (size.fract() == 0.0 && (1.0..=1e9).contains(&size)).then_some(size as u32);
    let direction = match fields.get(1)?.to_ascii_lowercase().as_str() {
        "s" | "sn" | "sp" => Direction::Out,
        "r" | "rn" | "rp" => Direction::In,
        _ => {
            let (signed, direction) = (number(1)?, [Direction::In, Direction::Out]);
            // A third column can only be the size of a packet whose direction came alone.
            let bytes = match fields.len() {
                2 => signed.abs(),
                3 if signed.abs() == 1.0 => number(2)?,
                _ => return None,
            };
            return Some((number(0)?, direction[usize::from(signed > 0.0)], size(bytes)?));
        }
    };
    Some((number(0)? / 1e9, direction, if fields.len() > 2 { size(number(2)?)? } else { 1 }))
}

/// Commas part the fields only where nothing else does, since they may be decimal ones.
fn fields(line: &str) -> Vec<&str> {
    let line = line.trim();
    let separator = ['\t', ';', ','].into_iter().find(|&separator| line.contains(separator)).unwrap_or(' ');
    line.split(separator)
        .map(|field| field.trim().trim_matches('"'))
        .filter(|field| !field.is_empty())
        .collect()
}

pub fn write_wang(out: &mut dyn Write, trace: &Trace) -> io::Result<()> {
    trace.packets.iter().try_for_each(|packet| {
        let (sign, size) =
            (if packet.is_out() { "" } else { "-" }, if trace.known.sizes { packet.size } else { 1 });
        writeln!(out, "{}\t{sign}{size}", packet.time)
    })
}

pub fn write_maybenot(out: &mut dyn Write, trace: &Trace) -> io::Result<()> {
    trace.packets.iter().try_for_each(|packet| {
        write!(out, "{:.0},{}", f64::from(packet.time) * 1e9, if packet.is_out() { 's' } else { 'r' })?;
        if trace.known.sizes { writeln!(out, ",{}", packet.size) } else { writeln!(out) }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn file_reads_the_same_however_it_was_saved() {
        let clean = parse(b"0.0\t1\n0.5\t-1\n0.5\t-1\n1.25\t1\n").unwrap();
        assert_eq!(
            clean.packets.iter().map(Packet::signed_size).collect::<Vec<_>>(),
            [-512.0, 512.0, 512.0, -512.0]
        );
        let utf16: Vec<_> =
            "\u{feff}0 1\r\n.5 -1\r\n.5 -1\r\n1.25 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let others: [&[u8]; 4] = [
            b"Loads\n\nTime;Direction\n10;1\n10,5;-1\n;\n10,5;-1\n11,25;+1\n",
            b"\"0\",\"1.0\"\n1.25, 1\n0.5,-1\n0.5,-1",
            b"0,s\n500000000,r\n500000000,R\n1250000000,sn\n",
            &utf16,
        ];
        others.iter().for_each(|other| assert_eq!(parse(other).unwrap(), clean));
    }

    #[test]
    fn damage_is_an_error_that_names_the_line() {
        let why = |bytes: &[u8]| parse(bytes).unwrap_err().to_string();
        assert_eq!(why(b"0\t1\n0.5\t-"), "it is cut off in line 2");
        assert_eq!(why(b"0\t1\n0\t1\n1\t0\n"), "line 3 is not a time and a direction");
        assert_eq!([why(b"# Notes\n"), why(b"\x89PNG\0\0\0")], [FOREIGN; 2]);
        assert_eq!(why(b"n/a\t1\n0\t1\n"), "line 1 is not a time and a direction");
        assert_eq!(why(b"\t1\n0\t1\n"), "line 1 is not a time and a direction");
        assert!(parse(b"0\t1\nNaN\t1\n").is_err());
    }

    proptest! {
        #[test]
        fn what_is_written_reads_back(sizes in prop::collection::vec((2..2000_u32, any::<bool>()), 1..20)) {
            let packet = |(at, &(size, is_out)): (usize, _)| {
                let direction = if is_out { Direction::Out } else { Direction::In };
                Packet { time: (at / 2) as f32 / 8.0, size, connection: 0, direction }
            };
            let known = Known { sizes: true, ..Known::default() };
            let trace = Trace { packets: sizes.iter().enumerate().map(packet).collect(), known, ..Trace::default() };
            for write in [write_wang, write_maybenot] {
                let mut bytes = Vec::new();
                write(&mut bytes, &trace).unwrap();
                prop_assert_eq!(&parse(&bytes).unwrap(), &trace);
            }
        }
    }
}
