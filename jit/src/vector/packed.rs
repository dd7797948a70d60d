//! Arithmetic on the bytes and halves within each lane.

use cranelift_codegen::ir::types::{I8X16, I16X8, I32};
use cranelift_codegen::ir::{self, InstBuilder, Opcode};
use swrast_ir::Packed;

use super::{Shift, Simd, Vector};

impl Simd<'_> {
    pub(super) fn packed(&mut self, op: Packed, a: Vector, b: Vector) -> Vector {
        let (ty, opcode) = match op {
            Packed::Add8 => (I8X16, Opcode::Iadd),
            Packed::Add16 => (I16X8, Opcode::Iadd),
            Packed::Sub8 => (I8X16, Opcode::Isub),
            Packed::Sub16 => (I16X8, Opcode::Isub),
            Packed::UAddSat8 => (I8X16, Opcode::UaddSat),
            Packed::UAddSat16 => (I16X8, Opcode::UaddSat),
            Packed::USubSat16 => (I16X8, Opcode::UsubSat),
            Packed::SAddSat16 => (I16X8, Opcode::SaddSat),
            Packed::SSubSat16 => (I16X8, Opcode::SsubSat),
            Packed::UMin8 => (I8X16, Opcode::Umin),
            Packed::UMax8 => (I8X16, Opcode::Umax),
            Packed::SMin16 => (I16X8, Opcode::Smin),
            Packed::SMax16 => (I16X8, Opcode::Smax),
            Packed::Average8 => (I8X16, Opcode::AvgRound),
            Packed::Average16 => (I16X8, Opcode::AvgRound),
            Packed::Mul16 => (I16X8, Opcode::Imul),
            Packed::MulFraction16 => (I16X8, Opcode::SqmulRoundSat),
            Packed::USubSat8 => return self.target.subtract_bytes_saturating(self, a, b),
            Packed::UMulHigh16 => return self.target.multiply_halves_high(self, a, b),
            Packed::Dot8 => return self.target.dot_bytes(self, a, b),
            Packed::Dot16 => return self.dot_halves(a, b),
            Packed::Narrow16 => return self.narrow_halves(a, b),
            Packed::Shl16 | Packed::LShr16 | Packed::AShr16 => unreachable!("the amount of {op:?} is no vector"),
        };
        self.each_part(ty, opcode, a, b)
    }

    /// Counts in each byte, and adds those up.
    pub(super) fn count_ones(&mut self, a: Vector) -> Vector {
        let in_bytes = self.map(I8X16, [a], |simd, [a]| simd.ins().popcnt(a));
        let [byte_ones, half_ones] = [0x0101_0101, 0x0001_0001].map(|ones| self.word(ones));
        let in_halves = self.packed(Packed::Dot8, in_bytes, byte_ones);
        self.packed(Packed::Dot16, in_halves, half_ones)
    }

    pub(super) fn each_part(&mut self, ty: ir::Type, opcode: Opcode, a: Vector, b: Vector) -> Vector {
        self.map(ty, [a, b], |simd, [a, b]| {
            let (inst, graph) = simd.ins().Binary(opcode, ty, a, b);
            graph.first_result(inst)
        })
    }

    /// One of the shifts of [`Packed`].
    pub fn shift_halves(&mut self, op: Packed, a: Vector, amount: u32) -> Vector {
        let shift = match op {
            Packed::Shl16 => Shift::Left,
            Packed::LShr16 => Shift::Logical,
            _ => Shift::Arithmetic,
        };
        let amount = self.ins().iconst(I32, i64::from(amount));
        self.map(I16X8, [a], |simd, [a]| simd.shift_instruction(shift, a, amount))
    }

    /// Cranelift knows this very shape, and makes it one instruction on x86-64 and three on ARM64.
    fn dot_halves(&mut self, a: Vector, b: Vector) -> Vector {
        self.map(I16X8, [a, b], |simd, factors| {
            let [a, b] = factors.map(|factor| simd.ins().swiden_low(factor));
            let low = simd.ins().imul(a, b);
            let [a, b] = factors.map(|factor| simd.ins().swiden_high(factor));
            let high = simd.ins().imul(a, b);
            simd.ins().iadd_pairwise(low, high)
        })
    }

    fn narrow_halves(&mut self, a: Vector, b: Vector) -> Vector {
        // The instruction gives the bytes of four lanes of `a` and then those of `b`. Each lane wants its own of both.
        let apart = self.map(I16X8, [a, b], |simd, [a, b]| simd.ins().unarrow(a, b));
        self.pick_bytes(apart, apart, [0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15])
    }
}
