//! Filtering in flush mode, where a result is just large enough to be kept.

use swrast_platform::FloatMode;

use super::*;

/// Weights out of 256, each with a float for which the product is below 2⁻¹²⁶ by less than half a unit of 24 bits.
fn cases() -> impl Iterator<Item = (f32, f32)> {
    // In units of 2⁻¹⁴⁹ the float is its bits, and the product falls short of 2²³ by the remainder over 256.
    let weights = (129..256).filter(|weight| (1..=64).contains(&((1u32 << 31) % weight)));
    weights.step_by(12).map(|weight| (weight as f32 / 256.0, f32::from_bits((1 << 31) / weight)))
}

fn flushed_red(texture: &Texture, state: &SamplerState, [s, lod]: [f32; 2]) -> u32 {
    let rows = [[s; 8], [1.5 / 4.0; 8], [lod; 8]];
    let sample = || run(ImageRoutine::SampleFlat, &texture.view(), state, Operands::LOD, &rows)[0][0];
    // SAFETY: the routines are meant to run in this mode, and force every coordinate into the image as an integer.
    unsafe { FloatMode::FlushDenormals.run(sample) }.to_bits()
}

#[test]
fn a_filtered_value_that_rounds_up_to_the_least_normal_float_is_kept() {
    let least_normal = f32::MIN_POSITIVE.to_bits();
    assert!(cases().count() > 1);
    for (weight, value) in cases() {
        for format in [Format::R32_SFLOAT, Format::R32G32_SFLOAT, Format::R32G32B32A32_SFLOAT] {
            let texture = Texture::new(ViewType::D2, mipmapped(format, [4, 4, 1], 2, 1), |_, level, [x, ..]| {
                [if (level, x) == (0, 1) { value } else { 0.0 }; 4]
            });
            assert_eq!(flushed_red(&texture, &LINEAR, [(2.5 - weight) / 4.0, 0.0]), least_normal, "{format:?}");
            assert_eq!(flushed_red(&texture, &LINEAR, [1.5 / 4.0, 1.0 - weight]), least_normal, "{format:?}");
        }

        let black = Texture::new(ViewType::D2, mipmapped(Format::R16_SFLOAT, [4, 4, 1], 1, 1), |_, _, _| [0.0; 4]);
        let address_modes = [AddressMode::ClampToBorder; 3];
        let bordered = SamplerState { address_modes, border_color: [value.to_bits(); 4], ..LINEAR };
        assert_eq!(flushed_red(&black, &bordered, [(0.5 - weight) / 4.0, 0.0]), least_normal);
    }
}
