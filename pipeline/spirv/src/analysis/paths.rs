//! Lists the descriptors through which a shader reaches memory, so that their ranges can be compared when it runs.

use rspirv::spirv::StorageClass;
use swrast_state::layout::{BindingStorage, MemoryPath};
use swrast_state::shader::Shader;

use super::{Usage, innermost_element};
use crate::module::types::TypeKind;
use crate::module::{Meaning, Module};

/// The most descriptors that are worth looking at for each dispatch.
const MAX_PATHS: usize = 64;

pub struct MemoryPaths {
    pub known: Vec<MemoryPath>,
    /// Whether no descriptor is left out.
    pub is_complete: bool,
}

impl MemoryPaths {
    pub fn find(module: &Module, shader: &Shader, usage: &Usage) -> Self {
        let mut paths = Self { known: Vec::new(), is_complete: true };
        for &id in module.globals.iter().filter(|&&id| usage.is_used(id)) {
            let Meaning::Global(global) = module.meaning(id) else { continue };
            let is_view = match (global.class, &module.ty(innermost_element(module, global.pointee)).kind) {
                (StorageClass::StorageBuffer | StorageClass::Uniform, _) => false,
                (StorageClass::UniformConstant, TypeKind::Image(_) | TypeKind::SampledImage(_)) => true,
                _ => continue,
            };
            let decorations = module.decorations.of(id);
            let set = decorations.set.unwrap_or(0);
            let binding = shader.layout.binding(set, decorations.binding.unwrap_or(0));
            let Some(binding) = binding.filter(|it| it.storage != BindingStorage::InlineUniformBlock) else { continue };
            // A buffer's range is in its descriptor, which can be read even if it is stale. A view's is in the view.
            let is_readable = if is_view { binding.is_always_valid() } else { !binding.variable_count };
            if !is_readable || paths.known.len() + binding.count as usize > MAX_PATHS {
                paths.is_complete = false;
                continue;
            }
            let path = if is_view { MemoryPath::View } else { MemoryPath::Buffer };
            paths.known.extend((0..binding.count).map(|element| path(binding.descriptor(set, element))));
        }
        paths
    }
}
