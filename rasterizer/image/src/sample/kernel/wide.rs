//! Formats with four float channels. A texel fills half a vector, so texels are weighted whole and transposed once.

use swrast_simd::{Addresses, F32x8, I32x8};

use super::{Call, Color, Kernel, Taps, Weights, addresses, weighted_sum};

/// Four channels in `SIZE` bytes.
pub(in crate::sample) struct Wide<const SIZE: i32>;
pub(in crate::sample) type Half4 = Wide<8>;
/// Single texels keep their bits, so it serves integers too.
pub(super) type Float4 = Wide<16>;

impl<const SIZE: i32> Wide<SIZE> {
    /// The texels of lanes `lane` and `lane + 4`.
    #[inline(always)]
    unsafe fn load<const A: bool>(addresses: &Addresses, lane: usize) -> F32x8<A> {
        // SAFETY: the caller's contract.
        unsafe { if SIZE == 8 { addresses.load_half_quads(lane) } else { addresses.load_word_quads(lane).bitcast() } }
    }
}

impl<const SIZE: i32> Kernel for Wide<SIZE> {
    #[inline(always)]
    fn texel_size(_: Call) -> i32 {
        SIZE
    }

    #[inline(always)]
    unsafe fn point<const A: bool>(call: Call, offsets: I32x8<A>) -> Color<A> {
        let addresses = addresses(call, offsets);
        // SAFETY: the caller's contract.
        F32x8::transpose4(each!(lane in 4 => unsafe { Self::load(&addresses, lane) }))
    }

    #[inline(always)]
    unsafe fn filter<const A: bool>(call: Call, taps: &Taps<A>, weights: &Weights<A>) -> Color<A> {
        let (offsets, weights) = (taps.offsets(SIZE), weights.corners());
        let addresses = each!(corner in 4 => addresses(call, offsets[corner]));
        F32x8::transpose4(each!(lane in 4 => {
            // SAFETY: the caller's contract.
            let texels = each!(corner in 4 => unsafe { Self::load(&addresses[corner], lane) });
            weighted_sum(texels, each!(corner in 4 => weights[corner].quad_broadcast(lane)))
        }))
    }
}
