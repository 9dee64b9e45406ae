//! Records that one pass over a crawl leaves for the next, and that are too many for memory.

use std::cell::RefCell;
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::{SpooledTempFile, spooled_tempfile_in, tempfile_in};
use zstd::bulk::Compressor;

use super::packed;

/// Beyond this many bytes the records move to a file without a name.
const IN_MEMORY: usize = 16 << 20;
/// Zstandard's fast mode: the records are read once or twice and thrown away.
const LEVEL: i32 = -1;

pub struct Spool {
    file: SpooledTempFile,
    folder: PathBuf,
    lengths: Vec<usize>,
}

impl Spool {
    pub(super) fn new(folder: &Path) -> Self {
        // `export` and `compare` may be given a folder that they can only read.
        let folder = tempfile_in(folder).map_or_else(|_| std::env::temp_dir(), |_| folder.to_owned());
        Self { file: spooled_tempfile_in(IN_MEMORY, &folder), folder, lengths: Vec::new() }
    }

    /// A record for [`Spool::push`]. Any thread can make one.
    pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
        thread_local! {
            static SCRATCH: RefCell<(Compressor<'static>, Vec<u8>)> = RefCell::default();
        }
        SCRATCH.with_borrow_mut(|(compressor, plain)| {
            plain.clear();
            rmp_serde::encode::write(plain, value)?;
            compressor.set_compression_level(LEVEL)?;
            Ok(compressor.compress(plain)?)
        })
    }

    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        self.lengths.push(record.len());
        self.file.write_all(record).with_context(|| format!("cannot write in {:?}", self.folder))
    }

    /// As [`super::Store::fold`]. `digest` is given each record as MessagePack, which it can borrow from.
    pub fn fold<T: Send>(
        &mut self,
        digest: impl Fn(&[u8]) -> Result<T> + Sync,
        each: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.file.rewind()?;
        let mut file = BufReader::new(&mut self.file);
        let records = self.lengths.iter().map(|&length| {
            let mut record = vec![0; length];
            file.read_exact(&mut record).with_context(|| format!("cannot read in {:?}", self.folder))?;
            Ok(record)
        });
        packed::in_order(records, |record| packed::with_plain(record, u64::MAX, &digest), each)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use serde_bytes::{ByteBuf, Bytes};

    use super::*;

    #[test]
    fn folder_that_takes_no_file_does_not_stop_a_large_spool() {
        let no_folder = tempfile::NamedTempFile::new().unwrap();
        let mut spool = Spool::new(no_folder.path());
        spool.push(&vec![0; IN_MEMORY + 1]).unwrap();
        assert!(spool.file.is_rolled());
    }

    #[test]
    fn records_too_large_for_memory_come_back_in_order_every_time() {
        let folder = tempfile::tempdir().unwrap();
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut record = |length| {
            let mut bytes = vec![0; length];
            random.fill(&mut bytes[..]);
            bytes
        };
        let records: Vec<_> = (0..200).map(|n| record(if n == 100 { IN_MEMORY } else { n })).collect();
        let mut spool = Spool::new(folder.path());
        records.iter().for_each(|record| spool.push(&Spool::pack(&Bytes::new(record)).unwrap()).unwrap());
        assert!(spool.file.is_rolled());
        for _ in 0..2 {
            let mut read = Vec::new();
            let keep = |record: ByteBuf| {
                read.push(record.into_vec());
                Ok(())
            };
            spool.fold(|plain| Ok(rmp_serde::from_slice(plain)?), keep).unwrap();
            assert!(read == records);
        }
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
