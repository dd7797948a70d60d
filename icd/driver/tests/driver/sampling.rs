//! Each kind of sampling, against the formulas of the specification.

use std::array::from_fn;

use vk::{Filter, SamplerAddressMode as Address};

use crate::harness::*;

const RGBA32F: Format = Format::R32G32B32A32_SFLOAT;

/// Evaluates `expression` for each pixel, with its integer position in `p` and the image in `t`.
fn evaluate(gpu: &Gpu, kind: &str, descriptor: Descriptor, expression: &str) -> Result<Vec<[f32; 4]>> {
    let canvas = Canvas::with(gpu, |pass| pass)?;
    let set = gpu.descriptors(&[descriptor])?;
    let fragment = format!(
        "layout(binding = 0) uniform {kind} t;
        void main() {{ vec2 p = floor(gl_FragCoord.xy); color = vec4({expression}); }}"
    );
    let pipeline = canvas.shaded(&fragment)?.sets(&[&set]).build()?;
    canvas.render(&rectangle(0..16, 0..16, 0.0, [0.0; 4]), |cmd| cmd.bind(&pipeline).sets(&[&set]).draw(0..6))
}

fn sampler(gpu: &Gpu, filter: Filter) -> Result<Object<vk::Sampler>> {
    gpu.sampler(sampler_info(filter, Address::CLAMP_TO_EDGE))
}

/// An RGBA32F image whose texels hold their column, row, layer or slice, and level.
fn coordinates(gpu: &Gpu, info: ImageInfo) -> Result<Image> {
    let image = gpu.image(info)?;
    for level in 0..info.levels {
        let vk::Extent3D { width, height, depth } = info.level_extent(level);
        let texel = |index: u32| {
            [index % width, index / width % height, index / (width * height), level].map(|value| value as f32)
        };
        image.write(level, &(0..width * height * depth * info.layers).map(texel).collect::<Vec<_>>())?;
    }
    Ok(image)
}

fn wrap(mode: Address, index: i32, size: i32) -> Option<i32> {
    let mirror = |index: i32| if index < 0 { -1 - index } else { index };
    match mode {
        Address::REPEAT => Some(index.rem_euclid(size)),
        Address::MIRRORED_REPEAT => Some(size - 1 - mirror(index.rem_euclid(2 * size) - size)),
        Address::CLAMP_TO_EDGE => Some(index.clamp(0, size - 1)),
        Address::CLAMP_TO_BORDER => (0..size).contains(&index).then_some(index),
        _ => Some(mirror(index).min(size - 1)),
    }
}

#[test]
fn each_address_mode_wraps_nearest_and_bilinear_filtering() -> Result<()> {
    let gpu = gpu()?;
    let texel = |x: i32, y: i32| [x * 50, y * 100, (x + y) % 2 * 255, 17 * x * y].map(|value| value as u8);
    let texels: Vec<_> = (0..15).map(|index| texel(index % 5, index / 5)).collect();
    let image = gpu.texture(ImageInfo::new(Format::R8G8B8A8_UNORM, 5, 3), &texels)?;
    for (mode, filter) in
        (0..5).map(Address::from_raw).flat_map(|mode| [(mode, Filter::NEAREST), (mode, Filter::LINEAR)])
    {
        let sampler = gpu.sampler(sampler_info(filter, mode).border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE))?;
        let pixels =
            evaluate(&gpu, "sampler2D", image.sampled(&sampler), "texture(t, (p * 1.25 - 6.125) / vec2(5, 3))")?;
        let fetch = |x, y| {
            wrap(mode, x, 5)
                .zip(wrap(mode, y, 3))
                .map_or([1.0; 4], |(x, y)| texel(x, y).map(|value| f32::from(value) / 255.0))
        };
        assert_pixels(&pixels, 2.0 / 255.0, |x, y| {
            let [u, v] = [x, y].map(|pixel| pixel as f32 * 1.25 - 6.125);
            if filter == Filter::NEAREST {
                return fetch(u.floor() as i32, v.floor() as i32);
            }
            let taps = |at: f32| {
                [0.0, 1.0].map(|side| (at - 0.5).floor() + side).map(|tap| (tap as i32, 1.0 - (tap + 0.5 - at).abs()))
            };
            let four =
                taps(u).map(|(x, across)| taps(v).map(|(y, down)| fetch(x, y).map(|value| value * across * down)));
            from_fn(|channel| four.as_flattened().iter().map(|tap| tap[channel]).sum())
        });
    }
    Ok(())
}

