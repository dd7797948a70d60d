//! MXCSR, which holds both the controls and the exception flags.

use std::arch::asm;

/// The sticky exception flags.
const FLAGS: u32 = 0x3F;
/// All exceptions masked, round to nearest, no flushing.
const CONTROLS: u32 = 0x1F80;
const DENORMALS_ARE_ZERO: u32 = 1 << 6;
const FLUSH_TO_ZERO: u32 = 1 << 15;

// Both have every exception flag set already: some CPUs stall when an operation is the first to raise one.
pub const KEEP_DENORMALS: u32 = CONTROLS | FLAGS;
pub const FLUSH_DENORMALS: u32 = KEEP_DENORMALS | DENORMALS_ARE_ZERO | FLUSH_TO_ZERO;

/// Only ever the environment of a `FloatMode`, or one that was read from the CPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State(u32);

impl State {
    pub const DRIVER: State = State(CONTROLS);

    pub fn with_controls(controls: u32) -> State {
        State(controls)
    }

    #[inline]
    pub fn is_the_drivers(self) -> bool {
        self.0 & !FLAGS == CONTROLS
    }

    #[inline]
    pub fn read() -> State {
        let mut value = 0;
        // SAFETY: stores four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
        State(value)
    }

    #[inline]
    pub fn write(self) {
        // SAFETY: the value is either the environment of a `FloatMode` or the one that the caller came in with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack)) };
    }
}
