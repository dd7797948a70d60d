//! Work on single lanes, and operations that look across lanes.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use swrast_ir::{Half, LANES, Op, Type, Value};

use super::Lowerer;
use super::values::{Planes, word_type};
use crate::scratch::{ROW, STAGING};
use crate::vector::{Parts, UNTRAPPED};

pub(super) const ALL_LANES: i64 = (1 << LANES) - 1;

/// Hands out the staging rows for one instruction.
#[derive(Default)]
pub(super) struct Staging {
    rows: i32,
}

/// Rows that hold a value.
#[derive(Clone, Copy)]
pub(super) struct Staged {
    offset: i32,
    ty: Type,
}

/// A value that can be read in any lane.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Uniform(ir::Value),
    Rows(Staged),
}

/// The address of one lane's word in the first row of scratch memory.
#[derive(Clone, Copy)]
pub(super) struct Lane(ir::Value);

impl Staging {
    pub fn reserve(&mut self, ty: Type) -> Staged {
        let staged = Staged { offset: STAGING + self.rows * ROW, ty };
        self.rows += ty.words() as i32;
        staged
    }
}

impl Lowerer<'_> {
    pub(super) fn stage(&mut self, staging: &mut Staging, value: Value) -> Source {
        if self.is_uniform(value) {
            return Source::Uniform(self.scalar(value));
        }
        let (staged, planes) = (staging.reserve(self.function.ty(value)), self.planes(value));
        self.store_planes(&planes, self.simd.scratch, staged.offset);
        Source::Rows(staged)
    }

    pub(super) fn stage_zeros(&mut self, staging: &mut Staging, ty: Type) -> Staged {
        let (staged, zero) = (staging.reserve(ty), self.simd.word(0));
        self.store_planes(&[zero; 2][..ty.words() as usize], self.simd.scratch, staged.offset);
        staged
    }

    pub(super) fn read_staged(&mut self, staged: Staged) -> Planes {
        self.load_planes(staged.ty, self.simd.scratch, staged.offset)
    }

    /// The lane with this `I32` number.
    pub(super) fn lane(&mut self, index: ir::Value) -> Lane {
        let index = self.simd.ins().uextend(I64, index);
        let (scratch, bytes) = (self.simd.scratch, self.simd.ins().ishl_imm_u(index, 2));
        Lane(self.simd.ins().iadd(scratch, bytes))
    }

    pub(super) fn fixed_lane(&mut self, index: usize) -> Lane {
        let scratch = self.simd.scratch;
        Lane(self.simd.ins().iadd_imm_u(scratch, 4 * index as i64))
    }

    pub(super) fn read_lane(&mut self, source: Source, lane: Lane) -> ir::Value {
        match source {
            Source::Uniform(scalar) => scalar,
            Source::Rows(Staged { offset, ty }) => {
                let word = |n: i32| self.simd.ins().load(word_type(ty), UNTRAPPED, lane.0, offset + n * ROW);
                let words: Parts = (0..ty.words() as i32).map(word).collect();
                self.unsplit(&words, ty)
            }
        }
    }

    pub(super) fn write_lane(&mut self, staged: Staged, lane: Lane, scalar: ir::Value) {
        for (n, word) in self.split(scalar, staged.ty).into_iter().enumerate() {
            self.simd.ins().store(UNTRAPPED, word, lane.0, staged.offset + n as i32 * ROW);
        }
    }

    /// Writes a loop over the set bits of `bits`, from the lowest.
    pub(super) fn for_each_lane(&mut self, bits: ir::Value, body: impl FnOnce(&mut Self, Lane)) {
        let (again, done) = (self.new_block(), self.new_block());
        let remaining = self.simd.builder.append_block_param(again, I32);
        self.simd.ins().brif(bits, again, &[bits.into()], done, &[]);
        self.simd.builder.switch_to_block(again);
        self.inherit_coldness(again);
        let index = self.simd.ins().ctz(remaining);
        let lane = self.lane(index);
        body(self, lane);
        let below = self.simd.ins().iadd_imm_s(remaining, -1);
        let rest = self.simd.ins().band(remaining, below);
        self.simd.ins().brif(rest, again, &[rest.into()], done, &[]);
        self.simd.builder.seal_block(again);
        self.enter(done);
        self.inherit_coldness(done);
    }

    fn inherit_coldness(&mut self, block: ir::Block) {
        if self.is_cold {
            self.simd.builder.set_cold_block(block);
        }
    }

    pub(super) fn across_lanes(&mut self, value: Value) {
        let inst = self.function.inst(value);
        let planes: Planes = match (inst.op, &inst.args[..]) {
            (Op::Ballot, &[condition]) => {
                let mask = self.vector(condition);
                let bits = self.simd.bits(mask);
                return self.define_scalar(value, bits);
            }
            (Op::Shuffle, &[a, index]) if self.is_uniform(value) => {
                let source = self.stage(&mut Staging::default(), a);
                let index = self.scalar(index);
                let index = self.simd.ins().band_imm_u(index, LANES as i64 - 1);
                let lane = self.lane(index);
                let scalar = self.read_lane(source, lane);
                return self.define_scalar(value, scalar);
            }
            (Op::Shuffle, &[a, index]) => {
                let indices = self.vector(index);
                self.planes(a).into_iter().map(|plane| self.simd.permute(plane, indices)).collect()
            }
            (Op::QuadSwizzle(pattern), &[a]) => {
                self.planes(a).into_iter().map(|plane| self.simd.swizzle_quads(plane, pattern)).collect()
            }
            (Op::Halves, &[low, high]) => {
                let (low, high) = (self.planes(low), self.planes(high));
                low.into_iter().zip(high).map(|(low, high)| self.simd.halves(low, high)).collect()
            }
            _ => Planes::from_slice(&[self.mask_or_ones()]),
        };
        self.define_planes(value, planes);
    }

    /// An address as it is in the first lane of a quad.
    fn quad_address(&mut self, address: Value, half: Half) -> ir::Value {
        let source = self.stage(&mut Staging::default(), address);
        let lane = self.fixed_lane(if half == Half::Low { 0 } else { 4 });
        self.read_lane(source, lane)
    }

    pub(super) fn quad_load(&mut self, value: Value, displacement: u32) {
        let args = &self.function.inst(value).args;
        let addresses =
            [(args[0], Half::Low), (args[1], Half::High)].map(|(address, half)| self.quad_address(address, half));
        let vector = self.simd.load_quads(addresses, displacement as i32);
        self.define_vector(value, vector);
    }

    pub(super) fn quad_store(&mut self, value: Value, half: Half, displacement: u32) {
        let args = &self.function.inst(value).args;
        let (address, data) = (self.quad_address(args[0], half), self.vector(args[1]));
        let mask = (self.function.as_const(args[2]) != Some(1)).then(|| self.vector(args[2]));
        self.simd.store_half(data, half, mask, address, displacement as i32);
    }
}
