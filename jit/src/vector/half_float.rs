//! Conversions between half and single floats where Cranelift or the CPU has none: integer arithmetic that gives the
//! same bits.

use cranelift_codegen::ir::condcodes::IntCC;
use swrast_ir::Binary;

use super::{Kind, Shift, Simd, Vector};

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

    fn fadd(&mut self, a: Vector, b: Vector) -> Vector {
        self.binary(Binary::FAdd, Kind::Float, a, b)
    }

    pub(super) fn half_to_float_by_integers(&mut self, a: Vector) -> Vector {
        // A normal half only needs its fields moved, and its exponent biased anew.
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
        let finite = self.select(is_normal, normal, subnormal);
        // Infinity and NaN have the highest exponent, and a NaN becomes quiet.
        let (special, nan) = (self.exceeds(magnitude, 0x7bff), self.exceeds(magnitude, 0x7c00));
        let result = self.or_where(finite, special, INFINITY);
        let result = self.or_where(result, nan, 1 << 22);
        let sign = self.shift_by(Shift::Left, a, 16);
        self.or_where(result, sign, 1 << 31)
    }

    pub(super) fn float_to_half_by_integers(&mut self, a: Vector) -> Vector {
        let magnitude = self.and_word(a, !(1 << 31));
        // Adding one half lines a subnormal result up with the last bits of the sum, rounded by the addition.
        let one_half = self.word(0.5f32.to_bits());
        let sum = self.fadd(magnitude, one_half);
        let subnormal = self.sub(sum, one_half);
        // A normal result is rounded to even by adding just under half a unit, and one more if it is odd.
        let truncated = self.shift_by(Shift::Logical, magnitude, 13);
        let odd = self.and_word(truncated, 1);
        let bias = self.word(0xfffu32.wrapping_sub(REBIAS));
        let bias = self.add(bias, odd);
        let rounded = self.add(magnitude, bias);
        let rounded = self.shift_by(Shift::Logical, rounded, 13);
        let infinity = self.word(0x7c00);
        let normal = self.umin(rounded, infinity);
        let is_normal = self.exceeds(magnitude, REBIAS + (1 << 23) - 1);
        let result = self.select(is_normal, normal, subnormal);
        // A NaN keeps the top of its payload, and becomes quiet.
        let nan = self.exceeds(magnitude, INFINITY);
        let payload = self.and(nan, truncated);
        let result = self.or_where(result, payload, 0x3ff);
        let result = self.or_where(result, nan, 0x200);
        let sign = self.shift_by(Shift::Logical, a, 16);
        self.or_where(result, sign, 0x8000)
    }
}
