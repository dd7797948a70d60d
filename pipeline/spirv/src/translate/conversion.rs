//! Conversions between numeric types, and reinterpretation of bits.

use rspirv::spirv::{FPRoundingMode, Op, StorageClass};
use swrast_ir::{Builder, Type, Value, Values};

use super::Translator;
use super::values::{Class, type_mismatch};
use crate::error::Result;
use crate::math::{float, integer};
use crate::module::Instruction;
use crate::module::types::{Scalar, TypeId, TypeKind};

impl Translator<'_> {
    pub(super) fn convert(&mut self, instruction: &Instruction) -> Result<()> {
        let (class, gives_float) = match instruction.op {
            Op::ConvertFToU | Op::ConvertFToS => (Class::Float, false),
            Op::ConvertSToF => (Class::Signed, true),
            Op::ConvertUToF => (Class::Unsigned, true),
            Op::SConvert => (Class::Signed, false),
            Op::UConvert => (Class::Unsigned, false),
            _ => (Class::Float, true),
        };
        let (b, (from, values)) = (self.b, self.operand(instruction.id(0)?, class)?);
        let (to, _) = self.result_shape(instruction)?;
        if !(if gives_float { to.is_float() } else { to.is_integer() }) {
            return Err(type_mismatch());
        }
        let rounding = self.module.decorations.of(instruction.result).rounding.unwrap_or(FPRoundingMode::RTE);
        let convert = |x| match instruction.op {
            Op::FConvert if to.bits == 16 => float::convert_to_half(b, x, rounding),
            Op::FConvert => b.float_to_float(x, to.ir()),
            Op::ConvertFToU => float::to_integer(b, x, to.bits, false),
            Op::ConvertFToS => to.narrow(b, float::to_integer(b, x, to.bits, true)),
            Op::ConvertUToF if from.bits >= 32 => to.narrow(b, b.unsigned_to_float(x, to.ir())),
            Op::ConvertUToF | Op::ConvertSToF => to.narrow(b, b.signed_to_float(x, to.ir())),
            Op::SConvert => to.narrow(b, b.resize_signed(x, to.ir())),
            _ => to.narrow(b, b.resize_unsigned(x, to.ir())),
        };
        self.define(instruction, &values.into_iter().map(convert).collect::<Values>())
    }

    /// `OpBitcast`, and conversions between addresses and integers.
    pub(super) fn reinterpret(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, source) = (self.b, instruction.id(0)?);
        let (from, _) = self.bit_pattern(self.module.type_of(source)?)?;
        let (to, _) = self.bit_pattern(self.module.type_id(instruction.result_type)?)?;
        let bits: Values = self.values(source)?.into_iter().map(|value| from.encode(b, value)).collect();
        let bits = match instruction.op {
            Op::Bitcast => regroup(b, &bits, from.bits, to.bits),
            _ => bits.into_iter().map(|value| integer::wrap(b, to, b.resize_unsigned(value, to.ir_bits()))).collect(),
        };
        self.define(instruction, &bits.into_iter().map(|bits| to.decode(b, bits)).collect::<Values>())
    }

    fn bit_pattern(&self, ty: TypeId) -> Result<(Scalar, usize)> {
        match self.module.ty(ty).kind {
            TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => Ok((Scalar::U64, 1)),
            _ => self.module.numeric(ty),
        }
    }
}

/// Integers of `from` bits, split or joined into integers of `to` bits. The first is the least significant.
pub fn regroup(b: &Builder, values: &[Value], from: u8, to: u8) -> Values {
    let (from_bits, to_bits) = (u32::from(from), u32::from(to));
    match (from, to) {
        _ if from == to => Values::from_slice(values),
        (64, _) => regroup(b, &values.iter().flat_map(|&it| [b.low(it), b.high(it)]).collect::<Values>(), 32, to),
        (_, 64) => regroup(b, values, from, 32).chunks_exact(2).map(|pair| b.join(pair[0], pair[1])).collect(),
        _ if from > to => {
            let part = |value, index: u32| integer::wrap(b, Scalar::unsigned(to), b.lshr(value, index * to_bits));
            values.iter().flat_map(|&value| (0..from_bits / to_bits).map(move |index| part(value, index))).collect()
        }
        _ => {
            let join = |parts: &[Value]| {
                (0..)
                    .zip(parts)
                    .fold(b.constant(Type::I32, 0), |whole, (index, &part)| b.or(whole, b.shl(part, index * from_bits)))
            };
            values.chunks_exact((to / from).into()).map(join).collect()
        }
    }
}
