//! The routine that serves every sampling instruction, sampler and format.

use swrast_simd::{F32x8, I32x8, Mask8, outline};
use swrast_state::image::Swizzle;
use swrast_state::image_call::Operands;
use swrast_state::sampler::Reduction;

use super::axis::{self, Axis, FULL_WEIGHT};
use super::kernel::Dynamic;
use super::level::{Level, Position};
use super::lod::{self, Selection};
use super::slice::{Slice, or_border};
use super::{Call, Color, reduce, ycbcr};

/// The samples of an anisotropic filter, evenly spread along the longer axis of a pixel's footprint.
struct Line<const A: bool> {
    count: F32x8<A>,
    /// The axis, in normalised coordinates.
    direction: [F32x8<A>; 3],
}

impl<const A: bool> Line<A> {
    /// The coordinate of a sample. The first has the index one half.
    #[inline(always)]
    fn point(&self, centre: [F32x8<A>; 3], index: F32x8<A>) -> [F32x8<A>; 3] {
        let (distance, several) = (index.min(self.count) / self.count - 0.5, self.count.gt(F32x8::ONE));
        each!(axis in 3 => several.select(self.direction[axis].mul_add(distance, centre[axis]), centre[axis]))
    }
}

/// Ratios this little above a whole number take no further sample.
const ANISOTROPY_SLACK: f32 = 0.125;

/// The biased level of detail, and the line of samples if any lane has more than one.
#[inline(always)]
fn level_of_detail<const A: bool>(call: Call) -> (I32x8<A>, Option<Line<A>>) {
    let limit = call.state().max_anisotropy;
    if limit == 1.0 || call.has(Operands::LOD) {
        return (lod::isotropic(call), None);
    }
    let gradients = lod::gradients::<A>(call);
    let [x, y] = lod::squared_scales(call, &gradients);
    let major = x.max(y);
    // A footprint that is narrower than a texel gains nothing from samples that are closer than a texel.
    let minor = x.min(y).max(major * (1.0 / (limit * limit))).max(F32x8::ONE).min(major);
    let ratio = (major / minor).sqrt().clamp(F32x8::ONE, F32x8::splat(limit));
    let count = (ratio - ANISOTROPY_SLACK).ceil();
    let direction = each!(axis in 3 => x.gt(y).select(gradients[0][axis], gradients[1][axis]));
    (lod::from_squared_scale(call, minor), count.gt(F32x8::ONE).any().then_some(Line { count, direction }))
}

#[inline(always)]
pub(super) fn sample<const A: bool>(call: Call) {
    outline::<A, _>(
        #[inline(always)]
        move || sample_inline::<A>(call.general()),
    );
}

#[inline(always)]
fn sample_inline<const A: bool>(call: Call) {
    if call.view.levels == 0 {
        return call.finish([F32x8::<A>::ZERO; 4]);
    }
    let (selection, line) = if lod::is_irrelevant(call) && call.state().max_anisotropy == 1.0 {
        (Selection::<A>::first_level(call), None)
    } else {
        let (lod, line) = level_of_detail(call);
        (Selection::new(call, lod), line)
    };
    let position = Position::unreduced(call);
    if let Some(conversion) = &call.state().ycbcr {
        return call.finish(ycbcr::sample(call, conversion, &position, selection.linear));
    }

    let color = if call.state().reduction != Reduction::WeightedAverage {
        let depth = axis::reduce_for_filter(call, call.float(Operands::Z, 0), 2);
        reduce::sample(call, &selection, &position.reduced(call), depth)
    } else {
        average(call, &selection, &position, line.as_ref())
    };
    if call.has(Operands::DREF) { finish_comparison(call, color) } else { call.finish_swizzled(color) }
}

/// Gives the shader the result of a depth comparison, which stands in for red in the swizzle.
#[inline(always)]
pub(super) fn finish_comparison<const A: bool>(call: Call, color: Color<A>) {
    let swizzle = call.view.components[0];
    let result = if swizzle == Swizzle::R { color[0] } else { call.swizzle_sources(color)[swizzle as usize] };
    call.finish_scalar(result);
}

