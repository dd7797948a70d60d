//! Finds the samples of a tile that a primitive covers, two quads at a time, and runs the early tests on them.
//!
//! A sample is covered where every edge function is at least zero, so the sign of their union of bits tests them all.
//! There are three ways through a primitive, which find the same samples: [`Scan::fill`] where nothing needs a test,
//! [spans](super::spans) for one sample to a pixel, and [`Scan::blocks`] for several samples and for tiny triangles.
//!
//! No way branches on whether a quad is empty. Each writes the quad anyway, and advances past it only if it is not. So
//! they write a little beyond the end that they give.

use std::mem::offset_of;

use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd};
use swrast_state::fragment::{
    Coverage, FIRST_PIXEL, Linear, PLANE_BYTES, Primitive, QUAD_BYTES, QUAD_ROW_BYTES, Quad, TILE_SIZE,
};
use swrast_state::raster::MAX_SAMPLES;

use super::depth_stencil::{DepthTest, Sample, StencilTest, TestPlanes};
use super::hierarchy::Blocks;
use super::setup::{EDGES, Edges};
use crate::bounds::Bounds;
use crate::plan::Plan;

/// The rows of quads in a tile.
const ROWS: usize = TILE_SIZE as usize / 2;
/// The width from which each row is narrowed to the part that the edges may enclose.
const NARROWED_WIDTH: i32 = 12;
/// The column and row of each lane within a block of two quads.
pub(super) const COLUMNS: [i32; LANES] = [0, 1, 0, 1, 2, 3, 2, 3];
pub(super) const LINES: [i32; LANES] = [0, 0, 1, 1, 0, 0, 1, 1];
const DEPTH: usize = Linear::Depth as usize;

/// One primitive in one tile.
pub(super) struct Scan<'s> {
    pub(super) plan: &'s Plan<'s>,
    pub(super) edges: &'s Edges,
    pub(super) primitive: &'s Primitive,
    /// Counted from the tile's first pixel.
    pub(super) bounds: Bounds,
    /// The value for [`Quad::primitive`].
    pub(super) number: u32,
    pub(super) planes: TestPlanes,
    /// Outside these, every sample would fail the depth test.
    pub(super) visible: Blocks,
}

