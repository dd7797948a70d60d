//! Makes a mip level of a float format without taking its texels apart. The sums are those of the general kernel.

use swrast_format::Numeric;
use swrast_simd::{F32x8, I32x8, LANES, Simd, dispatch};

use super::float::mix;
use super::{Band, Plan, in_chunks};

pub(super) struct Kernel {
    /// Whether the channels are half floats.
    half: bool,
    /// The lanes that hold a vector's even texels, then those that hold its odd ones.
    order: [i32; LANES],
}

impl Kernel {
    /// The kernel, if it can do this blit.
    pub fn new(plan: &Plan) -> Option<Self> {
        let format = plan.source.format;
        let order = match format.channels().iter().flatten().count() {
            1 => [0, 2, 4, 6, 1, 3, 5, 7],
            2 => [0, 1, 4, 5, 2, 3, 6, 7],
            4 => [0, 1, 2, 3, 4, 5, 6, 7],
            _ => return None,
        };
        let halves = plan.x.is_halving() && plan.y.is_halving() && plan.z.is_unfiltered();
        let usable = halves && format == plan.target.format && format.numeric() == Numeric::Sfloat;
        usable.then_some(Self { half: format.channels()[0]?.bits == 16, order })
    }

    pub fn run(&self, band: Band) {
        band.for_each(|(input, output)| halve(self, input.rows[0][0], input.rows[0][1], output));
    }
}

dispatch! {
    fn halve<S>(kernel: &Kernel, upper: &[u8], lower: &[u8], output: &mut [u8]) {
        let order = I32x8::<S>::from_array(kernel.order);
        if kernel.half {
            in_chunks::<32, 16>(upper, lower, output, #[inline(always)] |upper, lower| {
                narrow(mean(order, [widen(&upper[..16]), widen(&upper[16..])], [widen(&lower[..16]), widen(&lower[16..])]))
            });
        } else {
            in_chunks::<64, 32>(upper, lower, output, #[inline(always)] |upper, lower| {
                let mean = mean(order, [load(&upper[..32]), load(&upper[32..])], [load(&lower[..32]), load(&lower[32..])]);
                bytemuck::cast(mean.to_array())
            });
        }
    }
}

#[inline(always)]
fn mean<S: Simd>(order: I32x8<S>, upper: [F32x8<S>; 2], lower: [F32x8<S>; 2]) -> F32x8<S> {
    let half = F32x8::splat(0.5);
    let first = mix(upper[0], lower[0], half).bitcast().permute(order);
    let second = mix(upper[1], lower[1], half).bitcast().permute(order);
    mix(first.low_halves(second).bitcast(), first.high_halves(second).bitcast(), half)
}

#[inline(always)]
fn load<S: Simd>(bytes: &[u8]) -> F32x8<S> {
    F32x8::from_array(bytemuck::pod_read_unaligned(bytes))
}

#[inline(always)]
fn widen<S: Simd>(bytes: &[u8]) -> F32x8<S> {
    F32x8::from_halves(bytemuck::pod_read_unaligned(bytes))
}

#[inline(always)]
fn narrow<S: Simd>(values: F32x8<S>) -> [u8; 16] {
    bytemuck::cast(values.to_halves())
}
