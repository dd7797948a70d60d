//! A texel has the same value, and a colour the same code, whichever way it goes.

use vk::BlendFactor as Factor;

use crate::harness::*;

const SIDE: u32 = 32;
const TEXELS: usize = (SIDE * SIDE) as usize;

/// Formats with their texel size and their GLSL qualifier, if they have one.
const FORMATS: [(Format, usize, &str); 11] = [
    (Format::R8G8B8A8_UNORM, 4, "rgba8"),
    (Format::B8G8R8A8_UNORM, 4, ""),
    (Format::R8G8B8A8_SRGB, 4, ""),
    (Format::R8G8_UNORM, 2, "rg8"),
    (Format::R8_SRGB, 1, ""),
    (Format::R8G8B8A8_SNORM, 4, "rgba8_snorm"),
    (Format::R5G6B5_UNORM_PACK16, 2, ""),
    (Format::A2B10G10R10_UNORM_PACK32, 4, "rgb10_a2"),
    (Format::R16G16B16A16_UNORM, 8, "rgba16"),
    (Format::R16G16_SFLOAT, 4, "rg16f"),
    (Format::B10G11R11_UFLOAT_PACK32, 4, "r11f_g11f_b10f"),
];

const COPY: &str = "texelFetch(source, ivec2(gl_FragCoord.xy), 0)";

fn info(format: Format) -> ImageInfo {
    ImageInfo::new(format, SIDE, SIDE)
}

/// Bytes in which each position of a texel takes every value.
fn bytes(texel_size: usize) -> Vec<u8> {
    let byte = |texel: usize, position: usize| texel * (2 * position + 1) + texel / 256 * 37 * position + 91 * position;
    (0..TEXELS * texel_size).map(|index| byte(index / texel_size, index % texel_size) as u8).collect()
}

fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn is_float(format: Format) -> bool {
    matches!(format, Format::R16G16_SFLOAT | Format::B10G11R11_UFLOAT_PACK32)
}

fn is_srgb(format: Format) -> bool {
    matches!(format, Format::R8G8B8A8_SRGB | Format::R8_SRGB)
}

fn is_storage(gpu: &Gpu, format: Format) -> bool {
    gpu.format_features(format).contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
}

fn sampler(gpu: &Gpu, filter: vk::Filter) -> Result<Object<vk::Sampler>> {
    gpu.sampler(sampler_info(filter, vk::SamplerAddressMode::CLAMP_TO_EDGE))
}

/// Runs a statement for each texel `at` of a resource that `declaration` names. Gives the bits that it leaves in `value`.
fn for_each_texel(gpu: &Gpu, resource: Descriptor, declaration: &str, statement: &str) -> Result<Vec<[u32; 4]>> {
    let source = format!(
        "#extension GL_EXT_shader_image_load_formatted : enable
         layout(local_size_x = {SIDE}) in;
         layout(binding = 0) buffer Values {{ vec4 values[]; }};
         layout(binding = 1) {declaration};
         void main() {{
             ivec2 at = ivec2(gl_GlobalInvocationID);
             int index = at.y * {SIDE} + at.x;
             vec2 centre = (at + 0.5) / {SIDE};
             vec4 value;
             {statement};
             values[index] = value;
         }}"
    );
    let values = gpu.zeroed_buffer(16 * TEXELS)?;
    dispatch(gpu, &source, &[values.storage(), resource], [1, SIDE, 1])?;
    Ok(values.read())
}

/// Fills the first colour attachment of a pass with an expression of `source`.
fn fill(gpu: &Gpu, pass: PassInfo, source: &Image, color: &str, factors: Option<[Factor; 2]>) -> Result<()> {
    let (pass, set) = (gpu.pass(pass)?, gpu.descriptors(&[source.sampled(&sampler(gpu, vk::Filter::NEAREST)?)])?);
    let declarations = "layout(binding = 0) uniform sampler2D source; layout(location = 0) out vec4 color;";
    let shader = glsl(Stage::Fragment, &format!("{declarations} void main() {{ color = {color}; }}"))?;
    let mut pipeline = Graphics::full_screen(&pass, &shader)?.sets(&[&set]);
    if let Some([source, destination]) = factors {
        pipeline = pipeline.blend(blend(source, destination));
    }
    let pipeline = pipeline.build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&set]).draw(0..3).end())
}

