//! x86-64 with 128-bit registers, in the encoding of SSE or of AVX. A vector is two of them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};
use swrast_ir::{Binary, LANES, Unary};

use super::Target;
use crate::scratch::{ROW, STAGING};
use crate::vector::{Kind, Overwritten, Shift, Simd, UNTRAPPED, Vector};

/// The least single that is too large for an `I32`.
const TWO_TO_31: f32 = 2_147_483_648.0;

pub(super) struct Sse;

/// The high halves of the unsigned products, given an operation for the whole products of the even lanes.
pub(super) fn multiply_high_by(
    simd: &mut Simd,
    factors: [Vector; 2],
    multiply_even: fn(&mut Simd, [Vector; 2]) -> Vector,
) -> Vector {
    let odd_factors = factors.map(|factor| simd.swizzle_quads(factor, [1, 1, 3, 3]));
    let [even, odd] = [factors, odd_factors].map(|factors| multiply_even(simd, factors));
    let highs = simd.pick(even, odd, [1, 3, 5, 7]);
    simd.swizzle_quads(highs, [0, 2, 1, 3])
}

impl Target for Sse {
    fn select(&self, simd: &mut Simd, mask: Vector, a: Vector, b: Vector) -> Vector {
        simd.map(I32X4, [mask, a, b], |simd, [mask, a, b]| simd.ins().blendv(mask, a, b))
    }

    /// A blend looks at the sign bit alone.
    fn selector_from_sign(&self, _: &mut Simd, a: Vector) -> Vector {
        a
    }

    fn any(&self, simd: &mut Simd, mask: Vector) -> Value {
        simd.bits(mask)
    }

    fn all(&self, simd: &mut Simd, mask: Vector) -> Value {
        let bits = simd.bits(mask);
        simd.ins().icmp_imm_u(IntCC::Equal, bits, (1 << LANES) - 1)
    }

    /// Each lane is read back from memory.
    fn permute(&self, simd: &mut Simd, a: Vector, indices: Vector) -> Vector {
        let scratch = simd.scratch;
        simd.store(a, scratch, STAGING + ROW);
        let indices = simd.and_word(indices, LANES as u32 - 1);
        let offsets = simd.shift_by(Shift::Left, indices, 2);
        let offsets = simd.lanes(offsets, 0);
        simd.assemble(4, |simd, lane| {
            let address = simd.ins().iadd(scratch, offsets[lane]);
            simd.ins().load(I32, UNTRAPPED, address, STAGING + ROW)
        })
    }

    fn multiply_high(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        multiply_high_by(simd, [a, b], |simd, factors| {
            simd.map(I64X2, factors, |simd, factors| {
                let low_word = simd.ins().iconst(I64, i64::from(u32::MAX));
                let low_words = simd.ins().splat(I64X2, low_word);
                let [a, b] = factors.map(|factor| simd.ins().band(factor, low_words));
                simd.ins().imul(a, b)
            })
        })
    }

    fn dot_bytes(&self, simd: &mut Simd, a: Vector, b: Vector) -> Vector {
        // Cranelift takes the signed operand first.
        simd.map(I8X16, [a, b], |simd, [unsigned, signed]| simd.ins().x86_pmaddubsw(signed, unsigned))
    }

    /// The instruction gives the least integer for NaN and for all that is out of range.
    fn bounded_to_signed(&self, simd: &mut Simd, a: Vector) -> Vector {
        simd.map(F32X4, [a], |simd, [a]| simd.ins().x86_cvtt2dq(I32X4, a))
    }

    fn float_to_signed(&self, simd: &mut Simd, a: Vector) -> Vector {
        // The greatest integer is the complement of the least.
        let (integer, limit) = (self.bounded_to_signed(simd, a), simd.splat_constant(Kind::Float, TWO_TO_31.to_bits()));
        let is_too_large = simd.binary(Binary::FLe, Kind::Float, limit, a);
        let saturated = simd.xor(integer, is_too_large);
        let is_number = simd.binary(Binary::FEq, Kind::Float, a, a);
        simd.and(saturated, is_number)
    }

    fn float_to_unsigned(&self, simd: &mut Simd, a: Vector) -> Vector {
        // NaN and negative numbers become zero.
        let [zero, limit] = [0.0, TWO_TO_31].map(|number: f32| simd.splat_constant(Kind::Float, number.to_bits()));
        let a = simd.binary(Binary::FMax, Kind::Float, a, zero);
        // From 2^31 on, the signed conversion gives the top bit alone, and that of the excess gives the other bits.
        let excess = simd.binary(Binary::FSub, Kind::Float, a, limit);
        let [whole, excess] = [a, excess].map(|x| self.bounded_to_signed(simd, x));
        let [is_large, overflows] = [whole, excess].map(|x| simd.shift_by(Shift::Arithmetic, x, 31));
        let low_bits = simd.or(excess, overflows);
        let low_bits = simd.and(low_bits, is_large);
        simd.or(whole, low_bits)
    }

    /// Both halves convert exactly as signed numbers, so only their sum rounds.
    fn unsigned_to_float(&self, simd: &mut Simd, a: Vector) -> Vector {
        let halves = [simd.shift_by(Shift::Logical, a, 16), simd.and_word(a, 0xffff)];
        let [high, low] = halves.map(|half| simd.unary(Unary::SignedToFloat, half));
        let scale = simd.splat_constant(Kind::Float, 65536f32.to_bits());
        simd.multiply_add([high, scale, low], false, Overwritten::Factor)
    }

    fn orders_all_accesses(&self) -> bool {
        true
    }

    /// The CPU only lets a load pass an earlier store, which no fence of the IR forbids, and Cranelift keeps the order
    /// of accesses while its optimiser is off.
    fn fence(&self, _: &mut Simd) {}
}