/// The weighted average over the samples of a line, or of the one sample at the centre.
#[inline(always)]
fn average<const A: bool>(
    call: Call,
    selection: &Selection<A>,
    centre: &Position<A>,
    line: Option<&Line<A>>,
) -> Color<A> {
    let first = Level::new(selection.level);
    let slices = [Slice::new(call, first, centre.layer), Slice::new(call, first.next(), centre.layer)];
    let slices = &slices[..1 + usize::from(selection.blends().any())];
    let centre = [centre.coordinate[0], centre.coordinate[1], call.float(Operands::Z, 0)];
    let mut sum = [F32x8::splat(-0.0); 4];
    let mut index = F32x8::splat(0.5);
    loop {
        let [s, t, depth] = match line {
            Some(line) => line.point(centre, index),
            None => centre,
        };
        let coordinate = Position { coordinate: [s, t], layer: I32x8::ZERO }.reduced(call).coordinate;
        let mut color = [F32x8::ZERO; 4];
        for (number, slice) in slices.iter().enumerate() {
            let next = if call.is_volume() {
                filter_volume(&call, &slice.level, &coordinate, &depth, &selection.linear)
            } else {
                filter_slice(&call, slice, &coordinate, &selection.linear)
            };
            color = if number == 0 { next } else { selection.blend(color, next, 4, false) };
        }
        let Some(line) = line else { return color };
        sum = each!(channel in 4 => index.lt(line.count).select(sum[channel] + color[channel], sum[channel]));
        index += F32x8::ONE;
        if !index.lt(line.count).any() {
            return each!(channel in 4 => sum[channel] / line.count);
        }
    }
}

/// Filters within a level of a volume.
#[inline(always)]
fn filter_volume<const A: bool>(
    call: &Call,
    level: &Level<A>,
    coordinate: &[F32x8<A>; 2],
    depth: &F32x8<A>,
    linear: &Mask8<A>,
) -> Color<A> {
    let axis = Axis { call: *call, axis: 2, size: level.size(*call, 2) };
    let (first, weight) = axis.mixed(axis::reduce_for_filter(*call, *depth, 2), *linear);
    let blends = weight.gt(I32x8::ZERO);
    let weight = weight.to_float() * (1.0 / FULL_WEIGHT as f32);
    let mut color = [F32x8::ZERO; 4];
    for step in 0..1 + i32::from(blends.any()) {
        let slice = axis.wrap(first + step);
        let next = filter_slice(call, &Slice::new(*call, *level, slice.index), coordinate, linear);
        let next = or_border::<A, Dynamic>(*call, next, slice.inside);
        color = match step {
            0 => next,
            _ => {
                each!(index in 4 => blends.select((next[index] - color[index]).mul_add(weight, color[index]), color[index]))
            }
        };
    }
    color
}

/// Filters within a slice, each lane with its own filter.
#[inline(always)]
pub(super) fn filter_slice<const A: bool>(
    call: &Call,
    slice: &Slice<A>,
    coordinate: &[F32x8<A>; 2],
    linear: &Mask8<A>,
) -> Color<A> {
    outline::<A, _>(
        #[inline(always)]
        || {
            let call = call.general();
            let mut color = [F32x8::ZERO; 4];
            if linear.any() {
                color = slice.linear::<Dynamic>(call, *coordinate).unwrap_or(color);
            }
            if !linear.all() {
                let nearest = slice.nearest::<Dynamic>(call, *coordinate).unwrap_or(color);
                color = each!(index in 4 => linear.select(color[index], nearest[index]));
            }
            color
        },
    )
}

#[inline(always)]
pub(super) fn query_lod<const A: bool>(call: Call) {
    let mut results = [F32x8::<A>::ZERO; 4];
    if call.view.levels > 0 {
        let (lod, _) = level_of_detail::<A>(call);
        let selection = Selection::new(call, lod);
        results[0] = (selection.level * lod::ONE + selection.fraction).to_float() * (1.0 / lod::ONE as f32);
        results[1] = lod.to_float() * (1.0 / lod::ONE as f32);
    }
    call.finish(results);
}
