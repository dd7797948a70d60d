//! Pipelines, shader objects, and the graphics state that they share with command buffers.
//!
//! A graphics pipeline is some shaders and a partly filled [`state::GraphicsState`]. Linking a library and binding a
//! pipeline are the same operation: the filled fields overwrite those of the destination.

pub(crate) mod blender;
pub(crate) mod cache;
pub(crate) mod compute;
pub(crate) mod convert;
pub(crate) mod creation;
pub(crate) mod deferred;
pub(crate) mod graphics;
pub(crate) mod layout;
pub(crate) mod module;
pub(crate) mod program;
pub(crate) mod shader_object;
pub(crate) mod state;
mod static_state;

use crate::abi::*;
use crate::device::Device;

pub(crate) enum Pipeline {
    Graphics(Box<graphics::GraphicsPipeline>),
    Compute(std::sync::Arc<program::ComputeRoutine>),
}

object!(Pipeline, vk::Pipeline);

pub(crate) fn vk_destroy_pipeline(_: &Device, _: Destroyed<Pipeline>) {}
