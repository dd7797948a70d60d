//! Scaled formats, signed 10-10-10-2 integers, and texels that are wider than a shader can read.

use crate::harness::*;

#[test]
fn scaled_images_and_signed_ten_bit_stores_are_offered_on_request() -> Result<()> {
    let mut process = own_process(|| {
        // Every buffer of the client may hold storage texels, to which validation objects in a scaled view.
        let gpu = direct_options().open()?;
        if gpu.format_features(Format::R8G8_SSCALED).is_empty() {
            print!("none");
            return Ok(());
        }
        scaled_texels_are_whole_numbers_as_floats(&gpu)?;
        stores_to_signed_ten_bit_integers_saturate(&gpu)
    });
    assert_eq!(process.env("SWRAST_ALL_FORMATS", "off").run()?.stdout, "none");
    assert_eq!(process.env("SWRAST_ALL_FORMATS", "on").run()?.stdout, "");
    Ok(())
}

fn stores_to_signed_ten_bit_integers_saturate(gpu: &Gpu) -> Result<()> {
    let image = gpu.image(ImageInfo::new(Format::A2B10G10R10_SINT_PACK32, 2, 1))?;
    let source = "layout(binding = 0) writeonly uniform iimage2D image;
                  void main() {
                      imageStore(image, ivec2(0, 0), ivec4(-1, 2, -512, -1));
                      imageStore(image, ivec2(1, 0), ivec4(600, -600, 0, 31));
                  }";
    dispatch(gpu, source, &[image.storage()], [1; 3])?;
    assert_eq!(image.read::<u32>()?, [3 << 30 | 512 << 20 | 2 << 10 | 1023, 1 << 30 | 512 << 10 | 511]);
    Ok(())
}

fn scaled_texels_are_whole_numbers_as_floats(gpu: &Gpu) -> Result<()> {
    let scaled = gpu.texture(ImageInfo::new(Format::R8G8_SSCALED, 2, 1), &[[-128i8, 3], [127, 4]])?;
    let mean = gpu.image(ImageInfo::new(Format::R32G32_SFLOAT, 1, 1))?;
    let floats = gpu.texture(ImageInfo::new(Format::R32_SFLOAT, 4, 1), &[-3.0f32, 7.0, 300.0, 70_000.0])?;
    let codes = gpu.image(ImageInfo::new(Format::R16_USCALED, 4, 1))?;
    let (words, results) = (gpu.zeroed_buffer(8)?, gpu.zeroed_buffer(32)?);
    gpu.run(|cmd| {
        cmd.blit_level((&scaled, 0), (&mean, 0), vk::Filter::LINEAR);
        cmd.blit_level((&floats, 0), (&codes, 0), vk::Filter::NEAREST).barrier();
        cmd.download(&codes, &words, &[codes.buffer_copy(0)])
    })?;
    assert_eq!((mean.read::<f32>()?, words.read::<u16>()), (vec![-0.5, 3.5], vec![0, 7, 300, 65_535]));

    let source = "layout(binding = 0) uniform textureBuffer texels;
                  layout(binding = 1) uniform sampler2D image;
                  layout(binding = 2) buffer B { vec4 b[]; };
                  void main() { b[0] = texelFetch(texels, 1); b[1] = textureLod(image, vec2(0.5), 0); }";
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT))?;
    let view = words.view(Format::R16G16_SSCALED)?;
    let texels = Descriptor::texel_buffer(vk::DescriptorType::UNIFORM_TEXEL_BUFFER, &view);
    dispatch(gpu, source, &[texels, scaled.sampled(&sampler), results.storage()], [1; 3])?;
    assert_eq!(results.read::<f32>(), [300.0, -1.0, 0.0, 1.0, -0.5, 3.5, 0.0, 1.0]);
    Ok(())
}

#[test]
fn a_storage_image_of_signed_ten_bit_integers_has_an_alpha_from_minus_two_to_one() -> Result<()> {
    let gpu = gpu()?;
    let word: u32 = 2 << 30 | 511 << 20 | 1023 << 10 | 512;
    let image = gpu.texture(ImageInfo::new(Format::A2B10G10R10_SINT_PACK32, 1, 1), &[word])?;
    let source = "#extension GL_EXT_shader_image_load_formatted : require
                  layout(binding = 0) readonly uniform iimage2D image;
                  layout(binding = 1) buffer B { ivec4 b; };
                  void main() { b = imageLoad(image, ivec2(0)); }";
    let results = gpu.zeroed_buffer(16)?;
    dispatch(&gpu, source, &[image.storage(), results.storage()], [1; 3])?;
    assert_eq!(results.read::<i32>(), [-512, -1, 511, -2]);
    Ok(())
}

#[test]
fn texels_of_32_bytes_are_cleared_and_copied() -> Result<()> {
    // The client makes a view of every image, to which validation objects if it is only for transfers.
    let gpu = direct_options().open()?;
    let image = gpu.image(ImageInfo::new(Format::R64G64B64A64_UINT, 2, 1))?;
    let (texel, copy) = (gpu.buffer(&[5u64, 6, 7, 8])?, gpu.buffer(&[9u64; 8])?);
    let second = image.buffer_copy(0).image_offset(vk::Offset3D::default().x(1)).image_extent(vk::Extent3D {
        width: 1,
        height: 1,
        depth: 1,
    });
    gpu.run(|cmd| {
        cmd.clear_color(&image, vk::ClearColorValue { uint32: [1, 2, 3, 0] }).barrier();
        cmd.upload(&texel, &image, &[second]).barrier().download(&image, &copy, &[image.buffer_copy(0)])
    })?;
    assert_eq!(copy.read::<u64>(), [2 << 32 | 1, 3, 0, 0, 5, 6, 7, 8]);
    Ok(())
}
