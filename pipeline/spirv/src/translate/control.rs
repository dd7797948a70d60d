//! Turns blocks, branches, phis and calls into structured IR, with a list of tasks in place of recursion.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use swrast_ir::{Builder, Label, Slot, Value, Values};

use super::Translator;
use super::values::{Class, Object};
use crate::analysis::Analysis;
use crate::analysis::flow::{BlockIndex, Flow, block_index, switch_cases};
use crate::error::{Error, Place, Result};
use crate::limits::Limit;
use crate::module::functions::Function;
use crate::module::types::{Scalar, TypeId};
use crate::module::{Id, Instruction, Module};

/// So many operands count as one more operation, since an instruction can have thousands.
const OPERANDS_PER_OPERATION: usize = 16;

/// One inlined call of a function.
pub struct Frame<'a> {
    function: &'a Function,
    flow: &'a Flow,
    /// Tells this call from other calls of the same function.
    pub call: u32,
    /// The block being translated.
    pub block: BlockIndex,
    targets: Vec<Target>,
    /// The slots that carry values into phis and, under [`Id::NONE`], out of the function.
    carriers: FxHashMap<Id, Slot>,
    /// The end of the function.
    exit: Label,
    /// The end of the shader.
    end: Label,
}

/// What a branch to a block does.
#[derive(Clone, Copy)]
enum Target {
    /// The block has not been met.
    Ahead,
    /// It jumps here.
    Open(Label),
    /// It is not structured.
    Behind,
}

pub enum Task<'a> {
    /// Writes a block from its start.
    Block(BlockIndex),
    /// Closes the IR block that stands before a join, and writes the join.
    Join(BlockIndex),
    /// Closes the loop of this header.
    EndLoop(BlockIndex),
    /// Closes an arm of a branch, and goes on with the branch's other arms.
    EndArm(Branch),
    /// Closes an inlined function, and goes on after its call.
    Return(Box<Frame<'a>>, Instruction<'a>),
}

/// The rest of a terminator.
pub struct Branch {
    from: BlockIndex,
    terminator: Place,
    /// The conditions and targets that remain, next one last.
    arms: Vec<(Condition, BlockIndex)>,
    otherwise: BlockIndex,
}

/// When an arm is taken.
enum Condition {
    Holds(Value),
    /// The selector equals one of the literals. Comparing only where the arm begins keeps one result live, not all.
    Selects(Value, Vec<u64>),
}

impl<'a> Frame<'a> {
    /// Opens the entry function.
    pub fn outermost(module: &'a Module, analysis: &'a Analysis, b: &Builder) -> Self {
        let end = b.begin_block();
        Self::new(module, analysis, analysis.function, 0, end, end)
    }

    fn new(module: &'a Module, analysis: &'a Analysis, index: usize, call: u32, exit: Label, end: Label) -> Self {
        let function = &module.functions[index];
        let flow = analysis.flows[index].as_ref().expect("the analysis covers every function that is called");
        let targets = vec![Target::Ahead; function.blocks.len()];
        Self { function, flow, call, block: 0, targets, carriers: FxHashMap::default(), exit, end }
    }

    pub fn function(&self) -> &'a Function {
        self.function
    }

    pub fn end(&self) -> Label {
        self.end
    }

    pub fn flow(&self) -> &'a Flow {
        self.flow
    }

    pub fn is_dominated_by(&self, block: BlockIndex) -> bool {
        self.flow.dominates(block, self.block)
    }
}

impl<'a> Translator<'a> {
    /// Writes the entry function.
    pub(super) fn walk(&mut self) -> Result<()> {
        self.tasks.push(Task::Block(0));
        while let Some(task) = self.tasks.pop() {
            self.close(&task);
            match task {
                Task::Block(block) | Task::Join(block) => self.block(block)?,
                Task::EndLoop(header) => self.frame.targets[header] = Target::Behind,
                Task::EndArm(branch) => self.next_arm(branch)?,
                Task::Return(caller, call) => self.finish_call(*caller, &call)?,
            }
        }
        Ok(())
    }

    /// Closes what the task has open in the builder.
    fn close(&self, task: &Task) {
        match task {
            Task::Block(_) => {}
            Task::Join(_) | Task::Return(..) => self.b.end_block(),
            Task::EndLoop(_) => {
                self.b.end_block();
                self.b.end_loop();
            }
            Task::EndArm(_) => self.b.end_arm(),
        }
    }

    /// Closes the entry function, and after an error everything inside it.
    pub(super) fn close_open_constructs(&mut self) {
        self.tasks.iter().rev().for_each(|task| self.close(task));
        self.b.end_block();
    }

