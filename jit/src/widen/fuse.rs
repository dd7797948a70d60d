//! Folds vector loads into the instructions that use them, and drops those that nothing uses.
//!
//! Cranelift reads each constant and each spilled value into a register first. That is about one instruction in
//! four of a typical shader.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::flow::{Flow, falls_through};
use super::registers::{copy_memory_operand, number};

/// How far a load may move down to its user.
const WINDOW: usize = 6;

/// A set of vector registers.
type Set = u16;

fn bit(register: Register) -> Set {
    number(register).map_or(0, |number| 1 << number)
}

/// Mnemonics are in alphabetical order, and of those that occur here only the AVX ones start with a V.
fn is_vex(instruction: &Instruction) -> bool {
    (Mnemonic::Vaddpd..=Mnemonic::Vzeroupper).contains(&instruction.mnemonic())
}

fn is_fused_multiply(instruction: &Instruction) -> bool {
    (Mnemonic::Vfmadd132pd..=Mnemonic::Vfnmsub231ss).contains(&instruction.mnemonic())
}

/// The registers that an instruction reads, and those that it replaces without reading.
fn effect(instruction: &Instruction) -> (Set, Set) {
    use Mnemonic::*;
    let operand = |n: u32| if n < instruction.op_count() { bit(instruction.op_register(n)) } else { 0 };
    let (first, sources) = (operand(0), operand(1) | operand(2) | operand(3));
    match instruction.mnemonic() {
        Call => (0, Set::MAX),
        // These give a constant whatever the register holds, and Cranelift names any.
        Vpxor | Vxorps | Vxorpd | Vpcmpeqd if operand(1) == operand(2) => (0, first),
        Vucomiss | Vucomisd => (first | sources, 0),
        _ if !is_vex(instruction) || is_fused_multiply(instruction) => (first | sources, 0),
        _ => (sources, first),
    }
}

/// For each instruction, the registers that may be read after it.
fn liveness(code: &[Instruction], Flow { targets, is_target }: &Flow) -> Vec<Set> {
    let steps: Vec<_> = code
        .iter()
        .zip(targets)
        .map(|(instruction, &target)| (effect(instruction), target, falls_through(instruction)))
        .collect();
    let (mut before, mut after, mut changed) = (vec![0; code.len() + 1], vec![0; code.len()], true);
    while std::mem::take(&mut changed) {
        for (n, &((reads, replaces), target, falls_through)) in steps.iter().enumerate().rev() {
            after[n] = target.map_or(0, |target| before[target]) | if falls_through { before[n + 1] } else { 0 };
            let live = reads | (after[n] & !replaces);
            changed |= std::mem::replace(&mut before[n], live) != live && is_target[n];
        }
    }
    after
}

/// `user` with the register that `load` fills replaced by the memory that it reads, if it has such a form.
fn fused(load: &Instruction, mut user: Instruction) -> Option<Instruction> {
    use Mnemonic::*;
    let loaded = bit(load.op0_register());
    let commutes = matches!(
        user.mnemonic(),
        Vaddps
            | Vmulps
            | Vandps
            | Vorps
            | Vxorps
            | Vpand
            | Vpor
            | Vpxor
            | Vpaddd
            | Vpmulld
            | Vpcmpeqd
            | Vpminsd
            | Vpmaxsd
            | Vpminud
            | Vpmaxud
            | Vfmadd231ps
            | Vfnmadd231ps
    );
    // The form of the instruction that has the last two operands the other way round.
    let mirrored = match user.mnemonic() {
        Vfmadd213ps => Some(Code::VEX_Vfmadd132ps_ymm_ymm_ymmm256),
        Vfnmadd213ps => Some(Code::VEX_Vfnmadd132ps_ymm_ymm_ymmm256),
        _ => commutes.then_some(user.code()),
    };
    let last = match (load.code(), user.mnemonic()) {
        (Code::VEX_Vmovss_xmm_m32, Vbroadcastss) => {
            user.set_code(Code::VEX_Vbroadcastss_ymm_m32);
            1
        }
        (Code::VEX_Vmovupd_xmm_xmmm128, Vinserti128) => 2,
        (Code::VEX_Vmovups_ymm_ymmm256, mnemonic) if user.op0_register().is_ymm() => match mnemonic {
            Vsubps | Vdivps | Vminps | Vmaxps | Vcmpps | Vandnps | Vpandn | Vpsubd | Vpcmpgtd | Vblendvps
            | Vfmadd132ps | Vfnmadd132ps => 2,
            Vmovups => 1,
            _ if mirrored.is_some() => 2,
            _ => return None,
        },
        _ => return None,
    };
    let uses = (u32::from(!is_fused_multiply(&user))..user.op_count()).filter(|&n| bit(user.op_register(n)) == loaded);
    if uses.count() != 1 || user.op_kind(last) != OpKind::Register {
        return None;
    }
    if let Some(mirrored) = mirrored.filter(|_| bit(user.op1_register()) == loaded) {
        user.set_code(mirrored);
        user.set_op1_register(user.op2_register());
    } else if bit(user.op_register(last)) != loaded {
        return None;
    }
    copy_memory_operand(load, &mut user, last);
    Some(user)
}

pub(super) fn fuse_loads(code: &mut Vec<Instruction>) {
    let flow = Flow::new(code);
    let (live_after, is_target) = (liveness(code, &flow), &flow.is_target);
    let mut gone = vec![false; code.len()];
    for n in 0..code.len() {
        let (load, loaded) = (code[n], bit(code[n].op0_register()));
        gone[n] = load.code() == Code::VEX_Vmovups_ymm_ymmm256 && live_after[n] & loaded == 0;
        if gone[n] || loaded == 0 || load.op1_kind() != OpKind::Memory {
            continue;
        }
        // What only writes a vector register changes neither the address nor the memory, and is no fence.
        let passable =
            (n + 1..code.len()).take(WINDOW).take_while(|&m| !is_target[m] && bit(code[m].op0_register()) != 0);
        let touches = |&m: &usize| {
            let (reads, replaces) = effect(&code[m]);
            (reads | replaces) & loaded != 0
        };
        let Some(m) = passable.into_iter().find(touches) else { continue };
        let (reads, replaces) = effect(&code[m]);
        let is_last_use = reads & loaded != 0 && (live_after[m] & !replaces) & loaded == 0;
        if let Some(user) = fused(&load, code[m]).filter(|_| is_last_use) {
            (code[m], gone[n]) = (user, true);
        }
    }
    flow.remove(code, &gone);
}
