//! Single-precision exponentials, logarithms and trigonometry as short polynomials.
//!
//! The coefficients are minimax fits, lowest power first.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};

use swrast_ir::{Builder, Type, Value};

use super::float::{copy_sign, flip_sign};

/// 2^f on [0, 1], to 1e-7.
const EXP2: [f32; 6] = [1.0, 0.69315183, 0.24015883, 0.05581757, 0.008995381, 0.0018762195];
/// log2(1 + t) / t for 1 + t in [1/√2, √2]; the product is good to 5e-8.
const LOG2: [f32; 8] =
    [1.4426948, -0.72135717, 0.48093945, -0.36008716, 0.28670722, -0.25006947, 0.23689225, -0.14574544];
/// (sin r - r) / r³ in r² on [0, π/2], to a relative 6e-9.
const SIN: [f32; 4] = [-0.1666666, 0.0083330665, -0.00019809601, 2.6057762e-6];
/// (atan t - t) / t³ in t² on [0, 1], to a relative 8e-7.
const ATAN: [f32; 6] = [-0.3332849, 0.19897868, -0.13544548, 0.08484039, -0.03779606, 0.008106124];

/// What single precision leaves out of π.
const PI_REST: f32 = (std::f64::consts::PI - PI as f64) as f32;
/// Adding this rounds a number to an integer and leaves it in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;
const MANTISSA_BITS: u32 = 23;
/// The largest constant exponent for which `pow` multiplies.
const MAX_MULTIPLIED_POWER: f32 = 256.0;
/// The largest for which it also takes a negative base. Shaders square and cube with `pow`, and compilers for GPUs
/// multiply that out. A higher power is a highlight, where they count on NaN for the side that faces away.
const MAX_SIGNED_POWER: f32 = 8.0;

fn polynomial(b: &Builder, x: Value, coefficients: &[f32]) -> Value {
    let terms = coefficients.iter().rev().map(|&coefficient| b.f32(coefficient));
    terms.reduce(|sum, coefficient| b.fma(sum, x, coefficient)).unwrap_or_else(|| b.f32(0.0))
}

/// x + x³ p(x²).
fn odd_polynomial(b: &Builder, x: Value, coefficients: &[f32]) -> Value {
    let square = b.fmul(x, x);
    b.fma(b.fmul(x, square), polynomial(b, square, coefficients), x)
}

/// Clamps `x` and lets NaN through.
fn confine(b: &Builder, x: Value, low: f32, high: f32) -> Value {
    b.fmin(high, b.fmax(low, x))
}

pub fn exp2(b: &Builder, x: Value) -> Value {
    // The ends of the range give the exponent fields of zero and of infinity.
    let x = confine(b, x, -127.0, 128.0);
    let whole = b.floor(x);
    // A NaN gives any scale, and makes the polynomial NaN.
    let scale = b.shl(b.iadd(b.bounded_to_signed(whole), 127), MANTISSA_BITS);
    b.fmul(polynomial(b, b.fsub(x, whole), &EXP2), b.bitcast(scale, Type::F32))
}

pub fn exp(b: &Builder, x: Value) -> Value {
    exp2(b, b.fmul(x, LOG2_E))
}

/// The logarithm of a positive normal number.
fn log2_normal(b: &Builder, x: Value) -> Value {
    let bits = b.number_bits(x);
    let exponent = b.ashr(b.isub(bits, FRAC_1_SQRT_2.to_bits()), MANTISSA_BITS);
    let t = b.fsub(b.bitcast(b.isub(bits, b.shl(exponent, MANTISSA_BITS)), Type::F32), 1.0);
    b.fma(t, polynomial(b, t, &LOG2), b.signed_to_float(exponent, Type::F32))
}

fn nan_if_negative(b: &Builder, x: Value, result: Value) -> Value {
    b.select(b.flt(x, 0.0), b.constant(Type::F32, Type::F32.canonical_nan()), result)
}

pub fn log2(b: &Builder, x: Value) -> Value {
    let finite = b.select(b.flt(x, f32::MIN_POSITIVE), f32::NEG_INFINITY, log2_normal(b, x));
    b.canonical(nan_if_negative(b, x, b.select(b.flt(x, f32::INFINITY), finite, x)))
}

pub fn log(b: &Builder, x: Value) -> Value {
    b.fmul(log2(b, x), LN_2)
}

/// `x` to the power `y`. A negative base, for which the result is undefined, gives NaN unless the exponent is a small
/// whole constant.
pub fn pow(b: &Builder, x: Value, y: Value, special_values: bool) -> Value {
    let is_multiplied = |power: &f32| power.abs() <= MAX_MULTIPLIED_POWER && power.fract() == 0.0;
    match b.presumed_const(y).map(|bits| f32::from_bits(bits as u32)).filter(is_multiplied) {
        Some(power) if b.as_const(y).is_some() => whole_power(b, x, power),
        // The constant came through a variable or a parameter. The optimiser drops the arm that is never taken.
        Some(power) => b.select(b.feq(y, power), whole_power(b, x, power), any_power(b, x, y, special_values)),
        None => any_power(b, x, y, special_values),
    }
}