    fn block(&mut self, index: BlockIndex) -> Result<()> {
        self.frame.targets[index] = Target::Behind;
        if !self.b.is_reachable() {
            return Ok(());
        }
        let block = &self.frame.function.blocks[index];
        let joins = self.frame.flow.joins[index].as_slice();
        let blame = |error: Error| error.at(Place { opcode: Op::Label as u16, word: block.body.start - 2 });
        Limit::ControlNesting.check((self.tasks.len() + joins.len()) as u64).map_err(blame)?;
        if block.continue_target.is_some() {
            let merge = joins.iter().position(|&join| Some(self.frame.function.blocks[join].label) == block.merge);
            let (after_loop, in_loop) = joins.split_at(merge.map_or(0, |position| position + 1));
            self.open_joins(after_loop);
            self.begin_loop();
            self.frame.targets[index] = Target::Open(self.b.begin_block());
            self.tasks.push(Task::EndLoop(index));
            self.open_joins(in_loop);
        } else {
            self.open_joins(joins);
        }
        self.frame.block = index;
        self.instructions(block.body.start)
    }

    fn open_joins(&mut self, joins: &[BlockIndex]) {
        for &join in joins {
            self.frame.targets[join] = Target::Open(self.b.begin_block());
            self.tasks.push(Task::Join(join));
        }
    }

    /// Translates the current block from `position` up to its next call or its end.
    fn instructions(&mut self, mut position: u32) -> Result<()> {
        let terminator = self.frame.function.blocks[self.frame.block].body.end;
        loop {
            let instruction = Instruction::decode(self.module.words, position)?;
            let blame = |error: Error| error.at(instruction.place());
            let work = 1 + instruction.operands.len() / OPERANDS_PER_OPERATION;
            self.allow_growth(work).map_err(blame)?;
            match instruction.op {
                _ if position == terminator => return self.terminator(&instruction).map_err(blame),
                Op::FunctionCall => return self.begin_call(&instruction).map_err(blame),
                Op::Load if let Some(next) = self.copy_through(&instruction).map_err(blame)? => position = next,
                _ => {
                    self.tracked_instruction(&instruction).map_err(blame)?;
                    position = instruction.end;
                }
            }
        }
    }

    /// Counts the `work` of an instruction, and checks what has been written so far against the limit and the memory.
    fn allow_growth(&self, work: usize) -> Result<()> {
        self.module.spend(work)?;
        Limit::InlinedSize.check(self.b.size() as u64)?;
        self.module.ensure_room(self.b.size())
    }

    fn terminator(&mut self, instruction: &Instruction) -> Result<()> {
        let (module, function, from) = (self.module, self.frame.function, self.frame.block);
        let target = |index| block_index(module, function, instruction.id(index)?);
        let (arms, otherwise) = match instruction.op {
            Op::Branch => (Vec::new(), target(0)?),
            Op::BranchConditional => {
                let (condition, yes, no) = (self.word(instruction.id(0)?, Class::Bool)?, target(1)?, target(2)?);
                let condition = self.check_branch(instruction, condition)?;
                // A conditional break or continue becomes the arm, so that what follows it is not nested.
                let block = &function.blocks[from];
                let is_selection = block.merge.is_some() && block.continue_target.is_none();
                match self.frame.targets[no] {
                    _ if yes == no => (Vec::new(), yes),
                    Target::Open(_) if !is_selection => (vec![(Condition::Holds(self.b.not(condition)), no)], yes),
                    _ => (vec![(Condition::Holds(condition), yes)], no),
                }
            }
            Op::Switch => (self.switch_arms(instruction, target(1)?)?, target(1)?),
            _ => return self.leave(instruction),
        };
        self.next_arm(Branch { from, terminator: instruction.place(), arms, otherwise })
    }

    fn switch_arms(&mut self, switch: &Instruction, default: BlockIndex) -> Result<Vec<(Condition, BlockIndex)>> {
        let (_, selector) = self.operand(switch.id(0)?, Class::Unsigned)?;
        let selector = self.check_branch(switch, selector[0])?;
        let mut cases = Vec::new();
        for (literal, label) in switch_cases(self.module, switch)? {
            cases.push((block_index(self.module, self.frame.function, label)?, literal));
        }
        self.module.spend(cases.len())?;
        cases.retain(|&(target, _)| target != default);
        cases.sort_unstable();
        let arm = |cases: &[(BlockIndex, u64)]| {
            (Condition::Selects(selector, cases.iter().map(|&(_, literal)| literal).collect()), cases[0].0)
        };
        Ok(cases.chunk_by(|a, b| a.0 == b.0).rev().map(arm).collect())
    }

    fn next_arm(&mut self, mut branch: Branch) -> Result<()> {
        let place = branch.terminator;
        self.frame.block = branch.from;
        let target = match branch.arms.pop() {
            Some((condition, target)) => {
                let b = self.b;
                b.begin_arm(match condition {
                    Condition::Holds(condition) => condition,
                    Condition::Selects(selector, literals) => {
                        literals.into_iter().fold(b.bool(false), |any, literal| b.or(any, b.ieq(selector, literal)))
                    }
                });
                self.tasks.push(Task::EndArm(branch));
                target
            }
            None => branch.otherwise,
        };
        self.follow_edge(target).map_err(|error| error.at(place))
    }

