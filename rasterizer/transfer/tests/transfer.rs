//! Copies, blits, clears and resolves against values worked out texel by texel.

#![allow(clippy::disallowed_methods, reason = "the C library is an independent oracle")]

use half::f16;
use swrast_format::{Aspect, Format};
use swrast_image::{BoundImage, DecodedCopy, ImageDescription, ImageLayout, ResolveMode, Surface};
use swrast_transfer::{self as transfer, BlitRegion, Filter, Memory, Place};

/// An image that owns its memory.
struct Image {
    layout: ImageLayout,
    address: *mut u8,
    _memory: Vec<u8>,
}

impl Image {
    fn new(description: ImageDescription) -> Self {
        let layout = ImageLayout::new(&description).unwrap();
        let mut memory = vec![0; layout.size as usize];
        Self { layout, address: memory.as_mut_ptr(), _memory: memory }
    }

    fn with(format: Format, extent: [u32; 3], bytes: &[u8]) -> Self {
        let image = Self::new(ImageDescription { extent, ..ImageDescription::new(format, 1, 1) });
        image.upload([0; 3], extent, 0, bytes);
        image
    }

    fn upload(&self, origin: [u32; 3], extent: [u32; 3], row_length: u32, bytes: &[u8]) {
        let memory = Memory { address: bytes.as_ptr().cast_mut(), row_length, image_height: 0 };
        // SAFETY: the tests pass enough bytes, which are only read.
        unsafe { transfer::copy_memory_to_image(&memory, &self.at(origin), extent) };
    }

    fn bound(&self) -> BoundImage<'_> {
        BoundImage::new(&self.layout, self.address)
    }

    fn at(&self, origin: [u32; 3]) -> Place<'_> {
        Place { image: self.bound(), aspect: Aspect::Color, level: 0, origin }
    }

    fn surface(&self) -> Surface {
        self.bound().surface(Aspect::Color, 0)
    }

    fn corners(&self) -> [[i32; 3]; 2] {
        [[0; 3], self.layout.description.extent.map(|length| length as i32)]
    }

    fn blit_to(&self, corners: [[i32; 3]; 2], target: &Image, filter: Filter) -> Vec<u8> {
        let source = BlitRegion { image: self.bound(), aspect: Aspect::Color, level: 0, corners };
        // SAFETY: both images own their memory.
        unsafe {
            transfer::blit(&source, &BlitRegion { image: target.bound(), corners: target.corners(), ..source }, filter)
        };
        bytes(target.surface())
    }
}

/// The first sample of each block, without padding.
fn bytes(surface: Surface) -> Vec<u8> {
    let [columns, rows] = surface.blocks();
    let rows = (0..surface.slices).flat_map(|slice| (0..rows).map(move |y| surface.row(y, slice, 0)));
    // SAFETY: the surface has these rows.
    rows.flat_map(|row| unsafe { std::slice::from_raw_parts(row, (columns * surface.format.block_size()) as usize) })
        .copied()
        .collect()
}

fn noise(count: u32) -> Vec<u8> {
    (0..count)
        .map(|index| (index.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 24) as u8)
        .collect()
}

fn blank(format: Format, extent: [u32; 3]) -> Image {
    Image::new(ImageDescription { extent, ..ImageDescription::new(format, 1, 1) })
}

/// The linear filter as the specification states it, over whole images of `channels` values to a texel.
fn filtered(values: &[f64], channels: usize, from: [u32; 3], to: [u32; 3]) -> Vec<f64> {
    let value = |index: usize| {
        let texel = (index / channels) as u32;
        let target = [texel % to[0], texel / to[0] % to[1], texel / to[0] / to[1]];
        let position = [0, 1, 2].map(|a| (f64::from(target[a]) + 0.5) * f64::from(from[a]) / f64::from(to[a]) - 0.5);
        let corner = |corner: usize| {
            let cell = [0, 1, 2].map(|a| position[a].floor() + (corner >> a & 1) as f64);
            let weight: f64 = (0..3).map(|a| 1.0 - (position[a] - cell[a]).abs()).product();
            let [x, y, z] = [0, 1, 2].map(|a| cell[a].clamp(0.0, f64::from(from[a] - 1)) as u32);
            weight * values[((z * from[1] + y) * from[0] + x) as usize * channels + index % channels]
        };
        (0..8).map(corner).sum()
    };
    (0..to.iter().product::<u32>() as usize * channels).map(value).collect()
}

/// Pairs of sizes that halve, halve with a remainder, magnify, keep one axis, cross slices, and need several threads.
const SCALES: [([u32; 3], [u32; 3]); 7] = [
    ([150, 6, 1], [75, 3, 1]),
    ([45, 21, 1], [22, 10, 1]),
    ([5, 3, 1], [43, 11, 1]),
    ([20, 9, 1], [20, 4, 1]),
    ([2, 1, 1], [1, 1, 1]),
    ([6, 4, 5], [9, 2, 3]),
    ([512, 160, 1], [256, 80, 1]),
];

