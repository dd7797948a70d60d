//! Turns a lack of host memory into an error code, before an allocation that would end the process.

use std::sync::atomic::Ordering;

use super::allowance::{Allowance, free_in_cgroup, free_in_host};
use crate::abi::*;

/// The address space that has to be left for the allocations that do not ask first. The C library maps this much for a
/// moment to give a thread more heap.
const MARGIN: u64 = 128 << 20;
/// The size up to which a copy that ends with its command need not ask.
const SMALL_COPY: usize = 64 << 10;
/// By how much the number of objects may grow between two checks.
const OBJECT_STEP: usize = 256;
/// What an object is taken to need, besides the arrays that it asks for itself.
const OBJECT_BYTES: usize = 8 << 10;

/// Fails unless about `bytes` can be allocated and written now. Call it wherever the application decides the size.
pub(crate) fn ensure_room(bytes: usize) -> Result<()> {
    static MEMORY: Allowance = Allowance::new();
    static ADDRESSES: Allowance = Allowance::new();
    let bytes = bytes as u64;
    // The kernel grants more than it has, and ends the process when the pages are written.
    let place = if !MEMORY.take_memory(bytes, || free_in_host().min(free_in_cgroup())) {
        "the host or the cgroup"
    } else if !ADDRESSES.take_addresses(bytes, bytes.saturating_add(bytes / 2 + MARGIN)) {
        "the address space"
    } else {
        return Ok(());
    };
    Err(Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, format_args!("{place} has no room for {bytes} more bytes")))
}

/// [`ensure_room`] for `count` items that are freed before the command returns, so that small ones never add up.
pub(crate) fn ensure_room_for_copy<T>(count: usize) -> Result<()> {
    let bytes = count.saturating_mul(size_of::<T>());
    if bytes > SMALL_COPY { ensure_room(bytes) } else { Ok(()) }
}

/// Fails, and makes `handles` null, unless there is room for that many objects. Each creating command starts with it.
pub(crate) fn ensure_room_for_objects<H: Default>(handles: &mut [H]) -> Result<()> {
    // Memory that was freed may have gone to somebody else, so it gives no credit.
    let count = NEW_OBJECTS.fetch_max(0, Ordering::Relaxed).max(0) as usize + handles.len();
    if count > OBJECT_STEP {
        ensure_room((OBJECT_STEP + handles.len()) * OBJECT_BYTES).inspect_err(|_| handles.fill_with(H::default))?;
        NEW_OBJECTS.store(0, Ordering::Relaxed);
    }
    Ok(())
}
