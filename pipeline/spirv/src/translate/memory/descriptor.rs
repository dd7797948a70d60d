//! Finds buffers, images, samplers and acceleration structures in descriptor sets.

use std::mem::offset_of;

use rspirv::spirv::Dim;
use swrast_ir::{Memory, Type, Value, Values};
use swrast_state::descriptor::{
    BoundSet, BufferDescriptor, DESCRIPTOR_SIZE, ImageDescriptor, NEAR_SETS, Resources, SetHeader, StructureDescriptor,
};
use swrast_state::layout::{Binding, BindingStorage};

use super::mapping::Mapped;
use super::{Origin, Pointer};
use crate::analysis::innermost_element;
use crate::error::{Error, Result};
use crate::module::Id;
use crate::module::types::{TypeId, TypeKind};
use crate::policy::Storage;
use crate::translate::Translator;
use crate::translate::lifelines::Record;

/// Where the descriptors of a variable are.
#[derive(Clone, Copy)]
pub enum Descriptors {
    /// Nowhere. Code that specialisation switches off may name a binding that the layout lacks.
    Missing,
    Set {
        set: u32,
        binding: Binding,
    },
    Mapped(Mapped),
}

/// One scalar of an image, a sampler or an acceleration structure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Handle {
    View,
    TexelBuffer,
    Sampler,
    Structure,
}

impl Handle {
    /// Those that make up an object of this type.
    pub(super) fn of(kind: &TypeKind) -> Result<&'static [Self]> {
        Ok(match kind {
            TypeKind::Image(image) if image.dim == Dim::DimBuffer => &[Self::TexelBuffer],
            TypeKind::SampledImage(image) if image.dim == Dim::DimBuffer => &[Self::TexelBuffer, Self::Sampler],
            TypeKind::Image(_) => &[Self::View],
            TypeKind::SampledImage(_) => &[Self::View, Self::Sampler],
            TypeKind::Sampler => &[Self::Sampler],
            TypeKind::AccelerationStructure => &[Self::Structure],
            _ => return Err(Error::unsupported("loading this kind of resource")),
        })
    }
}