#[test]
fn the_level_of_detail_comes_from_derivatives_gradients_or_the_shader() -> Result<()> {
    let gpu = gpu()?;
    let image = coordinates(&gpu, ImageInfo::new(RGBA32F, 64, 64).mipmapped())?;
    let trilinear = gpu.sampler(sampler_info(Filter::LINEAR, Address::REPEAT).mip_lod_bias(0.25).max_lod(4.5))?;
    let levels = "texture(t, p / 16.0).w, texture(t, p / 32.0, 0.5).w, textureLod(t, p, p.x / 2.0).w,
                  textureGrad(t, p, vec2(0, 0.125), vec2(0.01, 0)).w";
    let pixels = evaluate(&gpu, "sampler2D", image.sampled(&trilinear), levels)?;
    assert_pixels(&pixels, 1.0 / 16.0, |x, _| [2.25, 1.75, (x as f32 / 2.0 + 0.25).min(4.5), 3.25]);
    Ok(())
}

/// Vulkan leaves this undefined, but programs rely on it, since GPUs interpolate inputs for whole quads.
#[test]
fn an_input_keeps_its_derivatives_after_a_discard_and_in_a_branch() -> Result<()> {
    let canvas = Canvas::new()?;
    let image = coordinates(&canvas.gpu, ImageInfo::new(RGBA32F, 64, 64).mipmapped())?;
    let set = canvas.gpu.descriptors(&[image.sampled(&sampler(&canvas.gpu, Filter::NEAREST)?)])?;
    let fragment = "layout(binding = 0) uniform sampler2D t; layout(location = 0) in vec4 value;
        void main() {
            if (int(gl_FragCoord.x) % 3 == 0) discard;
            color = vec4(texture(t, value.xy).w);
            if (int(gl_FragCoord.y) % 3 == 0) color.x = texture(t, value.zw).w;
        }";
    let pipeline = canvas.shaded(fragment)?.sets(&[&set]).build()?;
    let corner = |(x, y): (f32, f32)| vertex(x, y, 0.0, [x / 16.0, y / 16.0, x / 32.0, y / 32.0]);
    let triangle = [(0.0, 0.0), (32.0, 0.0), (0.0, 32.0)].map(corner);
    let pixels = canvas.render(&triangle, |cmd| cmd.bind(&pipeline).sets(&[&set]).draw(0..3))?;
    assert_pixels(&pixels, 0.0, |x, y| match (x % 3, y % 3) {
        (0, _) => [0.0; 4],
        (_, 0) => [1.0, 2.0, 2.0, 2.0],
        _ => [2.0; 4],
    });
    Ok(())
}

#[test]
fn each_pixel_of_a_quad_may_sample_its_own_image_with_the_derivatives_of_all() -> Result<()> {
    let canvas = Canvas::new()?;
    let (gpu, sizes) = (&canvas.gpu, [16, 64, 32]);
    let images = sizes.map(|size| coordinates(gpu, ImageInfo::new(RGBA32F, size, size).mipmapped()).unwrap());
    let nearest = sampler(gpu, Filter::NEAREST)?;
    let [first, second, third] = images.each_ref().map(|image| image.sampled(&nearest));
    let set = gpu.descriptors(&[first.and(second).and(third)])?;
    let fragment = "\n#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D t[3];
        void main() {
            ivec2 p = ivec2(gl_FragCoord.xy);
            color = texture(t[nonuniformEXT((p.x / (1 + p.y / 4) + p.y) % 3)], gl_FragCoord.xy / 16);
        }";
    let pipeline = canvas.shaded(fragment)?.sets(&[&set]).build()?;
    let pixels =
        canvas.render(&rectangle(0..16, 0..16, 0.0, [0.0; 4]), |cmd| cmd.bind(&pipeline).sets(&[&set]).draw(0..6))?;
    assert_pixels(&pixels, 0.0, |x, y| {
        [x as f32, y as f32, 0.0, [0.0, 2.0, 1.0][((x / (1 + y / 4) + y) % 3) as usize]]
    });
    Ok(())
}

