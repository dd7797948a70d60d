//! Barycentric coordinates, and inputs that are read at each vertex.

use vk::PrimitiveTopology as Topology;

use crate::harness::*;

const HEADER: &str = "\n#extension GL_EXT_fragment_shader_barycentric : require\n";

fn canvas() -> Result<Canvas> {
    let options = options().validation(false).extension(vk::KHR_FRAGMENT_SHADER_BARYCENTRIC_NAME);
    let options = options.features::<vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR>();
    let options = options.extension(vk::EXT_PROVOKING_VERTEX_NAME);
    Canvas::with(&options.features::<vk::PhysicalDeviceProvokingVertexFeaturesEXT>().open()?, |pass| pass)
}

/// Draws with each provoking vertex, and gives the pixels of both.
fn draw(canvas: &Canvas, topology: Topology, vertices: &[Vertex], color: &str) -> Result<Vec<Vec<[f32; 4]>>> {
    let fragment =
        format!("{HEADER} layout(location = 0) pervertexEXT in vec4 value[]; void main() {{ color = {color}; }}");
    let modes = [vk::ProvokingVertexModeEXT::FIRST_VERTEX, vk::ProvokingVertexModeEXT::LAST_VERTEX];
    let draw = |mode| {
        let mut info =
            vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default().provoking_vertex_mode(mode);
        let mut pipeline = canvas.shaded(&fragment)?.topology(topology);
        pipeline.rasterization = pipeline.rasterization.push_next(&mut info);
        canvas.draw(pipeline, vertices)
    };
    modes.into_iter().map(draw).collect()
}

/// A vertex whose value is its number.
fn numbered(number: usize, [x, y]: [f32; 2], w: f32) -> Vertex {
    let [position, value] = vertex(x, y, 0.5, [number as f32, 0.0, 0.0, 1.0]);
    [position.map(|coordinate| coordinate * w), value]
}

#[test]
fn the_coordinates_are_those_of_the_whole_triangle_in_its_own_order() -> Result<()> {
    let (canvas, w) = (canvas()?, [1.0, 2.0, 4.0]);
    // Small, large, and so large that it is clipped.
    for size in [7.75, 40.0, 40_000.0] {
        let corners = [[0.0, 0.0], [size, 0.0], [0.0, size]];
        let vertices = [0, 1, 2].map(|number| numbered(number, corners[number], w[number]));
        let linear = |x: u32, y: u32| {
            let [second, third] = [x, y].map(|pixel| (pixel as f32 + 0.5) / size);
            Some([1.0 - second - third, second, third]).filter(|weights| weights[0] > 0.0)
        };
        for pixels in draw(&canvas, Topology::TRIANGLE_LIST, &vertices, "vec4(gl_BaryCoordNoPerspEXT, 1)")? {
            assert_pixels(&pixels, 1e-6, |x, y| linear(x, y).map_or([0.0; 4], |[a, b, c]| [a, b, c, 1.0]));
        }
        let color = "vec4(gl_BaryCoordEXT, value[int(gl_FragCoord.x) % 3].x)";
        for pixels in draw(&canvas, Topology::TRIANGLE_LIST, &vertices, color)? {
            assert_pixels(&pixels, 1e-6, |x, y| {
                let Some(weights) = linear(x, y) else { return [0.0; 4] };
                let [a, b, c] = [0, 1, 2].map(|corner| weights[corner] / w[corner]);
                [a / (a + b + c), b / (a + b + c), c / (a + b + c), (x % 3) as f32]
            });
        }
    }
    Ok(())
}

#[test]
fn lines_and_points_repeat_their_last_vertex() -> Result<()> {
    let (canvas, color) = (canvas()?, "vec4(gl_BaryCoordEXT, 100 * value[0].x + 10 * value[1].x + value[2].x)");
    let ends = [numbered(1, [0.0, 3.5], 1.0), numbered(2, [16.0, 3.5], 1.0)];
    for pixels in draw(&canvas, Topology::LINE_LIST, &ends, color)? {
        let along = |x: u32| (x as f32 + 0.5) / 16.0;
        assert_pixels(&pixels, 1e-6, |x, y| if y == 3 { [1.0 - along(x), along(x), 0.0, 122.0] } else { [0.0; 4] });
    }
    for pixels in draw(&canvas, Topology::POINT_LIST, &[numbered(3, [5.5, 6.5], 1.0)], color)? {
        assert_pixels(&pixels, 0.0, |x, y| if (x, y) == (5, 6) { [1.0, 0.0, 0.0, 333.0] } else { [0.0; 4] });
    }
    Ok(())
}
