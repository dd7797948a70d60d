//! Straight-line routines for the usual case: a plain sampler, one or two levels, one slice, one filter.
//!
//! They are made of the same parts as the general routine, and give the same bits.

use swrast_simd::I32x8;
use swrast_state::image_call::Operands;

use super::kernel::Kernel;
use super::level::{Cube, Level, Position};
use super::lod::{self, Selection};
use super::{Call, Color, general};

const OPTIONAL: Operands = Operands::LAYER.union(Operands::LOD).union(Operands::BIAS);

#[inline(always)]
pub(super) fn sample_flat<const A: bool, K: Kernel>(call: Call) {
    let present = if K::COMPARES { Operands::DREF } else { Operands::empty() };
    sample::<A, K>(call.assuming(present, OPTIONAL | Operands::OFFSET));
}

#[inline(always)]
pub(super) fn sample_cube<const A: bool, K: Kernel>(call: Call) {
    sample::<A, K>(call.assuming(Operands::Z | Operands::CUBE, OPTIONAL));
}

#[inline(always)]
fn sample<const A: bool, K: Kernel>(call: Call) {
    let (selection, level) = if lod::is_irrelevant(call) {
        (Selection::first_level(call), Level::first(call))
    } else {
        let selection = Selection::<A>::new(call, lod::isotropic(call));
        (selection, Level::new(call, selection.level))
    };
    let linear = selection.linear.all();
    if !linear && selection.linear.any() {
        return general::sample::<A>(call);
    }
    let position = Position::unreduced(call).reduced(call);
    let mut color = filter::<A, K>(call, &level, selection.level, &position, linear);
    if selection.blends().any() {
        let next = selection.next_level();
        let second = filter::<A, K>(call, &Level::new(call, next), next, &position, linear);
        color = selection.blend(color, second, K::CHANNELS, K::FINITE);
    }
    if K::COMPARES { general::finish_comparison(call, color) } else { call.finish_swizzled(color) }
}

#[inline(always)]
fn filter<const A: bool, K: Kernel>(
    call: Call,
    level: &Level<A>,
    index: I32x8<A>,
    position: &Position<A>,
    linear: bool,
) -> Color<A> {
    let slice = level.slice(call, position.layer);
    if linear {
        slice.linear::<K>(call, position.coordinate, Cube { level: index, layer: position.layer })
    } else {
        slice.nearest::<K>(call, position.coordinate)
    }
}
