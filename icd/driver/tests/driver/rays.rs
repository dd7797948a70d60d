//! Acceleration structures, and ray queries in each stage.

use vk::BuildAccelerationStructureFlagsKHR as BuildFlags;

use crate::harness::*;

const HEADER: &str = "#version 460
    #extension GL_EXT_ray_query : require
    layout(binding = 0) uniform accelerationStructureEXT scene;
    #define aim(query, x) rayQueryInitializeEXT(query, scene, 0, 0xff, vec3((x) + 0.25, 0.5, 0), 0, vec3(0, 0, 1), 100)
    float depth(float x) {
        rayQueryEXT query;
        aim(query, x);
        while (rayQueryProceedEXT(query)) {}
        bool is_hit = rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionTriangleEXT;
        return is_hit ? rayQueryGetIntersectionTEXT(query, true) : -1;
    }
";
const STEPS: u32 = 16;

fn open() -> Result<Gpu> {
    options().ray_queries().open()
}

fn shader(stage: Stage, body: &str) -> Result<Shader> {
    glsl_for("vulkan1.2", stage, &format!("{HEADER}{body}"))
}

/// Triangle `x` lies over the unit square at `x`, at a depth of `first + x`.
fn stair_vertices(first: f32) -> Vec<[[f32; 3]; 3]> {
    let step = |x: f32| [[x, 0.0, first + x], [x + 1.0, 0.0, first + x], [x, 1.0, first + x]];
    (0..STEPS).map(|x| step(x as f32)).collect()
}

fn triangles(vertices: &Buffer) -> Geometry {
    Geometry::triangles(vertices, Format::R32G32B32_SFLOAT, 12, None)
}

fn stairs(gpu: &Gpu, first: f32) -> Result<Geometry> {
    Ok(triangles(&gpu.build_input(&stair_vertices(first))?))
}

/// Runs `body` for each step, with `x` and `results[x]` in scope, in one workgroup.
fn run(gpu: &Gpu, top: &Structure, declarations: &str, body: &str) -> Result<Vec<[f32; 4]>> {
    let source = format!(
        "layout(local_size_x = {STEPS}) in; layout(binding = 1) buffer Results {{ vec4 results[]; }}; {declarations}
         void main() {{ uint x = gl_LocalInvocationIndex; {body} }}"
    );
    let results = gpu.buffer(&[[0f32; 4]; STEPS as usize])?;
    let set = gpu.descriptors(&[top.descriptor(), results.storage()])?;
    let pipeline = gpu.compute(&shader(Stage::Compute, &source)?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([1; 3]))?;
    Ok(results.read())
}

fn depths(gpu: &Gpu, top: &Structure) -> Result<Vec<f32>> {
    Ok(run(gpu, top, "", "results[x].x = depth(x);")?.iter().map(|result| result[0]).collect())
}

#[test]
fn a_hit_has_its_indices_and_its_instances_data() -> Result<()> {
    let gpu = open()?;
    let bottom = gpu.structure(&[stairs(&gpu, 50.0)?, stairs(&gpu, 1.0)?])?;
    let near = Instance { index_and_mask: 0xff00_0007, offset_and_flags: 9, ..bottom.instance([0.0, 0.0, 2.0]) };
    let top = gpu.top_level(&[bottom.instance([0.0, 0.0, 30.0]), near])?;
    let results = |values: &str| {
        let get = "\n#define GET(what) rayQueryGetIntersection##what##EXT(query, true)\n";
        run(
            &gpu,
            &top,
            get,
            &format!("rayQueryEXT query; aim(query, x); rayQueryProceedEXT(query); results[x] = vec4({values});"),
        )
    };
    let indices = results("GET(PrimitiveIndex), GET(GeometryIndex), GET(InstanceId), GET(InstanceCustomIndex)")?;
    assert_each(&indices, |x| [x as f32, 1.0, 1.0, 7.0]);
    assert_each(&results("GET(T), GET(Barycentrics), GET(FrontFace)")?, |x| [x as f32 + 3.0, 0.25, 0.5, 0.0]);
    let details = "GET(InstanceShaderBindingTableRecordOffset), GET(ObjectRayOrigin).z, GET(ObjectToWorld)[3].z,
        GET(WorldToObject)[3].z * GET(ObjectRayDirection).z";
    assert_each(&results(details)?, |_| [9.0, -2.0, 2.0, -2.0]);
    Ok(())
}

