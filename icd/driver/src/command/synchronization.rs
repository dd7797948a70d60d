//! Barriers and events.
//!
//! Commands finish in order and images have one layout, so a barrier has only two jobs: to flush a pass, and to decode
//! compressed blocks that were written through an uncompressed view.

use super::CommandBuffer;
use crate::abi::*;
use crate::sync::Event;

impl CommandBuffer {
    pub(super) fn barrier(&mut self) {
        self.record(|executor| {
            executor.barrier();
            Ok(())
        });
    }

    /// # Safety
    /// The events are alive for as long as the command buffer is executable.
    unsafe fn wait(&mut self, events: &[vk::Event]) {
        for &event in events {
            // SAFETY: the caller vouches for the event.
            let event = unsafe { Event::get(event) };
            self.record(move |executor| event.wait(executor.device));
        }
        self.barrier();
    }
}

pub(crate) fn vk_cmd_pipeline_barrier(
    cb: &mut CommandBuffer,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    _: &[vk::MemoryBarrier],
    _: &[vk::BufferMemoryBarrier],
    _: &[vk::ImageMemoryBarrier],
) {
    cb.barrier();
}

pub(crate) fn vk_cmd_pipeline_barrier2(cb: &mut CommandBuffer, _: &vk::DependencyInfo) {
    cb.barrier();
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
    _: &[vk::ImageMemoryBarrier],
) {
    // SAFETY: valid usage.
    unsafe { cb.wait(events) }
}

pub(crate) unsafe fn vk_cmd_wait_events2(cb: &mut CommandBuffer, events: &[vk::Event], _: &[vk::DependencyInfo]) {
    // SAFETY: valid usage.
    unsafe { cb.wait(events) }
}
