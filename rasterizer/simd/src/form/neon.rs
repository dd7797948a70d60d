//! The form with two 128-bit registers of ARM64.
//!
//! Where NEON's instruction means something else than the operation at its edges, a comment says what is made up for.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{Sealed, Simd};
use crate::{F32x8, Form, I16x16, I32x8, LANES, Mask8};

/// Every ARM64 CPU has these instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Neon;

registers!(Neon: F32x8 = [float32x4_t; 2], I32x8 = [int32x4_t; 2], I16x16 = [int16x8_t; 2], Mask8 = [uint32x4_t; 2]);

/// Asks for an address's line to be in the cache of this level, 1 or 2.
#[inline(always)]
pub fn prefetch_into<const LEVEL: u8>(address: *const u8) {
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe { asm!("prfm pldl{}keep, [{}]", const LEVEL, in(reg) address, options(readonly, nostack, preserves_flags)) }
}

/// Defines a comparison that the compiler cannot see into. It would merge a comparison with a constant and a select into
/// `fmaxnm` or `fminnm`, which give a NaN for a signalling NaN where the select gives the constant.
macro_rules! opaque_comparison {
    ($name:ident, $instruction:literal) => {
        #[inline(always)]
        fn $name(a: float32x4_t, b: float32x4_t) -> uint32x4_t {
            let mask;
            // SAFETY: the instruction only reads two registers and writes a third.
            unsafe {
                asm!(
                    concat!($instruction, " {0:v}.4s, {1:v}.4s, {2:v}.4s"),
                    lateout(vreg) mask, in(vreg) a, in(vreg) b,
                    options(pure, nomem, nostack),
                );
            }
            mask
        }
    };
}
opaque_comparison!(greater, "fcmgt");
opaque_comparison!(greater_or_equal, "fcmge");

/// The same 128 bits as the type of register that is wanted.
#[inline(always)]
fn cast<From: Register, To: Register>(register: From) -> To {
    // SAFETY: a register has no padding and may hold any bits.
    unsafe { crate::vector::reinterpret(register) }
}

/// 128 bits that may have any value.
trait Register: Copy {}

macro_rules! are_registers {
    ($($type:ty),*) => { $(impl Register for $type {})* };
}
are_registers!(float32x4_t, int16x8_t, int32x4_t, int64x2_t, uint8x16_t, uint16x8_t, uint32x4_t);
are_registers!([u16; LANES], [uint16x4_t; 2]);

/// 2³¹, from which on floats are too large for a lane.
const INT_LIMIT: f32 = -(i32::MIN as f32);

impl Sealed for Neon {}

impl Simd for Neon {
    const FORM: Form = Form::Neon;
    type Registers = [int32x4_t; 2];

    #[inline(always)]
    fn with_instructions<R>(body: impl FnOnce() -> R) -> R {
        body()
    }

