//! Finds the primitives that single precision cannot interpolate, and keeps their corners in double precision.
//!
//! A fragment's input is the first vertex's value plus weighted differences, and the weights come from planes through
//! the first corner. Both round in proportion to the whole primitive, while a derivative needs the error to be small
//! beside the change across one pixel. A ground plane is a million times larger than that.

use swrast_simd::{F32x8, I32x8, Mask8, Simd, dispatch, each};
use swrast_state::fragment::Linear;

use super::Corner;
use super::clip::ClipVertex;
use super::transform::Transform;
use crate::plan::PIXEL;

/// The most that rounding may be magnified, as a length in subpixels. A float has 24 bits, so values are then right to
/// about a thousandth of their change across a pixel.
const LARGEST_MAGNIFICATION: f32 = 8192.0 * PIXEL as f32;
/// More subpixels than projecting and snapping can move a point of the guard band by.
const LARGEST_SHIFT: f64 = 8.0;

/// What a [`Corner`] has lost to rounding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PreciseCorner {
    /// From the snapped position to the true one, in subpixels.
    pub(crate) shift: [f32; 2],
    /// Each [`Linear`] at the true position.
    pub(crate) values: [f64; 4],
}

impl PreciseCorner {
    /// `corner` is what `transform` makes of `vertex`.
    pub(super) fn new(transform: &Transform, vertex: &ClipVertex, corner: &Corner) -> Self {
        let [x, y, z, w] = vertex.position;
        let map = |axis: usize, value| value * f64::from(transform.scale[axis]) + f64::from(transform.offset[axis]);
        let depth = transform.near.map_or(z / w, |near| (z / w).clamp(near.into(), 1.0));
        let shift = [0, 1].map(|axis| {
            let shift = map(axis, [x, y][axis] / w) - f64::from(corner.position[axis]);
            // A polygon through the eye has corners with no meaningful position.
            if shift.abs() <= LARGEST_SHIFT { shift as f32 } else { 0.0 }
        });
        Self { shift, values: [vertex.weights[0] / w, vertex.weights[1] / w, 1.0 / w, map(2, depth)] }
    }

    /// The point at `t` of the way from one end of a segment to the other.
    pub(super) fn between([from, to]: &[Self; 2], t: f64) -> Self {
        Self {
            shift: [0, 1].map(|axis| from.shift[axis] + (to.shift[axis] - from.shift[axis]) * t as f32),
            values: [0, 1, 2, 3].map(|index| from.values[index] + (to.values[index] - from.values[index]) * t),
        }
    }
}

/// Which of eight unclipped triangles need double precision. `area` is twice theirs, in subpixels.
///
/// Rounding grows with a triangle's size, with the ratio of its largest w to its smallest, and with the number of times
/// that it fits in its box, since the two terms of a plane cancel along a slanted sliver. A sliver counts as at least a
/// pixel wide: the thinner ones cover few samples, and a dense mesh has many.
#[inline(always)]
pub(super) fn triangles_need_it<S: Simd>(
    positions: [[I32x8<S>; 3]; 2],
    [first, second, third]: [F32x8<S>; 3],
    area: F32x8<S>,
) -> Mask8<S> {
    let [width, height] = each!(axis in 2 => {
        let [a, b, c] = positions[axis];
        (a.max(b).max(c) - a.min(b).min(c)).to_float()
    });
    let size = width.max(height);
    let thinness = (width * height / area.abs()).min(size * (1.0 / PIXEL as f32));
    (size * thinness * first.max(second).max(third)).gt(first.min(second).min(third) * LARGEST_MAGNIFICATION)
}

dispatch! {
    /// The same for one triangle.
    pub(super) fn triangle_needs_it<S>(corners: &[Corner; 3], area: i64) -> bool {
        let positions = each!(axis in 2 => each!(corner in 3 => I32x8::<S>::splat(corners[corner].position[axis])));
        let inverse_w = each!(corner in 3 => F32x8::splat(corners[corner].values[Linear::InverseW as usize]));
        triangles_need_it(positions, inverse_w, F32x8::splat(area as f32)).all()
    }
}

/// The same for an unclipped line.
#[inline(always)]
pub(super) fn line_needs_it([from, to]: &[Corner; 2]) -> bool {
    let size = (to.position[0] - from.position[0]).abs().max((to.position[1] - from.position[1]).abs()) as f32;
    let (first, second) = (from.values[Linear::InverseW as usize], to.values[Linear::InverseW as usize]);
    (size * first > second * LARGEST_MAGNIFICATION) | (size * second > first * LARGEST_MAGNIFICATION)
}
