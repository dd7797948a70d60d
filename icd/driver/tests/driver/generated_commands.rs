//! `VK_EXT_device_generated_commands`.

use std::ffi::{CStr, c_void};
use std::ptr;

use vk::{Handle, ShaderStageFlags as Stages};

use crate::harness::*;

/// The tag of the extension's first structure.
const TAGS: i32 = 1_000_572_000;
const GRAPHICS: Stages = Stages::from_raw(Stages::VERTEX.as_raw() | Stages::FRAGMENT.as_raw());

// `VkIndirectCommandsTokenTypeEXT`.
const EXECUTION_SET: i32 = 0;
const PUSH_CONSTANT: i32 = 1;
const SEQUENCE_INDEX: i32 = 2;
const INDEX_BUFFER: i32 = 3;
const VERTEX_BUFFER: i32 = 4;
const DRAW_INDEXED: i32 = 5;
const DRAW: i32 = 6;
const DRAW_COUNT: i32 = 8;
const DISPATCH: i32 = 9;
const DRAW_MESH_TASKS: i32 = 1_000_328_000;
const TRACE_RAYS: i32 = 1_000_386_004;

#[repr(C)]
struct Token(i32, *const u32, u32);
#[repr(C)]
struct LayoutInfo(u32, Stages, u32, vk::PipelineLayout, u32, *const Tagged<Token>);
#[repr(C)]
struct SetInfo(i32, *const c_void);
#[repr(C)]
struct PipelinesInfo(vk::Pipeline, u32);
#[repr(C)]
struct ShadersInfo(u32, *const vk::ShaderEXT, *const c_void, u32, u32, *const vk::PushConstantRange);
#[repr(C)]
struct SetWrite(u32, u64);
/// The stages, the set, the layout, the input, the room to preprocess in, and the counts.
#[repr(C)]
struct CommandsInfo(Stages, u64, u64, [u64; 2], [u64; 2], u32, u64, u32);

fn generating() -> Options {
    newer_options(&[c"VK_EXT_device_generated_commands", vk::EXT_SHADER_OBJECT_NAME])
        .features::<NewerFeatures<TAGS>>()
        .features::<vk::PhysicalDeviceShaderObjectFeaturesEXT>()
}

fn open() -> Result<Gpu> {
    generating().open()
}

/// A layout or an execution set.
struct Owned(Gpu, u64, &'static CStr);

impl Owned {
    fn new(gpu: &Gpu, [create, destroy]: [&'static CStr; 2], info: *const c_void) -> Result<Self> {
        type Create = unsafe extern "system" fn(vk::Device, *const c_void, *const c_void, &mut u64) -> vk::Result;
        let mut handle = 0;
        // SAFETY: both commands have this type, and the callers give the info that goes with each.
        unsafe { device_function::<Create>(gpu, create)(gpu.device().handle(), info, ptr::null(), &mut handle) }
            .result()?;
        Ok(Self(gpu.clone(), handle, destroy))
    }

    /// Each token has its type, the words of its structure, and its offset in words.
    fn layout(
        gpu: &Gpu,
        stages: Stages,
        layout: vk::PipelineLayout,
        words: u32,
        tokens: &[(i32, &[u32], u32)],
    ) -> Result<Self> {
        let token =
            |&(kind, data, offset): &(i32, &[u32], u32)| Tagged::new(TAGS + 7, Token(kind, data.as_ptr(), 4 * offset));
        let tokens: Vec<_> = tokens.iter().map(token).collect();
        let info =
            Tagged::new(TAGS + 6, LayoutInfo(0, stages, 4 * words, layout, tokens.len() as u32, tokens.as_ptr()));
        Self::new(gpu, [c"vkCreateIndirectCommandsLayoutEXT", c"vkDestroyIndirectCommandsLayoutEXT"], info.address())
    }

    fn set(gpu: &Gpu, kind: i32, info: *const c_void) -> Result<Self> {
        let info = Tagged::new(TAGS + 3, SetInfo(kind, info));
        Self::new(gpu, [c"vkCreateIndirectExecutionSetEXT", c"vkDestroyIndirectExecutionSetEXT"], info.address())
    }

    /// A set of four places, with the two pipelines at 0 and 2.
    fn pipelines(gpu: &Gpu, [first, second]: &[Pipeline; 2]) -> Result<Self> {
        let set = Self::set(gpu, 0, Tagged::new(TAGS + 10, PipelinesInfo(first.handle(), 4)).address())?;
        set.update(
            c"vkUpdateIndirectExecutionSetPipelineEXT",
            Tagged::new(TAGS + 8, SetWrite(2, second.handle().as_raw())),
        );
        Ok(set)
    }

    fn update(&self, command: &CStr, write: Tagged<SetWrite>) {
        type Update = unsafe extern "system" fn(vk::Device, u64, u32, *const c_void);
        // SAFETY: both commands have this type, and the callers give the write that goes with each.
        unsafe { device_function::<Update>(&self.0, command)(self.0.device().handle(), self.1, 1, write.address()) }
    }

    /// Runs this layout's sequences: all that the input holds, or as many as `count` says. Each may make two draws.
    fn execute<'a>(
        &self,
        cmd: &'a mut Recorder,
        stages: Stages,
        set: Option<&Self>,
        input: &Buffer,
        count: Option<&Buffer>,
    ) -> &'a mut Recorder {
        type Execute = unsafe extern "system" fn(vk::CommandBuffer, vk::Bool32, *const c_void);
        let (set, input) = (set.map_or(0, |set| set.1), [input.address(), input.size() as u64]);
        let info = CommandsInfo(stages, set, self.1, input, [0; 2], 1 << 20, count.map_or(0, Buffer::address), 2);
        // SAFETY: the command has this type, and the callers keep all that it names.
        cmd.raw(|_, cmd| unsafe {
            let execute = device_function::<Execute>(&self.0, c"vkCmdExecuteGeneratedCommandsEXT");
            execute(cmd, vk::FALSE, Tagged::new(TAGS + 4, info).address())
        })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        type Destroy = unsafe extern "system" fn(vk::Device, u64, *const c_void);
        // SAFETY: both commands have this type, and the object's commands have ended.
        unsafe { device_function::<Destroy>(&self.0, self.2)(self.0.device().handle(), self.1, ptr::null()) }
    }
}

