//! Turns a lack of host memory into an error code, before an allocation that would end the process.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::pages::Pages;
use crate::abi::*;

/// The bytes that may be asked for between two looks.
const STEP: usize = 1 << 20;
/// What has to be left for those bytes, and for the allocations that are too small to ask first. The C library maps
/// this much for a moment to give a thread more heap.
const MARGIN: usize = 128 << 20;
/// More than any address space.
const MAX_TRIAL: usize = 1 << 60;

/// What the kernel thinks could be allocated without swapping.
pub(super) fn available() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    let kilobytes = text.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}

/// Fails unless about `bytes` can be allocated and written now. Call it wherever the application decides the size.
pub(crate) fn ensure_room(bytes: usize) -> Result<()> {
    static UNCHECKED: AtomicUsize = AtomicUsize::new(0);
    if bytes < STEP && UNCHECKED.fetch_add(bytes, Ordering::Relaxed) < STEP {
        return Ok(());
    }
    // The kernel grants more than it has, and ends the process when the pages are written. A trial mapping finds the
    // limits on address space and commitment, and allows for the allocator's overhead.
    let exceeds_host = bytes >= STEP && available().is_some_and(|available| bytes as u64 > available);
    if exceeds_host || Pages::private(bytes.min(MAX_TRIAL) / 2 * 3 + MARGIN).is_err() {
        let cause = format_args!("the host has no room for {bytes} more bytes");
        return Err(Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, cause));
    }
    UNCHECKED.store(0, Ordering::Relaxed);
    Ok(())
}
