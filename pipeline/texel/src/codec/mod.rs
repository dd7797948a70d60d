//! IR that converts between the 32-bit words of a texel or vertex attribute and its channels.
//!
//! Channels are in RGBA order. They are `I32` for integer formats and `F32` for the others, or `I64` and `F64` for
//! 64-bit formats. Words are little-endian `I32` values.

mod small_float;
mod srgb;
#[cfg(test)]
mod tests;

use swrast_format::{Channel, Format, Numeric};
use swrast_ir::{Builder, Type, Value};

/// Adding this to a float of small magnitude leaves it rounded to an integer in the low bits of the sum.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
/// The widest channel that [`ROUNDER`] serves.
const ROUNDER_BITS: u32 = 22;

/// The type of a format's channels.
pub fn channel_type(format: Format) -> Type {
    match (format.is_integer(), format.is_64_bit()) {
        (true, false) => Type::I32,
        (true, true) => Type::I64,
        (false, false) => Type::F32,
        (false, true) => Type::F64,
    }
}

/// Reads the channels of a texel. Bits beyond the texel are ignored, and missing channels are 0, 0, 0 and 1.
pub fn decode(b: &Builder, format: Format, words: &[Value]) -> [Value; 4] {
    let ty = channel_type(format);
    std::array::from_fn(|index| match format.channels()[index] {
        Some(channel) if format == Format::E5B9G9R9_UFLOAT_PACK32 => {
            b.fmul(b.signed_to_float(field(b, channel, words[0]), Type::F32), small_float::shared_scale(b, words[0]))
        }
        Some(channel) => decode_channel(b, channel, &words[(channel.offset / 32) as usize..]),
        None if index < 3 => b.constant(ty, 0),
        None if ty.is_float() => b.float_to_float(b.f32(1.0), ty),
        None => b.constant(ty, 1),
    })
}

/// Packs channels into a texel. Values are clamped to what the format holds and rounded to nearest, and NaN becomes 0
/// in a format that lacks it. Unused bits are 0.
pub fn encode(b: &Builder, format: Format, channels: [Value; 4]) -> Vec<Value> {
    if format == Format::E5B9G9R9_UFLOAT_PACK32 {
        return vec![small_float::encode_shared(b, [channels[0], channels[1], channels[2]])];
    }
    let mut words = vec![b.u32(0); format.words()];
    for (channel, value) in format.channels().iter().zip(channels) {
        let Some(channel) = *channel else { continue };
        let at = (channel.offset / 32) as usize;
        if channel.bits == 64 {
            let bits = b.bitcast(value, Type::I64);
            words[at..at + 2].copy_from_slice(&[b.low(bits), b.high(bits)]);
        } else {
            words[at] = b.or(words[at], encode_channel(b, channel, value));
        }
    }
    words
}

/// For each word of a texel, the bits of the channels selected by `rgba`, in which red is bit 0.
pub fn write_masks(format: Format, rgba: u8) -> Vec<u32> {
    if format == Format::E5B9G9R9_UFLOAT_PACK32 {
        // The channels share an exponent, so they are only ever written together.
        return vec![if rgba & 0b111 == 0 { 0 } else { u32::MAX }];
    }
    let mut masks = vec![0; format.words()];
    for (index, channel) in format.channels().iter().enumerate() {
        let Some(channel) = channel.filter(|_| rgba >> index & 1 == 1) else { continue };
        for mask in &mut masks[(channel.offset / 32) as usize..][..channel.bits.div_ceil(32) as usize] {
            *mask |= ones(channel.bits) << (channel.offset % 32);
        }
    }
    masks
}

fn ones(bits: u32) -> u32 {
    u32::MAX >> 32u32.saturating_sub(bits)
}

/// The bits of a channel, extended to 32.
fn field(b: &Builder, channel: Channel, word: Value) -> Value {
    let (low, bits) = (channel.offset % 32, channel.bits);
    if channel.numeric.is_twos_complement() {
        b.ashr(b.shl(word, 32 - low - bits), 32 - bits)
    } else if low + bits == 32 {
        b.lshr(word, low)
    } else {
        b.and(b.lshr(word, low), ones(bits))
    }
}

