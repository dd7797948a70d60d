//! The routine that serves every sampling instruction, sampler and format.
//!
//! It is three loops around one [`SliceFilter`]: over two mip levels, over the samples of an anisotropic line, and
//! over two slices of a volume. Each loop runs as often as the lane that needs most, and the other lanes keep what they
//! have. Loops keep the code small, since the filter is then compiled once.

use swrast_simd::{F32x8, I32x8, Mask8, Simd, outline};
use swrast_state::image::TexelClass;
use swrast_state::image_call::Operands;
use swrast_state::sampler::Reduction;

use super::anisotropy::{Line, level_of_detail};
use super::axis::{self, Axis, FULL_WEIGHT};
use super::blocks::BlockFilter;
use super::kernel::{Dynamic, Kernel, Srgb8, Unorm8};
use super::level::{Level, Position};
use super::lod::{self, Selection};
use super::products::Products;
use super::slice::{Slice, or_border};
use super::{Call, Color, is_finite, reduce, ycbcr};

/// # Safety
/// The view is not a texel buffer.
#[inline(always)]
pub(super) unsafe fn sample<S: Simd>(call: Call) {
    outline::<S, _>(
        #[inline(always)]
        // SAFETY: the caller vouches that the view is not a texel buffer.
        move || unsafe { sample_inline::<S>(call.general()) },
    );
}

/// # Safety
/// The view is not a texel buffer.
#[inline(always)]
unsafe fn sample_inline<S: Simd>(call: Call) {
    // A null descriptor reads as zero. From here on the call is on an image.
    if call.view().levels == 0 {
        return call.finish([F32x8::<S>::ZERO; 4]);
    }
    let (selection, line) = if lod::is_irrelevant(call) && call.state().max_anisotropy == 1.0 {
        (Selection::<S>::first_level(call), None)
    } else {
        let (lod, line) = level_of_detail(call);
        (Selection::new(call, lod), line)
    };
    let (position, line) = (Position::unreduced(call), line.as_ref());
    if let Some(conversion) = &call.state().ycbcr
        && call.view().blocks.is_none()
    {
        // SAFETY: the view is neither null nor a texel buffer, and its texels have addresses.
        return call.finish(unsafe { ycbcr::sample(call, conversion, &position, selection.linear) });
    }
    let inlines = !call.has(Operands::DREF) && selection.linear.all();
    // SAFETY: the view is neither null nor a texel buffer, and each arm has the filter for its class.
    let color = unsafe {
        match call.plane().class {
            // A residency view has to tell of every texel that has a weight.
            _ if call.state().reduction != Reduction::WeightedAverage && !call.view().shows_residency() => {
                reduce::sample(call, &selection, &position)
            }
            TexelClass::Blocks => average::<S, BlockFilter>(&call, &selection, &position, line),
            TexelClass::Unorm8x4 if !S::IS_FALLBACK && inlines => {
                average::<S, Linear<Unorm8<4>>>(&call, &selection, &position, line)
            }
            TexelClass::Srgb8x4 if !S::IS_FALLBACK && inlines => {
                average::<S, Linear<Srgb8>>(&call, &selection, &position, line)
            }
            _ => average::<S, AnyFilter>(&call, &selection, &position, line),
        }
    };
    if call.has(Operands::DREF) { call.finish_comparison(color) } else { call.finish_swizzled(color) }
}

/// The innermost step of the general routine.
pub(super) trait SliceFilter {
    /// Filters within a slice: linearly in the lanes that `linear` names, and elsewhere by the nearest texel.
    ///
    /// # Safety
    /// The call is on an image whose plane the filter serves, and the slice was made for that plane.
    unsafe fn filter<S: Simd>(call: &Call, slice: &Slice<S>, coordinate: &[F32x8<S>; 2], linear: &Mask8<S>)
    -> Color<S>;
}

/// Serves any filter, on any plane that does not hold compressed blocks.
pub(super) struct AnyFilter;

impl SliceFilter for AnyFilter {
    #[inline(always)]
    unsafe fn filter<S: Simd>(
        call: &Call,
        slice: &Slice<S>,
        coordinate: &[F32x8<S>; 2],
        linear: &Mask8<S>,
    ) -> Color<S> {
        outline::<S, _>(
            #[inline(always)]
            || {
                let call = call.general();
                let mut color = [F32x8::ZERO; 4];
                if linear.any() {
                    // SAFETY: the caller vouches for the image and the slice, and this kernel suits every class.
                    color = unsafe { slice.linear::<Dynamic>(call, *coordinate) }.unwrap_or(color);
                }
                if !linear.all() {
                    // SAFETY: as for the linear filter.
                    let nearest = unsafe { slice.nearest::<Dynamic>(call, *coordinate) }.unwrap_or(color);
                    color = each!(index in 4 => linear.select(color[index], nearest[index]));
                }
                color
            },
        )
    }
}

/// Serves one kernel when every lane is linear, without a call.
struct Linear<K>(K);

