//! Arithmetic, comparisons and derivatives that work component by component.

use rspirv::spirv::Op;
use swrast_ir::{Builder, Type, Value, Values};

use super::Translator;
use super::values::{Class, type_mismatch};
use crate::error::Result;
use crate::math::{float, integer};
use crate::module::types::Scalar;
use crate::module::{Id, Instruction, Meaning};

/// An operation on one component of each operand.
#[derive(Clone, Copy)]
pub enum Operation {
    Unary(fn(&Builder, Value) -> Value),
    Binary(fn(&Builder, Value, Value) -> Value),
    Ternary(fn(&Builder, Value, Value, Value) -> Value),
    /// A unary operation that depends on the operand's width or on the result's type.
    Typed(fn(&Builder, Scalar, Scalar, Value) -> Value),
}

/// The class of an instruction's operands, and what it does with them.
pub type Rule = (Class, Operation);

pub fn rule(op: Op) -> Option<Rule> {
    use {Class::*, Operation::*};
    Some(match op {
        Op::FNegate => (Float, Unary(Builder::fneg)),
        Op::FMul => (Float, Binary(Builder::fmul)),
        Op::FDiv => (Float, Binary(Builder::fdiv)),
        Op::FRem => (Float, Binary(|b, x, y| b.fsub(x, b.fmul(y, b.trunc(b.fdiv(x, y)))))),
        Op::FMod => (Float, Binary(|b, x, y| b.fsub(x, b.fmul(y, b.floor(b.fdiv(x, y)))))),
        Op::QuantizeToF16 => (Float, Unary(|b, x| float::quantize_to_half(b, b.float_to_float(x, Type::F32)))),
        Op::IsNan => (Float, Unary(Builder::is_nan)),
        Op::IsInf => (Float, Unary(|b, x| b.feq(b.fabs(x), f64::INFINITY))),
        Op::FOrdEqual => (Float, Binary(Builder::feq)),
        Op::FOrdNotEqual => (Float, Binary(|b, x, y| b.or(b.flt(x, y), b.fgt(x, y)))),
        Op::FOrdLessThan => (Float, Binary(Builder::flt)),
        Op::FOrdLessThanEqual => (Float, Binary(Builder::fle)),
        Op::FOrdGreaterThan => (Float, Binary(Builder::fgt)),
        Op::FOrdGreaterThanEqual => (Float, Binary(Builder::fge)),
        Op::FUnordEqual => (Float, Binary(|b, x, y| b.not(b.or(b.flt(x, y), b.fgt(x, y))))),
        Op::FUnordNotEqual => (Float, Binary(Builder::fne)),
        Op::FUnordLessThan => (Float, Binary(|b, x, y| b.not(b.fge(x, y)))),
        Op::FUnordLessThanEqual => (Float, Binary(|b, x, y| b.not(b.fgt(x, y)))),
        Op::FUnordGreaterThan => (Float, Binary(|b, x, y| b.not(b.fle(x, y)))),
        Op::FUnordGreaterThanEqual => (Float, Binary(|b, x, y| b.not(b.flt(x, y)))),

        Op::DPdx | Op::DPdxFine => (Float, Unary(|b, x| difference(b, x, FINE_X))),
        Op::DPdy | Op::DPdyFine => (Float, Unary(|b, x| difference(b, x, FINE_Y))),
        Op::DPdxCoarse => (Float, Unary(|b, x| difference(b, x, COARSE_X))),
        Op::DPdyCoarse => (Float, Unary(|b, x| difference(b, x, COARSE_Y))),
        Op::Fwidth | Op::FwidthFine => (Float, Unary(|b, x| width(b, x, FINE_X, FINE_Y))),
        Op::FwidthCoarse => (Float, Unary(|b, x| width(b, x, COARSE_X, COARSE_Y))),

        Op::SNegate => (Unsigned, Unary(Builder::ineg)),
        Op::IAdd => (Unsigned, Binary(Builder::iadd)),
        Op::ISub => (Unsigned, Binary(Builder::isub)),
        Op::IMul => (Unsigned, Binary(Builder::imul)),
        Op::UDiv => (Unsigned, Binary(|b, x, y| integer::unless_divided_by_zero(b, y, b.udiv(x, y)))),
        Op::UMod => (Unsigned, Binary(|b, x, y| integer::unless_divided_by_zero(b, y, b.urem(x, y)))),
        Op::SDiv => (Signed, Binary(|b, x, y| integer::unless_divided_by_zero(b, y, b.sdiv(x, y)))),
        Op::SRem => (Signed, Binary(|b, x, y| integer::unless_divided_by_zero(b, y, b.srem(x, y)))),
        Op::SMod => (Signed, Binary(|b, x, y| integer::unless_divided_by_zero(b, y, integer::signed_modulo(b, x, y)))),
        Op::Not => (Unsigned, Unary(Builder::not)),
        Op::BitwiseAnd => (Unsigned, Binary(Builder::and)),
        Op::BitwiseOr => (Unsigned, Binary(Builder::or)),
        Op::BitwiseXor => (Unsigned, Binary(Builder::xor)),
        Op::BitCount => (Unsigned, Typed(|b, _, result, x| b.resize_unsigned(b.count_ones(x), result.ir_bits()))),
        Op::BitReverse => {
            (Unsigned, Typed(|b, scalar, _, x| b.lshr(b.reverse_bits(x), 32u32.saturating_sub(scalar.bits.into()))))
        }
        Op::IEqual => (Unsigned, Binary(Builder::ieq)),
        Op::INotEqual => (Unsigned, Binary(Builder::ine)),
        Op::ULessThan => (Unsigned, Binary(Builder::ult)),
        Op::ULessThanEqual => (Unsigned, Binary(Builder::ule)),
        Op::UGreaterThan => (Unsigned, Binary(Builder::ugt)),
        Op::UGreaterThanEqual => (Unsigned, Binary(Builder::uge)),
        Op::SLessThan => (Signed, Binary(Builder::slt)),
        Op::SLessThanEqual => (Signed, Binary(Builder::sle)),
        Op::SGreaterThan => (Signed, Binary(Builder::sgt)),
        Op::SGreaterThanEqual => (Signed, Binary(Builder::sge)),

        Op::LogicalNot => (Bool, Unary(Builder::not)),
        Op::LogicalAnd => (Bool, Binary(Builder::and)),
        Op::LogicalOr => (Bool, Binary(Builder::or)),
        Op::LogicalEqual => (Bool, Binary(Builder::ieq)),
        Op::LogicalNotEqual => (Bool, Binary(Builder::xor)),
        _ => return None,
    })
}

