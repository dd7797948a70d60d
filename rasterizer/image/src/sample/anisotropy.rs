//! Anisotropic filtering: several samples in a finer level instead of one in a coarse level.

use swrast_simd::{F32x8, I32x8};
use swrast_state::image_call::Operands;

use super::{Call, lod};

/// Ratios this little above a whole number take no further sample.
const SLACK: f32 = 0.125;

/// Samples that are evenly spread along the longer axis of a pixel's footprint.
pub(super) struct Line<const A: bool> {
    /// How many each lane takes.
    pub count: F32x8<A>,
    /// From one to the next, in normalised coordinates. Zero in lanes that take one.
    pub step: [F32x8<A>; 3],
}

impl<const A: bool> Line<A> {
    /// One sample in every lane.
    pub const POINT: Self = Self { count: F32x8::ONE, step: [F32x8::ZERO; 3] };

    /// The coordinate of the first sample.
    #[inline(always)]
    pub fn start(&self, centre: [F32x8<A>; 3]) -> [F32x8<A>; 3] {
        each!(axis in 3 => centre[axis] - self.step[axis] * ((self.count - 1.0) * 0.5))
    }
}

/// The biased level of detail, and the line of samples if any lane has more than one.
#[inline(always)]
pub(super) fn level_of_detail<const A: bool>(call: Call) -> (I32x8<A>, Option<Line<A>>) {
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
    let count = (ratio - SLACK).ceil();
    let (lod, several) = (lod::from_squared_scale(call, minor), count.gt(F32x8::ONE));
    if !several.any() {
        return (lod, None);
    }
    let spacing = F32x8::ONE / count;
    let step = each!(axis in 3 => {
        several.select(x.gt(y).select(gradients[0][axis], gradients[1][axis]) * spacing, F32x8::ZERO)
    });
    (lod, Some(Line { count, step }))
}
