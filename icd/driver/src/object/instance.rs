//! Instances.

use std::ffi::c_char;

use super::messenger::Messengers;
use crate::abi::*;
use crate::physical_device::capabilities::{Extensions, Scope};
use crate::physical_device::{API_VERSION, PhysicalDevice};

/// A `VkInstance`.
pub(crate) struct Instance {
    /// `None` on a CPU that the compiler cannot serve.
    physical_device: Option<Shared<PhysicalDevice>>,
    messengers: Messengers,
}
object!(Instance, vk::Instance);

pub(crate) fn vk_enumerate_instance_version(out: &mut u32) -> Result<()> {
    *out = API_VERSION;
    Ok(())
}

pub(crate) fn vk_enumerate_instance_layer_properties(out: Enumeration<vk::LayerProperties>) -> Result<()> {
    out.fill_none();
    Ok(())
}

pub(crate) fn vk_enumerate_instance_extension_properties(
    layer: Option<&c_char>,
    out: Enumeration<vk::ExtensionProperties>,
) -> Result<vk::Result> {
    Scope::Instance.enumerate(layer, out)
}

pub(crate) unsafe fn vk_create_instance(info: &vk::InstanceCreateInfo, out: &mut vk::Instance) -> Result<()> {
    let mut extensions = Extensions::default();
    // SAFETY: valid usage makes the names C strings, and the application info null or readable.
    let application = unsafe {
        extensions.enable(Scope::Instance, slice(info.pp_enabled_extension_names, info.enabled_extension_count))?;
        info.p_application_info.as_ref()
    };
    let api_version = application.map_or(0, |it| it.api_version).clamp(vk::API_VERSION_1_0, API_VERSION);
    crate::host::heap::measure();
    let physical_device =
        swrast_jit::cpu_is_supported().then(|| Shared::new(PhysicalDevice { api_version, extensions }));
    *out = Instance { physical_device, messengers: Messengers::default() }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_instance(_: Destroyed<Instance>) {}

pub(crate) fn vk_enumerate_physical_devices(
    instance: &Instance,
    out: Enumeration<vk::PhysicalDevice>,
) -> Result<vk::Result> {
    Ok(out.fill(instance.physical_device.iter().map(Shared::handle)))
}

pub(crate) fn vk_enumerate_physical_device_groups(
    instance: &Instance,
    out: Enumeration<vk::PhysicalDeviceGroupProperties>,
) -> Result<vk::Result> {
    Ok(out.fill_with(&instance.physical_device, |group, physical_device| {
        group.physical_device_count = 1;
        group.physical_devices = Default::default();
        group.physical_devices[0] = physical_device.handle();
        group.subset_allocation = vk::FALSE;
    }))
}

pub(crate) fn vk_create_debug_utils_messenger_ext(
    instance: &Instance,
    info: &vk::DebugUtilsMessengerCreateInfoEXT,
    out: &mut vk::DebugUtilsMessengerEXT,
) -> Result<()> {
    *out = instance.messengers.add(info);
    Ok(())
}

pub(crate) fn vk_destroy_debug_utils_messenger_ext(instance: &Instance, handle: vk::DebugUtilsMessengerEXT) {
    instance.messengers.remove(handle);
}

pub(crate) unsafe fn vk_submit_debug_utils_message_ext(
    instance: &Instance,
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    types: vk::DebugUtilsMessageTypeFlagsEXT,
    data: &vk::DebugUtilsMessengerCallbackDataEXT,
) {
    // SAFETY: valid usage makes the message valid, and keeps a callback callable until its messenger is destroyed.
    unsafe { instance.messengers.submit(severity, types, data) }
}