#[test]
fn a_view_selects_levels_and_layers_and_swizzles() -> Result<()> {
    let gpu = gpu()?;
    let image = coordinates(&gpu, ImageInfo::new(RGBA32F, 32, 32).mipmapped().layers(6))?;
    let view = image.view_with(|view| {
        view.subresource_range =
            view.subresource_range.base_mip_level(1).level_count(2).base_array_layer(2).layer_count(3);
        view.components = vk::ComponentMapping::default().r(vk::ComponentSwizzle::G).g(vk::ComponentSwizzle::ONE);
    })?;
    let descriptor = Descriptor::combined(&view, &sampler(&gpu, Filter::NEAREST)?);
    let pixels = evaluate(
        &gpu,
        "sampler2DArray",
        descriptor.clone(),
        "textureLod(t, vec3((p + 0.5) / 16.0, p.x * 0.3 - 1.05), 5.0)",
    )?;
    assert_pixels(&pixels, 0.0, |x, y| {
        [(y / 2) as f32, 1.0, 2.0 + (x as f32 * 0.3 - 1.05).round().clamp(0.0, 2.0), 2.0]
    });
    let sizes = evaluate(&gpu, "sampler2DArray", descriptor, "textureSize(t, 1), textureQueryLevels(t)")?;
    assert_pixels(&sizes, 0.0, |_, _| [8.0, 8.0, 3.0, 2.0]);
    Ok(())
}

#[test]
fn a_3d_image_is_filtered_along_three_axes() -> Result<()> {
    let gpu = gpu()?;
    let image = coordinates(&gpu, ImageInfo::new(RGBA32F, 4, 4).depth(4))?;
    let pixels = evaluate(
        &gpu,
        "sampler3D",
        image.sampled(&sampler(&gpu, Filter::LINEAR)?),
        "texture(t, vec3(p, 15.0 - p.x) / 16.0)",
    )?;
    assert_pixels(&pixels, 0.02, |x, y| [x, y, 15 - x, 0].map(|step| (step as f32 / 4.0 - 0.5).clamp(0.0, 3.0)));
    Ok(())
}

#[test]
fn a_direction_selects_a_cube_face_and_a_texel_on_it() -> Result<()> {
    let gpu = gpu()?;
    let cube = coordinates(&gpu, ImageInfo::new(RGBA32F, 8, 8).cube())?;
    let directions = "textureLod(t, vec3[](vec3(8, 3, p.x - 7.5), vec3(-8, 3, p.x - 7.5), vec3(3, 8, p.x - 7.5),
                      vec3(3, -8, p.x - 7.5), vec3(3, p.x - 7.5, 8), vec3(3, p.x - 7.5, -8))[int(p.y) % 6], 0.0)";
    let pixels = evaluate(&gpu, "samplerCube", cube.sampled(&sampler(&gpu, Filter::NEAREST)?), directions)?;
    assert_pixels(&pixels, 0.0, |x, y| {
        let (face, moving) = (y % 6, x as f32 - 7.5);
        let on_face = [[-moving, -3.0], [moving, -3.0], [3.0, moving], [3.0, -moving], [3.0, -moving], [-3.0, -moving]];
        let [s, t] = on_face[face as usize].map(|coordinate| (coordinate / 2.0 + 4.0).floor());
        [s, t, face as f32, 0.0]
    });
    Ok(())
}

#[test]
fn cube_filtering_crosses_edges() -> Result<()> {
    let gpu = gpu()?;
    let cube = coordinates(&gpu, ImageInfo::new(RGBA32F, 2, 2).cube())?;
    let pixels = evaluate(
        &gpu,
        "samplerCube",
        cube.sampled(&sampler(&gpu, Filter::LINEAR)?),
        "texture(t, vec3(p.x / 16.0, 0, 1)).z",
    )?;
    // Past the last texel centre of face +Z (4), the weight of face +X (0) grows to one half at the edge.
    assert_pixels(&pixels, 0.02, |x, _| [4.0 * (1.0 - (x as f32 / 16.0 - 0.5).max(0.0)); 4]);
    Ok(())
}

