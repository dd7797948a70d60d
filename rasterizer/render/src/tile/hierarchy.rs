//! Hierarchical depth: the farthest depth in each block of 8x8 pixels, against which a primitive is tested first.
//!
//! The bounds are not kept up to date. While draws only bring depths nearer, old bounds are still bounds, so they are
//! worked out again only once enough pixels have been tested to pay for that.

use swrast_settings::Optimization;
use swrast_simd::{F32x8, I32x8, LANES, Simd, each};
use swrast_state::depth_stencil::CompareOp;
use swrast_state::fragment::{Linear, Primitive, QUAD_BYTES, QUAD_ROW_BYTES, TILE_SIZE};

use super::depth_stencil::DepthTest;
use crate::bounds::Bounds;
use crate::plan::Plan;

/// The pixels across a block. A row of blocks fills a vector.
const BLOCK: usize = TILE_SIZE as usize / LANES;
/// The area of the bounds that are scanned between two updates.
const UPDATE_COST: u32 = 2 * TILE_SIZE * TILE_SIZE;
const DEPTH: usize = Linear::Depth as usize;

/// The blocks of a tile in which a primitive may pass the depth test: a byte for each row, and a bit for each column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Blocks([u8; LANES]);

impl Blocks {
    pub(super) const ALL: Self = Self([u8::MAX; LANES]);
    pub(super) const NONE: Self = Self([0; LANES]);

    /// The first and the last column of a line's blocks. With none, the first is beyond the last.
    #[inline(always)]
    pub(super) fn columns(self, line: usize) -> [i32; 2] {
        let row = self.0[line / BLOCK % LANES];
        [(BLOCK as u32 * row.trailing_zeros()) as i32, (TILE_SIZE - BLOCK as u32 * row.leading_zeros()) as i32 - 1]
    }
}

/// Which depths pass the test.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nearer {
    Less,
    Greater,
}

impl Nearer {
    fn of(op: Option<CompareOp>) -> Option<Self> {
        match op? {
            CompareOp::Less | CompareOp::LessOrEqual => Some(Self::Less),
            CompareOp::Greater | CompareOp::GreaterOrEqual => Some(Self::Greater),
            _ => None,
        }
    }

    /// An integer that grows with the distance of a stored depth. It is negative for a negative depth, and for a NaN
    /// either that or beyond the distances of all numbers.
    #[inline(always)]
    fn distance<S: Simd>(self, stored: I32x8<S>) -> I32x8<S> {
        let (flip, start) = if self == Self::Less { (0, 0) } else { (-1, f32::INFINITY.to_bits() as i32 + 1) };
        (stored ^ flip) + start
    }
}

#[derive(Default)]
pub(super) struct Hierarchy {
    /// The test that the bounds are for, if there are bounds.
    nearer: Option<Nearer>,
    /// For each block, a distance that none of its pixels exceeds.
    farthest: [[i32; LANES]; LANES],
    /// The area that has been scanned since the last update.
    scanned: u32,
    /// Whether a large primitive has passed the test since then.
    has_changed: bool,
}

impl Hierarchy {
    /// Forgets the bounds, unless a draw can only bring depths nearer.
    pub(super) fn prepare_for(&mut self, plan: &Plan) {
        let mut writers = std::iter::once(&plan.early).chain(&plan.late).filter(|tests| tests.depth_write);
        if self.nearer.is_some() && writers.any(|tests| Nearer::of(tests.depth) != self.nearer) {
            *self = Self::default();
        }
    }

    /// Notes that a primitive has been scanned.
    #[inline(always)]
    pub(super) fn note(&mut self, bounds: Bounds, has_passed: bool) {
        self.scanned = self.scanned.saturating_add(bounds.area());
        self.has_changed |= has_passed;
    }

