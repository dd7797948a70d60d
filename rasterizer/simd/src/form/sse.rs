//! The form with two 128-bit registers and SSE4.2.
//!
//! Such a CPU may lack fused multiply-adds, half floats and shifts by a count for each lane, so those are built from
//! other instructions. They give the bits that the real ones do, in flush mode too.

use std::arch::x86_64::*;

use super::{Sealed, Simd};
use crate::{F32x8, Form, I16x16, I32x8, LANES, Mask8, outline};

/// Generic code gets this type only on a CPU with at least `InstructionSet::Sse42`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sse;

registers!(Sse: F32x8 = [__m128; 2], I32x8 = [__m128i; 2], I16x16 = [__m128i; 2], Mask8 = [__m128i; 2]);

/// Asks for an address's line to be in the cache of this level, 1 or 2, and those beyond it.
#[inline(always)]
pub fn prefetch_into<const LEVEL: u8>(address: *const u8) {
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        if LEVEL == 1 {
            _mm_prefetch::<_MM_HINT_T0>(address.cast())
        } else {
            _mm_prefetch::<_MM_HINT_T1>(address.cast())
        }
    }
}

/// Shifts the whole register by each lane's count in turn, and keeps that lane of each result.
macro_rules! shift_each_lane {
    ($shift:ident, $value:ident, $counts:ident) => {{
        // The instruction takes its count from the low 64 bits.
        let zero = _mm_setzero_si128();
        let (low, high) = (_mm_unpacklo_epi32($counts, zero), _mm_unpackhi_epi32($counts, zero));
        let low = _mm_blend_epi16::<0x0c>($shift($value, low), $shift($value, _mm_srli_si128::<8>(low)));
        let high = _mm_blend_epi16::<0xc0>($shift($value, high), $shift($value, _mm_srli_si128::<8>(high)));
        _mm_blend_epi16::<0xf0>(low, high)
    }};
}

impl Sealed for Sse {}

impl Simd for Sse {
    const FORM: Form = Form::Sse;
    type Registers = [__m128i; 2];

