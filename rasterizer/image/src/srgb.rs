//! The forms of [`swrast_format::codec::srgb`] for loops that convert many texels.
//!
//! A look-up needs each lane's index in a scalar register. Moving indices there from a vector that has just been
//! computed takes longer than the look-ups do, so these forms read them from memory that was written earlier.

use swrast_format::codec::srgb::{self, BUCKET_SHIFT, BUCKETS, LEAST, LINEAR};
use swrast_simd::{F32x8, I16x16, I32x8, LANES, Simd};

use crate::vectors::Vectors;

/// The linear values of codes that come straight from memory.
#[inline(always)]
pub fn decode_bytes<S: Simd>(codes: [u8; LANES]) -> F32x8<S> {
    I32x8::from_array(each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => LINEAR[usize::from(codes[lane])] as i32)).bitcast()
}

/// Eight linear values that wait to be encoded: the bits of floats in `LEAST..=1`, two in each element.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Staged([u64; LANES / 2]);

/// What the upper bits of every staged value have beyond the index of their bucket.
const FIRST_BUCKET: usize = (1f32.to_bits() >> BUCKET_SHIFT) as usize & !(BUCKETS.len() - 1);
const _: () = assert!((LEAST.to_bits() >> BUCKET_SHIFT) as usize >= FIRST_BUCKET && cfg!(target_endian = "little"));

impl Staged {
    /// Black in every lane.
    pub const BLACK: Self = Self([LEAST.to_bits() as u64 * 0x1_0000_0001; _]);

    /// Takes any floats. It pays to stage several vectors before encoding the first.
    #[inline(always)]
    pub fn new<S: Simd>(linear: F32x8<S>) -> Self {
        Self(bytemuck::cast(srgb::bits_in_range(Vectors::NEW, linear.bitcast()).to_array()))
    }

    /// The nearest codes.
    #[inline(always)]
    pub fn encode<S: Simd>(&self) -> I32x8<S> {
        // The loop is short of loads and not of arithmetic, so each load brings two values.
        // SAFETY: a reference is readable. Being volatile keeps the compiler from splitting the load.
        let pairs = each!(index in 4 => unsafe { std::ptr::read_volatile(&self.0[index]) });
        let entries = each!(lane in [0, 1, 2, 3, 4, 5, 6, 7] => {
            let bits = (pairs[lane / 2] >> (lane % 2 * 32)) as u32;
            // SAFETY: `bits` are those of a float in `LEAST..=1`, and the buckets of both ends lie in the table.
            unsafe { *BUCKETS.get_unchecked((bits >> BUCKET_SHIFT) as usize - FIRST_BUCKET) as i32 }
        });
        srgb::code_in_bucket(Vectors::NEW, I32x8::from_array(bytemuck::cast(self.0)), I32x8::from_array(entries))
    }
}

/// What [`decode_fixed`] gives for white.
pub(crate) const FIXED_ONE: i32 = i16::MAX as i32;

/// Linear values with 15 bits from codes shifted left by 7, within a tenth of a code. Black and white are exact.
///
/// It serves the samplers' filters alone, whose 8-bit weights are coarser still, and where looking up twelve codes for
/// each pixel would take longer than all the rest. The curve is the linear segment plus a quartic in the
/// distance past its end.
#[inline(always)]
pub(crate) fn decode_fixed<S: Simd>(codes: I16x16<S>) -> I16x16<S> {
    let past = codes.saturating_sub_unsigned(I16x16::splat(11 << 7));
    let cubic = past.mul_fraction(I16x16::splat(-3844)) + 16814;
    // This sum alone can pass one, so it counts as unsigned.
    let quadratic = cubic.mul_fraction(past) + 20650;
    let curve = (quadratic.mul_high_unsigned(past + past) + 90).mul_fraction(past);
    curve + codes.mul_fraction(I16x16::splat(2546))
}

#[cfg(test)]
mod tests {
    use swrast_simd::in_every_form;

    use super::*;

    #[test]
    fn the_forms_for_memory_equal_the_general_ones() {
        in_every_form!(S => {
            for code in 0..=u8::MAX {
                let codes: [u8; LANES] = std::array::from_fn(|lane| code.wrapping_add(37 * (lane % 7) as u8));
                let general = srgb::decode(Vectors::NEW, I32x8::<S>::from_array(codes.map(i32::from))).bitcast();
                assert_eq!(decode_bytes::<S>(codes).to_array(), general.to_array());
            }
            // Every bucket of every float, NaNs and negative ones included, at both ends and within.
            for bucket in 0..=u32::from(u16::MAX) {
                let bits = [0, 1, 0x1234, 0x5678, 0x8000, 0xabcd, 0xfffe, 0xffff].map(|low| (bucket << 16 | low) as i32);
                let linear = I32x8::<S>::from_array(bits).permute(I32x8::INDEX + bucket as i32);
                let general = srgb::encode(Vectors::NEW, linear);
                assert_eq!(Staged::new(linear.bitcast()).encode::<S>().to_array(), general.to_array());
            }
            assert_eq!(Staged::BLACK.encode::<S>().to_array(), [0; LANES]);
        });
    }

    #[test]
    #[allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]
    fn fixed_point_decoding_is_within_a_tenth_of_a_code() {
        in_every_form!(S => {
            let fixed = |code: i16| i32::from(decode_fixed(I16x16::<S>::splat(code << 7)).to_array()[0]);
            for code in 0..=255 {
                let linear = f64::from(fixed(code)) / f64::from(FIXED_ONE);
                let encoded = if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
                assert!((255.0 * encoded - f64::from(code)).abs() < 0.1, "code {code}");
            }
            assert_eq!([fixed(0), fixed(255)], [0, FIXED_ONE]);
        });
    }
}
