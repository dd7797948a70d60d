//! The sRGB transfer function on 8-bit codes.

use swrast_simd::{Addresses, F32x8, I16x16, I32x8, Simd};

/// The transfer function. `powf` is not `const`, so the power of 2.4 is a square times the square's fifth root.
const fn exact_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 {
        return encoded / 12.92;
    }
    let base = (encoded + 0.055) / 1.055;
    let square = base * base;
    // Newton's method, which has settled after ten steps for the smallest base.
    let (mut root, mut step) = (1.0, 0);
    while step < 16 {
        root = (4.0 * root + square / (root * root * root * root)) / 5.0;
        step += 1;
    }
    square * root
}

/// The linear value at `offset` past each code.
const fn table(offset: f64) -> [f32; 256] {
    let (mut values, mut code) = ([0.0; 256], 0);
    while code < values.len() {
        values[code] = exact_linear((code as f64 + offset) / 255.0) as f32;
        code += 1;
    }
    values
}

/// The linear value of each code.
static LINEAR: [f32; 256] = table(0.0);

/// The linear value from which on the code after this one is the nearer.
static THRESHOLDS: [f32; 256] = table(0.5);

#[inline(always)]
fn look_up<S: Simd>(table: &[f32; 256], codes: I32x8<S>) -> F32x8<S> {
    // SAFETY: masked to 8 bits, every index is within the table.
    unsafe { Addresses::new(table.as_ptr().cast(), (codes & 0xff) << 2).load::<S, i32>() }.bitcast()
}

/// The linear value of the code in the low byte of each lane.
#[inline(always)]
pub(crate) fn decode<S: Simd>(codes: I32x8<S>) -> F32x8<S> {
    look_up(&LINEAR, codes)
}

/// The nearest code. An estimate that is good to half a code leaves two candidates, and a table decides.
#[inline(always)]
pub(crate) fn encode<S: Simd>(linear: F32x8<S>) -> I32x8<S> {
    let linear = linear.clamp(F32x8::ZERO, F32x8::ONE);
    let root = linear.sqrt();
    let curve = root * ESTIMATE[0] + root.sqrt() * ESTIMATE[1] + linear * ESTIMATE[2] + ESTIMATE[3];
    let estimate = linear.lt(F32x8::splat(0.003_130_8)).select(linear * (12.92 * 255.0), curve);
    let below = estimate.trunc_int().min(I32x8::splat(254));
    below - linear.ge(look_up(&THRESHOLDS, below)).to_int()
}

/// Factors of the square root, the fourth root and the value itself, and a constant.
const ESTIMATE: [f32; 4] = [209.011, 79.119, -12.953, -20.286];

/// What [`decode_fixed`] gives for white.
pub(crate) const FIXED_ONE: i32 = i16::MAX as i32;

/// Linear values with 15 bits from codes shifted left by 7, within a tenth of a code. Black and white are exact.
///
/// The curve is the linear segment plus a quartic in the distance past its end.
#[inline(always)]
pub fn decode_fixed<S: Simd>(codes: I16x16<S>) -> I16x16<S> {
    let past = codes.saturating_sub_unsigned(I16x16::splat(11 << 7));
    let cubic = past.mul_fraction(I16x16::splat(-3844)) + 16814;
    // This sum alone can pass one, so it counts as unsigned.
    let quadratic = cubic.mul_fraction(past) + 20650;
    let curve = (quadratic.mul_high_unsigned(past + past) + 90).mul_fraction(past);
    curve + codes.mul_fraction(I16x16::splat(2546))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_follow_the_power_law() {
        let power = |code: f64| ((code / 255.0 + 0.055) / 1.055).powf(2.4) as f32;
        for code in 11..256 {
            assert_eq!([LINEAR[code], THRESHOLDS[code]], [power(code as f64), power(code as f64 + 0.5)]);
        }
    }

    #[test]
    fn encoding_rounds_to_the_nearest_code() {
        swrast_simd::in_every_form!(S => {
            for code in 0..=255 {
                let around = [-0.499, -0.4, -0.25, -0.1, 0.0, 0.2, 0.4, 0.499];
                let linear = around.map(|delta| exact_linear((f64::from(code) + delta) / 255.0) as f32);
                assert_eq!(encode(F32x8::<S>::from_array(linear)).to_array(), [code; 8]);
            }
        });
    }

    #[test]
    fn fixed_point_decoding_is_within_a_tenth_of_a_code() {
        swrast_simd::in_every_form!(S => {
            let fixed = |code: i16| i32::from(decode_fixed(I16x16::<S>::splat(code << 7)).to_array()[0]);
            for code in 0..=255 {
                let bound = |delta: f64| exact_linear((f64::from(code) + delta) / 255.0) * f64::from(FIXED_ONE);
                assert!((bound(-0.1)..bound(0.1)).contains(&f64::from(fixed(code))), "code {code}");
            }
            assert_eq!([fixed(0), fixed(255)], [0, FIXED_ONE]);
        });
    }
}
