//! Fragments of several pixels.

use vk::FragmentShadingRateCombinerOpKHR as Combiner;

use crate::harness::*;

const EXTENSION: &str = "\n#extension GL_EXT_fragment_shading_rate : require\n";

/// What a combiner does to the sides of two rates.
type Combine = fn(u32, u32) -> u32;

fn open() -> Result<Gpu> {
    let options = options().validation(false).mesh_shaders().extension(vk::KHR_FRAGMENT_SHADING_RATE_NAME);
    options.features::<vk::PhysicalDeviceFragmentShadingRateFeaturesKHR>().open()
}

fn rate(
    [width, height]: [u32; 2],
    combiners: [Combiner; 2],
) -> vk::PipelineFragmentShadingRateStateCreateInfoKHR<'static> {
    let info = vk::PipelineFragmentShadingRateStateCreateInfoKHR::default();
    info.fragment_size(vk::Extent2D { width, height }).combiner_ops(combiners)
}

/// Gives the centre of the fragment, from its position and from an input, its rate, and how far its neighbours are.
const CENTERS: &str = "layout(location = 0) in vec4 value;
    void main() { color = vec4(gl_FragCoord.x, value.y, gl_ShadingRateEXT, 10 * dFdx(value.x) + dFdy(gl_FragCoord.y)); }";

fn centers(x: u32, y: u32, [width, height]: [u32; 2]) -> [f32; 4] {
    let center = |pixel: u32, size: u32| (pixel / size * size) as f32 + size as f32 / 2.0;
    [center(x, width), center(y, height), (4 * (width / 2) + height / 2) as f32, (10 * width + height) as f32]
}

/// A triangle whose value is its position.
fn wedge(width: f32, height: f32) -> [Vertex; 3] {
    [(0.0, 0.0), (width, 0.0), (0.0, height)].map(|(x, y)| vertex(x, y, 0.0, [x, y, 0.0, 0.0]))
}

#[test]
fn a_fragment_is_shaded_at_its_centre_and_keeps_the_coverage_of_its_pixels() -> Result<()> {
    let canvas = Canvas::with(&open()?, |pass| pass)?;
    for size in [[1, 1], [1, 2], [2, 1], [2, 2], [4, 4]] {
        let mut pipeline = canvas.shaded(&format!("{EXTENSION}{CENTERS}"))?;
        pipeline.shading_rate = Some(rate(size, [Combiner::KEEP; 2]));
        assert_pixels(&canvas.draw(pipeline, &wedge(16.0, 11.0))?, 1e-4, |x, y| {
            let is_inside = (x as f32 + 0.5) / 16.0 + (y as f32 + 0.5) / 11.0 < 1.0;
            if is_inside { centers(x, y, size.map(|side| side.min(2))) } else { [0.0; 4] }
        });
    }
    Ok(())
}

