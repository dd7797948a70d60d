//! The procedure call standard of ARM64.
//!
//! Apple's variant differs in arguments that are narrower than 32 bits or go on the stack, and there are none. It also
//! reserves x18, which neither Cranelift nor this code uses.

use super::Stack;
use crate::float::state::{FLUSH_DENORMALS, KEEP_DENORMALS};

/// # Safety
/// As for [`super::call`].
#[inline(always)]
pub unsafe fn call(function: *const (), arguments: [u64; 6], flushes: bool, stack: Stack) {
    const { assert!(KEEP_DENORMALS == 0, "the zero register puts the mode back") };
    let controls = u64::from(if flushes { FLUSH_DENORMALS } else { KEEP_DENORMALS });
    let stack = stack.spare.map_or(std::ptr::null_mut(), |spare| spare.end);
    // SAFETY: the function preserves x20 and x21, so the stack pointer and the float mode are put back. All else that
    // it may change is declared. That it is sound to call is the caller's promise.
    unsafe {
        std::arch::asm!(
            "cbz x21, 2f",
            "msr fpcr, x21",
            "2:",
            "mov x20, sp",
            "cbz x10, 3f",
            "mov sp, x10",
            "3:",
            "blr x9",
            "mov sp, x20",
            "cbz x21, 4f",
            "msr fpcr, xzr",
            "4:",
            in("x9") function,
            in("x0") arguments[0],
            in("x1") arguments[1],
            in("x2") arguments[2],
            in("x3") arguments[3],
            in("x4") arguments[4],
            in("x5") arguments[5],
            in("x10") stack,
            in("x21") controls,
            out("x20") _,
            clobber_abi("C"),
        );
    }
}
