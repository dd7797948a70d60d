//! Builds modules from text, and runs them in a small stand-in for a stage.

use std::process::Command;

use bytemuck::Zeroable;
use swrast_ir::interpret::Machine;
use swrast_ir::{Builder, Function, LANES, Memory, Type, Value};
use swrast_spirv::{BuiltIn, EntryPoint, Environment, InterfaceWord, Result, Slot, StageIo};
use swrast_state::descriptor::{BufferDescriptor, DESCRIPTOR_SIZE, Resources};
use swrast_state::layout::{Binding, BindingStorage, PipelineLayout, SetLayout};
use swrast_state::shader::{Code, Shader, Specialization, Stage};

/// Bindings 0 to 3 of set 0 hold one descriptor each; binding 4 holds two.
const BINDING_COUNTS: [u32; 5] = [1, 1, 1, 1, 2];
/// The words of output that each invocation has room for.
pub const OUTPUT_WORDS: usize = 32;

const EXTENSIONS: [&str; 16] = [
    "GL_EXT_shader_explicit_arithmetic_types",
    "GL_EXT_buffer_reference2",
    "GL_EXT_buffer_reference_uvec2",
    "GL_EXT_scalar_block_layout",
    "GL_EXT_shared_memory_block",
    "GL_EXT_demote_to_helper_invocation",
    "GL_EXT_nonuniform_qualifier",
    "GL_EXT_shader_atomic_float",
    "GL_EXT_shader_atomic_int64",
    "GL_KHR_shader_subgroup_arithmetic",
    "GL_KHR_shader_subgroup_ballot",
    "GL_KHR_shader_subgroup_clustered",
    "GL_KHR_shader_subgroup_shuffle",
    "GL_KHR_shader_subgroup_quad",
    "GL_KHR_shader_subgroup_vote",
    "GL_EXT_shader_subgroup_extended_types_float16",
];

/// The start of a compute shader in assembly: eight invocations, and `%data`, an array of words at binding 0.
const ASSEMBLY_HEAD: &str = "
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main \"main\"
    OpExecutionMode %main LocalSize 8 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %words ArrayStride 4
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0
";
const ASSEMBLY_TYPES: &str = "
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %procedure = OpTypeFunction %void
    %words = OpTypeRuntimeArray %uint
    %block = OpTypeStruct %words
    %block_pointer = OpTypePointer StorageBuffer %block
    %word_pointer = OpTypePointer StorageBuffer %uint
    %input_pointer = OpTypePointer Input %uint
    %data = OpVariable %block_pointer StorageBuffer
    %index = OpVariable %input_pointer Input
    %c0 = OpConstant %uint 0
    %c1 = OpConstant %uint 1
    %c2 = OpConstant %uint 2
    %c4 = OpConstant %uint 4
    %c10 = OpConstant %uint 10
";

fn run_tool(tool: &str, arguments: &[&str], file: &str, text: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file), text).unwrap();
    let output = Command::new(tool).current_dir(&folder).args(arguments).args([file, "-o", "out.spv"]).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    bytemuck::pod_collect_to_vec(&std::fs::read(folder.path().join("out.spv")).unwrap())
}

pub fn shader(stage: Stage, words: &[u32]) -> Shader {
    let binding = |(number, count): (u32, u32)| Binding {
        number,
        storage: BindingStorage::Descriptors,
        offset: (number + 1) * DESCRIPTOR_SIZE,
        count,
        variable_count: false,
        may_be_stale: false,
        is_raw: false,
    };
    Shader {
        code: Code { words: words.into(), digest: [0; 32] },
        stage,
        entry_point: "main".into(),
        specialization: Specialization::default(),
        layout: PipelineLayout::of_sets(vec![SetLayout { bindings: (0..).zip(BINDING_COUNTS).map(binding).collect() }]),
        view_index_from_device_index: false,
        subgroup_size: Default::default(),
        checks: Default::default(),
        reproducible: false,
        sparse_buffers: false,
    }
}

