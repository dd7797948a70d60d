//! Ray-tracing pipelines and the handles of their shader groups.
//!
//! Each shader is a routine of its own, so linking libraries only joins lists.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use swrast_launch::{Group, Program, ShaderName};
use swrast_stages::rays::{self, RayInfo};
use swrast_state::ray_query::RayFlags;
use swrast_state::shader::{Shader, Stage};

use super::cache::PipelineCache;
use super::creation::{Compilation, Feedback, routine_key};
use super::stage::pipeline_shader;
use crate::abi::*;
use crate::device::DeviceState;
use crate::device::deferred::{Backlog, Deferred};

#[derive(Clone)]
pub(crate) struct RayShader {
    name: ShaderName,
    pub stage: Stage,
    pub routine: Arc<Deferred<RayInfo>>,
}

pub(crate) struct RayPipeline {
    /// Its own, and then those of its libraries.
    pub shaders: Vec<RayShader>,
    groups: Vec<Group>,
    flags: RayFlags,
    max_recursion: u32,
    program: OnceLock<Program>,
}

impl RayPipeline {
    /// # Safety
    /// `info` is valid.
    pub(super) unsafe fn new(
        device: &DeviceState,
        cache: Option<&PipelineCache>,
        info: &vk::RayTracingPipelineCreateInfoKHR,
        flags: vk::PipelineCreateFlags2KHR,
        libraries: &[&Self],
    ) -> Result<Self> {
        let start = Instant::now();
        // SAFETY: a valid info has as many stages and groups as it says.
        let (stages, groups) =
            unsafe { (slice(info.p_stages, info.stage_count), slice(info.p_groups, info.group_count)) };
        let translate = |index: usize| {
            let start = Instant::now();
            let compilation = Compilation::for_pipeline(device, cache, flags);
            // SAFETY: the stage is valid, and the layout is null or alive.
            let shader = unsafe { pipeline_shader(&stages[index], info.layout, &compilation) }?;
            if !shader.stage.is_of_ray_pipeline() {
                let cause = format!("a ray-tracing pipeline has a {} shader", shader.stage.name());
                return Err(Error::new(vk::Result::ERROR_UNKNOWN, cause));
            }
            let routine = compilation.routine(&shader, &(), || rays::build(&shader))?;
            Ok((RayShader { name: name_of(&shader)?, stage: shader.stage, routine }, compilation.feedback(start)))
        };
        let translated = swrast_pool::map(stages.len(), translate).into_iter().collect::<Result<Vec<_>>>()?;
        let (mut shaders, feedback): (Vec<_>, Vec<_>) = translated.into_iter().unzip();
        let (hits, misses) = (feedback.iter().map(|it| it.hits).sum(), feedback.iter().map(|it| it.misses).sum());
        // SAFETY: valid usage makes the feedback that the chain points to writable.
        unsafe { Feedback { duration: start.elapsed(), hits, misses }.write(info.p_next, feedback) };

        // A group may name a library's shaders, which follow the pipeline's own. `VK_SHADER_UNUSED_KHR` is beyond all.
        for library in libraries {
            shaders.extend_from_slice(&library.shaders);
        }
        let name = |index: u32| shaders.get(index as usize).map(|shader| shader.name).unwrap_or_default();
        let handle = |group: &vk::RayTracingShaderGroupCreateInfoKHR| match group.ty {
            vk::RayTracingShaderGroupTypeKHR::GENERAL => {
                Group { general: name(group.general_shader), ..Group::default() }
            }
            _ => Group {
                general: ShaderName::default(),
                closest_hit: name(group.closest_hit_shader),
                any_hit: name(group.any_hit_shader),
                intersection: name(group.intersection_shader),
            },
        };
        let mut groups: Vec<_> = groups.iter().map(handle).collect();
        for library in libraries {
            groups.extend_from_slice(&library.groups);
        }

        let mut skipped = RayFlags::empty();
        skipped.set(RayFlags::SKIP_TRIANGLES, flags.contains(vk::PipelineCreateFlags2KHR::RAY_TRACING_SKIP_TRIANGLES));
        skipped.set(RayFlags::SKIP_AABBS, flags.contains(vk::PipelineCreateFlags2KHR::RAY_TRACING_SKIP_AABBS));
        let max_recursion = info.max_pipeline_ray_recursion_depth;
        Ok(Self { shaders, groups, flags: skipped, max_recursion, program: OnceLock::new() })
    }

    /// Waits for all the routines.
    pub fn program(&self, backlog: &Backlog) -> Result<&Program> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        let mut program = Program::new(self.flags, self.max_recursion);
        for shader in &self.shaders {
            program.add(shader.name, shader.stage, shader.routine.share(backlog)?);
        }
        Ok(self.program.get_or_init(|| program))
    }

    /// A handle depends on its shaders alone, so it is the same when it is replayed, and in whatever links its library.
    pub(super) fn write_handles(&self, first: u32, count: u32, out: &mut [u8]) -> Result<()> {
        let groups = self.groups.get(first as usize..).and_then(|groups| groups.get(..count as usize));
        let size = out.len();
        let handles =
            groups.map(bytemuck::cast_slice).filter(|handles: &&[u8]| handles.len() <= size).ok_or_else(|| {
                let cause =
                    format!("{count} handles from group {first} of {} do not fit in {size} bytes", self.groups.len());
                Error::new(vk::Result::ERROR_UNKNOWN, cause)
            })?;
        out[..handles.len()].copy_from_slice(handles);
        Ok(())
    }
}

/// No setting has a part in it, so a capture can be replayed with the checks on.
fn name_of(shader: &Shader) -> Result<ShaderName> {
    let plain =
        Shader { checks: Default::default(), reproducible: false, subgroup_size: Default::default(), ..shader.clone() };
    let key: [u64; 4] = bytemuck::cast(routine_key(&plain, &())?);
    Ok(ShaderName(key[0].max(1)))
}
