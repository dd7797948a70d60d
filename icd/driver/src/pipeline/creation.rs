//! What creating any kind of pipeline involves: caches, cache control, feedback and batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use swrast_ir::Function;
use swrast_jit::{Code, Compiler, Routine};
use swrast_state::shader::Shader;

use super::Pipeline;
use super::cache::PipelineCache;
use crate::abi::*;
use crate::trace::{self, Span, Text};

impl From<swrast_jit::Error> for Error {
    fn from(error: swrast_jit::Error) -> Self {
        Self::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, error)
    }
}

/// The circumstances in which routines are compiled.
pub(crate) struct Compilation<'a> {
    pub compiler: &'a Compiler,
    cache: Option<&'a PipelineCache>,
    /// Whether a routine that no cache has is an error.
    cached_only: bool,
    /// The routines that were found in `cache`, and those that were not.
    hits: AtomicU32,
    misses: AtomicU32,
}

impl<'a> Compilation<'a> {
    pub fn new(compiler: &'a Compiler) -> Self {
        Self { compiler, cache: None, cached_only: false, hits: AtomicU32::new(0), misses: AtomicU32::new(0) }
    }

    pub fn for_pipeline(
        compiler: &'a Compiler,
        cache: Option<&'a PipelineCache>,
        flags: vk::PipelineCreateFlags2KHR,
    ) -> Self {
        let cached_only = flags.contains(vk::PipelineCreateFlags2KHR::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
        Self { cache, cached_only, ..Self::new(compiler) }
    }

    /// Finds or compiles the routine of a shader. `key` is all else that `build` depends on.
    pub(super) fn routine<I: Serialize + DeserializeOwned + Send + Sync + 'static>(
        &self,
        shader: &Shader,
        key: &impl Serialize,
        build: impl FnOnce() -> swrast_spirv::Result<(Function, I)>,
    ) -> Result<Arc<Routine<I>>> {
        let mut span = None;
        let routine = self.compiler.routine(shader.stage.name(), &(shader, key), || {
            if self.cached_only {
                return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
            }
            span = Span::new("compile", || {
                format!(r#""stage":"{}","entry point":{}"#, shader.stage.name(), Text(&shader.entry_point))
            });
            build().map_err(|error| refusal(shader, &error))
        });
        if span.take().is_some() {
            trace::flush();
        }
        let routine = routine?;
        self.keep(routine.code());
        Ok(routine)
    }

    /// Adds code to the application's cache, if there is one.
    pub(super) fn keep(&self, code: &Arc<Code>) {
        let hit = self.cache.is_some_and(|cache| !cache.insert(code));
        (if hit { &self.hits } else { &self.misses }).fetch_add(1, Relaxed);
    }

    /// Reports the errors of a shader whose compilation has to wait.
    pub(super) fn check(&self, shader: &Shader, build: impl FnOnce() -> swrast_spirv::Result<()>) -> Result<()> {
        build().map_err(|error| refusal(shader, &error))
    }

    /// The feedback on the routines so far.
    pub(super) fn feedback(&self, start: Instant) -> Feedback {
        Feedback { duration: start.elapsed(), hits: self.hits.load(Relaxed), misses: self.misses.load(Relaxed) }
    }
}

fn refusal(shader: &Shader, error: &swrast_spirv::Error) -> Error {
    Error::new(vk::Result::ERROR_UNKNOWN, format!("{} shader: {error}", shader.stage.name()))
}

/// How a stage or a whole pipeline came to be.
#[derive(Clone, Copy, Default)]
pub(super) struct Feedback {
    pub duration: Duration,
    pub hits: u32,
    pub misses: u32,
}

impl Feedback {
    fn to_vk(self) -> vk::PipelineCreationFeedback {
        let mut flags = vk::PipelineCreationFeedbackFlags::VALID;
        if self.hits > 0 && self.misses == 0 {
            flags |= vk::PipelineCreationFeedbackFlags::APPLICATION_PIPELINE_CACHE_HIT;
        }
        vk::PipelineCreationFeedback { flags, duration: self.duration.as_nanos() as u64 }
    }

    /// Fills in the feedback that a create info asks for, if any. `stages` follows the order of its stages.
    ///
    /// # Safety
    /// `next` is the valid chain of a pipeline's create info.
    pub unsafe fn write(self, next: *const std::ffi::c_void, stages: impl IntoIterator<Item = Self>) {
        // SAFETY: the chain is valid, so the pointers in it are writable.
        unsafe {
            let Some(info) = find::<vk::PipelineCreationFeedbackCreateInfo>(next) else { return };
            slice_mut(info.p_pipeline_creation_feedback, 1).fill(self.to_vk());
            let out = slice_mut(info.p_pipeline_stage_creation_feedbacks, info.pipeline_stage_creation_feedback_count);
            out.fill(vk::PipelineCreationFeedback::default());
            out.iter_mut().zip(stages).for_each(|(out, stage)| *out = stage.to_vk());
        }
    }
}

/// The flags of a create info, which its chain may override.
///
/// # Safety
/// `next` is a valid chain.
pub(super) unsafe fn flags(
    flags: vk::PipelineCreateFlags,
    next: *const std::ffi::c_void,
) -> vk::PipelineCreateFlags2KHR {
    // SAFETY: the chain is valid.
    let wide = unsafe { find::<vk::PipelineCreateFlags2CreateInfoKHR>(next) };
    wide.map_or(vk::PipelineCreateFlags2KHR::from_raw(flags.as_raw().into()), |wide| wide.flags)
}

/// Creates a batch of pipelines in parallel. Those that fail are null, and an error outranks a refusal to compile.
pub(super) fn create_all(
    out: &mut [vk::Pipeline],
    flags: &(dyn Fn(usize) -> vk::PipelineCreateFlags2KHR + Sync),
    create: &(dyn Fn(usize) -> Result<Pipeline> + Sync),
) -> Result<vk::Result> {
    out.fill(vk::Pipeline::null());
    let mut outcome = Ok(vk::Result::SUCCESS);
    for (index, pipeline) in swrast_pool::map(out.len(), create).into_iter().enumerate() {
        match pipeline {
            Ok(pipeline) => out[index] = pipeline.into_handle(),
            Err(error) => {
                let refused = error.code == vk::Result::PIPELINE_COMPILE_REQUIRED;
                outcome = outcome.and(if refused { Ok(error.code) } else { Err(error) });
                if flags(index).contains(vk::PipelineCreateFlags2KHR::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    outcome
}