/// A power by repeated squaring.
fn whole_power(b: &Builder, x: Value, power: f32) -> Value {
    let count = power.abs() as u32;
    let Some(highest_bit) = count.checked_ilog2() else { return b.f32(1.0) };
    let product = (0..highest_bit).rev().fold(b.canonical(x), |product, bit| {
        let square = b.fmul(product, product);
        if count >> bit & 1 == 1 { b.fmul(square, x) } else { square }
    });
    let result = if power < 0.0 { b.fdiv(1.0, product) } else { product };
    if power.abs() > MAX_SIGNED_POWER { nan_if_negative(b, x, result) } else { result }
}

fn any_power(b: &Builder, x: Value, y: Value, special_values: bool) -> Value {
    if special_values {
        return exp2(b, b.fmul(y, log2(b, x)));
    }
    // A finite logarithm of zero makes 0⁰ one.
    let of_zero_or_less = nan_if_negative(b, x, b.f32(f32::MIN));
    let finite = b.select(b.flt(x, f32::MIN_POSITIVE), of_zero_or_less, log2_normal(b, x));
    exp2(b, b.fmul(y, b.select(b.flt(x, f32::INFINITY), finite, x)))
}

/// sin(x - half_turns π), negated if the integer in the low bits of `rounded` is odd.
fn reduced_sine(b: &Builder, x: Value, half_turns: Value, rounded: Value) -> Value {
    let r = b.fma(half_turns, -PI_REST, b.fma(half_turns, -PI, x));
    // The reduction fails for huge arguments, and the result must stay in range even so.
    let sine = confine(b, odd_polynomial(b, r, &SIN), -1.0, 1.0);
    flip_sign(b, sine, b.shl(b.number_bits(rounded), 31))
}

pub fn sin(b: &Builder, x: Value) -> Value {
    let rounded = b.fma(x, FRAC_1_PI, ROUNDER);
    reduced_sine(b, x, b.fsub(rounded, ROUNDER), rounded)
}

pub fn cos(b: &Builder, x: Value) -> Value {
    let rounded = b.fadd(b.fma(x, FRAC_1_PI, 0.5), ROUNDER);
    reduced_sine(b, x, b.fsub(b.fsub(rounded, ROUNDER), 0.5), rounded)
}

pub fn tan(b: &Builder, x: Value) -> Value {
    b.fdiv(sin(b, x), cos(b, x))
}

/// The angle of a point in the first quadrant.
fn quadrant_angle(b: &Builder, y: Value, x: Value) -> Value {
    let steep = b.flt(x, y);
    let ratio = b.fdiv(b.select(steep, x, y), b.select(steep, y, b.fmax(f32::MIN_POSITIVE, x)));
    let angle = odd_polynomial(b, ratio, &ATAN);
    b.select(steep, b.fsub(FRAC_PI_2, angle), angle)
}

pub fn atan(b: &Builder, x: Value) -> Value {
    copy_sign(b, quadrant_angle(b, b.fabs(x), b.f32(1.0)), x)
}

pub fn atan2(b: &Builder, y: Value, x: Value) -> Value {
    let angle = quadrant_angle(b, b.fabs(y), b.fabs(x));
    copy_sign(b, b.select(b.flt(x, 0.0), b.fsub(PI, angle), angle), y)
}

/// [`atan2`] that also takes two infinities.
pub fn atan2_exact(b: &Builder, y: Value, x: Value) -> Value {
    let diagonal = b.and(b.feq(b.fabs(x), f32::INFINITY), b.feq(b.fabs(y), f32::INFINITY));
    let [y, x] = [y, x].map(|side| b.select(diagonal, copy_sign(b, b.f32(1.0), side), side));
    atan2(b, y, x)
}

/// √(1 - x²).
fn other_leg(b: &Builder, x: Value) -> Value {
    b.sqrt(b.fma(b.fneg(x), x, 1.0))
}

pub fn asin(b: &Builder, x: Value) -> Value {
    copy_sign(b, quadrant_angle(b, b.fabs(x), other_leg(b, x)), x)
}

pub fn acos(b: &Builder, x: Value) -> Value {
    let angle = quadrant_angle(b, other_leg(b, x), b.fabs(x));
    b.select(b.flt(x, 0.0), b.fsub(PI, angle), angle)
}

pub fn sinh(b: &Builder, x: Value) -> Value {
    let magnitude = b.fabs(x);
    copy_sign(b, b.fmul(b.fsub(exp(b, magnitude), exp(b, b.fneg(magnitude))), 0.5), x)
}

pub fn cosh(b: &Builder, x: Value) -> Value {
    b.fmul(b.fadd(exp(b, x), exp(b, b.fneg(x))), 0.5)
}

pub fn tanh(b: &Builder, x: Value) -> Value {
    let decay = exp2(b, b.fmul(b.fabs(x), -2.0 * LOG2_E));
    copy_sign(b, b.fdiv(b.fsub(1.0, decay), b.fadd(1.0, decay)), x)
}

pub fn asinh(b: &Builder, x: Value) -> Value {
    copy_sign(b, log(b, b.fadd(b.fabs(x), b.sqrt(b.fma(x, x, 1.0)))), x)
}

pub fn acosh(b: &Builder, x: Value) -> Value {
    // For a large negative argument the sum would cancel to zero.
    nan_if_negative(b, x, log(b, b.fadd(x, b.sqrt(b.fma(x, x, -1.0)))))
}

pub fn atanh(b: &Builder, x: Value) -> Value {
    b.fmul(log2(b, b.fdiv(b.fadd(1.0, x), b.fsub(1.0, x))), 0.5 * LN_2)
}
