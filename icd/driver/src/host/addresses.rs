//! Device addresses that another run, in any process, can have again.
//!
//! A device address is a host address, so those that are captured come from parts of the address space where neither
//! programs, their heaps nor the system's own choices lie.

use std::sync::atomic::{AtomicUsize, Ordering};

use swrast_state::sparse::BLOCK_SIZE;

/// Where the space of sparse buffers is put, with its twin and its table: at 20 TiB.
pub(super) const SPARSE_SPACE: usize = 20 << 40;
/// The addresses of captured memory, from 24 to 32 TiB.
const CAPTURED: std::ops::Range<usize> = 24 << 40..32 << 40;

/// Where something that has a device address is put.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    Anywhere,
    /// Where a replay will find room.
    Captured,
    /// At this address, or nowhere.
    Replayed(u64),
}

impl Placement {
    /// From a create info's flag for capture and replay, and its opaque address, which is zero for none.
    pub fn new(is_captured: bool, opaque_address: u64) -> Self {
        match opaque_address {
            0 if is_captured => Self::Captured,
            0 => Self::Anywhere,
            address => Self::Replayed(address),
        }
    }

    /// The address to ask the system for, for memory of `size` bytes.
    pub fn wanted_address(self, size: usize) -> Option<usize> {
        /// How much of [`CAPTURED`] has been handed out. No address comes twice until all have, since a replay may free
        /// its memory later than the capture did. Relaxed: it publishes nothing.
        static USED: AtomicUsize = AtomicUsize::new(0);
        // A block is the largest page of any target.
        let size = size.next_multiple_of(BLOCK_SIZE as usize);
        match self {
            Self::Anywhere => None,
            Self::Captured => Some(CAPTURED.start + USED.fetch_add(size, Ordering::Relaxed) % CAPTURED.len()),
            Self::Replayed(address) => {
                let address = address as usize;
                if CAPTURED.contains(&address) {
                    USED.fetch_max(address - CAPTURED.start + size, Ordering::Relaxed);
                }
                Some(address)
            }
        }
    }
}
