//! The branches of decoded machine code, and removing instructions from between them.

use iced_x86::{Instruction, Mnemonic, OpKind};
use rustc_hash::FxHashMap;

pub(super) fn falls_through(instruction: &Instruction) -> bool {
    !matches!(instruction.mnemonic(), Mnemonic::Ret | Mnemonic::Jmp | Mnemonic::Ud2)
}

/// Where each instruction branches to, and whether any branches to it.
pub(super) struct Flow {
    pub targets: Vec<Option<usize>>,
    pub is_target: Vec<bool>,
}

impl Flow {
    pub fn new(code: &[Instruction]) -> Flow {
        let is_branch = |instruction: &&Instruction| instruction.op0_kind() == OpKind::NearBranch64;
        let mut positions: FxHashMap<u64, usize> =
            code.iter().filter(is_branch).map(|branch| (branch.near_branch64(), 0)).collect();
        let mut note = |(n, instruction): (usize, &Instruction)| {
            positions.get_mut(&instruction.ip()).map(|position| *position = n).is_some()
        };
        let is_target = code.iter().enumerate().map(&mut note).collect();
        let target = |instruction| Some(instruction).filter(is_branch).map(|branch| positions[&branch.near_branch64()]);
        Flow { targets: code.iter().map(target).collect(), is_target }
    }

    /// Removes the instructions that are `gone`, none of which is the last or a branch. A branch to one goes to the next.
    pub fn remove(self, code: &mut Vec<Instruction>, gone: &[bool]) {
        for (n, target) in self.targets.into_iter().enumerate() {
            if let Some(next) = target.filter(|&target| gone[target]).and_then(|from| (from..).find(|&m| !gone[m])) {
                let address = code[next].ip();
                code[n].set_near_branch64(address);
            }
        }
        let mut gone = gone.iter();
        code.retain(|_| gone.next() == Some(&false));
    }
}
