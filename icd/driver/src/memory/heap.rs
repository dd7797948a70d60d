//! The one heap and the one memory type: the host's memory.

use std::sync::atomic::{AtomicU64, Ordering};

use super::host::available;
use crate::abi::*;
use crate::physical_device::PhysicalDevice;

/// The bytes that this process has allocated from the heap.
static USAGE: AtomicU64 = AtomicU64::new(0);

/// The host's memory in bytes.
fn size() -> u64 {
    // SAFETY: the calls take no pointer.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// A share of the heap. Pages are committed lazily, so the kernel would grant more than the host has and end the
/// process later: counting turns that into an error code.
pub(super) struct Reservation(u64);

impl Reservation {
    pub fn new(bytes: u64) -> Option<Self> {
        let heap = size();
        let add = |usage: u64| usage.checked_add(bytes).filter(|&usage| usage <= heap);
        USAGE.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).ok().map(|_| Self(bytes))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        USAGE.fetch_sub(self.0, Ordering::Relaxed);
    }
}

pub(crate) fn vk_get_physical_device_memory_properties(
    _: &PhysicalDevice,
    out: &mut vk::PhysicalDeviceMemoryProperties,
) {
    use vk::MemoryPropertyFlags as Flags;
    let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }])
        .memory_heaps(&[vk::MemoryHeap { size: size(), flags: vk::MemoryHeapFlags::DEVICE_LOCAL }]);
}

pub(crate) unsafe fn vk_get_physical_device_memory_properties2(
    physical_device: &PhysicalDevice,
    out: &mut vk::PhysicalDeviceMemoryProperties2,
) {
    vk_get_physical_device_memory_properties(physical_device, &mut out.memory_properties);
    // SAFETY: valid usage covers the chain.
    if let Some(budget) = unsafe { find_mut::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>(out.p_next) } {
        let usage = USAGE.load(Ordering::Relaxed);
        (budget.heap_usage, budget.heap_budget) = Default::default();
        budget.heap_usage[0] = usage;
        budget.heap_budget[0] = available().map_or(size(), |available| (usage + available).clamp(1, size()));
    }
}
