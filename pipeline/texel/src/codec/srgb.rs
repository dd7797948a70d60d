//! The sRGB transfer functions between 8-bit codes and linear values, as minimax polynomials.
//!
//! Blending runs both for each pixel, one after the other, so their latency matters as much as their length.

use swrast_ir::{Builder, Type, Value};

/// The code of white.
const WHITE: f32 = 255.0;
/// The curved part of decoding, in powers of `x - 1`. It is good to a hundredth of a code.
const DECODE: [f32; 7] = [1.0, 2.273_523_8, 1.490_576_7, 0.101_712_39, -0.218_933_3, -0.188_002_74, -0.083_537_03];
/// The curved part of encoding, in powers of `sqrt(x) - 1`. It is good to a tenth of a code.
const ENCODE: [f32; 6] = [1.0, 0.892_346_7, 0.084_761_17, 0.621_097_56, 0.872_328_3, 0.483_637_75];
/// The slope of the straight part.
const SLOPE: f32 = 12.92;

/// The linear value of an `I32` code, exact for black and white.
pub(super) fn decode(b: &Builder, code: Value) -> Value {
    let code = b.signed_to_float(code, Type::F32);
    let coefficients: [f32; 7] = std::array::from_fn(|power| DECODE[power] / WHITE.powi(power as i32));
    let curve = polynomial(b, b.fsub(code, WHITE), &coefficients);
    b.select(b.fle(code, 0.04045 * WHITE), b.fmul(code, 1.0 / (SLOPE * WHITE)), curve)
}

/// The code of a linear value, as an `F32` that is yet to be rounded. The value is clamped first.
pub(super) fn encode(b: &Builder, value: Value) -> Value {
    let value = b.fclamp(value, 0.0, 1.0);
    let curve = polynomial(b, b.fsub(b.sqrt(value), 1.0), &ENCODE.map(|coefficient| coefficient * WHITE));
    b.select(b.fle(value, 0.003_130_8), b.fmul(value, SLOPE * WHITE), curve)
}

/// `c[0] + c[1] x + c[2] x^2 + ...`, with the terms in pairs to halve the chain of dependent operations.
fn polynomial(b: &Builder, x: Value, coefficients: &[f32]) -> Value {
    let square = b.fmul(x, x);
    let pairs = coefficients.chunks(2).rev().map(|pair| match *pair {
        [constant, slope] => b.fma(x, slope, constant),
        _ => b.f32(pair[0]),
    });
    pairs.reduce(|sum, pair| b.fma(sum, square, pair)).unwrap_or(x)
}