#[test]
fn the_rates_of_the_pipeline_the_primitive_and_the_attachment_are_combined() -> Result<()> {
    let Canvas { gpu, color, .. } = Canvas::with(&open()?, |pass| pass)?;
    let pass = gpu.pass(PassInfo::new().color(&color, Load::color([0.0; 4])).dynamic())?;
    let canvas = Canvas { gpu: gpu.clone(), color, pass };
    let usage = vk::ImageUsageFlags::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
    let texels = gpu.texture(ImageInfo::new(Format::R8_UINT, 2, 2).usage(usage), &[0u8, 1, 4, 10])?;
    let attached = |x: u32, y: u32| [[1, 1], [1, 2], [2, 1], [2, 2]][(y / 8 * 2 + x / 8) as usize];

    // Either stage gives the primitive a rate of 1x2, and so large a triangle that it is clipped.
    let corner = "vec2 pixel = vec2(i % 2, i / 2) * 30000.0; vec4 position = vec4(pixel / 8 - 1, 0, 1);";
    let vertex = format!(
        "{EXTENSION} layout(location = 0) out vec4 value;
        void main() {{ int i = gl_VertexIndex; {corner} gl_Position = position; value = pixel.xyxy; gl_PrimitiveShadingRateEXT = i == 0 ? 1 : 4; }}"
    );
    let mesh = format!(
        "{EXTENSION}#extension GL_EXT_mesh_shader : require
        layout(local_size_x = 3) in; layout(triangles, max_vertices = 3, max_primitives = 1) out; layout(location = 0) out vec4 value[];
        void main() {{
            SetMeshOutputsEXT(3, 1);
            uint i = gl_LocalInvocationIndex; {corner}
            gl_MeshVerticesEXT[i].gl_Position = position; value[i] = pixel.xyxy;
            if (i == 0) {{ gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2); gl_MeshPrimitivesEXT[0].gl_PrimitiveShadingRateEXT = 1; }}
        }}"
    );
    let operations: [(Combiner, Combine); 5] = [
        (Combiner::KEEP, |first, _| first),
        (Combiner::REPLACE, |_, second| second),
        (Combiner::MIN, u32::min),
        (Combiner::MAX, u32::max),
        (Combiner::MUL, |first, second| (first * second).min(2)),
    ];
    let extension = ash::khr::fragment_shading_rate::Device::new(gpu.instance(), gpu.device());
    for (stage, source) in [(Stage::Vertex, vertex), (Stage::Mesh, mesh)] {
        let mut pipeline =
            canvas.staged(&[glsl_for("vulkan1.2", stage, &source)?], &format!("{EXTENSION}{CENTERS}"))?;
        pipeline.flags = vk::PipelineCreateFlags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
        pipeline.dynamic.push(vk::DynamicState::FRAGMENT_SHADING_RATE_KHR);
        let pipeline = pipeline.build()?;
        for ((first, early), (second, late)) in operations.into_iter().flat_map(|a| operations.map(|b| (a, b))) {
            let colors = [vk::RenderingAttachmentInfo::default()
                .image_view(canvas.color.as_ref().handle())
                .image_layout(vk::ImageLayout::GENERAL)];
            let mut rates = vk::RenderingFragmentShadingRateAttachmentInfoKHR::default()
                .image_view(texels.as_ref().handle())
                .image_layout(vk::ImageLayout::GENERAL)
                .shading_rate_attachment_texel_size(vk::Extent2D { width: 8, height: 8 });
            let info = vk::RenderingInfo::default().render_area(canvas.pass.area()).layer_count(1);
            let info = info.color_attachments(&colors).push_next(&mut rates);
            gpu.run(|cmd| {
                // SAFETY: the buffer is being recorded, and the images outlive its run.
                cmd.bind(&pipeline).cover(canvas.pass.area()).raw(|device, handle| unsafe {
                    device.cmd_begin_rendering(handle, &info);
                    let size = vk::Extent2D { width: 2, height: 1 };
                    (extension.fp().cmd_set_fragment_shading_rate_khr)(handle, &size, &[first, second]);
                });
                let cmd = if stage == Stage::Mesh { cmd.draw_mesh_tasks([1; 3]) } else { cmd.draw(0..3) };
                // SAFETY: rendering has begun.
                cmd.raw(|device, handle| unsafe { device.cmd_end_rendering(handle) })
            })?;
            assert_pixels(&canvas.color.read()?, 1e-3, |x, y| {
                centers(x, y, [0, 1].map(|axis| late(early([2, 1][axis], [1, 2][axis]), attached(x, y)[axis])))
            });
        }
    }
    Ok(())
}

