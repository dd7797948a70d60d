//! The view volume, user clip and cull distances, the viewport and the scissor.

use crate::harness::*;

const ONE: [f32; 4] = [1.0; 4];

/// A full canvas whose depth goes from -0.5 on the left to 1.5 on the right, and whose value is that depth.
fn ramp() -> [Vertex; 6] {
    rectangle(0..16, 0..16, 0.0, ONE).map(|[[x, y, ..], _]| [[x, y, x + 0.5, 1.0], [x + 0.5; 4]])
}

fn ramp_depth(x: u32) -> f32 {
    (x as f32 + 0.5) / 8.0 - 0.5
}

#[test]
fn the_near_and_far_planes_cut_triangles_without_changing_values() -> Result<()> {
    let canvas = Canvas::new()?;
    let pixels = canvas.draw(canvas.plain()?, &ramp())?;
    assert_pixels(&pixels, 1e-5, |x, _| [if (4..12).contains(&x) { ramp_depth(x) } else { 0.0 }; 4]);
    Ok(())
}

#[test]
fn depth_clamp_replaces_depth_clipping() -> Result<()> {
    let gpu = gpu()?;
    let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, SIZE, SIZE))?;
    let canvas = Canvas::with(&gpu, |pass| pass.depth(&depth, Load::depth_stencil(0.5, 0)))?;
    let clamping =
        canvas.plain()?.depth(vk::CompareOp::ALWAYS).with(|state| state.rasterization.depth_clamp_enable = 1);
    assert_pixels(&canvas.draw(clamping, &ramp())?, 1e-5, |x, _| [ramp_depth(x); 4]);
    let depths: Vec<_> = depth.read::<f32>()?.into_iter().map(|depth| [depth; 4]).collect();
    assert_pixels(&depths, 1e-6, |x, _| [ramp_depth(x).clamp(0.0, 1.0); 4]);
    Ok(())
}

#[test]
fn a_floor_that_runs_behind_the_eye_ends_at_the_horizon() -> Result<()> {
    // The plane y = 1 from 100 behind the eye to 100 before it, with a near plane at 0.25.
    // The value is the distance.
    let floor = rectangle(0..16, 0..16, 0.0, ONE)
        .map(|[[x, z, ..], _]| [[200.0 * x, 1.0, 100.0 * z - 0.25, 100.0 * z], [100.0 * z; 4]]);
    let canvas = Canvas::new()?;
    let pixels = canvas
        .draw(canvas.shaded("layout(location = 0) in vec4 value; void main() { color = 1.0 / value; }")?, &floor)?;
    assert_pixels(&pixels, 1e-3, |_, y| [((y as f32 + 0.5) / 8.0 - 1.0).max(0.0); 4]);
    Ok(())
}

#[test]
fn a_huge_triangle_covers_everything() -> Result<()> {
    let canvas = Canvas::new()?;
    let corners = [(-3e5, -2e5), (4e5, -1e5), (10.0, 5e5)];
    assert_pixels(&canvas.draw(canvas.plain()?, &corners.map(|(x, y)| vertex(x, y, 0.5, ONE)))?, 1e-5, |_, _| ONE);
    Ok(())
}

#[test]
fn clip_distances_cut_and_cull_distances_drop() -> Result<()> {
    let distances = "
        layout(location = 0) in vec4 position;
        out float gl_ClipDistance[2];
        out float gl_CullDistance[1];
        void main() {
            gl_Position = position;
            gl_ClipDistance = float[](position.x + 0.5, 0.25 - position.y);
            gl_CullDistance[0] = 0.25 - position.x;
        }";
    let canvas = Canvas::new()?;
    let pipeline = canvas.staged(&[glsl(Stage::Vertex, distances)?], "void main() { color = vec4(1); }")?;
    let pixels =
        canvas.draw(pipeline, &[rectangle(0..12, 0..16, 0.0, ONE), rectangle(13..16, 0..16, 0.0, ONE)].concat())?;
    assert_pixels(&pixels, 0.0, |x, y| [f32::from((4..12).contains(&x) && y < 10); 4]);
    Ok(())
}

#[test]
fn a_flipped_viewport_and_a_scissor_bound_the_drawing() -> Result<()> {
    let canvas = Canvas::new()?;
    let pipeline = canvas
        .shaded("layout(location = 0) in vec4 value; void main() { color = vec4(value.xy, gl_FragCoord.z, 1); }")?
        .build()?;
    let viewport = vk::Viewport { x: 4.0, y: 12.0, width: 8.0, height: -8.0, min_depth: 0.5, max_depth: 1.0 };
    let scissor = vk::Rect2D { offset: vk::Offset2D { x: 7, y: 1 }, extent: vk::Extent2D { width: 8, height: 8 } };
    let oversized = rectangle(0..16, 0..16, 0.5, ONE).map(|[[x, y, z, w], _]| [[3.0 * x, 3.0 * y, z, w]; 2]);
    let pixels =
        canvas.render(&oversized, |cmd| cmd.bind(&pipeline).viewports(&[viewport]).scissors(&[scissor]).draw(0..6))?;
    assert_pixels(&pixels, 1e-5, |x, y| match (x, y) {
        (7..12, 4..9) => [(x as f32 - 7.5) / 4.0, (7.5 - y as f32) / 4.0, 0.75, 1.0],
        _ => [0.0; 4],
    });
    Ok(())
}
