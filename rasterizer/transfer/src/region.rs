//! Boxes of texel blocks, and parallel loops over their rows.

use std::ops::Range;

use swrast_format::Aspect;
use swrast_image::{BoundImage, Surface};

/// The bytes that one item of a parallel loop should move, so that it outweighs waking a thread.
pub(crate) const BYTES_PER_ITEM: usize = 192 << 10;

/// A texel of an image, at which a region starts.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// The image.
    pub image: BoundImage<'a>,
    /// One of its aspects.
    pub aspect: Aspect,
    /// The mip level.
    pub level: u32,
    /// x and y in texels, and the slice: the array layer plus the z offset.
    pub origin: [u32; 3],
}

impl Place<'_> {
    /// The region of this width, height and slice count.
    pub(crate) fn region(&self, extent: [u32; 3]) -> Surface {
        self.image.surface(self.aspect, self.level).crop(self.origin, extent)
    }
}

/// The bytes in one row of blocks.
pub(crate) fn row_size(surface: &Surface) -> usize {
    surface.blocks()[0] as usize * surface.format.block_size() as usize
}

/// One row of blocks.
///
/// # Safety
/// The surface has this row, and nothing writes to it during `'a`.
pub(crate) unsafe fn row<'a>(surface: &Surface, y: u32, slice: u32, sample: u32) -> &'a [u8] {
    // SAFETY: a row that the surface has is `row_size` bytes of live memory, which stay as they are.
    unsafe { std::slice::from_raw_parts(surface.row(y, slice, sample), row_size(surface)) }
}

/// One row of blocks, to write.
///
/// # Safety
/// The surface has this row, and nothing else uses it during `'a`.
pub(crate) unsafe fn row_mut<'a>(surface: &Surface, y: u32, slice: u32, sample: u32) -> &'a mut [u8] {
    // SAFETY: a row that the surface has is `row_size` bytes of live memory, which have no other user.
    unsafe { std::slice::from_raw_parts_mut(surface.row(y, slice, sample), row_size(surface)) }
}

/// Calls `work` with a slice and some of its rows of blocks, so that each row of `surface` comes once.
/// `cost` says how many copied bytes the work on one of the surface's bytes is worth.
pub(crate) fn for_each_band(surface: &Surface, cost: usize, work: &(dyn Fn(u32, Range<u32>) + Sync)) {
    let rows = surface.blocks()[1] as usize;
    let row_cost = row_size(surface) * surface.samples as usize * cost;
    if rows == 0 || row_cost == 0 {
        return;
    }
    swrast_pool::for_each_range(rows * surface.slices as usize, BYTES_PER_ITEM.div_ceil(row_cost), |all| {
        for slice in all.start / rows..all.end.div_ceil(rows) {
            let first = slice * rows;
            work(slice as u32, all.start.saturating_sub(first) as u32..(all.end - first).min(rows) as u32);
        }
    });
}
