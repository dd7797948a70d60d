//! Finds buffers, images, samplers and acceleration structures in descriptor sets.

use std::mem::offset_of;

use swrast_ir::{Memory, Type, Value, Values};
use swrast_state::descriptor::{BufferDescriptor, DESCRIPTOR_SIZE, ImageDescriptor, SetHeader, StructureDescriptor};
use swrast_state::layout::{Binding, BindingStorage};

use super::{Origin, Pointer};
use crate::analysis::innermost_element;
use crate::error::{Error, Result};
use crate::module::Id;
use crate::module::types::{TypeId, TypeKind};
use crate::policy::Storage;
use crate::translate::Translator;
use crate::translate::lifelines::Record;

impl Translator<'_> {
    /// A pointer to a variable that a descriptor set backs.
    pub(super) fn resource_pointer(&self, id: Id, storage: Storage, ty: TypeId) -> Result<Pointer> {
        let decorations = self.module.decorations.of(id);
        let set = decorations.set.unwrap_or(0);
        let binding = self.shader.layout.binding(set, decorations.binding.unwrap_or(0)).copied();
        let block = innermost_element(self.module, ty);
        let storage = match storage {
            Storage::Image if matches!(self.module.ty(block).kind, TypeKind::AccelerationStructure) => {
                Storage::AccelerationStructure
            }
            Storage::Image => storage,
            Storage::UniformBuffer if self.module.decorations.of(self.module.ty(block).id).buffer_block.is_none() => {
                match binding {
                    Some(binding) if !binding.is_always_valid() => Storage::ReadOnlyBuffer,
                    _ => storage,
                }
            }
            _ if self.analysis.usage.is_read_only(id) => Storage::ReadOnlyBuffer,
            _ => Storage::StorageBuffer,
        };
        Ok(self.resolve_buffer(self.pointer_to(storage, ty, Origin::Binding { set, binding })))
    }

    /// The number of descriptors that an object of this type takes.
    pub(super) fn descriptor_count(&self, mut ty: TypeId) -> u32 {
        let mut count: u32 = 1;
        while let TypeKind::Array { element, length, .. } = self.module.ty(ty).kind {
            (ty, count) = (element, count.saturating_mul(length.unwrap_or(1)));
        }
        count
    }

    /// Follows the descriptor once a pointer has come down to a single buffer.
    pub(super) fn resolve_buffer(&self, pointer: Pointer) -> Pointer {
        let b = self.b;
        let Origin::Binding { set, binding } = pointer.origin else { return pointer };
        if matches!(pointer.storage, Storage::Image | Storage::AccelerationStructure)
            || matches!(self.module.ty(pointer.object.ty).kind, TypeKind::Array { .. })
        {
            return pointer;
        }
        let (base, size) = match binding {
            // Code that specialisation switches off may name a binding that the layout lacks.
            None => (self.environment.resources, b.u32(0)),
            Some(binding) if binding.storage == BindingStorage::InlineUniformBlock => {
                (b.address(self.binding_table(set, &binding), binding.offset), self.binding_count(set, &binding))
            }
            Some(binding) => {
                let field = |ty, field| self.descriptor_field(set, &binding, pointer.offset, ty, field);
                let address = field(Type::I64, offset_of!(BufferDescriptor, address));
                let size = field(Type::I32, offset_of!(BufferDescriptor, size));
                if self.shader.checks.bounds {
                    self.checked_buffer(
                        address,
                        size,
                        field(Type::I32, offset_of!(BufferDescriptor, token)),
                        pointer.offset,
                    )
                } else {
                    (address, size)
                }
            }
        };
        Pointer { origin: Origin::Memory { base, size }, offset: b.u32(0), ..pointer }
    }

    /// Loads images, samplers or acceleration structures.
    pub(super) fn load_handles(&mut self, pointer: &Pointer, set: u32, binding: Option<Binding>) -> Result<Values> {
        let usable = binding.filter(|binding| binding.storage == BindingStorage::Descriptors);
        let binding = usable
            .ok_or_else(|| Error::malformed("the pipeline layout has no such image, sampler or structure binding"))?;
        if pointer.storage == Storage::AccelerationStructure {
            let field = offset_of!(StructureDescriptor, address);
            let load =
                |index| self.descriptor_field(set, &binding, self.b.iadd(pointer.offset, index), Type::I64, field);
            return Ok((0..self.module.scalar_count(pointer.object.ty)?).map(load).collect());
        }
        let view = (Record::View, offset_of!(ImageDescriptor, view));
        let sampler = (Record::Sampler, offset_of!(ImageDescriptor, sampler));
        let fields: &[_] = match self.module.ty(innermost_element(self.module, pointer.object.ty)).kind {
            TypeKind::Image(_) => &[view],
            TypeKind::Sampler => &[sampler],
            TypeKind::SampledImage(_) => &[view, sampler],
            _ => return Err(Error::unsupported("loading this kind of resource")),
        };
        let load = |index: usize| {
            let descriptor = self.b.iadd(pointer.offset, index / fields.len());
            let (record, field) = fields[index % fields.len()];
            let held = self.descriptor_field(set, &binding, descriptor, Type::I64, field);
            if self.shader.checks.bounds { self.checked_record(record, held) } else { held }
        };
        let handles: Values = (0..self.module.scalar_count(pointer.object.ty)?).map(load).collect();
        if binding.is_always_valid() {
            self.live_records.extend(handles.iter().copied());
        }
        Ok(handles)
    }

    /// How the records behind the handles of an image operand may be read. A handle that went through a variable or a
    /// selection may come from any descriptor, or from none.
    pub(in crate::translate) fn records_memory(&self, handles: &[Value]) -> Memory {
        if handles.iter().all(|handle| self.live_records.contains(handle)) {
            Memory::Constant
        } else {
            Memory::ReadOnly
        }
    }

    fn binding_table(&self, set: u32, binding: &Binding) -> Value {
        self.b.field(Type::I64, self.environment.resources, binding.table_offset(set))
    }

    pub(in crate::translate) fn binding_count(&self, set: u32, binding: &Binding) -> Value {
        match binding.variable_count {
            true => self.table_field(set, binding, Type::I32, self.b.u32(offset_of!(SetHeader, variable_count) as u32)),
            false => self.b.u32(binding.count),
        }
    }

    /// Reads a field of a descriptor. An index out of bounds takes the last one.
    fn descriptor_field(&self, set: u32, binding: &Binding, index: Value, ty: Type, field: usize) -> Value {
        let b = self.b;
        let index = b.umin(index, b.isub(b.umax(self.binding_count(set, binding), 1), 1));
        let offset = b.iadd(b.imul(index, DESCRIPTOR_SIZE), binding.offset as usize + field);
        self.table_field(set, binding, ty, offset)
    }

    /// Reads from the table of a binding. Under the bounds check, a set that is not bound reads as never written.
    fn table_field(&self, set: u32, binding: &Binding, ty: Type, offset: Value) -> Value {
        let (b, table) = (self.b, self.binding_table(set, binding));
        let limit = self.shader.checks.bounds.then(|| b.select(b.ieq(table, 0), 0u32, u32::MAX));
        b.load(ty, swrast_ir::Pointer { limit, ..b.pointer(table, offset, Memory::Constant) })
    }
}
