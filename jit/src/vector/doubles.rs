//! Arithmetic on eight doubles. They are held as a plane of low words and one of high words, and are only put together
//! to be computed with.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::F64X2;
use swrast_ir::{LANES, Op};

use super::{Kind, Simd, Vector};

/// The double 2^52, whose low word counts in ones.
const UNIT: u64 = 0x4330 << 48;

/// Eight whole doubles: lanes 0 and 1 of each four, then lanes 2 and 3.
#[derive(Clone, Copy)]
pub(crate) struct Doubles([Vector; 2]);

impl Simd<'_> {
    pub fn double_constant(&mut self, bits: u64) -> Doubles {
        Doubles([self.constant(Kind::Int, bytemuck::cast([bits; LANES / 2])); 2])
    }

    pub fn doubles_from_planes(&mut self, low: Vector, high: Vector) -> Doubles {
        Doubles(self.interleave(low, high))
    }

    /// The low words and the high words. For the result of a comparison, either is the mask.
    pub fn planes_from_doubles(&mut self, Doubles([first, second]): Doubles) -> [Vector; 2] {
        self.deinterleave(first, second)
    }

    /// Arithmetic or a comparison of the IR.
    pub fn on_doubles(&mut self, op: Op, args: &[Doubles]) -> Doubles {
        Doubles([0, 1].map(|n| match (op, args) {
            (Op::Unary(op), [a]) => self.map(F64X2, [a.0[n]], |simd, [a]| simd.float_instruction(op, a)),
            (Op::Binary(op), [a, b]) => {
                self.map(F64X2, [a.0[n], b.0[n]], |simd, [a, b]| simd.binary_instruction(op, a, b))
            }
            (Op::Fma, [a, b, c]) => {
                self.map(F64X2, [a.0[n], b.0[n], c.0[n]], |simd, [a, b, c]| simd.multiply_add_instruction(a, b, c))
            }
            _ => unreachable!("{op:?} is no arithmetic on doubles"),
        }))
    }

    /// The unsigned quotient, where a divisor of zero counts as one. No target has an instruction for it, but doubles
    /// hold every quotient of 32-bit numbers closely enough for rounding down to be exact.
    pub(super) fn divide(&mut self, a: Vector, b: Vector) -> Vector {
        let one = self.word(1);
        let b = self.umax(b, one);
        // With the high word of 2^52 above it, an integer is a double that exceeds it by that much.
        let (high_word, Doubles([unit, _])) = (self.word((UNIT >> 32) as u32), self.double_constant(UNIT));
        let [a, b] = [a, b].map(|integer| self.interleave(integer, high_word));
        let [first, second] = [0, 1].map(|n| {
            self.map(F64X2, [a[n], b[n], unit], |simd, [a, b, unit]| {
                let [a, b] = [a, b].map(|biased| simd.ins().fsub(biased, unit));
                let quotient = simd.ins().fdiv(a, b);
                let whole = simd.ins().floor(quotient);
                simd.ins().fadd(whole, unit)
            })
        });
        self.pick(first, second, [0, 2, 4, 6])
    }
}
