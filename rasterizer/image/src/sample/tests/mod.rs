//! The routines against a scalar reference that follows the specification's formulas in double precision.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

mod agreement;
mod infinities;
mod tiny;

use swrast_format::{Format, Numeric};
use swrast_platform::pool;
use swrast_state::depth_stencil::CompareOp;
use swrast_state::image::{EMPTY_VIEW, Swizzle, ViewRecord, ViewType};
use swrast_state::image_call::{ImageRoutine, Operands};
use swrast_state::sampler::{
    AddressMode, ChromaLocation, Filter, Reduction, SamplerRecord, SamplerState, YcbcrConversion, YcbcrModel,
};

use super::Row;
use super::table::{Table, general_table, table};
use crate::{BoundImage, ImageDescription, ImageLayout, Surface, ViewDescription, pack, texel_buffer_view, unpack};

const MODES: [AddressMode; 5] = [
    AddressMode::Repeat,
    AddressMode::MirroredRepeat,
    AddressMode::ClampToEdge,
    AddressMode::ClampToBorder,
    AddressMode::MirrorClampToEdge,
];
const LINEAR: SamplerState = SamplerState {
    mag_filter: Filter::Linear,
    min_filter: Filter::Linear,
    mipmap_mode: Filter::Linear,
    ..SamplerState::DEFAULT
};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((self.0 >> 32) * u64::from(limit)) >> 32) as u32
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }

    /// Multiples of 1/256 with an odd numerator: weights are exact, and no coordinate is on a texel's edge.
    fn row(&mut self, low: f32, high: f32) -> [f32; 8] {
        std::array::from_fn(|_| low + (self.below(((high - low) * 128.0) as u32) * 2 + 1) as f32 / 256.0)
    }
}

struct Texture {
    layout: ImageLayout,
    memory: Vec<u8>,
    view_type: ViewType,
}

impl Texture {
    /// `texel` gets the plane, the level and the position.
    fn new(
        view_type: ViewType,
        image: ImageDescription,
        mut texel: impl FnMut(usize, u32, [u32; 3]) -> [f32; 4],
    ) -> Self {
        let layout = ImageLayout::new(&image).unwrap();
        let mut memory = vec![0xff; layout.size as usize];
        for (index, plane) in layout.planes.iter().enumerate() {
            for level in 0..image.levels {
                let surface = plane.surface(plane.offset as *mut u8, level);
                let size = plane.format.block_size() as usize;
                for at in 0..surface.width * surface.height * surface.slices {
                    let [x, y, z] =
                        [at % surface.width, at / surface.width % surface.height, at / surface.width / surface.height];
                    let words = pack(plane.format, texel(index, level, [x, y, z]).map(f32::to_bits));
                    memory[surface.block(x, y, z, 0) as usize..][..size]
                        .copy_from_slice(&bytemuck::bytes_of(&words)[..size]);
                }
            }
        }
        Self { layout, memory, view_type }
    }

    fn noise(view_type: ViewType, image: ImageDescription, random: &mut Random) -> Self {
        Self::new(view_type, image, |_, _, _| std::array::from_fn(|_| random.below(256) as f32 / 255.0))
    }

    fn description(&self) -> ViewDescription {
        ViewDescription::whole(self.view_type, &self.layout.description)
    }

    fn view_as(&self, view: &ViewDescription) -> ViewRecord {
        BoundImage::new(&self.layout, self.memory.as_ptr().cast_mut()).view(view)
    }

    fn view(&self) -> ViewRecord {
        self.view_as(&self.description())
    }

    fn level(&self, level: u32) -> Surface {
        self.layout.planes[0].surface(std::ptr::null_mut(), level)
    }

    fn texel(&self, level: u32, [x, y, z]: [u32; 3]) -> [f64; 4] {
        let surface = self.level(level);
        unpack(surface.format, &self.memory[surface.block(x, y, z, 0) as usize..])
            .map(|bits| f32::from_bits(bits).into())
    }