impl Scan<'_> {
    /// Whether every sample within the bounds survives.
    #[inline(always)]
    pub(super) fn is_solid(&self) -> bool {
        let Plan { early, samples, .. } = self.plan;
        self.edges.covers_all
            && !early.reads_depth()
            && early.stencil.is_none()
            && samples.enabled.count_ones() == u32::from(samples.count)
    }

    /// Writes the surviving quads from `out` on, and gives their end.
    ///
    /// # Safety
    /// The bounds must be part of the tile, and not empty. There must be room for all their quads and a burst. The
    /// planes that the early tests use must be resident, with as many samples as the plan has.
    #[inline(always)]
    pub(super) unsafe fn run<S: Simd>(&self, depth_test: &DepthTest<S>, out: *mut Quad) -> *mut Quad {
        // SAFETY: every way asks for just what this function does.
        unsafe {
            match (self.plan.samples.is_single(), self.plan.early.is_depth_only()) {
                _ if self.is_solid() => self.fill::<S>(out),
                (true, true) if !depth_test.enabled => self.untested_spans::<S>(out),
                (true, true) => self.tested_spans::<S, false>(depth_test, out),
                (true, false) => self.tested_spans::<S, true>(depth_test, out),
                (false, true) => self.blocks::<S, true, false, EDGES>(depth_test, out),
                (false, false) => self.blocks::<S, true, true, EDGES>(depth_test, out),
            }
        }
    }

    /// Writes every quad within the bounds.
    ///
    /// # Safety
    /// As for [`Scan::run`].
    #[inline(always)]
    unsafe fn fill<S: Simd>(&self, mut out: *mut Quad) -> *mut Quad {
        let Bounds { min, max } = self.bounds;
        let (first, last) = ([min[0] / 2, min[1] / 2], [(max[0] - 1) / 2, (max[1] - 1) / 2]);
        let all = Coverage::MAX >> (Coverage::BITS - 4 * u32::from(self.plan.samples.count));
        // Where the bounds have an odd side, they cut its quads in half. The mask names the pixels that stay.
        let keep = |cut: bool, pixels: u32| if cut { FIRST_PIXEL * pixels } else { Coverage::MAX };
        let (left, right) = (keep(min[0] & 1 != 0, 0b1010), keep(max[0] & 1 != 0, 0b0101));
        let columns = usize::from(last[0] - first[0]) + 1;
        for row in first[1]..last[1] + 1 {
            let coverage = all & keep(2 * row < min[1], 0b1100) & keep(2 * row + 1 == max[1], 0b0011);
            let offset = row * QUAD_ROW_BYTES as u16 + first[0] * QUAD_BYTES as u16;
            let quad = Quad { offset, sample: 0, primitive: self.number, coverage, rasterized: coverage };
            // SAFETY: there is room for every quad of the bounds, and for the one more that an odd row writes.
            unsafe {
                let mut pair = I32x8::<S>::from_array(bytemuck::cast([quad; 2])) + offset_steps([0, 1]);
                for column in (0..columns).step_by(2) {
                    pair.store(out.add(column));
                    pair += offset_steps([2, 2]);
                }
                if left & right != Coverage::MAX {
                    for (end, kept) in [(out, left), (out.add(columns - 1), right)] {
                        (*end).coverage &= kept;
                        (*end).rasterized &= kept;
                    }
                }
                out = out.add(columns);
            }
        }
        out
    }

    /// For each row of quads, the columns outside which nothing is covered. They count from the first quad.
    #[inline(always)]
    fn narrowed_rows<S: Simd>(&self, rows: usize, width: i32) -> [[i32; ROWS]; 2] {
        let edges = self.edges;
        let mut spans = [[0; ROWS]; 2];
        for first in (0..rows.min(ROWS)).step_by(LANES) {
            let line = (I32x8::<S>::INDEX + first as i32) << 1;
            let (mut start, mut end) = (F32x8::<S>::ZERO, F32x8::<S>::splat(width as f32));
            for edge in 0..EDGES {
                let (a, b) = (edges.per_column[edge], edges.per_row[edge]);
                // The largest value over both lines and all samples gives the widest span that any of them has.
                let highest = edges.start_range(edge, self.plan.samples.count.into())[1] + b.max(0);
                let crossing = (line * b + highest).to_float() / -(a as f32);
                if a > 0 {
                    start = start.max(crossing);
                } else if a < 0 {
                    // One for the pixel past the last, and a little for the rounding of the quotient.
                    end = end.min(crossing + 1.01);
                }
            }
            spans[0][first..first + LANES]
                .copy_from_slice(&(start.min(end).max(F32x8::ZERO).trunc_int() & !1).to_array());
            spans[1][first..first + LANES].copy_from_slice(&end.max(F32x8::ZERO).trunc_int().to_array());
        }
        spans
    }

    /// Tests each block of 4x2 pixels against the first `N` edges. `MULTI` allows any samples, and `GENERAL` any tests.
    ///
    /// # Safety
    /// As for [`Scan::run`].
    #[inline(always)]
    pub(super) unsafe fn blocks<S: Simd, const MULTI: bool, const GENERAL: bool, const N: usize>(
        &self,
        depth_test: &DepthTest<S>,
        mut out: *mut Quad,
    ) -> *mut Quad {
        let Self { edges, primitive, bounds: Bounds { min, max }, .. } = *self;
        let (left, top) = (i32::from(min[0] & !1), i32::from(min[1] & !1));
        let (width, rows) = (i32::from(max[0]) - left, (i32::from(max[1]) - top + 1) as usize / 2);
        let narrowed;
        let spans = if N == EDGES && width > NARROWED_WIDTH && !edges.covers_all {
            narrowed = self.narrowed_rows::<S>(rows, width);
            Some(&narrowed)
        } else {
            None
        };

        let (columns, lines) = (I32x8::<S>::from_array(COLUMNS), I32x8::<S>::from_array(LINES));
        // The edge functions in the first block of the row. From there on they are stepped, which is exact.
        let mut row_values = [I32x8::<S>::ZERO; N];
        for (edge, value) in row_values.iter_mut().enumerate() {
            let start = if MULTI { 0 } else { edges.start[0][edge] };
            *value = columns * edges.per_column[edge] + (-lines & edges.per_row[edge]) + start;
        }
        let stencil = if GENERAL { StencilTest::new(&self.plan.early, primitive.front_facing != 0) } else { None };
        let mut y = lines + top;
        let mut row_offset = top as usize / 2 * QUAD_ROW_BYTES as usize + left as usize / 2 * QUAD_BYTES as usize;
        for row in 0..rows {
            let (mut column, end) = match spans {
                Some(spans) => (spans[0][row % ROWS], spans[1][row % ROWS]),
                None => (0, width),
            };
            let mut values = row_values;
            for edge in 0..N {
                if spans.is_some() {
                    values[edge] += I32x8::splat(edges.per_column[edge] * column);
                }
                row_values[edge] += I32x8::splat(2 * edges.per_row[edge]);
            }
            let off_row = (y - i32::from(min[1])) | (I32x8::splat(i32::from(max[1]) - 1) - y);
            let dy = y.to_float() - primitive.anchor[1];
            let mut x = columns + (left + column);
            let mut offset = row_offset + column as usize / 2 * QUAD_BYTES as usize;
            while column < end {
                let block = Block {
                    values,
                    off_bounds: off_row | (x - i32::from(min[0])) | (I32x8::splat(i32::from(max[0]) - 1) - x),
                    center: [x.to_float() - primitive.anchor[0], dy],
                    offset,
                    stencil: stencil.as_ref(),
                };
                // SAFETY: the block starts within the bounds, and `out` has advanced at most once for each earlier quad.
                out = unsafe { self.block::<S, MULTI, GENERAL, N>(&block, depth_test, out) };
                for (value, step) in values.iter_mut().zip(edges.per_column) {
                    *value += I32x8::splat(4 * step);
                }
                x += I32x8::splat(4);
                column += 4;
                offset += 2 * QUAD_BYTES as usize;
            }
            y += I32x8::splat(2);
            row_offset += QUAD_ROW_BYTES as usize;
        }
        out
    }

    /// Writes both quads of a block, and moves past those that are not empty.
    ///
    /// # Safety
    /// The block starts in the tile, the planes that the early tests use are resident, and `out` has room for two quads.
    #[inline(always)]
    pub(super) unsafe fn block<S: Simd, const MULTI: bool, const GENERAL: bool, const N: usize>(
        &self,
        block: &Block<S, N>,
        depth_test: &DepthTest<S>,
        out: *mut Quad,
    ) -> *mut Quad {
        let samples = &self.plan.samples;
        // For each quad, the live samples in the low half and the covered ones in the high half.
        let masks: [u64; 2] = if MULTI {
            let (mut covered, mut alive) = (I32x8::<S>::ZERO, I32x8::<S>::ZERO);
            let mut bit = I32x8::<S>::from_array([1, 2, 4, 8, 1, 2, 4, 8]);
            for sample in 0..usize::from(samples.count).min(MAX_SAMPLES) {
                if samples.enabled >> sample & 1 != 0 {
                    // SAFETY: the caller vouches for the block, and the sample is one of the plan's.
                    let (inside, passed) = unsafe { self.sample::<S, MULTI, GENERAL, N>(block, sample, depth_test) };
                    covered |= inside.to_int() & bit;
                    alive |= passed.to_int() & bit;
                }
                bit = bit << 4;
            }
            // Each lane holds its own pixel's bits. Unite the four lanes of each quad.
            let pairs = alive.interleave_low(covered) | alive.interleave_high(covered);
            let [first, _, second, _]: [u64; 4] = bytemuck::cast((pairs | pairs.high_pairs(pairs)).to_array());
            [first, second]
        } else {
            // SAFETY: the caller vouches for the block, and every plan has a first sample.
            let (_, passed) = unsafe { self.sample::<S, MULTI, GENERAL, N>(block, 0, depth_test) };
            // A pixel that has lost its only sample is a helper. As on the other ways, it counts as not covered.
            let lanes = u64::from(passed.bits()) * (1 << 32 | 1);
            [lanes & spread(0xff), lanes >> 4 & spread(0xff)]
        };
        let place = block.offset as u64 | u64::from(self.number) << 32;
        // SAFETY: there is room for two quads, each of which is two words. An empty one is overwritten by the next.
        unsafe {
            out.cast::<[u64; 2]>().write_unaligned([place, masks[0]]);
            let out = out.add(usize::from(masks[0] as Coverage != 0));
            out.cast::<[u64; 2]>().write_unaligned([place + u64::from(QUAD_BYTES), masks[1]]);
            out.add(usize::from(masks[1] as Coverage != 0))
        }
    }

    /// The lanes of a block in which a sample is covered, and those in which it also passes the early tests.
    ///
    /// # Safety
    /// The block starts in the tile, and the planes that the early tests use are resident and have this sample.
    #[inline(always)]
    unsafe fn sample<S: Simd, const MULTI: bool, const GENERAL: bool, const N: usize>(
        &self,
        block: &Block<S, N>,
        sample: usize,
        depth_test: &DepthTest<S>,
    ) -> (Mask8<S>, Mask8<S>) {
        let Self { plan, edges, primitive, planes, .. } = *self;
        let mut outside = block.off_bounds;
        for edge in 0..N {
            outside |= if MULTI { block.values[edge] + edges.start[sample][edge] } else { block.values[edge] };
        }
        let alive = outside.gt(I32x8::splat(-1));
        if !GENERAL && !depth_test.enabled {
            return (alive, alive);
        }
        let [mut x, mut y] = block.center;
        if MULTI {
            (x, y) = (x + plan.samples.offsets[0][sample], y + plan.samples.offsets[1][sample]);
        }
        let row = y.mul_add(F32x8::splat(primitive.ddy[DEPTH]), F32x8::splat(primitive.origin[DEPTH]));
        let depth = x.mul_add(F32x8::splat(primitive.ddx[DEPTH]), row);
        let at = block.offset + sample * PLANE_BYTES as usize;
        // SAFETY: the sample's planes are resident, and the block starts in the tile. If it overhangs, it ends in the
        // next row or the padding, where no lane is alive and so nothing changes.
        let passed = unsafe {
            if GENERAL {
                let offsets = [at, at + QUAD_BYTES as usize];
                Sample { offsets, alive, depth, reference: None }.test(&plan.early, depth_test, block.stencil, planes)
            } else {
                depth_test.adjacent(planes.depth.add(at), depth, alive)
            }
        };
        (alive, passed)
    }
}