impl<K: Kernel> SliceFilter for Linear<K> {
    #[inline(always)]
    unsafe fn filter<S: Simd>(call: &Call, slice: &Slice<S>, coordinate: &[F32x8<S>; 2], _: &Mask8<S>) -> Color<S> {
        // SAFETY: the caller vouches for the image and the slice, and this filter serves only what its kernel suits.
        unsafe { slice.linear::<K>(*call, *coordinate) }.unwrap_or([F32x8::ZERO; 4])
    }
}

/// The weighted average over one or two levels, the samples of a line, and one or two slices.
///
/// # Safety
/// The call is on an image whose plane the filter serves.
#[inline(always)]
unsafe fn average<S: Simd, F: SliceFilter>(
    call: &Call,
    selection: &Selection<S>,
    centre: &Position<S>,
    line: Option<&Line<S>>,
) -> Color<S> {
    outline::<S, _>(
        #[inline(always)]
        || {
            let call = call.general();
            let mut start = [centre.coordinate[0], centre.coordinate[1], call.float(Operands::Z, 0)];
            if let Some(line) = line {
                start = line.start(start);
            }
            let mut color = [F32x8::ZERO; 4];
            for next in 0..1 + i32::from(selection.blends().any()) {
                let mut slice = Slice::new(call, Level::new(selection.level + next), centre.layer);
                let (mut point, mut taken) = (start, F32x8::ZERO);
                let mut sum = [F32x8::splat(-0.0); 4];
                loop {
                    // SAFETY: the slice is of this call, and the caller vouches for the image and the filter.
                    let sample = unsafe { filter_level::<S, F>(call, &mut slice, point, &selection.linear) };
                    let Some(line) = line else {
                        sum = sample;
                        break;
                    };
                    sum = line.add(sum, sample, taken.lt(line.count), Products::Tiny);
                    taken += F32x8::ONE;
                    let more = taken.lt(line.count);
                    if !more.any() {
                        sum = line.mean(sum);
                        break;
                    }
                    point = each!(axis in 3 => point[axis] + line.step[axis]);
                }
                color = if next == 0 { sum } else { selection.blend_any(call, color, sum) };
            }
            if !is_finite(color, 4) {
                // A single texel keeps its bits, which may be those of an integer.
                let mut mixes = selection.linear | selection.blends();
                if let Some(line) = line {
                    mixes |= line.several();
                }
                color = each!(index in 4 => mixes.select(color[index].with_plain_nans(), color[index]));
            }
            color
        },
    )
}

/// Filters at an unreduced point: within the slice, or in a volume between the two that the point lies between.
///
/// # Safety
/// As for [`SliceFilter::filter`].
#[inline(always)]
unsafe fn filter_level<S: Simd, F: SliceFilter>(
    call: Call,
    slice: &mut Slice<S>,
    [s, t, depth]: [F32x8<S>; 3],
    linear: &Mask8<S>,
) -> Color<S> {
    let coordinate = Position { coordinate: [s, t], layer: I32x8::ZERO }.reduced(call).coordinate;
    let mut axis = Axis { call, axis: 2, size: I32x8::ZERO };
    let (mut index, mut weight) = (I32x8::ZERO, I32x8::ZERO);
    if call.is_volume() {
        axis.size = slice.level().size(call, 2);
        (index, weight) = axis.mixed(axis::reduce_for_filter(call, depth, 2), *linear);
    }
    // A flat image leaves in the first round. A volume takes a second one if some lane gives the next slice a weight.
    let mut near: Option<Color<S>> = None;
    loop {
        let mut inside = Mask8::ALL;
        if call.is_volume() {
            let wrapped = axis.wrap(index);
            // SAFETY: the index is wrapped into the depth of the slice's level.
            unsafe { slice.move_to(call, wrapped.index) };
            inside = wrapped.inside;
        }
        // SAFETY: the caller vouches for the image, the filter and the slice, which has moved only within its level.
        let color = unsafe { F::filter(&call, slice, &coordinate, linear) };
        if !call.is_volume() {
            return color;
        }
        let (color, blends) = (or_border::<S, Dynamic>(call, color, inside), weight.gt(I32x8::ZERO));
        if let Some(near) = near {
            // A slice's weight has as many bits as a level's.
            const { assert!(FULL_WEIGHT == lod::ONE) };
            return Selection { level: index, fraction: weight, linear: *linear }.blend_any(call, near, color);
        }
        if !blends.any() {
            return color;
        }
        (near, index) = (Some(color), index + 1);
    }
}

/// `OpImageQueryLod`: the level that would be read, and the level of detail before it is clamped.
#[inline(always)]
pub(super) fn query_lod<S: Simd>(call: Call) {
    let mut results = [F32x8::<S>::ZERO; 4];
    if call.view().levels > 0 {
        let (lod, _) = level_of_detail::<S>(call);
        let selection = Selection::new(call, lod);
        results[0] = (selection.level * lod::ONE + selection.fraction).to_float() * (1.0 / lod::ONE as f32);
        results[1] = lod.to_float() * (1.0 / lod::ONE as f32);
    }
    call.finish(results);
}
