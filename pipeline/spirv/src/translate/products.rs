//! Products of vectors and matrices.

use rspirv::spirv::Op;
use swrast_ir::Values;

use super::Translator;
use super::values::{Class, type_mismatch};
use crate::error::Result;
use crate::math::integer;
use crate::module::types::TypeKind;
use crate::module::{Id, Instruction};

impl Translator<'_> {
    pub(super) fn float_product(&mut self, instruction: &Instruction) -> Result<()> {
        let (scalar, left) = self.operand(instruction.id(0)?, Class::Float)?;
        let rows = self.rows(instruction.id(0)?)?;
        if instruction.op == Op::Transpose {
            let transposed = (0..rows).flat_map(|row| left.iter().skip(row).step_by(rows).copied());
            return self.define(instruction, &transposed.collect::<Values>());
        }
        let (right_scalar, right) = self.operand(instruction.id(1)?, Class::Float)?;
        // The shared dimension, as the left operand has it.
        let inner = match instruction.op {
            Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::OuterProduct => 1,
            Op::VectorTimesMatrix | Op::Dot => left.len(),
            _ => left.len() / rows,
        };
        if right_scalar != scalar || right.len() % inner != 0 {
            return Err(type_mismatch());
        }
        self.define_narrowed(instruction, &self.linear(instruction, scalar).product(&left, &right, inner))
    }

    /// The number of rows of a matrix; a vector is one column.
    pub(super) fn rows(&self, id: Id) -> Result<usize> {
        let ty = self.module.type_of(id)?;
        match self.module.ty(ty).kind {
            TypeKind::Matrix { rows, .. } => Ok(rows as usize),
            _ => Ok(self.module.numeric(ty)?.1),
        }
    }

    pub(super) fn integer_dot(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, op, (result, _)) = (self.b, instruction.op, self.result_shape(instruction)?);
        let signed = [!matches!(op, Op::UDot | Op::UDotAccSat), matches!(op, Op::SDot | Op::SDotAccSat)];
        let (scalar, vectors) = self.operands::<2>(instruction, Class::Unsigned)?;
        let extend = |side: usize, index: usize| match (signed[side], vectors[side][index]) {
            (true, value) => b.resize_signed(integer::sign_extend(b, scalar, value), result.ir_bits()),
            (false, value) => b.resize_unsigned(value, result.ir_bits()),
        };
        let mut sum = if let ([x], [y], 32) = (&vectors[0][..], &vectors[1][..], scalar.bits) {
            // A scalar operand holds four bytes. Their sum of products fits a signed word, whatever their signs.
            b.resize_signed(integer::dot_of_bytes(b, [*x, *y], signed), result.ir_bits())
        } else {
            let products = (0..vectors[0].len()).map(|index| b.imul(extend(0, index), extend(1, index)));
            products.reduce(|x, y| b.iadd(x, y)).ok_or_else(type_mismatch)?
        };
        if matches!(op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat) {
            let class = if signed[0] { Class::Signed } else { Class::Unsigned };
            let (accumulator_type, accumulator) = self.operand(instruction.id(2)?, class)?;
            if accumulator_type.bits != result.bits {
                return Err(type_mismatch());
            }
            sum = integer::saturating_add(b, result, signed[0], sum, accumulator[0]);
        }
        self.define_narrowed(instruction, &[sum])
    }
}
