//! Pooled calls, in which one call of a [`Helper`](super::Helper) serves the blocks of several subgroups.
//!
//! The blocks lie at equal distances, and the bits of the mask above those of the lanes say which are meant. They are
//! zero for the first alone, so an ordinary call is a pooled one too. A helper that takes such calls ignores the lanes.

/// The most blocks in one call.
pub const MOST_BLOCKS: usize = 16;
/// The most inputs or outputs in one block.
pub const ROWS: usize = 16;
/// The bytes from one block to the next. It is an odd number of cache lines, which spreads the blocks over the cache.
pub const PITCH: usize = 576;
/// The bits of a mask that are for lanes.
pub const LANE_BITS: u32 = 8;

/// The mask of a call with the blocks whose bits are set.
#[inline(always)]
pub const fn mask(blocks: u32) -> u32 {
    (blocks ^ 1) << LANE_BITS
}

/// A bit for each block of a call with this mask.
#[inline(always)]
pub const fn blocks(mask: u32) -> u32 {
    (mask >> LANE_BITS ^ 1) % (1 << MOST_BLOCKS)
}
