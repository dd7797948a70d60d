//! Re-encodes Cranelift's 128-bit AVX code for 256-bit registers.
//!
//! Cranelift selects instructions and allocates registers as if a vector had four lanes. Nearly every AVX2
//! instruction is its 128-bit form done twice, so the same program runs eight lanes once its registers, constants
//! and spill slots are doubled. What crosses the middle of a register is written as a [`StandIn`]. An instruction
//! that is on none of the lists here stops the pass, and the routine is compiled for narrow registers.

mod flow;
mod fuse;
mod spills;

use cranelift_codegen::ir::types::{I8X16, I16X8};
use cranelift_codegen::ir::{self, Opcode};
use iced_x86::{
    BlockEncoder, BlockEncoderOptions, Code, Decoder, DecoderOptions, Encoder, IcedError, Instruction,
    InstructionBlock, Mnemonic, OpKind, Register,
};
use rustc_hash::FxHashMap;

use self::flow::falls_through;

/// Where the old code is decoded: far from the new, so that no new address is taken for an old instruction's.
const OLD_ADDRESS: u64 = 1 << 30;
const WIDE_BYTES: usize = 32;

/// An AVX2 operation that Cranelift cannot express, carried by an instruction that lowering has no other use for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum StandIn {
    /// The low quads of both operands, side by side.
    Join,
    /// The high quad of the first operand.
    HighQuad,
    /// The low quad of the first operand and the high quad of the second.
    Halves,
    /// The even lanes of the first operand and the odd lanes of the second.
    Alternate,
    /// In each quad, the first two lanes of the first operand and the last two of the second.
    AlternatePairs,
    /// The lanes of the second operand in the order that the first gives.
    Permute,
    ShiftLeft,
    ShiftLogical,
    ShiftArithmetic,
    /// The 64-bit products of the even lanes.
    MultiplyEven,
    HalfToFloat,
    FloatToHalf,
    /// The nearest half floats, as singles again.
    RoundToHalf,
    /// The half float in the lowest 16 bits, as a single in every lane.
    SpreadHalf,
}

const STAND_INS: [(StandIn, ir::Type, Opcode, Mnemonic); 14] = [
    (StandIn::Join, I8X16, Opcode::UaddSat, Mnemonic::Vpaddusb),
    (StandIn::HighQuad, I16X8, Opcode::UaddSat, Mnemonic::Vpaddusw),
    (StandIn::Halves, I8X16, Opcode::SaddSat, Mnemonic::Vpaddsb),
    (StandIn::Alternate, I8X16, Opcode::Smin, Mnemonic::Vpminsb),
    (StandIn::AlternatePairs, I8X16, Opcode::Smax, Mnemonic::Vpmaxsb),
    (StandIn::Permute, I16X8, Opcode::SaddSat, Mnemonic::Vpaddsw),
    (StandIn::ShiftLeft, I8X16, Opcode::UsubSat, Mnemonic::Vpsubusb),
    (StandIn::ShiftLogical, I16X8, Opcode::UsubSat, Mnemonic::Vpsubusw),
    (StandIn::ShiftArithmetic, I8X16, Opcode::SsubSat, Mnemonic::Vpsubsb),
    (StandIn::MultiplyEven, I16X8, Opcode::SsubSat, Mnemonic::Vpsubsw),
    (StandIn::HalfToFloat, I8X16, Opcode::AvgRound, Mnemonic::Vpavgb),
    (StandIn::FloatToHalf, I16X8, Opcode::AvgRound, Mnemonic::Vpavgw),
    (StandIn::RoundToHalf, I8X16, Opcode::Umin, Mnemonic::Vpminub),
    (StandIn::SpreadHalf, I8X16, Opcode::Umax, Mnemonic::Vpmaxub),
];

impl StandIn {
    /// The Cranelift instruction that carries this operation.
    pub fn cranelift(self) -> (ir::Type, Opcode) {
        let (_, ty, opcode, _) = STAND_INS[self as usize];
        (ty, opcode)
    }
}

/// Why code could not be widened.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("no 256-bit form is known for `{}`", crate::debug::format(.0))]
    Instruction(Instruction),
    #[error(transparent)]
    Encoding(#[from] IcedError),
}

/// Constants, then code.
pub(crate) struct Widened {
    pub bytes: Vec<u8>,
    pub entry: usize,
}

