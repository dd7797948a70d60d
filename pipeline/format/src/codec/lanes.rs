//! The operations that the codec is written in.

/// Arithmetic on 32-bit values, each of which stands for any number of texels. Rust code implements it on vectors, and
/// the shader compiler by writing instructions.
///
/// A value is an integer or a float. Integers wrap. Floats round to nearest even, and may flush denormals: no result
/// of the codec depends on that.
pub trait Lanes: Copy {
    /// An integer or a float.
    type Value: Copy;

    /// An integer constant.
    fn int(self, bits: u32) -> Self::Value;
    /// A float constant.
    fn float(self, number: f32) -> Self::Value;
    /// The float with these bits.
    fn as_float(self, bits: Self::Value) -> Self::Value;
    /// The bits of a float, or of an integer.
    fn as_bits(self, value: Self::Value) -> Self::Value;
    /// The bits of a float that is not NaN.
    fn number_bits(self, number: Self::Value) -> Self::Value;

    /// The bits that are also in `mask`.
    fn and(self, int: Self::Value, mask: u32) -> Self::Value;
    /// The bits that are in either.
    fn or(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// Shifts left by less than 32.
    fn shl(self, int: Self::Value, count: u32) -> Self::Value;
    /// Shifts right by less than 32, filling with zeros.
    fn shr(self, int: Self::Value, count: u32) -> Self::Value;
    /// Shifts right by less than 32, filling with the sign.
    fn shr_signed(self, int: Self::Value, count: u32) -> Self::Value;
    /// The sum of integers.
    fn add(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// The difference of integers.
    fn sub(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// The smaller of two unsigned integers.
    fn min_unsigned(self, int: Self::Value, limit: u32) -> Self::Value;
    /// The smaller of two signed integers.
    fn min_signed(self, int: Self::Value, limit: i32) -> Self::Value;
    /// The larger of two signed integers.
    fn max_signed(self, int: Self::Value, limit: i32) -> Self::Value;
    /// The entry that the low bits of an integer name. `N` is a power of two.
    fn look_up<const N: usize>(self, table: &'static [u32; N], index: Self::Value) -> Self::Value;

    /// The sum of floats.
    fn fadd(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// The product of floats.
    fn fmul(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// `a * power + b` for a power of two. The product is exact, so it makes no difference whether the two are fused.
    fn scale_and_add(self, a: Self::Value, power: f32, b: Self::Value) -> Self::Value;
    /// The larger of two floats that are not NaN.
    fn fmax(self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// Limits a float to a range. NaN gives `low`.
    fn clamp(self, float: Self::Value, low: f32, high: f32) -> Self::Value;
    /// `then` where a float is NaN, and `otherwise` elsewhere.
    fn if_nan(self, float: Self::Value, then: Self::Value, otherwise: Self::Value) -> Self::Value;
    /// `then` where a float is less than `limit`, and `otherwise` elsewhere.
    fn if_less(self, float: Self::Value, limit: f32, then: Self::Value, otherwise: Self::Value) -> Self::Value;

    /// The float nearest to a signed integer.
    fn to_float(self, int: Self::Value) -> Self::Value;
    /// The integer part of a float in `0..2^31`.
    fn truncate(self, number: Self::Value) -> Self::Value;
    /// The integer nearest to a float in `0..2^31`, ties to even.
    fn round(self, number: Self::Value) -> Self::Value;
    /// Widens the half float in the low 16 bits of an integer.
    fn widen_half(self, bits: Self::Value) -> Self::Value;
    /// The bits of the nearest half float, ties to even.
    fn narrow_to_half(self, float: Self::Value) -> Self::Value;
}
