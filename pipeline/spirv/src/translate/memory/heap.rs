//! Descriptor heaps as a shader reaches them directly, through their built-in variables.

use rspirv::spirv::StorageClass;
use swrast_ir::Values;
use swrast_state::descriptor::{DESCRIPTOR_SIZE, Heap};

use super::descriptor::Handle;
use super::{Origin, Pointer};
use crate::error::{Error, Result};
use crate::module::Instruction;
use crate::module::types::{TypeId, TypeKind};
use crate::policy::Storage;
use crate::translate::Translator;

impl Translator<'_> {
    pub(super) fn heap_pointer(&self, heap: Heap, ty: TypeId) -> Result<Pointer> {
        if self.shader.layout.mappings.is_none() {
            return Err(Error::malformed(
                "the shader uses a descriptor heap, but was not created with the flag for that",
            ));
        }
        let start = self.heap(heap, self.b.u32(0));
        let origin = Origin::Memory { base: start.base, size: start.limit.unwrap_or(start.offset) };
        Ok(self.pointer_to(Storage::DescriptorHeap, ty, origin))
    }

    /// Loads an object that is, or has among its parts, an image, a sampler or an acceleration structure.
    pub(super) fn load_from_heap(&mut self, pointer: &Pointer) -> Result<Values> {
        let (module, mut values) = (self.module, Values::new());
        module.scalar_count(pointer.object.ty)?;
        match &module.ty(pointer.object.ty).kind {
            TypeKind::Struct(members) => {
                for index in 0..members.len() as u64 {
                    module.spend(1)?;
                    values.extend(self.load(&self.member_pointer(pointer.clone(), index)?)?);
                }
            }
            TypeKind::Array { length, .. } => {
                for index in 0..length.unwrap_or(0) {
                    module.spend(1)?;
                    values.extend(self.load(&self.element_pointer(pointer.clone(), self.b.u32(index))?)?);
                }
            }
            kind => {
                let descriptor = self.memory_pointer(pointer)?;
                values.extend(Handle::of(kind)?.iter().map(|&part| self.raw_handle(descriptor, part)));
            }
        }
        Ok(values)
    }

    /// `OpBufferPointerEXT`.
    pub(in crate::translate) fn buffer_pointer(&mut self, instruction: &Instruction) -> Result<()> {
        let (module, variable, descriptor) = (self.module, instruction.result, self.pointer(instruction.id(0)?)?);
        if descriptor.storage != Storage::DescriptorHeap {
            return Err(Error::bad_id(instruction.word(0)?, "a pointer into a descriptor heap"));
        }
        let (class, pointee) = module.declared(variable)?;
        // The block may be unknown here, so what is shared anywhere in the shader could be this.
        let is_read_only =
            module.decorations.of(variable).non_writable.is_some() && !self.analysis.reflection.uses.communication;
        let storage = match class {
            StorageClass::Uniform if module.decorations.of(module.ty(pointee).id).buffer_block.is_none() => {
                Storage::ReadOnlyBuffer
            }
            StorageClass::Uniform | StorageClass::StorageBuffer if is_read_only => Storage::ReadOnlyBuffer,
            StorageClass::Uniform | StorageClass::StorageBuffer => Storage::StorageBuffer,
            _ => return Err(Error::malformed("a buffer cannot have this storage class")),
        };
        let index = self.b.udiv(descriptor.offset, DESCRIPTOR_SIZE);
        let (base, size) = self.raw_buffer(self.memory_pointer(&descriptor)?, index);
        let start = self.pointer_to(storage, pointee, Origin::Memory { base, size });
        self.define_pointer(variable, Pointer { variable, undefined: descriptor.undefined, ..start })
    }
}
