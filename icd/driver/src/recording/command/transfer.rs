//! Records copies, blits, resolves, fills and clears outside render passes.
//!
//! Each region becomes one call of `swrast_transfer`. The calls are made only by `execute`, whose caller promises that
//! the resources are still bound and that barriers order the accesses to them.

use swrast_format::Aspect;
use swrast_image::{ResolveMode, Texel};
use swrast_transfer::{self as transfer, BlitRegion, Filter, Memory, Place};

use crate::abi::format::{aspect, aspects};
use crate::abi::*;
use crate::object::buffer::Buffer;
use crate::object::image::Image;
use crate::recording::recorder::Recorder;

/// Rebuilds regions of one of the extensible types as the original type, which has the same other members.
macro_rules! original {
    ($info:ident, $region:ident { $($member:ident),* }) => {
        slice($info.p_regions, $info.region_count).iter().map(|region| vk::$region { $($member: region.$member),* })
    };
}

pub(crate) fn vk_cmd_fill_buffer(cb: &mut Recorder, buffer: &Buffer, offset: u64, size: u64, data: u32) {
    let (target, size) = (buffer.writable(offset), buffer.range(offset, size) as usize);
    // SAFETY: when commands run, the buffer is bound, and the range has been cut to it.
    cb.run(move || unsafe { transfer::fill_buffer(target, size, data) });
}

pub(crate) fn vk_cmd_update_buffer(cb: &mut Recorder, buffer: &Buffer, offset: u64, data: &[u8]) {
    let (data, target) = (cb.keep(data), buffer.writable(offset));
    let size = buffer.range(offset, data.len() as u64) as usize;
    // SAFETY: when commands run, the buffer is bound, and the range has been cut to it and to the arena's copy of the
    // data.
    cb.run(move || unsafe { transfer::copy_buffer(data.as_ptr(), target, size) });
}

pub(crate) fn vk_cmd_copy_buffer(cb: &mut Recorder, source: &Buffer, target: &Buffer, regions: &[vk::BufferCopy]) {
    for region in regions {
        let size = target.range(region.dst_offset, source.range(region.src_offset, region.size)) as usize;
        let (source, target) = (source.address(region.src_offset), target.writable(region.dst_offset));
        // SAFETY: when commands run, both buffers are bound. The range has been cut to both, and valid usage forbids
        // overlap.
        cb.run(move || unsafe { transfer::copy_buffer(source, target, size) });
    }
}

pub(crate) unsafe fn vk_cmd_copy_buffer2(cb: &mut Recorder, info: &vk::CopyBufferInfo2) {
    // SAFETY: valid usage makes both buffers alive, and the regions an array of their count.
    unsafe {
        for region in original!(info, BufferCopy { src_offset, dst_offset, size }) {
            vk_cmd_copy_buffer(cb, Buffer::get(info.src_buffer), Buffer::get(info.dst_buffer), &[region]);
        }
    }
}

fn buffer_image_region<'a>(
    buffer: *mut u8,
    image: &'a Image,
    region: &vk::BufferImageCopy,
) -> (Memory, Place<'a>, [u32; 3]) {
    let (subresource, address) = (&region.image_subresource, buffer.wrapping_add(region.buffer_offset as usize));
    let memory = Memory { address, row_length: region.buffer_row_length, image_height: region.buffer_image_height };
    let place = image.place(aspect(subresource.aspect_mask), subresource, region.image_offset);
    (memory, place, image.region_extent(subresource, region.image_extent))
}

pub(crate) fn vk_cmd_copy_buffer_to_image<'a>(
    cb: &mut Recorder<'a>,
    buffer: &Buffer,
    image: &'a Image,
    _: vk::ImageLayout,
    regions: &[vk::BufferImageCopy],
) {
    for (memory, place, extent) in regions.iter().map(|region| buffer_image_region(buffer.address(0), image, region)) {
        // SAFETY: when commands run, the buffer and the image are bound, and valid usage puts the region inside both.
        cb.run(move || unsafe { transfer::copy_memory_to_image(&memory, &place, extent) });
    }
}

pub(crate) fn vk_cmd_copy_image_to_buffer<'a>(
    cb: &mut Recorder<'a>,
    image: &'a Image,
    _: vk::ImageLayout,
    buffer: &Buffer,
    regions: &[vk::BufferImageCopy],
) {
    for (memory, place, extent) in regions.iter().map(|region| buffer_image_region(buffer.writable(0), image, region)) {
        // SAFETY: when commands run, the image and the buffer are bound, and valid usage puts the region inside both.
        cb.run(move || unsafe { transfer::copy_image_to_memory(&place, &memory, extent) });
    }
}

