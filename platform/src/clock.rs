//! The system's clocks, in nanoseconds.

use crate::system;
pub use crate::system::clock::{now, now_unadjusted};

/// A clock that applications read, as Vulkan's time domains name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostClock {
    /// `CLOCK_MONOTONIC`, in nanoseconds.
    Monotonic,
    /// `CLOCK_MONOTONIC_RAW`, in nanoseconds.
    MonotonicRaw,
    /// `QueryPerformanceCounter`, in its own ticks.
    PerformanceCounter,
}

impl HostClock {
    /// Those that this system has.
    pub const AVAILABLE: &[Self] =
        if cfg!(windows) { &[Self::PerformanceCounter] } else { &[Self::Monotonic, Self::MonotonicRaw] };

    /// The time, in the clock's own unit. A clock that the system lacks gives [`now`].
    pub fn read(self) -> u64 {
        match self {
            Self::MonotonicRaw => system::clock::now_unadjusted(),
            #[cfg(windows)]
            Self::PerformanceCounter => system::clock::performance_counter(),
            _ => now(),
        }
    }
}

/// The step by which [`now`] advances, rounded up to whole nanoseconds.
pub fn tick_nanoseconds() -> u64 {
    #[cfg(windows)]
    return system::clock::tick_nanoseconds();
    #[cfg(not(windows))]
    1
}
