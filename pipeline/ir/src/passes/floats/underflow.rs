//! Makes up for a CPU whose flush mode judges a result before rounding it, as ARM64's does.
//!
//! Such a CPU gives zero for an exact result just below the least normal single, where the IR's rule rounds up to that
//! number and keeps it. Only a product can lie there: sums of singles are multiples of the least denormal, and no
//! quotient comes that close to a power of two. So each product that may be so fine is also computed doubled, which is
//! rounded like any other number, and that shows whether it was lost.
//!
//! Such a CPU also has no minimum or maximum that follows the IR's rule for NaNs, and a comparison with a select would
//! let a denormal through. So their operands are flushed first.

use super::Editor;
use super::denormals::possible_denormals;
use crate::{Binary, Flushing, Function, Inst, Node, Op, Region, Type, Unary, Value};

/// The exponent of a power of two of which a value is a multiple, unless it is infinite or NaN.
type Grain = i32;

/// The grain of every single.
const FINEST: Grain = f32::MIN_EXP - f32::MANTISSA_DIGITS as i32;
/// The grain of every half float.
const HALF_GRAIN: Grain = -24;
/// The bits of the exact product of two singles.
const PRODUCT_BITS: Grain = 2 * f32::MANTISSA_DIGITS as i32;

pub(in crate::passes) fn correct(function: &mut Function) {
    if function.flushing == Flushing::ByCpu {
        let grains = function.insts.iter().map(grain_of_constant).collect();
        Corrector { may_be_denormal: possible_denormals(function), grains }.region(function, Function::BODY);
    }
}

fn grain_of_constant(inst: &Inst) -> Grain {
    match (inst.op, inst.as_float()) {
        (Op::Const(bits), Some(number)) if inst.ty == Type::F32 && (number as f32).is_normal() => {
            let (exponent, mantissa) = ((bits >> 23) & 0xff, bits | (1 << 23));
            FINEST + exponent as Grain - 1 + mantissa.trailing_zeros() as Grain
        }
        (_, Some(0.0)) => 0,
        _ => FINEST,
    }
}

struct Corrector {
    may_be_denormal: Vec<bool>,
    /// For each of the old values.
    grains: Vec<Grain>,
}

impl Corrector {
    fn region(&mut self, function: &mut Function, region: Region) {
        let mut nodes = Vec::new();
        for node in std::mem::take(&mut function.regions[region.index()]) {
            match (&node, node.body()) {
                (&Node::Inst(value), _) if function.ty(value) == Type::F32 => {
                    self.instruction(&mut Editor { function, nodes: &mut nodes }, value)
                }
                (_, Some(body)) => self.region(function, body),
                _ => {}
            }
            nodes.push(node);
        }
        function.regions[region.index()] = nodes;
    }

    fn instruction(&mut self, editor: &mut Editor, value: Value) {
        let inst = editor.function.inst(value).clone();
        // Rounding keeps a multiple of a power of two a multiple of it, so a result is as coarse as the exact one.
        let exact_grain = self.exact_grain(editor.function, &inst);
        self.grains[value.index()] = exact_grain.clamp(FINEST, 0);
        let is_too_fine = exact_grain < FINEST;
        let never_shrinks =
            |arg: &Value| editor.function.inst(*arg).as_float().is_some_and(|factor| factor.abs() >= 1.0);
        match inst.op {
            Op::Binary(Binary::FMul) if is_too_fine && !inst.args.iter().any(never_shrinks) => {
                editor.rescue(value, &[1])
            }
            Op::Fma if is_too_fine => editor.rescue(value, &[1, 2]),
            Op::Unary(Unary::FloatToFloat) => editor.rescue(value, &[0]),
            Op::Binary(Binary::FMin | Binary::FMax) => {
                for (n, arg) in inst.args.into_iter().enumerate().filter(|(_, arg)| self.may_be_denormal[arg.index()]) {
                    let one = editor.single(1.0);
                    editor.function.insts[value.index()].args[n] = editor.binary(Binary::FMul, arg, one);
                }
            }
            _ => {}
        }
    }

    /// The grain of an instruction's result before it is rounded, or [`FINEST`] for one that needs no correction.
    fn exact_grain(&self, function: &Function, inst: &Inst) -> Grain {
        use {Binary::*, Unary::*};
        let grain = |n: usize| self.grains[inst.args[n].index()];
        // A term that is far smaller than a constant leaves the sum near that constant. One that is not is so large
        // that even its last bit is coarse.
        let beside_constant = |n: usize| {
            let constant = function.inst(inst.args[n]).as_float().filter(|number| number.is_normal());
            constant.map_or(Grain::MIN, |_| grain(n) - PRODUCT_BITS)
        };
        match inst.op {
            Op::Unary(SignedToFloat | UnsignedToFloat | Floor | Ceil | Trunc | RoundEven) => 0,
            Op::Unary(HalfToFloat) => HALF_GRAIN,
            Op::Unary(FNeg | FAbs) | Op::Shuffle | Op::QuadSwizzle(_) => grain(0),
            Op::Binary(FMin | FMax) | Op::Halves => grain(0).min(grain(1)),
            Op::Select => grain(1).min(grain(2)),
            Op::Binary(FAdd | FSub) => grain(0).min(grain(1)).max(beside_constant(0)).max(beside_constant(1)),
            Op::Binary(FMul) => grain(0) + grain(1),
            Op::Fma => (grain(0) + grain(1)).min(grain(2)).max(beside_constant(2)),
            _ => FINEST,
        }
    }
}

impl Editor<'_> {
    /// Gives `value` back the least normal number where the CPU has flushed it. Doubling the operands at the positions
    /// `scaled` doubles its result. If that overflows, the result is far from the one that matters.
    fn rescue(&mut self, value: Value, scaled: &[usize]) {
        let Inst { op, ty, mut args } = self.function.inst(value).clone();
        let result = self.add(op, ty, &args);
        for &n in scaled {
            args[n] = self.binary(Binary::FAdd, args[n], args[n]);
        }
        let twice = self.add(op, ty, &args);
        let [twice_least, half] = [2.0 * f32::MIN_POSITIVE, 0.5].map(|number| self.single(number));
        let magnitude = self.unary(Unary::FAbs, ty, twice);
        let is_least = self.compare(Binary::FEq, magnitude, twice_least);
        let least = self.binary(Binary::FMul, twice, half);
        self.redefine(value, Op::Select, &[is_least, least, result]);
    }
}
