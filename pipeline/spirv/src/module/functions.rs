//! The outline of a function: its parameters, and where each block begins and ends.

use std::cell::OnceCell;
use std::ops::Range;

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::{Id, Instruction, Meaning, Module};
use crate::error::{Error, Result};

pub struct Function {
    pub result_type: Id,
    pub parameters: Vec<Id>,
    pub blocks: Vec<Block>,
    /// The positions of its `OpFunctionCall` instructions.
    pub calls: Vec<u32>,
    /// The number of instructions in its blocks.
    pub size: u64,
    /// The word after its last instruction.
    pub end: u32,
    /// How often each word occurs in its blocks. Few functions are asked.
    occurrences: OnceCell<FxHashMap<u32, usize>>,
}

impl Function {
    /// Whether any word of its blocks equals `id`, outside the positions `except`. A literal may be taken for a use.
    pub fn mentions(&self, words: &[u32], id: Id, except: Range<u32>) -> bool {
        let occurrences = self.occurrences.get_or_init(|| {
            let mut occurrences = FxHashMap::default();
            for &word in &words[self.blocks[0].body.start as usize..self.end as usize] {
                *occurrences.entry(word).or_default() += 1;
            }
            occurrences
        });
        let excepted = words[except.start as usize..except.end as usize].iter().filter(|&&word| word == id.0).count();
        occurrences.get(&id.0).is_some_and(|&count| count > excepted)
    }
}

pub struct Block {
    pub label: Id,
    /// The words between the label and the terminator.
    pub body: Range<u32>,
    /// The end of the last `OpPhi`.
    pub phis_end: u32,
    /// The merge block, if this is a header.
    pub merge: Option<Id>,
    /// The continue target, if this is a loop header.
    pub continue_target: Option<Id>,
}

/// A function whose end has not been seen yet.
pub(super) struct FunctionReader {
    function: Function,
    open: Option<Block>,
}

impl FunctionReader {
    pub fn begin(module: &mut Module, instruction: &Instruction) -> Result<Self> {
        module.define(instruction.result, Id::NONE, Meaning::Function(module.functions.len() as u32))?;
        let function = Function {
            result_type: instruction.result_type,
            parameters: vec![],
            blocks: vec![],
            calls: vec![],
            size: 0,
            end: 0,
            occurrences: OnceCell::new(),
        };
        Ok(Self { function, open: None })
    }

    pub fn end(self) -> Result<Function> {
        if self.open.is_some() || self.function.blocks.is_empty() {
            return Err(Error::malformed("the function does not end with a whole block"));
        }
        Ok(self.function)
    }

    pub fn read(&mut self, module: &mut Module, instruction: &Instruction) -> Result<()> {
        let mut meaning = Meaning::Result(instruction.position);
        match (&mut self.open, instruction.op) {
            (_, Op::Line | Op::NoLine) | (None, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => {}
            (None, Op::FunctionParameter) => self.function.parameters.push(instruction.result),
            (None, Op::Label) => {
                meaning = Meaning::Block(self.function.blocks.len() as u32);
                let (label, start) = (instruction.result, instruction.end);
                self.open =
                    Some(Block { label, body: start..start, phis_end: start, merge: None, continue_target: None });
            }
            (None, _) => return Err(Error::malformed("the instruction is outside any block")),
            (Some(_), Op::Label | Op::Function) => return Err(Error::malformed("the last block has no terminator")),
            (Some(block), Op::Phi) => block.phis_end = instruction.end,
            (Some(block), Op::SelectionMerge) => block.merge = Some(instruction.id(0)?),
            (Some(block), Op::LoopMerge) => {
                (block.merge, block.continue_target) = (Some(instruction.id(0)?), Some(instruction.id(1)?));
            }
            (Some(block), op) if is_terminator(op) => {
                block.body.end = instruction.position;
                self.function.blocks.extend(self.open.take());
            }
            (Some(_), Op::FunctionCall) => self.function.calls.push(instruction.position),
            (Some(_), Op::Variable) => meaning = Meaning::PointerInto(instruction.result),
            (Some(_), Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject) => {
                meaning = module.root(instruction.id(0)?).map_or(meaning, Meaning::PointerInto);
            }
            (Some(_), Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR) => {
                meaning = module.root(instruction.id(1)?).map_or(meaning, Meaning::PointerInto);
            }
            _ => {}
        }
        self.function.size += 1;
        self.function.end = instruction.end;
        match instruction.result {
            Id::NONE => Ok(()),
            result => module.define(result, instruction.result_type, meaning),
        }
    }
}

fn is_terminator(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | Return | ReturnValue | Kill | TerminateInvocation | Unreachable)
        || matches!(op, EmitMeshTasksEXT | IgnoreIntersectionKHR | TerminateRayKHR)
}
