//! The form with one 256-bit register, in which nearly every operation is one instruction.

use std::arch::x86_64::*;

use super::{Sealed, Simd};
use crate::{F32x8, Form, I16x16, I32x8, LANES, Mask8};

/// Generic code gets this type only on a CPU with `InstructionSet::Avx2`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Avx2;

registers!(Avx2: F32x8 = __m256, I32x8 = __m256i, I16x16 = __m256i, Mask8 = __m256i);

/// Implements operations by expressions in registers. Arguments after a semicolon are scalars.
macro_rules! whole {
    ($($name:ident($($arg:ident: $ty:ident),* $(; $scalar:ident: $scalar_ty:ty)?) -> $ret:ident = $value:expr;)*) => {$(
        #[inline(always)]
        fn $name($($arg: $ty<Self>),* $(, $scalar: $scalar_ty)?) -> $ret<Self> {
            $(let $arg = $arg.raw();)*
            // SAFETY: the form reaches generic code only on a CPU that has its instructions, and these touch no memory.
            #[allow(unused_unsafe)]
            $ret::<Self>::from_raw(unsafe { $value })
        }
    )*};
}

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;

impl Sealed for Avx2 {}

impl Simd for Avx2 {
    const FORM: Form = Form::Avx2;
    type Registers = __m256i;

    #[inline(always)]
    fn with_instructions<R>(body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: these are the features of `InstructionSet::Avx2`.
        unsafe { avx2(body) }
    }