enum Shape {
    /// It works on scalars or on one quad.
    Unchanged,
    /// The first this many operands double.
    Doubled(u32),
    /// A move between registers or spill slots, in either encoding.
    Move,
    /// The sign bits of a vector go to a general register.
    SignBits,
    /// It stands for this multiply-add, which overwrites its addend.
    Accumulating(Code),
}

fn shape(mnemonic: Mnemonic) -> Option<Shape> {
    use Mnemonic::*;
    Some(match mnemonic {
        Movaps | Movapd | Movdqa | Movups | Movdqu | Vmovaps | Vmovapd | Vmovdqa | Vmovups | Vmovdqu => Shape::Move,
        Vpbroadcastd | Vbroadcastss => Shape::Doubled(1),
        Vpslld | Vpsrld | Vpsrad | Vpsllq | Vpsrlq => Shape::Doubled(2),
        Vmovmskps => Shape::SignBits,
        Vfmsub213ps => Shape::Accumulating(Code::VEX_Vfmadd231ps_ymm_ymm_ymmm256),
        Vfnmsub213ps => Shape::Accumulating(Code::VEX_Vfnmadd231ps_ymm_ymm_ymmm256),
        Vaddps | Vsubps | Vmulps | Vdivps | Vsqrtps | Vminps | Vmaxps | Vroundps | Vcmpps | Vaddpd | Vsubpd
        | Vmulpd | Vdivpd | Vsqrtpd | Vminpd | Vmaxpd | Vroundpd | Vcmppd | Vandps | Vandnps | Vorps | Vxorps
        | Vandpd | Vandnpd | Vorpd | Vxorpd | Vpand | Vpandn | Vpor | Vpxor | Vpaddd | Vpsubd | Vpmulld | Vpminsd
        | Vpmaxsd | Vpminud | Vpmaxud | Vpcmpeqd | Vpcmpgtd | Vblendvps | Vpblendvb | Vpblendw | Vpshufd | Vpshufb
        | Vpshuflw | Vpshufhw | Vshufps | Vpalignr | Vpunpckldq | Vpunpckhdq | Vpunpcklqdq | Vpunpckhqdq
        | Vcvtdq2ps | Vcvttps2dq | Vfmadd132ps | Vfmadd213ps | Vfnmadd132ps | Vfnmadd213ps | Vfmadd132pd
        | Vfmadd213pd | Vfnmadd132pd | Vfnmadd213pd | Vfmsub132pd | Vfmsub213pd | Vfnmsub132pd | Vfnmsub213pd => {
            Shape::Doubled(4)
        }
        Vmovupd | Vmovd | Vmovq | Vmovss | Vmovsd | Vpinsrd | Vpinsrq | Vpextrd | Vpextrq | Vpmovzxbd | Vpmovzxwd
        | Vaddss | Vsubss | Vmulss | Vdivss | Vaddsd | Vsubsd | Vmulsd | Vdivsd | Vsqrtsd | Vroundsd | Vminss
        | Vmaxss | Vminsd | Vmaxsd | Vucomiss | Vucomisd | Vcvtsi2ss | Vcvtsi2sd | Vcvttss2si | Vcvttsd2si
        | Vcvtss2sd | Vcvtsd2ss | Vfmadd132sd | Vfmadd213sd | Vfnmadd132sd | Vfnmadd213sd | Vfmsub132sd
        | Vfmsub213sd | Vfnmsub132sd | Vfnmsub213sd => Shape::Unchanged,
        // Cranelift spells out scalar conversions and selects in the older encoding.
        Movd | Movq | Movss | Movsd | Addss | Addsd | Subss | Subsd | Ucomiss | Ucomisd | Cvtsi2ss | Cvtsi2sd
        | Cvttss2si | Cvttsd2si | Xorps | Xorpd => Shape::Unchanged,
        _ => return None,
    })
}

fn ymm(register: Register) -> Register {
    if register.is_xmm() { Register::YMM0 + (register as u32 - Register::XMM0 as u32) } else { register }
}

fn double(instruction: &mut Instruction, code: Code, operands: u32) {
    instruction.set_code(code);
    for n in 0..operands.min(instruction.op_count()) {
        if instruction.op_kind(n) == OpKind::Register {
            instruction.set_op_register(n, ymm(instruction.op_register(n)));
        }
    }
}

