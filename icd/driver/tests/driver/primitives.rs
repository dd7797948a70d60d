//! Which pixels points, lines and triangles cover, and how vertices are assembled into them.

use swrast_workloads::scenery::Random;
use vk::PrimitiveTopology as Topology;

use crate::harness::*;

const ONE: [f32; 4] = [1.0; 4];
const FLAT: &str = "layout(location = 0) flat in vec4 value; void main() { color = value; }";

fn only(covered: bool, value: [f32; 4]) -> [f32; 4] {
    if covered { value } else { [0.0; 4] }
}

/// The top-left rule, in exact arithmetic on coordinates in sixteenths of a pixel.
fn covers(triangle: &[[i64; 2]; 3], x: u32, y: u32) -> bool {
    let centre = [x, y].map(|pixel| i64::from(pixel) * 16 + 8);
    let side = |a: [i64; 2], b: [i64; 2], p: [i64; 2]| (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]);
    let [a, mut b, mut c] = *triangle;
    if side(a, b, c) < 0 {
        (b, c) = (c, b);
    }
    let inside = |(from, to): ([i64; 2], [i64; 2])| {
        let top_or_left = to[1] < from[1] || (to[1] == from[1] && to[0] > from[0]);
        side(from, to, centre) + i64::from(top_or_left) > 0
    };
    side(a, b, c) > 0 && [(a, b), (b, c), (c, a)].into_iter().all(inside)
}

#[test]
fn random_triangles_follow_the_top_left_rule() -> Result<()> {
    let mut random = Random(1);
    // Half of the triangles have their corners on a half-pixel grid, so that many edges pass through centres.
    let mut triangle = |step: u32| [(); 3].map(|()| [(); 2].map(|()| i64::from(random.below(257 / step) * step)));
    let triangles: Vec<_> = (0..600).map(|index| triangle(if index % 2 == 0 { 8 } else { 1 })).collect();
    let vertices: Vec<_> =
        triangles.as_flattened().iter().map(|&[x, y]| vertex(x as f32 / 16.0, y as f32 / 16.0, 0.0, ONE)).collect();
    let canvas = Canvas::new()?;
    let adding = canvas.shaded(FLAT)?.blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE));
    let pixels = canvas.draw(adding, &vertices)?;
    assert_pixels(&pixels, 0.0, |x, y| [triangles.iter().filter(|triangle| covers(triangle, x, y)).count() as f32; 4]);
    Ok(())
}

#[test]
fn a_mesh_over_many_tiles_covers_each_pixel_once() -> Result<()> {
    let gpu = gpu()?;
    let target = gpu.image(ImageInfo::new(Format::R8_UNORM, 301, 203))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?;
    let jittered_grid = "void main() {
        ivec2 cell = ivec2(gl_InstanceIndex % 70, gl_InstanceIndex / 70);
        ivec2 corner = cell + ivec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
        ivec2 jitter = (corner.x * ivec2(37, 11) + corner.y * ivec2(23, 59)) % 9;
        gl_Position = vec4(vec2(corner * 32 + jitter) / 1024.0 - 1.05, 0, 1);
    }";
    let step = "layout(location = 0) out float c; void main() { c = 1.0 / 255.0; }";
    let pipeline = Graphics::new(&pass, &[&glsl(Stage::Vertex, jittered_grid)?, &glsl(Stage::Fragment, step)?])
        .topology(Topology::TRIANGLE_STRIP)
        .blend(blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE))
        .build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw_instanced(0..4, 0..70 * 70).end())?;
    assert_each(&target.read::<u8>()?, |_| 1);
    Ok(())
}

/// Vertices on the half-pixel grid whose values are their numbers, from 1.
fn numbered(points: &[[i64; 2]]) -> Vec<Vertex> {
    (1..)
        .zip(points)
        .map(|(number, &[x, y])| vertex(x as f32 / 16.0, y as f32 / 16.0, 0.0, [number as f32; 4]))
        .collect()
}

