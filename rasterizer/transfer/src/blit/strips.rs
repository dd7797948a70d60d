//! Blits from compressed images. Blocks are decoded a strip at a time, so memory does not grow with the height.

use std::array::from_fn;
use std::ops::{Range, RangeInclusive};

use swrast_format::Format;
use swrast_image::Surface;

use super::{Band, Plan};
use crate::copy::Memory;
use crate::decode::decode_rows;
use crate::region::for_each_band;

/// The most rows of blocks in a strip. A filter can straddle two.
const STRIP_ROWS: u32 = 2;

/// The blocks that hold the source texels of a blit.
pub(super) struct Blocks {
    surface: Surface,
    decoded: Format,
    /// The columns and rows of the first block that lie before the source texels.
    margin: [u32; 2],
    /// The width, height and slices of the source texels.
    extent: [u32; 3],
}

/// Rows without padding.
fn packed(address: *mut u8, format: Format, extent: [u32; 3]) -> Surface {
    Memory { address, row_length: 0, image_height: 0 }.surface(format, extent)
}

impl Blocks {
    /// The blocks around a box of a level's texels, if the level is compressed.
    ///
    /// # Safety
    /// The level must stay readable and unchanged while the result lives, since its methods read the blocks.
    pub unsafe fn new(level: Surface, origin: [u32; 3], extent: [u32; 3]) -> Option<Self> {
        let (decoded, [width, height]) = (level.format.decoded()?, level.format.block_extent());
        let margin = [origin[0] % width, origin[1] % height, 0];
        let surface =
            level.crop(from_fn(|axis| origin[axis] - margin[axis]), from_fn(|axis| extent[axis] + margin[axis]));
        Some(Self { surface, decoded, margin: [margin[0], margin[1]], extent })
    }

    /// The format and size of the source texels, without memory.
    pub fn shape(&self) -> Surface {
        packed(std::ptr::null_mut(), self.decoded, self.extent)
    }

    /// Calls `work` with bands that each read one strip.
    pub fn for_each_band(&self, plan: &Plan, work: &(dyn Fn(Band) + Sync)) {
        // The least cost gives the tallest shares, so that few strips are decoded by two threads.
        for_each_band(&plan.target, 1, &|slice, mut rest| {
            let mut memory = Vec::new();
            while !rest.is_empty() {
                let (rows, strip) = self.first_strip(plan, rest.clone());
                rest.start = rows.end;
                let (source, origin) = self.decode(strip, plan.z.taps[slice as usize].texels(), &mut memory);
                work(Band { plan, source, origin, slice, rows });
            }
        });
    }

    /// As many of the first target `rows` as one strip can serve, and that strip's rows of blocks.
    fn first_strip(&self, plan: &Plan, rows: Range<u32>) -> (Range<u32>, RangeInclusive<u32>) {
        let height = self.surface.format.block_extent()[1];
        let needs = |row: u32| plan.y.taps[row as usize].texels().map(|y| (y + self.margin[1]) / height);
        let [mut first, mut last] = needs(rows.start);
        for row in rows.clone() {
            // A mirrored blit goes up the source.
            let [upper, lower] = needs(row);
            if last.max(lower) - first.min(upper) >= STRIP_ROWS {
                return (rows.start..row, first..=last);
            }
            (first, last) = (first.min(upper), last.max(lower));
        }
        (rows, first..=last)
    }

    /// Decodes a strip of one or two slices into `memory`. Gives the source texels among them, and the row and slice
    /// at which those start.
    fn decode(&self, strip: RangeInclusive<u32>, [near, far]: [u32; 2], memory: &mut Vec<u8>) -> (Surface, [u32; 2]) {
        let height = self.surface.format.block_extent()[1];
        let (top, bottom) = (strip.start() * height, (strip.end() + 1) * height);
        let blocks = self.surface.crop([0, top, near], [u32::MAX, bottom - top, far - near + 1]);
        let mut texels = packed(std::ptr::null_mut(), self.decoded, [blocks.width, blocks.height, blocks.slices]);
        memory.resize(texels.slice_pitch * texels.slices as usize, 0);
        texels.address = memory.as_mut_ptr();
        for slice in 0..blocks.slices {
            // SAFETY: the blocks are part of a blit's source, and `memory` has room for their texels.
            unsafe { decode_rows(&blocks, &texels, slice, 0..blocks.blocks()[1]) };
        }
        let skipped = self.margin[1].saturating_sub(top);
        (texels.crop([self.margin[0], skipped, 0], [u32::MAX; 3]), [top + skipped - self.margin[1], near])
    }
}
