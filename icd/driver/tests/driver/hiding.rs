//! Skipping the fragments that another one hides changes nothing that a program can see.

use crate::harness::*;

const ONE: [f32; 4] = [1.0; 4];

/// Draws `fragment` over the canvas, and then white over `above`.
fn overdrawn(canvas: &Canvas, fragment: &str, above: &[Vertex], mask: u32) -> Result<Vec<[f32; 4]>> {
    let fragment = format!("{fragment}\nlayout(location = 0) out vec4 color; void main() {{ color = vec4(RESULT); }}");
    let below = Graphics::full_screen(&canvas.pass, &glsl(Stage::Fragment, &fragment)?)?.build()?;
    let (mask, mut white) = ([mask], canvas.plain()?);
    white.multisample = white.multisample.sample_mask(&mask);
    let white = white.build()?;
    canvas.render(above, |cmd| cmd.bind(&below).draw(0..3).bind(&white).draw(0..above.len() as u32))
}

#[test]
fn an_overdrawn_pixel_is_no_helper_to_its_neighbours() -> Result<()> {
    let canvas = Canvas::new()?;
    let derivative = "#define RESULT 4.0 + dFdxFine(float(gl_HelperInvocation))";
    let ballot = "#extension GL_KHR_shader_subgroup_ballot : require
        #define RESULT subgroupBallotBitCount(subgroupBallot(!gl_HelperInvocation)) / (gl_SubgroupSize / 4)";
    for fragment in [derivative, ballot] {
        let pixels = overdrawn(&canvas, fragment, &rectangle(3..9, 0..16, 0.0, ONE), !0)?;
        assert_pixels(&pixels, 0.0, |x, _| if (3..9).contains(&x) { ONE } else { [4.0; 4] });
    }
    Ok(())
}

#[test]
fn post_depth_coverage_has_the_samples_that_are_overdrawn_later() -> Result<()> {
    let gpu = options().extension(vk::EXT_POST_DEPTH_COVERAGE_NAME).open()?;
    let color = gpu.image(ImageInfo::new(Format::R32G32B32A32_SFLOAT, SIZE, SIZE))?;
    let samples = gpu.image(color.info().samples(4))?;
    let pass = gpu.pass(PassInfo::new().color(&samples, Load::DontCare).resolve(&color))?;
    let fragment = "#extension GL_ARB_post_depth_coverage : require
        layout(post_depth_coverage) in;
        #define RESULT gl_SampleMaskIn[0]";
    let pixels = overdrawn(&Canvas { gpu, color, pass }, fragment, &rectangle(0..16, 0..16, 0.0, ONE), 0b0011)?;
    assert_pixels(&pixels, 0.0, |_, _| [(15.0 + 1.0) / 2.0; 4]);
    Ok(())
}

#[test]
fn overdrawn_fragments_still_write_to_buffers_and_count_in_queries() -> Result<()> {
    let canvas = Canvas::new()?;
    let counter = canvas.gpu.buffer(&[0u32])?;
    let set = canvas.gpu.descriptors(&[counter.storage()])?;
    let counting = "layout(binding = 0) buffer B { uint count; }; void main() { color = vec4(atomicAdd(count, 1)); }";
    let (counting, plain) = (canvas.shaded(counting)?.sets(&[&set]).build()?, canvas.plain()?.build()?);
    let queries = canvas.gpu.queries(vk::QueryType::OCCLUSION, 1, Default::default())?;
    let pixels = canvas.render(&rectangle(0..16, 0..16, 0.0, ONE), |cmd| {
        cmd.begin_query(&queries, 0, vk::QueryControlFlags::PRECISE).bind(&plain).draw(0..6);
        cmd.bind(&counting).sets(&[&set]).draw(0..6).bind(&plain).draw(0..6).end_query(&queries, 0)
    })?;
    assert_pixels(&pixels, 0.0, |_, _| ONE);
    assert_eq!((counter.read::<u32>(), queries.result(0)?), (vec![256], Some([3 * 256])));
    Ok(())
}

