//! Lists the descriptors through which a shader reaches memory, so that their ranges can be compared when it runs.

use rspirv::spirv::StorageClass;
use swrast_state::layout::{BindingStorage, MemoryPath};
use swrast_state::shader::Shader;

use super::{Usage, innermost_element};
use crate::module::types::TypeKind;
use crate::module::{Id, Meaning, Module};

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
        for &id in module.globals.iter().filter(|&&id| usage.is_used(id) && is_view(module, id).is_some()) {
            match of_variable(module, shader, id).filter(|new| paths.known.len() + new.len() <= MAX_PATHS) {
                Some(new) => paths.known.extend(new),
                None => paths.is_complete = false,
            }
        }
        paths
    }
}

/// Whether a variable's descriptors are those of views or of buffers, if it has any that lead to memory.
fn is_view(module: &Module, id: Id) -> Option<bool> {
    let Meaning::Global(global) = module.meaning(id) else { return None };
    match (global.class, &module.ty(innermost_element(module, global.pointee)).kind) {
        (StorageClass::StorageBuffer | StorageClass::Uniform, _) => Some(false),
        (StorageClass::UniformConstant, TypeKind::Image(_) | TypeKind::SampledImage(_)) => Some(true),
        _ => None,
    }
}

/// The descriptors of a buffer or image variable, unless they are too many or cannot be looked up.
pub fn of_variable(module: &Module, shader: &Shader, id: Id) -> Option<Vec<MemoryPath>> {
    let (is_view, decorations) = (is_view(module, id)?, module.decorations.of(id));
    let set = decorations.set.unwrap_or(0);
    if !shader.layout.has_places(set) {
        return None;
    }
    let binding = shader.layout.binding(set, decorations.binding.unwrap_or(0));
    let Some(binding) = binding.filter(|it| it.storage != BindingStorage::InlineUniformBlock) else {
        return Some(Vec::new());
    };
    // A buffer's range is in its descriptor, which can be read even if it is stale. A view's is in the view.
    let is_readable = if is_view { binding.is_always_valid() } else { !binding.variable_count };
    let path = if is_view { MemoryPath::View } else { MemoryPath::Buffer };
    let paths = (0..binding.count).map(|element| path(binding.descriptor(set, element)));
    (is_readable && paths.len() <= MAX_PATHS).then(|| paths.collect())
}
