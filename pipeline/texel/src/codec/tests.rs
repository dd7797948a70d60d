//! The builder folds constants with the interpreter's arithmetic, so these tests read results straight from it.

use super::*;

fn bits(b: &Builder, value: Value) -> u32 {
    b.as_const(value).expect("constants fold") as u32
}

fn decoded(format: Format, word: u32) -> [f32; 4] {
    let b = Builder::new();
    decode(&b, format, &[b.u32(word); 4]).map(|value| f32::from_bits(bits(&b, value)))
}

fn encoded(format: Format, channels: [f32; 4]) -> u32 {
    let b = Builder::new();
    bits(&b, encode(&b, format, channels.map(|value| b.f32(value)))[0])
}

#[test]
fn normalised_channels_are_the_correctly_rounded_quotient() {
    for code in 0..=255u32 {
        assert_eq!(decoded(Format::B8G8R8A8_UNORM, code * 0x0101_0101), [code as f32 / 255.0; 4]);
        assert_eq!(decoded(Format::R8_SNORM, code)[0], (f32::from(code as i8) / 127.0).max(-1.0));
    }
    for code in (0..=65535u32).step_by(51) {
        assert_eq!(decoded(Format::R16G16_UNORM, code << 16), [0.0, code as f32 / 65535.0, 0.0, 1.0]);
    }
    assert_eq!(decoded(Format::X8_D24_UNORM_PACK32, u32::MAX)[0], 1.0);
}

#[test]
fn decoding_then_encoding_gives_the_same_word() {
    use Format as F;
    let formats =
        [F::R8G8B8A8_UNORM, F::B8G8R8A8_SRGB, F::A2B10G10R10_UNORM_PACK32, F::R16G16_UNORM, F::R16G16_SSCALED];
    for format in formats.into_iter().chain([F::A2R10G10B10_USCALED_PACK32]) {
        for word in (0..256u32).flat_map(|n| [n * 0x0101_0101, n.wrapping_mul(0x9e37_79b9)]) {
            assert_eq!(encoded(format, decoded(format, word)), word, "{format:?}");
        }
    }
}

#[test]
fn srgb_follows_the_transfer_function() {
    for code in 0..=255u32 {
        let encoded = f64::from(code) / 255.0;
        let exact = if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) };
        assert!((f64::from(decoded(Format::R8_SRGB, code)[0]) - exact).abs() <= 4e-5 * exact.sqrt());
    }
    assert_eq!(decoded(Format::R8G8_SRGB, 0xff00), [0.0, 1.0, 0.0, 1.0]);
}

#[test]
fn srgb_encoding_is_within_six_tenths_of_a_code() {
    for step in 0..=2000 {
        let code = f64::from(step) * 255.0 / 2000.0;
        let linear = if code <= 10.31 { code / 255.0 / 12.92 } else { ((code / 255.0 + 0.055) / 1.055).powf(2.4) };
        assert!((f64::from(encoded(Format::R8_SRGB, [linear as f32; 4])) - code).abs() < 0.6, "{code}");
    }
}

#[test]
fn encoding_clamps_and_turns_nan_into_zero() {
    assert_eq!(encoded(Format::R8G8B8A8_UNORM, [2.0, f32::NAN, -1.0, 0.5]), 0x8000_00ff);
    assert_eq!(encoded(Format::R8G8B8A8_SNORM, [2.0, f32::NAN, -3.0, -0.25]), 0xe081_007f);
    assert_eq!(encoded(Format::R5G6B5_UNORM_PACK16, [1.0, 0.0, 1.0, 1.0]), 0xf81f);
    let b = Builder::new();
    let word = encode(&b, Format::R8G8B8A8_SINT, [300, -300, -1, 5].map(|value| b.i32(value)))[0];
    assert_eq!(bits(&b, word), 0x05ff_807f);
}

#[test]
fn unsigned_floats_keep_every_code_and_saturate() {
    let format = Format::B10G11R11_UFLOAT_PACK32;
    for code in 0..=0x7c0u32 {
        let word = code | code << 11 | (code >> 1) << 22;
        assert_eq!(encoded(format, decoded(format, word)), word);
    }
    assert_eq!(decoded(format, 0x3e0 | 1 << 11), [1.5, 2f32.powi(-20), 0.0, 1.0]);
    assert_eq!(encoded(format, [1e30, -4.0, f32::NAN, 0.0]), 0x7bf | 0x3ff << 22);
}

#[test]
fn a_shared_exponent_follows_the_largest_channel() {
    let format = Format::E5B9G9R9_UFLOAT_PACK32;
    let word = 16 << 27 | 64 << 18 | 128 << 9 | 256;
    assert_eq!(decoded(format, word), [1.0, 0.5, 0.25, 1.0]);
    assert_eq!(encoded(format, [0.9999, 0.5, 0.25, 0.0]), word);
    assert_eq!(encoded(format, [f32::INFINITY, -1.0, f32::NAN, 0.0]), 31 << 27 | 511);
}

#[test]
fn write_masks_follow_the_channel_order() {
    assert_eq!(write_masks(Format::B8G8R8A8_UNORM, 0b1001), [0xffff_0000]);
    assert_eq!(write_masks(Format::R16G16B16A16_SFLOAT, 0b0110), [0xffff_0000, 0x0000_ffff]);
    assert_eq!(write_masks(Format::R64G64_UINT, 0b0010), [0, 0, u32::MAX, u32::MAX]);
}
