//! Skipping the fragments that a later opaque one overwrites changes nothing that a program can see.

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
