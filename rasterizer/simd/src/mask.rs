//! A truth value for each of eight lanes.

use crate::{F32x8, I32x8};
use std::arch::x86_64::*;

vector!(
    /// Eight lanes, each all ones or all zeros.
    Mask8, i32, 8, __m256i
);

operator!(Mask8, i32, BitAnd::bitand, BitAndAssign::bitand_assign, _mm256_and_si256, |a, b| a & b);
operator!(Mask8, i32, BitOr::bitor, BitOrAssign::bitor_assign, _mm256_or_si256, |a, b| a | b);
operator!(Mask8, i32, BitXor::bitxor, BitXorAssign::bitxor_assign, _mm256_xor_si256, |a, b| a ^ b);

impl<const A: bool> std::ops::Not for Mask8<A> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}

impl<const A: bool> Mask8<A> {
    /// True in every lane.
    pub const ALL: Self = Self::splat(-1);
    /// False in every lane.
    pub const NONE: Self = Self::splat(0);

    /// The same truth value in every lane.
    #[inline(always)]
    pub fn from_bool(value: bool) -> Self {
        Self::splat(-i32::from(value))
    }

    /// Lane `i` is bit `i`.
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        let select = I32x8::<A>::from_array([1, 2, 4, 8, 16, 32, 64, 128]);
        (I32x8::splat(bits as i32) & select).eq(select)
    }

    /// Bit `i` is lane `i`.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.to_int().sign_bits()
    }

    /// Whether some lane is true.
    #[inline(always)]
    pub fn any(self) -> bool {
        self.bits() != 0
    }

    /// Whether every lane is true.
    #[inline(always)]
    pub fn all(self) -> bool {
        self.bits() == 0xff
    }

    /// -1 for true and 0 for false.
    #[inline(always)]
    pub fn to_int(self) -> I32x8<A> {
        I32x8::from_raw(self.raw())
    }

    /// `yes` where true and `no` elsewhere.
    #[inline(always)]
    pub fn select(self, yes: F32x8<A>, no: F32x8<A>) -> F32x8<A> {
        lanes!(A, F32x8<A>, _mm256_blendv_ps(no.raw(), yes.raw(), _mm256_castsi256_ps(self.raw())), |i| {
            if self.0[i] < 0 { yes.0[i] } else { no.0[i] }
        })
    }

    /// `yes` where true and `no` elsewhere.
    #[inline(always)]
    pub fn select_int(self, yes: I32x8<A>, no: I32x8<A>) -> I32x8<A> {
        self.select(yes.bitcast(), no.bitcast()).bitcast()
    }
}
