//! Outputs that the next stage does not read are dropped, and nothing else changes.

use crate::harness::*;

/// Location `n` holds `10 n` plus the component. Location 4 is declared and never written.
const VERTEX: &str = "
    layout(location = 0) out vec4 first[4];
    layout(location = 4) out vec4 unwritten;
    layout(location = 9) out vec4 last;
    void main() {
        gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
        for (int n = 0; n < 4; n++) first[n] = 10 * n + vec4(0, 1, 2, 3);
        last = 90 + vec4(0, 1, 2, 3);
    }";
const INPUTS: &str = "
    layout(location = 0) in vec4 first[4];
    layout(location = 4) in vec4 unwritten;
    layout(location = 9) in vec4 last;
    layout(location = 0) out vec4 color;";
/// Colours that each read other components of [`VERTEX`], with their values.
const READERS: [(&str, [f32; 4]); 6] = [
    ("last", [90.0, 91.0, 92.0, 93.0]),
    ("vec4(first[2].y, last.w, first[0].z, unwritten.x)", [21.0, 93.0, 2.0, 0.0]),
    ("interpolateAtCentroid(first[3])", [30.0, 31.0, 32.0, 33.0]),
    ("first[1] + unwritten", [10.0, 11.0, 12.0, 13.0]),
    ("first[int(gl_FragCoord.w) + 1]", [20.0, 21.0, 22.0, 23.0]),
    ("first[0] + last", [90.0, 92.0, 94.0, 96.0]),
];

fn reader(color: &str) -> Result<Shader> {
    glsl(Stage::Fragment, &format!("{INPUTS} void main() {{ color = {color}; }}"))
}

#[track_caller]
fn assert_fills(canvas: &Canvas, pipeline: &Pipeline, expected: [f32; 4]) -> Result<()> {
    canvas.gpu.run(|cmd| cmd.begin(&canvas.pass).bind(pipeline).draw(0..3).end())?;
    assert_pixels(&canvas.color.read()?, 0.0, |_, _| expected);
    Ok(())
}

/// Runs `body` in a process of its own. Gives the routines that dropped outputs before each `end_step`.
fn trimmed_routines(body: impl FnOnce() -> Result<()>) -> Result<Vec<usize>> {
    let printed = own_process(body).env("SWRAST_DEBUG", "optimizations").run()?;
    let mut counts: Vec<_> =
        printed.stderr.split("end of step\n").map(|step| step.matches("Trimming").count()).collect();
    // Work in the background may note other optimisations after the last step.
    assert_eq!(counts.pop(), Some(0));
    Ok(counts)
}

fn end_step() {
    eprintln!("end of step");
}

#[test]
fn a_shared_vertex_shader_is_compiled_only_a_few_times() -> Result<()> {
    let trimmed = trimmed_routines(|| {
        let (canvas, vertex) = (Canvas::new()?, glsl(Stage::Vertex, VERTEX)?);
        let mut pipelines = Vec::new();
        for (color, expected) in READERS.into_iter().chain([("2 * last", [180.0, 182.0, 184.0, 186.0])]) {
            pipelines.push(Graphics::new(&canvas.pass, &[&vertex, &reader(color)?]).build()?);
            assert_fills(&canvas, &pipelines[pipelines.len() - 1], expected)?;
            end_step();
        }
        // Having no fragment shader is worth a routine in any case.
        Graphics::new(&canvas.pass, &[&vertex]).build()?;
        end_step();
        Ok(())
    })?;
    assert_eq!(trimmed, [1, 1, 1, 0, 0, 0, 0, 1]);
    Ok(())
}

#[test]
fn an_input_that_a_fragment_shader_loads_and_does_not_use_is_dropped() -> Result<()> {
    let trimmed = trimmed_routines(|| {
        let canvas = Canvas::new()?;
        let all = "first[0] + first[1] + first[2] + first[3] + unwritten + last";
        for (color, expected) in
            [(all.to_owned(), [150.0, 155.0, 160.0, 165.0]), (format!("({all}).yyww"), [155.0, 155.0, 165.0, 165.0])]
        {
            let pipeline = Graphics::new(&canvas.pass, &[&glsl(Stage::Vertex, VERTEX)?, &reader(&color)?]).build()?;
            assert_fills(&canvas, &pipeline, expected)?;
            end_step();
        }
        Ok(())
    })?;
    assert_eq!(trimmed, [0, 1]);
    Ok(())
}

