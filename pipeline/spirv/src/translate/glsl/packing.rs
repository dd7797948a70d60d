//! The functions that pack vectors into words and unpack them.

use rspirv::spirv::GlslStd450Op as Glsl;
use swrast_ir::{Type, Values};

use crate::error::Result;
use crate::math::{float, integer};
use crate::module::Instruction;
use crate::module::types::Scalar;
use crate::translate::Translator;
use crate::translate::conversion::regroup;
use crate::translate::values::{Class, type_mismatch};

pub fn is_packing(op: Glsl) -> bool {
    (Glsl::PackSnorm4x8 as u32..=Glsl::UnpackDouble2x32 as u32).contains(&(op as u32))
}

impl Translator<'_> {
    pub(super) fn packing(&mut self, op: Glsl, operands: &Instruction) -> Result<()> {
        use Glsl::*;
        let (b, operand) = (self.b, operands.id(0)?);
        let bits = if matches!(op, PackSnorm4x8 | PackUnorm4x8 | UnpackSnorm4x8 | UnpackUnorm4x8) { 8 } else { 16 };
        let field = Scalar::unsigned(bits);
        let signed = matches!(op, PackSnorm4x8 | PackSnorm2x16 | UnpackSnorm4x8 | UnpackSnorm2x16);
        let (lowest, scale) = (if signed { -1.0 } else { 0.0 }, (field.mask() >> u32::from(signed)) as f32);
        let results: Values = match op {
            PackDouble2x32 => {
                let whole = regroup(b, &self.words(operand, Class::Unsigned)?, 32, 64);
                whole.into_iter().map(|bits| b.bitcast(bits, Type::F64)).collect()
            }
            UnpackDouble2x32 => match self.operand(operand, Class::Float)? {
                (scalar, values) if scalar.bits == 64 => regroup(b, &[scalar.encode(b, values[0])], 64, 32),
                _ => return Err(type_mismatch()),
            },
            PackHalf2x16 | PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 => {
                let encode = |x| match op {
                    PackHalf2x16 => b.float_to_half(x),
                    _ => {
                        let steps = b.round_even(b.fmul(float::saturate(b, x, lowest, 1.0), scale));
                        field.narrow(b, b.bounded_to_signed(steps))
                    }
                };
                regroup(b, &self.words(operand, Class::Float)?.into_iter().map(encode).collect::<Values>(), bits, 32)
            }
            _ => {
                let normalize = |x| b.fdiv(b.signed_to_float(x, Type::F32), scale);
                let decode = |x| match op {
                    UnpackHalf2x16 => b.half_to_float(x),
                    _ if signed => b.fmax(normalize(integer::sign_extend(b, field, x)), lowest),
                    _ => normalize(x),
                };
                regroup(b, &[self.word(operand, Class::Unsigned)?], 32, bits).into_iter().map(decode).collect()
            }
        };
        self.define(operands, &results)
    }
}