/// Divides a whole number by a constant, using a reciprocal in two parts so that the result is correctly rounded.
fn divide(b: &Builder, whole: Value, divisor: f64) -> Value {
    let high = (1.0 / divisor) as f32;
    let value = b.signed_to_float(whole, Type::F32);
    b.fma(value, high, b.fmul(value, (1.0 / divisor - f64::from(high)) as f32))
}

fn decode_unorm(b: &Builder, channel: Channel, word: Value) -> Value {
    let (low, largest) = (channel.offset % 32, ones(channel.bits));
    // A channel below the sign bit converts exactly where it lies, which saves a shift.
    if low + channel.bits < 32 {
        divide(b, b.and(word, largest << low), (largest << low).into())
    } else {
        divide(b, field(b, channel, word), largest.into())
    }
}

fn decode_channel(b: &Builder, channel: Channel, words: &[Value]) -> Value {
    let (word, bits) = (words[0], channel.bits);
    match channel.numeric {
        Numeric::Sfloat if bits == 64 => b.bitcast(b.join(word, words[1]), Type::F64),
        _ if bits == 64 => b.join(word, words[1]),
        Numeric::Unorm => decode_unorm(b, channel, word),
        Numeric::Srgb => srgb::decode(b, field(b, channel, word)),
        Numeric::Snorm => b.fmax(divide(b, field(b, channel, word), ones(bits - 1).into()), -1.0),
        Numeric::Uscaled | Numeric::Sscaled => b.signed_to_float(field(b, channel, word), Type::F32),
        Numeric::Uint | Numeric::Sint => field(b, channel, word),
        Numeric::Sfloat if bits == 32 => b.bitcast(word, Type::F32),
        Numeric::Sfloat => b.half_to_float(b.lshr(word, channel.offset % 32)),
        // These have the exponent of a half float, no sign and a shorter mantissa.
        Numeric::Ufloat => b.half_to_float(b.shl(field(b, channel, word), 15 - bits)),
    }
}

/// A channel of at most 32 bits, in its place in its word.
fn encode_channel(b: &Builder, channel: Channel, value: Value) -> Value {
    let (low, bits) = (channel.offset % 32, channel.bits);
    let (largest, largest_signed) = (ones(bits), ones(bits) >> 1);
    let cut = |value| if low + bits == 32 { value } else { b.and(value, largest) };
    let round = |value, scale: u32| {
        if bits > ROUNDER_BITS {
            return b.bounded_to_signed(b.round_even(b.fmul(value, scale)));
        }
        let sum = b.number_bits(b.fma(value, scale, ROUNDER));
        // Without a sign, only the rounder's own bits are above the channel, and a long enough shift drops them.
        if low >= 32 - ROUNDER_BITS && !channel.numeric.is_twos_complement() { sum } else { cut(sum) }
    };
    let clamp_signed = |low: f32, high: f32| b.fclamp(b.select(b.is_nan(value), 0.0, value), low, high);
    let field = match channel.numeric {
        Numeric::Unorm => round(b.fclamp(value, 0.0, 1.0), largest),
        Numeric::Srgb => round(srgb::encode(b, value), 1),
        Numeric::Snorm => round(clamp_signed(-1.0, 1.0), largest_signed),
        Numeric::Uscaled => round(b.fclamp(value, 0.0, largest), 1),
        Numeric::Sscaled => round(clamp_signed(-1.0 - largest_signed as f32, largest_signed as f32), 1),
        Numeric::Uint | Numeric::Sint | Numeric::Sfloat if bits == 32 => b.bitcast(value, Type::I32),
        Numeric::Uint => b.umin(value, largest),
        Numeric::Sint => cut(b.smax(b.smin(value, largest_signed), !largest_signed)),
        Numeric::Sfloat => b.float_to_half(value),
        Numeric::Ufloat => small_float::encode_unsigned(b, value, bits),
    };
    b.shl(field, low)
}
