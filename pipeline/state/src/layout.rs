//! Pipeline layouts as the shader compiler sees them: where each binding lives.
//!
//! A binding's place depends on its own set's layout alone, so shaders compiled against different subsets of the
//! sets can run together.

use std::mem::offset_of;

use serde::{Deserialize, Serialize};

use crate::descriptor::{DESCRIPTOR_SIZE, Resources};

/// Where a binding's bytes are, and what they hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum BindingStorage {
    /// Descriptors in the set. The shader's own declaration says whether they are buffers or images.
    Descriptors,
    /// Buffer descriptors in the set's table of dynamic buffers.
    DynamicBuffers,
    /// The data of an inline uniform block, in the set.
    InlineUniformBlock,
}

/// One binding of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Binding {
    /// The `Binding` decoration that names it.
    pub number: u32,
    /// Which table holds it.
    pub storage: BindingStorage,
    /// The byte offset of element 0 in that table. Elements are `DESCRIPTOR_SIZE` apart.
    pub offset: u32,
    /// The number of array elements, or of bytes in an inline uniform block. Never 0.
    pub count: u32,
    /// Whether `count` is only an upper bound, and the real count is in the set's header.
    pub variable_count: bool,
    /// Whether a descriptor need only be valid if an invocation really uses it: it is partially bound, or mutable.
    pub may_be_stale: bool,
}

impl Binding {
    /// The byte offset, in [`Resources`], of the address of the table that holds this binding of set `set`.
    pub fn table_offset(&self, set: u32) -> usize {
        let tables = match self.storage {
            BindingStorage::DynamicBuffers => offset_of!(Resources, dynamic_buffers),
            BindingStorage::Descriptors | BindingStorage::InlineUniformBlock => offset_of!(Resources, sets),
        };
        tables + set as usize * size_of::<u64>()
    }

    /// Whether its descriptor may be followed even where the shader would not have. Vulkan asks the same validity of
    /// every element of a plain array, but programs leave destroyed objects in the elements that they never select.
    pub fn is_always_valid(&self) -> bool {
        self.storage == BindingStorage::InlineUniformBlock || (self.count == 1 && !self.may_be_stale)
    }

    /// Where an element of this binding of set `set` is.
    pub fn descriptor(&self, set: u32, element: u32) -> DescriptorPlace {
        DescriptorPlace { table: self.table_offset(set) as u32, offset: self.offset + element * DESCRIPTOR_SIZE }
    }
}

/// The way from [`Resources`] to one descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DescriptorPlace {
    table: u32,
    offset: u32,
}

impl DescriptorPlace {
    /// The descriptor's address, if its set is bound.
    pub fn address(self, resources: &Resources) -> Option<u64> {
        let table = bytemuck::bytes_of(resources).get(self.table as usize..)?.first_chunk()?;
        Some(u64::from_ne_bytes(*table)).filter(|&table| table != 0).map(|table| table + u64::from(self.offset))
    }
}

/// A descriptor through which a shader reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryPath {
    /// That of a uniform or storage buffer.
    Buffer(DescriptorPlace),
    /// That of an image or a texel buffer, whose view is alive.
    View(DescriptorPlace),
}

/// The bindings of one set, in order of number. A set that the layout leaves out has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct SetLayout {
    /// The bindings.
    pub bindings: Vec<Binding>,
}

/// The sets of a pipeline layout.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct PipelineLayout {
    /// The sets, by number.
    pub sets: Vec<SetLayout>,
}

impl PipelineLayout {
    /// Finds the binding with these `DescriptorSet` and `Binding` decorations.
    pub fn binding(&self, set: u32, binding: u32) -> Option<&Binding> {
        let bindings = &self.sets.get(set as usize)?.bindings;
        bindings.binary_search_by_key(&binding, |found| found.number).ok().map(|index| &bindings[index])
    }
}