impl Translator<'_> {
    /// A pointer to a variable that a descriptor set backs.
    pub(super) fn resource_pointer(&self, id: Id, storage: Storage, ty: TypeId) -> Result<Pointer> {
        let decorations = self.module.decorations.of(id);
        let set = decorations.set.unwrap_or(0);
        let descriptors = match self.shader.layout.binding(set, decorations.binding.unwrap_or(0)) {
            Some(&binding) => Descriptors::Set { set, binding },
            None => self.find_mapping(id, storage, ty).map_or(Descriptors::Missing, Descriptors::Mapped),
        };
        let block = innermost_element(self.module, ty);
        let storage = match storage {
            Storage::Image if matches!(self.module.ty(block).kind, TypeKind::AccelerationStructure) => {
                Storage::AccelerationStructure
            }
            Storage::Image => storage,
            Storage::UniformBuffer if self.module.decorations.of(self.module.ty(block).id).buffer_block.is_none() => {
                match descriptors {
                    Descriptors::Set { binding, .. } if !binding.is_always_valid() => Storage::ReadOnlyBuffer,
                    Descriptors::Mapped(mapped) if !self.is_always_valid(mapped) => Storage::ReadOnlyBuffer,
                    _ => storage,
                }
            }
            _ if self.analysis.usage.is_read_only(id) => Storage::ReadOnlyBuffer,
            _ => Storage::StorageBuffer,
        };
        Ok(self.resolve_buffer(self.pointer_to(storage, ty, Origin::Binding(descriptors))))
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
        let Origin::Binding(descriptors) = pointer.origin else { return pointer };
        if matches!(pointer.storage, Storage::Image | Storage::AccelerationStructure)
            || matches!(self.module.ty(pointer.object.ty).kind, TypeKind::Array { .. })
        {
            return pointer;
        }
        let (base, size) = match descriptors {
            Descriptors::Missing => (self.environment.resources, b.u32(0)),
            Descriptors::Mapped(mapped) => self.mapped_buffer(mapped, pointer.offset),
            Descriptors::Set { set, binding } if binding.storage == BindingStorage::InlineUniformBlock => {
                let mut size = self.binding_count(set, &binding);
                if binding.is_raw {
                    size = b.umin(size, b.isub(b.umax(self.bound_size(set), binding.offset), binding.offset));
                }
                (b.address(self.binding_table(set, &binding), binding.offset), size)
            }
            Descriptors::Set { set, binding } if binding.is_raw => {
                self.raw_buffer(self.raw_descriptor(set, &binding, pointer.offset), pointer.offset)
            }
            Descriptors::Set { set, binding } => {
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
    pub(super) fn load_handles(&mut self, pointer: &Pointer, descriptors: Descriptors) -> Result<Values> {
        let parts = Handle::of(&self.module.ty(innermost_element(self.module, pointer.object.ty)).kind)?;
        let load = |index: usize| {
            let (element, part) = (self.b.iadd(pointer.offset, index / parts.len()), parts[index % parts.len()]);
            match descriptors {
                Descriptors::Mapped(mapped) => self.mapped_handle(mapped, element, part, parts.len() > 1),
                Descriptors::Set { set, binding } if binding.storage == BindingStorage::Descriptors => {
                    Ok(self.handle_in_set(set, &binding, element, part))
                }
                _ => Err(Error::malformed("the pipeline layout has no such image, sampler or structure binding")),
            }
        };
        let handles = (0..self.module.scalar_count(pointer.object.ty)?).map(load).collect::<Result<Values>>()?;
        if matches!(descriptors, Descriptors::Set { binding, .. } if binding.is_always_valid()) {
            self.live_records.extend(handles.iter().copied());
        }
        Ok(handles)
    }

    fn handle_in_set(&self, set: u32, binding: &Binding, element: Value, part: Handle) -> Value {
        if binding.is_raw {
            return self.raw_handle(self.raw_descriptor(set, binding, element), part);
        }
        let field = |field| self.descriptor_field(set, binding, element, Type::I64, field);
        match part {
            Handle::View | Handle::TexelBuffer => self.record(Record::View, field(offset_of!(ImageDescriptor, view))),
            Handle::Sampler => self.record(Record::Sampler, field(offset_of!(ImageDescriptor, sampler))),
            Handle::Structure => field(offset_of!(StructureDescriptor, address)),
        }
    }

    /// The address of a record, given what an [`ImageDescriptor`] holds for it.
    pub(super) fn record(&self, record: Record, held: Value) -> Value {
        if self.shader.checks.bounds { self.checked_record(record, held) } else { held }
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

    /// A field of the [`BoundSet`] of a set or a heap.
    fn bound_field(&self, set: u32, field: usize) -> Value {
        let (b, resources) = (self.b, self.environment.resources);
        let (sets, offset) = match (set as usize).checked_sub(NEAR_SETS) {
            None => (resources, offset_of!(Resources, sets) + set as usize * size_of::<BoundSet>()),
            Some(far) => (b.field(Type::I64, resources, offset_of!(Resources, far_sets)), far * size_of::<BoundSet>()),
        };
        b.field(Type::I64, sets, offset + field)
    }

    fn bound_size(&self, set: u32) -> Value {
        self.b.low(self.bound_field(set, offset_of!(BoundSet, extra)))
    }

    /// A place in a heap, or in a set's part of a descriptor buffer. What lies beyond that reads as zero.
    pub(super) fn bound_memory(&self, set: u32, offset: Value) -> swrast_ir::Pointer {
        let address = self.bound_field(set, offset_of!(BoundSet, address));
        self.b.pointer(address, offset, Memory::Constant).within(self.bound_size(set))
    }

    fn binding_table(&self, set: u32, binding: &Binding) -> Value {
        match binding.storage {
            BindingStorage::DynamicBuffers => self.bound_field(set, offset_of!(BoundSet, extra)),
            _ => self.bound_field(set, offset_of!(BoundSet, address)),
        }
    }

    pub(in crate::translate) fn binding_count(&self, set: u32, binding: &Binding) -> Value {
        match binding.variable_count {
            true => self.table_field(set, binding, Type::I32, self.b.u32(offset_of!(SetHeader, variable_count) as u32)),
            false => self.b.u32(binding.count),
        }
    }

    /// The offset of a descriptor in its table. An index out of bounds takes the last one.
    fn descriptor_offset(&self, set: u32, binding: &Binding, index: Value, field: usize) -> Value {
        let b = self.b;
        let index = b.umin(index, b.isub(b.umax(self.binding_count(set, binding), 1), 1));
        b.iadd(b.imul(index, DESCRIPTOR_SIZE), binding.offset as usize + field)
    }

    fn raw_descriptor(&self, set: u32, binding: &Binding, index: Value) -> swrast_ir::Pointer {
        self.bound_memory(set, self.descriptor_offset(set, binding, index, 0))
    }

    fn descriptor_field(&self, set: u32, binding: &Binding, index: Value, ty: Type, field: usize) -> Value {
        self.table_field(set, binding, ty, self.descriptor_offset(set, binding, index, field))
    }

    /// Reads from the table of a binding. Under the bounds check, a set that is not bound reads as never written.
    fn table_field(&self, set: u32, binding: &Binding, ty: Type, offset: Value) -> Value {
        let (b, table) = (self.b, self.binding_table(set, binding));
        let limit = self.shader.checks.bounds.then(|| b.select(b.ieq(table, 0), 0u32, u32::MAX));
        b.load(ty, swrast_ir::Pointer { limit, ..b.pointer(table, offset, Memory::Constant) })
    }
}
