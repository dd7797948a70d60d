//! Formats with 8-bit normalised channels, filtered in fixed point without rounding.

use swrast_simd::{F32x8, I16x16, I32x8};

use super::{Call, Color, FULL_WEIGHT, Kernel, Taps, Weights, addresses, load_narrow};
use crate::srgb;

/// `N` linear channels.
pub(in crate::sample) struct Unorm8<const N: usize>;

/// Three sRGB channels and alpha.
pub(in crate::sample) struct Srgb8;

const LARGEST: i32 = u8::MAX as i32;

#[inline(always)]
fn byte_to_float<const A: bool>(word: I32x8<A>, byte: usize) -> F32x8<A> {
    (word.shr_logical(byte as u32 * 8) & LARGEST).to_float() * (1.0 / LARGEST as f32)
}

#[inline(always)]
fn red_first<const A: bool>(call: Call, [first, green, third, alpha]: Color<A>) -> Color<A> {
    if call.plane.blue_first { [third, green, first, alpha] } else { [first, green, third, alpha] }
}

/// Four texels, arranged so that one multiply-add weighs the left and right texel of a row.
struct Rows<const A: bool> {
    /// For each row and each half of a texel: that half of the left texel, then of the right one.
    halves: [[I16x16<A>; 2]; 2],
    horizontal: I16x16<A>,
    vertical: [F32x8<A>; 2],
}

impl<const A: bool> Rows<A> {
    #[inline(always)]
    fn new(texels: [I32x8<A>; 4], Weights([x, y]): &Weights<A>) -> Self {
        let halves = each!(row in 2 => {
            let (left, right) = (texels[row * 2], texels[row * 2 + 1]);
            [((left & 0xffff) | right << 16).to_shorts(), (left.shr_logical(16) | (right & !0xffff)).to_shorts()]
        });
        Self { halves, horizontal: (x[0] | x[1] << 16).to_shorts(), vertical: each!(row in 2 => y[row].to_float()) }
    }

    /// One byte of the left and right texel of a row.
    #[inline(always)]
    fn pair(&self, row: usize, byte: usize) -> I16x16<A> {
        let half = self.halves[row][byte / 2];
        if byte.is_multiple_of(2) { (half.to_ints() & 0x00ff_00ff).to_shorts() } else { half.shr_logical(8) }
    }

    /// The weighted sum of the two rows' pairs, as a share of `one`.
    #[inline(always)]
    fn sum(&self, pairs: [I16x16<A>; 2], one: i32) -> F32x8<A> {
        let [top, bottom] = each!(row in 2 => pairs[row].dot_pairs(self.horizontal).to_float());
        top.mul_add(self.vertical[0], bottom * self.vertical[1]) * (1.0 / (one * FULL_WEIGHT * FULL_WEIGHT) as f32)
    }

    #[inline(always)]
    fn linear_channel(&self, byte: usize) -> F32x8<A> {
        self.sum(each!(row in 2 => self.pair(row, byte)), LARGEST)
    }
}

impl<const N: usize> Kernel for Unorm8<N> {
    const CHANNELS: usize = N;
    const FINITE: bool = true;

    #[inline(always)]
    fn texel_size(_: Call) -> i32 {
        N as i32
    }

    #[inline(always)]
    unsafe fn point<const A: bool>(call: Call, offsets: I32x8<A>) -> Color<A> {
        // SAFETY: the caller's contract.
        let word = unsafe { load_narrow(&addresses(call, offsets), N as i32) };
        let color = each!(byte in 4 => if byte < N { byte_to_float(word, byte) } else { F32x8::ZERO });
        if N == 4 { red_first(call, color) } else { color }
    }

    #[inline(always)]
    unsafe fn filter<const A: bool>(call: Call, taps: &Taps<A>, weights: &Weights<A>) -> Color<A> {
        // SAFETY: the caller's contract.
        let rows = Rows::new(unsafe { taps.load_narrow(call, N as i32) }, weights);
        let color = each!(byte in 4 => if byte < N { rows.linear_channel(byte) } else { F32x8::ZERO });
        if N == 4 { red_first(call, color) } else { color }
    }
}

impl Kernel for Srgb8 {
    const FINITE: bool = true;

    #[inline(always)]
    fn texel_size(_: Call) -> i32 {
        4
    }

    #[inline(always)]
    unsafe fn point<const A: bool>(call: Call, offsets: I32x8<A>) -> Color<A> {
        // SAFETY: the caller's contract.
        let word = unsafe { load_narrow(&addresses(call, offsets), 4) };
        let [first, green, third] = each!(byte in 3 => srgb::decode(word.shr_logical(byte as u32 * 8)));
        red_first(call, [first, green, third, byte_to_float(word, 3)])
    }

    #[inline(always)]
    unsafe fn filter<const A: bool>(call: Call, taps: &Taps<A>, weights: &Weights<A>) -> Color<A> {
        // SAFETY: the caller's contract.
        let rows = Rows::new(unsafe { taps.load_narrow(call, 4) }, weights);
        let [first, green, third] = each!(byte in 3 => {
            rows.sum(each!(row in 2 => srgb::decode_fixed(rows.pair(row, byte) * 128)), srgb::FIXED_ONE)
        });
        red_first(call, [first, green, third, rows.linear_channel(3)])
    }
}
