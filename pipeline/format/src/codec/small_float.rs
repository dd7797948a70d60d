//! The unsigned 11- and 10-bit floats, and the format whose channels share an exponent.

use super::Lanes;
use crate::{Channel, Numeric};

/// The mantissa bits of an `f32`.
const MANTISSA: u32 = 23;
/// The exponent bias of an `f32`.
const BIAS: u32 = 127;
/// The exponent bits of every small float.
const SMALL_EXPONENT: u32 = 5;
/// Their bias.
const SMALL_BIAS: u32 = 15;
/// The bits of a half float, without its sign.
const HALF_BITS: u32 = 15;
/// The mantissa bits of a channel that shares its exponent.
const SHARED_MANTISSA: u32 = 9;

/// The value of a float of `bits` bits with no sign. It is a half float with a shorter mantissa.
#[inline(always)]
pub(super) fn decode_unsigned<L: Lanes>(l: L, field: L::Value, bits: u32) -> L::Value {
    l.widen_half(l.shl(field, HALF_BITS - bits))
}

/// Rounds to a float of `bits` bits with no sign. As the specification demands, negative values give 0, finite ones
/// never give infinity, and NaN stays NaN.
#[inline(always)]
pub(super) fn encode_unsigned<L: Lanes>(l: L, value: L::Value, bits: u32) -> L::Value {
    let mantissa = bits - SMALL_EXPONENT;
    let dropped = MANTISSA - mantissa;
    let clamped = l.clamp(value, 0.0, (65536 - (32768 >> mantissa)) as f32);

    // Denormals have the steps of the least normal number.
    let least_normal = (BIAS + 1 - SMALL_BIAS) << MANTISSA;
    let exponent = l.max_signed(l.and(l.number_bits(clamped), f32::INFINITY.to_bits()), least_normal as i32);
    // Adding a power of two that is `dropped` places higher leaves the rounded significand in the low bits.
    let rounder = l.add(exponent, l.int(dropped << MANTISSA));
    let significand = l.sub(l.number_bits(l.fadd(clamped, l.as_float(rounder))), rounder);
    // The significand's leading one, or its carry, counts towards the exponent.
    let finite = l.add(significand, l.shr(l.sub(exponent, l.int(least_normal)), dropped));

    let infinity = ((1 << SMALL_EXPONENT) - 1) << mantissa;
    let quiet_nan = infinity | 1 << (mantissa - 1);
    l.if_less(value, f32::INFINITY, finite, l.if_nan(value, l.int(quiet_nan), l.int(infinity)))
}

/// Whether a channel is a mantissa of `E5B9G9R9_UFLOAT_PACK32`.
#[inline(always)]
pub(super) fn shares_exponent(channel: &Channel) -> bool {
    matches!(channel, Channel { numeric: Numeric::Ufloat, bits: SHARED_MANTISSA, .. })
}

/// The value of one `mantissa` of a `word` with a shared exponent.
#[inline(always)]
pub(super) fn decode_shared<L: Lanes>(l: L, mantissa: L::Value, word: L::Value) -> L::Value {
    let exponent = l.add(l.shr(word, 3 * SHARED_MANTISSA), l.int(BIAS - SMALL_BIAS - SHARED_MANTISSA));
    l.fmul(l.to_float(mantissa), l.as_float(l.shl(exponent, MANTISSA)))
}

/// Packs red, green and blue with the exponent of the largest, as "RGB to Shared Exponent Conversion" says.
#[inline(always)]
pub(super) fn encode_shared<L: Lanes>(l: L, [red, green, blue]: [L::Value; 3]) -> L::Value {
    const LIMIT: f32 = (65536 - (65536 >> SHARED_MANTISSA)) as f32;
    let [red, green, blue] = [l.clamp(red, 0.0, LIMIT), l.clamp(green, 0.0, LIMIT), l.clamp(blue, 0.0, LIMIT)];
    let largest = l.and(l.number_bits(l.fmax(l.fmax(red, green), blue)), i32::MAX as u32);

    // Half a step is added first, so that a mantissa that rounds up to 512 takes the next exponent.
    let biased = l.shr(l.add(largest, l.int(1 << (MANTISSA - SHARED_MANTISSA))), MANTISSA);
    let exponent = l.max_signed(l.sub(biased, l.int(BIAS - SMALL_BIAS - 1)), 0);
    let to_half_steps = l.as_float(l.shl(l.sub(l.int(BIAS + SMALL_BIAS + SHARED_MANTISSA + 1), exponent), MANTISSA));

    let mut word = exponent;
    for channel in [blue, green, red] {
        // Halves round up. Adding a half as a float would also take up what is just below one.
        let half_steps = l.truncate(l.fmul(channel, to_half_steps));
        word = l.or(l.shl(word, SHARED_MANTISSA), l.shr(l.add(half_steps, l.int(1)), 1));
    }
    word
}
