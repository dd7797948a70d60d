//! The rules that convert between the bits of a texel or vertex attribute and its channels.
//!
//! They are written once, over [`Lanes`], and serve both compiled shaders and Rust code. None depends on whether a CPU
//! fuses multiplies and adds. Everything is inlined, so that vector code keeps its instruction set and a constant
//! format folds away.
//!
//! Channels are in RGBA order: integers for integer formats, and floats for the others. Words are little-endian.
//! Formats with 64-bit channels need no conversion, and are left to the callers.

mod lanes;
mod small_float;
pub mod srgb;

pub use lanes::Lanes;

use crate::{Channel, FormatInfo, Numeric};

/// Adding this to a float of small magnitude leaves it rounded to an integer in the low bits of the sum.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
/// The widest channel that [`ROUNDER`] serves.
const ROUNDER_BITS: u32 = 22;

/// The number with the low `bits` bits set.
#[inline(always)]
const fn ones(bits: u32) -> u32 {
    u32::MAX.unbounded_shr(32 - bits)
}

/// The four channels of a texel. Bits beyond it are ignored, and missing channels are 0, 0, 0 and 1.
#[inline(always)]
pub fn decode<L: Lanes>(l: L, format: &FormatInfo, words: [L::Value; 4]) -> [L::Value; 4] {
    let is_integer = matches!(format.channels[0], Some(channel) if channel.numeric.is_integer());
    let (zero, one) = if is_integer { (l.int(0), l.int(1)) } else { (l.float(0.0), l.float(1.0)) };
    let [red, green, blue, alpha] = &format.channels;
    [
        decode_or(l, red, &words, zero),
        decode_or(l, green, &words, zero),
        decode_or(l, blue, &words, zero),
        decode_or(l, alpha, &words, one),
    ]
}

#[inline(always)]
fn decode_or<L: Lanes>(l: L, channel: &Option<Channel>, words: &[L::Value; 4], missing: L::Value) -> L::Value {
    match channel {
        Some(channel) => decode_channel(l, channel, words[channel.offset as usize / 32 % 4]),
        None => missing,
    }
}

/// One channel, from the word that holds it. The result is the float nearest to the specification's value.
#[inline(always)]
pub fn decode_channel<L: Lanes>(l: L, channel: &Channel, word: L::Value) -> L::Value {
    let (low, bits) = (channel.offset % 32, channel.bits);
    match channel.numeric {
        // A channel below the sign bit converts exactly where it lies, which saves a shift.
        Numeric::Unorm if low + bits < 32 => normalize(l, l.and(word, ones(bits) << low), bits, low),
        Numeric::Unorm => normalize(l, l.shr(word, low), bits, 0),
        // The least code has no positive twin, and stands for -1 like the one above it.
        Numeric::Snorm => l.fmax(normalize(l, field(l, channel, word), bits - 1, 0), l.float(-1.0)),
        Numeric::Srgb => srgb::decode(l, l.shr(word, low)),
        Numeric::Uscaled | Numeric::Sscaled => l.to_float(field(l, channel, word)),
        Numeric::Uint | Numeric::Sint => field(l, channel, word),
        Numeric::Sfloat if bits == 16 => l.widen_half(l.shr(word, low)),
        Numeric::Sfloat => l.as_float(word),
        Numeric::Ufloat if small_float::shares_exponent(channel) => {
            small_float::decode_shared(l, field(l, channel, word), word)
        }
        Numeric::Ufloat => small_float::decode_unsigned(l, field(l, channel, word), bits),
    }
}

/// The bits of a channel, extended to 32.
#[inline(always)]
fn field<L: Lanes>(l: L, channel: &Channel, word: L::Value) -> L::Value {
    let (low, bits) = (channel.offset % 32, channel.bits);
    if channel.numeric.is_twos_complement() {
        l.shr_signed(l.shl(word, 32 - low - bits), 32 - bits)
    } else if low + bits == 32 {
        l.shr(word, low)
    } else {
        l.and(l.shr(word, low), ones(bits))
    }
}

/// For each width `n`, what `1 / (2^n - 1)` has beyond `2^-n`.
const REMAINDERS: [f32; 32] = {
    let (mut remainders, mut bits) = ([0.0; 32], 1);
    while bits < remainders.len() {
        let power = (1u64 << bits) as f64;
        remainders[bits] = (1.0 / (power * (power - 1.0))) as f32;
        bits += 1;
    }
    remainders
};

