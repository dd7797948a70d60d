//! Eight 32-bit integer lanes.

use crate::{F32x8, I16x16, Mask8};
use std::arch::x86_64::*;

vector!(
    /// Eight `i32` lanes. Arithmetic wraps.
    I32x8, i32, 8, __m256i
);

operator!(I32x8, i32, Add::add, AddAssign::add_assign, _mm256_add_epi32, |a, b| a.wrapping_add(b));
operator!(I32x8, i32, Sub::sub, SubAssign::sub_assign, _mm256_sub_epi32, |a, b| a.wrapping_sub(b));
operator!(I32x8, i32, Mul::mul, MulAssign::mul_assign, _mm256_mullo_epi32, |a, b| a.wrapping_mul(b));
operator!(I32x8, i32, BitAnd::bitand, BitAndAssign::bitand_assign, _mm256_and_si256, |a, b| a & b);
operator!(I32x8, i32, BitOr::bitor, BitOrAssign::bitor_assign, _mm256_or_si256, |a, b| a | b);
operator!(I32x8, i32, BitXor::bitxor, BitXorAssign::bitxor_assign, _mm256_xor_si256, |a, b| a ^ b);

impl<const A: bool> std::ops::Not for I32x8<A> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ -1
    }
}

impl<const A: bool> std::ops::Neg for I32x8<A> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

/// Shifts left. A count of 32 or more gives zero.
impl<const A: bool> std::ops::Shl<u32> for I32x8<A> {
    type Output = Self;
    #[inline(always)]
    fn shl(self, count: u32) -> Self {
        self.shl_by(Self::splat(count as i32))
    }
}

/// Shifts right, copying the sign.
impl<const A: bool> std::ops::Shr<u32> for I32x8<A> {
    type Output = Self;
    #[inline(always)]
    fn shr(self, count: u32) -> Self {
        self.shr_by(Self::splat(count as i32))
    }
}

