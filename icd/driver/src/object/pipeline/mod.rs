//! Pipelines, shader objects, and the graphics state that they share with command buffers.
//!
//! A graphics pipeline is some shaders and a partly filled [`state::GraphicsState`]. Linking a library and binding a
//! pipeline are the same operation: the filled fields overwrite those of the destination.

pub(crate) mod cache;
pub(crate) mod compute;
pub(crate) mod convert;
pub(crate) mod creation;
pub(crate) mod graphics;
pub(crate) mod layout;
pub(crate) mod module;
pub(crate) mod program;
pub(crate) mod shader_object;
pub(crate) mod state;
mod static_state;

use cache::PipelineCache;
use graphics::GraphicsPipeline;

use crate::abi::*;
use crate::device::Device;

pub(crate) enum Pipeline {
    Graphics(Box<GraphicsPipeline>),
    Compute(std::sync::Arc<program::ComputeRoutine>),
}

object!(Pipeline, vk::Pipeline);

impl Pipeline {
    fn as_graphics(&self) -> Option<&GraphicsPipeline> {
        match self {
            Self::Graphics(pipeline) => Some(pipeline),
            Self::Compute(_) => None,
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

pub(crate) fn vk_destroy_pipeline(_: &Device, _: Destroyed<Pipeline>) {}