/// Adds the pushed value, times a constant, to the word of its sequence.
fn adder(factor: u32) -> Result<Shader> {
    let source = "
        layout(constant_id = 0) const uint factor = 1;
        layout(binding = 0) buffer B { uint sums[]; };
        layout(push_constant) uniform P { uint base; uint value; uint sequence; };
        void main() { atomicAdd(sums[sequence], base + factor * value); }";
    Ok(glsl(Stage::Compute, source)?.constant(0, factor))
}

/// The tokens of sequences of five words: an index into the set, the value, and the workgroups.
fn adding_layout(gpu: &Gpu, layout: vk::PipelineLayout, set_type: u32) -> Result<Owned> {
    let all = Stages::ALL.as_raw();
    let tokens: [(_, &[_], _); 4] = [
        (EXECUTION_SET, &[set_type, Stages::COMPUTE.as_raw()], 0),
        (PUSH_CONSTANT, &[all, 4, 4], 1),
        (SEQUENCE_INDEX, &[all, 8, 4], 1),
        (DISPATCH, &[], 2),
    ];
    Owned::layout(gpu, Stages::COMPUTE, layout, 5, &tokens)
}

#[test]
fn sequences_that_the_device_has_written_choose_their_pipelines_and_constants() -> Result<()> {
    const SEQUENCES: u32 = 2500;
    let gpu = open()?;
    let (input, count) = (gpu.zeroed_buffer(SEQUENCES as usize * 20)?, gpu.buffer(&[0u32])?);
    let sums = gpu.zeroed_buffer(SEQUENCES as usize * 4)?;
    // Places 1 and 3 of the set are empty, and it has no place 4.
    let source = "
        layout(binding = 0) buffer I { uint words[][5]; };
        layout(binding = 1) buffer C { uint count; };
        void main() { uint s = gl_WorkGroupID.x; words[s] = uint[](s % 5, s, s % 3, 2, 1); if (s == 0) count = 2400; }";
    let (writer_set, set) =
        (gpu.descriptors(&[input.storage(), count.storage()])?, gpu.descriptors(&[sums.storage()])?);
    let writer = gpu.compute(&glsl(Stage::Compute, source)?, &[&writer_set])?;
    let pipelines = [gpu.compute(&adder(1)?, &[&set])?, gpu.compute(&adder(10)?, &[&set])?];
    let (layout, choices) = (adding_layout(&gpu, pipelines[0].layout(), 0)?, Owned::pipelines(&gpu, &pipelines)?);
    let mut commands = gpu.record(|cmd| {
        cmd.bind(&writer).sets(&[&writer_set]).dispatch([SEQUENCES, 1, 1]).barrier();
        cmd.bind(&pipelines[0]).sets(&[&set]).push(&7u32);
        // What is pushed afterwards is not for the sequences.
        layout.execute(cmd, Stages::COMPUTE, Some(&choices), &input, Some(&count)).push(&1000u32)
    })?;
    commands.run()?;
    commands.run()?;
    assert_each(&sums.read::<u32>(), |s| match (s < 2400, s % 5) {
        (true, 0) => 2 * (s % 3 * 2) * (7 + s),
        (true, 2) => 2 * (s % 3 * 2) * (7 + 10 * s),
        _ => 0,
    });
    Ok(())
}

