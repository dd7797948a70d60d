//! The float state and stacks of the application's threads.

use super::*;

/// Round towards zero, flush denormals, and trap on invalid operations, division by zero and overflow.
#[cfg(target_arch = "x86_64")]
const HOSTILE: u64 = 0x6000 | 0x8040 | (0x1F80 & !0x0680);
/// Round towards zero, flush denormals, and drop the payloads of NaNs. Few of these CPUs can trap.
#[cfg(target_arch = "aarch64")]
const HOSTILE: u64 = 0xf << 22;

/// FPCR is the low half, and FPSR the high one.
#[cfg(target_arch = "aarch64")]
fn exchange_float_state(new: u64) -> u64 {
    let (controls, flags): (u64, u64);
    // SAFETY: the caller does no float arithmetic until it restores the registers.
    unsafe {
        std::arch::asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) controls, out(reg) flags);
        std::arch::asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) new & 0xffff_ffff, in(reg) new >> 32);
    }
    controls | flags << 32
}

#[cfg(target_arch = "x86_64")]
fn exchange_float_state(new: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both pointers are to locals, and the caller does no float arithmetic until it restores the register.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
    old
}

#[test]
fn the_callers_float_state_neither_matters_nor_changes() {
    isolated(&THREE_THREADS, || {
        let workload = Workload::new();
        let normal = exchange_float_state(HOSTILE);
        // Without the loader, whose own arithmetic raises exception flags on Windows.
        let results = workload.run(&direct_options().open().unwrap());
        assert_eq!(exchange_float_state(normal), HOSTILE);
        Workload::verify(results);
    });
}

#[test]
fn a_thread_with_a_small_stack_can_do_everything() {
    isolated(&[], || {
        let workload = Workload::new();
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        thread.spawn(move || workload.check(&open())).unwrap().join().unwrap();
    });
}
