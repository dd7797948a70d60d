//! Calls generated code, in a float mode and on a stack of the caller's choice.
//!
//! Generated code has one calling convention for each CPU: the usual one on ARM64, and System V's on x86-64. That holds
//! on Windows too, so the machine code is the same everywhere. The system's own convention would not do: it has a
//! callee preserve the low halves of ten vector registers, which is of no use to 256-bit code.

#[cfg_attr(windows, path = "helper_windows.rs")]
#[cfg_attr(not(windows), path = "helper.rs")]
mod helper;
pub mod pool;
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(all(target_arch = "x86_64", not(windows)), path = "x86_64.rs")]
#[cfg_attr(all(target_arch = "x86_64", windows), path = "x86_64_windows.rs")]
mod sequence;

use std::ops::Range;

pub use self::helper::*;
use crate::FloatMode;

/// Where a function's frame goes.
#[derive(Clone, Default)]
pub struct Stack {
    /// How far the function moves the stack pointer without touching the pages on the way. For a function that the
    /// Rust compiler made this is zero.
    pub frame_bytes: usize,
    /// Memory to use as the stack, if the thread's own may be too small.
    pub spare: Option<Range<*mut u8>>,
}

/// Calls a function of generated code's convention, with six integer arguments or fewer, and no result.
///
/// The float mode changes within one block of assembly, so the Rust code around it always has the one that it assumes.
///
/// # Safety
/// `function` must be sound to call with these arguments, and must not unwind. This thread must be in the mode
/// [`FloatMode::KeepDenormals`]. A spare stack must be large enough, end at a multiple of 16, and have no other user.
#[inline(always)]
pub unsafe fn call(function: *const (), arguments: [u64; 6], mode: FloatMode, stack: Stack) {
    // SAFETY: the sequence has the same requirements.
    unsafe { sequence::call(function, arguments, mode == FloatMode::FlushDenormals, stack) }
}
