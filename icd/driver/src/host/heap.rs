//! The one heap and the one memory type: the host's memory.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use swrast_platform::memory::{Pages, untouched_bytes};
use swrast_platform::{Mutex, PerProcess};

use super::allowance::{self, Allowance};

/// The address space that an allocation has to leave, so that the process can still handle an error.
const MARGIN: u64 = 16 << 20;

// Both counts are relaxed: they are bare numbers, and no memory is reached through them.
/// The bytes that the heap has.
static SIZE: AtomicU64 = AtomicU64::new(0);
/// The bytes that this process has allocated from the heap.
static USAGE: AtomicU64 = AtomicU64::new(0);
/// The address and size of each allocation whose pages are committed when they are first touched.
static LAZY: PerProcess<Mutex<BTreeMap<usize, usize>>> = PerProcess::new();

/// Finds the heap's size. Each new instance does, because programs ask for it far too often to look each time.
pub(crate) fn measure() {
    SIZE.store(allowance::total(), Ordering::Relaxed);
}

pub(crate) fn size() -> u64 {
    SIZE.load(Ordering::Relaxed)
}

/// The bytes that have been promised, but that the kernel has not charged to the control group yet.
fn untouched() -> u64 {
    LAZY.get().lock().iter().map(|(&address, &size)| untouched_bytes(address, size) as u64).sum()
}

/// What the control group has left for new allocations. A lower bound will do if it is at least `wanted`.
fn free_in_cgroup(wanted: u64) -> u64 {
    let free = allowance::free_in_cgroup();
    let if_all_untouched = free.saturating_sub(USAGE.load(Ordering::Relaxed));
    if if_all_untouched >= wanted { if_all_untouched } else { free.saturating_sub(untouched()) }
}

/// A share of the heap. Pages are committed lazily, so the kernel would grant more than the host or the control group
/// has and end the process later: counting turns that into an error code.
pub(crate) struct Reservation {
    bytes: u64,
    /// Its key in [`LAZY`].
    lazy_address: Option<usize>,
}

impl Reservation {
    /// Takes `bytes` from the heap, and the pages that `allocate` gives for them.
    pub fn new(bytes: u64, allocate: impl FnOnce() -> io::Result<Pages>) -> io::Result<(Self, Pages)> {
        static MEMORY: Allowance = Allowance::new();
        static ADDRESSES: Allowance = Allowance::new();
        // Three things can run out: the control group, the heap and the address space.
        if !MEMORY.take_memory(bytes, || free_in_cgroup(bytes)) {
            return Err(io::Error::other("the cgroup's memory limit leaves no room"));
        }
        let add = |usage: u64| usage.checked_add(bytes).filter(|&usage| usage <= size());
        USAGE
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .map_err(|_| io::Error::other("the heap is full"))?;
        // From here on, dropping the reservation gives the bytes back.
        let mut reservation = Self { bytes, lazy_address: None };
        let pages = allocate()?;
        if !ADDRESSES.take_addresses(bytes, MARGIN) {
            drop(pages);
            return Err(io::Error::other("the address space is full"));
        }
        if pages.is_lazy() {
            reservation.lazy_address = Some(pages.address().addr());
            LAZY.get().lock().insert(pages.address().addr(), bytes as usize);
        }
        Ok((reservation, pages))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        USAGE.fetch_sub(self.bytes, Ordering::Relaxed);
        if let Some(address) = self.lazy_address {
            LAZY.get().lock().remove(&address);
        }
    }
}

/// The bytes that this process has allocated from the heap.
pub(crate) fn usage() -> u64 {
    USAGE.load(Ordering::Relaxed)
}

/// The bytes that it could still allocate and write.
pub(crate) fn free() -> u64 {
    allowance::free_in_host().min(free_in_cgroup(size()))
}
