//! Compute pipelines.

use std::time::Instant;

use super::Pipeline;
use super::cache::PipelineCache;
use super::creation::{self, Compilation};
use super::program::compute_routine;
use super::stage::pipeline_shader;
use crate::abi::*;
use crate::device::Device;

pub(crate) unsafe fn vk_create_compute_pipelines(
    device: &Device,
    cache: Option<&PipelineCache>,
    infos: &[vk::ComputePipelineCreateInfo],
    out: &mut [vk::Pipeline],
) -> Result<vk::Result> {
    let device = &device.state;
    // SAFETY: valid usage makes each link of the chain the structure that its tag names.
    let flags = |index: usize| unsafe { creation::flags(infos[index].flags, infos[index].p_next) };
    creation::create_all(out, &flags, &|index| {
        let (info, start) = (&infos[index], Instant::now());
        let compilation = Compilation::for_pipeline(device, cache, flags(index));
        // SAFETY: valid usage makes the stage's pointers readable, and its module and the layout alive.
        let shader = unsafe { pipeline_shader(&info.stage, info.layout, &compilation) }?;
        let routine = compute_routine(&shader, &compilation)?;
        let feedback = compilation.feedback(start);
        // SAFETY: valid usage makes the feedback that the chain points to writable.
        unsafe { feedback.write(info.p_next, [feedback]) };
        Ok(Pipeline::Compute(routine))
    })
}
