//! Coverage, shading and resolving at four samples, and at two.

use crate::harness::*;

const POSITIONS: [[f32; 2]; 4] = [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]];
const ONE: [f32; 4] = [1.0; 4];

/// A canvas whose `color` is the resolved image, and the multisampled image behind it.
fn multisampled(extend: impl FnOnce(&Gpu, PassInfo) -> Result<PassInfo>) -> Result<(Canvas, Image)> {
    let Canvas { gpu, color, .. } = Canvas::new()?;
    let samples = gpu.image(color.info().samples(4))?;
    let pass = gpu.pass(extend(&gpu, PassInfo::new().color(&samples, Load::color([0.0; 4])).resolve(&color))?)?;
    Ok((Canvas { gpu, color, pass }, samples))
}

fn mean_over_samples(x: u32, y: u32, value: impl Fn(f32, f32) -> f32) -> [f32; 4] {
    [POSITIONS.iter().map(|[dx, dy]| value(x as f32 + dx, y as f32 + dy)).sum::<f32>() / 4.0; 4]
}

fn wedge() -> [Vertex; 3] {
    [(0.0, 0.0), (16.0, 0.0), (0.0, 11.0)].map(|(x, y)| vertex(x, y, 0.0, ONE))
}

fn in_wedge(x: f32, y: f32) -> f32 {
    f32::from(x / 16.0 + y / 11.0 < 1.0)
}

#[test]
fn coverage_is_taken_at_the_standard_positions() -> Result<()> {
    for dynamic in [false, true] {
        let (canvas, _) = multisampled(|_, pass| Ok(if dynamic { pass.dynamic() } else { pass }))?;
        assert_pixels(&canvas.draw(canvas.plain()?, &wedge())?, 1e-6, |x, y| mean_over_samples(x, y, in_wedge));
    }
    Ok(())
}

#[test]
fn two_samples_are_covered_shaded_and_resolved_at_their_positions() -> Result<()> {
    let Canvas { gpu, color, .. } = Canvas::new()?;
    let samples = gpu.image(color.info().samples(2))?;
    let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, SIZE, SIZE).samples(2))?;
    let pass = PassInfo::new().color(&samples, Load::color([0.0; 4])).resolve(&color);
    let pass = gpu.pass(pass.depth(&depth, Load::depth_stencil(1.0, 0)))?;
    let canvas = Canvas { gpu, color, pass };
    let pipeline = canvas.shaded("void main() { color = vec4(1, gl_SampleID, gl_SamplePosition); }")?;
    let expected = |x: u32, y: u32| {
        let [first, second] = [0.75, 0.25].map(|at| in_wedge(x as f32 + at, y as f32 + at) / 2.0);
        [first + second, second, 0.75 * first + 0.25 * second, 0.75 * first + 0.25 * second]
    };
    assert_pixels(&canvas.draw(pipeline.depth(vk::CompareOp::LESS), &wedge())?, 0.0, expected);
    let later = canvas.gpu.image(*canvas.color.info())?;
    canvas.gpu.run(|cmd| cmd.resolve(&samples, &later))?;
    assert_pixels(&later.read()?, 0.0, expected);
    Ok(())
}

#[test]
fn stored_samples_can_be_resolved_and_fetched_later() -> Result<()> {
    let (canvas, samples) = multisampled(|_, pass| Ok(pass))?;
    canvas.draw(canvas.plain()?, &wedge())?;
    let (gpu, later) = (&canvas.gpu, canvas.gpu.image(*canvas.color.info())?);
    gpu.run(|cmd| cmd.resolve(&samples, &later))?;
    assert_pixels(&later.read()?, 1e-6, |x, y| mean_over_samples(x, y, in_wedge));

    let fetch = "
        layout(binding = 0) uniform sampler2DMS source;
        layout(binding = 1, rgba32f) uniform image2D destination;
        void main() {
            ivec2 p = ivec2(gl_GlobalInvocationID.xy);
            vec4 each;
            for (int i = 0; i < textureSamples(source); i++) each[i] = texelFetch(source, p, i).r;
            imageStore(destination, p, each);
        }";
    let sampler = gpu.sampler(Default::default())?;
    dispatch(gpu, fetch, &[samples.sampled(&sampler), later.storage()], [SIZE, SIZE, 1])?;
    assert_pixels(&later.read()?, 1e-6, |x, y| POSITIONS.map(|[dx, dy]| in_wedge(x as f32 + dx, y as f32 + dy)));
    Ok(())
}

