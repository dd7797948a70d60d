//! Depth comparison: each texel becomes one or zero before it is filtered.

use swrast_format::Format;
use swrast_simd::{F32x8, I32x8, Mask8};
use swrast_state::depth_stencil::CompareOp;
use swrast_state::image::TexelClass;
use swrast_state::image_call::Operands;

use super::{Call, Color, Kernel, Taps, Weights, addresses, load_narrow};

/// Any depth format.
pub(in crate::sample) struct Compare;

/// The depth reference, clamped to the range of a normalised format.
#[inline(always)]
fn reference<const A: bool>(call: Call) -> F32x8<A> {
    let reference = call.float(Operands::DREF, 0);
    if call.plane.class == TexelClass::Word { reference } else { reference.clamp(F32x8::ZERO, F32x8::ONE) }
}

#[inline(always)]
fn depths<const A: bool, const N: usize>(call: Call, words: [I32x8<A>; N]) -> [F32x8<A>; N] {
    let mut depths = [F32x8::ZERO; N];
    if call.plane.class == TexelClass::Word {
        for (depth, &word) in depths.iter_mut().zip(&words) {
            *depth = word.bitcast();
        }
    } else {
        let (largest, scale) = match call.plane.format {
            Format::X8_D24_UNORM_PACK32 => (0xff_ffff, 1.0 / 16_777_215.0),
            _ => (0xffff, 1.0 / 65535.0),
        };
        for (depth, &word) in depths.iter_mut().zip(&words) {
            *depth = (word & largest).to_float() * scale;
        }
    }
    depths
}

#[inline(always)]
fn compare<const A: bool, const N: usize>(call: Call, depths: [F32x8<A>; N]) -> [Mask8<A>; N] {
    let reference = reference::<A>(call);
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
fn where_passing<const A: bool>(passes: Mask8<A>, value: F32x8<A>) -> F32x8<A> {
    (passes.to_int() & value.bitcast()).bitcast()
}

#[inline(always)]
fn as_red<const A: bool>(value: F32x8<A>) -> Color<A> {
    [value, F32x8::ZERO, F32x8::ZERO, F32x8::ZERO]
}

impl Compare {
    /// The result for each of four texels.
    #[inline(always)]
    pub fn results<const A: bool>(call: Call, words: [I32x8<A>; 4]) -> [F32x8<A>; 4] {
        let passes = compare(call, depths(call, words));
        each!(corner in 4 => where_passing(passes[corner], F32x8::ONE))
    }
}

impl Kernel for Compare {
    const CHANNELS: usize = 1;
    const FINITE: bool = true;
    const OPERANDS: Operands = Operands::DREF;

    #[inline(always)]
    fn border<const A: bool>(call: Call) -> Color<A> {
        as_red(where_passing(compare(call, [F32x8::splat(call.border_color()[0])])[0], F32x8::ONE))
    }

    #[inline(always)]
    unsafe fn point<const A: bool>(call: Call, offsets: I32x8<A>) -> Color<A> {
        // SAFETY: the caller's contract. Only images are compared, and they have slack at their end.
        let word = unsafe { load_narrow(&addresses(call, offsets), 4) };
        as_red(where_passing(compare(call, depths(call, [word]))[0], F32x8::ONE))
    }

    #[inline(always)]
    unsafe fn filter<const A: bool>(call: Call, taps: &Taps<A>, weights: &Weights<A>) -> Color<A> {
        // SAFETY: the caller's contract. Whatever the size of a texel, the reads end within the slack.
        let words =
            unsafe { if call.plane.texel_size == 2 { taps.load_narrow(call, 2) } else { taps.load_narrow(call, 4) } };
        let (passes, weights) = (compare(call, depths(call, words)), weights.corners());
        let [a, b, c, d] = each!(corner in 4 => where_passing(passes[corner], weights[corner]));
        as_red((a + b) + (c + d))
    }
}
