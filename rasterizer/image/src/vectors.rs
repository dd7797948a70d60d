//! The arithmetic of [`swrast_format::codec`] on vectors.

use std::marker::PhantomData;

use swrast_format::codec::Lanes;
use swrast_simd::{Addresses, F32x8, I32x8, Simd};

/// Works on eight texels at once. A float travels as its bits.
#[derive(Clone, Copy)]
pub(crate) struct Vectors<S>(PhantomData<S>);

impl<S: Simd> Vectors<S> {
    pub(crate) const NEW: Self = Self(PhantomData);
}

impl<S: Simd> Lanes for Vectors<S> {
    type Value = I32x8<S>;

    #[inline(always)]
    fn int(self, bits: u32) -> I32x8<S> {
        I32x8::splat(bits as i32)
    }

    #[inline(always)]
    fn float(self, number: f32) -> I32x8<S> {
        self.int(number.to_bits())
    }

    #[inline(always)]
    fn as_float(self, bits: I32x8<S>) -> I32x8<S> {
        bits
    }

    #[inline(always)]
    fn as_bits(self, value: I32x8<S>) -> I32x8<S> {
        value
    }

    #[inline(always)]
    fn number_bits(self, number: I32x8<S>) -> I32x8<S> {
        number
    }

    #[inline(always)]
    fn and(self, int: I32x8<S>, mask: u32) -> I32x8<S> {
        int & mask as i32
    }

    #[inline(always)]
    fn or(self, a: I32x8<S>, b: I32x8<S>) -> I32x8<S> {
        a | b
    }

    #[inline(always)]
    fn shl(self, int: I32x8<S>, count: u32) -> I32x8<S> {
        int << count
    }

    #[inline(always)]
    fn shr(self, int: I32x8<S>, count: u32) -> I32x8<S> {
        int.shr_logical(count)
    }

    #[inline(always)]
    fn shr_signed(self, int: I32x8<S>, count: u32) -> I32x8<S> {
        int >> count
    }

    #[inline(always)]
    fn add(self, a: I32x8<S>, b: I32x8<S>) -> I32x8<S> {
        a + b
    }

    #[inline(always)]
    fn sub(self, a: I32x8<S>, b: I32x8<S>) -> I32x8<S> {
        a - b
    }

    #[inline(always)]
    fn min_unsigned(self, int: I32x8<S>, limit: u32) -> I32x8<S> {
        int.min_unsigned(self.int(limit))
    }

    #[inline(always)]
    fn min_signed(self, int: I32x8<S>, limit: i32) -> I32x8<S> {
        int.min(I32x8::splat(limit))
    }

    #[inline(always)]
    fn max_signed(self, int: I32x8<S>, limit: i32) -> I32x8<S> {
        int.max(I32x8::splat(limit))
    }

    #[inline(always)]
    fn look_up<const N: usize>(self, table: &'static [u32; N], index: I32x8<S>) -> I32x8<S> {
        const { assert!(N.is_power_of_two() && N <= 1 << 16) };
        let entries = Addresses::new(table.as_ptr().cast(), (index & (N as i32 - 1)) << 2);
        // SAFETY: each index is below `N` after the mask, so each address is that of an entry.
        unsafe { entries.load::<S, i32>() }
    }

    #[inline(always)]
    fn fadd(self, a: I32x8<S>, b: I32x8<S>) -> I32x8<S> {
        (a.bitcast() + b.bitcast()).bitcast()
    }

    #[inline(always)]
    fn fmul(self, a: I32x8<S>, b: I32x8<S>) -> I32x8<S> {
        (a.bitcast() * b.bitcast()).bitcast()
    }

    #[inline(always)]
    fn scale_and_add(self, a: I32x8<S>, power: f32, b: I32x8<S>) -> I32x8<S> {
        let (a, b) = (a.bitcast(), b.bitcast());
        // The fallback form has to emulate fusing.
        if S::IS_FALLBACK { a * power + b } else { a.mul_add(F32x8::splat(power), b) }.bitcast()
    }

    #[inline(always)]
    fn fmax(self, a: I32x8<S>, b: I32x8<S>) -> I32x8<S> {
        a.bitcast().max(b.bitcast()).bitcast()
    }

    #[inline(always)]
    fn clamp(self, float: I32x8<S>, low: f32, high: f32) -> I32x8<S> {
        float.bitcast().clamp(F32x8::splat(low), F32x8::splat(high)).bitcast()
    }

    #[inline(always)]
    fn if_nan(self, float: I32x8<S>, then: I32x8<S>, otherwise: I32x8<S>) -> I32x8<S> {
        float.bitcast().ne(float.bitcast()).select_int(then, otherwise)
    }

    #[inline(always)]
    fn if_less(self, float: I32x8<S>, limit: f32, then: I32x8<S>, otherwise: I32x8<S>) -> I32x8<S> {
        float.bitcast().lt(F32x8::splat(limit)).select_int(then, otherwise)
    }

    #[inline(always)]
    fn to_float(self, int: I32x8<S>) -> I32x8<S> {
        int.to_float().bitcast()
    }

    #[inline(always)]
    fn truncate(self, number: I32x8<S>) -> I32x8<S> {
        number.bitcast().trunc_int()
    }

    #[inline(always)]
    fn round(self, number: I32x8<S>) -> I32x8<S> {
        number.bitcast().round_int()
    }

    #[inline(always)]
    fn widen_half(self, bits: I32x8<S>) -> I32x8<S> {
        F32x8::from_half_bits(bits).bitcast()
    }

    #[inline(always)]
    fn narrow_to_half(self, float: I32x8<S>) -> I32x8<S> {
        float.bitcast().to_half_bits()
    }
}