/// Two adjacent quads.
pub(super) struct Block<'b, S: Simd, const N: usize> {
    /// The edge functions. With several samples, each sample's start value is still to be added.
    pub(super) values: [I32x8<S>; N],
    /// Negative in the pixels outside the bounds.
    pub(super) off_bounds: I32x8<S>,
    /// The pixel centres relative to the primitive's anchor.
    pub(super) center: [F32x8<S>; 2],
    /// The offset in a plane.
    pub(super) offset: usize,
    /// The stencil test of the primitive's face.
    pub(super) stencil: Option<&'b StencilTest<S>>,
}

const _: () = assert!(
    offset_of!(Quad, offset) == 0 && offset_of!(Quad, primitive) == 4 && offset_of!(Quad, coverage) == 8,
    "quads are written as whole words"
);

/// What moves each of two quads right by a number of quads.
#[inline(always)]
pub(super) fn offset_steps<S: Simd>([first, second]: [i32; 2]) -> I32x8<S> {
    I32x8::from_array([first * QUAD_BYTES as i32, 0, 0, 0, second * QUAD_BYTES as i32, 0, 0, 0])
}

/// From a bit for each lane to the first sample's coverage of both quads, one in each half.
#[inline(always)]
pub(super) fn spread(lanes: u32) -> u64 {
    u64::from(lanes & 0xf) | u64::from(lanes >> 4) << 32
}
