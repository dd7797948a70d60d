//! Random calls with wild operands and texels, on which every way to a result must give the same bits.

use std::array::from_fn;

use swrast_compression::MAX_DECODED_BLOCK;
use swrast_format::Aspect;
use swrast_platform::FloatMode;

use super::*;
use crate::DecodedCopy;

/// Among them quiet and signalling NaNs of both signs, and denormals.
const WILD: [u32; 18] = [
    0x7fc0_0000,
    0xffc0_0000,
    0x7fd5_5555,
    0xff81_0001,
    0x7f80_0000,
    0xff80_0000,
    0x7f7f_ffff,
    0xff7f_ffff,
    0x4e6e_6b28,
    0xce6e_6b28,
    0x0000_0000,
    0x8000_0000,
    0x0001_0000,
    0x8001_0000,
    0x0080_0000,
    0xb089_705f,
    0x3f00_0000,
    0x3f80_0000,
];

const SHAPES: [(ViewType, [u32; 3], u32); 3] =
    [(ViewType::D2, [29, 16, 1], 3), (ViewType::D3, [14, 9, 4], 1), (ViewType::Cube, [13, 13, 1], 12)];

/// Those with levels of a single row or texel.
const THIN_SHAPES: [(ViewType, [u32; 3], u32); 4] = [
    (ViewType::D2, [29, 1, 1], 2),
    (ViewType::D2, [16, 2, 1], 1),
    (ViewType::D2, [1, 1, 1], 1),
    (ViewType::D3, [9, 1, 4], 1),
];

/// Runs `body` with denormals flushed, as shaders have them, or kept.
fn with_denormals(flushed: bool, body: impl FnOnce()) {
    let mode = if flushed { FloatMode::FlushDenormals } else { FloatMode::KeepDenormals };
    // SAFETY: the routines are meant to run in both modes, and force every coordinate into the image as an integer.
    unsafe { mode.run(body) }
}

fn bits(colors: [[f32; 4]; 8]) -> [[u32; 4]; 8] {
    bytemuck::cast(colors)
}

/// A call that a shader could make.
#[derive(Clone, Debug)]
struct Case {
    routine: ImageRoutine,
    state: SamplerState,
    operands: Operands,
    rows: Vec<[f32; 8]>,
}

impl Case {
    fn new(random: &mut Random, view_type: ViewType, compares: bool) -> Self {
        use {ImageRoutine as Routine, Operands as O};
        let mut state = random_state(random);
        if random.below(2) == 0 {
            state = SamplerState { address_modes: [random.pick(&MODES); 3], ..LINEAR };
        }
        state.max_anisotropy = random.pick(&[1.0, 1.0, 1.0, 4.0]);
        state.seamless_cube_map = random.below(4) != 0;
        state.border_color = from_fn(|_| random.pick(&WILD));
        state.compare = compares.then(|| random.pick(&CompareOp::ALL));

        let mut operands = random.pick(&[O::empty(), O::LOD, O::BIAS, O::GRAD]);
        let mut routine = match view_type {
            ViewType::Cube if operands == O::GRAD => Routine::Sample,
            ViewType::Cube if compares => Routine::CompareCube,
            ViewType::Cube => Routine::SampleCube,
            ViewType::D3 if !compares => Routine::SampleVolume,
            ViewType::D3 => Routine::Sample,
            _ if compares => Routine::CompareFlat,
            _ => Routine::SampleFlat,
        };
        match random.below(10) {
            0 => (routine, operands) = (Routine::Sample, operands | O::MIN_LOD),
            1 if view_type != ViewType::D3 => (routine, operands) = (Routine::Gather, O::empty()),
            2 => (routine, operands) = (Routine::QueryLod, O::empty()),
            _ => {}
        }
        let [layered, displaced] = from_fn(|_| random.below(3) == 0);
        operands.set(O::Z, view_type != ViewType::D2);
        operands.set(O::CUBE, view_type == ViewType::Cube);
        operands.set(O::LAYER, layered && view_type != ViewType::D3);
        operands.set(O::DREF, compares && routine != Routine::QueryLod);
        operands.set(O::OFFSET, displaced && view_type != ViewType::Cube);
        operands.set(O::OFFSET_Z, displaced && view_type == ViewType::D3);
        Self { routine, state, operands, rows: Self::rows(random, operands) }
    }