#[test]
fn depth_is_tested_for_each_sample() -> Result<()> {
    let (canvas, _) = multisampled(|gpu, pass| {
        let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, SIZE, SIZE).samples(4))?;
        Ok(pass.depth(&depth, Load::depth_stencil(0.33, 0)))
    })?;
    let sloped = rectangle(0..16, 0..16, 0.0, ONE).map(|[[x, y, ..], value]| [[x, y, (x + 1.0) / 2.0, 1.0], value]);
    let pixels = canvas.draw(canvas.plain()?.depth(vk::CompareOp::LESS), &sloped)?;
    assert_pixels(&pixels, 1e-6, |x, y| mean_over_samples(x, y, |x, _| f32::from(x / 16.0 < 0.33)));
    Ok(())
}

#[test]
fn sample_shading_runs_once_at_each_position() -> Result<()> {
    let (canvas, _) = multisampled(|_, pass| Ok(pass))?;
    let fragment = "
        layout(location = 0) sample in vec4 value;
        void main() {
            color = vec4(value.x * gl_SamplePosition.y * gl_SampleID);
        }";
    let ramp = rectangle(0..16, 0..16, 0.0, ONE).map(|[position, _]| [position, [(position[0] + 1.0) * 8.0; 4]]);
    let pixels = canvas.draw(canvas.shaded(fragment)?, &ramp)?;
    assert_pixels(&pixels, 1e-4, |x, _| {
        [(0..).zip(POSITIONS).map(|(id, [dx, dy]): (u8, _)| (x as f32 + dx) * dy * f32::from(id)).sum::<f32>() / 4.0; 4]
    });
    Ok(())
}

#[test]
fn the_sample_masks_of_the_pipeline_and_the_shader_both_apply() -> Result<()> {
    let (canvas, _) = multisampled(|_, pass| Ok(pass))?;
    let pipeline = canvas.shaded("void main() { gl_SampleMask[0] = int(gl_FragCoord.x); color = vec4(1); }")?;
    let pipeline = pipeline.with(|state| state.multisample = state.multisample.sample_mask(&[0b1101]));
    let pixels = canvas.draw(pipeline, &rectangle(0..16, 0..16, 0.0, ONE))?;
    assert_pixels(&pixels, 0.0, |x, _| [(x & 0b1101).count_ones() as f32 / 4.0; 4]);
    Ok(())
}

#[test]
fn alpha_to_coverage_covers_nothing_at_zero_and_all_at_one() -> Result<()> {
    let (canvas, _) = multisampled(|_, pass| Ok(pass))?;
    let pipeline = canvas.shaded("void main() { color = vec4(1, 1, 1, step(8.0, gl_FragCoord.x)); }")?;
    let pipeline = pipeline.with(|state| state.multisample.alpha_to_coverage_enable = 1);
    assert_pixels(&canvas.draw(pipeline, &rectangle(0..16, 0..16, 0.0, ONE))?, 0.0, |x, _| [f32::from(x >= 8); 4]);
    Ok(())
}

#[test]
fn alpha_to_coverage_covers_the_share_that_alpha_names_at_every_sample_count() -> Result<()> {
    let Canvas { gpu, color, pass } = Canvas::new()?;
    let counts = gpu.properties().limits.framebuffer_color_sample_counts.as_raw();
    for samples in [1, 2, 4, 8].into_iter().filter(|samples| counts & samples != 0) {
        let pass = match samples {
            1 => pass.clone(),
            _ => {
                let image = gpu.image(color.info().samples(samples))?;
                gpu.pass(PassInfo::new().color(&image, Load::color([0.0; 4])).resolve(&color))?
            }
        };
        let canvas = Canvas { gpu: gpu.clone(), color: color.clone(), pass };
        let pipeline = canvas.plain()?.with(|state| state.multisample.alpha_to_coverage_enable = 1).build()?;
        let mut before = vec![[0.0; 4]; 256];
        for alpha in [-1.0, 0.0, 0.01, 0.1, 0.25, 0.3, 0.5, 0.77, 0.99, 1.0, 7.0f32] {
            let vertices = rectangle(0..16, 0..16, 0.0, [1.0, 1.0, 1.0, alpha]);
            let pixels = canvas.render(&vertices, |cmd| cmd.bind(&pipeline).draw(0..6))?;
            let (share, step) = (alpha.clamp(0.0, 1.0), 1.0 / samples as f32);
            let covered: f32 = pixels.iter().map(|pixel| pixel[0]).sum();
            assert!((covered - 256.0 * share).abs() <= step / 2.0, "{covered} pixels for {alpha} at {samples} samples");
            for (now, before) in pixels.iter().zip(&before) {
                assert!(
                    now[0] >= before[0] && (now[0] - share).abs() < step,
                    "{now:?} for {alpha} at {samples} samples"
                );
            }
            if (samples, alpha) == (1, 0.5) {
                assert_pixels(&pixels, 0.0, |x, y| if (x + y) % 2 == 1 { vertices[0][1] } else { [0.0; 4] });
            }
            before = pixels;
        }
    }
    Ok(())
}

