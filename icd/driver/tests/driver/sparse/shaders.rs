//! Sampling, storage access and residency codes on partially resident images.

use vk::{Filter, SamplerAddressMode as Mode};

use super::*;

#[test]
fn sampling_gives_the_bits_of_an_ordinary_image() -> Result<()> {
    let gpu = sparse_gpu()?;
    let flat = |format| ImageInfo::new(format, 520, 264).mipmapped();
    let cases = [
        (flat(Format::R8G8B8A8_SRGB), 4.0, "2D", "xy"),
        (flat(Format::BC1_RGBA_UNORM_BLOCK), 8.0, "2D", "xy"),
        (flat(Format::R16_UNORM).layers(2), 2.0, "2DArray", "xyz"),
        (ImageInfo::new(Format::R32G32B32A32_SFLOAT, 70, 70).cube().mipmapped(), 16.0, "Cube", "xyz"),
        (ImageInfo::new(Format::R8_UNORM, 70, 40).depth(40).mipmapped(), 1.0, "3D", "xyz"),
    ];
    for (info, bytes, kind, coordinate) in cases {
        let (sparse, ordinary) = (partial(&gpu, info)?, gpu.image(info)?);
        let (_memory, block) = (bind_backwards(&gpu, &sparse)?, if bytes == 8.0 { 4 } else { 1 });
        for level in 0..info.levels {
            let vk::Extent3D { width, height, depth } = info.level_extent(level);
            let count = width.div_ceil(block) * height.div_ceil(block) * depth * info.layers;
            // Without that bit, no float is infinite.
            let words: Vec<_> =
                noise((count as f32 * bytes / 4.0).ceil() as u32).iter().map(|it| it & !(1 << 30)).collect();
            [&sparse, &ordinary].into_iter().try_for_each(|image| image.write(level, &words))?;
        }
        let source = format!(
            "layout(local_size_x = 64) in;
             layout(binding = 0) uniform sampler{kind} image;
             layout(binding = 1) buffer B {{ vec4 b[]; }};
             void main() {{
                 uint i = gl_GlobalInvocationID.x;
                 vec4 p = fract(i * vec4(0.618034, 0.754878, 0.569840, 0.414214));
                 b[i] = textureLod(image, p.{coordinate} * 2.4 - 1.2, p.w * p.w * 9);
             }}"
        );
        for (filter, mode) in [(Filter::LINEAR, Mode::REPEAT), (Filter::NEAREST, Mode::CLAMP_TO_BORDER)] {
            let sampler = gpu.sampler(sampler_info(filter, mode))?;
            let [found, expected] = [&sparse, &ordinary].map(|image| -> Result<Vec<u32>> {
                let results = gpu.zeroed_buffer(1024 * 16)?;
                dispatch(&gpu, &source, &[Descriptor::combined(image, &sampler), results.storage()], [16, 1, 1])?;
                Ok(results.read())
            });
            assert!(found? == expected?, "{filter:?} of {info:?}");
        }
    }
    Ok(())
}

#[test]
fn an_instruction_is_resident_if_all_texels_with_a_weight_are() -> Result<()> {
    let source = "#extension GL_ARB_sparse_texture2 : require
        layout(binding = 0) uniform sampler2D image;
        layout(binding = 1) uniform sampler2D ordinary;
        layout(binding = 2) buffer B { vec2 b[]; };
        vec4 t;
        vec2 both(int code) { return vec2(sparseTexelsResidentARB(code), t.x); }
        void main() {
            b[0] = both(sparseTextureLodARB(image, vec2(127.5 / 256, 0.5), 0, t));
            b[1] = both(sparseTextureLodARB(image, vec2(127.75 / 256, 0.5), 0, t));
            b[2] = both(sparseTextureLodARB(image, vec2(0.75, 0.5), 0, t));
            b[3] = both(sparseTextureLodARB(image, vec2(2.0, 0.5), 0, t));
            b[4] = both(sparseTextureLodARB(image, vec2(0.25, 0.5), 0.5, t));
            b[5] = both(sparseTexelFetchARB(image, ivec2(127, 3), 0, t));
            b[6] = both(sparseTexelFetchARB(image, ivec2(128, 3), 0, t));
            b[7] = both(sparseTextureGatherARB(image, vec2(127.0 / 256, 0.5), t));
            b[8] = both(sparseTextureGatherARB(image, vec2(128.0 / 256, 0.5), t));
            b[9] = both(sparseTextureLodARB(ordinary, vec2(0.5), 0, t));
        }";
    let gpu = sparse_gpu()?;
    let (image, memory) = (partial(&gpu, ImageInfo::new(Format::R32_SFLOAT, 256, 128).mipmapped())?, memory(&gpu, 1)?);
    gpu.bind_texels(&image, [0; 3], [128, 128, 1], Some((&memory, 0)))?;
    gpu.run(|cmd| cmd.clear_color(&image, vk::ClearColorValue { float32: [8.0; 4] }))?;
    let ordinary = gpu.texture(ImageInfo::new(Format::R32_SFLOAT, 1, 1), &[3f32])?;
    let bordered =
        sampler_info(Filter::LINEAR, Mode::CLAMP_TO_BORDER).border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE);
    let (sampler, results) = (gpu.sampler(bordered)?, gpu.zeroed_buffer(80)?);
    let [image, ordinary] = [&image, &ordinary].map(|image| Descriptor::combined(image, &sampler));
    dispatch(&gpu, source, &[image, ordinary, results.storage()], [1; 3])?;
    let expected = [[1, 8], [0, 6], [0, 0], [1, 1], [0, 4], [1, 8], [0, 0], [1, 8], [0, 8], [1, 3]];
    assert_eq!(results.read::<[f32; 2]>(), expected.map(|pair| pair.map(|it| it as f32)));
    Ok(())
}

#[test]
fn stores_and_atomics_reach_resident_texels_alone() -> Result<()> {
    let source = "#extension GL_ARB_sparse_texture2 : require
        layout(local_size_x = 4) in;
        layout(binding = 0, r32ui) volatile uniform uimage2D image;
        layout(binding = 1) buffer B { uvec4 b[]; };
        void main() {
            uint lane = gl_LocalInvocationIndex;
            ivec2 p = ivec2(lane * 128 + 5, 100);
            imageStore(image, p, uvec4(10 + lane));
            uint old = imageAtomicAdd(image, p, 100);
            uvec4 t;
            bool resident = sparseTexelsResidentARB(sparseImageLoadARB(image, p, t));
            b[lane] = uvec4(old, t.x, t.w, resident);
        }";
    let gpu = sparse_gpu()?;
    let (image, memory) = (partial(&gpu, ImageInfo::new(Format::R32_UINT, 384, 128))?, memory(&gpu, 2)?);
    gpu.bind_texels(&image, [128, 0, 0], [256, 128, 1], Some((&memory, 0)))?;
    let results = gpu.zeroed_buffer(64)?;
    dispatch(&gpu, source, &[image.storage(), results.storage()], [1; 3])?;
    // The last texel is outside the image.
    assert_eq!(results.read::<[u32; 4]>(), [[0, 0, 1, 0], [11, 111, 1, 1], [12, 112, 1, 1], [0, 0, 1, 1]]);
    assert_eq!(image.read::<u32>()?.iter().sum::<u32>(), 111 + 112);
    Ok(())
}