fn as_attributes(gpu: &Gpu, format: Format, buffer: &Buffer) -> Result<Vec<[u32; 4]>> {
    let source = "layout(location = 0) in vec4 value; layout(binding = 0) buffer Values { vec4 values[]; };
        void main() { values[gl_VertexIndex] = value; gl_Position = vec4(2, 2, 0, 1); gl_PointSize = 1; }";
    let values = gpu.zeroed_buffer(16 * TEXELS)?;
    let (canvas, set) = (Canvas::with(gpu, |pass| pass)?, gpu.descriptors(&[values.storage()])?);
    let pipeline = Graphics::new(&canvas.pass, &[&glsl(Stage::Vertex, source)?]).sets(&[&set]);
    let pipeline = pipeline.vertices((buffer.size() / TEXELS) as u32, &[(format, 0)]);
    let pipeline = pipeline.topology(vk::PrimitiveTopology::POINT_LIST).build()?;
    gpu.run(|cmd| {
        cmd.begin(&canvas.pass).bind(&pipeline).sets(&[&set]).vertex_buffers(&[buffer]).draw(0..TEXELS as u32).end()
    })?;
    Ok(values.read())
}

fn as_input_attachment(gpu: &Gpu, image: &Image, floats: &Image) -> Result<Vec<[u32; 4]>> {
    let subpass = Subpass { colors: vec![0], inputs: vec![1], ..Default::default() };
    let pass =
        gpu.pass(PassInfo::new().color(floats, Load::color([9.0; 4])).color(image, Load::Keep).subpass(subpass))?;
    let source = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput source;
        layout(location = 0) out vec4 color; void main() { color = subpassLoad(source); }";
    let set = gpu.descriptors(&[image.input()])?;
    let pipeline = Graphics::full_screen(&pass, &glsl(Stage::Fragment, source)?)?.sets(&[&set]).build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&set]).draw(0..3).end())?;
    floats.read()
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(format: Format, way: &str, found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(found == expected, "{format:?} by {way}: element {index} is {found:x?}, not {expected:x?}");
    }
}

