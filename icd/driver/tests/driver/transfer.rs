//! Copies, fills, clears and blits.

use crate::harness::*;

fn counting(count: u32) -> Vec<u32> {
    (0..count).collect()
}

fn offset(x: i32, y: i32, z: i32) -> vk::Offset3D {
    vk::Offset3D { x, y, z }
}

fn extent(width: u32, height: u32, depth: u32) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

#[test]
fn buffer_commands_touch_only_their_ranges() -> Result<()> {
    let gpu = gpu()?;
    let (from, to) = (gpu.buffer(b"abcdefgh")?, gpu.buffer(b"....................")?);
    let regions =
        [(1, 0, 3), (6, 17, 2)].map(|(src_offset, dst_offset, size)| vk::BufferCopy { src_offset, dst_offset, size });
    gpu.run(|cmd| {
        cmd.copy_buffer(&from, &to, &regions).fill(&to, 4..12, u32::from_le_bytes(*b"1234")).update(&to, 12, b"wxyz")
    })?;
    assert_eq!(to.read::<u8>(), b"bcd.12341234wxyz.gh.");
    Ok(())
}

#[test]
fn buffer_rows_and_slices_can_be_wider_than_the_region() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.texture(ImageInfo::new(Format::R32_UINT, 5, 4).depth(3), &[0u32; 60])?;
    let region = (image.buffer_copy(0).buffer_offset(8).buffer_row_length(7).buffer_image_height(3))
        .image_offset(offset(1, 2, 1))
        .image_extent(extent(3, 2, 2));
    let (from, back) = (gpu.buffer(&counting(50))?, gpu.buffer(&[0u32; 50])?);
    gpu.run(|cmd| cmd.upload(&from, &image, &[region]).barrier().download(&image, &back, &[region]))?;
    assert_each(&image.read::<u32>()?, |index| match (index % 5, index / 5 % 4, index / 20) {
        (x @ 1..4, y @ 2..4, z @ 1..3) => 2 + (x - 1) + (y - 2) * 7 + (z - 1) * 21,
        _ => 0,
    });
    let copied = |word: u32| word.checked_sub(2).is_some_and(|at| at % 7 < 3 && at / 7 % 3 < 2 && at / 21 < 2);
    assert_each(&back.read::<u32>(), |index| if copied(index) { index } else { 0 });
    Ok(())
}

#[test]
fn an_image_copy_moves_bits_between_formats_and_layers() -> Result<()> {
    let gpu = gpu()?;
    let from = gpu.texture(ImageInfo::new(Format::R32_UINT, 4, 4).layers(2), &counting(32))?;
    let to = gpu.texture(ImageInfo::new(Format::B8G8R8A8_SRGB, 3, 3), &[99u32; 9])?;
    let region = vk::ImageCopy {
        src_subresource: from.subresource(0).base_array_layer(1).layer_count(1),
        src_offset: offset(2, 1, 0),
        dst_subresource: to.subresource(0),
        dst_offset: offset(0, 1, 0),
        extent: extent(2, 2, 1),
    };
    gpu.run(|cmd| cmd.copy_image(&from, &to, &[region]))?;
    assert_eq!(to.read::<u32>()?, [99, 99, 99, 22, 23, 99, 26, 27, 99]);
    Ok(())
}

#[test]
fn a_nearest_blit_flips_stretches_and_converts() -> Result<()> {
    let gpu = gpu()?;
    let from = gpu.texture(ImageInfo::new(Format::R8_UNORM, 2, 2), &[0u8, 51, 102, 255])?;
    let to = gpu.image(ImageInfo::new(Format::R16_UNORM, 6, 2))?;
    let region = vk::ImageBlit {
        src_subresource: from.subresource(0),
        src_offsets: [offset(0, 2, 0), offset(2, 0, 1)],
        dst_subresource: to.subresource(0),
        dst_offsets: [offset(0, 0, 0), offset(6, 2, 1)],
    };
    gpu.run(|cmd| cmd.blit(&from, &to, &[region], vk::Filter::NEAREST))?;
    assert_eq!(to.read::<u16>()?, [102, 102, 102, 255, 255, 255, 0, 0, 0, 51, 51, 51].map(|value| value * 257));
    Ok(())
}

#[test]
fn linear_blits_interpolate_up_and_average_down() -> Result<()> {
    let gpu = gpu()?;
    let small = gpu.texture(ImageInfo::new(Format::R32_SFLOAT, 2, 1), &[0f32, 8.0])?;
    let large = gpu.image(ImageInfo::new(Format::R32_SFLOAT, 8, 1).mipmapped())?;
    gpu.run(|cmd| cmd.blit_level((&small, 0), (&large, 0), vk::Filter::LINEAR).generate_mipmaps(&large))?;
    let levels: [&[f32]; 4] = [&[0.0, 0.0, 1.0, 3.0, 5.0, 7.0, 8.0, 8.0], &[0.0, 2.0, 6.0, 8.0], &[1.0, 7.0], &[4.0]];
    for (level, expected) in (0..).zip(levels) {
        assert_eq!(large.read_level::<f32>(level)?, expected, "level {level}");
    }
    Ok(())
}

#[test]
fn clears_encode_their_value_in_every_level_and_aspect() -> Result<()> {
    let gpu = gpu()?;
    let color = gpu.image(ImageInfo::new(Format::B8G8R8A8_SRGB, 9, 5).mipmapped().layers(2))?;
    let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT_S8_UINT, 9, 5))?;
    gpu.run(|cmd| {
        cmd.clear_color(&color, vk::ClearColorValue { float32: [0.2159, 2.0, 0.0, 0.2] })
            .clear_depth_stencil(&depth, 0.375, 0x5a)
    })?;
    for level in 0..color.info().levels {
        assert_each(&color.read_level::<[u8; 4]>(level)?, |_| [0, 255, 128, 51]);
    }
    assert_each(&depth.read::<f32>()?, |_| 0.375);
    assert_each(&depth.read_stencil()?, |_| 0x5a);
    Ok(())
}
