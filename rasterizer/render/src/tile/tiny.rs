//! Scans up to eight tiny triangles together, with one sample to a pixel.
//!
//! Such a triangle has a block or two, or none, and a loop over its own bounds would mostly be mispredicted branches. So
//! coverage is found with one triangle in each lane, and one loop then visits the blocks that are not empty, in order.

use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd, each};
use swrast_state::fragment::{Primitive, QUAD_BYTES, QUAD_ROW_BYTES, Quad};

use super::depth_stencil::DepthTest;
use super::scan::{COLUMNS, LINES};
use super::spans::{blank_quads, keep_survivors};

/// The largest width and height, in pixels from the first quad of the bounds. That is four rows of two blocks.
const SIZE: i32 = 8;
const BLOCKS: usize = 8;

/// The column and then the line of each lane of each block.
static PIXELS: [[[f32; LANES]; 2]; BLOCKS] = {
    let (mut pixels, mut index) = ([[[0.0; LANES]; 2]; BLOCKS], 0);
    while index < BLOCKS * LANES {
        let (block, lane) = (index / LANES, index % LANES);
        pixels[block][0][lane] = (block as i32 % 2 * 4 + COLUMNS[lane]) as f32;
        pixels[block][1][lane] = (block as i32 / 2 * 2 + LINES[lane]) as f32;
        index += 1;
    }
    pixels
};

/// For each of three edges of eight triangles: its function in the first pixel, and its steps.
pub(super) struct EdgeLanes<S: Simd> {
    pub(super) start: [I32x8<S>; 3],
    pub(super) per_column: [I32x8<S>; 3],
    pub(super) per_row: [I32x8<S>; 3],
}

/// The depth of eight triangles.
pub(super) struct DepthLanes {
    /// From the anchor to the first pixel. Both have few enough bits for sums with pixels to be exact.
    pub(super) first_pixel: [[f32; LANES]; 2],
    pub(super) origin: [f32; LANES],
    pub(super) ddx: [f32; LANES],
    pub(super) ddy: [f32; LANES],
}

/// What the tiny ones of eight triangles cover.
pub(super) struct Tiny {
    /// A bit for each triangle that is tiny.
    pub(super) lanes: u32,
    /// For each block and triangle, a bit for each covered lane of the block.
    pixels: [[i32; LANES]; BLOCKS],
    /// A byte for each triangle, with a bit for each block that is not empty.
    blocks: u64,
    /// The offset in a plane of each triangle's first block.
    offsets: [i32; LANES],
}

impl Tiny {
    pub(super) const NONE: Self = Self { lanes: 0, pixels: [[0; _]; _], blocks: 0, offsets: [0; _] };