#[test]
fn sequences_choose_shader_objects_of_their_own_stage() -> Result<()> {
    let gpu = open()?;
    let functions = ash::ext::shader_object::Device::new(gpu.instance(), gpu.device());
    let (sums, input) = (gpu.buffer(&[0u32; 3])?, gpu.buffer(&[[1u32, 5, 1, 1, 1], [2, 5, 1, 1, 1], [0, 6, 1, 1, 1]])?);
    let set = gpu.descriptors(&[sums.storage()])?;
    let (pipeline, sets) = (gpu.compute(&adder(1)?, &[&set])?, [set.layout()]);
    let range = [vk::PushConstantRange { stage_flags: Stages::ALL, offset: 0, size: 128 }];
    let (code, other) = (adder(1)?, glsl(Stage::Fragment, "void main() {}")?);
    let info = vk::ShaderCreateInfoEXT::default().flags(vk::ShaderCreateFlagsEXT::from_raw(1 << 7)).name(c"main");
    let info = info.code_type(vk::ShaderCodeTypeEXT::SPIRV).set_layouts(&sets).push_constant_ranges(&range);
    let (entries, factor) = ([vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: 4 }], 10u32.to_ne_bytes());
    let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&factor);
    let first = info.stage(Stages::COMPUTE).code(bytemuck::cast_slice(&code.words));
    let infos = [
        first,
        first.specialization_info(&constants),
        info.stage(Stages::FRAGMENT).code(bytemuck::cast_slice(&other.words)),
    ];
    // SAFETY: the infos are valid, and the shaders outlive the set and the run.
    unsafe {
        let shaders = functions.create_shaders(&infos, None).map_err(|it| it.1)?;
        let info = Tagged::new(TAGS + 11, ShadersInfo(1, shaders.as_ptr(), ptr::null(), 3, 1, range.as_ptr()));
        let (choices, layout) = (Owned::set(&gpu, 1, info.address())?, adding_layout(&gpu, pipeline.layout(), 1)?);
        for index in 1..3 {
            let write = Tagged::new(TAGS + 9, SetWrite(index, shaders[index as usize].as_raw()));
            choices.update(c"vkUpdateIndirectExecutionSetShaderEXT", write);
        }
        gpu.run(|cmd| {
            cmd.bind(&pipeline).sets(&[&set]).push(&0u32);
            cmd.raw(|_, cmd| functions.cmd_bind_shaders(cmd, &[Stages::COMPUTE], &shaders[..1]));
            layout.execute(cmd, Stages::COMPUTE, Some(&choices), &input, None)
        })?;
        drop(choices);
        shaders.into_iter().for_each(|shader| functions.destroy_shader(shader, None));
    }
    assert_eq!(sums.read::<u32>(), [50, 0, 6]);
    Ok(())
}

/// The three words with which a token binds the rest of a buffer.
fn binding(buffer: &Buffer, offset: usize) -> [u32; 3] {
    let [low, high] = bytemuck::cast(buffer.address() + offset as u64);
    [low, high, (buffer.size() - offset) as u32]
}

fn column(x: u32, value: f32) -> [Vertex; 6] {
    rectangle(x..x + 1, 0..SIZE, 0.0, [value; 4])
}