    /// The texels that a sample reads, with their weights. The third coordinate is a layer unless this is a volume.
    fn footprint(&self, state: &SamplerState, at: [f32; 3], lod: f32, offset: i32) -> Vec<(f64, [f64; 4])> {
        let filter = if lod > 0.0 { state.min_filter } else { state.mag_filter };
        let lod = f64::from(lod).clamp(0.0, f64::from(self.layout.description.levels - 1));
        let lod = if state.mipmap_mode == Filter::Nearest { (lod + 0.5).ceil() - 1.0 } else { lod };
        let channels = self.level(0).format.channels();
        let border = std::array::from_fn(|index| match channels[index] {
            Some(_) => f32::from_bits(state.border_color[index]).into(),
            None => f64::from(index == 3),
        });
        let mut texels = Vec::new();
        for (level, weight) in [(lod as u32, 1.0 - lod.fract()), (lod.ceil() as u32, lod.fract())] {
            let surface = self.level(level);
            let sizes = [surface.width, surface.height, surface.slices];
            for corner in 0..8 {
                let (mut weight, mut inside) = (weight, true);
                let position = std::array::from_fn(|axis| {
                    let (size, step) = (i64::from(sizes[axis]), corner >> axis & 1);
                    if axis == 2 && self.view_type != ViewType::D3 {
                        weight *= 1.0 - step as f64;
                        return (at[2].round_ties_even() as i64).clamp(0, size - 1) as u32;
                    }
                    let u = f64::from(at[axis]) * size as f64 + f64::from(offset);
                    let u = if filter == Filter::Linear { u - 0.5 } else { u.floor() };
                    weight *= if step == 1 { u - u.floor() } else { 1.0 - (u - u.floor()) };
                    let index = reference_wrap(u.floor() as i64 + step, size, state.address_modes[axis]);
                    inside &= (0..size).contains(&index);
                    index as u32
                });
                if weight > 0.0 {
                    texels.push((weight, if inside { self.texel(level, position) } else { border }));
                }
            }
        }
        texels
    }
}

fn reference_wrap(index: i64, size: i64, mode: AddressMode) -> i64 {
    let mirror = |n: i64| if n >= 0 { n } else { -(1 + n) };
    match mode {
        AddressMode::Repeat => index.rem_euclid(size),
        AddressMode::MirroredRepeat => size - 1 - mirror(index.rem_euclid(2 * size) - size),
        AddressMode::ClampToEdge => index.clamp(0, size - 1),
        AddressMode::ClampToBorder => index,
        AddressMode::MirrorClampToEdge => mirror(index).min(size - 1),
    }
}

fn ints(values: [i32; 8]) -> [f32; 8] {
    values.map(|value| f32::from_bits(value as u32))
}