    by_halves! {
        float_to_bits(a: F32x8) -> I32x8 = cast(a);
        float_from_bits(a: I32x8) -> F32x8 = cast(a);
        ints_to_shorts(a: I32x8) -> I16x16 = cast(a);
        shorts_to_ints(a: I16x16) -> I32x8 = cast(a);

        add_f32(a: F32x8, b: F32x8) -> F32x8 = vaddq_f32(a, b);
        sub_f32(a: F32x8, b: F32x8) -> F32x8 = vsubq_f32(a, b);
        mul_f32(a: F32x8, b: F32x8) -> F32x8 = vmulq_f32(a, b);
        div_f32(a: F32x8, b: F32x8) -> F32x8 = vdivq_f32(a, b);
        mul_add(a: F32x8, b: F32x8, c: F32x8) -> F32x8 = vfmaq_f32(c, a, b);
        sqrt(a: F32x8) -> F32x8 = vsqrtq_f32(a);
        // The instructions pass on a NaN in `a` and order the zeros, so a comparison makes the choice. They are there
        // to flush a denormal, which a select would keep.
        min_f32(a: F32x8, b: F32x8) -> F32x8 = vminq_f32(vbslq_f32(greater(b, a), a, b), b);
        max_f32(a: F32x8, b: F32x8) -> F32x8 = vmaxq_f32(vbslq_f32(greater(a, b), a, b), b);
        floor(a: F32x8) -> F32x8 = vrndmq_f32(a);
        ceil(a: F32x8) -> F32x8 = vrndpq_f32(a);
        round(a: F32x8) -> F32x8 = vrndnq_f32(a);

        eq_f32(a: F32x8, b: F32x8) -> Mask8 = vceqq_f32(a, b);
        ne_f32(a: F32x8, b: F32x8) -> Mask8 = vmvnq_u32(vceqq_f32(a, b));
        lt_f32(a: F32x8, b: F32x8) -> Mask8 = greater(b, a);
        le_f32(a: F32x8, b: F32x8) -> Mask8 = greater_or_equal(b, a);
        gt_f32(a: F32x8, b: F32x8) -> Mask8 = greater(a, b);
        ge_f32(a: F32x8, b: F32x8) -> Mask8 = greater_or_equal(a, b);

        to_float(a: I32x8) -> F32x8 = vcvtq_f32_s32(a);
        // The instructions saturate, which is right only at the low end, and give zero for NaN.
        round_int(a: F32x8) -> I32x8 =
            vbslq_s32(vcltq_f32(a, vdupq_n_f32(INT_LIMIT)), vcvtnq_s32_f32(a), vdupq_n_s32(i32::MIN));
        trunc_int(a: F32x8) -> I32x8 =
            vbslq_s32(vcltq_f32(a, vdupq_n_f32(INT_LIMIT)), vcvtq_s32_f32(a), vdupq_n_s32(i32::MIN));
        from_half_bits(a: I32x8) -> F32x8 = widen_halves(vmovn_u32(cast(a)));
        to_half_bits(a: F32x8) -> I32x8 = cast(vmovl_u16(narrow_to_halves(a)));

        add_i32(a: I32x8, b: I32x8) -> I32x8 = vaddq_s32(a, b);
        sub_i32(a: I32x8, b: I32x8) -> I32x8 = vsubq_s32(a, b);
        mul_i32(a: I32x8, b: I32x8) -> I32x8 = vmulq_s32(a, b);
        and(a: I32x8, b: I32x8) -> I32x8 = vandq_s32(a, b);
        or(a: I32x8, b: I32x8) -> I32x8 = vorrq_s32(a, b);
        xor(a: I32x8, b: I32x8) -> I32x8 = veorq_s32(a, b);
        min_i32(a: I32x8, b: I32x8) -> I32x8 = vminq_s32(a, b);
        max_i32(a: I32x8, b: I32x8) -> I32x8 = vmaxq_s32(a, b);
        min_u32(a: I32x8, b: I32x8) -> I32x8 = cast(vminq_u32(cast(a), cast(b)));
        abs_i32(a: I32x8) -> I32x8 = vabsq_s32(a);
        eq_i32(a: I32x8, b: I32x8) -> Mask8 = vceqq_s32(a, b);
        gt_i32(a: I32x8, b: I32x8) -> Mask8 = vcgtq_s32(a, b);
        // The instructions look only at a count's low byte, and shift right if that is negative.
        shl_by(a: I32x8, counts: I32x8) -> I32x8 = vshlq_s32(a, limit_counts(counts));
        shr_by(a: I32x8, counts: I32x8) -> I32x8 = vshlq_s32(a, vnegq_s32(limit_counts(counts)));
        shr_logical_by(a: I32x8, counts: I32x8) -> I32x8 = cast(vshlq_u32(cast(a), vnegq_s32(limit_counts(counts))));

        add_i16(a: I16x16, b: I16x16) -> I16x16 = vaddq_s16(a, b);
        sub_i16(a: I16x16, b: I16x16) -> I16x16 = vsubq_s16(a, b);
        mul_i16(a: I16x16, b: I16x16) -> I16x16 = vmulq_s16(a, b);
        shr_logical_i16(a: I16x16; count: u32) -> I16x16 = cast(vshlq_u16(cast(a), vdupq_n_s16(-(count.min(16) as i16))));
        saturating_sub_u16(a: I16x16, b: I16x16) -> I16x16 = cast(vqsubq_u16(cast(a), cast(b)));
        mul_high_u16(a: I16x16, b: I16x16) -> I16x16 = {
            let (a, b) = (cast(a), cast(b));
            vuzp2q_s16(cast(vmull_u16(vget_low_u16(a), vget_low_u16(b))), cast(vmull_high_u16(a, b)))
        };
        // The one instruction for this saturates the square of the least value.
        mul_fraction(a: I16x16, b: I16x16) -> I16x16 = {
            let low = vrshrn_n_s32::<15>(vmull_s16(vget_low_s16(a), vget_low_s16(b)));
            vrshrn_high_n_s32::<15>(low, vmull_high_s16(a, b))
        };
        dot_pairs(a: I16x16, b: I16x16) -> I32x8 =
            vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));

        select(mask: Mask8, yes: F32x8, no: F32x8) -> F32x8 = vbslq_f32(mask, yes, no);
        // The instruction gives zero for every index above 15, not only for those with the top bit.
        shuffle_bytes(a: I32x8, indices: I32x8) -> I32x8 =
            cast(vqtbl1q_u8(cast(a), vandq_u8(cast(indices), vdupq_n_u8(0x8f))));
        interleave_low(a: I32x8, b: I32x8) -> I32x8 = vzip1q_s32(a, b);
        interleave_high(a: I32x8, b: I32x8) -> I32x8 = vzip2q_s32(a, b);
        low_pairs(a: I32x8, b: I32x8) -> I32x8 = cast(vzip1q_s64(cast(a), cast(b)));
        high_pairs(a: I32x8, b: I32x8) -> I32x8 = cast(vzip2q_s64(cast(a), cast(b)));
        narrow_to_bytes(a: I32x8, b: I32x8, c: I32x8, d: I32x8) -> I32x8 = {
            let (first, second) = (vqmovn_high_s32(vqmovn_s32(a), b), vqmovn_high_s32(vqmovn_s32(c), d));
            cast(vqmovun_high_s16(vqmovun_s16(first), second))
        };
    }

    #[inline(always)]
    fn mul_tiny(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self> {
        restore_least_normal(a * b, (a + a) * b)
    }

    #[inline(always)]
    fn mul_add_tiny(a: F32x8<Self>, b: F32x8<Self>, c: F32x8<Self>) -> F32x8<Self> {
        restore_least_normal(a.mul_add(b, c), (a + a).mul_add(b, c + c))
    }

    #[inline(always)]
    fn from_halves(halves: [u16; LANES]) -> F32x8<Self> {
        let quads: [uint16x4_t; 2] = cast(halves);
        F32x8::<Self>::from_raw(each!(half in 2 => widen_halves(quads[half])))
    }

    #[inline(always)]
    fn to_halves(a: F32x8<Self>) -> [u16; LANES] {
        cast(each!(half in 2 => narrow_to_halves(a.raw()[half])))
    }

    #[inline(always)]
    fn sign_bits(a: I32x8<Self>) -> u32 {
        let [low, high] = ((a >> 31) & I32x8::from_array([1, 2, 4, 8, 16, 32, 64, 128])).raw();
        // SAFETY: every ARM64 has NEON.
        unsafe { vaddvq_s32(vorrq_s32(low, high)) as u32 }
    }

    #[inline(always)]
    fn any(mask: Mask8<Self>) -> bool {
        let [low, high] = mask.raw();
        // SAFETY: every ARM64 has NEON.
        unsafe { vmaxvq_u32(vorrq_u32(low, high)) != 0 }
    }

    #[inline(always)]
    fn all(mask: Mask8<Self>) -> bool {
        let [low, high] = mask.raw();
        // SAFETY: every ARM64 has NEON.
        unsafe { vminvq_u32(vandq_u32(low, high)) != 0 }
    }

    #[inline(always)]
    fn permute(a: I32x8<Self>, indices: I32x8<Self>) -> I32x8<Self> {
        let table = uint8x16x2_t(cast(a.raw()[0]), cast(a.raw()[1]));
        let bytes = ((indices & 7) * 0x0404_0404 + 0x0302_0100).raw();
        // SAFETY: every ARM64 has NEON.
        I32x8::<Self>::from_raw(each!(half in 2 => cast(unsafe { vqtbl2q_u8(table, cast(bytes[half])) })))
    }

    #[inline(always)]
    fn shuffle<const PICKS: i32>(a: F32x8<Self>, b: F32x8<Self>) -> F32x8<Self> {
        // No one instruction does this. The compiler picks the best for each pattern.
        F32x8::from_array(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => {
            let source = if lane % 4 < 2 { a } else { b };
            source.0[(lane & 4) + (PICKS as usize >> (lane % 4 * 2) & 3)]
        }))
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
        I32x8::<Self>::from_raw(unsafe { [cast(vld1q_u8(low)), cast(vld1q_u8(high))] })
    }

    #[inline(always)]
    unsafe fn store_halves(a: I32x8<Self>, low: *mut u8, high: *mut u8) {
        // SAFETY: the caller vouches for 16 bytes at each address.
        unsafe {
            vst1q_u8(low, cast(a.raw()[0]));
            vst1q_u8(high, cast(a.raw()[1]));
        }
    }

    #[inline(always)]
    unsafe fn load_longs(bases: [*const u8; 2], offsets: [usize; 4]) -> I32x8<Self> {
        I32x8::<Self>::from_raw(each!(half in 2 => {
            let [first, second] = each!(pair in 2 => bases[half].wrapping_add(offsets[half * 2 + pair]));
            // SAFETY: the caller vouches for 8 bytes at each of these places.
            cast(unsafe { vcombine_u8(vld1_u8(first), vld1_u8(second)) })
        }))
    }
}

