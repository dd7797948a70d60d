//! Arithmetic on one lane.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Value};
use swrast_ir::{Binary, Denormals, Op, Type, Unary};

use super::Lowerer;
use super::values::scalar_type;

impl Lowerer<'_> {
    /// Any arithmetic but the conversions that only vectors have.
    pub(super) fn scalar_op(&mut self, op: Op, to: Type, args: &[Value]) -> Value {
        match (op, args) {
            (Op::Unary(op), &[a]) => self.scalar_unary(op, to, a),
            (Op::Binary(op), &[a, b]) => self.scalar_binary(op, a, b),
            (Op::Fma, &[a, b, c]) => self.simd.multiply_add_instruction(a, b, c),
            (Op::Select, &[condition, a, b]) => self.simd.ins().select(condition, a, b),
            _ => unreachable!("{op:?} is no arithmetic"),
        }
    }

    /// The opposite of a condition, as a comparison that a branch can fold.
    pub(super) fn invert(&mut self, condition: Value) -> Value {
        let graph = &self.simd.builder.func.dfg;
        match graph.value_def(condition).inst().map(|inst| graph.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.simd.ins().icmp(cond.complement(), a, b)
            }
            _ => self.simd.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }

    fn scalar_unary(&mut self, op: Unary, to: Type, a: Value) -> Value {
        let ty = scalar_type(to);
        let ins = self.simd.ins();
        match op {
            Unary::Not if to == Type::Bool => self.invert(a),
            Unary::Not => ins.bnot(a),
            Unary::CountOnes => ins.popcnt(a),
            Unary::Bitcast => self.simd.cast(a, ty),
            Unary::ZeroExtend => ins.uextend(I64, a),
            Unary::SignExtend => ins.sextend(I64, a),
            Unary::Low => ins.ireduce(I32, a),
            Unary::High => self.split(a, Type::I64)[1],
            Unary::FloatToSigned => ins.fcvt_to_sint_sat(ty, a),
            Unary::FloatToUnsigned => ins.fcvt_to_uint_sat(ty, a),
            Unary::SignedToFloat => ins.fcvt_from_sint(ty, a),
            Unary::UnsignedToFloat => ins.fcvt_from_uint(ty, a),
            Unary::FloatToFloat if ty == F64 => ins.fpromote(ty, a),
            Unary::FloatToFloat => ins.fdemote(ty, a),
            _ => self.simd.float_instruction(op, a),
        }
    }

    /// A sum, minimum or maximum of two scalars with the very bits that the IR gives it. The optimiser sees to that
    /// for other arithmetic, but cannot reach into an atomic.
    pub(super) fn exact_float_binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ty = self.simd.type_of(a);
        // Even in the flush mode, not every CPU has a minimum that flushes.
        let flushes = ty == F32 && self.function.denormals() == Denormals::Flushed;
        let [a, b] = [a, b].map(|operand| if flushes { self.flush_single(operand) } else { operand });
        let result = self.scalar_binary(op, a, b);
        let result = if flushes { self.flush_single(result) } else { result };
        let nan = if ty == F32 { Type::F32 } else { Type::F64 }.canonical_nan();
        let (nan, bits) = (self.simd.ins().iconst(ty.as_int(), nan as i64), self.simd.cast(result, ty.as_int()));
        let is_number = self.simd.ins().fcmp(FloatCC::Ordered, result, result);
        let bits = self.simd.ins().select(is_number, bits, nan);
        self.simd.cast(bits, ty)
    }

    /// A single with a denormal replaced by zero of its sign.
    fn flush_single(&mut self, a: Value) -> Value {
        let bits = self.simd.cast(a, I32);
        let [exponent, sign] =
            [f32::INFINITY, -0.0].map(|field| self.simd.ins().band_imm_u(bits, i64::from(field.to_bits())));
        let flushed = self.simd.ins().select(exponent, bits, sign);
        self.simd.cast(flushed, F32)
    }

    pub(super) fn scalar_binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        match op {
            Binary::UMulHigh => self.simd.ins().umulhi(a, b),
            Binary::UDiv => {
                // A divisor of zero counts as one.
                let ty = self.simd.type_of(b);
                let one = self.simd.ins().iconst(ty, 1);
                let divisor = self.simd.ins().umax(b, one);
                self.simd.ins().udiv(a, divisor)
            }
            Binary::Join => self.unsplit(&[a, b], Type::I64),
            _ => self.simd.binary_instruction(op, a, b),
        }
    }
}