/// Runs a routine in each of its forms, checks that they give the same bits, and gives the colour of each lane.
fn run(
    routine: ImageRoutine,
    view: &ViewRecord,
    state: &SamplerState,
    operands: Operands,
    rows: &[[f32; 8]],
) -> [[f32; 4]; 8] {
    #[derive(Clone, Copy, PartialEq)]
    #[repr(align(32))]
    struct Block([Row; pool::PITCH / size_of::<Row>()]);
    let sampler = SamplerRecord::new(state);
    let mask = if routine.takes_anisotropy(operands) { sampler.lenient_class_mask } else { sampler.class_mask };
    let class = (view.planes[0].class as u32 & mask) as usize;
    // In every form: the general routine, the one for the class, and the one for samplers that are not plain.
    let tables =
        swrast_simd::in_every_form!(S -> &'static [Table; 2] => const { &[general_table::<S>(), table::<S>()] });
    let mut helpers = Vec::new();
    for [general, chosen] in tables {
        let row = routine as usize;
        helpers.extend([general[row][class], chosen[row][class], chosen[row][0]]);
    }
    helpers.dedup_by_key(|helper| *helper as usize);
    let results: Vec<[[f32; 4]; 8]> = helpers
        .iter()
        .map(|helper| {
            let (view, sampler) = (std::ptr::from_ref(view) as u64, &raw const sampler as u64);
            let last = if operands.contains(Operands::DREF) { 0 } else { 3 };
            let call = |blocks: &mut [Block], mask| {
                let operands = (operands | Operands::XY).bits().into();
                // SAFETY: the blocks are whole, and the records and the view's memory outlive the call.
                unsafe { helper(blocks.as_mut_ptr().cast(), mask, view, sampler, operands, 0) };
            };
            // Beside the call itself: one at the origin, one that is magnified, and one that is not asked for.
            let mut blocks = [Block([[0; 8]; _]); 4];
            blocks[3].0[..rows.len()].copy_from_slice(bytemuck::cast_slice(rows));
            blocks[2].0 = blocks[3].0.map(|row| [row[0]; 8]);
            let mut pooled = blocks;
            if routine == ImageRoutine::Write {
                call(&mut blocks[3..], 0xff);
                return [[0.0; 4]; 8];
            }
            call(&mut pooled, pool::mask(0b1110));
            (1..4).for_each(|index| call(&mut blocks[index..], 0xff));
            assert!(
                pooled[0] == blocks[0] && (1..4).all(|it| pooled[it].0[..=last] == blocks[it].0[..=last]),
                "pooling shows"
            );
            let block = blocks[3];
            std::array::from_fn(|lane| std::array::from_fn(|channel| f32::from_bits(block.0[channel.min(last)][lane])))
        })
        .collect();
    let bits: &[[u32; 32]] = bytemuck::cast_slice(&results);
    assert!(bits.iter().all(|other| *other == bits[0]), "forms differ: {results:?}");
    results[0]
}

fn mipmapped(format: Format, extent: [u32; 3], levels: u32, layers: u32) -> ImageDescription {
    ImageDescription { extent, levels, layers, ..ImageDescription::new(format, 1, 1) }
}

fn random_state(random: &mut Random) -> SamplerState {
    let filters = [Filter::Nearest, Filter::Linear, Filter::Linear];
    SamplerState {
        mag_filter: random.pick(&filters),
        min_filter: random.pick(&filters),
        mipmap_mode: random.pick(&filters),
        address_modes: std::array::from_fn(|_| random.pick(&MODES)),
        border_color: [0.25, 0.5, 0.75, 0.125].map(f32::to_bits),
        reduction: random.pick(&[
            [Reduction::WeightedAverage; 2],
            [Reduction::WeightedAverage; 2],
            [Reduction::Min, Reduction::Max],
        ])[random.below(2) as usize],
        ..SamplerState::DEFAULT
    }
}

#[test]
fn every_filterable_format_samples_as_the_formulas_say() {
    let mut random = Random(1);
    let filterable = |format: &&Format| {
        format.capabilities().contains(swrast_format::Capabilities::FILTER_MINMAX)
            && !format.is_compressed()
            && format.is_color()
    };
    for &format in Format::ALL.iter().filter(filterable) {
        let flat = Texture::noise(ViewType::D2, mipmapped(format, [22, 13, 1], 5, 3), &mut random);
        let volume = Texture::noise(ViewType::D3, mipmapped(format, [6, 9, 5], 3, 1), &mut random);
        for round in 0..200 {
            let (texture, routine, operands) = match round % 3 {
                0 => (&volume, ImageRoutine::SampleVolume, Operands::Z | Operands::OFFSET_Z),
                _ => (&flat, ImageRoutine::SampleFlat, Operands::LAYER),
            };
            let mut state = random_state(&mut random);
            if round % 5 == 0 {
                state = SamplerState {
                    address_modes: [random.pick(&MODES); 3],
                    border_color: state.border_color,
                    ..LINEAR
                };
            }
            let (low, high, top) = random.pick(&[(0.25, 0.75, 0.0), (0.25, 0.75, 1.0), (-2.5, 2.5, 5.0)]);
            let [s, t, r] = [(); 3].map(|()| random.row(low, high));
            let mut lod = random.row(-1.0, top);
            if round % 2 == 0 {
                lod = std::array::from_fn(|lane| lod[lane & 4]);
            }
            let offset = random.pick(&[0, 0, -32, -1, 7]);
            let operands = if offset == 0 { operands - Operands::OFFSET_Z } else { operands | Operands::OFFSET };
            let shift = ints([offset; 8]);
            let colors =
                run(routine, &texture.view(), &state, operands | Operands::LOD, &[s, t, r, lod, shift, shift, shift]);
            for (lane, channel) in (0..32).map(|index| (index / 4, index % 4)) {
                let texels = texture.footprint(&state, [s[lane], t[lane], r[lane]], lod[lane], offset);
                let values = texels.iter().map(|(_, texel)| texel[channel]);
                let expected = match state.reduction {
                    Reduction::WeightedAverage => texels.iter().map(|(weight, texel)| weight * texel[channel]).sum(),
                    Reduction::Min => values.fold(f64::MAX, f64::min),
                    Reduction::Max => values.fold(f64::MIN, f64::max),
                };
                let tolerance = match format.channels().iter().flatten().next().map(|red| (red.numeric, red.bits)) {
                    Some((Numeric::Srgb, _)) => 6e-4,
                    // Fixed-point weights have over 14 bits, and each column may lose one unit.
                    Some((Numeric::Unorm, 8)) => 2.0 / 16384.0,
                    _ => 1e-6,
                };
                let error = (f64::from(colors[lane][channel]) - expected).abs();
                assert!(
                    error < tolerance,
                    "{format:?} round {round} lane {lane} channel {channel}: off by {error}\n{state:?}"
                );
            }
        }
    }
}

/// `run` compares each routine with the general one, which the test above holds to the formulas.
#[test]
fn single_levels_texel_centres_and_anisotropy_give_the_bits_of_the_general_routine() {
    use Format as F;
    let mut random = Random(7);
    #[rustfmt::skip]
    let formats = [
        F::R8_UNORM, F::R8G8_UNORM, F::B8G8R8A8_UNORM, F::R8G8B8A8_SRGB, F::R32_SFLOAT, F::R16G16B16A16_SFLOAT,
        F::R5G6B5_UNORM_PACK16, F::B10G11R11_UFLOAT_PACK32, F::R32G32B32A32_SFLOAT, F::R8G8_SNORM, F::D16_UNORM,
    ];
    for format in formats {
        let texture = Texture::noise(ViewType::D2, mipmapped(format, [64, 32, 1], 5, 2), &mut random);
        for _ in 0..600 {
            let (base_level, levels) = random.pick(&[(0, 1), (1, 1), (0, 5)]);
            let view = texture.view_as(&ViewDescription { base_level, levels, ..texture.description() });
            let mut state = SamplerState { max_anisotropy: random.pick(&[1.0, 16.0]), ..random_state(&mut random) };
            state.compare = (format == F::D16_UNORM).then_some(CompareOp::Less);
            let step = [0, 1].map(|_| random.pick(&[1.0, 1.0, 0.3, 2.7, 11.0]));
            let start = [0, 1].map(|_| random.below(80) as f32 - 8.0 + random.pick(&[0.5, 0.5, 0.23]));
            let s = [0, 1, 0, 1, 2, 3, 2, 3].map(|x| (start[0] + step[0] * x as f32) / 64.0);
            let t = [0, 0, 1, 1, 0, 0, 1, 1].map(|y| (start[1] + step[1] * y as f32) / 32.0);
            let (mut operands, mut rows) = (Operands::empty(), vec![s, t]);
            let mut gradients = [[0.0; 8]; 6];
            (gradients[0], gradients[4]) = ([step[0] / 64.0; 8], [step[1] / 32.0; 8]);
            let (any, offsets) = (random.row(0.0, 1.0), [ints([random.pick(&[-2, 1]); 8]); 2]);
            let detail = random.pick(&[Operands::empty(), Operands::LOD, Operands::BIAS, Operands::GRAD]);
            for (operand, present, own) in [
                (Operands::LAYER, random.below(4) == 0, &[any][..]),
                (Operands::DREF, state.compare.is_some(), &[any]),
                (detail, detail.intersects(Operands::LOD | Operands::BIAS), &[[any[0]; 8]]),
                (Operands::OFFSET, random.below(4) == 0, &offsets),
                (detail, detail == Operands::GRAD, &gradients),
            ] {
                if present {
                    operands |= operand;
                    rows.extend(own);
                }
            }
            let routine = if state.compare.is_some() { ImageRoutine::CompareFlat } else { ImageRoutine::SampleFlat };
            let colors = run(routine, &view, &state, operands, &rows);
            let finite = colors.as_flattened().iter().all(|value| (-0.001..1.001).contains(value));
            assert!(finite, "{format:?} {state:?}: {colors:?}");
        }
    }
}

#[test]
fn implicit_level_of_detail_is_the_logarithm_of_the_longer_derivative() {
    let image = mipmapped(Format::R32_SFLOAT, [512, 128, 1], 10, 1);
    let texture = Texture::new(ViewType::D2, image, |_, level, _| [level as f32; 4]);
    for step in 0..300 {
        let texels = 1.02f32.powi(step);
        // The first quad is stretched along x, and the second along a diagonal of y.
        let s = [0.0, texels, 0.0, texels, 0.0, 0.5, 0.6 * texels, 0.0].map(|u| u / 512.0);
        let t = [0.0, 0.0, 0.5, 0.5, 0.0, 0.0, 0.8 * texels, 0.0].map(|v| v / 128.0);
        for color in run(ImageRoutine::SampleFlat, &texture.view(), &LINEAR, Operands::empty(), &[s, t]) {
            assert!((color[0] - texels.log2()).abs() < 1.5 / 256.0, "{texels}: {color:?}");
        }
    }
}

#[test]
fn anisotropy_averages_along_the_longer_axis_in_the_level_of_the_shorter() {
    let image = mipmapped(Format::R32G32_SFLOAT, [64, 64, 1], 7, 1);
    let texture = Texture::new(ViewType::D2, image, |_, level, [x, ..]| [level as f32, (x % 2) as f32, 0.0, 0.0]);
    let (centre, zero) = ([0.5 + 0.5 / 32.0; 8], [0.0; 8]);
    let rows = [centre, centre, [8.0 / 64.0; 8], zero, zero, zero, [2.0 / 64.0; 8], zero];
    let state = SamplerState { max_anisotropy: 16.0, ..LINEAR };
    assert_eq!(run(ImageRoutine::Sample, &texture.view(), &state, Operands::GRAD, &rows)[0], [1.0, 0.5, 0.0, 1.0]);
    assert_eq!(run(ImageRoutine::Sample, &texture.view(), &LINEAR, Operands::GRAD, &rows)[0][0], 3.0);
}

#[test]
fn a_cube_that_holds_its_own_directions_gives_them_back_across_every_edge() {
    let texture = Texture::new(
        ViewType::Cube,
        mipmapped(Format::R32G32B32A32_SFLOAT, [8, 8, 1], 1, 12),
        |_, _, [x, y, layer]| {
            let [s, t] = [x, y].map(|index| (index as f32 + 0.5) / 4.0 - 1.0);
            let [x, y, z] = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]]
                [layer as usize % 6];
            [x, y, z, (layer / 6) as f32]
        },
    );
    let along = [-0.8, -0.6, -0.3, -0.1, 0.2, 0.4, 0.5, 0.7];
    for (free, signs) in (0..12).map(|edge| (edge / 4, [1.0 - (edge & 1) as f32 * 2.0, 1.0 - (edge & 2) as f32])) {
        let mut rows = [along, along, along, [1.0; 8]];
        (rows[(free + 1) % 3], rows[(free + 2) % 3]) = ([signs[0]; 8], [signs[1]; 8]);
        let colors = run(
            ImageRoutine::SampleCube,
            &texture.view(),
            &LINEAR,
            Operands::Z | Operands::LAYER | Operands::CUBE,
            &rows,
        );
        for (lane, axis) in (0..32).map(|index| (index / 4, index % 4)) {
            // Halfway between a face, at 1, and the last texel of its neighbour, at 7/8.
            let expected = rows[axis][lane] * if axis == free || axis == 3 { 1.0 } else { 15.0 / 16.0 };
            assert!((colors[lane][axis] - expected).abs() < 1e-3, "{free} {signs:?}: {:?}", colors[lane]);
        }
    }
}

