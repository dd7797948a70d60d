//! The System V convention on x86-64.

use super::Stack;
use crate::float::state::{FLUSH_DENORMALS, KEEP_DENORMALS};

/// # Safety
/// As for [`super::call`].
#[inline(always)]
pub unsafe fn call(function: *const (), arguments: [u64; 6], flushes: bool, stack: Stack) {
    let modes: *const [u32; 2] = if flushes { &[FLUSH_DENORMALS, KEEP_DENORMALS] } else { std::ptr::null() };
    let stack = stack.spare.map_or(std::ptr::null_mut(), |spare| spare.end);
    // SAFETY: the function preserves r12 and r13, so the stack pointer and the float mode are put back. All else that
    // it may change is declared. That it is sound to call is the caller's promise.
    unsafe {
        std::arch::asm!(
            "test r13, r13",
            "jz 2f",
            "ldmxcsr [r13]",
            "2:",
            "mov r12, rsp",
            "test r10, r10",
            "cmovnz rsp, r10",
            "call rax",
            "mov rsp, r12",
            "test r13, r13",
            "jz 3f",
            "ldmxcsr [r13 + 4]",
            "3:",
            in("rax") function,
            in("rdi") arguments[0],
            in("rsi") arguments[1],
            in("rdx") arguments[2],
            in("rcx") arguments[3],
            in("r8") arguments[4],
            in("r9") arguments[5],
            in("r10") stack,
            in("r13") modes,
            out("r12") _,
            clobber_abi("sysv64"),
        );
    }
}
