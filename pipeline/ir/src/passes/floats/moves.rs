//! Follows floats through the operations that only move them.

use std::ops::Range;

use crate::{Function, Node, Op, Unary, Value};

/// Whether an operation gives the bits of a half float.
pub(super) fn gives_half(op: Op) -> bool {
    matches!(op, Op::Unary(Unary::FloatToHalf | Unary::NarrowHalf))
}

/// Whether an operation takes the bits of a half float.
pub(super) fn takes_half(op: Op) -> bool {
    matches!(op, Op::Unary(Unary::HalfToFloat | Unary::WidenHalf))
}

/// The positions of the operands that an instruction passes on. A trip to a half float and back counts as a move,
/// since it leaves a NaN a NaN, and the canonical one as it is.
pub(super) fn moved_operands(function: &Function, value: Value) -> Range<usize> {
    let inst = function.inst(value);
    match inst.op {
        op if gives_half(op) => 0..1,
        op if takes_half(op) && gives_half(function.inst(inst.args[0]).op) => 0..1,
        _ if !inst.ty.is_float() => 0..0,
        Op::Unary(Unary::FNeg | Unary::FAbs) | Op::Shuffle | Op::QuadSwizzle(_) => 0..1,
        Op::Halves => 0..2,
        Op::Select => 1..3,
        _ => 0..0,
    }
}

/// Whether a float is made here, and not just passed on.
pub(super) fn is_origin(function: &Function, value: Value) -> bool {
    let inst = function.inst(value);
    inst.ty.is_float() && inst.op != Op::Incoming && moved_operands(function, value).is_empty()
}

/// Sorted pairs of values.
struct Links(Vec<(Value, Value)>);

impl Links {
    fn new(mut pairs: Vec<(Value, Value)>) -> Self {
        pairs.sort_unstable();
        Self(pairs)
    }

    fn from(&self, value: Value) -> impl Iterator<Item = Value> {
        let start = self.0.partition_point(|pair| pair.0 < value);
        self.0[start..].iter().take_while(move |pair| pair.0 == value).map(|pair| pair.1)
    }
}

/// Which values may become which, by instructions, jumps and loops.
pub(super) struct Moves {
    targets: Links,
    sources: Links,
    value_count: usize,
}

impl Moves {
    pub fn new(function: &Function) -> Self {
        let mut pairs = Vec::new();
        let carry = |pairs: &mut Vec<_>, args: &[Value], params: &[Value]| {
            let carried = args.iter().copied().zip(params.iter().copied());
            pairs.extend(carried.filter(|&(arg, _)| function.ty(arg).is_float()));
        };
        function.walk(Function::BODY, &mut |node| match node {
            Node::Inst(value) => {
                let moved = &function.inst(*value).args[moved_operands(function, *value)];
                pairs.extend(moved.iter().map(|&arg| (arg, *value)));
            }
            Node::Jump { label, edge } => carry(&mut pairs, function.args(*edge), function.params(*label)),
            Node::Loop(inner) => {
                carry(&mut pairs, &inner.inits, &inner.params);
                carry(&mut pairs, &inner.nexts, &inner.params);
            }
            _ => {}
        });
        let reversed = pairs.iter().map(|&(source, target)| (target, source)).collect();
        Self { targets: Links::new(pairs), sources: Links::new(reversed), value_count: function.value_count() }
    }

    /// The values that are passed on as `value`.
    pub fn sources(&self, value: Value) -> impl Iterator<Item = Value> {
        self.sources.from(value)
    }

    /// For each value, whether it is a seed or may have been moved from one.
    pub fn spread(&self, is_seed: impl Fn(Value) -> bool) -> Vec<bool> {
        let mut reached: Vec<bool> = (0..self.value_count as u32).map(|index| is_seed(Value(index))).collect();
        let mut work: Vec<Value> =
            self.targets.0.iter().filter(|(source, _)| reached[source.index()]).map(|&(_, target)| target).collect();
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut reached[value.index()], true) {
                work.extend(self.targets.from(value));
            }
        }
        reached
    }
}
