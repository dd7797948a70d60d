//! Pipelines, shader objects, and the graphics state that they share with command buffers.
//!
//! A graphics pipeline is some shaders and a partly filled [`state::GraphicsState`]. Linking a library and binding a
//! pipeline are the same operation: the filled fields overwrite those of the destination.

pub(crate) mod cache;
pub(crate) mod compute;
pub(crate) mod convert;
pub(crate) mod creation;
pub(crate) mod executable;
pub(crate) mod graphics;
pub(crate) mod identifier;
pub(crate) mod layout;
mod mapping;
pub(crate) mod module;
pub(crate) mod program;
pub(crate) mod ray_tracing;
pub(crate) mod shader_object;
mod stage;
pub(crate) mod state;
mod static_state;

use cache::PipelineCache;
use graphics::GraphicsPipeline;
use ray_tracing::RayPipeline;

use crate::abi::*;
use crate::device::Device;
use crate::object::deferred_operation::{DeferredOperation, not_deferred};

pub(crate) enum Pipeline {
    Graphics(Box<GraphicsPipeline>),
    Compute(std::sync::Arc<program::ComputeRoutine>),
    Rays(Box<RayPipeline>),
}

object!(Pipeline, vk::Pipeline);

impl Pipeline {
    fn as_graphics(&self) -> Option<&GraphicsPipeline> {
        match self {
            Self::Graphics(pipeline) => Some(pipeline),
            _ => None,
        }
    }

    fn as_rays(&self) -> Result<&RayPipeline> {
        match self {
            Self::Rays(pipeline) => Ok(pipeline),
            _ => Err(Error::new(vk::Result::ERROR_UNKNOWN, "the pipeline is not for ray tracing")),
        }
    }
}

pub(crate) unsafe fn vk_create_graphics_pipelines(
    device: &Device,
    cache: Option<&PipelineCache>,
    infos: &[vk::GraphicsPipelineCreateInfo],
    out: &mut [vk::Pipeline],
) -> Result<vk::Result> {
    // SAFETY: valid usage makes each info's chain valid.
    let flags = |index: usize| unsafe { creation::flags(infos[index].flags, infos[index].p_next) };
    creation::create_all(out, &flags, &|index| {
        let info = &infos[index];
        // SAFETY: valid usage makes the info valid, and keeps the libraries in its chain alive during the command.
        unsafe {
            let handles = find::<vk::PipelineLibraryCreateInfoKHR>(info.p_next)
                .map_or(&[][..], |info| slice(info.p_libraries, info.library_count));
            let libraries: Vec<_> = handles.iter().filter_map(|&handle| Pipeline::get(handle).as_graphics()).collect();
            GraphicsPipeline::new(&device.state, cache, info, flags(index), &libraries).map(Pipeline::Graphics)
        }
    })
}

pub(crate) unsafe fn vk_create_ray_tracing_pipelines_khr(
    device: &Device,
    operation: Option<&DeferredOperation>,
    cache: Option<&PipelineCache>,
    infos: &[vk::RayTracingPipelineCreateInfoKHR],
    out: &mut [vk::Pipeline],
) -> Result<vk::Result> {
    // SAFETY: valid usage makes each info's chain valid.
    let flags = |index: usize| unsafe { creation::flags(infos[index].flags, infos[index].p_next) };
    let outcome = creation::create_all(out, &flags, &|index| {
        let info = &infos[index];
        // SAFETY: valid usage makes the info valid, and keeps its libraries alive during the command.
        unsafe {
            let handles =
                info.p_library_info.as_ref().map_or(&[][..], |info| slice(info.p_libraries, info.library_count));
            let libraries =
                handles.iter().map(|&handle| Pipeline::get(handle).as_rays()).collect::<Result<Vec<_>>>()?;
            Ok(Pipeline::Rays(Box::new(RayPipeline::new(&device.state, cache, info, flags(index), &libraries)?)))
        }
    })?;
    Ok(if outcome == vk::Result::SUCCESS { not_deferred(operation) } else { outcome })
}

pub(crate) fn vk_get_ray_tracing_shader_group_handles_khr(
    _: &Device,
    pipeline: &Pipeline,
    first: u32,
    count: u32,
    data: &mut [u8],
) -> Result<()> {
    pipeline.as_rays()?.write_handles(first, count, data)
}

pub(crate) fn vk_get_ray_tracing_capture_replay_shader_group_handles_khr(
    _: &Device,
    pipeline: &Pipeline,
    first: u32,
    count: u32,
    data: &mut [u8],
) -> Result<()> {
    pipeline.as_rays()?.write_handles(first, count, data)
}

/// Shaders take nothing from the stack whose size the application sets.
pub(crate) fn vk_get_ray_tracing_shader_group_stack_size_khr(
    _: &Device,
    _: &Pipeline,
    _group: u32,
    _: vk::ShaderGroupShaderKHR,
) -> vk::DeviceSize {
    0
}

pub(crate) fn vk_destroy_pipeline(_: &Device, _: Destroyed<Pipeline>) {}
