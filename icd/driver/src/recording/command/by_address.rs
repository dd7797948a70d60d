//! The commands of `VK_KHR_device_address_commands`.
//!
//! A recorded command keeps only the addresses of its buffers. So each of these lends the older form of itself a buffer
//! that spans its range.

use super::{bind, conditional, dispatch, draw, feedback, query, transfer};
use crate::abi::*;
use crate::object::buffer::Buffer;
use crate::object::image::Image;
use crate::object::query::QueryPool;
use crate::recording::recorder::Recorder;

fn span(range: &vk::DeviceAddressRangeKHR) -> Buffer {
    Buffer::spanning(range.address, range.size)
}

fn strided(range: &vk::StridedDeviceAddressRangeKHR) -> Buffer {
    Buffer::spanning(range.address, range.size)
}

/// Calls `command` with a handle and an offset for each range. The handle of an empty one is null.
fn with_handles(infos: &[vk::BindTransformFeedbackBuffer2InfoEXT], command: impl FnOnce(&[vk::Buffer], &[u64])) {
    let ranges = infos.iter().map(|info| &info.address_range);
    let buffers: Vec<_> = ranges.map(|range| (range.size != 0).then(|| Shared::new(span(range)))).collect();
    let handles: Vec<_> = buffers.iter().map(|it| it.as_ref().map_or(vk::Buffer::null(), Shared::handle)).collect();
    command(&handles, &vec![0; handles.len()]);
}

pub(crate) fn vk_cmd_bind_index_buffer3_khr(cb: &mut Recorder, info: &vk::BindIndexBuffer3InfoKHR) {
    bind::vk_cmd_bind_index_buffer(cb, Some(&span(&info.address_range)), 0, info.index_type);
}

pub(crate) fn vk_cmd_bind_vertex_buffers3_khr(cb: &mut Recorder, first: u32, infos: &[vk::BindVertexBuffer3InfoKHR]) {
    for (binding, info) in (first as usize..).zip(infos) {
        let range = info.address_range;
        let stride = (info.set_stride != vk::FALSE).then_some(range.stride);
        cb.bind_vertex_range(binding, (range.address as usize, range.size), stride);
    }
}

pub(crate) unsafe fn vk_cmd_draw_indirect2_khr(cb: &mut Recorder, info: &vk::DrawIndirect2InfoKHR) {
    let range = &info.address_range;
    // SAFETY: valid usage puts the range in a bound buffer, with room for so many sets of parameters.
    unsafe { draw::vk_cmd_draw_indirect(cb, &strided(range), 0, info.draw_count, range.stride as u32) }
}

pub(crate) unsafe fn vk_cmd_draw_indexed_indirect2_khr(cb: &mut Recorder, info: &vk::DrawIndirect2InfoKHR) {
    let range = &info.address_range;
    // SAFETY: valid usage puts the range in a bound buffer, with room for so many sets of parameters.
    unsafe { draw::vk_cmd_draw_indexed_indirect(cb, &strided(range), 0, info.draw_count, range.stride as u32) }
}

pub(crate) unsafe fn vk_cmd_draw_mesh_tasks_indirect2_ext(cb: &mut Recorder, info: &vk::DrawIndirect2InfoKHR) {
    let range = &info.address_range;
    // SAFETY: valid usage puts the range in a bound buffer, with room for so many sets of parameters.
    unsafe { draw::vk_cmd_draw_mesh_tasks_indirect_ext(cb, &strided(range), 0, info.draw_count, range.stride as u32) }
}

pub(crate) unsafe fn vk_cmd_draw_indirect_count2_khr(cb: &mut Recorder, info: &vk::DrawIndirectCount2InfoKHR) {
    let (range, count) = (&info.address_range, &span(&info.count_address_range));
    // SAFETY: valid usage puts both ranges in bound buffers, with room for the count and so many sets of parameters.
    unsafe {
        draw::vk_cmd_draw_indirect_count(cb, &strided(range), 0, count, 0, info.max_draw_count, range.stride as u32)
    }
}

pub(crate) unsafe fn vk_cmd_draw_indexed_indirect_count2_khr(cb: &mut Recorder, info: &vk::DrawIndirectCount2InfoKHR) {
    let (range, count) = (&info.address_range, &span(&info.count_address_range));
    // SAFETY: valid usage puts both ranges in bound buffers, with room for the count and so many sets of parameters.
    unsafe {
        draw::vk_cmd_draw_indexed_indirect_count(
            cb,
            &strided(range),
            0,
            count,
            0,
            info.max_draw_count,
            range.stride as u32,
        )
    }
}

pub(crate) unsafe fn vk_cmd_draw_mesh_tasks_indirect_count2_ext(
    cb: &mut Recorder,
    info: &vk::DrawIndirectCount2InfoKHR,
) {
    let (range, count) = (&info.address_range, &span(&info.count_address_range));
    // SAFETY: valid usage puts both ranges in bound buffers, with room for the count and so many sets of parameters.
    unsafe {
        draw::vk_cmd_draw_mesh_tasks_indirect_count_ext(
            cb,
            &strided(range),
            0,
            count,
            0,
            info.max_draw_count,
            range.stride as u32,
        )
    }
}

pub(crate) unsafe fn vk_cmd_dispatch_indirect2_khr(cb: &mut Recorder, info: &vk::DispatchIndirect2InfoKHR) {
    // SAFETY: valid usage puts the range in a bound buffer, with room for three counts.
    unsafe { dispatch::vk_cmd_dispatch_indirect(cb, &span(&info.address_range), 0) }
}