/// Three translucent layers, of which invocation `x` confirms layer `x % 4`, and a box behind the odd steps.
fn decide_candidates() -> Result<()> {
    let gpu = open()?;
    let layers = gpu.structure(&[stairs(&gpu, 1.0)?.translucent()])?;
    let corners: Vec<_> =
        (0..STEPS / 2).map(|x| 2.0 * x as f32).map(|x| [x + 1.0, 0.0, 0.0, x + 2.0, 1.0, 99.0]).collect();
    let boxes = gpu.structure(&[Geometry::boxes(&gpu.build_input(&corners)?)])?;
    let [first, second, third] = [0.0, 20.0, 40.0].map(|z| layers.instance([0.0, 0.0, z]));
    let top = gpu.top_level(&[first, second, third, boxes.instance([0.0; 3])])?;
    // These are macros, since a function cannot take an element of an array of queries.
    let decide = r"
    #define decide(query, x) { \
        if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionAABBEXT) \
            rayQueryGenerateIntersectionEXT(query, 90); \
        else if (rayQueryGetIntersectionInstanceIdEXT(query, false) == (x) % 4) \
            rayQueryConfirmIntersectionEXT(query); \
    }
    #define outcome(query) vec2(rayQueryGetIntersectionTypeEXT(query, true), rayQueryGetIntersectionTEXT(query, true))
    ";
    let outcome = |x: u32| if x % 4 == 3 { [2.0, 90.0] } else { [1.0, (1 + x + 20 * (x % 4)) as f32] };
    // The second shader keeps two searches paused across barriers, in an array with an index that varies.
    let alone = "rayQueryEXT query; aim(query, x); while (rayQueryProceedEXT(query)) decide(query, x);
        results[x] = outcome(query).xyxy;";
    assert_each(&run(&gpu, &top, decide, alone)?, |x| *[outcome(x); 2].as_flattened().first_chunk().unwrap());
    let in_turns = "rayQueryEXT queries[2];
        for (uint i = 0; i < 2; i++) aim(queries[(x + i) % 2], x ^ i);
        for (uint turn = 0; turn < 10; turn++) {
            if (rayQueryProceedEXT(queries[(x + turn) % 2])) decide(queries[(x + turn) % 2], x ^ turn % 2);
            barrier();
        }
        results[x] = vec4(outcome(queries[x % 2]), outcome(queries[1 - x % 2]));";
    let both = |x| *[outcome(x), outcome(x ^ 1)].as_flattened().first_chunk().unwrap();
    assert_each(&run(&gpu, &top, decide, in_turns)?, both);
    Ok(())
}

#[test]
fn the_shader_decides_on_candidates() -> Result<()> {
    decide_candidates()
}

#[test]
fn the_checks_find_nothing_in_sound_queries() -> Result<()> {
    let mut process = own_process(decide_candidates);
    for check in ["SWRAST_CHECK_BOUNDS", "SWRAST_CHECK_RACES", "SWRAST_CHECK_UNDEFINED"] {
        process.env(check, "on");
    }
    assert_eq!(process.run()?.stderr, "");
    Ok(())
}

#[test]
fn paired_subgroups_keep_their_own_queries() -> Result<()> {
    let printed = own_process(pause_around_a_long_chain).env("SWRAST_DEBUG", "optimizations").run()?;
    assert!(printed.stderr.contains("Pairing"), "{}", printed.stderr);
    Ok(())
}

