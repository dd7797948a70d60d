//! The conversion of a pipeline's stage create infos to [`Shader`]s.

use swrast_state::shader::Shader;

use super::creation::Compilation;
use super::layout::PipelineLayout;
use super::mapping::heap_layout;
use super::module::{ShaderModule, module_code, specialization, stage, subgroup_size};
use crate::abi::*;

/// The shader of one stage of a pipeline.
///
/// # Safety
/// `info` is valid, and `layout` is null or alive.
pub(crate) unsafe fn pipeline_shader(
    info: &vk::PipelineShaderStageCreateInfo,
    layout: vk::PipelineLayout,
    compilation: &Compilation,
) -> Result<Shader> {
    let (device, flags) = (compilation.device, compilation.flags);
    // SAFETY: a valid stage has a live module, or a create info or an identifier in its chain, a C string for a name,
    // and a null or valid specialisation. The layout is null or alive.
    unsafe {
        let identifier = find::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT>(info.p_next)
            .map_or(&[][..], |info| slice(info.p_identifier, info.identifier_size));
        let code = match (ShaderModule::optional(info.module), find(info.p_next)) {
            (Some(module), _) => module.0.clone(),
            (None, Some(inline)) => module_code(inline)?,
            (None, None) if !identifier.is_empty() => compilation.identified(identifier)?,
            (None, None) => return Err(Error::new(vk::Result::ERROR_UNKNOWN, "a pipeline stage has no shader module")),
        };
        let layout = match flags.contains(vk::PipelineCreateFlags2KHR::DESCRIPTOR_HEAP_EXT) {
            true => heap_layout(device, info.p_next)?,
            false => PipelineLayout::optional(layout).map(PipelineLayout::places).unwrap_or_default(),
        };
        Ok(Shader {
            code,
            stage: stage(info.stage)?,
            entry_point: string(info.p_name).into_owned(),
            specialization: specialization(info.p_specialization_info)?,
            layout,
            subgroup_size: subgroup_size(info.p_next)?,
            checks: swrast_checks::enabled(),
            reproducible: swrast_settings::get().reproducible,
            sparse_buffers: device.sparse_buffers,
            view_index_from_device_index: flags.contains(vk::PipelineCreateFlags2KHR::VIEW_INDEX_FROM_DEVICE_INDEX),
        })
    }
}