#[test]
fn comparison_comes_before_filtering_and_includes_the_border() {
    for format in [Format::D16_UNORM, Format::X8_D24_UNORM_PACK32, Format::D32_SFLOAT] {
        let texture = Texture::new(ViewType::D2, ImageDescription::new(format, 2, 2), |_, _, [x, y, _]| {
            [(x + 2 * y) as f32 * 0.2; 4]
        });
        let border_color = [1f32.to_bits(); 4];
        let state = SamplerState {
            compare: Some(CompareOp::Less),
            address_modes: [AddressMode::ClampToBorder; 3],
            border_color,
            ..LINEAR
        };
        let s = [0.5, 0.5, 0.5, 0.5, 0.375, 0.0, -1.0, -1.0];
        let dref = [0.1, 0.3, 0.5, 0.7, 0.5, 0.9, 0.9, 1.0];
        let colors = run(ImageRoutine::CompareFlat, &texture.view(), &state, Operands::DREF, &[s, [0.5; 8], dref]);
        assert_eq!(colors.map(|color| color[0]), [0.75, 0.5, 0.25, 0.0, 0.125, 0.5, 1.0, 0.0]);
    }
}

#[test]
fn gather_goes_anticlockwise_from_the_bottom_left_and_follows_the_swizzle() {
    let texture = Texture::new(ViewType::D2, ImageDescription::new(Format::R16G16_SFLOAT, 4, 4), |_, _, [x, y, _]| {
        [0.0, (10 * y + x) as f32, 0.0, 0.0]
    });
    let view = texture.view_as(&ViewDescription { components: [Swizzle::G; 4], ..texture.description() });
    let s = [0.5, 0.0, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5];
    let colors = run(ImageRoutine::Gather, &view, &SamplerState::DEFAULT, Operands::empty(), &[s, [0.25; 8]]);
    assert_eq!(colors[..2], [[11.0, 12.0, 2.0, 1.0], [13.0, 10.0, 0.0, 3.0]]);
}

