//! Shader module identifiers. One is the digest of the SPIR-V, which is all of it that the key of a routine has.

use swrast_state::shader::Code;

use super::module::{ShaderModule, module_code};
use crate::abi::*;
use crate::device::Device;

fn write(code: &Code, out: &mut vk::ShaderModuleIdentifierEXT) {
    (out.identifier, out.identifier_size) = (code.digest, code.digest.len() as u32);
}

pub(crate) fn vk_get_shader_module_identifier_ext(
    _: &Device,
    module: &ShaderModule,
    out: &mut vk::ShaderModuleIdentifierEXT,
) {
    write(&module.0, out);
}

pub(crate) unsafe fn vk_get_shader_module_create_info_identifier_ext(
    _: &Device,
    info: &vk::ShaderModuleCreateInfo,
    out: &mut vk::ShaderModuleIdentifierEXT,
) {
    out.identifier_size = 0;
    // SAFETY: valid usage makes the code as long as the info says.
    write(&unsafe { module_code(info) }.unwrap_or_else(|error| error.unwind()), out);
}
