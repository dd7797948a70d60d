//! Task and mesh shaders.

use vk::{QueryControlFlags as Control, QueryPipelineStatisticFlags as Statistic, QueryType};

use crate::harness::*;

const EXTENSION: &str = "#version 460\n#extension GL_EXT_mesh_shader : require\n";
/// The position of a point of the canvas, which is given in pixels.
const AT: &str = "vec4 at(vec2 pixel) { return vec4(pixel / 8.0 - 1.0, 0.5, 1); }";

/// The installed validation layer is older than the features of the extension.
fn open() -> Result<Gpu> {
    options().validation(false).mesh_shaders().open()
}

fn shader(stage: Stage, source: &str) -> Result<Shader> {
    glsl_with_lines(stage, &format!("{EXTENSION}{AT} {source}"))
}

fn pipeline<'a>(pass: &'a Pass, stages: &[(Stage, &str)]) -> Result<Graphics<'a>> {
    let shaders = stages.iter().map(|&(stage, source)| shader(stage, source)).collect::<Result<Vec<_>>>()?;
    Ok(Graphics::new(pass, &shaders.iter().collect::<Vec<_>>()))
}

/// Runs the canvas's pass, and gives its pixels.
fn render(canvas: &Canvas, record: impl FnOnce(&mut Recorder) -> &mut Recorder) -> Result<Vec<[f32; 4]>> {
    canvas.gpu.run(|cmd| record(cmd.begin(&canvas.pass)).end())?;
    canvas.color.read()
}

const SHOW: &str =
    "layout(location = 0) flat in vec4 value; layout(location = 0) out vec4 color; void main() { color = value; }";

/// A task for each row keeps the columns that are no multiple of its number plus two. Each becomes a point.
const SIEVE: [(Stage, &str); 3] = [
    (
        Stage::Task,
        "layout(local_size_x = 16) in; shared uint count;
        struct Payload { uint row; uint columns[16]; }; taskPayloadSharedEXT Payload payload;
        void main() {
            uint row = gl_WorkGroupID.x + gl_NumWorkGroups.x * (gl_WorkGroupID.y + 2 * gl_WorkGroupID.z);
            if (gl_LocalInvocationIndex == 0) { count = 0; payload.row = row; }
            barrier();
            if (gl_LocalInvocationIndex % (row + 2) != 0) payload.columns[atomicAdd(count, 1)] = gl_LocalInvocationIndex;
            barrier();
            EmitMeshTasksEXT(1, count, 1);
        }",
    ),
    (
        Stage::Mesh,
        "layout(points, max_vertices = 1, max_primitives = 1) out; layout(location = 0) out vec4 value[];
        struct Payload { uint row; uint columns[16]; }; taskPayloadSharedEXT Payload payload;
        void main() {
            SetMeshOutputsEXT(1, 1);
            uint column = payload.columns[gl_WorkGroupID.y];
            gl_MeshVerticesEXT[0].gl_Position = at(vec2(column, payload.row) + 0.5);
            gl_MeshVerticesEXT[0].gl_PointSize = 1;
            value[0] = vec4(column, payload.row, gl_NumWorkGroups.y, 1);
            gl_PrimitivePointIndicesEXT[0] = 0;
        }",
    ),
    (Stage::Fragment, SHOW),
];

fn sieve() -> Result<()> {
    let canvas = Canvas::with(&open()?, |pass| pass)?;
    let counted = Statistic::TASK_SHADER_INVOCATIONS_EXT | Statistic::MESH_SHADER_INVOCATIONS_EXT;
    let invocations = canvas.gpu.queries(QueryType::PIPELINE_STATISTICS, 1, counted)?;
    let primitives = canvas.gpu.queries(QueryType::MESH_PRIMITIVES_GENERATED_EXT, 1, Statistic::empty())?;
    let pipeline = pipeline(&canvas.pass, &SIEVE)?.build()?;
    let pixels = render(&canvas, |cmd| {
        cmd.begin_query(&invocations, 0, Control::empty()).begin_query(&primitives, 0, Control::empty());
        cmd.bind(&pipeline).draw_mesh_tasks([4, 2, 2]).end_query(&primitives, 0).end_query(&invocations, 0)
    })?;
    let kept = |row: u32| (0..16).filter(|column| column % (row + 2) != 0).count();
    assert_pixels(
        &pixels,
        0.0,
        |x, y| if x % (y + 2) == 0 { [0.0; 4] } else { [x as f32, y as f32, kept(y) as f32, 1.0] },
    );
    let meshes = (0..16).map(kept).sum::<usize>() as u64;
    assert_eq!((invocations.result(0)?, primitives.result(0)?), (Some([256, meshes]), Some([meshes])));
    Ok(())
}

