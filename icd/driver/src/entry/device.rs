//! Puts a device together with its queues, and takes them apart.

use crate::abi::*;
use crate::device::catalogue::Catalogue;
use crate::device::{Device, DeviceQueue};
use crate::object::descriptor::null_image;
use crate::physical_device::PhysicalDevice;
use crate::physical_device::capabilities::{Scope, check_features, core_features};
use crate::physical_device::queues::families;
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
    for (position, asked) in queues.iter().enumerate() {
        let (family, count) = (asked.queue_family_index, asked.queue_count);
        let is_offered = families().get(family as usize).is_some_and(|offered| count <= offered.queue_count);
        let is_repeated = queues[..position].iter().any(|earlier| earlier.queue_family_index == family);
        if !is_offered || is_repeated || !asked.flags.is_empty() {
            let cause =
                format_args!("family {family} has no {count} queues left with flags {:#x}", asked.flags.as_raw());
            return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, cause));
        }
    }

    let mut device = Device::new(physical_device.api_version, extensions);
    // SAFETY: valid usage makes the features null or readable, and the chain valid.
    let features = unsafe { core_features(info) };
    device.state.sparse_binding = features.is_some_and(|it| it.sparse_binding != vk::FALSE);
    device.state.sparse_buffers = features.is_some_and(|it| it.sparse_residency_buffer != vk::FALSE);
    let device = Shared::new(device);
    let places = queues.iter().flat_map(|asked| (0..asked.queue_count).map(|index| (asked.queue_family_index, index)));
    let queues: Vec<_> = places.map(|(family, index)| Queue::new(&device, family, index)).collect();
    device.set_queues(queues.iter().map(|queue| Box::new(queue.clone()) as Box<dyn DeviceQueue>).collect());
    // Many programs create every queue and use only the first, so the others start with their first submission.
    if extensions.ext_descriptor_buffer || extensions.ext_descriptor_heap {
        let catalogue = Catalogue::new(null_image(swrast_checks::enabled().bounds))?;
        device.state.catalogue.get_or_init(|| catalogue);
    }
    // `VK_KHR_maintenance9` allows a device without queues, for programs that only compile.
    if let Some(first) = queues.first() {
        first.start().inspect_err(|_| device.close())?;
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

pub(crate) fn vk_get_device_queue(device: &Device, family: u32, index: u32, out: &mut vk::Queue) {
    *out = device.queues().iter().find_map(|queue| queue.handle_for(family, index)).unwrap_or_default();
}

pub(crate) fn vk_get_device_queue2(device: &Device, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
    *out = vk::Queue::null();
    // A queue is found only by the flags that it was created with, and ours have none.
    if info.flags.is_empty() {
        vk_get_device_queue(device, info.queue_family_index, info.queue_index, out);
    }
}

pub(crate) fn vk_device_wait_idle(device: &Device) -> Result<()> {
    device.queues().iter().try_for_each(|queue| queue.wait_idle())?;
    device.check()
}
