//! The specification's conversions, one channel at a time and in double precision. They share no code with the codec.

use half::f16;
use swrast_format::{Channel, Format, Numeric};

pub type Words = [u32; 4];

pub fn largest(bits: u32) -> u32 {
    ((1u64 << bits) - 1) as u32
}

pub fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn linear_to_srgb(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// The value of a finite float with five exponent bits and no sign.
pub fn small_float(code: u32, mantissa_bits: u32) -> f64 {
    let (exponent, fraction) = (code >> mantissa_bits, f64::from(code & largest(mantissa_bits)));
    let significand = f64::from(u8::from(exponent != 0)) + fraction / f64::from(1u32 << mantissa_bits);
    significand * 2f64.powi(exponent.max(1) as i32 - 15)
}

pub fn decode(format: Format, words: Words) -> Words {
    let one = if format.is_integer() { 1 } else { 1f32.to_bits() };
    std::array::from_fn(|index| {
        let Some(Channel { offset, bits, numeric, .. }) = format.channels()[index] else {
            return if index == 3 { one } else { 0 };
        };
        let code = words[offset as usize / 32] >> (offset % 32) & largest(bits);
        let signed = (code << (32 - bits)) as i32 >> (32 - bits);
        let value = match numeric {
            Numeric::Uint => return code,
            Numeric::Sint => return signed as u32,
            Numeric::Sfloat if bits == 32 => return code,
            Numeric::Sfloat => return f16::from_bits(code as u16).to_f32_const().to_bits(),
            Numeric::Unorm => f64::from(code) / f64::from(largest(bits)),
            Numeric::Snorm => (f64::from(signed) / f64::from(largest(bits - 1))).max(-1.0),
            Numeric::Uscaled => code.into(),
            Numeric::Sscaled => signed.into(),
            Numeric::Srgb => srgb_to_linear(f64::from(code) / 255.0),
            Numeric::Ufloat if bits == 9 => f64::from(code) * 2f64.powi((words[0] >> 27) as i32 - 24),
            Numeric::Ufloat => match code.checked_sub(31 << (bits - 5)) {
                None => small_float(code, bits - 5),
                Some(0) => f64::INFINITY,
                Some(payload) => return 0x7fc0_0000 | payload << (28 - bits),
            },
        };
        (value as f32).to_bits()
    })
}

pub fn encode(format: Format, channels: Words) -> Words {
    let mut words = [0; 4];
    if format == Format::E5B9G9R9_UFLOAT_PACK32 {
        words[0] = encode_shared(channels);
        return words;
    }
    for (channel, value) in format.channels().iter().zip(channels) {
        let Some(channel) = channel else { continue };
        words[channel.offset as usize / 32] |= (code(channel, value) & largest(channel.bits)) << (channel.offset % 32);
    }
    words
}

/// The float with these bits, or zero in place of NaN.
fn number(bits: u32) -> f64 {
    if f32::from_bits(bits).is_nan() { 0.0 } else { f32::from_bits(bits).into() }
}

fn code(&Channel { bits, numeric, .. }: &Channel, value: u32) -> u32 {
    let (number, unsigned, signed) = (number(value), f64::from(largest(bits)), f64::from(largest(bits - 1)));
    let single = |product: f64| f64::from(product as f32);
    let unrounded = match numeric {
        Numeric::Sfloat if bits == 32 => return value,
        Numeric::Sfloat => return f16::from_f32_const(f32::from_bits(value)).to_bits().into(),
        Numeric::Ufloat => return small_float_code(f32::from_bits(value), bits - 5),
        Numeric::Uint => f64::from(value).min(unsigned),
        Numeric::Sint => f64::from(value as i32).clamp(-1.0 - signed, signed),
        Numeric::Unorm => single(number.clamp(0.0, 1.0) * unsigned),
        Numeric::Snorm => single(number.clamp(-1.0, 1.0) * signed),
        Numeric::Uscaled => number.clamp(0.0, unsigned),
        Numeric::Sscaled => number.clamp(-1.0 - signed, signed),
        Numeric::Srgb => 255.0 * linear_to_srgb(number.clamp(0.0, 1.0)),
    };
    unrounded.round_ties_even() as i64 as u32
}

fn small_float_code(value: f32, mantissa_bits: u32) -> u32 {
    let infinity = 31 << mantissa_bits;
    if value.is_nan() || value == f32::INFINITY {
        return infinity | u32::from(value.is_nan()) << (mantissa_bits - 1);
    }
    // The last finite code that the value has reached. It reaches an even code, and no odd one, from halfway.
    let reaches = |code: u32| {
        let halfway = (small_float(code - 1, mantissa_bits) + small_float(code, mantissa_bits)) / 2.0;
        f64::from(value) > halfway || f64::from(value) == halfway && code.is_multiple_of(2)
    };
    let with_bit = |code: u32, bit: u32| Some(code | 1 << bit).filter(|&next| next < infinity && reaches(next));
    (0..mantissa_bits + 5).rev().fold(0, |code, bit| with_bit(code, bit).unwrap_or(code))
}

fn encode_shared([red, green, blue, _]: Words) -> u32 {
    let color = [red, green, blue].map(|bits| number(bits).clamp(0.0, 511.0 * 128.0));
    let mantissa = |value: f64, exponent: i32| (value * 2f64.powi(24 - exponent) + 0.5).floor() as u32;
    let exponent = (0..32).find(|&exponent| color.iter().all(|&value| mantissa(value, exponent) < 512)).unwrap();
    color.iter().rev().fold(exponent as u32, |word, &value| word << 9 | mantissa(value, exponent))
}
