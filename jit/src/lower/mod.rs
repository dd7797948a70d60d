//! Lane lowering: an optimised and split IR function becomes a Cranelift function that runs eight invocations at once.
//!
//! Uniform and affine integers stay scalars that hold lane 0. Everything else, and every `F32`, is one vector for
//! each 32-bit word of its type.

mod addresses;
mod arithmetic;
mod atomic;
mod barriers;
mod call;
mod carried;
mod cells;
mod clamps;
mod control;
mod funnel;
mod lanes;
mod liveness;
mod local;
mod long;
mod memory;
mod pooling;
mod pressure;
mod scalar;
mod values;

use std::collections::VecDeque;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, AbiParam, Block, InstBuilder, SigRef, Signature};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use rustc_hash::FxHashMap;
use swrast_ir::divergence::State;
use swrast_ir::room::{self, NoRoom};
use swrast_ir::{Barriers, Function, Op, PARAMS, Slot, Uniformity, Value};
use swrast_platform::InstructionSet;

use self::barriers::{Frame, Rounds, Workgroup};
use self::cells::{Cell, Cells};
use self::liveness::Liveness;
use self::pooling::Pool;
use self::pressure::Pressure;
use self::values::Form;
use crate::scratch::{Header, MAX_BYTES, ROW};
use crate::vector::{Doubles, Kind, Simd};

/// What lowering may allocate for each unit of a function's [length](Pressure::length).
const BYTES_PER_LENGTH: usize = 2500;

/// The choices that shape the code.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub instructions: InstructionSet,
    /// Whether loops watch the interrupt flag.
    pub interruptible: bool,
}

/// A function `(scratch, table, params...)` with what it needs to run.
pub(crate) struct Lowered {
    pub function: ir::Function,
    pub table: Vec<u32>,
    pub scratch_bytes: u64,
}

struct Lowerer<'a> {
    simd: Simd<'a>,
    function: &'a Function,
    uniformity: Uniformity,
    barriers: Barriers,
    liveness: Liveness,
    pressure: Pressure,
    params: [ir::Value; PARAMS],
    forms: Vec<Option<Form>>,
    /// The results of operations on doubles, before they were split into planes.
    doubles: FxHashMap<Value, Doubles>,
    /// What each parameter of a loop starts as.
    loop_starts: FxHashMap<Value, Value>,
    /// The values that wait in rows and are in registers too, oldest first, each with its row.
    fetched: VecDeque<(Value, u32)>,
    state: State<Self>,
    /// The cell for the active lanes.
    running: Cell,
    /// Whether the code being written seldom runs.
    is_cold: bool,
    cells: Cells,
    /// A variable of each type, for use within one instruction.
    temporaries: FxHashMap<ir::Type, Variable>,
    /// The subgroup loop that is being lowered, if its subgroups take turns: in rounds, or with a pool.
    workgroup: Option<Workgroup>,
    rounds: Option<Rounds>,
    pool: Option<Pool>,
    slots: FxHashMap<Slot, local::Home>,
    scratch_bytes: u64,
    signature: Signature,
    helper_signatures: FxHashMap<usize, SigRef>,
    /// Where interrupted loops go.
    interrupted: Option<Block>,
}

pub(crate) fn lower(function: &Function, isa: &dyn TargetIsa, settings: Settings) -> Result<Lowered, NoRoom> {
    let uniformity = Uniformity::new(function);
    let pressure = Pressure::new(function, &uniformity);
    let _claim = room::claim(pressure.length() as usize, BYTES_PER_LENGTH)?;
    let mut signature = Signature::new(crate::target::call_conv(isa));
    signature.params = vec![AbiParam::new(I64); 2 + PARAMS];
    let mut output = ir::Function::with_name_signature(Default::default(), signature.clone());
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut output, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let args = builder.block_params(entry).to_vec();
    let interrupted = settings.interruptible.then(|| builder.create_block());
    let mut simd = Simd::new(builder, settings.instructions, [args[0], args[1]], function.tables());
    let mut lowerer = Lowerer {
        state: State::new(function),
        running: Cell::Variable(simd.declare_variable(Kind::Int)),
        is_cold: false,
        cells: Cells::default(),
        temporaries: FxHashMap::default(),
        simd,
        function,
        barriers: Barriers::new(function),
        liveness: Liveness::new(function, &uniformity),
        uniformity,
        params: std::array::from_fn(|n| args[2 + n]),
        forms: vec![None; function.value_count()],
        doubles: FxHashMap::default(),
        loop_starts: FxHashMap::default(),
        fetched: VecDeque::new(),
        workgroup: None,
        rounds: None,
        pool: None,
        slots: FxHashMap::default(),
        scratch_bytes: size_of::<Header>() as u64 + u64::from(pressure.rows()) * ROW as u64,
        pressure,
        signature,
        helper_signatures: FxHashMap::default(),
        interrupted,
    };
    if lowerer.region(Function::BODY) {
        lowerer.simd.ins().return_(&[]);
    }
    if let Some(block) = interrupted {
        lowerer.enter(block);
        lowerer.simd.ins().return_(&[]);
    }
    let ((mut builder, table), scratch_bytes) = (lowerer.simd.finish(), lowerer.scratch_bytes);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    funnel::limit_predecessors(&mut output);
    Ok(Lowered { function: output, table, scratch_bytes })
}