#[test]
fn tasks_launch_meshes_with_their_payload_and_both_are_counted() -> Result<()> {
    sieve()
}

/// A workgroup draws a row of squares of two triangles each, which share their vertices.
const SQUARES: &str = "
    layout(local_size_x = 12) in; layout(triangles, max_vertices = 34, max_primitives = 32) out;
    layout(location = 0) out vec2 place[]; layout(location = 1) perprimitiveEXT out float square[];
    void main() {
        SetMeshOutputsEXT(34, 32);
        for (uint i = gl_LocalInvocationIndex; i < 34; i += 12) {
            vec2 pixel = vec2(i / 2, gl_WorkGroupID.x + i % 2);
            gl_MeshVerticesEXT[i].gl_Position = at(pixel);
            place[i] = pixel;
        }
        for (uint i = gl_LocalInvocationIndex; i < 32; i += 12) {
            gl_PrimitiveTriangleIndicesEXT[i] = uvec3(i, i + 1, i + 2);
            gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = (i / 2 + gl_WorkGroupID.x) % 5 == 0;
            gl_MeshPrimitivesEXT[i].gl_PrimitiveID = int(100 * gl_WorkGroupID.x + i / 2);
            gl_MeshPrimitivesEXT[i].gl_Layer = int(i / 2 % 2);
            square[i] = float(i / 2) + 0.25;
        }
    }";

fn squares() -> Result<()> {
    let gpu = open()?;
    let layers = gpu.image(ImageInfo::new(Format::R32G32B32A32_SFLOAT, SIZE, SIZE).layers(2))?;
    let pass = gpu.pass(PassInfo::new().color(&layers, Load::color([0.0; 4])))?;
    let fragment = "layout(location = 0) in vec2 place; layout(location = 1) perprimitiveEXT in float square;
        layout(location = 0) out vec4 color; void main() { color = vec4(place, square, gl_PrimitiveID); }";
    let pipeline = pipeline(&pass, &[(Stage::Mesh, SQUARES), (Stage::Fragment, fragment)])?.build()?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw_mesh_tasks([16, 1, 1]).end())?;
    for (layer, pixels) in (0..).zip(layers.read::<[f32; 4]>()?.chunks(256)) {
        assert_pixels(pixels, 1e-4, |x, y| match (x + y) % 5 == 0 || x % 2 != layer {
            true => [0.0; 4],
            false => [x as f32 + 0.5, y as f32 + 0.5, x as f32 + 0.25, (100 * y + x) as f32],
        });
    }
    Ok(())
}

#[test]
fn primitives_that_share_vertices_have_outputs_of_their_own() -> Result<()> {
    squares()
}

#[test]
fn the_checks_are_quiet_about_correct_meshes() -> Result<()> {
    let mut process = own_process(|| sieve().and_then(|()| squares()));
    for check in ["SWRAST_CHECK_BOUNDS", "SWRAST_CHECK_RACES", "SWRAST_CHECK_UNDEFINED"] {
        process.env(check, "on");
    }
    assert_eq!(process.run()?.stderr, "");
    Ok(())
}

