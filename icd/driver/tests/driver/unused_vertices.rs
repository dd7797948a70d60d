//! No invocation runs that a draw did not ask for. Here any such one would fault or hang, with no side effect.

use vk::PrimitiveTopology as Topology;

use crate::harness::*;

const RESTART: u32 = u32::MAX;

/// Each vertex walks a list from its own address to a node that is marked as the last.
const WALK_LIST: &str = "#version 460
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_buffer_reference_uvec2 : require
    layout(buffer_reference) readonly buffer Node { uvec2 next; uint is_last; };
    layout(location = 0) in uvec2 head;
    void main() {
        Node node = Node(head);
        while (node.is_last == 0) node = Node(node.next);
        gl_Position = vec4(gl_VertexIndex % 3 / 2 * 4 - 1, gl_VertexIndex % 3 % 2 * 4 - 1, 0, 1);
    }";
const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";

/// Runs `body` in a process that is killed if it hangs.
fn without_hanging(body: impl FnOnce() -> Result<()>) -> Result<()> {
    let guarded = || {
        abort_after(60);
        body()
    };
    own_process(guarded).run().map(drop)
}

#[test]
fn vertices_that_no_primitive_has_are_not_shaded() -> Result<()> {
    without_hanging(|| {
        let canvas = Canvas::new()?;
        let (gpu, nodes) = (&canvas.gpu, canvas.gpu.zeroed_buffer(32)?);
        let (last, cycle) = (nodes.address(), nodes.address() + 16);
        nodes.write(0, &[0, 1, cycle, 0]);
        let shaders = [&glsl(Stage::Vertex, WALK_LIST)?, &glsl(Stage::Fragment, WHITE)?];
        let pipeline = Graphics::new(&canvas.pass, &shaders).vertices(8, &[(Format::R32G32_UINT, 0)]);

        let one_gap: Vec<_> =
            (0..6000).map(|position| position % 600).map(|n| if n == 301 { 304 } else { n }).collect();
        let all_but_the_gap: Vec<_> = (0..600).filter(|&index| index != 301).collect();
        let cases: [(Topology, &[u32], &[u32]); 6] = [
            (Topology::TRIANGLE_LIST, &[0, 2, 4], &[0, 2, 4]),
            (Topology::TRIANGLE_LIST, &[2, 4, 6, 3, 5], &[2, 4, 6]),
            (Topology::TRIANGLE_LIST, &one_gap, &all_but_the_gap),
            (Topology::TRIANGLE_STRIP, &[1, 2, RESTART, 0, 4, 5, RESTART, 3], &[0, 4, 5]),
            (Topology::TRIANGLE_FAN, &[], &[0, 1, 2]),
            (Topology::TRIANGLE_LIST, &[], &[0, 1, 2]),
        ];
        for (topology, indices, used) in cases {
            let restart = indices.contains(&RESTART).into();
            let pipeline = pipeline.clone().topology(topology);
            let pipeline = pipeline.with(|state| state.input_assembly.primitive_restart_enable = restart).build()?;
            for poison in [0, cycle] {
                let heads: Vec<_> = (0..608).map(|index| if used.contains(&index) { last } else { poison }).collect();
                let (heads, index_buffer) = (gpu.buffer(&heads)?, gpu.buffer(&[indices, &[1]].concat())?);
                gpu.run(|cmd| {
                    cmd.begin(&canvas.pass).bind(&pipeline).vertex_buffers(&[&heads]);
                    cmd.index_buffer(&index_buffer, vk::IndexType::UINT32);
                    match (indices.len() as u32, topology) {
                        (0, Topology::TRIANGLE_LIST) => cmd.draw(0..5).end(),
                        (0, _) => cmd.draw(0..3).end(),
                        (count, _) => cmd.draw_indexed(0..count, 0, 0..2).end(),
                    }
                })?;
                assert_pixels(&canvas.color.read()?, 0.0, |_, _| [1.0; 4]);
            }
        }
        Ok(())
    })
}

#[test]
fn spare_lanes_of_later_stages_do_only_what_real_ones_do() -> Result<()> {
    // The loops end only for the one patch, its three control points, and the points of a triangle.
    let wait = "uint wait(bool real) { uint n = 0; while (!real && n != 1) n += 2; return n; }";
    let control = "void main() {
        gl_TessLevelOuter[gl_InvocationID] = 1 + wait(gl_PrimitiveID == 0 && gl_InvocationID < 3);
        gl_TessLevelInner[0] = 1.0;
    }";
    let evaluation = "void main() {
        gl_Position = vec4(4.0 * gl_TessCoord.xy - 1.0, wait(dot(gl_TessCoord, vec3(1)) > 0.5), 1);
    }";
    let geometry = "void main() {
        for (int i = 0; i < 3; i++) {
            gl_Position = gl_in[i].gl_Position + wait(gl_PrimitiveIDIn == 0 && gl_InvocationID < 3);
            EmitVertex();
        }
    }";
    without_hanging(|| {
        let geometry_layout = "layout(triangles, invocations = 3) in; layout(triangle_strip, max_vertices = 3) out;";
        let stages = [
            glsl(Stage::Vertex, "void main() {}")?,
            glsl(Stage::TessellationControl, &format!("layout(vertices = 3) out; {wait} {control}"))?,
            glsl(Stage::TessellationEvaluation, &format!("layout(triangles) in; {wait} {evaluation}"))?,
            glsl(Stage::Geometry, &format!("{geometry_layout} {wait} {geometry}"))?,
            glsl(Stage::Fragment, WHITE)?,
        ];
        let canvas = Canvas::new()?;
        let pipeline = Graphics::new(&canvas.pass, &stages.each_ref()).patches(2).build()?;
        canvas.gpu.run(|cmd| cmd.begin(&canvas.pass).bind(&pipeline).draw(0..3).end())?;
        assert_pixels(&canvas.color.read()?, 0.0, |_, _| [1.0; 4]);
        Ok(())
    })
}

#[test]
fn without_optimisations_each_corner_is_shaded_by_itself() -> Result<()> {
    let mut process = own_process(|| {
        let source = "layout(binding = 0) buffer B { uint runs[]; };
                      void main() { atomicAdd(runs[gl_VertexIndex], 1); gl_Position = vec4(0); }";
        let canvas = Canvas::new()?;
        let gpu = &canvas.gpu;
        let (runs, indices) = (gpu.zeroed_buffer(4 * 6)?, gpu.buffer(&[0u16, 1, 2, 4, 1])?);
        let set = gpu.descriptors(&[runs.storage()])?;
        let pipeline = Graphics::new(&canvas.pass, &[&glsl(Stage::Vertex, source)?, &glsl(Stage::Fragment, WHITE)?]);
        let pipeline = pipeline.topology(Topology::TRIANGLE_STRIP).sets(&[&set]).build()?;
        gpu.run(|cmd| {
            cmd.begin(&canvas.pass).bind(&pipeline).sets(&[&set]).index_buffer(&indices, vk::IndexType::UINT16);
            cmd.draw_indexed(0..5, 0, 0..1).end()
        })?;
        print!("{:?}", runs.read::<u32>());
        Ok(())
    });
    assert_eq!(process.run()?.stdout, "[1, 1, 1, 0, 1, 0]");
    assert_eq!(process.env("SWRAST_OPTIMIZE", "off").run()?.stdout, "[1, 3, 3, 0, 2, 0]");
    Ok(())
}