#[test]
fn every_stage_drops_outputs_and_a_control_shader_keeps_those_that_it_reads() -> Result<()> {
    let control = "
        layout(vertices = 3) out;
        layout(location = 9) in vec4 last[];
        layout(location = 0) out float unread[];
        layout(location = 1) out float exchanged[];
        layout(location = 2) out vec4 passed[];
        layout(location = 3) patch out float common_term;
        layout(location = 4) patch out float sum;
        layout(location = 5) patch out float unread_too;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            unread[gl_InvocationID] = 1;
            exchanged[gl_InvocationID] = 100 * (gl_InvocationID + 1);
            passed[gl_InvocationID] = last[gl_InvocationID];
            if (gl_InvocationID == 1) { common_term = 7; unread_too = 8; }
            barrier();
            if (gl_InvocationID == 0) sum = exchanged[1] + exchanged[2] + common_term;
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
        }";
    let evaluation = "
        layout(triangles) in;
        layout(location = 2) in vec4 passed[];
        layout(location = 4) patch in float sum;
        layout(location = 0) out vec4 unread;
        layout(location = 3, component = 0) out float unread_neighbour;
        layout(location = 3, component = 1) out vec2 pair;
        void main() {
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            unread = passed[0];
            unread_neighbour = 5;
            pair = vec2(sum, passed[2].z);
        }";
    let geometry = "
        layout(triangles) in;
        layout(triangle_strip, max_vertices = 3) out;
        layout(location = 3, component = 1) in vec2 pair[];
        layout(location = 1) out Block { vec4 unread; vec4 value; };
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position;
                unread = vec4(6);
                value = pair[i].xyyx;
                EmitVertex();
            }
        }";
    let fragment = "layout(location = 1) in Block { vec4 unread; vec4 value; };
        layout(location = 0) out vec4 color; void main() { color = value; }";
    let trimmed = trimmed_routines(|| {
        let shaders = [
            &glsl(Stage::Vertex, VERTEX)?,
            &glsl(Stage::TessellationControl, control)?,
            &glsl(Stage::TessellationEvaluation, evaluation)?,
            &glsl(Stage::Geometry, geometry)?,
            &glsl(Stage::Fragment, fragment)?,
        ];
        let canvas = Canvas::new()?;
        assert_fills(&canvas, &Graphics::new(&canvas.pass, &shaders).patches(3).build()?, [507.0, 92.0, 92.0, 507.0])?;
        end_step();
        Ok(())
    })?;
    assert_eq!(trimmed, [4]);
    Ok(())
}

#[test]
fn a_dropped_output_leaves_the_record_and_the_code_unless_it_is_captured() -> Result<()> {
    use swrast_stages::Components;
    use swrast_stages::pre_raster::{StageKey, build};
    use swrast_state::shader;

    let source = "
        layout(location = 0) out vec4 costly;
        layout(location = 7, xfb_offset = 0) out float captured;
        void main() { gl_Position = vec4(1); costly = vec4(sqrt(gl_VertexIndex)); captured = gl_VertexIndex; }";
    let shader = shader::Shader {
        code: shader::Code { words: glsl(Stage::Vertex, source)?.words.to_vec().into(), digest: [0; 32] },
        stage: shader::Stage::Vertex,
        entry_point: "main".into(),
        specialization: Default::default(),
        layout: Default::default(),
        view_index_from_device_index: false,
        subgroup_size: Default::default(),
        checks: Default::default(),
        reproducible: false,
        sparse_buffers: false,
    };
    let facts = |wanted| {
        let (function, info) = build(&shader, &StageKey { attributes: Vec::new(), wanted }).unwrap();
        let code = swrast_ir::optimize(function, |_, _| {}).to_string().to_lowercase();
        (info.layout.stride, info.captures[0].as_ref().unwrap().spans[0].from, code.contains("sqrt"))
    };
    assert_eq!(facts(Components::ALL), (48, 32, true));
    assert_eq!(facts(Components::NONE), (32, 16, false));
    Ok(())
}

