//! Copies and fills of plain bytes.

use swrast_platform::sanitizer::{self, Access};

use crate::clear::Pattern;
use crate::region::BYTES_PER_ITEM;

/// Copies `size` bytes.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn copy_buffer(source: *const u8, target: *mut u8, size: usize) {
    sanitizer::show(Access::Read, source, size);
    sanitizer::show(Access::Write, target, size);
    if size <= BYTES_PER_ITEM || source.addr().abs_diff(target.addr()) < size {
        // SAFETY: both ranges are valid for `size` bytes, and this copy allows them to overlap.
        return unsafe { std::ptr::copy(source, target, size) };
    }
    // SAFETY: both ranges are valid, nothing else writes to them, and they have been found not to overlap.
    let (source, target) =
        unsafe { (std::slice::from_raw_parts(source, size), std::slice::from_raw_parts_mut(target, size)) };
    let pieces = source.chunks(BYTES_PER_ITEM).zip(target.chunks_mut(BYTES_PER_ITEM));
    swrast_pool::for_each_item(pieces, |(source, target)| target.copy_from_slice(source));
}

/// Repeats `value` over the whole words among `size` bytes.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn fill_buffer(target: *mut u8, size: usize, value: u32) {
    let pattern = Pattern::new(&value.to_le_bytes());
    // SAFETY: the slice is within the `size` bytes, which nothing else uses during the call.
    let target = unsafe { std::slice::from_raw_parts_mut(target, size - size % size_of::<u32>()) };
    sanitizer::show(Access::Write, target.as_ptr(), target.len());
    swrast_pool::for_each_item(target.chunks_mut(BYTES_PER_ITEM), |piece| pattern.fill(piece));
}
