//! Conversion of eight texels at once between their bits in memory and their channels.

use swrast_format::{Channel, Format, FormatInfo, Numeric};
use swrast_simd::{F32x8, I32x8, Simd};

use crate::srgb;

/// Converts texels of one uncompressed, single-plane format.
///
/// Channels are red, green, blue and alpha: the bits of floats, or integers. Those that the format lacks read as
/// 0, 0, 0, 1. The words of a format with 64-bit channels pass through unchanged.
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    pub(crate) format: Format,
    pub(crate) info: &'static FormatInfo,
}

/// Mantissa bits of an `f32`, and of a half float.
const FLOAT_MANTISSA: u32 = 23;
const HALF_MANTISSA: u32 = 10;
/// Exponent bits of half floats and of the unsigned floats.
const SMALL_EXPONENT: u32 = 5;
/// The bias of a shared exponent plus the bits of its mantissas, and where the exponent lies.
const SHARED_SCALE: i32 = 15 + 9;
const SHARED_OFFSET: u32 = 27;

/// The number with the low `bits` bits set.
#[inline(always)]
const fn ones(bits: u32) -> i32 {
    (u32::MAX.unbounded_shr(32 - bits)) as i32
}

/// Two to the power of each lane.
#[inline(always)]
fn power_of_two<S: Simd>(exponent: I32x8<S>) -> F32x8<S> {
    ((exponent + 127) << FLOAT_MANTISSA).bitcast()
}

impl Codec {
    /// The codec of a format.
    pub const fn new(format: Format) -> Self {
        Self { format, info: format.info() }
    }

    /// The channels of eight texels. Bits beyond the size of a texel are ignored.
    #[inline(always)]
    pub fn decode<S: Simd>(&self, words: [I32x8<S>; 4]) -> [I32x8<S>; 4] {
        let channels = &self.info.channels;
        if let Some(Channel { bits: 64, .. }) = channels[0] {
            return each!(index in 4 => if index < self.format.words() { words[index] } else { I32x8::ZERO });
        }
        let integer = matches!(channels[0], Some(channel) if channel.numeric.is_integer());
        let one = if integer { 1 } else { 1f32.to_bits() as i32 };
        each!(index in 4 => match &channels[index] {
            Some(channel) => self.decode_channel(channel, words[channel.offset as usize / 32 % 4]),
            None => I32x8::splat(if index == 3 { one } else { 0 }),
        })
    }

    /// [`Self::decode_channel`] for four words, with the usual conversions chosen once.
    #[inline(always)]
    pub(crate) fn decode_channels<S: Simd>(&self, channel: &Channel, words: &[I32x8<S>; 4]) -> [I32x8<S>; 4] {
        if channel.numeric == Numeric::Unorm {
            let channel = Channel { numeric: Numeric::Unorm, ..*channel };
            return each!(index in 4 => self.decode_channel(&channel, words[index]));
        }
        let mut values = *words;
        if channel.bits < 32 {
            for value in &mut values {
                *value = self.decode_channel(channel, *value);
            }
        }
        values
    }

    /// One channel of eight texels, from the word that holds it.
    #[inline(always)]
    pub(crate) fn decode_channel<S: Simd>(&self, channel: &Channel, word: I32x8<S>) -> I32x8<S> {
        let Channel { offset, bits, numeric, .. } = *channel;
        let bits = bits.min(32);
        let at_top = word << (32 - bits - offset % 32);
        let value = if numeric.is_twos_complement() { at_top >> (32 - bits) } else { at_top.shr_logical(32 - bits) };
        let float = match numeric {
            Numeric::Sfloat if bits == 16 => F32x8::from_half_bits(value),
            Numeric::Uint | Numeric::Sint | Numeric::Sfloat => return value,
            Numeric::Unorm => value.to_float() * (1.0 / ones(bits) as f32),
            Numeric::Snorm => (value.to_float() * (1.0 / ones(bits - 1) as f32)).max(-F32x8::ONE),
            Numeric::Uscaled | Numeric::Sscaled => value.to_float(),
            Numeric::Srgb => srgb::decode(value),
            Numeric::Ufloat if self.format == Format::E5B9G9R9_UFLOAT_PACK32 => {
                value.to_float() * power_of_two(word.shr_logical(SHARED_OFFSET) - SHARED_SCALE)
            }
            Numeric::Ufloat => F32x8::from_half_bits(value << (HALF_MANTISSA + SMALL_EXPONENT - bits)),
        };
        float.bitcast()
    }