#[test]
fn indirect_draws_have_their_index_in_each_view() -> Result<()> {
    let gpu = open()?;
    let views = gpu.image(ImageInfo::new(Format::R32G32B32A32_SFLOAT, SIZE, SIZE).layers(2))?;
    let pass = gpu.pass(PassInfo::new().color(&views, Load::color([0.0; 4])).view_mask(3))?;
    let mesh = "\n#extension GL_EXT_multiview : require
        layout(lines, max_vertices = 2, max_primitives = 1) out; layout(location = 0) out vec4 value[];
        void main() {
            SetMeshOutputsEXT(2, 1);
            for (uint end = 0; end < 2; end++) {
                gl_MeshVerticesEXT[end].gl_Position = at(vec2(gl_WorkGroupID.x + end, gl_DrawID + 0.5));
                value[end] = vec4(gl_DrawID, gl_ViewIndex, gl_NumWorkGroups.x, end + 1);
            }
            gl_PrimitiveLineIndicesEXT[0] = uvec2(0, 1);
        }";
    let pipeline = pipeline(&pass, &[(Stage::Mesh, mesh), (Stage::Fragment, SHOW)])?.build()?;
    let (lengths, count) = ([3u32, 0, 16, 9], gpu.buffer(&[3u32])?);
    let draws = gpu.buffer(&lengths.map(|length| [length, 1, 1]))?;
    gpu.run(|cmd| cmd.begin(&pass).bind(&pipeline).draw_mesh_tasks_indirect_count(&draws, &count, 4).end())?;
    for (view, pixels) in views.read::<[f32; 4]>()?.chunks(256).enumerate() {
        assert_pixels(pixels, 0.0, |x, y| match lengths[..3].get(y as usize) {
            Some(&length) if x < length => [y as f32, view as f32, length as f32, 1.0],
            _ => [0.0; 4],
        });
    }
    Ok(())
}

#[test]
fn wild_counts_and_indices_are_harmless_and_reported() -> Result<()> {
    let task = "layout(push_constant) uniform P { uint wild; }; taskPayloadSharedEXT uint words[4];
        void main() { words[0] = 5; words[wild] = 6; EmitMeshTasksEXT(gl_WorkGroupID.x == 0 ? 1 : wild, gl_WorkGroupID.x == 0 ? 1 : wild, 1); }";
    let mesh = "layout(points, max_vertices = 2, max_primitives = 3) out; layout(location = 0) out vec4 value[];
        layout(push_constant) uniform P { uint wild; }; taskPayloadSharedEXT uint words[4];
        void main() {
            SetMeshOutputsEXT(wild, wild);
            gl_MeshVerticesEXT[0].gl_Position = at(vec2(2.5));
            value[0] = vec4(words[0], words[wild], 0, 1);
            value[wild] = vec4(9);
            gl_PrimitivePointIndicesEXT[0] = wild;
            gl_PrimitivePointIndicesEXT[1] = 0;
            gl_PrimitivePointIndicesEXT[2] = 2;
            gl_PrimitivePointIndicesEXT[wild] = 1;
        }";
    let mut process = own_process(|| {
        let canvas = Canvas::with(&open()?, |pass| pass)?;
        let pipeline = pipeline(&canvas.pass, &[(Stage::Task, task), (Stage::Mesh, mesh), (Stage::Fragment, SHOW)])?;
        let pipeline = pipeline.build()?;
        let pixels = render(&canvas, |cmd| cmd.bind(&pipeline).push(&0x0123_4567u32).draw_mesh_tasks([2, 1, 1]))?;
        assert_pixels(&pixels, 0.0, |x, y| if (x, y) == (2, 2) { [5.0, 0.0, 0.0, 1.0] } else { [0.0; 4] });
        Ok(())
    });
    assert_eq!(process.run()?.stderr, "");
    let reports = process.env("SWRAST_CHECK_BOUNDS", "on").run()?.stderr;
    let subjects = [
        "store of TaskPayloadWorkgroupEXT \"words\"",
        "load of TaskPayloadWorkgroupEXT \"words\"",
        "store of Output \"value\"",
        "store of Output \"gl_PrimitivePointIndicesEXT\"",
    ];
    assert_eq!(reports.lines().count(), subjects.len(), "{reports}");
    for (line, subject) in reports.lines().zip(subjects) {
        assert!(line.contains(subject) && line.contains("index 19088743 of "), "{line}");
    }
    Ok(())
}

#[test]
fn a_race_in_a_mesh_workgroup_is_reported() -> Result<()> {
    let mesh = "layout(local_size_x = 16) in; layout(points, max_vertices = 1, max_primitives = 1) out;
        layout(binding = 0) buffer B { uint words[]; }; shared uint tile[16];
        void main() {
            SetMeshOutputsEXT(0, 0);
            tile[gl_LocalInvocationIndex] = gl_WorkGroupID.x;
            if (gl_WorkGroupID.x == 0) barrier();
            words[gl_GlobalInvocationID.x] = tile[15 - gl_LocalInvocationIndex];
        }";
    let mut process = own_process(|| {
        let canvas = Canvas::with(&open()?, |pass| pass)?;
        let set = canvas.gpu.descriptors(&[canvas.gpu.buffer(&[0u32; 32])?.storage()])?;
        let pipeline = pipeline(&canvas.pass, &[(Stage::Mesh, mesh)])?.sets(&[&set]).build()?;
        for workgroups in [1, 2] {
            eprintln!("{workgroups}");
            render(&canvas, |cmd| cmd.bind(&pipeline).sets(&[&set]).draw_mesh_tasks([workgroups, 1, 1]))?;
        }
        Ok(())
    });
    let reports = process.env("SWRAST_CHECK_RACES", "on").run()?.stderr;
    assert!(reports.starts_with("1\n2\nswrast: data-race ") && reports.contains("Workgroup \"tile\""), "{reports}");
    Ok(())
}

