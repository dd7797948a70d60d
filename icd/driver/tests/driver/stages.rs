//! Geometry and tessellation shaders.

use crate::harness::*;

const PASS_THROUGH: &str = "layout(location = 0) in vec4 position; void main() { gl_Position = position; }";
const SHOW_VALUE: &str = "layout(location = 0) in vec4 value; void main() { color = value; }";

#[test]
fn geometry_invocations_expand_points_into_strips() -> Result<()> {
    let geometry = "
        layout(points, invocations = 2) in;
        layout(triangle_strip, max_vertices = 4) out;
        layout(location = 0) out vec4 value;
        void main() {
            for (int i = 0; i < 4; i++) {
                gl_Position = gl_in[0].gl_Position + vec4(i & 1, (i >> 1) + 2 * gl_InvocationID, 0, 0) / 4.0;
                value = vec4(gl_PrimitiveIDIn, gl_InvocationID, 0, 1);
                EmitVertex();
            }
        }";
    let canvas = Canvas::new()?;
    let pipeline =
        canvas.staged(&[glsl(Stage::Vertex, PASS_THROUGH)?, glsl(Stage::Geometry, geometry)?], SHOW_VALUE)?;
    let points = [1.0, 6.0, 11.0].map(|x| vertex(x, 3.0, 0.0, [0.0; 4]));
    assert_pixels(&canvas.draw(pipeline.topology(vk::PrimitiveTopology::POINT_LIST), &points)?, 1e-6, |x, y| {
        match (x, x % 5, y) {
            (..15, 1..3, 3..5 | 7..9) => [(x / 5) as f32, (y / 7) as f32, 0.0, 1.0],
            _ => [0.0; 4],
        }
    });
    Ok(())
}

#[test]
fn a_geometry_shader_picks_layers_and_viewports() -> Result<()> {
    let geometry = "
        layout(triangles, invocations = 2) in;
        layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = vec4((i & 1) * 4 - 1, (i & 2) * 2 - 1, 0, 1);
                gl_Layer = 2 * gl_InvocationID;
                gl_ViewportIndex = 1 - gl_InvocationID;
                EmitVertex();
            }
        }";
    let gpu = gpu()?;
    let target = gpu.image(ImageInfo::new(Format::R32_SINT, 4, 1).layers(3))?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::integers([0; 4])))?;
    let fragment = glsl(
        Stage::Fragment,
        "layout(location = 0) out int c; void main() { c = 1 + 10 * gl_Layer + gl_ViewportIndex; }",
    )?;
    let pipeline =
        Graphics::new(&pass, &[&glsl(Stage::Vertex, "void main() {}")?, &glsl(Stage::Geometry, geometry)?, &fragment]);
    let pipeline = pipeline.with(|state| state.viewport = state.viewport.viewport_count(2).scissor_count(2)).build()?;
    let viewports =
        [0.0, 2.0].map(|x| vk::Viewport { x, y: 0.0, width: 2.0, height: 1.0, min_depth: 0.0, max_depth: 1.0 });
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).viewports(&viewports).scissors(&[pass.area(); 2]).draw(0..3).end())?;
    assert_eq!(target.read::<[i32; 4]>()?, [[0, 0, 2, 2], [0; 4], [21, 21, 0, 0]]);
    Ok(())
}

#[test]
fn a_tessellated_quad_samples_a_curve_at_even_steps() -> Result<()> {
    let control = "
        layout(vertices = 2) out;
        layout(location = 0) patch out float height;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            barrier();
            height = gl_out[1].gl_Position.x - gl_out[0].gl_Position.x;
            gl_TessLevelOuter = float[](4, 4, 4, 4);
            gl_TessLevelInner = float[](4, 4);
        }";
    let evaluation = "
        layout(quads, equal_spacing) in;
        layout(location = 0) patch in float height;
        layout(location = 0) out vec4 value;
        void main() {
            gl_Position = vec4(mix(gl_in[0].gl_Position.xy, gl_in[1].gl_Position.xy, gl_TessCoord.xy), 0, 1);
            value = vec4(gl_TessCoord.xy * gl_TessCoord.xy, height, 1);
        }";
    let stages = [
        glsl(Stage::Vertex, PASS_THROUGH)?,
        glsl(Stage::TessellationControl, control)?,
        glsl(Stage::TessellationEvaluation, evaluation)?,
    ];
    let canvas = Canvas::new()?;
    let corners = [0.0, 16.0].map(|at| vertex(at, at, 0.0, [0.0; 4]));
    let pixels = canvas.draw(canvas.staged(&stages, SHOW_VALUE)?.patches(2), &corners)?;
    let chord = |pixel: u32| {
        let (start, at) = ((pixel / 4) as f32 / 4.0, (pixel as f32 + 0.5) / 16.0);
        start * start + (at - start) * (2.0 * start + 0.25)
    };
    assert_pixels(&pixels, 1e-4, |x, y| [chord(x), chord(y), 2.0, 1.0]);
    Ok(())
}
