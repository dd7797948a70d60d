//! NaNs and denormals on their way through shaders, attachments and transfers.

use vk::{BlendFactor as Factor, FormatFeatureFlags as Feature};

use crate::harness::*;

const NAN: u32 = 0x7fc0_0000;
const PAYLOADS: [u32; 3] = [0xffc1_2345, 0x7fd5_4321, 0x7f80_0001];
const DENORMAL: u32 = 0x0012_3456;
const RGBA32F: Format = Format::R32G32B32A32_SFLOAT;

/// A fragment shader that writes its push constant.
const PUSHED: &str = "
    layout(push_constant) uniform P { vec4 pushed; };
    layout(location = 0) out vec4 color;
    void main() { color = pushed; }";

fn with_and_without_avx2(body: fn() -> Result<()>) -> Result<()> {
    own_process(body).env("SWRAST_AVX2", "off").run()?;
    body()
}

/// Fills `target` with `color`, through `blending` if there is any.
fn fill(
    gpu: &Gpu,
    (target, load): (&Image, Load),
    fragment: &Shader,
    blending: Option<[Factor; 2]>,
    color: [u32; 4],
) -> Result<()> {
    let pass = gpu.pass(PassInfo::new().color(target, load))?;
    let mut pipeline = Graphics::full_screen(&pass, fragment)?;
    if let Some([source, destination]) = blending {
        pipeline = pipeline.blend(blend(source, destination));
    }
    let pipeline = pipeline.build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).push(&color).draw(0..3).end())
}

#[test]
fn a_nan_from_arithmetic_of_any_width_is_the_canonical_one() -> Result<()> {
    with_and_without_avx2(|| {
        let source = "#version 460
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_EXT_shader_atomic_float : require
            #extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 8) in;
            layout(binding = 0) buffer In { float x[3]; float sum; };
            layout(binding = 1) buffer Out { uint results[][6]; };
            void main() {
                uint i = gl_LocalInvocationIndex;
                float a = x[i % 3], b = x[(i + 1) % 3], c = x[(i + 2) % 3];
                results[i] = uint[](
                    floatBitsToUint(a * b - c),
                    floatBitsToUint(x[0] * x[1] - x[2]),
                    floatBitsToUint(subgroupAdd(a)),
                    unpackDouble2x32(double(a) * double(b) - double(c)).y,
                    float16BitsToUint16(float16_t(a) * float16_t(b) - float16_t(c)),
                    floatBitsToUint(i < 4 ? a : a + b));
                atomicAdd(sum, a);
            }";
        let options = options().extension(ash::ext::shader_atomic_float::NAME);
        let gpu = options.features::<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT>().open()?;
        let (inputs, results) = (gpu.buffer(&[PAYLOADS[0], PAYLOADS[1], PAYLOADS[2], 0])?, gpu.zeroed_buffer(8 * 24)?);
        dispatch(&gpu, source, &[inputs.storage(), results.storage()], [1; 3])?;
        assert_each(&results.read::<[u32; 6]>(), |i| {
            [NAN, NAN, NAN, 0x7ff8_0000, 0x7e00, if i < 4 { PAYLOADS[i as usize % 3] } else { NAN }]
        });
        assert_eq!(inputs.read::<u32>()[3], NAN);
        Ok(())
    })
}

#[test]
fn an_attachment_keeps_the_bits_that_are_written_and_blends_to_the_canonical_nan() -> Result<()> {
    with_and_without_avx2(|| {
        let (gpu, fragment) = (gpu()?, glsl(Stage::Fragment, PUSHED)?);
        let target = gpu.image(ImageInfo::new(RGBA32F, 4, 4))?;
        let color = [PAYLOADS[0], PAYLOADS[2], DENORMAL, 1f32.to_bits()];
        let cleared = (&target, Load::integers([PAYLOADS[1], PAYLOADS[1], 0, PAYLOADS[0]]));
        fill(&gpu, cleared, &fragment, None, color)?;
        assert_each(&target.read::<[u32; 4]>()?, |_| color);
        fill(&gpu, cleared, &fragment, Some([Factor::SRC_ALPHA, Factor::DST_COLOR]), color)?;
        assert_each(&target.read::<[u32; 4]>()?, |_| [NAN, NAN, DENORMAL, NAN]);
        Ok(())
    })
}

#[test]
fn the_mean_of_samples_with_nans_is_the_canonical_nan() -> Result<()> {
    with_and_without_avx2(|| {
        let fragment = "
            layout(location = 0) out vec4 color;
            void main() { color = vec4(uintBitsToFloat(0xffc00001u + gl_SampleID)); }";
        let gpu = gpu()?;
        let info = ImageInfo::new(RGBA32F, 4, 4);
        let samples = gpu.image(info.samples(4).usage(vk::ImageUsageFlags::COLOR_ATTACHMENT))?;
        let (by_pass, by_command) = (gpu.image(info)?, gpu.image(info)?);
        let pass = gpu.pass(PassInfo::new().color(&samples, Load::color([0.0; 4])).resolve(&by_pass))?;
        let pipeline = Graphics::full_screen(&pass, &glsl(Stage::Fragment, fragment)?)?.build()?;
        gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw(0..3).end().barrier().resolve(&samples, &by_command))?;
        for resolved in [by_pass, by_command] {
            assert_each(&resolved.read::<u32>()?, |_| NAN);
        }
        Ok(())
    })
}

