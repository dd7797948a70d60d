//! Writes the IR of an entry point. `control` walks the blocks; the other files each take a family of instructions.

mod arithmetic;
mod bounds;
mod composite;
mod control;
mod conversion;
mod findings;
mod glsl;
mod half;
mod image;
mod invocation;
mod lanes;
mod lifelines;
mod matrix;
mod memory;
mod mesh;
mod products;
mod races;
mod ray_pipeline;
mod ray_query;
mod reproducible;
mod subgroup;
mod undefined;
mod values;

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use swrast_ir::{Builder, Slot, Value};
use swrast_state::shader::Shader;

use control::{Frame, Task};
use lanes::Lanes;
use memory::Overlap;
use races::Races;
use undefined::Tracking;
use values::Entry;

use crate::EntryPoint;
use crate::analysis::interface::built_in_word;
use crate::analysis::{Analysis, is_atomic, is_ray_query, is_subgroup_operation};
use crate::error::{Error, Place, Result};
use crate::module::debug::DebugInfo;
use crate::module::{Id, Instruction, InstructionSet, Module};
use crate::reflection::BuiltIn;
use crate::stage::{Environment, StageIo};

pub struct Translator<'a> {
    shader: &'a Shader,
    module: &'a Module<'a>,
    analysis: &'a Analysis,
    b: &'a Builder,
    environment: Environment,
    io: &'a mut dyn StageIo,
    lanes: Lanes<'a>,
    /// What each id currently stands for, by [`Module::index`].
    entries: Vec<Entry>,
    /// The function being inlined.
    frame: Frame<'a>,
    /// What remains to be written, next thing last.
    tasks: Vec<Task<'a>>,
    /// The number of calls inlined so far.
    calls: u32,
    /// The slots of Private and Output variables, and of Function variables that are too large to have one per call.
    slots: FxHashMap<Id, Slot>,
    slot_words: u64,
    /// The table that holds each constant array.
    tables: FxHashMap<Id, swrast_ir::Pointer>,
    /// The addresses of the view and sampler records that are alive whether or not the shader uses them.
    live_records: FxHashSet<Value>,
    overlap: Overlap,
    looked_up: ray_pipeline::LookedUp,
    tracking: Tracking,
    races: Races<'a>,
    /// Present exactly when the shader makes a check.
    debug_info: Option<&'a DebugInfo>,
    /// The instruction being translated.
    place: Place,
}

impl<'a> Translator<'a> {
    pub fn new(entry: &'a EntryPoint, b: &'a Builder, environment: Environment, io: &'a mut dyn StageIo) -> Self {
        let EntryPoint { shader, module, analysis } = entry;
        let parts = analysis.reflection.joined_size.parts();
        let index = if parts == 1 { b.u32(0) } else { io.load_input(b, &built_in_word(BuiltIn::SubgroupId, 0), None) };
        Self {
            lanes: Lanes::new(b, shader.subgroup_size.get(), parts, index),
            shader,
            module,
            analysis,
            b,
            environment,
            io,
            entries: vec![Entry::default(); module.definition_count()],
            frame: Frame::outermost(module, analysis, b),
            tasks: Vec::new(),
            calls: 0,
            slots: FxHashMap::default(),
            slot_words: 0,
            tables: FxHashMap::default(),
            live_records: FxHashSet::default(),
            overlap: Overlap::new(b),
            looked_up: None,
            tracking: Tracking::default(),
            races: Races::default(),
            debug_info: analysis.debug_info.as_ref(),
            place: Place { opcode: Op::Variable as u16, word: 0 },
        }
    }

    pub fn run(mut self) -> Result<()> {
        self.b.set_denormals(self.analysis.float_rules.denormals());
        self.begin_watching();
        let body = self.begin_tracking().and_then(|()| self.declare_globals()).and_then(|()| self.walk());
        self.close_open_constructs();
        body?;
        self.return_payloads()?;
        self.settle_loads();
        self.check_final_outputs()?;
        self.finish_outputs();
        Ok(())
    }

