//! `VkIndirectExecutionSetEXT`: the pipelines or shader objects that generated commands choose from.

use swrast_platform::Mutex;

use crate::abi::*;
use crate::device::Device;
use crate::object::pipeline::Pipeline;
use crate::object::pipeline::shader_object::ShaderObject;
use crate::physical_device::properties::commands::MAX_EXECUTION_SET_SIZE;

/// Numbered places for objects. It keeps them alive, so any index that a buffer holds is harmless. The lock is for
/// updates of some places while commands use others.
pub(crate) struct Entries<T>(Mutex<Vec<Option<Shared<T>>>>);

impl<T: Object> Entries<T> {
    fn new(count: u32) -> Result<Self> {
        let count = count.min(MAX_EXECUTION_SET_SIZE) as usize;
        crate::host::ensure_room(count * size_of::<Option<Shared<T>>>())?;
        Ok(Self(Mutex::new(vec![None; count])))
    }

    /// # Safety
    /// The handle is alive.
    unsafe fn set(&self, index: u32, handle: T::Handle) {
        if let Some(entry) = self.0.lock().get_mut(index as usize) {
            // SAFETY: the handle is alive, and the set takes a reference of its own.
            *entry = Some(unsafe { T::share(handle) });
        }
    }

    /// The object at an index, if there is one. It stays alive until that place is updated or the set is destroyed.
    pub fn get(&self, index: u32) -> Option<T::Handle> {
        self.0.lock().get(index as usize)?.as_ref().map(Shared::handle)
    }
}

/// One of the two has no places.
pub(crate) struct IndirectExecutionSet {
    pub pipelines: Entries<Pipeline>,
    pub shaders: Entries<ShaderObject>,
}

object!(IndirectExecutionSet, vk::IndirectExecutionSetEXT);

pub(crate) unsafe fn vk_create_indirect_execution_set_ext(
    _: &Device,
    info: &vk::IndirectExecutionSetCreateInfoEXT,
    out: &mut vk::IndirectExecutionSetEXT,
) -> Result<()> {
    let mut set = IndirectExecutionSet { pipelines: Entries::new(0)?, shaders: Entries::new(0)? };
    // SAFETY: the type says which member of the union is set. Valid usage makes that valid, and its objects alive.
    unsafe {
        if info.ty == vk::IndirectExecutionSetInfoTypeEXT::PIPELINES {
            let info = &*info.info.p_pipeline_info;
            set.pipelines = Entries::new(info.max_pipeline_count)?;
            set.pipelines.set(0, info.initial_pipeline);
        } else {
            let info = &*info.info.p_shader_info;
            set.shaders = Entries::new(info.max_shader_count)?;
            for (index, &shader) in (0..).zip(slice(info.p_initial_shaders, info.shader_count)) {
                set.shaders.set(index, shader);
            }
        }
    }
    *out = set.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_indirect_execution_set_ext(_: &Device, _: Destroyed<IndirectExecutionSet>) {}

pub(crate) unsafe fn vk_update_indirect_execution_set_pipeline_ext(
    _: &Device,
    set: &IndirectExecutionSet,
    writes: &[vk::WriteIndirectExecutionSetPipelineEXT],
) {
    // SAFETY: valid usage makes each pipeline alive.
    writes.iter().for_each(|write| unsafe { set.pipelines.set(write.index, write.pipeline) });
}

pub(crate) unsafe fn vk_update_indirect_execution_set_shader_ext(
    _: &Device,
    set: &IndirectExecutionSet,
    writes: &[vk::WriteIndirectExecutionSetShaderEXT],
) {
    // SAFETY: valid usage makes each shader alive.
    writes.iter().for_each(|write| unsafe { set.shaders.set(write.index, write.shader) });
}
