//! Sixteen 16-bit integer lanes, for fixed-point work on 8-bit channels.

use crate::I32x8;
use std::arch::x86_64::*;

vector!(
    /// Sixteen `i16` lanes. Arithmetic wraps.
    I16x16, i16, 16, __m256i
);

operator!(I16x16, i16, Add::add, AddAssign::add_assign, _mm256_add_epi16, |a, b| a.wrapping_add(b));
operator!(I16x16, i16, Sub::sub, SubAssign::sub_assign, _mm256_sub_epi16, |a, b| a.wrapping_sub(b));
operator!(I16x16, i16, Mul::mul, MulAssign::mul_assign, _mm256_mullo_epi16, |a, b| a.wrapping_mul(b));

impl<const A: bool> I16x16<A> {
    /// The same bits as eight 32-bit lanes.
    #[inline(always)]
    pub fn to_ints(self) -> I32x8<A> {
        I32x8::from_raw(self.raw())
    }

    /// Shifts right, filling with zeros.
    #[inline(always)]
    pub fn shr_logical(self, count: u32) -> Self {
        lanes!(A, Self, _mm256_srl_epi16(self.raw(), _mm_cvtsi32_si128(count as i32)), |i| {
            (self.0[i] as u16).unbounded_shr(count) as i16
        })
    }

    /// The high 16 bits of the unsigned product.
    #[inline(always)]
    pub fn mul_high_unsigned(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_mulhi_epu16(self.raw(), other.raw()), |i| {
            ((u32::from(self.0[i] as u16) * u32::from(other.0[i] as u16)) >> 16) as i16
        })
    }

    /// The signed product divided by 32768, rounded to nearest.
    #[inline(always)]
    pub fn mul_fraction(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_mulhrs_epi16(self.raw(), other.raw()), |i| {
            ((i32::from(self.0[i]) * i32::from(other.0[i]) + 0x4000) >> 15) as i16
        })
    }

    /// The sum of the two signed products in each 32-bit lane.
    #[inline(always)]
    pub fn dot_pairs(self, other: Self) -> I32x8<A> {
        lanes!(A, I32x8<A>, _mm256_madd_epi16(self.raw(), other.raw()), |i| {
            let product = |lane: usize| i32::from(self.0[lane]) * i32::from(other.0[lane]);
            product(2 * i).wrapping_add(product(2 * i + 1))
        })
    }
}
