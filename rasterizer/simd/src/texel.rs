//! Loads from eight places at once, and other operations that texel filters need.

use crate::{F32x8, I16x16, I32x8, Mask8};
use std::arch::x86_64::*;

/// An address for each lane. Plain loads through them beat the gather instructions on many CPUs.
#[derive(Clone, Copy)]
pub struct Addresses {
    /// One for each half of the lanes.
    bases: [*const u8; 2],
    offsets: [usize; 8],
}

impl Addresses {
    /// Unsigned byte offsets from one address.
    #[inline(always)]
    pub fn new<const A: bool>(base: *const u8, offsets: I32x8<A>) -> Self {
        let (stored, mut offsets) = (offsets.to_array(), [0; 8]);
        for (offset, stored) in offsets.iter_mut().zip(&stored) {
            // SAFETY: a reference is readable. Being volatile makes this one load instead of an extraction from a
            // register, which takes two or three operations.
            *offset = unsafe { std::ptr::read_volatile(stored) } as u32 as usize;
        }
        Self { bases: [base; 2], offsets }
    }

    /// The same offsets from one address for lanes 0 to 3 and another for lanes 4 to 7.
    #[inline(always)]
    pub fn with_bases(&self, bases: [*const u8; 2]) -> Self {
        Self { bases, ..*self }
    }

