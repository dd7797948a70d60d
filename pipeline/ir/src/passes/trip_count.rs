//! Predicts how often a loop runs and what unrolling it would cost. A wrong guess only costs code size.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::evaluate::evaluate;
use crate::{Binary, Function, Label, Loop, Node, Op, Region, Unary, Value};

const MAX_PASSES: usize = 65;
const MAX_EXPRESSION_DEPTH: u32 = 5;
/// The selections by an index that are taken for an array, as a stage's inputs are read.
const ARRAY_SELECTIONS: usize = 6;
/// The values that a jump or loop carries in registers, at no cost.
const FREELY_CARRIED: usize = 64;

pub(super) struct Weight {
    /// Roughly, machine instructions.
    pub total: usize,
    /// Whether an array is indexed by something that is not constant: a slot, a row of selections among values, or a
    /// table that the loop steps through.
    pub indexes_arrays: bool,
}

/// The weight of one iteration. Counting stops once it is over `limit`, since every loop of a nest is weighed.
pub(super) fn weigh(function: &Function, inner: &Loop, limit: usize) -> Weight {
    let total = 1 + inner.params.len().saturating_sub(FREELY_CARRIED);
    let (mut weight, mut selections) = (Weight { total, indexes_arrays: false }, 0);
    let tests_for_constant = |condition: Value| {
        let inst = function.inst(condition);
        inst.op == Op::Binary(Binary::IEq) && function.as_const(inst.args[1]).is_some()
    };
    let is_table = |base: Value| {
        let is_start = |value: Value| function.inst(value).op == Op::Tables;
        is_start(base) || (function.inst(base).op == Op::Binary(Binary::IAdd) && is_start(function.inst(base).args[0]))
    };
    let mut regions = vec![inner.body];
    while let Some(region) = regions.pop().filter(|_| weight.total <= limit) {
        for node in function.nodes(region) {
            regions.extend(node.body());
            let Node::Inst(value) = node else {
                weight.total += function.uses(node).len().saturating_sub(FREELY_CARRIED);
                continue;
            };
            let inst = function.inst(*value);
            weight.total += match inst.op {
                Op::LoadLocal(_) | Op::StoreLocal(_) => {
                    weight.indexes_arrays |= function.as_const(inst.args[0]).is_none();
                    1
                }
                Op::Select if tests_for_constant(inst.args[0]) => {
                    selections += 1;
                    weight.indexes_arrays |= selections >= ARRAY_SELECTIONS;
                    1
                }
                Op::Fence(_) => 0,
                Op::Load(_) if is_table(inst.args[0]) && follows_from(function, inst.args[1], &inner.params) => {
                    weight.indexes_arrays = true;
                    3
                }
                Op::Load(_) | Op::Unary(Unary::CountOnes) => 3,
                op if op.is_pure() => 1,
                _ => 16,
            };
        }
    }
    weight
}

/// Whether a few steps of arithmetic lead from one of `sources` to a value.
fn follows_from(function: &Function, value: Value, sources: &[Value]) -> bool {
    let mut work = vec![value];
    let mut step = |_| {
        let value = work.pop()?;
        work.extend(
            Some(function.inst(value)).filter(|inst| inst.op.is_pure()).into_iter().flat_map(|inst| &inst.args),
        );
        Some(value)
    };
    (0..16).map_while(&mut step).any(|value| sources.contains(&value))
}

/// How often the body starts, given what is known of the first iteration and of values from outside the loop.
pub(super) fn trip_count(
    function: &Function,
    inner: &Loop,
    inits: Vec<Option<u64>>,
    outside: &dyn Fn(Value) -> Option<u64>,
) -> Option<usize> {
    if inits.iter().all(Option::is_none) {
        return None;
    }
    let mut run = DryRun { function, inner, params: inits, outside, labels: FxHashSet::default() };
    for pass in 1..=MAX_PASSES {
        if run.region(inner.body).is_some_and(|label| !run.labels.contains(&label)) {
            return Some(pass);
        }
        run.params = inner.nexts.iter().map(|&next| run.value(next, 0)).collect();
        if run.params.iter().all(Option::is_none) {
            break;
        }
    }
    None
}

struct DryRun<'a> {
    function: &'a Function,
    inner: &'a Loop,
    params: Vec<Option<u64>>,
    outside: &'a dyn Fn(Value) -> Option<u64>,
    /// The labels inside the loop.
    labels: FxHashSet<Label>,
}

impl DryRun<'_> {
    fn value(&self, value: Value, depth: u32) -> Option<u64> {
        let inst = self.function.inst(value);
        match inst.op {
            Op::Const(bits) => Some(bits),
            Op::Incoming if value < self.inner.params[0] => (self.outside)(value),
            Op::Incoming => self.params[self.inner.params.binary_search(&value).ok()?],
            op if op.is_pure() && depth < MAX_EXPRESSION_DEPTH => {
                let args: Option<SmallVec<[u64; 3]>> =
                    inst.args.iter().map(|&arg| self.value(arg, depth + 1)).collect();
                evaluate(op, self.function.ty(inst.args[0]), inst.ty, &args?)
            }
            _ => None,
        }
    }

    /// The jump that certainly leaves a region, if the known values lead to one.
    fn region(&mut self, region: Region) -> Option<Label> {
        let mut certain = true;
        for node in self.function.nodes(region) {
            match *node {
                Node::Jump { label, .. } => return certain.then_some(label),
                Node::If { condition, body } => match self.value(condition, 0) {
                    Some(0) => {}
                    Some(_) => return self.region(body),
                    None => certain = false,
                },
                Node::Block { label, body } => {
                    self.labels.insert(label);
                    if let Some(target) = self.region(body).filter(|&target| target != label) {
                        return Some(target);
                    }
                }
                Node::Loop(_) => return None,
                Node::Inst(_) | Node::Subgroups { .. } => {}
            }
        }
        None
    }
}
