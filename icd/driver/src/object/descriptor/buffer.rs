//! What `VK_EXT_descriptor_buffer` asks of the device: the layout of a set, and the bytes of a descriptor.

use std::ffi::c_void;

use super::layout::DescriptorSetLayout;
use super::raw;
use super::slot::Slot;
use crate::abi::*;
use crate::device::Device;
use crate::object::image_view::ImageView;
use crate::object::sampler::Sampler;

pub(crate) fn vk_get_descriptor_set_layout_size_ext(_: &Device, layout: &DescriptorSetLayout, size: &mut u64) {
    *size = layout.raw_size();
}

pub(crate) fn vk_get_descriptor_set_layout_binding_offset_ext(
    _: &Device,
    layout: &DescriptorSetLayout,
    binding: u32,
    offset: &mut u64,
) {
    // A binding without descriptors lies where the next one starts.
    let found = layout.bindings.get(layout.bindings.partition_point(|found| found.place.number < binding));
    *offset = found.filter(|found| found.place.is_raw).map_or(layout.raw_size(), |found| found.place.offset.into());
}

/// # Safety
/// `info` is valid.
unsafe fn descriptor(device: &Device, info: &vk::DescriptorGetInfoEXT) -> Result<Slot> {
    use vk::DescriptorType as Type;
    // SAFETY: the type says which member of the union is set. Its pointer is null or valid, and so are the handles
    // behind it that the type uses. All members that point to one kind of structure are alike.
    unsafe {
        let view = |info: &vk::DescriptorImageInfo| ImageView::optional(info.image_view)?.listing.get();
        let view = || info.data.p_sampled_image.as_ref().and_then(view).map(|listing| listing.key);
        let sampler = |handle| Sampler::optional(handle)?.listing.get().map(|listing| listing.key);
        let range = || info.data.p_uniform_buffer.as_ref().copied().unwrap_or_default();
        Ok(match info.ty {
            Type::SAMPLER => raw::image(None, info.data.p_sampler.as_ref().copied().and_then(sampler)),
            Type::COMBINED_IMAGE_SAMPLER => {
                raw::image(view(), info.data.p_combined_image_sampler.as_ref().and_then(|both| sampler(both.sampler)))
            }
            Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => raw::image(view(), None),
            Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => raw::buffer(range().address, range().range),
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                raw::texel_buffer(device.state.catalogue()?, range().address, range().range, range().format)?
            }
            Type::ACCELERATION_STRUCTURE_KHR => raw::structure(info.data.acceleration_structure),
            other => return Err(raw::unknown_type(other)),
        })
    }
}

pub(crate) unsafe fn vk_get_descriptor_ext(device: &Device, info: &vk::DescriptorGetInfoEXT, out: &mut [u8]) {
    // SAFETY: valid usage makes the info valid.
    match unsafe { descriptor(device, info) } {
        Ok(descriptor) => raw::write(descriptor, out),
        // The command has no result, so the descriptor is left unwritten and the cause is printed.
        Err(error) => {
            raw::write(Slot::default(), out);
            error.unwind()
        }
    }
}

pub(crate) fn vk_get_buffer_opaque_capture_descriptor_data_ext(
    _: &Device,
    _: &vk::BufferCaptureDescriptorDataInfoEXT,
    _: *mut c_void,
) -> Result<()> {
    raw::no_capture()
}

pub(crate) fn vk_get_image_opaque_capture_descriptor_data_ext(
    _: &Device,
    _: &vk::ImageCaptureDescriptorDataInfoEXT,
    _: *mut c_void,
) -> Result<()> {
    raw::no_capture()
}

pub(crate) fn vk_get_image_view_opaque_capture_descriptor_data_ext(
    _: &Device,
    _: &vk::ImageViewCaptureDescriptorDataInfoEXT,
    _: *mut c_void,
) -> Result<()> {
    raw::no_capture()
}

pub(crate) fn vk_get_sampler_opaque_capture_descriptor_data_ext(
    _: &Device,
    _: &vk::SamplerCaptureDescriptorDataInfoEXT,
    _: *mut c_void,
) -> Result<()> {
    raw::no_capture()
}

pub(crate) fn vk_get_acceleration_structure_opaque_capture_descriptor_data_ext(
    _: &Device,
    _: &vk::AccelerationStructureCaptureDescriptorDataInfoEXT,
    _: *mut c_void,
) -> Result<()> {
    raw::no_capture()
}
