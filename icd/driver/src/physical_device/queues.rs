//! The queue families. Their queues are all alike, and differ only in what an application may ask of them.

use super::PhysicalDevice;
use crate::abi::*;

/// The most queues of one family.
const QUEUE_COUNT: u32 = 4;

/// A universal family, one for compute and one for transfers, as on most desktop GPUs.
pub(crate) fn families() -> [vk::QueueFamilyProperties; 3] {
    use vk::QueueFlags as Flags;
    let sparse = if super::sparse::IS_OFFERED { Flags::SPARSE_BINDING } else { Flags::empty() };
    [Flags::GRAPHICS | Flags::COMPUTE, Flags::COMPUTE, Flags::empty()].map(|flags| vk::QueueFamilyProperties {
        queue_flags: flags | Flags::TRANSFER | sparse,
        queue_count: QUEUE_COUNT,
        timestamp_valid_bits: u64::BITS,
        min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
    })
}

pub(crate) fn vk_get_physical_device_queue_family_properties(
    _: &PhysicalDevice,
    out: Enumeration<vk::QueueFamilyProperties>,
) {
    let _ = out.fill(families());
}

pub(crate) unsafe fn vk_get_physical_device_queue_family_properties2(
    _: &PhysicalDevice,
    out: Enumeration<vk::QueueFamilyProperties2>,
) {
    let _ = out.fill_with(families(), |out, family| {
        out.queue_family_properties = family;
        // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
        let optimal = unsafe { find_mut::<vk::QueueFamilyOptimalImageTransferGranularityPropertiesKHR>(out.p_next) };
        if let Some(optimal) = optimal {
            optimal.optimal_image_transfer_granularity = family.min_image_transfer_granularity;
        }
        // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
        if let Some(global) = unsafe { find_mut::<vk::QueueFamilyGlobalPriorityProperties>(out.p_next) } {
            use vk::QueueGlobalPriority as Priority;
            let all = [Priority::LOW, Priority::MEDIUM, Priority::HIGH, Priority::REALTIME];
            *global = global.priorities(&all);
        }
        // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
        if let Some(transfer) = unsafe { find_mut::<vk::QueueFamilyOwnershipTransferPropertiesKHR>(out.p_next) } {
            transfer.optimal_image_transfer_to_queue_families = (1 << families().len()) - 1;
        }
    });
}
