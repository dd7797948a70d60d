//! Loads, stores, atomics and queries on storage images, inside and outside their bounds.

use crate::harness::*;

#[test]
fn stores_outside_a_view_reach_no_other_texel() -> Result<()> {
    let gpu = gpu()?;
    for qualifier in [", r32ui", ""] {
        let image = gpu.texture(ImageInfo::new(Format::R32_UINT, 3, 2).layers(3), &[7u32; 18])?;
        let middle = image.view(vk::ImageViewType::TYPE_2D_ARRAY, 0..1, 1..2)?;
        let source = format!(
            "layout(local_size_x = 8, local_size_y = 6) in;
             layout(binding = 0{qualifier}) writeonly uniform uimage2DArray image;
             void main() {{
                 ivec3 p = ivec3(gl_GlobalInvocationID) - ivec3(2, 2, 1);
                 imageStore(image, p, uvec4(100 * (p.z + 1) + 10 * p.y + p.x));
             }}"
        );
        dispatch(&gpu, &source, &[Descriptor::image(vk::DescriptorType::STORAGE_IMAGE, &middle)], [1, 1, 3])?;
        assert_each(
            &image.read::<u32>()?,
            |index| if index / 6 == 1 { 100 + index % 6 / 3 * 10 + index % 3 } else { 7 },
        );
    }
    Ok(())
}

#[test]
fn loads_outside_an_image_give_zero_and_the_default_alpha() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.texture(ImageInfo::new(Format::R32_SFLOAT, 2, 2), &[1f32, 2.0, 3.0, 4.0])?;
    let results = gpu.buffer(&[[9f32; 4]; 4])?;
    let source = "layout(local_size_x = 4) in;
                  layout(binding = 0, r32f) readonly uniform image2D image;
                  layout(binding = 1) buffer B { vec4 results[]; };
                  void main() { int i = int(gl_LocalInvocationIndex); results[i] = imageLoad(image, ivec2(i - 1, 1)); }";
    dispatch(&gpu, source, &[image.storage(), results.storage()], [1; 3])?;
    assert_eq!(results.read::<[f32; 4]>(), [0.0, 3.0, 4.0, 0.0].map(|red| [red, 0.0, 0.0, 1.0]));
    Ok(())
}

#[test]
fn a_store_without_a_format_takes_the_views_channel_order() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.image(ImageInfo::new(Format::B8G8R8A8_UNORM, 1, 1).usage(vk::ImageUsageFlags::STORAGE))?;
    let source = "layout(binding = 0) writeonly uniform image2D image;
                  void main() { imageStore(image, ivec2(0), vec4(2.0, 0.2, -1.0, 0.6)); }";
    dispatch(&gpu, source, &[image.storage()], [1; 3])?;
    assert_eq!(image.read::<[u8; 4]>()?, [[0, 51, 255, 153]]);
    Ok(())
}

#[test]
fn atomics_count_every_invocation_whose_texel_exists() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.texture(ImageInfo::new(Format::R32_UINT, 2, 1).depth(2), &[0u32; 4])?;
    let source = "layout(local_size_x = 3, local_size_y = 3) in;
                  layout(binding = 0, r32ui) uniform uimage3D image;
                  void main() {
                      ivec2 p = ivec2(gl_LocalInvocationID);
                      imageAtomicAdd(image, ivec3(p.x, 0, p.y), p.x + imageSize(image).z * p.y + 1);
                  }";
    dispatch(&gpu, source, &[image.storage()], [500, 1, 1])?;
    assert_eq!(image.read::<u32>()?, [500, 1000, 1500, 2000]);
    Ok(())
}