#[test]
fn a_texel_has_the_same_bits_however_it_is_read() -> Result<()> {
    let gpu = gpu()?;
    let (nearest, linear) = (sampler(&gpu, vk::Filter::NEAREST)?, sampler(&gpu, vk::Filter::LINEAR)?);
    let floats = gpu.image(info(Format::R32G32B32A32_SFLOAT))?;
    for (format, size, qualifier) in FORMATS {
        let bytes = bytes(size);
        let (image, buffer) = (gpu.texture(info(format), &bytes)?, gpu.buffer(&bytes)?);
        let sample =
            |sampler, statement| for_each_texel(&gpu, image.sampled(sampler), "uniform sampler2D s", statement);
        let fetched = sample(&nearest, "value = texelFetch(s, at, 0)")?;
        let check = |way: &str, found: Vec<[u32; 4]>| assert_same(format, way, &found, &fetched);

        let expected: Option<fn(u8) -> f32> = match format {
            Format::R8G8B8A8_UNORM | Format::R8G8_UNORM => Some(|code| f32::from(code) / 255.0),
            _ if is_srgb(format) => Some(|code| srgb_to_linear(f64::from(code) / 255.0) as f32),
            _ => None,
        };
        if let Some(expected) = expected {
            let reds: Vec<_> = fetched.iter().map(|texel| texel[0]).collect();
            assert_each(&reds, |index| expected(bytes[index as usize * size]).to_bits());
        }

        check("a nearest sample", sample(&nearest, "value = textureLod(s, centre, 0)")?);
        let gather = "value = vec4(textureGather(s, centre, 0).w, textureGather(s, centre, 1).w,
                                   textureGather(s, centre, 2).w, textureGather(s, centre, 3).w)";
        check("a gather", sample(&nearest, gather)?);
        // A filter makes NaNs canonical, and decodes sRGB with fewer bits.
        if !is_float(format) && !is_srgb(format) {
            check("a linear sample", sample(&linear, "value = textureLod(s, centre, 0)")?);
        }
        if is_storage(&gpu, format) {
            for layout in
                [String::new()].into_iter().chain((!qualifier.is_empty()).then(|| format!("layout({qualifier})")))
            {
                let declaration = format!("{layout} readonly uniform image2D s");
                check(&declaration, for_each_texel(&gpu, image.storage(), &declaration, "value = imageLoad(s, at)")?);
            }
        }
        // The client's buffers have every usage, so a view's format must be one for storage too.
        if is_storage(&gpu, format) {
            let view = Descriptor::texel_buffer(vk::DescriptorType::UNIFORM_TEXEL_BUFFER, &buffer.view(format)?);
            check(
                "a texel buffer",
                for_each_texel(&gpu, view, "uniform samplerBuffer s", "value = texelFetch(s, index)")?,
            );
        }
        if !is_srgb(format) {
            check("a vertex attribute", as_attributes(&gpu, format, &buffer)?);
        }
        check("an input attachment", as_input_attachment(&gpu, &image, &floats)?);
        gpu.run(|cmd| cmd.blit_level((&image, 0), (&floats, 0), vk::Filter::NEAREST))?;
        check("a blit", floats.read()?);

        // Half of an odd code lies on a boundary, so the code that it gets shows the last bit of the destination.
        let halved = gpu.image(info(format))?;
        fill(&gpu, PassInfo::new().color(&halved, Load::DontCare), &image, &format!("0.5 * {COPY}"), None)?;
        let factors = Some([Factor::DST_COLOR, Factor::ZERO]);
        fill(&gpu, PassInfo::new().color(&image, Load::Keep), &floats, "vec4(0.5)", factors)?;
        assert_same(format, "a blend's destination", &image.read::<u8>()?, &halved.read()?);
    }
    Ok(())
}

