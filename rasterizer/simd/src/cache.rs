//! Hints to the CPU's caches. An address need not be valid.

use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};

/// The bytes that the caches move at once.
pub const CACHE_LINE: usize = 64;

/// Asks for memory that is about to be used.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) };
}

/// Asks for memory that should stay out of the nearest cache for now.
#[inline(always)]
pub fn prefetch_distant<T>(address: *const T) {
    // SAFETY: a prefetch never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) };
}