pub(crate) unsafe fn vk_cmd_copy_memory_khr(cb: &mut Recorder, info: &vk::CopyDeviceMemoryInfoKHR) {
    // SAFETY: valid usage makes the regions an array of their count.
    for region in unsafe { slice(info.p_regions, info.region_count) } {
        let whole = vk::BufferCopy::default().size(region.src_range.size);
        transfer::vk_cmd_copy_buffer(cb, &span(&region.src_range), &span(&region.dst_range), &[whole]);
    }
}

fn buffer_image_copy(region: &vk::DeviceMemoryImageCopyKHR) -> [vk::BufferImageCopy; 1] {
    [vk::BufferImageCopy {
        buffer_offset: 0,
        buffer_row_length: region.address_row_length,
        buffer_image_height: region.address_image_height,
        image_subresource: region.image_subresource,
        image_offset: region.image_offset,
        image_extent: region.image_extent,
    }]
}

pub(crate) unsafe fn vk_cmd_copy_memory_to_image_khr(cb: &mut Recorder, info: &vk::CopyDeviceMemoryImageInfoKHR) {
    // SAFETY: valid usage makes the regions an array of their count and the image alive. Destroying that later makes
    // the command buffer invalid.
    let (image, regions) = unsafe { (Image::get(info.image), slice(info.p_regions, info.region_count)) };
    for it in regions {
        transfer::vk_cmd_copy_buffer_to_image(
            cb,
            &span(&it.address_range),
            image,
            it.image_layout,
            &buffer_image_copy(it),
        );
    }
}

pub(crate) unsafe fn vk_cmd_copy_image_to_memory_khr(cb: &mut Recorder, info: &vk::CopyDeviceMemoryImageInfoKHR) {
    // SAFETY: as for the other direction.
    let (image, regions) = unsafe { (Image::get(info.image), slice(info.p_regions, info.region_count)) };
    for it in regions {
        transfer::vk_cmd_copy_image_to_buffer(
            cb,
            image,
            it.image_layout,
            &span(&it.address_range),
            &buffer_image_copy(it),
        );
    }
}

pub(crate) fn vk_cmd_update_memory_khr(
    cb: &mut Recorder,
    range: &vk::DeviceAddressRangeKHR,
    _: vk::AddressCommandFlagsKHR,
    data: &[u8],
) {
    transfer::vk_cmd_update_buffer(cb, &span(range), 0, data);
}

pub(crate) fn vk_cmd_fill_memory_khr(
    cb: &mut Recorder,
    range: &vk::DeviceAddressRangeKHR,
    _: vk::AddressCommandFlagsKHR,
    data: u32,
) {
    transfer::vk_cmd_fill_buffer(cb, &span(range), 0, range.size, data);
}

pub(crate) unsafe fn vk_cmd_copy_query_pool_results_to_memory_khr<'a>(
    cb: &mut Recorder<'a>,
    pool: &'a QueryPool,
    first: u32,
    count: u32,
    range: &vk::StridedDeviceAddressRangeKHR,
    _: vk::AddressCommandFlagsKHR,
    flags: vk::QueryResultFlags,
) {
    // SAFETY: valid usage puts the range in a bound buffer, with room for the results.
    unsafe { query::vk_cmd_copy_query_pool_results(cb, pool, first, count, &strided(range), 0, range.stride, flags) }
}

pub(crate) unsafe fn vk_cmd_begin_conditional_rendering2_ext(
    cb: &mut Recorder,
    info: &vk::ConditionalRenderingBeginInfo2EXT,
) {
    let buffer = Shared::new(span(&info.address_range));
    let info = vk::ConditionalRenderingBeginInfoEXT::default().buffer(buffer.handle()).flags(info.flags);
    // SAFETY: the handle is alive during the call, and valid usage puts a word in its range.
    unsafe { conditional::vk_cmd_begin_conditional_rendering_ext(cb, &info) }
}

pub(crate) unsafe fn vk_cmd_bind_transform_feedback_buffers2_ext(
    cb: &mut Recorder,
    first: u32,
    infos: &[vk::BindTransformFeedbackBuffer2InfoEXT],
) {
    // SAFETY: each handle is null or alive during the call, and has an offset.
    with_handles(infos, |buffers, offsets| unsafe {
        feedback::vk_cmd_bind_transform_feedback_buffers_ext(cb, first, buffers, offsets, &[])
    });
}

pub(crate) unsafe fn vk_cmd_begin_transform_feedback2_ext(
    cb: &mut Recorder,
    first: u32,
    counters: &[vk::BindTransformFeedbackBuffer2InfoEXT],
) {
    // SAFETY: each handle is null or alive during the call, and valid usage puts a word in its range.
    with_handles(counters, |buffers, offsets| unsafe {
        feedback::vk_cmd_begin_transform_feedback_ext(cb, first, buffers, offsets)
    });
}

pub(crate) unsafe fn vk_cmd_end_transform_feedback2_ext(
    cb: &mut Recorder,
    first: u32,
    counters: &[vk::BindTransformFeedbackBuffer2InfoEXT],
) {
    // SAFETY: each handle is null or alive during the call, and valid usage leaves room for a word in its range.
    with_handles(counters, |buffers, offsets| unsafe {
        feedback::vk_cmd_end_transform_feedback_ext(cb, first, buffers, offsets)
    });
}

pub(crate) unsafe fn vk_cmd_draw_indirect_byte_count2_ext(
    cb: &mut Recorder,
    instance_count: u32,
    first_instance: u32,
    counter: &vk::BindTransformFeedbackBuffer2InfoEXT,
    counter_offset: u32,
    vertex_stride: u32,
) {
    let counter = &span(&counter.address_range);
    // SAFETY: valid usage puts the range in a bound buffer, with a word in it.
    unsafe {
        draw::vk_cmd_draw_indirect_byte_count_ext(
            cb,
            instance_count,
            first_instance,
            counter,
            0,
            counter_offset,
            vertex_stride,
        )
    }
}
