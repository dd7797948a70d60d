//! The IR's rules for NaNs and denormals, which no pass and no target may change.
//!
//! Float operations are of two kinds. *Arithmetic* reads its operands as numbers: a NaN that it gives is always
//! [`Type::canonical_nan`], and it treats denormals as the function's [`Denormals`] say. Everything else, sign
//! operations included, *moves* bits and keeps them all.

use strum::EnumString;

use crate::{Binary, Inst, Op, Type, Unary};

/// What arithmetic does with `F32` denormals. Those of `F64` are always kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString)]
pub enum Denormals {
    /// As IEEE 754 says.
    #[default]
    Kept,
    /// A denormal operand counts as zero of its sign. So does a result that is below the least normal number when
    /// it has been rounded to 24 bits.
    Flushed,
}

/// How the code of an optimised function comes to flush denormals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString)]
pub enum Flushing {
    /// It keeps them, or has nothing that could meet one.
    #[default]
    None,
    /// It must run in the CPU's flush mode.
    ByCpu,
    /// The CPU's mode would flush its doubles too, so its arithmetic has been spelled out to flush singles without
    /// it. Atomics and helpers are left to the lowering.
    ByCode,
}

impl Type {
    /// The bits of the one NaN that arithmetic gives: positive, quiet, and with no payload.
    pub fn canonical_nan(self) -> u64 {
        if self == Type::F64 { 0x7ff8 << 48 } else { 0x7fc0 << 16 }
    }
}

impl Binary {
    /// Whether it gives a float by arithmetic.
    pub fn is_float_arithmetic(self) -> bool {
        use Binary::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FMin | FMax)
    }
}

impl Op {
    /// Whether it gives a float by arithmetic on floats.
    pub(crate) fn is_float_arithmetic(self) -> bool {
        use Unary::*;
        match self {
            Op::Unary(op) => matches!(op, Sqrt | Floor | Ceil | Trunc | RoundEven | FloatToFloat),
            Op::Binary(op) => op.is_float_arithmetic(),
            op => op == Op::Fma,
        }
    }

    /// Whether its operands are floats that it reads as numbers, so that all NaNs are alike to it, and denormals
    /// follow the function's rule.
    pub(crate) fn reads_numbers(self) -> bool {
        self.is_float_arithmetic() || matches!(self, Op::Binary(Binary::FEq | Binary::FLt | Binary::FLe))
    }

    /// Whether it gives a float from an integer, which is neither NaN nor denormal.
    pub(crate) fn converts_integer(self) -> bool {
        matches!(self, Op::Unary(Unary::SignedToFloat | Unary::UnsignedToFloat))
    }
}

impl Inst {
    /// The number that a float constant stands for.
    pub(crate) fn as_float(&self) -> Option<f64> {
        match (self.op, self.ty) {
            (Op::Const(bits), Type::F32) => Some(f32::from_bits(bits as u32).into()),
            (Op::Const(bits), Type::F64) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }
}
