//! The System V convention on Windows, whose stacks grow a page at a time and whose unwinder checks their bounds.

use std::arch::{asm, naked_asm};
use std::ptr::null_mut;

use super::Stack;
use crate::float::state::{FLUSH_DENORMALS, KEEP_DENORMALS};
use crate::thread::stack_has_room;

const PAGE_BYTES: usize = 4 << 10;
/// Covers what lies between the caller's stack pointer and the lowest push of the callee, apart from its frame: return
/// addresses, saved registers and alignment.
const FRAME_OVERHEAD: usize = 256;

// The fields of the thread's environment block, at `gs`, that describe its stack.
/// The chain of exception handlers that 32-bit code and Wine keep on the stack.
const EXCEPTION_LIST: usize = 0;
const STACK_BASE: usize = 0x8;
/// The lowest committed address. Stack probes touch only what is below it.
const STACK_LIMIT: usize = 0x10;
/// The lowest reserved address.
const DEALLOCATION_STACK: usize = 0x1478;

/// # Safety
/// As for [`super::call`].
#[inline(always)]
pub unsafe fn call(function: *const (), arguments: [u64; 6], flushes: bool, stack: Stack) {
    // The system's own walks end where the stack changes, so the thread's is better wherever it will do.
    let spare = stack.spare.filter(|spare| !stack_has_room(spare.end.addr() - spare.start.addr()));
    if spare.is_none() {
        grow_stack(stack.frame_bytes + FRAME_OVERHEAD);
    }
    let spare = spare.unwrap_or(null_mut()..null_mut());
    let modes: *const [u32; 2] = if flushes { &[FLUSH_DENORMALS, KEEP_DENORMALS] } else { std::ptr::null() };
    // SAFETY: `enter` preserves r13, so the float mode is put back. The compiler saves the registers that Windows'
    // convention preserves and System V's does not. That the function is sound to call is the caller's promise.
    unsafe {
        asm!(
            "test r13, r13",
            "jz 2f",
            "ldmxcsr [r13]",
            "2:",
            "call {enter}",
            "test r13, r13",
            "jz 3f",
            "ldmxcsr [r13 + 4]",
            "3:",
            enter = sym enter,
            in("rax") function,
            in("rdi") arguments[0],
            in("rsi") arguments[1],
            in("rdx") arguments[2],
            in("rcx") arguments[3],
            in("r8") arguments[4],
            in("r9") arguments[5],
            in("r10") spare.end,
            in("r11") spare.start,
            in("r13") modes,
            clobber_abi("sysv64"),
        );
    }
}

/// Has the system commit `bytes` below the stack pointer. It commits a page only when the one above it is in use.
#[inline(always)]
fn grow_stack(bytes: usize) {
    if bytes <= PAGE_BYTES {
        return;
    }
    // SAFETY: the loop only reads, a page at a time. If the stack ends first, the system reports an overflow.
    unsafe {
        asm!(
            "mov {address}, rsp",
            "2:",
            "sub {address}, {page}",
            "cmp byte ptr [{address}], 0",
            "dec {pages}",
            "jnz 2b",
            page = const PAGE_BYTES,
            address = out(reg) _,
            pages = inout(reg) bytes.div_ceil(PAGE_BYTES) => _,
        );
    }
}

/// Calls the function at `rax`, on the stack from `r11` to `r10` unless those are null.
///
/// The unwind data of generated code recovers only `rbp` and the return address, because widened code saves the other
/// registers at no fixed distance from either. So they are saved here too, where the unwinder finds them.
#[unsafe(naked)]
unsafe extern "sysv64" fn enter() {
    naked_asm!(
        ".seh_proc {enter}",
        "push rbp", ".seh_pushreg rbp",
        "push rbx", ".seh_pushreg rbx",
        "push r12", ".seh_pushreg r12",
        "push r13", ".seh_pushreg r13",
        "push r14", ".seh_pushreg r14",
        "push r15", ".seh_pushreg r15",
        "sub rsp, 8", ".seh_stackalloc 8",
        "mov rbp, rsp", ".seh_setframe rbp, 0",
        ".seh_endprologue",
        "test r10, r10",
        "jnz 3f",
        "call rax",
        // An unwinder takes a return address in an epilogue for the sign of a frame that is half gone.
        "nop",
        "2:",
        "lea rsp, [rbp + 8]",
        "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp",
        "ret",

        // The system must know the new stack, or probes would run into the old one and exceptions would be refused.
        "3:",
        "mov rbx, gs:[{exceptions}]",
        "mov r12, gs:[{base}]",
        "mov r13, gs:[{limit}]",
        "mov r14, gs:[{deallocation}]",
        "mov qword ptr gs:[{exceptions}], -1",
        "mov gs:[{base}], r10",
        "mov gs:[{limit}], r11",
        "mov gs:[{deallocation}], r11",
        "mov rsp, r10",
        "call rax",
        "mov rsp, rbp",
        "mov gs:[{exceptions}], rbx",
        "mov gs:[{base}], r12",
        "mov gs:[{limit}], r13",
        "mov gs:[{deallocation}], r14",
        "jmp 2b",
        ".seh_endproc",
        enter = sym enter,
        exceptions = const EXCEPTION_LIST,
        base = const STACK_BASE,
        limit = const STACK_LIMIT,
        deallocation = const DEALLOCATION_STACK,
    )
}
