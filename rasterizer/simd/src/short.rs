//! Sixteen 16-bit integer lanes, for fixed-point work on 8-bit channels.

use crate::{I32x8, Simd};

vector!(
    /// Sixteen `i16` lanes. Arithmetic wraps.
    I16x16, i16, 16
);

operator!(I16x16, i16, Add::add, AddAssign::add_assign, add_i16);
operator!(I16x16, i16, Sub::sub, SubAssign::sub_assign, sub_i16);
operator!(I16x16, i16, Mul::mul, MulAssign::mul_assign, mul_i16);

impl<S: Simd> I16x16<S> {
    methods! {
        to_ints() -> I32x8<S> = shorts_to_ints;
        shr_logical(count: u32) -> Self = shr_logical_i16;
        saturating_sub_unsigned(other: Self) -> Self = saturating_sub_u16;
        mul_high_unsigned(other: Self) -> Self = mul_high_u16;
        mul_fraction(other: Self) -> Self = mul_fraction;
        dot_pairs(other: Self) -> I32x8<S> = dot_pairs;
    }
}