fn assert_close(actual: impl ExactSizeIterator<Item = f64>, expected: &[f64], tolerance: f64, context: &str) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "{context}: value {index} is {actual}, not {expected}");
    }
}

#[test]
fn the_unused_byte_of_an_uploaded_depth_is_not_kept() {
    let image = Image::new(ImageDescription::new(Format::D24_UNORM_S8_UINT, 2, 1));
    let mut texels = [1, 2, 3, 0x8a, 4, 5, 6, 0xff];
    let memory = Memory { address: texels.as_mut_ptr(), row_length: 0, image_height: 0 };
    // SAFETY: the image and the memory have two texels.
    unsafe { transfer::copy_memory_to_image(&memory, &Place { aspect: Aspect::Depth, ..image.at([0; 3]) }, [2, 1, 1]) };
    assert_eq!(bytes(image.bound().surface(Aspect::Depth, 0)), [1, 2, 3, 0, 4, 5, 6, 0]);
}

#[test]
fn linear_blits_of_bytes_are_within_the_rounding_of_their_weights() {
    for format in [Format::R8_UNORM, Format::R8G8_UNORM, Format::R8G8B8A8_UNORM] {
        for (from, to) in SCALES {
            let input = noise(from.iter().product::<u32>() * format.block_size());
            let source = Image::with(format, from, &input);
            let output = source.blit_to(source.corners(), &blank(format, to), Filter::Linear);
            let values: Vec<_> = input.into_iter().map(f64::from).collect();
            let expected = filtered(&values, format.block_size() as usize, from, to);
            // Half a level for the result, and 255/512 for each weight that is not a multiple of 1/256.
            let tolerance = if from[0] == 2 * to[0] { 0.5 } else { 1.5 };
            assert_close(output.into_iter().map(f64::from), &expected, tolerance, &format!("{format:?} {from:?}"));
        }
    }
}

#[test]
fn srgb_blits_filter_in_linear_light() {
    let decode = |(index, &byte): (usize, &u8)| match f64::from(byte) / 255.0 {
        alpha if index % 4 == 3 => alpha,
        value if value <= 0.04045 => value / 12.92,
        value => ((value + 0.055) / 1.055).powf(2.4),
    };
    let encode = |(index, value): (usize, f64)| match value {
        _ if index % 4 == 3 => 255.0 * value,
        ..=0.0031308 => 255.0 * 12.92 * value,
        _ => 255.0 * (1.055 * value.powf(1.0 / 2.4) - 0.055),
    };
    for (from, to) in SCALES {
        let input = noise(from.iter().product::<u32>() * 4);
        let source = Image::with(Format::B8G8R8A8_SRGB, from, &input);
        let output = source.blit_to(source.corners(), &blank(Format::B8G8R8A8_SRGB, to), Filter::Linear);
        let linear = filtered(&input.iter().enumerate().map(decode).collect::<Vec<_>>(), 4, from, to);
        let expected: Vec<_> = linear.into_iter().enumerate().map(encode).collect();
        // Half a code for the result, and a trace for mixing in single precision.
        assert_close(output.into_iter().map(f64::from), &expected, 0.501, &format!("{from:?}"));
    }
}

#[test]
fn half_float_blits_are_rounded_once() {
    for format in [Format::R16_SFLOAT, Format::R16G16_SFLOAT, Format::R16G16B16A16_SFLOAT] {
        for (from, to) in SCALES {
            let channels = format.block_size() / 2;
            let values: Vec<_> = noise(from.iter().product::<u32>() * channels).into_iter().map(f64::from).collect();
            let input: Vec<_> = values.iter().flat_map(|&value| f16::from_f64(value).to_le_bytes()).collect();
            let source = Image::with(format, from, &input);
            let output = source.blit_to(source.corners(), &blank(format, to), Filter::Linear);
            let output = output.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f64());
            // Below 256, half floats are at most 1/8 apart.
            assert_close(
                output,
                &filtered(&values, channels as usize, from, to),
                0.0626,
                &format!("{format:?} {from:?}"),
            );
        }
    }
}

#[test]
fn halving_gives_the_same_bits_as_the_general_filter() {
    for format in
        [Format::R8G8B8A8_UNORM, Format::R8G8B8A8_SRGB, Format::R16G16B16A16_SFLOAT, Format::R32G32B32A32_SFLOAT]
    {
        let size = format.block_size();
        let mask = if format.block_size() > 4 { 0x3f } else { 0xff };
        let input: Vec<_> = noise(44 * 4 * size).into_iter().map(|byte| byte & mask).collect();
        let (source, target) = (Image::with(format, [44, 4, 1], &input), blank(format, [22, 2, 1]));
        let halved = source.blit_to(source.corners(), &target, Filter::Linear);
        // A mirrored blit takes the general path.
        let mirrored = source.blit_to([[44, 4, 0], [0, 0, 1]], &target, Filter::Linear);
        assert!(halved.chunks(size as usize).eq(mirrored.rchunks(size as usize)), "{format:?}");
    }
}

