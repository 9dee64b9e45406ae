//! Other tools' files in, visits out.
//!
//! No other tool records all that our crawler does. Each visit's [`Observer`]
//! names its source, and [`blind_spots`] says what that source could not show.

mod collector;
mod har;
mod openwpm;
mod requests;
mod secrets;

use anyhow::{Result, anyhow, bail};

use crate::archive::Member;
use crate::visit::{Kind, Observer, Visit};

pub use openwpm::read as read_database;

/// A record of one page is a few megabytes, or tens of them with its bodies.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Whether a file is for [`read_database`].
pub fn is_database(member: &Member) -> bool {
    member.head.starts_with(b"SQLite format 3\0")
}

pub fn is_warc(member: &Member) -> bool {
    member.head.starts_with(b"WARC/")
}

/// Why a WARC or WACZ file is skipped.
pub fn only_for_replay(format: &str) -> anyhow::Error {
    anyhow!("a {format} file does not say which page asked for what; give it to `generate --replay`")
}

/// The contents of a file for [`read_json`]. Any other is refused unread.
pub fn json(member: Member) -> Result<Vec<u8>> {
    if is_warc(&member) {
        return Err(only_for_replay("WARC"));
    }
    if !member.could_be_json() {
        bail!("it is no HAR file, no file of tracker-radar-collector and no database of OpenWPM");
    }
    member.bytes(MAX_FILE_BYTES)
}

/// The visits that a file records. The error says why the file is foreign or damaged.
pub fn read_json(bytes: &[u8]) -> Result<Vec<Visit>> {
    let json = encoding_rs::UTF_8.decode(bytes).0;
    match collector::visit(&json) {
        Ok(visit) => Ok(vec![visit]),
        Err(error) if json.contains("\"log\"") && json.contains("\"entries\"") => {
            har::visits(&json)?.ok_or(error)
        }
        Err(error) => Err(error),
    }
}

/// What the source of a good visit could not show, and what follows from that.
pub fn blind_spots(visit: &Visit) -> impl Iterator<Item = &'static str> + use<> {
    let mut loaded = visit.requests.iter().filter(|request| request.kind != Kind::Page).peekable();
    let lacks_initiators = loaded.peek().is_some() && loaded.all(|request| request.initiators.is_empty());
    let spots = [
        (true, "what pages do with answers, so the models decide without direct evidence"),
        (
            visit.observer.tool == Observer::HAR,
            "which APIs scripts call, so fingerprinting goes unseen; `generate --replay` runs a HAR's scripts",
        ),
        (lacks_initiators, "which script made a request, so a tracker's script may be missed"),
    ];
    spots.into_iter().filter_map(|(applies, spot)| applies.then_some(spot))
}
