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

/// Eight invocations each load a texel with `load`, in which `i` is their index, from `t`, whose format and type are given.
fn loaded<T: bytemuck::Pod>(gpu: &Gpu, [format, kind]: [&str; 2], t: Descriptor, load: &str) -> Result<Vec<[T; 4]>> {
    let vector = if kind.starts_with("uimage") { "uvec4" } else { "vec4" };
    let source = format!(
        "#extension GL_EXT_nonuniform_qualifier : require
         layout(local_size_x = 8) in;
         layout(binding = 0, {format}) readonly uniform {kind} t;
         layout(binding = 1) buffer B {{ {vector} results[]; }};
         void main() {{ int i = int(gl_LocalInvocationIndex); results[i] = {load}; }}"
    );
    let results = gpu.buffer(&[[9u32; 4]; 8])?;
    dispatch(gpu, &source, &[t, results.storage()], [1; 3])?;
    Ok(results.read())
}

#[test]
fn a_load_follows_the_view_when_the_shader_declares_another_format() -> Result<()> {
    let gpu = options().validation(false).open()?;
    let flat = ImageInfo::new(Format::B8G8R8A8_UNORM, 2, 1);
    let shapes = [
        ("image1D", ImageInfo { view_type: vk::ImageViewType::TYPE_1D, ..flat }, "i"),
        ("image1DArray", ImageInfo { view_type: vk::ImageViewType::TYPE_1D_ARRAY, ..flat.layers(2) }, "ivec2(i, 1)"),
        ("image2D", flat, "ivec2(i, 0)"),
        ("image2DArray", flat.layers(3), "ivec3(i, 0, 2)"),
        ("image3D", flat.depth(2), "ivec3(i, 0, 1)"),
        ("imageCube", ImageInfo { extent: [2, 2, 1], ..flat.cube() }, "ivec3(i, 1, 5)"),
    ];
    let row = [[255u8, 0, 0, 0], [0, 0, 255, 255]];
    let expected = |index: u32| *[[0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 1.0]].get(index as usize).unwrap_or(&[0f32; 4]);
    for declared in ["rgba32f", "rgba8", "r8"] {
        for (kind, info, position) in shapes {
            // The row that is read comes last.
            let mut texels = vec![[7; 4]; (info.extent.iter().product::<u32>() * info.layers) as usize - 2];
            texels.extend(row);
            let image = gpu.texture(info, &texels)?;
            assert_each(
                &loaded(&gpu, [declared, kind], image.storage(), &format!("imageLoad(t, {position})"))?,
                expected,
            );
        }
        let texels = gpu.buffer(&row)?.view(flat.format)?;
        let texels = Descriptor::texel_buffer(vk::DescriptorType::STORAGE_TEXEL_BUFFER, &texels);
        assert_each(&loaded(&gpu, [declared, "imageBuffer"], texels, "imageLoad(t, i)")?, expected);
    }
    Ok(())
}

#[test]
fn each_lane_loads_in_the_format_of_its_own_view() -> Result<()> {
    let gpu = options().validation(false).open()?;
    let image =
        |format| Ok::<_, anyhow::Error>(gpu.texture(ImageInfo::new(format, 1, 1), &[0x0403_0201u32])?.storage());
    let images = image(Format::R8G8B8A8_UINT)?.and(image(Format::R32_UINT)?).and(image(Format::R16G16_UINT)?);
    let load = "imageLoad(t[nonuniformEXT(i % 3)], ivec2(0))";
    let results = loaded::<u32>(&gpu, ["r32ui", "uimage2D[3]"], images, load)?;
    assert_each(&results, |index| [[1, 2, 3, 4], [0x0403_0201, 0, 0, 1], [0x0201, 0x0403, 0, 1]][index as usize % 3]);
    Ok(())
}
