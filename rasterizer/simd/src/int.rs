//! Eight 32-bit integer lanes.

use crate::{F32x8, I16x16, Mask8, Simd};

vector!(
    /// Eight `i32` lanes. Arithmetic wraps.
    I32x8, i32, 8
);

operator!(I32x8, i32, Add::add, AddAssign::add_assign, add_i32);
operator!(I32x8, i32, Sub::sub, SubAssign::sub_assign, sub_i32);
operator!(I32x8, i32, Mul::mul, MulAssign::mul_assign, mul_i32);
operator!(I32x8, i32, BitAnd::bitand, BitAndAssign::bitand_assign, and);
operator!(I32x8, i32, BitOr::bitor, BitOrAssign::bitor_assign, or);
operator!(I32x8, i32, BitXor::bitxor, BitXorAssign::bitxor_assign, xor);

impl<S: Simd> std::ops::Not for I32x8<S> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ -1
    }
}

impl<S: Simd> std::ops::Neg for I32x8<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

/// [`Simd::shl`].
impl<S: Simd> std::ops::Shl<u32> for I32x8<S> {
    type Output = Self;
    #[inline(always)]
    fn shl(self, count: u32) -> Self {
        S::shl(self, count)
    }
}

/// [`Simd::shr`].
impl<S: Simd> std::ops::Shr<u32> for I32x8<S> {
    type Output = Self;
    #[inline(always)]
    fn shr(self, count: u32) -> Self {
        S::shr(self, count)
    }
}

impl<S: Simd> I32x8<S> {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0);
    /// Each lane's own number.
    pub const INDEX: Self = Self::from_array([0, 1, 2, 3, 4, 5, 6, 7]);

    methods! {
        bitcast() -> F32x8<S> = float_from_bits;
        to_shorts() -> I16x16<S> = ints_to_shorts;
        to_float() -> F32x8<S> = to_float;
        eq(other: Self) -> Mask8<S> = eq_i32;
        gt(other: Self) -> Mask8<S> = gt_i32;
        min(other: Self) -> Self = min_i32;
        max(other: Self) -> Self = max_i32;
        min_unsigned(other: Self) -> Self = min_u32;
        abs() -> Self = abs_i32;
        shr_logical(count: u32) -> Self = shr_logical;
        shl_by(counts: Self) -> Self = shl_by;
        shr_by(counts: Self) -> Self = shr_by;
        shr_logical_by(counts: Self) -> Self = shr_logical_by;
        sign_bits() -> u32 = sign_bits;
        permute(indices: Self) -> Self = permute;
        shuffle_bytes(indices: Self) -> Self = shuffle_bytes;
        interleave_low(other: Self) -> Self = interleave_low;
        interleave_high(other: Self) -> Self = interleave_high;
        low_pairs(other: Self) -> Self = low_pairs;
        high_pairs(other: Self) -> Self = high_pairs;
        low_halves(other: Self) -> Self = low_halves;
        high_halves(other: Self) -> Self = high_halves;
    }

    /// Less, signed.
    #[inline(always)]
    pub fn lt(self, other: Self) -> Mask8<S> {
        other.gt(self)
    }

    /// Less, unsigned.
    #[inline(always)]
    pub fn lt_unsigned(self, other: Self) -> Mask8<S> {
        (other ^ i32::MIN).gt(self ^ i32::MIN)
    }

    /// Limits to a range, signed.
    #[inline(always)]
    pub fn clamp(self, low: Self, high: Self) -> Self {
        self.max(low).min(high)
    }

    /// Lanes `[a0, a2, b0, b2]` of each half.
    #[inline(always)]
    pub fn even_lanes(self, other: Self) -> Self {
        self.bitcast().shuffle::<0b10_00_10_00>(other.bitcast()).bitcast()
    }

    /// Lanes `[a1, a3, b1, b3]` of each half.
    #[inline(always)]
    pub fn odd_lanes(self, other: Self) -> Self {
        self.bitcast().shuffle::<0b11_01_11_01>(other.bitcast()).bitcast()
    }

    /// Transposes the 4x4 matrix in the low halves, and the one in the high halves.
    #[inline(always)]
    pub fn transpose4([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let (ab_low, ab_high) = (a.interleave_low(b), a.interleave_high(b));
        let (cd_low, cd_high) = (c.interleave_low(d), c.interleave_high(d));
        [ab_low.low_pairs(cd_low), ab_low.high_pairs(cd_low), ab_high.low_pairs(cd_high), ab_high.high_pairs(cd_high)]
    }

    /// Byte `k` of each lane is that lane of vector `k`, limited to `0..=255`.
    #[inline(always)]
    pub fn pack_bytes([a, b, c, d]: [Self; 4]) -> Self {
        // Narrowing leaves the bytes of each half in order of their vectors: a 4x4 matrix to transpose.
        let [first, second, third, fourth] = [0x0c08_0400, 0x0d09_0501, 0x0e0a_0602, 0x0f0b_0703];
        let by_lane = Self::from_array([first, second, third, fourth, first, second, third, fourth]);
        S::narrow_to_bytes(a, b, c, d).shuffle_bytes(by_lane)
    }

    /// Reads each half from an address of its own, at any alignment.
    ///
    /// # Safety
    /// 16 bytes must be readable at each.
    #[inline(always)]
    pub unsafe fn load_halves<T>(low: *const T, high: *const T) -> Self {
        // SAFETY: the caller vouches for the 16 bytes at each address, which is all that the operation asks.
        unsafe { S::load_halves(low.cast(), high.cast()) }
    }

    /// Writes each half to an address of its own, the low half first.
    ///
    /// # Safety
    /// 16 bytes must be writable at each.
    #[inline(always)]
    pub unsafe fn store_halves<T>(self, low: *mut T, high: *mut T) {
        // SAFETY: the caller vouches for the 16 bytes at each address, which is all that the operation asks.
        unsafe { S::store_halves(self, low.cast(), high.cast()) }
    }

    /// Reads four bytes for each lane at `base + offsets[i] * SCALE`. The scale is 1, 2, 4 or 8.
    ///
    /// # Safety
    /// All eight places must be readable.
    #[inline(always)]
    pub unsafe fn gather<const SCALE: i32>(base: *const u8, offsets: Self) -> Self {
        // SAFETY: the caller vouches for the eight places, which is all that the operation asks.
        unsafe { S::gather::<SCALE>(base, offsets) }
    }
}
