//! Interpolation on primitives that are far larger than the picture, against values worked out in double precision.

use std::array::from_fn;

use crate::harness::*;

const EXTENT: [u32; 2] = [96, 80];
/// The colour of a pixel that is not drawn.
const UNDRAWN: f32 = f32::MAX;
const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0], [1, 0, 2], [0, 2, 1]];
const SIZES: [f64; 4] = [30.0, 1e3, 1e5, 1e7];

/// Hands the value on in every way. Its `w` is the clip distance.
const VERTEX_SHADER: &str = "
    layout(location = 0) in vec4 position;
    layout(location = 1) in vec4 attached;
    layout(location = 0) out vec4 value;
    layout(location = 1) out vec4 linear;
    layout(location = 2) out vec4 inside;
    layout(location = 5) flat out ivec4 bits;
    out float gl_ClipDistance[1];
    void main() {
        gl_Position = position;
        gl_PointSize = 3.0;
        gl_ClipDistance[0] = attached.w;
        value = linear = inside = attached;
        bits = floatBitsToInt(attached);
    }";
const INPUTS: &str = "
    layout(location = 0) in vec4 value;
    layout(location = 1) noperspective in vec4 linear;
    layout(location = 2) centroid in vec4 inside;
    layout(location = 5) flat in ivec4 bits;
    in float gl_ClipDistance[1];";

/// Framebuffer coordinates.
type Point = [f64; 2];

fn canvas(samples: u32) -> Result<Canvas> {
    let gpu = gpu()?;
    let info = ImageInfo::new(Format::R32G32B32A32_SFLOAT, EXTENT[0], EXTENT[1]);
    let (color, clear) = (gpu.image(info)?, Load::color([UNDRAWN; 4]));
    let pass = gpu.pass(match samples {
        1 => PassInfo::new().color(&color, clear),
        _ => PassInfo::new().color(&gpu.image(info.samples(samples))?, Load::color([f32::NAN; 4])).resolve(&color),
    })?;
    Ok(Canvas { gpu, color, pass })
}

fn pipeline<'a>(canvas: &'a Canvas, color: &str) -> Result<Graphics<'a>> {
    canvas.staged(&[glsl(Stage::Vertex, VERTEX_SHADER)?], &format!("{INPUTS} void main() {{ color = {color}; }}"))
}

/// The centre and colour of each pixel that is drawn.
fn drawn(canvas: &Canvas, pipeline: &Pipeline, vertices: &[Vertex]) -> Result<Vec<(Point, [f32; 4])>> {
    let pixels = canvas.render(vertices, |cmd| cmd.bind(pipeline).draw(0..vertices.len() as u32))?;
    let center = |index: u32| [index % EXTENT[0], index / EXTENT[0]].map(|coordinate| f64::from(coordinate) + 0.5);
    Ok((0..).map(center).zip(pixels).filter(|(_, color)| color[0] != UNDRAWN).collect())
}

/// A point of the ground, seen from one unit above the origin by a camera that is turned, pitched and rolled. Depth is
/// reversed. The value is the point, its x with a large offset, and a positive number.
fn on_ground(x: f64, z: f64) -> Vertex {
    let turn = |a: f64, b: f64, angle: f64| (a * angle.cos() - b * angle.sin(), a * angle.sin() + b * angle.cos());
    let (right, ahead) = turn(x, z, 0.3);
    let (down, w) = turn(1.0, ahead, 0.4);
    let (right, down) = turn(right, down, 0.1);
    [[1.25 * right, 1.5 * down, 0.01, w], [x, z, x + 5000.0, 1.0]].map(|values| values.map(|value| value as f32))
}

fn ground(size: f64) -> [Vertex; 3] {
    [on_ground(-size, -size), on_ground(size, -size), on_ground(0.0, size)]
}

fn projected([position, _]: &Vertex) -> Point {
    from_fn(|axis| (f64::from(position[axis]) / f64::from(position[3]) + 1.0) * f64::from(EXTENT[axis]) / 2.0)
}

/// A vertex at framebuffer coordinates.
fn placed(point: Point, w: f64, value: [f32; 4]) -> Vertex {
    let [x, y] = from_fn(|axis| (2.0 * point[axis] / f64::from(EXTENT[axis]) - 1.0) * w);
    [[x, y, 0.01, w].map(|coordinate| coordinate as f32), value]
}

