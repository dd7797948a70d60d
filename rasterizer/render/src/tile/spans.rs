//! Scans a primitive with one sample to a pixel. It solves the edge functions for each row's first and last pixel, so
//! the work on a pixel is its tests alone.

use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd};
use swrast_state::fragment::{Linear, QUAD_BYTES, QUAD_ROW_BYTES, Quad, TILE_SIZE};

use super::depth_stencil::{DepthTest, Sample, StencilTest};
use super::scan::{COLUMNS, LINES, Scan, offset_steps};
use crate::bounds::Bounds;

/// The rows of quads in a tile.
const ROWS: usize = TILE_SIZE as usize / 2;
/// The quads that are written at once, of which the last may be left over.
pub(super) const BURST: usize = 8;
const DEPTH: usize = Linear::Depth as usize;

/// By the live lanes of a block: its quads that are not empty, with offsets from the first, and their number.
static SURVIVORS: ([[Quad; 2]; 256], [u8; 256]) = {
    let empty = Quad { offset: 0, sample: 0, primitive: 0, coverage: 0, rasterized: 0 };
    let (mut quads, mut counts) = ([[empty; 2]; 256], [0; 256]);
    let mut index = 0;
    while index < 2 * 256 {
        let (lanes, half) = (index / 2, index % 2);
        let (coverage, offset) = ((lanes >> (4 * half) & 0xf) as u32, half as u16 * QUAD_BYTES as u16);
        if coverage != 0 {
            quads[lanes][counts[lanes] as usize] = Quad { offset, coverage, rasterized: coverage, ..empty };
            counts[lanes] += 1;
        }
        index += 1;
    }
    (quads, counts)
};

/// The covered pixels of each row of quads, in columns of the tile.
struct Spans {
    /// For its upper and lower line, the first pixel and the one past the last. An empty line ends at 0.
    starts: [[i32; ROWS]; 2],
    ends: [[i32; ROWS]; 2],
    /// A bit for each row with a covered pixel.
    rows: u32,
    /// The first line of row 0.
    top: usize,
}

impl Spans {
    #[inline(always)]
    fn new<S: Simd>(scan: &Scan) -> Self {
        let (edges, Bounds { min, max }) = (scan.edges, scan.bounds);
        let (left, top) = (i32::from(min[0] & !1), i32::from(min[1] & !1));
        let mut spans = Self { starts: [[0; ROWS]; 2], ends: [[0; ROWS]; 2], rows: 0, top: top as usize };
        let (lines, count) = (i32::from(max[1]) - top, if edges.covers_all { 0 } else { edges.count });
        for first in (0..(lines as usize).div_ceil(2).min(ROWS)).step_by(LANES) {
            let upper = (I32x8::<S>::INDEX + first as i32) << 1;
            let mut starts = [I32x8::<S>::splat(i32::from(min[0]) - left); 2];
            let mut ends = [I32x8::<S>::splat(i32::from(max[0]) - left); 2];
            for edge in 0..count {
                let (a, b) = (edges.per_column[edge], edges.per_row[edge]);
                let (scale, falls, value) = (-1.0 / a as f32, a >> 31, upper * b + edges.start[0][edge]);
                for (line, value) in [value, value + b].into_iter().enumerate() {
                    // The nearest pixel to the crossing is on one side of it or the other, and the exact function says
                    // which. An edge along the row crosses at an infinity, or at NaN if the row lies on it.
                    let (low, high) = (F32x8::splat(-1.0), F32x8::splat(TILE_SIZE as f32));
                    let nearest = (value.to_float() * scale).clamp(low, high).round_int();
                    let outside = (nearest * a + value) >> 31;
                    starts[line] = starts[line].max((nearest - outside) | falls);
                    ends[line] = ends[line].min(nearest + outside + (1 + (!falls & (2 * TILE_SIZE as i32))));
                }
            }
            for line in 0..2 {
                let y = upper + line as i32;
                let within = y.lt(I32x8::splat(lines)) & y.gt(I32x8::splat(i32::from(min[1]) - top - 1));
                let covered = starts[line].lt(ends[line]) & within;
                let start = covered.select_int(starts[line] + left, I32x8::splat(TILE_SIZE as i32 - 1));
                spans.starts[line][first..first + LANES].copy_from_slice(&start.to_array());
                let end = (ends[line] + left) & covered.to_int();
                spans.ends[line][first..first + LANES].copy_from_slice(&end.to_array());
                spans.rows |= covered.bits() << first;
            }
        }
        spans
    }

    /// Takes the next row that is not empty.
    #[inline(always)]
    fn next_row(&mut self) -> Option<usize> {
        let row = (self.rows != 0).then_some(self.rows.trailing_zeros() as usize % ROWS);
        self.rows &= self.rows.wrapping_sub(1);
        row
    }

    /// A bit for each covered pixel of one line of a row.
    #[inline(always)]
    fn pixels(&self, row: usize, line: usize) -> u64 {
        !u64::MAX.unbounded_shl(self.ends[line][row] as u32) & u64::MAX.wrapping_shl(self.starts[line][row] as u32)
    }

    #[inline(always)]
    fn offset(&self, row: usize, column: usize) -> usize {
        (self.top / 2 + row) * QUAD_ROW_BYTES as usize + column / 2 * QUAD_BYTES as usize
    }
}