impl Lowerer<'_> {
    fn instruction(&mut self, value: Value) {
        let inst = self.function.inst(value);
        self.fetch(&inst.args);
        match inst.op {
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Select => self.arithmetic(value),
            Op::Active | Op::Ballot | Op::Shuffle | Op::QuadSwizzle(_) | Op::Halves => self.across_lanes(value),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(value, access),
            Op::Atomic(op, access) => self.atomic(value, op, access),
            Op::QuadLoad(displacement) => self.quad_load(value, displacement),
            Op::QuadStore(half, displacement) => self.quad_store(value, half, displacement),
            Op::LoadLocal(slot) => self.load_local(value, slot),
            Op::StoreLocal(slot) => self.store_local(value, slot),
            Op::Call { uniforms, effect, .. } => self.call(value, uniforms.into(), effect),
            Op::Fence(fence) if fence.reaches_other_threads() => self.simd.fence(),
            Op::OfPart => unreachable!("the optimiser has joined the parts"),
            Op::Barrier => self.barrier(),
            Op::Save => self.save(value),
            Op::Restore => self.restore(value),
            Op::Fence(_) | Op::Forget(_) => {}
            // These stand in no region.
            Op::Const(_) | Op::Param(_) | Op::Tables | Op::LaneIndex | Op::Incoming | Op::Result(_) => {}
        }
    }

    /// The address of the memory that belongs to the running subgroup.
    fn private_memory(&mut self) -> ir::Value {
        match self.workgroup.as_ref().map(|workgroup| workgroup.frame) {
            None => self.simd.scratch,
            Some(Frame::Given(address)) => address,
            Some(Frame::Changing(variable)) => self.simd.builder.use_var(variable),
        }
    }

    /// Reserves rows of that memory and gives their offset. A routine that outgrows the limit never runs.
    fn allocate(&mut self, rows: u32) -> i32 {
        let size = self.workgroup.as_mut().map_or(&mut self.scratch_bytes, |workgroup| &mut workgroup.frame_bytes);
        let offset = *size;
        *size += u64::from(rows) * ROW as u64;
        offset.min(MAX_BYTES) as i32
    }

    /// The SSA builder has a table of all blocks for each variable, so instructions share theirs.
    fn temporary(&mut self, ty: ir::Type) -> Variable {
        *self.temporaries.entry(ty).or_insert_with(|| self.simd.builder.declare_var(ty))
    }

    fn new_block(&mut self) -> Block {
        self.simd.builder.create_block()
    }

    /// Goes on in a block whose predecessors are all known.
    fn enter(&mut self, block: Block) {
        self.simd.builder.seal_block(block);
        self.simd.builder.switch_to_block(block);
    }

    /// Goes to `otherwise` if `condition` is zero, and on in a new block if not.
    fn continue_if(&mut self, condition: ir::Value, otherwise: Block) {
        let next = self.new_block();
        self.simd.ins().brif(condition, next, &[], otherwise, &[]);
        self.enter(next);
    }

    fn jump_with(&mut self, block: Block, args: &[ir::Value]) {
        let args: Vec<ir::BlockArg> = args.iter().map(|&arg| arg.into()).collect();
        self.simd.ins().jump(block, &args);
    }
}