fn original_buffer_image_copy(region: &vk::BufferImageCopy2) -> vk::BufferImageCopy {
    vk::BufferImageCopy {
        buffer_offset: region.buffer_offset,
        buffer_row_length: region.buffer_row_length,
        buffer_image_height: region.buffer_image_height,
        image_subresource: region.image_subresource,
        image_offset: region.image_offset,
        image_extent: region.image_extent,
    }
}

pub(crate) unsafe fn vk_cmd_copy_buffer_to_image2(cb: &mut Recorder, info: &vk::CopyBufferToImageInfo2) {
    // SAFETY: valid usage makes the regions an array of their count and the handles alive. Destroying an image later
    // makes the command buffer invalid.
    unsafe {
        let (buffer, image) = (Buffer::get(info.src_buffer), Image::get(info.dst_image));
        for region in slice(info.p_regions, info.region_count).iter().map(original_buffer_image_copy) {
            vk_cmd_copy_buffer_to_image(cb, buffer, image, info.dst_image_layout, &[region]);
        }
    }
}

pub(crate) unsafe fn vk_cmd_copy_image_to_buffer2(cb: &mut Recorder, info: &vk::CopyImageToBufferInfo2) {
    // SAFETY: valid usage makes the regions an array of their count and the handles alive. Destroying an image later
    // makes the command buffer invalid.
    unsafe {
        let (image, buffer) = (Image::get(info.src_image), Buffer::get(info.dst_buffer));
        for region in slice(info.p_regions, info.region_count).iter().map(original_buffer_image_copy) {
            vk_cmd_copy_image_to_buffer(cb, image, info.src_image_layout, buffer, &[region]);
        }
    }
}

pub(crate) fn vk_cmd_copy_image<'a>(
    cb: &mut Recorder<'a>,
    source: &'a Image,
    _: vk::ImageLayout,
    target: &'a Image,
    _: vk::ImageLayout,
    regions: &[vk::ImageCopy],
) {
    for region in regions {
        let (from, to) = (&region.src_subresource, &region.dst_subresource);
        let extent = source.region_extent(from, region.extent);
        for (from_aspect, to_aspect) in aspects(from.aspect_mask).zip(aspects(to.aspect_mask)) {
            let source = source.place(from_aspect, from, region.src_offset);
            let target = target.place(to_aspect, to, region.dst_offset);
            // SAFETY: when commands run, both images are bound, and valid usage puts the region inside both, without
            // overlap.
            cb.run(move || unsafe { transfer::copy_image(&source, &target, extent) });
        }
    }
}

pub(crate) unsafe fn vk_cmd_copy_image2(cb: &mut Recorder, info: &vk::CopyImageInfo2) {
    // SAFETY: valid usage makes the regions an array of their count and the handles alive. Destroying an image later
    // makes the command buffer invalid.
    unsafe {
        let (source, target) = (Image::get(info.src_image), Image::get(info.dst_image));
        for region in original!(info, ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }) {
            vk_cmd_copy_image(cb, source, info.src_image_layout, target, info.dst_image_layout, &[region]);
        }
    }
}

fn blit_region<'a>(
    image: &'a Image,
    aspect: Aspect,
    subresource: &vk::ImageSubresourceLayers,
    offsets: [vk::Offset3D; 2],
) -> BlitRegion<'a> {
    let mut corners = offsets.map(|offset| [offset.x, offset.y, offset.z]);
    if image.image_type != vk::ImageType::TYPE_3D {
        let layers = image.layers(subresource.base_array_layer, subresource.layer_count);
        (corners[0][2], corners[1][2]) = (layers.start as i32, layers.end as i32);
    }
    BlitRegion { image: image.bound(), aspect, level: subresource.mip_level, corners }
}

pub(crate) fn vk_cmd_blit_image<'a>(
    cb: &mut Recorder<'a>,
    source: &'a Image,
    _: vk::ImageLayout,
    target: &'a Image,
    _: vk::ImageLayout,
    regions: &[vk::ImageBlit],
    filter: vk::Filter,
) {
    let filter = if filter == vk::Filter::NEAREST { Filter::Nearest } else { Filter::Linear };
    for region in regions {
        for aspect in aspects(region.src_subresource.aspect_mask) {
            let source = blit_region(source, aspect, &region.src_subresource, region.src_offsets);
            let target = blit_region(target, aspect, &region.dst_subresource, region.dst_offsets);
            // SAFETY: when commands run, both images are bound, and valid usage puts each region inside its image,
            // without overlap.
            cb.run(move || unsafe { transfer::blit(&source, &target, filter) });
        }
    }
}

