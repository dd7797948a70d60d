//! What shaders need of a device's sense of time.

use std::sync::atomic::AtomicU64;

/// A device's record, which [`Resources::timing`](crate::descriptor::Resources::timing) points to.
#[repr(C)]
#[derive(Debug)]
pub struct Timing {
    /// The address of a helper function that gives the low and high words of the device's time. Its uniform argument
    /// is the address of this record.
    pub read_clock: u64,
    /// The address of a helper function that lets other workgroups run. Only reproducible shaders call it.
    pub pause: u64,
    /// The device's time in a reproducible run, where it counts work.
    pub ticks: AtomicU64,
}
