//! Binds descriptor sets, and pushes descriptors and constants.

use std::ffi::c_void;

use bytemuck::Zeroable;
use swrast_state::descriptor::{BufferDescriptor, Resources};

use super::CommandBuffer;
use super::arena::Arena;
use super::buffer::Recording;
use crate::abi::*;
use crate::descriptor::{DescriptorSet, DescriptorUpdateTemplate, SetMemory, Slot};
use crate::pipeline::layout::PipelineLayout;

/// The descriptors and push constants of one bind point.
pub(super) struct Bindings {
    current: Resources,
    /// A copy of `current` in the arena, if it has not changed since one was made.
    recorded: Option<&'static Resources>,
    /// The latest push descriptor set, which the next push starts from.
    pushed: &'static [Slot],
    /// The bound pipeline's debug name, if a setting needs it.
    pub pipeline_name: Option<&'static str>,
}

impl Default for Bindings {
    fn default() -> Self {
        let clock = crate::clock::shader_clock as swrast_ir::Helper as usize as u64;
        let current = Resources {
            helpers: swrast_image::helper_table(),
            clock,
            bounds: crate::bounds::hooks(),
            ..Resources::zeroed()
        };
        Self { current, recorded: None, pushed: &[], pipeline_name: None }
    }
}

impl Bindings {
    /// The record for a draw or dispatch that is recorded now.
    #[inline]
    pub fn resources(&mut self, arena: &Arena) -> &'static Resources {
        self.recorded.get_or_insert_with(|| arena.value(self.current))
    }

    fn bind(&mut self, index: usize, set: u64, dynamic_buffers: u64) {
        if (self.current.sets[index], self.current.dynamic_buffers[index]) != (set, dynamic_buffers) {
            (self.current.sets[index], self.current.dynamic_buffers[index]) = (set, dynamic_buffers);
            self.recorded = None;
        }
    }
}

impl Recording {
    /// The bind points that any of these stages belongs to.
    fn bindings(&mut self, stages: vk::ShaderStageFlags) -> impl Iterator<Item = &mut Bindings> {
        let graphics = stages.intersects(vk::ShaderStageFlags::ALL_GRAPHICS).then_some(&mut self.graphics_bindings);
        graphics.into_iter().chain(stages.contains(vk::ShaderStageFlags::COMPUTE).then_some(&mut self.compute_bindings))
    }
}

pub(super) fn stages_of(bind_point: vk::PipelineBindPoint) -> vk::ShaderStageFlags {
    match bind_point {
        vk::PipelineBindPoint::COMPUTE => vk::ShaderStageFlags::COMPUTE,
        _ => vk::ShaderStageFlags::ALL_GRAPHICS,
    }
}

impl CommandBuffer {
    /// Says which pipeline traces, and the reports of timeouts and of accesses out of bounds, name from now on.
    pub(super) fn name_pipeline(&mut self, stages: vk::ShaderStageFlags, name: Option<String>) {
        let name = name.map(|name| self.arena.text(&name));
        let address = name.map_or(0, |name| self.arena.copy(format!("{name}\0").as_bytes()).as_ptr() as u64);
        for bindings in self.recording.bindings(stages) {
            (bindings.current.bounds.pipeline_name, bindings.recorded) = (address, None);
            bindings.pipeline_name = name;
        }
        if crate::trace::enabled() && stages.intersects(vk::ShaderStageFlags::ALL_GRAPHICS) {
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
            self.recording.bindings(stages).for_each(|bindings| bindings.bind(index, set.address(), dynamic_buffers));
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
            // If the layout is another of the same size, what is left over is undefined and so goes unused.
            let slots = if bindings.pushed.len() == length {
                let slots = self.arena.copy(bindings.pushed);
                layout.write_immutable_samplers(slots, 0);
                slots
            } else {
                let slots = self.arena.slice(std::iter::repeat_n(Slot::default(), length));
                layout.initialize(slots, 0);
                slots
            };
            update(SetMemory::exclusive(layout, slots));
            bindings.bind(index as usize, slots.as_ptr() as u64, 0);
            bindings.pushed = slots;
        }
    }
}

pub(crate) unsafe fn vk_cmd_bind_descriptor_sets(
    cb: &mut CommandBuffer,
    bind_point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    sets: &[vk::DescriptorSet],
    dynamic_offsets: &[u32],
) {
    // SAFETY: valid usage.
    unsafe { cb.bind_sets(stages_of(bind_point), first, sets, dynamic_offsets) }
}

pub(crate) unsafe fn vk_cmd_bind_descriptor_sets2(cb: &mut CommandBuffer, info: &vk::BindDescriptorSetsInfoKHR) {
    // SAFETY: valid usage.
    unsafe {
        let sets = slice(info.p_descriptor_sets, info.descriptor_set_count);
        cb.bind_sets(info.stage_flags, info.first_set, sets, slice(info.p_dynamic_offsets, info.dynamic_offset_count));
    }
}

pub(crate) fn vk_cmd_push_constants(
    cb: &mut CommandBuffer,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    values: &[u8],
) {
    for bindings in cb.recording.bindings(stages) {
        let constants = &mut bindings.current.push_constants[offset as usize..][..values.len()];
        // There are whole words, and too few to be worth calls that compare and copy them.
        let mut changed = false;
        for (constant, value) in constants.as_chunks_mut::<4>().0.iter_mut().zip(values.as_chunks().0) {
            changed |= std::mem::replace(constant, *value) != *value;
        }
        if changed {
            bindings.recorded = None;
        }
    }
}

pub(crate) unsafe fn vk_cmd_push_constants2(cb: &mut CommandBuffer, info: &vk::PushConstantsInfoKHR) {
    // SAFETY: valid usage.
    let values = unsafe { slice(info.p_values.cast(), info.size) };
    vk_cmd_push_constants(cb, info.layout, info.stage_flags, info.offset, values);
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set(
    cb: &mut CommandBuffer,
    bind_point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    set: u32,
    writes: &[vk::WriteDescriptorSet],
) {
    // SAFETY: valid usage.
    cb.push_set(stages_of(bind_point), layout, set, &|set| writes.iter().for_each(|write| unsafe { set.write(write) }));
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set2(cb: &mut CommandBuffer, info: &vk::PushDescriptorSetInfoKHR) {
    // SAFETY: valid usage.
    unsafe {
        let (layout, writes) =
            (PipelineLayout::get(info.layout), slice(info.p_descriptor_writes, info.descriptor_write_count));
        cb.push_set(info.stage_flags, layout, info.set, &|set| writes.iter().for_each(|write| set.write(write)));
    }
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set_with_template(
    cb: &mut CommandBuffer,
    template: &DescriptorUpdateTemplate,
    layout: &PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    // SAFETY: valid usage.
    cb.push_set(stages_of(template.bind_point), layout, set, &|set| unsafe { template.apply(set, data) });
}

pub(crate) unsafe fn vk_cmd_push_descriptor_set_with_template2(
    cb: &mut CommandBuffer,
    info: &vk::PushDescriptorSetWithTemplateInfoKHR,
) {
    // SAFETY: valid usage.
    unsafe {
        let template = DescriptorUpdateTemplate::get(info.descriptor_update_template);
        vk_cmd_push_descriptor_set_with_template(cb, template, PipelineLayout::get(info.layout), info.set, info.p_data);
    }
}
