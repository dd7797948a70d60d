//! What each instruction does to a subgroup and to memory.

use std::array::from_fn;

use super::{ALL, Block, Lanes, Machine, Subgroup, lanes};
use crate::{Access, Atomic, CALL_SLOTS, Half, Inst, LANES, Op, Slot, Type, Value, Width};

impl Machine {
    fn read(&self, address: u64, width: Width) -> u64 {
        self.memory(address)[..width.bytes() as usize].iter().rev().fold(0, |bits, &byte| (bits << 8) | u64::from(byte))
    }

    fn write(&mut self, address: u64, width: Width, bits: u64) {
        let size = width.bytes() as usize;
        self.memory_mut(address)[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}

/// The address of a lane's first component, unless the check fails.
fn address(access: Access, args: &[Lanes], lane: usize) -> Option<u64> {
    let offset = args[1][lane];
    (!access.checked || offset < args[2][lane]).then(|| args[0][lane] + offset + u64::from(access.displacement))
}

/// A value as it stands in memory, where true is all ones.
fn stored(ty: Type, bits: u64) -> u64 {
    if ty == Type::Bool { bits * u64::from(u32::MAX) } else { bits }
}

impl Subgroup<'_> {
    pub(super) fn instruction(&mut self, machine: &mut Machine, value: Value) {
        let inst = self.function.inst(value);
        let args: Vec<Lanes> = inst.args.iter().map(|arg| self.values[arg.index()]).collect();
        let mut results = vec![[0; LANES]; inst.op.results()];
        match inst.op {
            Op::Active => results[0] = from_fn(|lane| u64::from(self.mask >> lane) & 1),
            Op::Ballot => results[0] = [self.ballot(inst.args[0]).into(); LANES],
            Op::Shuffle => results[0] = from_fn(|lane| args[0][args[1][lane] as usize % LANES]),
            Op::QuadSwizzle(pattern) => {
                results[0] = from_fn(|lane| args[0][(lane & 4) + usize::from(pattern[lane % 4])])
            }
            Op::OfPart => unreachable!("subgroups are joined before they are interpreted"),
            Op::Halves => results[0] = from_fn(|lane| args[lane / 4][lane]),
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                self.access(machine, inst, access, &args, &mut results);
            }
            Op::QuadLoad(displacement) => {
                let at = |lane: usize| args[lane / 4][lane & 4] + u64::from(displacement) + lane as u64 % 4 * 4;
                results[0] = from_fn(|lane| machine.read(at(lane), Width::W32));
            }
            Op::QuadStore(half, displacement) => {
                let quad = if half == Half::Low { 0x0f } else { 0xf0 };
                for lane in lanes(quad & self.ballot(inst.args[2])) {
                    let at = args[0][lane & 4] + u64::from(displacement) + lane as u64 % 4 * 4;
                    machine.write(at, Width::W32, args[1][lane]);
                }
            }
            Op::LoadLocal(slot) => {
                for lane in lanes(ALL) {
                    let words = self.local_words(slot, inst.ty, args[0][lane]).rev();
                    let word = |index| self.slots.get(&(slot, index)).map_or(0, |words| u64::from(words[lane]));
                    results[0][lane] = words.fold(0, |bits, index| (bits << 32) | word(index)) & inst.ty.bit_mask();
                }
            }
            Op::StoreLocal(slot) => {
                let ty = self.function.ty(inst.args[1]);
                for lane in lanes(self.mask) {
                    for (n, index) in self.local_words(slot, ty, args[0][lane]).enumerate() {
                        self.slots.entry((slot, index)).or_default()[lane] =
                            (stored(ty, args[1][lane]) >> (32 * n)) as u32;
                    }
                }
            }
            // There is only one thread here, and each subgroup has values of its own.
            Op::Forget(_) | Op::Fence(_) => {}
            Op::Save | Op::Restore => results[0] = args[0],
            Op::Call { uniforms, .. } => self.call(machine, inst, uniforms.into(), &args, &mut results),
            op => {
                let from = self.function.ty(inst.args[0]);
                let lane = |lane: usize| args.iter().map(|arg| arg[lane]).collect::<Vec<_>>();
                let evaluate = |n| self.function.denormals().evaluate(op, from, inst.ty, &lane(n));
                results[0] = from_fn(|n| evaluate(n).expect("an arithmetic operation"));
            }
        }
        self.values[value.index()..][..results.len()].copy_from_slice(&results);
    }

    fn local_words(&self, slot: Slot, ty: Type, index: u64) -> std::ops::Range<u32> {
        let start = (index as u32).min(self.function.slot_words(slot).saturating_sub(ty.words()));
        start..start + ty.words()
    }

    fn access(&self, machine: &mut Machine, inst: &Inst, access: Access, args: &[Lanes], results: &mut [Lanes]) {
        let data = &args[access.data()..];
        for lane in lanes(self.mask) {
            let Some(start) = address(access, args, lane) else { continue };
            for n in 0..usize::from(access.count) {
                let at = start + n as u64 * u64::from(access.width.bytes());
                let old = machine.read(at, access.width);
                if let Some(result) = results.get_mut(n) {
                    result[lane] = old;
                }
                let new = match inst.op {
                    Op::Store(_) | Op::Atomic(Atomic::Exchange, _) => Some(data[n][lane]),
                    Op::Atomic(Atomic::CompareExchange, _) => (old == data[1][lane]).then_some(data[0][lane]),
                    Op::Atomic(Atomic::Apply(op), _) => {
                        self.function.denormals().evaluate(Op::Binary(op), inst.ty, inst.ty, &[old, data[0][lane]])
                    }
                    _ => None,
                };
                if let Some(new) = new {
                    machine.write(at, access.width, new);
                }
            }
        }
    }

    fn call(&self, machine: &mut Machine, inst: &Inst, uniforms: usize, args: &[Lanes], results: &mut [Lanes]) {
        let (shared, inputs) = args.split_at(1 + uniforms);
        let mut remaining = self.mask;
        while let Some(first) = lanes(remaining).next() {
            let same = |lane: &usize| shared.iter().all(|arg| arg[*lane] == arg[first]);
            let mask: u32 = lanes(remaining).filter(same).map(|lane| 1 << lane).sum();
            let mut block: Block = [[0; LANES]; CALL_SLOTS];
            for ((row, input), &arg) in block.iter_mut().zip(inputs).zip(&inst.args[1 + uniforms..]) {
                *row = input.map(|bits| stored(self.function.ty(arg), bits) as u32);
            }
            let registers = from_fn(|n| shared.get(n + 1).map_or(0, |arg| arg[first]));
            machine.helpers.as_mut().expect("helpers for a call")(shared[0][first], &mut block, mask, registers);
            for (result, row) in results.iter_mut().zip(block) {
                lanes(mask).for_each(|lane| result[lane] = row[lane].into());
            }
            remaining &= !mask;
        }
    }
}
