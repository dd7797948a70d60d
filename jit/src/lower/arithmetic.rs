//! Arithmetic: on lane 0 where that says all, and otherwise on vectors.

use smallvec::smallvec;
use swrast_ir::{Binary, Class, Inst, Op, Type, Unary, Value};

use super::Lowerer;
use super::liveness::factor;
use super::values::{Form, Planes, kind};
use crate::vector::{Overwritten, Parts, Shift, Vector};

impl Lowerer<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) {
        let inst = self.function.inst(value);
        if matches!(self.class(value), Class::Affine(_)) && self.affine_without_code(value) {
            return;
        }
        let is_long = inst.ty.words() == 2 || self.function.ty(inst.args[0]).words() == 2;
        // Singles are vectors even when uniform, so what makes or takes them is done on vectors. Scalars have no
        // packed arithmetic.
        let needs_vectors = match inst.op {
            _ if is_long => false,
            Op::Unary(Unary::FloatToHalf | Unary::FloatToSigned | Unary::FloatToUnsigned | Unary::BoundedToSigned) => {
                true
            }
            op => inst.ty == Type::F32 || matches!(op, Op::Binary(Binary::Packed(_))),
        };
        if self.class(value) != Class::Varying && !needs_vectors {
            let args: Parts = inst.args.iter().map(|&arg| self.scalar(arg)).collect();
            let result = self.scalar_op(inst.op, inst.ty, &args);
            return self.define_scalar(value, result);
        }
        let planes = match inst.op {
            Op::Select => self.select(inst),
            _ if is_long => self.long(value),
            Op::Unary(op) => smallvec![self.unary(op, inst.args[0])],
            Op::Binary(op) => smallvec![self.binary(op, inst.args[0], inst.args[1])],
            _ => smallvec![self.multiply_add(value)],
        };
        self.define_planes(value, planes);
    }

    /// Defines an affine value whose lane 0 is known already, and gives whether it is. The step between lanes is in
    /// its class, so adding the lane index to a uniform value, for one, takes no instruction.
    fn affine_without_code(&mut self, value: Value) -> bool {
        let inst = self.function.inst(value);
        let (Op::Binary(op), &[a, b]) = (inst.op, &inst.args[..]) else { return false };
        match (op, self.first_constant(a), self.first_constant(b)) {
            (_, Some(a), Some(b)) => {
                let first = swrast_ir::evaluate(inst.op, Type::I32, inst.ty, &[a.into(), b.into()]);
                self.forms[value.index()] = first.map(|first| Form::Ramp(first as u32));
            }
            (Binary::IAdd, first_of_a @ Some(0), _) | (Binary::IAdd, first_of_a, Some(0)) => {
                let other = self.scalar(if first_of_a.is_some() { b } else { a });
                self.define_scalar(value, other);
            }
            _ => return false,
        }
        true
    }

    fn select(&mut self, inst: &Inst) -> Planes {
        let (mask, [if_true, if_false]) = (self.vector(inst.args[0]), [inst.args[1], inst.args[2]]);
        // Against zero, the mask itself does the selecting.
        match [if_true, if_false].map(|arm| self.function.as_const(arm)) {
            [Some(0), _] => self.planes(if_false).into_iter().map(|b| self.simd.and_not(b, mask)).collect(),
            [Some(0xffff_ffff), Some(0)] if inst.ty == Type::I32 => smallvec![mask],
            [_, Some(0)] => self.planes(if_true).into_iter().map(|a| self.simd.and(a, mask)).collect(),
            _ => {
                let (b, a) = (self.planes(if_false), self.planes(if_true));
                self.select_planes(mask, &a, &b)
            }
        }
    }

    pub(super) fn select_planes(&mut self, mask: Vector, a: &[Vector], b: &[Vector]) -> Planes {
        a.iter().zip(b).map(|(&a, &b)| self.simd.select(mask, a, b)).collect()
    }

    fn unary(&mut self, op: Unary, a: Value) -> Vector {
        // A uniform half is a scalar. If it was a single a moment ago, though, that is still in a vector register.
        let was_single = self.function.inst(a).op == Op::Unary(Unary::FloatToHalf);
        if op == Unary::HalfToFloat && self.is_uniform(a) && !was_single {
            let half = self.scalar(a);
            return self.simd.spread_half(half);
        }
        let a = self.vector(a);
        self.simd.unary(op, a)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Vector {
        let (kind, a) = (kind(self.function.ty(a)), self.vector(a));
        match (op, Shift::of(op), self.function.as_const(b)) {
            (Binary::Packed(op), _, Some(amount)) if op.is_shift() => self.simd.shift_halves(op, a, amount as u32),
            (_, Some(shift), _) if self.is_uniform(b) => {
                let amount = self.scalar(b);
                self.simd.shift_all(shift, a, amount)
            }
            _ => {
                let b = self.vector(b);
                self.simd.binary(op, kind, a, b)
            }
        }
    }

    /// The instruction overwrites one operand, which should be one that is not needed again.
    fn multiply_add(&mut self, value: Value) -> Vector {
        let args = &self.function.inst(value).args;
        let [(mut a, first_negated), (mut b, second_negated)] = [0, 1].map(|n| factor(self.function, args[n]));
        // A constant is loaded afresh, and any other value that lives on has to be copied.
        let cost_of_overwriting = |arg: Value| match self.function.as_const(arg) {
            Some(_) => 1,
            None if self.liveness.dies_at(arg, value) => 0,
            None => 2,
        };
        if cost_of_overwriting(b) < cost_of_overwriting(a) {
            std::mem::swap(&mut a, &mut b);
        }
        let addend_is_cheaper = cost_of_overwriting(args[2]) < cost_of_overwriting(a);
        let overwritten = if addend_is_cheaper { Overwritten::Addend } else { Overwritten::Factor };
        let operands = [a, b, args[2]].map(|arg| self.vector(arg));
        self.simd.multiply_add(operands, first_negated != second_negated, overwritten)
    }
}
