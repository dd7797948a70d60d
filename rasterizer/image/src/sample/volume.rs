//! The short ways through volumes. Linear filters take the [interior](super::interior) footprint in two slices.
//!
//! Each routine gives the bits of the general one, and the calls that it has served.

use swrast_simd::{I32x8, Simd};
use swrast_state::image_call::Operands;
use swrast_state::sampler::{AddressMode, Filter};

use super::axis::{self, Axis, FULL_WEIGHT};
use super::interior::{Footprint, Levels, taps};
use super::kernel::{Kernel, Weights};
use super::level::{Level, Position};
use super::lod::{self, Selection};
use super::pool::{Calls, Subset, inlined, room};
use super::slice::{Slice, or_border};
use super::{Call, Color};

/// Serves linear samplers.
///
/// # Safety
/// The calls are on an image, and the kernel suits them. The image is a volume.
#[inline(always)]
pub(super) unsafe fn sample<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    if !calls.first().sampler().linear || calls.first().has(Operands::GRAD | Operands::OFFSET) {
        return Subset::NONE;
    }
    // SAFETY: a call on a volume has a third coordinate.
    let calls = unsafe { calls.assuming(Operands::Z, Operands::LOD | Operands::BIAS) };
    let mut cells = room();
    let located = calls.begin(
        &mut cells,
        inlined!(|call| {
            let levels = Levels::<S>::select(call)?;
            let second = match levels.selection().blends().any() {
                true => Some(Cell::new::<K>(call, levels.first().next())?),
                false => None,
            };
            Some((levels, Cell::new::<K>(call, levels.first())?, second))
        }),
    );
    located.finish(inlined!(|call, (levels, first, second)| {
        // SAFETY: the caller vouches for the volume and the kernel, and each quad has one level.
        let mut color = unsafe { first.filter::<K>(call, levels.first()) };
        if let Some(second) = second {
            // SAFETY: the same holds in the next level.
            color =
                levels.selection().blend::<K>(call, color, unsafe { second.filter::<K>(call, levels.first().next()) });
        }
        call.finish_if_finite::<S, K>(color)
    }))
}

/// Serves volumes of one level, as most are, with either filter.
///
/// # Safety
/// As for [`sample`].
#[inline(always)]
pub(super) unsafe fn sample_only_level<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    if !lod::is_irrelevant(calls.first()) || calls.first().has(Operands::OFFSET) {
        return Subset::NONE;
    }
    // SAFETY: a call on a volume has a third coordinate.
    let calls = unsafe { calls.assuming(Operands::Z, Operands::empty()) };
    if calls.first().state().mag_filter == Filter::Nearest {
        // SAFETY: the caller vouches for the volume and the kernel.
        return unsafe { nearest::<S, K>(calls) };
    }
    let mut cells = room();
    let located = calls.begin(&mut cells, inlined!(|call| Cell::<S>::new::<K>(call, Level::FIRST)));
    located.finish(inlined!(|call, cell| {
        // SAFETY: the caller vouches for the volume and the kernel, and all lanes have one level.
        call.finish_if_finite::<S, K>(unsafe { cell.filter::<K>(call, Level::FIRST) })
    }))
}

/// The nearest texels of the first level.
///
/// # Safety
/// As for [`sample`].
#[inline(always)]
unsafe fn nearest<S: Simd, K: Kernel>(calls: Calls) -> Subset {
    let mut places = room();
    let located = calls.begin(
        &mut places,
        inlined!(|call| {
            let axis = Axis { call, axis: 2, size: Level::<S>::FIRST.size(call, 2) };
            let depth = axis.wrap(axis.nearest(axis::reduce_for_filter(call, call.float(Operands::Z, 0), 2)));
            let coordinate = Position::<S>::unreduced(call).reduced(call).coordinate;
            let (place, inside) = Slice::new(call, Level::FIRST, depth.index).nearest_place(call, coordinate)?;
            Some((place.offset(K::texel_size(call)), inside & depth.inside))
        }),
    );
    located.finish(inlined!(|call, (offsets, inside)| {
        // SAFETY: these are texels of the call's plane, and the caller vouches for the image and the kernel.
        call.finish_as::<S, K>(or_border::<S, K>(call, unsafe { K::point(call, offsets) }, *inside));
        Some(())
    }))
}

/// The eight texels under the filter in one level.
struct Cell<S: Simd> {
    /// Bytes from the start of the level to the top left texel of each slice.
    offsets: [I32x8<S>; 2],
    /// The weights of the right column and the bottom row.
    weights: [I32x8<S>; 2],
    /// The weight of the second slice.
    weight: I32x8<S>,
}

impl<S: Simd> Cell<S> {
    #[inline(always)]
    fn new<K: Kernel>(call: Call, level: Level<S>) -> Option<Self> {
        let footprint = Footprint::new::<K>(call, level, &Position::unreduced(call).reduced(call), true)?;
        let axis = Axis { call, axis: 2, size: level.size(call, 2) };
        let (first, weight) = axis.linear(axis::reduce_for_filter(call, call.float(Operands::Z, 0), 2));
        let pitch = level.look_up(&call.plane().slice_pitches);
        let offsets = if (first | (axis.size - 2 - first)).sign_bits() == 0 {
            let near = footprint.offsets + first * pitch;
            [near, near + pitch]
        } else {
            std::hint::cold_path();
            (call.address_mode(2) != AddressMode::ClampToBorder).then_some(())?;
            each!(step in 2 => footprint.offsets + axis.wrap(first + step as i32).index * pitch)
        };
        Some(Self { offsets, weights: footprint.weights, weight })
    }

    /// # Safety
    /// It was made for this call, level and kernel, the call is on a volume that the kernel suits, and the lanes of each
    /// quad have one level.
    #[inline(always)]
    unsafe fn filter<K: Kernel>(&self, call: Call, level: Level<S>) -> Color<S> {
        let weights = Weights::new(self.weights);
        let [near, far] = each!(step in 2 => {
            // SAFETY: these are the taps of a footprint, moved from the first slice to one that the level has.
            unsafe { K::filter(call, &taps(call, level, &self.offsets[step]), &weights) }
        });
        // A slice's weight has as many bits as a level's.
        const { assert!(FULL_WEIGHT == lod::ONE) };
        Selection { fraction: self.weight, ..Selection::first_level(call) }.blend::<K>(call, near, far)
    }
}
