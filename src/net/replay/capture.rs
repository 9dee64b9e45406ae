//! The answers in HAR, WARC and WACZ files.
//!
//! The files are read once, as streams. Answers go to a temporary file, and only their addresses stay
//! in memory.

use std::fs::File;
use std::io::{BufRead, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use url::Url;

use super::lookup::{Index, Listed};
use super::record::{LONGEST_BODY, PIXEL, Record};
use crate::archive::warc::{self, Head};
use crate::archive::{self, Member, har};

/// A HAR file in UTF-16 is read whole.
const LONGEST_UTF16: u64 = 256 << 20;
const EMPTY_BYTES: u64 = 40;
const FOREIGN: &str = "it is no HAR, WARC or WACZ file";

pub struct Capture {
    pub(super) index: Index,
    spool: Mutex<File>,
}

/// Where a record lies in the temporary file, and its length.
pub(super) type Span = (u64, usize);

impl Capture {
    /// Reads the captures at or under `paths`, and tells `skip` of each file that is foreign or damaged.
    /// What came before the damage is kept.
    pub fn read(paths: &[PathBuf], mut skip: impl FnMut(&Path, anyhow::Error)) -> Result<Self> {
        let spool = tempfile::tempfile().context("cannot make a temporary file")?;
        let mut reader = Reader {
            capture: Self { index: Index::default(), spool: spool.into() },
            source: 0,
            payloads: FxHashMap::default(),
            revisits: Vec::new(),
            full: None,
        };
        for file in archive::files(paths)? {
            archive::walk(&file, &mut |name, member| {
                reader.source += 1;
                let is_wacz_part = archive::wacz_of(name).is_some();
                match member.and_then(|member| reader.member(member)) {
                    // The indexes and lists of one that was unpacked.
                    Err(_) if is_wacz_part && !name.to_string_lossy().contains(".warc") => {}
                    Err(error) => skip(name, error),
                    Ok(()) => {}
                }
            });
        }
        if let Some(error) = reader.full {
            return Err(error)
                .context("cannot unpack the capture into a temporary file; TMPDIR names its folder");
        }
        let Reader { mut capture, payloads, revisits, .. } = reader;
        for (listed, names) in revisits {
            if let Some(&(span, bytes)) = names.iter().find_map(|name| payloads.get(name)) {
                capture.index.add(Listed { payload: Some(span), bytes, ..listed });
            }
        }
        ensure!(
            !capture.index.is_empty(),
            "there is no recorded answer in {paths:?}; --replay takes WARC, WACZ, and HAR files saved with content"
        );
        Ok(capture)
    }

    /// An answer with its body decoded.
    pub(super) fn record(&self, listed: &Listed) -> Result<Record> {
        let mut record = self.load(listed.span)?;
        if let Some(span) = listed.payload {
            let original = self.load(span)?;
            // A revisit may have no head of its own, or that of a "not modified".
            if matches!(record.status, 0 | 304) {
                return Ok(original);
            }
            record.body = original.body;
        }
        Ok(record)
    }

    fn load(&self, (start, length): Span) -> Result<Record> {
        let mut bytes = vec![0; length];
        let mut spool = self.spool.lock().unwrap();
        spool.seek(SeekFrom::Start(start))?;
        spool.read_exact(&mut bytes)?;
        drop(spool);
        let mut record: Record = rmp_serde::from_slice(&bytes)?;
        record.decode();
        Ok(record)
    }
}

struct Reader {
    capture: Capture,
    /// The number of the file that is being read.
    source: u32,
    /// Each WARC body and its size, by the digest, the record id and the address that a revisit may name.
    payloads: FxHashMap<String, (Span, usize)>,
    revisits: Vec<(Listed, [String; 4])>,
    full: Option<std::io::Error>,
}

impl Reader {
    fn member(&mut self, member: Member) -> Result<()> {
        if member.head.trim_ascii_start().starts_with(b"WARC/") {
            return warc::records(member.reader, |head, block| self.warc_record(head, block));
        }
        ensure!(member.could_be_json(), FOREIGN);
        let log = match encoding_rs::Encoding::for_bom(member.head) {
            Some((encoding, _)) if encoding != encoding_rs::UTF_8 => {
                har::parse(&encoding.decode(&member.bytes(LONGEST_UTF16)?).0, |entry| self.har_entry(entry))
            }
            mark => {
                member.reader.read_exact(&mut [0; 3][..mark.map_or(0, |(_, length)| length)])?;
                har::stream(member.reader, |entry| self.har_entry(entry))
            }
        };
        log?.map(drop).context(FOREIGN)
    }

    fn har_entry(&mut self, entry: har::Entry) -> Result<()> {
        let (asked, answered) = (entry.request.0, entry.response.0);
        let headers = answered.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.into()));
        let mut record =
            Record { status: answered.status.0, headers: headers.collect(), ..Record::default() };
        let content = answered.content.0;
        for (name, value) in [("location", &answered.redirect_url.0), ("content-type", &content.mime_type.0)]
        {
            if record.header(name).is_empty() && !value.is_empty() && value != "x-unknown" {
                record.set(name, value);
            }
        }
        let is_text = content.is_text();
        let is_pixel = record.header("content-type").starts_with("image/") && content.size.0 <= Some(100);
        let is_empty = record.status == 204 || record.is_redirect() || record.header("content-length") == "0";
        // Chunks and compression make a few bytes of nothing. More are a body that was not saved.
        let sent = answered.body_size.0.max(record.header("content-length").parse().ok());
        let is_sent_empty = sent <= Some(EMPTY_BYTES);
        record.body = match content.body() {
            Some(body) if !body.is_empty() => body.into(),
            _ if is_empty => <_>::default(),
            _ if matches!(record.status, 0 | 304) => return Ok(()),
            _ if is_pixel => PIXEL.to_vec().into(),
            Some(_) if is_sent_empty => <_>::default(),
            _ => return Ok(()),
        };
        if is_text && !record.body.is_ascii() && std::str::from_utf8(&record.body).is_ok() {
            let media_type = record.header("content-type").split(';').next().unwrap_or_default();
            record.set("content-type", format!("{media_type}; charset=utf-8"));
        }
        // Browsers give these to what came from their cache.
        if matches!(record.status, 0 | 304) && !record.body.is_empty() {
            record.status = 200;
        }
        let listed =
            self.put(&asked.url.0, Some(asked.method.0).filter(|method| !method.is_empty()), record)?;
        self.list(listed);
        Ok(())
    }

    fn warc_record(&mut self, head: &Head, block: &mut std::io::Take<&mut dyn BufRead>) -> Result<()> {
        let (kind, url) = (head.get("warc-type"), head.get("warc-target-uri"));
        if !matches!(kind, "response" | "revisit" | "resource")
            || !url.starts_with("http")
            || block.limit() > LONGEST_BODY
        {
            return Ok(());
        }
        let mut record = Record { is_raw: true, ..Record::default() };
        if kind == "resource" {
            record.status = 200;
            record.set("content-type", head.get("content-type"));
        } else if let Ok(Some(http)) = Head::read(block) {
            record.status = http.first_line.split(' ').nth(1).and_then(|code| code.parse().ok()).unwrap_or(0);
            record.headers = http.fields;
        }
        block.read_to_end(&mut record.body)?;
        ensure!(block.limit() == 0, "it is cut off");
        let Some(listed) = self.put(url, None, record)? else { return Ok(()) };
        let digest = head.get("warc-payload-digest");
        if kind == "revisit" {
            let names = [digest, head.get("warc-refers-to"), head.get("warc-refers-to-target-uri"), url];
            self.revisits.push((listed, names.map(Into::into)));
        } else if listed.status != 304 {
            for name in [digest, head.get("warc-record-id"), url].into_iter().filter(|name| !name.is_empty())
            {
                self.payloads.entry(name.into()).or_insert((listed.span, listed.bytes));
            }
            self.list(Some(listed));
        }
        Ok(())
    }

    fn list(&mut self, listed: Option<Listed>) {
        let is_answer = |listed: &Listed| (200..600).contains(&listed.status) && listed.status != 304;
        listed.into_iter().filter(is_answer).for_each(|listed| self.capture.index.add(listed));
    }

    /// Writes a record to the temporary file. `None` for one that could not be played.
    fn put(&mut self, url: &str, method: Option<String>, mut record: Record) -> Result<Option<Listed>> {
        let Ok(url) = Url::parse(url) else { return Ok(None) };
        if record.status == 206 {
            if !record.header("content-range").ends_with(&format!("/{}", record.body.len())) {
                return Ok(None);
            }
            record.status = 200;
        }
        let packed = rmp_serde::to_vec(&record)?;
        let spool = self.capture.spool.get_mut().unwrap();
        let start = match spool.stream_position().and_then(|start| spool.write_all(&packed).map(|()| start)) {
            Ok(start) => start,
            Err(error) => bail!("cannot unpack it: {}", self.full.insert(error)),
        };
        let (status, bytes, span) = (record.status, record.body.len(), (start, packed.len()));
        let is_html = record.header("content-type").starts_with("text/html");
        Ok(Some(Listed { url, method, status, bytes, is_html, source: self.source, span, payload: None }))
    }
}