#[test]
fn each_triangle_topology_has_its_vertices_and_provoking_vertex() -> Result<()> {
    let points = [[16, 32], [8, 200], [96, 16], [120, 240], [184, 40], [200, 176], [248, 8], [240, 248]];
    let expectations: [(_, &[[usize; 3]]); 5] = [
        (Topology::TRIANGLE_LIST, &[[0, 1, 2], [3, 4, 5]]),
        (Topology::TRIANGLE_STRIP, &[[0, 1, 2], [1, 3, 2], [2, 3, 4], [3, 5, 4], [4, 5, 6], [5, 7, 6]]),
        (Topology::TRIANGLE_FAN, &[[1, 2, 0], [2, 3, 0], [3, 4, 0], [4, 5, 0], [5, 6, 0], [6, 7, 0]]),
        (Topology::TRIANGLE_LIST_WITH_ADJACENCY, &[[0, 2, 4]]),
        (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, &[[0, 2, 4], [2, 6, 4]]),
    ];
    let canvas = Canvas::new()?;
    for (topology, triangles) in expectations {
        let pixels = canvas.draw(canvas.shaded(FLAT)?.topology(topology), &numbered(&points))?;
        assert_pixels(&pixels, 0.0, |x, y| {
            let last = triangles.iter().rfind(|triangle| covers(&triangle.map(|index| points[index]), x, y));
            [last.map_or(0.0, |triangle| triangle[0] as f32 + 1.0); 4]
        });
    }
    Ok(())
}

#[test]
fn each_line_topology_has_its_segments() -> Result<()> {
    let stops: [u32; 5] = [1, 4, 8, 11, 15];
    let expectations: [(_, &[usize]); 4] = [
        (Topology::LINE_LIST, &[0, 2]),
        (Topology::LINE_STRIP, &[0, 1, 2, 3]),
        (Topology::LINE_LIST_WITH_ADJACENCY, &[1]),
        (Topology::LINE_STRIP_WITH_ADJACENCY, &[1, 2]),
    ];
    let canvas = Canvas::new()?;
    for (topology, starts) in expectations {
        // A quarter of a pixel past each stop, the diamond rule and the rectangle rule agree.
        let vertices = numbered(&stops.map(|x| [i64::from(x) * 16 + 4, 5 * 16 + 8]));
        let pixels = canvas.draw(canvas.shaded(FLAT)?.topology(topology), &vertices)?;
        assert_pixels(&pixels, 0.0, |x, y| {
            let segment = starts.iter().find(|&&start| y == 5 && (stops[start]..stops[start + 1]).contains(&x));
            [segment.map_or(0.0, |&start| start as f32 + 1.0); 4]
        });
    }
    Ok(())
}

#[test]
fn a_wide_line_is_a_rectangle() -> Result<()> {
    let canvas = Canvas::new()?;
    let wide = canvas.plain()?.topology(Topology::LINE_LIST).with(|state| state.rasterization.line_width = 3.0);
    let pixels = canvas.draw(wide, &[vertex(6.5, 2.25, 0.0, ONE), vertex(6.5, 12.25, 0.0, ONE)])?;
    assert_pixels(&pixels, 1e-6, |x, y| only((5..8).contains(&x) && (2..12).contains(&y), ONE));
    Ok(())
}

#[test]
fn points_are_squares_with_point_coordinates() -> Result<()> {
    let canvas = Canvas::new()?;
    let sprites = canvas.shaded("void main() { color = vec4(gl_PointCoord, 1, 1); }")?.topology(Topology::POINT_LIST);
    let pixels = canvas.draw(sprites, &[vertex(6.0, 8.0, 0.0, [4.0; 4]), vertex(13.5, 2.5, 0.0, ONE)])?;
    assert_pixels(&pixels, 1e-5, |x, y| match (x, y) {
        (13, 2) => [0.5, 0.5, 1.0, 1.0],
        (4..8, 6..10) => [(x as f32 - 3.5) / 4.0, (y as f32 - 5.5) / 4.0, 1.0, 1.0],
        _ => [0.0; 4],
    });
    Ok(())
}

