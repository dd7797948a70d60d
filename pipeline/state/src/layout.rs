//! Pipeline layouts as the shader compiler sees them: where each binding lives.
//!
//! A binding's place depends on its own set's layout alone, so shaders compiled against different subsets of the
//! sets can run together.

pub mod mapping;

use serde::{Deserialize, Serialize};

use crate::descriptor::{DESCRIPTOR_SIZE, NEAR_SETS, Resources};
use mapping::Mapping;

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
    /// Whether its set lies in a descriptor buffer, and so has [raw](crate::descriptor::raw) descriptors and no header.
    pub is_raw: bool,
}

impl Binding {
    /// Whether its descriptor may be followed even where the shader would not have. Vulkan asks the same validity of
    /// every element of a plain array, but programs leave destroyed objects in the elements that they never select.
    pub fn is_always_valid(&self) -> bool {
        self.storage == BindingStorage::InlineUniformBlock || (self.count == 1 && !self.may_be_stale)
    }

    /// Where an element of this binding of set `set` is, if the set [has places](PipelineLayout::has_places).
    pub fn descriptor(&self, set: u32, element: u32) -> DescriptorPlace {
        let is_dynamic = self.storage == BindingStorage::DynamicBuffers;
        DescriptorPlace { set, is_dynamic, offset: self.offset + element * DESCRIPTOR_SIZE }
    }
}

/// The way from [`Resources`] to one descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DescriptorPlace {
    set: u32,
    is_dynamic: bool,
    offset: u32,
}

impl DescriptorPlace {
    /// The descriptor's address, if its set is bound.
    pub fn address(self, resources: &Resources) -> Option<u64> {
        let set = resources.sets.get(self.set as usize)?;
        let table = if self.is_dynamic { set.extra } else { set.address };
        (table != 0).then(|| table + u64::from(self.offset))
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

impl SetLayout {
    fn is_raw(&self) -> bool {
        self.bindings.first().is_some_and(|binding| binding.is_raw)
    }
}

/// The sets of a pipeline layout, or what stands in for them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PipelineLayout {
    /// The sets, by number.
    pub sets: Vec<SetLayout>,
    /// Present if the shader uses descriptor heaps, and then it has no sets.
    pub mappings: Option<Vec<Mapping>>,
}

impl PipelineLayout {
    /// A layout of descriptor sets.
    pub fn of_sets(sets: Vec<SetLayout>) -> Self {
        Self { sets, mappings: None }
    }

    /// Whether any of the descriptors are [raw](crate::descriptor::raw).
    pub fn has_raw_descriptors(&self) -> bool {
        self.mappings.is_some() || self.sets.iter().any(SetLayout::is_raw)
    }

    /// Whether the driver can look at the descriptors of a set, through [`DescriptorPlace`]s, before a shader runs.
    pub fn has_places(&self, set: u32) -> bool {
        let set = set as usize;
        self.mappings.is_none() && set < NEAR_SETS && !self.sets.get(set).is_some_and(SetLayout::is_raw)
    }

    /// Finds the binding with these `DescriptorSet` and `Binding` decorations.
    pub fn binding(&self, set: u32, binding: u32) -> Option<&Binding> {
        let bindings = &self.sets.get(set as usize)?.bindings;
        bindings.binary_search_by_key(&binding, |found| found.number).ok().map(|index| &bindings[index])
    }
}
