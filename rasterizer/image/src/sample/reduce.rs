//! Minimum and maximum reduction: the extreme of the texels to which a filter gives a weight.

use swrast_simd::{F32x8, I32x8, Mask8, Simd, outline};
use swrast_state::image_call::Operands;
use swrast_state::sampler::Reduction;

use super::axis::{self, Axis};
use super::interior::{Footprint, Levels, taps};
use super::kernel::{Dynamic, Kernel, Weights, Word};
use super::level::{Level, Position};
use super::lod::Selection;
use super::plain::FLAT_OPERANDS;
use super::pool::{Calls, Subset, inlined, room};
use super::slice::{Slice, or_border};
use super::{Call, Color, blocks};

/// Turns the bits of floats into integers that have their order, and back. A comparison of floats would take a
/// denormal for zero or not as the thread's mode has it.
#[inline(always)]
fn ordered<S: Simd>(bits: I32x8<S>) -> I32x8<S> {
    bits ^ (bits >> 31).shr_logical(1)
}

struct Extreme<S: Simd> {
    /// Each channel, [`ordered`]. It starts as a NaN that loses to every number, and stays so only if none comes.
    color: [I32x8<S>; 4],
    least: bool,
}

impl<S: Simd> Extreme<S> {
    #[inline(always)]
    fn new(call: Call) -> Self {
        let least = call.state().reduction == Reduction::Min;
        Self { color: [I32x8::splat(if least { i32::MAX } else { i32::MIN }); 4], least }
    }

    #[inline(always)]
    fn color(&self) -> Color<S> {
        each!(index in 4 => ordered(self.color[index]).bitcast())
    }

    #[inline(always)]
    fn add(&mut self, texel: Color<S>, counts: Mask8<S>) {
        for (extreme, &value) in self.color.iter_mut().zip(&texel) {
            let rank = ordered(value.bitcast());
            let better = if self.least { rank.min(*extreme) } else { rank.max(*extreme) };
            *extreme = (counts & value.eq(value)).select_int(better, *extreme);
        }
    }

    /// Adds the texels of one level. In a volume, `depth` chooses the slices.
    ///
    /// # Safety
    /// The call is on an image.
    #[inline(always)]
    unsafe fn add_level(
        &mut self,
        call: Call,
        index: I32x8<S>,
        position: &Position<S>,
        depth: F32x8<S>,
        linear: Mask8<S>,
    ) {
        let level = Level::new(index);
        let axis = Axis { call, axis: 2, size: level.size(call, 2) };
        let (first_slice, slice_weight) = axis.mixed(depth, linear);
        for step in 0..1 + i32::from(call.is_volume()) {
            let (mut layer, mut inside) = (position.layer, Mask8::ALL);
            if call.is_volume() {
                let wrapped = axis.wrap(first_slice + (slice_weight.gt(I32x8::ZERO).to_int() & step));
                (layer, inside) = (wrapped.index, wrapped.inside);
            }
            let slice = Slice::new(call, level, layer);
            let [(column, x), (row, y)] =
                each!(axis in 2 => slice.axis(call, axis).mixed(position.coordinate[axis], linear));
            // A nearest filter stays on its face of a cube.
            let stays = !linear & Mask8::from_bool(call.is_seamless());
            let first = [column, row];
            let first =
                each!(axis in 2 => stays.select_int(slice.axis(call, axis).wrap(first[axis]).index, first[axis]));
            let (places, exists) = slice.corner_places(call, first);
            // Only texels with a weight take part ("Texel Filtering"), and the top left one always has some.
            let (right, below) = (x.gt(I32x8::ZERO), y.gt(I32x8::ZERO));
            for (corner, &counts) in [Mask8::ALL, right, below, right & below].iter().enumerate() {
                if counts.any() {
                    // SAFETY: the places are wrapped into a slice of the image, and each arm reads what the plane holds.
                    let texel = unsafe {
                        match call.view().blocks {
                            Some(record) => blocks::point(call, record, places[corner]),
                            None => Dynamic::point(call, &places[corner].offset(Dynamic::texel_size(call))),
                        }
                    };
                    self.add(or_border::<S, Dynamic>(call, texel, inside & exists[corner]), counts);
                }
            }
        }
    }
}

/// # Safety
/// The call is on an image.
#[inline(always)]
pub(super) unsafe fn sample<S: Simd>(call: Call, selection: &Selection<S>, position: &Position<S>) -> Color<S> {
    outline::<S, _>(
        #[inline(always)]
        || {
            let (position, depth) =
                (&position.reduced(call), axis::reduce_for_filter(call, call.float(Operands::Z, 0), 2));
            let mut extreme = Extreme::new(call);
            let levels = [selection.level, selection.level - selection.blends().to_int()];
            for &level in &levels[..1 + usize::from(selection.blends().any())] {
                // SAFETY: the caller vouches for the image.
                unsafe { extreme.add_level(call, level, position, depth, selection.linear) };
            }
            extreme.color()
        },
    )
}

/// The [interior](super::interior) way for one 32-bit channel and a linear filter, as in a depth pyramid. Gives the calls
/// that it has served.
///
/// # Safety
/// The calls are on a 1D or 2D image with such texels, and their sampler is linear, has normalised coordinates and reduces.
#[inline(always)]
pub(super) unsafe fn sample_words<S: Simd>(calls: Calls) -> Subset {
    // SAFETY: no operand is assumed.
    let calls = unsafe { calls.assuming(Operands::empty(), FLAT_OPERANDS) };
    let mut footprints = room();
    let located = calls.begin(
        &mut footprints,
        inlined!(|call| {
            let levels = Levels::<S>::select(call).filter(inlined!(|levels| !levels.selection().blends().any()))?;
            let position = Position::unreduced(call).reduced(call);
            Some((levels, Footprint::new::<Word>(call, levels.first(), &position, true)?))
        }),
    );
    located.finish(inlined!(|call, (levels, footprint)| {
        // SAFETY: each quad has one level, within which the footprint lies, and the caller vouches for the texels' size.
        let words = unsafe { taps(call, levels.first(), &footprint.offsets).load_word(call, 4, 0) };
        let (Weights(weights), mut extreme) = (Weights::new(footprint.weights), Extreme::new(call));
        each!(corner in 4 => {
            let counts = weights[0][corner % 2].min(weights[1][corner / 2]).gt(I32x8::ZERO);
            extreme.add([words[corner].bitcast(), F32x8::ZERO, F32x8::ZERO, F32x8::ZERO], counts);
        });
        call.finish_swizzled([extreme.color()[0], F32x8::ZERO, F32x8::ZERO, F32x8::ZERO]);
        Some(())
    }))
}
