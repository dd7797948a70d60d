//! Constants, with specialisation applied and `OpSpecConstantOp` evaluated.

use std::borrow::Cow;

use half::f16;
use rspirv::spirv::{BuiltIn, Op};
use swrast_state::descriptor::DESCRIPTOR_SIZE;
use swrast_state::shader::Specialization;

use super::types::{Scalar, TypeKind};
use super::{Id, Instruction, Meaning, Module};
use crate::error::{Error, Result};

/// The bits of a double's significand that a single lacks.
pub const F64_EXTRA_BITS: u64 = (1 << 29) - 1;

/// The value of a constant.
#[derive(Clone, Copy, Debug)]
pub enum Constant {
    /// All zero. `OpUndef` is this too, so that results are repeatable.
    Null,
    /// The index of the first scalar in the module's pool. Each is zero-extended from its own width.
    Scalars(u32),
}

impl Module<'_> {
    /// The bits of each scalar of a constant.
    pub fn constant(&self, id: Id) -> Result<Cow<'_, [u64]>> {
        let Meaning::Constant(constant) = self.meaning(id) else { return Err(Error::bad_id(id.0, "a constant")) };
        let count = self.scalar_count(self.type_of(id)?)?;
        self.spend(count)?;
        Ok(match constant {
            Constant::Null => vec![0; count].into(),
            Constant::Scalars(start) => self.constant_bits[start as usize..][..count].into(),
        })
    }

    /// The value of a scalar integer constant, zero-extended.
    pub fn constant_integer(&self, id: Id) -> Result<u64> {
        match (&self.ty(self.type_of(id)?).kind, &*self.constant(id)?) {
            (TypeKind::Scalar(scalar), &[bits]) if scalar.is_integer() => Ok(bits),
            _ => Err(Error::bad_id(id.0, "an integer constant")),
        }
    }

    /// Reads a constant or specialisation constant instruction.
    pub(super) fn read_constant(&mut self, instruction: &Instruction, specialization: &Specialization) -> Result<()> {
        let ty = self.type_id(instruction.result_type)?;
        let decorations = self.decorations.of(instruction.result);
        if decorations.built_in == Some(BuiltIn::WorkgroupSize) {
            self.workgroup_size = Some(instruction.result);
        }
        let given = || decorations.spec_id.and_then(|id| specialization.get(id));
        let literal = || -> Result<u64> {
            let high = if self.numeric(ty)?.0.bits == 64 { instruction.word(1)? } else { 0 };
            Ok(u64::from(high) << 32 | u64::from(instruction.word(0)?))
        };
        let bits = match instruction.op {
            Op::ConstantNull | Op::Undef => {
                return self.define(instruction.result, instruction.result_type, Meaning::Constant(Constant::Null));
            }
            Op::ConstantTrue | Op::ConstantFalse => vec![(instruction.op == Op::ConstantTrue).into()],
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                vec![given().map_or(instruction.op == Op::SpecConstantTrue, |bits| bits as u32 != 0).into()]
            }
            Op::ConstantSizeOfEXT => vec![DESCRIPTOR_SIZE.into()],
            Op::Constant => vec![literal()? & self.numeric(ty)?.0.mask()],
            Op::SpecConstant => vec![given().map_or_else(literal, Ok)? & self.numeric(ty)?.0.mask()],
            Op::ConstantComposite | Op::SpecConstantComposite if self.as_cooperative(ty).is_none() => {
                let mut bits = Vec::new();
                for id in instruction.ids(0) {
                    bits.extend_from_slice(&self.constant(id)?);
                }
                bits
            }
            // A cooperative matrix is made of one scalar.
            Op::ConstantComposite
            | Op::SpecConstantComposite
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT => {
                self.constant(instruction.id(0)?)?.iter().copied().cycle().take(self.scalar_count(ty)?).collect()
            }
            _ => self.evaluate(&Instruction { op: instruction.enumerant(0, Op::from_u32)?, ..instruction.skip(1) })?,
        };
        if bits.len() != self.scalar_count(ty)? {
            return Err(Error::malformed("the value does not fit the result type"));
        }
        self.spend(bits.len())?;
        let constant = Constant::Scalars(self.constant_bits.len() as u32);
        self.constant_bits.extend(bits);
        self.define(instruction.result, instruction.result_type, Meaning::Constant(constant))
    }

    /// Evaluates the operation inside an `OpSpecConstantOp`.
    fn evaluate(&self, operation: &Instruction) -> Result<Vec<u64>> {
        let operand = |index| self.constant(operation.id(index)?);
        let operand_type = |index| self.type_of(operation.id(index)?);
        let mismatch = || Error::malformed("the operands differ in size");
        match operation.op {
            Op::CompositeExtract => Ok(operand(0)?[self.composite_part(operand_type(0)?, operation.rest(1))?].to_vec()),
            Op::CompositeInsert => {
                let (object, mut composite) = (operand(0)?, operand(1)?.into_owned());
                let part = self.composite_part(operand_type(1)?, operation.rest(2))?;
                if part.len() != object.len() {
                    return Err(mismatch());
                }
                composite[part].copy_from_slice(&object);
                Ok(composite)
            }
            Op::CooperativeMatrixLengthKHR => {
                Ok(vec![self.as_cooperative(self.type_id(operation.id(0)?)?).ok_or_else(mismatch)?.length.into()])
            }
            Op::VectorShuffle => {
                let both = [operand(0)?, operand(1)?].concat();
                Ok(operation.rest(2).iter().map(|&index| both.get(index as usize).copied().unwrap_or(0)).collect())
            }
            Op::Select => {
                let (condition, yes, no) = (operand(0)?, operand(1)?, operand(2)?);
                let choices = condition.iter().cycle().zip(yes.iter().zip(no.iter()));
                Ok(choices.map(|(&condition, (&yes, &no))| if condition != 0 { yes } else { no }).collect())
            }
            op => {
                let (from, to) =
                    (self.numeric(operand_type(0)?)?.0, self.numeric(self.type_id(operation.result_type)?)?.0);
                let (left, right) = (operand(0)?, operand(operation.operands.len().min(2) - 1)?);
                left.iter()
                    .zip(right.iter())
                    .map(|(&x, &y)| Ok(scalar_operation(op, from, to, x, y)? & to.mask()))
                    .collect()
            }
        }
    }
}

