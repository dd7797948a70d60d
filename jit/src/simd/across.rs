//! The vector operations that depend on the size of a register.

use cranelift_codegen::ir::types::{F32, F32X4, F64X2, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, Value};
use swrast_ir::{Half, LANES};

use super::{Simd, UNTRAPPED, Vector};
use crate::scratch::{ROW, STAGING};
use crate::target::Registers;
use crate::widen::StandIn;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shift {
    Left,
    Logical,
    Arithmetic,
}

/// The operand whose register takes the result of a multiply-add.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overwritten {
    Factor,
    Addend,
}

impl Simd<'_> {
    pub(super) fn is_wide(&self) -> bool {
        self.registers == Registers::Wide
    }

    pub(super) fn stand_in(&mut self, op: StandIn, a: Value, b: Value) -> Vector {
        let (ty, opcode) = op.cranelift();
        let first = self.cast(a, ty);
        let second = if a == b { first } else { self.cast(b, ty) };
        let (inst, graph) = self.ins().Binary(opcode, ty, first, second);
        Vector([graph.first_result(inst); 2])
    }

    /// `c + a * b`, or `c - a * b` with `subtract`.
    pub fn multiply_add_vectors(&mut self, operands: [Vector; 3], subtract: bool, overwritten: Overwritten) -> Vector {
        self.map(F32X4, operands, |simd, [a, b, c]| {
            if !simd.is_wide() || overwritten == Overwritten::Factor {
                let a = if subtract { simd.ins().fneg(a) } else { a };
                return simd.multiply_add(a, b, c);
            }
            // Cranelift always overwrites the first operand. A negated third one tells `widen` that the first is the
            // addend. The casts keep Cranelift from reordering the operands around a load.
            let [c, a] = [c, a].map(|operand| {
                let bits = simd.cast(operand, I32X4);
                simd.cast(bits, F32X4)
            });
            let (c, b) = (if subtract { simd.ins().fneg(c) } else { c }, simd.ins().fneg(b));
            simd.ins().fma(c, a, b)
        })
    }

    pub fn load(&mut self, ty: ir::Type, address: Value, offset: i32) -> Vector {
        let low = self.ins().load(ty, UNTRAPPED, address, offset);
        Vector([low, if self.is_wide() { low } else { self.ins().load(ty, UNTRAPPED, address, offset + 16) }])
    }

    pub fn store(&mut self, vector: Vector, address: Value, offset: i32) {
        for n in 0..self.parts() {
            // A vector of doubles would be stored as one quad.
            let part = if self.type_of(vector.0[n]) == F64X2 { self.cast(vector.0[n], I32X4) } else { vector.0[n] };
            self.ins().store(UNTRAPPED, part, address, offset + 16 * n as i32);
        }
    }

    /// Reads four lanes. Widening leaves moves of doubles at 128 bits.
    pub fn load_quad(&mut self, address: Value, offset: i32) -> Value {
        self.ins().load(F64X2, UNTRAPPED, address, offset)
    }

    pub fn store_quad(&mut self, quad: Value, address: Value, offset: i32) {
        let quad = self.cast(quad, F64X2);
        self.ins().store(UNTRAPPED, quad, address, offset);
    }

    /// Eight lanes from two sets of four.
    pub fn join(&mut self, low: Value, high: Value) -> Vector {
        if self.is_wide() { self.stand_in(StandIn::Join, low, high) } else { Vector([low, high]) }
    }

    /// Four of the lanes.
    pub fn quad(&mut self, a: Vector, half: Half) -> Value {
        match half {
            Half::High if self.is_wide() => self.stand_in(StandIn::HighQuad, a.0[0], a.0[0]).0[0],
            Half::High => a.0[1],
            Half::Low => a.0[0],
        }
    }

    /// The low lanes of `low` and the high lanes of `high`.
    pub fn halves(&mut self, low: Vector, high: Vector) -> Vector {
        if self.is_wide() { self.stand_in(StandIn::Halves, low.0[0], high.0[0]) } else { Vector([low.0[0], high.0[1]]) }
    }

    /// One bit for each lane of a mask.
    pub fn bits(&mut self, mask: Vector) -> Value {
        let Vector([low, high]) = self.map(I32X4, [mask], |simd, [part]| simd.ins().vhigh_bits(I32, part));
        if self.is_wide() {
            return low;
        }
        let high = self.ins().ishl_imm_u(high, 4);
        self.ins().bor(low, high)
    }

    /// Each lane as a scalar, read back from a staging row: loads are cheaper than extractions.
    pub fn lanes(&mut self, a: Vector, row: i32) -> [Value; LANES] {
        let (scratch, start) = (self.scratch, STAGING + row * ROW);
        self.store(a, scratch, start);
        std::array::from_fn(|lane| self.ins().uload32(UNTRAPPED, scratch, start + 4 * lane as i32))
    }

    /// Builds a vector from `count` scalars for each quad, of 32 or 64 bits.
    pub fn assemble(&mut self, count: usize, mut scalar: impl FnMut(&mut Self, usize) -> Value) -> Vector {
        let [low, high] = [0, count].map(|start| {
            let first = scalar(self, start);
            let mut quad = self.ins().scalar_to_vector(if count == 4 { I32X4 } else { I64X2 }, first);
            for lane in 1..count {
                let next = scalar(self, start + lane);
                quad = self.ins().insertlane(quad, next, lane as u8);
            }
            quad
        });
        self.join(low, high)
    }

    /// Reads a word for each lane, from an address and a displacement.
    pub fn load_words(&mut self, place: impl Fn(usize) -> (Value, i32)) -> Vector {
        let load = |simd: &mut Self, ty: ir::Type, lane: usize| {
            let (address, offset) = place(lane);
            simd.ins().load(ty, UNTRAPPED, address, offset)
        };
        if !self.is_wide() {
            return self.assemble(4, |simd, lane| load(simd, I32, lane));
        }
        // Broadcasts and blends leave the shuffle unit free, for which insertions would queue.
        let [low, high] = [0, 4].map(|quad| {
            let [first, second] = [quad, quad + 2].map(|pair| {
                let [even, odd] = [pair, pair + 1].map(|lane| {
                    let word = load(self, F32, lane);
                    self.splat(word).0[0]
                });
                self.stand_in(StandIn::Alternate, even, odd).0[0]
            });
            self.stand_in(StandIn::AlternatePairs, first, second)
        });
        self.halves(low, high)
    }

    /// Lane 0 in every lane.
    pub fn spread_first_lane(&mut self, a: Vector) -> Vector {
        if !self.is_wide() {
            let low = Vector([a.0[0]; 2]);
            return self.pick(low, low, [0; 4]);
        }
        let zeros = self.word(0);
        self.permute(a, zeros)
    }

    /// Lane `i` takes the lane that `indices[i]` names, modulo 8.
    pub fn permute(&mut self, a: Vector, indices: Vector) -> Vector {
        if self.is_wide() {
            return self.stand_in(StandIn::Permute, indices.0[0], a.0[0]);
        }
        let scratch = self.scratch;
        self.store(a, scratch, STAGING + ROW);
        let indices = self.and_word(indices, LANES as u32 - 1);
        let offsets = self.shift_by(Shift::Left, indices, 2);
        let offsets = self.lanes(offsets, 0);
        self.assemble(4, |simd, lane| {
            let address = simd.ins().iadd(scratch, offsets[lane]);
            simd.ins().load(I32, UNTRAPPED, address, STAGING + ROW)
        })
    }

    /// Shifts each lane by its own amount, modulo 32.
    pub fn shift_each(&mut self, shift: Shift, a: Vector, amounts: Vector) -> Vector {
        if self.is_wide() {
            let amounts = self.and_word(amounts, 31);
            let op = match shift {
                Shift::Left => StandIn::ShiftLeft,
                Shift::Logical => StandIn::ShiftLogical,
                Shift::Arithmetic => StandIn::ShiftArithmetic,
            };
            return self.stand_in(op, a.0[0], amounts.0[0]);
        }
        // One step for each bit of the amount. A blend looks at the sign bit alone.
        (0..5).fold(a, |a, bit| {
            let wanted = self.shift_by(Shift::Left, amounts, 31 - bit);
            let shifted = self.shift_by(shift, a, 1 << bit);
            self.blend(wanted, shifted, a)
        })
    }

    /// The high halves of the unsigned products.
    pub fn multiply_high(&mut self, a: Vector, b: Vector) -> Vector {
        let odd = [a, b].map(|x| self.pick(x, x, [1, 1, 3, 3]));
        let [even, odd] = [[a, b], odd].map(|[a, b]| {
            if self.is_wide() {
                return self.stand_in(StandIn::MultiplyEven, a.0[0], b.0[0]);
            }
            self.map(I64X2, [a, b], |simd, factors| {
                let low = simd.ins().iconst(I64, i64::from(u32::MAX));
                let low = simd.ins().splat(I64X2, low);
                let [a, b] = factors.map(|factor| simd.ins().band(factor, low));
                simd.ins().imul(a, b)
            })
        });
        let highs = self.pick(even, odd, [1, 3, 5, 7]);
        self.pick(highs, highs, [0, 2, 1, 3])
    }
}
