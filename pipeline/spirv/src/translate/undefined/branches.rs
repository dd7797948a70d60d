//! Reports branches on undefined values.
//!
//! Compilers write `a && b` as a branch around `b` and a phi. If `b` has no effect, that is no decision yet: the result
//! is defined wherever `b` settles it alone. So where `a` is undefined the shader evaluates `b`, which is one of the
//! things that it might do anyway, and the phi gets the shadow that `OpLogicalAnd` would.

use rspirv::spirv::Op;
use swrast_ir::{Type, Value};

use super::shadow::Shadow;
use crate::analysis::flow::block_index;
use crate::analysis::{is_atomic, is_subgroup_operation};
use crate::error::Result;
use crate::module::types::{Scalar, TypeKind};
use crate::module::{Id, Instruction, Meaning, binary};
use crate::translate::Translator;

/// An `&&` or an `||` whose phi is yet to come.
pub struct ShortCircuit {
    /// The origin of the left side.
    origin: Value,
    /// The result when the right side is skipped.
    skipped: bool,
}

fn has_effect(op: Op) -> bool {
    use Op::*;
    matches!(op, Store | CopyMemory | CopyMemorySized | ImageWrite | FunctionCall | LoopMerge | ControlBarrier)
        || matches!(op, Return | ReturnValue | Kill | TerminateInvocation | DemoteToHelperInvocation | Unreachable)
        || matches!(op, EmitVertex | EmitStreamVertex | EndPrimitive | EndStreamPrimitive)
        || matches!(op, SetMeshOutputsEXT | EmitMeshTasksEXT)
        || is_atomic(op)
        || is_subgroup_operation(op)
}

impl Translator<'_> {
    /// Reports a switch or a conditional branch whose `selector` is undefined, and gives the value to branch on.
    pub(in crate::translate) fn check_branch(&mut self, branch: &Instruction, selector: Value) -> Result<Value> {
        if !self.is_tracking() || self.shadow(selector).is_plainly_defined(self.b) {
            return Ok(selector);
        }
        let (b, origin) = (self.b, self.shadow(selector).origin);
        if let Some((phi, skipping_condition, skipped)) = self.short_circuit(branch)? {
            self.tracking.short_circuits.insert(phi, ShortCircuit { origin, skipped });
            return Ok(b.select(b.ieq(origin, 0), selector, b.bool(!skipping_condition)));
        }
        if branch.op == Op::Switch || branch.id(1)? != branch.id(2)? {
            self.place = branch.place();
            self.report_use_on_line_of(self.line_of_branch(branch)?, "branch", origin);
        }
        Ok(selector)
    }

    /// A word of the module that is on a branch's line, or as near to it as can be told.
    ///
    /// Some releases of glslang give no line to `if (variable)`, which then seems to be part of the statement before.
    /// What the branch guards is on its line or the next.
    fn line_of_branch(&self, branch: &Instruction) -> Result<u32> {
        let (module, function) = (self.module, self.frame.function());
        let header = &function.blocks[self.frame.block];
        let is_selection =
            branch.op == Op::BranchConditional && header.merge.is_some() && header.continue_target.is_none();
        let (true, Meaning::Result(position), Some(info)) =
            (is_selection, module.meaning(branch.id(0)?), self.debug_info)
        else {
            return Ok(branch.position);
        };
        // The load comes directly before the merge instruction, which has three words.
        let load = Instruction::decode(module.words, position)?;
        let is_bare_variable =
            load.op == Op::Load && load.end + 3 == branch.position && module.root(load.id(0)?) == Some(load.id(0)?);
        if !is_bare_variable || info.begins_line(module, position)? {
            return Ok(branch.position);
        }
        let arm = &function.blocks[block_index(module, function, branch.id(1)?)?].body;
        Ok(info.first_line_in(arm.clone()).unwrap_or(branch.position))
    }

    /// If a branch only skips the right side of an `&&` or an `||`: the phi, the value of the condition that skips, and
    /// what the phi is then.
    fn short_circuit(&self, branch: &Instruction) -> Result<Option<(Id, bool, bool)>> {
        let (module, function, header) = (self.module, self.frame.function(), self.frame.block);
        let merge_label = function.blocks[header].merge.filter(|_| function.blocks[header].continue_target.is_none());
        let Some(merge_label) = merge_label.filter(|_| branch.op == Op::BranchConditional) else { return Ok(None) };
        let (skipping_condition, right_side) = match (branch.id(1)?, branch.id(2)?) {
            (yes, no) if no == merge_label => (false, yes),
            (yes, no) if yes == merge_label => (true, no),
            _ => return Ok(None),
        };
        let merge = block_index(module, function, merge_label)?;
        let &[(phi, value)] = self.frame.flow().phi_values(header, merge) else { return Ok(None) };
        if !matches!(module.ty(module.type_of(phi)?).kind, TypeKind::Scalar(Scalar::BOOL)) {
            return Ok(None);
        }
        let condition = branch.id(0)?;
        let skipped = match (module.meaning(value), module.meaning(condition)) {
            _ if value == condition => skipping_condition,
            (Meaning::Constant(_), _) => module.constant(value)?.first() != Some(&0),
            (_, Meaning::Result(position)) => match Instruction::decode(module.words, position)? {
                negation if negation.op == Op::LogicalNot && negation.id(0)? == value => !skipping_condition,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        let is_harmless = block_index(module, function, right_side)? == header + 1
            && self.loads_are_harmless()
            && self.only_computes(header + 1, merge)?;
        Ok(is_harmless.then_some((phi, skipping_condition, skipped)))
    }

    /// Whether no load can fault, so that the left side cannot be what keeps the right from doing so.
    fn loads_are_harmless(&self) -> bool {
        let mut bindings = self.shader.layout.sets.iter().flat_map(|set| &set.bindings);
        self.shader.checks.bounds
            || (!self.analysis.reflection.uses.device_addresses && bindings.all(|binding| binding.is_always_valid()))
    }

    /// Whether the blocks from `first` up to `merge` have no effect, and lead nowhere else.
    fn only_computes(&self, first: usize, merge: usize) -> Result<bool> {
        let (module, function) = (self.module, self.frame.function());
        let mut only_computes = first < merge;
        for block in function.blocks.get(first..merge).unwrap_or_default() {
            binary::for_each(module.words, block.body.start..block.body.end + 1, |instruction| {
                let targets = match instruction.op {
                    Op::Branch => instruction.ids(0).take(1),
                    Op::BranchConditional => instruction.ids(1).take(2),
                    _ => instruction.ids(0).take(0),
                };
                for target in targets {
                    only_computes &= (first..=merge).contains(&block_index(module, function, target)?);
                }
                only_computes &= !has_effect(instruction.op) && instruction.op != Op::Switch;
                module.spend(1)
            })?;
        }
        Ok(only_computes)
    }

    /// The shadow of a phi that ends an `&&` or an `||`. Any other has the shadows that were carried to it.
    pub(super) fn short_circuit_shadows(&mut self, phi: &Instruction) -> Result<Vec<Shadow>> {
        let Some(ShortCircuit { origin, skipped }) = self.tracking.short_circuits.remove(&phi.result) else {
            return Ok(Vec::new());
        };
        let (b, result) = (self.b, self.values(phi.result)?[0]);
        let left = b.select(b.ieq(result, b.bool(skipped)), 0, origin);
        Ok(vec![Shadow::whole(b, b.umax(left, self.shadow(result).origin), Type::Bool)])
    }
}
