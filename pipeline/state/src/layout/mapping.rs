//! How a shader that uses descriptor heaps finds what its `DescriptorSet` and `Binding` decorations name.

use serde::{Deserialize, Serialize};

use crate::descriptor::raw::Key;
use crate::sampler::SamplerState;

/// A kind of variable. Its number is that of its bit in `VkSpirvResourceTypeFlagsEXT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum ResourceType {
    Sampler,
    SampledImage,
    ReadOnlyImage,
    ReadWriteImage,
    CombinedSampledImage,
    UniformBuffer,
    ReadOnlyStorageBuffer,
    ReadWriteStorageBuffer,
    AccelerationStructure,
}

/// `VkDescriptorSetAndBindingMappingEXT`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mapping {
    /// The `DescriptorSet` of the variables.
    pub set: u32,
    /// Their first `Binding`.
    pub first_binding: u32,
    /// The number of bindings.
    pub binding_count: u32,
    /// A bit for each [`ResourceType`] that they may have.
    pub resource_mask: u32,
    /// What backs them.
    pub source: Source,
}

impl Mapping {
    /// The sampler that it embeds, if any.
    pub fn embedded_sampler(&mut self) -> Option<&mut EmbeddedSampler> {
        if let Source::Descriptors(descriptors) = &mut self.source {
            descriptors.embedded_sampler.as_mut()
        } else {
            None
        }
    }

    /// If it covers such a variable, the index that the variable's first element has in it.
    pub fn index_of(&self, set: u32, binding: u32, resource: ResourceType) -> Option<u32> {
        let is_covered = set == self.set && self.resource_mask >> resource as u32 & 1 != 0;
        binding.checked_sub(self.first_binding).filter(|&index| is_covered && index < self.binding_count)
    }
}

/// What backs a variable.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Source {
    /// Descriptors in a heap.
    Descriptors(HeapDescriptors),
    /// A uniform buffer whose bytes are in the resource heap.
    HeapData {
        /// Where they start, but for what the push data adds.
        offset: u32,
        /// The place of that `u32` in the push data.
        push_offset: u32,
    },
    /// A uniform buffer whose bytes are at this place.
    Data(Place),
    /// A buffer or an acceleration structure whose device address is at this place.
    Address(Place),
}

/// The descriptors of a mapping.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HeapDescriptors {
    /// Where any is but the sampler of a combined image sampler.
    pub main: HeapOffset,
    /// Where that sampler is.
    pub sampler: HeapOffset,
    /// Whether the two indices of a combined image sampler are the low 20 and the high 12 bits of `main`'s.
    pub has_combined_index: bool,
    /// What is used in place of any sampler in the heap.
    pub embedded_sampler: Option<EmbeddedSampler>,
}

/// The offset in a heap of element `n` of a mapping: `start + n * array_stride + index * index_stride`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the formula says it")]
pub struct HeapOffset {
    pub start: u32,
    pub array_stride: u32,
    pub index: Index,
    pub index_stride: u32,
}

/// Where the `u32` index of a [`HeapOffset`] comes from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Index {
    /// It is zero.
    None,
    /// All elements share the one at this place.
    Shared(Place),
    /// An array that starts at this place has one for each element.
    PerElement(Place),
}

/// A place in the data that comes with a command.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Place {
    /// An offset in the push data.
    PushData(u32),
    /// An offset in the shader record.
    ShaderRecord(u32),
    /// An offset from a device address.
    Indirect {
        /// The place of the address in the push data.
        push_offset: u32,
        /// The bytes that are added to it.
        offset: u32,
    },
}

/// A sampler that is part of a shader.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EmbeddedSampler {
    /// What the device's catalogue has it under.
    pub key: Key,
    /// What another device needs to list it again.
    pub state: SamplerState,
}
