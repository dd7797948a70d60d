//! Scans a primitive with one sample to a pixel, by spans.
//!
//! A primitive is convex, so it covers one run of pixels in each line. Along a line an edge function is
//! `value + per_column * x`: a rising edge says where the run starts, and a falling one where it ends. Solving for those
//! two pixels once leaves no coverage test for the pixels between them.
//!
//! The spans are exact. Floats only guess where an edge crosses a line, and the integer edge function decides which
//! pixel is the first or last. So the pixels are those that [`Scan::blocks`] finds by testing each one, and the rule for
//! shared edges ("Basic Polygon Rasterization") holds between primitives that take different paths.
//!
//! A *line* is one pixel high. A *row* is the two lines of a row of quads. A *block* is two quads side by side, which
//! fill a vector.

use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd, each};
use swrast_state::fragment::{Linear, QUAD_BYTES, QUAD_ROW_BYTES, Quad, TILE_SIZE};

use super::depth_stencil::{DepthTest, Sample, StencilTest};
use super::scan::{COLUMNS, LINES, Scan, offset_steps};
use crate::bounds::Bounds;

/// The rows of quads in a tile.
const ROWS: usize = TILE_SIZE as usize / 2;
/// The quads that are written at once, of which the last may be left over.
pub(super) const BURST: usize = 8;
const DEPTH: usize = Linear::Depth as usize;

const _: () = assert!(TILE_SIZE == u64::BITS, "a line's pixels are the bits of a word");

/// What is left of a block, for each set of live lanes. Looking it up drops empty quads without a branch.
struct Survivors {
    /// The quads that are not empty come first. Their offsets count from the block's, and they name no primitive.
    quads: [[Quad; 2]; 256],
    /// How many are not empty.
    counts: [u8; 256],
}

static SURVIVORS: Survivors = {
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
    Survivors { quads, counts }
};

/// Writes those of two [`blank_quads`] that have live lanes, and gives their end.
///
/// # Safety
/// `out` has room for two quads.
#[inline(always)]
pub(super) unsafe fn keep_survivors<S: Simd>(blank: I32x8<S>, lanes: u8, out: *mut Quad) -> *mut Quad {
    // SAFETY: two quads fill a vector, and no more are kept.
    unsafe {
        (blank + I32x8::load(&raw const SURVIVORS.quads[usize::from(lanes)])).store(out);
        out.add(SURVIVORS.counts[usize::from(lanes)].into())
    }
}

/// Two quads of a primitive at an offset, with no coverage. The words of a [`Quad`] are its offset with its sample, its
/// primitive, its coverage, and its coverage before the tests.
#[inline(always)]
pub(super) fn blank_quads<S: Simd>(offset: usize, number: u32) -> I32x8<S> {
    let (offset, number) = (offset as i32, number as i32);
    I32x8::from_array([0, number, 0, 0, 0, number, 0, 0])
        | I32x8::splat(offset) & I32x8::from_array([-1, 0, 0, 0, -1, 0, 0, 0])
}

/// The covered pixels of each row of quads, in columns of the tile.
struct Spans {
    /// For its upper and lower line, the first pixel and the one past the last. An empty line starts at the tile's last
    /// column and ends at 0, so that it never widens the union of a row's two lines.
    starts: [[i32; ROWS]; 2],
    ends: [[i32; ROWS]; 2],
    /// A bit for each row with a covered pixel.
    rows: u32,
    /// The first line of row 0.
    top: usize,
}

/// The pixels that one edge allows in each of eight lines, as the first and the one past the last.
///
/// `values` is the edge function at column 0, and `inverse_slope` is `-1 / per_column`. An edge limits only one end.
/// At the other it gives a column that the primitive's bounds always override.
#[inline(always)]
fn allowed_by_edge<S: Simd>(values: I32x8<S>, per_column: i32, inverse_slope: f32) -> (I32x8<S>, I32x8<S>) {
    // Where the function is zero, to within much less than half a pixel, or else a column just outside the tile.
    //
    // An edge along the line has no slope, and counts as rising. It crosses at minus infinity if the line is inside
    // and at plus infinity if it is outside. A line right on it is inside, and gives NaN, which clamps to the low end.
    let (before_tile, after_tile) = (F32x8::splat(-1.0), F32x8::splat(TILE_SIZE as f32));
    let nearest = (values.to_float() * inverse_slope).clamp(before_tile, after_tile).round_int();

    // That pixel is the last on one side of the edge or the first on the other. The exact function says which, as -1
    // for outside and 0 for inside.
    let is_outside = (nearest * per_column + values) >> 31;
    let (first_inside, last_inside) = (nearest - is_outside, nearest + is_outside);

    // A falling edge turns its start into -1, and a rising one moves its end beyond the tile.
    let falls = per_column >> 31;
    (first_inside | falls, last_inside + (1 + (!falls & (2 * TILE_SIZE as i32))))
}