/// Each vertex's weight over w at a point: the numbers by which their x, y and w add up to the point's ray.
fn weights(triangle: &[Vertex; 3], point: Point) -> [f64; 3] {
    let [x, y] = from_fn(|axis| 2.0 * point[axis] / f64::from(EXTENT[axis]) - 1.0);
    let relative = triangle.map(|[position, _]| {
        let [clip_x, clip_y, _, w] = position.map(f64::from);
        [clip_x - x * w, clip_y - y * w]
    });
    let areas: [f64; 3] = from_fn(|index| {
        let (a, b) = (relative[(index + 1) % 3], relative[(index + 2) % 3]);
        a[0] * b[1] - a[1] * b[0]
    });
    let total: f64 = (0..3).map(|index| areas[index] * f64::from(triangle[index][0][3])).sum();
    areas.map(|area| area / total)
}

/// The same for a line, by the point's place along it.
fn line_weights(line: &[Vertex; 2], point: Point) -> [f64; 2] {
    let [from, to] = line.each_ref().map(projected);
    let dot = |end: Point| (end[0] - from[0]) * (to[0] - from[0]) + (end[1] - from[1]) * (to[1] - from[1]);
    let t = dot(point) / dot(to);
    [(1.0 - t) / f64::from(line[0][0][3]), t / f64::from(line[1][0][3])]
}

fn sum<const N: usize>(vertices: &[Vertex; N], weights: [f64; N], term: impl Fn([[f64; 4]; 2]) -> f64) -> f64 {
    vertices.iter().zip(weights).map(|(vertex, weight)| weight * term(vertex.map(|part| part.map(f64::from)))).sum()
}

fn perspective<const N: usize>(vertices: &[Vertex; N], weights: [f64; N]) -> [f64; 4] {
    from_fn(|index| sum(vertices, weights, |[_, value]| value[index]) / weights.iter().sum::<f64>())
}

/// Every kind of interpolation: two values with perspective, the depth and 1/w.
const MIXED: &str = "vec4(value.yz, gl_FragCoord.zw)";

fn mixed<const N: usize>(vertices: &[Vertex; N], weights: [f64; N]) -> [f64; 4] {
    let [_, y, z, _] = perspective(vertices, weights);
    [y, z, sum(vertices, weights, |[position, _]| position[2]), weights.iter().sum()]
}

/// Asserts that at least `count` pixels are drawn, and that each is right to two roundings and a subpixel.
#[track_caller]
fn assert_precise(pixels: &[(Point, [f32; 4])], count: usize, expected: impl Fn(Point) -> [f64; 4]) {
    const SUBPIXEL: f64 = 1.0 / 256.0;
    assert!(pixels.len() >= count, "only {} pixels are drawn", pixels.len());
    for &([x, y], color) in pixels {
        let [here, right, below] = [[x, y], [x + SUBPIXEL, y], [x, y + SUBPIXEL]].map(&expected);
        for channel in 0..4 {
            let change = (right[channel] - here[channel]).abs() + (below[channel] - here[channel]).abs();
            let tolerance = change + 2.0 * f64::from(f32::EPSILON) * here[channel].abs();
            let error = (f64::from(color[channel]) - here[channel]).abs();
            assert!(error <= tolerance, "channel {channel} of ({x}, {y}) is {}, not {}", color[channel], here[channel]);
        }
    }
}

