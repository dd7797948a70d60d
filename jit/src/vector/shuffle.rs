//! Moves words between lanes, and between lanes and scalars. A *quad* is lanes 0 to 3, or 4 to 7.

use cranelift_codegen::ir::types::{F32X4, I8X16, I32, I32X4, I64X2};
use cranelift_codegen::ir::{self, ConstantData, InstBuilder, Value};
use swrast_ir::LANES;

use super::{Simd, UNTRAPPED, Vector};
use crate::scratch::{ROW, STAGING};

impl Simd<'_> {
    /// Within each quad, picks bytes 0 to 15 from `a` and 16 to 31 from `b`.
    pub(super) fn pick_bytes(&mut self, a: Vector, b: Vector, bytes: [u8; 16]) -> Vector {
        let pattern = self.builder.func.dfg.immediates.push(ConstantData::from(&bytes[..]));
        self.map(I8X16, [a, b], |simd, [a, b]| simd.ins().shuffle(a, b, pattern))
    }

    /// Within each quad, picks words 0 to 3 from `a` and 4 to 7 from `b`.
    pub(super) fn pick(&mut self, a: Vector, b: Vector, words: [u8; 4]) -> Vector {
        self.pick_bytes(a, b, std::array::from_fn(|n| words[n / 4] * 4 + n as u8 % 4))
    }

    /// Lane `i` of each quad takes the lane of that quad that entry `i` names.
    pub fn swizzle_quads(&mut self, a: Vector, pattern: [u8; 4]) -> Vector {
        self.pick(a, a, pattern)
    }

    /// Pairs the words of `low` and `high`: lanes 0, 1 of each quad, then lanes 2, 3.
    pub(super) fn interleave(&mut self, low: Vector, high: Vector) -> [Vector; 2] {
        [self.pick(low, high, [0, 4, 1, 5]), self.pick(low, high, [2, 6, 3, 7])]
    }

    /// The inverse of [`Simd::interleave`].
    pub(super) fn deinterleave(&mut self, first: Vector, second: Vector) -> [Vector; 2] {
        [self.pick(first, second, [0, 2, 4, 6]), self.pick(first, second, [1, 3, 5, 7])]
    }

    /// Transposes each quad of four vectors.
    pub(super) fn transpose(&mut self, [a, b, c, d]: [Vector; 4]) -> [Vector; 4] {
        let ([ab01, ab23], [cd01, cd23]) = (self.interleave(a, b), self.interleave(c, d));
        [(ab01, cd01, 0), (ab01, cd01, 2), (ab23, cd23, 0), (ab23, cd23, 2)]
            .map(|(ab, cd, n)| self.pick(ab, cd, [n, n + 1, n + 4, n + 5]))
    }

    /// The low quad of `low` and the high quad of `high`.
    pub fn halves(&mut self, low: Vector, high: Vector) -> Vector {
        self.target.halves(self, low, high)
    }

    /// Lane `i` takes the lane that `indices[i]` names, modulo 8.
    pub fn permute(&mut self, a: Vector, indices: Vector) -> Vector {
        self.target.permute(self, a, indices)
    }

    /// Lane 0 in every lane.
    pub fn spread_first_lane(&mut self, a: Vector) -> Vector {
        self.target.spread_first_lane(self, a)
    }

    /// Lane 0, as an `I32` or an `F32`.
    pub fn first_lane(&mut self, a: Vector, ty: ir::Type) -> Value {
        let low = self.cast(a.0[0], if ty == I32 { I32X4 } else { F32X4 });
        self.ins().extractlane(low, 0)
    }

    /// Each lane as an `I64`, read back from a staging row: loads are cheaper than extractions.
    pub fn lanes(&mut self, a: Vector, row: i32) -> [Value; LANES] {
        let (scratch, start) = (self.scratch, STAGING + row * ROW);
        self.store(a, scratch, start);
        std::array::from_fn(|lane| self.ins().uload32(UNTRAPPED, scratch, start + 4 * lane as i32))
    }

    /// Builds a vector from `count` scalars for each quad: four of 32 bits, or two of 64.
    pub(super) fn assemble(&mut self, count: usize, mut scalar: impl FnMut(&mut Self, usize) -> Value) -> Vector {
        let [low, high] = [0, count].map(|start| {
            let first = scalar(self, start);
            let mut quad = self.ins().scalar_to_vector(if count == 4 { I32X4 } else { I64X2 }, first);
            for lane in 1..count {
                let next = scalar(self, start + lane);
                quad = self.ins().insertlane(quad, next, lane as u8);
            }
            quad
        });
        self.target.join(self, low, high)
    }
}