impl Spans {
    #[inline(always)]
    fn new<S: Simd>(scan: &Scan) -> Self {
        let (edges, Bounds { min, max }) = (scan.edges, scan.bounds);
        debug_assert!(!scan.bounds.is_empty() && max.iter().all(|&end| u32::from(end) <= TILE_SIZE));
        debug_assert!(scan.plan.samples.is_single());
        // The edge functions count from the first quad of the bounds, and so does all else until a span is stored.
        let (left, top) = (i32::from(min[0] & !1), i32::from(min[1] & !1));
        let (first_line, lines) = (i32::from(min[1]) - top, i32::from(max[1]) - top);
        let edge_count = if edges.covers_all { 0 } else { edges.count };

        let mut spans = Self { starts: [[0; ROWS]; 2], ends: [[0; ROWS]; 2], rows: 0, top: top as usize };
        // Each lane is a row.
        for first_row in (0..(lines as usize).div_ceil(2).min(ROWS)).step_by(LANES) {
            let upper_line = (I32x8::<S>::INDEX + first_row as i32) << 1;

            // Start with the bounds, which hold the scissor, and let each edge narrow them.
            let mut starts = [I32x8::<S>::splat(i32::from(min[0]) - left); 2];
            let mut ends = [I32x8::<S>::splat(i32::from(max[0]) - left); 2];
            for edge in 0..edge_count {
                let (per_column, per_row) = (edges.per_column[edge], edges.per_row[edge]);
                let inverse_slope = -1.0 / per_column as f32;
                let upper_values = upper_line * per_row + edges.start[0][edge];
                for (line, values) in [upper_values, upper_values + per_row].into_iter().enumerate() {
                    let (start, end) = allowed_by_edge(values, per_column, inverse_slope);
                    starts[line] = starts[line].max(start);
                    ends[line] = ends[line].min(end);
                }
            }

            for line in 0..2 {
                // The bounds may start in the lower line of their first row, and end anywhere among these eight.
                let y = upper_line + line as i32;
                let in_bounds = y.lt(I32x8::splat(lines)) & y.gt(I32x8::splat(first_line - 1));
                let covered = starts[line].lt(ends[line]) & in_bounds;
                let start = covered.select_int(starts[line] + left, I32x8::splat(TILE_SIZE as i32 - 1));
                spans.starts[line][first_row..first_row + LANES].copy_from_slice(&start.to_array());
                let end = (ends[line] + left) & covered.to_int();
                spans.ends[line][first_row..first_row + LANES].copy_from_slice(&end.to_array());
                spans.rows |= covered.bits() << first_row;
            }
        }
        spans
    }

    /// Takes the next row that is not empty.
    #[inline(always)]
    fn next_row(&mut self) -> Option<usize> {
        // The remainder changes nothing, but spares the arrays their bounds checks.
        let row = (self.rows != 0).then_some(self.rows.trailing_zeros() as usize % ROWS);
        self.rows &= self.rows.wrapping_sub(1);
        row
    }

    /// A bit for each covered pixel of one line of a row.
    #[inline(always)]
    fn pixels(&self, row: usize, line: usize) -> u64 {
        // An end can be 64, but a start cannot.
        let before_end = !u64::MAX.unbounded_shl(self.ends[line][row] as u32);
        let from_start = u64::MAX.wrapping_shl(self.starts[line][row] as u32);
        before_end & from_start
    }

    /// The offset in a plane of the quad that holds a column of a row.
    #[inline(always)]
    fn offset(&self, row: usize, column: usize) -> usize {
        (self.top / 2 + row) * QUAD_ROW_BYTES as usize + column / 2 * QUAD_BYTES as usize
    }
}

