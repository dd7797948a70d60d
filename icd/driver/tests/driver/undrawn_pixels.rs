//! A fragment shader that would fault or hang at a place that is not drawn never runs there.

use crate::harness::*;

/// Follows an address for each pixel, which is null outside the quads that are drawn.
const FOLLOWING: &str = "
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference) readonly buffer Value { float value; };
    layout(binding = 0) readonly buffer Table { Value table[]; };
    layout(location = 0) out vec4 color;
    void main() { color = vec4(table[int(gl_FragCoord.y) * 16 + int(gl_FragCoord.x)].value + 0.0 * SAMPLE); }";

fn area(x: i32, y: i32, width: u32, height: u32) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x, y }, extent: vk::Extent2D { width, height } }
}

fn contains(area: vk::Rect2D, x: u32, y: u32) -> bool {
    x.wrapping_sub(area.offset.x as u32) < area.extent.width
        && y.wrapping_sub(area.offset.y as u32) < area.extent.height
}

/// Draws over the whole of `scissor` twice, and gives the pixels.
fn draw(canvas: &Canvas, fragment: &str, buffer: &Buffer, scissor: vk::Rect2D) -> Result<Vec<[f32; 4]>> {
    let set = canvas.gpu.descriptors(&[buffer.storage()])?;
    let pipeline = Graphics::full_screen(&canvas.pass, &glsl(Stage::Fragment, fragment)?)?.sets(&[&set]);
    // Blending keeps overlapping quads in separate batches, which leaves more halves to fill.
    let pipeline = pipeline.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE)).build()?;
    canvas.gpu.run(|cmd| {
        cmd.begin(&canvas.pass).bind(&pipeline).sets(&[&set]).scissors(&[scissor]).draw_instanced(0..3, 0..2).end()
    })?;
    canvas.color.read()
}

#[test]
fn no_address_is_followed_outside_the_quads_that_are_drawn() -> Result<()> {
    own_process(|| {
        let single = Canvas::new()?;
        let (gpu, color) = (single.gpu.clone(), single.color.clone());
        let samples = gpu.image(color.info().samples(4))?;
        let pass = gpu.pass(PassInfo::new().color(&samples, Load::color([0.0; 4])).resolve(&color))?;
        let value = gpu.buffer(&[3f32])?;
        for (canvas, sample) in [(&single, "1"), (&Canvas { gpu: gpu.clone(), color, pass }, "gl_SampleID")] {
            for scissor in [area(0, 0, 2, 2), area(6, 4, 2, 2), area(8, 2, 6, 6)] {
                let address = |index: u32| value.address() * u64::from(contains(scissor, index % 16, index / 16));
                let table = gpu.buffer(&(0..256).map(address).collect::<Vec<_>>())?;
                let pixels = draw(canvas, &FOLLOWING.replace("SAMPLE", sample), &table, scissor)?;
                assert_pixels(&pixels, 0.0, |x, y| [6.0 * f32::from(contains(scissor, x, y)); 4]);
            }
        }
        Ok(())
    })
    .run()
    .map(drop)
}

#[test]
fn no_loop_runs_for_what_is_not_drawn() -> Result<()> {
    // Each ends at once in the scissor. Elsewhere it never does, nor in a helper invocation, whose atomics do nothing.
    let outside = "while (gl_FragCoord.x > LIMIT && words[0] == 0) sum += 1.0;";
    let cases = [
        (outside.replace("LIMIT", "1.0"), 1),
        (outside.replace("LIMIT", "2.0") + "sum *= dFdx(gl_FragCoord.x);", 2),
        ("while (gl_HelperInvocation && words[0] == 0) sum += 1.0; sum *= dFdx(gl_FragCoord.x);".into(), 2),
        ("while (atomicAdd(words[1], 1) < 9) {}".into(), 1),
        ("while (atomicAdd(words[1], 1) < 9) {} sum *= dFdx(gl_FragCoord.x);".into(), 2),
    ];
    own_process(|| {
        let canvas = Canvas::new()?;
        for (body, size) in &cases {
            let fragment = format!(
                "layout(binding = 0) buffer B {{ uint words[2]; }};
                layout(location = 0) out vec4 color;
                void main() {{ float sum = 1.0; {body} color = vec4(sum); }}"
            );
            let scissor = area(0, 0, *size, *size);
            let pixels = draw(&canvas, &fragment, &canvas.gpu.buffer(&[0u32; 2])?, scissor)?;
            assert_pixels(&pixels, 0.0, |x, y| [2.0 * f32::from(contains(scissor, x, y)); 4]);
        }
        Ok(())
    })
    .env("SWRAST_TIMEOUT", "60")
    .run()
    .map(drop)
}

#[test]
fn a_lone_quad_is_alone_in_its_subgroup() -> Result<()> {
    let fragment = "
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(location = 0) out vec4 color;
        void main() { color = vec4(subgroupAdd(1.0), subgroupMax(gl_FragCoord.xy), 0); }";
    let (canvas, scissor) = (Canvas::new()?, area(4, 6, 2, 2));
    let pixels = draw(&canvas, fragment, &canvas.gpu.buffer(&[0u32])?, scissor)?;
    assert_pixels(&pixels, 0.0, |x, y| if contains(scissor, x, y) { [8.0, 11.0, 15.0, 0.0] } else { [0.0; 4] });
    Ok(())
}
