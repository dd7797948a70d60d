//! Anisotropic filtering: several samples in a finer level instead of one in a coarse level.

use swrast_simd::{F32x8, I32x8, Mask8, Simd};
use swrast_state::image_call::Operands;
use swrast_state::sampler::MAX_ANISOTROPY;

use super::products::Products;
use super::{Call, Color, lod};

/// Ratios this little above a whole number take no further sample.
const SLACK: f32 = 0.125;

/// Samples are added up at this scale, so that finite ones have a finite sum. A power of two changes no rounding.
const SHARE: f32 = 1.0 / MAX_ANISOTROPY;

/// Samples that are evenly spread along the longer axis of a pixel's footprint.
pub(super) struct Line<S: Simd> {
    /// How many each lane takes.
    pub count: F32x8<S>,
    /// From one to the next, in normalised coordinates. Zero in lanes that take one.
    pub step: [F32x8<S>; 3],
}

impl<S: Simd> Line<S> {
    /// One sample in every lane.
    pub const POINT: Self = Self { count: F32x8::ONE, step: [F32x8::ZERO; 3] };

    /// The coordinate of the first sample.
    #[inline(always)]
    pub fn start(&self, centre: [F32x8<S>; 3]) -> [F32x8<S>; 3] {
        each!(axis in 3 => centre[axis] - self.step[axis] * ((self.count - 1.0) * 0.5))
    }

    /// Where there is more than one sample.
    #[inline(always)]
    pub fn several(&self) -> Mask8<S> {
        self.count.gt(F32x8::ONE)
    }

    /// Adds a sample in the lanes that take it. A sum starts as -0. A lane's only sample keeps its bits.
    #[inline(always)]
    pub fn add(&self, sum: Color<S>, sample: Color<S>, takes: Mask8<S>, products: Products) -> Color<S> {
        each!(index in 4 => {
            let added = products.mul_add(sample[index], F32x8::splat(SHARE), sum[index]);
            takes.select(self.several().select(added, sample[index]), sum[index])
        })
    }

    /// A shorter way to [`Line::add`], for samples that are finite, not tiny and not -0.
    #[inline(always)]
    pub fn add_finite(&self, sum: Color<S>, sample: Color<S>, takes: Mask8<S>) -> Color<S> {
        let share = (self.several().select(F32x8::splat(SHARE), F32x8::ONE).bitcast() & takes.to_int()).bitcast();
        each!(index in 4 => sample[index].mul_add(share, sum[index]))
    }

    /// The mean of the samples that were added.
    #[inline(always)]
    pub fn mean(&self, sum: Color<S>) -> Color<S> {
        each!(index in 4 => self.several().select(sum[index] / (self.count * SHARE), sum[index]))
    }
}

/// The biased level of detail, and the line of samples if any lane has more than one.
#[inline(always)]
pub(super) fn level_of_detail<S: Simd>(call: Call) -> (I32x8<S>, Option<Line<S>>) {
    let limit = call.state().max_anisotropy;
    if limit == 1.0 || call.has(Operands::LOD) {
        return (lod::isotropic(call), None);
    }
    let gradients = lod::gradients::<S>(call);
    let [x, y] = lod::squared_scales(call, &gradients);
    // The spec takes the level from the longer axis divided by the ratio of the axes, which the sampler limits
    // ("Scale Factor Operation"). That is the shorter axis, stretched if need be. Both are still squared here.
    let major = x.max(y);
    // A footprint that is narrower than a texel gains nothing from samples that are closer than a texel.
    let minor = x.min(y).max(major * (1.0 / (limit * limit))).max(F32x8::ONE).min(major);
    let ratio = (major / minor).sqrt().clamp(F32x8::ONE, F32x8::splat(limit));
    let count = (ratio - SLACK).ceil();
    let (lod, several) = (lod::from_squared_scale(call, minor), count.gt(F32x8::ONE));
    // The mean of equal samples could only add rounding.
    if !several.any() || !call.is_volume() && call.is_constant() {
        return (lod, None);
    }
    let spacing = F32x8::ONE / count;
    let step = each!(axis in 3 => {
        let along_major = x.gt(y).select(gradients[0][axis], gradients[1][axis]);
        several.select(Products::of_derivatives(call).mul(along_major, spacing), F32x8::ZERO)
    });
    (lod, Some(Line { count, step }))
}
