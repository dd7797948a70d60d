//! Atomics, as if by one lane after another. Only memory that other threads see needs the processor's atomic
//! instructions, and lanes that share an address share one of those. Cranelift's atomics acquire and release on every
//! target.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self, AtomicRmwOp, InstBuilder};
use swrast_ir::{Access, Atomic, Binary, LANES, Memory, Type, Value};

use super::Lowerer;
use super::addresses::Place;
use super::lanes::{Source, Staged, Staging};
use super::values::{Planes, scalar_type};
use crate::vector::{Kind, Parts, UNTRAPPED, Words};

impl Lowerer<'_> {
    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) {
        let (place, inst) = (self.place(value, access), self.function.inst(value));
        if self.has_one_address(place) {
            return self.atomic_at_one_address(value, op, place);
        }
        // Without a lock to wait for, the loop over lanes would be most of the cost.
        if access.memory != Memory::Exclusive || self.liveness.is_used(value) {
            return self.atomic_by_lanes(value, op, place);
        }
        let (mut slow, data) = (None, &inst.args[access.data()..]);
        let addresses = self.valid_addresses(place, false, &mut slow);
        match op {
            Atomic::Apply(op) if inst.ty == Type::I32 && addresses.is_packed(4) => {
                let (old, operand) = (self.simd.gather(addresses, access.width, 1)[0], self.vector(data[0]));
                let new = self.simd.binary(op, Kind::Int, old, operand);
                self.simd.scatter(addresses, access.width, &[new]);
            }
            _ => {
                let data = self.stage_all(&mut Staging::default(), data);
                for n in 0..LANES {
                    let ((address, offset), lane) = (addresses.of(n, 0), self.fixed_lane(n));
                    let address = self.simd.ins().iadd_imm_s(address, i64::from(offset));
                    let data: Parts = data.iter().map(|&source| self.read_lane(source, lane)).collect();
                    self.read_modify_write(op, access.memory, address, &data);
                }
            }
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

    /// The lanes take their turns on a copy, and memory changes once.
    fn atomic_at_one_address(&mut self, value: Value, op: Atomic, place: Place) {
        let (access, inst) = (place.access, self.function.inst(value));
        let mut staging = Staging::default();
        let data = self.stage_all(&mut staging, &inst.args[access.data()..]);
        let result = self.liveness.is_used(value).then(|| self.stage_zeros(&mut staging, inst.ty));
        let (zero, done) = (self.simd.ins().iconst(I32, 0), self.new_block());
        // What the lanes' turns were counted from, if that is not the old value itself.
        let origin = self.simd.builder.append_block_param(done, I32);
        if let Some(inside) = self.first_is_in_bounds(place) {
            let next = self.new_block();
            self.simd.ins().brif(inside, next, &[], done, &[zero.into()]);
            self.enter(next);
        }
        let address = self.first_address(place);
        let address = self.simd.ins().iadd_imm_u(address, i64::from(access.displacement));
        // A sum needs no old value, so it is never tried twice.
        let is_sum = inst.ty == Type::I32 && matches!(op, Atomic::Apply(Binary::IAdd | Binary::ISub));
        if is_sum {
            let total = self.take_turns(op, zero, &data, result);
            let old = self.read_modify_write(Atomic::Apply(Binary::IAdd), access.memory, address, &[total]);
            self.jump_with(done, &[old]);
        } else {
            let ty = scalar_type(inst.ty);
            self.update(access.memory, ty, address, |lowerer, old| lowerer.take_turns(op, old, &data, result));
            self.jump_with(done, &[zero]);
        }
        self.enter(done);
        if let Some(result) = result {
            let mut planes = self.read_staged(result);
            if is_sum {
                let origin = self.simd.splat(origin);
                planes[0] = self.simd.add(planes[0], origin);
            }
            self.define_planes(value, planes);
        }
    }

    /// What the active lanes make of `start`. Each leaves what it found in `found`.
    fn take_turns(&mut self, op: Atomic, start: ir::Value, data: &[Source], found: Option<Staged>) -> ir::Value {
        let (ty, mask) = (self.simd.type_of(start), self.mask());
        let (current, bits) = (self.temporary(ty), self.bits_or_all(mask));
        self.simd.builder.def_var(current, start);
        self.for_each_lane(bits, |lowerer, lane| {
            let old = lowerer.simd.builder.use_var(current);
            if let Some(found) = found {
                lowerer.write_lane(found, lane, old);
            }
            let data: Parts = data.iter().map(|&source| lowerer.read_lane(source, lane)).collect();
            let new = lowerer.modify(op, old, &data);
            lowerer.simd.builder.def_var(current, new);
        });
        self.simd.builder.use_var(current)
    }

    fn modify(&mut self, op: Atomic, old: ir::Value, data: &[ir::Value]) -> ir::Value {
        match op {
            Atomic::Exchange => data[0],
            Atomic::CompareExchange => {
                let bits = self.simd.type_of(old).as_int();
                let [found, wanted] = [old, data[1]].map(|value| self.simd.cast(value, bits));
                let equal = self.simd.ins().icmp(IntCC::Equal, found, wanted);
                self.simd.ins().select(equal, data[0], old)
            }
            Atomic::Apply(op) if op.is_float_arithmetic() => self.exact_float_binary(op, old, data[0]),
            Atomic::Apply(op) => self.scalar_binary(op, old, data[0]),
        }
    }

    fn read_modify_write(&mut self, op: Atomic, memory: Memory, address: ir::Value, data: &[ir::Value]) -> ir::Value {
        let ty = self.simd.type_of(data[0]);
        let bits = ty.as_int();
        let words: Parts = data.iter().map(|&datum| self.simd.cast(datum, bits)).collect();
        let old = match (memory, op) {
            (Memory::Shared | Memory::Atomic, Atomic::Apply(Binary::IAdd)) => {
                self.simd.ins().atomic_rmw(bits, UNTRAPPED, AtomicRmwOp::Add, address, words[0])
            }
            (Memory::Shared | Memory::Atomic, Atomic::Exchange) => {
                self.simd.ins().atomic_rmw(bits, UNTRAPPED, AtomicRmwOp::Xchg, address, words[0])
            }
            (Memory::Shared | Memory::Atomic, Atomic::CompareExchange) => {
                self.simd.ins().atomic_cas(UNTRAPPED, address, words[1], words[0])
            }
            _ => self.update(memory, ty, address, |lowerer, old| lowerer.modify(op, old, data)),
        };
        self.simd.cast(old, ty)
    }

    /// Replaces a value in memory by what `change` makes of it, and gives the old one. The code of `change` may run
    /// several times.
    fn update(
        &mut self,
        memory: Memory,
        ty: ir::Type,
        address: ir::Value,
        change: impl FnOnce(&mut Self, ir::Value) -> ir::Value,
    ) -> ir::Value {
        if memory == Memory::Exclusive {
            let old = self.simd.ins().load(ty, UNTRAPPED, address, 0);
            let new = change(self, old);
            self.simd.ins().store(UNTRAPPED, new, address, 0);
            return old;
        }
        let (bits, retry, done) = (ty.as_int(), self.new_block(), self.new_block());
        let expected = self.simd.builder.append_block_param(retry, bits);
        // This load may be all that happens, so it has to acquire.
        let first = self.simd.load_acquire(bits, address);
        self.jump_with(retry, &[first]);
        self.simd.builder.switch_to_block(retry);
        let old = self.simd.cast(expected, ty);
        let new = change(self, old);
        let new = self.simd.cast(new, bits);
        // A minimum or maximum that changes nothing needs no lock.
        let changes = self.simd.ins().icmp(IntCC::NotEqual, new, expected);
        self.continue_if(changes, done);
        let found = self.simd.ins().atomic_cas(UNTRAPPED, address, expected, new);
        let failed = self.simd.ins().icmp(IntCC::NotEqual, found, expected);
        self.simd.ins().brif(failed, retry, &[found.into()], done, &[]);
        self.simd.builder.seal_block(retry);
        self.enter(done);
        old
    }
}