#[test]
fn positions_are_the_same_whichever_outputs_are_dropped() -> Result<()> {
    // The product has a second user, and the routine computes with doubles, only while `value` is kept.
    let vertex = "
        layout(location = 0) in vec4 position;
        layout(location = 1) in vec4 factors;
        layout(location = 0) out vec4 value;
        void main() {
            float product = factors.x * factors.y;
            gl_Position = vec4(position.xy, (product + factors.z) * factors.w, 1);
            value = vec4(product, double(product) * factors.z, 0, 1);
        }";
    let (gpu, vertex) = (gpu()?, glsl(Stage::Vertex, vertex)?);
    let depth = gpu.image(ImageInfo::new(Format::D32_SFLOAT, SIZE, SIZE))?;
    let canvas = Canvas::with(&gpu, |pass| pass.depth(&depth, Load::depth_stencil(1.0, 0)))?;
    // The sum cancels, so that it shows how the product was rounded. In the last row the product is denormal.
    let row = |y: u32| match 0.3 + y as f32 / 37.0 {
        _ if y == SIZE - 1 => [1e-20, 1e-19, 0.0, 1e38],
        x => [x, 0.7, 1e-5 - x * 0.7, 1e4],
    };
    let vertices: Vec<_> = (0..SIZE).flat_map(|y| rectangle(0..SIZE, y..y + 1, 0.0, row(y))).collect();
    let depths = |fragment: &str| {
        canvas.draw(canvas.staged(std::slice::from_ref(&vertex), fragment)?.depth(vk::CompareOp::LESS), &vertices)?;
        depth.read::<u32>()
    };
    let whole = depths("layout(location = 0) in vec4 value; void main() { color = value; }")?;
    assert!(whole.iter().all(|&bits| f32::from_bits(bits) < 0.2));
    assert_eq!(depths("void main() { color = vec4(1); }")?, whole);
    Ok(())
}

/// The state of a pipeline that draws to a canvas, for tests that need flags and libraries.
fn create(
    canvas: &Canvas,
    shaders: &[&Shader],
    (cache, flags): (vk::PipelineCache, vk::PipelineCreateFlags),
    parts: vk::GraphicsPipelineLibraryFlagsEXT,
    libraries: &[vk::Pipeline],
) -> Result<Object<vk::Pipeline>> {
    let (gpu, layout) = (&canvas.gpu, canvas.gpu.pipeline_layout(&[])?);
    let modules = shaders.iter().map(|shader| gpu.module(shader)).collect::<Result<Vec<_>>>()?;
    let stage = |(shader, module): (&&Shader, &Object<vk::ShaderModule>)| {
        vk::PipelineShaderStageCreateInfo::default().stage(shader.stage.flag()).module(module.handle()).name(c"main")
    };
    let stages: Vec<_> = shaders.iter().zip(&modules).map(stage).collect();
    let state = Graphics::new(&canvas.pass, &[]);
    let (input, blend) = (Default::default(), state.color_blend.attachments(&state.blends));
    let multisample = state.multisample.rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&state.dynamic);
    let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(parts);
    let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .flags(flags)
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&state.input_assembly)
        .viewport_state(&state.viewport)
        .rasterization_state(&state.rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&state.depth_stencil)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout.handle())
        .render_pass(canvas.pass.handle())
        .push_next(&mut parts)
        .push_next(&mut libraries);
    // SAFETY: the create info and all that it names are alive, and the pipeline is new.
    unsafe { Ok(gpu.own(gpu.device().create_graphics_pipelines(cache, &[info], None).map_err(|(_, code)| code)?[0])) }
}

#[track_caller]
fn assert_raw_fills(canvas: &Canvas, pipeline: &Object<vk::Pipeline>, expected: [f32; 4]) -> Result<()> {
    // SAFETY: the pipeline was made for this pass.
    let bind = |device: &ash::Device, cmd| unsafe {
        device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, pipeline.handle());
    };
    canvas.gpu.run(|cmd| cmd.begin(&canvas.pass).raw(bind).draw(0..3).end())?;
    assert_pixels(&canvas.color.read()?, 0.0, |_, _| expected);
    Ok(())
}

/// The layer is left out, since old versions take state that a library ignores for an error.
fn canvas_with_libraries() -> Result<Canvas> {
    let options = options().validation(false).extension(ash::khr::pipeline_library::NAME);
    let options = options.extension(ash::ext::graphics_pipeline_library::NAME);
    Canvas::with(&options.features::<vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT>().open()?, |pass| pass)
}

