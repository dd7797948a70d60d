//! ARM64: a vector is two of its 32 registers, and memory is weakly ordered.

use cranelift_codegen::ir::types::{F32X4, I8X16, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};
use swrast_ir::LANES;

use super::Target;
use crate::vector::{Shift, Simd, Vector};

pub(super) struct Neon;

impl Target for Neon {
    fn select(&self, simd: &mut Simd, mask: Vector, a: Vector, b: Vector) -> Vector {
        simd.map(I32X4, [mask, a, b], |simd, [mask, a, b]| simd.ins().bitselect(mask, a, b))
    }

    /// A select goes bit by bit.
    fn selector_from_sign(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.shift_by(Shift::Arithmetic, a, 31)
    }

    fn any(&self, simd: &mut Simd, Vector([low, high]): Vector) -> Value {
        let either = simd.or(Vector::single(low), Vector::single(high));
        let either = simd.cast(either.0[0], I32X4);
        simd.ins().vany_true(either)
    }

    fn all(&self, simd: &mut Simd, Vector([low, high]): Vector) -> Value {
        let both = simd.and(Vector::single(low), Vector::single(high));
        let both = simd.cast(both.0[0], I32X4);
        simd.ins().vall_true(both)
    }

    /// A table look-up gives zero for a byte that is not in its register, so each quad is asked and the answers merged.
    fn permute(&self, simd: &mut Simd, a: Vector, indices: Vector) -> Vector {
        let lanes = simd.and_word(indices, LANES as u32 - 1);
        let [bytes_per_lane, byte_numbers, other_quad] = [0x0404_0404, 0x0302_0100, 0x1010_1010].map(|n| simd.word(n));
        let first_bytes = simd.mul(lanes, bytes_per_lane);
        let in_low_quad = simd.add(first_bytes, byte_numbers);
        let in_high_quad = simd.xor(in_low_quad, other_quad);
        let [low, high] = [(a.0[0], in_low_quad), (a.0[1], in_high_quad)].map(|(quad, bytes)| {
            simd.map(I8X16, [Vector::single(quad), bytes], |simd, [quad, bytes]| simd.ins().swizzle(quad, bytes))
        });
        simd.or(low, high)
    }

    fn multiply_high(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        let first = simd.map(I32X4, [a, b], |simd, factors| {
            let [a, b] = factors.map(|factor| simd.ins().uwiden_low(factor));
            simd.ins().imul(a, b)
        });
        let second = simd.map(I32X4, [a, b], |simd, factors| {
            let [a, b] = factors.map(|factor| simd.ins().uwiden_high(factor));
            simd.ins().imul(a, b)
        });
        simd.pick(first, second, [1, 3, 5, 7])
    }

    fn float_to_signed(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.map(F32X4, [a], |simd, [a]| simd.ins().fcvt_to_sint_sat(I32X4, a))
    }

    fn float_to_unsigned(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.map(F32X4, [a], |simd, [a]| simd.ins().fcvt_to_uint_sat(I32X4, a))
    }

    fn bounded_to_signed(&self, simd: &mut Simd, a: Vector) -> Vector {
        self.float_to_signed(simd, a)
    }

    fn unsigned_to_float(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.map(I32X4, [a], |simd, [a]| simd.ins().fcvt_from_uint(F32X4, a))
    }

    fn orders_all_accesses(&self) -> bool {
        false
    }

    fn fence(&self, simd: &mut Simd) {
        simd.ins().fence();
    }
}