#[test]
fn a_shader_flushes_denormals_in_arithmetic_and_nothing_else_does() -> Result<()> {
    with_and_without_avx2(|| {
        let gpu = gpu()?;
        let [image, blitted] = [gpu.image(ImageInfo::new(RGBA32F, 1, 1))?, gpu.image(ImageInfo::new(RGBA32F, 1, 1))?];
        let half = gpu.texture(ImageInfo::new(Format::R16_SFLOAT, 1, 1), &[1u16])?;
        let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
        for with_doubles in [false, true] {
            gpu.run(|cmd| cmd.clear_color(&image, vk::ClearColorValue { uint32: [DENORMAL; 4] }))?;
            let source = format!(
                "layout(binding = 0) buffer B {{ double wide; float fetched, sampled, doubled, small; }};
                layout(binding = 1) uniform sampler2D image;
                layout(binding = 2) uniform sampler2D halves;
                void main() {{
                    if ({with_doubles}) wide *= 2.0;
                    fetched = texelFetch(image, ivec2(0), 0).r;
                    sampled = textureLod(image, vec2(0.5), 0.0).r;
                    doubled = fetched * 2.0;
                    small = textureLod(halves, vec2(0.5), 0.0).r * 2.0;
                }}"
            );
            let buffer = gpu.buffer(&[3u32, 0, 1, 1, 1, 1])?;
            dispatch(&gpu, &source, &[buffer.storage(), image.sampled(&sampler), half.sampled(&sampler)], [1; 3])?;
            let wide = if with_doubles { 6 } else { 3 };
            assert_eq!(buffer.read::<u32>(), [wide, 0, DENORMAL, DENORMAL, 0, f32::EPSILON.to_bits()]);
            // This runs on the thread that ran the shader.
            gpu.run(|cmd| cmd.blit_level((&image, 0), (&blitted, 0), vk::Filter::LINEAR))?;
            assert_eq!(blitted.read::<u32>()?, [DENORMAL; 4]);
        }
        Ok(())
    })
}

#[test]
fn a_power_of_a_negative_colour_is_black() -> Result<()> {
    let gpu = gpu()?;
    let fragment = PUSHED.replace("= pushed", "= vec4(pow(pushed.rgb, pushed.aaa), 1)");
    let target = gpu.image(ImageInfo::new(Format::R8G8B8A8_SRGB, 4, 4))?;
    let color = [-0.03, 0.03, 1.0, 1.0].map(f32::to_bits);
    fill(&gpu, (&target, Load::color([0.5; 4])), &glsl(Stage::Fragment, &fragment)?, None, color)?;
    assert_each(&target.read::<[u8; 4]>()?, |_| [0, 48, 255, 255]);
    Ok(())
}

#[test]
fn nan_is_stored_as_zero_in_every_normalised_format() -> Result<()> {
    let gpu = options().validation(false).open()?;
    let fragment = glsl(Stage::Fragment, PUSHED)?;
    let store = glsl(
        Stage::Compute,
        "layout(push_constant) uniform P { vec4 pushed; };
        layout(binding = 0) writeonly uniform image2D image;
        void main() { imageStore(image, ivec2(0), pushed); }",
    )?;
    let nans = [NAN, PAYLOADS[0], PAYLOADS[2], NAN | 1 << 31];
    let floats = gpu.texture(ImageInfo::new(RGBA32F, 1, 1), &nans)?;
    let is_normalised = |format: &Format| ["NORM", "SRGB"].iter().any(|kind| format!("{format:?}").contains(kind));
    let mut checked = 0;
    for format in (1..Format::D16_UNORM.as_raw()).map(Format::from_raw).filter(is_normalised) {
        let features = gpu.format_features(format);
        if !features.contains(Feature::TRANSFER_DST) {
            continue;
        }
        let image = gpu.image(ImageInfo::new(format, 1, 1))?;
        let mut check = |way: &str, feature: Feature, write: &dyn Fn() -> Result<()>| -> Result<()> {
            if features.contains(feature) {
                gpu.run(|cmd| cmd.clear_color(&image, vk::ClearColorValue { float32: [1.0; 4] }))?;
                write()?;
                assert!(image.read::<u8>()?.iter().all(|&byte| byte == 0), "{way} of {format:?}");
                checked += 1;
            }
            Ok(())
        };
        let white = (&image, Load::color([1.0; 4]));
        check("a clear", Feature::TRANSFER_DST, &|| {
            gpu.run(|cmd| cmd.clear_color(&image, vk::ClearColorValue { uint32: nans }))
        })?;
        check("a blit", Feature::BLIT_DST, &|| {
            gpu.run(|cmd| cmd.blit_level((&floats, 0), (&image, 0), vk::Filter::NEAREST))
        })?;
        check("a draw", Feature::COLOR_ATTACHMENT, &|| fill(&gpu, white, &fragment, None, nans))?;
        check("a blend", Feature::COLOR_ATTACHMENT_BLEND, &|| {
            fill(&gpu, (&image, Load::color([0.0; 4])), &fragment, Some([Factor::ONE; 2]), nans)
        })?;
        check("a store", Feature::STORAGE_IMAGE, &|| {
            let set = gpu.descriptors(&[image.storage()])?;
            let pipeline = gpu.compute(&store, &[&set])?;
            gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&nans).dispatch([1; 3]))
        })?;
    }
    assert!(checked > 100, "only {checked} cases ran");
    Ok(())
}