fn pause_around_a_long_chain() -> Result<()> {
    let gpu = open()?;
    let bottom = gpu.structure(&[stairs(&gpu, 1.0)?.translucent()])?;
    let top = gpu.top_level(&[bottom.instance([0.0; 3])])?;
    // The long chain makes the compiler pair the subgroups, while each has a search paused.
    let body = "rayQueryEXT query; aim(query, x); rayQueryProceedEXT(query);
        float y = results[x].y + 0.5;
        for (uint i = 0; i < 200 + x; i++) y = sqrt(sqrt(y * y + 1e-9) / (y + 0.75));
        if (x % 3 != 0) rayQueryConfirmIntersectionEXT(query);
        while (rayQueryProceedEXT(query)) {}
        results[x] = vec4(rayQueryGetIntersectionTEXT(query, true), y > 0, 0, 0);";
    assert_each(&run(&gpu, &top, "", body)?, |x| [if x % 3 == 0 { 100.0 } else { x as f32 + 1.0 }, 1.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn every_graphics_stage_traces() -> Result<()> {
    let gpu = open()?;
    let bottom = gpu.structure(&[stairs(&gpu, 1.0)?])?;
    let top = gpu.top_level(&[bottom.instance([0.0; 3])])?;
    let vertex_stage = "layout(location = 0) in vec4 position; layout(location = 0) out vec4 value;
        void main() { gl_Position = position; value = vec4(depth(position.z + 1), 0, 0, 0); }";
    let control =
        "layout(vertices = 3) out; layout(location = 0) in vec4 given[]; layout(location = 0) out vec4 value[];
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            value[gl_InvocationID] = vec4(given[0].x, depth(given[0].x), 0, 0);
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
        }";
    let evaluation = "layout(triangles) in; layout(location = 0) in vec4 given[]; layout(location = 0) out vec4 value;
        void main() {
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            value = vec4(given[0].xy, depth(given[0].y), 0);
        }";
    let geometry = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in vec4 given[]; layout(location = 0) out vec4 value;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position;
                value = vec4(given[0].xyz, depth(given[0].z));
                EmitVertex();
            }
        }";
    let fragment = "layout(location = 0) flat in vec4 value; layout(location = 0) out vec4 color;
        void main() { color = value + 10 * depth(floor(gl_FragCoord.x)); }";
    let stages = [
        shader(Stage::Vertex, vertex_stage)?,
        shader(Stage::TessellationControl, control)?,
        shader(Stage::TessellationEvaluation, evaluation)?,
        shader(Stage::Geometry, geometry)?,
        shader(Stage::Fragment, fragment)?,
    ];
    let (canvas, set) = (Canvas::with(&gpu, |pass| pass)?, gpu.descriptors(&[top.descriptor()])?);
    let pipeline = Graphics::new(&canvas.pass, &stages.each_ref())
        .vertices(size_of::<Vertex>() as u32, &[(Format::R32G32B32A32_SFLOAT, 0)])
        .sets(&[&set])
        .patches(3)
        .build()?;
    let corners = rectangle(0..SIZE, 0..SIZE, 0.0, [0.0; 4]);
    let pixels = canvas.render(&corners, |cmd| cmd.bind(&pipeline).sets(&[&set]).draw(0..6))?;
    assert_pixels(&pixels, 0.0, |x, _| [2.0, 3.0, 4.0, 5.0].map(|value| value + 10.0 * (x + 1) as f32));
    Ok(())
}