#[test]
fn a_blit_swaps_red_and_blue_between_channel_orders() {
    let source = Image::with(Format::R8G8B8A8_UNORM, [2, 1, 1], &[1, 2, 3, 4, 5, 6, 7, 8]);
    let output = source.blit_to(source.corners(), &blank(Format::B8G8R8A8_UNORM, [2, 1, 1]), Filter::Nearest);
    assert_eq!(output, [3, 2, 1, 4, 7, 6, 5, 8]);
}

#[test]
fn nearest_blits_mirror_and_keep_integers_exact() {
    let source = Image::with(Format::R32_UINT, [3, 1, 1], bytemuck::cast_slice(&[u32::MAX, 0x7f80_0001, 7]));
    let output = source.blit_to([[3, 0, 0], [0, 1, 1]], &blank(Format::R32G32_UINT, [3, 1, 1]), Filter::Nearest);
    assert_eq!(output, bytemuck::cast_slice::<u32, u8>(&[7, 0, 0x7f80_0001, 0, u32::MAX, 0]));
}

#[test]
fn a_linear_blit_reads_past_its_region_up_to_the_edge_of_the_image() {
    let source = Image::with(Format::R8_UNORM, [2, 1, 1], &[0, 100]);
    assert_eq!(source.blit_to([[1, 0, 0], [2, 1, 1]], &blank(Format::R8_UNORM, [2, 1, 1]), Filter::Linear), [75, 100]);
}

#[test]
fn an_upload_honours_its_row_length_and_touches_only_its_region() {
    let image = blank(Format::R8_UINT, [3, 3, 1]);
    image.upload([1, 1, 0], [2, 2, 1], 3, &[1, 2, 9, 3, 4]);
    assert_eq!(bytes(image.surface()), [0, 0, 0, 0, 1, 2, 0, 3, 4]);
}

#[test]
fn large_copies_cross_slices_and_padded_rows() {
    let (extent, input) = ([256, 100, 7], noise(256 * 100 * 7 * 4));
    let (source, target) = (Image::with(Format::R32_UINT, extent, &input), blank(Format::R8G8B8A8_UNORM, extent));
    let mut output = vec![0; input.len()];
    let memory = Memory { address: output.as_mut_ptr(), row_length: 0, image_height: 0 };
    // SAFETY: the images own their memory, and the output is as large as they are.
    unsafe {
        transfer::copy_image(&source.at([0; 3]), &target.at([0; 3]), extent);
        transfer::copy_image_to_memory(&target.at([0; 3]), &memory, extent);
    }
    assert!(output == input);
}

#[test]
fn copying_raw_blocks_into_a_compressed_image_decodes_them_up_to_its_edge() {
    let red_block = [0x00, 0xf8, 0, 0, 0, 0, 0, 0];
    let source = Image::with(Format::R32G32_UINT, [1, 1, 1], &red_block);
    let target = blank(Format::BC1_RGB_UNORM_BLOCK, [6, 1, 1]);
    // SAFETY: both images own their memory.
    unsafe { transfer::copy_image(&source.at([0; 3]), &target.at([4, 0, 0]), [1, 1, 1]) };
    let output = target.blit_to(target.corners(), &blank(Format::R8_UNORM, [6, 1, 1]), Filter::Nearest);
    assert_eq!(output, [0, 0, 0, 0, 255, 255]);
}

#[test]
fn a_clear_fills_only_its_slices() {
    let image = blank(Format::R32G32B32_UINT, [11, 2, 3]);
    // SAFETY: the image owns its memory.
    unsafe { transfer::clear(&image.surface().slice_range(1, 1), [1, 2, 3, 4]) };
    let expected = [[[0u32; 3]; 22], [[1, 2, 3]; 22], [[0; 3]; 22]];
    assert_eq!(bytes(image.surface()), bytemuck::bytes_of(&expected));
}

#[test]
fn a_fill_leaves_a_partial_last_word() {
    let mut buffer = vec![9u8; 500_003];
    // SAFETY: the size is the buffer's.
    unsafe { transfer::fill_buffer(buffer.as_mut_ptr(), buffer.len(), 0x0403_0201) };
    let (words, rest) = buffer.as_chunks::<4>();
    assert!(words.iter().all(|word| *word == [1, 2, 3, 4]) && rest == [9; 3]);
}

