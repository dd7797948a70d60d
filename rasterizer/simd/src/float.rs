//! Eight single-precision lanes.

use crate::{I32x8, LANES, Mask8, Simd};

vector!(
    /// Eight `f32` lanes.
    F32x8, f32, 8
);

operator!(F32x8, f32, Add::add, AddAssign::add_assign, add_f32);
operator!(F32x8, f32, Sub::sub, SubAssign::sub_assign, sub_f32);
operator!(F32x8, f32, Mul::mul, MulAssign::mul_assign, mul_f32);
operator!(F32x8, f32, Div::div, DivAssign::div_assign, div_f32);

impl<S: Simd> std::ops::Neg for F32x8<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        (self.bitcast() ^ i32::MIN).bitcast()
    }
}

impl<S: Simd> F32x8<S> {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);
    /// One in every lane.
    pub const ONE: Self = Self::splat(1.0);

    methods! {
        bitcast() -> I32x8<S> = float_to_bits;
        eq(other: Self) -> Mask8<S> = eq_f32;
        ne(other: Self) -> Mask8<S> = ne_f32;
        lt(other: Self) -> Mask8<S> = lt_f32;
        le(other: Self) -> Mask8<S> = le_f32;
        gt(other: Self) -> Mask8<S> = gt_f32;
        ge(other: Self) -> Mask8<S> = ge_f32;
        mul_add(factor: Self, addend: Self) -> Self = mul_add;
        mul_tiny(factor: Self) -> Self = mul_tiny;
        mul_add_tiny(factor: Self, addend: Self) -> Self = mul_add_tiny;
        min(other: Self) -> Self = min_f32;
        max(other: Self) -> Self = max_f32;
        sqrt() -> Self = sqrt;
        floor() -> Self = floor;
        ceil() -> Self = ceil;
        round() -> Self = round;
        round_int() -> I32x8<S> = round_int;
        trunc_int() -> I32x8<S> = trunc_int;
        to_half_bits() -> I32x8<S> = to_half_bits;
        to_halves() -> [u16; LANES] = to_halves;
    }

    /// [`Simd::from_half_bits`].
    #[inline(always)]
    pub fn from_half_bits(bits: I32x8<S>) -> Self {
        S::from_half_bits(bits)
    }

    /// [`Simd::from_halves`].
    #[inline(always)]
    pub fn from_halves(halves: [u16; LANES]) -> Self {
        S::from_halves(halves)
    }

    /// [`Simd::shuffle`].
    #[inline(always)]
    pub fn shuffle<const PICKS: i32>(self, other: Self) -> Self {
        S::shuffle::<PICKS>(self, other)
    }

    /// Limits to a range. NaN gives `low`.
    #[inline(always)]
    pub fn clamp(self, low: Self, high: Self) -> Self {
        self.max(low).min(high)
    }

    /// The magnitude.
    #[inline(always)]
    pub fn abs(self) -> Self {
        (self.bitcast() & i32::MAX).bitcast()
    }

    /// Where the value is neither infinite nor NaN.
    #[inline(always)]
    pub fn is_finite(self) -> Mask8<S> {
        self.abs().lt(Self::splat(f32::INFINITY))
    }

    /// The same values, with one NaN in place of any other: quiet, positive and without a payload.
    #[inline(always)]
    pub fn with_plain_nans(self) -> Self {
        // The compiler takes one NaN for as good as another, so it must see integers.
        let magnitude = self.bitcast() & i32::MAX;
        let is_nan = magnitude.gt(I32x8::splat(f32::INFINITY.to_bits() as i32));
        is_nan.select_int(I32x8::splat(0x7fc0_0000), self.bitcast()).bitcast()
    }

    /// Lane `i` becomes lane `indices[i] & 7`.
    #[inline(always)]
    pub fn permute(self, indices: I32x8<S>) -> Self {
        self.bitcast().permute(indices).bitcast()
    }

    /// Lane `lane` of each half, in all lanes of that half.
    #[inline(always)]
    pub fn quad_broadcast(self, lane: usize) -> Self {
        self.permute((I32x8::INDEX & 4) + lane as i32)
    }

    /// Transposes the 4x4 matrix in the low halves, and the one in the high halves.
    #[inline(always)]
    pub fn transpose4([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let [a, b, c, d] = I32x8::transpose4([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]);
        [a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]
    }
}
