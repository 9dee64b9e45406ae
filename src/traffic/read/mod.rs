//! Reads folders and archives of captures and cell files into a labelled set.
//!
//! A file's format is told by its contents. One that cannot be read whole is named and left out.

mod flows;
mod frames;
mod hosts;
mod labels;
mod layers;
mod records;
mod text;

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

pub use self::labels::{BACKGROUND, Labels};
pub use self::layers::Layer;
pub use self::text::{write_maybenot, write_wang};
use super::{Known, Set, Trace};
use crate::archive;
use crate::render::{counted, thousands};

/// The largest file of one page load.
const LIMIT: u64 = 256 << 20;
/// The size of a cell in a file that gives none.
const CELL: u32 = 512;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Reading traces")]
#[group(id = "reading")]
pub struct Options {
    /// Where labels come from
    #[arg(long, value_enum, default_value_t)]
    pub labels: Labels,
    /// What counts as one element of a capture [default: tcp, or ip in a scenario]
    #[arg(long, value_enum)]
    pub layer: Option<Layer>,
    /// The address that loaded the pages [default: worked out for each capture]
    #[arg(long, value_name = "ADDRESS")]
    pub client: Option<IpAddr>,
    /// Read a capture that is cut off as far as it goes, in place of skipping it
    #[arg(long)]
    pub keep_cut_off: bool,
    /// Keep packets without payload, in the ip layer
    #[arg(long)]
    pub acks: bool,
    /// Take each UDP flow, such as QUIC, for a connection, in the ip and tcp layers
    #[arg(long)]
    pub udp: bool,
    /// Cut packets that the network card had joined back to this size
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(576..))]
    pub mtu: Option<u32>,
    /// Order TLS records by where they begin, and not by where they end
    #[arg(long)]
    pub no_reorder: bool,
    /// The size of a Tor cell in a capture; today's have 514 bytes
    #[arg(long, value_name = "BYTES", default_value_t = CELL, value_parser = clap::value_parser!(u32).range(64..))]
    pub cell_size: u32,
    /// Take this off each record, and carry what is left of a cell over to the next: 24 for TLS 1.2, 17 for 1.3
    #[arg(long, value_name = "BYTES")]
    pub record_overhead: Option<u32>,
    /// Take an outgoing cell for a SENDME once so many incoming ones are unanswered
    #[arg(long, value_name = "CELLS", default_value_t = 45, value_parser = clap::value_parser!(u32).range(1..))]
    pub sendme_after: u32,
    /// The incoming cells that one SENDME answers
    #[arg(long, value_name = "CELLS", default_value_t = 40, value_parser = clap::value_parser!(u32).range(1..))]
    pub sendme_answers: u32,
}

/// One file's trace, and what was met on the way.
#[derive(Default)]
struct Loaded {
    trace: Trace,
    is_capture: bool,
    packets: usize,
    udp_packets: usize,
    joined_packets: usize,
    unframed_bytes: u64,
}

pub fn read(paths: &[PathBuf], options: &Options) -> Result<Set> {
    let mut files = archive::files(paths)?;
    let is_ours = |file: &Path| archive::plain_name(file) == super::record::MANIFEST;
    files.retain(|file| !is_ours(file));
    let (mut loaded, mut skipped) = (Vec::new(), Vec::new());
    for (file, result) in archive::map(&files, LIMIT, |_, bytes| load(&bytes, options)) {
        match result {
            Ok(trace) => loaded.push((file, trace)),
            Err(_) if is_ours(&file) => {}
            Err(error) => skipped.push((file, format!("{error:#}"))),
        }
    }
    let mut set = Set { notes: notes(&loaded, options), skipped, ..Set::default() };
    labels::label(&mut set, loaded, options.labels);
    if set.samples.is_empty() {
        match set.skipped.first() {
            Some((file, why)) => {
                bail!("no trace could be read, of {}; {file:?}: {why}", counted(set.skipped.len(), "file"))
            }
            None => bail!("there is no file in {paths:?}"),
        }
    }
    let known = set.known();
    if set.samples.iter().any(|sample| sample.trace.known != known) {
        // Or else the kind of file would tell the page.
        set.notes.push(
            "The traces do not all have sizes and addresses, so only what they all have is used.".into(),
        );
        set.samples.iter_mut().for_each(|sample| sample.trace.keep_only(known, CELL));
    }
    Ok(set)
}

fn load(bytes: &[u8], options: &Options) -> Result<Loaded> {
    let layer = options.layer.unwrap_or(Layer::Tcp);
    let mut loaded = if frames::is_capture(bytes) {
        layers::of_capture(&frames::datagrams(bytes, options.keep_cut_off)?, layer, options)?
    } else {
        let mut trace = text::parse(bytes)?;
        match options.layer {
            Some(Layer::Cells | Layer::CellsNoSendme) if trace.known != Known::default() => {
                bail!("it has sizes, so it is no list of cells")
            }
            Some(Layer::CellsNoSendme) => layers::remove_sendmes(&mut trace, options),
            Some(Layer::Tls | Layer::TlsNoSendme) => bail!("it is no capture, so it has no TLS records"),
            _ => {}
        }
        Loaded { trace, ..Loaded::default() }
    };
    ensure!(
        !loaded.trace.packets.is_empty(),
        "{}",
        if loaded.is_capture { layer.lack() } else { "it is empty" }
    );
    loaded.trace.restart_clock();
    loaded.trace.packets.shrink_to_fit();
    Ok(loaded)
}

fn notes(loaded: &[(PathBuf, Loaded)], options: &Options) -> Vec<String> {
    let sum = |count: fn(&Loaded) -> usize| loaded.iter().map(|(_, loaded)| count(loaded)).sum::<usize>();
    let (udp, joined) = (sum(|one| one.udp_packets), sum(|one| one.joined_packets));
    let unframed = sum(|one| one.unframed_bytes as usize);
    let share = 100.0 * udp as f64 / sum(|one| one.packets) as f64;
    let notes = [
        (udp > 0 && !options.udp).then(|| {
            format!("{share:.1}% of the packets are UDP, such as QUIC, and are left out; --udp keeps them.")
        }),
        (joined > 0 && options.mtu.is_none()).then(|| {
            format!(
                "Packets above 1,500 bytes, as a network card joins them: {}. --mtu 1500 cuts them up again.",
                thousands(joined)
            )
        }),
        (unframed > 0).then(|| {
            format!("Passed over in search of a TLS record's start: {}.", counted(unframed, "byte"))
        }),
    ];
    notes.into_iter().flatten().collect()
}
