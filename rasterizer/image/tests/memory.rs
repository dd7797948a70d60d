//! The layout of images and the bits of their texels.

use swrast_format::{Aspect, Capabilities, Format};
use swrast_image::{BoundImage, Codec, ImageDescription, ImageLayout, Texels, pack, unpack};

#[test]
fn known_colours_have_known_bits() {
    let cases: [(Format, [f32; 4], u32); 9] = [
        (Format::B8G8R8A8_UNORM, [1.0, 0.2, 0.0, 0.6], 0x99ff_3300),
        (Format::R8G8B8A8_SRGB, [0.5, 0.002, 2.0, 0.2], 0x33ff_07bc),
        (Format::R5G6B5_UNORM_PACK16, [1.0, f32::NAN, 0.1, 0.0], 0xf803),
        (Format::R8G8_SNORM, [-2.0, f32::NAN, 0.0, 0.0], 0x0081),
        (Format::R16G16_SFLOAT, [1.0, -2.5, 0.0, 0.0], 0xc100_3c00),
        (Format::B10G11R11_UFLOAT_PACK32, [1.5, -1.0, 1e9, 0.0], 0x3e0 | 0x3df << 22),
        (Format::E5B9G9R9_UFLOAT_PACK32, [1.0, 0.5, 0.0, 0.0], 256 | 128 << 9 | 16 << 27),
        (Format::X8_D24_UNORM_PACK32, [1.0, 0.0, 0.0, 0.0], 0xff_ffff),
        (Format::R10X6_UNORM_PACK16, [1.0, 0.0, 0.0, 0.0], 0xffc0),
    ];
    for (format, color, word) in cases {
        assert_eq!(pack(format, color.map(f32::to_bits)), [word, 0, 0, 0], "{format:?}");
    }
}

#[test]
fn integers_saturate_and_missing_alpha_is_an_integer_one() {
    assert_eq!(pack(Format::R8G8_SINT, [-200i32 as u32, 200, 0, 0])[0], 0x7f80);
    assert_eq!(unpack(Format::R8G8_SINT, &[0x80, 0x7f]), [-128i32 as u32, 127, 0, 1]);
}

#[test]
fn decoded_rows_survive_a_round_trip() {
    let plain = |format: &&Format| {
        format.capabilities().intersects(Capabilities::UNIFORM_TEXEL_BUFFER | Capabilities::VERTEX_BUFFER)
    };
    for &format in Format::ALL.iter().filter(plain) {
        let codec = Codec::new(format);
        // Bit 6 and bit 1 stay clear, so that no float is NaN.
        let mut bytes: Vec<u8> = (0..43 * format.block_size()).map(|index| (index * 157 + 11) as u8 & 0xb5).collect();
        let (mut first, mut second) = ([Texels::default(); 6], [Texels::default(); 6]);
        codec.decode_row(&bytes, &mut first);
        bytes.fill(0);
        codec.encode_row(&first, &mut bytes);
        codec.decode_row(&bytes, &mut second);
        for (index, bytes) in bytes.chunks(format.block_size() as usize).enumerate() {
            let texel = |row: &[Texels; 6]| row[index / 8].map(|channel| channel[index % 8]);
            assert_eq!([texel(&second), unpack(format, bytes)], [texel(&first); 2], "{format:?}");
        }
    }
}

#[test]
fn subresources_do_not_overlap() {
    let image = ImageDescription { levels: 4, layers: 3, ..ImageDescription::new(Format::D24_UNORM_S8_UINT, 256, 5) };
    let layout = ImageLayout::new(&image).unwrap();
    let mut end = 0;
    for aspect in [Aspect::Depth, Aspect::Stencil] {
        for level in 0..4 {
            let surface = BoundImage::new(&layout, std::ptr::null_mut()).surface(aspect, level);
            assert!(surface.address as u64 >= end);
            end = surface.block(surface.width, surface.height - 1, 2, 0) as u64;
        }
    }
    assert!(end < layout.size);
}

#[test]
fn an_image_of_four_gibibytes_is_refused() {
    assert!(ImageLayout::new(&ImageDescription::new(Format::R16G16B16A16_SFLOAT, 16384, 16384)).is_some());
    assert!(ImageLayout::new(&ImageDescription::new(Format::R32G32B32A32_SFLOAT, 16384, 16384)).is_none());
    let huge = ImageDescription { extent: [u32::MAX; 3], ..ImageDescription::new(Format::R32G32B32A32_SFLOAT, 1, 1) };
    assert!(ImageLayout::new(&huge).is_none());
}

#[test]
fn a_compressed_image_takes_the_size_of_its_blocks() {
    let size = |format, side, layers| {
        ImageLayout::new(&ImageDescription { layers, ..ImageDescription::new(format, side, side) }).map(|it| it.size)
    };
    assert_eq!(size(Format::BC1_RGB_UNORM_BLOCK, 1024, 512), Some((256 << 20) + 64));
    assert_eq!(size(Format::BC6H_UFLOAT_BLOCK, 16384, 15), Some((15 << 28) + 64));
    assert_eq!(size(Format::BC6H_UFLOAT_BLOCK, 16384, 16), None);
}
