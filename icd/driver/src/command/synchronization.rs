//! Barriers and events.
//!
//! Commands finish in order and images have one layout, so a barrier has only two jobs: to flush a pass, and to decode
//! compressed blocks that were written through an uncompressed view.

use super::CommandBuffer;
use crate::abi::*;
use crate::image::Image;
use crate::sync::Event;

impl CommandBuffer {
    /// # Safety
    /// The images are alive for as long as the command buffer is executable.
    unsafe fn barrier(&mut self, images: &mut dyn Iterator<Item = (vk::Image, vk::ImageSubresourceRange)>) {
        if self.recording.view_mask.is_some() {
            return self.record(|executor| {
                executor.flush();
                Ok(())
            });
        }
        for (image, range) in images {
            // SAFETY: the caller vouches for the image.
            let image = unsafe { Image::get(image) };
            let written_as_texels = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::COLOR_ATTACHMENT;
            if image.usage.intersects(written_as_texels) && !image.layout.decoded.is_empty() {
                self.run(move || decode(image, range));
            }
        }
    }

    /// # Safety
    /// `info` is valid.
    unsafe fn dependency(&mut self, info: &vk::DependencyInfo) {
        // SAFETY: `info` is valid.
        unsafe {
            let images = slice(info.p_image_memory_barriers, info.image_memory_barrier_count);
            self.barrier(&mut images.iter().map(|barrier| (barrier.image, barrier.subresource_range)));
        }
    }

    /// # Safety
    /// The events are alive for as long as the command buffer is executable.
    unsafe fn wait(&mut self, events: &[vk::Event]) {
        for &event in events {
            // SAFETY: the caller vouches for the event.
            let event = unsafe { Event::get(event) };
            self.record(move |executor| event.wait(executor.device));
        }
    }
}

fn decode(image: &Image, range: vk::ImageSubresourceRange) {
    let layers = image.layers(range.base_array_layer, range.layer_count);
    let slices = if image.image_type == vk::ImageType::TYPE_3D { 0..u32::MAX } else { layers };
    for level in image.levels(range.base_mip_level, range.level_count) {
        // SAFETY: the image is bound, and the barrier orders all other accesses to the range.
        unsafe { swrast_transfer::refresh_decoded(&image.bound(), level, slices.clone()) };
    }
}

pub(crate) unsafe fn vk_cmd_pipeline_barrier(
    cb: &mut CommandBuffer,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    _: &[vk::MemoryBarrier],
    _: &[vk::BufferMemoryBarrier],
    images: &[vk::ImageMemoryBarrier],
) {
    // SAFETY: valid usage.
    unsafe { cb.barrier(&mut images.iter().map(|barrier| (barrier.image, barrier.subresource_range))) }
}

pub(crate) unsafe fn vk_cmd_pipeline_barrier2(cb: &mut CommandBuffer, info: &vk::DependencyInfo) {
    // SAFETY: valid usage.
    unsafe { cb.dependency(info) }
}

pub(crate) fn vk_cmd_set_event(cb: &mut CommandBuffer, event: &'static Event, _: vk::PipelineStageFlags) {
    cb.run(move || event.set());
}

pub(crate) fn vk_cmd_set_event2(cb: &mut CommandBuffer, event: &'static Event, _: &vk::DependencyInfo) {
    cb.run(move || event.set());
}

pub(crate) fn vk_cmd_reset_event(cb: &mut CommandBuffer, event: &'static Event, _: vk::PipelineStageFlags) {
    cb.run(move || event.reset());
}

pub(crate) fn vk_cmd_reset_event2(cb: &mut CommandBuffer, event: &'static Event, _: vk::PipelineStageFlags2) {
    cb.run(move || event.reset());
}

pub(crate) unsafe fn vk_cmd_wait_events(
    cb: &mut CommandBuffer,
    events: &[vk::Event],
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: &[vk::MemoryBarrier],
    _: &[vk::BufferMemoryBarrier],
    images: &[vk::ImageMemoryBarrier],
) {
    // SAFETY: valid usage.
    unsafe {
        cb.wait(events);
        cb.barrier(&mut images.iter().map(|barrier| (barrier.image, barrier.subresource_range)));
    }
}

pub(crate) unsafe fn vk_cmd_wait_events2(cb: &mut CommandBuffer, events: &[vk::Event], infos: &[vk::DependencyInfo]) {
    // SAFETY: valid usage.
    unsafe {
        cb.wait(events);
        infos.iter().for_each(|info| cb.dependency(info));
    }
}