#[test]
fn updates_and_compact_copies_are_traced() -> Result<()> {
    let gpu = open()?;
    let vertices = gpu.build_input(&stair_vertices(1.0))?;
    let unbuilt =
        || gpu.unbuilt_structure(&[triangles(&vertices)], BuildFlags::ALLOW_UPDATE | BuildFlags::ALLOW_COMPACTION);
    let (original, moved, compact) = (unbuilt()?, unbuilt()?, unbuilt()?);
    gpu.run(|cmd| cmd.build(&original))?;
    vertices.write(0, &stair_vertices(5.0));
    let copy = vk::CopyAccelerationStructureInfoKHR::default()
        .src(moved.handle())
        .dst(compact.handle())
        .mode(vk::CopyAccelerationStructureModeKHR::COMPACT);
    // SAFETY: both structures outlive the commands.
    let record_copy = |_: &ash::Device, commands| unsafe {
        gpu.structure_functions().cmd_copy_acceleration_structure(commands, &copy)
    };
    gpu.run(|cmd| cmd.refit(&original, &moved).barrier().raw(record_copy))?;
    for (bottom, first) in [(&original, 1), (&compact, 5)] {
        assert_each(&depths(&gpu, &gpu.top_level(&[bottom.instance([0.0; 3])])?)?, |x| (first + x) as f32);
    }
    assert_eq!(compact.address() % 256, 0);
    Ok(())
}

#[test]
fn an_indirect_build_reads_its_range_when_it_runs() -> Result<()> {
    let gpu = open()?;
    let geometry = stairs(&gpu, 1.0)?;
    let (infos, bottom) = ([geometry.info], gpu.unbuilt_structure(&[geometry], BuildFlags::empty())?);
    let (range, scratch) = (gpu.buffer(&[0u32; 4])?, gpu.zeroed_buffer(4096)?);
    let info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
        .ty(vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL)
        .geometries(&infos)
        .dst_acceleration_structure(bottom.handle())
        .scratch_data(vk::DeviceOrHostAddressKHR { device_address: scratch.address() });
    // SAFETY: the structure and all buffers outlive the commands.
    let record_build = |_: &ash::Device, commands| unsafe {
        gpu.structure_functions().cmd_build_acceleration_structures_indirect(
            commands,
            &[info],
            &[range.address()],
            &[16],
            &[&[STEPS]],
        );
    };
    let mut commands = gpu.record(|cmd| cmd.raw(record_build))?;
    // Five triangles, after an offset of one and a first vertex that skips two more.
    range.write(0, &[5u32, 36, 6, 0]);
    commands.run()?;
    let top = gpu.top_level(&[bottom.instance([0.0; 3])])?;
    assert_each(&depths(&gpu, &top)?, |x| if (3..8).contains(&x) { x as f32 + 1.0 } else { -1.0 });
    Ok(())
}

#[test]
fn a_structure_can_be_pushed() -> Result<()> {
    use vk::DescriptorType as Type;
    let gpu = options().ray_queries().extension(ash::khr::push_descriptor::NAME).open()?;
    let bottom = gpu.structure(&[stairs(&gpu, 1.0)?])?;
    let (top, results) = (gpu.top_level(&[bottom.instance([0.0; 3])])?, gpu.buffer(&[0f32; STEPS as usize])?);
    let source = "layout(binding = 1) buffer Results { float results[]; };
        void main() { results[gl_WorkGroupID.x] = depth(gl_WorkGroupID.x); }";
    let (device, module) = (gpu.device(), gpu.module(&shader(Stage::Compute, source)?)?);
    let bindings = [(0, Type::ACCELERATION_STRUCTURE_KHR), (1, Type::STORAGE_BUFFER)].map(|(number, ty)| {
        let binding = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_type(ty);
        binding.descriptor_count(1).stage_flags(vk::ShaderStageFlags::COMPUTE)
    });
    let (handles, ranges) =
        ([top.handle()], [vk::DescriptorBufferInfo::default().buffer(results.handle()).range(vk::WHOLE_SIZE)]);
    let mut structures = vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&handles);
    let write = vk::WriteDescriptorSet::default().descriptor_count(1);
    let writes = [
        write.descriptor_type(Type::ACCELERATION_STRUCTURE_KHR).push_next(&mut structures),
        write.descriptor_type(Type::STORAGE_BUFFER).dst_binding(1).buffer_info(&ranges),
    ];
    // SAFETY: the objects are new, and all outlive the commands.
    unsafe {
        let set_info =
            vk::DescriptorSetLayoutCreateInfo::default().flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
        let set = gpu.own(device.create_descriptor_set_layout(&set_info.bindings(&bindings), None)?);
        let layout = gpu.own(
            device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&[set.handle()]), None)?,
        );
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module.handle())
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle());
        let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        let pipeline = gpu.own(pipelines.map_err(|(_, code)| code)?[0]);
        let (functions, point) =
            (ash::khr::push_descriptor::Device::new(gpu.instance(), device), vk::PipelineBindPoint::COMPUTE);
        let bind = |device: &ash::Device, commands| {
            device.cmd_bind_pipeline(commands, point, pipeline.handle());
            functions.cmd_push_descriptor_set(commands, point, layout.handle(), 0, &writes);
        };
        gpu.run(|cmd| cmd.raw(bind).dispatch([STEPS, 1, 1]))?;
    }
    assert_each(&results.read::<f32>(), |x| x as f32 + 1.0);
    Ok(())
}