impl Scan<'_> {
    /// Writes every covered quad from `out` on, and gives their end.
    ///
    /// # Safety
    /// As for [`Scan::run`].
    #[inline(always)]
    pub(super) unsafe fn untested_spans<S: Simd>(&self, mut out: *mut Quad) -> *mut Quad {
        const EVEN_COLUMNS: u64 = u64::MAX / 3;
        /// A count that shifts every bit out, for the words of a quad that hold no coverage.
        const NONE: i32 = 32;
        let mut spans = Spans::new::<S>(self);
        while let Some(row) = spans.next_row() {
            let (upper, lower) = (spans.pixels(row, 0), spans.pixels(row, 1));
            // Both columns of each quad with a covered pixel. The two lines of a sliver may lie far apart, and the
            // quads between them must not be written.
            let either = upper | lower;
            let mut unwritten = ((either | either >> 1) & EVEN_COLUMNS) * 0b11;
            while unwritten != 0 {
                // Take the first run of quads, up to a burst of them.
                let column = unwritten.trailing_zeros();
                let width = (!(unwritten >> column) | 1 << (2 * BURST)).trailing_zeros();
                debug_assert!(column.is_multiple_of(2) && width.is_multiple_of(2) && width > 0);
                unwritten &= !(((1 << width) - 1) << column);

                // The burst's pixels: those of the upper line in the low half of a word, and of the lower in the high.
                let pixels = I32x8::<S>::splat((upper >> column & 0xffff | lower >> column << 16) as i32);
                let blank = blank_quads::<S>(spans.offset(row, column as usize), self.number);
                // Writing the whole burst and keeping part of it is quicker than a loop of unforeseeable length.
                for first in (0..BURST as i32).step_by(2) {
                    let (left, right) = (2 * first, 2 * first + 2);
                    let counts = I32x8::from_array([NONE, NONE, left, left, NONE, NONE, right, right]);
                    let shifted = pixels.shr_logical_by(counts);
                    let (top_pixels, bottom_pixels) = (shifted & 0b11, shifted.shr_logical(14) & 0b1100);
                    let quads = (blank + offset_steps([first, first + 1])) | top_pixels | bottom_pixels;
                    // SAFETY: `out` has advanced once for each covered quad so far, and there is room for a burst
                    // beyond all of them.
                    unsafe { quads.store(out.add(first as usize)) };
                }
                out = out.wrapping_add(width as usize / 2);
            }
        }
        out
    }

    /// Writes the quads that pass the depth test, or with `GENERAL` any early tests, and gives their end.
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
        // Copies stay in registers. The originals would be loaded again after each store through a raw pointer.
        let (tests, depth_test) = (plan.early, *depth_test);
        let (anchor_x, ddx) = (F32x8::splat(primitive.anchor[0]), F32x8::splat(primitive.ddx[DEPTH]));

        let mut spans = Spans::new::<S>(self);
        while let Some(row) = spans.next_row() {
            // Each lane gets the span of its own line. Columns are floats, which both coverage and depth can use.
            let (starts, ends) =
                (each!(line in 2 => spans.starts[line][row]), each!(line in 2 => spans.ends[line][row]));
            let start = is_lower.select_int(I32x8::splat(starts[1]), I32x8::splat(starts[0])).to_float();
            let end = is_lower.select_int(I32x8::splat(ends[1]), I32x8::splat(ends[0])).to_float();

            // Depth is worked out from the anchor for each pixel, down and then across, and never by adding steps.
            // That is how the other scans and the late tests round it, so an equal test passes between any two.
            let y = (lines + (spans.top + 2 * row) as i32).to_float() - primitive.anchor[1];
            let below_anchor = y.mul_add(F32x8::splat(primitive.ddy[DEPTH]), F32x8::splat(primitive.origin[DEPTH]));

            let [first_visible, last_visible] = self.visible.columns(spans.top + 2 * row);
            let first_column = (starts[0].min(starts[1]) & !1).max(first_visible);
            let last_column = (ends[0].max(ends[1]) - 1).min(last_visible);
            if first_column > last_column {
                continue;
            }
            debug_assert!(0 <= first_column && first_column <= last_column && last_column < TILE_SIZE as i32);
            let mut offset = spans.offset(row, first_column as usize);
            let last_offset = spans.offset(row, last_column as usize);
            let (mut x, mut blank) = ((columns + first_column).to_float(), blank_quads::<S>(offset, self.number));
            loop {
                let alive = x.ge(start) & x.lt(end);
                let depth = (x - anchor_x).mul_add(ddx, below_anchor);
                // SAFETY: the planes are resident, and the block starts in the tile. If it overhangs, it ends in the
                // next row or the padding, where no lane is alive and so nothing changes.
                let passed = unsafe {
                    if GENERAL {
                        let offsets = [offset, offset + QUAD_BYTES as usize];
                        let sample = Sample { offsets, alive, depth, reference: None };
                        sample.test(&tests, &depth_test, stencil.as_ref(), planes)
                    } else {
                        depth_test.adjacent(planes.depth.add(offset), depth, alive)
                    }
                };
                // SAFETY: `out` has advanced at most once for each covered quad so far, and there is room for a burst
                // beyond all of them.
                out = unsafe { keep_survivors(blank, passed.bits() as u8, out) };
                offset += 2 * QUAD_BYTES as usize;
                if offset > last_offset {
                    break;
                }
                (x, blank) = (x + 4.0, blank + offset_steps([2, 2]));
            }
        }
        out
    }
}