    #[inline(always)]
    fn with_instructions<R>(body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "sse4.2")]
        fn sse<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the CPU has SSE4.2.
        unsafe { sse(body) }
    }

    by_halves! {
        float_to_bits(a: F32x8) -> I32x8 = std::mem::transmute::<__m128, __m128i>(a);
        float_from_bits(a: I32x8) -> F32x8 = std::mem::transmute::<__m128i, __m128>(a);
        ints_to_shorts(a: I32x8) -> I16x16 = a;
        shorts_to_ints(a: I16x16) -> I32x8 = a;

        add_f32(a: F32x8, b: F32x8) -> F32x8 = _mm_add_ps(a, b);
        sub_f32(a: F32x8, b: F32x8) -> F32x8 = _mm_sub_ps(a, b);
        mul_f32(a: F32x8, b: F32x8) -> F32x8 = _mm_mul_ps(a, b);
        div_f32(a: F32x8, b: F32x8) -> F32x8 = _mm_div_ps(a, b);
        sqrt(a: F32x8) -> F32x8 = _mm_sqrt_ps(a);
        min_f32(a: F32x8, b: F32x8) -> F32x8 = _mm_min_ps(a, b);
        max_f32(a: F32x8, b: F32x8) -> F32x8 = _mm_max_ps(a, b);
        floor(a: F32x8) -> F32x8 = _mm_floor_ps(a);
        ceil(a: F32x8) -> F32x8 = _mm_ceil_ps(a);
        round(a: F32x8) -> F32x8 = _mm_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(a);

        eq_f32(a: F32x8, b: F32x8) -> Mask8 = _mm_castps_si128(_mm_cmpeq_ps(a, b));
        ne_f32(a: F32x8, b: F32x8) -> Mask8 = _mm_castps_si128(_mm_cmpneq_ps(a, b));
        lt_f32(a: F32x8, b: F32x8) -> Mask8 = _mm_castps_si128(_mm_cmplt_ps(a, b));
        le_f32(a: F32x8, b: F32x8) -> Mask8 = _mm_castps_si128(_mm_cmple_ps(a, b));
        gt_f32(a: F32x8, b: F32x8) -> Mask8 = _mm_castps_si128(_mm_cmpgt_ps(a, b));
        ge_f32(a: F32x8, b: F32x8) -> Mask8 = _mm_castps_si128(_mm_cmpge_ps(a, b));

        to_float(a: I32x8) -> F32x8 = _mm_cvtepi32_ps(a);
        round_int(a: F32x8) -> I32x8 = _mm_cvtps_epi32(a);
        trunc_int(a: F32x8) -> I32x8 = _mm_cvttps_epi32(a);

        add_i32(a: I32x8, b: I32x8) -> I32x8 = _mm_add_epi32(a, b);
        sub_i32(a: I32x8, b: I32x8) -> I32x8 = _mm_sub_epi32(a, b);
        mul_i32(a: I32x8, b: I32x8) -> I32x8 = _mm_mullo_epi32(a, b);
        and(a: I32x8, b: I32x8) -> I32x8 = _mm_and_si128(a, b);
        or(a: I32x8, b: I32x8) -> I32x8 = _mm_or_si128(a, b);
        xor(a: I32x8, b: I32x8) -> I32x8 = _mm_xor_si128(a, b);
        min_i32(a: I32x8, b: I32x8) -> I32x8 = _mm_min_epi32(a, b);
        max_i32(a: I32x8, b: I32x8) -> I32x8 = _mm_max_epi32(a, b);
        min_u32(a: I32x8, b: I32x8) -> I32x8 = _mm_min_epu32(a, b);
        abs_i32(a: I32x8) -> I32x8 = _mm_abs_epi32(a);
        eq_i32(a: I32x8, b: I32x8) -> Mask8 = _mm_cmpeq_epi32(a, b);
        gt_i32(a: I32x8, b: I32x8) -> Mask8 = _mm_cmpgt_epi32(a, b);
        shl_by(a: I32x8, counts: I32x8) -> I32x8 = shift_each_lane!(_mm_sll_epi32, a, counts);
        shr_by(a: I32x8, counts: I32x8) -> I32x8 = shift_each_lane!(_mm_sra_epi32, a, counts);
        shr_logical_by(a: I32x8, counts: I32x8) -> I32x8 = shift_each_lane!(_mm_srl_epi32, a, counts);
        shl(a: I32x8; count: u32) -> I32x8 = _mm_sll_epi32(a, _mm_cvtsi32_si128(count as i32));
        shr(a: I32x8; count: u32) -> I32x8 = _mm_sra_epi32(a, _mm_cvtsi32_si128(count as i32));
        shr_logical(a: I32x8; count: u32) -> I32x8 = _mm_srl_epi32(a, _mm_cvtsi32_si128(count as i32));

        add_i16(a: I16x16, b: I16x16) -> I16x16 = _mm_add_epi16(a, b);
        sub_i16(a: I16x16, b: I16x16) -> I16x16 = _mm_sub_epi16(a, b);
        mul_i16(a: I16x16, b: I16x16) -> I16x16 = _mm_mullo_epi16(a, b);
        shr_logical_i16(a: I16x16; count: u32) -> I16x16 = _mm_srl_epi16(a, _mm_cvtsi32_si128(count as i32));
        saturating_sub_u16(a: I16x16, b: I16x16) -> I16x16 = _mm_subs_epu16(a, b);
        mul_high_u16(a: I16x16, b: I16x16) -> I16x16 = _mm_mulhi_epu16(a, b);
        mul_fraction(a: I16x16, b: I16x16) -> I16x16 = _mm_mulhrs_epi16(a, b);
        dot_pairs(a: I16x16, b: I16x16) -> I32x8 = _mm_madd_epi16(a, b);

        select(mask: Mask8, yes: F32x8, no: F32x8) -> F32x8 = _mm_blendv_ps(no, yes, _mm_castsi128_ps(mask));
        shuffle_bytes(a: I32x8, indices: I32x8) -> I32x8 = _mm_shuffle_epi8(a, indices);
        interleave_low(a: I32x8, b: I32x8) -> I32x8 = _mm_unpacklo_epi32(a, b);
        interleave_high(a: I32x8, b: I32x8) -> I32x8 = _mm_unpackhi_epi32(a, b);
        low_pairs(a: I32x8, b: I32x8) -> I32x8 = _mm_unpacklo_epi64(a, b);
        high_pairs(a: I32x8, b: I32x8) -> I32x8 = _mm_unpackhi_epi64(a, b);
        narrow_to_bytes(a: I32x8, b: I32x8, c: I32x8, d: I32x8) -> I32x8 =
            _mm_packus_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
    }

    #[inline(always)]
    fn mul_add(a: F32x8<Self>, b: F32x8<Self>, c: F32x8<Self>) -> F32x8<Self> {
        fused_mul_add(a, b, c)
    }

    #[inline(always)]
    fn from_halves(halves: [u16; LANES]) -> F32x8<Self> {
        let halves: __m128i = bytemuck::cast(halves);
        // SAFETY: every x86-64 has SSE2.
        let lanes = unsafe { [_mm_unpacklo_epi16(halves, halves), _mm_unpackhi_epi16(halves, halves)] };
        widen_halves(I32x8::<Self>::from_raw(lanes))
    }

    #[inline(always)]
    fn to_halves(a: F32x8<Self>) -> [u16; LANES] {
        let [low, high] = narrow_to_halves(a).raw();
        // SAFETY: the CPU has SSE4.1.
        bytemuck::cast(unsafe { _mm_packus_epi32(low, high) })
    }

    #[inline(always)]
    fn from_half_bits(a: I32x8<Self>) -> F32x8<Self> {
        widen_halves(a)
    }

    #[inline(always)]
    fn to_half_bits(a: F32x8<Self>) -> I32x8<Self> {
        narrow_to_halves(a)
    }

    #[inline(always)]
    fn sign_bits(a: I32x8<Self>) -> u32 {
        let [low, high] = a.bitcast().raw();
        // SAFETY: every x86-64 has SSE.
        unsafe { (_mm_movemask_ps(low) | _mm_movemask_ps(high) << 4) as u32 }
    }

    #[inline(always)]
    fn permute(a: I32x8<Self>, indices: I32x8<Self>) -> I32x8<Self> {
        // Look each lane up in both halves, and let the index's third bit choose.
        let bytes = (indices & 3) * 0x0404_0404 + 0x0302_0100;
        let (low, high) = (a.low_halves(a).shuffle_bytes(bytes), a.high_halves(a).shuffle_bytes(bytes));
        (indices & 4).eq(I32x8::ZERO).select_int(low, high)
    }

    #[inline(always)]
    fn shuffle<const PICKS: i32>(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self> {
        // SAFETY: every x86-64 has SSE.
        F32x8::<Self>::from_raw(each!(half in 2 => unsafe { _mm_shuffle_ps::<PICKS>(a.raw()[half], b.raw()[half]) }))
    }

    #[inline(always)]
    fn low_halves(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self> {
        I32x8::<Self>::from_raw([a.raw()[0], b.raw()[0]])
    }

    #[inline(always)]
    fn high_halves(a: I32x8<Self>, b: I32x8<Self>) -> I32x8<Self> {
        I32x8::<Self>::from_raw([a.raw()[1], b.raw()[1]])
    }

    #[inline(always)]
    unsafe fn load_halves(low: *const u8, high: *const u8) -> I32x8<Self> {
        // SAFETY: the caller vouches for 16 bytes at each address.
        I32x8::<Self>::from_raw(unsafe { [_mm_loadu_si128(low.cast()), _mm_loadu_si128(high.cast())] })
    }

    #[inline(always)]
    unsafe fn store_halves(a: I32x8<Self>, low: *mut u8, high: *mut u8) {
        // SAFETY: the caller vouches for 16 bytes at each address.
        unsafe {
            _mm_storeu_si128(low.cast(), a.raw()[0]);
            _mm_storeu_si128(high.cast(), a.raw()[1]);
        }
    }

    #[inline(always)]
    unsafe fn load_longs(bases: [*const u8; 2], offsets: [usize; 4]) -> I32x8<Self> {
        I32x8::<Self>::from_raw(each!(half in 2 => {
            let [first, second] = each!(pair in 2 => bases[half].wrapping_add(offsets[half * 2 + pair]));
            // SAFETY: the caller vouches for 8 bytes at each of these places.
            unsafe { _mm_unpacklo_epi64(_mm_loadu_si64(first), _mm_loadu_si64(second)) }
        }))
    }
}

/// `a * b + c`, rounded once, by way of doubles. It needs only SSE2, and is too long to inline.
#[inline(never)]
fn fused_mul_add(a: F32x8<Sse>, b: F32x8<Sse>, c: F32x8<Sse>) -> F32x8<Sse> {
    /// The same for the two low lanes.
    #[inline]
    #[target_feature(enable = "sse2")]
    fn low_lanes(a: __m128, b: __m128, c: __m128) -> __m128 {
        // The product of two singles is exact as a double, and so is the error of the sum (Knuth's two-sum).
        let (product, addend) = (_mm_mul_pd(_mm_cvtps_pd(a), _mm_cvtps_pd(b)), _mm_cvtps_pd(c));
        let sum = _mm_add_pd(product, addend);
        let from_addend = _mm_sub_pd(sum, product);
        let from_product = _mm_sub_pd(sum, from_addend);
        let error = _mm_add_pd(_mm_sub_pd(product, from_product), _mm_sub_pd(addend, from_addend));

        // Rounding the sum again would go wrong where it has landed on a tie between two singles. So round it to odd
        // instead: towards zero, with the last bit set if anything was lost. The error of a sum that is not finite is
        // NaN, for which both comparisons are false.
        let (zero, signed_error) = (_mm_setzero_pd(), _mm_mul_pd(error, sum));
        let is_too_large = _mm_castpd_si128(_mm_cmplt_pd(signed_error, zero));
        let is_inexact = _mm_or_si128(is_too_large, _mm_castpd_si128(_mm_cmpgt_pd(signed_error, zero)));
        let towards_zero = _mm_add_epi64(_mm_castpd_si128(sum), is_too_large);
        _mm_cvtpd_ps(_mm_castsi128_pd(_mm_or_si128(towards_zero, _mm_srli_epi64::<63>(is_inexact))))
    }

    F32x8::<Sse>::from_raw(each!(half in 2 => {
        let (a, b, c) = (a.raw()[half], b.raw()[half], c.raw()[half]);
        // SAFETY: every x86-64 has SSE2.
        unsafe { _mm_movelh_ps(low_lanes(a, b, c), low_lanes(_mm_movehl_ps(a, a), _mm_movehl_ps(b, b), _mm_movehl_ps(c, c))) }
    }))
}

/// The mantissa bits that a single has and a half lacks.
const EXTRA_BITS: u32 = 13;
/// The difference between the exponent biases, in a single's exponent field.
const REBIAS: i32 = (127 - 15) << 23;
const HALF_INFINITY: i32 = 0x7c00;
const HALF_LEAST_NORMAL: i32 = 0x0400;
const HALF_QUIET: i32 = 0x0200;

/// [`Simd::from_half_bits`].
#[inline(always)]
fn widen_halves(bits: I32x8<Sse>) -> F32x8<Sse> {
    outline::<Sse, _>(
        #[inline(always)]
        move || {
            let (sign, magnitude) = ((bits & 0x8000) << 16, bits & 0x7fff);
            let quieted = magnitude | (magnitude.gt(I32x8::splat(HALF_INFINITY)).to_int() & HALF_QUIET);
            // Twice the difference of the biases takes the largest exponent of a half to that of a single.
            let is_special = magnitude.gt(I32x8::splat(HALF_INFINITY - 1));
            let normal = (quieted << EXTRA_BITS) + REBIAS + (is_special.to_int() & REBIAS);
            // A denormal counts units of 2⁻²⁴. No single on the way is denormal, so flush mode changes nothing.
            let denormal = (magnitude.to_float() * (1.0 / (1 << 24) as f32)).bitcast();
            (magnitude.lt(I32x8::splat(HALF_LEAST_NORMAL)).select_int(denormal, normal) | sign).bitcast()
        },
    )
}

/// [`Simd::to_half_bits`].
#[inline(always)]
fn narrow_to_halves(value: F32x8<Sse>) -> I32x8<Sse> {
    outline::<Sse, _>(
        #[inline(always)]
        move || {
            let (sign, magnitude) = (value.bitcast().shr_logical(16) & 0x8000, value.abs().bitcast());
            let top = magnitude >> EXTRA_BITS;
            // Just under half a unit, and one more if the result would be odd, carries exactly where rounding goes up.
            let rounded = (magnitude - REBIAS + ((1 << (EXTRA_BITS - 1)) - 1) + (top & 1)) >> EXTRA_BITS;
            let normal = rounded.min(I32x8::splat(HALF_INFINITY));
            // The last bit of 0.5 is worth 2⁻²⁴, so adding it rounds to a denormal's units.
            let denormal = (value.abs() + 0.5).bitcast() - 0.5f32.to_bits() as i32;
            let nan = (top & 0x03ff) | HALF_INFINITY | HALF_QUIET;

            let is_denormal = magnitude.lt(I32x8::splat((HALF_LEAST_NORMAL << EXTRA_BITS) + REBIAS));
            let is_nan = magnitude.gt(I32x8::splat(f32::INFINITY.to_bits() as i32));
            is_nan.select_int(nan, is_denormal.select_int(denormal, normal)) | sign
        },
    )
}
