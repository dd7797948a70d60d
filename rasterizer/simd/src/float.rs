//! Eight single-precision lanes.

use crate::{I32x8, Mask8};
use std::arch::x86_64::*;

vector!(
    /// Eight `f32` lanes.
    F32x8, f32, 8, __m256
);

operator!(F32x8, f32, Add::add, AddAssign::add_assign, _mm256_add_ps, |a, b| a + b);
operator!(F32x8, f32, Sub::sub, SubAssign::sub_assign, _mm256_sub_ps, |a, b| a - b);
operator!(F32x8, f32, Mul::mul, MulAssign::mul_assign, _mm256_mul_ps, |a, b| a * b);
operator!(F32x8, f32, Div::div, DivAssign::div_assign, _mm256_div_ps, |a, b| a / b);

impl<const A: bool> std::ops::Neg for F32x8<A> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        (self.bitcast() ^ i32::MIN).bitcast()
    }
}

macro_rules! comparison {
    ($(#[$meta:meta])* $name:ident, $predicate:ident, $op:tt) => {
        $(#[$meta])*
        #[inline(always)]
        pub fn $name(self, other: Self) -> Mask8<A> {
            lanes!(A, Mask8<A>, _mm256_castps_si256(_mm256_cmp_ps::<$predicate>(self.raw(), other.raw())), |i| {
                -i32::from(self.0[i] $op other.0[i])
            })
        }
    };
}

impl<const A: bool> F32x8<A> {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);
    /// One in every lane.
    pub const ONE: Self = Self::splat(1.0);

    comparison!(
        /// Equal; false for NaN.
        eq, _CMP_EQ_OQ, ==
    );
    comparison!(
        /// Not equal; true for NaN.
        ne, _CMP_NEQ_UQ, !=
    );
    comparison!(
        /// Less; false for NaN.
        lt, _CMP_LT_OQ, <
    );
    comparison!(
        /// Less or equal; false for NaN.
        le, _CMP_LE_OQ, <=
    );
    comparison!(
        /// Greater; false for NaN.
        gt, _CMP_GT_OQ, >
    );
    comparison!(
        /// Greater or equal; false for NaN.
        ge, _CMP_GE_OQ, >=
    );

    /// The same bits as integers.
    #[inline(always)]
    pub fn bitcast(self) -> I32x8<A> {
        I32x8::from_raw(bytemuck::cast(self.raw()))
    }

    /// `self * factor + addend`, rounded once.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        lanes!(A, Self, _mm256_fmadd_ps(self.raw(), factor.raw(), addend.raw()), |i| {
            self.0[i].mul_add(factor.0[i], addend.0[i])
        })
    }

    /// The smaller value, or `other` if either is NaN.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_min_ps(self.raw(), other.raw()), |i| {
            if self.0[i] < other.0[i] { self.0[i] } else { other.0[i] }
        })
    }

    /// The larger value, or `other` if either is NaN.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_max_ps(self.raw(), other.raw()), |i| {
            if self.0[i] > other.0[i] { self.0[i] } else { other.0[i] }
        })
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

    /// The square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        lanes!(A, Self, _mm256_sqrt_ps(self.raw()), |i| self.0[i].sqrt())
    }

    /// Rounds down.
    #[inline(always)]
    pub fn floor(self) -> Self {
        lanes!(A, Self, _mm256_floor_ps(self.raw()), |i| self.0[i].floor())
    }

    /// Rounds up.
    #[inline(always)]
    pub fn ceil(self) -> Self {
        lanes!(A, Self, _mm256_ceil_ps(self.raw()), |i| self.0[i].ceil())
    }

    /// Rounds to the nearest whole number, ties to even.
    #[inline(always)]
    pub fn round(self) -> Self {
        const MODE: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
        lanes!(A, Self, _mm256_round_ps::<MODE>(self.raw()), |i| self.0[i].round_ties_even())
    }

    /// The nearest integer, ties to even. NaN and values out of range give `i32::MIN`.
    #[inline(always)]
    pub fn round_int(self) -> I32x8<A> {
        lanes!(A, I32x8<A>, _mm256_cvtps_epi32(self.raw()), |i| truncate(self.0[i].round_ties_even()))
    }

    /// The integer part. NaN and values out of range give `i32::MIN`.
    #[inline(always)]
    pub fn trunc_int(self) -> I32x8<A> {
        lanes!(A, I32x8<A>, _mm256_cvttps_epi32(self.raw()), |i| truncate(self.0[i]))
    }

    /// Widens the half-precision value in the low 16 bits of each lane.
    #[inline(always)]
    pub fn from_half_bits(bits: I32x8<A>) -> Self {
        let low = bits & 0xffff;
        lanes!(
            A,
            Self,
            _mm256_cvtph_ps(_mm_packus_epi32(
                _mm256_castsi256_si128(low.raw()),
                _mm256_extracti128_si256::<1>(low.raw())
            )),
            |i| half::f16::from_bits(low.0[i] as u16).to_f32_const()
        )
    }

    /// The nearest half-precision value, ties to even, in the low 16 bits of each lane.
    #[inline(always)]
    pub fn to_half_bits(self) -> I32x8<A> {
        lanes!(A, I32x8<A>, _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.raw())), |i| {
            i32::from(half::f16::from_f32_const(self.0[i]).to_bits())
        })
    }

    /// Lane `i` becomes lane `indices[i] & 7`.
    #[inline(always)]
    pub fn permute(self, indices: I32x8<A>) -> Self {
        self.bitcast().permute(indices).bitcast()
    }

    /// Transposes the 4x4 matrix in the low halves, and the one in the high halves.
    #[inline(always)]
    pub fn transpose4([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let [a, b, c, d] = I32x8::transpose4([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]);
        [a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]
    }
}

#[inline(always)]
fn truncate(value: f32) -> i32 {
    if value.abs() < -(i32::MIN as f32) { value as i32 } else { i32::MIN }
}