#[test]
fn draws_bind_their_pipelines_and_their_vertex_and_index_buffers() -> Result<()> {
    let canvas = Canvas::with(&open()?, |pass| pass)?;
    let gpu = &canvas.gpu;
    let pipeline = |factor: u32| {
        let source = format!("layout(location = 0) in vec4 value; void main() {{ color = {factor} * value; }}");
        canvas.shaded(&source)?.with(|it| it.dynamic.push(vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE)).build()
    };
    let pipelines = [pipeline(1)?, pipeline(10)?];
    // The second has each vertex twice, and its indices start at 1.
    let plain = gpu.buffer(&[column(0, 1.0), column(1, 2.0)])?;
    let doubled = gpu.buffer(&column(2, 3.0).map(|vertex| [vertex; 2]))?;
    let (short, long) = (gpu.buffer(&[0u16, 1, 2, 3, 4, 5])?, gpu.buffer(&[9u32, 1, 2, 3, 4, 5, 6])?);
    const DXGI: [u32; 2] = [57, 42];
    let sequences = [
        [&[2][..], &binding(&plain, 0), &[32], &binding(&short, 0), &[DXGI[0]], &[6, 1, 0, 0, 0]].concat(),
        [&[0][..], &binding(&plain, 6 * 32), &[32], &binding(&short, 0), &[DXGI[0]], &[6, 1, 0, 0, 0]].concat(),
        [&[2][..], &binding(&doubled, 0), &[64], &binding(&long, 0), &[DXGI[1]], &[6, 1, 1, u32::MAX, 0]].concat(),
    ];
    let tokens: [(_, &[_], _); 4] = [
        (EXECUTION_SET, &[0, GRAPHICS.as_raw()], 0),
        (VERTEX_BUFFER, &[0], 1),
        (INDEX_BUFFER, &[2], 5),
        (DRAW_INDEXED, &[], 9),
    ];
    let (input, layout) =
        (gpu.buffer(&sequences.concat())?, Owned::layout(gpu, GRAPHICS, pipelines[0].layout(), 14, &tokens)?);
    let choices = Owned::pipelines(gpu, &pipelines)?;
    let pixels = canvas.render(&column(0, 0.0), |cmd| {
        layout.execute(cmd.bind(&pipelines[0]), GRAPHICS, Some(&choices), &input, None)
    })?;
    assert_pixels(&pixels, 0.0, |x, _| [[10.0, 2.0, 30.0].get(x as usize).copied().unwrap_or(0.0); 4]);
    Ok(())
}

#[test]
fn a_count_token_makes_no_more_draws_than_the_command_allows() -> Result<()> {
    let canvas = Canvas::with(&open()?, |pass| pass)?;
    let (gpu, pipeline) = (&canvas.gpu, canvas.plain()?.build()?);
    let draws = gpu.buffer(&[0u32, 1, 2, 3].map(|index| [6, 1, 6 * index, 0, 0]))?;
    let ([first_low, first_high, _], [last_low, last_high, _]) = (binding(&draws, 0), binding(&draws, 60));
    let input = gpu.buffer(&[[first_low, first_high, 20, 3], [last_low, last_high, 20, 1]])?;
    let layout = Owned::layout(gpu, GRAPHICS, pipeline.layout(), 4, &[(DRAW_COUNT, &[], 0)])?;
    let vertices = [0, 1, 2, 3].map(|x| column(x, 1.0)).concat();
    let pixels = canvas.render(&vertices, |cmd| layout.execute(cmd.bind(&pipeline), GRAPHICS, None, &input, None))?;
    assert_pixels(&pixels, 0.0, |x, _| [f32::from(matches!(x, 0 | 1 | 3)); 4]);
    Ok(())
}

#[test]
fn more_draws_than_the_queue_keeps_at_once_come_out_in_order() -> Result<()> {
    // Each has its own push constants, which makes some 20 MB in all.
    const DRAWS: u32 = 40_000;
    let canvas = Canvas::with(&open()?, |pass| pass)?;
    let source = "layout(push_constant) uniform P { uint sequence; }; void main() { color = vec4(sequence); }";
    let (gpu, pipeline) = (&canvas.gpu, canvas.shaded(source)?.topology(vk::PrimitiveTopology::POINT_LIST).build()?);
    let point = |index: u32| vertex((index % SIZE) as f32 + 0.5, (index / SIZE) as f32 + 0.5, 0.0, [1.0; 4]);
    // Each pixel gets a run of 150 draws, the first of them long before the memory is used again.
    let input = gpu.buffer(&Vec::from_iter((0..DRAWS).map(|sequence| [1, 1, (sequence / 150).min(255), 0])))?;
    let tokens: [(_, &[_], _); 2] = [(SEQUENCE_INDEX, &[Stages::ALL.as_raw(), 0, 4], 0), (DRAW, &[], 0)];
    let layout = Owned::layout(gpu, GRAPHICS, pipeline.layout(), 4, &tokens)?;
    let points = Vec::from_iter((0..SIZE * SIZE).map(point));
    let pixels = canvas.render(&points, |cmd| layout.execute(cmd.bind(&pipeline), GRAPHICS, None, &input, None))?;
    assert_each(&pixels, |index| [if index == 255 { DRAWS - 1 } else { index * 150 + 149 } as f32; 4]);
    Ok(())
}