pub(crate) unsafe fn vk_cmd_blit_image2(cb: &mut Recorder, info: &vk::BlitImageInfo2) {
    // SAFETY: valid usage makes the regions an array of their count and the handles alive. Destroying an image later
    // makes the command buffer invalid.
    unsafe {
        let (source, target) = (Image::get(info.src_image), Image::get(info.dst_image));
        for region in original!(info, ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets }) {
            vk_cmd_blit_image(cb, source, info.src_image_layout, target, info.dst_image_layout, &[region], info.filter);
        }
    }
}

fn resolve_mode(info: Option<&vk::ResolveImageModeInfoKHR>, aspect: Aspect) -> ResolveMode {
    let Some(info) = info else { return ResolveMode::Average };
    match if aspect == Aspect::Stencil { info.stencil_resolve_mode } else { info.resolve_mode } {
        vk::ResolveModeFlags::SAMPLE_ZERO => ResolveMode::SampleZero,
        vk::ResolveModeFlags::MIN => ResolveMode::Min,
        vk::ResolveModeFlags::MAX => ResolveMode::Max,
        _ if info.flags.contains(vk::ResolveImageFlagsKHR::SKIP_TRANSFER_FUNCTION) => ResolveMode::AverageEncoded,
        _ => ResolveMode::Average,
    }
}

fn resolve<'a>(
    cb: &mut Recorder<'a>,
    [source, target]: [&'a Image; 2],
    region: &vk::ImageResolve,
    modes: Option<&vk::ResolveImageModeInfoKHR>,
) {
    let extent = source.region_extent(&region.src_subresource, region.extent);
    for aspect in aspects(region.src_subresource.aspect_mask) {
        let source = source.place(aspect, &region.src_subresource, region.src_offset);
        let target = target.place(aspect, &region.dst_subresource, region.dst_offset);
        let mode = resolve_mode(modes, aspect);
        // SAFETY: when commands run, both images are bound, and valid usage puts the region inside both.
        cb.run(move || unsafe { transfer::resolve(&source, &target, extent, mode) });
    }
}

pub(crate) fn vk_cmd_resolve_image<'a>(
    cb: &mut Recorder<'a>,
    source: &'a Image,
    _: vk::ImageLayout,
    target: &'a Image,
    _: vk::ImageLayout,
    regions: &[vk::ImageResolve],
) {
    regions.iter().for_each(|region| resolve(cb, [source, target], region, None));
}

pub(crate) unsafe fn vk_cmd_resolve_image2(cb: &mut Recorder, info: &vk::ResolveImageInfo2) {
    // SAFETY: valid usage makes the chain well formed, the regions an array of their count and the images alive.
    // Destroying one later makes the command buffer invalid.
    unsafe {
        let images = [Image::get(info.src_image), Image::get(info.dst_image)];
        for region in original!(info, ImageResolve { src_subresource, src_offset, dst_subresource, dst_offset, extent })
        {
            resolve(cb, images, &region, find(info.p_next));
        }
    }
}

fn clear(cb: &mut Recorder, image: &Image, ranges: &[vk::ImageSubresourceRange], value: impl Fn(Aspect) -> Texel) {
    for range in ranges {
        for level in image.levels(range.base_mip_level, range.level_count) {
            let layers = vk::ImageSubresourceLayers {
                aspect_mask: range.aspect_mask,
                mip_level: level,
                base_array_layer: range.base_array_layer,
                layer_count: range.layer_count,
            };
            for (target, value) in
                aspects(range.aspect_mask).map(|aspect| (image.surface(aspect, &layers), value(aspect)))
            {
                // SAFETY: when commands run, the image is bound, and the levels and layers have been cut to it.
                cb.run(move || unsafe { transfer::clear(&target, value) });
            }
        }
    }
}

pub(crate) fn vk_cmd_clear_color_image(
    cb: &mut Recorder,
    image: &Image,
    _: vk::ImageLayout,
    color: &vk::ClearColorValue,
    ranges: &[vk::ImageSubresourceRange],
) {
    // SAFETY: all members of the union are the same sixteen plain bytes.
    clear(cb, image, ranges, |_| unsafe { color.uint32 });
}

pub(crate) fn vk_cmd_clear_depth_stencil_image(
    cb: &mut Recorder,
    image: &Image,
    _: vk::ImageLayout,
    value: &vk::ClearDepthStencilValue,
    ranges: &[vk::ImageSubresourceRange],
) {
    let (depth, stencil) = (value.depth.to_bits(), value.stencil & u32::from(u8::MAX));
    clear(cb, image, ranges, |aspect| [if aspect == Aspect::Stencil { stencil } else { depth }, 0, 0, 0]);
}