    /// `min` and `max` are the bounds within the tile, with x in the low half. `present` says which lanes count.
    #[inline(always)]
    pub(super) fn cover<S: Simd>(&mut self, edges: &EdgeLanes<S>, [min, max]: [I32x8<S>; 2], present: Mask8<S>) {
        let corner = min & !0x1_0001;
        let size = [(max - corner) & 0xffff, (max - corner) >> 16];
        let is_tiny = present & size[0].max(size[1]).lt(I32x8::splat(SIZE + 1));
        (self.lanes, self.blocks) = (is_tiny.bits(), 0);
        if self.lanes == 0 {
            return;
        }
        let (left, top) = (corner & 0xffff, corner >> 16);
        self.offsets = (left * (QUAD_BYTES / 2) as i32 + top * (QUAD_ROW_BYTES / 2) as i32).to_array();

        // A bit for each column, and for each line, that lies within the bounds.
        let [columns, lines] = each!(axis in 2 => {
            let skips_first = min >> (16 * axis as u32) & 1;
            (S::shl_by(I32x8::splat(1), size[axis]) - 1 - skips_first) & is_tiny.to_int()
        });
        let steps = each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => each!(edge in 3 => {
            edges.per_column[edge] * COLUMNS[lane] + edges.per_row[edge] * LINES[lane]
        }));
        let mut blocks = I32x8::<S>::ZERO;
        for column in 0..1 + usize::from(columns.gt(I32x8::splat(0xf)).any()) {
            let own = columns >> (4 * column as u32);
            let in_columns = (own & 0b11) | (own & 0b1100) << 2;
            let in_columns = in_columns | in_columns << 2;
            let mut values = each!(edge in 3 => edges.start[edge] + (edges.per_column[edge] << 2 & -(column as i32)));
            let (mut lines_left, mut block) = (lines, column);
            while block < BLOCKS && lines_left.gt(I32x8::ZERO).any() {
                let mut outside = I32x8::<S>::ZERO;
                for step in steps.iter().rev() {
                    let signs = (values[0] + step[0]) | (values[1] + step[1]) | (values[2] + step[2]);
                    outside = outside + outside - (signs >> 31);
                }
                let in_lines = (lines_left << 31 >> 31 & 0x33) | (lines_left << 30 >> 31 & 0xcc);
                let covered = in_columns & in_lines & !outside;
                self.pixels[block] = covered.to_array();
                blocks |= covered.gt(I32x8::ZERO).to_int() & (1 << block);
                values = each!(edge in 3 => values[edge] + (edges.per_row[edge] << 1));
                (lines_left, block) = (lines_left >> 2, block + 2);
            }
        }
        let bytes = S::narrow_to_bytes(blocks, blocks, blocks, blocks).to_array();
        self.blocks = u64::from(bytes[0] as u32) | u64::from(bytes[4] as u32) << 32;
    }

    /// Tests the triangles in a range of lanes, which are tiny, and writes their quads from `out` on. Gives their end,
    /// and a bit for each triangle that has some. Those are numbered as primitives from `first_number` on.
    ///
    /// # Safety
    /// The bounds were part of the tile, there is room for their quads and a burst, and a depth plane that is tested is
    /// resident.
    #[inline(always)]
    pub(super) unsafe fn scan<S: Simd>(
        &self,
        lanes: std::ops::Range<u32>,
        (depth_test, plane, depths): (&DepthTest<S>, *mut u8, &DepthLanes),
        first_number: u32,
        mut out: *mut Quad,
    ) -> (*mut Quad, u32) {
        let from = |lane: u32| u64::MAX.unbounded_shl(lane * BLOCKS as u32);
        let (mut left, mut survivors) = (self.blocks & from(lanes.start) & !from(lanes.end), 0u32);
        while left != 0 {
            let (lane, block) = (left.trailing_zeros() as usize / BLOCKS, left.trailing_zeros() as usize % BLOCKS);
            left &= left - 1;
            let offset =
                self.offsets[lane] as usize + block / 2 * QUAD_ROW_BYTES as usize + block % 2 * 2 * QUAD_BYTES as usize;
            let mut alive = self.pixels[block][lane] as u32;
            if depth_test.enabled {
                let [x, y] =
                    each!(axis in 2 => F32x8::<S>::from_array(PIXELS[block][axis]) + depths.first_pixel[axis][lane]);
                let below_anchor = y.mul_add(F32x8::splat(depths.ddy[lane]), F32x8::splat(depths.origin[lane]));
                let depth = x.mul_add(F32x8::splat(depths.ddx[lane]), below_anchor);
                // SAFETY: the plane is resident, and a block with a covered pixel starts in the tile. If it overhangs, it
                // ends in the next row or the padding, where no lane is alive and so nothing changes.
                alive = unsafe { depth_test.adjacent(plane.add(offset), depth, Mask8::from_bits(alive)) }.bits();
            }
            let number = first_number + (survivors & !(1 << lane)).count_ones() * size_of::<Primitive>() as u32;
            survivors |= u32::from(alive != 0) << lane;
            // SAFETY: `out` has advanced at most once for each quad of the bounds so far.
            out = unsafe { keep_survivors(blank_quads::<S>(offset, number), alive as u8, out) };
        }
        (out, survivors)
    }
}