#[test]
fn sequences_draw_meshes() -> Result<()> {
    let canvas = Canvas::with(&generating().mesh_shaders().open()?, |pass| pass)?;
    let mesh = "#version 460
        #extension GL_EXT_mesh_shader : require
        layout(points, max_vertices = 1, max_primitives = 1) out;
        layout(push_constant) uniform P { uint row; };
        void main() {
            SetMeshOutputsEXT(1, 1);
            gl_MeshVerticesEXT[0].gl_Position = vec4((vec2(gl_WorkGroupID.y, row) + 0.5) / 8 - 1, 0, 1);
            gl_MeshVerticesEXT[0].gl_PointSize = 1;
            gl_PrimitivePointIndicesEXT[0] = 0;
        }";
    let white = glsl(Stage::Fragment, "layout(location = 0) out vec4 color; void main() { color = vec4(1); }")?;
    let pipeline = Graphics::new(&canvas.pass, &[&glsl_for("vulkan1.3", Stage::Mesh, mesh)?, &white]).build()?;
    let (gpu, stages) = (&canvas.gpu, Stages::MESH_EXT | Stages::FRAGMENT);
    let input = gpu.buffer(&Vec::from_iter((0..SIZE).map(|row| [1, row, 1])))?;
    let tokens: [(_, &[_], _); 2] = [(SEQUENCE_INDEX, &[Stages::ALL.as_raw(), 0, 4], 0), (DRAW_MESH_TASKS, &[], 0)];
    let layout = Owned::layout(gpu, stages, pipeline.layout(), 3, &tokens)?;
    gpu.run(|cmd| layout.execute(cmd.begin(&canvas.pass).bind(&pipeline), stages, None, &input, None).end())?;
    assert_pixels(&canvas.color.read()?, 0.0, |x, y| [f32::from(x < y); 4]);
    Ok(())
}

#[test]
fn sequences_launch_rays_with_their_own_tables() -> Result<()> {
    let gpu = generating().ray_pipelines().open()?;
    let generation = |amount: u32| {
        let source = format!(
            "#version 460
            #extension GL_EXT_ray_tracing : require
            layout(binding = 0) buffer Sums {{ uint sums[]; }};
            void main() {{ atomicAdd(sums[gl_LaunchIDEXT.x], {amount}); }}"
        );
        glsl_for("vulkan1.3", Stage::RayGeneration, &source)
    };
    let sums = gpu.buffer(&[0u32; 4])?;
    let set = gpu.descriptors(&[sums.storage()])?;
    let rays = gpu.ray_pipeline(&[&[&generation(1)?], &[&generation(10)?]], 1, &[&set])?;
    let vk::StridedDeviceAddressRegionKHR { device_address, stride, .. } = rays.regions[0];
    // `VkTraceRaysIndirectCommand2KHR`, with no other table.
    let launch = |group: u64, size: [u32; 4]| {
        [&[device_address + group * stride, stride][..], &[0; 9], &bytemuck::cast::<_, [u64; 2]>(size)].concat()
    };
    let input = gpu.buffer(&[launch(0, [3, 2, 1, 0]), launch(1, [2, 1, 3, 0])].concat())?;
    let layout = Owned::layout(&gpu, Stages::RAYGEN_KHR, rays.pipeline.layout(), 26, &[(TRACE_RAYS, &[], 0)])?;
    gpu.run(|cmd| layout.execute(cmd.bind(&rays.pipeline).sets(&[&set]), Stages::RAYGEN_KHR, None, &input, None))?;
    assert_eq!(sums.read::<u32>(), [32, 32, 2, 0]);
    Ok(())
}
