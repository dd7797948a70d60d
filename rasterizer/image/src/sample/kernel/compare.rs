//! Depth comparison: each texel becomes one or zero before it is filtered.

use swrast_format::Format;
use swrast_simd::{F32x8, I32x8, Mask8, Simd};
use swrast_state::depth_stencil::CompareOp;
use swrast_state::image::TexelClass;
use swrast_state::image_call::Operands;

use super::{Call, Color, Kernel, Taps, Weights, addresses, load_narrow};
use crate::decode_unorm;

/// Any depth format.
pub(in crate::sample) struct Compare;

/// The depth reference, clamped to the range of a normalised format.
#[inline(always)]
fn reference<S: Simd>(call: Call) -> F32x8<S> {
    let reference = call.float(Operands::DREF, 0);
    if call.plane().class == TexelClass::Word { reference } else { reference.clamp(F32x8::ZERO, F32x8::ONE) }
}

#[inline(always)]
fn depths<S: Simd, const N: usize>(call: Call, words: [I32x8<S>; N]) -> [F32x8<S>; N] {
    let mut depths = [F32x8::ZERO; N];
    if call.plane().class == TexelClass::Word {
        for (depth, &word) in depths.iter_mut().zip(&words) {
            *depth = word.bitcast();
        }
    } else if call.plane().format == Format::X8_D24_UNORM_PACK32 {
        for (depth, &word) in depths.iter_mut().zip(&words) {
            *depth = decode_unorm(word, 0, 24);
        }
    } else {
        for (depth, &word) in depths.iter_mut().zip(&words) {
            *depth = decode_unorm(word, 0, 16);
        }
    }
    depths
}

#[inline(always)]
fn compare<S: Simd, const N: usize>(call: Call, depths: [F32x8<S>; N]) -> [Mask8<S>; N] {
    let reference = reference::<S>(call);
    let mut passes = [Mask8::NONE; N];
    macro_rules! all {
        ($method:ident) => {
            for (passes, &depth) in passes.iter_mut().zip(&depths) {
                *passes = reference.$method(depth);
            }
        };
    }
    match call.state().compare.unwrap_or(CompareOp::Always) {
        CompareOp::Never => {}
        CompareOp::Less => all!(lt),
        CompareOp::Equal => all!(eq),
        CompareOp::LessOrEqual => all!(le),
        CompareOp::Greater => all!(gt),
        CompareOp::NotEqual => all!(ne),
        CompareOp::GreaterOrEqual => all!(ge),
        CompareOp::Always => passes = [Mask8::ALL; N],
    }
    passes
}

#[inline(always)]
fn where_passing<S: Simd>(passes: Mask8<S>, value: F32x8<S>) -> F32x8<S> {
    (passes.to_int() & value.bitcast()).bitcast()
}

#[inline(always)]
fn as_red<S: Simd>(value: F32x8<S>) -> Color<S> {
    [value, F32x8::ZERO, F32x8::ZERO, F32x8::ZERO]
}

impl Compare {
    /// The result for each of four texels.
    #[inline(always)]
    pub fn results<S: Simd>(call: Call, words: [I32x8<S>; 4]) -> [F32x8<S>; 4] {
        let passes = compare(call, depths(call, words));
        each!(corner in 4 => where_passing(passes[corner], F32x8::ONE))
    }
}

impl Kernel for Compare {
    const CHANNELS: usize = 1;
    const FINITE: bool = true;
    const IS_COMMON: bool = true;
    const OPERANDS: Operands = Operands::DREF;

    #[inline(always)]
    fn border<S: Simd>(call: Call) -> Color<S> {
        as_red(where_passing(compare(call, [F32x8::splat(call.border_color()[0])])[0], F32x8::ONE))
    }

    #[inline(always)]
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S> {
        // SAFETY: each offset is that of a texel. Only images are compared, so the rest of a word is at worst slack.
        let word = unsafe { load_narrow(&addresses(call, offsets), 4) };
        as_red(where_passing(compare(call, depths(call, [word]))[0], F32x8::ONE))
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
        // SAFETY: the taps are texels of an image. Whatever the size of a texel, the reads end within the slack.
        let words =
            unsafe { if call.plane().texel_size == 2 { taps.load_narrow(call, 2) } else { taps.load_narrow(call, 4) } };
        let (passes, weights) = (compare(call, depths(call, words)), weights.corners());
        let [a, b, c, d] = each!(corner in 4 => where_passing(passes[corner], weights[corner]));
        as_red((a + b) + (c + d))
    }
}
