//! The sRGB transfer functions for 8-bit channels, as short polynomials.
//!
//! A blend decodes and encodes every pixel, so they trade the accuracy of the general conversions for fewer operations.

use swrast_simd::{F32x8, Simd};

/// The curved part of decoding, in powers of the byte.
const DECODE: [f32; 5] = [1.0788284e-3, 1.0835454e-4, 8.694516e-6, 3.1108492e-8, -2.5989872e-11];
/// The curved part of encoding, in powers of the square root of the linear value.
const ENCODE: [f32; 7] = [-1.0749496e1, 4.01127e2, -4.790261e2, 9.721977e2, -1.2326256e3, 8.315782e2, -2.2750174e2];
/// Bytes for each linear unit on the straight part.
const SLOPE: f32 = 12.92 * 255.0;
/// The linear value at which the straight part ends.
const KNEE: f32 = 0.003_130_8;

/// `coefficients[0] + coefficients[1] * x`.
#[inline(always)]
fn line<S: Simd>(x: F32x8<S>, coefficients: &[f32]) -> F32x8<S> {
    x.mul_add(F32x8::splat(coefficients[1]), F32x8::splat(coefficients[0]))
}

/// The linear value of a byte.
#[inline(always)]
pub(super) fn decode<S: Simd>(byte: F32x8<S>) -> F32x8<S> {
    let square = byte * byte;
    let curve = square.mul_add(F32x8::splat(DECODE[4]), line(byte, &DECODE[2..])).mul_add(square, line(byte, &DECODE));
    byte.le(F32x8::splat(KNEE * SLOPE)).select(byte * (1.0 / SLOPE), curve)
}

/// The byte for a linear value, not yet rounded. It is at most zero for a negative value.
#[inline(always)]
pub(super) fn encode<S: Simd>(linear: F32x8<S>) -> F32x8<S> {
    let square = F32x8::ONE.min(linear);
    let root = square.sqrt();
    let high = square.mul_add(F32x8::splat(ENCODE[6]), line(root, &ENCODE[4..]));
    let curve = high.mul_add(square, line(root, &ENCODE[2..])).mul_add(square, line(root, &ENCODE));
    square.le(F32x8::splat(KNEE)).select(square * SLOPE, curve)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exact_byte(linear: f64) -> f64 {
        255.0 * if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
    }

    #[test]
    fn both_directions_are_within_a_tenth_of_a_step() {
        swrast_simd::in_every_form!(S => {
            for byte in 0..=u8::MAX {
                let linear = decode(F32x8::<S>::splat(byte.into())).to_array()[0];
                assert!((exact_byte(linear.into()) - f64::from(byte)).abs() < 0.1, "{byte}");
            }
            for step in 0..=20_000u16 {
                let linear = f32::from(step) / 20_000.0;
                let byte = encode(F32x8::<S>::splat(linear)).to_array()[0];
                assert!((f64::from(byte) - exact_byte(linear.into())).abs() < 0.1, "{linear}");
            }
        });
    }
}
