//! Keeps the application's floating-point environment apart from the driver's.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
pub(crate) mod state;

use std::marker::PhantomData;

use self::state::State;

/// What the CPU does with denormals. In both modes it rounds to nearest and traps nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatMode {
    /// The environment of a [`FloatGuard`], in which the driver's own code runs.
    KeepDenormals,
    /// Denormal operands and results of singles and doubles are zero.
    FlushDenormals,
}

impl FloatMode {
    /// Whether this CPU flushes a result that is below the least normal number even if it would be rounded up to it.
    pub const FLUSHES_BEFORE_ROUNDING: bool = cfg!(target_arch = "aarch64");

    /// The value of the CPU's control register.
    const fn bits(self) -> u32 {
        match self {
            FloatMode::KeepDenormals => state::KEEP_DENORMALS,
            FloatMode::FlushDenormals => state::FLUSH_DENORMALS,
        }
    }

    /// Runs `body` in this mode, as compiled code runs the routines that it calls.
    ///
    /// # Safety
    /// The compiler assumes that denormals are kept. So `body` must not rely on its float results for memory safety,
    /// where a denormal could change them.
    pub unsafe fn run<R>(self, body: impl FnOnce() -> R) -> R {
        let _restores = FloatGuard::enter();
        State::with_controls(self.bits()).write();
        // An unknown function keeps the arithmetic from being moved across the switches.
        fn call<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        std::hint::black_box(call as fn(_) -> R)(body)
    }
}

/// While it lives, this thread rounds to nearest, keeps denormals and traps nothing.
///
/// Dropping it restores the earlier state, exception flags included.
pub struct FloatGuard {
    saved: State,
    bound_to_thread: PhantomData<*const ()>,
}

impl FloatGuard {
    /// Switches the calling thread to the driver's environment.
    #[inline]
    pub fn enter() -> Self {
        let saved = State::read();
        // Writing the register stalls the CPU, and most applications have the usual environment already.
        if !saved.is_the_drivers() {
            State::DRIVER.write();
        }
        Self { saved, bound_to_thread: PhantomData }
    }
}

impl Drop for FloatGuard {
    #[inline]
    fn drop(&mut self) {
        if State::read() != self.saved {
            self.saved.write();
        }
    }
}
