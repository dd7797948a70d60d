//! The records through which a running shader finds its descriptors and push constants.
//!
//! A descriptor set is flat bytes: a [`SetHeader`], then its bindings. Every descriptor takes [`DESCRIPTOR_SIZE`]
//! bytes whatever its type, so a mutable descriptor needs nothing special. Addresses are host pointers held as `u64`.
//!
//! Descriptor buffers and heaps hold [`raw`] descriptors instead.

pub mod raw;

use bytemuck::{Pod, Zeroable};

use crate::checks::CheckHooks;
use crate::lifeline::Token;

/// `maxBoundDescriptorSets`.
pub const MAX_SETS: usize = 32;
/// The sets that lie in [`Resources`] itself. Recording copies that for each change, and few programs use more.
pub const NEAR_SETS: usize = 8;
/// `maxPushConstantsSize`.
pub const PUSH_CONSTANT_SIZE: usize = 256;
/// The size of one descriptor, and the alignment of every binding in a set.
pub const DESCRIPTOR_SIZE: u32 = 16;

/// Everything that a shader can reach besides its stage's inputs and outputs.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Resources {
    /// The first sets. Sets and heaps are never bound together, so each [`Heap`] takes the place of one.
    pub sets: [BoundSet; NEAR_SETS],
    /// The address of the [`FarSets`].
    pub far_sets: u64,
    /// The address of the device's catalogue of [`raw::Entry`]s, if it has descriptor buffers or heaps.
    pub catalogue: u64,
    /// The address of the table of helper functions.
    pub helpers: u64,
    /// The address of the device's [`Timing`](crate::timing::Timing).
    pub timing: u64,
    /// The address of the table of [`RayHelper`](crate::ray_query::RayHelper) functions.
    pub ray_helpers: u64,
    /// The address of the device's [`Cancellation`](crate::cancellation::Cancellation), for helpers that may take long.
    pub cancellation: u64,
    /// The address of [`SPACE`](crate::sparse::SPACE).
    pub sparse_space: u64,
    /// What checked shaders report to.
    pub checks: CheckHooks,
    /// The push constants.
    pub push_constants: [u8; PUSH_CONSTANT_SIZE],
}

/// Where the descriptors of one set or heap are.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct BoundSet {
    /// The address of a set's [`SetHeader`], or of its part of a descriptor buffer, or of a heap.
    pub address: u64,
    /// For a descriptor set, the address of its dynamic buffers: [`BufferDescriptor`]s with the dynamic offsets
    /// already added. One table for each set keeps a set's addressing independent of the others.
    ///
    /// A descriptor buffer or a heap has none, and keeps here the bytes that exist at `address`, in 32 bits.
    pub extra: u64,
}

impl BoundSet {
    /// A range of the application's memory.
    pub fn in_memory(address: u64, size: u64) -> Self {
        Self { address, extra: size.min(u32::MAX.into()) }
    }
}

/// The sets after those of [`Resources::sets`].
pub type FarSets = [BoundSet; MAX_SETS - NEAR_SETS];

/// A descriptor heap. Its number is its place in [`Resources::sets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heap {
    /// That of images, buffers and acceleration structures.
    Resources,
    /// That of samplers.
    Samplers,
}

/// The first bytes of a descriptor set.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct SetHeader {
    /// The allocated count of the set's variable-sized binding (bytes, for an inline uniform block).
    pub variable_count: u32,
    /// Keeps the bindings aligned.
    pub padding: [u32; 3],
}

/// A uniform or storage buffer. A null descriptor has size 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct BufferDescriptor {
    /// The address of the first byte of the bound range.
    pub address: u64,
    /// The size of the bound range in bytes.
    pub size: u32,
    /// Under the bounds check, what says whether the buffer still exists.
    pub token: Token,
}

impl BufferDescriptor {
    /// The addresses of the bound range.
    pub fn addresses(&self) -> std::ops::Range<u64> {
        self.address..self.address.saturating_add(self.size.into())
    }
}

/// A sampler, an image, both together, an input attachment or a texel buffer.
///
/// Neither address is ever 0: a null or unwritten descriptor points to an empty view and a default sampler. Under
/// the bounds check, each is a [`Token`] instead.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct ImageDescriptor {
    /// The address of the view record.
    pub view: u64,
    /// The address of the sampler record.
    pub sampler: u64,
}

/// An acceleration structure. Any bits are harmless: the traversal looks the address up.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct StructureDescriptor {
    /// The structure's device address, or 0.
    pub address: u64,
    /// Fills the descriptor.
    pub padding: u64,
}

const _: () = {
    assert!(size_of::<StructureDescriptor>() == DESCRIPTOR_SIZE as usize);
    assert!(size_of::<SetHeader>() == DESCRIPTOR_SIZE as usize);
    assert!(size_of::<BufferDescriptor>() == DESCRIPTOR_SIZE as usize);
    assert!(size_of::<ImageDescriptor>() == DESCRIPTOR_SIZE as usize);
};