/// The number that the bits of a floating-point constant stand for.
fn float_value(scalar: Scalar, bits: u64) -> f64 {
    match scalar.bits {
        16 => f16::from_bits(bits as u16).to_f64(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The last bit of the result is set if it is inexact, so that rounding it again is still correct.
fn round_to_odd(value: f64) -> f32 {
    let lost = value.to_bits() & F64_EXTRA_BITS;
    f64::from_bits((value.to_bits() - lost) | (lost + F64_EXTRA_BITS) & (F64_EXTRA_BITS + 1)) as f32
}

fn scalar_operation(op: Op, from: Scalar, to: Scalar, x: u64, y: u64) -> Result<u64> {
    let (signed_x, signed_y) = (from.sign_extend(x), from.sign_extend(y));
    let shift = y % u64::from(from.bits);
    let remainder = signed_x.checked_rem(signed_y).unwrap_or(0);
    Ok(match op {
        Op::SConvert => signed_x as u64,
        Op::UConvert => x,
        Op::FConvert => match (float_value(from, x), to.bits) {
            (value, 16) => f16::from_f32(round_to_odd(value)).to_bits().into(),
            (value, 32) => (value as f32).to_bits().into(),
            (value, _) => value.to_bits(),
        },
        Op::QuantizeToF16 => {
            let half = f16::from_f32(f32::from_bits(x as u32));
            if half.to_f32().abs() < f16::MIN_POSITIVE.to_f32() { x & 1 << 31 } else { half.to_f32().to_bits().into() }
        }
        Op::SNegate => x.wrapping_neg(),
        Op::Not => !x,
        Op::IAdd => x.wrapping_add(y),
        Op::ISub => x.wrapping_sub(y),
        Op::IMul => x.wrapping_mul(y),
        // As at run time.
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if y == 0 => u64::MAX,
        Op::UDiv => x / y,
        Op::UMod => x % y,
        Op::SDiv => signed_x.wrapping_div(signed_y) as u64,
        Op::SMod if remainder != 0 && (remainder < 0) != (signed_y < 0) => (remainder + signed_y) as u64,
        Op::SRem | Op::SMod => remainder as u64,
        Op::ShiftLeftLogical => x << shift,
        Op::ShiftRightLogical => x >> shift,
        Op::ShiftRightArithmetic => (signed_x >> shift) as u64,
        Op::BitwiseOr | Op::LogicalOr => x | y,
        Op::BitwiseAnd | Op::LogicalAnd => x & y,
        Op::BitwiseXor => x ^ y,
        Op::LogicalNot => (x == 0).into(),
        Op::IEqual | Op::LogicalEqual => (x == y).into(),
        Op::INotEqual | Op::LogicalNotEqual => (x != y).into(),
        Op::ULessThan => (x < y).into(),
        Op::ULessThanEqual => (x <= y).into(),
        Op::UGreaterThan => (x > y).into(),
        Op::UGreaterThanEqual => (x >= y).into(),
        Op::SLessThan => (signed_x < signed_y).into(),
        Op::SLessThanEqual => (signed_x <= signed_y).into(),
        Op::SGreaterThan => (signed_x > signed_y).into(),
        Op::SGreaterThanEqual => (signed_x >= signed_y).into(),
        _ => return Err(Error::unsupported(format!("Op{op:?} on specialisation constants"))),
    })
}
