//! Gathers: one component of each of the four texels that a linear filter would read in the first level.

use swrast_simd::{F32x8, I32x8};

use super::kernel::Dynamic;
use super::level::{Cube, Level, Position};
use super::{Call, lod, wrap};

/// The corner that each component of the result comes from.
const ORDER: [usize; 4] = [2, 3, 1, 0];

#[inline(always)]
pub(super) fn gather<const A: bool>(call: Call, component: usize) {
    let mut results = [F32x8::<A>::ZERO; 4];
    if call.view.levels > 0 && call.view.min_lod < lod::ONE {
        let position = Position::<A>::unreduced(call);
        let slice = Level::first(call).slice(call, position.layer);
        let first = each!(axis in 2 => {
            slice.axis(call, axis).linear(wrap::reduce(position.coordinate[axis], call.address_mode(axis), false)).0
        });
        let cube = Cube { level: I32x8::ZERO, layer: position.layer };
        let corners = slice.corners(call, call.plane.texel_size as i32, first, cube);
        let source = call.view.components[component % 4] as usize;
        for (result, corner) in results.iter_mut().zip(ORDER) {
            *result = call.swizzle_sources(corners.texel::<Dynamic>(call, corner))[source];
        }
    }
    call.finish(results);
}
