//! Where sparse buffers lie, as far as those who write to them have to know.
//!
//! All have their addresses in one *space*. That shows zeros where nothing is bound, and is only read. Its twin, which
//! follows it, shows the same bound memory, and scrap elsewhere. Writes go there, so those to unbound parts are never
//! seen. After the twin comes a table with a byte for each block of the space, which is not zero if it is unbound.
//!
//! Only the start of the space and of the twin, as far as it is needed, is *reserved*. The rest may be anyone's.

use std::sync::atomic::{AtomicU64, Ordering};

/// The logarithm of [`BLOCK_SIZE`].
pub const BLOCK_BITS: u32 = 16;
/// The bytes that are bound at a time.
pub const BLOCK_SIZE: u64 = 1 << BLOCK_BITS;

/// The process's [`Space`]. It is zero until the first sparse buffer is made, and one word so that no reader finds it
/// half written.
///
/// Relaxed: whoever has an address in the space has got it from the thread that reserved it, or a later one.
pub static SPACE: AtomicU64 = AtomicU64::new(0);

/// The first address of the space. Its low bits hold the logarithms of the size and of the reserved part.
#[derive(Clone, Copy)]
pub struct Space(u64);

impl Space {
    /// The bits of each logarithm.
    pub const FIELD_BITS: u32 = 6;
    /// A mask of so many bits.
    pub const FIELD: u64 = (1 << Self::FIELD_BITS) - 1;
    /// The bits of the address.
    pub const START: u64 = u64::MAX << (2 * Self::FIELD_BITS);

    /// A space that starts a page.
    pub fn new(start: u64, size_bits: u32) -> Self {
        Self(start | u64::from(size_bits))
    }

    /// Makes this the process's space, with so much of it reserved.
    pub fn publish(self, reserved_bits: u32) {
        SPACE.store(self.0 | u64::from(reserved_bits) << Self::FIELD_BITS, Ordering::Relaxed);
    }

    /// The first address.
    pub fn start(self) -> u64 {
        self.0 & Self::START
    }

    /// The number of addresses, which is also the distance to the twin.
    pub fn size(self) -> u64 {
        1 << (self.0 & Self::FIELD)
    }

    /// The address of the table of unbound blocks.
    pub fn table(self) -> u64 {
        self.start() + 2 * self.size()
    }
}

/// The address through which the byte of a buffer at `address` is written.
#[inline]
pub fn writable(address: u64) -> u64 {
    let space = Space(SPACE.load(Ordering::Relaxed));
    let reserved = 1 << (space.0 >> Space::FIELD_BITS & Space::FIELD);
    if space.0 != 0 && address.wrapping_sub(space.start()) < reserved { address + space.size() } else { address }
}
