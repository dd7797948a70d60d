//! Which mip level, layer and place each lane samples.
//!
//! A plane has a table for each property of its levels. Eight entries fill a vector, so one permutation looks up every
//! lane's level without a gather. Entries past the last level repeat it, so any index names a level that exists.

use bytemuck::Pod;
use swrast_simd::{F32x8, I32x8, LANES, Simd};
use swrast_state::image::{LEVEL_TABLE_LENGTH, LevelTable};
use swrast_state::image_call::Operands;

use super::cube::{self, FACES, Face};
use super::{Call, axis};

/// The mip level of each lane, as an index into the tables of a plane.
#[derive(Clone, Copy)]
pub(super) struct Level<S: Simd> {
    index: I32x8<S>,
    /// If all levels lie within eight entries, which one instruction can pick from: the first of them.
    /// The index then counts from there.
    window: Option<usize>,
}

/// The bits of the largest float below one.
const BELOW_ONE: i32 = 1f32.to_bits() as i32 - 1;
const LAST_IN_WINDOW: usize = LANES - 1;

impl<S: Simd> Level<S> {
    /// The view's first level.
    pub const FIRST: Self = Self { index: I32x8::ZERO, window: Some(0) };

    /// Any levels. Those that the view lacks stand for some that it has.
    #[inline(always)]
    pub fn new(index: I32x8<S>) -> Self {
        Self { index, window: None }
    }

    /// Levels that the view has, unless they lie too far apart for a window.
    #[inline(always)]
    pub fn windowed(index: I32x8<S>) -> Option<Self> {
        let last = I32x8::splat(LAST_IN_WINDOW as i32);
        if !index.gt(last).any() {
            return Some(Self { index, window: Some(0) });
        }
        std::hint::cold_path();
        if index.lt(last).any() { None } else { Some(Self { index: index - last, window: Some(LAST_IN_WINDOW) }) }
    }

    /// Whether levels that the view has are among the first eight, and the same across each quad.
    #[inline(always)]
    pub fn are_of_whole_quads(index: I32x8<S>) -> bool {
        // Masking makes a level from the ninth on differ from itself, so one comparison tests both conditions.
        index.eq(index.bitcast().quad_broadcast(0).bitcast() & LAST_IN_WINDOW as i32).all()
    }

    /// Such levels.
    #[inline(always)]
    pub fn among_first_eight(index: I32x8<S>) -> Self {
        Self { index, window: Some(0) }
    }

    /// The next smaller level, or the same one where there is none.
    #[inline(always)]
    pub fn next(self) -> Self {
        match self.window {
            Some(first) => Self { window: Some(first + 1), ..self },
            None => Self::new(self.index + 1),
        }
    }

    /// The levels of lanes 0 and 4.
    #[inline(always)]
    pub fn of_quads(&self) -> [usize; 2] {
        let index = self.index.to_array();
        each!(quad in 2 => self.window.unwrap_or(0) + index[quad * 4] as usize % LANES)
    }

    /// The bits of each lane's entry of a table.
    #[inline(always)]
    pub fn look_up<T: Pod>(&self, table: &[T; LEVEL_TABLE_LENGTH]) -> I32x8<S> {
        let table: &LevelTable = bytemuck::cast_ref(table);
        if let Some(first) = self.window {
            return self.pick(table, first);
        }
        self.index.gt(I32x8::splat(LAST_IN_WINDOW as i32)).select_int(self.pick(table, LANES), self.pick(table, 0))
    }

    #[inline(always)]
    fn pick(&self, table: &LevelTable, first: usize) -> I32x8<S> {
        // SAFETY: the slice has eight entries.
        unsafe { I32x8::load(table[first.min(LANES)..][..LANES].as_ptr()) }.permute(self.index)
    }

    /// The width, height or slices.
    #[inline(always)]
    pub fn size(&self, call: Call, axis: usize) -> I32x8<S> {
        self.look_up(&call.plane().sizes[axis])
    }
}

/// Where each lane samples.
#[derive(Clone, Copy)]
pub(super) struct Position<S: Simd> {
    /// The coordinates within a slice, after [`axis::reduce`].
    pub coordinate: [F32x8<S>; 2],
    /// The array layer, counting each face of a cube.
    pub layer: I32x8<S>,
}

impl<S: Simd> Position<S> {
    /// The coordinates within the layer or face, not yet reduced.
    #[inline(always)]
    pub fn unreduced(call: Call) -> Self {
        let [s, t, r] = call.coordinate::<S>();
        let mut position = Self { coordinate: [s, t], layer: I32x8::ZERO };
        if call.has(Operands::LAYER) {
            // The layer is rounded to nearest even and clamped, whatever the address modes. A cube counts as one.
            let layers = call.plane().extent(2) as i32 / if call.has(Operands::CUBE) { FACES } else { 1 };
            position.layer =
                call.float(Operands::LAYER, 0).clamp(F32x8::ZERO, F32x8::splat((layers - 1) as f32)).round_int();
        }
        if call.has(Operands::CUBE) {
            let face = Face::of([s, t, r]);
            position.coordinate = cube::face_coordinate(face.project([s, t, r]));
            position.layer = position.layer * FACES + face.index();
        }
        position
    }

    /// The position with reduced coordinates, for filtering.
    #[inline(always)]
    pub fn reduced(self, call: Call) -> Self {
        // A branch that is foreseen takes the reduction out of the long chain that leads to the texels.
        let [s, t] = each!(axis in 2 => self.coordinate[axis].bitcast());
        // As integers, the floats in [0, 1) are those that are not negative and at most `BELOW_ONE`. No NaN is.
        let in_first_period = || (s | t | (I32x8::splat(BELOW_ONE) - s.max(t))).sign_bits() == 0;
        let coordinate = if call.is_seamless() || in_first_period() {
            self.coordinate
        } else if call.sampler().mirrors {
            std::hint::cold_path();
            each!(axis in 2 => axis::reduce_for_filter(call, self.coordinate[axis], axis))
        } else {
            let periods = each!(axis in 2 => self.coordinate[axis].floor().bitcast() & call.repeats(axis));
            each!(axis in 2 => self.coordinate[axis] - periods[axis].bitcast())
        };
        Self { coordinate, ..self }
    }
}
