//! `VkPipelineCache`: Vulkan's header, followed by machine code, and by the modules that identifiers need.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use swrast_jit::{CodeSet, Key};
use swrast_platform::Mutex;
use swrast_state::shader::Code;

use super::module;
use crate::abi::*;
use crate::device::Device;
use crate::device::deferred::{Backlog, Job};
use crate::host::ensure_room;
use crate::physical_device::properties::{DEVICE_ID, VENDOR_ID};

/// What ends the data of a cache that has modules. Before it is the length of those, as a `u64`.
const MODULES_MARK: &[u8] = b"SPIR-V modules";

type Modules = BTreeMap<[u8; 32], Arc<[u32]>>;

pub(crate) struct PipelineCache {
    /// The compiler finds this code for as long as the cache holds it.
    pub(super) code: CodeSet,
    /// The routines that belong in `code` once they are compiled.
    unfinished: Mutex<FxHashMap<Key, Arc<dyn Job>>>,
    /// If the device has module identifiers, the words of the shaders that may be compiled after their pipelines are
    /// made, by their digests.
    modules: Option<Mutex<Modules>>,
}

object!(PipelineCache, vk::PipelineCache);

impl PipelineCache {
    /// Returns whether the routine is new to the cache.
    pub(super) fn insert(&self, key: Key, routine: Arc<dyn Job>, backlog: &Backlog) -> bool {
        let mut unfinished = self.unfinished.lock();
        if !routine.is_done() {
            return unfinished.insert(key, routine).is_none();
        }
        let is_new = routine.code(backlog).is_some_and(|code| self.code.insert(code));
        unfinished.remove(&key).is_none() && is_new
    }

    pub(super) fn keep_module(&self, code: &Code) {
        self.modules.as_ref().inspect(|modules| _ = modules.lock().insert(code.digest, Arc::clone(&code.words)));
    }

    pub(super) fn module(&self, digest: &[u8; 32]) -> Option<Arc<[u32]>> {
        self.modules.as_ref()?.lock().get(digest).cloned()
    }

    fn modules(&self) -> Modules {
        self.modules.as_ref().map(|modules| modules.lock().clone()).unwrap_or_default()
    }

    /// All the code, once it is compiled.
    fn finished(&self, device: &Device) -> &CodeSet {
        for (_, routine) in self.unfinished.lock().drain() {
            if let Some(code) = routine.code(&device.state.backlog) {
                self.code.insert(code);
            }
        }
        &self.code
    }
}

/// `VkPipelineCacheHeaderVersionOne`.
fn header() -> Vec<u8> {
    let size = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let words = [size, vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32, VENDOR_ID, DEVICE_ID];
    words.into_iter().flat_map(u32::to_le_bytes).chain(swrast_jit::build_id()).collect()
}

fn write_modules(modules: &Modules) -> Result<Vec<u8>> {
    if modules.is_empty() {
        return Ok(Vec::new());
    }
    let modules: Vec<&[u8]> = modules.values().map(|words| bytemuck::cast_slice(words)).collect();
    ensure_room(4 * modules.iter().map(|bytes| bytes.len()).sum::<usize>())?;
    let bytes = postcard::to_stdvec(&modules).map_err(|error| Error::new(vk::Result::ERROR_UNKNOWN, error))?;
    Ok([&*bytes, &(bytes.len() as u64).to_le_bytes(), MODULES_MARK].concat())
}

/// Each digest is worked out anew, so a damaged module is only one that no identifier names.
fn read_modules(data: &[u8]) -> Option<Modules> {
    let (rest, length) = data.strip_suffix(MODULES_MARK)?.split_last_chunk()?;
    let bytes = &rest[rest.len().checked_sub(u64::from_le_bytes(*length).try_into().ok()?)?..];
    let modules = postcard::from_bytes::<Vec<&[u8]>>(bytes).ok()?;
    Some(modules.into_iter().filter_map(|bytes| module::code(bytes).ok()).map(|it| (it.digest, it.words)).collect())
}

pub(crate) unsafe fn vk_create_pipeline_cache(
    device: &Device,
    info: &vk::PipelineCacheCreateInfo,
    out: &mut vk::PipelineCache,
) -> Result<()> {
    // SAFETY: valid usage makes that many bytes readable. What they hold is checked before it is used.
    let data = unsafe { slice(info.p_initial_data.cast::<u8>(), info.initial_data_size) };
    let entries = data.strip_prefix(&*header()).unwrap_or_default();
    ensure_room(entries.len())?;
    let has_identifiers = device.extensions.ext_shader_module_identifier;
    let modules = has_identifiers.then(|| Mutex::new(read_modules(entries).unwrap_or_default()));
    let code = device.state.compiler.import(entries);
    *out = PipelineCache { code, unfinished: Mutex::default(), modules }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_pipeline_cache(_: &Device, _: Destroyed<PipelineCache>) {}

pub(crate) unsafe fn vk_get_pipeline_cache_data(
    device: &Device,
    cache: &PipelineCache,
    size: &mut usize,
    data: *mut c_void,
) -> Result<vk::Result> {
    let (header, code) = (header(), cache.finished(device));
    // The entries are gathered in a vector that grows by doubling, and then copied.
    ensure_room(3 * code.machine_code_bytes())?;
    let whole = [&*header, &code.to_bytes(), &write_modules(&cache.modules())?].concat();
    if data.is_null() {
        *size = whole.len();
        return Ok(vk::Result::SUCCESS);
    }
    // What is written has to be valid by itself.
    let written = [&whole, &header].into_iter().find(|bytes| bytes.len() <= *size).map_or(&[][..], |bytes| bytes);
    *size = written.len();
    // SAFETY: the application gave at least this many bytes.
    unsafe { slice_mut(data.cast(), written.len()) }.copy_from_slice(written);
    Ok(if written.len() == whole.len() { vk::Result::SUCCESS } else { vk::Result::INCOMPLETE })
}

pub(crate) unsafe fn vk_merge_pipeline_caches(
    device: &Device,
    target: &PipelineCache,
    sources: &[vk::PipelineCache],
) -> Result<()> {
    for &source in sources {
        // SAFETY: valid usage makes each source a live handle, and forbids destroying it during the command.
        let source = unsafe { PipelineCache::get(source) };
        target.code.merge(source.finished(device));
        let modules = source.modules();
        target.modules.as_ref().inspect(|own| own.lock().extend(modules));
    }
    Ok(())
}
