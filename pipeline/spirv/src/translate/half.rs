//! When 16-bit floats are rounded.
//!
//! They are held in 32 bits. Vulkan lets an expression be evaluated with fewer rounding steps, so continuous arithmetic
//! passes its results on as they are, which saves two conversions for each operation. Whatever could tell the
//! difference rounds its operands first: comparisons, conversions, stores, steps and instructions that forbid contraction.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};
use swrast_ir::Value;

use super::Translator;
use crate::math::float;
use crate::module::Instruction;
use crate::module::types::Scalar;

impl Translator<'_> {
    /// An operand or result of the current instruction, rounded if it has to be.
    pub(super) fn settle(&self, scalar: Scalar, value: Value) -> Value {
        if scalar == Scalar::float(16) && !self.allows_excess_precision(scalar) {
            return float::round_to_half(self.b, value);
        }
        value
    }

    fn allows_excess_precision(&self, scalar: Scalar) -> bool {
        Instruction::decode(self.module.words, self.place.word).is_ok_and(|instruction| {
            let (rules, decorations) = (&self.analysis.float_rules, self.module.decorations.of(instruction.result));
            is_continuous(&instruction)
                && rules.may_contract(scalar, decorations)
                && !rules.preserves_special_values(scalar, decorations)
        })
    }
}

fn is_continuous(instruction: &Instruction) -> bool {
    use {Glsl::*, Op::*};
    match instruction.op {
        FNegate | FAdd | FSub | FMul | FDiv | Dot | OuterProduct | Transpose => true,
        VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => true,
        CooperativeMatrixMulAddKHR => true,
        ExtInst => {
            let function = instruction.operands.get(1).copied().and_then(Glsl::from_u32);
            matches!(function, Some(Fma | FMix | FAbs | FMin | FMax | FClamp | Exp | Exp2 | Tanh))
        }
        _ => false,
    }
}