    /// Values that lie close together, as the fastest routines want them, or far apart; and none, some or many wild.
    fn rows(random: &mut Random, operands: Operands) -> Vec<[f32; 8]> {
        let (spread, wild_in_16) = (random.pick(&[0.0, 0.05, 0.05, 3.0]), random.pick(&[0, 0, 1, 8]));
        let present = (0..Operands::TEXEL.bits().trailing_zeros()).map(|bit| Operands::from_bits_retain(1 << bit));
        let row = |operand: Operands| {
            if operand.intersects(Operands::OFFSET | Operands::OFFSET_Z) {
                return ints([random.pick(&[-32, -1, 1, 2]); 8]);
            }
            let scale = if operand.intersects(Operands::GRAD) { 0.2 } else { 1.0 };
            let (centre, noise) = (random.below(65) as f32 / 64.0, random.row(-1.0, 1.0));
            from_fn(|lane| match random.below(16) < wild_in_16 {
                true => f32::from_bits(random.pick(&WILD)),
                false => (centre + spread * noise[lane]) * scale,
            })
        };
        present.filter(|&operand| (operands | Operands::XY).contains(operand)).map(row).collect()
    }

    /// The bits of each lane's result, which `run` has found to be the same in all routines.
    fn run(&self, view: &ViewRecord) -> [[u32; 4]; 8] {
        bits(run(self.routine, view, &self.state, self.operands, &self.rows))
    }
}

#[test]
fn no_wild_value_makes_routines_differ_or_reaches_an_unrelated_lane() {
    use Format as F;
    let mut random = Random(11);
    #[rustfmt::skip]
    let formats = [
        F::R8G8B8A8_UNORM, F::R8G8B8A8_SRGB, F::R16_UNORM, F::R16_SFLOAT, F::R16G16B16A16_SFLOAT, F::R32_SFLOAT,
        F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT, F::B10G11R11_UFLOAT_PACK32, F::D16_UNORM, F::D32_SFLOAT,
        F::R8G8_UNORM, F::R8G8_SNORM, F::R8G8B8A8_SNORM, F::R16G16_SNORM, F::R16G16B16A16_UNORM, F::R16G16B16A16_SNORM,
        F::E5B9G9R9_UFLOAT_PACK32,
    ];
    let shapes = [&SHAPES[..], &THIN_SHAPES].concat();
    for (format, &(view_type, extent, layers)) in formats.into_iter().flat_map(|it| std::iter::repeat(it).zip(&shapes))
    {
        let levels = (extent[0].ilog2() + 1).min(4);
        let texture = Texture::new(view_type, mipmapped(format, extent, levels, layers), |_, _, _| {
            from_fn(|_| match random.below(24) {
                0 => f32::from_bits(random.pick(&WILD)),
                _ => random.below(256) as f32 / 255.0,
            })
        });
        for round in 0..if extent[1] > 2 { 1000 } else { 300 } {
            let view = texture
                .view_as(&ViewDescription { levels: random.pick(&[1, levels, levels]), ..texture.description() });
            let case = Case::new(&mut random, view_type, format.has_depth() && round % 4 < 3);
            // Only derivatives tie a lane to the rest of its quad.
            let is_alone =
                case.operands.intersects(Operands::LOD | Operands::GRAD) || case.routine == ImageRoutine::Gather;
            let first = random.below(8) as usize;
            let kept = if is_alone { first..first + 1 } else { first & 4..(first & 4) + 4 };
            let mut other = Case { rows: Case::rows(&mut random, case.operands), ..case.clone() };
            for (row, own) in other.rows.iter_mut().zip(&case.rows) {
                row[kept.clone()].copy_from_slice(&own[kept.clone()]);
            }
            with_denormals(round % 2 == 0, || {
                assert_eq!(
                    case.run(&view)[kept.clone()],
                    other.run(&view)[kept.clone()],
                    "{format:?} {case:?} {other:?}"
                );
            });
        }
    }
}