#[test]
fn depth_comparisons_are_filtered_after_comparing() -> Result<()> {
    let gpu = gpu()?;
    let shadow_map = gpu.texture(ImageInfo::new(Format::D16_UNORM, 2, 1), &[0x4400u16, 0xc400])?;
    let comparing =
        sampler_info(Filter::LINEAR, Address::CLAMP_TO_EDGE).compare_enable(true).compare_op(vk::CompareOp::LESS);
    let pixels = evaluate(
        &gpu,
        "sampler2DShadow",
        shadow_map.sampled(&gpu.sampler(comparing)?),
        "texture(t, vec3(p.x, 0, p.y) / 16.0)",
    )?;
    assert_pixels(&pixels, 0.01, |x, y| {
        let right = (x as f32 / 8.0 - 0.5).clamp(0.0, 1.0);
        [f32::from(y <= 4) * (1.0 - right) + f32::from(y <= 12) * right; 4]
    });
    Ok(())
}

#[test]
fn gathers_fetches_offsets_and_projection_reach_the_right_texels() -> Result<()> {
    let gpu = gpu()?;
    let image = coordinates(&gpu, ImageInfo::new(RGBA32F, 32, 32).mipmapped())?;
    let nearest = sampler(&gpu, Filter::NEAREST)?;
    let check = |expression, expected: fn(f32, f32) -> [f32; 4]| -> Result<()> {
        assert_pixels(&evaluate(&gpu, "sampler2D", image.sampled(&nearest), expression)?, 0.0, |x, y| {
            expected(x as f32, y as f32)
        });
        Ok(())
    };
    check("textureGather(t, (p + 1.0) / 32.0, 0)", |x, _| [x, x + 1.0, x + 1.0, x])?;
    check("textureGatherOffset(t, (p + 1.0) / 32.0, ivec2(0, 3), 1)", |_, y| [y + 4.0, y + 4.0, y + 3.0, y + 3.0])?;
    check("texelFetch(t, ivec2(p.yx), 1)", |x, y| [y, x, 0.0, 1.0])?;
    check("textureOffset(t, (p + 8.5) / 32.0, ivec2(-3, 5))", |x, y| [x + 5.0, y + 13.0, 0.0, 0.0])?;
    check("textureProj(t, vec3(p + 0.5, 32))", |x, y| [x, y, 0.0, 0.0])
}