struct Widener<'a> {
    old: &'a [u8],
    constants: Vec<u8>,
    /// For each old address of a constant, the new one.
    moved: FxHashMap<u64, u64>,
    code: Vec<Instruction>,
}

pub(crate) fn widen(old: &[u8]) -> Result<Widened, Refusal> {
    let mut widener = Widener { old, constants: Vec::new(), moved: FxHashMap::default(), code: Vec::new() };
    let mut furthest_target = 0;
    // The first decoder and the first encoder fill iced's tables under a lock.
    let (decoder, _) = swrast_platform::without_fork(|| {
        (Decoder::with_ip(64, old, OLD_ADDRESS, DecoderOptions::NONE), Encoder::new(64))
    });
    for instruction in decoder {
        let first = widener.code.len();
        widener.rewrite(instruction)?;
        // Branches find their targets by address, which the first of the replacements inherits.
        widener.code[first..].iter_mut().for_each(|new| new.set_ip(0));
        widener.code[first].set_ip(instruction.ip());
        furthest_target = furthest_target.max(instruction.near_branch_target());
        if !falls_through(&instruction) && furthest_target < instruction.next_ip() {
            break;
        }
    }
    spills::remove_needless_moves(&mut widener.code);
    fuse::fuse_loads(&mut widener.code);
    let mut bytes = widener.constants;
    let entry = bytes.len().next_multiple_of(64).max(64);
    bytes.resize(entry, 0);
    let block = InstructionBlock::new(&widener.code, entry as u64);
    bytes.extend(BlockEncoder::encode(64, block, BlockEncoderOptions::NONE)?.code_buffer);
    Ok(Widened { bytes, entry })
}