pub fn glsl(stage: Stage, text: &str) -> Shader {
    let file = match stage {
        Stage::Vertex => "a.vert",
        Stage::TessellationControl => "a.tesc",
        Stage::TessellationEvaluation => "a.tese",
        Stage::Geometry => "a.geom",
        Stage::Task => "a.task",
        Stage::Mesh => "a.mesh",
        Stage::Fragment => "a.frag",
        Stage::Compute => "a.comp",
        Stage::RayGeneration => "a.rgen",
        Stage::Intersection => "a.rint",
        Stage::AnyHit => "a.rahit",
        Stage::ClosestHit => "a.rchit",
        Stage::Miss => "a.rmiss",
        Stage::Callable => "a.rcall",
    };
    let extensions = EXTENSIONS.map(|name| format!("#extension {name} : enable\n")).concat();
    let text = format!("#version 460\n{extensions}{text}");
    shader(stage, &run_tool("glslangValidator", &["--target-env", "vulkan1.2"], file, &text))
}

/// A compute shader of eight invocations. `main` sees its index as `i`, and the words of binding 0 as `data`.
pub fn compute(declarations: &str, main: &str) -> Shader {
    let head = "layout(local_size_x = 8) in; layout(binding = 0) buffer Data { uint data[]; };";
    glsl(
        Stage::Compute,
        &format!("{head}\n{declarations}\nvoid main() {{ uint i = gl_LocalInvocationIndex;\n{main} }}"),
    )
}

pub fn assemble(stage: Stage, text: &str) -> Shader {
    shader(stage, &run_tool("spirv-as", &["--target-env", "spv1.5"], "a.spvasm", text))
}

/// Like [`compute`] in assembly. `main` continues a block that has `%i` and `%own`, a pointer to `data[i]`.
pub fn assembly(decorations: &str, declarations: &str, main: &str) -> Shader {
    assemble(Stage::Compute, &assembly_text(decorations, declarations, main))
}

/// The text of [`assembly`].
pub fn assembly_text(decorations: &str, declarations: &str, main: &str) -> String {
    let start = "%main = OpFunction %void None %procedure\n%entry = OpLabel\n%i = OpLoad %uint %index
        %own = OpAccessChain %word_pointer %data %c0 %i";
    [ASSEMBLY_HEAD, decorations, ASSEMBLY_TYPES, declarations, start, main, "OpFunctionEnd"].join("\n")
}

/// Gives input word `w` of the interface the value `w`, and makes the odd lanes of a fragment shader helpers.
struct TestStage {
    index: Value,
    outputs: Value,
    helper: Option<swrast_ir::Var>,
}

impl TestStage {
    fn output(&self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> swrast_ir::Pointer {
        let Slot::Location { location, component } = word.slot else {
            panic!("the test stage has no built-in outputs")
        };
        let record = b.imul(vertex.unwrap_or(self.index), OUTPUT_WORDS * 4);
        b.pointer(self.outputs, b.iadd(record, (location * 4 + component) * 4), Memory::Exclusive)
    }
}

impl StageIo for TestStage {
    fn load_input(&mut self, b: &Builder, word: &InterfaceWord, _: Option<Value>) -> Value {
        match word.slot {
            Slot::Location { location, component } => b.u32(location * 4 + component),
            Slot::BuiltIn { built_in: BuiltIn::FragCoord, .. } => b.signed_to_float(self.index, Type::F32),
            Slot::BuiltIn { .. } => self.index,
        }
    }

    fn store_output(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>, value: Value) {
        b.store(self.output(b, word, vertex), value);
    }

    fn load_output(&mut self, b: &Builder, word: &InterfaceWord, vertex: Option<Value>) -> Result<Value> {
        Ok(b.load(Type::I32, self.output(b, word, vertex)))
    }

    fn discard(&mut self, b: &Builder) -> Result<()> {
        self.helper.inspect(|&helper| b.set(helper, b.bool(true)));
        Ok(())
    }