/// Colours on and next to the boundaries between the codes of the formats, and some that no format has.
fn colors() -> Vec<[f32; 4]> {
    let special = [0.3, 0.9, 0.5, 1.0, 1.5, -0.25, -2.0, 1e-40, 1e30, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let value = |index: usize| {
        let half = (index / 3 % 256) as f64 + 0.5;
        let boundary = match index / 768 {
            0 => half / 255.0,
            1 => srgb_to_linear(half / 255.0),
            2 => (half - 128.0) / 127.0,
            3 => (4.0 * half - 1.5) / 1023.0,
            4 => (half * 256.0 + 0.5) / 65535.0,
            _ => return special[index / 4 % special.len()],
        };
        f32::from_bits((boundary as f32).to_bits() + index as u32 % 3 - 1)
    };
    // Each value comes in a colour channel at least once, since alpha is never sRGB.
    let channel = |texel: usize, channel| if texel < 512 { 3 * texel + channel % 3 } else { 4 * texel + channel };
    (0..TEXELS).map(|texel| std::array::from_fn(|index| value(channel(texel, index)))).collect()
}

#[test]
fn a_colour_gets_the_same_code_however_it_is_written() -> Result<()> {
    let (gpu, colors) = (gpu()?, colors());
    let source = gpu.texture(info(Format::R32G32B32A32_SFLOAT), &colors)?;
    for (format, size, qualifier) in FORMATS {
        let new = || gpu.texture(info(format), &vec![0u8; TEXELS * size]);
        let drawn = |target: Image, color: &str, factors| {
            fill(&gpu, PassInfo::new().color(&target, Load::Keep), &source, color, factors).map(|()| target)
        };
        let written: Vec<u8> = drawn(new()?, COPY, None)?.read()?;
        let check = |way: &str, image: &Image| image.read().map(|found| assert_same(format, way, &found, &written));

        if is_srgb(format) {
            // The first of each three is a step below the float nearest to a boundary, and the last a step above.
            assert_each(&Vec::from_iter(written.iter().step_by(size).skip(256).take(256).copied()), |code| code as u8);
        }
        if format == Format::R8G8B8A8_SRGB {
            assert_each(&Vec::from_iter(written.chunks(4).skip(256).take(255).map(|it| it[2])), |code| code as u8 + 1);
        }

        check("an added blend", &drawn(new()?, COPY, Some([Factor::ONE, Factor::ONE]))?)?;
        if !is_float(format) {
            let opaque = format!("vec4({COPY}.rgb, 1)");
            let over = Some([Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA]);
            let blended: Vec<u8> = drawn(gpu.texture(info(format), &bytes(size))?, &opaque, over)?.read()?;
            assert_same(format, "an opaque blend", &blended, &drawn(new()?, &opaque, None)?.read()?);
        }

        let image = new()?;
        gpu.run(|cmd| cmd.blit_level((&source, 0), (&image, 0), vk::Filter::NEAREST))?;
        check("a blit", &image)?;

        if is_storage(&gpu, format) {
            for layout in [String::new()].into_iter().chain((!qualifier.is_empty()).then(|| format!(", {qualifier}"))) {
                let shader = format!(
                    "layout(local_size_x = {SIDE}) in;
                     layout(binding = 0, rgba32f) readonly uniform image2D source;
                     layout(binding = 1{layout}) writeonly uniform image2D target;
                     void main() {{ ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(target, at, imageLoad(source, at)); }}"
                );
                let image = new()?;
                dispatch(&gpu, &shader, &[source.storage(), image.storage()], [1, SIDE, 1])?;
                check(&format!("imageStore{layout}"), &image)?;
            }
        }

        let (samples, in_pass, by_command) = (gpu.image(info(format).samples(4))?, new()?, new()?);
        fill(&gpu, PassInfo::new().color(&samples, Load::DontCare).resolve(&in_pass), &source, COPY, None)?;
        gpu.run(|cmd| cmd.resolve(&samples, &by_command))?;
        check("a pass's resolve", &in_pass)?;
        check("a resolve command", &by_command)?;

        let image = new()?;
        let pass = gpu.pass(PassInfo::new().color(&image, Load::Keep))?;
        gpu.run(|cmd| {
            cmd.begin(&pass);
            for (index, &float32) in (0..).zip(&colors) {
                let offset = vk::Offset2D { x: index % SIDE as i32, y: index / SIDE as i32 };
                let rect = vk::Rect2D { offset, extent: vk::Extent2D { width: 1, height: 1 } };
                let clear_value = vk::ClearValue { color: vk::ClearColorValue { float32 } };
                let clear =
                    vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, color_attachment: 0, clear_value };
                cmd.clear_attachments(&[clear], &[vk::ClearRect { rect, base_array_layer: 0, layer_count: 1 }]);
            }
            cmd.end()
        })?;
        check("clearing an attachment", &image)?;
        for index in [77, 333, 960, 961] {
            gpu.run(|cmd| cmd.clear_color(&image, vk::ClearColorValue { float32: colors[index] }))?;
            assert_same(format, "clearing an image", &image.read()?[..size], &written[index * size..][..size]);
        }
    }
    Ok(())
}

