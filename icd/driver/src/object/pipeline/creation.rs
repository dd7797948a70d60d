//! What creating any kind of pipeline involves: caches, cache control, feedback and batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use swrast_ir::{Function, room};
use swrast_jit::{Code, Key, Routine};
use swrast_state::shader::{self, Shader};

use super::cache::PipelineCache;
use crate::abi::*;
use crate::device::DeviceState;
use crate::device::deferred::{Deferred, Summary};
use crate::diagnostics::trace::{self, Span, Text};

/// The bytes of variables in one invocation up to which no workgroup size makes code generation refuse a shader.
const SAFE_VARIABLE_BYTES: u64 = 256 << 10;
/// The values in a routine up to which compiling it takes little memory. A larger one is compiled at once, so that the
/// command that creates it can report a lack.
const SAFE_VALUES: usize = 10_000;

static HAS_ROOM: room::Check = |bytes| crate::host::ensure_room(bytes).is_ok();

/// The circumstances in which routines are compiled.
pub(crate) struct Compilation<'a> {
    pub device: &'a DeviceState,
    cache: Option<&'a PipelineCache>,
    /// Those of the pipeline that is being created.
    pub(super) flags: vk::PipelineCreateFlags2KHR,
    /// The routines that were found in `cache`, and those that were not. Relaxed: one thread counts and reads them.
    hits: AtomicU32,
    misses: AtomicU32,
}

impl<'a> Compilation<'a> {
    pub fn new(device: &'a DeviceState) -> Self {
        room::set_check(&HAS_ROOM);
        Self { device, cache: None, flags: Default::default(), hits: AtomicU32::new(0), misses: AtomicU32::new(0) }
    }

    pub fn for_pipeline(
        device: &'a DeviceState,
        cache: Option<&'a PipelineCache>,
        flags: vk::PipelineCreateFlags2KHR,
    ) -> Self {
        Self { cache, flags, ..Self::new(device) }
    }

    /// The module that an identifier stands for. Unless the application's cache has its words, it has none, and only
    /// routines that some cache has can be had of it.
    pub(super) fn identified(&self, identifier: &[u8]) -> Result<shader::Code> {
        let digest = identifier.try_into().map_err(|_| vk::Result::PIPELINE_COMPILE_REQUIRED)?;
        Ok(shader::Code { digest, words: self.cache.and_then(|cache| cache.module(&digest)).unwrap_or_default() })
    }

    /// Notes that a shader may have to be compiled after its pipeline is made, which its identifier is not enough for.
    pub(super) fn keep_source(&self, shader: &Shader) -> Result<()> {
        if shader.code.words.is_empty() && self.is_cached_only() {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
        }
        self.cache.inspect(|cache| cache.keep_module(&shader.code));
        Ok(())
    }

    /// Whether a routine that no cache has is an error.
    fn is_cached_only(&self) -> bool {
        self.flags.contains(vk::PipelineCreateFlags2KHR::FAIL_ON_PIPELINE_COMPILE_REQUIRED)
    }

    /// Whether the application is going to ask about the routines.
    pub(super) fn is_inspected(&self) -> bool {
        self.wants_listings() || self.flags.contains(vk::PipelineCreateFlags2KHR::CAPTURE_STATISTICS)
    }

    fn wants_listings(&self) -> bool {
        self.flags.contains(vk::PipelineCreateFlags2KHR::CAPTURE_INTERNAL_REPRESENTATIONS)
    }

