//! Barriers, events, and the markers that tell how far a queue has come.
//!
//! Commands finish in order and images have one layout, so a barrier has only two jobs: to flush a pass, and to run the
//! rare [`Transition`] that changes texels.

use crate::abi::*;
use crate::execution::Indirect;
use crate::object::buffer::Buffer;
use crate::object::image::Image;
use crate::object::image::transition::Transition;
use crate::object::sync::Event;
use crate::recording::recorder::Recorder;

impl<'a> Recorder<'a> {
    pub(super) fn barrier(&mut self) {
        self.record(|executor| {
            executor.barrier();
            Ok(())
        });
    }

    /// # Safety
    /// The image is alive for as long as the command buffer is executable.
    unsafe fn change_layout(
        &mut self,
        image: vk::Image,
        layouts: [vk::ImageLayout; 2],
        range: vk::ImageSubresourceRange,
    ) {
        // SAFETY: the image is alive for as long as the command buffer can run.
        if let Some(transition) = Transition::new(self.device, unsafe { Image::get(image) }, layouts, range) {
            // SAFETY: the image is bound, and a transition excludes all other accesses to the range.
            self.run(move || unsafe { transition.run() });
        }
    }

    /// # Safety
    /// The barriers are valid.
    unsafe fn transitions(&mut self, barriers: &[vk::ImageMemoryBarrier]) {
        for barrier in barriers {
            // SAFETY: a valid barrier names a live image, and destroying that makes the command buffer invalid.
            unsafe {
                self.change_layout(barrier.image, [barrier.old_layout, barrier.new_layout], barrier.subresource_range)
            };
        }
    }

    /// # Safety
    /// `info` is valid.
    unsafe fn transitions_of(&mut self, info: &vk::DependencyInfo) {
        // SAFETY: a valid info has an array of barriers that name live images, and destroying one makes the command
        // buffer invalid.
        unsafe {
            for barrier in slice(info.p_image_memory_barriers, info.image_memory_barrier_count) {
                self.change_layout(barrier.image, [barrier.old_layout, barrier.new_layout], barrier.subresource_range);
            }
        }
    }

    /// # Safety
    /// The events are alive for as long as the command buffer is executable.
    unsafe fn wait(&mut self, events: &[vk::Event]) {
        // It comes first, so that nothing is left half done while another queue has the turn.
        self.barrier();
        for &event in events {
            // SAFETY: the event is alive for as long as the command buffer can run.
            let event = unsafe { Event::get(event) };
            self.record(move |executor| event.wait(executor.device, executor.queue.id));
        }
    }
}

pub(crate) unsafe fn vk_cmd_pipeline_barrier(
    cb: &mut Recorder,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    _: &[vk::MemoryBarrier],
    _: &[vk::BufferMemoryBarrier],
    images: &[vk::ImageMemoryBarrier],
) {
    cb.barrier();
    // SAFETY: valid usage makes each barrier name a live image.
    unsafe { cb.transitions(images) }
}

pub(crate) unsafe fn vk_cmd_pipeline_barrier2(cb: &mut Recorder, info: &vk::DependencyInfo) {
    cb.barrier();
    // SAFETY: valid usage makes the barriers an array of their count, each naming a live image.
    unsafe { cb.transitions_of(info) }
}

pub(crate) fn vk_cmd_set_event<'a>(cb: &mut Recorder<'a>, event: &'a Event, _: vk::PipelineStageFlags) {
    cb.run(move || event.set());
}

pub(crate) fn vk_cmd_set_event2<'a>(cb: &mut Recorder<'a>, event: &'a Event, _: &vk::DependencyInfo) {
    cb.run(move || event.set());
}

pub(crate) fn vk_cmd_reset_event<'a>(cb: &mut Recorder<'a>, event: &'a Event, _: vk::PipelineStageFlags) {
    cb.run(move || event.reset());
}

pub(crate) fn vk_cmd_reset_event2<'a>(cb: &mut Recorder<'a>, event: &'a Event, _: vk::PipelineStageFlags2) {
    cb.run(move || event.reset());
}

pub(crate) unsafe fn vk_cmd_wait_events(
    cb: &mut Recorder,
    events: &[vk::Event],
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: &[vk::MemoryBarrier],
    _: &[vk::BufferMemoryBarrier],
    images: &[vk::ImageMemoryBarrier],
) {
    // SAFETY: valid usage makes the events and the barriers' images alive, and destroying one makes the command buffer
    // invalid.
    unsafe {
        cb.wait(events);
        cb.transitions(images);
    }
}

pub(crate) unsafe fn vk_cmd_wait_events2(cb: &mut Recorder, events: &[vk::Event], infos: &[vk::DependencyInfo]) {
    // SAFETY: valid usage makes the infos valid and the events alive, and destroying one makes the command buffer
    // invalid.
    unsafe {
        cb.wait(events);
        infos.iter().for_each(|info| cb.transitions_of(info));
    }
}

/// A marker may be written at any stage after the one that it names, so it waits for all earlier commands.
fn mark(cb: &mut Recorder, buffer: &Buffer, offset: vk::DeviceSize, marker: u32) {
    let target = Indirect::new(buffer, offset);
    cb.record(move |executor| {
        executor.flush();
        // Work that was cut short has not been passed.
        executor.check_cancellation()?;
        // SAFETY: when commands run, the buffer is bound, and valid usage leaves room for a word there.
        unsafe { target.write(marker) };
        Ok(())
    });
}

pub(crate) fn vk_cmd_write_buffer_marker_amd(
    cb: &mut Recorder,
    _: vk::PipelineStageFlags,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    marker: u32,
) {
    mark(cb, buffer, offset, marker);
}

pub(crate) fn vk_cmd_write_buffer_marker2_amd(
    cb: &mut Recorder,
    _: vk::PipelineStageFlags2,
    buffer: &Buffer,
    offset: vk::DeviceSize,
    marker: u32,
) {
    mark(cb, buffer, offset, marker);
}

pub(crate) fn vk_cmd_write_marker_to_memory_amd(cb: &mut Recorder, info: &vk::MemoryMarkerInfoAMD) {
    mark(cb, &Buffer::spanning(info.dst_range.address, info.dst_range.size), 0, info.marker);
}
