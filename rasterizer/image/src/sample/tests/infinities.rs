//! Filtering near texels that are infinite, NaN or as large as a float can be.

use std::array::from_fn;

use super::*;

#[test]
fn only_texels_with_a_weight_reach_a_result() {
    use Format as F;
    let mut random = Random(21);
    for format in [F::R16_SFLOAT, F::R16G16B16A16_SFLOAT, F::R32_SFLOAT, F::R32G32_SFLOAT, F::B10G11R11_UFLOAT_PACK32] {
        for (view_type, extent, layers, routine, third) in [
            (ViewType::D2, [8, 4, 1], 2, ImageRoutine::SampleFlat, Operands::LAYER),
            (ViewType::D2, [8, 1, 1], 2, ImageRoutine::SampleFlat, Operands::LAYER),
            (ViewType::D3, [4, 4, 4], 1, ImageRoutine::SampleVolume, Operands::Z),
        ] {
            let texture = Texture::new(view_type, mipmapped(format, extent, 3, layers), |_, _, _| {
                [random.pick(&[f32::INFINITY, f32::INFINITY, f32::NAN, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]); 4]
            });
            for _ in 0..200 {
                let mixed = from_fn(|_| random.pick(&MODES));
                let address_modes = random.pick(&[[AddressMode::ClampToEdge; 3], mixed]);
                let state = SamplerState { address_modes, max_anisotropy: random.pick(&[1.0, 8.0]), ..LINEAR };
                // Many of these are the centres of texels, where a neighbour's weight is zero.
                let [s, t, r] = [(); 3].map(|()| from_fn(|_| random.below(25) as f32 / 16.0 - 0.25));
                let lod = [random.pick(&[0.0, 0.0, 0.5, 1.0, 1.25]); 8];
                let colors = run(routine, &texture.view(), &state, third | Operands::LOD, &[s, t, r, lod]);
                for (lane, color) in colors.into_iter().enumerate() {
                    let texels = texture.footprint(&state, [s[lane], t[lane], r[lane]], lod[lane], 0);
                    let expected = texels.iter().map(|(weight, texel)| weight * texel[0]).sum::<f64>() as f32;
                    let agrees = color[0] == expected || color[0].is_nan() && expected.is_nan();
                    assert!(agrees, "{format:?} {state:?} lane {lane}: {} from {texels:?}", color[0]);
                }
            }
        }
    }
}

#[test]
fn means_of_the_largest_floats_are_finite() {
    let image = mipmapped(Format::R32_SFLOAT, [16, 16, 1], 2, 1);
    let texture = Texture::new(ViewType::D2, image, |_, level, _| [[f32::MAX, f32::MIN][level as usize]; 4]);
    let (centre, zero) = ([0.5; 8], [0.0; 8]);
    let between = run(ImageRoutine::SampleFlat, &texture.view(), &LINEAR, Operands::LOD, &[centre; 3]);
    assert_eq!(between[0][0], 0.0);
    let rows = [centre, centre, [0.25; 8], zero, zero, zero, [1.0 / 16.0; 8], zero];
    let anisotropic = SamplerState { max_anisotropy: 16.0, ..LINEAR };
    assert_eq!(run(ImageRoutine::SampleFlat, &texture.view(), &anisotropic, Operands::GRAD, &rows)[0][0], f32::MAX);
}

#[test]
fn a_reduction_passes_over_nans_unless_there_is_nothing_else() {
    let texture = Texture::new(ViewType::D2, ImageDescription::new(Format::R32_SFLOAT, 4, 1), |_, _, [x, ..]| {
        [[f32::NAN, -2.0, -1.0, f32::INFINITY][x as usize]; 4]
    });
    let rows = [from_fn(|lane| (lane + 1) as f32 / 8.0), [0.5; 8]];
    for (reduction, expected) in
        [(Reduction::Min, [-2.0, -2.0, -2.0, -1.0, -1.0]), (Reduction::Max, [-2.0, -2.0, -1.0, -1.0, f32::INFINITY])]
    {
        let colors = run(
            ImageRoutine::SampleFlat,
            &texture.view(),
            &SamplerState { reduction, ..LINEAR },
            Operands::empty(),
            &rows,
        );
        assert!(colors[0][0].is_nan());
        assert_eq!(colors.map(|color| color[0])[1..6], expected);
    }
}