#[test]
fn wild_texels_at_their_centres_give_the_bits_of_the_general_routine() {
    use Format as F;
    let mut random = Random(13);
    for format in [F::R16_SFLOAT, F::R16G16B16A16_SFLOAT, F::R32_SFLOAT, F::R32G32B32A32_SFLOAT, F::R16G16_UNORM] {
        let texture = Texture::new(ViewType::D2, ImageDescription::new(format, 32, 32), |_, _, _| {
            from_fn(|_| {
                if random.below(8) == 0 { f32::from_bits(random.pick(&WILD)) } else { random.below(9) as f32 - 4.0 }
            })
        });
        for at in 0..2 * 32 * 32 {
            let centre = [at / 2 % 32, at / 64].map(|texel| [(texel as f32 + 0.5) / 32.0; 8]);
            // `run` compares the routines.
            with_denormals(at % 2 == 0, || {
                run(ImageRoutine::SampleFlat, &texture.view(), &LINEAR, Operands::empty(), &centre);
            });
        }
    }
}

#[test]
fn unnormalised_coordinates_reach_the_texels_of_normalised_ones() {
    use {AddressMode::*, Format as F};
    let mut random = Random(14);
    for format in [F::R8G8B8A8_UNORM, F::R8_UNORM, F::R8G8B8A8_SRGB, F::R16G16B16A16_SFLOAT, F::R32_SFLOAT] {
        let texture = Texture::new(ViewType::D2, ImageDescription::new(format, 16, 8), |_, _, _| {
            from_fn(|_| random.row(0.0, 1.0)[0])
        });
        for _ in 0..400 {
            let filter = random.pick(&[Filter::Nearest, Filter::Linear]);
            let address_modes = from_fn(|_| random.pick(&[ClampToEdge, ClampToEdge, ClampToBorder]));
            let state = SamplerState { mag_filter: filter, min_filter: filter, address_modes, ..SamplerState::DEFAULT };
            let rows = Case::rows(&mut random, Operands::LOD);
            let normalised = Case { routine: ImageRoutine::SampleFlat, state, operands: Operands::LOD, rows };
            // The sizes are powers of two, so these products are exact.
            let mut in_texels = normalised.clone();
            in_texels.state.unnormalized_coordinates = true;
            for (row, size) in in_texels.rows.iter_mut().zip([16.0, 8.0]) {
                *row = row.map(|coordinate| coordinate * size);
            }
            assert_eq!(in_texels.run(&texture.view()), normalised.run(&texture.view()), "{format:?} {normalised:?}");
        }
    }
}

#[test]
fn a_nan_derivative_counts_as_zero() {
    let texture =
        Texture::new(ViewType::D2, mipmapped(Format::R32_SFLOAT, [8, 8, 1], 4, 1), |_, level, _| [level as f32; 4]);
    let (along_x, zero) = (from_fn(|lane| f32::from_bits(WILD[lane % 4])), [0.0; 8]);
    let rows = [[0.5; 8], [0.5; 8], along_x, zero, zero, zero, [0.25; 8], zero];
    let colors = run(ImageRoutine::SampleFlat, &texture.view(), &LINEAR, Operands::GRAD, &rows);
    assert_eq!(colors.map(|color| color[0]), [1.0; 8]);
}

