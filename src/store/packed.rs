//! Reads compressed records, on all cores.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::mpsc;

use anyhow::{Context, Result, anyhow};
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
    let size = get_frame_content_size(bytes).ok().flatten().filter(|size| *size <= limit);
    let size = size.context("it is too large, or does not say how large")?;
    let (mut context, mut plain) = SCRATCH.take().unwrap_or_default();
    plain.try_reserve_exact(size.try_into()?)?;
    context.decompress(&mut plain, bytes).map_err(|code| anyhow!(get_error_name(code)))?;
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
            each(digested.recv()??)?;
        }
    })
}
