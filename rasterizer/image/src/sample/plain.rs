//! Straight-line routines for the usual case: a plain sampler, one or two levels, one slice, one filter.
//!
//! They are made of the same parts as the general routine, and give the same bits. Where they meet a rare case they
//! give `None` before they have written anything, and the general routine starts afresh.

use swrast_simd::{I32x8, Simd};
use swrast_state::image_call::Operands;

use super::Call;
use super::kernel::Kernel;
use super::level::{Level, Position};
use super::lod::{self, Selection};
use super::slice::Slice;

const OPTIONAL: Operands = Operands::LAYER.union(Operands::LOD).union(Operands::BIAS);
/// The operands that a call on a 1D or 2D image may have.
pub(super) const FLAT_OPERANDS: Operands = OPTIONAL.union(Operands::OFFSET).union(Operands::GRAD);

/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
pub(super) unsafe fn sample_flat<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    // SAFETY: the caller vouches for the image and the kernel, and a call has the operands of a kernel that suits it.
    unsafe { sample::<S, K>(call.assuming(K::OPERANDS, FLAT_OPERANDS)) }
}

/// Serves calls with a coordinate alone whose sampler is not linear. Most of those magnify with a nearest filter.
///
/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
pub(super) unsafe fn sample_magnified<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    // SAFETY: a call has the operands of a kernel that suits it.
    let call = unsafe { call.assuming(K::OPERANDS, Operands::empty()) };
    let selection = Selection::<S>::new(call, lod::isotropic(call));
    // A branch that is foreseen lets the texels be fetched before the level of detail is known.
    if (selection.level | selection.fraction | selection.linear.to_int()).eq(I32x8::ZERO).all() {
        // SAFETY: the caller vouches for the image and the kernel.
        return unsafe { sample_only_level::<S, K>(call) };
    }
    // SAFETY: as above.
    unsafe { sample_selected::<S, K>(call, selection, Level::windowed(selection.level)?) }
}

/// Serves nearest samplers on views of one level, which need no level of detail. There is no layer and no gradient.
///
/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
pub(super) unsafe fn sample_only_level<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    // SAFETY: a call has the operands of a kernel that suits it.
    let call = unsafe { call.assuming(K::OPERANDS, Operands::LOD | Operands::BIAS | Operands::OFFSET) };
    let position = Position::<S>::unreduced(call).reduced(call);
    let slice = Slice::new(call, Level::FIRST, position.layer);
    // SAFETY: the slice is of this call, and the caller vouches for the image and the kernel.
    call.finish_as::<S, K>(unsafe { slice.nearest::<K>(call, position.coordinate) }?);
    Some(())
}

/// # Safety
/// The call is on an image, and the kernel suits it. The image is a cube.
#[inline(always)]
pub(super) unsafe fn sample_cube<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    call.state().seamless_cube_map.then_some(())?;
    // SAFETY: the caller vouches for the image and the kernel, and a call on a cube has a direction of three rows.
    unsafe { sample::<S, K>(call.assuming(Operands::Z | Operands::CUBE, OPTIONAL)) }
}

/// Filters one level or two, unless the lanes differ in their filter or their levels lie far apart.
///
/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
unsafe fn sample<S: Simd, K: Kernel>(call: Call) -> Option<()> {
    let (selection, level) = if lod::is_irrelevant(call) {
        (Selection::first_level(call), Level::FIRST)
    } else {
        let selection = Selection::new(call, lod::isotropic(call));
        (selection, Level::windowed(selection.level)?)
    };
    // SAFETY: the caller vouches for the image and the kernel.
    unsafe { sample_selected::<S, K>(call, selection, level) }
}

/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
unsafe fn sample_selected<S: Simd, K: Kernel>(call: Call, selection: Selection<S>, level: Level<S>) -> Option<()> {
    let position = Position::<S>::unreduced(call).reduced(call);
    let slice = Slice::new(call, level, position.layer);
    let mut color;
    // SAFETY: both slices are of this call, and the caller vouches for the image and the kernel.
    unsafe {
        if selection.linear.all() {
            color = slice.linear::<K>(call, position.coordinate)?;
            if selection.blends().any() {
                let second = Slice::new(call, level.next(), position.layer).linear::<K>(call, position.coordinate)?;
                color = selection.blend::<K>(call, color, second);
            }
        } else if !selection.linear.any() {
            color = slice.nearest::<K>(call, position.coordinate)?;
            if !selection.blends().any() {
                // No arithmetic has touched the texel, so its bits are the result even if they are not finite.
                call.finish_as::<S, K>(color);
                return Some(());
            }
            let second = Slice::new(call, level.next(), position.layer).nearest::<K>(call, position.coordinate)?;
            color = selection.blend::<K>(call, color, second);
        } else {
            return None;
        }
    }
    call.finish_if_finite::<S, K>(color)
}