/// For each lane of a quad, the lanes whose difference is its derivative.
type Stencil = [[u8; 4]; 2];
const FINE_X: Stencil = [[1, 1, 3, 3], [0, 0, 2, 2]];
const FINE_Y: Stencil = [[2, 3, 2, 3], [0, 1, 0, 1]];
const COARSE_X: Stencil = [[1; 4], [0; 4]];
const COARSE_Y: Stencil = [[2; 4], [0; 4]];

fn difference(b: &Builder, x: Value, [after, before]: Stencil) -> Value {
    b.fsub(b.quad_swizzle(x, after), b.quad_swizzle(x, before))
}

fn width(b: &Builder, x: Value, along_x: Stencil, along_y: Stencil) -> Value {
    b.fadd(b.fabs(difference(b, x, along_x)), b.fabs(difference(b, x, along_y)))
}

impl Translator<'_> {
    pub(super) fn componentwise(&mut self, instruction: &Instruction, (class, operation): Rule) -> Result<()> {
        let mut operands: [Values; 3] = Default::default();
        let count = match operation {
            Operation::Unary(_) | Operation::Typed(_) => 1,
            Operation::Binary(_) => 2,
            Operation::Ternary(_) => 3,
        };
        let scalar = self.fill_operands(instruction, class, &mut operands[..count])?;
        let (b, [x, y, z], (result, _)) = (self.b, operands, self.result_shape(instruction)?);
        let component = |index: usize| match operation {
            Operation::Unary(apply) => apply(b, x[index]),
            Operation::Binary(apply) => apply(b, x[index], y[index]),
            Operation::Ternary(apply) => apply(b, x[index], y[index], z[index]),
            Operation::Typed(apply) => apply(b, scalar, result, x[index]),
        };
        self.define_narrowed(instruction, &(0..x.len()).map(component).collect::<Values>())
    }

    /// `OpFAdd` and `OpFSub`. The rule for fusing looks at the module alone, so that an expression gives the same
    /// bits in every shader: the second operand is fused if it is a product, and otherwise the first.
    pub(super) fn add_floats(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, (scalar, [x, y])) = (self.b, self.operands(instruction, Class::Float)?);
        let signed = |value| if instruction.op == Op::FSub { b.fneg(value) } else { value };
        let factors = |index| match self.linear(instruction, scalar).fused {
            true => self.factors(instruction.id(index)?, scalar, x.len()),
            false => Ok(None),
        };
        let sums: Values = if let Some([p, q]) = factors(1)? {
            (0..x.len()).map(|index| b.fma(signed(p[index]), q[index], x[index])).collect()
        } else if let Some([p, q]) = factors(0)? {
            (0..x.len()).map(|index| b.fma(p[index], q[index], signed(y[index]))).collect()
        } else if instruction.op == Op::FSub {
            x.iter().zip(y).map(|(&x, y)| b.fsub(x, y)).collect()
        } else {
            x.iter().zip(y).map(|(&x, y)| b.fadd(x, y)).collect()
        };
        self.define_narrowed(instruction, &sums)
    }

    /// The factors of a value that is the result of a multiplication that may be fused.
    fn factors(&self, id: Id, scalar: Scalar, count: usize) -> Result<Option<[Values; 2]>> {
        let Meaning::Result(position) = self.module.meaning(id) else { return Ok(None) };
        let product = Instruction::decode(self.module.words, position)?;
        if !matches!(product.op, Op::FMul | Op::VectorTimesScalar) || !self.linear(&product, scalar).fused {
            return Ok(None);
        }
        let factors = [self.values(product.id(0)?)?, self.values(product.id(1)?)?];
        Ok(Some(factors.map(|factor| factor.iter().copied().cycle().take(count).collect())))
    }

    pub(super) fn shift(&mut self, instruction: &Instruction) -> Result<()> {
        let (class, shift): (_, fn(&Builder, Value, Value) -> Value) = match instruction.op {
            Op::ShiftLeftLogical => (Class::Unsigned, Builder::shl),
            Op::ShiftRightLogical => (Class::Unsigned, Builder::lshr),
            _ => (Class::Signed, Builder::ashr),
        };
        let (scalar, bases) = self.operand(instruction.id(0)?, class)?;
        let amounts = self.words(instruction.id(1)?, Class::Unsigned)?;
        // An amount counts modulo the width. The IR sees to that for its own widths.
        let wrapped = |amount| if scalar.bits < 32 { self.b.and(amount, u32::from(scalar.bits) - 1) } else { amount };
        let results: Values =
            bases.into_iter().zip(amounts).map(|(base, amount)| shift(self.b, base, wrapped(amount))).collect();
        self.define_narrowed(instruction, &results)
    }

    pub(super) fn bit_field(&mut self, instruction: &Instruction) -> Result<()> {
        let b = self.b;
        let field = instruction.skip(if instruction.op == Op::BitFieldInsert { 2 } else { 1 });
        let (offset, count) = (self.word(field.id(0)?, Class::Unsigned)?, self.word(field.id(1)?, Class::Unsigned)?);
        let results: Values = if instruction.op == Op::BitFieldInsert {
            let (_, [bases, inserts]) = self.operands(instruction, Class::Unsigned)?;
            bases
                .into_iter()
                .zip(inserts)
                .map(|(base, insert)| integer::insert_field(b, base, insert, offset, count))
                .collect()
        } else {
            let signed = instruction.op == Op::BitFieldSExtract;
            let extract = if signed { integer::extract_signed_field } else { integer::extract_unsigned_field };
            let (_, [bases]) = self.operands(instruction, Class::Unsigned)?;
            bases.into_iter().map(|base| extract(b, base, offset, count)).collect()
        };
        self.define_narrowed(instruction, &results)
    }

    /// The instructions that give a struct of a low and a high part.
    pub(super) fn extended_arithmetic(&mut self, instruction: &Instruction) -> Result<()> {
        let signed = instruction.op == Op::SMulExtended;
        let (scalar, [x, y]) = self.operands(instruction, if signed { Class::Signed } else { Class::Unsigned })?;
        let b = self.b;
        let flag = |condition| b.select(condition, scalar.constant(b, 1), 0);
        let parts = x.into_iter().zip(y).map(|(x, y)| match instruction.op {
            Op::IAddCarry => [b.iadd(x, y), flag(b.ult(integer::wrap(b, scalar, b.iadd(x, y)), x))],
            Op::ISubBorrow => [b.isub(x, y), flag(b.ult(x, y))],
            _ => integer::multiply_extended(b, scalar, signed, x, y),
        });
        self.define_pairs(instruction, &parts.collect::<Vec<_>>())
    }

    /// Defines a struct of two vectors from the pairs of their components.
    pub(super) fn define_pairs(&mut self, instruction: &Instruction, pairs: &[[Value; 2]]) -> Result<()> {
        let values: Values = (0..2).flat_map(|member| pairs.iter().map(move |pair| pair[member])).collect();
        self.define_narrowed(instruction, &values)
    }

    pub(super) fn reduce_booleans(&mut self, instruction: &Instruction) -> Result<()> {
        let combine = if instruction.op == Op::Any { Builder::or } else { Builder::and };
        let components = self.words(instruction.id(0)?, Class::Bool)?;
        let result = components.into_iter().reduce(|x, y| combine(self.b, x, y)).ok_or_else(type_mismatch)?;
        self.define(instruction, &[result])
    }
}
