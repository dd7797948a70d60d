//! Keeps the application's floating-point environment apart from the driver's.

use std::marker::PhantomData;

/// Values of the CPU's float control register, for code that switches it around a shader.
///
/// Both have every exception flag set already: some CPUs stall when an operation is the first to raise one.
pub mod float_mode {
    use super::register::{DRIVER, FLAGS};

    /// The environment of a [`FloatGuard`](super::FloatGuard), in which the driver's own code runs.
    pub const KEEP_DENORMALS: u32 = DRIVER | FLAGS;
    /// The same, but denormal operands and results of singles and doubles are zero.
    pub const FLUSH_DENORMALS: u32 = KEEP_DENORMALS | DENORMALS_ARE_ZERO | FLUSH_TO_ZERO;

    const DENORMALS_ARE_ZERO: u32 = 1 << 6;
    const FLUSH_TO_ZERO: u32 = 1 << 15;
}

/// While it lives, this thread rounds to nearest, keeps denormals and traps nothing.
///
/// Dropping it restores the earlier state, exception flags included.
pub struct FloatGuard {
    saved: u32,
    bound_to_thread: PhantomData<*const ()>,
}

impl FloatGuard {
    /// Switches the calling thread to the driver's environment.
    #[inline]
    pub fn enter() -> Self {
        let saved = register::read();
        if saved & !register::FLAGS != register::DRIVER {
            register::write(register::DRIVER);
        }
        Self { saved, bound_to_thread: PhantomData }
    }
}

impl Drop for FloatGuard {
    #[inline]
    fn drop(&mut self) {
        if register::read() != self.saved {
            register::write(self.saved);
        }
    }
}

/// MXCSR.
mod register {
    use std::arch::asm;

    /// The sticky exception flags.
    pub const FLAGS: u32 = 0x3F;
    /// All exceptions masked, round to nearest, no flushing.
    pub const DRIVER: u32 = 0x1F80;

    #[inline]
    pub fn read() -> u32 {
        let mut value = 0;
        // SAFETY: stores four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
        value
    }

    #[inline]
    pub fn write(value: u32) {
        // SAFETY: the value is either the environment that Rust assumes or the one that the caller came in with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
    }
}
