//! Slots in memory: one row for each word, with indices clamped to the slot.

use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self, InstBuilder};
use swrast_ir::{Binary, Op, Slot, Type, Value, Width};

use super::Lowerer;
use super::values::Planes;
use crate::scratch::{MAX_BYTES, ROW};
use crate::vector::{Addresses, Shift};

/// Where a slot starts: in scratch memory, or in each subgroup's frame.
#[derive(Clone, Copy)]
pub(super) struct Home {
    start: i32,
    is_in_frame: bool,
}

impl Lowerer<'_> {
    /// The addresses of each word of a value of type `ty` in a slot.
    fn local_addresses(&mut self, slot: Slot, ty: Type, index: Value) -> impl Iterator<Item = Addresses> + use<> {
        let words = self.function.slot_words(slot).max(2);
        let home = self.slots.get(&slot).copied();
        let home = home.unwrap_or_else(|| Home { start: self.allocate(words), is_in_frame: self.workgroup.is_some() });
        self.slots.insert(slot, home);
        let last = self.function.slot_words(slot).saturating_sub(ty.words()).min(MAX_BYTES as u32 / ROW as u32 - 4);
        let (memory, start) = (if home.is_in_frame { self.private_memory() } else { self.simd.scratch }, home.start);
        let strided = |first: ir::Value, displacement: i32| Addresses::Strided { first, displacement, stride: 4 };
        let first = if let Some(index) = self.function.as_const(index) {
            strided(memory, start + (index as u32).min(last) as i32 * ROW)
        } else if let Some((base, step)) = self.confined_sum(index, last).filter(|_| self.is_uniform(index)) {
            let base = self.scalar(base);
            strided(self.simd.indexed(memory, base, ROW.ilog2()), start + step as i32 * ROW)
        } else if self.is_uniform(index) {
            let (index, last) = (self.scalar(index), self.simd.ins().iconst(I32, i64::from(last)));
            let index = self.simd.ins().umin(index, last);
            strided(self.simd.indexed(memory, index, ROW.ilog2()), start)
        } else {
            let (index, last) = (self.vector(index), self.simd.word(last));
            let index = self.simd.umin(index, last);
            let (rows, columns) = (self.simd.shift_by(Shift::Left, index, ROW.ilog2()), self.simd.ramp(0, 4));
            let offsets = self.simd.add(rows, columns);
            let each = self.simd.lanes(offsets, 0).map(|offset| self.simd.ins().iadd(memory, offset));
            Addresses::Scattered { each, displacement: start }
        };
        (0..ty.words() as i32).map(move |n| {
            let mut word = first;
            let (Addresses::Strided { displacement, .. } | Addresses::Scattered { displacement, .. }) = &mut word;
            *displacement += n * ROW;
            word
        })
    }

    /// The terms of an index that is a minimum plus a constant, if that cannot exceed `last`.
    fn confined_sum(&self, index: Value, last: u32) -> Option<(Value, u32)> {
        let with_constant = |op: Binary, value: Value| {
            let inst = Some(self.function.inst(value)).filter(|inst| inst.op == Op::Binary(op))?;
            Some((inst.args[0], self.function.as_const(inst.args[1])? as u32))
        };
        let (base, step) = with_constant(Binary::IAdd, index)?;
        let (_, most) = with_constant(Binary::UMin, base)?;
        (self.is_uniform(base) && most.checked_add(step)? <= last).then_some((base, step))
    }

    pub(super) fn load_local(&mut self, value: Value, slot: Slot) {
        let inst = self.function.inst(value);
        let mut planes: Planes = self
            .local_addresses(slot, inst.ty, inst.args[0])
            .map(|word| self.simd.gather(word, Width::W32, 1)[0])
            .collect();
        // A word that was never set, or set as another type, must still make a mask: a select that mixed the bits of its
        // operands would break the bounds that have been proven for it.
        if inst.ty == Type::Bool {
            planes[0] = self.simd.shift_by(Shift::Arithmetic, planes[0], 31);
        }
        self.define_planes(value, planes);
    }

    pub(super) fn store_local(&mut self, value: Value, slot: Slot) {
        let args = &self.function.inst(value).args;
        let (words, mask) = (self.local_addresses(slot, self.function.ty(args[1]), args[0]), self.mask());
        for (word, mut plane) in words.zip(self.planes(args[1])) {
            if let Some(mask) = mask {
                let old = self.simd.gather(word, Width::W32, 1)[0];
                plane = self.simd.select(mask, plane, old);
            }
            self.simd.scatter(word, Width::W32, &[plane]);
        }
    }
}
