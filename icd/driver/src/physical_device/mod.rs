//! The physical device: what the driver offers.

pub(crate) mod capabilities;
pub(crate) mod formats;
pub(crate) mod limits;
pub(crate) mod memory;
pub(crate) mod properties;
pub(crate) mod queues;
pub(crate) mod sparse;

use std::ffi::c_char;

use capabilities::{Extensions, Scope};

use crate::abi::*;

/// The version of Vulkan that the driver implements, with the header version of `vk.xml`.
pub(crate) const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 357);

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
