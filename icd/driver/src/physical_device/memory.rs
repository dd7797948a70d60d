//! The one heap and the one memory type, as applications see them.

use super::PhysicalDevice;
use crate::abi::*;
use crate::host::heap;

pub(crate) fn vk_get_physical_device_memory_properties(
    _: &PhysicalDevice,
    out: &mut vk::PhysicalDeviceMemoryProperties,
) {
    use vk::MemoryPropertyFlags as Flags;
    let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }])
        .memory_heaps(&[vk::MemoryHeap { size: heap::size(), flags: vk::MemoryHeapFlags::DEVICE_LOCAL }]);
}

pub(crate) unsafe fn vk_get_physical_device_memory_properties2(
    physical_device: &PhysicalDevice,
    out: &mut vk::PhysicalDeviceMemoryProperties2,
) {
    vk_get_physical_device_memory_properties(physical_device, &mut out.memory_properties);
    // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
    if let Some(budget) = unsafe { find_mut::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>(out.p_next) } {
        let usage = heap::usage();
        (budget.heap_usage, budget.heap_budget) = Default::default();
        budget.heap_usage[0] = usage;
        // What is free depends on the machine's other processes.
        let free = if swrast_settings::get().reproducible { heap::size() } else { heap::free() };
        // The spec wants a budget above zero, and no larger than the heap.
        budget.heap_budget[0] = usage.saturating_add(free).min(heap::size()).max(1);
    }
}
