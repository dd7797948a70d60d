//! Copies to, from and between images on the calling thread.
//!
//! The opaque arrangement that `VK_HOST_IMAGE_COPY_MEMCPY_BIT` asks for is the tightly packed one, so the flag
//! changes nothing.

use swrast_transfer::Memory;

use super::Image;
use crate::abi::*;
use crate::device::Device;

pub(crate) unsafe fn vk_copy_memory_to_image(_: &Device, info: &vk::CopyMemoryToImageInfo) -> Result<()> {
    // SAFETY: valid usage makes the image alive, and the regions an array of their count.
    let (image, regions) = unsafe { (Image::get(info.dst_image), slice(info.p_regions, info.region_count)) };
    for region in regions {
        let (subresource, address) = (&region.image_subresource, region.p_host_pointer.cast_mut().cast());
        let source = Memory { address, row_length: region.memory_row_length, image_height: region.memory_image_height };
        let target = image.place(format::aspect(subresource.aspect_mask), subresource, region.image_offset);
        let extent = image.region_extent(subresource, region.image_extent);
        // SAFETY: valid usage makes the image bound and idle, and the memory large enough.
        unsafe { swrast_transfer::copy_memory_to_image(&source, &target, extent) };
    }
    Ok(())
}

pub(crate) unsafe fn vk_copy_image_to_memory(_: &Device, info: &vk::CopyImageToMemoryInfo) -> Result<()> {
    // SAFETY: valid usage makes the image alive, and the regions an array of their count.
    let (image, regions) = unsafe { (Image::get(info.src_image), slice(info.p_regions, info.region_count)) };
    for region in regions {
        let (subresource, address) = (&region.image_subresource, region.p_host_pointer.cast());
        let source = image.place(format::aspect(subresource.aspect_mask), subresource, region.image_offset);
        let target = Memory { address, row_length: region.memory_row_length, image_height: region.memory_image_height };
        let extent = image.region_extent(subresource, region.image_extent);
        // SAFETY: valid usage makes the image bound and idle, and the memory large enough.
        unsafe { swrast_transfer::copy_image_to_memory(&source, &target, extent) };
    }
    Ok(())
}

pub(crate) unsafe fn vk_copy_image_to_image(_: &Device, info: &vk::CopyImageToImageInfo) -> Result<()> {
    // SAFETY: valid usage makes both images alive, and the regions an array of their count.
    let (source, target, regions) =
        unsafe { (Image::get(info.src_image), Image::get(info.dst_image), slice(info.p_regions, info.region_count)) };
    for region in regions {
        let (from, to) = (&region.src_subresource, &region.dst_subresource);
        let extent = source.region_extent(from, region.extent);
        for aspects in format::aspects(from.aspect_mask).zip(format::aspects(to.aspect_mask)) {
            let places =
                (source.place(aspects.0, from, region.src_offset), target.place(aspects.1, to, region.dst_offset));
            // SAFETY: valid usage makes the images bound and idle.
            unsafe { swrast_transfer::copy_image(&places.0, &places.1, extent) };
        }
    }
    Ok(())
}
