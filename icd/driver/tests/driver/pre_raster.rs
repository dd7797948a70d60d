//! Vertex fetch and the vertex, tessellation and geometry stages, observed through transform feedback.

use bytemuck::Pod;
use vk::PrimitiveTopology as Topology;

use crate::harness::*;

const RESTART: u32 = u32::MAX;
/// Passes `VertexIndex` and `InstanceIndex` on, and captures them.
const NUMBERS: &str = "layout(location = 0, xfb_offset = 0) out ivec2 number;
    void main() { number = ivec2(gl_VertexIndex, gl_InstanceIndex); gl_PointSize = 1.0; }";
/// Passes `VertexIndex` on.
const INDEX: &str = "layout(location = 0) out int index; void main() { index = gl_VertexIndex; }";

struct Rig {
    gpu: Gpu,
    pass: Pass,
}

impl Rig {
    fn new() -> Result<Self> {
        let gpu = options()
            .robust(true)
            .extension(ash::ext::transform_feedback::NAME)
            .features::<vk::PhysicalDeviceTransformFeedbackFeaturesEXT>()
            .open()?;
        let target = gpu.image(ImageInfo::new(vk::Format::R8G8B8A8_UNORM, 4, 4))?;
        let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0; 4])))?;
        Ok(Self { gpu, pass })
    }

    fn pipeline(&self, stages: &[(Stage, &str)]) -> Result<Graphics<'_>> {
        let shaders = stages.iter().map(|&(stage, source)| glsl(stage, source)).collect::<Result<Vec<_>>>()?;
        let pipeline = Graphics::new(&self.pass, &shaders.iter().collect::<Vec<_>>());
        Ok(pipeline.with(|state| state.rasterization.rasterizer_discard_enable = vk::TRUE))
    }

    /// The vertices that `draw` captures in a buffer with room for `capacity`.
    fn capture<T: Pod>(
        &self,
        pipeline: &Graphics,
        capacity: usize,
        draw: impl FnOnce(&mut Recorder) -> &mut Recorder,
    ) -> Result<Vec<T>> {
        let (gpu, pipeline) = (&self.gpu, pipeline.build()?);
        let buffer = gpu.buffer_with(capacity * size_of::<T>(), vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT)?;
        let counter = gpu.buffer_with(4, vk::BufferUsageFlags::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT)?;
        let extension = ash::ext::transform_feedback::Device::new(gpu.instance(), gpu.device());
        let (functions, null) = (extension.fp(), std::ptr::null());
        gpu.run(|cmd| {
            // SAFETY: the command buffer is in a pass, and the buffers outlive its execution.
            cmd.begin(&self.pass).bind(&pipeline).raw(|_, cmd| unsafe {
                (functions.cmd_bind_transform_feedback_buffers_ext)(cmd, 0, 1, &buffer.handle(), &0, null);
                (functions.cmd_begin_transform_feedback_ext)(cmd, 0, 0, std::ptr::null(), null);
            });
            // SAFETY: as above.
            draw(cmd)
                .raw(|_, cmd| unsafe { (functions.cmd_end_transform_feedback_ext)(cmd, 0, 1, &counter.handle(), &0) });
            cmd.end()
        })?;
        Ok(buffer.read_range(0..counter.read::<u32>()[0] as usize / size_of::<T>()))
    }
}

#[test]
fn a_long_restarted_strip_is_captured_in_order() -> Result<()> {
    let rig = Rig::new()?;
    let indices: Vec<_> = (0..20_000u32).map(|n| if n % 3001 == 3000 { RESTART } else { n * 7919 % 50_021 }).collect();
    let mut expected = Vec::new();
    for instance in 3..5 {
        for strip in indices.split(|&index| index == RESTART) {
            for i in 0..strip.len() - 2 {
                expected.extend([i, i + 1 + i % 2, i + 2 - i % 2].map(|at| [strip[at] + 5, instance]));
            }
        }
    }
    let pipeline = rig.pipeline(&[(Stage::Vertex, NUMBERS)])?.topology(Topology::TRIANGLE_STRIP);
    let pipeline = pipeline.with(|state| state.input_assembly.primitive_restart_enable = vk::TRUE);
    let buffer = rig.gpu.buffer(&indices)?;
    let captured: Vec<[u32; 2]> = rig.capture(&pipeline, expected.len() + 9, |cmd| {
        cmd.index_buffer(&buffer, vk::IndexType::UINT32).draw_indexed(0..20_000, 5, 3..5)
    })?;
    assert!(captured == expected);
    Ok(())
}

