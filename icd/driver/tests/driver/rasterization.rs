//! Which samples points, lines and triangles cover, and the values that are interpolated there.

use swrast_client::{Gpu, Graphics, Result, blend, vk};

use crate::harness::gpu;
use crate::scene::*;

const FLOAT: vk::Format = vk::Format::R32_SFLOAT;
const ONE: [f32; 4] = [1.0; 4];

/// The sum of the fragments' red in each pixel, averaged over its samples.
fn sum(gpu: &Gpu, samples: u32, fragment: &str, change: fn(&mut Graphics), vertices: &[Vertex]) -> Result<Vec<f32>> {
    let (image, pass) = target(gpu, FLOAT, samples)?;
    let pass = gpu.pass(pass)?;
    let graphics = pipeline(&pass, fragment)?.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE)).with(change);
    draw(gpu, &pass, &graphics, vertices)?;
    image.read()
}

fn vertices(triangles: &[Triangle]) -> Vec<Vertex> {
    triangles.as_flattened().iter().map(|&corner| vertex(corner, 0.5, ONE)).collect()
}

#[test]
fn triangles_of_every_size_cover_exactly_the_samples_inside_them() -> Result<()> {
    let gpu = gpu()?;
    let triangles = random_triangles(200);
    for samples in [&PIXEL_CENTER[..], &FOUR_SAMPLES] {
        let counts = sum(&gpu, samples.len() as u32, WRITE_COLOR, |_| {}, &vertices(&triangles))?;
        assert_pixels(&counts, |pixel| {
            let hits = |&sample| triangles.iter().filter(|triangle| covers(triangle, pixel, sample)).count();
            samples.iter().map(hits).sum::<usize>() as f32 / samples.len() as f32
        });
    }
    Ok(())
}

#[test]
fn culling_back_faces_keeps_the_anticlockwise_triangles() -> Result<()> {
    let triangles = random_triangles(60);
    let cull = |graphics: &mut Graphics| graphics.rasterization.cull_mode = vk::CullModeFlags::BACK;
    let counts = sum(&gpu()?, 1, WRITE_COLOR, cull, &vertices(&triangles))?;
    let front = |triangle: &&Triangle| {
        let [a, b, c] = triangle.map(|corner| corner.map(i64::from));
        (b[0] - a[0]) * (c[1] - a[1]) < (c[0] - a[0]) * (b[1] - a[1])
    };
    assert_pixels(&counts, |pixel| {
        triangles.iter().filter(front).filter(|triangle| covers(triangle, pixel, PIXEL_CENTER[0])).count() as f32
    });
    Ok(())
}

#[test]
fn a_fan_that_is_clipped_far_away_has_no_gap_and_no_overlap() -> Result<()> {
    let rim = |step: u32| {
        let angle = (step % 37) as f32 * std::f32::consts::TAU / 37.0;
        [[1e5 * angle.cos(), 1e5 * angle.sin(), 0.5, 1.0 + (step % 37 % 3) as f32], ONE]
    };
    let fan: Vec<Vertex> = (0..37).flat_map(|step| [[[-0.4, -0.5, 0.5, 1.0], ONE], rim(step), rim(step + 1)]).collect();
    assert_pixels(&sum(&gpu()?, 4, WRITE_COLOR, |_| {}, &fan)?, |_| 1.0);
    Ok(())
}

#[test]
fn interpolation_is_perspective_correct_on_a_triangle_that_passes_behind_the_eye() -> Result<()> {
    // A floor at y = -1, seen with w = distance and the near plane at distance 1.25. Red is the distance.
    let floor = |x: f32, distance: f32| [[x, -1.0, distance - 1.25, distance], [distance; 4]];
    let values = sum(&gpu()?, 1, WRITE_COLOR, |_| {}, &[floor(-4000.0, -5.0), floor(4000.0, -5.0), floor(0.0, 900.0)])?;
    for ([_, y], value) in pixels().zip(values) {
        let distance = 1.0 / (1.0 - (y as f32 + 0.5) / 128.0);
        let expected = if distance < 1.25 { 0.0 } else { distance };
        assert!((value - expected).abs() <= expected * 1e-3, "row {y}: {value} is not {expected}");
    }
    Ok(())
}

