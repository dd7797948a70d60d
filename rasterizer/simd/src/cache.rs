//! Hints to the CPU's caches. An address need not be valid.

use crate::form::prefetch_into;

/// The bytes that the caches move at once.
pub const CACHE_LINE: usize = 64;

/// Asks for memory that is about to be used.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    prefetch_into::<1>(address.cast());
}

/// Asks for memory that should stay out of the nearest cache for now.
#[inline(always)]
pub fn prefetch_distant<T>(address: *const T) {
    prefetch_into::<2>(address.cast());
}