/// Unsigned counts of at most 32, which shifts every bit out.
#[inline(always)]
fn limit_counts(counts: int32x4_t) -> int32x4_t {
    // SAFETY: every ARM64 has NEON.
    cast(unsafe { vminq_u32(cast(counts), vdupq_n_u32(32)) })
}

/// Puts back a result that the CPU has flushed although it rounds up to 2⁻¹²⁶: ARM64 judges it before rounding.
///
/// `doubled` is the same operation on operands that make twice the result, which is large enough to be rounded. Where
/// doubling overflows an operand, the terms are too coarse to leave an inexact result this small.
#[inline(always)]
fn restore_least_normal(result: F32x8<Neon>, doubled: F32x8<Neon>) -> F32x8<Neon> {
    doubled.abs().eq(F32x8::splat(2.0 * f32::MIN_POSITIVE)).select(doubled * 0.5, result)
}

// The intrinsics for these two take a type of half floats, which stable Rust lacks.

#[inline(always)]
fn widen_halves(halves: uint16x4_t) -> float32x4_t {
    let singles;
    // SAFETY: every ARM64 has the instruction, and it touches only these registers and the exception flags.
    unsafe { asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) singles, in(vreg) halves, options(pure, nomem, nostack)) };
    singles
}

#[inline(always)]
fn narrow_to_halves(singles: float32x4_t) -> uint16x4_t {
    let halves;
    // SAFETY: every ARM64 has the instruction, and it touches only these registers and the exception flags.
    unsafe { asm!("fcvtn {:v}.4h, {:v}.4s", lateout(vreg) halves, in(vreg) singles, options(pure, nomem, nostack)) };
    halves
}