    /// The addresses that lie `bytes` further on.
    #[inline(always)]
    pub fn advance(&self, bytes: usize) -> Self {
        self.with_bases([self.bases[0].wrapping_add(bytes), self.bases[1].wrapping_add(bytes)])
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> *const u8 {
        self.bases[lane / 4].wrapping_add(self.offsets[lane])
    }

    /// Reads a `T` of at most four bytes for each lane.
    ///
    /// # Safety
    /// It must be readable at each address.
    #[inline(always)]
    pub unsafe fn load<const A: bool, T: Into<i32>>(&self) -> I32x8<A> {
        if A && size_of::<T>() == size_of::<i32>() {
            let [a, b, c, d, e, f, g, h] = self.offsets;
            // SAFETY: the caller's contract, and the flag says that the CPU has AVX2.
            return I32x8::from_raw(unsafe {
                let low = load_words_avx2(self.bases[0], [a, b, c, d]);
                _mm256_blend_epi32::<0xf0>(low, load_words_avx2(self.bases[1], [e, f, g, h]))
            });
        }
        let mut lanes = [0; 8];
        for (index, lane) in lanes.iter_mut().enumerate() {
            // SAFETY: the caller's contract.
            *lane = unsafe { self.lane(index).cast::<T>().read_unaligned() }.into();
        }
        I32x8::from_array(lanes)
    }

    /// Reads two words for each lane.
    ///
    /// # Safety
    /// 8 bytes must be readable at each address.
    #[inline(always)]
    pub unsafe fn load_two<const A: bool>(&self) -> [I32x8<A>; 2] {
        // SAFETY: the caller's contract.
        let (a, b) = unsafe { (self.load_longs::<A>([0, 1, 4, 5]), self.load_longs([2, 3, 6, 7])) };
        [a.even_lanes(b), a.odd_lanes(b)]
    }

    /// Reads two words for each lane, and rearranges their bytes: `order` names those of the two results.
    ///
    /// # Safety
    /// 8 bytes must be readable at each address.
    #[inline(always)]
    pub unsafe fn load_two_shuffled<const A: bool>(&self, order: [[u8; 4]; 2]) -> [I32x8<A>; 2] {
        let [first, second] = [i32::from_le_bytes(order[0]), i32::from_le_bytes(order[1])];
        let (third, fourth) = (first + 0x0808_0808, second + 0x0808_0808);
        let mut order = I32x8::from_array([first, third, second, fourth, first, third, second, fourth]);
        if A {
            // With an order that it knows, the compiler turns these four shuffles into eight.
            // SAFETY: the flag says that the CPU has AVX2.
            order = I32x8::from_raw(unsafe { opaque(order.raw()) });
        }
        // SAFETY: the caller's contract.
        let (a, b) = unsafe { (self.load_longs::<A>([0, 1, 4, 5]), self.load_longs([2, 3, 6, 7])) };
        let (a, b) = (a.shuffle_bytes(order), b.shuffle_bytes(order));
        [a.low_pairs(b), a.high_pairs(b)]
    }

    #[inline(always)]
    unsafe fn load_longs<const A: bool>(&self, lanes: [usize; 4]) -> I32x8<A> {
        let [a, b, c, d] = lanes;
        debug_assert!(a < 4 && b < 4 && c >= 4 && d >= 4);
        if A {
            let offsets = [self.offsets[a], self.offsets[b], self.offsets[c], self.offsets[d]];
            // SAFETY: the caller's contract, and the flag says that the CPU has AVX2.
            return I32x8::from_raw(unsafe { load_longs_avx2(self.bases, offsets) });
        }
        // SAFETY: the caller's contract.
        let longs = lanes.map(|lane| unsafe { self.lane(lane).cast::<i64>().read_unaligned() });
        I32x8::from_array(bytemuck::cast(longs))
    }

    /// Asks for the cache line at some distance from lane 0's address, which need not be valid.
    #[inline(always)]
    pub fn prefetch(&self, distance: usize) {
        crate::prefetch(self.lane(0).wrapping_add(distance));
    }

    /// Reads four words for lane `lane` into the low half, and four for lane `lane + 4` into the high half.
    ///
    /// # Safety
    /// 16 bytes must be readable at both addresses.
    #[inline(always)]
    pub unsafe fn load_word_quads<const A: bool>(&self, lane: usize) -> I32x8<A> {
        // SAFETY: the caller's contract.
        unsafe { I32x8::load_halves(self.lane(lane), self.lane(lane + 4)) }
    }

    /// Like [`Self::load_word_quads`], widening half floats.
    ///
    /// # Safety
    /// 8 bytes must be readable at both addresses.
    #[inline(always)]
    pub unsafe fn load_half_quads<const A: bool>(&self, lane: usize) -> F32x8<A> {
        let (low, high) = (self.lane(lane).cast::<i64>(), self.lane(lane + 4).cast::<i64>());
        // SAFETY: the caller's contract.
        let longs = unsafe { [low.read_unaligned(), high.read_unaligned()] };
        lanes!(A, F32x8<A>, _mm256_cvtph_ps(_mm_set_epi64x(longs[1], longs[0])), |i| {
            half::f16::from_bits((longs[i / 4] >> (i % 4 * 16)) as u16).to_f32_const()
        })
    }

    /// [`Self::load_half_quads`], and the same 8 bytes further on.
    ///
    /// # Safety
    /// 16 bytes must be readable at both addresses.
    #[inline(always)]
    pub unsafe fn load_two_half_quads<const A: bool>(&self, lane: usize) -> [F32x8<A>; 2] {
        // SAFETY: the caller's contract, and the flag says whether the CPU has F16C.
        unsafe {
            if !A {
                return [self.load_half_quads(lane), self.advance(8).load_half_quads(lane)];
            }
            let low = opaque(_mm256_castps_si256(_mm256_cvtph_ps(_mm_loadu_si128(self.lane(lane).cast()))));
            let high = opaque(_mm256_castps_si256(_mm256_cvtph_ps(_mm_loadu_si128(self.lane(lane + 4).cast()))));
            let (low, high) = (I32x8::<A>::from_raw(low), I32x8::from_raw(high));
            [low.low_halves(high).bitcast(), low.high_halves(high).bitcast()]
        }
    }
}

/// Four words, in both halves, in the way of [`load_longs_avx2`].
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn load_words_avx2(base: *const u8, [a, b, c, d]: [usize; 4]) -> __m256i {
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
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn load_longs_avx2([low, high]: [*const u8; 2], [a, b, c, d]: [usize; 4]) -> __m256i {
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

impl<const A: bool> I32x8<A> {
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
}

impl<const A: bool> F32x8<A> {
    /// In each half, two lanes of `self` and then two of `other`, named by two bits each from the lowest bits up.
    #[inline(always)]
    pub fn shuffle<const LANES: i32>(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_shuffle_ps::<LANES>(self.raw(), other.raw()), |i| {
            [self, other][i >> 1 & 1].0[i & 4 | (LANES as usize) >> (i % 4 * 2) & 3]
        })
    }

    /// Where the value is neither infinite nor NaN.
    #[inline(always)]
    pub fn is_finite(self) -> Mask8<A> {
        self.abs().lt(Self::splat(f32::INFINITY))
    }

    /// The same values, with one NaN in place of any other: quiet, positive and without a payload.
    #[inline(always)]
    pub fn with_plain_nans(self) -> Self {
        // The compiler takes one NaN for as good as another, so it must see integers.
        let magnitude = self.bitcast() & i32::MAX;
        let is_nan = magnitude.gt(I32x8::splat(f32::INFINITY.to_bits() as i32));
        is_nan.select_int(I32x8::splat(0x7fc0_0000), self.bitcast()).bitcast()
    }

    /// Lane `lane` of each half, in all lanes of that half.
    #[inline(always)]
    pub fn quad_broadcast(self, lane: usize) -> Self {
        self.permute((I32x8::INDEX & 4) + lane as i32)
    }
}

impl<const A: bool> I16x16<A> {
    /// The unsigned difference, or zero if it would be negative.
    #[inline(always)]
    pub fn saturating_sub_unsigned(self, other: Self) -> Self {
        lanes!(A, Self, _mm256_subs_epu16(self.raw(), other.raw()), |i| {
            (self.0[i] as u16).saturating_sub(other.0[i] as u16) as i16
        })
    }
}

/// Runs an `#[inline(always)]` closure as a function of its own that keeps the instruction set of its caller.
/// Rare paths stay out of hot code this way, and are compiled once.
#[inline(always)]
pub fn outline<const A: bool, R>(body: impl FnOnce() -> R) -> R {
    // The wrapper without target features is what keeps the callee from being inlined.
    #[inline(never)]
    fn call<const A: bool, R>(body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the flag is true only below `dispatch!`, which has checked the CPU.
        if A { unsafe { avx2(body) } } else { body() }
    }
    call::<A, R>(body)
}