/// The correctly rounded `code / (2^bits - 1)`, for a code of at most 24 bits that is `shift` places to the left.
///
/// A product with the rounded reciprocal is a bit off for half of all codes, and a division is slow. So the reciprocal
/// comes in two parts, of which the larger multiplies exactly.
#[inline(always)]
fn normalize<L: Lanes>(l: L, code: L::Value, bits: u32, shift: u32) -> L::Value {
    let code = l.to_float(code);
    let remainder = l.fmul(code, l.float(REMAINDERS[bits as usize % 32] * half_to_the(shift)));
    l.scale_and_add(code, half_to_the(bits + shift), remainder)
}

#[inline(always)]
const fn half_to_the(power: u32) -> f32 {
    f32::from_bits(1f32.to_bits() - (power << (f32::MANTISSA_DIGITS - 1)))
}

/// The words of a texel. Values are clamped to what the format holds and rounded to nearest, and NaN becomes 0 in a
/// format that lacks it. Unused bits are 0.
#[inline(always)]
pub fn encode<L: Lanes>(l: L, format: &FormatInfo, [red, green, blue, alpha]: [L::Value; 4]) -> [L::Value; 4] {
    let mut words = [l.int(0); 4];
    if matches!(&format.channels[0], Some(channel) if small_float::shares_exponent(channel)) {
        words[0] = small_float::encode_shared(l, [red, green, blue]);
        return words;
    }
    insert(l, &format.channels[0], red, &mut words);
    insert(l, &format.channels[1], green, &mut words);
    insert(l, &format.channels[2], blue, &mut words);
    insert(l, &format.channels[3], alpha, &mut words);
    words
}

#[inline(always)]
fn insert<L: Lanes>(l: L, channel: &Option<Channel>, value: L::Value, words: &mut [L::Value; 4]) {
    if let Some(channel) = channel {
        let word = &mut words[channel.offset as usize / 32 % 4];
        *word = l.or(*word, encode_channel(l, channel, value));
    }
}

/// One channel, in its place in its word. It does not serve a shared exponent.
///
/// A normalised value is multiplied by the largest code in single precision, and that product is rounded to the nearest
/// integer, ties to even. A blend, which adds to the product before rounding, thus gives an opaque colour the same code.
#[inline(always)]
pub fn encode_channel<L: Lanes>(l: L, channel: &Channel, value: L::Value) -> L::Value {
    let bits = channel.bits;
    let (largest, largest_signed) = (ones(bits), (ones(bits) >> 1) as i32);
    let field = match channel.numeric {
        Numeric::Unorm => round(l, channel, l.fmul(l.clamp(value, 0.0, 1.0), l.float(largest as f32))),
        Numeric::Snorm => round(l, channel, l.fmul(clamp_signed(l, value, -1, 1), l.float(largest_signed as f32))),
        Numeric::Srgb => srgb::encode(l, value),
        Numeric::Uscaled => round(l, channel, l.clamp(value, 0.0, largest as f32)),
        Numeric::Sscaled => round(l, channel, clamp_signed(l, value, !largest_signed, largest_signed)),
        Numeric::Uint | Numeric::Sint | Numeric::Sfloat if bits == 32 => l.as_bits(value),
        Numeric::Uint => l.min_unsigned(value, largest),
        Numeric::Sint => cut(l, channel, l.max_signed(l.min_signed(value, largest_signed), !largest_signed)),
        Numeric::Sfloat => l.narrow_to_half(value),
        Numeric::Ufloat => small_float::encode_unsigned(l, value, bits),
    };
    l.shl(field, channel.offset % 32)
}

/// Limits a float to a range around zero. NaN gives 0.
#[inline(always)]
fn clamp_signed<L: Lanes>(l: L, value: L::Value, low: i32, high: i32) -> L::Value {
    l.clamp(l.if_nan(value, l.float(0.0), value), low as f32, high as f32)
}

/// Clears the bits above a channel's width, unless shifting it to its place will.
#[inline(always)]
fn cut<L: Lanes>(l: L, channel: &Channel, int: L::Value) -> L::Value {
    if channel.offset % 32 + channel.bits == 32 { int } else { l.and(int, ones(channel.bits)) }
}

/// The code nearest to a float within a channel's range, ready to be shifted to its place.
#[inline(always)]
fn round<L: Lanes>(l: L, channel: &Channel, number: L::Value) -> L::Value {
    if channel.bits > ROUNDER_BITS {
        return l.round(number);
    }
    let sum = l.number_bits(l.fadd(number, l.float(ROUNDER)));
    // Without a sign, only the rounder's own bits are above the channel, and a long enough shift drops them.
    let is_shifted_clean = channel.offset % 32 >= 32 - ROUNDER_BITS && !channel.numeric.is_twos_complement();
    if is_shifted_clean { sum } else { cut(l, channel, sum) }
}
