//! Straight-line routines for the usual case: a plain sampler, one or two levels, one slice, one filter.
//!
//! They are made of the same parts as the general routine, and give the same bits. Where they meet a rare case they
//! drop the call before they have written anything, and the general routine starts afresh. Each gives the calls that it
//! has served.

use swrast_simd::{I32x8, Simd};
use swrast_state::image_call::Operands;
use swrast_state::sampler::Filter;

use super::kernel::{Kernel, Taps, Weights};
use super::level::{Level, Position};
use super::lod::{self, Selection};
use super::pool::{Calls, Subset, inlined, room};
use super::slice::{Slice, or_border};
use super::{Call, anisotropy};

const OPTIONAL: Operands = Operands::LAYER.union(Operands::LOD).union(Operands::BIAS);
/// The operands that a call on a 1D or 2D image may have.
pub(super) const FLAT_OPERANDS: Operands = OPTIONAL.union(Operands::OFFSET).union(Operands::GRAD);

/// # Safety
/// The calls are on an image, and the kernel suits them.
#[inline(always)]
pub(super) unsafe fn sample_flat<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    // SAFETY: the caller vouches for the image and the kernel, and a call has the operands of a kernel that suits it.
    unsafe { sample::<S, K>(calls.assuming(K::OPERANDS, FLAT_OPERANDS)) }
}

/// Serves calls that select the first level and a nearest filter. There is no gradient.
///
/// # Safety
/// The calls are on an image, and the kernel suits them.
#[inline(always)]
pub(super) unsafe fn sample_only_level<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    // SAFETY: a call has the operands of a kernel that suits it.
    let calls = unsafe { calls.assuming(K::OPERANDS, FLAT_OPERANDS - Operands::GRAD) };
    let mut places = room();
    let located = calls.begin(
        &mut places,
        inlined!(|call| {
            let position = Position::<S>::unreduced(call).reduced(call);
            let (place, inside) =
                Slice::new(call, Level::FIRST, position.layer).nearest_place(call, position.coordinate)?;
            Some((place.offset(K::texel_size(call)), inside))
        }),
    );
    located.finish(inlined!(|call, (offsets, inside)| {
        // SAFETY: these are texels of the call's plane, and the caller vouches for the image and the kernel.
        call.finish_as::<S, K>(or_border::<S, K>(call, unsafe { K::point(call, offsets) }, *inside));
        Some(())
    }))
}

/// Whether [`sample_only_texel`] serves a call. Programs bind such an image where a material has no map.
#[inline(always)]
pub(super) fn has_only_texel<K: Kernel>(call: Call) -> bool {
    K::KEEPS_EQUAL_TEXELS && call.is_constant()
}

/// Serves calls that select the magnification filter, wherever they sample.
///
/// # Safety
/// The calls are on an image, the kernel suits them, and [`has_only_texel`] holds.
#[inline(always)]
pub(super) unsafe fn sample_only_texel<S: Simd, K: Kernel>(calls: Calls) {
    let (first, offsets) = (calls.first(), I32x8::<S>::splat(calls.first().plane().offsets[0] as i32));
    // SAFETY: the offsets are those of the texel, and the caller vouches for the image and the kernel.
    let color = unsafe {
        match first.state().mag_filter {
            Filter::Nearest => K::point(first, &offsets),
            Filter::Linear => K::filter(first, &Taps::Scattered([offsets; 4]), &Weights::new([I32x8::ZERO; 2])),
        }
    };
    calls.for_each(inlined!(|call| call.finish_as::<S, K>(color)));
}

/// # Safety
/// The calls are on an image, and the kernel suits them. The image is a cube.
#[inline(always)]
pub(super) unsafe fn sample_cube<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    if !calls.first().state().seamless_cube_map {
        return Subset::NONE;
    }
    // SAFETY: the caller vouches for the image and the kernel, and a call on a cube has a direction of three rows.
    unsafe { sample::<S, K>(calls.assuming(Operands::Z | Operands::CUBE | K::OPERANDS, OPTIONAL)) }
}

/// Filters one level or two, unless the lanes differ in their filter or their levels lie far apart.
///
/// # Safety
/// The calls are on an image, and the kernel suits them.
#[inline(always)]
unsafe fn sample<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    let mut places = room();
    let located = calls.begin(
        &mut places,
        inlined!(|call| {
            let selection = if call.has(Operands::CUBE) && call.state().max_anisotropy > 1.0 {
                // One sampler often serves all of a program's images, and a sky seldom needs more than one sample.
                let (lod, line) = anisotropy::level_of_detail(call);
                line.is_none().then_some(Selection::new(call, lod))?
            } else if lod::is_irrelevant(call) {
                Selection::first_level(call)
            } else {
                Selection::new(call, lod::isotropic(call))
            };
            Some((selection, Position::<S>::unreduced(call).reduced(call)))
        }),
    );
    // SAFETY: the caller vouches for the image and the kernel.
    located
        .finish(inlined!(|call, (selection, position)| unsafe { sample_selected::<S, K>(call, selection, position) }))
}

/// # Safety
/// The call is on an image, and the kernel suits it.
#[inline(always)]
unsafe fn sample_selected<S: Simd, K: Kernel>(
    call: Call,
    selection: &Selection<S>,
    position: &Position<S>,
) -> Option<()> {
    let level = Level::windowed(selection.level)?;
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