#[test]
fn gathers_take_the_texels_around_the_point_inside_the_image_and_across_its_edges() {
    use Format as F;
    let mut random = Random(9);
    for format in [F::R8_UNORM, F::R5G6B5_UNORM_PACK16, F::B8G8R8A8_UNORM, F::R32_SFLOAT, F::R16G16B16A16_SFLOAT] {
        let texture = Texture::noise(ViewType::D2, mipmapped(format, [16, 8, 1], 2, 1), &mut random);
        for round in 0..40 {
            let mode = random.pick(&[AddressMode::Repeat, AddressMode::MirroredRepeat, AddressMode::ClampToEdge]);
            let state = SamplerState { address_modes: [mode; 3], ..LINEAR };
            let (low, high) = [(0.25, 0.75), (1.25, 1.75), (-1.0, 2.0)][round % 3];
            let rows = [random.row(low, high), random.row(low, high), ints([1; 8]), ints([-1; 8])];
            let colors = run(ImageRoutine::Gather, &texture.view(), &state, Operands::OFFSET, &rows);
            for (lane, color) in colors.into_iter().enumerate() {
                let index = |axis: usize, size: i64, step: i64| {
                    let first = (f64::from(rows[axis][lane]) * size as f64 - 0.5).floor() as i64;
                    reference_wrap(first + [1, -1][axis] + step, size, mode) as u32
                };
                let red = |(x, y)| texture.texel(0, [index(0, 16, x), index(1, 8, y), 0])[0] as f32;
                assert_eq!(color, [(0, 1), (1, 1), (1, 0), (0, 0)].map(red), "{format:?} {mode:?}");
            }
        }
    }
}