    /// The blocks where a primitive of the current draw may be visible, within bounds that count from the tile's corner.
    ///
    /// # Safety
    /// If the draw tests depth early, `plane` is the tile's resident depth plane.
    #[inline(always)]
    pub(super) unsafe fn visible_blocks<S: Simd>(
        &mut self,
        plan: &Plan,
        (test, plane): (&DepthTest<S>, *const u8),
        primitive: &Primitive,
        bounds: Bounds,
    ) -> Blocks {
        // A fragment that fails the depth test may still change the stencil.
        let suits = plan.samples.is_single() && plan.early.is_depth_only();
        let Some(nearer) = Nearer::of(plan.early.depth).filter(|_| suits) else { return Blocks::ALL };
        if self.scanned >= UPDATE_COST && self.has_changed && Optimization::Hiding.is_enabled() {
            // SAFETY: the draw tests depth early.
            unsafe { self.update::<S>(nearer, plane) };
        }
        let (ddx, ddy, origin) = (primitive.ddx[DEPTH], primitive.ddy[DEPTH], primitive.origin[DEPTH]);
        if self.nearer != Some(nearer) || !(ddx + ddy + origin).is_finite() {
            return Blocks::ALL;
        }

        // Rounding keeps the order, so by the scan's own arithmetic no pixel of a block is nearer than this corner.
        let (blocks, sign) = (I32x8::<S>::INDEX * BLOCK as i32, if nearer == Nearer::Less { 1.0 } else { -1.0 });
        let [x, y] = each!(axis in 2 => {
            let corner = blocks + if sign * [ddx, ddy][axis] < 0.0 { BLOCK as i32 - 1 } else { 0 };
            let (first, last) = (i32::from(bounds.min[axis]), i32::from(bounds.max[axis]) - 1);
            corner.clamp(I32x8::splat(first), I32x8::splat(last)).to_float() - primitive.anchor[axis]
        });
        let below_anchor = y.mul_add(F32x8::splat(ddy), F32x8::splat(origin)).to_array();
        let [columns, rows] =
            each!(axis in 2 => usize::from(bounds.min[axis]) / BLOCK..usize::from(bounds.max[axis]).div_ceil(BLOCK));
        let touched = (1 << columns.end) - (1 << columns.start);
        let mut visible = Blocks::NONE;
        for row in rows {
            let nearest = test.pack(x.mul_add(F32x8::splat(ddx), F32x8::splat(below_anchor[row % LANES])));
            let is_hidden = nearer.distance(nearest).gt(I32x8::from_array(self.farthest[row % LANES]));
            visible.0[row % LANES] = (touched & !is_hidden.bits()) as u8;
        }
        visible
    }

    /// # Safety
    /// `plane` is a resident depth plane.
    #[inline(always)]
    unsafe fn update<S: Simd>(&mut self, nearer: Nearer, plane: *const u8) {
        // With all bits inverted, the least unsigned number is the farthest, and a negative distance is beyond all.
        let least = I32x8::<S>::min_unsigned;
        for (row, farthest) in self.farthest.iter_mut().enumerate() {
            let mut blocks = [I32x8::<S>::splat(-1); LANES];
            for quad_row in row * BLOCK / 2..(row + 1) * BLOCK / 2 {
                for pair in 0..2 * LANES {
                    let offset = quad_row * QUAD_ROW_BYTES as usize + pair * 2 * QUAD_BYTES as usize;
                    // SAFETY: these two quads lie in the plane.
                    let stored = unsafe { I32x8::load(plane.add(offset)) };
                    blocks[pair / 2] = least(blocks[pair / 2], nearer.distance(stored) ^ -1);
                }
            }
            let [left, right] = each!(half in 2 => {
                let [a, b, c, d] = I32x8::transpose4(each!(index in 4 => blocks[4 * half + index]));
                least(least(a, b), least(c, d))
            });
            let distances = least(left.low_halves(right), left.high_halves(right)) ^ -1;
            *farthest = least(distances, I32x8::splat(i32::MAX)).to_array();
        }
        (self.nearer, self.scanned, self.has_changed) = (Some(nearer), 0, false);
    }
}