impl<const A: bool> I32x8<A> {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0);
    /// Each lane's own number.
    pub const INDEX: Self = Self::from_array([0, 1, 2, 3, 4, 5, 6, 7]);

    /// The same bits as floats.
    #[inline(always)]
    pub fn bitcast(self) -> F32x8<A> {
        F32x8::from_raw(bytemuck::cast(self.raw()))
    }

    /// The same bits as sixteen 16-bit lanes.
    #[inline(always)]
    pub fn to_shorts(self) -> I16x16<A> {
        I16x16::from_raw(self.raw())
    }

    /// The nearest floats.
    #[inline(always)]
    pub fn to_float(self) -> F32x8<A> {
        lanes!(A, F32x8<A>, _mm256_cvtepi32_ps(self.raw()), |i| self.0[i] as f32)
    }

    /// Equal.
    #[inline(always)]
    pub fn eq(self, other: Self) -> Mask8<A> {
        lanes!(A, Mask8<A>, _mm256_cmpeq_epi32(self.raw(), other.raw()), |i| -i32::from(self.0[i] == other.0[i]))
    }

    /// Greater, signed.
    #[inline(always)]
    pub fn gt(self, other: Self) -> Mask8<A> {
        lanes!(A, Mask8<A>, _mm256_cmpgt_epi32(self.raw(), other.raw()), |i| -i32::from(self.0[i] > other.0[i]))
    }

    /// Less, signed.
    #[inline(always)]
    pub fn lt(self, other: Self) -> Mask8<A> {
        other.gt(self)
    }

    /// Less, unsigned.
    #[inline(always)]
    pub fn lt_unsigned(self, other: Self) -> Mask8<A> {
        (other ^ i32::MIN).gt(self ^ i32::MIN)
    }

    /// The smaller value, signed.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_min_epi32(self.raw(), other.raw()), |i| self.0[i].min(other.0[i]))
    }

    /// The larger value, signed.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_max_epi32(self.raw(), other.raw()), |i| self.0[i].max(other.0[i]))
    }

    /// The smaller value, unsigned.
    #[inline(always)]
    pub fn min_unsigned(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_min_epu32(self.raw(), other.raw()), |i| (self.0[i] as u32).min(other.0[i] as u32) as i32)
    }

    /// Limits to a range, signed.
    #[inline(always)]
    pub fn clamp(self, low: Self, high: Self) -> Self {
        self.max(low).min(high)
    }

    /// The magnitude.
    #[inline(always)]
    pub fn abs(self) -> Self {
        lanes!(A, Self, _mm256_abs_epi32(self.raw()), |i| self.0[i].wrapping_abs())
    }

    /// Shifts right, filling with zeros.
    #[inline(always)]
    pub fn shr_logical(self, count: u32) -> Self {
        self.shr_logical_by(Self::splat(count as i32))
    }

    /// Shifts each lane left by its own count.
    #[inline(always)]
    pub fn shl_by(self, counts: Self) -> Self {
        lanes!(A, Self, _mm256_sllv_epi32(self.raw(), counts.raw()), |i| self.0[i].unbounded_shl(counts.0[i] as u32))
    }

    /// Shifts each lane right by its own count, copying the sign.
    #[inline(always)]
    pub fn shr_by(self, counts: Self) -> Self {
        lanes!(A, Self, _mm256_srav_epi32(self.raw(), counts.raw()), |i| self.0[i].unbounded_shr(counts.0[i] as u32))
    }

    /// Shifts each lane right by its own count, filling with zeros.
    #[inline(always)]
    pub fn shr_logical_by(self, counts: Self) -> Self {
        lanes!(A, Self, _mm256_srlv_epi32(self.raw(), counts.raw()), |i| {
            (self.0[i] as u32).unbounded_shr(counts.0[i] as u32) as i32
        })
    }

    /// Bit `i` is the sign of lane `i`.
    #[inline(always)]
    pub fn sign_bits(self) -> u32 {
        if A {
            // SAFETY: the flag is true only below `dispatch!`, which has checked the CPU.
            unsafe { _mm256_movemask_ps(self.bitcast().raw()) as u32 }
        } else {
            self.0.iter().rev().fold(0, |bits, &lane| bits << 1 | lane as u32 >> 31)
        }
    }

    /// Lane `i` becomes lane `indices[i] & 7`.
    #[inline(always)]
    pub fn permute(self, indices: Self) -> Self {
        lanes!(A, Self, _mm256_permutevar8x32_epi32(self.raw(), indices.raw()), |i| self.0[indices.0[i] as usize & 7])
    }

    /// Byte `i` of each half becomes byte `indices[i] & 15` of that half, or zero if the index has its top bit set.
    #[inline(always)]
    pub fn shuffle_bytes(self, indices: Self) -> Self {
        lanes!(A, Self, _mm256_shuffle_epi8(self.raw(), indices.raw()), |i| {
            let half: [u8; 16] = bytemuck::cast::<_, [[u8; 16]; 2]>(self.0)[i / 4];
            let pick = |index: u8| if index < 128 { half[usize::from(index & 15)] } else { 0 };
            i32::from_le_bytes(indices.0[i].to_le_bytes().map(pick))
        })
    }

    /// Lanes `[a0, b0, a1, b1]` of each half.
    #[inline(always)]
    pub fn interleave_low(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_unpacklo_epi32(self.raw(), other.raw()), |i| [self, other][i & 1].0[i & 4 | i >> 1 & 1])
    }

    /// Lanes `[a2, b2, a3, b3]` of each half.
    #[inline(always)]
    pub fn interleave_high(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_unpackhi_epi32(self.raw(), other.raw()), |i| {
            [self, other][i & 1].0[i & 4 | 2 | i >> 1 & 1]
        })
    }

    /// Lanes `[a0, a1, b0, b1]` of each half.
    #[inline(always)]
    pub fn low_pairs(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_unpacklo_epi64(self.raw(), other.raw()), |i| [self, other][i >> 1 & 1].0[i & 5])
    }

    /// Lanes `[a2, a3, b2, b3]` of each half.
    #[inline(always)]
    pub fn high_pairs(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_unpackhi_epi64(self.raw(), other.raw()), |i| [self, other][i >> 1 & 1].0[i & 5 | 2])
    }

    /// The low half of `self`, then the low half of `other`.
    #[inline(always)]
    pub fn low_halves(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_permute2x128_si256::<0x20>(self.raw(), other.raw()), |i| [self, other][i >> 2].0[i & 3])
    }

    /// The high half of `self`, then the high half of `other`.
    #[inline(always)]
    pub fn high_halves(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_permute2x128_si256::<0x31>(self.raw(), other.raw()), |i| [self, other][i >> 2].0[i | 4])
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
    pub fn pack_bytes(bytes: [Self; 4]) -> Self {
        const BY_LANE: [i32; 8] = {
            let half = [0x0c08_0400, 0x0d09_0501, 0x0e0a_0602, 0x0f0b_0703];
            [half[0], half[1], half[2], half[3], half[0], half[1], half[2], half[3]]
        };
        let [a, b, c, d] = bytes;
        lanes!(
            A,
            Self,
            _mm256_shuffle_epi8(
                _mm256_packus_epi16(_mm256_packs_epi32(a.raw(), b.raw()), _mm256_packs_epi32(c.raw(), d.raw())),
                Self(BY_LANE).raw()
            ),
            |i| i32::from_le_bytes(bytes.map(|vector| vector.0[i].clamp(0, 255) as u8))
        )
    }

    /// Reads each half from an address of its own, at any alignment.
    ///
    /// # Safety
    /// 16 bytes must be readable at each.
    #[inline(always)]
    pub unsafe fn load_halves<T>(low: *const T, high: *const T) -> Self {
        // SAFETY: the caller's contract, and the flag is true only below `dispatch!`.
        unsafe {
            if A {
                Self::from_raw(_mm256_loadu2_m128i(high.cast(), low.cast()))
            } else {
                Self(bytemuck::cast([
                    low.cast::<[i32; 4]>().read_unaligned(),
                    high.cast::<[i32; 4]>().read_unaligned(),
                ]))
            }
        }
    }

    /// Writes each half to an address of its own, the low half first.
    ///
    /// # Safety
    /// 16 bytes must be writable at each.
    #[inline(always)]
    pub unsafe fn store_halves<T>(self, low: *mut T, high: *mut T) {
        // SAFETY: the caller's contract, and the flag is true only below `dispatch!`.
        unsafe {
            if A {
                _mm256_storeu2_m128i(high.cast(), low.cast(), self.raw());
            } else {
                let [first, second]: [[i32; 4]; 2] = bytemuck::cast(self.0);
                low.cast::<[i32; 4]>().write_unaligned(first);
                high.cast::<[i32; 4]>().write_unaligned(second);
            }
        }
    }

    /// Reads four bytes for each lane at `base + offsets[i] * SCALE`. The scale is 1, 2, 4 or 8.
    ///
    /// # Safety
    /// All eight places must be readable.
    #[inline(always)]
    pub unsafe fn gather<const SCALE: i32>(base: *const u8, offsets: Self) -> Self {
        lanes!(A, Self, _mm256_i32gather_epi32::<SCALE>(base.cast(), offsets.raw()), |i| {
            // SAFETY: the caller's contract.
            unsafe { base.offset(offsets.0[i] as isize * SCALE as isize).cast::<i32>().read_unaligned() }
        })
    }
}
