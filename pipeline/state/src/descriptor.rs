//! The records through which a running shader finds its descriptors and push constants.
//!
//! A descriptor set is flat bytes: a [`SetHeader`], then its bindings. Every descriptor takes [`DESCRIPTOR_SIZE`]
//! bytes whatever its type, so a mutable descriptor needs nothing special. Addresses are host pointers held as `u64`.

use bytemuck::{Pod, Zeroable};

use crate::checks::CheckHooks;
use crate::lifeline::Token;

/// `maxBoundDescriptorSets`.
pub const MAX_SETS: usize = 8;
/// `maxPushConstantsSize`.
pub const PUSH_CONSTANT_SIZE: usize = 256;
/// The size of one descriptor, and the alignment of every binding in a set.
pub const DESCRIPTOR_SIZE: u32 = 16;

/// Everything that a shader can reach besides its stage's inputs and outputs.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Resources {
    /// The address of each bound set's [`SetHeader`].
    pub sets: [u64; MAX_SETS],
    /// For each bound set, the address of its dynamic buffers: [`BufferDescriptor`]s with the dynamic offsets
    /// already added. One table for each set keeps a set's addressing independent of the others.
    pub dynamic_buffers: [u64; MAX_SETS],
    /// The address of the table of helper functions.
    pub helpers: u64,
    /// The address of the device's [`Timing`](crate::timing::Timing).
    pub timing: u64,
    /// The address of the table of [`RayHelper`](crate::ray_query::RayHelper) functions.
    pub ray_helpers: u64,
    /// The address of the device's [`Cancellation`](crate::cancellation::Cancellation), for helpers that may take long.
    pub cancellation: u64,
    /// What checked shaders report to.
    pub checks: CheckHooks,
    /// The push constants.
    pub push_constants: [u8; PUSH_CONSTANT_SIZE],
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