#[test]
fn an_address_converts_to_a_structure_and_a_wild_one_is_missed() -> Result<()> {
    let gpu = open()?;
    let bottom = gpu.structure(&[stairs(&gpu, 1.0)?])?;
    let top = gpu.top_level(&[bottom.instance([0.0; 3])])?;
    let [low, high]: [u32; 2] = bytemuck::cast(top.address());
    let body = format!(
        "rayQueryEXT query; uvec2 address = uvec2({low}u, {high}u ^ x % 2 << 12);
         rayQueryInitializeEXT(query, accelerationStructureEXT(address), 0, 1, vec3(x + 0.25, 0.5, 0), 0, vec3(0, 0, 1), 99);
         rayQueryProceedEXT(query);
         results[x].x = rayQueryGetIntersectionTEXT(query, true);"
    );
    assert_each(&run(&gpu, &top, "", &body)?, |x| [if x % 2 == 0 { x as f32 + 1.0 } else { 99.0 }, 0.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn misused_structures_and_queries_find_nothing() -> Result<()> {
    let gpu = options().validation(false).ray_queries().open()?;
    let bottom = gpu.structure(&[stairs(&gpu, 1.0)?])?;
    let instances = [Geometry::instances(&gpu.build_input(&[bottom.instance([0.0; 3])])?)];
    assert_each(&depths(&gpu, &gpu.unbuilt_structure(&instances, BuildFlags::empty())?)?, |_| -1.0);

    let top = gpu.structure(&instances)?;
    let wrong_state = "rayQueryEXT never, early; aim(early, x);
        rayQueryConfirmIntersectionEXT(early); rayQueryGenerateIntersectionEXT(early, 1); rayQueryTerminateEXT(early);
        results[x] = vec4(rayQueryProceedEXT(never), rayQueryProceedEXT(early), rayQueryGetIntersectionTypeEXT(early, true),
            rayQueryGetIntersectionObjectToWorldEXT(early, false)[0].x);";
    assert_each(&run(&gpu, &top, "", wrong_state)?, |_| [0.0; 4]);

    bottom.storage.write(64, &vec![0xffu8; bottom.storage.size() - 64]);
    assert_each(&depths(&gpu, &top)?, |_| -1.0);
    Ok(())
}

#[test]
fn a_runaway_loop_of_queries_obeys_the_timeout() -> Result<()> {
    let mut process = own_process(|| {
        let gpu = options().validation(false).ray_queries().open()?;
        let bottom = gpu.structure(&[stairs(&gpu, 1.0)?])?;
        let top = gpu.top_level(&[bottom.instance([0.0; 3])])?;
        let error = run(&gpu, &top, "", "while (depth(x) > results[x].x) results[x].y++;").unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&vk::Result::ERROR_DEVICE_LOST));
        Ok(())
    });
    assert!(process.env("SWRAST_TIMEOUT", "1").run()?.stderr.contains("SWRAST_TIMEOUT"));
    Ok(())
}
