//! Removes moves between a vector register and a spill slot that already hold the same value.
//!
//! Cranelift's allocator stores a value again whenever it takes the register back, so a loop that reads more invariants
//! than it has registers would write each of them out in every iteration.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::flow::{Flow, falls_through};
use super::registers::{WIDE_BYTES, number};

/// For each vector register, the offset of a spill slot that holds the same.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Copies([Option<u32>; 16]);

impl Copies {
    fn meet(self, other: Copies) -> Copies {
        Copies(std::array::from_fn(|n| self.0[n].filter(|_| self.0[n] == other.0[n])))
    }

    /// Moves past an instruction, and says whether it changes nothing.
    fn step(&mut self, instruction: &Instruction) -> bool {
        let slot = (instruction.memory_base() == Register::RSP).then(|| instruction.memory_displacement32());
        let [first, second] = [0, 1].map(|n| number(instruction.op_register(n)).map(|number| number as usize));
        match (instruction.code(), first, second) {
            (Code::VEX_Vmovups_ymm_ymmm256, Some(to), _) => {
                let source = second.map_or(slot, |from| self.0[from]);
                return std::mem::replace(&mut self.0[to], source) == source && source.is_some();
            }
            (Code::VEX_Vmovups_ymmm256_ymm, _, Some(from)) if slot.is_some() => {
                if self.0[from] == slot {
                    return true;
                }
                self.overwrite(instruction.memory_displacement32());
                self.0[from] = slot;
            }
            (_, Some(written), _) => self.0[written] = None,
            _ if instruction.mnemonic() == Mnemonic::Call => *self = Copies::default(),
            _ => {
                slot.filter(|_| instruction.op0_kind() == OpKind::Memory).into_iter().for_each(|at| self.overwrite(at))
            }
        }
        false
    }

    fn overwrite(&mut self, offset: u32) {
        for copy in &mut self.0 {
            copy.take_if(|slot| slot.abs_diff(offset) < WIDE_BYTES as u32);
        }
    }
}

pub(super) fn remove_needless_moves(code: &mut Vec<Instruction>) {
    let flow = Flow::new(code);
    // What holds on every way to a branch target that has been seen so far.
    let mut arriving: rustc_hash::FxHashMap<usize, Copies> = Default::default();
    let (mut gone, mut changed) = (vec![false; code.len()], true);
    while std::mem::take(&mut changed) {
        let mut current = Some(Copies::default());
        for (n, instruction) in code.iter().enumerate() {
            if flow.is_target[n] {
                current = current.into_iter().chain(arriving.get(&n).copied()).reduce(Copies::meet);
            }
            let Some(copies) = &mut current else { continue };
            gone[n] = copies.step(instruction);
            if let Some(target) = flow.targets[n] {
                let met = arriving.get(&target).map_or(*copies, |earlier| earlier.meet(*copies));
                changed |= arriving.insert(target, met) != Some(met) && target <= n;
            }
            current.take_if(|_| !falls_through(instruction));
        }
    }
    flow.remove(code, &gone);
}
