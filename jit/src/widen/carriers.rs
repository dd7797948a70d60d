//! Takes [`Operation`]s through Cranelift, and finds them again in its machine code.
//!
//! An operation travels as a *carrier*: an ordinary instruction with operands of the same shape, so that it gets the
//! right registers. What it stands for is said out of band. Its source location holds the operation and a number of
//! its own, and Cranelift gives the range of code for each location.
//!
//! Nothing here is taken on trust. A carrier's instruction must stand in such a range, a range must hold exactly one,
//! and each operation whose result is needed must have exactly one range. No carrier is commutative, since Cranelift
//! swaps operands in order to fold loads.

use cranelift_codegen::CompiledCode;
use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::types::{F32X4, I8X16, I32X4, I64X2};
use cranelift_codegen::ir::{self, Endianness, Function, Inst, InstBuilder, MemFlagsData, Opcode, SourceLoc, Value};
use cranelift_frontend::FunctionBuilder;
use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashSet;

use super::Refusal;
use super::operations::{Carrier, Operand, Operation};
use super::registers::{xmm, ymm};

/// The low bits of a source location hold the operation.
const OPERATION_BITS: u32 = u8::BITS;

impl Carrier {
    /// The carrier that an instruction is. No other code may use these instructions.
    pub(super) fn of(instruction: &Instruction) -> Option<Carrier> {
        match instruction.mnemonic() {
            Mnemonic::Vpsubusb => Some(Carrier::Vectors),
            Mnemonic::Vfmsub213ps => Some(Carrier::Accumulator),
            Mnemonic::Vblendvpd => Some(Carrier::Store),
            _ => None,
        }
    }
}

fn operation_at(location: SourceLoc) -> Option<Operation> {
    Operation::from_repr(location.bits() as u8).filter(|_| !location.is_default())
}

fn cast(builder: &mut FunctionBuilder, value: Value, ty: ir::Type) -> Value {
    if builder.func.dfg.value_type(value) == ty {
        return value;
    }
    builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
}

/// Adds an instruction at the source location of one use of an operation.
fn located<T>(builder: &mut FunctionBuilder, location: SourceLoc, add: impl FnOnce(&mut FunctionBuilder) -> T) -> T {
    builder.set_srcloc(location);
    let result = add(builder);
    builder.set_srcloc(SourceLoc::default());
    result
}

/// Writes the carrier of an operation, and gives its result.
pub(crate) fn carry(builder: &mut FunctionBuilder, operation: Operation, operands: &[Value]) -> Value {
    // Two uses that got the same number would count as one, which is refused. They are millions of instructions apart.
    let number = builder.func.dfg.num_insts() as u32;
    let location = SourceLoc::new((number << OPERATION_BITS) | operation as u32);
    match (operation.carrier(), operands) {
        (Carrier::Vectors, &[first, ref rest @ ..]) => {
            let first = cast(builder, first, I8X16);
            let second = rest.first().map_or(first, |&second| cast(builder, second, I8X16));
            located(builder, location, |builder| builder.ins().usub_sat(first, second))
        }
        (Carrier::Accumulator, &[first, second, third]) => {
            // Cranelift would change the form of the instruction to fold a load of the first two. Casts hide them.
            let [first, second] = [first, second].map(|operand| {
                let bits = cast(builder, operand, I32X4);
                cast(builder, bits, F32X4)
            });
            let third = cast(builder, third, F32X4);
            let negated = builder.ins().fneg(third);
            located(builder, location, |builder| builder.ins().fma(first, second, negated))
        }
        (Carrier::Store, &[first, second, address]) => {
            // A blend with a folded load has all three operands. A store of its result keeps it, and is dropped later.
            let flags = MemFlagsData::new().with_notrap();
            let [first, second] = [first, second].map(|operand| cast(builder, operand, I64X2));
            let memory = builder.ins().load(I64X2, flags, address, 0);
            located(builder, location, |builder| {
                let blend = builder.ins().blendv(second, memory, first);
                builder.ins().store(flags, blend, address, 0);
                blend
            })
        }
        _ => unreachable!("{operation:?} takes other operands"),
    }
}

/// The first operand of the operation that gives `value`, if that is `operation`.
pub(crate) fn operand_of(function: &Function, operation: Operation, value: Value) -> Option<Value> {
    let inst = function.dfg.value_def(value).inst()?;
    let operand = *function.dfg.inst_args(inst).first()?;
    match function.dfg.insts[inst].opcode() {
        Opcode::Bitcast => operand_of(function, operation, operand),
        _ => (operation_at(function.srcloc(inst)) == Some(operation)).then_some(operand),
    }
}

/// The code of one use of an operation. The register allocator's moves may fall inside it too.
struct Range {
    offsets: std::ops::Range<u32>,
    location: SourceLoc,
    operation: Operation,
    carriers: u32,
}

