//! What `VK_EXT_descriptor_heap` asks of the device: descriptors of samplers and views that are no objects.

use swrast_state::descriptor::DESCRIPTOR_SIZE;

use super::raw;
use super::slot::Slot;
use crate::abi::*;
use crate::device::Device;
use crate::device::catalogue::Catalogue;
use crate::object::{image_view, sampler};
use crate::physical_device::PhysicalDevice;
use crate::physical_device::limits::MAX_DESCRIPTORS;

/// # Safety
/// The range is writable.
unsafe fn write(descriptor: Slot, out: &vk::HostAddressRangeEXT) {
    // SAFETY: the range is writable, and the reference ends with the call.
    raw::write(descriptor, unsafe { slice_mut(out.address.cast(), out.size) });
}

pub(crate) unsafe fn vk_write_sampler_descriptors_ext(
    device: &Device,
    samplers: &[vk::SamplerCreateInfo],
    out: &[vk::HostAddressRangeEXT],
) -> Result<()> {
    let catalogue = device.state.catalogue()?;
    for (info, out) in samplers.iter().zip(out) {
        // SAFETY: valid usage makes the info valid, and the range writable.
        unsafe { write(raw::image(None, Some(catalogue.sampler(&sampler::state(info))?)), out) };
    }
    Ok(())
}

/// # Safety
/// `info` is valid.
unsafe fn resource(catalogue: &Catalogue, info: &vk::ResourceDescriptorInfoEXT) -> Result<Slot> {
    use vk::DescriptorType as Type;
    // SAFETY: the type says which member of the union is set. Its pointer is valid, or null for a null descriptor.
    unsafe {
        let range = || info.data.p_address_range.as_ref().map_or((0, 0), |range| (range.address, range.size));
        Ok(match info.ty {
            Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => {
                let view = info.data.p_image.as_ref().map(|image| image_view::describe(catalogue, &*image.p_view));
                raw::image(view.transpose()?, None)
            }
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => raw::buffer(range().0, range().1),
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => match info.data.p_texel_buffer.as_ref() {
                Some(it) => raw::texel_buffer(catalogue, it.address_range.address, it.address_range.size, it.format)?,
                None => raw::texel_buffer(catalogue, 0, 0, vk::Format::UNDEFINED)?,
            },
            Type::ACCELERATION_STRUCTURE_KHR => raw::structure(range().0),
            other => return Err(raw::unknown_type(other)),
        })
    }
}

pub(crate) unsafe fn vk_write_resource_descriptors_ext(
    device: &Device,
    resources: &[vk::ResourceDescriptorInfoEXT],
    out: &[vk::HostAddressRangeEXT],
) -> Result<()> {
    let catalogue = device.state.catalogue()?;
    for (info, out) in resources.iter().zip(out) {
        // SAFETY: valid usage makes the info valid, and the range writable.
        unsafe { write(resource(catalogue, info)?, out) };
    }
    Ok(())
}

pub(crate) fn vk_get_physical_device_descriptor_size_ext(_: &PhysicalDevice, _: vk::DescriptorType) -> u64 {
    DESCRIPTOR_SIZE.into()
}

pub(crate) fn vk_register_custom_border_color_ext(
    device: &Device,
    _: &vk::SamplerCustomBorderColorCreateInfoEXT,
    is_requested: bool,
    index: &mut u32,
) -> Result<()> {
    let mut registered = device.state.catalogue()?.border_colors.lock();
    if !is_requested {
        let after_last = registered.last().map_or(0, |last| last.saturating_add(1));
        let free = (after_last..MAX_DESCRIPTORS).chain(0..MAX_DESCRIPTORS).find(|index| !registered.contains(index));
        *index = free.ok_or(vk::Result::ERROR_TOO_MANY_OBJECTS)?;
    }
    let is_new = *index < MAX_DESCRIPTORS && registered.insert(*index);
    if is_new { Ok(()) } else { Err(vk::Result::ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS.into()) }
}

pub(crate) fn vk_unregister_custom_border_color_ext(device: &Device, index: u32) {
    if let Some(catalogue) = device.state.catalogue.get() {
        catalogue.border_colors.lock().remove(&index);
    }
}

pub(crate) fn vk_get_image_opaque_capture_data_ext(
    _: &Device,
    _: &[vk::Image],
    _: &mut [vk::HostAddressRangeEXT],
) -> Result<()> {
    raw::no_capture()
}