#[test]
fn each_resolve_mode_combines_samples_its_own_way() {
    let resolved = |format, mode| {
        let source = Image::new(ImageDescription { samples: 4, ..ImageDescription::new(format, 1, 1) });
        let target = blank(format, [1; 3]);
        for (sample, value) in (0..).zip([51, 0, 255, 0]) {
            // SAFETY: the image has this sample.
            unsafe { source.surface().row(0, 0, sample).write(value) };
        }
        // SAFETY: both images own their memory.
        unsafe { transfer::resolve(&source.at([0; 3]), &target.at([0; 3]), [1; 3], mode) };
        bytes(target.surface())[0]
    };
    assert_eq!(resolved(Format::R8_UNORM, ResolveMode::Average), 77);
    assert_eq!(resolved(Format::R8G8B8A8_SRGB, ResolveMode::AverageEncoded), 77);
    // The mean of 0.0331, 0, 1 and 0 is 0.2583.
    assert_eq!(resolved(Format::R8G8B8A8_SRGB, ResolveMode::Average), 139);
    assert_eq!(resolved(Format::R8_UINT, ResolveMode::Average), 51);
    assert_eq!(resolved(Format::R8_UINT, ResolveMode::Max), 255);
    assert_eq!(resolved(Format::R8_UNORM, ResolveMode::Min), 0);
}

#[test]
fn a_blit_reads_linear_astc_as_half_floats_from_any_texel() {
    // Blocks of one colour, whose 16-bit channels are in the upper half.
    let block = |channels: [u16; 4]| [[0xfdfc, 0xffff, 0xffff, 0xffff], channels];
    let blocks = [[0; 4], [0x0001, 0x7fff, 0x8040, 0xffff], [0; 4], [0x4000; 4]].map(block);
    let source = Image::with(Format::ASTC_5x5_UNORM_BLOCK, [9, 7, 1], bytemuck::bytes_of(&blocks));
    let output =
        source.blit_to([[6, 4, 0], [7, 6, 1]], &blank(Format::R32G32B32A32_SFLOAT, [1, 2, 1]), Filter::Nearest);
    let expected = [[2f32.powi(-16), 0.5 - 2f32.powi(-12), 0.5 + 2f32.powi(-10), 1.0], [0.25; 4]];
    assert_eq!(output, bytemuck::bytes_of(&expected));
}

#[test]
fn a_blit_from_blocks_equals_one_from_their_texels() {
    use Format as F;
    for format in [F::BC1_RGBA_UNORM_BLOCK, F::BC7_SRGB_BLOCK, F::BC5_SNORM_BLOCK, F::ASTC_6x5_UNORM_BLOCK] {
        let (extent, decoded) = ([37, 43, 3], format.decoded().unwrap());
        let mut blocks = noise(10 * 11 * 3 * format.block_size());
        if format == F::ASTC_6x5_UNORM_BLOCK {
            // Most random blocks are illegal. These have 4x4 weights and one RGBA partition.
            blocks.chunks_mut(16).for_each(|block| (block[0], block[1], block[2]) = (0x42, 0x80, block[2] | 1));
        }
        let source = Image::with(format, extent, &blocks);
        let layout = source.layout.decoded().unwrap();
        let mut memory = vec![0; layout.size as usize];
        let copy = DecodedCopy { layout: &layout, address: memory.as_mut_ptr() };
        // SAFETY: the image and the copy own their memory.
        unsafe { transfer::refresh_decoded(&BoundImage { decoded: Some(copy), ..source.bound() }, 0, 0..3) };
        let texels = Image::with(decoded, extent, &bytes(layout.surface(copy.address, 0)));
        for corners in [source.corners(), [[7, 9, 1], [30, 41, 3]], [[37, 43, 3], [3, 2, 0]]] {
            for (size, filter) in [extent, [5, 3, 2], [50, 99, 4]]
                .into_iter()
                .flat_map(|size| [(size, Filter::Nearest), (size, Filter::Linear)])
            {
                let [actual, expected] =
                    [&source, &texels].map(|from| from.blit_to(corners, &blank(decoded, size), filter));
                assert!(actual == expected, "{format:?} {corners:?} {size:?} {filter:?}");
            }
        }
    }
}

#[test]
fn a_linear_blit_spreads_infinity_no_further_than_its_weights_and_gives_one_nan() {
    let (infinity, nan) = (f32::INFINITY, f32::from_bits(0x7fc0_0000));
    let texels = [1.0, infinity, 2.0, f32::from_bits(0xffc1_2345), 3.0];
    let source = Image::with(Format::R32_SFLOAT, [5, 1, 1], bytemuck::bytes_of(&texels));
    let output = source.blit_to(source.corners(), &blank(Format::R32_SFLOAT, [10, 2, 1]), Filter::Linear);
    let expected = [1.0, infinity, infinity, infinity, infinity, nan, nan, nan, nan, 3.0];
    assert_eq!(output, bytemuck::bytes_of(&[expected; 2]));
}