#[test]
fn both_resolves_give_the_same_mean() -> Result<()> {
    let gpu = gpu()?;
    let source = gpu.texture(info(Format::R32G32B32A32_SFLOAT), &colors())?;
    // The samples of every third pixel are the same.
    let color =
        "texelFetch(source, (ivec2(gl_FragCoord.xy) + int(gl_FragCoord.x) % 3 * gl_SampleID * ivec2(5, 11)) % 32, 0)";
    for format in FORMATS.map(|(format, ..)| format).into_iter().chain([Format::R32G32B32A32_SFLOAT]) {
        // The width is no multiple of a vector.
        let info = ImageInfo::new(format, 45, SIDE);
        let (samples, in_pass, by_command) = (gpu.image(info.samples(4))?, gpu.image(info)?, gpu.image(info)?);
        fill(&gpu, PassInfo::new().color(&samples, Load::DontCare).resolve(&in_pass), &source, color, None)?;
        gpu.run(|cmd| cmd.resolve(&samples, &by_command))?;
        assert_same(format, "a resolve command", &by_command.read::<u8>()?, &in_pass.read()?);

        if format == Format::R8G8B8A8_SRGB {
            // A shader's own mean, written to an attachment, has the same code.
            let (pass, set) =
                (PassInfo::new().color(&by_command, Load::color([0.0; 4])), &sampler(&gpu, vk::Filter::NEAREST)?);
            let (pass, set) = (gpu.pass(pass)?, gpu.descriptors(&[samples.sampled(set)])?);
            let mean = "layout(binding = 0) uniform sampler2DMS source; layout(location = 0) out vec4 color;
                void main() {
                    color = vec4(0);
                    for (int i = 3; i >= 0; i--) color += 0.25 * texelFetch(source, ivec2(gl_FragCoord.xy), i);
                }";
            let pipeline = Graphics::full_screen(&pass, &glsl(Stage::Fragment, mean)?)?.sets(&[&set]).build()?;
            gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&set]).draw(0..3).end())?;
            assert_same(format, "a shader's mean", &by_command.read::<u8>()?, &in_pass.read()?);
        }
    }
    Ok(())
}

#[test]
fn a_comparison_sees_the_depth_that_a_fetch_gives() -> Result<()> {
    let gpu = gpu()?;
    let equal = sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let equal = gpu.sampler(equal.compare_enable(true).compare_op(vk::CompareOp::EQUAL))?;
    for (format, size, largest) in [(Format::D16_UNORM, 2, 0xffff), (Format::X8_D24_UNORM_PACK32, 4, 0xff_ffff)] {
        let image = gpu.texture(info(format), &bytes(size))?;
        let codes = bytes(size);
        let codes = codes.chunks(size).map(|it| it.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte)));
        let depths: Vec<_> = codes.map(|code| (code & largest) as f32 / largest as f32).collect();

        let nearest = image.sampled(&sampler(&gpu, vk::Filter::NEAREST)?);
        let fetched = for_each_texel(&gpu, nearest, "uniform sampler2D s", "value = texelFetch(s, at, 0)")?;
        assert_each(&Vec::from_iter(fetched.iter().map(|it| it[0])), |index| depths[index as usize].to_bits());

        let shader = format!(
            "layout(local_size_x = {SIDE}) in;
             layout(binding = 0) buffer Depths {{ float depths[{SIDE}][{SIDE}]; }};
             layout(binding = 1) uniform sampler2DShadow s;
             void main() {{
                 uvec2 at = gl_GlobalInvocationID.xy;
                 depths[at.y][at.x] = textureLod(s, vec3((at + 0.5) / {SIDE}, depths[at.y][at.x]), 0);
             }}"
        );
        let results = gpu.buffer(&depths)?;
        dispatch(&gpu, &shader, &[results.storage(), image.sampled(&equal)], [1, SIDE, 1])?;
        assert_each(&results.read::<f32>(), |_| 1.0);
    }
    Ok(())
}

#[test]
fn a_stored_integer_saturates_whether_or_not_the_format_is_declared() -> Result<()> {
    let gpu = gpu()?;
    for layout in ["", ", rgba8i"] {
        let image = gpu.image(ImageInfo::new(Format::R8G8B8A8_SINT, 1, 1))?;
        let shader = format!(
            "layout(binding = 0{layout}) writeonly uniform iimage2D image;
             void main() {{ imageStore(image, ivec2(0), ivec4(300, -300, -1, 5)); }}"
        );
        dispatch(&gpu, &shader, &[image.storage()], [1; 3])?;
        assert_eq!(image.read::<[i8; 4]>()?, [[127, -128, -1, 5]]);
    }
    Ok(())
}
