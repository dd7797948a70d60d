//! Conversions between half and single floats: F16C, or integer arithmetic that gives the same bits.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32X4;
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::{Shift, Simd, Vector};
use crate::widen::StandIn;

const INFINITY: u32 = 0xff << 23;
/// The difference between the two exponent biases, in a single's exponent field.
const REBIAS: u32 = (127 - 15) << 23;

impl Simd<'_> {
    fn exceeds(&mut self, a: Vector, limit: u32) -> Vector {
        let limit = self.word(limit);
        self.compare(IntCC::SignedGreaterThan, a, limit)
    }

    fn or_where(&mut self, a: Vector, mask: Vector, bits: u32) -> Vector {
        let bits = self.and_word(mask, bits);
        self.or(a, bits)
    }

    /// The singles that `halves` was just converted from, if it was.
    fn singles_behind(&self, halves: Value) -> Option<Value> {
        let graph = &self.builder.func.dfg;
        let inst = graph.value_def(halves).inst()?;
        match (self.type_of(halves), graph.insts[inst].opcode()) {
            (_, Opcode::Bitcast) => self.singles_behind(graph.inst_args(inst)[0]),
            carrier => (carrier == StandIn::FloatToHalf.cranelift()).then(|| graph.inst_args(inst)[0]),
        }
    }

    /// The half float in a scalar, as a single in every lane.
    pub fn spread_half(&mut self, scalar: Value) -> Vector {
        if self.is_wide() {
            let half = self.ins().scalar_to_vector(I32X4, scalar);
            return self.stand_in(StandIn::SpreadHalf, half, half);
        }
        let halves = self.splat(scalar);
        self.half_to_float(halves)
    }

    pub fn half_to_float(&mut self, a: Vector) -> Vector {
        if self.is_wide() {
            // Every 16-bit operation ends in this round trip, which need not unpack and pack the halves.
            if let Some(singles) = self.singles_behind(a.0[0]) {
                return self.stand_in(StandIn::RoundToHalf, singles, singles);
            }
            let a = self.and_word(a, 0xffff);
            return self.stand_in(StandIn::HalfToFloat, a.0[0], a.0[0]);
        }
        let magnitude = self.and_word(a, 0x7fff);
        let shifted = self.shift_by(Shift::Left, magnitude, 13);
        let rebias = self.word(REBIAS);
        let normal = self.add(shifted, rebias);
        // A subnormal half counts in units of 2^-24, as the last bits of one half do. No step meets a denormal single,
        // which the CPU might flush.
        let (one_half, minus_one_half) = (self.word(0.5f32.to_bits()), self.word((-0.5f32).to_bits()));
        let sum = self.or(magnitude, one_half);
        let subnormal = self.fadd(sum, minus_one_half);
        let is_normal = self.exceeds(magnitude, 0x3ff);
        let finite = self.blend(is_normal, normal, subnormal);
        let (special, nan) = (self.exceeds(magnitude, 0x7bff), self.exceeds(magnitude, 0x7c00));
        let result = self.or_where(finite, special, INFINITY);
        let result = self.or_where(result, nan, 1 << 22);
        let sign = self.shift_by(Shift::Left, a, 16);
        self.or_where(result, sign, 1 << 31)
    }

    pub fn float_to_half(&mut self, a: Vector) -> Vector {
        if self.is_wide() {
            return self.stand_in(StandIn::FloatToHalf, a.0[0], a.0[0]);
        }
        let magnitude = self.and_word(a, !(1 << 31));
        // Adding one half lines a subnormal result up with the last bits of the sum, rounded by the addition.
        let one_half = self.word(0.5f32.to_bits());
        let sum = self.fadd(magnitude, one_half);
        let subnormal = self.sub(sum, one_half);
        let truncated = self.shift_by(Shift::Logical, magnitude, 13);
        let odd = self.and_word(truncated, 1);
        let bias = self.word(0xfffu32.wrapping_sub(REBIAS));
        let bias = self.add(bias, odd);
        let rounded = self.add(magnitude, bias);
        let rounded = self.shift_by(Shift::Logical, rounded, 13);
        let infinity = self.word(0x7c00);
        let normal = self.umin(rounded, infinity);
        let is_normal = self.exceeds(magnitude, REBIAS + (1 << 23) - 1);
        let result = self.blend(is_normal, normal, subnormal);
        let nan = self.exceeds(magnitude, INFINITY);
        let payload = self.and(nan, truncated);
        let result = self.or_where(result, payload, 0x3ff);
        let result = self.or_where(result, nan, 0x200);
        let sign = self.shift_by(Shift::Logical, a, 16);
        self.or_where(result, sign, 0x8000)
    }
}