    /// Finds the routine of a shader, or starts compiling it. `state` is all else that `build` depends on.
    pub(super) fn routine<I: Clone + Serialize + DeserializeOwned + Send + Sync + 'static>(
        &self,
        shader: &Shader,
        state: &impl Serialize,
        build: impl Fn() -> swrast_spirv::Result<(Function, I)>,
    ) -> Result<Arc<Deferred<I>>> {
        let DeviceState { compiler, backlog, .. } = self.device;
        let (key, name) = (routine_key(shader, state)?, shader.stage.name());
        // What the caches hold depends on earlier runs and on other threads.
        if self.is_cached_only() && shader.reproducible {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
        }

        // Share a routine that is being compiled, or take one from a cache, or else translate the shader now and leave
        // the rest to the backlog.
        let routine = if let Some(routine) = backlog.find(&key) {
            routine
        } else if let Some(routine) = compiler.find(name, &key) {
            Deferred::ready(with_room_to_run(routine)?)
        } else if self.is_cached_only() {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
        } else {
            let arguments = || format!(r#""stage":"{name}","entry point":{}"#, Text(&shader.entry_point));
            let span = Span::new("translate", arguments);
            let (function, info) = build().map_err(|error| refusal(shader, &error))?;
            let (arguments, compiler) = (span.map(|_| arguments()), compiler.clone());
            let may_be_refused =
                variable_bytes(&function) > SAFE_VARIABLE_BYTES || function.value_count() > SAFE_VALUES;
            let early_info = info.clone();
            let compile = move || {
                let span = Span::new("compile", || arguments.unwrap_or_default());
                let routine = compiler.routine(name, &key, || Ok::<_, Error>((function, info)));
                drop(span);
                trace::flush();
                with_room_to_run(routine?)
            };
            if may_be_refused { Deferred::ready(compile()?) } else { backlog.defer(key, early_info, Box::new(compile)) }
        };

        // No cache keeps listings, so the shader goes through the compiler once more.
        let summary = routine.summary.get_or_init(|| Summary::new(shader.subgroup_size.get()));
        if self.wants_listings() && summary.listing.get().is_none() {
            if shader.code.words.is_empty() && self.is_cached_only() {
                return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
            }
            let listing = compiler.listing(name, build().map_err(|error| refusal(shader, &error))?.0)?;
            summary.listing.get_or_init(|| Box::new(listing));
        }

        // For creation feedback, only the application's own cache makes a hit.
        self.count(self.cache.is_some_and(|cache| !cache.insert(key, routine.clone(), backlog)));
        Ok(routine)
    }

    /// Adds code to the application's cache, if there is one.
    pub(super) fn keep(&self, code: &Arc<Code>) {
        self.count(self.cache.is_some_and(|cache| !cache.code.insert(code)));
    }

    fn count(&self, hit: bool) {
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

/// What the caches know the routine of a shader by.
pub(super) fn routine_key(shader: &Shader, state: &impl Serialize) -> Result<Key> {
    let bytes = postcard::to_stdvec(&(shader, state)).map_err(|error| Error::new(vk::Result::ERROR_UNKNOWN, error))?;
    Ok(blake3::hash(&bytes).into())
}

/// While a routine runs, a lack of memory can only lose the device.
fn with_room_to_run<I>(routine: Arc<Routine<I>>) -> Result<Arc<Routine<I>>> {
    crate::host::ensure_room(routine.code().scratch_bytes()).map(|()| routine)
}

fn variable_bytes(function: &Function) -> u64 {
    function.local_words() * size_of::<u32>() as u64
}

fn refusal(shader: &Shader, error: &swrast_spirv::Error) -> Error {
    let lacks_memory = matches!(error.kind(), swrast_spirv::ErrorKind::NoRoom(_));
    let code = if lacks_memory { vk::Result::ERROR_OUT_OF_HOST_MEMORY } else { vk::Result::ERROR_UNKNOWN };
    Error::new(code, format!("{} shader: {error}", shader.stage.name()))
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
        // Which pipeline of a batch gets to a cache first is as much a matter of chance as the time.
        if swrast_settings::get().reproducible {
            return vk::PipelineCreationFeedback { flags, duration: 1 };
        }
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
    // SAFETY: the chain is valid, and only a value is taken from it.
    let wide = unsafe { find::<vk::PipelineCreateFlags2CreateInfoKHR>(next) };
    wide.map_or(vk::PipelineCreateFlags2KHR::from_raw(flags.as_raw().into()), |wide| wide.flags)
}

/// Creates a batch of pipelines in parallel. Those that fail are null, and an error outranks a refusal to compile.
pub(super) fn create_all<P: Object<Handle = vk::Pipeline> + Send>(
    out: &mut [vk::Pipeline],
    flags: &(dyn Fn(usize) -> vk::PipelineCreateFlags2KHR + Sync),
    create: &(dyn Fn(usize) -> Result<P> + Sync),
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
