//! `VkShaderModule`, and what the create infos of stages and of shader objects have in common.

use swrast_state::shader::{Code, Specialization, Stage, SubgroupSize};

use crate::abi::*;
use crate::device::Device;

/// A module is parsed only when a routine has to be compiled from it.
pub(crate) struct ShaderModule(pub(super) Code);

object!(ShaderModule, vk::ShaderModule);

/// Copies and hashes a module.
pub(crate) fn code(bytes: &[u8]) -> Result<Code> {
    let (words, rest) = bytes.as_chunks();
    if !rest.is_empty() {
        return Err(Error::new(vk::Result::ERROR_UNKNOWN, "SPIR-V module: its size is not a multiple of 4 bytes"));
    }
    crate::host::ensure_room(bytes.len())?;
    Ok(Code { words: words.iter().map(|&word| u32::from_ne_bytes(word)).collect(), digest: blake3::hash(bytes).into() })
}

const STAGES: [(vk::ShaderStageFlags, Stage); 14] = [
    (vk::ShaderStageFlags::VERTEX, Stage::Vertex),
    (vk::ShaderStageFlags::TESSELLATION_CONTROL, Stage::TessellationControl),
    (vk::ShaderStageFlags::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (vk::ShaderStageFlags::GEOMETRY, Stage::Geometry),
    (vk::ShaderStageFlags::TASK_EXT, Stage::Task),
    (vk::ShaderStageFlags::MESH_EXT, Stage::Mesh),
    (vk::ShaderStageFlags::FRAGMENT, Stage::Fragment),
    (vk::ShaderStageFlags::COMPUTE, Stage::Compute),
    (vk::ShaderStageFlags::RAYGEN_KHR, Stage::RayGeneration),
    (vk::ShaderStageFlags::INTERSECTION_KHR, Stage::Intersection),
    (vk::ShaderStageFlags::ANY_HIT_KHR, Stage::AnyHit),
    (vk::ShaderStageFlags::CLOSEST_HIT_KHR, Stage::ClosestHit),
    (vk::ShaderStageFlags::MISS_KHR, Stage::Miss),
    (vk::ShaderStageFlags::CALLABLE_KHR, Stage::Callable),
];

/// The stage of a single flag.
pub(crate) fn stage(flag: vk::ShaderStageFlags) -> Result<Stage> {
    let unsupported = || Error::new(vk::Result::ERROR_UNKNOWN, format!("the shader stage {flag:?} is not supported"));
    STAGES.iter().find(|&&(found, _)| found == flag).map(|&(_, stage)| stage).ok_or_else(unsupported)
}

pub(crate) fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    STAGES.iter().find(|&&(_, found)| found == stage).map(|&(flag, _)| flag).unwrap_or_default()
}

/// The size that the chain of a stage or of a shader object requires, or else the default.
///
/// # Safety
/// `next` is a valid chain.
pub(crate) unsafe fn subgroup_size(next: *const std::ffi::c_void) -> Result<SubgroupSize> {
    // SAFETY: the chain is valid, and only a value is taken from it.
    let Some(required) = (unsafe { find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(next) }) else {
        return Ok(swrast_settings::get().subgroup_size);
    };
    let size = required.required_subgroup_size;
    SubgroupSize::new(size).ok_or_else(|| {
        Error::new(vk::Result::ERROR_UNKNOWN, format!("a subgroup size of {size} is not 8, 16, 32 or 64"))
    })
}

/// # Safety
/// `info` is null or valid.
pub(crate) unsafe fn specialization(info: *const vk::SpecializationInfo) -> Result<Specialization> {
    // SAFETY: the pointer is null or to a valid info, whose entries and data are as long as it says.
    let (entries, data) = unsafe {
        let Some(info) = info.as_ref() else { return Ok(Specialization::default()) };
        (slice(info.p_map_entries, info.map_entry_count), slice(info.p_data.cast::<u8>(), info.data_size))
    };
    crate::host::ensure_room(size_of_val(entries))?;
    let constants = entries.iter().filter_map(|entry| {
        let bytes = data.get(entry.offset as usize..)?.get(..entry.size.min(size_of::<u64>()))?;
        Some((entry.constant_id, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    });
    Ok(Specialization { constants: constants.collect() })
}

/// # Safety
/// `info` is valid.
pub(super) unsafe fn module_code(info: &vk::ShaderModuleCreateInfo) -> Result<Code> {
    // SAFETY: in a valid info the code has `code_size` bytes.
    code(unsafe { slice(info.p_code.cast(), info.code_size) })
}

pub(crate) unsafe fn vk_create_shader_module(
    _: &Device,
    info: &vk::ShaderModuleCreateInfo,
    out: &mut vk::ShaderModule,
) -> Result<()> {
    // SAFETY: valid usage makes the code as long as the info says.
    *out = ShaderModule(unsafe { module_code(info) }?).into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_shader_module(_: &Device, _: Destroyed<ShaderModule>) {}