impl Scan<'_> {
    /// Two quads of the primitive at an offset, with no coverage.
    #[inline(always)]
    fn blank_quads<S: Simd>(&self, offset: usize) -> I32x8<S> {
        let number = self.number as i32;
        I32x8::from_array([0, number, 0, 0, 0, number, 0, 0])
            | I32x8::splat(offset as i32) & I32x8::from_array([-1, 0, 0, 0, -1, 0, 0, 0])
    }

    /// Writes every covered quad.
    ///
    /// # Safety
    /// As for [`Scan::run`].
    #[inline(always)]
    pub(super) unsafe fn untested_spans<S: Simd>(&self, mut out: *mut Quad) -> *mut Quad {
        const EVEN: u64 = u64::MAX / 3;
        let mut spans = Spans::new::<S>(self);
        while let Some(row) = spans.next_row() {
            let (upper, lower) = (spans.pixels(row, 0), spans.pixels(row, 1));
            // Both bits of each covered quad. The two lines of a sliver may lie far apart.
            let mut left = (((upper | lower) | (upper | lower) >> 1) & EVEN) * 3;
            while left != 0 {
                let column = left.trailing_zeros();
                let width = (!(left >> column) | 1 << (2 * BURST)).trailing_zeros();
                left &= !(((1 << width) - 1) << column);
                let lines = I32x8::<S>::splat((upper >> column & 0xffff | lower >> column << 16) as i32);
                let blank = self.blank_quads::<S>(spans.offset(row, column as usize));
                for first in (0..BURST as i32).step_by(2) {
                    let (low, high) = (2 * first, 2 * first + 2);
                    let bits = lines.shr_logical_by(I32x8::from_array([32, 32, low, low, 32, 32, high, high]));
                    let quads =
                        (blank + offset_steps([first, first + 1])) | bits & 0b11 | bits.shr_logical(14) & 0b1100;
                    // SAFETY: the caller's contract.
                    unsafe { quads.store(out.add(first as usize)) };
                }
                out = out.wrapping_add(width as usize / 2);
            }
        }
        out
    }

    /// Writes the quads that pass the depth test, or with `GENERAL` any early tests.
    ///
    /// # Safety
    /// As for [`Scan::run`].
    #[inline(always)]
    pub(super) unsafe fn tested_spans<S: Simd, const GENERAL: bool>(
        &self,
        depth_test: &DepthTest<S>,
        mut out: *mut Quad,
    ) -> *mut Quad {
        let Self { plan, primitive, planes, .. } = *self;
        let (columns, lines) = (I32x8::<S>::from_array(COLUMNS), I32x8::<S>::from_array(LINES));
        let is_lower: Mask8<S> = lines.gt(I32x8::ZERO);
        let stencil = if GENERAL { StencilTest::new(&plan.early, primitive.front_facing != 0) } else { None };
        let (tests, depth_test) = (plan.early, *depth_test);
        let (anchor, ddx) = (F32x8::splat(primitive.anchor[0]), F32x8::splat(primitive.ddx[DEPTH]));
        let mut spans = Spans::new::<S>(self);
        while let Some(row) = spans.next_row() {
            let (starts, ends) =
                ([spans.starts[0][row], spans.starts[1][row]], [spans.ends[0][row], spans.ends[1][row]]);
            let start = is_lower.select_int(I32x8::splat(starts[1]), I32x8::splat(starts[0])).to_float();
            let end = is_lower.select_int(I32x8::splat(ends[1]), I32x8::splat(ends[0])).to_float();
            let y = (lines + (spans.top + 2 * row) as i32).to_float() - primitive.anchor[1];
            let at_anchor = y.mul_add(F32x8::splat(primitive.ddy[DEPTH]), F32x8::splat(primitive.origin[DEPTH]));
            let (first, last) = (starts[0].min(starts[1]) & !1, ends[0].max(ends[1]) - 1);
            let (mut offset, last) = (spans.offset(row, first as usize), spans.offset(row, last as usize));
            let (mut x, mut blank) = ((columns + first).to_float(), self.blank_quads::<S>(offset));
            loop {
                let (alive, depth) = (x.ge(start) & x.lt(end), (x - anchor).mul_add(ddx, at_anchor));
                // SAFETY: the caller's contract. A block that overhangs the tile ends in the next row or the padding,
                // and changes nothing there.
                unsafe {
                    let passed = if GENERAL {
                        let offsets = [offset, offset + QUAD_BYTES as usize];
                        let sample = Sample { offsets, alive, depth, reference: None };
                        sample.test(&tests, &depth_test, stencil.as_ref(), planes)
                    } else {
                        depth_test.adjacent(planes.depth.add(offset), depth, alive)
                    };
                    let lanes = usize::from(passed.bits() as u8);
                    (blank + I32x8::load(&raw const SURVIVORS.0[lanes])).store(out);
                    out = out.add(SURVIVORS.1[lanes].into());
                }
                offset += 2 * QUAD_BYTES as usize;
                if offset > last {
                    break;
                }
                (x, blank) = (x + 4.0, blank + offset_steps([2, 2]));
            }
        }
        out
    }
}
