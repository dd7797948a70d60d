//! Conversion of eight texels at once between their bits in memory and their channels, by the rules of
//! [`swrast_format::codec`].

use swrast_format::{Channel, Format, FormatInfo, Numeric, codec};
use swrast_simd::{F32x8, I32x8, Simd};

use crate::vectors::Vectors;

/// Converts texels of one uncompressed, single-plane format.
///
/// Channels are red, green, blue and alpha: the bits of floats, or integers. Those that the format lacks read as
/// 0, 0, 0, 1. The words of a format with 64-bit channels pass through unchanged.
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    pub(crate) format: Format,
    pub(crate) info: &'static FormatInfo,
}

/// The value of the `UNORM` channel of some `bits` at an `offset` in each word.
#[inline(always)]
pub fn decode_unorm<S: Simd>(words: I32x8<S>, offset: u32, bits: u32) -> F32x8<S> {
    codec::decode_channel(Vectors::NEW, &Channel { offset, bits, numeric: Numeric::Unorm, plane: 0 }, words).bitcast()
}

impl Codec {
    /// The codec of a format.
    pub const fn new(format: Format) -> Self {
        Self { format, info: format.info() }
    }

    #[inline(always)]
    fn is_64_bit(&self) -> bool {
        matches!(self.info.channels[0], Some(Channel { bits: 64, .. }))
    }

    /// The channels of eight texels. Bits beyond the size of a texel are ignored.
    #[inline(always)]
    pub fn decode<S: Simd>(&self, words: [I32x8<S>; 4]) -> [I32x8<S>; 4] {
        if self.is_64_bit() {
            return each!(index in 4 => if index < self.format.words() { words[index] } else { I32x8::ZERO });
        }
        codec::decode(Vectors::NEW, self.info, words)
    }

    /// [`Self::decode_channel`] for four words, with the usual conversions chosen once.
    #[inline(always)]
    pub(crate) fn decode_channels<S: Simd>(&self, channel: &Channel, words: &[I32x8<S>; 4]) -> [I32x8<S>; 4] {
        if channel.numeric == Numeric::Unorm {
            return each!(index in 4 => decode_unorm(words[index], channel.offset, channel.bits).bitcast());
        }
        let mut values = *words;
        if channel.bits < 32 {
            for value in &mut values {
                *value = self.decode_channel(channel, *value);
            }
        }
        values
    }

    /// One channel of at most 32 bits, from the word that holds it.
    #[inline(always)]
    pub(crate) fn decode_channel<S: Simd>(&self, channel: &Channel, word: I32x8<S>) -> I32x8<S> {
        codec::decode_channel(Vectors::NEW, channel, word)
    }

    /// The words of eight texels. Values are clamped to the format's range and rounded to nearest.
    #[inline(always)]
    pub fn encode<S: Simd>(&self, channels: [I32x8<S>; 4]) -> [I32x8<S>; 4] {
        if self.is_64_bit() { channels } else { codec::encode(Vectors::NEW, self.info, channels) }
    }
}