#[test]
fn a_full_buffer_ends_capture_at_a_whole_primitive() -> Result<()> {
    let rig = Rig::new()?;
    let pipeline = rig.pipeline(&[(Stage::Vertex, NUMBERS)])?;
    let captured: Vec<[u32; 2]> = rig.capture(&pipeline, 9002, |cmd| cmd.draw_instanced(10..13, 0..5000))?;
    assert!(captured == (0..9000).map(|n| [10 + n % 3, n / 3]).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn attributes_are_converted_and_read_as_zero_past_their_buffer() -> Result<()> {
    let source = "layout(location = 0) in vec4 a; layout(location = 1) in vec4 b; layout(location = 2) in float c;
        layout(location = 0, xfb_offset = 0) out vec4 result[2];
        void main() { result[0] = a; result[1] = b + c; gl_PointSize = 1.0; }";
    let rig = Rig::new()?;
    let pipeline = rig.pipeline(&[(Stage::Vertex, source)])?.topology(Topology::POINT_LIST);
    let pipeline = pipeline
        .vertices(10, &[(vk::Format::R8G8B8_SNORM, 1), (vk::Format::R16G16B16_USCALED, 4)])
        .instances(4, &[(vk::Format::R32_SFLOAT, 0)]);
    let vertices = rig.gpu.buffer(&[9u8, 127, 0, 0x81, 1, 0, 2, 0, 0, 1, 9, 0x80, 127, 127, 7, 0, 7, 0, 7, 0])?;
    let instances = rig.gpu.buffer(&[0.5f32, 0.25])?;
    let captured: Vec<[[f32; 4]; 2]> =
        rig.capture(&pipeline, 3, |cmd| cmd.vertex_buffers(&[&vertices, &instances]).draw_instanced(0..3, 1..2))?;
    let expected = [
        [[1.0, 0.0, -1.0, 1.0], [1.25, 2.25, 256.25, 1.25]],
        [[-1.0, 1.0, 1.0, 1.0], [7.25, 7.25, 7.25, 1.25]],
        [[0.0, 0.0, 0.0, 1.0], [0.25, 0.25, 0.25, 1.25]],
    ];
    assert_eq!(captured, expected);
    Ok(())
}

#[test]
fn a_vertex_shader_with_side_effects_runs_only_for_real_vertices() -> Result<()> {
    let source = "layout(binding = 0) buffer B { uint runs[]; }; void main() { atomicAdd(runs[gl_VertexIndex], 1); }";
    let rig = Rig::new()?;
    let (runs, indices) = (rig.gpu.zeroed_buffer(4 * 8)?, rig.gpu.buffer(&[1u16, 3, 4, 4, 3, 6])?);
    let set = rig.gpu.descriptors(&[runs.storage()])?;
    let pipeline = rig.pipeline(&[(Stage::Vertex, source)])?.sets(&[&set]).build()?;
    rig.gpu.run(|cmd| {
        cmd.begin(&rig.pass).bind(&pipeline).sets(&[&set]).index_buffer(&indices, vk::IndexType::UINT16);
        cmd.draw_indexed(0..6, 0, 0..1).end()
    })?;
    assert_eq!(runs.read::<u32>(), [0, 1, 0, 1, 1, 0, 1, 0]);
    Ok(())
}

#[test]
fn geometry_invocations_emit_their_strips_in_order() -> Result<()> {
    let geometry = "layout(lines_adjacency, invocations = 3) in; layout(line_strip, max_vertices = 5) out;
        layout(location = 0) in int index[]; layout(location = 0, xfb_offset = 0) out ivec3 result;
        void emit(int corner) { result = ivec3(gl_PrimitiveIDIn, gl_InvocationID, index[corner]); EmitVertex(); }
        void main() {
            for (int corner = 0; corner <= gl_InvocationID; corner++) emit(corner);
            EndPrimitive();
            emit(3);
            emit(gl_InvocationID);
        }";
    let rig = Rig::new()?;
    let pipeline = rig.pipeline(&[(Stage::Vertex, INDEX), (Stage::Geometry, geometry)])?;
    let mut expected = Vec::new();
    for (primitive, invocation) in (0..997).flat_map(|primitive| [0, 1, 2].map(|invocation| (primitive, invocation))) {
        let corners = (0..invocation).flat_map(|corner| [corner, corner + 1]).chain([3, invocation]);
        expected.extend(corners.map(|corner| [primitive, invocation, primitive + corner]));
    }
    let pipeline = pipeline.topology(Topology::LINE_STRIP_WITH_ADJACENCY);
    assert!(rig.capture::<[u32; 3]>(&pipeline, 20_000, |cmd| cmd.draw(0..1000))? == expected);
    Ok(())
}

#[test]
fn control_invocations_share_their_patch_whatever_its_size() -> Result<()> {
    let evaluation = "layout(isolines) in; layout(location = 0) in int copy[]; layout(location = 1) patch in int sum;
        layout(location = 0, xfb_offset = 0) out vec4 result;
        void main() { result = vec4(gl_PrimitiveID, gl_TessCoord.x, sum, copy[gl_PatchVerticesIn - 1]); }";
    let rig = Rig::new()?;
    for size in [1, 3, 8, 13] {
        let control = format!(
            "layout(vertices = {size}) out; layout(location = 0) in int index[];
            layout(location = 0) out int copy[]; layout(location = 1) patch out int sum;
            void main() {{
                copy[gl_InvocationID] = index[gl_InvocationID % gl_PatchVerticesIn];
                barrier();
                if (gl_InvocationID == 0) {{
                    sum = 0;
                    for (int vertex = 0; vertex < {size}; vertex++) sum += copy[vertex];
                    gl_TessLevelOuter[0] = 1.0;
                    gl_TessLevelOuter[1] = gl_PrimitiveID % 3;
                }}
            }}"
        );
        let stages = [
            (Stage::Vertex, INDEX),
            (Stage::TessellationControl, &control),
            (Stage::TessellationEvaluation, evaluation),
        ];
        let mut expected = Vec::new();
        for patch in 0..101 {
            let copy = |vertex: u32| (2 * patch + vertex % 2) as f32;
            let positions: &[f32] = [&[][..], &[0.0, 1.0], &[0.0, 0.5, 0.5, 1.0]][patch as usize % 3];
            expected.extend(positions.iter().map(|&u| [patch as f32, u, (0..size).map(copy).sum(), copy(size - 1)]));
        }
        let captured: Vec<[f32; 4]> = rig.capture(&rig.pipeline(&stages)?.patches(2), 400, |cmd| cmd.draw(0..203))?;
        assert_eq!(captured, expected, "{size} output vertices");
    }
    Ok(())
}

#[test]
fn amplified_geometry_is_captured_in_order_until_the_buffer_is_full() -> Result<()> {
    // Every third patch becomes far more than one job has room for.
    let control = "layout(vertices = 1) out; layout(location = 0) in int index[];
        void main() { gl_TessLevelOuter[0] = 1.0; gl_TessLevelOuter[1] = gl_PrimitiveID % 3 == 1 ? 64.0 : 1.0; }";
    let evaluation = "layout(isolines) in; layout(location = 0) out int line;
        void main() { line = 64 * gl_PrimitiveID + int(64.0 * gl_TessCoord.x); }";
    let geometry = "layout(lines, invocations = 5) in; layout(points, max_vertices = 100) out;
        layout(location = 0) in int line[]; layout(location = 0, xfb_offset = 0) out int result;
        void main() {
            for (int n = 0; n < 3; n++) {
                result = (line[0] * 5 + gl_InvocationID) * 3 + n;
                gl_PointSize = 1.0;
                EmitVertex();
            }
        }";
    let rig = Rig::new()?;
    let pipeline = rig.pipeline(&[
        (Stage::Vertex, INDEX),
        (Stage::TessellationControl, control),
        (Stage::TessellationEvaluation, evaluation),
        (Stage::Geometry, geometry),
    ])?;
    let of_patch = |patch: u32| 64 * 15 * patch..(64 * patch + if patch % 3 == 1 { 64 } else { 1 }) * 15;
    let expected: Vec<_> = [5, 100, 1, 40].into_iter().flat_map(|patches| (0..patches).flat_map(of_patch)).collect();
    let capacity = expected.len() - 1000;
    let captured: Vec<u32> =
        rig.capture(&pipeline.patches(1), capacity, |cmd| cmd.draw(0..5).draw(0..100).draw(0..1).draw(0..40))?;
    assert!(captured == expected[..capacity]);
    Ok(())
}

#[test]
fn statistics_count_each_stage() -> Result<()> {
    let geometry = "layout(triangles, invocations = 2) in; layout(points, max_vertices = 3) out;
        void main() { for (int n = 0; n <= gl_InvocationID; n++) { gl_PointSize = 1.0; EmitVertex(); } }";
    let rig = Rig::new()?;
    let stages = [(Stage::Vertex, "void main() {}"), (Stage::Geometry, geometry)];
    let pipeline = rig.pipeline(&stages)?.build()?;
    // The five lowest bits: assembled vertices and primitives, vertex and geometry invocations, geometry primitives.
    let wanted = vk::QueryPipelineStatisticFlags::from_raw(0b11111);
    let queries = rig.gpu.queries(vk::QueryType::PIPELINE_STATISTICS, 1, wanted)?;
    rig.gpu.run(|cmd| {
        cmd.begin(&rig.pass).bind(&pipeline).begin_query(&queries, 0, Default::default());
        cmd.draw_instanced(0..3000, 0..2).end_query(&queries, 0).end()
    })?;
    assert_eq!(queries.result::<5>(0)?, Some([6000, 2000, 6000, 4000, 6000]));
    Ok(())
}
