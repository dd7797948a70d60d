//! Asks the system how much memory is left. That takes several system calls, so an [`Allowance`] spaces the looks out.

use std::sync::atomic::{AtomicU64, Ordering};

use swrast_platform::memory::{self, Pages};

/// The bytes that may be asked for before the first look, and between two looks at the address space.
const STEP: u64 = 1 << 20;
/// The most bytes that may be asked for between two looks at physical memory.
const LONGEST_STEP: u64 = 16 << 20;
/// What a control group keeps for the allocations that do not ask first, unless that is over an eighth of it.
const CGROUP_MARGIN: u64 = 32 << 20;
/// More than any address space.
const MAX_TRIAL: u64 = 1 << 60;

/// The memory of the host, or the limit of the control group if that is lower.
pub(super) fn total() -> u64 {
    memory::limits().map_or(u64::MAX, |limits| limits.total).min(memory::total())
}

/// What the kernel thinks could be written without swapping.
pub(super) fn free_in_host() -> u64 {
    memory::available().unwrap_or(u64::MAX)
}

/// What could be written before the control group's limit ends the process.
pub(super) fn free_in_cgroup() -> u64 {
    memory::limits().map_or(u64::MAX, |limits| limits.free.saturating_sub(CGROUP_MARGIN.min(limits.total / 8)))
}

/// The bytes that may be taken without another look.
///
/// Relaxed: it publishes nothing, and a race between two looks only keeps one of their results.
pub(super) struct Allowance(AtomicU64);

impl Allowance {
    pub const fn new() -> Self {
        Self(AtomicU64::new(STEP))
    }

    /// Whether `bytes` can be written. If it comes to a look, `free` gives the room.
    pub fn take_memory(&self, bytes: u64, free: impl FnOnce() -> u64) -> bool {
        // Others allocate too, so only a part of what is left can be counted on.
        self.take(bytes, || free().checked_sub(bytes).map(|left| (left / 4).min(LONGEST_STEP)))
    }

    /// Whether there is address space for `bytes`. If it comes to a look, `trial` bytes have to fit.
    ///
    /// A trial mapping finds the limits on both address space and commitment.
    pub fn take_addresses(&self, bytes: u64, trial: u64) -> bool {
        self.take(bytes, || Pages::private(trial.min(MAX_TRIAL) as usize).ok().map(|_| STEP))
    }

    /// `look` gives the next allowance, or `None` to refuse.
    fn take(&self, bytes: u64, look: impl FnOnce() -> Option<u64>) -> bool {
        if self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes)).is_ok() {
            return true;
        }
        let next = look();
        self.0.store(next.unwrap_or(0), Ordering::Relaxed);
        next.is_some()
    }
}