#[test]
fn the_sample_mask_of_a_fragment_starts_with_its_last_pixel() -> Result<()> {
    let Canvas { gpu, color, .. } = Canvas::with(&open()?, |pass| pass)?;
    let samples = gpu.image(color.info().samples(2))?;
    let pass = gpu.pass(PassInfo::new().color(&samples, Load::color([0.0; 4])).resolve(&color))?;
    let canvas = Canvas { gpu, color, pass };
    // The shader drops the first sample of the top right pixel.
    let fragment = "layout(location = 0) centroid in vec4 value;
        void main() { gl_SampleMask[0] = ~16; color = vec4(1, gl_SampleMaskIn[0], value.xy); }";
    let mut pipeline = canvas.shaded(fragment)?.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE));
    pipeline.shading_rate = Some(rate([2, 2], [Combiner::KEEP; 2]));
    assert_pixels(&canvas.draw(pipeline, &[wedge(16.0, 11.0); 2].concat())?, 1e-3, |x, y| {
        let position = |pixel: u32, sample: u32| {
            [(x & !1) + pixel % 2, (y & !1) + pixel / 2].map(|corner| corner as f32 + [0.75, 0.25][sample as usize])
        };
        let all = (0..4).flat_map(|pixel| [(pixel, 0), (pixel, 1)]);
        let covered: Vec<_> = all.filter(|&(p, s)| position(p, s)[0] / 16.0 + position(p, s)[1] / 11.0 < 1.0).collect();
        let mask: u32 = covered.iter().map(|(pixel, sample)| 1 << (sample + 2 * (3 - pixel))).sum();
        let [centroid_x, centroid_y] = match covered[..] {
            [(pixel, sample), ..] if mask != 0xff => position(pixel, sample),
            _ => [(x | 1) as f32, (y | 1) as f32],
        };
        // Two triangles are added up, and two samples are averaged.
        let own = covered.iter().filter(|&&(pixel, sample)| pixel == y % 2 * 2 + x % 2 && (pixel, sample) != (1, 0));
        [1.0, mask as f32, centroid_x, centroid_y].map(|channel| channel * own.clone().count() as f32)
    });
    Ok(())
}

#[test]
fn the_sample_mask_of_the_pipeline_applies_to_each_pixel_of_a_fragment() -> Result<()> {
    let Canvas { gpu, color, .. } = Canvas::with(&open()?, |pass| pass)?;
    let samples = gpu.image(color.info().samples(4))?;
    let pass = gpu.pass(PassInfo::new().color(&samples, Load::color([0.0; 4])).resolve(&color))?;
    let canvas = Canvas { gpu, color, pass };
    let fragment = "void main() { color = vec4(1, gl_SampleMaskIn[0], gl_ShadingRateEXT, gl_FragCoord.x); }";
    let pipeline = canvas.shaded(&format!("{EXTENSION}{fragment}"))?;
    let mut pipeline = pipeline.with(|state| state.multisample = state.multisample.sample_mask(&[0b1001]));
    pipeline.shading_rate = Some(rate([2, 2], [Combiner::KEEP; 2]));
    // Half of the samples are written.
    assert_pixels(&canvas.draw(pipeline, &wedge(64.0, 64.0))?, 1e-3, |x, _| {
        [1.0, 0x9999 as f32, 5.0, (x | 1) as f32].map(|channel| channel / 2.0)
    });
    Ok(())
}

#[test]
fn an_input_that_only_coarse_fragments_use_reaches_them() -> Result<()> {
    let Canvas { gpu, color, .. } = Canvas::with(&open()?, |pass| pass)?;
    let pass = gpu.pass(PassInfo::new().color(&color, Load::color([0.0; 4])))?;
    let canvas = Canvas { gpu: gpu.clone(), color, pass };
    let fragment = "layout(location = 0) in vec4 value;
        void main() { color = mix(vec4(-1), value, bvec4(gl_ShadingRateEXT != 0)); }";
    let mut pipeline = canvas.shaded(&format!("{EXTENSION}{fragment}"))?;
    pipeline.dynamic.push(vk::DynamicState::FRAGMENT_SHADING_RATE_KHR);
    let (pipeline, vertices) = (pipeline.build()?, gpu.buffer(&wedge(64.0, 64.0))?);
    let extension = ash::khr::fragment_shading_rate::Device::new(gpu.instance(), gpu.device());
    gpu.run(|cmd| {
        // SAFETY: the buffer is being recorded.
        let cmd = cmd.begin(&canvas.pass).bind(&pipeline).raw(|_, handle| unsafe {
            let size = vk::Extent2D { width: 2, height: 2 };
            (extension.fp().cmd_set_fragment_shading_rate_khr)(handle, &size, &[Combiner::KEEP; 2]);
        });
        cmd.vertex_buffers(&[&vertices]).draw(0..3).end()
    })?;
    assert_pixels(&canvas.color.read()?, 1e-3, |x, y| [(x | 1) as f32, (y | 1) as f32, 0.0, 0.0]);
    Ok(())
}
