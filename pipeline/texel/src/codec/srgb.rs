//! The sRGB transfer functions as minimax polynomials, within a hundredth of an 8-bit step and exact at 0 and 1.

use swrast_ir::{Builder, Value};

/// The curved part of decoding, in powers of `x - 1`.
const DECODE: [f32; 6] = [2.273_523_8, 1.490_576_7, 0.101_712_39, -0.218_933_3, -0.188_002_74, -0.083_537_03];
/// The curved part of encoding, in powers of `x^(1/4) - 1`.
const ENCODE: [f32; 5] = [1.757_958_3, 0.579_961_3, -0.097_044_36, -0.046_324_972, -0.065_855_91];
/// The slope of the straight part.
const SLOPE: f32 = 12.92;

/// Decodes an `F32` from 0 to 1.
pub fn srgb_to_linear(b: &Builder, value: Value) -> Value {
    b.select(b.fle(value, 0.04045), b.fmul(value, 1.0 / SLOPE), around_one(b, value, &DECODE))
}

/// Encodes an `F32`, after clamping it to the range from 0 to 1.
pub fn linear_to_srgb(b: &Builder, value: Value) -> Value {
    let value = b.fclamp(value, 0.0, 1.0);
    b.select(b.fle(value, 0.003_130_8), b.fmul(value, SLOPE), around_one(b, b.sqrt(b.sqrt(value)), &ENCODE))
}

/// `1 + c[0] (x - 1) + c[1] (x - 1)^2 + ...`
fn around_one(b: &Builder, x: Value, coefficients: &[f32]) -> Value {
    let distance = b.fsub(x, 1.0);
    let terms = coefficients.iter().rev().chain(&[1.0]).map(|&coefficient| b.f32(coefficient));
    terms.reduce(|sum, term| b.fma(sum, distance, term)).unwrap_or(x)
}
