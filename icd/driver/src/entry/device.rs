//! Puts a device together with its queue, and takes them apart.

use crate::abi::*;
use crate::device::Device;
use crate::physical_device::PhysicalDevice;
use crate::physical_device::capabilities::{Scope, check_features};
use crate::queue::Queue;

pub(crate) unsafe fn vk_create_device(
    physical_device: &PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    out: &mut vk::Device,
) -> Result<()> {
    // A device's commands may also depend on its instance's extensions, so it starts with those.
    let mut extensions = physical_device.extensions;
    // SAFETY: valid usage makes the names C strings, the chain valid, and the arrays as long as their counts.
    let queues = unsafe {
        extensions.enable(Scope::Device, slice(info.pp_enabled_extension_names, info.enabled_extension_count))?;
        check_features(info)?;
        slice(info.p_queue_create_infos, info.queue_create_info_count)
    };
    if queues.iter().any(|queues| queues.queue_family_index != 0 || queues.queue_count > 1 || !queues.flags.is_empty())
    {
        return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, "the device has one plain queue, in family 0"));
    }

    let device = Shared::new(Device::new(physical_device.api_version, extensions));
    // `VK_KHR_maintenance9` allows a device without queues, for programs that only compile.
    if !queues.is_empty() {
        Queue::start(&device)?;
    }
    swrast_checks::log_device();
    *out = device.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_device(device: Destroyed<Device>) {
    if let Some(device) = device.0 {
        device.close();
    }
}

pub(crate) fn vk_get_device_queue(device: &Device, _family: u32, _index: u32, out: &mut vk::Queue) {
    *out = device.queue().map_or(vk::Queue::null(), |queue| queue.handle());
}

pub(crate) fn vk_get_device_queue2(device: &Device, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
    // A queue is found only by the flags that it was created with, and ours has none.
    *out = device.queue().filter(|_| info.flags.is_empty()).map_or(vk::Queue::null(), |queue| queue.handle());
}

pub(crate) fn vk_device_wait_idle(device: &Device) -> Result<()> {
    device.queue().map_or_else(|| device.check(), |queue| queue.wait_idle())
}