    whole! {
        float_to_bits(a: F32x8) -> I32x8 = std::mem::transmute::<__m256, __m256i>(a);
        float_from_bits(a: I32x8) -> F32x8 = std::mem::transmute::<__m256i, __m256>(a);
        ints_to_shorts(a: I32x8) -> I16x16 = a;
        shorts_to_ints(a: I16x16) -> I32x8 = a;

        add_f32(a: F32x8, b: F32x8) -> F32x8 = _mm256_add_ps(a, b);
        sub_f32(a: F32x8, b: F32x8) -> F32x8 = _mm256_sub_ps(a, b);
        mul_f32(a: F32x8, b: F32x8) -> F32x8 = _mm256_mul_ps(a, b);
        div_f32(a: F32x8, b: F32x8) -> F32x8 = _mm256_div_ps(a, b);
        mul_add(a: F32x8, b: F32x8, c: F32x8) -> F32x8 = _mm256_fmadd_ps(a, b, c);
        sqrt(a: F32x8) -> F32x8 = _mm256_sqrt_ps(a);
        min_f32(a: F32x8, b: F32x8) -> F32x8 = _mm256_min_ps(a, b);
        max_f32(a: F32x8, b: F32x8) -> F32x8 = _mm256_max_ps(a, b);
        floor(a: F32x8) -> F32x8 = _mm256_floor_ps(a);
        ceil(a: F32x8) -> F32x8 = _mm256_ceil_ps(a);
        round(a: F32x8) -> F32x8 = _mm256_round_ps::<{ NEAREST | _MM_FROUND_NO_EXC }>(a);

        eq_f32(a: F32x8, b: F32x8) -> Mask8 = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_EQ_OQ>(a, b));
        ne_f32(a: F32x8, b: F32x8) -> Mask8 = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_NEQ_UQ>(a, b));
        lt_f32(a: F32x8, b: F32x8) -> Mask8 = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LT_OQ>(a, b));
        le_f32(a: F32x8, b: F32x8) -> Mask8 = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LE_OQ>(a, b));
        gt_f32(a: F32x8, b: F32x8) -> Mask8 = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_GT_OQ>(a, b));
        ge_f32(a: F32x8, b: F32x8) -> Mask8 = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_GE_OQ>(a, b));

        to_float(a: I32x8) -> F32x8 = _mm256_cvtepi32_ps(a);
        round_int(a: F32x8) -> I32x8 = _mm256_cvtps_epi32(a);
        trunc_int(a: F32x8) -> I32x8 = _mm256_cvttps_epi32(a);
        to_half_bits(a: F32x8) -> I32x8 = _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<NEAREST>(a));
        from_half_bits(a: I32x8) -> F32x8 = {
            let low = _mm256_and_si256(a, I32x8::<Self>::splat(0xffff).raw());
            _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256::<1>(low)))
        };

        add_i32(a: I32x8, b: I32x8) -> I32x8 = _mm256_add_epi32(a, b);
        sub_i32(a: I32x8, b: I32x8) -> I32x8 = _mm256_sub_epi32(a, b);
        mul_i32(a: I32x8, b: I32x8) -> I32x8 = _mm256_mullo_epi32(a, b);
        and(a: I32x8, b: I32x8) -> I32x8 = _mm256_and_si256(a, b);
        or(a: I32x8, b: I32x8) -> I32x8 = _mm256_or_si256(a, b);
        xor(a: I32x8, b: I32x8) -> I32x8 = _mm256_xor_si256(a, b);
        min_i32(a: I32x8, b: I32x8) -> I32x8 = _mm256_min_epi32(a, b);
        max_i32(a: I32x8, b: I32x8) -> I32x8 = _mm256_max_epi32(a, b);
        min_u32(a: I32x8, b: I32x8) -> I32x8 = _mm256_min_epu32(a, b);
        abs_i32(a: I32x8) -> I32x8 = _mm256_abs_epi32(a);
        eq_i32(a: I32x8, b: I32x8) -> Mask8 = _mm256_cmpeq_epi32(a, b);
        gt_i32(a: I32x8, b: I32x8) -> Mask8 = _mm256_cmpgt_epi32(a, b);
        shl_by(a: I32x8, counts: I32x8) -> I32x8 = _mm256_sllv_epi32(a, counts);
        shr_by(a: I32x8, counts: I32x8) -> I32x8 = _mm256_srav_epi32(a, counts);
        shr_logical_by(a: I32x8, counts: I32x8) -> I32x8 = _mm256_srlv_epi32(a, counts);

        add_i16(a: I16x16, b: I16x16) -> I16x16 = _mm256_add_epi16(a, b);
        sub_i16(a: I16x16, b: I16x16) -> I16x16 = _mm256_sub_epi16(a, b);
        mul_i16(a: I16x16, b: I16x16) -> I16x16 = _mm256_mullo_epi16(a, b);
        shr_logical_i16(a: I16x16; count: u32) -> I16x16 = _mm256_srl_epi16(a, _mm_cvtsi32_si128(count as i32));
        saturating_sub_u16(a: I16x16, b: I16x16) -> I16x16 = _mm256_subs_epu16(a, b);
        mul_high_u16(a: I16x16, b: I16x16) -> I16x16 = _mm256_mulhi_epu16(a, b);
        mul_fraction(a: I16x16, b: I16x16) -> I16x16 = _mm256_mulhrs_epi16(a, b);
        dot_pairs(a: I16x16, b: I16x16) -> I32x8 = _mm256_madd_epi16(a, b);

        select(mask: Mask8, yes: F32x8, no: F32x8) -> F32x8 = _mm256_blendv_ps(no, yes, _mm256_castsi256_ps(mask));
        permute(a: I32x8, indices: I32x8) -> I32x8 = _mm256_permutevar8x32_epi32(a, indices);
        shuffle_bytes(a: I32x8, indices: I32x8) -> I32x8 = _mm256_shuffle_epi8(a, indices);
        interleave_low(a: I32x8, b: I32x8) -> I32x8 = _mm256_unpacklo_epi32(a, b);
        interleave_high(a: I32x8, b: I32x8) -> I32x8 = _mm256_unpackhi_epi32(a, b);
        low_pairs(a: I32x8, b: I32x8) -> I32x8 = _mm256_unpacklo_epi64(a, b);
        high_pairs(a: I32x8, b: I32x8) -> I32x8 = _mm256_unpackhi_epi64(a, b);
        low_halves(a: I32x8, b: I32x8) -> I32x8 = _mm256_permute2x128_si256::<0x20>(a, b);
        high_halves(a: I32x8, b: I32x8) -> I32x8 = _mm256_permute2x128_si256::<0x31>(a, b);
        narrow_to_bytes(a: I32x8, b: I32x8, c: I32x8, d: I32x8) -> I32x8 =
            _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
        opaque(a: I32x8) -> I32x8 = opaque(a);
    }

    #[inline(always)]
    fn from_halves(halves: [u16; LANES]) -> F32x8<Self> {
        // SAFETY: the CPU has F16C.
        F32x8::<Self>::from_raw(unsafe { _mm256_cvtph_ps(bytemuck::cast(halves)) })
    }

    #[inline(always)]
    fn to_halves(a: F32x8<Self>) -> [u16; LANES] {
        // SAFETY: the CPU has F16C.
        bytemuck::cast(unsafe { _mm256_cvtps_ph::<NEAREST>(a.raw()) })
    }

    #[inline(always)]
    fn sign_bits(a: I32x8<Self>) -> u32 {
        // SAFETY: the CPU has AVX.
        unsafe { _mm256_movemask_ps(a.bitcast().raw()) as u32 }
    }

    #[inline(always)]
    fn shuffle<const PICKS: i32>(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self> {
        // SAFETY: the CPU has AVX.
        F32x8::<Self>::from_raw(unsafe { _mm256_shuffle_ps::<PICKS>(a.raw(), b.raw()) })
    }

    #[inline(always)]
    unsafe fn load_halves(low: *const u8, high: *const u8) -> I32x8<Self> {
        // SAFETY: the CPU has AVX, and the caller vouches for 16 bytes at each address.
        I32x8::<Self>::from_raw(unsafe { _mm256_loadu2_m128i(high.cast(), low.cast()) })
    }

    #[inline(always)]
    unsafe fn store_halves(a: I32x8<Self>, low: *mut u8, high: *mut u8) {
        // SAFETY: the CPU has AVX, and the caller vouches for 16 bytes at each address.
        unsafe { _mm256_storeu2_m128i(high.cast(), low.cast(), a.raw()) }
    }

    #[inline(always)]
    unsafe fn gather<const SCALE: i32>(base: *const u8, offsets: I32x8<Self>) -> I32x8<Self> {
        // SAFETY: the CPU has AVX2, and the caller vouches for the eight places.
        I32x8::<Self>::from_raw(unsafe { _mm256_i32gather_epi32::<SCALE>(base.cast(), offsets.raw()) })
    }

    #[inline(always)]
    unsafe fn load_words([low, high]: [*const u8; 2], [a, b, c, d, e, f, g, h]: [usize; LANES]) -> I32x8<Self> {
        // SAFETY: the CPU has AVX2, and the caller vouches for the eight places.
        I32x8::<Self>::from_raw(unsafe {
            _mm256_blend_epi32::<0xf0>(broadcast_words(low, [a, b, c, d]), broadcast_words(high, [e, f, g, h]))
        })
    }

    #[inline(always)]
    unsafe fn load_longs(bases: [*const u8; 2], offsets: [usize; 4]) -> I32x8<Self> {
        // SAFETY: the CPU has AVX2, and the caller vouches for the four places.
        I32x8::<Self>::from_raw(unsafe { broadcast_longs(bases, offsets) })
    }

    #[inline(always)]
    unsafe fn load_half_quads(low: *const u8, high: *const u8) -> F32x8<Self> {
        // SAFETY: the CPU has F16C, and the caller vouches for 8 bytes at each address.
        F32x8::<Self>::from_raw(unsafe {
            let (low, high) = (low.cast::<i64>().read_unaligned(), high.cast::<i64>().read_unaligned());
            _mm256_cvtph_ps(_mm_set_epi64x(high, low))
        })
    }

    #[inline(always)]
    unsafe fn load_two_half_quads(low: *const u8, high: *const u8) -> [F32x8<Self>; 2] {
        // Widening straight from memory needs no shuffle. Hiding the results keeps the compiler from adding one.
        let [low, high] = each!(half in 2 => {
            // SAFETY: the CPU has F16C, and the caller vouches for 16 bytes at each address.
            let widened = unsafe { _mm256_cvtph_ps(_mm_loadu_si128([low, high][half].cast())) };
            Self::opaque(F32x8::<Self>::from_raw(widened).bitcast())
        });
        [low.low_halves(high).bitcast(), low.high_halves(high).bitcast()]
    }
}

