//! The unsigned 11- and 10-bit floats, and the format whose channels share an exponent.

use swrast_ir::{Builder, Type, Value};

/// The mantissa bits of an `f32`.
const MANTISSA: u32 = 23;
/// The exponent bias of an `f32`.
const BIAS: u32 = 127;
/// The exponent bits of every small float.
const SMALL_EXPONENT: u32 = 5;
/// Their bias.
const SMALL_BIAS: u32 = 15;
/// The mantissa bits of a channel that shares its exponent.
const SHARED_MANTISSA: u32 = 9;

/// Rounds to a float of `bits` bits with no sign. Negative values give 0, and finite ones never give infinity.
pub(super) fn encode_unsigned(b: &Builder, value: Value, bits: u32) -> Value {
    let mantissa = bits - SMALL_EXPONENT;
    let dropped = MANTISSA - mantissa;
    let clamped = b.fclamp(value, 0.0, 65536 - (32768 >> mantissa));
    let smallest_normal = (BIAS + 1 - SMALL_BIAS) << MANTISSA;
    let exponent = b.smax(b.and(b.bitcast(clamped, Type::I32), f32::INFINITY.to_bits()), smallest_normal);
    // Adding a power of two that is `dropped` places higher leaves the rounded significand in the low bits.
    let rounder = b.iadd(exponent, dropped << MANTISSA);
    let significand = b.isub(b.number_bits(b.fadd(clamped, b.bitcast(rounder, Type::F32))), rounder);
    let finite = b.iadd(significand, b.lshr(b.isub(exponent, smallest_normal), dropped));
    let infinity = ((1u32 << SMALL_EXPONENT) - 1) << mantissa;
    b.select(b.flt(value, f32::INFINITY), finite, b.select(b.is_nan(value), (1u32 << bits) - 1, infinity))
}

/// The value of one step of a mantissa in a shared-exponent word.
pub(super) fn shared_scale(b: &Builder, word: Value) -> Value {
    let exponent = b.lshr(word, 3 * SHARED_MANTISSA);
    b.bitcast(b.shl(b.iadd(exponent, BIAS - SMALL_BIAS - SHARED_MANTISSA), MANTISSA), Type::F32)
}

/// Packs red, green and blue with the exponent of the largest.
pub(super) fn encode_shared(b: &Builder, channels: [Value; 3]) -> Value {
    let channels = channels.map(|value| b.fclamp(value, 0.0, 65536 - (65536 >> SHARED_MANTISSA)));
    let largest = b.bitcast(b.fmax(b.fmax(channels[0], channels[1]), channels[2]), Type::I32);
    // Half a step is added first, so that a mantissa that rounds up to 512 takes the next exponent.
    let biased = b.lshr(b.iadd(largest, 1 << (MANTISSA - SHARED_MANTISSA)), MANTISSA);
    let exponent = b.smax(b.isub(biased, BIAS - SMALL_BIAS - 1), 0);
    let scale = b.bitcast(b.shl(b.isub(BIAS + SMALL_BIAS + SHARED_MANTISSA, exponent), MANTISSA), Type::F32);
    (0..).zip(channels).fold(b.shl(exponent, 3 * SHARED_MANTISSA), |word, (index, value): (u32, Value)| {
        b.or(word, b.shl(b.bounded_to_signed(b.fma(value, scale, 0.5)), index * SHARED_MANTISSA))
    })
}