/// Each mesh is a layer that is deeper than the last, and adds one to the pixels where it is the deepest so far. So a
/// pixel counts all the layers only if they came once each and in order.
#[test]
fn meshes_keep_their_order_in_bounded_memory() -> Result<()> {
    let task = "taskPayloadSharedEXT uint first;
        void main() { uint id = gl_WorkGroupID.x; first = 1024 * id; EmitMeshTasksEXT(id % 8 == 3 ? 1000 : id % 8, 1, 1); }";
    let mesh = "layout(local_size_x = 32) in; layout(triangles, max_vertices = 256, max_primitives = 1) out;
        taskPayloadSharedEXT uint first; layout(location = 0) out vec4 wide[][28];
        void main() {
            SetMeshOutputsEXT(256, 1);
            uint i = gl_LocalInvocationIndex;
            gl_MeshVerticesEXT[i].gl_Position = vec4(i / 2 * 4.0 - 1, i % 2 * 4.0 - 1, (first + gl_WorkGroupID.x + 1) / 1048576.0, 1);
            for (int k = 0; k < 28; k++) wide[i][k] = vec4(k == 27);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
        }";
    let fragment = "layout(location = 0) flat in vec4 wide[28]; layout(location = 0) out vec4 count;
        void main() { count = vec4(0); for (int i = 0; i < 28; i++) count += wide[i]; }";
    let mut process = own_process(|| {
        let gpu = open()?;
        let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, SIZE, SIZE))?;
        let canvas = Canvas::with(&gpu, |pass| pass.depth(&depth, Load::depth_stencil(0.0, 0)))?;
        let pipeline =
            pipeline(&canvas.pass, &[(Stage::Task, task), (Stage::Mesh, mesh), (Stage::Fragment, fragment)])?;
        let add = blend(vk::BlendFactor::ONE, vk::BlendFactor::ONE);
        let pipeline = pipeline.depth(vk::CompareOp::GREATER).blend(add).build()?;
        let mut commands =
            gpu.record(|cmd| cmd.begin(&canvas.pass).bind(&pipeline).draw_mesh_tasks([32, 1, 1]).end())?;
        // The records of all meshes come to 460 MiB.
        let before = Resident::read().now;
        commands.run()?;
        assert!(Resident::read().peak.saturating_sub(before) >> 10 < 128);
        assert_pixels(&canvas.color.read()?, 0.0, |_, _| [4.0 * 1025.0; 4]);
        Ok(())
    });
    process.env("SWRAST_THREADS", "8").run().map(drop)
}

#[test]
fn the_timeout_ends_endless_and_countless_meshes() -> Result<()> {
    let task = "void main() { EmitMeshTasksEXT(65535, 64, 1); }";
    let mesh = |body| format!("layout(points, max_vertices = 1, max_primitives = 1) out; void main() {{ {body} }}");
    let mut process = own_process(|| {
        abort_after(120);
        for mesh in [mesh("SetMeshOutputsEXT(0, 0);"), mesh("for (uint i = 1; i != 0; i += 2) {}")] {
            let canvas = Canvas::with(&open()?, |pass| pass)?;
            let pipeline = pipeline(&canvas.pass, &[(Stage::Task, task), (Stage::Mesh, &mesh)])?.build()?;
            let error = render(&canvas, |cmd| cmd.bind(&pipeline).draw_mesh_tasks([65535, 64, 1])).unwrap_err();
            assert_eq!(error.downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
        }
        Ok(())
    });
    let stderr = process.env("SWRAST_TIMEOUT", "0.2").run()?.stderr;
    assert_eq!(stderr.matches("SWRAST_TIMEOUT").count(), 2, "{stderr}");
    Ok(())
}
