//! Signs, exponents, minima and rounding of floats.

use half::f16;
use rspirv::spirv::FPRoundingMode;
use swrast_ir::{Builder, Type, Value};

use crate::module::constants::F64_EXTRA_BITS;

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

/// `x` with its bits changed by exclusive or with `sign`, which is zero or the sign bit. It counts as arithmetic.
pub fn flip_sign(b: &Builder, x: Value, sign: Value) -> Value {
    b.canonical(b.bitcast(b.xor(b.number_bits(x), sign), b.ty(x)))
}

/// `magnitude`, which is not negative, with the sign of `source`. Where that is NaN, so must the magnitude be.
pub fn copy_sign(b: &Builder, magnitude: Value, source: Value) -> Value {
    flip_sign(b, magnitude, b.and(b.number_bits(source), encoding(b, source).sign))
}

/// A constant of the same type as `like`.
pub fn constant_like(b: &Builder, like: Value, value: f64) -> Value {
    if b.ty(like) == Type::F64 { b.f64(value) } else { b.f32(value as f32) }
}

pub fn sign(b: &Builder, x: Value) -> Value {
    b.select(b.fgt(x, 0.0), 1.0, b.select(b.flt(x, 0.0), -1.0, constant_like(b, x, 0.0)))
}

/// The operands of a minimum or maximum, such that the second is NaN only if both are.
fn preferring_numbers(b: &Builder, x: Value, y: Value) -> [Value; 2] {
    // The test folds away for a constant, and for many a result of another minimum or maximum.
    if b.is_never_nan(x) && !b.is_never_nan(y) { [y, x] } else { [x, b.select(b.is_nan(y), x, y)] }
}

/// The minimum. It prefers a number to NaN, as GPUs do: shaders get rid of NaNs that way.
pub fn min(b: &Builder, x: Value, y: Value) -> Value {
    let [x, y] = preferring_numbers(b, x, y);
    b.fmin(x, y)
}

/// The maximum, which prefers a number to NaN.
pub fn max(b: &Builder, x: Value, y: Value) -> Value {
    let [x, y] = preferring_numbers(b, x, y);
    b.fmax(x, y)
}

/// [`min`] for which -0 is less than +0.
pub fn min_exact(b: &Builder, x: Value, y: Value) -> Value {
    let either_sign = b.or(b.number_bits(x), b.number_bits(y));
    b.canonical(b.select(b.feq(x, y), b.bitcast(either_sign, b.ty(x)), min(b, x, y)))
}

/// [`max`] for which -0 is less than +0.
pub fn max_exact(b: &Builder, x: Value, y: Value) -> Value {
    let both_signs = b.and(b.number_bits(x), b.number_bits(y));
    b.canonical(b.select(b.feq(x, y), b.bitcast(both_signs, b.ty(x)), max(b, x, y)))
}

/// `x` within constant bounds that have zero between them. NaN gives zero.
pub fn saturate(b: &Builder, x: Value, low: f32, high: f32) -> Value {
    b.fclamp(if low == 0.0 { x } else { b.select(b.is_nan(x), 0.0, x) }, low, high)
}

/// `x` as an integer of `bits` bits, rounded towards zero. As on GPUs, it saturates, and NaN gives zero. A narrow
/// signed result is extended with its sign.
pub fn to_integer(b: &Builder, x: Value, bits: u8, signed: bool) -> Value {
    let ty = if bits == 64 { Type::I64 } else { Type::I32 };
    let from_bounded = |x| if b.ty(x) == Type::F32 { b.bounded_to_signed(x) } else { b.float_to_signed(x, ty) };
    match (bits, signed) {
        (..32, false) => from_bounded(saturate(b, x, 0.0, ((1 << bits) - 1) as f32)),
        (..32, true) => {
            let limit = (1 << (bits - 1)) as f32;
            from_bounded(saturate(b, x, -limit, limit - 1.0))
        }
        (_, true) => b.float_to_signed(x, ty),
        (_, false) => b.float_to_unsigned(x, ty),
    }
}

/// The fractional and whole parts, both with the sign of `x`.
pub fn modf(b: &Builder, x: Value) -> [Value; 2] {
    let whole = b.trunc(x);
    let fraction = b.select(b.feq(x, whole), 0.0, b.fabs(b.fsub(x, whole)));
    [copy_sign(b, fraction, x), whole]
}

/// The significand in [0.5, 1) and the `I32` exponent. Zero, infinity and NaN give themselves and zero, as in C.
pub fn frexp(b: &Builder, x: Value) -> [Value; 2] {
    let Encoding { mantissa_bits, bias, sign, .. } = encoding(b, x);
    let exponent_field = |x| b.resize_unsigned(b.lshr(b.and(b.number_bits(x), sign - 1), mantissa_bits), Type::I32);
    // This makes a denormal normal, or zero if the shader flushes.
    let is_denormal = b.ieq(exponent_field(x), 0);
    let x = b.fmul(x, b.select(is_denormal, constant_like(b, x, (1u64 << mantissa_bits) as f64), 1.0));
    let field = exponent_field(x);
    let is_ordinary = b.ult(b.isub(field, 1), 2 * bias);
    let sign_and_mantissa = b.and(b.number_bits(x), sign | ((1 << mantissa_bits) - 1));
    let significand = b.bitcast(b.or(sign_and_mantissa, (bias as u64 - 1) << mantissa_bits), b.ty(x));
    let exponent = b.isub(b.isub(field, bias - 1), b.select(is_denormal, mantissa_bits, 0));
    [b.select(is_ordinary, significand, x), b.select(is_ordinary, exponent, 0)]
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

/// An `F32` rounded to the nearest half float. One that is a half float already keeps all its bits.
pub fn round_to_half(b: &Builder, x: Value) -> Value {
    b.widen_half(b.narrow_half(x))
}

/// `OpQuantizeToF16`, which flushes denormals.
pub fn quantize_to_half(b: &Builder, x: Value) -> Value {
    let rounded = b.half_to_float(b.float_to_half(x));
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
