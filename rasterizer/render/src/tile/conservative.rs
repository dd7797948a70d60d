//! Finds the pixels of a tile that a convex polygon touches, and those that it covers fully.
//!
//! A square meets a convex polygon unless a side of either separates them. The entry's bounds stand for the sides of
//! the square. For those of the polygon, each edge function is tested at the square's best corner, or at its worst.

use swrast_simd::{I32x8, Mask8, Simd};
use swrast_state::fragment::{QUAD_BYTES, QUAD_ROW_BYTES, Quad, TILE_SIZE};

use super::depth_stencil::{DepthTest, StencilTest};
use super::scan::{Block, COLUMNS, LINES, Scan};
use crate::binning::{Projected, Reaches};
use crate::plan::PIXEL;

const _: () = assert!(TILE_SIZE == u64::BITS, "a row of a tile is one word");

/// A polygon, and the tile whose first pixel is at `origin`.
#[derive(Clone, Copy)]
pub(super) struct Hull<'h> {
    /// Clockwise.
    pub(super) corners: &'h [Projected],
    pub(super) origin: [u16; 2],
}

impl Scan<'_> {
    /// A bit for each pixel of row `y` that is within the bounds, and whose centre is within `reach` of the polygon.
    fn row(&self, hull: Hull, y: u16, reach: i32) -> u64 {
        if !(self.bounds.min[1]..self.bounds.max[1]).contains(&y) {
            return 0;
        }
        // All lengths are in half subpixels.
        let center = [hull.origin[0], hull.origin[1] + y].map(|pixel| i64::from((2 * i32::from(pixel) + 1) * PIXEL));
        let (mut start, mut end) = (i64::from(self.bounds.min[0]), i64::from(self.bounds.max[0]));
        let mut from = hull.corners[hull.corners.len() - 1].position.map(i64::from);
        for to in hull.corners.iter().map(|corner| corner.position.map(i64::from)) {
            let (a, b) = (from[1] - to[1], to[0] - from[0]);
            let first =
                a * (center[0] - 2 * from[0]) + b * (center[1] - 2 * from[1]) + (a.abs() + b.abs()) * i64::from(reach);
            let step = 2 * a * i64::from(PIXEL);
            match step {
                1.. => start = start.max(-first.div_euclid(step)),
                0 if first >= 0 => {}
                0 => return 0,
                _ => end = end.min(first.div_euclid(-step) + 1),
            }
            from = to;
        }
        if start < end { u64::MAX >> (i64::from(u64::BITS) - (end - start)) << start } else { 0 }
    }

    /// As [`Scan::run`], for all samples of the pixels that a polygon covers conservatively.
    ///
    /// # Safety
    /// As for [`Scan::run`].
    #[inline(always)]
    pub(super) unsafe fn conservatively<S: Simd>(
        &self,
        hull: Hull,
        depth_test: &DepthTest<S>,
        mut out: *mut Quad,
    ) -> *mut Quad {
        let reaches = Reaches::new(self.plan.render.raster);
        // A polygon with no area covers nothing fully.
        let has_area = hull.corners.len() > 2;
        if reaches.drawn < 0 && !has_area {
            return out;
        }
        let marks_full = has_area && self.plan.shader.is_some_and(|shader| shader.info().fully_covered);
        let stencil = StencilTest::new(&self.plan.early, self.primitive.front_facing != 0);
        let [anchor_x, anchor_y] = self.primitive.anchor;
        for y in (self.bounds.min[1] & !1..self.bounds.max[1]).step_by(2) {
            let rows = [y, y + 1].map(|y| self.row(hull, y, reaches.drawn));
            let (any, row_start) = (rows[0] | rows[1], out);
            for x in (any.trailing_zeros() & !1..u64::BITS - any.leading_zeros()).step_by(4) {
                let lanes = pixels(rows, x) | pixels(rows, x + 2) << 4;
                let block = Block {
                    values: [],
                    off_bounds: Mask8::<S>::from_bits(!lanes & 0xff).to_int(),
                    center: [
                        (I32x8::<S>::from_array(COLUMNS) + x as i32).to_float() - anchor_x,
                        (I32x8::<S>::from_array(LINES) + i32::from(y)).to_float() - anchor_y,
                    ],
                    offset: (u32::from(y) / 2 * QUAD_ROW_BYTES + x / 2 * QUAD_BYTES) as usize,
                    stencil: stencil.as_ref(),
                };
                // SAFETY: the block starts within the bounds, and `out` has advanced at most once for each earlier quad.
                out = unsafe { self.block::<S, true, true, 0>(&block, depth_test, out) };
            }
            if marks_full {
                let full = [y, y + 1].map(|y| self.row(hull, y, reaches.full));
                // SAFETY: the blocks of this row have just written these quads.
                for quad in unsafe { std::slice::from_raw_parts_mut(row_start, out.offset_from_unsigned(row_start)) } {
                    let x = u32::from(quad.offset) % QUAD_ROW_BYTES / QUAD_BYTES * 2;
                    quad.sample = (pixels(full, x) << Quad::FULLY_COVERED) as u16;
                }
            }
        }
        out
    }
}

/// The bits of the quad that starts at column `x` of two rows.
#[inline(always)]
fn pixels([upper, lower]: [u64; 2], x: u32) -> u32 {
    (upper.unbounded_shr(x) & 3 | (lower.unbounded_shr(x) & 3) << 2) as u32
}
