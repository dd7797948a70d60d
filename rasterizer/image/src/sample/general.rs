//! The routine that serves every sampling instruction, sampler and format.

use swrast_simd::{F32x8, I32x8, Mask8, outline};
use swrast_state::image::Swizzle;
use swrast_state::image_call::Operands;
use swrast_state::sampler::Reduction;

use super::kernel::Dynamic;
use super::level::{self, Axis, Cube, FULL_WEIGHT, Level, Position};
use super::lod::{self, Selection};
use super::{Call, Color, reduce, ycbcr};

/// The samples of an anisotropic filter, evenly spread along the longer axis of a pixel's footprint.
struct Line<const A: bool> {
    count: F32x8<A>,
    /// The axis, in normalised coordinates.
    direction: [F32x8<A>; 3],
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
        move || sample_inline::<A>(call),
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
    let depth = call.float(Operands::Z, 0);
    let color = if call.state().reduction != Reduction::WeightedAverage {
        reduce::sample(call, &selection, &position.reduced(call), level::reduce(call, depth, 2))
    } else {
        let levels = Levels::new(call, selection);
        match line {
            Some(line) => levels.along_line(call, &position, depth, &line),
            None => levels.sample(call, &position, depth),
        }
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

/// The one or two levels of a selection.
struct Levels<const A: bool> {
    selection: Selection<A>,
    first: Level<A>,
    second: Option<Level<A>>,
}

impl<const A: bool> Levels<A> {
    #[inline(always)]
    fn new(call: Call, selection: Selection<A>) -> Self {
        let second = if selection.blends().any() { Some(Level::new(call, selection.next_level())) } else { None };
        Self { selection, first: Level::new(call, selection.level), second }
    }

    #[inline(always)]
    fn sample(&self, call: Call, position: &Position<A>, depth: F32x8<A>) -> Color<A> {
        let (selection, position) = (&self.selection, &position.reduced(call));
        let first = filter_level(call, &self.first, selection.level, position, depth, selection.linear);
        let Some(second) = &self.second else { return first };
        let second = filter_level(call, second, selection.next_level(), position, depth, selection.linear);
        selection.blend(first, second, 4, false)
    }

    #[inline(always)]
    fn along_line(&self, call: Call, centre: &Position<A>, depth: F32x8<A>, line: &Line<A>) -> Color<A> {
        let (spacing, several) = (F32x8::ONE / line.count, line.count.gt(F32x8::ONE));
        let centre_coordinate = [centre.coordinate[0], centre.coordinate[1], depth];
        let mut sum = [F32x8::splat(-0.0); 4];
        let mut index = F32x8::splat(0.5);
        loop {
            let takes = index.lt(line.count);
            if !takes.any() {
                return each!(channel in 4 => several.select(sum[channel] / line.count, sum[channel]));
            }
            let distance = index.min(line.count) * spacing - 0.5;
            let [s, t, depth] = each!(axis in 3 => {
                several.select(line.direction[axis].mul_add(distance, centre_coordinate[axis]), centre_coordinate[axis])
            });
            let color = self.sample(call, &Position { coordinate: [s, t], ..*centre }, depth);
            sum = each!(channel in 4 => takes.select(sum[channel] + color[channel], sum[channel]));
            index += F32x8::ONE;
        }
    }
}

/// Filters within a level: in one slice, or in two slices of a volume.
#[inline(always)]
fn filter_level<const A: bool>(
    call: Call,
    level: &Level<A>,
    index: I32x8<A>,
    position: &Position<A>,
    depth: F32x8<A>,
    linear: Mask8<A>,
) -> Color<A> {
    let coordinate = position.coordinate;
    if !call.is_volume() {
        return filter_slice(&call, level, &Cube { level: index, layer: position.layer }, &coordinate, &linear);
    }
    let axis = Axis { call, axis: 2, size: level.slices };
    let (first, weight) = axis.mixed(level::reduce(call, depth, 2), linear);
    let (near, far) = (axis.wrap(first), axis.wrap(first + 1));
    let color = filter_slice(&call, level, &Cube { level: index, layer: near.index }, &coordinate, &linear);
    let color = level::or_border::<A, Dynamic>(call, color, near.inside);
    let blends = weight.gt(I32x8::ZERO);
    if !blends.any() {
        return color;
    }
    let second = filter_slice(&call, level, &Cube { level: index, layer: far.index }, &coordinate, &linear);
    let second = level::or_border::<A, Dynamic>(call, second, far.inside);
    let weight = weight.to_float() * (1.0 / FULL_WEIGHT as f32);
    each!(index in 4 => blends.select((second[index] - color[index]).mul_add(weight, color[index]), color[index]))
}

/// Filters within the slice `place.layer`, each lane with its own filter.
#[inline(always)]
pub(super) fn filter_slice<const A: bool>(
    call: &Call,
    level: &Level<A>,
    place: &Cube<A>,
    coordinate: &[F32x8<A>; 2],
    linear: &Mask8<A>,
) -> Color<A> {
    outline::<A, _>(
        #[inline(always)]
        || {
            let slice = level.slice(*call, place.layer);
            let mut color = [F32x8::ZERO; 4];
            if linear.any() {
                color = slice.linear::<Dynamic>(*call, *coordinate, *place);
            }
            if !linear.all() {
                let nearest = slice.nearest::<Dynamic>(*call, *coordinate);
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
