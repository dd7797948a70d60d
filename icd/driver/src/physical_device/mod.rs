//! The physical device: what the driver offers.

pub(crate) mod capabilities;
pub(crate) mod formats;
pub(crate) mod limits;
pub(crate) mod memory;
pub(crate) mod properties;

use std::ffi::c_char;

use capabilities::{Extensions, Scope};

use crate::abi::*;

/// The version of Vulkan that the driver implements, with the header version of `vk.xml`.
pub(crate) const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 341);

/// A `VkPhysicalDevice`, with what its devices inherit from its instance.
pub(crate) struct PhysicalDevice {
    pub api_version: u32,
    pub extensions: Extensions,
}
object!(PhysicalDevice, vk::PhysicalDevice);

pub(crate) fn vk_get_physical_device_features(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
    capabilities::write_core_features(out);
}

pub(crate) unsafe fn vk_get_physical_device_features2(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
    capabilities::write_core_features(&mut out.features);
    // SAFETY: valid usage makes the chain of an output structure writable.
    unsafe { capabilities::write_chained_features(out.p_next) }
}

pub(crate) fn vk_enumerate_device_extension_properties(
    _: &PhysicalDevice,
    layer: Option<&c_char>,
    out: Enumeration<vk::ExtensionProperties>,
) -> Result<vk::Result> {
    Scope::Device.enumerate(layer, out)
}

pub(crate) fn vk_enumerate_device_layer_properties(
    _: &PhysicalDevice,
    out: Enumeration<vk::LayerProperties>,
) -> Result<()> {
    out.fill_none();
    Ok(())
}

pub(crate) fn vk_get_physical_device_tool_properties(
    _: &PhysicalDevice,
    out: Enumeration<vk::PhysicalDeviceToolProperties>,
) -> Result<()> {
    out.fill_none();
    Ok(())
}

fn queue_family() -> vk::QueueFamilyProperties {
    vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
        queue_count: 1,
        timestamp_valid_bits: u64::BITS,
        min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
    }
}

pub(crate) fn vk_get_physical_device_queue_family_properties(
    _: &PhysicalDevice,
    out: Enumeration<vk::QueueFamilyProperties>,
) {
    let _ = out.fill([queue_family()]);
}

pub(crate) unsafe fn vk_get_physical_device_queue_family_properties2(
    _: &PhysicalDevice,
    out: Enumeration<vk::QueueFamilyProperties2>,
) {
    let _ = out.fill_with([queue_family()], |out, family| {
        out.queue_family_properties = family;
        // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
        if let Some(global) = unsafe { find_mut::<vk::QueueFamilyGlobalPriorityProperties>(out.p_next) } {
            use vk::QueueGlobalPriority as Priority;
            let all = [Priority::LOW, Priority::MEDIUM, Priority::HIGH, Priority::REALTIME];
            *global = global.priorities(&all);
        }
        // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
        if let Some(transfer) = unsafe { find_mut::<vk::QueueFamilyOwnershipTransferPropertiesKHR>(out.p_next) } {
            transfer.optimal_image_transfer_to_queue_families = 1;
        }
    });
}
