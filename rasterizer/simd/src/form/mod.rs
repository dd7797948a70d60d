//! The operations that a form provides, and what each means.

use std::fmt::Debug;

use crate::{F32x8, I16x16, I32x8, LANES, Mask8};

/// Gives the vector types of one form their conversions to and from its registers.
macro_rules! registers {
    ($form:ident: $($name:ident = $raw:ty),*) => {$(
        impl $name<$form> {
            #[inline(always)]
            fn raw(self) -> $raw {
                // SAFETY: both types are 32 bytes without padding, and a register may hold any bits.
                unsafe { std::mem::transmute::<Self, $raw>(self) }
            }

            #[inline(always)]
            fn from_raw(raw: $raw) -> Self {
                // SAFETY: both types are 32 bytes without padding, and no bits are invalid in an array of numbers.
                unsafe { std::mem::transmute::<$raw, Self>(raw) }
            }
        }
    )*};
}

/// Implements operations for a form with two registers. Each expression sees one register of every vector, and is
/// evaluated for the low and for the high half. Arguments after a semicolon are scalars.
macro_rules! by_halves {
    ($($name:ident($($arg:ident: $ty:ident),* $(; $scalar:ident: $scalar_ty:ty)?) -> $ret:ident = $half:expr;)*) => {$(
        #[inline(always)]
        fn $name($($arg: $ty<Self>),* $(, $scalar: $scalar_ty)?) -> $ret<Self> {
            $ret::<Self>::from_raw(each!(index in 2 => {
                $(let $arg = $arg.raw()[index];)*
                // SAFETY: the form reaches generic code only on a CPU that has its instructions, and these touch no
                // memory.
                #[allow(unused_unsafe)]
                unsafe { $half }
            }))
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod sse;

#[cfg(target_arch = "aarch64")]
pub(crate) use neon::{Neon, prefetch_into};
#[cfg(target_arch = "x86_64")]
pub(crate) use {
    avx2::Avx2,
    sse::{Sse, prefetch_into},
};

/// Keeps other crates from implementing [`Simd`], for they cannot name it.
pub trait Sealed {}

/// One way to compute with eight lanes. Kernels use it through the methods and operators of the vector types.
///
/// Every form gives the bits that are stated here, for all operands. A "half" is lanes 0 to 3, or lanes 4 to 7.
///
/// Float arithmetic is IEEE 754's, rounded to nearest even. In the CPU's flush mode it takes a denormal operand for a
/// zero of its sign, and a result likewise if, rounded to 24 bits, it is below 2⁻¹²⁶. Two things are left open, because
/// fixing them costs instructions that most kernels do not need:
///
/// - Which NaN arithmetic gives, `min` and `max` included. It must go through [`F32x8::with_plain_nans`] before its
///   bits are seen. Selects, shuffles, loads and stores keep all bits.
/// - In flush mode, whether a product or multiply-add that rounds up to 2⁻¹²⁶ is flushed. Where that can be seen, use
///   [`Simd::mul_tiny`] and [`Simd::mul_add_tiny`]. No sum or quotient lies that close below it.
pub trait Simd: Sealed + Copy + Debug + Default + PartialEq + Send + Sync + 'static {
    /// Which form this is.
    const FORM: crate::Form;
    /// Whether the form is there only for old CPUs. To keep the library small, it goes without the kernels that are
    /// merely quicker than a general one.
    const IS_FALLBACK: bool = matches!(Self::FORM, crate::Form::Sse);
    /// Whether the CPU flushes a product before rounding it. If not, [`Simd::mul_tiny`] and [`Simd::mul_add_tiny`] are
    /// the usual operations.
    const FLUSHES_BEFORE_ROUNDING: bool = matches!(Self::FORM, crate::Form::Neon);
    /// The registers that hold a vector. Memory is accessed as this type, which keeps the compiler from going lane by
    /// lane.
    type Registers: Copy;

    /// Calls a closure from a function that is compiled with the form's instructions.
    fn with_instructions<R>(body: impl FnOnce() -> R) -> R;

    /// The same bits as integers.
    fn float_to_bits(a: F32x8<Self>) -> I32x8<Self>;
    /// The same bits as floats.
    fn float_from_bits(a: I32x8<Self>) -> F32x8<Self>;
    /// The same bits as sixteen lanes, the low bits of each integer first.
    fn ints_to_shorts(a: I32x8<Self>) -> I16x16<Self>;
    /// The same bits as eight lanes.
    fn shorts_to_ints(a: I16x16<Self>) -> I32x8<Self>;

    /// The sum.
    fn add_f32(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self>;
    /// The difference.
    fn sub_f32(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self>;
    /// The product.
    fn mul_f32(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self>;
    /// The quotient.
    fn div_f32(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self>;
    /// `a * b + c`, rounded once.
    fn mul_add(a: F32x8<Self>, b: F32x8<Self>, c: F32x8<Self>) -> F32x8<Self>;
    /// The product, which is never flushed if it rounds up to 2⁻¹²⁶.
    #[inline(always)]
    fn mul_tiny(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self> {
        Self::mul_f32(a, b)
    }
    /// `a * b + c`, rounded once, which is never flushed if it rounds up to 2⁻¹²⁶.
    #[inline(always)]
    fn mul_add_tiny(a: F32x8<Self>, b: F32x8<Self>, c: F32x8<Self>) -> F32x8<Self> {
        Self::mul_add(a, b, c)
    }
    /// The square root.
    fn sqrt(a: F32x8<Self>) -> F32x8<Self>;
    /// `a` if it is less than `b`. Else `b`: so also if either is NaN, and if both are zeros.
    fn min_f32(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self>;
    /// `a` if it is greater than `b`. Else `b`: so also if either is NaN, and if both are zeros.
    fn max_f32(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self>;
    /// Rounds down.
    fn floor(a: F32x8<Self>) -> F32x8<Self>;
    /// Rounds up.
    fn ceil(a: F32x8<Self>) -> F32x8<Self>;
    /// Rounds to the nearest whole number, ties to even.
    fn round(a: F32x8<Self>) -> F32x8<Self>;

    /// Equal; false for NaN.
    fn eq_f32(a: F32x8<Self>, b: F32x8<Self>) -> Mask8<Self>;
    /// Not equal; true for NaN.
    fn ne_f32(a: F32x8<Self>, b: F32x8<Self>) -> Mask8<Self>;
    /// Less; false for NaN.
    fn lt_f32(a: F32x8<Self>, b: F32x8<Self>) -> Mask8<Self>;
    /// Less or equal; false for NaN.
    fn le_f32(a: F32x8<Self>, b: F32x8<Self>) -> Mask8<Self>;
    /// Greater; false for NaN.
    fn gt_f32(a: F32x8<Self>, b: F32x8<Self>) -> Mask8<Self>;
    /// Greater or equal; false for NaN.
    fn ge_f32(a: F32x8<Self>, b: F32x8<Self>) -> Mask8<Self>;

    /// The nearest float, ties to even.
    fn to_float(a: I32x8<Self>) -> F32x8<Self>;
    /// The nearest integer, ties to even. NaN and values out of range, at either end, give `i32::MIN`.
    fn round_int(a: F32x8<Self>) -> I32x8<Self>;
    /// The integer part. NaN and values out of range, at either end, give `i32::MIN`.
    fn trunc_int(a: F32x8<Self>) -> I32x8<Self>;
    /// Widens half-precision values, denormal ones too in flush mode. A NaN keeps its sign and payload and becomes
    /// quiet.
    fn from_halves(halves: [u16; LANES]) -> F32x8<Self>;
    /// The nearest half-precision values, ties to even, denormal ones too in flush mode. A NaN keeps its sign and the
    /// top of its payload and becomes quiet.
    fn to_halves(a: F32x8<Self>) -> [u16; LANES];
    /// [`Simd::from_halves`] of the low 16 bits of each lane.
    fn from_half_bits(a: I32x8<Self>) -> F32x8<Self>;
    /// [`Simd::to_halves`], extended with zeros.
    fn to_half_bits(a: F32x8<Self>) -> I32x8<Self>;

    /// The sum, wrapped.
    fn add_i32(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The difference, wrapped.
    fn sub_i32(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The product, wrapped.
    fn mul_i32(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The bits that both have.
    fn and(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The bits that either has.
    fn or(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The bits that differ.
    fn xor(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The smaller value, signed.
    fn min_i32(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The larger value, signed.
    fn max_i32(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The smaller value, unsigned.
    fn min_u32(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The magnitude. `i32::MIN` stays as it is.
    fn abs_i32(a: I32x8<Self>) -> I32x8<Self>;
    /// Equal.
    fn eq_i32(a: I32x8<Self>, b: I32x8<Self>) -> Mask8<Self>;
    /// Greater, signed.
    fn gt_i32(a: I32x8<Self>, b: I32x8<Self>) -> Mask8<Self>;

    /// Shifts each lane left by its own unsigned count. 32 or more gives zero.
    fn shl_by(a: I32x8<Self>, counts: I32x8<Self>) -> I32x8<Self>;
    /// Shifts each lane right by its own unsigned count, copying the sign. 32 or more leaves only the sign.
    fn shr_by(a: I32x8<Self>, counts: I32x8<Self>) -> I32x8<Self>;
    /// Shifts each lane right by its own unsigned count, filling with zeros. 32 or more gives zero.
    fn shr_logical_by(a: I32x8<Self>, counts: I32x8<Self>) -> I32x8<Self>;
    /// [`Simd::shl_by`] with one count for all lanes.
    #[inline(always)]
    fn shl(a: I32x8<Self>, count: u32) -> I32x8<Self> {
        Self::shl_by(a, I32x8::splat(count as i32))
    }
    /// [`Simd::shr_by`] with one count for all lanes.
    #[inline(always)]
    fn shr(a: I32x8<Self>, count: u32) -> I32x8<Self> {
        Self::shr_by(a, I32x8::splat(count as i32))
    }
    /// [`Simd::shr_logical_by`] with one count for all lanes.
    #[inline(always)]
    fn shr_logical(a: I32x8<Self>, count: u32) -> I32x8<Self> {
        Self::shr_logical_by(a, I32x8::splat(count as i32))
    }

    /// The sum, wrapped.
    fn add_i16(a: I16x16<Self>, b: I16x16<Self>) -> I16x16<Self>;
    /// The difference, wrapped.
    fn sub_i16(a: I16x16<Self>, b: I16x16<Self>) -> I16x16<Self>;
    /// The product, wrapped.
    fn mul_i16(a: I16x16<Self>, b: I16x16<Self>) -> I16x16<Self>;
    /// Shifts right, filling with zeros. A count of 16 or more gives zero.
    fn shr_logical_i16(a: I16x16<Self>, count: u32) -> I16x16<Self>;
    /// The unsigned difference, or zero if it would be negative.
    fn saturating_sub_u16(a: I16x16<Self>, b: I16x16<Self>) -> I16x16<Self>;
    /// The high 16 bits of the unsigned product.
    fn mul_high_u16(a: I16x16<Self>, b: I16x16<Self>) -> I16x16<Self>;
    /// The signed product divided by 32768 and rounded to nearest, ties up. The square of `i16::MIN` wraps to itself.
    fn mul_fraction(a: I16x16<Self>, b: I16x16<Self>) -> I16x16<Self>;
    /// The sum of the two signed products in each 32-bit lane, wrapped.
    fn dot_pairs(a: I16x16<Self>, b: I16x16<Self>) -> I32x8<Self>;

    /// Bit `i` is the sign of lane `i`.
    fn sign_bits(a: I32x8<Self>) -> u32;
    /// Whether some lane is true.
    #[inline(always)]
    fn any(mask: Mask8<Self>) -> bool {
        mask.bits() != 0
    }
    /// Whether every lane is true.
    #[inline(always)]
    fn all(mask: Mask8<Self>) -> bool {
        mask.bits() == 0xff
    }
    /// The bits of `yes` where the mask is true, and those of `no` elsewhere.
    fn select(mask: Mask8<Self>, yes: F32x8<Self>, no: F32x8<Self>) -> F32x8<Self>;

    /// Lane `i` becomes lane `indices[i] & 7`.
    fn permute(a: I32x8<Self>, indices: I32x8<Self>) -> I32x8<Self>;
    /// Byte `i` of each half becomes byte `indices[i] & 15` of that half, or zero if the index has its top bit set.
    fn shuffle_bytes(a: I32x8<Self>, indices: I32x8<Self>) -> I32x8<Self>;
    /// In each half, two lanes of `a` and then two of `b`, named by two bits each from the lowest bits up.
    fn shuffle<const PICKS: i32>(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self>;
    /// Lanes `[a0, b0, a1, b1]` of each half.
    fn interleave_low(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// Lanes `[a2, b2, a3, b3]` of each half.
    fn interleave_high(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// Lanes `[a0, a1, b0, b1]` of each half.
    fn low_pairs(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// Lanes `[a2, a3, b2, b3]` of each half.
    fn high_pairs(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The low half of `a`, then the low half of `b`.
    fn low_halves(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// The high half of `a`, then the high half of `b`.
    fn high_halves(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self>;
    /// In each half, a byte for each of that half's lanes of `a`, then of `b`, `c` and `d`, limited to `0..=255`.
    fn narrow_to_bytes(a: I32x8<Self>, b: I32x8<Self>, c: I32x8<Self>, d: I32x8<Self>) -> I32x8<Self>;
    /// The same value. A form hides it from the compiler if that does worse with constant indices for a shuffle.
    #[inline(always)]
    fn opaque(a: I32x8<Self>) -> I32x8<Self> {
        a
    }

    /// Reads each half from an address of its own. This and the operations below take any alignment.
    ///
    /// # Safety
    /// 16 bytes must be readable at each.
    unsafe fn load_halves(low: *const u8, high: *const u8) -> I32x8<Self>;

    /// Writes each half to an address of its own, the low half first.
    ///
    /// # Safety
    /// 16 bytes must be writable at each.
    unsafe fn store_halves(a: I32x8<Self>, low: *mut u8, high: *mut u8);

    /// Reads four bytes for each lane at `base + offsets[i] * SCALE`, with signed offsets. The scale is 1, 2, 4 or 8.
    ///
    /// # Safety
    /// All eight places must be readable.
    #[inline(always)]
    unsafe fn gather<const SCALE: i32>(base: *const u8, offsets: I32x8<Self>) -> I32x8<Self> {
        I32x8::from_array(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => {
            let address = base.wrapping_offset(offsets.0[lane] as isize * SCALE as isize);
            // SAFETY: this is one of the eight places.
            unsafe { address.cast::<i32>().read_unaligned() }
        }))
    }

    /// Reads four bytes for each lane, at its offset from the base of its half.
    ///
    /// # Safety
    /// All eight places must be readable.
    #[inline(always)]
    unsafe fn load_words(bases: [*const u8; 2], offsets: [usize; LANES]) -> I32x8<Self> {
        I32x8::from_array(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => {
            // SAFETY: this is one of the eight places.
            unsafe { bases[lane / 4].wrapping_add(offsets[lane]).cast::<i32>().read_unaligned() }
        }))
    }

    /// Reads eight bytes for each pair of lanes, at its offset from the base of its half.
    ///
    /// # Safety
    /// All four places must be readable.
    unsafe fn load_longs(bases: [*const u8; 2], offsets: [usize; 4]) -> I32x8<Self>;

    /// [`Simd::from_halves`] of four values at each address.
    ///
    /// # Safety
    /// 8 bytes must be readable at each.
    #[inline(always)]
    unsafe fn load_half_quads(low: *const u8, high: *const u8) -> F32x8<Self> {
        // SAFETY: these are the 8 bytes at each address.
        let quads = unsafe { [low.cast::<u64>().read_unaligned(), high.cast::<u64>().read_unaligned()] };
        Self::from_halves(bytemuck::cast(quads))
    }

    /// [`Simd::load_half_quads`], and the same 8 bytes further on.
    ///
    /// # Safety
    /// 16 bytes must be readable at each.
    #[inline(always)]
    unsafe fn load_two_half_quads(low: *const u8, high: *const u8) -> [F32x8<Self>; 2] {
        // SAFETY: these are the first and the second 8 of the 16 bytes at each address.
        unsafe { [Self::load_half_quads(low, high), Self::load_half_quads(low.add(8), high.add(8))] }
    }
}