#[test]
fn the_derivatives_of_a_ground_plane_are_right_to_a_percent() -> Result<()> {
    let canvas = canvas(1)?;
    let pipeline = pipeline(&canvas, "vec4(dFdxFine(value.xy), dFdyFine(value.xy))")?.build()?;
    for size in SIZES {
        let triangle = ground(size);
        let pixels = drawn(&canvas, &pipeline, &triangle)?;
        assert!(pixels.len() > 4000);
        for (point, color) in pixels {
            for axis in 0..2 {
                let [first, second] = [0.5, 1.5].map(|within| {
                    let mut point = point;
                    point[axis] = (point[axis] / 2.0).floor() * 2.0 + within;
                    weights(&triangle, point)
                });
                // A neighbour may be beyond the horizon, or so near to it that a subpixel is a percent of the way.
                if [first, second].iter().all(|weights| weights.iter().sum::<f64>() > 0.01) {
                    let [x, z] = from_fn(|c| perspective(&triangle, second)[c] - perspective(&triangle, first)[c]);
                    let error = (f64::from(color[2 * axis]) - x).hypot(f64::from(color[2 * axis + 1]) - z);
                    assert!(error < 0.01 * x.hypot(z), "size {size}, at {point:?}: {color:?} is not {x}, {z}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn values_depth_and_w_are_precise_on_clipped_triangles_in_any_vertex_order() -> Result<()> {
    let canvas = canvas(1)?;
    let pipeline = pipeline(&canvas, MIXED)?.build()?;
    for size in SIZES {
        for order in ORDERS {
            let triangle = order.map(|index| ground(size)[index]);
            assert_precise(&drawn(&canvas, &pipeline, &triangle)?, 4000, |at| mixed(&triangle, weights(&triangle, at)));
        }
    }
    Ok(())
}

#[test]
fn they_are_precise_on_large_deep_and_thin_triangles_that_are_not_clipped() -> Result<()> {
    let canvas = canvas(1)?;
    let pipeline = pipeline(&canvas, MIXED)?.build()?;
    let flat = |corners: [Point; 3]| corners.map(|[x, y]| placed([x, y], 1.0, [0.0, x as f32, y as f32, 1.0]));
    let deep = |reach: f64| {
        let corner = |point: Point, w: f64| placed(point, w, [0.0, (point[0] * w) as f32, w as f32, 1.0]);
        [corner([3.0, 2.0], 1e6), corner([1.0, reach], 1.0), corner([reach, reach - 2.0], 2.0)]
    };
    let cases = [
        (flat([[-4000.0, -4000.0], [20_000.0, -3000.0], [-3000.0, 20_000.0]]), 7000),
        (flat([[20_000.0, 20_000.0], [-3.0, 0.0], [0.0, -3.0]]), 300),
        (deep(70.0), 2000),
        (deep(14.0), 50),
    ];
    for (triangle, count) in cases {
        for order in ORDERS {
            let triangle = order.map(|index| triangle[index]);
            assert_precise(&drawn(&canvas, &pipeline, &triangle)?, count, |at| {
                mixed(&triangle, weights(&triangle, at))
            });
        }
    }
    Ok(())
}

#[test]
fn flat_and_noperspective_inputs_offsets_and_clip_distances_are_precise() -> Result<()> {
    let canvas = canvas(1)?;
    let color =
        "vec4(intBitsToFloat(bits.x), linear.y, interpolateAtOffset(value, vec2(0.25, 0.375)).x, gl_ClipDistance[0])";
    let pipeline = pipeline(&canvas, color)?.build()?;
    for order in ORDERS {
        // The clip distance cuts the ground off on the left.
        let triangle =
            order.map(|index| ground(1e5)[index]).map(|[position, [x, y, z, _]]| [position, [x, y, z, x + 1.0]]);
        assert_precise(&drawn(&canvas, &pipeline, &triangle)?, 2000, |[x, y]| {
            let (here, offset) = (weights(&triangle, [x, y]), weights(&triangle, [x + 0.25, y + 0.375]));
            let linear = sum(&triangle, here, |[position, value]| position[3] * value[1]);
            [triangle[0][1][0].into(), linear, perspective(&triangle, offset)[0], perspective(&triangle, here)[3]]
        });
    }
    Ok(())
}

#[test]
fn inputs_at_samples_and_centroids_are_precise() -> Result<()> {
    let canvas = canvas(4)?;
    let triangle = ground(1e5);
    // The centroid is known only where one fragment has the whole pixel. The others resolve to NaN.
    let color =
        "gl_SampleMaskIn[0] == 15 ? vec4(interpolateAtSample(value, 3).xy, inside.xy) : vec4(intBitsToFloat(-1))";
    let pipeline = pipeline(&canvas, color)?.build()?;
    let mut pixels = drawn(&canvas, &pipeline, &triangle)?;
    pixels.retain(|(_, color)| !color[0].is_nan());
    assert_precise(&pixels, 4000, |[x, y]| {
        let [sample, center] =
            [[x + 0.125, y + 0.375], [x, y]].map(|at| perspective(&triangle, weights(&triangle, at)));
        [sample[0], sample[1], center[0], center[1]]
    });
    Ok(())
}

#[test]
fn long_lines_are_precise_from_either_end() -> Result<()> {
    let canvas = canvas(1)?;
    let pipeline = pipeline(&canvas, MIXED)?.topology(vk::PrimitiveTopology::LINE_LIST).build()?;
    for size in SIZES {
        // The first is clipped, and the second is not.
        for [from, to] in [[-size, size], [1.5, size]].map(|ends| ends.map(|z| on_ground(0.5, z))) {
            for line in [[from, to], [to, from]] {
                assert_precise(&drawn(&canvas, &pipeline, &line)?, 20, |at| mixed(&line, line_weights(&line, at)));
            }
        }
    }
    Ok(())
}

#[test]
fn the_edges_and_corners_of_a_large_polygon_are_precise() -> Result<()> {
    let canvas = canvas(1)?;
    let in_mode = |mode| pipeline(&canvas, MIXED)?.with(|state| state.rasterization.polygon_mode = mode).build();
    let (lines, points) = (in_mode(vk::PolygonMode::LINE)?, in_mode(vk::PolygonMode::POINT)?);
    for order in ORDERS {
        // Below the horizon, only the edge along the view can be seen.
        let edge = [on_ground(0.5, -1e5), on_ground(0.5, 1e5)];
        let triangle = order.map(|index| [edge[0], edge[1], on_ground(1e5, 0.0)][index]);
        let mut pixels = drawn(&canvas, &lines, &triangle)?;
        pixels.retain(|([_, y], _)| *y > 30.0);
        assert_precise(&pixels, 40, |at| mixed(&edge, line_weights(&edge, at)));

        let near = on_ground(0.1, 2.1);
        let triangle = order.map(|index| [near, on_ground(-1e5, 3e5), on_ground(1e5, 3e5)][index]);
        let mut pixels = drawn(&canvas, &points, &triangle)?;
        pixels.retain(|([_, y], _)| *y > 30.0);
        assert_precise(&pixels, 9, |_| mixed(&[near], [1.0 / f64::from(near[0][3])]));
    }
    Ok(())
}

#[test]
fn a_row_that_snapping_lets_in_at_the_horizon_keeps_to_the_range_of_the_vertices() -> Result<()> {
    let canvas = canvas(1)?;
    let pipeline = pipeline(&canvas, "value")?.build()?;
    // The far edge is a ten-thousandth of a pixel below the centres of row 20, and the horizon is between the two.
    let far = |x: f64| placed([x, 20.5001], 1e6, [1.0; 4]);
    let triangle = [far(-500.0), far(500.0), placed([40.0, 70.0], 1.0, [0.0; 4])];
    let pixels = drawn(&canvas, &pipeline, &triangle)?;
    assert!(pixels.iter().any(|([_, y], _)| *y == 20.5));
    for (point, [value, ..]) in pixels {
        assert!((-1e-6..1.1).contains(&value), "{value} at {point:?}");
    }
    Ok(())
}

#[test]
fn thousands_of_clipped_triangles_in_a_tile_keep_their_own_values() -> Result<()> {
    let canvas = Canvas::new()?;
    let corners = [(-3e5, -2e5), (4e5, -1e5), (10.0, 5e5)];
    let triangle = |index: u16| corners.map(|(x, y)| vertex(x, y, 0.5, [index.into(); 4]));
    let adding = canvas.plain()?.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE)).build()?;
    let vertices: Vec<_> = (0..2000).flat_map(triangle).collect();
    let pixel = vk::Rect2D { offset: vk::Offset2D { x: 5, y: 7 }, extent: vk::Extent2D { width: 1, height: 1 } };
    let pixels = canvas.render(&vertices, |cmd| cmd.bind(&adding).scissors(&[pixel]).draw(0..6000))?;
    assert_pixels(&pixels, 0.0, |x, y| [if (x, y) == (5, 7) { 1999.0 * 1000.0 } else { 0.0 }; 4]);
    Ok(())
}
