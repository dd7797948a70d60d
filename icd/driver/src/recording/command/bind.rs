//! Binds pipelines, shader objects, and vertex and index buffers.

use swrast_state::shader::Stage;
use swrast_state::vertex::{IndexBuffer, IndexType, MAX_VERTEX_INPUTS};

use crate::abi::*;
use crate::device::timeout;
use crate::object::buffer::Buffer;
use crate::object::pipeline::shader_object::ShaderObject;
use crate::object::pipeline::state::{Field, Fields, GraphicsState, put};
use crate::object::pipeline::{Pipeline, module};
use crate::recording::recorder::Recorder;

fn names_are_reported() -> bool {
    swrast_checks::enabled().any() || timeout::enabled() || crate::diagnostics::trace::enabled()
}

impl Recorder<'_> {
    /// `stages` are any of those of its bind point.
    ///
    /// # Safety
    /// The pipeline stays alive for as long as the commands are.
    #[inline]
    pub(super) unsafe fn bind_pipeline(&mut self, stages: vk::ShaderStageFlags, handle: vk::Pipeline) {
        if names_are_reported() {
            // SAFETY: the pipeline is alive.
            self.name_pipeline(stages, unsafe { Pipeline::share(handle) }.debug_name());
        }
        // SAFETY: the pipeline outlives the commands.
        let pipeline = unsafe { Pipeline::get(handle) };
        match pipeline {
            Pipeline::Compute(routine) => self.recording.compute = Some(routine),
            Pipeline::Rays(pipeline) => self.recording.rays = Some(pipeline),
            Pipeline::Graphics(pipeline) => self.recording.graphics.bind_pipeline(pipeline),
        }
    }

    #[inline]
    pub(super) fn bind_index_buffer(&mut self, (address, size): (usize, u64), index_type: vk::IndexType) {
        let index_type = match index_type {
            vk::IndexType::UINT8_KHR => IndexType::U8,
            vk::IndexType::UINT16 => IndexType::U16,
            _ => IndexType::U32,
        };
        self.recording.index_buffer = IndexBuffer::new(address, size, index_type);
    }
}

pub(crate) unsafe fn vk_cmd_bind_pipeline(cb: &mut Recorder, point: vk::PipelineBindPoint, handle: vk::Pipeline) {
    // SAFETY: valid usage keeps the pipeline alive for as long as the commands are.
    unsafe { cb.bind_pipeline(super::descriptors::stages_of(point), handle) }
}

pub(crate) unsafe fn vk_cmd_bind_shaders_ext(
    cb: &mut Recorder,
    stages: &[vk::ShaderStageFlags],
    shaders: &[vk::ShaderEXT],
) {
    for (index, &stage) in stages.iter().enumerate() {
        if names_are_reported() {
            cb.name_pipeline(stage, None);
        }
        // Stages that the device lacks may be unbound.
        let Ok(stage) = module::stage(stage) else { continue };
        // SAFETY: valid usage makes the shader null or alive now. Destroying it makes the command buffer invalid, so
        // the reference is not used after that.
        let shader = shaders.get(index).and_then(|&shader| unsafe { ShaderObject::optional(shader) });
        let graphics = &mut cb.recording.graphics;
        match (shader, stage) {
            (Some(ShaderObject::Compute(_, routine)), _) => cb.recording.compute = Some(routine),
            (None, Stage::Compute) => cb.recording.compute = None,
            (Some(ShaderObject::Fragment(program)), _) => graphics.bind_fragment(Some(program)),
            (None, Stage::Fragment) => graphics.bind_fragment(None),
            (Some(ShaderObject::PreRaster(program)), _) => graphics.bind_pre_raster(stage as usize, Some(program)),
            (None, _) if stage.precedes_rasterization() => graphics.bind_pre_raster(stage as usize, None),
            (None, _) => {}
        }
    }
    if stages.iter().any(|&stage| stage != vk::ShaderStageFlags::COMPUTE) {
        // No command sets these, so what an earlier pipeline left in them has to go.
        let pipeline_only = Fields::ATTACHMENTS | (Fields::FRAGMENT & !Field::blend_constants.bit());
        let graphics = &mut cb.recording.graphics;
        let changed = graphics.state.overwrite(&GraphicsState::default(), pipeline_only);
        graphics.mark(changed);
    }
}

pub(crate) unsafe fn vk_cmd_bind_vertex_buffers(
    cb: &mut Recorder,
    first: u32,
    buffers: &[vk::Buffer],
    offsets: &[vk::DeviceSize],
) {
    // SAFETY: this command's valid usage includes the other's, whose sizes and strides are optional.
    unsafe { vk_cmd_bind_vertex_buffers2(cb, first, buffers, offsets, &[], &[]) }
}

pub(crate) unsafe fn vk_cmd_bind_vertex_buffers2(
    cb: &mut Recorder,
    first: u32,
    buffers: &[vk::Buffer],
    offsets: &[vk::DeviceSize],
    sizes: &[vk::DeviceSize],
    strides: &[vk::DeviceSize],
) {
    for (index, &buffer) in buffers.iter().enumerate() {
        // SAFETY: valid usage makes the buffer null or alive. Only its address is kept.
        let buffer = unsafe { Buffer::optional(buffer) };
        let range = bound_range(buffer, offsets[index], sizes.get(index).copied().unwrap_or(vk::WHOLE_SIZE));
        cb.bind_vertex_range(first as usize + index, range, strides.get(index).copied());
    }
}

impl Recorder<'_> {
    /// `range` is an address and a size.
    #[inline]
    pub(super) fn bind_vertex_range(&mut self, binding: usize, range: (usize, u64), stride: Option<u64>) {
        if binding < MAX_VERTEX_INPUTS {
            let graphics = &mut self.recording.graphics;
            let new_stride = stride.is_some_and(|stride| put(&mut graphics.state.strides, binding, stride as u32));
            if put(&mut graphics.vertex_buffers, binding, range) || new_stride {
                graphics.mark(Fields::VERTEX_BINDINGS);
            }
        }
    }
}

/// The address and size of a range of a buffer that may be null.
pub(super) fn bound_range(buffer: Option<&Buffer>, offset: vk::DeviceSize, size: vk::DeviceSize) -> (usize, u64) {
    buffer.map_or((0, 0), |buffer| (buffer.address(offset) as usize, buffer.range(offset, size)))
}

pub(crate) fn vk_cmd_bind_index_buffer(
    cb: &mut Recorder,
    buffer: Option<&Buffer>,
    offset: vk::DeviceSize,
    index_type: vk::IndexType,
) {
    vk_cmd_bind_index_buffer2(cb, buffer, offset, vk::WHOLE_SIZE, index_type);
}

pub(crate) fn vk_cmd_bind_index_buffer2(
    cb: &mut Recorder,
    buffer: Option<&Buffer>,
    offset: vk::DeviceSize,
    size: vk::DeviceSize,
    index_type: vk::IndexType,
) {
    cb.bind_index_buffer(bound_range(buffer, offset, size), index_type);
}

pub(crate) fn vk_cmd_set_primitive_restart_index_ext(cb: &mut Recorder, index: u32) {
    cb.recording.index_buffer.restart_index = index;
}
