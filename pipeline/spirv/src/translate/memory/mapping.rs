//! Finds the resources of a shader that uses descriptor heaps, by the [mappings](swrast_state::layout::mapping) of
//! their bindings.

use std::mem::offset_of;

use swrast_ir::{Memory, Pointer, Type, Value};
use swrast_state::descriptor::raw::Kind;
use swrast_state::descriptor::{Heap, PUSH_CONSTANT_SIZE, Resources};
use swrast_state::layout::mapping::{HeapDescriptors, Index, Place, ResourceType, Source};

use super::descriptor::Handle;
use crate::analysis::{Usage, innermost_element};
use crate::error::{Error, Result};
use crate::module::Id;
use crate::module::types::{TypeId, TypeKind};
use crate::policy::Storage;
use crate::translate::Translator;

/// The bits of a combined index that belong to the image. The rest belong to the sampler.
const IMAGE_INDEX_BITS: u32 = 20;

/// The part of a mapping that backs one variable.
#[derive(Clone, Copy)]
pub struct Mapped {
    /// An index into the layout's mappings.
    mapping: usize,
    /// The mapping's elements that are the variable's first and last.
    first: u32,
    last: u32,
}

/// Which descriptor of an element of a mapping is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Only,
    CombinedImage,
    CombinedSampler,
}