#[test]
fn a_wide_point_is_a_square_with_its_own_coordinates() -> Result<()> {
    let fragment = "void main() { c = vec4(round(gl_PointCoord.x * 16) + 100 * round(gl_PointCoord.y * 16)); }";
    let points = |graphics: &mut Graphics| graphics.input_assembly.topology = vk::PrimitiveTopology::POINT_LIST;
    let values = sum(&gpu()?, 1, fragment, points, &[vertex([63 * PIXEL, 2 * PIXEL], 0.5, [8.0; 4])])?;
    assert_pixels(&values, |[x, y]| match (x - 59, y + 2) {
        (column @ 0..8, row @ 0..8) => (2 * column + 1 + 100 * (2 * row + 1)) as f32,
        _ => 0.0,
    });
    Ok(())
}

#[test]
fn a_wide_line_is_the_rectangle_around_its_segment() -> Result<()> {
    let lines = |graphics: &mut Graphics| {
        graphics.input_assembly.topology = vk::PrimitiveTopology::LINE_LIST;
        graphics.rasterization.line_width = 10.0;
    };
    // The direction is (4, 3), so half the width across it is (-3, 4).
    let (from, to) = ([20 * PIXEL + 7, 30 * PIXEL + 3], [100 * PIXEL + 7, 90 * PIXEL + 3]);
    let counts = sum(&gpu()?, 1, WRITE_COLOR, lines, &[vertex(from, 0.5, ONE), vertex(to, 0.5, ONE)])?;
    let corner = |[x, y]: [i32; 2], side: i32| [x - 3 * PIXEL * side, y + 4 * PIXEL * side];
    let halves =
        [[corner(from, 1), corner(from, -1), corner(to, 1)], [corner(from, -1), corner(to, 1), corner(to, -1)]];
    assert_pixels(&counts, |pixel| halves.iter().filter(|half| covers(half, pixel, PIXEL_CENTER[0])).count() as f32);
    Ok(())
}

#[test]
fn sample_shading_runs_once_for_each_covered_sample() -> Result<()> {
    let triangles = random_triangles(20);
    let fragment = "void main() { c = vec4(4 * (gl_SampleID + 1) + gl_SampleMaskIn[0] - (1 << gl_SampleID)); }";
    let values = sum(&gpu()?, 4, fragment, |_| {}, &vertices(&triangles))?;
    assert_pixels(&values, |pixel| {
        let hits = |sample| triangles.iter().filter(|triangle| covers(triangle, pixel, sample)).count();
        (1..).zip(FOUR_SAMPLES).map(|(weight, sample)| weight * hits(sample)).sum::<usize>() as f32
    });
    Ok(())
}

#[test]
fn a_wide_line_is_cut_at_the_viewport() -> Result<()> {
    let gpu = gpu()?;
    let (image, pass) = target(&gpu, FLOAT, 1)?;
    let pass = gpu.pass(pass)?;
    let lines = pipeline(&pass, WRITE_COLOR)?.topology(vk::PrimitiveTopology::LINE_LIST);
    let lines = lines.with(|graphics| graphics.rasterization.line_width = 100.0).build()?;
    let ends = gpu.buffer(&[[[-1.0, 0.0, 0.5, 1.0], ONE], [[1.0, 0.0, 0.5, 1.0], ONE]])?;
    let viewport = vk::Viewport { x: 10.0, y: 20.0, width: 30.0, height: 8.0, ..VIEWPORT[0] };
    gpu.run(|cmd| cmd.begin(&pass).viewports(&[viewport]).bind(&lines).vertex_buffers(&[&ends]).draw(0..2).end())?;
    assert_pixels(&image.read::<f32>()?, |[x, y]| f32::from((10..40).contains(&x) && (20..28).contains(&y)));
    Ok(())
}
