//! Image accesses whose result the specification leaves open, where the driver does as GPUs do.

use crate::harness::*;

#[test]
fn one_linear_filter_is_enough_for_anisotropy() -> Result<()> {
    let gpu = gpu()?;
    let info = ImageInfo::new(Format::R32_SFLOAT, 16, 16).mipmapped();
    let image = gpu.image(info)?;
    for level in 0..info.levels {
        image.write(level, &vec![level as f32; 256 >> (2 * level)])?;
    }
    let source = "layout(binding = 0) uniform sampler2D levels;
                  layout(binding = 1) buffer B { float level; };
                  void main() { level = textureGrad(levels, vec2(0.5), vec2(0.5, 0), vec2(0, 0.125)).x; }";
    let (linear, nearest) = (vk::Filter::LINEAR, vk::Filter::NEAREST);
    // The footprint is 8 texels by 2, so its shorter side gives level 1 and its longer one level 3.
    for (min_filter, mag_filter, level) in [(linear, nearest, 1.0), (nearest, linear, 1.0), (nearest, nearest, 3.0)] {
        let filters = sampler_info(min_filter, vk::SamplerAddressMode::REPEAT).mag_filter(mag_filter);
        let sampler = gpu.sampler(filters.anisotropy_enable(true).max_anisotropy(16.0))?;
        let result = gpu.buffer(&[-1f32])?;
        dispatch(&gpu, source, &[image.sampled(&sampler), result.storage()], [1; 3])?;
        assert_eq!(result.read::<f32>(), [level], "{min_filter:?} {mag_filter:?}");
    }
    Ok(())
}

#[test]
fn a_store_follows_the_view_when_the_shader_declares_another_format() -> Result<()> {
    // The validation layer objects to the mismatch.
    let gpu = options().validation(false).open()?;
    let image = gpu.image(ImageInfo::new(Format::B8G8R8A8_UNORM, 1, 1).usage(vk::ImageUsageFlags::STORAGE))?;
    let source = "layout(binding = 0, rgba8) writeonly uniform image2D image;
                  void main() { imageStore(image, ivec2(0), vec4(1.0, 0.2, 0.0, 0.6)); }";
    dispatch(&gpu, source, &[image.storage()], [1; 3])?;
    assert_eq!(image.read::<[u8; 4]>()?, [[0, 51, 255, 153]]);
    Ok(())
}