#[test]
fn denormal_small_floats_survive_flushing() {
    for (format, least) in
        [(Format::R16_SFLOAT, -24), (Format::R16G16B16A16_SFLOAT, -24), (Format::B10G11R11_UFLOAT_PACK32, -20)]
    {
        let value = 3.0 * 2f32.powi(least);
        with_denormals(true, || {
            let texture = Texture::new(ViewType::D2, ImageDescription::new(format, 4, 4), |_, _, _| [value; 4]);
            for state in [LINEAR, SamplerState::DEFAULT] {
                let colors = run(ImageRoutine::SampleFlat, &texture.view(), &state, Operands::empty(), &[[0.5; 8]; 2]);
                assert_eq!(colors[0][0], value, "{format:?}");
            }
        });
    }
}

/// Fills an image with random blocks, and `copy` with their texels.
fn fill(random: &mut Random, image: &BoundImage, copy: DecodedCopy) {
    for level in 0..image.layout.description.levels {
        let (blocks, texels) = (image.surface(Aspect::Color, level), copy.layout.surface(copy.address, level));
        let ([columns, rows], [width, height]) = (blocks.blocks(), blocks.format.block_extent());
        let (block_size, size) = (blocks.format.block_size() as usize, texels.format.block_size() as usize);
        for at in 0..columns * rows * blocks.slices {
            let [column, row, slice] = [at % columns, at / columns % rows, at / columns / rows];
            let (mut block, mut decoded): ([u8; 16], _) =
                (from_fn(|_| random.below(256) as u8), [0; MAX_DECODED_BLOCK]);
            if blocks.format.info().compression == Some(swrast_format::Compression::Astc) {
                // Most random blocks are illegal. These have 4x4 weights and one RGBA partition.
                (block[0], block[1], block[2]) = (0x42, 0x80, block[2] | 1);
            }
            swrast_compression::decode(blocks.format, &block[..block_size], &mut decoded);
            // SAFETY: the level has this block.
            unsafe { blocks.block(column, row, slice, 0).copy_from(block.as_ptr(), block_size) };
            for (index, texel) in (0..width * height).zip(decoded.chunks(size)) {
                let [x, y] = [column * width + index % width, row * height + index / width];
                if x < texels.width && y < texels.height {
                    // SAFETY: the copy has this texel.
                    unsafe { texels.block(x, y, slice, 0).copy_from(texel.as_ptr(), size) };
                }
            }
        }
    }
}

#[test]
fn blocks_give_the_bits_of_a_decoded_copy() {
    let mut random = Random(12);
    for &format in Format::ALL.iter().filter(|format| format.is_compressed()) {
        for (view_type, extent, layers) in SHAPES {
            let layout = ImageLayout::new(&mipmapped(format, extent, 4, layers)).unwrap();
            let decoded = layout.decoded().unwrap();
            let (mut blocks, mut texels) = (vec![0u8; layout.size as usize], vec![0u8; decoded.size as usize]);
            let image = BoundImage::new(&layout, blocks.as_mut_ptr());
            let copy = DecodedCopy { layout: &decoded, address: texels.as_mut_ptr() };
            fill(&mut random, &image, copy);
            for round in 0..60 {
                let (base_level, levels) = random.pick(&[(0, 4), (0, 4), (0, 1), (1, 2)]);
                let view =
                    ViewDescription { base_level, levels, ..ViewDescription::whole(view_type, &layout.description) };
                let views = [image, BoundImage { decoded: Some(copy), ..image }].map(|image| image.view(&view));
                assert_eq!(views.map(|view| view.blocks.is_some()), [true, false]);
                let mut case = Case::new(&mut random, view_type, false);
                if round % 6 == 0 {
                    let rows = [30, 17, 5, 4].map(|limit| ints(from_fn(|_| random.below(limit) as i32 - 1))).to_vec();
                    let (routine, state) = (ImageRoutine::Read, SamplerState::DEFAULT);
                    case = Case { routine, state, operands: Operands::Z | Operands::LOD, rows };
                }
                assert_eq!(case.run(&views[0]), case.run(&views[1]), "{format:?} {case:?}");
            }
        }
    }
}
