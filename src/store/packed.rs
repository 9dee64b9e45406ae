//! Reads compressed records, on all cores.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow, ensure};
use rayon::Yield;
use zstd::zstd_safe::{DCtx, get_error_name, get_frame_content_size};

/// Records that each core may be ahead by: enough that a large one holds up no other core, and few
/// enough that their memory stays in the caches.
const AHEAD_PER_CORE: usize = 16;
/// What a thread keeps of its buffer for unpacking, from one record to the next.
const SCRATCH_BYTES: usize = 4 << 20;

/// Shows `read` what the bytes unpack to, unless that is more than `limit`.
pub fn with_plain<T>(bytes: &[u8], limit: u64, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    thread_local! {
        static SCRATCH: Cell<Option<(DCtx<'static>, Vec<u8>)>> = Cell::default();
    }
    let size = get_frame_content_size(bytes).ok().context("it is no Zstandard frame")?;
    let size = size.filter(|size| *size <= limit).context("it is too large, or does not say how large")?;
    let (mut context, mut plain) = SCRATCH.take().unwrap_or_default();
    plain.try_reserve_exact(size.try_into()?)?;
    context.decompress(&mut plain, bytes).map_err(|code| anyhow!(get_error_name(code)))?;
    // Further frames fit into a buffer that an earlier record has left large.
    ensure!(plain.len() as u64 == size, "it is larger than it says");
    let made = read(&plain);
    plain.clear();
    plain.shrink_to(SCRATCH_BYTES);
    SCRATCH.set(Some((context, plain)));
    made
}

/// Hands `each` the digest of every record, in their order. No more than a few are held at a time.
pub fn in_order<T: Send>(
    records: impl Iterator<Item = Result<Vec<u8>>>,
    digest: impl Fn(&[u8]) -> Result<T> + Sync,
    mut each: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let (mut records, digest) = (records.fuse(), &digest);
    let ahead = AHEAD_PER_CORE * rayon::current_num_threads();
    rayon::in_place_scope_fifo(|scope| {
        let mut coming = VecDeque::new();
        loop {
            for record in records.by_ref().take(ahead - coming.len()) {
                let (record, (made, digested)) = (record?, mpsc::sync_channel(1));
                scope.spawn_fifo(move |_| drop(made.send(digest(&record))));
                coming.push_back(digested);
            }
            let Some(digested) = coming.pop_front() else { return Ok(()) };
            // A caller that is one of rayon's threads must work while it waits: it may be the only one.
            let made = loop {
                match digested.try_recv() {
                    Ok(made) => break made,
                    Err(_) if rayon::yield_now() == Some(Yield::Executed) => {}
                    Err(_) => break digested.recv()?,
                }
            };
            each(made?)?;
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers under 200 that get through, when reading, digesting and taking each fail at one.
    fn pass([unread, undigested, untaken]: [u8; 3]) -> (Vec<u8>, bool) {
        let unless = |bad, number: u8| (number != bad).then_some(number).context("failed");
        let (records, mut taken) = ((0..200).map(|number| Ok(vec![unless(unread, number)?])), Vec::new());
        let take = |number| unless(untaken, number).map(|number| taken.push(number));
        let ended = in_order(records, |record| unless(undigested, record[0]), take);
        (taken, ended.is_ok())
    }

    #[test]
    fn pass_ends_whatever_fails_and_also_on_a_pools_only_thread() {
        let check = || {
            assert_eq!(pass([255; 3]), ((0..200).collect(), true));
            assert!(!pass([90, 255, 255]).1);
            assert_eq!(pass([255, 90, 255]), ((0..90).collect(), false));
            assert_eq!(pass([255, 255, 90]), ((0..90).collect(), false));
        };
        check();
        rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(check);
    }

    #[test]
    fn frame_that_is_too_large_or_lies_about_its_size_is_refused() {
        const LIMIT: usize = 1000;
        let length = |bytes: &[u8]| with_plain(bytes, LIMIT as u64, |plain| Ok(plain.len())).ok();
        let honest = |length| zstd::bulk::compress(&vec![0; length], 1).unwrap();
        // The header of a frame with an eight-byte size, and then blocks of 128 KiB of one byte.
        let claiming = |size: u64, blocks| {
            let head = [&[0x28, 0xb5, 0x2f, 0xfd, 0xc0, 0x50][..], &size.to_le_bytes()].concat();
            [head, [2, 0, 0x10, 0].repeat(blocks), vec![1, 0, 0]].concat()
        };
        for bytes in [
            honest(LIMIT + 1),
            claiming(1 << 37, 1 << 20),
            claiming(10, 1 << 20),
            claiming(10, 0),
            [honest(LIMIT), honest(LIMIT)].concat(),
            // It states no size.
            vec![0x28, 0xb5, 0x2f, 0xfd, 0, 0x50, 1, 0, 0],
            b"no frame".to_vec(),
        ] {
            let earlier = with_plain(&claiming(1 << 20, 8), u64::MAX, |plain| Ok(plain.len()));
            assert_eq!(earlier.unwrap(), 1 << 20);
            assert_eq!(length(&bytes), None);
        }
        assert_eq!(length(&honest(LIMIT)), Some(LIMIT));
    }
}
