//! IR that converts between the 32-bit words of a texel or vertex attribute and its channels, by the rules of
//! [`swrast_format::codec`].
//!
//! Channels are in RGBA order. They are `I32` for integer formats and `F32` for the others, or `I64` and `F64` for
//! 64-bit formats. Words are little-endian `I32` values.

use std::array::from_fn;

use swrast_format::codec::{self, Lanes};
use swrast_format::{Channel, Format};
use swrast_ir::{Builder, Memory, Type, Value};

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
    if !format.is_64_bit() {
        return codec::decode(Instructions(b), format.info(), from_fn(|index| words[index.min(words.len() - 1)]));
    }
    let ty = channel_type(format);
    from_fn(|index| match format.channels()[index] {
        Some(_) => b.bitcast(b.join(words[2 * index], words[2 * index + 1]), ty),
        None if index < 3 => b.constant(ty, 0),
        None if ty.is_float() => b.f64(1.0),
        None => b.constant(ty, 1),
    })
}

/// Packs channels into the words of a texel.
pub fn encode(b: &Builder, format: Format, channels: [Value; 4]) -> Vec<Value> {
    if !format.is_64_bit() {
        return codec::encode(Instructions(b), format.info(), channels)[..format.words()].to_vec();
    }
    let present = channels[..format.words() / 2].iter().map(|&channel| b.bitcast(channel, Type::I64));
    present.flat_map(|bits| [b.low(bits), b.high(bits)]).collect()
}

/// One channel of at most 32 bits and with no shared exponent, in its place in its word.
pub fn encode_channel(b: &Builder, channel: &Channel, value: Value) -> Value {
    codec::encode_channel(Instructions(b), channel, value)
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
            *mask |= (u32::MAX >> 32u32.saturating_sub(channel.bits)) << (channel.offset % 32);
        }
    }
    masks
}

/// Does the codec's arithmetic by writing IR.
#[derive(Clone, Copy)]
struct Instructions<'a>(&'a Builder);

impl Lanes for Instructions<'_> {
    type Value = Value;

    fn int(self, bits: u32) -> Value {
        self.0.u32(bits)
    }

    fn float(self, number: f32) -> Value {
        self.0.f32(number)
    }

    fn as_float(self, bits: Value) -> Value {
        self.0.bitcast(bits, Type::F32)
    }

    fn as_bits(self, value: Value) -> Value {
        self.0.bitcast(value, Type::I32)
    }

    fn number_bits(self, number: Value) -> Value {
        self.0.number_bits(number)
    }

    fn and(self, int: Value, mask: u32) -> Value {
        self.0.and(int, mask)
    }

    fn or(self, a: Value, b: Value) -> Value {
        self.0.or(a, b)
    }

    fn shl(self, int: Value, count: u32) -> Value {
        self.0.shl(int, count)
    }

    fn shr(self, int: Value, count: u32) -> Value {
        self.0.lshr(int, count)
    }

    fn shr_signed(self, int: Value, count: u32) -> Value {
        self.0.ashr(int, count)
    }

    fn add(self, a: Value, b: Value) -> Value {
        self.0.iadd(a, b)
    }

    fn sub(self, a: Value, b: Value) -> Value {
        self.0.isub(a, b)
    }

    fn min_unsigned(self, int: Value, limit: u32) -> Value {
        self.0.umin(int, limit)
    }

    fn min_signed(self, int: Value, limit: i32) -> Value {
        self.0.smin(int, limit)
    }

    fn max_signed(self, int: Value, limit: i32) -> Value {
        self.0.smax(int, limit)
    }

    fn look_up<const N: usize>(self, table: &'static [u32; N], index: Value) -> Value {
        let b = self.0;
        // The mask keeps the index within the table, so the load needs no check.
        let offset = b.shl(b.and(index, N as u32 - 1), 2);
        b.load(Type::I32, b.pointer(b.table(table).base, offset, Memory::Constant))
    }

    fn fadd(self, a: Value, b: Value) -> Value {
        self.0.fadd(a, b)
    }

    fn fmul(self, a: Value, b: Value) -> Value {
        self.0.fmul(a, b)
    }

    fn scale_and_add(self, a: Value, power: f32, b: Value) -> Value {
        self.0.fma(a, power, b)
    }

    fn fmax(self, a: Value, b: Value) -> Value {
        self.0.fmax(a, b)
    }

    fn clamp(self, float: Value, low: f32, high: f32) -> Value {
        self.0.fclamp(float, low, high)
    }

    fn if_nan(self, float: Value, then: Value, otherwise: Value) -> Value {
        self.0.select(self.0.is_nan(float), then, otherwise)
    }

    fn if_less(self, float: Value, limit: f32, then: Value, otherwise: Value) -> Value {
        self.0.select(self.0.flt(float, limit), then, otherwise)
    }

    fn to_float(self, int: Value) -> Value {
        self.0.signed_to_float(int, Type::F32)
    }

    fn truncate(self, number: Value) -> Value {
        self.0.bounded_to_signed(number)
    }

    fn round(self, number: Value) -> Value {
        self.truncate(self.0.round_even(number))
    }

    fn widen_half(self, bits: Value) -> Value {
        self.0.half_to_float(bits)
    }

    fn narrow_to_half(self, float: Value) -> Value {
        self.0.float_to_half(float)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_masks_follow_the_channel_order() {
        assert_eq!(write_masks(Format::B8G8R8A8_UNORM, 0b1001), [0xffff_0000]);
        assert_eq!(write_masks(Format::R16G16B16A16_SFLOAT, 0b0110), [0xffff_0000, 0x0000_ffff]);
        assert_eq!(write_masks(Format::R64G64_UINT, 0b0010), [0, 0, u32::MAX, u32::MAX]);
    }
}
