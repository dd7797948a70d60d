//! Binds descriptor buffers and heaps, and pushes the data that goes with heaps.

use std::ops::Range;

use swrast_state::descriptor::{BoundSet, Heap};

use super::descriptors::stages_of;
use crate::abi::*;
use crate::object::descriptor::Slot;
use crate::object::pipeline::layout::PipelineLayout;
use crate::recording::recorder::Recorder;

impl Recorder<'_> {
    fn bind_everywhere(&mut self, stages: vk::ShaderStageFlags, index: usize, set: BoundSet) {
        self.recording.bindings(stages).for_each(|bindings| bindings.bind(self.arena, index, set));
    }

    fn set_offsets(&mut self, stages: vk::ShaderStageFlags, first: u32, buffers: &[u32], offsets: &[u64]) {
        for (index, (&buffer, &offset)) in (first as usize..).zip(buffers.iter().zip(offsets)) {
            let Range { start, end } = self.recording.descriptor_buffers.get(buffer as usize).cloned().unwrap_or(0..0);
            let address = start.saturating_add(offset).min(end);
            self.bind_everywhere(stages, index, BoundSet::in_memory(address, end - address));
        }
    }

    /// The samplers make an ordinary set, which the command buffer keeps.
    fn bind_embedded_samplers(&mut self, stages: vk::ShaderStageFlags, layout: &PipelineLayout, index: u32) {
        let Some(layout) = &layout.sets[index as usize] else { return };
        let slots = self.arena.slice(std::iter::repeat_n(Slot::default(), layout.slot_count(0)));
        layout.initialize(slots, 0);
        self.bind_everywhere(stages, index as usize, BoundSet { address: slots.as_ptr() as u64, extra: 0 });
    }

    /// The driver keeps nothing in a heap, so its reserved range plays no part.
    fn bind_heap(&mut self, heap: Heap, info: &vk::BindHeapInfoEXT) {
        let range = BoundSet::in_memory(info.heap_range.address, info.heap_range.size);
        self.bind_everywhere(vk::ShaderStageFlags::ALL, heap as usize, range);
    }

    /// Binds the heaps that a secondary command buffer is promised.
    ///
    /// # Safety
    /// `info` is valid.
    pub(in crate::recording) unsafe fn inherit_heaps(&mut self, info: &vk::CommandBufferInheritanceInfo) {
        // SAFETY: the chain of a valid info is valid, and each pointer in it is null or valid.
        unsafe {
            let Some(heaps) = find::<vk::CommandBufferInheritanceDescriptorHeapInfoEXT>(info.p_next) else { return };
            heaps.p_resource_heap_bind_info.as_ref().inspect(|info| self.bind_heap(Heap::Resources, info));
            heaps.p_sampler_heap_bind_info.as_ref().inspect(|info| self.bind_heap(Heap::Samplers, info));
        }
    }
}

pub(crate) fn vk_cmd_bind_descriptor_buffers_ext(cb: &mut Recorder, infos: &[vk::DescriptorBufferBindingInfoEXT]) {
    let (catalogue, bound) = (cb.device.state.catalogue.get(), &mut cb.recording.descriptor_buffers);
    bound.resize(bound.len().max(infos.len()), 0..0);
    for (bound, info) in bound.iter_mut().zip(infos) {
        // An address that the application knows without having asked for it, as in a replay, is taken on trust.
        *bound = info.address..catalogue.and_then(|catalogue| catalogue.buffer_end(info.address)).unwrap_or(u64::MAX);
    }
}

pub(crate) fn vk_cmd_set_descriptor_buffer_offsets_ext(
    cb: &mut Recorder,
    bind_point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    buffers: &[u32],
    offsets: &[vk::DeviceSize],
) {
    cb.set_offsets(stages_of(bind_point), first, buffers, offsets);
}

pub(crate) unsafe fn vk_cmd_set_descriptor_buffer_offsets2_ext(
    cb: &mut Recorder,
    info: &vk::SetDescriptorBufferOffsetsInfoEXT,
) {
    // SAFETY: valid usage makes both arrays as long as the count.
    let (buffers, offsets) =
        unsafe { (slice(info.p_buffer_indices, info.set_count), slice(info.p_offsets, info.set_count)) };
    cb.set_offsets(info.stage_flags, info.first_set, buffers, offsets);
}

pub(crate) fn vk_cmd_bind_descriptor_buffer_embedded_samplers_ext(
    cb: &mut Recorder,
    bind_point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    set: u32,
) {
    cb.bind_embedded_samplers(stages_of(bind_point), layout, set);
}

pub(crate) unsafe fn vk_cmd_bind_descriptor_buffer_embedded_samplers2_ext(
    cb: &mut Recorder,
    info: &vk::BindDescriptorBufferEmbeddedSamplersInfoEXT,
) {
    // SAFETY: valid usage makes the layout alive during the command.
    cb.bind_embedded_samplers(info.stage_flags, unsafe { PipelineLayout::get(info.layout) }, info.set);
}

pub(crate) fn vk_cmd_bind_resource_heap_ext(cb: &mut Recorder, info: &vk::BindHeapInfoEXT) {
    cb.bind_heap(Heap::Resources, info);
}

pub(crate) fn vk_cmd_bind_sampler_heap_ext(cb: &mut Recorder, info: &vk::BindHeapInfoEXT) {
    cb.bind_heap(Heap::Samplers, info);
}

pub(crate) unsafe fn vk_cmd_push_data_ext(cb: &mut Recorder, info: &vk::PushDataInfoEXT) {
    // SAFETY: valid usage makes the range readable.
    let values = unsafe { slice(info.data.address.cast(), info.data.size) };
    cb.recording.bindings(vk::ShaderStageFlags::ALL).for_each(|bindings| bindings.push_constants(info.offset, values));
}
