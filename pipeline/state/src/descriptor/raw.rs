//! The descriptors of descriptor buffers and heaps, whose bytes belong to the application.
//!
//! It may leave them unwritten, keep them after their objects are gone, or read one kind as another. So they hold no
//! address of the driver's. A view or a sampler is a [`Key`] to an [`Entry`] of the device's catalogue, and a buffer is
//! its address and size with a [`seal`]. Bytes that fail either test make a null descriptor.

use std::sync::atomic::AtomicU64;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::DESCRIPTOR_SIZE;

/// The number of entries in a catalogue.
pub const ENTRIES: u32 = 1 << 22;

/// The index of an entry in the low bits, and above them a count of the records that have had it.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize)]
pub struct Key(pub u32);

impl Key {
    /// The position of its entry.
    pub fn index(self) -> usize {
        (self.0 % ENTRIES) as usize
    }

    /// What the entry's tag is while the key stands for a record of this kind.
    pub fn tag(self, kind: Kind) -> u64 {
        (kind as u64) << 32 | u64::from(self.0)
    }
}

/// What an entry leads to. None is zero, so an entry that has never been used matches no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The record of an image view.
    View = 1,
    /// The record of a sampler.
    Sampler,
    /// The record of a texel buffer, of which only the format counts.
    TexelFormat,
}

impl Kind {
    /// Every one, in order.
    pub const ALL: [Self; 3] = [Self::View, Self::Sampler, Self::TexelFormat];

    /// The key of the null record, which every catalogue has. Small numbers are the likeliest garbage, so it is large.
    pub fn null(self) -> Key {
        Key((0x2b5 * ENTRIES) | self as u32)
    }
}

/// One record of a catalogue. The application's own synchronisation orders changes before the shaders that see them.
#[repr(C)]
pub struct Entry {
    /// See [`Key::tag`].
    pub tag: AtomicU64,
    /// What an [`ImageDescriptor`](super::ImageDescriptor) would hold for the record.
    pub reference: AtomicU64,
}

/// The factors of the address's high word and of the size in a [`seal`], and what is added.
pub const SEAL: [u32; 3] = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d];

/// A word that follows from a range, and that other bytes have only by a chance of one in 2^32.
pub fn seal(address: u64, size: u32) -> u32 {
    let (low, high) = (address as u32, (address >> 32) as u32);
    low.wrapping_add(high.wrapping_mul(SEAL[0])).wrapping_add(size.wrapping_mul(SEAL[1])).wrapping_add(SEAL[2])
}

/// A uniform, storage or texel buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct RawBuffer {
    /// The address of the first byte.
    pub address: u64,
    /// The bytes of the range, or the texels of a texel buffer.
    pub size: u32,
    /// The [`seal`] of those two. That of a texel buffer differs from it in the bits of its format's key.
    pub seal: u32,
}

impl RawBuffer {
    /// A uniform or storage buffer.
    pub fn new(address: u64, size: u32) -> Self {
        Self { address, size, seal: seal(address, size) }
    }

    /// A texel buffer.
    pub fn of_texels(address: u64, texels: u32, format: Key) -> Self {
        Self { address, size: texels, seal: seal(address, texels) ^ format.0 }
    }
}

/// A sampler, an image, both together or an input attachment.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct RawImage {
    /// The view.
    pub view: Key,
    /// The sampler.
    pub sampler: Key,
    /// Zero, which makes it empty if it is taken for a buffer.
    pub padding: u64,
}

const _: () = {
    assert!(size_of::<RawBuffer>() == DESCRIPTOR_SIZE as usize);
    assert!(size_of::<RawImage>() == DESCRIPTOR_SIZE as usize);
};
