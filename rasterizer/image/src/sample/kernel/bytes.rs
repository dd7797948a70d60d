//! Formats with 8-bit normalised channels, filtered in fixed point.

use swrast_simd::{F32x8, I16x16, I32x8, Simd};

use super::{Call, Color, FULL_WEIGHT, Kernel, Taps, Weights, load_narrow, point_addresses};
use crate::{decode_unorm, srgb};

/// `N` linear channels.
pub(in crate::sample) struct Unorm8<const N: usize>;

/// Three sRGB channels and alpha.
pub(in crate::sample) struct Srgb8;

const LARGEST: i32 = u8::MAX as i32;

#[inline(always)]
fn byte_to_float<S: Simd>(word: I32x8<S>, byte: usize) -> F32x8<S> {
    decode_unorm(word, byte as u32 * 8, 8)
}

#[inline(always)]
fn red_first<S: Simd>(call: Call, [first, green, third, alpha]: Color<S>) -> Color<S> {
    if call.plane().blue_first { [third, green, first, alpha] } else { [first, green, third, alpha] }
}

/// The weights of the four texels add up to this.
///
/// It has a factor of three because `3 c` times the float nearest to `1 / 765` is the correctly rounded `c / 255` for
/// every code, while `c` times that nearest to `1 / 255` is not. So a filter over equal texels gives the codec's value.
const WEIGHT_SUM: i32 = FULL_WEIGHT * FULL_WEIGHT * 3 / 8;
/// What a row's weight is multiplied by, so that the upper half of its product with a column's is in those units.
const ROW_SCALE: i16 = 3 << 6;

/// Four texels, arranged so that one multiply-add weighs the left and right texel of a row.
struct Pairs<S: Simd> {
    /// For each row and each half of a texel: that half of the left texel, then of the right one.
    halves: [[I32x8<S>; 2]; 2],
    /// For each row, the weights of the left and right texel.
    weights: [I16x16<S>; 2],
}

impl<S: Simd> Pairs<S> {
    /// # Safety
    /// The taps are texels of this size, at most four bytes, in the call's plane, which has slack at its end.
    #[inline(always)]
    unsafe fn load(call: Call, taps: &Taps<S>, texel_size: i32, Weights([x, y]): &Weights<S>) -> Self {
        let halves = if let Some(rows) = if texel_size == 4 { taps.rows(call) } else { None } {
            // SAFETY: the 8 bytes at each address are the left and the right texel.
            each!(row in 2 => unsafe { rows.get(row).load_two_shuffled([[0, 1, 4, 5], [2, 3, 6, 7]]) })
        } else {
            // SAFETY: the caller vouches for the taps and their size.
            let texels = unsafe { taps.load_narrow(call, texel_size) };
            each!(row in 2 => {
                let (left, right) = (texels[row * 2], texels[row * 2 + 1]);
                [(left & 0xffff) | right << 16, left.shr_logical(16) | (right & !0xffff)]
            })
        };
        // The top row takes what the bottom row leaves, so that rounding never changes the sum.
        let columns = ((x[0] | x[1] << 16) << 7).to_shorts();
        let (both, bottom) = (y[0] + y[1], y[1]);
        let both = columns.mul_high_unsigned((both | both << 16).to_shorts() * ROW_SCALE);
        let bottom = columns.mul_high_unsigned((bottom | bottom << 16).to_shorts() * ROW_SCALE);
        Self { halves, weights: [both - bottom, bottom] }
    }

    /// One byte of the left and right texel of a row.
    #[inline(always)]
    fn pair(&self, row: usize, byte: usize) -> I16x16<S> {
        let half = self.halves[row][byte / 2];
        if byte.is_multiple_of(2) { (half & 0x00ff_00ff).to_shorts() } else { half.to_shorts().shr_logical(8) }
    }

    /// The weighted sum of the two rows' pairs, as a share of `one`.
    #[inline(always)]
    fn sum(&self, pairs: [I16x16<S>; 2], one: i32) -> F32x8<S> {
        let sum = pairs[0].dot_pairs(self.weights[0]) + pairs[1].dot_pairs(self.weights[1]);
        sum.to_float() * (1.0 / (one * WEIGHT_SUM) as f32)
    }

    #[inline(always)]
    fn linear_channel(&self, byte: usize) -> F32x8<S> {
        self.sum(each!(row in 2 => self.pair(row, byte)), LARGEST)
    }
}

impl<const N: usize> Kernel for Unorm8<N> {
    const CHANNELS: usize = N;
    const EXACT_AT_CENTRES: bool = true;
    const FINITE: bool = true;
    const IS_COMMON: bool = N != 2;
    const KEEPS_EQUAL_TEXELS: bool = true;

    #[inline(always)]
    fn texel_size(_: Call) -> i32 {
        N as i32
    }

    #[inline(always)]
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S> {
        // SAFETY: each offset is that of a texel of `N` bytes, and no more is read.
        let word = unsafe { load_narrow(&point_addresses::<S, Self>(call, offsets), N as i32) };
        let color = each!(byte in 4 => if byte < N { byte_to_float(word, byte) } else { F32x8::ZERO });
        if N == 4 { red_first(call, color) } else { color }
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
        // SAFETY: the taps are texels of `N` bytes, in an image.
        let pairs = unsafe { Pairs::load(call, taps, N as i32, weights) };
        let color = each!(byte in 4 => if byte < N { pairs.linear_channel(byte) } else { F32x8::ZERO });
        if N == 4 { red_first(call, color) } else { color }
    }
}

impl Kernel for Srgb8 {
    const FINITE: bool = true;
    const IS_COMMON: bool = true;
    const KEEPS_EQUAL_TEXELS: bool = true;

    #[inline(always)]
    fn texel_size(_: Call) -> i32 {
        4
    }

    #[inline(always)]
    unsafe fn point<S: Simd>(call: Call, offsets: &I32x8<S>) -> Color<S> {
        let addresses = point_addresses::<S, Self>(call, offsets);
        // SAFETY: each offset is that of a texel of four bytes, and no more is read.
        let (word, [first, green, third]) =
            unsafe { (load_narrow(&addresses, 4), each!(byte in 3 => srgb::decode_bytes(addresses.load_bytes(byte)))) };
        red_first(call, [first, green, third, byte_to_float(word, 3)])
    }

    #[inline(always)]
    unsafe fn filter<S: Simd>(call: Call, taps: &Taps<S>, weights: &Weights<S>) -> Color<S> {
        // SAFETY: the taps are texels of four bytes, in an image.
        let pairs = unsafe { Pairs::load(call, taps, 4, weights) };
        let [first, green, third] = each!(byte in 3 => {
            pairs.sum(each!(row in 2 => srgb::decode_fixed(pairs.pair(row, byte) * 128)), srgb::FIXED_ONE)
        });
        red_first(call, [first, green, third, pairs.linear_channel(3)])
    }
}