#[test]
fn formats_decode_to_their_values() -> Result<()> {
    let gpu = gpu()?;
    let cases: [(_, &[u8], _); 8] = [
        (Format::B8G8R8A8_SRGB, &[188, 10, 255, 51], [1.0, 0.003_035, 0.502_886, 0.2]),
        (Format::R8G8_SNORM, &[0x80, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
        (Format::R5G6B5_UNORM_PACK16, &0x0aa0_u16.to_le_bytes(), [1.0 / 31.0, 1.0 / 3.0, 0.0, 1.0]),
        (Format::A2B10G10R10_UNORM_PACK32, &0x7ff5_5400_u32.to_le_bytes(), [0.0, 1.0 / 3.0, 1.0, 1.0 / 3.0]),
        (Format::R16G16_SFLOAT, &[0x00, 0xc1, 0x00, 0x34], [-2.5, 0.25, 0.0, 1.0]),
        (Format::B10G11R11_UFLOAT_PACK32, &(0x3c0_u32 | 0x420 << 11 | 0x1c0 << 22).to_le_bytes(), [1.0, 3.0, 0.5, 1.0]),
        (
            Format::E5B9G9R9_UFLOAT_PACK32,
            &(256_u32 | 128 << 9 | 384 << 18 | 17 << 27).to_le_bytes(),
            [2.0, 1.0, 3.0, 1.0],
        ),
        // The first texel of a block between pure red and pure blue, a third of the way along.
        (Format::BC1_RGB_UNORM_BLOCK, &[0x00, 0xf8, 0x1f, 0x00, 2, 0, 0, 0], [2.0 / 3.0, 0.0, 1.0 / 3.0, 1.0]),
    ];
    let nearest = sampler(&gpu, Filter::NEAREST)?;
    for (format, bytes, expected) in cases {
        let image = gpu.texture(ImageInfo::new(format, 1, 1), bytes)?;
        assert_pixels(&evaluate(&gpu, "sampler2D", image.sampled(&nearest), "texture(t, p)")?, 1.0 / 255.0, |_, _| {
            expected
        });
    }
    Ok(())
}

#[test]
fn integer_images_and_texel_buffers_keep_their_values() -> Result<()> {
    let gpu = gpu()?;
    let values: Vec<[i16; 2]> = (0..16).map(|index| [index * -2000, index]).collect();
    let expected = |x, _| [x as f32 * -2000.0, x as f32, 0.0, 1.0];
    let image = gpu.texture(
        ImageInfo { view_type: vk::ImageViewType::TYPE_1D, ..ImageInfo::new(Format::R16G16_SINT, 16, 1) },
        &values,
    )?;
    let sampled = image.sampled(&sampler(&gpu, Filter::NEAREST)?);
    assert_pixels(&evaluate(&gpu, "isampler1D", sampled, "texture(t, (p.x + 0.5) / 16.0)")?, 0.0, expected);
    let texels = Descriptor::texel_buffer(
        vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        &gpu.buffer(&values)?.view(Format::R16G16_SINT)?,
    );
    assert_pixels(&evaluate(&gpu, "isamplerBuffer", texels, "texelFetch(t, int(p.x))")?, 0.0, expected);
    Ok(())
}

#[test]
fn a_separate_sampler_serves_an_array_of_images() -> Result<()> {
    let gpu = gpu()?;
    let image = |value: f32| gpu.texture(ImageInfo::new(Format::R32_SFLOAT, 1, 1), &[value]);
    let [first, second, third] =
        [image(3.0)?, image(5.0)?, image(8.0)?].map(|each| Descriptor::image(vk::DescriptorType::SAMPLED_IMAGE, &each));
    let results = gpu.buffer(&[0f32; 3])?;
    let source = "
        layout(binding = 0) uniform texture2D images[3];
        layout(binding = 1) uniform sampler shared_sampler;
        layout(binding = 2) buffer B { float results[]; };
        void main() {
            uint i = gl_WorkGroupID.x;
            results[i] = texture(sampler2D(images[2 - i], shared_sampler), vec2(0.5)).r;
        }";
    let descriptors =
        [first.and(second).and(third), Descriptor::sampler(&sampler(&gpu, Filter::NEAREST)?), results.storage()];
    dispatch(&gpu, source, &descriptors, [3, 1, 1])?;
    assert_eq!(results.read::<f32>(), [8.0, 5.0, 3.0]);
    Ok(())
}

#[test]
fn clamping_to_the_edge_ignores_an_infinite_neighbour() -> Result<()> {
    let gpu = gpu()?;
    let image = gpu.texture(ImageInfo::new(Format::R32_SFLOAT, 4, 2), &[[2.0, f32::INFINITY, f32::NAN, 3.0]; 2])?;
    let edges = "texture(t, vec2(-p.x, p.y / 16.0)).x, texture(t, vec2(1.0 + p.x, p.y / 16.0)).x,
                 texture(t, vec2(0.125, 0.5)).x, isinf(texture(t, vec2(0.375, p.y)).x)";
    let pixels = evaluate(&gpu, "sampler2D", image.sampled(&sampler(&gpu, Filter::LINEAR)?), edges)?;
    assert_each(&pixels, |_| [2.0, 3.0, 2.0, 1.0]);
    Ok(())
}

#[test]
fn an_image_of_one_layer_may_be_read_as_an_array() -> Result<()> {
    /// `VK_IMAGE_CREATE_ALIAS_SINGLE_LAYER_DESCRIPTOR_BIT_KHR`, of `VK_KHR_maintenance11`, which the layer does not know.
    const ALIASES: vk::ImageCreateFlags = vk::ImageCreateFlags::from_raw(1 << 22);
    let gpu = direct_options().extension(c"VK_KHR_maintenance11").open()?;
    let image = gpu.texture(ImageInfo { flags: ALIASES, ..ImageInfo::new(Format::R32_SFLOAT, 2, 1) }, &[3f32, 5.0])?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
    let source = "layout(binding = 0) uniform sampler2DArray layers; layout(binding = 1) buffer B { vec4 b; };
        void main() {
            b = vec4(textureLod(layers, vec3(0.5, 0.5, 7), 0).r, texelFetch(layers, ivec3(1, 0, 0), 0).r, textureSize(layers, 0).xz);
        }";
    let results = gpu.buffer(&[0f32; 4])?;
    dispatch(&gpu, source, &[image.sampled(&sampler), results.storage()], [1; 3])?;
    assert_eq!(results.read::<f32>(), [4.0, 5.0, 2.0, 1.0]);
    Ok(())
}
