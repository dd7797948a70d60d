//! Atomics, one lane after another. Only memory that other threads see needs the processor's atomic instructions.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AtomicRmwOp, InstBuilder};
use swrast_ir::{Access, Atomic, Binary, LANES, Memory, Value};

use super::Lowerer;
use super::lanes::Staging;
use super::memory::Place;
use super::transfer::Words;
use super::values::{Parts, Planes};
use crate::simd::UNTRAPPED;

impl Lowerer<'_> {
    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) {
        let (place, inst) = (self.place(value, access), self.function.inst(value));
        // Without a lock to wait for, the loop over lanes would be most of the cost.
        if access.memory != Memory::Exclusive || self.liveness.is_used(value) {
            return self.atomic_by_lanes(value, op, place);
        }
        let mut slow = None;
        let addresses = self.valid_addresses(place, false, &mut slow);
        let mut staging = Staging::default();
        let data = self.stage_all(&mut staging, &inst.args[access.data()..]);
        for n in 0..LANES {
            let ((address, offset), lane) = (addresses.of(n, 0), self.fixed_lane(n));
            let address = self.simd.ins().iadd_imm_s(address, i64::from(offset));
            let data: Parts = data.iter().map(|&source| self.read_lane(source, lane)).collect();
            self.read_modify_write(op, access.memory, address, &data);
        }
        self.or_slowly(Words::new(), slow, |lowerer| {
            lowerer.atomic_by_lanes(value, op, place);
            Words::new()
        });
    }

    fn atomic_by_lanes(&mut self, value: Value, op: Atomic, place: Place) {
        let (access, inst) = (place.access, self.function.inst(value));
        let mut staging = Staging::default();
        let data = self.stage_all(&mut staging, &inst.args[access.data()..]);
        let result = self.liveness.is_used(value).then(|| self.stage_zeros(&mut staging, inst.ty));
        self.for_each_address(place, &mut staging, |lowerer, lane, address| {
            let address = lowerer.simd.ins().iadd_imm_u(address, i64::from(access.displacement));
            let data: Parts = data.iter().map(|&source| lowerer.read_lane(source, lane)).collect();
            let old = lowerer.read_modify_write(op, access.memory, address, &data);
            if let Some(result) = result {
                lowerer.write_lane(result, lane, old);
            }
        });
        if let Some(result) = result {
            let planes: Planes = self.read_staged(result);
            self.define_planes(value, planes);
        }
    }

    fn read_modify_write(&mut self, op: Atomic, memory: Memory, address: ir::Value, data: &[ir::Value]) -> ir::Value {
        let ty = self.simd.type_of(data[0]);
        let bits = ty.as_int();
        let words: Parts = data.iter().map(|&datum| self.simd.cast(datum, bits)).collect();
        let modify = |lowerer: &mut Self, old: ir::Value| match op {
            Atomic::Exchange => words[0],
            Atomic::CompareExchange => {
                let equal = lowerer.simd.ins().icmp(IntCC::Equal, old, words[1]);
                lowerer.simd.ins().select(equal, words[0], old)
            }
            Atomic::Apply(op) => {
                let old = lowerer.simd.cast(old, ty);
                let new = lowerer.scalar_binary(op, old, data[0]);
                lowerer.simd.cast(new, bits)
            }
        };
        let old = match op {
            _ if memory == Memory::Exclusive => {
                let old = self.simd.ins().load(bits, UNTRAPPED, address, 0);
                let new = modify(self, old);
                self.simd.ins().store(UNTRAPPED, new, address, 0);
                old
            }
            Atomic::Apply(Binary::IAdd) => {
                self.simd.ins().atomic_rmw(bits, UNTRAPPED, AtomicRmwOp::Add, address, words[0])
            }
            Atomic::Exchange => self.simd.ins().atomic_rmw(bits, UNTRAPPED, AtomicRmwOp::Xchg, address, words[0]),
            Atomic::CompareExchange => self.simd.ins().atomic_cas(UNTRAPPED, address, words[1], words[0]),
            Atomic::Apply(_) => {
                let (retry, done) = (self.new_block(), self.new_block());
                let expected = self.simd.builder.append_block_param(retry, bits);
                let first = self.simd.ins().load(bits, UNTRAPPED, address, 0);
                self.jump_with(retry, &[first]);
                self.simd.builder.switch_to_block(retry);
                let new = modify(self, expected);
                // A minimum or maximum that changes nothing needs no lock.
                let changes = self.simd.ins().icmp(IntCC::NotEqual, new, expected);
                self.continue_if(changes, done);
                let found = self.simd.ins().atomic_cas(UNTRAPPED, address, expected, new);
                let failed = self.simd.ins().icmp(IntCC::NotEqual, found, expected);
                self.simd.ins().brif(failed, retry, &[found.into()], done, &[]);
                self.simd.builder.seal_block(retry);
                self.enter(done);
                expected
            }
        };
        self.simd.cast(old, ty)
    }
}