#[test]
fn reads_outside_the_view_give_zero_with_the_formats_default_alpha() {
    let texture = Texture::new(ViewType::D2, mipmapped(Format::R16_SFLOAT, [4, 4, 1], 3, 3), |_, level, [x, y, z]| {
        [(1000 + z * 100 + y * 10 + x) as f32 + level as f32 * 4.0; 4]
    });
    let view = texture.view_as(&ViewDescription {
        base_level: 1,
        levels: 2,
        base_layer: 1,
        layers: 1,
        ..texture.description()
    });
    let rows = [
        [1, 0, 2, -1, 0, 0, 1, 0],
        [1, 0, 0, 0, i32::MIN, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 0],
        [0, 1, 0, 0, 0, 0, 1, 2],
    ];
    let colors = run(ImageRoutine::Read, &view, &SamplerState::DEFAULT, Operands::Z | Operands::LOD, &rows.map(ints));
    assert_eq!(colors, [1115.0, 1108.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0].map(|red| [red, 0.0, 0.0, 1.0]));
}

#[test]
fn writes_touch_only_the_texels_within_a_texel_buffer() {
    let mut bytes = [9u8; 8];
    let view = texel_buffer_view(bytes[1..].as_mut_ptr(), 5, Format::R8G8_UNORM);
    let rows = [ints([1, 2, 3, -1, i32::MAX, i32::MIN, 1 << 30, 2]), [0.0; 8], [1.0; 8], [0.2; 8], [0.0; 8], [0.0; 8]];
    run(ImageRoutine::Write, &view, &SamplerState::DEFAULT, Operands::TEXEL | Operands::STORAGE, &rows);
    assert_eq!(bytes, [9, 9, 9, 255, 51, 9, 9, 9]);
}