/// The ranges of a function's operations, as its code is read from start to end.
pub(super) struct Ranges {
    ranges: Vec<Range>,
    /// The first that does not lie before the code being read.
    next: usize,
}

impl Ranges {
    pub fn new(compiled: &CompiledCode) -> Ranges {
        let ranges = compiled.buffer.get_srclocs_sorted().iter().filter_map(|range| {
            let operation = operation_at(range.loc)?;
            Some(Range { offsets: range.start..range.end, location: range.loc, operation, carriers: 0 })
        });
        Ranges { ranges: ranges.collect(), next: 0 }
    }

    fn at(&mut self, offset: u32) -> Option<&mut Range> {
        while self.ranges.get(self.next).is_some_and(|range| range.offsets.end <= offset) {
            self.next += 1;
        }
        self.ranges.get_mut(self.next).filter(|range| range.offsets.contains(&offset))
    }

    /// The operation that the carrier at this offset stands for, if it is the right carrier for one.
    pub fn identify(&mut self, offset: u32, carrier: Carrier) -> Option<Operation> {
        let range = self.at(offset).filter(|range| range.operation.carrier() == carrier)?;
        range.carriers += 1;
        Some(range.operation)
    }

    /// Whether an instruction is the store that only keeps the carrier before it. Any other store there is a spill.
    pub fn only_keeps_carrier(&mut self, offset: u32, instruction: &Instruction) -> bool {
        let is_store = instruction.op0_kind() == OpKind::Memory && instruction.memory_base() != Register::RSP;
        is_store && self.at(offset).is_some_and(|range| range.operation.carrier() == Carrier::Store)
    }

    /// Checks, once all code has been read, that each operation of `function` was found exactly once.
    pub fn check_counts(self, function: &Function) -> Result<(), Refusal> {
        let mut found = FxHashSet::default();
        for Range { location, operation, carriers, .. } in self.ranges {
            if carriers != 1 || !found.insert(location) {
                return Err(Refusal::NotOnce(operation));
            }
        }
        let missing: Vec<(Inst, Operation)> = instructions(function)
            .filter_map(|inst| Some((inst, operation_at(function.srcloc(inst))?)))
            .filter(|&(inst, _)| !found.contains(&function.srcloc(inst)))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        // Cranelift rightly leaves out what nothing uses.
        let needed = needed_instructions(function);
        let lost = missing.into_iter().find(|&(inst, _)| needed.contains(inst));
        lost.map_or(Ok(()), |(_, operation)| Err(Refusal::NotOnce(operation)))
    }
}

fn instructions(function: &Function) -> impl Iterator<Item = Inst> {
    function.layout.blocks().flat_map(|block| function.layout.block_insts(block))
}

/// The instructions that have an effect, and all that those use.
fn needed_instructions(function: &Function) -> EntitySet<Inst> {
    let has_effect = |&inst: &Inst| {
        let opcode = function.dfg.insts[inst].opcode();
        opcode.is_terminator() || opcode.is_call() || opcode.can_store()
    };
    let (mut work, mut needed): (Vec<Inst>, _) =
        (instructions(function).filter(has_effect).collect(), EntitySet::new());
    while let Some(inst) = work.pop() {
        if needed.insert(inst) {
            work.extend(function.dfg.inst_values(inst).filter_map(|value| function.dfg.value_def(value).inst()));
        }
    }
    needed
}

/// The instructions that take the place of an operation's carrier, or `None` if its operands are not as they must be.
pub(super) fn replacement(operation: Operation, carrier: &Instruction) -> Option<impl Iterator<Item = Instruction>> {
    // Where the carrier has each of the operation's operands.
    let [first, second, third] = match operation.carrier() {
        Carrier::Vectors => [1, 2, 2],
        Carrier::Accumulator => [0, 1, 2],
        Carrier::Store if carrier.op2_kind() == OpKind::Memory => [1, 3, 2],
        Carrier::Store => return None,
    };
    Some(operation.steps().iter().map(move |&(code, operands)| {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (&operand, n) in operands.iter().zip(0..) {
            let (position, resize): (u32, fn(Register) -> Register) = match operand {
                Operand::Result => (0, ymm),
                Operand::ResultQuad => (0, xmm),
                Operand::First => (first, ymm),
                Operand::FirstQuad => (first, xmm),
                Operand::Second => (second, ymm),
                Operand::SecondQuad => (second, xmm),
                Operand::Third => (third, ymm),
                Operand::Immediate(byte) => {
                    instruction.set_op_kind(n, OpKind::Immediate8);
                    instruction.set_immediate8(byte);
                    continue;
                }
            };
            if carrier.op_kind(position) == OpKind::Memory {
                super::registers::copy_memory_operand(carrier, &mut instruction, n);
            } else {
                instruction.set_op_register(n, resize(carrier.op_register(position)));
            }
        }
        instruction
    }))
}