impl Widener<'_> {
    fn rewrite(&mut self, mut instruction: Instruction) -> Result<(), Refusal> {
        let refusal = Refusal::Instruction(instruction);
        self.move_memory_operand(&mut instruction);
        let mnemonic = instruction.mnemonic();
        let uses_vectors = (0..instruction.op_count()).any(|n| instruction.op_register(n).is_xmm());
        if !uses_vectors {
            return if instruction.is_invalid() { Err(refusal) } else { self.scalar(instruction) };
        }
        match shape(mnemonic) {
            Some(Shape::Unchanged) => {}
            Some(Shape::Move) if instruction.op0_kind() == OpKind::Memory => {
                double(&mut instruction, Code::VEX_Vmovups_ymmm256_ymm, 2);
            }
            Some(Shape::Move) => double(&mut instruction, Code::VEX_Vmovups_ymm_ymmm256, 2),
            Some(Shape::Accumulating(code)) => double(&mut instruction, code, 3),
            Some(Shape::SignBits) => double(&mut instruction, Code::VEX_Vmovmskps_r32_ymm, 2),
            Some(Shape::Doubled(operands)) => {
                // iced lists the 256-bit form of an instruction right after the 128-bit one.
                let code = Code::try_from(instruction.code() as usize + 1)?;
                if code.mnemonic() != mnemonic {
                    return Err(refusal);
                }
                double(&mut instruction, code, operands);
            }
            None => {
                let (op, ..) = STAND_INS.into_iter().find(|entry| entry.3 == mnemonic).ok_or(refusal)?;
                return self.stand_in(op, instruction);
            }
        }
        self.code.push(instruction);
        Ok(())
    }

    /// Spreads the stack frame out to twice its size, and repeats each constant.
    fn move_memory_operand(&mut self, instruction: &mut Instruction) {
        if instruction.memory_base() == Register::RSP {
            instruction.set_memory_displacement64(instruction.memory_displacement64() * 2);
            instruction.set_memory_displ_size(1);
        } else if instruction.is_ip_rel_memory_operand() {
            let address = *self.moved.entry(instruction.ip_rel_memory_address()).or_insert_with_key(|address| {
                let mut constant = [0; WIDE_BYTES / 2];
                constant
                    .iter_mut()
                    .zip(&self.old[(address - OLD_ADDRESS) as usize..])
                    .for_each(|(to, from)| *to = *from);
                // Address 0 would match the instructions that have no address of their own.
                self.constants.resize(self.constants.len().max(WIDE_BYTES), 0);
                self.constants.extend([constant; 2].as_flattened());
                (self.constants.len() - WIDE_BYTES) as u64
            });
            instruction.set_memory_displacement64(address);
        }
    }

    fn scalar(&mut self, instruction: Instruction) -> Result<(), Refusal> {
        match instruction.mnemonic() {
            // The epilogue restores the stack pointer from the frame pointer, whatever is done to it here.
            Mnemonic::Sub if instruction.op0_register() == Register::RSP => self.code.extend([
                Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, instruction.immediate(1) as i32 * 2)?,
                Instruction::with2(Code::And_rm64_imm8, Register::RSP, -(WIDE_BYTES as i32))?,
            ]),
            // Code in the older encoding runs slowly while the upper halves are in use.
            Mnemonic::Call | Mnemonic::Ret => self.code.extend([Instruction::with(Code::VEX_Vzeroupper), instruction]),
            _ => self.code.push(instruction),
        }
        Ok(())
    }

    fn stand_in(&mut self, op: StandIn, mut instruction: Instruction) -> Result<(), Refusal> {
        let (result, source) = (instruction.op0_register(), ymm(instruction.op1_register()));
        let (code, doubled, immediate) = match op {
            StandIn::Join => (Code::VEX_Vinserti128_ymm_ymm_xmmm128_imm8, 2, Some(1)),
            StandIn::Halves => (Code::VEX_Vpblendd_ymm_ymm_ymmm256_imm8, 3, Some(0xf0)),
            StandIn::Alternate => (Code::VEX_Vpblendd_ymm_ymm_ymmm256_imm8, 3, Some(0xaa)),
            StandIn::AlternatePairs => (Code::VEX_Vpblendd_ymm_ymm_ymmm256_imm8, 3, Some(0xcc)),
            StandIn::Permute => (Code::VEX_Vpermd_ymm_ymm_ymmm256, 3, None),
            StandIn::ShiftLeft => (Code::VEX_Vpsllvd_ymm_ymm_ymmm256, 3, None),
            StandIn::ShiftLogical => (Code::VEX_Vpsrlvd_ymm_ymm_ymmm256, 3, None),
            StandIn::ShiftArithmetic => (Code::VEX_Vpsravd_ymm_ymm_ymmm256, 3, None),
            StandIn::MultiplyEven => (Code::VEX_Vpmuludq_ymm_ymm_ymmm256, 3, None),
            StandIn::HighQuad => {
                self.code.push(Instruction::with3(Code::VEX_Vextracti128_xmmm128_ymm_imm8, result, source, 1)?);
                return Ok(());
            }
            StandIn::HalfToFloat => {
                self.code.extend([
                    Instruction::with3(Code::VEX_Vpackusdw_ymm_ymm_ymmm256, ymm(result), source, source)?,
                    Instruction::with3(Code::VEX_Vpermq_ymm_ymmm256_imm8, ymm(result), ymm(result), 0b1000)?,
                    Instruction::with2(Code::VEX_Vcvtph2ps_ymm_xmmm128, ymm(result), result)?,
                ]);
                return Ok(());
            }
            StandIn::RoundToHalf | StandIn::SpreadHalf => {
                let halves = match op {
                    StandIn::RoundToHalf => {
                        Instruction::with3(Code::VEX_Vcvtps2ph_xmmm128_ymm_imm8, result, source, 0)?
                    }
                    _ => Instruction::with2(Code::VEX_Vpbroadcastw_xmm_xmmm16, result, instruction.op1_register())?,
                };
                self.code.extend([halves, Instruction::with2(Code::VEX_Vcvtph2ps_ymm_xmmm128, ymm(result), result)?]);
                return Ok(());
            }
            StandIn::FloatToHalf => {
                self.code.extend([
                    Instruction::with3(Code::VEX_Vcvtps2ph_xmmm128_ymm_imm8, result, source, 0)?,
                    Instruction::with2(Code::VEX_Vpmovzxwd_ymm_xmmm128, ymm(result), result)?,
                ]);
                return Ok(());
            }
        };
        double(&mut instruction, code, doubled);
        if let Some(immediate) = immediate {
            instruction.set_op3_kind(OpKind::Immediate8);
            instruction.set_immediate8(immediate);
        }
        self.code.push(instruction);
        Ok(())
    }
}
