//! The instructions that widening accepts from Cranelift, and what becomes of each. Any other is refused.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

pub(super) enum Treatment {
    /// It works on scalars or on one quad.
    Unchanged,
    /// The same on both quads, so the first this many operands double.
    Doubled(u32),
    /// A move of a whole vector, in either encoding.
    Move,
    /// The sign bits of a vector go to a general register.
    SignBits,
    /// It makes room for the spill slots.
    OpensFrame,
    /// Other code is about to run, which may be in the older encoding.
    Leaves,
}

pub(super) fn treatment(instruction: &Instruction) -> Option<Treatment> {
    let names = |wanted: fn(Register) -> bool| (0..instruction.op_count()).any(|n| wanted(instruction.op_register(n)));
    // The frame moves, and doubles. That is only right if it is reached as spill slots, and no address of it is made.
    let is_spill_slot = instruction.memory_index() == Register::None && instruction.mnemonic() != Mnemonic::Lea;
    match instruction.memory_base() {
        Register::RBP => None,
        Register::RSP if !is_spill_slot => None,
        _ if names(|register| matches!(register, Register::RSP | Register::RBP)) => of_frame(instruction),
        _ if names(Register::is_xmm) => of_vectors(instruction.mnemonic()),
        _ => of_scalars(instruction),
    }
}

/// The prologue and the epilogue. The latter restores the stack pointer from the frame pointer, whatever was done to it.
fn of_frame(instruction: &Instruction) -> Option<Treatment> {
    use {Mnemonic::*, Register::*};
    let is_immediate = matches!(instruction.op1_kind(), OpKind::Immediate8to64 | OpKind::Immediate32to64);
    match (instruction.mnemonic(), instruction.op0_register(), instruction.op1_register()) {
        (Sub, RSP, _) if is_immediate => Some(Treatment::OpensFrame),
        (Add, RSP, _) if is_immediate => Some(Treatment::Unchanged),
        (Push | Pop, RBP, _) | (Mov, RBP, RSP) => Some(Treatment::Unchanged),
        // Nothing may be added between this and the return, since Windows' unwinder knows an epilogue by its shape.
        (Mov, RSP, RBP) => Some(Treatment::Leaves),
        _ => Option::None,
    }
}

fn of_scalars(instruction: &Instruction) -> Option<Treatment> {
    use Mnemonic::*;
    Some(match instruction.mnemonic() {
        Call if instruction.code() == Code::Call_rm64 => Treatment::Leaves,
        Ret => Treatment::Unchanged,
        // A jump through a table would go to the old addresses.
        Jmp if instruction.op0_kind() != OpKind::NearBranch64 => return None,
        Jmp | Ja | Jae | Jb | Jbe | Je | Jne | Jg | Jge | Jl | Jle | Jo | Jno | Jp | Jnp | Js | Jns | Ud2 | Nop => {
            Treatment::Unchanged
        }
        Cmova | Cmovae | Cmovb | Cmovbe | Cmove | Cmovne | Cmovg | Cmovge | Cmovl | Cmovle | Cmovp | Cmovnp | Cmovs
        | Cmovns | Seta | Setae | Setb | Setbe | Sete | Setne | Setg | Setge | Setl | Setle | Setp | Setnp | Sets
        | Setns | Cmp | Test | Bt => Treatment::Unchanged,
        Mov | Movzx | Movsx | Movsxd | Lea | Add | Sub | Neg | Imul | Mul | Mulx | Div | And | Andn | Or | Xor
        | Not | Shl | Shr | Sar | Shlx | Shrx | Sarx | Bsf | Bsr | Tzcnt | Popcnt | Blsi | Blsr | Blsmsk | Bzhi => {
            Treatment::Unchanged
        }
        Xadd | Xchg | Cmpxchg | Mfence => Treatment::Unchanged,
        _ => return None,
    })
}

