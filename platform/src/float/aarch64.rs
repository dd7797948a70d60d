//! FPCR, which holds the controls, and FPSR, which holds the exception flags.

use std::arch::asm;

/// Round to nearest, no traps, no flushing, and NaNs keep their payloads.
pub const KEEP_DENORMALS: u32 = 0;
/// FZ, which covers operands and results. Half floats have a bit of their own, which stays clear.
pub const FLUSH_DENORMALS: u32 = 1 << 24;

/// Only ever the environment of a `FloatMode`, or one that was read from the CPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State {
    controls: u64,
    flags: u64,
}

impl State {
    pub const DRIVER: State = State { controls: KEEP_DENORMALS as u64, flags: 0 };

    pub fn with_controls(controls: u32) -> State {
        State { controls: controls.into(), flags: 0 }
    }

    #[inline]
    pub fn is_the_drivers(self) -> bool {
        self.controls == Self::DRIVER.controls
    }

    #[inline]
    pub fn read() -> State {
        let (controls, flags);
        // SAFETY: only reads two registers that every thread may read.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) controls, out(reg) flags, options(nostack, preserves_flags))
        };
        State { controls, flags }
    }

    #[inline]
    pub fn write(self) {
        // SAFETY: the values are either the environment of a `FloatMode` or the one that the caller came in with.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.controls, in(reg) self.flags, options(nostack)) };
    }
}