type Parts = vk::GraphicsPipelineLibraryFlagsEXT;
type Flags = vk::PipelineCreateFlags;

#[test]
fn a_library_keeps_its_outputs_until_it_is_linked_with_optimization() -> Result<()> {
    let trimmed = trimmed_routines(|| {
        let canvas = canvas_with_libraries()?;
        let library = (Default::default(), Flags::LIBRARY_KHR | Flags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT);
        let front = Parts::VERTEX_INPUT_INTERFACE | Parts::PRE_RASTERIZATION_SHADERS;
        let back = Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE;
        let front = create(&canvas, &[&glsl(Stage::Vertex, VERTEX)?], library, front, &[])?;
        // The optimised links must leave the library fit for the fast ones after them.
        for flags in [Flags::empty(), Flags::LINK_TIME_OPTIMIZATION_EXT, Flags::empty()] {
            for (color, expected) in &READERS[..2] {
                let back = create(&canvas, &[&reader(color)?], library, back, &[])?;
                let both = [front.handle(), back.handle()];
                let linked = create(&canvas, &[], (Default::default(), flags), Parts::empty(), &both)?;
                assert_raw_fills(&canvas, &linked, *expected)?;
            }
            end_step();
        }
        Ok(())
    })?;
    assert_eq!(trimmed, [0, 2, 0]);
    Ok(())
}

#[test]
fn a_pipeline_cache_serves_its_pipelines_in_any_order() -> Result<()> {
    let (vertex, whole) = (glsl(Stage::Vertex, VERTEX)?, Parts::from_raw(0b1111));
    let run = |data: &[u8], flags, order: [usize; 6]| {
        let canvas = canvas_with_libraries()?;
        let cache = canvas.gpu.pipeline_cache(data)?;
        for (color, expected) in order.map(|index| READERS[index]) {
            let pipeline = create(&canvas, &[&vertex, &reader(color)?], (cache.handle(), flags), whole, &[])?;
            assert_raw_fills(&canvas, &pipeline, expected)?;
        }
        cache.data()
    };
    let data = run(&[], Flags::empty(), [0, 1, 2, 3, 4, 5])?;
    run(&data, Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED, [5, 4, 3, 2, 1, 0]).map(drop)
}

#[test]
fn only_a_linked_shader_object_drops_outputs() -> Result<()> {
    let geometry = "layout(points) in; layout(points, max_vertices = 1) out;
        layout(location = 0) out vec4 first[4]; layout(location = 4) out vec4 unwritten; layout(location = 9) out vec4 last;
        void main() { first[0] = vec4(1); last = vec4(2); EmitVertex(); }";
    let trimmed = trimmed_routines(|| {
        // Validation layers that are older than the extension pass its handles on untranslated.
        let options = options().validation(false).extension(ash::ext::shader_object::NAME);
        let gpu = options.features::<vk::PhysicalDeviceShaderObjectFeaturesEXT>().open()?;
        let extension = ash::ext::shader_object::Device::new(gpu.instance(), gpu.device());
        let (geometry, fragment) = (glsl(Stage::Geometry, geometry)?, reader("last")?);
        for flags in [vk::ShaderCreateFlagsEXT::empty(), vk::ShaderCreateFlagsEXT::LINK_STAGE] {
            let infos = [(&geometry, vk::ShaderStageFlags::FRAGMENT), (&fragment, Default::default())];
            let infos = infos.map(|(shader, next)| {
                let info = vk::ShaderCreateInfoEXT::default().flags(flags).stage(shader.stage.flag()).next_stage(next);
                info.name(c"main").code_type(vk::ShaderCodeTypeEXT::SPIRV).code(bytemuck::cast_slice(&shader.words))
            });
            // SAFETY: the create infos are valid, and the shaders are not used.
            unsafe {
                let shaders = extension.create_shaders(&infos, None).map_err(|(_, code)| code)?;
                shaders.into_iter().for_each(|shader| extension.destroy_shader(shader, None));
            }
            end_step();
        }
        Ok(())
    })?;
    assert_eq!(trimmed, [0, 1]);
    Ok(())
}
