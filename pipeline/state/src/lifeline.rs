//! How a shader that checks its bounds learns whether the object behind a descriptor still exists.
//!
//! Under that check a descriptor holds a [`Token`] for each of its objects: beside the address of a buffer, and in
//! place of the address of a view's or a sampler's record. A token names an [`Entry`] of one table that is never freed.

use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};

/// The number of entries in the table.
pub const ENTRIES: u32 = 1 << 22;

/// The index of an entry in the low bits, and above them a count of the objects that have had it.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Token(pub u32);

impl Token {
    /// What a new descriptor holds, since it is all zeros.
    pub const UNWRITTEN: Self = Self(0);
    /// No buffer or view. Its record is the first of an array of empty views, with one for each [`Fate`].
    pub const NULL: Self = Self(1);
    /// No sampler. Its record is the first of such an array of samplers.
    pub const NULL_SAMPLER: Self = Self(2);

    /// The position of its entry.
    pub fn index(self) -> usize {
        (self.0 % ENTRIES) as usize
    }
}

/// What the table knows of one object. The application's own synchronisation orders changes before the shaders that
/// see them.
#[repr(C)]
pub struct Entry {
    /// The [`Token`] of the latest object that had the entry.
    pub token: AtomicU32,
    /// That object's [`Fate`].
    pub fate: AtomicU32,
    /// The address of its record, if it has one and is alive.
    pub record: AtomicU64,
}

/// What has become of the object behind a descriptor.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "`Fate::text` says it")]
pub enum Fate {
    Alive,
    Unwritten,
    BufferDestroyed,
    ImageDestroyed,
    ViewDestroyed,
    SamplerDestroyed,
    SwapchainDestroyed,
    MemoryFreed,
    /// It went so long ago that another object has its entry.
    Forgotten,
}

impl Fate {
    /// Every one, in order.
    pub const ALL: [Self; 9] = {
        use Fate::*;
        [
            Alive,
            Unwritten,
            BufferDestroyed,
            ImageDestroyed,
            ViewDestroyed,
            SamplerDestroyed,
            SwapchainDestroyed,
            MemoryFreed,
            Forgotten,
        ]
    };

    /// What a report says of the descriptor.
    pub fn text(self) -> &'static str {
        match self {
            Self::Alive => "the descriptor is valid",
            Self::Unwritten => "the descriptor was never written",
            Self::BufferDestroyed => "its buffer was destroyed",
            Self::ImageDestroyed => "its image was destroyed",
            Self::ViewDestroyed => "its view was destroyed",
            Self::SamplerDestroyed => "its sampler was destroyed",
            Self::SwapchainDestroyed => "its swapchain was destroyed",
            Self::MemoryFreed => "its memory was freed",
            Self::Forgotten => "its object was destroyed",
        }
    }
}
