//! Peels the layers of packing off one file, within an allowance of unpacked bytes.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Member, is_litter};

/// A file may unpack to this many bytes, and to [`MAX_RATIO`] times its size on top.
const FREE_BYTES: u64 = 256 << 20;
/// Real crawls and traces pack 10 to 30 times; bombs, a thousand times and more.
const MAX_RATIO: u64 = 200;
/// A WACZ in a `.tar.xz` has four: xz, tar, zip and gzip.
const MAX_LAYERS: usize = 6;
const HEAD_BYTES: u64 = 512;
const BUFFER_BYTES: usize = 32 << 10;

/// Hands `each` the members of `file` in their stored order, or `file` itself if it is no archive.
///
/// A member is named `archive/path`. An error in place of a member says why the thing of that name
/// could not be read, or not to its end.
pub fn walk(file: &Path, each: &mut dyn FnMut(&Path, Result<Member>)) {
    let opened = File::open(file).and_then(|opened| Ok((opened.metadata()?, opened)));
    let (about, opened) = match opened {
        Ok(opened) => opened,
        Err(error) => return each(file, Err(error.into())),
    };
    let allowed = about.len().saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES);
    let allowance = Allowance { allowed, used: Cell::new(0) };
    let (size, on_disk) = (Some(about.len()), about.is_file().then_some(file));
    let source = Source { name: file, size, on_disk, layers: 0 };
    Walk { allowance: &allowance, each }.open(source, &mut &opened);
}

struct Allowance {
    allowed: u64,
    used: Cell<u64>,
}

impl Allowance {
    fn check(&self) -> io::Result<()> {
        if self.used.get() <= self.allowed {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it unpacks to more than {} MB ({} MB and {MAX_RATIO} times the file's size); \
             if it is no compression bomb, unpack it first",
            self.allowed >> 20,
            FREE_BYTES >> 20,
        )))
    }
}

/// A decoder whose output counts against the allowance.
struct Metered<'a, R>(R, &'a Allowance);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check()?;
        let count = self.0.read(buffer)?;
        self.1.used.update(|used| used + count as u64);
        Ok(count)
    }
}

#[derive(Clone, Copy)]
struct Source<'a> {
    name: &'a Path,
    size: Option<u64>,
    on_disk: Option<&'a Path>,
    layers: usize,
}

impl Source<'_> {
    fn inner<'b>(&self, name: &'b Path, size: Option<u64>) -> Source<'b> {
        Source { name, size, on_disk: None, layers: self.layers + 1 }
    }

    fn name_of(&self, member: &Path) -> PathBuf {
        let parts = member.components().filter(|part| matches!(part, Component::Normal(_)));
        self.name.components().chain(parts).collect()
    }
}

struct Walk<'a> {
    allowance: &'a Allowance,
    each: &'a mut dyn FnMut(&Path, Result<Member>),
}

impl Walk<'_> {
    fn open(&mut self, source: Source, reader: &mut dyn Read) {
        if let Err(error) = self.peel(source, reader) {
            (self.each)(source.name, Err(error));
        }
    }

    fn peel(&mut self, source: Source, reader: &mut dyn Read) -> Result<()> {
        ensure!(source.layers <= MAX_LAYERS, "it is packed more than {MAX_LAYERS} times over");
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        reader.take(HEAD_BYTES).read_to_end(&mut head)?;
        let mut whole = BufReader::with_capacity(BUFFER_BYTES, head.as_slice().chain(reader));
        let decoder: Box<dyn Read> = match head[..] {
            [0x1f, 0x8b, 8, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(whole)),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(whole))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::with_buffer(whole)?)
            }
            [b'P', b'K', 3, 4, ..] => return self.zip(source, &mut whole).context("cannot read the zip"),
            _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) => {
                return self.tar(source, &mut whole).context("cannot read the archive to its end");
            }
            _ => {
                let Source { name, size, on_disk, .. } = source;
                (self.each)(name, Ok(Member { reader: &mut whole, head: &head, on_disk, size }));
                return Ok(());
            }
        };
        self.peel(source.inner(source.name, None), &mut Metered(decoder, self.allowance))
    }

    fn tar(&mut self, source: Source, reader: &mut dyn BufRead) -> Result<()> {
        let mut archive = tar::Archive::new(reader);
        for entry in archive.entries()? {
            let mut entry = entry?;
            let (kind, name) = (entry.header().entry_type(), source.name_of(&entry.path()?));
            let member = source.inner(&name, Some(entry.size()));
            if kind.is_gnu_sparse() {
                self.open(member, &mut Metered(entry, self.allowance));
            } else if kind.is_file() && !is_litter(&name) {
                self.open(member, &mut entry);
            }
            self.allowance.check()?;
        }
        // The checksum of a compressed archive comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink())?;
        Ok(())
    }

    fn zip(&mut self, source: Source, reader: &mut dyn BufRead) -> Result<()> {
        // A zip is read from its end, which a stream does not allow.
        let mut file = source.on_disk.map_or_else(tempfile::tempfile, File::open)?;
        if source.on_disk.is_none() {
            io::copy(reader, &mut file)?;
            file.rewind()?;
        }
        let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
        // Beside its WARC files, a WACZ has indexes and lists, whatever it is called.
        let is_wacz = archive.index_for_name("datapackage.json").is_some()
            && archive
                .file_names()
                .flatten()
                .any(|name| name.starts_with("archive/") && name.contains(".warc"));
        for index in 0..archive.len() {
            let stored = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default();
            if is_wacz && !stored.contains(".warc") {
                continue;
            }
            let name = source.name_of(Path::new(&*stored));
            match archive.by_index(index) {
                Ok(entry) if !entry.is_file() || is_litter(&name) => {}
                Ok(entry) => {
                    self.open(source.inner(&name, Some(entry.size())), &mut Metered(entry, self.allowance));
                }
                Err(error) => (self.each)(&name, Err(error.into())),
            }
            self.allowance.check()?;
        }
        Ok(())
    }
}
