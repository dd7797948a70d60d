//! Binds descriptor sets, and pushes descriptors and constants.

use std::ffi::c_void;

use swrast_state::descriptor::{BoundSet, BufferDescriptor};

use crate::abi::*;
use crate::object::descriptor::{DescriptorSet, DescriptorUpdateTemplate, SetMemory, Slot};
use crate::object::pipeline::layout::PipelineLayout;
use crate::recording::recorder::{GRAPHICS_STAGES, Recorder};

pub(super) fn stages_of(bind_point: vk::PipelineBindPoint) -> vk::ShaderStageFlags {
    match bind_point {
        vk::PipelineBindPoint::COMPUTE => vk::ShaderStageFlags::COMPUTE,
        vk::PipelineBindPoint::RAY_TRACING_KHR => vk::ShaderStageFlags::RAYGEN_KHR,
        _ => vk::ShaderStageFlags::ALL_GRAPHICS,
    }
}

impl<'a> Recorder<'a> {
    /// Says which pipeline traces, and the reports of timeouts and of the checks, name from now on.
    pub(super) fn name_pipeline(&mut self, stages: vk::ShaderStageFlags, name: Option<String>) {
        let name = name.map(|name| self.arena.text(&name));
        let address = name.map_or(0, |name| self.arena.copy(format!("{name}\0").as_bytes()).as_ptr() as u64);
        for bindings in self.recording.bindings(stages) {
            bindings.change().checks.pipeline_name = address;
            bindings.pipeline_name = name;
        }
        if crate::diagnostics::trace::enabled() && stages.intersects(GRAPHICS_STAGES) {
            self.record(move |executor| {
                executor.traced_pipeline = name;
                Ok(())
            });
        }
    }

    /// # Safety
    /// Each set is null or alive, and its dynamic buffers are not being updated.
    unsafe fn bind_sets(
        &mut self,
        stages: vk::ShaderStageFlags,
        first: u32,
        sets: &[vk::DescriptorSet],
        offsets: &[u32],
    ) {
        let mut offsets = offsets.iter();
        for (index, &set) in (first as usize..).zip(sets) {
            // SAFETY: the set is null or alive.
            let Some(set) = (unsafe { DescriptorSet::optional(set) }) else { continue };
            // Dynamic buffers cannot be updated after binding, so they can be read now.
            let moved = set.dynamic_buffers().iter().map(|slot| {
                // SAFETY: nothing is writing the slot.
                let buffer: BufferDescriptor = bytemuck::cast(unsafe { *slot.get() });
                BufferDescriptor { address: buffer.address + u64::from(*offsets.next().unwrap_or(&0)), ..buffer }
            });
            let dynamic_buffers = if moved.len() == 0 { 0 } else { self.arena.slice(moved).as_ptr() as u64 };
            let set = BoundSet { address: set.address(), extra: dynamic_buffers };
            self.recording.bindings(stages).for_each(|bindings| bindings.bind(self.arena, index, set));
        }
    }

    /// Binds a new set that is the previously pushed one with the changes that `update` makes.
    fn push_set(
        &mut self,
        stages: vk::ShaderStageFlags,
        layout: &PipelineLayout,
        index: u32,
        update: &dyn Fn(SetMemory),
    ) {
        let Some(layout) = &layout.sets[index as usize] else { return };
        let length = layout.slot_count(0);
        for bindings in self.recording.bindings(stages) {
            // If the layout is another of the same size, what is left over is undefined and so goes unused. Only the
            // bounds check tells such layouts apart.
            let slots = if bindings.pushed.len() == length && bindings.pushed_signature == layout.signature {
                let slots = self.arena.copy(bindings.pushed);
                layout.write_immutable_samplers(slots, 0);
                slots
            } else {
                let slots = self.arena.slice(std::iter::repeat_n(Slot::default(), length));
                layout.initialize(slots, 0);
                slots
            };
            update(SetMemory::exclusive(layout, slots));
            bindings.bind(self.arena, index as usize, BoundSet { address: slots.as_ptr() as u64, extra: 0 });
            (bindings.pushed, bindings.pushed_signature) = (slots, layout.signature);
        }
    }
}

pub(crate) unsafe fn vk_cmd_bind_descriptor_sets(
    cb: &mut Recorder,
    bind_point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    sets: &[vk::DescriptorSet],
    dynamic_offsets: &[u32],
) {
    // SAFETY: valid usage makes each set null or alive, and forbids updating its dynamic buffers meanwhile.
    unsafe { cb.bind_sets(stages_of(bind_point), first, sets, dynamic_offsets) }
}

pub(crate) unsafe fn vk_cmd_bind_descriptor_sets2(cb: &mut Recorder, info: &vk::BindDescriptorSetsInfoKHR) {
    // SAFETY: valid usage makes the arrays as long as their counts and each set null or alive, and forbids updating its
    // dynamic buffers meanwhile.
    unsafe {
        let sets = slice(info.p_descriptor_sets, info.descriptor_set_count);
        cb.bind_sets(info.stage_flags, info.first_set, sets, slice(info.p_dynamic_offsets, info.dynamic_offset_count));
    }
}

pub(crate) fn vk_cmd_push_constants(
    cb: &mut Recorder,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    values: &[u8],
) {
    for bindings in cb.recording.bindings(stages) {
        bindings.push_constants(offset, values);
    }
}

pub(crate) unsafe fn vk_cmd_push_constants2(cb: &mut Recorder, info: &vk::PushConstantsInfoKHR) {
    // SAFETY: valid usage makes the values `size` bytes long.
    let values = unsafe { slice(info.p_values.cast(), info.size) };
    vk_cmd_push_constants(cb, info.layout, info.stage_flags, info.offset, values);
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set(
    cb: &mut Recorder,
    bind_point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    set: u32,
    writes: &[vk::WriteDescriptorSet],
) {
    // SAFETY: valid usage makes each write valid for the set's layout, and the set is a new copy that nothing else has.
    cb.push_set(stages_of(bind_point), layout, set, &|set| writes.iter().for_each(|write| unsafe { set.write(write) }));
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set2(cb: &mut Recorder, info: &vk::PushDescriptorSetInfoKHR) {
    // SAFETY: valid usage makes the layout alive and each write valid for it, and the set is a new copy that nothing
    // else has.
    unsafe {
        let (layout, writes) =
            (PipelineLayout::get(info.layout), slice(info.p_descriptor_writes, info.descriptor_write_count));
        cb.push_set(info.stage_flags, layout, info.set, &|set| writes.iter().for_each(|write| set.write(write)));
    }
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set_with_template(
    cb: &mut Recorder,
    template: &DescriptorUpdateTemplate,
    layout: &PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    // SAFETY: valid usage makes the template match the layout and `data`, and the set is a new copy that nothing else
    // has.
    cb.push_set(stages_of(template.bind_point), layout, set, &|set| unsafe { template.apply(set, data) });
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set_with_template2(
    cb: &mut Recorder,
    info: &vk::PushDescriptorSetWithTemplateInfoKHR,
) {
    // SAFETY: valid usage makes the template and the layout alive, and makes them match the data.
    unsafe {
        let template = DescriptorUpdateTemplate::get(info.descriptor_update_template);
        vk_cmd_push_descriptor_set_with_template(cb, template, PipelineLayout::get(info.layout), info.set, info.p_data);
    }
}
