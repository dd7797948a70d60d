//! Gathers: one component of each of the four texels that a linear filter would read in the first level.

use swrast_simd::F32x8;

use super::kernel::Dynamic;
use super::level::{Level, Position};
use super::slice::Slice;
use super::{Call, axis, lod};

/// The corner that each component of the result comes from.
const ORDER: [usize; 4] = [2, 3, 1, 0];

#[inline(always)]
pub(super) fn gather<const A: bool>(call: Call, component: usize) {
    let mut results = [F32x8::<A>::ZERO; 4];
    if call.view.levels > 0 && call.view.min_lod < lod::ONE {
        let position = Position::<A>::unreduced(call);
        let slice = Slice::new(call, Level::FIRST, position.layer);
        let first = each!(axis in 2 => {
            slice.axis(call, axis).linear(axis::reduce(position.coordinate[axis], call.address_mode(axis), false)).0
        });

        let corners = slice.corners(call, first);
        let source = call.view.components[component % 4] as usize;
        for (result, corner) in results.iter_mut().zip(ORDER) {
            *result = call.swizzle_sources(corners.texel::<Dynamic>(call, corner))[source];
        }
    }
    call.finish(results);
}