    /// Translates an instruction that neither ends its block nor calls a function.
    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        self.place = instruction.place();
        self.note_synchronization(instruction.op);
        if let Some(rule) = arithmetic::rule(instruction.op) {
            return self.componentwise(instruction, rule);
        }
        match instruction.op {
            Nop | Line | NoLine | Undef | SelectionMerge | LoopMerge | AssumeTrueKHR | UntypedPrefetchKHR => Ok(()),
            Phi => self.phi(instruction),
            Variable => self.function_variable(instruction),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                self.access_chain(instruction)
            }
            UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR => self.access_chain(instruction),
            Load | Store | CopyMemory => self.access(instruction),
            CopyMemorySized => self.copy_bytes(instruction),
            BufferPointerEXT => self.buffer_pointer(instruction),
            Bitcast if self.is_pointer_cast(instruction) => self.cast_pointer(instruction),
            ArrayLength | UntypedArrayLengthKHR => self.array_length(instruction),
            PtrEqual | PtrNotEqual | PtrDiff => self.compare_pointers(instruction),
            FAdd | FSub => self.add_floats(instruction),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.extended_arithmetic(instruction),
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => self.shift(instruction),
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => self.bit_field(instruction),
            Any | All => self.reduce_booleans(instruction),
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert => {
                self.convert(instruction)
            }
            Bitcast | ConvertPtrToU | ConvertUToPtr => self.reinterpret(instruction),
            MatrixTimesScalar if self.has_cooperative_result(instruction) => self.cooperative_matrix(instruction),
            CooperativeMatrixLoadKHR
            | CooperativeMatrixStoreKHR
            | CooperativeMatrixMulAddKHR
            | CooperativeMatrixLengthKHR => self.cooperative_matrix(instruction),
            TraceRayKHR | ExecuteCallableKHR | ReportIntersectionKHR => self.ray_pipeline_instruction(instruction),
            VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix
            | OuterProduct | Dot | Transpose => self.float_product(instruction),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(instruction),
            CompositeConstruct
            | CompositeConstructReplicateEXT
            | CompositeExtract
            | CompositeInsert
            | CopyLogical
            | VectorShuffle
            | VectorExtractDynamic
            | VectorInsertDynamic
            | Select
            | SampledImage
            | Image => self.composite(instruction),
            CopyObject | ExpectKHR => self.define_object(instruction.result, self.object(instruction.id(0)?)?),
            ExtInst | ExtInstWithForwardRefsKHR => match self.module.instruction_set(instruction)? {
                InstructionSet::Glsl => self.glsl(instruction),
                InstructionSet::NonSemantic => Ok(()),
            },
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod => self.sample(instruction),
            ImageSparseTexelsResident => self.texels_resident(instruction),
            ImageGather | ImageDrefGather => self.gather(instruction),
            ImageFetch | ImageRead | ImageWrite | ImageTexelPointer | UntypedImageTexelPointerEXT => {
                self.texel(instruction)
            }
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples | ImageQueryLod => {
                self.query_image(instruction)
            }
            ControlBarrier | MemoryBarrier | BeginInvocationInterlockEXT | EndInvocationInterlockEXT => {
                self.synchronize(instruction).and_then(|()| self.watch_barrier(instruction))
            }
            EmitVertex | EmitStreamVertex | EndPrimitive | EndStreamPrimitive => self.primitive(instruction),
            SetMeshOutputsEXT => self.set_mesh_counts(instruction),
            DemoteToHelperInvocation => self.io.discard(self.b),
            IsHelperInvocationEXT => {
                let is_helper = self.is_helper();
                self.define(instruction, &[is_helper])
            }
            ReadClockKHR => self.read_clock(instruction),
            ConvertUToAccelerationStructureKHR => self.convert_to_structure(instruction),
            op if is_ray_query(op) => self.ray_query(instruction),
            op if is_atomic(op) => self.atomic(instruction),
            op if is_subgroup_operation(op) => self.subgroup(instruction),
            _ => Err(Error::unsupported("this instruction")),
        }
    }

    fn is_helper(&mut self) -> Value {
        self.io.is_helper(self.b).unwrap_or_else(|| self.b.bool(false))
    }
}
