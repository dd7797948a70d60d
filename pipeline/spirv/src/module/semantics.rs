//! The scopes and memory semantics that barriers and atomics take as constants.

use rspirv::spirv::{self, MemorySemantics};
use swrast_ir::{Fence, Ordering, Scope, StorageClasses};

use super::{Id, Module};
use crate::error::{Error, Result};

/// Vulkan ignores the other storage classes that semantics can name.
const STORAGE_CLASSES: [(MemorySemantics, StorageClasses); 4] = [
    (MemorySemantics::UNIFORM_MEMORY, StorageClasses::BUFFER),
    (MemorySemantics::WORKGROUP_MEMORY, StorageClasses::WORKGROUP),
    (MemorySemantics::IMAGE_MEMORY, StorageClasses::IMAGE),
    (MemorySemantics::OUTPUT_MEMORY, StorageClasses::OUTPUT),
];

impl Module<'_> {
    /// The scope that a constant names.
    pub(crate) fn scope(&self, id: Id) -> Result<Scope> {
        Ok(match spirv::Scope::from_u32(self.constant_integer(id)? as u32) {
            Some(spirv::Scope::Invocation) => Scope::Invocation,
            Some(spirv::Scope::Subgroup) => Scope::Subgroup,
            Some(spirv::Scope::Workgroup) => Scope::Workgroup,
            Some(_) => Scope::Device,
            None => return Err(Error::malformed("the scope is unknown")),
        })
    }

    /// The order that a memory scope and semantics ask for, unless they are relaxed.
    pub(crate) fn fence(&self, scope: Id, semantics: Id) -> Result<Option<Fence>> {
        let semantics = MemorySemantics::from_bits_retain(self.constant_integer(semantics)? as u32);
        // Vulkan treats SequentiallyConsistent as AcquireRelease.
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        let [acquires, releases] =
            [MemorySemantics::ACQUIRE, MemorySemantics::RELEASE].map(|one| semantics.intersects(one | both));
        let ordering = match (acquires, releases) {
            (true, true) => Ordering::AcquireRelease,
            (true, false) => Ordering::Acquire,
            (false, true) => Ordering::Release,
            (false, false) => return Ok(None),
        };
        let named = STORAGE_CLASSES.into_iter().filter(|&(bit, _)| semantics.contains(bit));
        Ok(Some(Fence { ordering, scope: self.scope(scope)?, storage: named.map(|(_, class)| class).collect() }))
    }
}