    fn is_helper(&mut self, b: &Builder) -> Option<Value> {
        self.helper.map(|helper| b.get(helper))
    }
}

/// Translates a shader into a routine that takes the resources, the workgroup memory and the outputs.
pub fn translate(shader: &Shader) -> Result<(Function, u32)> {
    let entry_point = EntryPoint::load(shader)?;
    let reflection = entry_point.reflection();
    let b = Builder::new();
    let environment = Environment { workgroup_memory: Some(b.param(1)), ..Environment::new(b.param(0)) };
    b.subgroups(reflection.modes.local_size[0].div_ceil(LANES as u32).max(1), |subgroup| {
        let index = b.iadd(b.imul(subgroup, LANES), b.lane_index());
        let helper = (shader.stage == Stage::Fragment).then(|| b.var_with(b.ine(b.and(index, 1), 0)));
        entry_point.translate(&b, &environment, &mut TestStage { index, outputs: b.param(2), helper })
    })?;
    Ok((b.finish(), reflection.workgroup_memory_size))
}

/// The memory of a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The buffers, in the order of their descriptors. The interpreter panics at any access beyond one.
    pub buffers: Vec<Vec<u32>>,
    /// The leading push constants. The last eight bytes hold the address of the first buffer.
    pub push_constants: Vec<u32>,
    /// [`OUTPUT_WORDS`] for each invocation, afterwards.
    pub outputs: Vec<u32>,
}

impl Run {
    pub fn with(buffers: &[&[u32]]) -> Self {
        Self { buffers: buffers.iter().map(|buffer| buffer.to_vec()).collect(), ..Self::default() }
    }

    /// Runs the shader as translated and as optimised, which must agree.
    pub fn execute(self, shader: &Shader) -> Self {
        let (function, workgroup_bytes) = translate(shader).unwrap_or_else(|error| panic!("{error}"));
        let plain = self.interpret(&function, workgroup_bytes);
        let function = swrast_ir::optimize(function, |_, _| {});
        swrast_ir::verify(&function).unwrap();
        assert_eq!(plain, self.interpret(&function, workgroup_bytes), "optimising changed the result");
        plain
    }

    /// One output word of each invocation.
    pub fn output(&self, word: usize) -> Vec<u32> {
        self.outputs.chunks(OUTPUT_WORDS).map(|record| record[word]).collect()
    }

    fn interpret(&self, function: &Function, workgroup_bytes: u32) -> Self {
        let mut machine = Machine::default();
        let mut set = vec![BufferDescriptor::default(); 1 + BINDING_COUNTS.iter().sum::<u32>() as usize];
        for (descriptor, buffer) in set[1..].iter_mut().zip(&self.buffers) {
            descriptor.address = machine.add_memory(bytemuck::pod_collect_to_vec(buffer));
            descriptor.size = size_of_val(buffer.as_slice()) as u32;
        }
        let mut resources = Resources::zeroed();
        resources.sets[0].address = machine.add_memory(bytemuck::pod_collect_to_vec(&set));
        let (constants, address) = resources.push_constants.split_last_chunk_mut().unwrap();
        *address = set[1].address.to_le_bytes();
        constants[..self.push_constants.len() * 4].copy_from_slice(bytemuck::cast_slice(&self.push_constants));
        let resources = machine.add_memory(bytemuck::bytes_of(&resources).to_vec());
        let workgroup = machine.add_memory(vec![0; workgroup_bytes as usize]);
        let outputs = machine.add_memory(vec![0; LANES * OUTPUT_WORDS * 4]);
        machine.run(function, [resources, workgroup, outputs, 0]);
        let read = |address| bytemuck::pod_collect_to_vec(machine.memory(address));
        let buffers = set[1..][..self.buffers.len()].iter().map(|descriptor| read(descriptor.address)).collect();
        Self { buffers, push_constants: self.push_constants.clone(), outputs: read(outputs) }
    }
}

/// Runs a shader on one buffer, and gives the buffer back.
pub fn run(shader: &Shader, data: &[u32]) -> Vec<u32> {
    Run::with(&[data]).execute(shader).buffers.swap_remove(0)
}

/// The value of a function for each invocation.
pub fn lanes(function: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..LANES as u32).map(function).collect()
}
