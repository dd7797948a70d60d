//! Finds the samples of a tile that a primitive covers, two quads at a time, and runs the early tests on them.

use swrast_simd::{F32x8, I32x8, LANES, dispatch};
use swrast_state::fragment::{
    Coverage, FIRST_PIXEL, Linear, PLANE_BYTES, Primitive, QUAD_BYTES, QUAD_ROW_BYTES, Quad, TILE_SIZE,
};
use swrast_state::raster::MAX_SAMPLES;

use super::depth_stencil::{DepthFormat, DepthTest, Sample, TestPlanes};
use super::setup::{EDGES, Edges};
use crate::bounds::Bounds;
use crate::plan::Plan;

/// The rows of quads in a tile.
const ROWS: usize = TILE_SIZE as usize / 2;
/// The width from which each row is narrowed to the part that the edges may enclose.
const NARROWED_WIDTH: i32 = 12;
/// The column and row of each lane within a block of two quads.
const COLUMNS: [i32; LANES] = [0, 1, 0, 1, 2, 3, 2, 3];
const LINES: [i32; LANES] = [0, 0, 1, 1, 0, 0, 1, 1];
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
    pub(super) depth_format: DepthFormat,
    pub(super) planes: TestPlanes,
}

dispatch! {
    /// Keeps the rarer and larger forms of the loop out of the one for single-sampled small triangles.
    unsafe fn scan_samples<A>(scan: &Scan, out: *mut Quad) -> *mut Quad {
        let tests = &scan.plan.early;
        // SAFETY: the contract of `Scan::run`.
        unsafe {
            if tests.stencil.is_some() || tests.bounds.is_some() {
                scan.blocks::<A, true, true>(out)
            } else {
                scan.blocks::<A, true, false>(out)
            }
        }
    }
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
    /// There must be room for a tile of quads and two more, and the planes that the early tests use must be resident.
    #[inline(always)]
    pub(super) unsafe fn run<const A: bool>(&self, out: *mut Quad) -> *mut Quad {
        let Plan { early, samples, .. } = self.plan;
        // SAFETY: the caller's contract.
        unsafe {
            if self.is_solid() {
                self.fill(out)
            } else if (samples.count, samples.enabled) == (1, 1) && early.stencil.is_none() && early.bounds.is_none() {
                self.blocks::<A, false, false>(out)
            } else {
                scan_samples(self, out)
            }
        }
    }

    /// Writes every quad within the bounds.
    #[inline(always)]
    unsafe fn fill(&self, mut out: *mut Quad) -> *mut Quad {
        let Bounds { min, max } = self.bounds;
        let (first, last) = ([min[0] / 2, min[1] / 2], [(max[0] - 1) / 2, (max[1] - 1) / 2]);
        let all = Coverage::MAX >> (Coverage::BITS - 4 * u32::from(self.plan.samples.count));
        let keep = |cut: bool, pixels: u32| if cut { FIRST_PIXEL * pixels } else { Coverage::MAX };
        let (left, right) = (keep(min[0] & 1 != 0, 0b1010), keep(max[0] & 1 != 0, 0b0101));
        let columns = usize::from(last[0] - first[0]) + 1;
        for row in first[1]..last[1] + 1 {
            let coverage = all & keep(2 * row < min[1], 0b1100) & keep(2 * row + 1 == max[1], 0b0011);
            let offset = row * QUAD_ROW_BYTES as u16 + first[0] * QUAD_BYTES as u16;
            let quad = Quad { offset, sample: 0, primitive: self.number, coverage, rasterized: coverage };
            // SAFETY: the contract of `run`.
            unsafe {
                let mut words: [u32; 4] = bytemuck::cast(quad);
                for column in 0..columns {
                    out.add(column).cast::<[u32; 4]>().write(words);
                    words = [words[0] + QUAD_BYTES, words[1], words[2], words[3]];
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
    fn spans<const A: bool>(&self, rows: usize, width: i32) -> [[i32; ROWS]; 2] {
        let edges = self.edges;
        let mut spans = [[0; ROWS]; 2];
        for first in (0..rows.min(ROWS)).step_by(LANES) {
            let line = (I32x8::<A>::INDEX + first as i32) << 1;
            let (mut start, mut end) = (F32x8::<A>::ZERO, F32x8::<A>::splat(width as f32));
            for edge in 0..EDGES {
                let (a, b) = (edges.per_column[edge], edges.per_row[edge]);
                let highest = edges.start_range(edge, self.plan.samples.count.into())[1] + b.max(0);
                let crossing = (line * b + highest).to_float() / -(a as f32);
                if a > 0 {
                    start = start.max(crossing);
                } else if a < 0 {
                    end = end.min(crossing + 1.01);
                }
            }
            spans[0][first..first + LANES]
                .copy_from_slice(&(start.min(end).max(F32x8::ZERO).trunc_int() & !1).to_array());
            spans[1][first..first + LANES].copy_from_slice(&end.max(F32x8::ZERO).trunc_int().to_array());
        }
        spans
    }

    /// Tests each block of 4x2 pixels. `MULTI` allows any samples, and `GENERAL` any tests.
    #[inline(always)]
    unsafe fn blocks<const A: bool, const MULTI: bool, const GENERAL: bool>(&self, mut out: *mut Quad) -> *mut Quad {
        let Self { plan, edges, primitive, bounds, number, depth_format, planes } = *self;
        let (tests, samples) = (&plan.early, &plan.samples);
        let (min, max) =
            ([i32::from(bounds.min[0]), bounds.min[1].into()], [i32::from(bounds.max[0]), bounds.max[1].into()]);
        let (left, top) = (min[0] & !1, min[1] & !1);
        let (width, rows) = (max[0] - left, (max[1] - top + 1) as usize / 2);
        let narrowed;
        let spans = if width > NARROWED_WIDTH && !edges.covers_all {
            narrowed = self.spans::<A>(rows, width);
            Some(&narrowed)
        } else {
            None
        };

        let [low, high] = plan.depth_range(primitive.viewport as usize, depth_format.largest.is_none());
        let depth_test = DepthTest::new(tests, depth_format, [F32x8::<A>::splat(low), F32x8::splat(high)]);
        let has_depth = tests.depth.is_some();
        let (origin, ddx, ddy) = (
            F32x8::splat(primitive.origin[DEPTH]),
            F32x8::splat(primitive.ddx[DEPTH]),
            F32x8::splat(primitive.ddy[DEPTH]),
        );

        let (columns, lines) = (I32x8::<A>::from_array(COLUMNS), I32x8::<A>::from_array(LINES));
        let mut row_values = [I32x8::<A>::ZERO; EDGES];
        for (edge, value) in row_values.iter_mut().enumerate() {
            *value = columns * edges.per_column[edge]
                + lines * edges.per_row[edge]
                + if MULTI { 0 } else { edges.start[0][edge] };
        }
        let mut y = lines + top;
        for row in 0..rows {
            let (mut column, end) = spans.map_or((0, width), |spans| (spans[0][row % ROWS], spans[1][row % ROWS]));
            let mut values = row_values;
            for edge in 0..EDGES {
                if spans.is_some() {
                    values[edge] += I32x8::splat(edges.per_column[edge] * column);
                }
                row_values[edge] += I32x8::splat(2 * edges.per_row[edge]);
            }
            let off_row = (y - min[1]) | (I32x8::splat(max[1] - 1) - y);
            let dy = y.to_float() - primitive.anchor[1];
            let row_depth = dy.mul_add(ddy, origin);
            let mut x = columns + (left + column);
            let mut offset =
                (top as usize / 2 + row) * QUAD_ROW_BYTES as usize + (left + column) as usize / 2 * QUAD_BYTES as usize;
            while column < end {
                let off_bounds = off_row | (x - min[0]) | (I32x8::splat(max[0] - 1) - x);
                let dx = x.to_float() - primitive.anchor[0];
                let (mut rasterized, mut coverage) = (0, 0);
                let mut remaining = if MULTI { samples.enabled } else { 1 };
                while remaining != 0 {
                    let sample = remaining.trailing_zeros() as usize % MAX_SAMPLES;
                    remaining &= remaining - 1;
                    let mut outside = off_bounds;
                    for (value, start) in values.into_iter().zip(edges.start[sample]) {
                        outside |= if MULTI { value + start } else { value };
                    }
                    let mut alive = outside.gt(I32x8::splat(-1));
                    rasterized |= spread(alive.bits()) << (4 * sample);
                    if GENERAL || has_depth {
                        let depth = if MULTI {
                            let (dx, dy) = (dx + samples.offset(sample, 0), dy + samples.offset(sample, 1));
                            dx.mul_add(ddx, dy.mul_add(ddy, origin))
                        } else {
                            dx.mul_add(ddx, row_depth)
                        };
                        let at = offset + sample * PLANE_BYTES as usize;
                        // SAFETY: the contract of `run`. A block that overhangs the tile ends in the next row or the
                        // padding, and changes nothing there.
                        alive = unsafe {
                            if GENERAL {
                                let (offsets, front) = ([at, at + QUAD_BYTES as usize], primitive.front_facing != 0);
                                Sample { offsets, alive, depth, front, reference: None }.test(
                                    tests,
                                    &depth_test,
                                    planes,
                                )
                            } else {
                                depth_test.adjacent(planes.depth.add(at), depth, alive)
                            }
                        };
                    }
                    coverage |= spread(alive.bits()) << (4 * sample);
                }
                for half in 0..2 {
                    let quad = Quad {
                        offset: (offset + half * QUAD_BYTES as usize) as u16,
                        sample: 0,
                        primitive: number,
                        coverage: (coverage >> (32 * half)) as Coverage,
                        rasterized: (rasterized >> (32 * half)) as Coverage,
                    };
                    // SAFETY: the contract of `run`. An empty quad is overwritten by the next.
                    unsafe {
                        out.write(quad);
                        out = out.add(usize::from(quad.coverage != 0));
                    }
                }
                for (value, step) in values.iter_mut().zip(edges.per_column) {
                    *value += I32x8::splat(4 * step);
                }
                x += I32x8::splat(4);
                column += 4;
                offset += 2 * QUAD_BYTES as usize;
            }
            y += I32x8::splat(2);
        }
        out
    }
}

/// From a bit for each lane to the first sample's coverage of both quads, one in each half.
#[inline(always)]
pub(super) fn spread(lanes: u32) -> u64 {
    u64::from(lanes & 0xf) | u64::from(lanes >> 4) << 32
}
