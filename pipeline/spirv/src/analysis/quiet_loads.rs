//! Finds the loads from workgroup memory that cannot race, because no invocation writes any between the same barriers.
//!
//! Tiled kernels spend most of their accesses in such stretches, and the check for races need not hear of them.
//!
//! A function is cut into pieces at the ends of its blocks and at the barriers that order workgroup memory. All
//! invocations of a workgroup leave one barrier together, or the check reports that. So what may run beside a load is
//! whatever can be reached, without a barrier, from a place that also leads to the load.

use std::ops::Range;

use rspirv::spirv::{GlslStd450Op, MemorySemantics, Op, StorageClass};
use swrast_ir::Scope;

use super::flow::branch_targets;
use super::is_atomic;
use crate::error::Result;
use crate::module::functions::Function;
use crate::module::{Instruction, InstructionSet, Module, binary};

/// Instructions that run one after the other, with no barrier among them.
#[derive(Default)]
struct Piece {
    words: Range<u32>,
    may_write: bool,
    /// The pieces that can follow with no barrier between.
    next: Vec<usize>,
    previous: Vec<usize>,
}

/// The words of a function in which a load from workgroup memory is quiet, in ascending order.
pub(super) fn find(module: &Module, function: &Function, is_entry_point: bool) -> Result<Vec<Range<u32>>> {
    let (mut pieces, mut first_pieces, mut last_pieces) = (Vec::new(), Vec::new(), Vec::new());
    for block in &function.blocks {
        first_pieces.push(pieces.len());
        let mut piece = Piece { words: block.body.clone(), ..Piece::default() };
        binary::for_each(module.words, block.body.clone(), |instruction| {
            if orders_workgroup_memory(module, instruction)? {
                let rest = Piece { words: instruction.end..block.body.end, ..Piece::default() };
                piece.words.end = instruction.position;
                pieces.push(std::mem::replace(&mut piece, rest));
            }
            piece.may_write |= may_write_workgroup_memory(module, instruction)?;
            Ok(())
        })?;
        last_pieces.push(pieces.len());
        pieces.push(piece);
    }

    // A caller may write before the call, and after it.
    pieces[0].may_write |= !is_entry_point;
    for (block, &last) in function.blocks.iter().zip(&last_pieces) {
        let terminator = Instruction::decode(module.words, block.body.end)?;
        pieces[last].may_write |= !is_entry_point && matches!(terminator.op, Op::Return | Op::ReturnValue);
        for target in branch_targets(module, function, &terminator)? {
            pieces[last].next.push(first_pieces[target]);
            pieces[first_pieces[target]].previous.push(last);
        }
    }

    let writes = pieces.iter().map(|piece| piece.may_write).collect();
    let leads_to_write = spread(writes, |index| &pieces[index].previous);
    let runs_beside_write = spread(leads_to_write, |index| &pieces[index].next);
    Ok(pieces.into_iter().zip(runs_beside_write).filter(|&(_, is_beside)| !is_beside).map(|(it, _)| it.words).collect())
}

/// Marks all that can be reached from what is marked.
fn spread<'a>(mut marked: Vec<bool>, neighbours: impl Fn(usize) -> &'a Vec<usize>) -> Vec<bool> {
    let mut work: Vec<usize> = (0..marked.len()).filter(|&index| marked[index]).collect();
    while let Some(index) = work.pop() {
        work.extend(neighbours(index).iter().filter(|&&other| !std::mem::replace(&mut marked[other], true)));
    }
    marked
}

/// Whether it is a barrier that by itself orders all of a workgroup's accesses to its memory.
fn orders_workgroup_memory(module: &Module, instruction: &Instruction) -> Result<bool> {
    if instruction.op != Op::ControlBarrier {
        return Ok(false);
    }
    let semantics = MemorySemantics::from_bits_retain(module.constant_integer(instruction.id(2)?)? as u32);
    let narrowest = module.scope(instruction.id(0)?)?.min(module.scope(instruction.id(1)?)?);
    let needed = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
    // Under Vulkan's model, the accesses and the barrier have more to say, which is for the detector to judge.
    Ok(narrowest >= Scope::Workgroup && semantics.contains(needed) && !module.has_vulkan_memory_model)
}

fn may_write_workgroup_memory(module: &Module, instruction: &Instruction) -> Result<bool> {
    let pointer = match instruction.op {
        Op::FunctionCall => return Ok(true),
        Op::ExtInst if module.instruction_set(instruction)? == InstructionSet::Glsl => {
            match GlslStd450Op::from_u32(instruction.word(1)?) {
                Some(GlslStd450Op::Modf | GlslStd450Op::Frexp) => instruction.id(3)?,
                _ => return Ok(false),
            }
        }
        op if matches!(op, Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::CooperativeMatrixStoreKHR)
            || is_atomic(op) =>
        {
            instruction.id(0)?
        }
        _ => return Ok(false),
    };
    Ok(module.type_of(pointer).and_then(|ty| module.pointee(ty))?.0 == StorageClass::Workgroup)
}