#[test]
fn hiding_is_reported_and_can_be_turned_off() -> Result<()> {
    let mut process = own_process(|| {
        let pixels = overdrawn(&Canvas::new()?, "#define RESULT 2", &rectangle(3..9, 0..16, 0.0, ONE), !0)?;
        assert_pixels(&pixels, 0.0, |x, _| if (3..9).contains(&x) { ONE } else { [2.0; 4] });
        Ok(())
    });
    assert!(process.env("SWRAST_DEBUG", "optimizations").run()?.stderr.contains("Hiding"));
    assert!(!process.env("SWRAST_OPTIMIZE", "off").run()?.stderr.contains("Hiding"));
    Ok(())
}

/// Hierarchical depth does not serve draws with a stencil test, so one that always passes gives the reference.
#[test]
fn large_triangles_that_lie_deep_give_what_a_test_of_each_pixel_does() -> Result<()> {
    use vk::CompareOp as Op;
    const TRIANGLES: u32 = 40;
    let (gpu, mut random) = (gpu()?, swrast_workloads::scenery::Random(5));
    // The depths of a triangle's corners are steps apart, so that many are equal to those that are stored.
    let mut triangle = |index: u32| {
        let (depth, slope) = (random.below(13) as f32 / 16.0, [0.0, 0.0, 0.25][random.below(3) as usize]);
        [0.0, slope, 0.0].map(|rise| {
            let [x, y] = [(); 2].map(|()| random.between(-20.0, 36.0));
            vertex(x, y, depth + rise, [index as f32; 4])
        })
    };
    let ops =
        [Op::LESS, Op::LESS_OR_EQUAL, Op::GREATER, Op::GREATER_OR_EQUAL, Op::LESS, Op::ALWAYS, Op::LESS, Op::LESS];
    let vertices: Vec<_> = (0..TRIANGLES * ops.len() as u32).flat_map(&mut triangle).collect();
    let vertices = gpu.buffer(&vertices)?;
    let color = gpu.image(ImageInfo::new(Format::R32G32B32A32_SFLOAT, 150, 100))?;
    let clear_value = vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } };
    let clear = vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::DEPTH, color_attachment: 0, clear_value };
    let rect = vk::Rect2D { offset: vk::Offset2D { x: 20, y: 10 }, extent: vk::Extent2D { width: 100, height: 70 } };
    let area = vk::ClearRect { rect, base_array_layer: 0, layer_count: 1 };

    for format in [Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT_S8_UINT] {
        let depth = gpu.image(ImageInfo::new(format, 150, 100))?;
        let info = PassInfo::new().color(&color, Load::color([0.0; 4])).depth(&depth, Load::depth_stencil(1.0, 0));
        let canvas = Canvas { gpu: gpu.clone(), color: color.clone(), pass: gpu.pass(info)? };
        let [quick, plain] = [false, true].map(|has_stencil| -> Result<_> {
            let always = vk::StencilOpState::default().compare_op(Op::ALWAYS);
            let pipeline = |op| {
                let pipeline = canvas.plain()?.depth(op);
                if has_stencil { pipeline.stencil(always).build() } else { pipeline.build() }
            };
            let pipelines = ops.into_iter().map(pipeline).collect::<Result<Vec<_>>>()?;
            let queries = gpu.queries(vk::QueryType::OCCLUSION, 1, Default::default())?;
            gpu.run(|cmd| {
                cmd.begin(&canvas.pass).vertex_buffers(&[&vertices]);
                cmd.begin_query(&queries, 0, vk::QueryControlFlags::PRECISE);
                for (index, pipeline) in (0..).zip(&pipelines) {
                    if index == 7 {
                        cmd.clear_attachments(&[clear], &[area]);
                    }
                    cmd.bind(pipeline).draw(3 * TRIANGLES * index..3 * TRIANGLES * (index + 1));
                }
                cmd.end_query(&queries, 0).end()
            })?;
            Ok((queries.result::<1>(0)?, color.read::<u32>()?, depth.read::<u32>()?))
        });
        assert!(quick? == plain?, "{format:?}");
    }
    Ok(())
}
