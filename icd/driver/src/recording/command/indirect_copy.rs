//! Copies whose parameters are read from memory when they run.
//!
//! Their addresses are trusted, like any device address. A region is cut to its image, whatever the memory holds.

use swrast_state::sparse;
use swrast_transfer::{self as transfer, Memory, Place};

use crate::abi::*;
use crate::execution::Executor;
use crate::object::image::Image;
use crate::recording::recorder::Recorder;

/// Calls `copy` with the number and the parameters of each of `count` copies.
///
/// # Safety
/// The range has so many parameters.
unsafe fn for_each<T>(
    executor: &Executor,
    range: vk::StridedDeviceAddressRangeKHR,
    count: u32,
    copy: impl Fn(usize, T),
) -> Result<()> {
    (0..count).try_for_each(|index| {
        // SAFETY: the caller vouches for the range, and the read needs no alignment.
        copy(index as usize, unsafe {
            ((range.address + u64::from(index) * range.stride) as *const T).read_unaligned()
        });
        executor.check_cancellation()
    })
}

pub(crate) unsafe fn vk_cmd_copy_memory_indirect_khr(cb: &mut Recorder, info: &vk::CopyMemoryIndirectInfoKHR) {
    let (range, count) = (info.copy_address_range, info.copy_count);
    let copy = |_, vk::CopyMemoryIndirectCommandKHR { src_address, dst_address, size }| {
        // An empty copy need not have addresses.
        if size != 0 {
            // SAFETY: when commands run, valid usage puts both ranges in bound buffers.
            unsafe {
                transfer::copy_buffer(src_address as *const u8, sparse::writable(dst_address) as *mut u8, size as usize)
            }
        }
    };
    // SAFETY: when commands run, valid usage puts the parameters in a bound buffer.
    cb.record(move |executor| unsafe { for_each(executor, range, count, copy) });
}

/// The level, the aspect and the slices come from `layers`, which the command has recorded.
fn region<'a>(
    image: &'a Image,
    layers: &vk::ImageSubresourceLayers,
    parameters: &vk::CopyMemoryToImageIndirectCommandKHR,
) -> (Place<'a>, [u32; 3]) {
    let (mut offset, mut extent) = (vk::Offset3D { z: 0, ..parameters.image_offset }, parameters.image_extent);
    // In this command the layers of a 3D image stand for its slices. Where they say nothing, the box counts as usual.
    if image.image_type == vk::ImageType::TYPE_3D {
        if layers.base_array_layer == 0 {
            offset.z = parameters.image_offset.z;
        }
        if layers.layer_count != 1 {
            extent.depth = layers.layer_count;
        }
    }
    (image.place(format::aspect(layers.aspect_mask), layers, offset), image.region_extent(layers, extent))
}

pub(crate) unsafe fn vk_cmd_copy_memory_to_image_indirect_khr(
    cb: &mut Recorder,
    info: &vk::CopyMemoryToImageIndirectInfoKHR,
) {
    let (range, count) = (info.copy_address_range, info.copy_count);
    // SAFETY: valid usage gives each copy a subresource and makes the image alive. Destroying that later makes the
    // command buffer invalid.
    let (image, subresources) =
        unsafe { (Image::get(info.dst_image), cb.keep(slice(info.p_image_subresources, count))) };
    let copy = move |index: usize, parameters: vk::CopyMemoryToImageIndirectCommandKHR| {
        let (target, extent) = region(image, &subresources[index], &parameters);
        let (row_length, image_height) = (parameters.buffer_row_length, parameters.buffer_image_height);
        let source = Memory { address: parameters.src_address as *mut u8, row_length, image_height };
        // SAFETY: when commands run, the image is bound, and valid usage puts the source in a bound buffer.
        unsafe { transfer::copy_memory_to_image(&source, &target, extent) }
    };
    // SAFETY: when commands run, valid usage puts the parameters in a bound buffer.
    cb.record(move |executor| unsafe { for_each(executor, range, count, copy) });
}
