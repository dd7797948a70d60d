//! Conservative rasterisation.

use vk::ConservativeRasterizationModeEXT as Mode;

use crate::harness::*;

const FRAGMENT: &str = "\n#extension GL_NV_conservative_raster_underestimation : require
    layout(location = 0) in vec4 value;
    void main() { color = vec4(1, gl_FragFullyCoveredNV, gl_SampleMaskIn[0], gl_FrontFacing ? value.x : -value.x); }";

fn open() -> Result<Gpu> {
    options().validation(false).extension(vk::EXT_CONSERVATIVE_RASTERIZATION_NAME).open()
}

/// Adds up the fragments, so that a pixel that is drawn twice shows.
fn draw(canvas: &Canvas, mode: Mode, extra: f32, vertices: &[Vertex]) -> Result<Vec<[f32; 4]>> {
    let mut info = vk::PipelineRasterizationConservativeStateCreateInfoEXT::default()
        .conservative_rasterization_mode(mode)
        .extra_primitive_overestimation_size(extra);
    let mut pipeline = canvas.shaded(FRAGMENT)?.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE));
    pipeline.rasterization = pipeline.rasterization.push_next(&mut info);
    canvas.draw(pipeline, vertices)
}

/// The share of a pixel, grown by `margin` on each side, that lies in a convex polygon. It cuts the polygon to the pixel.
fn share(polygon: &[[f64; 2]], [x, y]: [u32; 2], margin: f64) -> f64 {
    let mut kept = polygon.to_vec();
    for (axis, sign, limit) in [(0, 1.0, x), (0, -1.0, x + 1), (1, 1.0, y), (1, -1.0, y + 1)] {
        let inside = |point: [f64; 2]| sign * (point[axis] - f64::from(limit)) + margin;
        let edges: Vec<_> = kept.iter().copied().zip(kept.iter().copied().cycle().skip(1)).collect();
        kept.clear();
        for (from, to) in edges {
            kept.extend((inside(from) >= 0.0).then_some(from));
            let t = inside(from) / (inside(from) - inside(to));
            kept.extend((inside(from) * inside(to) < 0.0).then(|| [0, 1].map(|i| from[i] + t * (to[i] - from[i]))));
        }
    }
    let edges = kept.iter().zip(kept.iter().cycle().skip(1));
    edges.map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>().abs() / 2.0 / (1.0 + 2.0 * margin) / (1.0 + 2.0 * margin)
}

#[test]
fn pixels_are_drawn_once_if_the_polygon_touches_or_fills_them() -> Result<()> {
    let Canvas { gpu, color, .. } = Canvas::with(&open()?, |pass| pass)?;
    let corners = [[1.25, 0.75], [3.5, 14.75], [15.25, 6.5]];
    // The near plane cuts the second triangle halfway to its last corner.
    let halfway = |from: [f64; 2]| [0, 1].map(|axis| (from[axis] + corners[2][axis]) / 2.0);
    let cut = [corners[0], corners[1], halfway(corners[1]), halfway(corners[0])];
    for (samples, polygon, last_depth) in [(1, &corners[..], 0.5), (4, &cut[..], -0.5)] {
        let (target, mut pass) = (gpu.image(color.info().samples(samples))?, PassInfo::new());
        pass = pass.color(if samples == 1 { &color } else { &target }, Load::color([0.0; 4]));
        let pass = gpu.pass(if samples == 1 { pass } else { pass.resolve(&color) })?;
        let canvas = Canvas { gpu: gpu.clone(), color: color.clone(), pass };
        let depths = [0.5, 0.5, last_depth];
        let vertices = [0, 1, 2].map(|i| vertex(corners[i][0] as f32, corners[i][1] as f32, depths[i], [2.0; 4]));
        for (mode, extra) in [(Mode::OVERESTIMATE, 0.0), (Mode::OVERESTIMATE, 0.5), (Mode::UNDERESTIMATE, 0.5)] {
            assert_pixels(&draw(&canvas, mode, extra, &vertices)?, 0.0, |x, y| {
                // Touching counts, and the driver allows for snapping by half a subpixel.
                let is_full = share(polygon, [x, y], 1.0 / 512.0) > 1.0 - 1e-12;
                let is_touched = share(polygon, [x, y], f64::from(extra) + 1.0 / 512.0) > 1e-12;
                let is_drawn = if mode == Mode::OVERESTIMATE { is_touched } else { is_full };
                if is_drawn { [1.0, f32::from(is_full), ((1 << samples) - 1) as f32, 2.0] } else { [0.0; 4] }
            });
        }
    }
    Ok(())
}

#[test]
fn a_triangle_with_no_area_faces_away_and_has_the_values_of_its_provoking_vertex() -> Result<()> {
    let canvas = Canvas::with(&open()?, |pass| pass)?;
    let point = [3.0, 4.0, 5.0].map(|value| vertex(12.25, 9.75, 0.5, [value; 4]));
    let line = [(2.5, 6.0), (8.5, 7.0), (4.0, 8.0)].map(|(x, value)| vertex(x, 2.5, 0.5, [value; 4]));
    let vertices = [point, line].concat();
    assert_pixels(&draw(&canvas, Mode::OVERESTIMATE, 0.0, &vertices)?, 0.0, |x, y| match (x, y) {
        (12, 9) => [1.0, 0.0, 1.0, -3.0],
        (2..=8, 2) => [1.0, 0.0, 1.0, -6.0],
        _ => [0.0; 4],
    });
    for mode in [Mode::UNDERESTIMATE, Mode::DISABLED] {
        assert_pixels(&draw(&canvas, mode, 0.0, &vertices)?, 0.0, |_, _| [0.0; 4]);
    }
    Ok(())
}