#[test]
fn facing_decides_culling_and_the_built_in() -> Result<()> {
    let mut back = rectangle(8..16, 0..16, 0.0, ONE);
    back.reverse();
    let vertices = [rectangle(0..8, 0..16, 0.0, ONE), back].concat();
    let canvas = Canvas::new()?;
    for culled in (0..4).map(vk::CullModeFlags::from_raw) {
        let pixels = canvas
            .draw(canvas.shaded("void main() { color = vec4(gl_FrontFacing ? 1 : 2); }")?.cull(culled), &vertices)?;
        assert_pixels(&pixels, 0.0, |x, _| {
            let (face, value) = if x < 8 { (vk::CullModeFlags::FRONT, 1.0) } else { (vk::CullModeFlags::BACK, 2.0) };
            only(!culled.contains(face), [value; 4])
        });
    }
    Ok(())
}

#[test]
fn the_restart_index_begins_a_new_strip() -> Result<()> {
    let canvas = Canvas::new()?;
    let strips = canvas
        .plain()?
        .topology(Topology::TRIANGLE_STRIP)
        .with(|state| state.input_assembly.primitive_restart_enable = 1);
    let strips = strips.build()?;
    let vertices =
        [rectangle(0..9, 0..9, 0.0, ONE), rectangle(0..4, 0..16, 0.0, ONE), rectangle(10..16, 0..16, 0.0, ONE)]
            .concat();
    let indices = [0, 1, 2, 5, u32::MAX, 6, 7, 8, 11];
    let buffers = [
        (canvas.gpu.buffer(&indices)?, vk::IndexType::UINT32),
        (canvas.gpu.buffer(&indices.map(|index| index as u16))?, vk::IndexType::UINT16),
    ];
    for (buffer, kind) in buffers {
        let pixels = canvas
            .render(&vertices, |cmd| cmd.bind(&strips).index_buffer(&buffer, kind).draw_indexed(0..9, 6, 0..1))?;
        assert_pixels(&pixels, 1e-6, |x, _| only(!(4..10).contains(&x), ONE));
    }
    Ok(())
}

#[test]
fn attributes_are_converted_and_stepped_by_instance() -> Result<()> {
    let canvas = Canvas::new()?;
    let rows = "
        layout(location = 0) in vec4 position;
        layout(location = 2) in vec4 unorm;
        layout(location = 3) in ivec4 pair;
        layout(location = 0) out vec4 value;
        void main() {
            gl_Position = position + vec4(0, gl_InstanceIndex / 8.0, 0, 0);
            value = vec4(unorm.x, pair.y, pair.z, pair.w);
        }";
    let attributes = [(Format::B8G8R8A8_UNORM, 0), (Format::R16G16_SINT, 4)];
    let pipeline = canvas.staged(&[glsl(Stage::Vertex, rows)?], FLAT)?.instances(8, &attributes).build()?;
    let instances: Vec<[i16; 4]> = (0..16).map(|row| [0, row * 10, 0, -row]).collect();
    let (row, instances) = (canvas.gpu.buffer(&rectangle(0..16, 0..1, 0.0, ONE))?, canvas.gpu.buffer(&instances)?);
    let pixels = canvas.render(&[[ONE; 2]], |cmd| {
        cmd.bind(&pipeline).vertex_buffers(&[&row, &instances]).draw_instanced(0..6, 3..14)
    })?;
    assert_pixels(&pixels, 1e-6, |_, y| only((3..14).contains(&y), [y as f32 * 10.0 / 255.0, -(y as f32), 0.0, 1.0]));
    Ok(())
}