#[test]
fn alpha_to_coverage_is_skipped_for_an_integer_output() -> Result<()> {
    let gpu = gpu()?;
    let target = gpu.image(ImageInfo::new(Format::R32G32B32A32_UINT, 5, 3))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::integers([0; 4])))?;
    let fragment = glsl(Stage::Fragment, "layout(location = 0) out uvec4 c; void main() { c = uvec4(5, 6, 7, 0); }")?;
    let pipeline =
        Graphics::full_screen(&pass, &fragment)?.with(|state| state.multisample.alpha_to_coverage_enable = 1);
    let pipeline = pipeline.build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw(0..3).end())?;
    assert_each(&target.read::<[u32; 4]>()?, |_| [5, 6, 7, 0]);
    Ok(())
}

#[test]
fn the_samples_of_a_single_sampled_attachment_outlast_a_suspension() -> Result<()> {
    type Flags = vk::RenderingFlags;
    let options = options().extension(ash::ext::multisampled_render_to_single_sampled::NAME);
    let gpu = options.features::<vk::PhysicalDeviceMultisampledRenderToSingleSampledFeaturesEXT>().open()?;
    let info = ImageInfo::new(Format::R32G32B32A32_SFLOAT, SIZE, SIZE);
    let color =
        gpu.image(ImageInfo { flags: vk::ImageCreateFlags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT, ..info })?;
    // This pass only gives the pipeline its format and sample count.
    let pass = gpu.pass(PassInfo::new().color(&gpu.image(info.samples(4))?, Load::DontCare).dynamic())?;
    let canvas = Canvas { gpu: gpu.clone(), color, pass };
    let pipeline = canvas.plain()?.build()?;
    let attachments = [vk::RenderingAttachmentInfo::default()
        .image_view(canvas.color.as_ref().handle())
        .image_layout(vk::ImageLayout::GENERAL)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .resolve_image_layout(vk::ImageLayout::GENERAL)
        .resolve_mode(vk::ResolveModeFlags::AVERAGE)];
    let mut samples = vk::MultisampledRenderToSingleSampledInfoEXT::default()
        .multisampled_render_to_single_sampled_enable(true)
        .rasterization_samples(vk::SampleCountFlags::TYPE_4);
    let info = vk::RenderingInfo::default().render_area(canvas.pass.area()).layer_count(1);
    let info = info.color_attachments(&attachments).push_next(&mut samples);
    let part = |flags, vertices: &[Vertex]| {
        let buffer = gpu.buffer(vertices)?;
        gpu.record_secondary(None, |cmd| {
            // SAFETY: the parts match, and nothing comes between them.
            cmd.raw(|device, cmd| unsafe { device.cmd_begin_rendering(cmd, &info.flags(flags)) });
            cmd.bind(&pipeline).cover(info.render_area).vertex_buffers(&[&buffer]).draw(0..vertices.len() as u32);
            // SAFETY: the instance has begun.
            cmd.raw(|device, cmd| unsafe { device.cmd_end_rendering(cmd) })
        })
    };
    // Had the edge been resolved in between, the first wedge would show around the second.
    let first = part(Flags::SUSPENDING, &wedge())?;
    let second = part(Flags::RESUMING | Flags::SUSPENDING, &wedge().map(|[position, _]| [position, [0.5; 4]]))?;
    let third = part(Flags::RESUMING, &rectangle(14..16, 0..16, 0.0, ONE))?;
    run_batch(&gpu, &[&first, &second, &third])?;
    let expected = |x, y| if x >= 14.0 { 1.0 } else { in_wedge(x, y) / 2.0 };
    assert_pixels(&canvas.color.read()?, 0.0, |x, y| mean_over_samples(x, y, expected));
    Ok(())
}