    /// The words of eight texels. Values are clamped to the format's range and rounded to nearest.
    #[inline(always)]
    pub fn encode<S: Simd>(&self, channels: [I32x8<S>; 4]) -> [I32x8<S>; 4] {
        let mut words = [I32x8::ZERO; 4];
        if self.format == Format::E5B9G9R9_UFLOAT_PACK32 {
            words[0] = encode_shared_exponent(each!(index in 3 => channels[index].bitcast()));
            return words;
        }
        if let Some(Channel { bits: 64, .. }) = self.info.channels[0] {
            return channels;
        }
        each!(index in 4 => if let Some(Channel { offset, bits, numeric, .. }) = self.info.channels[index] {
            let field = encode_channel(numeric, bits, channels[index]) & ones(bits);
            words[offset as usize / 32 % 4] |= field << (offset % 32);
        });
        words
    }
}

#[inline(always)]
fn encode_channel<S: Simd>(numeric: Numeric, bits: u32, value: I32x8<S>) -> I32x8<S> {
    let (unsigned_max, signed_max) = (ones(bits), ones(bits - 1));
    let float = value.bitcast();
    let number = float.eq(float).select(float, F32x8::ZERO);
    match numeric {
        Numeric::Uint => value.min_unsigned(I32x8::splat(unsigned_max)),
        Numeric::Sint => value.clamp(I32x8::splat(!signed_max), I32x8::splat(signed_max)),
        Numeric::Unorm => (float.clamp(F32x8::ZERO, F32x8::ONE) * unsigned_max as f32).round_int(),
        Numeric::Snorm => (number.clamp(-F32x8::ONE, F32x8::ONE) * signed_max as f32).round_int(),
        Numeric::Uscaled => float.clamp(F32x8::ZERO, F32x8::splat(unsigned_max as f32)).round_int(),
        Numeric::Sscaled => number.clamp(F32x8::splat(!signed_max as f32), F32x8::splat(signed_max as f32)).round_int(),
        Numeric::Srgb => srgb::encode(float),
        Numeric::Sfloat if bits == 16 => float.to_half_bits(),
        Numeric::Sfloat => value,
        Numeric::Ufloat => encode_unsigned_float(float, bits - SMALL_EXPONENT),
    }
}

/// A float with five exponent bits and no sign. Finite values stay finite.
#[inline(always)]
fn encode_unsigned_float<S: Simd>(value: F32x8<S>, mantissa: u32) -> I32x8<S> {
    let infinity = ones(SMALL_EXPONENT) << mantissa;
    let positive = value.clamp(F32x8::ZERO, F32x8::splat(65536.0));
    // Denormals share the exponent of the least normal number. A mantissa that rounds up carries into the exponent.
    let exponent = ((positive.bitcast() >> FLOAT_MANTISSA) - 127).max(I32x8::splat(-14));
    let steps = (positive * power_of_two(I32x8::splat(mantissa as i32) - exponent)).round_int();
    let finite = (((exponent + 14) << mantissa) + steps).min(I32x8::splat(infinity - 1));
    let number = value.eq(F32x8::splat(f32::INFINITY)).select_int(I32x8::splat(infinity), finite);
    value.ne(value).select_int(I32x8::splat(infinity | 1 << (mantissa - 1)), number)
}

#[inline(always)]
fn encode_shared_exponent<S: Simd>(color: [F32x8<S>; 3]) -> I32x8<S> {
    let color = each!(index in 3 => color[index].clamp(F32x8::ZERO, F32x8::splat(511.0 * 128.0)));
    let largest = color[0].max(color[1]).max(color[2]);
    // Half a step of a 9-bit mantissa carries into the exponent exactly when the mantissa would round up to 512.
    let rounded = largest.bitcast() + (1 << (FLOAT_MANTISSA - 9));
    let exponent = ((rounded >> FLOAT_MANTISSA) - (127 - 16)).max(I32x8::ZERO);
    let scale = power_of_two(I32x8::splat(SHARED_SCALE) - exponent);
    let [red, green, blue] = each!(index in 3 => (color[index] * scale + 0.5).trunc_int().min(I32x8::splat(511)));
    red | green << 9 | blue << 18 | exponent << SHARED_OFFSET
}
