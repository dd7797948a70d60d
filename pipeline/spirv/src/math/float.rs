//! Signs, exponents, minima and rounding of floats.

use half::f16;
use rspirv::spirv::FPRoundingMode;
use swrast_ir::{Builder, Type, Value};

/// The bits of a double's significand that a single lacks.
pub const F64_EXTRA_BITS: u64 = (1 << 29) - 1;

/// The fields of an IR float type.
struct Encoding {
    integer: Type,
    mantissa_bits: u32,
    bias: i32,
    sign: u64,
}

fn encoding(b: &Builder, x: Value) -> Encoding {
    match b.ty(x) {
        Type::F64 => Encoding { integer: Type::I64, mantissa_bits: 52, bias: 1023, sign: 1 << 63 },
        _ => Encoding { integer: Type::I32, mantissa_bits: 23, bias: 127, sign: 1 << 31 },
    }
}

/// `x` with its bits changed by exclusive or with `sign`, which is zero or the sign bit.
pub fn flip_sign(b: &Builder, x: Value, sign: Value) -> Value {
    b.bitcast(b.xor(b.bitcast(x, b.ty(sign)), sign), b.ty(x))
}

/// `magnitude`, which is not negative, with the sign of `source`.
pub fn copy_sign(b: &Builder, magnitude: Value, source: Value) -> Value {
    let Encoding { integer, sign, .. } = encoding(b, source);
    flip_sign(b, magnitude, b.and(b.bitcast(source, integer), sign))
}

/// A constant of the same type as `like`.
pub fn constant_like(b: &Builder, like: Value, value: f64) -> Value {
    if b.ty(like) == Type::F64 { b.f64(value) } else { b.f32(value as f32) }
}

pub fn sign(b: &Builder, x: Value) -> Value {
    b.select(b.fgt(x, 0.0), 1.0, b.select(b.flt(x, 0.0), -1.0, constant_like(b, x, 0.0)))
}

/// The cheap minimum. Against a constant, a NaN gives the constant, which programs rely on.
pub fn min(b: &Builder, x: Value, y: Value) -> Value {
    if b.as_const(x).is_some() { b.fmin(y, x) } else { b.fmin(x, y) }
}

/// The cheap maximum. Against a constant, a NaN gives the constant, which programs rely on.
pub fn max(b: &Builder, x: Value, y: Value) -> Value {
    if b.as_const(x).is_some() { b.fmax(y, x) } else { b.fmax(x, y) }
}

/// The minimum that prefers a number to NaN.
pub fn min_number(b: &Builder, x: Value, y: Value) -> Value {
    b.select(b.is_nan(y), x, b.fmin(x, y))
}

/// The maximum that prefers a number to NaN.
pub fn max_number(b: &Builder, x: Value, y: Value) -> Value {
    b.select(b.is_nan(y), x, b.fmax(x, y))
}

/// [`min_number`] for which -0 is less than +0.
pub fn min_exact(b: &Builder, x: Value, y: Value) -> Value {
    let integer = encoding(b, x).integer;
    let either_sign = b.or(b.bitcast(x, integer), b.bitcast(y, integer));
    b.select(b.feq(x, y), b.bitcast(either_sign, b.ty(x)), min_number(b, x, y))
}

/// [`max_number`] for which -0 is less than +0.
pub fn max_exact(b: &Builder, x: Value, y: Value) -> Value {
    let integer = encoding(b, x).integer;
    let both_signs = b.and(b.bitcast(x, integer), b.bitcast(y, integer));
    b.select(b.feq(x, y), b.bitcast(both_signs, b.ty(x)), max_number(b, x, y))
}

/// The fractional and whole parts, both with the sign of `x`.
pub fn modf(b: &Builder, x: Value) -> [Value; 2] {
    let whole = b.trunc(x);
    let fraction = b.select(b.feq(x, whole), 0.0, b.fabs(b.fsub(x, whole)));
    [copy_sign(b, fraction, x), whole]
}

/// The significand in [0.5, 1) and the `I32` exponent. Denormals count as zero.
pub fn frexp(b: &Builder, x: Value) -> [Value; 2] {
    let Encoding { integer, mantissa_bits, bias, sign } = encoding(b, x);
    let bits = b.bitcast(x, integer);
    let field = b.resize_unsigned(b.lshr(b.and(bits, sign - 1), mantissa_bits), Type::I32);
    let is_zero = b.ieq(field, 0);
    let significand = b.or(b.and(bits, sign | ((1 << mantissa_bits) - 1)), (bias as u64 - 1) << mantissa_bits);
    let significand = b.select(is_zero, b.and(bits, sign), significand);
    [b.bitcast(significand, b.ty(x)), b.select(is_zero, 0, b.isub(field, bias - 1))]
}

/// `x` times two to the power of the `I32` `exponent`.
pub fn ldexp(b: &Builder, x: Value, exponent: Value) -> Value {
    let Encoding { integer, mantissa_bits, bias, .. } = encoding(b, x);
    let power = |exponent| b.bitcast(b.shl(b.resize_unsigned(b.iadd(exponent, bias), integer), mantissa_bits), b.ty(x));
    let normal = |exponent| b.smin(b.smax(exponent, 1 - bias), bias);
    // Three factors take any number to zero or to infinity. The largest comes last, so that only it rounds.
    let last = normal(exponent);
    let middle = normal(b.isub(exponent, last));
    let first = normal(b.isub(b.isub(exponent, last), middle));
    [first, middle, last].into_iter().fold(x, |product, exponent| b.fmul(product, power(exponent)))
}

/// An `F32` rounded to the nearest half float.
pub fn round_to_half(b: &Builder, x: Value) -> Value {
    b.half_to_float(b.float_to_half(x))
}

/// `OpQuantizeToF16`, which flushes denormals.
pub fn quantize_to_half(b: &Builder, x: Value) -> Value {
    let rounded = round_to_half(b, x);
    b.select(b.flt(b.fabs(rounded), f16::MIN_POSITIVE.to_f32()), copy_sign(b, b.f32(0.0), x), rounded)
}

/// An `F32` or `F64` rounded to a half float in the given direction.
pub fn convert_to_half(b: &Builder, x: Value, mode: FPRoundingMode) -> Value {
    let x = if b.ty(x) == Type::F64 { round_to_odd(b, x) } else { x };
    let nearest = b.float_to_half(x);
    let (rounded, magnitude) = (b.fabs(b.half_to_float(nearest)), b.fabs(x));
    let away_from_zero = match mode {
        FPRoundingMode::RTE => return b.half_to_float(nearest),
        FPRoundingMode::RTZ => b.bool(false),
        FPRoundingMode::RTP => b.fgt(x, 0.0),
        FPRoundingMode::RTN => b.flt(x, 0.0),
    };
    let step =
        b.select(away_from_zero, b.select(b.flt(rounded, magnitude), 1, 0), b.select(b.fgt(rounded, magnitude), -1, 0));
    b.half_to_float(b.iadd(nearest, step))
}

/// An `F64` as an `F32` whose last bit is set if it is inexact, so that a second rounding is still correct.
fn round_to_odd(b: &Builder, x: Value) -> Value {
    let bits = b.bitcast(x, Type::I64);
    let sticky = b.and(b.iadd(b.and(bits, F64_EXTRA_BITS), F64_EXTRA_BITS), F64_EXTRA_BITS + 1);
    b.float_to_float(b.bitcast(b.or(b.and(bits, !F64_EXTRA_BITS), sticky), Type::F64), Type::F32)
}