impl Translator<'_> {
    pub(super) fn find_mapping(&self, id: Id, storage: Storage, ty: TypeId) -> Option<Mapped> {
        let (mappings, module) = (self.shader.layout.mappings.as_ref()?, self.module);
        let element = module.ty(innermost_element(module, ty));
        let by_access = |read_only, read_write| if Usage::is_non_writable(module, id) { read_only } else { read_write };
        let resource = match element.kind {
            TypeKind::Sampler => ResourceType::Sampler,
            TypeKind::Image(image) if !image.storage => ResourceType::SampledImage,
            TypeKind::Image(_) => by_access(ResourceType::ReadOnlyImage, ResourceType::ReadWriteImage),
            TypeKind::SampledImage(_) => ResourceType::CombinedSampledImage,
            TypeKind::AccelerationStructure => ResourceType::AccelerationStructure,
            _ if storage == Storage::UniformBuffer && module.decorations.of(element.id).buffer_block.is_none() => {
                ResourceType::UniformBuffer
            }
            _ => by_access(ResourceType::ReadOnlyStorageBuffer, ResourceType::ReadWriteStorageBuffer),
        };
        let decorations = module.decorations.of(id);
        let (set, binding) = (decorations.set.unwrap_or(0), decorations.binding.unwrap_or(0));
        let (mapping, first) =
            mappings.iter().enumerate().find_map(|(index, it)| Some((index, it.index_of(set, binding, resource)?)))?;
        let is_sized = !matches!(module.ty(ty).kind, TypeKind::Array { length: None, .. });
        let last = if is_sized { first.saturating_add(self.descriptor_count(ty).saturating_sub(1)) } else { u32::MAX };
        Some(Mapped { mapping, first, last })
    }

    fn source_of(&self, mapped: Mapped) -> Source {
        self.shader.layout.mappings.as_deref().unwrap_or_default()[mapped.mapping].source
    }

    /// Whether a uniform buffer may be read even where the shader would not have.
    pub(super) fn is_always_valid(&self, mapped: Mapped) -> bool {
        matches!(self.source_of(mapped), Source::HeapData { .. } | Source::Data(Place::PushData(_)))
    }

    /// The address and size of one element of an array of buffers.
    pub(super) fn mapped_buffer(&self, mapped: Mapped, element: Value) -> (Value, Value) {
        let b = self.b;
        let data = match self.source_of(mapped) {
            Source::Descriptors(descriptors) => {
                let offset = self.heap_offset(&descriptors, mapped, element, Role::Only);
                return self.raw_buffer(self.heap(Heap::Resources, offset), element);
            }
            // The spec gives such a buffer no bounds.
            Source::Address(place) => return (b.load(Type::I64, self.place(place)), b.u32(u32::MAX)),
            Source::HeapData { offset, push_offset } => {
                self.heap(Heap::Resources, b.iadd(b.load(Type::I32, self.place(Place::PushData(push_offset))), offset))
            }
            Source::Data(place) => self.place(place),
        };
        let size = data.limit.map_or(b.u32(u32::MAX), |limit| b.isub(b.umax(limit, data.offset), data.offset));
        (b.address(data.base, data.offset), size)
    }

    /// One part of an element of an array of images, samplers or acceleration structures.
    pub(super) fn mapped_handle(
        &self,
        mapped: Mapped,
        element: Value,
        part: Handle,
        is_combined: bool,
    ) -> Result<Value> {
        let descriptors = match (self.source_of(mapped), part) {
            (Source::Descriptors(descriptors), _) => descriptors,
            (Source::Address(place), Handle::Structure) => return Ok(self.b.load(Type::I64, self.place(place))),
            _ => return Err(Error::malformed("the source of the binding's mapping cannot back this kind of resource")),
        };
        let (heap, role) = match (part, descriptors.embedded_sampler) {
            (Handle::Sampler, Some(sampler)) => return Ok(self.look_up(self.b.u32(sampler.key.0), Kind::Sampler).0),
            (Handle::Sampler, None) => (Heap::Samplers, Role::CombinedSampler),
            _ => (Heap::Resources, Role::CombinedImage),
        };
        let offset = self.heap_offset(&descriptors, mapped, element, if is_combined { role } else { Role::Only });
        Ok(self.raw_handle(self.heap(heap, offset), part))
    }

    /// A place in a heap. What lies beyond the heap reads as zero.
    pub(super) fn heap(&self, heap: Heap, offset: Value) -> Pointer {
        self.bound_memory(heap as u32, offset)
    }

    fn heap_offset(&self, descriptors: &HeapDescriptors, mapped: Mapped, element: Value, role: Role) -> Value {
        let (b, element) = (self.b, self.b.iadd(element, mapped.first));
        let formula = if role == Role::CombinedSampler { &descriptors.sampler } else { &descriptors.main };
        let is_packed = descriptors.has_combined_index && role != Role::Only;
        let index = match if is_packed { descriptors.main.index } else { formula.index } {
            Index::None => b.u32(0),
            Index::Shared(place) => b.load(Type::I32, self.place(place)),
            // Only the variable's length bounds the array of indices.
            Index::PerElement(place) => {
                b.load(Type::I32, b.advance(self.place(place), b.imul(b.umin(element, mapped.last), size_of::<u32>())))
            }
        };
        let index = match role {
            Role::CombinedImage if is_packed => b.and(index, (1u32 << IMAGE_INDEX_BITS) - 1),
            Role::CombinedSampler if is_packed => b.lshr(index, IMAGE_INDEX_BITS),
            _ => index,
        };
        b.iadd(b.iadd(b.imul(element, formula.array_stride), b.imul(index, formula.index_stride)), formula.start)
    }

    fn place(&self, place: Place) -> Pointer {
        let (b, resources) = (self.b, self.environment.resources);
        match place {
            Place::PushData(offset) => {
                let data = b.address(resources, offset_of!(Resources, push_constants));
                b.pointer(data, offset, Memory::Constant).within(b.u32(PUSH_CONSTANT_SIZE as u32))
            }
            // In a stage that has no shader record, it is empty.
            Place::ShaderRecord(offset) => {
                match self.shader_record(TypeId::BYTE).and_then(|it| self.memory_pointer(&it)) {
                    Ok(record) => b.advance(record, offset),
                    Err(_) => b.pointer(resources, offset, Memory::ReadOnly).within(b.u32(0)),
                }
            }
            Place::Indirect { push_offset, offset } => {
                b.pointer(b.load(Type::I64, self.place(Place::PushData(push_offset))), offset, Memory::ReadOnly)
            }
        }
    }
}
