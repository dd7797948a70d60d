//! Calls generated code, in a float mode and on a stack of the caller's choice.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod sequence;

use crate::FloatMode;

/// Calls a C function with six integer arguments, or fewer, and no result.
///
/// The float mode changes within one block of assembly, so the Rust code around it always has the one that it assumes.
/// `stack` is the end of the memory that the function should use as its stack, or null for this thread's own.
///
/// # Safety
/// `function` must be sound to call with these arguments, and must not unwind. This thread must be in the mode
/// [`FloatMode::KeepDenormals`]. A `stack` must be aligned to 16 bytes, be large enough, and have no other user.
#[inline(always)]
pub unsafe fn call(function: *const (), arguments: [u64; 6], mode: FloatMode, stack: *mut u8) {
    // SAFETY: the sequence has the same requirements.
    unsafe { sequence::call(function, arguments, mode == FloatMode::FlushDenormals, stack) }
}