/// Four words, in both halves, in the way of [`broadcast_longs`].
///
/// # Safety
/// 4 bytes must be readable at each offset.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn broadcast_words(base: *const u8, [a, b, c, d]: [usize; 4]) -> __m256i {
    let result;
    // SAFETY: the caller vouches for 4 bytes at each address.
    unsafe {
        std::arch::asm!(
            "vpbroadcastd {result}, dword ptr [{base} + {a}]",
            "vpbroadcastd {second}, dword ptr [{base} + {b}]",
            "vpblendd {result}, {result}, {second}, 0xaa",
            "vpbroadcastd {third}, dword ptr [{base} + {c}]",
            "vpbroadcastd {second}, dword ptr [{base} + {d}]",
            "vpblendd {third}, {third}, {second}, 0xaa",
            "vpblendd {result}, {result}, {third}, 0xcc",
            result = out(ymm_reg) result,
            second = out(ymm_reg) _,
            third = out(ymm_reg) _,
            base = in(reg) base,
            a = in(reg) a,
            b = in(reg) b,
            c = in(reg) c,
            d = in(reg) d,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    result
}

/// Two longs from each base. Broadcasts and blends leave the shuffle unit free, which the compiler's own choice of
/// instructions does not.
///
/// # Safety
/// 8 bytes must be readable at each offset.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn broadcast_longs([low, high]: [*const u8; 2], [a, b, c, d]: [usize; 4]) -> __m256i {
    let result;
    // SAFETY: the caller vouches for 8 bytes at each address.
    unsafe {
        std::arch::asm!(
            "vmovq {result:x}, qword ptr [{low} + {a}]",
            "vpbroadcastq {next}, qword ptr [{low} + {b}]",
            "vpblendd {result}, {result}, {next}, 0x0c",
            "vpbroadcastq {next}, qword ptr [{high} + {c}]",
            "vpblendd {result}, {result}, {next}, 0x30",
            "vpbroadcastq {next}, qword ptr [{high} + {d}]",
            "vpblendd {result}, {result}, {next}, 0xc0",
            result = out(ymm_reg) result,
            next = out(ymm_reg) _,
            low = in(reg) low,
            high = in(reg) high,
            a = in(reg) a,
            b = in(reg) b,
            c = in(reg) c,
            d = in(reg) d,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    result
}

/// The same value, which the compiler can no longer see.
#[target_feature(enable = "avx2")]
#[inline]
fn opaque(mut value: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) value, options(pure, nomem, nostack, preserves_flags)) };
    value
}