    fn follow_edge(&mut self, to: BlockIndex) -> Result<()> {
        if !self.b.is_reachable() {
            return Ok(());
        }
        for &(phi, value) in self.frame.flow.phi_values(self.frame.block, to) {
            self.carry(phi, self.module.type_of(phi)?, value)?;
        }
        match self.frame.targets[to] {
            Target::Open(label) => self.b.jump(label),
            Target::Ahead if !self.frame.flow.is_join[to] => self.tasks.push(Task::Block(to)),
            _ => return Err(Error::malformed("the control flow is not structured")),
        }
        Ok(())
    }

    fn leave(&mut self, instruction: &Instruction) -> Result<()> {
        match instruction.op {
            Op::Kill | Op::TerminateInvocation => {
                self.io.discard(self.b)?;
                self.b.jump(self.frame.end);
            }
            Op::EmitMeshTasksEXT => {
                self.set_mesh_counts(instruction)?;
                self.b.jump(self.frame.end);
            }
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => self.ray_pipeline_instruction(instruction)?,
            Op::ReturnValue => {
                self.carry(Id::NONE, self.module.type_id(self.frame.function.result_type)?, instruction.id(0)?)?;
                self.b.jump(self.frame.exit);
            }
            _ => self.b.jump(self.frame.exit),
        }
        Ok(())
    }

    /// Stores a value for a phi or for the caller.
    fn carry(&mut self, receiver: Id, ty: TypeId, value: Id) -> Result<()> {
        let values = match self.frame.flow.edits.of(receiver) {
            // The analysis has seen that the value has the phi's type.
            Some(edit) => {
                let whole = self.scalars(value)?;
                edit.changed.iter().map(|&position| whole[position]).collect()
            }
            None => self.values(value).and_then(|values| self.check_type(ty, &values).map(|()| values))?,
        };
        let words = values.iter().map(|&value| self.b.ty(value).words()).sum();
        let slot = *self.frame.carriers.entry(receiver).or_insert_with(|| self.b.slot(words));
        values.iter().fold(0, |index, &value| {
            self.b.store_local(slot, index, value);
            index + self.b.ty(value).words()
        });
        self.track_carried(slot, &values);
        Ok(())
    }

    /// Loads what [`Translator::carry`] stored. With no store, the values are zero.
    fn receive(&self, slot: Option<Slot>, ty: TypeId) -> Result<Values> {
        let mut index = 0;
        let load = |scalar: Scalar| {
            let value =
                slot.map_or_else(|| scalar.constant(self.b, 0), |slot| self.load_tracked(scalar.ir(), slot, index));
            index += scalar.ir().words();
            value
        };
        Ok(self.module.scalars(ty)?.into_iter().map(load).collect())
    }

    pub(super) fn phi(&mut self, phi: &Instruction) -> Result<()> {
        let slot = self.frame.carriers.get(&phi.result).copied();
        let Some((edit, slot)) = self.frame.flow.edits.of(phi.result).zip(slot) else {
            let values = self.receive(slot, self.module.type_of(phi.result)?)?;
            return self.define(phi, &values);
        };
        let (mut values, mut index) = (self.values(edit.original)?, 0);
        for &position in &edit.changed {
            let ty = self.b.ty(values[position]);
            values[position] = self.load_tracked(ty, slot, index);
            index += ty.words();
        }
        self.define_unchecked(phi.result, Object::Scalars(values));
        Ok(())
    }

    fn begin_call(&mut self, call: &Instruction<'a>) -> Result<()> {
        let index = self.module.function_index(call.id(0)?)?;
        let function = &self.module.functions[index];
        if call.ids(1).len() != function.parameters.len() || call.result_type != function.result_type {
            return Err(Error::malformed("the call does not match the function's type"));
        }
        self.module.spend(function.blocks.len() + function.parameters.len())?;
        let arguments = call.ids(1).map(|id| self.object(id)).collect::<Result<Vec<Object>>>()?;
        self.calls += 1;
        let callee = Frame::new(self.module, self.analysis, index, self.calls, self.b.begin_block(), self.frame.end);
        let caller = std::mem::replace(&mut self.frame, callee);
        self.tasks.extend([Task::Return(Box::new(caller), *call), Task::Block(0)]);
        function.parameters.iter().zip(arguments).try_for_each(|(&id, argument)| self.define_object(id, argument))
    }

    fn finish_call(&mut self, caller: Frame<'a>, call: &Instruction) -> Result<()> {
        let callee = std::mem::replace(&mut self.frame, caller);
        if !self.b.is_reachable() {
            return Ok(());
        }
        let result =
            self.module.type_of(call.result).and_then(|ty| self.receive(callee.carriers.get(&Id::NONE).copied(), ty));
        result.and_then(|values| self.define(call, &values)).map_err(|error| error.at(call.place()))?;
        self.instructions(call.end)
    }
}