fn of_vectors(mnemonic: Mnemonic) -> Option<Treatment> {
    use Mnemonic::*;
    Some(match mnemonic {
        Movaps | Movapd | Movdqa | Movups | Movdqu | Vmovaps | Vmovapd | Vmovdqa | Vmovups | Vmovdqu => Treatment::Move,
        Vmovmskps => Treatment::SignBits,
        // The source of a broadcast and the amount of a shift stay at 128 bits.
        Vpbroadcastd | Vbroadcastss => Treatment::Doubled(1),
        Vpsllw | Vpsrlw | Vpsraw | Vpslld | Vpsrld | Vpsrad | Vpsllq | Vpsrlq => Treatment::Doubled(2),

        // Floats.
        Vaddps | Vsubps | Vmulps | Vdivps | Vsqrtps | Vminps | Vmaxps | Vroundps | Vcmpps | Vcvtdq2ps | Vcvttps2dq
        | Vfmadd132ps | Vfmadd213ps | Vfnmadd132ps | Vfnmadd213ps
        | Vaddpd | Vsubpd | Vmulpd | Vdivpd | Vsqrtpd | Vminpd | Vmaxpd | Vroundpd | Vcmppd | Vfmadd132pd
        | Vfmadd213pd | Vfnmadd132pd | Vfnmadd213pd | Vfmsub132pd | Vfmsub213pd | Vfnmsub132pd | Vfnmsub213pd
        // Bits and words.
        | Vandps | Vandnps | Vorps | Vxorps | Vandpd | Vandnpd | Vorpd | Vxorpd | Vpand | Vpandn | Vpor | Vpxor
        | Vpaddd | Vpsubd | Vpmulld | Vpminsd | Vpmaxsd | Vpminud | Vpmaxud | Vpcmpeqd | Vpcmpgtd
        // Bytes and halves.
        | Vpaddb | Vpaddw | Vpsubb | Vpsubw | Vpaddusb | Vpaddusw | Vpsubusw | Vpaddsw | Vpsubsw | Vpminub | Vpmaxub
        | Vpminsw | Vpmaxsw | Vpavgb | Vpavgw | Vpmullw | Vpmulhrsw | Vpmaddubsw | Vpmaddwd | Vpcmpeqw | Vpackuswb
        // Shuffles within a quad.
        | Vblendvps | Vpblendvb | Vpblendw | Vpshufd | Vpshufb | Vpshuflw | Vpshufhw | Vshufps | Vpalignr
        | Vpunpckldq | Vpunpckhdq | Vpunpcklqdq | Vpunpckhqdq => Treatment::Doubled(4),

        // Single quads and scalars.
        Vmovupd | Vmovd | Vmovq | Vmovss | Vmovsd | Vpinsrb | Vpinsrw | Vpinsrd | Vpinsrq | Vpextrd | Vpextrq | Vpmovzxbd | Vpmovzxbw
        | Vaddss | Vsubss | Vmulss | Vdivss | Vaddsd | Vsubsd | Vmulsd | Vdivsd | Vsqrtsd | Vroundsd | Vminss
        | Vmaxss | Vminsd | Vmaxsd | Vucomiss | Vucomisd | Vcvtsi2ss | Vcvtsi2sd | Vcvttss2si | Vcvttsd2si
        | Vcvtss2sd | Vcvtsd2ss | Vfmadd132sd | Vfmadd213sd | Vfnmadd132sd | Vfnmadd213sd | Vfmsub132sd
        | Vfmsub213sd | Vfnmsub132sd | Vfnmsub213sd
        // Cranelift spells out scalar conversions and selects in the older encoding.
        | Movd | Movq | Movss | Movsd | Addss | Addsd | Subss | Subsd | Ucomiss | Ucomisd | Cvtsi2ss | Cvtsi2sd
        | Cvttss2si | Cvttsd2si | Xorps | Xorpd => Treatment::Unchanged,
        _ => return None,
    })
}
