//! WARC files (ISO 28500), read a record at a time.
//!
//! Heads are read leniently, since crawlers store whatever a server sent.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result, ensure};

const LONGEST_HEAD: u64 = 1 << 20;

/// The head of a record or of an HTTP message.
pub struct Head {
    pub first_line: String,
    /// With names in lower case.
    pub fields: Vec<(String, String)>,
}

impl Head {
    /// Reads up to the empty line that ends a head. `None` if nothing but empty lines is left.
    pub fn read(reader: &mut dyn BufRead) -> Result<Option<Self>> {
        let mut reader = reader.take(LONGEST_HEAD);
        let (mut head, mut line) = (None::<Self>, Vec::new());
        while reader.read_until(b'\n', &mut line)? > 0 {
            match (String::from_utf8_lossy(&line).trim(), &mut head) {
                ("", None) => {}
                ("", Some(_)) => return Ok(head),
                (text, None) => head = Some(Self { first_line: text.into(), fields: Vec::new() }),
                (text, Some(head)) => head.fields.extend(
                    text.split_once(':')
                        .map(|(name, value)| (name.to_ascii_lowercase(), value.trim().into())),
                ),
            }
            line.clear();
        }
        ensure!(reader.limit() > 0, "a record's head is larger than {} MB", LONGEST_HEAD >> 20);
        Ok(head)
    }

    /// The first value of a field, or the empty string. Some writers put addresses in angle brackets.
    pub fn get(&self, wanted: &str) -> &str {
        let value = self.fields.iter().find(|(name, _)| name == wanted);
        value.map_or("", |(_, value)| value.trim_matches(['<', '>']))
    }
}

/// Hands `each` the head and the block of every record. It need not read the block to its end.
pub fn records(
    reader: &mut dyn BufRead,
    mut each: impl FnMut(&Head, &mut io::Take<&mut dyn BufRead>) -> Result<()>,
) -> Result<()> {
    while let Some(head) = Head::read(reader)? {
        ensure!(head.first_line.starts_with("WARC/"), "a record is not as long as it says");
        let length = head.get("content-length").parse().ok().context("a record has no length")?;
        let mut block = Read::take(&mut *reader as &mut dyn BufRead, length);
        each(&head, &mut block)?;
        io::copy(&mut block, &mut io::sink())?;
        ensure!(block.limit() == 0, "it is cut off");
    }
    Ok(())
}
