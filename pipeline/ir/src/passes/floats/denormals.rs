//! Flushes the denormals of singles in a function that must keep those of doubles.
//!
//! A CPU has one flush mode for both widths. A function with arithmetic on doubles therefore runs without it, and its
//! arithmetic on singles flushes each operand that may be denormal and each result, to the very bits of that mode.

use super::moves::{is_origin, takes_half};
use super::{Editor, Moves};
use crate::{Atomic, Binary, Denormals, Flushing, Function, Node, Op, Region, Type, Unary, Value, Values};

/// How a function's code should flush.
pub(super) fn method(function: &Function) -> Flushing {
    let (mut flushes, mut keeps) = (false, false);
    function.walk(Function::BODY, &mut |node| {
        let Node::Inst(value) = node else { return };
        let inst = function.inst(*value);
        let width = match inst.op {
            // No single stands for a denormal double, so conversions are right in the flush mode. Helpers filter texels.
            Op::Unary(Unary::FloatToFloat) | Op::Call { .. } => Type::F32,
            Op::Atomic(Atomic::Apply(op), _) if op.is_float_arithmetic() => inst.ty,
            op if op.reads_numbers() => function.ty(inst.args[0]),
            _ => return,
        };
        *(if width == Type::F32 { &mut flushes } else { &mut keeps }) = true;
    });
    match (flushes && function.denormals == Denormals::Flushed, keeps) {
        (false, _) => Flushing::None,
        (true, false) => Flushing::ByCpu,
        (true, true) => Flushing::ByCode,
    }
}

/// For each value, whether it may be a denormal single, though arithmetic gives none.
pub(super) fn possible_denormals(function: &Function) -> Vec<bool> {
    Moves::new(function).spread(|value| {
        let inst = function.inst(value);
        match inst.op {
            _ if inst.ty != Type::F32 || !is_origin(function, value) => false,
            Op::Const(bits) => f32::from_bits(bits as u32).is_subnormal(),
            op => !(op.is_float_arithmetic() || op.converts_integer() || takes_half(op)),
        }
    })
}

pub(super) fn flush_by_code(function: &mut Function) {
    rewrite(function, Function::BODY, &possible_denormals(function));
}

fn rewrite(function: &mut Function, region: Region, may_be_denormal: &[bool]) {
    let mut nodes = Vec::new();
    for node in std::mem::take(&mut function.regions[region.index()]) {
        match (&node, node.body()) {
            (&Node::Inst(value), _) if function.inst(value).op.reads_numbers() => {
                let mut editor = Editor { function, nodes: &mut nodes };
                editor.flush_operands(value, may_be_denormal);
                editor.flush_result(value);
            }
            (_, Some(body)) => rewrite(function, body, may_be_denormal),
            _ => {}
        }
        nodes.push(node);
    }
    function.regions[region.index()] = nodes;
}

impl Editor<'_> {
    /// Zero where `x` is smaller than `limit`, and otherwise one. A product with it keeps the sign, and a NaN.
    fn unless_below(&mut self, x: Value, limit: f32) -> Value {
        let (magnitude, limit) = (self.unary(Unary::FAbs, Type::F32, x), self.single(limit));
        let is_below = self.compare(Binary::FLt, magnitude, limit);
        let [zero, one] = [0.0, 1.0].map(|number| self.single(number));
        self.select(is_below, zero, one)
    }

    fn flush_operands(&mut self, value: Value, may_be_denormal: &[bool]) {
        for n in 0..self.function.inst(value).args.len() {
            let arg = self.function.inst(value).args[n];
            if may_be_denormal[arg.index()] {
                let factor = self.unless_below(arg, f32::MIN_POSITIVE);
                self.function.insts[value.index()].args[n] = self.binary(Binary::FMul, arg, factor);
            }
        }
    }

    fn flush_result(&mut self, value: Value) {
        let inst = self.function.inst(value).clone();
        // The operands that, when doubled, double the result.
        let scaled: &[usize] = match inst.op {
            _ if inst.ty != Type::F32 => return,
            // A sum that is so small is exact, and shows by itself whether it is denormal.
            Op::Binary(Binary::FAdd | Binary::FSub) => &[],
            Op::Binary(Binary::FMul | Binary::FDiv) | Op::Unary(Unary::FloatToFloat) => &[0],
            Op::Fma => &[0, 2],
            // The others make no denormal from normal numbers.
            _ => return,
        };
        let result = self.add(inst.op, inst.ty, &inst.args);
        let factor = if scaled.is_empty() {
            self.unless_below(result, f32::MIN_POSITIVE)
        } else {
            // A result just below the least normal number has been rounded to 23 bits, perhaps up to that number.
            // Twice the result has all 24. If doubling overflows, the result is zero or far from denormal.
            let mut args: Values = inst.args.clone();
            for &n in scaled {
                args[n] = self.binary(Binary::FAdd, args[n], args[n]);
            }
            let twice = self.add(inst.op, inst.ty, &args);
            self.unless_below(twice, 2.0 * f32::MIN_POSITIVE)
        };
        self.redefine(value, Op::Binary(Binary::FMul), &[result, factor]);
    }
}