#[test]
fn a_null_view_reads_as_zero() {
    for routine in [
        ImageRoutine::Sample,
        ImageRoutine::SampleFlat,
        ImageRoutine::Gather,
        ImageRoutine::QueryLod,
        ImageRoutine::Read,
    ] {
        assert_eq!(run(routine, &EMPTY_VIEW, &LINEAR, Operands::empty(), &[[0.0; 8]; 2]), [[0.0; 4]; 8]);
    }
}

#[test]
fn wild_operands_read_only_texels_of_the_view() {
    let mut random = Random(2);
    let wild = [
        f32::NAN,
        -f32::NAN,
        f32::INFINITY,
        f32::NEG_INFINITY,
        f32::MAX,
        f32::MIN,
        1e9,
        -1e9,
        0.0,
        -0.0,
        1e-40,
        0.5,
        1.0,
        -1e-9,
    ];
    let shapes = [
        (ViewType::D2, [5, 3, 1], 8, ImageRoutine::SampleFlat, Operands::LAYER | Operands::BIAS | Operands::OFFSET),
        (ViewType::D2, [5, 3, 1], 8, ImageRoutine::SampleFlat, Operands::LAYER),
        (ViewType::D2, [5, 3, 1], 8, ImageRoutine::Sample, Operands::GRAD | Operands::MIN_LOD),
        (ViewType::D2, [5, 3, 1], 8, ImageRoutine::Gather, Operands::LAYER | Operands::OFFSET),
        (
            ViewType::D3,
            [5, 3, 4],
            1,
            ImageRoutine::Sample,
            Operands::Z | Operands::LOD | Operands::OFFSET | Operands::OFFSET_Z,
        ),
        (ViewType::D3, [5, 3, 4], 1, ImageRoutine::SampleVolume, Operands::Z),
        (ViewType::Cube, [5, 5, 1], 8, ImageRoutine::SampleCube, Operands::Z | Operands::LAYER | Operands::CUBE),
    ];
    for (view_type, extent, layers, routine, operands) in shapes {
        // Only the view's texels are black: other layers and all padding are white.
        let texture = Texture::new(view_type, mipmapped(Format::R8_UNORM, extent, 3, layers), |_, _, [.., slice]| {
            [f32::from(layers > 1 && !(1..7).contains(&slice)); 4]
        });
        let view = texture.view_as(&ViewDescription { base_layer: 1, layers: 6, ..texture.description() });
        for _ in 0..300 {
            let state = SamplerState {
                border_color: [0; 4],
                max_anisotropy: random.pick(&[1.0, 16.0]),
                ..random_state(&mut random)
            };
            let state = if random.below(3) == 0 {
                SamplerState { address_modes: [random.pick(&MODES); 3], ..LINEAR }
            } else {
                state
            };
            let rows: [[f32; 8]; 10] = std::array::from_fn(|_| std::array::from_fn(|_| random.pick(&wild)));
            assert_eq!(run(routine, &view, &state, operands, &rows).map(|color| color[0]), [0.0; 8]);
        }
    }
}

#[test]
fn narrow_range_bt601_red_converts_to_red() {
    let texture =
        Texture::new(ViewType::D2, ImageDescription::new(Format::G8_B8R8_2PLANE_420_UNORM, 4, 4), |plane, _, _| {
            [[81.0; 4], [90.0, 240.0, 0.0, 0.0]][plane].map(|code| code / 255.0)
        });
    let conversion = YcbcrConversion {
        model: YcbcrModel::Ycbcr601,
        narrow_range: true,
        components: Swizzle::IDENTITY,
        chroma_offset: [ChromaLocation::CositedEven, ChromaLocation::Midpoint],
        chroma_filter: Filter::Linear,
    };
    let state = SamplerState { ycbcr: Some(conversion), address_modes: [AddressMode::ClampToEdge; 3], ..LINEAR };
    let color = run(ImageRoutine::SampleFlat, &texture.view(), &state, Operands::empty(), &[[0.4; 8]; 2])[0];
    assert!(color.iter().zip([1.0, 0.0, 0.0, 1.0]).all(|(got, want)| (got - want).abs() < 0.005), "{color:?}");
}
